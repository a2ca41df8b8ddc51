"""Works out an event's new time from words such as "to Thursday", "to 4pm" or "an hour later"."""

import re
from dataclasses import replace
from datetime import datetime, time, timedelta, tzinfo

from gateway.nlp.events.phrases import EventPhrases, find_event_phrases
from gateway.nlp.events.texts import timing_of
from gateway.nlp.events.timing import DAY, Timing
from gateway.nlp.when.parts import AMOUNT, UNIT, Calendar
from gateway.nlp.when.phrases import calendar_at, combined, find, fold_aligned

_SHIFT = re.compile(rf"\b(?<!in )(?<!en )(?<!for ){AMOUNT} ?{UNIT}\b(?: and a half| y media)?")
_EARLIER = re.compile(r"\b(?:earlier|sooner|forward|up|antes|temprano|adelant\w+)\b")
_BEFORE_AN_HOUR = re.compile(r"^(?:(?:to|for|until|till?|para|a) )?(?=\d\d?(?:[.:]\d\d)?(?: |$))", re.IGNORECASE)


def moved(timing: Timing, words: str, said_at: datetime, zone: tzinfo) -> Timing | None:
    """Returns the timing with what the words change, or None if they give no time. The length stays the same."""
    calendar, now = calendar_at(said_at, zone, words), said_at.astimezone(zone).replace(tzinfo=None)
    found = new_time(words, calendar)
    parts = found.parts
    if not (parts.day or parts.clocks or parts.repeat) and (shift := _shift(words, calendar)):
        return None if timing.is_all_day and shift % DAY else _starting(timing, timing.start + shift)
    if not parts.is_usable:
        return None
    if not parts.gives_the_days:
        found = replace(found, parts=replace(parts, day=timing.start.date(), anchor="date"))
    elif parts.day and parts.last_day == parts.day + 6 * DAY and not parts.day.weekday():  # "next week"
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


def new_time(words: str, calendar: Calendar) -> EventPhrases:
    """Finds the phrases of a new time. Here "to 7" is an hour, "al 7" a day, and "until Friday" just Friday."""
    found = find_event_phrases(words, calendar)
    if found.parts.is_usable or found.parts.ahead:
        return found
    words = re.sub(r"^al (?=\d)|^(?:until|till?|hasta(?: el)?) (?=\D)", "el ", words, flags=re.IGNORECASE)
    return find_event_phrases(
        words if _SHIFT.search(fold_aligned(words)) else _BEFORE_AN_HOUR.sub("at ", words), calendar
    )


def _shift(words: str, calendar: Calendar) -> timedelta | None:
    folded = fold_aligned(words)
    parts = combined(find(f"in {found[0]}", calendar)) if (found := _SHIFT.search(folded)) else None
    length = parts and (parts.day - calendar.today if parts.day else parts.after)
    return (-length if _EARLIER.search(folded) else length) if length else None


def _starting(timing: Timing, start: datetime) -> Timing:
    return replace(timing, start=start, end=timing.end and start + timing.length)
