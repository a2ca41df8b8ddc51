"""Adds an event in a conversation, asks for its title or its day, and says what it clashes with."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.base.errors import TooLongError
from gateway.base.inputs import LIMITS
from gateway.base.results import Saved
from gateway.chat.agenda_questions import describe_events
from gateway.chat.missing_details import ask_for
from gateway.chat.turn import Turn
from gateway.nlp.events.matching import is_same_title
from gateway.nlp.events.phrases import find_event_phrases
from gateway.nlp.events.requests import is_an_order, is_for_certain_days, statement_of, subject_of, title_and_time
from gateway.nlp.events.texts import read_event, time_words, yearly_sort
from gateway.nlp.events.timing import DAY, Timing
from gateway.nlp.messages.requests import Request
from gateway.nlp.reading import read
from gateway.nlp.viewpoint import speaks_of_self
from gateway.nlp.when.fact_dates import expiry, starts
from gateway.nlp.when.phrases import calendar_at
from gateway.nlp.when.spans import in_full
from gateway.reminders.agenda import AgendaService
from gateway.reminders.day_plan import describe_time
from gateway.reminders.events import Event
from gateway.reminders.service import ReminderService
from layers.fact import OWNER, Fact, Source

_SURE, _LIKELY, _POSSIBLE = 0.85, 0.5, 0.3
_IS = re.compile(r"(?i)\b(?:is|es)\b")


@dataclass(frozen=True)
class AgendaAdditions:
    """An order stores its title and time. A statement is stored in the owner's words, if it is surely an event."""

    agenda: AgendaService
    reminders: ReminderService

    def add(self, turn: Turn, request: Request, day: str) -> None:
        """`day` is for an event that gives only an hour. With none, that is today."""
        is_only_a_wish = request.chance("agenda.add") > _LIKELY and not (request.things or request.when)
        if turn.prepared is not None or is_an_order(request) or is_only_a_wish:
            self._add_as_ordered(turn, replace(request, intent="agenda.add"), day)
            turn.take(request, "agenda.add")
        else:
            self._add_as_stated(turn, request, day)

    def add_moved(self, turn: Turn, request: Request, new_time: str) -> bool:
        """Saves the move of an unknown event as a new one. Returns False if it gives no day, or may be no event."""
        calendar = calendar_at(turn.message.at, self.agenda.zone, request.text)
        text = f"{subject_of(request)} {time_words(new_time, in_full(new_time, calendar), calendar)}"
        if request.chance("agenda.") < _LIKELY or not read_event(text, turn.message.at, self.agenda.zone):
            return False
        self._save(turn, request, text, expires=self._is_surely_an_event(turn, request, text))
        turn.take(request, "agenda.change")
        return True

    def add_note(self, turn: Turn, request: Request) -> bool:
        """Puts a statement on the agenda as it stands. Returns False if it gives no day."""
        if text := self._with_a_day(turn, statement_of(request), ""):
            self._save(turn, request, text, expires=True)
            turn.take(request, "agenda.add")
        return bool(text)

    def report(self, turn: Turn, phrase: str, fact: Fact) -> None:
        """Says when the event now is, and what else is at that time."""
        event = self.agenda.event_of(fact, read(fact.text, turn.nlp), self.agenda.zone.current)
        since = turn.message.at - (timedelta() if event and event.timing.rule else DAY)
        if not (event and fact.current and (first := next(event.occurrences(since, self.agenda.zone.current), None))):
            turn.say("saved" if fact.current else "expired", [fact])
            return
        when = describe_time(first, turn.translator)
        is_a_repeat = event.timing.rule and event.sort not in ("birthday", "anniversary")
        when = turn.translator.say("agenda_repeats", when=when) if is_a_repeat else when
        turn.say(phrase, [fact], text=event.title, when=when)
        others = [] if event.timing.is_all_day else self.agenda.between(first.start, first.end, turn.space)
        others = [each for each in others if each.event.is_an_appointment and each.event.fact.id != fact.id]
        others = [each for each in others if not each.event.is_someone_elses]
        if clashes := [e for e in others if not e.event.timing.is_all_day or e.event.timing.length > DAY][:3]:
            turn.say("agenda_clash", [each.event.fact for each in clashes], events=describe_events(clashes, turn))

    def _add_as_ordered(self, turn: Turn, request: Request, day: str) -> None:
        calendar = calendar_at(turn.message.at, self.agenda.zone, request.text)
        title, when = title_and_time(request, calendar, is_completed=turn.prepared is not None)
        text = self._with_a_day(turn, f"{title} {when}", day)
        if not title:
            ask_for(turn, request, "things", "agenda_ask_title")
        elif not text:
            phrase = "agenda_no_such_day" if self._is_impossible(turn, when) else "agenda_ask_day"
            ask_for(turn, request, "when", phrase, text=title)
        else:
            self._save(turn, request, text, expires=True)

    def _add_as_stated(self, turn: Turn, request: Request, day: str) -> None:
        """Leaves to the facts what has no day, and what lasts: a birthday, a routine, a deadline or a new job."""
        said, zone, at = statement_of(request), self.agenda.zone, turn.message.at
        reading, text = read(said, turn.nlp), self._with_a_day(turn, said, day)
        if request.intent == "agenda.add" and request.things and self._is_impossible(turn, said):
            self._add_as_ordered(turn, request, day)
            turn.take(request, "agenda.add")
        if not (text and (found := read_event(text, at, zone)) and found[0]):
            return
        if text != said and not day and reading.attributes.get("event", 0) < _LIKELY:
            return  # "check-in is at 4pm" gives no day, and may hold on every day
        if is_for_certain_days(request, calendar_at(at, zone, said), turn.nlp):
            self._save(turn, request, text, expires=self._is_surely_an_event(turn, request, said))
            turn.take(request, "agenda.add")
            return
        has_an_hour = request.chance("agenda.add") > _POSSIBLE and not found[1].is_all_day
        if request.chance("agenda.") + reading.attributes.get("event", 0) < 1 and not has_an_hour:
            return
        is_a_routine = found[1].rule and not found[1].over_at(zone)
        if is_a_routine or (yearly_sort(found[0]) and found[1].is_all_day) or starts(said, at.astimezone(zone)):
            turn.actions += ["agenda.add"] if reading.attribute in ("event", "birthday", "routine") else []
            return
        self._save(turn, request, text, expires=self._is_surely_an_event(turn, request, said))
        turn.take(request, "agenda.add")

    def _is_surely_an_event(self, turn: Turn, request: Request, text: str) -> bool:
        """Whether it may go to history afterwards. The intent and the reading must agree."""
        chances = request.chance("agenda."), read(text, turn.nlp).attributes.get("event", 0)
        is_agreed = min(chances) > _LIKELY and max(chances) > _SURE
        return is_agreed or bool(expiry(text, turn.message.at, self.agenda.zone))

    def _is_impossible(self, turn: Turn, text: str) -> bool:
        return find_event_phrases(text, calendar_at(turn.message.at, self.agenda.zone, text)).parts.is_impossible

    def _restated(self, turn: Turn, text: str) -> tuple[Event, Timing] | None:
        """Returns the event of that day and title to which the text gives an hour: it had none, or "it is at 4"."""
        if not (new := read_event(text, turn.message.at, self.agenda.zone)) or new[1].is_all_day or new[1].rule:
            return None
        title, timing = new
        events = (each for each in self.agenda.events(turn.space) if each.sort == "event" and not each.timing.rule)
        events = (each for each in events if (each.fact.space, each.fact.person) == (turn.space_to_add_to, OWNER))
        same = [e for e in events if e.timing.start.date() == timing.start.date() and is_same_title(title, e.title)]
        if len(same) != 1 or same[0].timing.start == timing.start or same[0].timing.length > DAY:
            return None
        return (same[0], timing) if same[0].timing.is_all_day or _IS.search(text) else None

    def _disputed(self, turn: Turn, text: str) -> str | None:
        """Returns the id of another member's only event of that title, if "the play is at 6" gives it another time."""
        if not (turn.space in turn.shared and _IS.search(text)) or speaks_of_self(text):
            return None
        if not (new := read_event(text, turn.message.at, self.agenda.zone)) or new[1].rule:
            return None
        events = (each for each in self.agenda.events(turn.space) if each.fact.space == turn.space_to_add_to)
        same = [each for each in events if is_same_title(new[0], each.title)]
        if len(same) != 1 or same[0].fact.person == OWNER or same[0].timing.rule or same[0].is_someone_elses:
            return None
        adds_an_hour = same[0].timing.is_all_day and same[0].timing.start.date() == new[1].start.date()
        return None if adds_an_hour else same[0].fact.id

    def _with_a_day(self, turn: Turn, text: str, day: str) -> str:
        """Returns the text if it gives a day, with `day` or "today" if it gives only an hour to come, or ""."""
        at, zone = turn.message.at, self.agenda.zone
        parts = find_event_phrases(text, calendar_at(at, zone, text)).parts
        if parts.clocks and not (parts.gives_the_days or parts.repeat):
            text = f"{text.rstrip(' .!')} {day or turn.translator.say('agenda_today')}"
            found = read_event(text, at, zone)
            return text if found and found[1].start >= at.astimezone(zone).replace(tzinfo=None) else ""
        return text if read_event(text, at, zone) else ""

    def _save(self, turn: Turn, request: Request, text: str, *, expires: bool) -> None:
        if restated := self._restated(turn, text):
            record(turn, saved := self.agenda.reschedule(*restated, source_of(turn, request)))
            self.report(turn, "agenda_moved", saved.fact)
            return
        is_first, language = not self.agenda.events(turn.space), turn.translator.language
        try:
            saved = self.agenda.add(
                text,
                turn.space_to_add_to,
                source_of(turn, request),
                expires=expires,
                language=language,
                doubts=self._disputed(turn, text),
            )
        except TooLongError:
            turn.say("overlong", most=LIMITS["fact"])
            return
        if saved.outcome != "duplicate" and saved.fact.current:
            record(turn, saved)
        self.report(turn, "agenda_known" if saved.outcome == "duplicate" else "agenda_added", saved.fact)
        if is_first and self.agenda.zone.source == "unknown":  # "tomorrow" may be another day where the owner is
            turn.sentences.append(self.reminders.zone_note(language))


def record(turn: Turn, saved: Saved) -> None:
    """Records a change, so that "undo" can reverse it."""
    turn.saved += [saved.fact, *saved.remaining]
    turn.add_ids(saved=(each.id for each in (saved.fact, *saved.remaining)), replaced=(f.id for f in saved.replaced))


def source_of(turn: Turn, request: Request | None) -> Source:
    message = turn.message
    return Source(message.channel, request.text if request else message.text[:200], message.at, message.id)
