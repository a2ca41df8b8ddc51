"""Decides whether two readings are about the same person or thing.

"sofias" is "Sofía", and "mi hija" is "my daughter". `Aliases` adds what facts say: that the daughter is Maya.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from gateway.nlp import lexicon
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import Reading

Name = frozenset[str]  # the canonical words of one way to name a subject

_PEOPLE = {**lexicon.KIN, **lexicon.ACQUAINTANCES}
_INTRODUCTIONS = ("partner", "relative", "pet", "role")
_POSSESSIVE = re.compile(r"\w['’]s? \w| (?:of|del?) ", re.IGNORECASE)


class Aliases:
    """The other names that facts give a subject: "my daughter is Maya", or "my daughter Maya is seven"."""

    def __init__(self, readings: Iterable[Reading] = ()) -> None:
        self._others: dict[Name, dict[Name, str]] = {}
        for first, second in (pair for reading in readings for pair in _links(reading)):
            if name_of(first) and name_of(second) and name_of(first) != name_of(second):
                self._others.setdefault(name_of(first), {})[name_of(second)] = second
                self._others.setdefault(name_of(second), {})[name_of(first)] = first

    def of(self, subject: str) -> list[str]:
        """Returns every other name of the subject. With two daughters, "daughter" has two."""
        return [*self._others.get(name_of(subject), {}).values()]

    def are_linked(self, one: str, other: str) -> bool:
        """Whether `one` can only mean `other`, and the reverse."""
        first, second = name_of(one), name_of(other)
        return [*self._others.get(first, ())] == [second] and [*self._others.get(second, ())] == [first]


NO_ALIASES = Aliases()


def same_subject(one: Sequence[str], other: Sequence[str], aliases: Aliases = NO_ALIASES) -> bool:
    """Whether two readings' `subjects` name the same person or thing. A reading with none is about the speaker."""
    if not (one and other):
        return not (one or other)
    if len(one) > 1 and len(other) > 1:  # "my son Leo" is not "my son Max"
        return all(any(same_name(first, second) for second in other) for first in one)
    return any(same_name(first, second) or aliases.are_linked(first, second) for first in one for second in other)


def same_name(one: str, other: str) -> bool:
    """Whether they are equal, or one is short for the other: "Pinecrest" for "Pinecrest HOA".

    "Maya" is not short for "Maya's teacher".
    """
    (short, _), (long, text) = sorted([(name_of(one), one), (name_of(other), other)], key=lambda each: len(each[0]))
    if short == long:
        return bool(short)
    return bool(short) and short < long and not _POSSESSIVE.search(text) and (long - short).isdisjoint(_PEOPLE.values())


@lru_cache(maxsize=8192)
def name_of(text: str) -> Name:
    """Returns the words that identify a subject, without case, accents, articles or a possessive "s"."""
    return frozenset(map(_key, parse(text).content))


def _key(token: Token) -> str:
    if token.kind != "word":
        return token.key
    singular = token.key.removesuffix("s") if len(token.key) > 3 else token.key
    return _PEOPLE.get(singular, singular)


def _links(reading: Reading) -> list[tuple[str, str]]:
    links = [(reading.subjects[0], reading.subjects[1])] if len(reading.subjects) == 2 else []
    if reading.attribute in _INTRODUCTIONS and reading.mode in ("plain", "changed", "also") and reading.labels:
        role = "'s ".join([*reading.subjects[-1:], reading.labels[0]])
        links += [(role, value) for value in reading.values if not any(each.is_value for each in parse(value).content)]
    return links
