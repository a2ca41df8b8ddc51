"""Answers from a chain of facts: one names a person, and the next says something of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

from gateway.nlp import lexicon
from gateway.nlp.combining.combined import worked_out
from gateway.nlp.combining.inquiry import PEOPLE, Answer, Inquiry, Known, Link, mentions, unexplained
from gateway.nlp.combining.leads import lead_for
from gateway.nlp.combining.links import INTRODUCTIONS, links_for, other_names
from gateway.nlp.combining.names import is_a_group, is_same_person, owner_of, person_in
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import chance
from layers.fact import Fact

MOST_HOPS = 3
_LABELLED = ("code", "number", "detail", "cost", "role", "favourite", "event", "other")  # the attribute says too little
_SAME_TOPIC = timedelta(minutes=5)


def through_links(inquiry: Inquiry) -> Answer | None:
    """Answers "when is my sister's husband's birthday?" from a fact about Tom. The links come after that fact."""
    for hop, links in reversed([*_followed(inquiry)]):
        is_for_a_name = inquiry.says("who") or chance(inquiry.reading, INTRODUCTIONS) > 0.5
        if is_for_a_name and not unexplained(hop.text, links[-1].name):  # "who is my sister's husband?"
            return (
                Answer([each.fact for each in reversed(links)], lead_for(links[-1].fact, inquiry))
                if links[1:]
                else None
            )
        answer = worked_out(hop) or _chosen(hop, links)
        if answer.facts:
            return answer._replace(facts=[*answer.facts, *(each.fact for each in reversed(links))])
    return None


def said_next(inquiry: Inquiry) -> Answer:
    """Answers from a fact with no subject that came straight after facts about whom the question names.

    "Min order is 250", after "new supplier Kestrel Timber", answers "what is the minimum order at Kestrel?".
    """
    naming = inquiry.mentioning(inquiry.topic)
    for before, fact in reversed([pair for pair in pairwise(inquiry.known) if pair[0] in naming]):
        reading = inquiry.known[fact]
        if fact.said_at - before.said_at > _SAME_TOPIC or parse(fact.text).has_any(lexicon.FIRST_PERSON):
            continue
        names = [each.bare for each in parse(before.text).content if each.is_name and mentions(inquiry.text, each)]
        rest = unexplained(inquiry.text, *names)
        if names and not person_in(" ".join(reading.subjects)) and len(rest) < len(inquiry.topic):
            is_asked = reading.shares_attribute(inquiry.reading) > 0.5
            if is_asked or any(mentions(fact.text, each) for each in rest):
                return Answer([fact, before])
    return Answer()


def _followed(inquiry: Inquiry) -> Iterator[tuple[Inquiry, list[Link]]]:
    """Yields the question with one more role replaced by a name each time, and the links that were followed."""
    links: list[Link] = []
    while len(links) < MOST_HOPS and (step := _step(inquiry, [each.fact for each in links])):
        inquiry, links = replace(inquiry, text=step[0]), [*links, step[1]]
        yield inquiry, links


def _step(inquiry: Inquiry, used: Sequence[Fact]) -> tuple[str, Link] | None:
    """Replaces one role that only one person has."""
    tokens = inquiry.said.tokens
    for at, role in enumerate(tokens[:40]):
        is_a_verb = role.word in lexicon.VERBS and not (
            tokens[at - 1].word in lexicon.DETERMINERS
            or tokens[at - 1].word.endswith("s")
            or tokens[at - 1].has_apostrophe_s
        )
        if role not in inquiry.topic or role.is_value or is_a_verb:
            continue
        if is_a_group(role) and inquiry.wants("count"):
            continue
        owner = owner_of(tokens, at) or _bare_owner(tokens, at, inquiry)
        found = [each for each in links_for(role, inquiry) if each.fact not in used and _owns(owner, each, inquiry)]
        if found and all(is_same_person(each.name, found[0].name) for each in found):
            return _with_name(tokens, at, owner, found[0]), found[0]
    return None


def _bare_owner(tokens: Sequence[Token], at: int, inquiry: Inquiry) -> str:
    """Finds a possessive that was typed with no apostrophe: "kenjis teacher"."""
    before = tokens[at - 1]
    return before.bare if at and before in inquiry.topic and before.word.endswith("s") else ""


def _owns(owner: str, link: Link, inquiry: Inquiry) -> bool:
    if not (owner and link.owner):
        is_in_fact = bool(owner) and not unexplained(owner, link.fact.text) and not parse(owner).kin
        return is_in_fact or not (owner or link.owner)  # "el profesor de piano"
    names = [link.owner, *other_names(link.owner, inquiry)]
    return any(is_same_person(owner, each) or person_in(owner) < person_in(each) - {*PEOPLE.values()} for each in names)


def _with_name(tokens: Sequence[Token], at: int, owner: str, link: Link) -> str:
    """Puts the name in place of the role, its owner and their determiners."""

    def is_in_link(token: Token) -> bool:
        return token.kind != "empty" and token.word not in lexicon.VERBS and mentions(link.fact.text, token)

    name, start, end = link.name, at, at + 1
    if owner and at and tokens[at - 1].bare == owner.split()[-1]:
        start -= 1
    elif owner:
        end = next((index for index in range(end, len(tokens)) if tokens[index].bare == owner.split()[0]), at) + 1
    while not tokens[end - 1].has_apostrophe_s and (rest := tokens[end : end + 2]):
        if not is_in_link(rest[-1] if rest[0].word in ("of", "de", "del") else rest[0]):
            break
        end += 1
    while start and (tokens[start - 1].word in lexicon.DETERMINERS or is_in_link(tokens[start - 1])):
        start -= 1
    last = tokens[end - 1]
    is_followed = end < len(tokens) and tokens[end].kind != "empty"
    is_possessive = last.has_apostrophe_s or (is_followed and last.word.endswith("s") and last.word[:-1] in PEOPLE)
    words = [*(each.typed for each in tokens[:start]), name + "'s" * is_possessive, *(e.typed for e in tokens[end:])]
    return " ".join(filter(None, words))


def _chosen(hop: Inquiry, links: list[Link]) -> Answer:
    name, linking = person_in(links[-1].name), {each.fact for each in links}
    theirs = hop.mentioning([each for each in hop.topic if person_in(each.bare) & name])
    theirs = {fact: each for fact, each in theirs.items() if fact not in linking and person_in(fact.text) & name}
    facts = hop.choose(hop.text, theirs) or _by_words(hop, theirs, links[-1].name) or said_next(hop).facts[:1]
    return Answer(facts, lead_for(facts[0], hop) if len(facts) == 1 else "")


def _by_words(hop: Inquiry, theirs: Known, name: str) -> list[Fact]:
    """The name is certain, so a fact that shares the rest of the question, or its attribute, is taken as the answer."""
    rest = unexplained(hop.text, name)
    return [
        fact
        for fact, reading in theirs.items()
        if (
            rest
            and any(mentions(fact.text, each) for each in rest)
            and not unexplained(" ".join(hop.reading.labels), fact.text)
        )
        or (
            reading.attribute == hop.reading.attribute
            and reading.shares_attribute(hop.reading) > 0.3
            and reading.attribute not in _LABELLED
        )
    ][:1]
