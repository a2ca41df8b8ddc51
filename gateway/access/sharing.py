"""Decides which facts an agent may see, and defines the tags that share a fact with agents or keep it from them."""

from gateway.base.grant import Grant
from gateway.nlp.coding.vocabulary import is_a_work_preference
from layers.fact import DEFAULT_SPACE, DREW_ON, RULE, Fact

SHARED, NOT_SHARED = "agents", "no-agents"  # tags with which the owner shares or hides one fact
DREW_ON_PERSONAL, DREW_ON_PROJECT, DREW_ON_PRIVATE = (
    f"{DREW_ON}personal",
    f"{DREW_ON}other-project",
    f"{DREW_ON}private",
)

_PERSONAL_TAGS = frozenset(["health", "allergy", "family"])


def may_see(grant: Grant, fact: Fact) -> bool:
    """Whether the agent that holds the grant may see the fact."""
    if fact.private or fact.held or NOT_SHARED in fact.tags or DREW_ON_PRIVATE in fact.tags:
        return False
    if grant.personal:
        return True
    if DREW_ON_PERSONAL in fact.tags or (DREW_ON_PROJECT in fact.tags and not (grant.also and grant.saved(fact))):
        return False
    if fact.space in grant.projects:
        return True
    return fact.space == DEFAULT_SPACE and (grant.saved(fact) or is_about_work(fact))


def is_about_work(fact: Fact) -> bool:
    """Whether a personal fact is one that every coding agent may see."""
    if SHARED in fact.tags:
        return fact.accepted  # otherwise an agent could widen its own access
    if not _PERSONAL_TAGS.isdisjoint(fact.tags) or fact.kind == "task":
        return False
    if fact.kind == RULE:  # rules are for agents, and one outside any project is for all of them
        return True
    return is_a_work_preference(fact.text, is_a_taste="preference" in (fact.kind, *fact.tags))
