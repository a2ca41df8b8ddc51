"""The time of an event, its occurrences, and an exact notation for it.

Standup (2027-03-05 09:00 to 09:15 Europe/Madrid; FREQ=WEEKLY;BYDAY=FR; except 2027-03-12)
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from itertools import islice

from dateutil.rrule import rrule, rrulestr

from gateway.base.zones import zone_of
from gateway.nlp.when.parts import DayPart

DAY = timedelta(days=1)
USUAL_LENGTH = timedelta(hours=1)  # of an event that gives no end
_MOST_COUNTED = 5_000  # a repeat with more occurrences is treated as endless

_DATE, _TIME = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d"
_EXACT = re.compile(
    rf"(?P<title>.*) \((?P<day>{_DATE})(?: (?P<time>{_TIME}))?(?: to(?: (?P<last>{_DATE}))?(?: (?P<end>{_TIME}))?)?"
    rf"(?: (?P<zone>[A-Z][\w/+:-]+))?(?:; (?P<rule>[A-Z]+=[\w=;,+-]+))?(?:; except (?P<skipped>[\d, -]+))?\)",
    re.DOTALL,
)


@dataclass(frozen=True)
class Timing:
    """When an event happens, on the wall clock of `zone`."""

    start: datetime  # naive; midnight if the event lasts all day
    end: datetime | None = None  # naive and exclusive, if it was given
    is_all_day: bool = False
    zone: str = ""  # empty if the event follows the owner's zone
    rule: str = ""  # an RFC 5545 repeat, such as "FREQ=WEEKLY;BYDAY=MO"
    skipped: tuple[date, ...] = ()  # the days on which the repeat does not happen
    day_part: DayPart | None = None  # only "morning" or the like was said; `start` and `end` are then its limits

    @property
    def length(self) -> timedelta:
        return self.end - self.start if self.end else DAY if self.is_all_day else USUAL_LENGTH

    @property
    def is_exact(self) -> bool:
        """Whether it has an hour, and so is at one instant in every zone."""
        return not (self.is_all_day or self.day_part)

    def zone_or(self, usual: tzinfo) -> tzinfo:
        return zone_of(self.zone) if self.zone and not self.is_all_day else usual

    def occurrences(self, after: datetime, zone: tzinfo) -> Iterator[tuple[datetime, datetime]]:
        """Yields the start and end, in `zone`, of each occurrence that is not over at `after`. It may be endless."""
        own = self.zone_or(zone)
        since = after.astimezone(own).replace(tzinfo=None) - self.length
        for start in _repeat(self).xafter(since, inc=True) if self.rule else [self.start]:
            if start.date() not in self.skipped and (start > since or (start == since and not self.length)):
                first, last = (each.replace(tzinfo=own).astimezone(UTC) for each in (start, start + self.length))
                yield first.astimezone(zone), last.astimezone(zone)

    def over_at(self, zone: tzinfo) -> datetime | None:
        """Returns the midnight after the last occurrence, or None if there is no last one."""
        last = self.start
        if self.rule:
            starts = [*islice(_repeat(self), _MOST_COUNTED)] if re.search("COUNT=|UNTIL=", self.rule) else []
            if not 0 < len(starts) < _MOST_COUNTED:
                return None
            last = starts[-1]
        end = max(last, last + self.length - timedelta(seconds=1)).replace(tzinfo=self.zone_or(zone))
        return datetime.combine(end.astimezone(zone).date() + DAY, time(), zone).astimezone(UTC)

    def problem(self) -> str | None:
        """Returns why the agenda cannot hold this timing, or None."""
        if not 1900 <= self.start.year <= (self.end or self.start).year < 2200 or self.length < timedelta():
            return "its dates are out of order, or not between 1900 and 2199"
        try:
            self.zone_or(UTC)
        except (KeyError, ValueError, OSError):
            return "its time zone is unknown"
        if re.search(r"FREQ=(?:SECONDLY|MINUTELY|HOURLY)|BY(?:SECOND|MINUTE|HOUR)=\d+,", self.rule):
            return "it repeats more than once a day"
        try:
            if self.rule and (re.search(r"INTERVAL=(?!0*[1-9])", self.rule) or not _ever_happens(self)):
                return "its repeat never happens"
        except (ValueError, TypeError, IndexError):
            return "its repeat is not a valid RRULE"
        return None


def exact_text(title: str, timing: Timing) -> str:
    """Returns the title, and the timing in a notation that no word of the title can change."""
    start, end = timing.start, timing.end
    if timing.is_all_day:
        when = f"{start.date()}" + (f" to {(end - DAY).date()}" if end and timing.length > DAY else "")
    else:
        until = "" if not end else f" to {end:%H:%M}" if end.date() == start.date() else f" to {end:%Y-%m-%d %H:%M}"
        when = f"{start:%Y-%m-%d %H:%M}{until} {timing.zone}".strip()
    skipped = timing.skipped and f"except {', '.join(map(str, timing.skipped))}"
    return f"{title} ({'; '.join(each for each in (when, timing.rule, skipped) if each)})"


def read_exact(text: str) -> tuple[str, Timing] | None:
    """Returns the title and timing of a text that `exact_text` wrote, or None for any other."""
    if not (found := _EXACT.fullmatch(text)):
        return None
    try:
        start, end = datetime.fromisoformat(f"{found['day']} {found['time'] or '00:00'}"), None
        if found["last"] or found["end"]:
            end = datetime.fromisoformat(f"{found['last'] or found['day']} {found['end'] or '00:00'}")
            end += timedelta() if found["end"] else DAY
        skipped = tuple(map(date.fromisoformat, re.findall(_DATE, found["skipped"] or "")))
    except (ValueError, OverflowError):
        return None
    timing = Timing(start, end, not found["time"], found["zone"] or "", found["rule"] or "", skipped)
    return None if timing.problem() else (found["title"], timing)


def _ever_happens(timing: Timing) -> bool:
    """dateutil takes seconds to search up to the year 9999, so first try the calendar's last 400-year cycle."""
    rule, start = _repeat(timing), timing.start
    late = rule.replace(dtstart=start.replace(year=start.year + 7600), until=None)
    return bool(next(iter(late), None) and next(iter(rule), None))


@lru_cache(maxsize=2_000)
def _repeat(timing: Timing) -> rrule:
    """Returns the rule on the event's wall clock. dateutil needs UNTIL on that clock too."""

    def local(until: re.Match[str]) -> str:
        if not until[2]:
            return f"UNTIL={until[1]}T235959"
        moment = datetime.fromisoformat(until[1] + until[2])
        return f"UNTIL={moment.astimezone(timing.zone_or(UTC)) if moment.tzinfo else moment:%Y%m%dT%H%M%S}"

    rule = rrulestr(re.sub(r"UNTIL=(\d{8})(T\d{6}Z?)?", local, timing.rule), dtstart=timing.start, cache=True)
    assert isinstance(rule, rrule)
    return rule
