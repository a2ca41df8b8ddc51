"""Parses a decision into what was chosen, what was rejected and for what purpose, and compares two decisions."""

import re
from typing import NamedTuple

from gateway.nlp.coding.prose import plainly
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.comparing.supersession import Supersession
from gateway.nlp.lexicon import any_of

_BECAUSE = any_of("because, since, so that, given that, due to, to avoid, porque, ya que, dado que, para que, para no")
REASON = re.compile(rf"\b(?:{_BECAUSE}|so (?:we|it|there)|as (?:it|we|they))\b")
_TURNS_FROM = any_of(r"""instead of, rather than, over, en vez de, en lugar de, replac\w+, drop\w*, ditch\w*,
    (?:switch|mov|migrat)\w*(?: \w+)?(?: \w+)? (?:from|off), (?:cambi|pas|migr)\w+ de""")
_NEXT_PART = any_of("to, with, for, and, as, in, a, por, para, y")
ALTERNATIVE = re.compile(rf"\b{_TURNS_FROM} (\w+(?: \w+){{0,3}}?)(?= *$|,| {_NEXT_PART}\b)")
_PURPOSE = re.compile(r"\b(?:for|as|para|como) (\w+(?: \w+){0,3}?)(?= *$|,| (?:instead|rather|over|en|and|y)\b)")
ABOUT_CHOOSING = keys_in("""option approach suggestion idea plan change second third last other former latter final
    answer decided decide chose choose went going settled picked decision well opcion enfoque decidimos elegimos vamos
    quedamos usaremos""")


class Choice(NamedTuple):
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
