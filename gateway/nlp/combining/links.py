"""Finds whom the facts name in a role, as in "Ana's husband is Tom", and so who is who."""

import re
from collections.abc import Sequence
from itertools import takewhile

from gateway.nlp import lexicon, locales
from gateway.nlp.combining.inquiry import (
    Inquiry,
    Link,
    holds,
    is_a,
    kinds_of,
    mentions,
    told,
    unexplained,
)
from gateway.nlp.combining.names import (
    is_a_group,
    is_plural,
    is_same_person,
    is_someones,
    owner_of,
    short_name,
    without_possessive,
)
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import Reading, chance
from layers.fact import Fact

INTRODUCTIONS = ("partner", "relative", "pet", "role", "client", "provider", "name")
_IMPLIED_ROLES = locales.synonyms("combining.implied_roles")  # "Eli goes to Brookvale" names his school
_JOINT = re.compile(r",? (?:and|y) |, ")
_SURNAMES = re.compile(r"(?: [A-Z][a-z]+)+")
_NAMING = locales.words("combining.naming")


def links_for(role: Token, inquiry: Inquiry) -> list[Link]:
    """Returns everyone whom the facts name in the role, whoever they belong to."""
    if role in inquiry.links:
        return inquiry.links[role]
    implied = inquiry.having(_IMPLIED_ROLES[role.word]) if role.word in _IMPLIED_ROLES else {}
    inquiry.links[role] = [
        link
        for fact, reading in {**inquiry.mentioning([role]), **implied}.items()
        if holds(reading) and not told(fact).is_negated
        for link in _beside(role, fact) or _introduced(role, fact, reading, is_implied=fact in implied)
    ]
    return inquiry.links[role]


def other_names(subject: str, inquiry: Inquiry) -> list[str]:
    """Returns the names of "my daughter" or "the kids", or the role of "Maya" if nobody else has it."""
    words = parse(subject).content
    if len(words) == 1 and (names := [each.name for each in links_for(words[0], inquiry) if not each.owner]):
        return [*dict.fromkeys(names)]
    roles = [each for fact in inquiry.mentioning(words) for each in told(fact).content if each.kind == "person"]
    return [
        role.bare
        for role in {each.key: each for each in roles}.values()
        if (mine := [each.name for each in links_for(role, inquiry) if not each.owner])
        if all(is_same_person(name, subject) for name in mine)
    ]


def is_about(reading: Reading, subject: str, inquiry: Inquiry) -> bool:
    """Whether the fact is about the subject, by any name, or about one of them. No subject means the speaker."""
    if not (subject and reading.subjects):
        return not (subject or reading.subjects)
    theirs, words = " ".join(reading.subjects), parse(subject).content
    if len(words) == 1 and is_a_group(words[0]):
        return may_be_one_of(theirs, words[0], inquiry)
    if len(words) == 1 and words[0].kind == "person" and mentions(theirs, words[0]):
        return not is_someones(theirs)
    return any(is_same_person(theirs, each) for each in (subject, *other_names(subject, inquiry)))


def may_be_one_of(subject: str, group: Token, inquiry: Inquiry) -> bool:
    """Whether someone is in a group such as "the kids", or has only a name, so that nothing says otherwise."""
    if is_someones(subject) or not subject:
        return False
    if mentions(subject, group) or any(is_same_person(subject, each) for each in other_names(group.bare, inquiry)):
        return True
    return not parse(subject).kin and not other_names(subject, inquiry)


def _beside(role: Token, fact: Fact) -> list[Link]:
    """Finds the names straight after the role: "my son Otis plays the trombone", "two cats, Michi and Canela"."""
    tokens, links = told(fact).tokens, []
    for at, each in enumerate(tokens):
        if is_a(each, role) and each.kind == "person" and not each.has_apostrophe_s:
            start = at + 1 + len([*takewhile(lambda token: token.word in _NAMING, tokens[at + 1 :])])
            is_mine = not {each.word for each in tokens[max(0, at - 2) : at]}.isdisjoint(lexicon.POSSESSIVES)
            if (owner := owner_of(tokens, at)) or is_mine:
                links += [Link(name, owner, fact) for name in _names_at(tokens[start:], is_list=each.word[-1] == "s")]
    return links


def _names_at(tokens: Sequence[Token], *, is_list: bool) -> list[str]:
    joining = (",", "and", "y", "e") if is_list else ()
    run = takewhile(lambda each: each.is_name or each.word in joining, tokens)
    text = " ".join(each.bare if each.is_name else "," for each in run)
    return [name.strip() for name in text.split(",") if name.strip()]


def _introduced(role: Token, fact: Fact, reading: Reading, *, is_implied: bool) -> list[Link]:
    """Finds the names in a fact whose point is to give them."""
    said = told(fact)
    places = [at for at, each in enumerate(said.tokens) if is_a(each, role)]
    if places and not is_implied and _is_only_the_owner(role, fact, reading):
        return []
    is_a_name = (mentions(" ".join(reading.values), role) and reading.labels) or any(
        said.tokens[at].is_name for at in places if at
    )
    if is_a_name and not (is_implied or mentions(" ".join(reading.labels), role)):
        return []  # "Luna" is no role in "my kids are Nico and Luna"
    is_a_list = any(is_plural(said.tokens[at]) for at in places)  # one client may be "River and Stone"
    values = [part for each in reading.values for part in (_JOINT.split(each) if is_a_list else [each])]
    values = [each for each in values if not (each.lower() in _IMPLIED_ROLES if is_implied else mentions(each, role))]
    names, subjects = [*filter(_may_be_a_name, values)], [each for each in reading.subjects if not mentions(each, role)]
    owner = owner_of(said.tokens, places[0]) if places else ""
    if not (names or is_implied or owner) and subjects and said.has_any(lexicon.COPULAS):  # "Carlos is a tenant"
        names, subjects = [short_name(" ".join(subjects))], []
    if not (is_implied or chance(reading, INTRODUCTIONS) > 0.4):
        is_bare = (
            role.word not in lexicon.VERBS and not said.has_any(lexicon.PREPOSITIONS - {"de", "del", "of"})
        ) and not unexplained(said.text, role.word, *names, *reading.subjects, *kinds_of(role.word), "mio")
        names = [
            each for each in names if is_bare and each[0].isupper() and not mentions(" ".join(reading.subjects), role)
        ]
    owner = owner or " ".join(subjects)
    names = [name + (rest[0] if (rest := _SURNAMES.match(said.text.partition(name)[2])) else "") for name in names]
    return [Link(name, "" if is_same_person(owner, name) else without_possessive(owner), fact) for name in names]


def _is_only_the_owner(role: Token, fact: Fact, reading: Reading) -> bool:
    """Whether the name belongs to another role: "my sister's husband is Tom" does not name my sister."""
    tokens = told(fact).tokens
    owners = [owner_of(tokens, at) for at, each in enumerate(tokens) if each.kind == "person" and not is_a(each, role)]
    is_the_subject = mentions(" ".join(reading.subjects), role) and reading.labels and chance(reading, ("name",)) < 0.4
    return bool(is_the_subject) or any(mentions(each, role) for each in owners)


def _may_be_a_name(text: str) -> bool:
    said = parse(text)
    is_described = said.opens_with(lexicon.INDEFINITES | lexicon.POSSESSIVES) or len(said.content) > 4
    return any(each.kind in ("word", "month") for each in said.content) and not (
        is_described or said.content[0].kind == "number"
    )
