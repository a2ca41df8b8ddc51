"""Finds the time phrases of an event: those of a reminder, and also ranges, lengths, holidays and bracketed dates.

Patterns match lower-case text without accents.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

from gateway.nlp.lexicon import any_of
from gateway.nlp.when.clock import HOUR
from gateway.nlp.when.parts import AMOUNT, MONTH, UNIT, WEEKDAY, Calendar, Clock, Parts, phrase
from gateway.nlp.when.phrases import Phrase, combined, find, fold_aligned

_TO = r"(?: ?[-–] ?| (?:to|until|till?|through|thru|al?|hasta(?: el)?) )"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?:del? )?20\d\d)?"
_FROM = "(?:from |del? |desde (?:el )?)"
_CLOCK = rf"(?:{HOUR}(?:[:.]\d\d| y media)?(?: ?[ap]m| ?h)?|noon|midday|midnight)"
_OF_DAY = "(?: de la (?:manana|tarde|noche))?"
_NO_COUNT = rf"(?! (?:de )?(?:{MONTH}|{UNIT}|people|personas)\b)"
_HOLIDAYS = {
    "christmas eve|xmas eve|nochebuena": "24 december",
    "christmas(?: day)?|xmas|navidad": "25 december",
    "new year.?s eve|nye|nochevieja": "31 december",
    "new year.?s(?: day)?|ano nuevo": "1 january",
    "valentine.?s(?: day)?|san valentin": "14 february",
    "halloween": "31 october",
    "reyes": "6 january",
    "easter(?: sunday)?|pascua": "",
}
_HOLIDAY = phrase(rf"(?:on|for|over|this|en|para|el dia de) ({'|'.join(_HOLIDAYS)})(?= at | a las? | \(|[?.!,]|$)")
_JOINS_DAYS = re.compile(rf"\)?{_TO}")
_OPENS_RANGE = re.compile(rf"\b{_FROM}$")
_OPENS_NOTE = re.compile(r" \((?:week of |semana del )?")
_BARE_HOUR = re.compile(r" ((?:\d\d?)(?:\.\d\d)?(?: ?hs?)?)(?:ish)?(?=[?.!,]?$)")
_DAY_AFTER_WEEKDAY = re.compile(rf" (\d\d?)(?:st|nd|rd|th)?\b(?![:./]\d){_NO_COUNT}")
_EVERY = re.compile(rf"\b{any_of('every, each, cada, todos, todas')}\b")


@dataclass(frozen=True)
class EventPhrases:
    """What a text says about when an event is."""

    phrases: tuple[Phrase, ...]  # in order; each includes the date in brackets that follows it
    parts: Parts  # all of them together. `last_day` ends a range
    days: tuple[date, ...]  # each day that is named on its own, as in "Monday and Wednesday"
    end_clock: Clock | None = None
    length: timedelta | None = None


def find_event_phrases(text: str, calendar: Calendar) -> EventPhrases:
    unread, found = fold_aligned(text), []
    end_clock = length = None

    def take(pattern: re.Pattern[str], read: Callable[[re.Match[str], Calendar], Parts]) -> Parts | None:
        nonlocal unread
        if not ((match := pattern.search(unread)) and (parts := read(match, calendar))):
            return None
        found.append(Phrase(*match.span(), replace(parts, clocks=parts.clocks[:1], after=None)))
        unread = unread[: match.start()] + "\0" * len(match[0]) + unread[match.end() :]
        return parts

    for pattern in _DAY_RANGES:
        take(pattern, _day_range)
    if not _EVERY.search(unread):
        take(_WEEKDAY_RANGE, _day_range)
    take(_HOLIDAY, _holiday)
    take(_WEEKEND, lambda _, on: _parts("this weekend", on))
    take(_PART_AFTER_NOTE, lambda found, on: _parts(f"in the {found[0]}", on))
    for pattern in _CLOCK_RANGES:
        if clocks := take(pattern, _clock_range):
            end_clock = clocks.clocks[1]
    if lasts := take(_LENGTH, _length):
        length = lasts.after
    left = "".join(hidden if hidden == "\0" else typed for typed, hidden in zip(text, unread, strict=True))
    phrases = sorted([*found, *find(left, calendar)], key=lambda each: each.start)
    phrases = _with_ranges(unread, [*_with_numbers(unread, _with_notes(unread, phrases), calendar)])
    days = tuple(each.parts.day for each in phrases if each.parts.day)
    return EventPhrases(tuple(phrases), combined(phrases), days, end_clock, length)


def _parts(words: str, calendar: Calendar) -> Parts:
    return combined(find(words, calendar))


def _day_range(found: re.Match[str], calendar: Calendar) -> Parts:
    month = found.groupdict().get("month")
    frame = f"{{}} {month}{found['year']}" if month else "el {}" if found["first"][0].isdigit() else "{}"
    first, last = (frame.format(re.sub(r"(?<=\d)\D+", "", found[name])) for name in ("first", "last"))
    end = _parts(last, calendar)
    if not (end.day and (start := _parts(first, calendar)).day):
        return Parts()
    if start.day > end.day and month:  # it has begun, or it starts in the month before
        start = _parts(first, calendar._replace(today=end.day - timedelta(days=31)))
    elif start.day > end.day:
        end = _parts(last, calendar._replace(today=start.day))
    return replace(start, last_day=end.day) if start.day and end.day and start.day < end.day else Parts()


def _holiday(found: re.Match[str], calendar: Calendar) -> Parts:
    if words := next(day for name, day in _HOLIDAYS.items() if re.fullmatch(name, found[1])):
        return _parts(words, calendar)
    today = calendar.today
    return Parts(easter(today.year + (easter(today.year) < today)), anchor="date")


def _clock_range(found: re.Match[str], calendar: Calendar) -> Parts:
    clocks = _parts(f"at {found['first']}", calendar).clocks + _parts(f"at {found['last']}", calendar).clocks
    if len(clocks) != 2:
        return Parts()
    first, last = clocks
    if last.part and not first.part and first.resolve(last.part) < last.resolve():  # "7-9pm", but not "11-1pm"
        first = first._replace(part=last.part if last.part != "exact" or first.hour > 6 else None)
    return Parts(clocks=(first, last))


def _length(found: re.Match[str], calendar: Calendar) -> Parts:
    parts = _parts(f"in {found[1]}", calendar)
    return Parts(after=parts.day - calendar.today if parts.day else parts.after)


def _with_notes(text: str, phrases: list[Phrase]) -> list[Phrase]:
    """Gives a phrase such as "tomorrow" the date in brackets after it, and merges the two."""
    merged: list[Phrase] = []
    for each in phrases:
        before, day = merged[-1] if merged else None, each.parts.day
        is_note = (
            before and text[each.end : each.end + 1] == ")" and _OPENS_NOTE.fullmatch(text, before.end, each.start)
        )
        if before and is_note and day and before.parts.until:
            week = timedelta(days=6 * (each.start - before.end > 2))
            merged[-1] = Phrase(before.start, each.end + 1, replace(before.parts, until=day + week))
        elif before and is_note and day and (said := before.parts).day:
            parts = replace(said, day=day, last_day=said.last_day and day + (said.last_day - said.day), anchor="date")
            merged[-1] = Phrase(before.start, each.end + 1, parts)
        else:
            merged.append(each)
    return merged


def _with_numbers(text: str, phrases: list[Phrase], calendar: Calendar) -> Iterator[Phrase]:
    """Reads a number straight after a day: a date in "viernes 15 a las 9", and an hour in "thurs 5"."""
    has_clock = any(each.parts.clocks for each in phrases)
    for each, following in zip(phrases, [*phrases[1:], None], strict=False):
        parts, limit = each.parts, following.start if following else len(text)
        number = _DAY_AFTER_WEEKDAY.match(text, each.end, limit) if parts.anchor == "weekday" else None
        dated = _parts(f"el {number[1]}", calendar) if number else Parts()
        hour = None if has_clock or not parts.gives_the_days else _BARE_HOUR.match(text, each.end)
        if number and dated.day and parts.day and dated.day.weekday() == parts.day.weekday():
            yield Phrase(each.start, number.end(), dated)
        elif hour and (clock := _parts(f"at {hour[1]}", calendar)).clocks:
            yield from (each, Phrase(hour.start(1), hour.end(), clock))
        else:
            yield each


def _with_ranges(text: str, phrases: list[Phrase]) -> list[Phrase]:
    """Merges "Friday 5 March" into one day, and "from 28 June to 3 July" into one range."""
    merged: list[Phrase] = []
    for each in phrases:
        before, day = merged[-1] if merged else None, each.parts.day
        if not (before and day and (first := before.parts.day)):
            merged.append(each)
        elif _JOINS_DAYS.fullmatch(text, before.end, each.start):
            if each.parts.anchor == "weekday":
                day = first + timedelta(days=(day - first).days % 7 or 7)
            elif first > day and before.parts.anchor == "date":  # it has begun
                first -= relativedelta(years=1)
            opening = _OPENS_RANGE.search(text, 0, before.start)
            parts = replace(before.parts, day=first, last_day=each.parts.last_day or day)
            merged[-1] = Phrase(opening.start() if opening else before.start, each.end, parts)
        elif not text[before.end : each.start].strip(" ,"):
            is_vaguer = before.parts.anchor != "date" and each.parts.anchor == "date"
            merged[-1] = Phrase(before.start, each.end, each.parts if is_vaguer else before.parts | each.parts)
        else:
            merged.append(each)
    return merged


_DAYS = rf"(?P<first>{_DAY}){_TO}(?:the )?(?P<last>{_DAY})"
_DAY_RANGES = [
    phrase(rf"{_FROM}?(?P<month>{MONTH})\.? {_DAYS}(?! ?[ap]m| (?:of )?{MONTH}\b)(?P<year>{_YEAR})"),
    phrase(rf"{_FROM}?(?:the )?{_DAYS} (?:of |de )?(?P<month>{MONTH})(?P<year>{_YEAR})"),
    phrase(rf"(?:del (?=\d\d? al )|(?:from )?the (?=\d\d?(?:st|nd|rd|th))){_DAYS}{_NO_COUNT}"),
]
_WEEKDAY_RANGE = phrase(rf"{_FROM}?(?P<first>{WEEKDAY}){_TO}(?P<last>{WEEKDAY})(?! \d\d? {MONTH})")
_WEEKEND = phrase(
    r"(?:(?:on |at |for |over )?the weekend|el (?:finde|fin de semana))(?! (?:q|que|of|del?|proximo|pasado)\b)"
)
_FIRST_CLOCK, _LAST_CLOCK = f"(?P<first>{_CLOCK})", f"(?:las? )?(?P<last>{_CLOCK}{_OF_DAY}){_NO_COUNT}"
_PLAINLY_A_CLOCK = r"(?<![\d-])(?=\d\d?[:.]\d\d|\d\d? ?(?:[ap]m|[-–]))"
_CLOCK_RANGES = [
    phrase(rf"(?:between|entre)(?: las?)? {_FIRST_CLOCK} (?:and|y) {_LAST_CLOCK}"),
    phrase(rf"(?:(?:from|at|de|desde|a(?= las?))(?: las?)? |{_PLAINLY_A_CLOCK}){_FIRST_CLOCK}{_TO}{_LAST_CLOCK}"),
]
_PART_AFTER_NOTE = phrase(r"(?<=\d{4}\) )(?:morning|afternoon|evening|night)")
_LENGTH = phrase(rf"(?:for|durante|por) ({AMOUNT} ?{UNIT}(?: and a half| y media)?)")
