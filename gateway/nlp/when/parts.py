"""The types that describe a time phrase, and the patterns that the phrase parsers share."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from datetime import UTC, date, time, timedelta, tzinfo
from typing import Literal, NamedTuple

from gateway.nlp import lexicon
from gateway.nlp.parsing.numbers import NUMBER_WORDS, ORDINALS, read_number

Unit = Literal["second", "minute", "hour", "day", "week", "month", "year"]
DayPart = Literal["am", "pm", "morning", "noon", "afternoon", "evening", "night", "exact"]


class Clock(NamedTuple):
    """A time of day as it was said, which may be either half of the day."""

    hour: int
    minute: int = 0
    part: DayPart | None = None

    def resolve(self, part: DayPart | None = None) -> time:
        """Returns the 24-hour time. With no other clue, 1 to 6 is in the afternoon and 7 to 11 in the morning."""
        hour, part = self.hour, self.part or part
        if part == "exact" or not 1 <= hour <= 12:
            return time(hour % 24, self.minute)
        if part in ("evening", "night"):
            is_late = (2 if part == "evening" else 4) < hour < 12
        elif part in (None, "noon"):
            is_late = hour < 7 or hour == 12
        else:
            is_late = part not in ("am", "morning") or (part, hour) == ("morning", 12)
        return time(hour % 12 + 12 * is_late, self.minute)

    def is_after_midnight(self, part: DayPart | None) -> bool:
        """Whether it falls on the day after the one named, as "Friday at midnight" and "tonight at 1am" do."""
        is_at_night = not {self.part, part}.isdisjoint(("evening", "night"))
        return self.hour == 24 or (is_at_night and self.resolve(part).hour < 6)


@dataclass(frozen=True)
class Repeat:
    """How often something recurs."""

    unit: Unit
    every: int = 1
    weekdays: tuple[int, ...] = ()  # Monday is 0
    nth: int | None = None  # in the month: of those weekdays, or else of all days; -1 is the last

    @property
    def is_under_a_day(self) -> bool:
        return self.unit in ("second", "minute", "hour")


@dataclass(frozen=True)
class Parts:
    """What one or more phrases say about a time. Combine two with `|`."""

    day: date | None = None
    last_day: date | None = None  # where the phrase names a week, a month or a year
    anchor: Literal["date", "today", "weekday"] | None = None  # what fixes the day: "today" is as in "tomorrow"
    clocks: tuple[Clock, ...] = ()
    day_parts: tuple[DayPart, ...] = ()
    after: timedelta | None = None
    ahead: timedelta | None = None  # "an hour before"; negative for "an hour later"
    repeat: Repeat | None = None
    until: date | None = None
    is_impossible: bool = False  # "30 February", "25:00"
    zone: str = ""  # the zone that the phrase names, as in "3pm EST"
    day_words: str = ""  # the words that gave the days, since "tomorrow" is another date in another zone
    is_range: bool = False  # it lasts from `day` to `last_day`, and is not just some time between them
    ends: Clock | None = None  # the end of a range of hours

    def __bool__(self) -> bool:
        return any(getattr(self, each.name) for each in fields(self))

    @property
    def day_part(self) -> DayPart | None:
        return next(iter(self.day_parts), None)

    @property
    def is_usable(self) -> bool:
        """Whether it says enough to schedule something."""
        return bool(self.day or self.clocks or self.day_parts or self.after or self.repeat) and not self.is_impossible

    @property
    def gives_the_days(self) -> bool:
        repeat = self.repeat
        return bool(self.day or self.after or (repeat and (repeat.unit == "day" or repeat.weekdays or repeat.nth)))

    def __or__(self, other: "Parts") -> "Parts":
        """Merges two. The first to give a value wins, but the times of day of both are kept."""
        values = {each.name: getattr(self, each.name) or getattr(other, each.name) for each in fields(self)}
        if self.anchor == "weekday" and other.anchor == "date":  # "Friday 5 March"
            values |= {"day": other.day, "anchor": other.anchor}
        values["day_words"] = f"{self.day_words} {other.day_words}".strip()[:100]
        return replace(Parts(**values), clocks=self.clocks + other.clocks, day_parts=self.day_parts + other.day_parts)


IMPOSSIBLE = Parts(is_impossible=True)


class Calendar(NamedTuple):
    """The context needed to turn a phrase into a date."""

    today: date
    month_first: bool = False  # whether 3/4 is in March
    zone: tzinfo = UTC  # which decides whose "CST" is meant


PhraseParser = tuple[re.Pattern[str], Callable[[re.Match[str], Calendar], Parts]]

MONTHS = [*dict.fromkeys(lexicon.MONTHS.values())]
WEEKDAYS = [*dict.fromkeys(lexicon.WEEKDAYS.values())]
UNITS: dict[str, Unit] = lexicon.synonyms("""
    second seconds sec secs segundo segundos seg, minute minutes min mins m minuto minutos minutitos,
    hour hours hr hrs h hs hora horas, day days dia dias, week weeks wk wks semana semanas, month months mes meses,
    year years yr yrs ano anos
""")  # type: ignore[assignment]
_VAGUE_AMOUNTS = {"a couple of": 2, "a couple": 2, "un par de": 2, "half an": 0.5, "half a": 0.5, "media": 0.5}
_VAGUE_AMOUNTS |= {
    "a quarter of an": 0.25,
    "un cuarto de": 0.25,
    "a half": 0.5,
    "half": 0.5,
    "other": 2,
    "a few": 3,
    "once": 11,
}
_VAGUE_AMOUNTS |= dict.fromkeys(["a", "an", "one", "un", "una", "uno"], 1)


def one_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


MONTH, WEEKDAY, UNIT = one_of(lexicon.MONTHS), one_of(lexicon.WEEKDAYS), one_of(UNITS)
_SPELT = one_of(NUMBER_WORDS)
NUMBER = rf"(?:\d{{1,4}}|{_SPELT}(?:(?: y |[ -]){_SPELT})?|once|una)"
AMOUNT = rf"(?:\d{{1,4}}[.,]\d|{NUMBER}|{one_of(_VAGUE_AMOUNTS)})"
ORDINAL = rf"(?:\d{{1,2}}(?:st|nd|rd|th|ro|o)|{one_of({*ORDINALS} - {'twice'})})"


def phrase(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern that cannot match inside a longer word, number or date."""
    return re.compile(rf"(?<![\w/:+])(?<!utc-)(?<!gmt-)(?:{pattern})(?![\w/%]|[.:,-]\d)")


def fixed(parts: Parts) -> Callable[[re.Match[str], Calendar], Parts]:
    """Returns the reader for a phrase that always means the same."""
    return lambda *_: parts


def amount(text: str) -> float:
    if digits := re.match(r"\d+(?:[.,]\d)?", text):
        return float(digits[0].replace(",", "."))
    spelt = read_number(re.split("[ -]", text))
    return float(_VAGUE_AMOUNTS.get(text) or ORDINALS.get(text) or (spelt[0] if spelt else 0))


def weekday_of(word: str) -> int:
    return WEEKDAYS.index(lexicon.WEEKDAYS[word])


def month_of(word: str) -> int:
    return int(word) if word.isdecimal() else MONTHS.index(lexicon.MONTHS[word]) + 1
