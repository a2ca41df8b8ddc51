"""The agenda as channels see it: exact dates in and out, the feed, and the morning summary."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Literal

from gateway.app.wiring import Services
from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NotFoundError
from gateway.base.results import Saved
from gateway.nlp.events.texts import written
from gateway.nlp.events.timing import DAY, Timing
from gateway.reminders.events import Event, Occurrence, as_single
from layers.fact import DEFAULT_SPACE, Fact, Source, now

Repeat = Literal["daily", "weekly", "monthly", "yearly"]


@dataclass(frozen=True)
class ListedEvent:
    """One occurrence, in the owner's zone. `start` and `end` are in the form that `add` takes."""

    id: str
    title: str
    sort: str
    start: str
    end: str | None
    all_day: bool
    repeats: bool
    fact: Fact
    by: str  # who added or last changed it


@dataclass(frozen=True)
class SummarySettings:
    """When and where the morning summary is sent."""

    time: str
    channel: str
    due: datetime | None


class Agenda:
    """A time is an ISO date, or a date and a time, which is in the owner's zone unless it has an offset."""

    def __init__(self, services: Services) -> None:
        self._services, self._agenda, self._summary = services, services.agenda, services.summary
        self._zone, self.feed = services.agenda.zone, services.feed

    def today(self) -> date:
        return now().astimezone(self._zone).date()

    def listed(self, first: date, days: int, space: str | None) -> list[ListedEvent]:
        """Returns the occurrences that overlap these days, in order."""
        self._services.refresh()
        start = self._midnight(first)
        return [*map(_listed, self._agenda.between(start, start + days * DAY, inputs.space(space)))]

    def add(self, title: str, start: str, end: str | None, repeat: Repeat | None, space: str | None) -> Saved:
        timing = replace(self._timing(start, end), rule=f"FREQ={repeat.upper()}" if repeat else "")
        text = written(_title(title), timing, now(), self._zone)
        return self._agenda.add(text, inputs.space(space) or DEFAULT_SPACE, _source(text))

    def change(self, event_id: str, title: str | None, start: str | None, end: str | None, day: date | None) -> Saved:
        """Moves or renames an event, or with `day` only that occurrence. With no `end`, it keeps its length."""
        event = self._to_change(event_id)
        only = self._occurrence(event, day) if day and event.timing.rule else None
        timing = old = as_single(only) if only else event.timing
        if start:
            timing = self._timing(start, end)
            if not end and old.end and not old.day_part and timing.is_all_day == old.is_all_day:
                timing = replace(timing, end=timing.start + old.length)
            timing = self._repeating_like(event, timing) if old.rule else timing
        elif end or not title:
            raise InvalidInputError("Give a new `start` or a new `title`.")
        event = replace(event, title=_title(title)) if title else event
        return self._agenda.reschedule(event, timing, _source(written(event.title, timing, now(), self._zone)), only)

    def cancel(self, event_id: str, day: date | None) -> Fact:
        """Cancels an event, or with `day` only that occurrence. Returns the event's fact as it is now."""
        event = self._to_change(event_id)
        if day and event.timing.rule:
            return self._agenda.skip([self._occurrence(event, day)], _source(event.fact.text)).fact
        return next(iter(self._agenda.cancel([event])), event.fact)

    def feed_content(self, secret: str) -> bytes:
        if not self.feed.accepts(secret):
            raise NotFoundError("There is no feed at this address. The Agenda page has the current one.")
        self._services.refresh(for_agent=True)  # so that a secret in a hand edit has been found
        return self.feed.content()

    def summary(self) -> SummarySettings | None:
        pending = self._summary.pending(DEFAULT_SPACE)
        return next((SummarySettings(f"{each.schedule.start:%H:%M}", each.channel, each.due) for each in pending), None)

    def set_summary(self, at: time | None, language: str) -> None:
        """None turns the summary off. One that is on keeps its days, channel and language."""
        if at is None:
            self._summary.turn_off(DEFAULT_SPACE)
        elif old := next(iter(self._summary.pending(DEFAULT_SPACE)), None):
            days = old.schedule.repeat.weekdays if old.schedule.repeat else ()
            self._summary.turn_on(DEFAULT_SPACE, at, old.channel, old.language, old.message_id, days)
        else:
            self._summary.turn_on(DEFAULT_SPACE, at, "web", language)

    def _to_change(self, event_id: str) -> Event:
        self._services.refresh()
        return self._agenda.get(event_id, to_change=True)

    def _repeating_like(self, event: Event, new: Timing) -> Timing:
        """On one of the repeat's own days, only the hour changes. On another day, the repeat starts again there."""
        old, start = event.timing, new.start
        if old.zone and not new.is_all_day:
            start = start.replace(tzinfo=self._zone.current).astimezone(old.zone_or(self._zone)).replace(tzinfo=None)
        if self._starting_on(event, new.start.date()):
            start = datetime.combine(old.start, start.time())
        elif re.search("BY|COUNT", rule := re.sub(r"(?<=WEEKLY);BYDAY=\w\w\b(?!,)", "", old.rule)):
            raise InvalidInputError("It does not repeat on that day. Move only one day, or cancel and add it again.")
        else:
            old = replace(old, rule=rule)
        return replace(old, start=start, end=new.end and start + new.length, is_all_day=new.is_all_day, day_part=None)

    def _starting_on(self, event: Event, day: date) -> Occurrence | None:
        occurrences = event.occurrences(self._midnight(day), self._zone.current)
        first = next((each for each in occurrences if each.start.date() >= day), None)
        return first if first and first.start.date() == day else None

    def _occurrence(self, event: Event, day: date) -> Occurrence:
        if not (found := self._starting_on(event, day)):
            raise NotFoundError(f"That event does not start on {day}. GET /api/agenda lists its days.")
        return found

    def _midnight(self, day: date) -> datetime:
        return self._parsed(str(day))[0].replace(tzinfo=self._zone.current)

    def _timing(self, start: str, end: str | None) -> Timing:
        """The end of an all-day event is its last day."""
        (first, is_all_day), (last, ends_on_a_day) = self._parsed(start), self._parsed(end or start)
        if last < first or is_all_day != ends_on_a_day:
            raise InvalidInputError("`end` must not be before `start`, and must have a time only if `start` has one.")
        return Timing(first, last + is_all_day * DAY if last > first else None, is_all_day)

    def _parsed(self, text: str) -> tuple[datetime, bool]:
        """Returns the time on the owner's clock, and whether it is only a date."""
        try:
            if 1900 < (value := datetime.fromisoformat(text)).year < 2199:
                local = value.astimezone(self._zone) if value.tzinfo else value
                return local.replace(tzinfo=None, second=0, microsecond=0), len(text) <= len("2027-03-05")
        except ValueError:
            pass
        raise InvalidInputError(f"{text[:40]!r} is no date from 1901 to 2198. Write 2027-03-05 or 2027-03-05T14:30.")


def _listed(each: Occurrence) -> ListedEvent:
    timing = (event := each.event.without_guessed_hours()).timing
    start, end = (moment.isoformat(timespec="minutes") for moment in (each.start, each.end))
    if timing.is_all_day:
        start, end = str(each.start.date()), str((each.end - timedelta(seconds=1)).date())
    times = start, end if timing.end else None, timing.is_all_day, bool(timing.rule)
    return ListedEvent(event.fact.id, event.title, event.sort, *times, event.fact, event.fact.person)


def _title(title: str) -> str:
    return " ".join(inputs.fact_text(title).split())


def _source(text: str) -> Source:
    return Source("web", text, now())
