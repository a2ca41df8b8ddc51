"""Converts numbers and times in words to digits: "sixty-eight", "dos mil diecinueve", "half past three"."""

import re
from collections.abc import Sequence

from gateway.nlp import locales

LONGEST_NUMBER = 12  # words
NUMBER_WORDS = locales.synonyms("numbers.cardinals")
ORDINALS = locales.synonyms("numbers.ordinals")
_PARTS_OF_AN_HOUR = frozenset(["half", "quarter", "media", "cuarto"])
_THOUSAND = frozenset(["mil", "thousand", "grand"])
_CLOCK = [
    (re.compile(r"(?:a )?(half|quarter) (past|to) (\w+)"), (2, 0, 1)),
    (re.compile(r"(\w+) (y|menos) (media|cuarto)"), (0, 2, 1)),
]


def read_number(words: Sequence[str]) -> tuple[str, int] | None:
    """Returns the number that the words start with and how many words it spans, or None."""
    if words[0] not in NUMBER_WORDS and not words[0].isdecimal():
        return _read_clock(words)
    return _read_clock(words) or _read_digits(words) or _read_amount(words)


def is_number_word(word: str) -> bool:
    """`read_number` finds nothing in a text that has no such word."""
    return word in NUMBER_WORDS or word in _PARTS_OF_AN_HOUR or word in _THOUSAND


def _read_clock(words: Sequence[str]) -> tuple[str, int] | None:
    for pattern, order in () if _PARTS_OF_AN_HOUR.isdisjoint(words[:3]) else _CLOCK:
        if found := pattern.fullmatch(" ".join(words[:3])):
            hour, part, direction = (found.groups()[index] for index in order)
            if (hour := NUMBER_WORDS.get(hour, hour)).isdecimal() and len(hour) < 3:
                minutes = 30 if part in ("half", "media") else 15
                return (f"{int(hour) - 1}.{60 - minutes}" if direction in ("to", "menos") else f"{hour}.{minutes}"), 3
    return None


def _read_digits(words: Sequence[str]) -> tuple[str, int] | None:
    """Reads a code that is spelt out digit by digit."""
    count = next((index for index, word in enumerate(words) if len(NUMBER_WORDS.get(word, "")) != 1), len(words))
    return ("".join(NUMBER_WORDS[word] for word in words[:count]), count) if count >= 3 else None


def _read_amount(words: Sequence[str]) -> tuple[str, int] | None:
    total, taken, room = 0, 0, 10_000  # the next part must be smaller than `room`
    if len(words) > 1 and words[0].isdecimal() and len(words[0]) < 4 and words[1] in _THOUSAND:
        return f"{words[0]}000", 2
    for index, word in enumerate(words):
        # "Two thousand and twenty" is one number, but "two thousand and three thousand" are two.
        ends_thousands = (words[index - 1], word) == ("thousand", "and") and "thousand" not in words[index:]
        if word in ("and", "y") and taken == index > 0 and (room in (10, 100) or ends_thousands):
            continue
        value = int(NUMBER_WORDS.get(word, -1))
        if (value == 1000 and total < 1000) or (word == "hundred" and total % 1000 < 100):
            small = total % 1000 if value == 100 else total
            total, room = total - small + max(small, 1) * value, value
        elif 0 <= value < room:
            total, room = total + value, 100 if value >= 100 else 10 if value in range(20, 100, 10) else 0
        else:
            break
        taken = index + 1
    # "One" and "grand" alone are more often words than numbers.
    return (str(total), taken) if taken > (words[0] in ("one", "uno", "grand")) else None
