"""Resolves a fact's relative dates, such as "next Friday". The owner's words stay, and the date follows in brackets."""

import re
from datetime import date, datetime, tzinfo

from gateway.base.translator import Translator
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.clock import time_of
from gateway.nlp.when.expiry import expiry
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import calendar_at, find, fold_aligned
from layers.fact import LONGEST_FACT

_NOTE = re.compile(r" \((?:week of |semana del )?(?:\d\d? (?:de )?)?(?:[^\W\d]+ (?:de )?)?\d{4}\)")
_ANY_DAY = Calendar(date(2000, 1, 1))
_DEADLINE = re.compile(r"\b(?:by|before|antes del?|para) $")
_MORNING = re.compile(r"\b(?:de|por|media) $")  # "turno de mañana"


def with_dates(text: str, said_at: datetime, zone: tzinfo) -> str:
    phrases, ends = find(text, calendar_at(said_at, zone, text)), expiry(text, said_at, zone) is not None
    dated, folded = text, fold_aligned(text)
    for each in reversed(phrases if not any(each.parts.repeat for each in phrases) else []):
        parts, before = each.parts, folded[: each.start]
        if parts.anchor == "weekday":  # "the interview is on Tuesday" has a date; "the bins go out on Tuesday" has none
            is_relative = ends or bool(_DEADLINE.search(before))
        else:
            is_relative = parts.anchor == "today" and (ends or not (parts.until or _MORNING.search(before)))
        if is_relative and (day := parts.day or parts.until) and not text[each.end :].startswith((" (", "'", "’")):
            note = Translator(parse(text).language).period(day, parts.last_day)
            dated = f"{dated[: each.end]} ({note}){dated[each.end :]}"
    return dated if len(dated) <= LONGEST_FACT else text


def without_dates(text: str) -> str:
    """Removes the bracketed dates that `with_dates` added."""
    return _NOTE.sub("", text)


def adds_a_date(known: str, said: str) -> bool:
    """Whether `said` has a bracketed date that `known` lacks. "Tomorrow" said on two days is two dates."""
    values = [token for note in _NOTE.findall(said) for token in parse(note).content if token.is_value]
    return not all(map(parse(known).has, values))


def in_same_notation(known: str, said: str) -> str:
    """Returns `said` with each date or time that `known` also gives written the same way: 17:45 as 5:45 pm."""
    theirs = {_unambiguous_value(each.parts): known[each.start : each.end] for each in find(known, _ANY_DAY)}
    for each in reversed(find(said, _ANY_DAY)):
        if (point := _unambiguous_value(each.parts)) and point in theirs:
            said = said[: each.start] + theirs[point] + said[each.end :]
    return said


def _unambiguous_value(parts: Parts) -> object:
    """Returns the time or date if it is unambiguous, and otherwise None."""
    if len(parts.clocks) == 1 and ((clock := parts.clocks[0]).part or clock.hour > 12):
        return time_of(clock, None)
    is_plain = parts.anchor == "date" and parts.day and not (parts.last_day or parts.repeat) and parts.day.day > 12
    return parts.day if is_plain else None
