"""Reads which of two members' facts a message sides with."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gateway.base.results import Keep
from gateway.nlp import locales
from gateway.nlp.parsing.statement import parse
from layers.fact import OWNER, Fact
from layers.words import fold, words

_MINE, _BOTH = locales.words("replies.mine"), locales.words("replies.both")
_PADDING = locales.words("replies.is_right")
_VERDICTS = {True: locales.each_phrase("replies.says_right"), False: locales.each_phrase("replies.says_wrong")}
_ANY_VERDICT = re.compile(rf"\b{locales.phrases('replies.says_right', 'replies.says_wrong').replace('@', '.+')}\b")


class Side(NamedTuple):
    """The fact that a message says is right."""

    keep: Keep
    repeats_it: bool  # it also has words of that fact


def is_a_verdict(text: str) -> bool:
    """Whether it may say that someone is right or wrong."""
    return bool(_ANY_VERDICT.search(_plain(text)))


def verdict_in(text: str, options: Mapping[Keep, Fact]) -> Side | None:
    """Reads "Ana is right" or "my mistake, it's at 6". Returns None if it goes on to something else."""
    rest, kept = _plain(text), set()
    for key, fact in options.items():
        name = _plain(fact.person).split()
        who = "|".join(_MINE if fact.person == OWNER else map(re.escape, [" ".join(name), *name[:1]]))
        for is_right, phrases in _VERDICTS.items():
            rest, count = re.subn(rf"\b(?:{'|'.join(phrases).replace('@', f'(?:{who})')})\b", "", rest)
            kept |= {each for each in options if count and (each == key) == is_right}
    if len(kept) != 1:
        return None
    key = kept.pop()
    said, stored = parse(rest.strip(" ,.:;!")), parse(options[key].text)
    content = [each for each in said.content if each.word not in _PADDING]
    is_of_the_same_sign = said.is_negated == stored.is_negated or len(content) < 2
    return Side(key, bool(content)) if is_of_the_same_sign and all(map(stored.has, content)) else None


def choice_in(answer: str, options: Mapping[Keep, Fact]) -> Keep | None:
    """Reads a short answer: "Ana", "mine", "both", or a word that only one fact has, such as "Tuesday"."""
    said = {*words(answer)} - _PADDING
    if said and said <= _BOTH:
        return "both"
    rest = parse(" ".join(said))
    chosen = [key for key, f in options.items() if said <= (_MINE if f.person == OWNER else {*words(f.person)})] or [
        key for key, fact in options.items() if len(said) == 1 and all(map(parse(fact.text).has, rest.content))
    ]
    return chosen[0] if len(chosen) == 1 and not parse(answer).is_negated else None


def _plain(text: str) -> str:
    return re.sub("['’]", "", fold(text))
