"""Finds the time phrases of an event: those of a reminder, and also ranges, lengths, holidays and bracketed dates.

The patterns here only locate a phrase in running text, and `read_time` reads it. They match folded text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from gateway.nlp.lexicon import any_of
from gateway.nlp.when.clock import HOUR
from gateway.nlp.when.parts import AMOUNT, MONTH, UNIT, WEEKDAY, Calendar, Parts, phrase
from gateway.nlp.when.phrases import Phrase, combined, find, fold_aligned
from gateway.nlp.when.spans import read_length, read_time

_TO = r"(?: ?[-–] ?| (?:to|until|till?|through|thru|al?|hasta(?: el)?) )"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?:del? )?20\d\d)?"
_FROM = "(?:from |del? |desde (?:el )?)"
_CLOCK = rf"(?:{HOUR}(?:[:.]\d\d| y media)?(?: ?[ap]m| ?h)?|noon|midday|midnight)"
_OF_DAY = "(?: de la (?:manana|tarde|noche))?"
_NO_COUNT = rf"(?! (?:de )?(?:{MONTH}|{UNIT}|people|personas)\b)"
_HOLIDAY = any_of("""(?:christmas|xmas|new year.?s|valentine.?s)(?: eve| day)?, boxing day, halloween, nochebuena,
    navidad, nochevieja, ano nuevo, reyes, san valentin""")
_DAYS = rf"{_DAY}{_TO}(?:the )?{_DAY}"
_LAST_CLOCK = f"(?:las? )?{_CLOCK}{_OF_DAY}{_NO_COUNT}"
_PLAINLY_A_CLOCK = r"(?<![\d-])(?=\d\d?[:.]\d\d|\d\d? ?(?:[ap]m|[-–]))"
_PHRASES = [
    phrase(pattern)
    for pattern in (
        rf"{_FROM}?{MONTH}\.? {_DAYS}(?! ?[ap]m| (?:of )?{MONTH}\b){_YEAR}",
        rf"{_FROM}?(?:the )?{_DAYS} (?:of |de )?{MONTH}{_YEAR}",
        rf"(?:del (?=\d\d? al )|(?:from )?the (?=\d\d?(?:st|nd|rd|th))){_DAYS}{_NO_COUNT}",
        rf"(?:on|for|over|this|en|para|el dia de) {_HOLIDAY}(?= at | a las? | \(|[?.!,]|$)",
        r"(?:(?:on |at |for |over )?the weekend|el (?:finde|fin de semana))(?! (?:q|que|of|del?|proximo|pasado)\b)",
        r"(?:(?<=\d{4}\)[-–])|(?<=\d{4}\) to )|(?<=\d{4}\) [-–] ))sun",
        r"(?<=\d{4}\) )(?:morning|afternoon|evening|night)",
        rf"(?:between|entre)(?: las?)? {_CLOCK} (?:and|y) {_LAST_CLOCK}",
        rf"(?:(?:from|at|de|desde|a(?= las?))(?: las?)? |{_PLAINLY_A_CLOCK}){_CLOCK}{_TO}{_LAST_CLOCK}",
    )
]
_WEEKDAY_RANGE = phrase(rf"{_FROM}?({WEEKDAY}){_TO}({WEEKDAY}|sun)(?! \d\d? {MONTH})")
LASTS = r"(?:(?:and|y) )?(?:it )?(?:lasts|runs|goes on|dura|durara)"
_LENGTH = phrase(rf"(?:{LASTS}(?: for)?|for|durante|por) (?P<length>{AMOUNT} ?{UNIT}(?: and a half| y media)?)")
_JOINS_DAYS = re.compile(rf"\)?{_TO}")
_OPENS_RANGE = re.compile(rf"\b{_FROM}$")
_OPENS_NOTE = re.compile(r" \((?:week of |semana del )?")
_BARE_HOUR = re.compile(r" ((?:\d\d?)(?:\.\d\d)?(?: ?hs?)?)(?:ish)?(?=[?.!,]?$)")
_DAY_AFTER_WEEKDAY = re.compile(rf" (\d\d?)(?:st|nd|rd|th)?\b(?![:./]\d){_NO_COUNT}")
_SELDOM = re.compile(r"annual|yearly|quarterly|monthly|anual|trimestral|mensual")
_EVERY = re.compile(rf"\b{any_of('every, each, cada, todos, todas')}\b")


@dataclass(frozen=True)
class EventPhrases:
    """What a text says about when an event is."""

    phrases: tuple[Phrase, ...]  # in order; each includes the date in brackets that follows it
    parts: Parts  # all of them together. `last_day` ends a range
    days: tuple[date, ...]  # each day that is named on its own, as in "Monday and Wednesday"
    length: timedelta | None = None


def find_event_phrases(text: str, calendar: Calendar) -> EventPhrases:
    unread, found, length = fold_aligned(text), [], None
    for pattern in (*_PHRASES, _WEEKDAY_RANGE, _LENGTH):
        if not (match := pattern.search(unread)) or (pattern is _WEEKDAY_RANGE and _EVERY.search(unread)):
            continue
        if pattern is _WEEKDAY_RANGE:  # elsewhere "Friday to Sunday" is a weekly repeat
            parts = replace(read_time(f"{match[1]} to {match[2]}", calendar), anchor="weekday")
        else:
            parts = Parts() if pattern is _LENGTH else read_time(match[0], calendar)
        if (length := read_length(match["length"]) if pattern is _LENGTH else None) or parts.is_usable:
            found.append(Phrase(*match.span(), parts))
            unread = unread[: match.start()] + "\0" * len(match[0]) + unread[match.end() :]
    left = "".join(hidden if hidden == "\0" else typed for typed, hidden in zip(text, unread, strict=True))
    phrases = sorted([*found, *find(left, calendar)], key=lambda each: each.start)
    if any(each.parts.day for each in phrases):  # "my annual checkup is on Friday" gives one day
        phrases = [each for each in phrases if not _SELDOM.fullmatch(unread, each.start, each.end)]
    phrases = _with_ranges(unread, [*_with_numbers(unread, _with_notes(unread, phrases), calendar)])
    days = tuple(each.parts.day for each in phrases if each.parts.day)
    return EventPhrases(tuple(phrases), combined(phrases), days, length)


def _parts(words: str, calendar: Calendar) -> Parts:
    return combined(find(words, calendar))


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
            if before.parts.last_day == first + timedelta(days=6) and each.parts.anchor == "weekday":  # of "next week"
                each = each._replace(parts=Parts(first + timedelta(days=day.weekday()), anchor="date"))
            is_vaguer = each.parts.anchor == "date" and (before.parts.anchor != "date" or before.parts.last_day)
            merged[-1] = Phrase(before.start, each.end, each.parts if is_vaguer else before.parts | each.parts)
        else:
            merged.append(each)
    return merged
