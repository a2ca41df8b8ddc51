"""A rule's state is a tag, so that the Markdown holds it and the owner can edit it there."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from layers.fact import Fact, RuleState

DISPUTED = "disputed"  # a tag: the owner has since said otherwise
PRIORITY: Sequence[RuleState] = ("permanent", "confirmed", "draft", "archived")


def in_state(rule: Fact, state: RuleState, tags: Collection[str] = ()) -> Fact:
    """It is no longer disputed, unless `tags` say so."""
    kept = [tag for tag in rule.tags if tag not in (*PRIORITY, DISPUTED)]
    return replace(rule, tags=(*kept, *tags) if state == "permanent" else (*kept, state, *tags))
