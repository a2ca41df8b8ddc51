"""Finds whom the facts name in a role, as in "Ana's husband is Tom", and follows such links from a question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from gateway.nlp import lexicon, locales
from gateway.nlp.combining.inquiry import (
    PEOPLE,
    Inquiry,
    chance,
    holds,
    is_a,
    kinds_of,
    mentions,
    person_in,
    told,
    unexplained,
)
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import Reading
from layers.fact import Fact

MOST_HOPS = 3
INTRODUCTIONS = ("partner", "relative", "pet", "role", "client", "provider", "name")
OF = ("of", "de", "del")
_IMPLIED_ROLES = locales.synonyms("combining.implied_roles")  # "Eli goes to Brookvale" names his school
_NAMING = locales.words("combining.naming")


class Link(NamedTuple):
    """Someone's name, as one fact gives it."""

    name: str
    owner: str  # whose they are; empty for the speaker's
    fact: Fact


def links_for(role: Token, inquiry: Inquiry, *, with_ended: bool = False) -> list[Link]:
    """Returns everyone whom the facts name in the role, whoever they belong to."""
    implied = inquiry.having(_IMPLIED_ROLES[role.word]) if role.word in _IMPLIED_ROLES else {}
    return [
        link
        for fact, reading in {**inquiry.mentioning([role]), **implied}.items()
        if with_ended or (holds(reading) and not told(fact).is_negated)
        for link in _beside(role, fact) or _introduced(role, fact, reading, is_implied=fact in implied)
    ]


def followed(inquiry: Inquiry) -> Iterator[tuple[Inquiry, list[Link]]]:
    """Yields the question with one more role replaced by a name each time, and the links that were followed."""
    links: list[Link] = []
    while len(links) < MOST_HOPS and (step := _step(inquiry, [each.fact for each in links])):
        inquiry, links = replace(inquiry, text=step[0]), [*links, step[1]]
        yield inquiry, links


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


def may_be_one_of(subject: str, group: Token, inquiry: Inquiry) -> bool:
    """Whether someone is in a group such as "the kids", or has only a name, so that nothing says otherwise."""
    if any(
        each.kind == "person" and owner_of(parse(subject).tokens, at) for at, each in enumerate(parse(subject).tokens)
    ):
        return False
    if mentions(subject, group) or any(is_same_person(subject, each) for each in other_names(group.bare, inquiry)):
        return True
    return bool(subject) and not parse(subject).kin and not other_names(subject, inquiry)


def short_name(subject: str) -> str:
    """Returns "Bev" for "aunt Bev", and "Ana" for "Ana's"."""
    first, _, rest = re.sub("['’]s$", "", subject).partition(" ")
    has_role = rest[:1].isupper() and parse(first).kin and "'" not in first
    return rest if has_role else f"{first} {rest}".strip()


def is_same_person(one: str, other: str) -> bool:
    """Whether one name is the other or part of it: "Petrakis" and "Mr Petrakis", but not "Leo" and "Leo's teacher"."""
    (short, _), (long, text) = sorted(((person_in(each), each) for each in (one, other)), key=lambda e: len(e[0]))
    is_theirs = re.search(r"['’]s? \w| (?:of|del?) ", text) and short != long
    return bool(short) and short <= long and not is_theirs


def owner_of(tokens: Sequence[Token], at: int) -> str:
    """Returns whose the role at this index is: "Ana" in "Ana's husband" and in "el marido de Ana"."""
    if at and tokens[at - 1].has_apostrophe_s and tokens[at - 1].kind != "empty":
        names = [*takewhile(lambda each: each.is_name and not each.has_apostrophe_s, tokens[: at - 1][::-1])]
        return " ".join(each.bare for each in (*names[::-1], tokens[at - 1]))
    if at + 2 < len(tokens) and tokens[at + 1].word in OF:
        first, *rest = tokens[at + 2 + (tokens[at + 2].word in lexicon.DETERMINERS) :] or tokens[-1:]
        names = [*takewhile(lambda each: each.is_name, rest if first.is_name else ())]
        return " ".join(each.bare for each in (first, *names)) if first.kind != "empty" else ""
    return ""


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
    values = [part for each in reading.values for part in re.split(r",? (?:and|y) |, ", each)]
    names = [
        each
        for each in values
        if _may_be_a_name(each) and not (each.lower() in _IMPLIED_ROLES if is_implied else mentions(each, role))
    ]
    subjects = [each for each in reading.subjects if not mentions(each, role)]
    if not names and not is_implied and told(fact).has_any(lexicon.COPULAS) and chance(reading, INTRODUCTIONS) > 0.4:
        names, subjects = [each for each in subjects if _may_be_a_name(each) and not each.endswith("'s")][:1], []
    is_bare = not unexplained(told(fact).text, role.word, *names, *subjects, *kinds_of(role.word), "mio")
    is_likely = is_implied or chance(reading, INTRODUCTIONS) > 0.4
    if not is_likely:
        is_unsure = is_bare and max(reading.attributes.values(), default=0) < 0.7
        names = [each for each in names if is_unsure and each[0].isupper()]
    tokens = told(fact).tokens
    places = [at for at, each in enumerate(tokens) if is_a(each, role)]
    others = [each for each in tokens if each.kind == "person" and not is_a(each, role)]
    if places and any(owner_of(tokens, tokens.index(each)) == tokens[places[0]].bare for each in others):
        return []  # "my sister's husband is Tom" does not name my sister
    if places and not is_implied and any(mentions(each, role) for each in reading.subjects):
        names = names if chance(reading, ("name",)) > 0.4 or not reading.labels else []  # "my son's teacher is Eva"
    owner = (owner_of(tokens, places[0]) if places else "") or " ".join(subjects)
    return [Link(name, "" if is_same_person(owner, name) else re.sub("['’]s$", "", owner), fact) for name in names]


def _may_be_a_name(text: str) -> bool:
    said = parse(text)
    is_described = said.opens_with(lexicon.INDEFINITES | lexicon.POSSESSIVES) or len(said.content) > 4
    return any(each.kind in ("word", "month") for each in said.content) and not (
        is_described or said.content[0].kind == "number"
    )


def _step(inquiry: Inquiry, used: Sequence[Fact]) -> tuple[str, Link] | None:
    """Replaces one role that only one person has."""
    tokens = inquiry.said.tokens
    for at, role in enumerate(tokens[:40]):
        if role not in inquiry.topic or role.is_value:
            continue
        if role.kind == "person" and role.word.endswith("s") and inquiry.wants("count"):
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
        end = next(index for index in range(end, len(tokens)) if tokens[index].bare == owner.split()[0]) + 1
    while end < len(tokens) and is_in_link(tokens[end]) and not tokens[end - 1].has_apostrophe_s:
        end += 1
    while start and (tokens[start - 1].word in lexicon.DETERMINERS or is_in_link(tokens[start - 1])):
        start -= 1
    last = tokens[end - 1]
    is_followed = end < len(tokens) and tokens[end].kind != "empty"
    is_possessive = last.has_apostrophe_s or (is_followed and last.word.endswith("s") and last.word[:-1] in PEOPLE)
    words = [*(each.typed for each in tokens[:start]), name + "'s" * is_possessive, *(e.typed for e in tokens[end:])]
    return " ".join(filter(None, words))
