"""Answers "what's on tomorrow?", "when is my haircut?" and "am I free on Thursday at 2?"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from gateway.chat.turn import Turn
from gateway.nlp.events.matching import particular
from gateway.nlp.events.requests import Period, asks_when, is_an_open_question, names_the_agenda, period_of, subject_of
from gateway.nlp.events.texts import yearly_sort
from gateway.nlp.events.timing import DAY
from gateway.nlp.messages.requests import Request
from gateway.nlp.parsing.first_person import names
from gateway.nlp.reading import read
from gateway.nlp.viewpoint import speaks_of_self
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import calendar_at, fold_aligned
from gateway.reminders.agenda import AgendaService
from gateway.reminders.day_plan import MOST_LISTED, DayPlanner, Entry, day_name, describe, describe_time, entries_of
from gateway.reminders.events import Occurrence
from layers.words import words

WEEK, HALF_A_DAY = 7 * DAY, DAY / 2
NEARBY = timedelta(minutes=90)
MOST_COMING = 5


@dataclass(frozen=True)
class AgendaQuestions:
    """Reads the agenda. With no space given, a question covers all spaces."""

    planner: DayPlanner

    @property
    def agenda(self) -> AgendaService:
        return self.planner.agenda

    def read(self, turn: Turn, request: Request) -> None:
        """A question about one event that is not on the agenda is left to the facts, which may answer it."""
        if read(request.text, turn.nlp).form in ("until", "since") and particular(subject_of(request)):
            return
        subject, period = subject_of(request), self.period(turn, request) or self._around_event(turn, request)
        subject = subject or next((each for each in words(request.text) if _yearly_sort(each)), "")
        if particular(subject):
            if not self._read_subject(turn, request, subject, period):
                turn.actions.append("agenda.read")
                return
        elif not period:
            others = [each for each in turn.requests if each.intent == request.intent and each.text != request.text]
            if not any(each.when for each in others):  # "show me, for Friday"
                self._read_coming(turn)
        elif entries := self._entries(turn, period):
            _say_entries(turn, "agenda_entries", entries)
        else:
            turn.say("agenda_empty", when=describe_period(period, turn))
        turn.take(request, "agenda.read")

    def say_if_free(self, turn: Turn, request: Request) -> None:
        """Birthdays, deadlines, reminders and tasks take up no time."""
        period = self.period(turn, request) or self._from_today(turn, WEEK)
        when, space = describe_period(period, turn), turn.message.space
        around = self.agenda.between(period.start - NEARBY, period.end + NEARBY, space)
        around = [each for each in around if each.event.is_an_appointment and not each.event.is_someone_elses]
        during = [each for each in around if each.start < period.end and each.end > period.start]
        is_at_an_hour = period.end - period.start < DAY
        clashes = [each for each in during if not is_at_an_hour or _is_certain(each, period)]
        if clashes and period.days > 1:
            days = (period.start + DAY * step for step in range(period.days))
            free = [day for day in days if not any(each.start < day + DAY and each.end > day for each in clashes)]
            names = ", ".join(day_name(day.date(), turn.translator) for day in free[:7])
            turn.say("agenda_free_days" if free else "agenda_no_free_days", days=names)
            _say_entries(turn, "agenda_entries", entries_of(clashes, period.start))
        elif clashes and period.parts.clocks:
            turn.use("agenda_busy", [each.event.fact for each in clashes], events=describe_events(clashes, turn))
        elif clashes:
            phrase = "agenda_free_except" if is_an_open_question(request) else "agenda_partly_busy"
            _say_entries(turn, phrase, entries_of(clashes, period.start))
        else:
            turn.say("agenda_free", when=when)
            near = [each for each in around if each in during or not each.event.timing.is_all_day]
            if near and is_at_an_hour:
                turn.use("agenda_nearby", [each.event.fact for each in near], events=describe_events(near, turn))
        turn.take(request, "agenda.read")

    def calendar(self, turn: Turn) -> Calendar:
        return calendar_at(turn.message.at, self.agenda.zone, turn.message.text[:2000])

    def period(self, turn: Turn, request: Request) -> Period | None:
        """Returns the period that the request names. Of two that it may mean, it is the one that has events."""
        now, space = self._now(turn), turn.message.space
        if not (period := period_of(request, now, self.calendar(turn))):
            return None
        parts, options = period.parts, [period]
        if parts.clocks and not (parts.clocks[0].part or parts.day_part) and 7 <= period.start.hour < 12:
            options.append(period.shifted(HALF_A_DAY))  # "at 8"
        if parts.anchor == "weekday" and period.start.date() == now.date():
            options += [each.shifted(WEEK) for each in options]
        if not options[1:]:
            return period
        options = [each for each in options if each.end > now] or options
        return next((each for each in options if self._has_events(each, space)), options[0])

    def _entries(self, turn: Turn, period: Period) -> list[Entry]:
        """Asked on a Friday, "Friday" also covers what is new on the next one."""
        entries = self.planner.entries(period.start, period.end, turn.message.space)
        if period.parts.anchor != "weekday" or period.start.date() != self._now(turn).date():
            return entries
        later, known = period.shifted(WEEK), {each.text for each in entries}
        return entries + [
            e for e in self.planner.entries(later.start, later.end, turn.message.space) if e.text not in known
        ]

    def _has_events(self, period: Period, space: str | None) -> bool:
        found = self.agenda.between(period.start, period.end, space)
        return any(not (period.parts.clocks and each.event.timing.is_all_day) for each in found)

    def _read_subject(self, turn: Turn, request: Request, subject: str, period: Period | None) -> bool:
        """Answers a question about certain events. Returns False if it should be left to the facts."""
        space, coming = turn.message.space, self.agenda.coming(turn.message.space)
        among = self.agenda.between(period.start, period.end, space) if period else coming
        sort = _yearly_sort(subject) if len(subject.split()) == 1 else None
        if sort and (found := [each for each in among if each.event.sort == sort]):  # "any birthdays coming up?"
            _say_entries(turn, "agenda_entries", entries_of(found if period else found[:MOST_COMING]))
        elif found := self.agenda.matching(subject, meant_among(among, request), loosely=not period):
            self._say_events(turn, found)
        elif period and among and asks_when(request) and not self.agenda.matching(subject, coming):
            _say_entries(turn, "agenda_entries", entries_of(among, period.start))  # "when do I fly?" may be the flight
        elif period:
            turn.say("agenda_none_such_then", when=describe_period(period, turn))
            self._say_events(turn, self.agenda.matching(subject, coming))
        elif sort or names_the_agenda(request):
            turn.say("agenda_none_such")
        else:
            return False
        return True

    def _say_events(self, turn: Turn, found: Sequence[Occurrence]) -> None:
        for each in found[:MOST_COMING]:
            when = describe_time(each, turn.translator)
            turn.use("agenda_event", [each.event.fact], when=when[:1].upper() + when[1:])
            written = each.start.astimezone(
                each.event.timing.zone_or(each.event.written_in or each.start.tzinfo or UTC)
            )
            if each.event.written_in and each.event.timing.is_exact and written.utcoffset() != each.start.utcoffset():
                turn.say("agenda_written_in", zone=turn.translator.zone(written))
        if found[MOST_COMING:]:
            turn.say("agenda_more", count=len(found) - MOST_COMING)

    def _read_coming(self, turn: Turn) -> None:
        """Lists the first things of the next seven days, or else the next event whenever it is."""
        now, week, space = self._now(turn), self._from_today(turn, WEEK), turn.message.space
        entries = self.planner.entries(week.start, week.end, space)
        entries = [each for each in entries if not each.occurrence or each.occurrence.end > now]
        entries = entries or entries_of([each for each in self.agenda.coming(space) if each.end > now][:1])
        if entries:
            _say_entries(turn, "agenda_entries", entries)
        else:
            turn.say("agenda_nothing_coming")

    def _around_event(self, turn: Turn, request: Request) -> Period | None:
        """Returns the rest of the day in "what's after the standup?", or its start in "before my flight"."""
        if not (request.event and (found := self.agenda.find(request.event, turn.message.space))):
            return None
        midnight = found[0].start.replace(hour=0, minute=0)
        if re.search(r"\b(?:before|antes)\b", fold_aligned(request.text)):
            return Period(midnight, found[0].start, Parts())
        return Period(found[0].end, max(midnight + DAY, found[0].end), Parts())

    def _from_today(self, turn: Turn, length: timedelta) -> Period:
        midnight = self._now(turn).replace(hour=0, minute=0, second=0)
        return Period(midnight, midnight + length, Parts())

    def _now(self, turn: Turn) -> datetime:
        return turn.message.at.astimezone(self.agenda.zone)


def meant_among(occurrences: Sequence[Occurrence], request: Request) -> list[Occurrence]:
    """Leaves out "Ana's dentist" if the member speaks of their own, as in "my dentist"."""
    if not any(each.event.is_someone_elses for each in occurrences) or not speaks_of_self(request.text):
        return [*occurrences]
    return [e for e in occurrences if not e.event.is_someone_elses or names(request.text, e.event.fact.person)]


def describe_events(occurrences: Sequence[Occurrence], turn: Turn) -> str:
    """Returns each event's title and time."""
    return "; ".join(f'"{each.event.shown_title}", {describe_time(each, turn.translator)}' for each in occurrences)


def describe_period(period: Period, turn: Turn) -> str:
    translator, parts = turn.translator, period.parts
    first, last = (day_name(each.date(), translator) for each in (period.start, period.end - timedelta(seconds=1)))
    if parts.clocks and parts.ends:
        return translator.say("agenda_on", day=f"{first}, {period.start:%H:%M}-{period.end:%H:%M}")
    if parts.clocks or parts.after:
        return translator.say("agenda_on", day=f"{first} {translator.clock(period.start)}")
    if period.days > 1:
        return translator.say("agenda_from", first=first, last=last)
    part = f"agenda_{parts.day_part}"
    return translator.say("agenda_on", day=f"{first} {translator.say(part)}" if translator.has(part) else first)


def _yearly_sort(word: str) -> str | None:
    return yearly_sort(word) or yearly_sort(re.sub("ies$", "y", word).removesuffix("s"))


def _say_entries(turn: Turn, phrase: str, entries: Sequence[Entry]) -> None:
    facts = {each.fact.id: each.fact for each in entries[:MOST_LISTED] if each.fact}
    turn.use(phrase, [*facts.values()], entries=describe(entries, turn.translator))


def _is_certain(occurrence: Occurrence, period: Period) -> bool:
    """Whether an event surely takes up the period. One with only a day, or "in the morning", may be at another hour."""
    timing = occurrence.event.timing
    return timing.length > DAY or not (timing.is_all_day or (timing.day_part and period.parts.clocks))
