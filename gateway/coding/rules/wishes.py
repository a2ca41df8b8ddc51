"""Parses the owner's one-off requests and permissions. They create no rule, but may contradict one."""

import re
from typing import NamedTuple

from gateway.nlp.coding.prose import Sentence
from gateway.nlp.coding.triggers import Trigger, trigger_of
from gateway.nlp.lexicon import any_of
from layers.words import fold

_FOR_NOW = any_of(r"""for now, right now, this time, (?:this|for) once, yet, today, tonight, for the moment,
    temporarily, (?:for|in) this (?:one|task|change|fix|pr|commit|ticket|case|run), por ahora, de momento,
    por el momento, esta vez, todavia, hoy, en este caso, line \d+""")
_CODE = re.compile(r"`[^`]*`|\S*\w[._(]\S*[\w)]")
_MAY = any_of(r"""(?:its|it is) (?:fine|ok|okay|alright) to, (?:you|we) (?:can|may)(?! not| never| only), feel free to,
    (?<!no )puedes, (?<!no )se puede""")
_FINE = any_of(r"(?:are|is) (?:now |actually )?(?:fine|ok|okay|allowed), (?<!no )estan? (?:bien|permitid\w+)")
_ALLOWS = re.compile(
    rf"(?:.*, )?(?:now |ya |ahora )?(?:{_MAY} (?P<after>.+)|(?P<before>[^,]+?) {_FINE}\b(?P<where>[^,]*))"
)
_THE_RULE = any_of("(?:the|that|my) rule, what i said, la regla, lo que (?:te )?dije")
_ABOUT = any_of("about, on, against, de, del, sobre")
_DROP, _IS_OVER = any_of("forget, ignore, drop, scrap, olvida, ignora"), any_of("no longer, doesnt apply, ya no")
_REVOKES = re.compile(
    rf"(?:.*, )?(?:{_DROP} (?:about )?(?:{_THE_RULE} {_ABOUT} (.+)|(?:the|that|my) (?:no )?(.+) rule)"
    rf"|{_THE_RULE} {_ABOUT} (.+?) {_IS_OVER})\b"
)
_ASKS = re.compile(rf"{any_of('dont, do not, never, stop, (?:lets )?use, usa, no uses, nunca, deja de')}\b")


class Wish(NamedTuple):
    trigger: Trigger
    is_general: bool  # a permission or a revocation; a plain order may apply only once

    def goes_against(self, rule: Trigger) -> bool:
        """True only if it names all that the rule is about: "go ahead and push" spares "never push to main"."""
        own = self.trigger
        is_reversed = any(
            theirs and theirs <= ours for theirs, ours in ((rule.unwanted, own.wanted), (rule.wanted, own.unwanted))
        )
        return is_reversed and (
            bool(rule.scope & own.words)
            or not (own.scope and rule.scope if self.is_general else rule.scope | own.scope)
        )


def is_passing(sentence: Sentence) -> bool:
    """Whether the sentence is for one occasion ("for now", "this time"), and so neither makes nor ends a rule."""
    return bool(re.search(rf"\b{_FOR_NOW}\b", _CODE.sub("", fold(sentence.text))))


def wishes_in(sentence: Sentence) -> list[Wish]:
    if sentence.is_question or is_passing(sentence):
        return []
    if revoked := _REVOKES.match(sentence.plain):
        named = revoked[revoked.lastindex or 0]
        return [Wish(trigger_of(each), True) for each in (named, f"not {named}")]
    if allowed := _ALLOWS.match(sentence.plain):
        return [Wish(trigger_of(allowed["after"] or allowed["before"] + allowed["where"]), True)]
    return [Wish(trigger_of(sentence.text), False)] if _ASKS.match(sentence.plain) else []


def lifts_a_rule(sentence: Sentence) -> bool:
    """Whether the sentence allows or revokes something. "No unwrap, it's fine in tests" is a rule, so it does not."""
    return not re.match(r"(?:no|never|dont|nunca)\b", sentence.plain) and any(
        each.is_general for each in wishes_in(sentence)
    )
