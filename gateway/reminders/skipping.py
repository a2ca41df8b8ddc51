"""Finds the times of a reminder that fall in a period, and leaves them out."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from gateway.nlp.messages.requests import Request
from gateway.nlp.when.parts import NUMBER, Calendar, Parts, amount
from gateway.nlp.when.phrases import combined, find, fold_aligned
from gateway.nlp.when.spans import read_length, read_time
from gateway.store.reminders import Reminder
from layers.fact import now

Period = tuple[datetime, datetime]  # the end is not part of it

_SECOND, _DAY = timedelta(seconds=1), timedelta(days=1)
_HOURS = {"morning": (0, 12), "noon": (11, 15), "afternoon": (12, 19), "evening": (17, 24), "night": (17, 28)}
_COUNT = re.compile(rf"\b(?:next|proxim[oa]s|siguientes) ({NUMBER})\b|\b({NUMBER}) (?:times|veces|proxim|siguientes)")


def period_words(request: Request, calendar: Calendar) -> str:
    """Returns the words that say when to skip. A span that misses "until" would give the opposite period."""
    if until := re.search(r"(?i)\b(?:until|till?|hasta) [^,.]+", request.text):
        return until[0]
    phrases = find(text := re.sub(r"(?i)(today|tonight|tomorrow)['’]?s", r"\1", request.text), calendar)
    said = " ".join(text[each.start : each.end] for each in phrases)
    return request.when or said or "".join(re.findall(r"\d+ (?:days|d[ií]as|weeks|semanas)", text)[:1])


def periods_in(words: str, calendar: Calendar, zone: tzinfo) -> list[Period]:
    """Like `period_of`, with a period for each day of "Thursday and Friday"."""
    when = read_time(words, calendar)
    days = [each.parts for each in find(words, calendar) if each.parts.day]
    is_a_list = days[1:] and len({each.anchor for each in days}) == 1 and not (when.is_range or when.until)
    listed = days if is_a_list else [when]
    return [period for each in listed if (period := period_of(each, words, zone))]


def period_of(when: Parts, words: str, zone: tzinfo) -> Period | None:
    """Returns the period that the words give: "tomorrow", "tonight", "for a week". "Until Monday" ends on Sunday."""
    today = now().astimezone(zone).date()
    if when.until and not when.day and (length := read_length(words)):
        return now(), now() + length
    if when.until:
        named = combined(find(re.sub(r"^\w+ (?=(\w+)$)", "in ", fold_aligned(words)), Calendar(today)))
        resumes = named.day if named.last_day else None  # "until January" ends with December
        is_inclusive = "thr" in words.lower()
        return _at(when.day or today, zone), _at(when.until + _DAY if is_inclusive else resumes or when.until, zone)
    if not (when.day or when.day_parts or when.clocks):
        return (now(), now() + length) if (length := read_length(words)) else None
    first = when.day or today
    if when.clocks:
        moment = datetime.combine(first, when.clocks[0].resolve(when.day_part), zone).astimezone(UTC)
        return moment, moment + _SECOND
    start, end = _HOURS.get(when.day_part or "", (0, 24))
    return _at(first, zone, start), _at(when.last_day or first, zone, end)


def count_in(text: str) -> int:
    """Returns the 2 of "skip the next 2", or else 1."""
    found = _COUNT.search(fold_aligned(text))
    return min(100, max(1, int(amount(found[1] or found[2])))) if found else 1


def next_times(reminder: Reminder, count: int, zone: tzinfo) -> Period:
    assert reminder.due
    last = reminder.due
    for _ in range(count - 1):
        last = reminder.schedule.next_after(last, zone) or last
    return reminder.due, last + _SECOND


def due_in(reminder: Reminder, period: Period, zone: tzinfo) -> datetime | None:
    """Returns the first time in the period that the reminder is due."""
    assert reminder.due
    due = reminder.due if reminder.due >= period[0] else reminder.schedule.next_after(period[0] - _SECOND, zone)
    return due if due and due < period[1] else None


def is_due(reminder: Reminder, when: Parts, zone: tzinfo) -> bool:
    """Whether it is due on those days and at that hour. An hour with no "am" or "pm" may be either."""
    assert reminder.due
    at = reminder.due.astimezone(zone).time()
    is_that_hour = all(
        at in (each.resolve(when.day_part or "am"), each.resolve(when.day_part or "pm")) for each in when.clocks
    )
    if when.repeat and not reminder.schedule.repeat:
        return False
    days = period_of(replace(when, clocks=()), "", zone)
    return is_that_hour and bool(due_in(reminder, days, zone) if days else when.clocks or when.repeat)


def without(reminder: Reminder, periods: Sequence[Period], zone: tzinfo) -> Reminder:
    """Returns the reminder with the periods left out. Its `due` is None if no time is left."""
    assert reminder.due
    skipped = {each for each in reminder.schedule.skipped if each[1] > now()} | {*periods}
    widest = (a for a in sorted(skipped) if not any(a != b and b[0] <= a[0] and a[1] <= b[1] for b in skipped))
    schedule = replace(reminder.schedule, skipped=tuple(widest))
    return replace(reminder, schedule=schedule, due=schedule.next_after(reminder.due - _SECOND, zone))


def resumed(reminder: Reminder, zone: tzinfo) -> Reminder:
    schedule = replace(reminder.schedule, skipped=())
    return replace(reminder, schedule=schedule, due=schedule.next_after(now(), zone))


def _at(day: date, zone: tzinfo, hour: int = 0) -> datetime:
    return (datetime.combine(day, time(), zone) + timedelta(hours=hour)).astimezone(UTC)
