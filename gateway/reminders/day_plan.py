"""Gathers a period's events, reminders and tasks in time order, and words them for a reply."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import groupby

from gateway.base.translator import Translator
from gateway.core import Core
from gateway.nlp.events.texts import names_a_yearly_day
from gateway.reminders.agenda import AgendaService
from gateway.reminders.events import Occurrence
from layers.contract import LayerError
from layers.fact import Fact, now

MOST_LISTED = 20
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True)
class Entry:
    """One line of a day: an event, a reminder or a task."""

    at: datetime  # in the owner's zone; a task is at the end of its day
    text: str
    fact: Fact | None = None  # None for a reminder
    occurrence: Occurrence | None = None
    is_overdue: bool = False


@dataclass(frozen=True)
class DayPlanner:
    """Gives what a day holds, for chat and for the morning summary."""

    core: Core
    agenda: AgendaService

    def entries(self, start: datetime, end: datetime, space: str | None) -> list[Entry]:
        """Returns everything in the period. A period that includes today also has the overdue tasks."""
        start, end = (each.astimezone(self.agenda.zone) for each in (start, end))
        events = entries_of(self.agenda.between(start, end, space), start)
        entries = [*events, *self._reminders(start, end, space), *self._tasks(start, end, space)]
        return sorted(entries, key=lambda each: each.at)

    def _reminders(self, start: datetime, end: datetime, space: str | None) -> list[Entry]:
        """Returns each reminder once, at its first time in the period."""
        found, zone, spaces = [], self.agenda.zone, self.agenda.spaces_in(space)
        with suppress(LayerError):
            for each in self.core.store.reminders.waiting():
                due = each.due if each.due and each.due >= start else each.schedule.next_after(start - _SECOND, zone)
                is_shown = (space is None or each.space in spaces) and each.kind in ("reminder", "alarm")
                if due and due < end and is_shown and not each.to:
                    text = f"{each.text} ({each.sender.name})" if each.sender else each.text
                    found.append(Entry(due.astimezone(zone), text))
        return found

    def _tasks(self, start: datetime, end: datetime, space: str | None) -> list[Entry]:
        first, last, today = start.date(), (end - _SECOND).date(), now().astimezone(start.tzinfo).date()
        if start.time() != time() or end.time() != time():  # a task has no hour
            return []
        overdue = self.core.lists.overdue(space) if first <= today <= last else []
        tasks = {each.fact.id: each for each in (*overdue, *self.core.lists.tasks_due(space, first, last))}
        return [
            Entry(datetime.combine(max(day, first), time.max, start.tzinfo), each.undated, each.fact, None, day < today)
            for each in tasks.values()
            if (day := each.due)
        ]


def entries_of(occurrences: Iterable[Occurrence], since: datetime | None = None) -> list[Entry]:
    """Returns the entries of events. One that began on a day before `since` is listed on that day."""
    midnight = since and since.replace(hour=0, minute=0, second=0)
    return [Entry(max(e.start, midnight or e.start), e.event.shown_title, e.event.fact, e) for e in occurrences]


def describe(entries: Sequence[Entry], translator: Translator) -> str:
    """Returns a sentence for each day, such as "Friday 5 March: 09:00 dentist; to do: call the bank."."""
    sentences = [
        f"{_capitalized(day_name(day, translator))}: {'; '.join(describe_entry(e, translator) for e in of_the_day)}."
        for day, of_the_day in groupby(entries[:MOST_LISTED], lambda each: each.at.date())
    ]
    more = [translator.say("agenda_more", count=len(entries) - MOST_LISTED)] if entries[MOST_LISTED:] else []
    return " ".join([*sentences, *more])


def describe_entry(entry: Entry, translator: Translator) -> str:
    """Words an entry whose day is already known."""
    if not (occurrence := entry.occurrence):
        phrase = "agenda_reminder" if not entry.fact else "agenda_overdue" if entry.is_overdue else "agenda_task"
        return translator.say(phrase, text=entry.text, time=f"{entry.at:%H:%M}")
    event, text, last = occurrence.event, entry.text, (occurrence.end - _SECOND).date()
    if event.sort in ("birthday", "anniversary") and not names_a_yearly_day(text):  # "I was born on 4 May"
        text = translator.say(f"agenda_{event.sort}", [event.fact])
    if last > entry.at.date() and event.timing.length > timedelta(days=1):
        text = translator.say("agenda_until", text=text, day=day_name(last, translator))
    if event.timing.day_part:
        return f"{text} {translator.say(f'agenda_{event.timing.day_part}')}"
    return text if event.timing.is_all_day or occurrence.start < entry.at else f"{_hours(occurrence)} {text}"


def describe_time(occurrence: Occurrence, translator: Translator) -> str:
    """Returns a time such as "Friday 5 March at 09:00"."""
    timing, first, last = occurrence.event.timing, occurrence.start.date(), (occurrence.end - _SECOND).date()
    when = day_name(first, translator)
    if timing.day_part:
        when = f"{when} {translator.say(f'agenda_{timing.day_part}')}"
    elif not timing.is_all_day:
        hours = _hours(occurrence)
        when = f"{when}, {hours}" if "-" in hours else f"{when} {translator.clock(occurrence.start)}"
    if last > first and timing.length > timedelta(days=1):
        when = translator.say("agenda_range", first=when, last=day_name(last, translator))
    return when


def day_name(day: date, translator: Translator) -> str:
    """Returns a day such as "Friday 5 March". The year is given only if the day is over ten months away."""
    name = f"{translator.weekdays([day.weekday()])} {translator.day(day)}"
    return name if abs((day - now().date()).days) > 300 else name.removesuffix(f" {day.year}").removesuffix(" de")


def _hours(occurrence: Occurrence) -> str:
    timing = occurrence.event.timing
    has_end = timing.end and timedelta() < timing.length <= timedelta(days=1)
    return f"{occurrence.start:%H:%M}" + (f"-{occurrence.end:%H:%M}" if has_end else "")


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
