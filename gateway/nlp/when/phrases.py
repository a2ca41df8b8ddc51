"""Finds the time phrases in a text, with their offsets."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import reduce
from operator import or_
from typing import NamedTuple

from gateway.base import zones
from gateway.nlp.parsing.language import language_of
from gateway.nlp.when import clock, days
from gateway.nlp.when.parts import IMPOSSIBLE, Calendar, Parts, Repeat
from layers.words import fold

# In this order, so that "every Monday" is not read as "Monday", nor "por la mañana" as "mañana".
_PARSERS = [*days.REPEATS, days.DATE_BEFORE_AN_HOUR, *clock.PARSERS, *days.DATES, *clock.AFTER_A_DAY, clock.OWN_ZONE]
_UNTIL = re.compile(r"\b(?:until|till?|through|thru|hasta) $")
_EVERY = re.compile(r"\b(?:every|each|cada|todos los) $")
_BETWEEN = re.compile(r"[ ,]*(?:(?:and|y|on|starting(?: on)?|from|a partir del?|desde|empezando) )?")
_SET_APART = re.compile(r"(?:,| ?\()[^,(\0]+$")
_LONGEST_ZONE = 60


class Phrase(NamedTuple):
    """A time phrase's offsets in the text, and what it says."""

    start: int
    end: int
    parts: Parts


def calendar_at(moment: datetime, zone: tzinfo, text: str) -> Calendar:
    is_american = str(zone).startswith(("America/", "US/", "Pacific/Honolulu"))
    return Calendar(moment.astimezone(zone).date(), is_american and language_of(text) == "en", zone)


def fold_aligned(text: str) -> str:
    """Returns the text in lower case without accents, keeping every character's offset."""
    if text.isascii():
        return text.lower()
    return "".join(fold(character)[:1] or " " for character in text)


def find(text: str, calendar: Calendar) -> list[Phrase]:
    """Returns the time phrases in order. Each match is blanked with NULs, which later patterns may rely on."""
    unread, found = fold_aligned(text), []
    for pattern, read in _PARSERS:
        end = 0
        while match := pattern.search(unread, end):
            start, end = match.span()
            try:
                parts = read(match, calendar)
            except (ValueError, OverflowError):  # centuries away
                parts = IMPOSSIBLE
            if parts.day and (until := _UNTIL.search(unread, max(0, start - 10), start)):
                start, parts = until.start(), Parts(until=parts.last_day or parts.day, anchor=parts.anchor)
            elif parts.day and parts.anchor == "date" and (every := _EVERY.search(unread, max(0, start - 10), start)):
                repeat = Repeat("year" if re.search("[a-z]{3}", match[0]) else "month")
                start, parts = every.start(), replace(parts, repeat=repeat)
            if parts.day or parts.until:
                parts = replace(parts, day_words=unread[start:end])
            found.append(Phrase(start, end, parts))
            unread = unread[:start] + "\0" * (end - start) + unread[end:]
    if any(each.parts.clocks or each.parts.day_parts for each in found):
        found += _zones_after([each.end for each in found], text, unread, calendar)
    return sorted(found, key=lambda each: each.start)


def find_joined(text: str, calendar: Calendar) -> list[Phrase]:
    """Like `find`, with adjacent phrases merged."""
    return joined(text, find(text, calendar))


def combined(phrases: Iterable[Phrase]) -> Parts:
    """Returns what the phrases say together."""
    return reduce(or_, (each.parts for each in phrases), Parts())


def redated(parts: Parts, calendar: Calendar) -> Parts:
    """Returns the parts with their days resolved again against another calendar."""
    again = combined(find(parts.day_words, calendar))
    parts = replace(parts, day=again.day, last_day=again.last_day) if again.day and parts.day else parts
    return replace(parts, until=again.until) if again.until and parts.until else parts


def joined(text: str, phrases: Sequence[Phrase]) -> list[Phrase]:
    """Merges adjacent phrases, such as "on Friday" and "at 9"."""
    runs: list[Phrase] = []
    for each in phrases:
        if (
            runs
            and _BETWEEN.fullmatch(fold_aligned(text[runs[-1].end : each.start]))
            and _can_merge(runs[-1].parts, each.parts)
        ):
            runs[-1] = Phrase(runs[-1].start, each.end, runs[-1].parts | each.parts)
        else:
            runs.append(each)
    return runs


def without(text: str, phrases: Iterable[Phrase]) -> str:
    """Returns the text with the phrases cut out."""
    for each in sorted(phrases, key=lambda each: -each.start):
        text = f"{text[: each.start].rstrip(' ,')} {text[each.end :].lstrip()}"
    return text.strip()


def _zones_after(ends: list[int], text: str, unread: str, calendar: Calendar) -> list[Phrase]:
    """Returns the time zones named straight after a time, or after a comma or bracket at the very end."""
    last = _SET_APART.search(unread, max(0, len(unread) - _LONGEST_ZONE))
    found = []
    for start in {*ends, last.start()} if last else ends:
        reach = slice(start, start + _LONGEST_ZONE)
        if not (named := zones.zone_at_start(text[reach], unread[reach], calendar.zone)):
            continue
        end, name = start + named[0], named[1]
        if not (name or re.search(r"\w", unread[:start] + unread[end:])):
            continue  # "at 7 Story time" has nothing else to be about
        if start in ends or end >= len(text.rstrip(" .!?")):
            start += len(text[reach]) - len(text[reach].lstrip(" ,"))
            found.append(Phrase(start, end, Parts(zone=name) if name else IMPOSSIBLE))
    return found


def _can_merge(first: Parts, second: Parts) -> bool:
    """Whether two phrases can be merged. "A table for Friday tomorrow" names two days, so those cannot."""
    is_one_day = first.day == second.day or (first.anchor, second.anchor) == ("weekday", "date")
    return not (first.repeat and second.repeat) and (is_one_day or not (first.day and second.day))
