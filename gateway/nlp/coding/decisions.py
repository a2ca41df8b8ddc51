"""Parses a decision into what was chosen, what was rejected and for what purpose, and compares two decisions."""

import re
from typing import NamedTuple

from gateway.nlp import locales
from gateway.nlp.coding.prose import plainly
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.comparing.supersession import Supersession

_BECAUSE = locales.phrases("decisions.because")
REASON = re.compile(rf"\b(?:{_BECAUSE}|so (?:we|it|there)|as (?:it|we|they))\b")
_TURNS_FROM = locales.phrases("decisions.rejecting")
_NEXT_PART = locales.phrases("decisions.next_part")
ALTERNATIVE = re.compile(rf"\b{_TURNS_FROM} (\w+(?: \w+){{0,3}}?)(?= *$|,| {_NEXT_PART}\b)")
_PURPOSE = re.compile(r"\b(?:for|as|para|como) (\w+(?: \w+){0,3}?)(?= *$|,| (?:instead|rather|over|en|and|y)\b)")
ABOUT_CHOOSING = keys_in(" ".join(locales.words("decisions.choosing")))


class Choice(NamedTuple):
    """The keys of what a decision chose, what it rejected, and what for."""

    chosen: frozenset[str]
    dropped: frozenset[str]
    purpose: frozenset[str]


def choice_in(decision: str) -> Choice:
    plain = REASON.split(plainly(decision.partition(". ")[0]))[0]
    dropped, purpose = (keys_in(" ".join(each.findall(plain))) for each in (ALTERNATIVE, _PURPOSE))
    return Choice(keys_in(ALTERNATIVE.sub("", plain)) - purpose - ABOUT_CHOOSING, dropped, purpose)


def supersession_of_choices(earlier: str, later: str) -> Supersession | None:
    """Returns whether the later decision replaces the earlier, or None if their words do not settle that."""
    old, new = choice_in(earlier), choice_in(later)
    if old.purpose and new.purpose and not old.purpose & new.purpose:
        return "no"
    if new.dropped & old.chosen and new.dropped <= old.chosen | old.purpose:
        return "replaces" if not new.purpose or new.purpose & keys_in(earlier) else "unsure"
    return "unsure" if old.purpose and old.purpose == new.purpose and not old.chosen & new.chosen else None
