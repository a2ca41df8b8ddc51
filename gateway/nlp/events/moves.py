"""Works out an event's new time from words such as "to Thursday", "to 4pm" or "an hour later"."""

import re
from dataclasses import replace
from datetime import datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

from gateway.nlp.events.phrases import EventPhrases
from gateway.nlp.events.texts import timing_of
from gateway.nlp.events.timing import DAY, Timing
from gateway.nlp.when.parts import MONTH, WEEKDAY
from gateway.nlp.when.phrases import calendar_at, fold_aligned
from gateway.nlp.when.spans import read_length, read_time

EARLIER = re.compile(r"\b(?:earlier|sooner|forward|up|antes|temprano|adelant\w+)\b")
_GIVES_A_MONTH = re.compile(rf"\b(?:{MONTH}|month|mes)\b|\d[/.-]\d")


def moved(timing: Timing, words: str, said_at: datetime, zone: tzinfo, *, in_its_week: bool = False) -> Timing | None:
    """Returns the timing with what the words change, or None if they give no time. The length stays the same.

    A bare weekday is the next one or, with `in_its_week`, the one in the event's week if that is still to come.
    A bare "the 19th" is the one nearest to the event.
    """
    calendar, now = calendar_at(said_at, zone, words), said_at.astimezone(zone).replace(tzinfo=None)
    folded = re.sub(r"^(?:until|till?|hasta) ", "", fold_aligned(words))  # "postponed until Friday"
    parts = read_time(folded, calendar)
    if not (parts.day or parts.clocks or parts.repeat) and (shift := read_length(folded)):
        shift = -shift if EARLIER.search(folded) else shift
        return None if timing.is_all_day and shift % DAY else _starting(timing, timing.start + shift)
    if in_its_week and parts.day and parts.anchor == "weekday":
        day = timing.start.date() + (parts.day.weekday() - timing.start.weekday()) * DAY
        parts = replace(parts, day=max(day, parts.day))
    if parts.day and parts.anchor == "date" and not (parts.last_day or _GIVES_A_MONTH.search(parts.day_words)):
        options = (timing.start.date() + relativedelta(months=step, day=parts.day.day) for step in (0, 1, -1))
        nearest = min(options, key=lambda day: abs(day - timing.start.date()))
        is_right = nearest.day == parts.day.day and not re.search(rf"\b{WEEKDAY}\b", folded)
        parts = replace(parts, day=max(nearest, parts.day)) if is_right else parts
    found = EventPhrases((), parts, ())
    if not parts.is_usable:
        return None
    if not parts.gives_the_days:
        found = replace(found, parts=replace(parts, day=timing.start.date(), anchor="date"))
    elif parts.day and parts.last_day == parts.day + 6 * DAY and not parts.is_range:  # "next week"
        found = replace(found, parts=replace(parts, day=parts.day + timing.start.weekday() * DAY, last_day=None))
    if not (new := timing_of(found, now)):
        return None
    if not parts.gives_the_days:
        new = replace(new, rule=timing.rule, skipped=timing.skipped)
    if new.is_all_day and not new.end:  # only the day changes
        day = new.start.date()
        is_over = (
            parts.anchor == "weekday" and not timing.is_all_day and datetime.combine(day, timing.start.time()) < now
        )
        start = datetime.combine(day + 7 * DAY * is_over, timing.start.time())
        return replace(_starting(timing, start), rule=new.rule, skipped=())
    is_either_half = parts.clocks and not (parts.clocks[0].part or parts.day_part) and 7 <= new.start.hour < 12
    if is_either_half and timing.start.time() >= time(17):  # an evening plan "moved to 9" stays one
        new = _starting(new, new.start + timedelta(hours=12))
    keeps_its_length = timing.end and not (new.end or timing.day_part or timing.is_all_day)
    return replace(new, end=new.start + timing.length) if keeps_its_length else new


def _starting(timing: Timing, start: datetime) -> Timing:
    return replace(timing, start=start, end=timing.end and start + timing.length)
