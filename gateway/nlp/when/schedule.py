"""Computes due times. A repeat follows the owner's wall clock, so 9:00 stays 9:00 when the clocks change."""

from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil import rrule

from gateway.base.zones import is_utc, zone_of
from gateway.nlp.when.parts import Calendar, Clock, DayPart, Parts, Repeat
from gateway.nlp.when.phrases import redated

_FREQUENCIES = {"day": rrule.DAILY, "week": rrule.WEEKLY, "month": rrule.MONTHLY, "year": rrule.YEARLY}
_USUAL_HOURS: dict[DayPart, int] = {"am": 6, "morning": 9, "noon": 12, "afternoon": 15, "evening": 18, "night": 20}
_EARLIEST_GUESS = time(7)


@dataclass(frozen=True)
class Asked:
    """What a schedule was made from, so that it can be made again if the zone proves wrong."""

    parts: Parts
    at: datetime
    zone: str
    is_a_guess: bool = False


@dataclass(frozen=True)
class Schedule:
    """When something is due: once, or again and again."""

    start: datetime  # naive if the schedule follows the wall clock
    repeat: Repeat | None = None
    until: date | None = None
    zone: str = ""  # the zone of that wall clock, if it is not the owner's
    days_later: int = 0  # offset from the named day: 1 for "Friday at midnight", -1 for "the day before"
    asked: Asked | None = field(default=None, compare=False)
    skipped: tuple[tuple[datetime, datetime], ...] = ()  # it is not due from each start until just before each end

    def zone_or(self, usual: tzinfo) -> tzinfo:
        return zone_of(self.zone) if self.zone else usual

    def next_after(self, moment: datetime, zone: tzinfo) -> datetime | None:
        """Returns the first due time after `moment`, or None if there are no more."""
        due = self._next_by_the_rule(moment, zone)
        while due and (end := next((end for start, end in self.skipped if start <= due < end), None)):
            due = self._next_by_the_rule(end - timedelta(microseconds=1), zone)
        return due

    def _next_by_the_rule(self, moment: datetime, zone: tzinfo) -> datetime | None:
        zone, shift = self.zone_or(zone), timedelta(days=self.days_later)
        if self.repeat is None:
            due = self.start if self.start > moment else None
        elif self.start.tzinfo:
            step = _step(self.repeat)
            due = self.start + step * max(0, (moment - self.start) // step + 1)
        else:
            # From a little earlier, because an hour that the clocks skip is due after they do.
            since = moment.astimezone(zone).replace(tzinfo=None) - shift - timedelta(hours=2)
            instants = (_instant(each + shift, zone) for each in _rule(self.start, self.repeat).xafter(since))
            due = next((each for each in instants if each > moment), None)
        return None if due and self.until and due.astimezone(zone).date() - shift > self.until else due


def schedules(parts: Parts, said_at: datetime, zone: tzinfo, *, is_a_guess: bool = False) -> list[Schedule]:
    """Returns a schedule for each time of day that was named. `is_a_guess` means that the zone was guessed."""
    if parts.after:
        start = said_at + parts.after - (parts.ahead or timedelta())
        if parts.repeat and not parts.repeat.is_under_a_day:
            start = start.astimezone(zone).replace(tzinfo=None)
        return [Schedule(start, parts.repeat, parts.until)]
    if parts.repeat and parts.repeat.is_under_a_day and not (parts.clocks or parts.day):
        return [Schedule(said_at + _step(parts.repeat), parts.repeat, parts.until)]
    clocks = parts.clocks or [Clock(_USUAL_HOURS[each], 0, "exact") for each in parts.day_parts or ("morning",)]
    each_time = (replace(parts, clocks=(clock,), day_parts=parts.day_parts[:1]) for clock in clocks)
    return [*dict.fromkeys(_schedule(Asked(each, said_at, str(zone), is_a_guess), zone) for each in each_time)]


def _schedule(asked: Asked, usual: tzinfo) -> Schedule:
    parts, make = asked.parts, _repeating if asked.parts.repeat else _once
    zone = zone_of(parts.zone) if parts.zone else usual
    schedule = make(parts, asked.at, zone)
    # "Tomorrow" is read in the owner's zone, unless that is unknown or the time has passed in the named zone.
    is_unknown = asked.is_a_guess and is_utc(usual)
    if parts.zone and parts.anchor != "date" and (is_unknown or not schedule.next_after(asked.at, zone)):
        schedule = make(redated(parts, Calendar(asked.at.astimezone(zone).date())), asked.at, zone)
    return replace(schedule, zone=parts.zone, asked=asked)


def _once(parts: Parts, said_at: datetime, zone: tzinfo) -> Schedule:
    clock, part = parts.clocks[0], parts.day_part
    today, likely = said_at.astimezone(zone).date(), clock.resolve(part)
    day = today if parts.day is None or parts.day <= today <= (parts.last_day or date.min) else parts.day
    is_this_night = day == today and parts.anchor == "today" and likely.hour < 6 and part == "am"  # "esta madrugada"
    days_later = int(bool(parts.day) and (is_this_night or clock.is_after_midnight(part)))
    options = [datetime.combine(day + timedelta(days=days_later), likely)]
    if days_later and day == today and parts.anchor == "today":  # said just after midnight, "tonight at 1" is soon
        options.insert(0, datetime.combine(day, likely))
    if day == today and not (clock.part or part):  # at 18:30, "at 9" is tonight
        both = (datetime.combine(day, clock.resolve(half)) for half in ("am", "pm"))
        options += [each for each in both if each.time() >= _EARLIEST_GUESS]
    if parts.day is None or parts.last_day or parts.anchor == "weekday":
        options.append(options[0] + timedelta(days=7 if parts.anchor == "weekday" else 1))
    instants = [_instant(each, zone) for each in options]
    due = next((each for each in instants if each > said_at), instants[0])
    return Schedule(due - (parts.ahead or timedelta()), days_later=days_later)


def _repeating(parts: Parts, said_at: datetime, zone: tzinfo) -> Schedule:
    assert parts.repeat
    repeat, clock, part = parts.repeat, parts.clocks[0], parts.day_part
    day = parts.day or said_at.astimezone(zone).date()
    first = datetime.combine(day + timedelta(days=clock.is_after_midnight(part)), clock.resolve(part))
    first -= parts.ahead or timedelta()
    if repeat.is_under_a_day:
        return Schedule(_instant(first, zone), repeat, parts.until)
    schedule = Schedule(datetime.combine(day, first.time()), repeat, parts.until, days_later=(first.date() - day).days)
    if parts.day is None and (repeat.weekdays or repeat.unit == "day"):
        # "Every other Friday" counts from the first one to come.
        coming = replace(schedule, repeat=replace(repeat, every=1)).next_after(said_at, zone)
        day = coming.astimezone(zone).date() - timedelta(days=schedule.days_later) if coming else day
    return replace(schedule, start=datetime.combine(day, first.time()))


def _rule(start: datetime, repeat: Repeat) -> rrule.rrule:
    rule = rrule.rrule(_FREQUENCIES[repeat.unit], start, repeat.every)  # type: ignore[arg-type]
    if repeat.weekdays:
        return rule.replace(byweekday=[rrule.weekday(day, repeat.nth) for day in repeat.weekdays])
    if repeat.unit not in ("month", "year"):
        return rule
    day = repeat.nth or start.day
    # A month too short for the 31st has it on its last day.
    rule = rule.replace(bymonthday=range(28, day + 1) if day > 28 else day, bysetpos=-1)
    return rule.replace(bymonth=start.month) if repeat.unit == "year" else rule


def _step(repeat: Repeat) -> timedelta:
    return timedelta(**{f"{repeat.unit}s": repeat.every})


def _instant(local: datetime, zone: tzinfo) -> datetime:
    return local.replace(tzinfo=zone).astimezone(UTC)
