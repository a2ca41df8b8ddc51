"""Compares and shortens the names of people, and finds whose a role is."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from gateway.nlp import lexicon, locales
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import Token, parse

_TITLES = locales.words("combining.titles")
_OF = ("of", "de", "del")


def person_in(text: str) -> frozenset[str]:
    """Returns the words that identify someone, without titles. Unlike `mentions`, it tells Mario from María."""
    is_ella = without_possessive(text).lower() == "ella"  # a name in English, and a stop word in Spanish
    return frozenset(["ella"]) if is_ella else name_of(text) - _TITLES or name_of(text)


def is_same_person(one: str, other: str) -> bool:
    """Whether one name is the other or part of it: "Petrakis" and "Mr Petrakis", but not "Leo" and "Leo's teacher"."""
    (short, _), (long, text) = sorted(((person_in(each), each) for each in (one, other)), key=lambda e: len(e[0]))
    is_theirs = re.search(r"['’]s? \w| (?:of|del?) ", text) and short != long
    return bool(short) and short <= long and not is_theirs


def distinct_names(names: Iterable[str]) -> list[str]:
    """Leaves out a name that is a shorter form of another, or a repeat."""
    kept: list[str] = []
    for name in names:
        if not any(name == each or is_same_person(name, each) for each in kept):
            kept.append(name)
    return kept


def short_name(subject: str) -> str:
    """Returns "Bev" for "aunt Bev", and "Ana" for "Ana's"."""
    first, _, rest = without_possessive(subject).partition(" ")
    has_role = rest[:1].isupper() and parse(first).kin and "'" not in first
    return rest if has_role else f"{first} {rest}".strip()


def without_possessive(name: str) -> str:
    return re.sub("['’]s$", "", name)


def owner_of(tokens: Sequence[Token], at: int) -> str:
    """Returns whose the role at this index is: "Ana" in "Ana's husband" and in "el marido de Ana"."""
    if at and tokens[at - 1].has_apostrophe_s and tokens[at - 1].kind != "empty":
        names = [*takewhile(lambda each: each.is_name and not each.has_apostrophe_s, tokens[: at - 1][::-1])]
        return " ".join(each.bare for each in (*names[::-1], tokens[at - 1]))
    if at + 2 < len(tokens) and tokens[at + 1].word in _OF:
        first, *rest = tokens[at + 2 + (tokens[at + 2].word in lexicon.DETERMINERS) :] or tokens[-1:]
        names = [*takewhile(lambda each: each.is_name, rest if first.is_name else ())]
        return " ".join(each.bare for each in (first, *names)) if first.kind != "empty" else ""
    return ""


def is_someones(subject: str) -> bool:
    """Whether it names someone by way of another person, as "Ana's husband" does."""
    tokens = parse(subject).tokens
    return any(each.kind == "person" and owner_of(tokens, at) for at, each in enumerate(tokens))


def is_plural(word: Token) -> bool:
    return word.word in ("children", "grandchildren") or (word.word.endswith("s") and not word.is_value)


def is_a_group(word: Token) -> bool:
    """Whether it is a word such as "kids" or "amigos"."""
    return word.kind == "person" and is_plural(word)
