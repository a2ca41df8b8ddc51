"""Decides when a rule applies. In "Use pnpm, not npm, in CI", pnpm is wanted, npm is unwanted and CI is the scope."""

import re
from collections.abc import Set
from dataclasses import dataclass
from functools import lru_cache

from gateway.nlp import locales
from gateway.nlp.coding.vocabulary import ACTIVITIES, are_rivals, key_of
from layers.words import fold, words

_CUES = ("end", "unwanted", "without", "scope", "wanted")
_PARTS = re.compile(
    "|".join(["`(?P<code>[^`]*)`", *(rf"(?P<{name}>\b{locales.phrases(f'rules.{name}')}\b)" for name in _CUES)])
    + r"|(?P<pause>[,;:]\s|\s[-–—]\s)"
)
_ADVICE_AFTER_A_FAILURE = re.compile(r'(?<=` fails) with ".*"(?=, )', re.DOTALL)
_TIMING = {"before": "before", "antes": "before", "after": "after", "despues": "after"}
_LEAST_SHARE = 2 / 3


@dataclass(frozen=True)
class Situation:
    """The keywords of what an agent is doing, which triggers are matched against."""

    words: frozenset[str]  # of a prompt, a command or a path
    programs: frozenset[str] = frozenset()  # that a command runs
    written: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Trigger:
    """The keys of what a rule asks for, what it forbids, and where it applies."""

    wanted: frozenset[str]
    unwanted: frozenset[str]
    scope: frozenset[str]
    order: tuple[tuple[str, ...], ...] = ()  # of the words in each: "never import A from B" is not its reverse
    particulars: frozenset[str] = frozenset()  # its numbers, and "before" or "after"

    @property
    def words(self) -> frozenset[str]:
        return self.wanted | self.unwanted | self.scope

    def matches(self, situation: Situation) -> bool:
        """Whether the rule applies.

        Code that is about to be written has many words, so a match there needs two of the rule's words, or most of the
        unwanted ones.
        """
        if any(_is_mostly_in(group, situation.words) for group in (self.wanted, self.unwanted, self.scope)):
            return True
        named, everywhere = self.words & situation.words, self.words & (situation.words | situation.written)
        if len(everywhere) > 1 or self.words & situation.programs or are_rivals(self.wanted, situation.programs):
            return True
        if self.scope & ACTIVITIES.keys():
            return bool(self.scope & ACTIVITIES.keys() & named)
        return bool(named & ACTIVITIES.keys()) or (not self.scope and _is_mostly_in(self.unwanted, situation.written))

    def opposes(self, other: "Trigger") -> bool:
        """Whether the two rules contradict each other."""
        if self.scope and other.scope and not self.scope & other.scope:
            return False
        is_reversed = _overlap(self.wanted, other.unwanted) or _overlap(self.unwanted, other.wanted)
        is_alike = bool(self.wanted) and (self.order, self.scope) == (other.order, other.scope)
        differs = bool(self.particulars and other.particulars) and self.particulars != other.particulars
        return is_reversed or (is_alike and differs) or are_rivals(self.wanted, other.wanted)


@lru_cache(maxsize=2048)
def trigger_of(rule: str) -> Trigger:
    text = fold(_ADVICE_AFTER_A_FAILURE.sub("", rule)).replace("` fails", "`")
    groups: dict[str, list[str]] = {"wanted": [], "unwanted": [], "scope": []}
    group, start = "wanted", 0
    for part in (*_PARTS.finditer(text), None):
        groups[group] += _keys(text[start : part.start() if part else None])
        if part is None or part.lastgroup == "end":
            break
        cue, start = part.lastgroup or "", part.end()
        if cue == "code":
            groups[group] += _keys(part["code"])
        elif cue == "without" and group == "unwanted":  # "never push without testing" is about pushing
            groups["scope"], groups["unwanted"], group = groups["scope"] + groups["unwanted"], [], "wanted"
        else:
            group = {"without": "unwanted", "pause": "wanted"}.get(cue, cue)
    # In "`pnpm test` rather than `npm test`", testing is where it applies.
    shared = {*groups["wanted"]} & {*groups["unwanted"]}
    order = tuple(
        tuple(key for key in dict.fromkeys(groups[name]) if key not in shared) for name in ("wanted", "unwanted")
    )
    stated = words(text[: part.start() if part else None])
    particulars = frozenset(_TIMING.get(word, word) for word in stated if word.isdigit() or word in _TIMING)
    return Trigger(frozenset(order[0]), frozenset(order[1]), frozenset(groups["scope"] or shared), order, particulars)


def keywords_of(rule: str) -> list[str]:
    """Returns the words of the rule's trigger, as the rule spells them."""
    keys = trigger_of(rule).words
    return [*{key_of(word): word for word in words(rule) if key_of(word) in keys}.values()]


def _keys(text: str) -> list[str]:
    return [key for word in words(text) if (key := key_of(word)) and not word.isdigit()]


def _is_mostly_in(group: Set[str], situation: Set[str]) -> bool:
    """Whether the situation has at least two thirds of the group's words."""
    return bool(group) and len(group & situation) >= _LEAST_SHARE * len(group)


def _overlap(first: Set[str], second: Set[str]) -> bool:
    return bool(first and second) and (first <= second or second <= first)
