"""When something is due. A repeat follows the owner's wall clock, so 9:00 stays 9:00 when the clocks change."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from dateutil import rrule

from gateway.when.clock import USUAL_HOURS, time_of
from gateway.when.parts import Clock, DayPart, Parts, Repeat

_FREQUENCIES = {"day": rrule.DAILY, "week": rrule.WEEKLY, "month": rrule.MONTHLY, "year": rrule.YEARLY}
_EARLIEST_GUESS = time(7)


@dataclass(frozen=True)
class Schedule:
    start: datetime  # with no zone, where it follows the wall clock
    repeat: Repeat | None = None
    until: date | None = None

    def next_after(self, moment: datetime, zone: tzinfo) -> datetime | None:
        if self.repeat is None:
            due = self.start if self.start > moment else None
        elif self.start.tzinfo:
            step = _step(self.repeat)
            due = self.start + step * max(0, (moment - self.start) // step + 1)
        else:
            # From a little earlier, because an hour that the clocks skip is due after they do.
            since = moment.astimezone(zone).replace(tzinfo=None) - timedelta(hours=2)
            instants = (_instant(each, zone) for each in _rule(self.start, self.repeat).xafter(since))
            due = next((each for each in instants if each > moment), None)
        return None if due and self.until and due.astimezone(zone).date() > self.until else due


def schedules(parts: Parts, said_at: datetime, zone: tzinfo) -> list[Schedule]:
    """One for each time of day that was named."""
    if parts.after:
        start = said_at + parts.after
        is_by_the_wall = parts.repeat and not _is_brief(parts.repeat)
        return [
            Schedule(
                start.astimezone(zone).replace(tzinfo=None) if is_by_the_wall else start, parts.repeat, parts.until
            )
        ]
    if parts.repeat and _is_brief(parts.repeat) and not (parts.clocks or parts.day):
        return [Schedule(said_at + _step(parts.repeat), parts.repeat, parts.until)]
    clocks = parts.clocks or [Clock(USUAL_HOURS[each], 0, "exact") for each in parts.day_parts or ("morning",)]
    part = parts.day_parts[0] if parts.day_parts else None
    make = _repeating if parts.repeat else _once
    return [*dict.fromkeys(make(parts, clock, part, said_at, zone) for clock in clocks)]


def _once(parts: Parts, clock: Clock, part: DayPart | None, said_at: datetime, zone: tzinfo) -> Schedule:
    today, likely = said_at.astimezone(zone).date(), time_of(clock, part)
    day = today if parts.day is None or parts.day <= today <= (parts.last_day or date.min) else parts.day
    if likely.hour < 6 and (clock.part or part) == "night":
        day += timedelta(days=bool(parts.day))  # "tonight at 1"
    options = [datetime.combine(day, likely)]
    if day == today and not (clock.part or part):  # at 18:30, "at 9" is tonight
        both = (datetime.combine(day, time_of(clock, half)) for half in ("am", "pm"))
        options += [each for each in both if each.time() >= _EARLIEST_GUESS]
    if parts.day is None or parts.last_day or parts.anchor == "weekday":
        options.append(options[0] + timedelta(days=7 if parts.anchor == "weekday" else 1))
    instants = [_instant(each, zone) for each in options]
    due = next((each for each in instants if each > said_at), instants[0])
    return Schedule(due - (parts.ahead or timedelta()))


def _repeating(parts: Parts, clock: Clock, part: DayPart | None, said_at: datetime, zone: tzinfo) -> Schedule:
    assert parts.repeat
    repeat, start = parts.repeat, datetime.combine(parts.day or said_at.astimezone(zone).date(), time_of(clock, part))
    if parts.ahead and (start - parts.ahead).date() == start.date():
        start -= parts.ahead
    if _is_brief(repeat):
        return Schedule(_instant(start, zone), repeat, parts.until)
    if parts.day is None and (repeat.weekdays or repeat.unit == "day"):
        # "Every other Friday" counts from the first one to come.
        first = Schedule(start, replace(repeat, every=1)).next_after(said_at, zone)
        start = datetime.combine(first.astimezone(zone).date(), start.time()) if first else start
    return Schedule(start, repeat, parts.until)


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


def _is_brief(repeat: Repeat) -> bool:
    return repeat.unit not in _FREQUENCIES


def _step(repeat: Repeat) -> timedelta:
    return timedelta(**{f"{repeat.unit}s": repeat.every})


def _instant(local: datetime, zone: tzinfo) -> datetime:
    return local.replace(tzinfo=zone).astimezone(UTC)
