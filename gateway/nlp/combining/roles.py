"""Lists or counts those who have a role: clients, children, pets, cows."""

from collections.abc import Sequence

from gateway.nlp import lexicon
from gateway.nlp.combining.amounts import PERIODS
from gateway.nlp.combining.inquiry import (
    GENERAL,
    Answer,
    Inquiry,
    Known,
    Link,
    holds,
    is_a,
    mentions,
    term,
    told,
    unexplained,
)
from gateway.nlp.combining.links import INTRODUCTIONS, is_about, links_for
from gateway.nlp.combining.names import distinct_names, is_a_group, is_plural, is_same_person
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import Reading, chance
from layers.fact import Fact

_ONE = lexicon.INDEFINITES | {"one", "another", "otro", "otra"}
_MORE = frozenset(["more", "mas"])

Counts = dict[Fact, dict[str, int]]  # the number that each fact gives of each kind: "two sons and a daughter"


def of_a_role(inquiry: Inquiry) -> Answer | None:
    """Answers "who are my clients?" and "how many kids does Ana have?"."""
    is_count, asked = inquiry.wants("count") or inquiry.says("how_many"), inquiry.reading
    if not (is_count or inquiry.wants("all") or chance(asked, INTRODUCTIONS) > 0.6):
        return None
    plurals = [each for each in inquiry.topic if is_plural(each) and each.word not in PERIODS]
    roles = [each for each in plurals if not mentions(" ".join(asked.values), each)][:3]
    both = [word for word, kinds in lexicon.BROADER.items() if roles[1:] and {term(e.word) for e in roles} <= kinds]
    roles = [*parse(both[0]).content] if both else roles  # "brothers and sisters"
    for role in roles:
        if answer := _holders(role, inquiry, is_count=is_count):
            return answer
    is_of_relatives = is_count and chance(asked, ("relative",)) > 0.8 and any(map(is_a_group, roles))
    is_unheard_of = all(unexplained(inquiry.text, fact.text) for fact in inquiry.mentioning(roles))
    return Answer() if is_of_relatives and is_unheard_of and not asked.values else None


def _holders(role: Token, inquiry: Inquiry, *, is_count: bool) -> Answer | None:
    rest = [each for each in inquiry.topic if not is_a(each, role)]
    links = [each for each in _members(role, inquiry) if _fits(each.fact, each.owner, rest, inquiry)]
    stated = {
        fact: counts
        for fact, counts in _stated_counts(role, inquiry).items()
        if _fits(fact, _whose(role, fact, inquiry.known[fact]), rest, inquiry)
    }
    if not (links or stated):
        return None
    endings = _endings(links, role, inquiry)
    lost = [each for each in links if any(_is_ended_by(each, fact, inquiry) for fact in endings)]
    links = [each for each in links if not any(is_same_person(each.name, other.name) for other in lost)]
    naming, names = [*dict.fromkeys(each.fact for each in links)], distinct_names(each.name for each in links)
    facts = [*dict.fromkeys([*naming, *stated])]
    count = _count(role, links, stated)
    if not facts or (endings and count != len(names)):
        return Answer([*facts, *endings])
    facts += endings if any(each.fact in facts for each in lost) else []
    if unread := [
        fact for fact in _others_about(role, rest, inquiry) if fact not in {*facts, *endings, *(e.fact for e in lost)}
    ]:
        return Answer([*facts, *unread])
    if names and count == len(names):
        return Answer(facts, inquiry.counted(names))
    return Answer(
        facts, inquiry.phrase("total" if len(stated) > 1 else "value", value=count) if count and is_count else ""
    )


def _others_about(role: Token, rest: Sequence[Token], inquiry: Inquiry) -> list[Fact]:
    """Returns every fact that may add to those in the role, or take from them."""
    labelled = {f: each for f, each in inquiry.having(*INTRODUCTIONS).items() if mentions(" ".join(each.labels), role)}
    return [
        fact
        for fact, reading in {**labelled, **_general(role, inquiry)}.items()
        if reading.mode not in ("past", "maybe") and _fits(fact, _whose(role, fact, reading), rest, inquiry)
    ]


def _fits(fact: Fact, owner: str, rest: Sequence[Token], inquiry: Inquiry) -> bool:
    """Whether the rest of the question names the owner or, for the speaker's own, is all in the fact."""
    if not owner:
        return all(mentions(fact.text, each) and not each.is_someone for each in rest)
    return bool(rest) and is_about(Reading(subjects=(owner,)), " ".join(each.bare for each in rest), inquiry)


def _members(role: Token, inquiry: Inquiry) -> list[Link]:
    """Returns who has the role. "Pets" also covers each kind of animal that a fact about a pet names."""
    labels = (each for reading in _general(role, inquiry).values() for each in parse(" ".join(reading.labels)).content)
    roles = {term(each.word): each for each in (role, *labels)}
    links = [link for each in roles.values() for link in links_for(each, inquiry)]
    order = {fact: place for place, fact in enumerate(inquiry.known)}
    return sorted(dict.fromkeys(links), key=lambda each: order[each.fact])


def _general(role: Token, inquiry: Inquiry) -> Known:
    return inquiry.having(GENERAL[role.word]) if GENERAL.get(role.word) in INTRODUCTIONS else {}


def _stated_counts(role: Token, inquiry: Inquiry) -> Counts:
    counts: Counts = {}
    general = _general(role, inquiry)
    for fact, reading in {**inquiry.mentioning([role]), **general}.items():
        tokens = told(fact).tokens if holds(reading) and not told(fact).is_negated else ()
        for at, number in enumerate(tokens[:-1]):
            after = tokens[at + 1 : at + 3]
            is_one = number.word in _ONE and chance(reading, (*INTRODUCTIONS, "vehicle", "owns")) > 0.5
            nouns = [each for each in after if is_a(each, role)] or (after if fact in general else ())
            if nouns and (is_one or (number.key.isdecimal() and is_plural(nouns[0]))) and after[0].kind != "empty":
                counts.setdefault(fact, {})[term(nouns[0].word)] = 1 if is_one else int(number.key[:12])
    return counts


def _count(role: Token, links: Sequence[Link], stated: Counts) -> int:
    """Returns how many there are, or 0 if the same ones may have been counted twice."""
    names = distinct_names(each.name for each in links)
    whole = {each[term(role.word)] for each in stated.values() if term(role.word) in each}
    if whole and term(role.word) in lexicon.BROADER:  # "three kids" includes "a son"
        return max(*whole, len(names)) if len(whole) == 1 else 0
    if len(stated) == 1 and not names and any(told(fact).has_any(_MORE) for fact in stated):
        return 0
    named = {fact: len({each.name for each in links if each.fact == fact}) for fact in stated}
    if not all(named[fact] or _counts_others(fact, stated) for fact in [*stated][1:]):
        return 0
    kinds = {kind for each in stated.values() for kind in each}
    unnamed = sum(max(0, sum(each.values()) - named[fact]) for fact, each in stated.items())
    named_apart = {
        each.name for each in links if each.fact not in stated and kinds & {*map(term, told(each.fact).words)}
    }
    return len(names) + max(0, unnamed - len(named_apart))


def _counts_others(fact: Fact, stated: Counts) -> bool:
    """Whether it says "more", or it and each other fact have a word of their own, such as a place."""
    if lexicon.ADDS.search(told(fact).plain) or told(fact).has_any(_MORE):
        return True
    pairs = (pair for other in stated if other != fact for pair in ((fact, other), (other, fact)))
    return all(any(not word.is_value for word in unexplained(one.text, two.text)) for one, two in pairs)


def _whose(role: Token, fact: Fact, reading: Reading) -> str:
    """Returns the subject, if it is someone other than the speaker."""
    subjects = [each for each in reading.subjects if not mentions(each, role)]
    is_someone = any(word.is_someone for each in subjects for word in parse(each).content)
    return " ".join(subjects) if is_someone or not told(fact).is_in_first_person else ""


def _endings(links: Sequence[Link], role: Token, inquiry: Inquiry) -> list[Fact]:
    """Returns the facts that say that one of them is gone."""
    words = [role, *(each for link in links for each in parse(link.name).content)]
    return [
        fact
        for fact, reading in inquiry.mentioning(words).items()
        if (reading.mode == "ended" or reading.old_values)
        and chance(reading, (*INTRODUCTIONS, inquiry.reading.attribute)) > 0.4
    ]


def _is_ended_by(link: Link, ending: Fact, inquiry: Inquiry) -> bool:
    reading, order = inquiry.known[ending], [*inquiry.known]
    named = reading.old_values or (*reading.subjects, *reading.values)
    is_named = any(is_same_person(link.name, each) for each in named)
    return is_named and order.index(ending) > order.index(link.fact)
