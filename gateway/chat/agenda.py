"""Adds, moves and cancels events in a conversation, and passes questions about the agenda on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.base.errors import InvalidInputError, NotFoundError
from gateway.chat.agenda_additions import AgendaAdditions, record, source_of
from gateway.chat.agenda_questions import AgendaQuestions, describe_events, describe_period
from gateway.chat.missing_details import ask_for, is_never_mind
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.nlp import commands
from gateway.nlp.events.matching import best_matches, particular
from gateway.nlp.events.moves import moved
from gateway.nlp.events.requests import (
    Period,
    asks_if_busy,
    means_everything,
    names_the_agenda,
    new_time_of,
    says_forget,
    subject_of,
)
from gateway.nlp.messages.requests import Request, read_request
from gateway.nlp.parsing.numbers import ORDINALS
from gateway.nlp.reading import read
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import calendar_at
from gateway.nlp.when.spans import read_time
from gateway.reminders.agenda import AgendaService
from gateway.reminders.changes import only_a_time
from gateway.reminders.day_plan import DayPlanner
from gateway.reminders.events import EVENT, Occurrence
from gateway.reminders.service import ReminderService
from gateway.store.store import Store
from layers.words import content_words

MOST_OFFERED = 5
_SURE, _LIKELY = 0.7, 0.3  # the probabilities needed to cancel by time alone, and by title, without asking
_POSSIBLE = 0.2  # the probability at which another intent is acted on, if an event matches it


@dataclass(frozen=True)
class AgendaHandler:
    """The tagger's intent counts together with what is on the agenda: "cancel the dentist" needs a dentist."""

    store: Store
    agenda: AgendaService
    questions: AgendaQuestions
    additions: AgendaAdditions

    @classmethod
    def build(cls, core: Core, reminders: ReminderService) -> "AgendaHandler":
        agenda = AgendaService(core)
        return cls(core.store, agenda, AgendaQuestions(DayPlanner(core, agenda)), AgendaAdditions(agenda, reminders))

    def handle(self, turn: Turn) -> None:
        if not (turn.nlp.available and turn.text):
            return
        try:
            if not (self._handle_choice(turn) or self._handle_correction(turn)):
                for request in turn.requests:
                    self._handle(turn, request)
        except NotFoundError:  # it was changed elsewhere while this message was read
            turn.say("agenda_changed_meanwhile")
            turn.is_done = True

    def _handle(self, turn: Turn, request: Request) -> None:
        intent = self._intent(turn, request)
        if intent == "agenda.remove" and says_forget(request):
            return
        if intent == "agenda.read" or (intent == "agenda.free" and asks_if_busy(request)):
            self.questions.read(turn, request)
        elif intent == "agenda.free":
            self.questions.say_if_free(turn, request)
        elif intent and turn.is_off_record:
            turn.take(request, intent)
        elif intent == "agenda.add":
            self.additions.add(turn, request)
        elif intent == "agenda.change":
            self._change(turn, replace(request, intent="agenda.change"))
        elif intent == "agenda.remove":
            self._remove(turn, replace(request, intent="agenda.remove"))

    def _intent(self, turn: Turn, request: Request) -> str:
        """Returns what to do with the request, or "" if it is not about the agenda."""
        intent, subject = request.intent, subject_of(request)
        is_stated = intent in ("agenda.add", "fact") and request.chance("agenda.") > _POSSIBLE and not turn.prepared
        if is_stated and read(request.text, turn.nlp).mode == "changed" and self._named(turn, subject):
            return "agenda.change"  # "the dentist is now on Friday"
        if intent.startswith("agenda."):
            return intent
        if intent in ("task.add", "task.read", "task.remove") and names_the_agenda(request):
            return intent.replace("task", "agenda")
        likeliest = max(
            (each for each in request.intents if each.startswith("agenda.")), key=request.chance, default=""
        )
        is_possible = bool(likeliest) and request.chance("agenda.") > _POSSIBLE
        if intent.endswith((".remove", ".skip", ".change")) or (
            is_possible and likeliest.endswith(("remove", "change"))
        ):
            is_a_move = request.new or (likeliest == "agenda.change" and not intent.endswith((".remove", ".skip")))
            return ("agenda.change" if is_a_move else "agenda.remove") if self._named(turn, subject) else ""
        if is_possible and likeliest == "agenda.add":
            return likeliest if intent in ("fact", "unsupported") else ""
        return likeliest if is_possible and (request.when or names_the_agenda(request)) else ""

    def _change(self, turn: Turn, request: Request, chosen: Sequence[Occurrence] = ()) -> None:
        calendar, subject = self._calendar(turn), subject_of(request)
        words = new_time_of(request, calendar, is_completed=turn.prepared is not None)
        period = self.questions.period(turn, request)
        found = chosen or self._targets(turn, request, period)
        if not words and period and not any(_is_in(each, period) for each in found):  # the new time has the wrong mark
            words, period = request.when, None
        if not found and subject and self.additions.add_moved(turn, request, words):
            return
        if not found:
            self._say_not_found(turn, request, period)
            return
        if found[1:]:
            self._ask_which(turn, request, found)
        elif not words:
            ask_for(turn, request, "new", "agenda_ask_new_time", events=describe_events(found, turn))
            turn.add_ids(mentioned=[found[0].event.fact.id])
        else:
            self._move(turn, request, found[0], words, is_one_day=bool(period and period.parts.day))
        turn.take(request, "agenda.change")

    def _move(self, turn: Turn, request: Request, found: Occurrence, words: str, *, is_one_day: bool) -> None:
        """A repeat moves as a whole only to a new hour or a new repeat. A new day moves one occurrence."""
        event, source, parts = found.event, source_of(turn, request), read_time(words, self._calendar(turn))
        if not (parts or moved(event.timing, words, source.said_at, self.agenda.zone)):
            saved = self.agenda.rename(event, re.sub(r"(?i)^(?:to|a|por) ", "", words), source)
        else:
            try:
                only = found if (is_one_day or parts.day) and not parts.repeat else None
                saved = self.agenda.move(event, words, source, only)
            except InvalidInputError:
                ask_for(turn, request, "new", "agenda_ask_new_time", events=describe_events([found], turn))
                turn.add_ids(mentioned=[event.fact.id])
                return
        record(turn, saved)
        self.additions.report(turn, "agenda_moved_once" if saved.remaining else "agenda_moved", saved.fact)

    def _remove(self, turn: Turn, request: Request, chosen: Sequence[Occurrence] = ()) -> None:
        period, is_all = self.questions.period(turn, request), means_everything(request)
        if not (found := chosen or self._targets(turn, request, period)):
            self._say_not_found(turn, request, period)
            return
        is_one_event = len({each.event.key for each in found}) == 1
        is_named = is_one_event and particular(subject_of(request))
        is_sure = _chance_of_removal(request) > (_LIKELY if is_named else _SURE)
        if not (chosen or (is_sure and (is_one_event or is_all))):
            self._ask_which(turn, request, found)
        else:
            is_for_good = not (period and not period.parts.repeat) and (is_all or names_the_agenda(request))
            self._cancel(turn, found, is_for_good=is_for_good)
        turn.take(request, "agenda.remove")

    def _cancel(self, turn: Turn, found: Sequence[Occurrence], *, is_for_good: bool) -> None:
        """Unless it is `is_for_good`, a repeat loses only these occurrences."""
        events = {each.event.key: each.event for each in found}.values()
        repeats = [each for each in events if each.timing.rule and each.is_an_appointment and not is_for_good]
        cancelled = self.agenda.cancel([each for each in events if each not in repeats])
        turn.add_ids(replaced=(fact.id for fact in cancelled))
        for event in repeats:
            skipped = [each for each in found if each.event == event]
            record(turn, self.agenda.skip(skipped, source_of(turn, None)))
        if gone := [each for each in found if each.event not in repeats]:
            turn.say("agenda_cancelled", cancelled, events=describe_events(gone, turn))
        if skipped := [each for each in found if each.event in repeats]:
            turn.say("agenda_skipped", [each.fact for each in repeats], events=describe_events(skipped, turn))

    def _targets(self, turn: Turn, request: Request, period: Period | None) -> list[Occurrence]:
        """Returns the occurrences that a change may be about: by their title, their time, or the last reply."""
        subject, coming = subject_of(request), self.agenda.coming(turn.space)
        recent = [each for each in coming if each.event.fact.id in (*turn.last.saved, *turn.last.mentioned)]
        if len(recent) == 1 and (turn.answered == "new" or not (subject or period or means_everything(request))):
            return recent
        during = self.agenda.between(period.start, period.end, turn.space) if period else []
        during = [each for each in during if each.event.fact.current]
        if period and period.parts.clocks and not (during or period.parts.day):  # "the 3pm", on whichever day
            during = [each for each in coming if each.start.time() == period.start.time()]
        if not particular(subject):
            among = [each for each in (during if period else coming if subject else []) if _is_plain(each, period)]
            return self.agenda.matching(subject, among) or among if period else self.agenda.matching(subject, among)
        may_be_yearly = request.intent == "agenda.remove" and names_the_agenda(request)
        during, coming = ([e for e in each if may_be_yearly or not _is_yearly(e)] for each in (during, coming))
        is_elsewhere = not period or request.intent == "agenda.change"
        return self.agenda.matching(subject, during) or self.agenda.matching(subject, coming if is_elsewhere else [])

    def _named(self, turn: Turn, subject: str) -> list[Occurrence]:
        found = self.agenda.find(subject, turn.space) if particular(subject) else []
        return [each for each in found if each.event.is_an_appointment]

    def _say_not_found(self, turn: Turn, request: Request, period: Period | None) -> None:
        """Leaves a statement to the facts if it may be about one of them, as "the wedding is off" may."""
        subject, is_explicit = subject_of(request), names_the_agenda(request) or turn.prepared is not None
        if not is_explicit and request.chance("agenda.") < 0.5:
            return
        others = [each.text for each in self.store.current(turn.space) if each.kind == "fact"]
        if not is_explicit and not period and particular(subject) and best_matches(subject, others):
            turn.actions.append(request.intent)
            return
        if particular(subject) and period:
            turn.say("agenda_none_such_then", when=describe_period(period, turn))
        elif particular(subject):
            turn.say("agenda_none_such")
        elif period:
            turn.say("agenda_empty", when=describe_period(period, turn))
        elif coming := [each for each in self.agenda.coming(turn.space) if each.event.is_an_appointment]:
            self._ask_which(turn, request, coming)
        else:
            turn.say("agenda_nothing_coming")
        turn.take(request, request.intent)

    def _ask_which(self, turn: Turn, request: Request, found: Sequence[Occurrence]) -> None:
        offered = [*{each.event.key: each for each in reversed(found)}.values()][::-1][:MOST_OFFERED]
        options = "; ".join(f"{n}. {describe_events([each], turn)}" for n, each in enumerate(offered, 1))
        start = max(0, turn.message.text.find(request.text))
        facts = [each.event.fact for each in offered]
        phrase = "agenda_which" if offered[1:] else "agenda_this_one"
        turn.say(phrase, facts, options=options, events=describe_events(offered, turn))
        turn.note(awaits="event", intent=request.intent, span=(start, start + len(request.text)))
        turn.note(offered=tuple(fact.id for fact in facts))

    def _handle_choice(self, turn: Turn) -> bool:
        """Handles the answer to "which one?": a number, a day, an hour or some words of the title."""
        asked = self.store.message(turn.recent.question_id) if turn.recent and turn.last.awaits == "event" else None
        if not asked or len(turn.text.split()) > 6 or turn.is_off_record or "?" in turn.text:
            return False
        if is_never_mind(turn.text):
            turn.say("request_dropped")
        elif chosen := self._chosen(turn):
            request = read_request(asked.text[slice(*turn.last.span)], turn.nlp)
            if turn.last.intent == "agenda.remove":
                self._remove(turn, request, chosen)
            else:
                self._change(turn, replace(request, intent="agenda.change"), chosen)
        turn.is_done = turn.only_asks = bool(turn.sentences)
        return turn.is_done

    def _chosen(self, turn: Turn) -> list[Occurrence]:
        coming = {each.event.fact.id: each for each in self.agenda.coming(turn.space)}
        offered = [coming.get(key) for key in turn.last.offered]
        left, said = [*filter(None, offered)], [each for each in content_words(turn.text) if each not in _FILLERS]
        if len(offered) == 1 and commands.yes_or_no(turn.text):
            return left
        number = ORDINALS.get(said[0], said[0]) if len(said) == 1 else ""
        if number.isdecimal() and 1 <= int(number[:3]) <= len(offered):
            return [*filter(None, [offered[int(number) - 1]])]
        if turn.last.intent == "agenda.remove" and number in _ALL:
            return left
        if any(each.intent == "agenda.add" and each.things and each.when for each in turn.requests):
            return []
        period = self.questions.period(turn, Request(turn.text, "agenda.read", {}, when=_ONE.sub("", turn.text)))
        if period and not period.parts.day:  # an hour, on any of the days
            found = [each for each in left if each.start.time() == period.start.time()]
        else:
            found = [e for e in left if _is_in(e, period)] if period else self.agenda.matching(" ".join(said), left)
        return found if len(found) == 1 else []

    def _handle_correction(self, turn: Turn) -> bool:
        """Handles "no, at 4" or "make it Friday" straight after an event was added or moved."""
        if turn.sentences or turn.prepared or turn.is_off_record or len(turn.last.saved) != 1 or len(turn.text) > 60:
            return False
        fact = self.store.fact(turn.last.saved[0])
        if not (fact and EVENT in (fact.kind, *fact.tags) and len(requests := turn.requests) == 1):
            return False
        request, calendar = requests[0], self._calendar(turn)
        words = new_time_of(request, calendar, is_completed=False) if request.intent == "correct" else ""
        if not (words and read_time(words, calendar).is_usable):
            is_a_time = only_a_time(turn.text, calendar) and "?" not in turn.text and request.intent != "agenda.read"
            words = turn.text if is_a_time else ""
        found = [each for each in self.agenda.coming(turn.space) if each.event.fact.id == fact.id] if words else []
        if found:
            self._move(turn, request, found[0], words, is_one_day=False)
            turn.take(request, "agenda.change")
        return bool(found)

    def _calendar(self, turn: Turn) -> Calendar:
        return calendar_at(turn.message.at, self.agenda.zone, turn.message.text[:2000])


_ONE = re.compile(r"(?i)(?<!at )\bone\b")  # "the Friday one" gives no hour
_FILLERS = frozenset(["one", "number", "numero", "favor"])
_ALL = frozenset(["both", "ambas", "ambos", "todas", "todos"])


def _chance_of_removal(request: Request) -> float:
    return sum(chance for intent, chance in request.intents.items() if intent.endswith((".remove", ".skip", ".clear")))


def _is_in(occurrence: Occurrence, period: Period) -> bool:
    return occurrence.start < period.end and occurrence.end > period.start


def _is_yearly(occurrence: Occurrence) -> bool:
    return occurrence.event.sort in ("birthday", "anniversary")


def _is_plain(occurrence: Occurrence, period: Period | None) -> bool:
    """Whether clearing the period takes this occurrence with it. A birthday and a longer trip stay."""
    is_longer = period and occurrence.end - occurrence.start > max(period.end - period.start, timedelta(days=1))
    is_at_no_hour = period and period.end - period.start < timedelta(days=1) and occurrence.event.timing.is_all_day
    return occurrence.event.is_an_appointment and not (is_longer or is_at_no_hour)
