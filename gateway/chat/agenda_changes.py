"""Moves, renames and cancels events in a conversation, and asks which one is meant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.base.errors import InvalidInputError
from gateway.chat.agenda_additions import AgendaAdditions, record, source_of
from gateway.chat.agenda_questions import AgendaQuestions, describe_events, describe_period, meant_among
from gateway.chat.missing_details import ask_for, is_never_mind
from gateway.chat.sharing_replies import say_read_only
from gateway.chat.turn import Turn
from gateway.nlp import commands
from gateway.nlp.events.matching import best_matches, particular
from gateway.nlp.events.requests import (
    Period,
    means_everything,
    names_another,
    names_the_agenda,
    new_time_of,
    new_title_of,
    says_there_is_none,
    subject_of,
)
from gateway.nlp.messages.requests import Request, read_request
from gateway.nlp.parsing.numbers import ORDINALS
from gateway.nlp.reading import read
from gateway.nlp.viewpoint import speaks_of_self
from gateway.nlp.when.spans import read_time
from gateway.reminders.agenda import AgendaService
from gateway.reminders.events import Occurrence
from gateway.store.store import Store
from layers.fact import OWNER
from layers.words import content_words

MOST_OFFERED = 5
_SURE, _LIKELY = 0.7, 0.3  # the probabilities needed to cancel by time alone, and by title, without asking
_ONE = re.compile(r"(?i)(?<!at )\bone\b")  # "the Friday one" gives no hour
_FILLERS = frozenset(["one", "number", "numero", "favor"])
_ALL = frozenset(["both", "ambas", "ambos", "todas", "todos"])


@dataclass(frozen=True)
class AgendaChanges:
    """Every change retires a fact to history, so "undo" brings it back."""

    store: Store
    agenda: AgendaService
    questions: AgendaQuestions
    additions: AgendaAdditions

    def serve(self, turn: Turn, request: Request, chosen: Sequence[Occurrence] = ()) -> None:
        """Serves an "agenda.change" or an "agenda.remove"."""
        (self._remove if request.intent == "agenda.remove" else self._change)(turn, request, chosen)

    def handle_choice(self, turn: Turn) -> None:
        """Handles the answer to "which one?": a number, a day, an hour or some words of the title."""
        asked = self.store.message(turn.recent.question_id) if turn.recent else None
        if not asked or len(turn.text.split()) > 6 or "?" in turn.text:
            return
        if is_never_mind(turn.text):
            turn.say("request_dropped")
        elif chosen := self._chosen(turn):
            request = read_request(asked.text[slice(*turn.last.span)], turn.nlp)
            is_a_removal = turn.last.intent == "agenda.remove"
            self.serve(turn, replace(request, intent="agenda.remove" if is_a_removal else "agenda.change"), chosen)
        turn.is_done = turn.only_asks = bool(turn.sentences)

    def last_event(self, turn: Turn) -> Occurrence | None:
        """Returns the event that the last reply was about, if it was about only one."""
        ids = {*(turn.last.saved or turn.last.mentioned)}
        coming = self.agenda.coming(turn.space) if len(ids) == 1 else []
        return next((each for each in coming if each.event.fact.id in ids and each.event.is_an_appointment), None)

    def move(self, turn: Turn, request: Request, found: Occurrence, words: str, *, is_one_day: bool) -> None:
        """A repeat moves as a whole only to a new hour or a new repeat. A new day moves one occurrence."""
        if self._refuses(turn, [found]):
            return
        parts = read_time(words, self.questions.calendar(turn))
        only = found if (is_one_day or parts.day) and not parts.repeat else None
        try:
            saved = self.agenda.move(found.event, words, source_of(turn, request), only)
        except InvalidInputError:
            ask_for(
                turn,
                replace(request, intent="agenda.change"),
                "new",
                "agenda_ask_new_time",
                events=describe_events([found], turn),
            )
            turn.add_ids(mentioned=[found.event.fact.id])
        else:
            record(turn, saved)
            self.additions.report(turn, "agenda_moved_once" if saved.remaining else "agenda_moved", saved.fact)
            self._say_whose(turn, [found])

    def _change(self, turn: Turn, request: Request, chosen: Sequence[Occurrence]) -> None:
        words = new_time_of(request, self.questions.calendar(turn), is_completed=turn.prepared is not None)
        period = self.questions.period(turn, request)
        found = chosen or self._targets(turn, request, period)
        if not words and period and not any(_is_in(each, period) for each in found):  # the new time has the wrong mark
            words, period = request.when, None
        if not found:
            if not (subject_of(request) and self.additions.add_moved(turn, request, words)):
                self._say_not_found(turn, request, period)
            return
        event = found[0].event
        if found[1:] or (not chosen and _is_in_doubt(turn, request, found)):
            self._ask_which(turn, request, found)
        elif words or not request.new or turn.answered:
            self.move(turn, request, found[0], words, is_one_day=bool(period and period.parts.day))
        elif not self._refuses(turn, found):
            saved = self.agenda.rename(event, new_title_of(request, event.title), source_of(turn, request))
            record(turn, saved)
            self.additions.report(turn, "agenda_moved", saved.fact)
            self._say_whose(turn, found)
        turn.take(request, "agenda.change")

    def _remove(self, turn: Turn, request: Request, chosen: Sequence[Occurrence]) -> None:
        period, is_all = self.questions.period(turn, request), means_everything(request)
        if not (found := chosen or self._targets(turn, request, period)):
            self._say_not_found(turn, request, period)
            return
        is_one_event = len({each.event.key for each in found}) == 1
        is_named = is_one_event and (particular(subject_of(request)) or found[0] == self.last_event(turn))
        reading = read(request.text, turn.nlp)
        is_called_off = is_named and (reading.attribute, reading.mode) == ("event", "ended")
        is_sure = chance_of_removal(request) > (_LIKELY / 2 if is_called_off else _LIKELY if is_named else _SURE)
        is_a_guess = not (subject_of(request) or period or is_all or names_the_agenda(request))
        if is_a_guess and names_another(request, found[0].event.title):  # "el doctor me canceló", after the dentist
            is_sure = False
        if not (chosen or (is_sure and (is_one_event or is_all) and not _is_in_doubt(turn, request, found))):
            self._ask_which(turn, request, found)
        elif not self._refuses(turn, found):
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
        self._say_whose(turn, found)

    def _refuses(self, turn: Turn, found: Sequence[Occurrence]) -> bool:
        """Says so if an event is in a space that the member may only read."""
        spaces = [each.event.fact.space for each in found if not turn.may_write(each.event.fact.space)]
        if spaces:
            say_read_only(turn, spaces)
        return bool(spaces)

    def _say_whose(self, turn: Turn, changed: Sequence[Occurrence]) -> None:
        for name in dict.fromkeys(each.event.fact.person for each in changed if each.event.fact.person != OWNER):
            turn.say("agenda_was_theirs", name=name)

    def _targets(self, turn: Turn, request: Request, period: Period | None) -> list[Occurrence]:
        """Returns the occurrences that a change may be about: by their title, their time, or the last reply."""
        subject, coming = subject_of(request), self.agenda.coming(turn.space)
        is_about_the_last = turn.answered == "new" or not (subject or period or means_everything(request))
        if is_about_the_last and (last := self.last_event(turn)):
            return [last]
        during = self.agenda.between(period.start, period.end, turn.space) if period else []
        during = [each for each in during if each.event.fact.current]
        if period and period.parts.clocks and not (during or period.parts.day):  # "the 3pm", on whichever day
            during = [each for each in coming if each.start.time() == period.start.time()]
        if not particular(subject):
            among = [each for each in (during if period else coming) if _is_plain(each, period)]
            among = _nearest(turn, meant_among(among, request))
            return self.agenda.matching(subject, among) or (among if period else [])
        during, coming = (
            [e for e in meant_among(each, request) if _may_change(e, request)] for each in (during, coming)
        )
        is_elsewhere = not period or request.intent == "agenda.change"
        return self.agenda.matching(subject, during) or self.agenda.matching(subject, coming if is_elsewhere else [])

    def _say_not_found(self, turn: Turn, request: Request, period: Period | None) -> None:
        """Leaves a statement to the facts if it may be about one of them, as "the wedding is off" may."""
        subject, is_explicit = subject_of(request), names_the_agenda(request) or turn.prepared is not None
        if not is_explicit and request.chance("agenda.") < 0.5:
            return
        if says_there_is_none(request) and period and self.additions.add_note(turn, request):
            return
        others = [
            f.text for each in self.agenda.spaces_in(turn.space) for f in self.store.current(each) if f.kind == "fact"
        ]
        if not is_explicit and not period and particular(subject) and best_matches(subject, others):
            turn.actions.append(request.intent)
            return
        coming = [each for each in self.agenda.coming(turn.space) if each.event.is_an_appointment]
        if particular(subject) and (
            alike := self._alike(subject, [e for e in coming if not period or _is_in(e, period)])
        ):
            self._ask_which(turn, request, alike)
        elif particular(subject) and period:
            turn.say("agenda_none_such_then", when=describe_period(period, turn))
        elif particular(subject):
            turn.say("agenda_none_such")
        elif period:
            turn.say("agenda_empty", when=describe_period(period, turn))
        elif coming:
            self._ask_which(turn, request, coming)
        else:
            turn.say("agenda_nothing_coming")
        turn.take(request, request.intent)

    def _alike(self, subject: str, among: Sequence[Occurrence]) -> list[Occurrence]:
        """Returns the events that may be meant: those that mean the same, or else those that share a word."""
        sharing = (each for token in particular(subject) for each in self.agenda.matching(token.word, among))
        return self.agenda.matching(subject, among, loosely=True) or [*sharing]

    def _ask_which(self, turn: Turn, request: Request, found: Sequence[Occurrence]) -> None:
        offered = [*{each.event.key: each for each in reversed(found)}.values()][::-1][:MOST_OFFERED]
        options = "; ".join(f"{n}. {describe_events([each], turn)}" for n, each in enumerate(offered, 1))
        said = turn.wording if turn.wording and request.text not in turn.wording else request.text
        start = max(0, turn.message.text.find(said))
        facts = [each.event.fact for each in offered]
        phrase = "agenda_which" if offered[1:] else "agenda_this_one"
        turn.say(phrase, facts, options=options, events=describe_events(offered, turn))
        turn.note(awaits="event", intent=request.intent, span=(start, start + len(said)))
        turn.note(offered=tuple(fact.id for fact in facts))

    def _chosen(self, turn: Turn) -> list[Occurrence]:
        coming = {each.event.fact.id: each for each in self.agenda.coming(turn.space)}
        offered = [coming.get(key) for key in turn.last.offered]
        left, said = [*filter(None, offered)], [each for each in content_words(turn.text) if each not in _FILLERS]
        if len(offered) == 1:
            return left if commands.yes_or_no(turn.text) else []
        number = ORDINALS.get(said[0], said[0]) if len(said) == 1 else ""
        if number.isdecimal() and 1 <= int(number[:3]) <= len(offered):
            return [*filter(None, [offered[int(number) - 1]])]
        if turn.last.intent == "agenda.remove" and number in _ALL:
            return left
        if any(_is_a_new_request(each) for each in turn.requests):
            return []
        period = self.questions.period(turn, Request(turn.text, "agenda.read", {}, when=_ONE.sub("", turn.text)))
        if period and not period.parts.day:  # an hour, on any of the days
            found = [each for each in left if each.start.time() == period.start.time()]
        else:
            found = [e for e in left if _is_in(e, period)] if period else self.agenda.matching(" ".join(said), left)
        return found if len(found) == 1 else []


def chance_of_removal(request: Request) -> float:
    return sum(chance for intent, chance in request.intents.items() if intent.endswith((".remove", ".skip", ".clear")))


def _nearest(turn: Turn, found: Sequence[Occurrence]) -> list[Occurrence]:
    """Returns those in the message's own space, if there are any: "clear my Friday" leaves the shared ones."""
    return [each for each in found if each.event.fact.space == turn.space] or [*found]


def _is_in_doubt(turn: Turn, request: Request, found: Sequence[Occurrence]) -> bool:
    """Whether to ask before changing an event that others have too. "I can't make the dinner" need not cancel it."""
    facts = [each.event.fact for each in found]
    if all((fact.space, fact.person) == (turn.space, OWNER) for fact in facts) or turn.answered:
        return False
    is_anothers = any(fact.person != OWNER for fact in facts)
    return means_everything(request) or (is_anothers and speaks_of_self(request.text))


def _is_a_new_request(said: Request) -> bool:
    """Whether it asks or adds something, as "what's on Friday" does, and so does not choose Friday's event."""
    asks = said.chance("question", "agenda.read", "agenda.free") > 0.5 and not _ONE.search(said.text)
    is_bare = (
        len([each for each in said.text.split() if each.lower() not in ("the", "on", "el", "la", "del", "de")]) < 2
    )
    return (asks and not is_bare) or bool(said.intent.endswith(".add") and said.things and said.when)


def _may_change(occurrence: Occurrence, request: Request) -> bool:
    """A birthday or a renewal date is a lasting fact, which "cancel the insurance" must not take away."""
    if request.intent == "agenda.remove":
        return occurrence.event.is_an_appointment or names_the_agenda(request)
    return occurrence.event.sort not in ("birthday", "anniversary")


def _is_in(occurrence: Occurrence, period: Period) -> bool:
    return occurrence.start < period.end and occurrence.end > period.start


def _is_plain(occurrence: Occurrence, period: Period | None) -> bool:
    """Whether clearing the period takes this occurrence with it. A birthday and a longer trip stay."""
    is_longer = period and occurrence.end - occurrence.start > max(period.end - period.start, timedelta(days=1))
    is_at_no_hour = period and period.end - period.start < timedelta(days=1) and occurrence.event.timing.is_all_day
    return occurrence.event.is_an_appointment and not (is_longer or is_at_no_hour)
