"""Answers with everyone or everything of a kind, or with how many there are: clients, children, allergies."""

from collections.abc import Sequence

from gateway.nlp import lexicon, locales
from gateway.nlp.combining.amounts import PERIODS, amounts_in
from gateway.nlp.combining.inquiry import (
    Answer,
    Inquiry,
    Known,
    chance,
    holds,
    is_a,
    mentions,
    term,
    told,
    unexplained,
)
from gateway.nlp.combining.leads import sure_values
from gateway.nlp.combining.links import (
    INTRODUCTIONS,
    Link,
    is_same_person,
    links_for,
    may_be_one_of,
    other_names,
    owner_of,
    short_name,
)
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import Reading
from layers.fact import Fact

MOST_READ = 12  # facts that the reader judges one by one
# Every fact with one of these attributes belongs in the answer. For the next ones, the reader decides.
_ALL_COUNT = ("allergy", "medicine", "condition", "language", "project", "pet", "client", "vehicle")
_SOME_COUNT = ("likes", "dislikes", "hobby", "diet", "tool", "owns", "studies")
_GENERAL = locales.synonyms("combining.general")  # a word for everything with an attribute, such as "pets"
_ONE = lexicon.INDEFINITES | {"one", "another", "otro", "otra"}
_SIMILAR_ALLERGEN = 0.55


def of_a_role(inquiry: Inquiry) -> Answer | None:
    """Answers "who are my clients?" and "how many kids does Ana have?"."""
    is_count = inquiry.wants("count") or inquiry.says("how_many")
    plurals = [
        each for each in inquiry.topic if _is_plural(each) and not mentions(" ".join(inquiry.reading.values), each)
    ]
    plurals = [each for each in plurals if each.word not in PERIODS]
    if not (is_count or inquiry.wants("all") or chance(inquiry.reading, INTRODUCTIONS) > 0.6):
        return None
    answers = [answer for role in plurals[:3] if (answer := _holders(role, inquiry, is_count=is_count))]
    return next((each for each in answers if each.facts), answers[0] if answers else None)


def _holders(role: Token, inquiry: Inquiry, *, is_count: bool) -> Answer | None:
    rest = [each for each in inquiry.topic if each != role]
    links, stated = _members(role, inquiry), _stated_counts(role, inquiry) if is_count else {}
    owner = " ".join(each.bare for each in rest)
    owners = [owner, *other_names(owner, inquiry)] if owner else []

    def fits(fact: Fact, whose: str) -> bool:
        if whose:
            is_of_a_group = len(rest) == 1 and rest[0].kind == "person" and _is_plural(rest[0]) and not is_count
            return any(is_same_person(whose, each) for each in owners) or (
                is_of_a_group and may_be_one_of(whose, rest[0], inquiry)
            )
        return all(mentions(fact.text, each) and not each.is_someone for each in rest)

    links = [each for each in links if fits(each.fact, each.owner)]
    stated = {fact: each for fact, each in stated.items() if fits(fact, _whose(role, fact, inquiry.known[fact]))}
    if not (links or stated):
        is_mentioned = any(all(mentions(fact.text, e) for e in rest) for fact in inquiry.mentioning([role]))
        return (
            Answer()
            if is_count
            and role.kind == "person"
            and not (is_mentioned or inquiry.reading.values)
            and chance(inquiry.reading, ("relative",)) > 0.8
            else None
        )
    endings = _endings([each.name for each in links], role, inquiry)
    lost = [each for each in links if any(_is_ended_by(each.name, each.fact, fact, inquiry) for fact in endings)]
    links = [each for each in links if not any(is_same_person(each.name, other.name) for other in lost)]
    facts = [*dict.fromkeys([*stated, *(each.fact for each in links)])]
    names = _distinct([each.name for each in links])
    if not facts or (stated and endings):
        return Answer([*facts, *endings])
    if not is_count:
        unnamed = [
            fact for fact in _stated_counts(role, inquiry) if fits(fact, _whose(role, fact, inquiry.known[fact]))
        ]
        others = [fact for fact in (*unnamed, *_of_the_attribute(role, inquiry, rest)) if fact not in facts]
        is_whole = not others and not any(each.fact in facts for each in lost)
        return Answer([*facts, *others, *(() if is_whole else endings)], inquiry.lead(*names) if is_whole else "")
    if not (count := _count(role, links, stated)):
        return Answer(facts)
    if count == len(names):
        return Answer(facts, inquiry.say("count_of", count=count, names=inquiry.listed(names)))
    return Answer(facts, inquiry.say("total" if len(stated) > 1 else "value", value=count))


def with_a_value(inquiry: Inquiry) -> Answer | None:
    """Answers "who is vegetarian?" and "how many people do I know in Leeds?"."""
    asked = inquiry.reading
    if not (inquiry.says("who") or inquiry.wants("all", "count")) or not inquiry.topic:
        return None
    groups = [each for each in inquiry.topic if each.kind == "person" and _is_plural(each)]
    words = [each for each in inquiry.topic if each not in groups]
    values = [each for each in words if mentions(" ".join(asked.values), each)]
    if not (inquiry.says("who") or groups or inquiry.says("people")) or any(each.kind == "person" for each in words):
        return None
    is_allergy = chance(asked, ("allergy",)) > 0.5
    found = {
        fact: reading
        for fact, reading in (inquiry.having("allergy") if is_allergy else inquiry.mentioning(words)).items()
        if holds(reading) and (is_allergy or told(fact).is_negated == inquiry.said.is_negated)
        if all(mentions(fact.text, each) for each in words)
        or (is_allergy and not values)
        or (values and all(mentions(fact.text, e) for e in values) and reading.shares_attribute(asked) > 0.3)
        if not groups or _is_about(reading, groups[0].bare, inquiry)
    }
    alike = [fact for fact in inquiry.having("allergy") if is_allergy and _has_a_like_allergen(fact, values, inquiry)]
    facts = [*dict.fromkeys([*found, *alike])]
    if len(facts) < 2 and not (is_allergy and facts):
        return None
    names = _distinct([" ".join(each.subjects) for each in found.values()])
    is_sure = all(each.subjects and not unexplained(" ".join(each.subjects), *names) for each in found.values())
    is_sure &= is_allergy or not any(
        unexplained(" ".join(each.values), inquiry.text) for each in found.values() if chance(each, INTRODUCTIONS) > 0.7
    )
    is_sure &= not any(mentions(name, each) for name in names for each in words)
    if not is_sure or len(facts) > len(found) or (is_allergy and any(told(fact).is_negated for fact in facts)):
        return Answer(facts)
    names = [*map(short_name, names)]
    counted = inquiry.say("count_of", count=len(names), names=inquiry.listed(names))
    return Answer(facts, counted if inquiry.wants("count") else inquiry.lead(*names))


def of_an_attribute(inquiry: Inquiry) -> Answer | None:
    """Answers "what is Leo allergic to?" with every allergy of his, in however many messages they were given."""
    asked = inquiry.reading
    attribute = asked.attribute
    if attribute not in (*_ALL_COUNT, *_SOME_COUNT) or chance(asked, (attribute,)) < 0.5 or inquiry.says("details"):
        return None
    subject = " ".join(asked.subjects) or " ".join(each.bare for each in inquiry.topic if each.kind == "person")
    narrowing = [
        each
        for each in unexplained(inquiry.text, subject, *asked.labels)
        if each.word not in _GENERAL and each.word not in lexicon.VERBS
    ]
    is_general = not narrowing and not asked.values and inquiry.wants("all", "count", "ask", "yesno")
    if not (
        is_general if attribute in ("allergy", "medicine") else inquiry.wants("all", "count", "ask") and is_general
    ):
        return None
    is_anyones = not subject and not inquiry.said.is_in_first_person and inquiry.wants("all")
    theirs = {
        f: each for f, each in inquiry.having(attribute).items() if is_anyones or _is_about(each, subject, inquiry)
    }
    if not theirs:
        return None
    chosen = [*inquiry.choose(inquiry.text, theirs)]
    is_plain = attribute == "allergy" or any(_GENERAL.get(each.word) == attribute for each in inquiry.topic)
    is_plain |= attribute in ("likes", "dislikes", "medicine") and not unexplained(
        inquiry.text, subject, *(e.word for e in inquiry.topic if e.word in lexicon.VERBS)
    )
    if not (is_plain or (chosen and attribute in _ALL_COUNT and inquiry.wants("all", "count"))):
        others = [fact for fact in theirs if fact not in chosen]
        fitting = [fact for fact in others[:MOST_READ] if inquiry.choose(inquiry.text, {fact: theirs[fact]})]
        theirs = {fact: theirs[fact] for fact in (*chosen, *fitting, *others[MOST_READ:])} if chosen else {}
        if len(theirs) < 2:
            return None
    current = [fact for fact in dict.fromkeys([*chosen, *theirs]) if holds(theirs[fact])]
    endings = [fact for fact in theirs if fact not in current]
    endings = [each for each in endings if not current or any(_undoes(theirs[each], fact) for fact in current)]
    current += _cut_from(current, inquiry)
    values = [sure_values(fact, inquiry, subject) if fact in theirs else [] for fact in current]
    owners = _distinct([" ".join(inquiry.known[fact].subjects) for fact in current])
    is_one_person = not is_anyones and not any(e.kind == "person" and _is_plural(e) for e in parse(subject).content)
    is_one_person &= len(owners) < 2 or len(other_names(subject, inquiry)) < 2
    if endings or not (values and all(values)) or not is_one_person or inquiry.wants("yesno"):
        return Answer([*current, *endings])
    names = _distinct([value for each in values for value in each])
    counted = inquiry.say("count_of", count=len(names), names=inquiry.listed(names))
    return Answer(current, counted if inquiry.wants("count") else inquiry.lead(*names))


def _cut_from(facts: Sequence[Fact], inquiry: Inquiry) -> list[Fact]:
    """Returns the bare values that were saved apart from these facts, though they came in the same message."""
    messages = {source.message_id for fact in facts for source in fact.sources} - {""}
    return [
        fact
        for fact, reading in inquiry.known.items()
        if not (reading.subjects or reading.labels) and any(each.message_id in messages for each in fact.sources)
        if fact not in facts and told(fact).verb_at is None
    ]


def other_allergies(fact: Fact, inquiry: Inquiry) -> list[Fact]:
    """Returns all the allergies of the person whose allergy this is, if the question does not name its allergen."""
    allergies = inquiry.having("allergy")
    if fact not in allergies or not unexplained(" ".join(allergies[fact].values), inquiry.text):
        return []
    subject = " ".join(allergies[fact].subjects)
    return [other for other, each in allergies.items() if holds(each) and _is_about(each, subject, inquiry)]


def _members(role: Token, inquiry: Inquiry) -> list[Link]:
    """Returns who has the role. "Pets" also covers each kind of animal that a fact about a pet names."""
    labels = (each for reading in _general(role, inquiry).values() for each in parse(" ".join(reading.labels)).content)
    roles = {term(each.word): each for each in (role, *labels)}
    links = [link for each in roles.values() for link in links_for(each, inquiry)]
    order = {fact: place for place, fact in enumerate(inquiry.known)}
    return sorted(dict.fromkeys(links), key=lambda each: order[each.fact])


def _general(role: Token, inquiry: Inquiry) -> Known:
    return inquiry.having(_GENERAL[role.word]) if _GENERAL.get(role.word) in INTRODUCTIONS else {}


def _of_the_attribute(role: Token, inquiry: Inquiry, rest: Sequence[Token]) -> list[Fact]:
    return [fact for fact, each in _general(role, inquiry).items() if holds(each) and not (each.subjects or rest)]


def _stated_counts(role: Token, inquiry: Inquiry) -> dict[Fact, dict[str, int]]:
    """Returns the numbers that facts give for each kind in the role: "two sons and a daughter", "14 vacas"."""
    counts: dict[Fact, dict[str, int]] = {}
    general = _general(role, inquiry)
    for fact, reading in {**inquiry.mentioning([role]), **general}.items():
        tokens = told(fact).tokens
        for number, *after in zip(tokens, tokens[1:], [*tokens[2:], tokens[-1]], strict=False):
            is_one = number.word in _ONE and chance(reading, (*INTRODUCTIONS, "vehicle", "owns")) > 0.5
            is_count = number.kind == "number" and number.key.isdigit() and bool(amounts_in(f"{number.typed}"))
            nouns = [each for each in after if is_a(each, role)] or after[: fact in general]
            if (is_one or is_count) and nouns and after[0].kind != "empty" and holds(reading):
                counts.setdefault(fact, {})[term(nouns[0].word)] = 1 if is_one else int(number.key)
    return {fact: each for fact, each in counts.items() if not told(fact).is_negated}


def _count(role: Token, links: Sequence[Link], stated: dict[Fact, dict[str, int]]) -> int:
    """Returns how many there are, or 0 if the same ones may have been counted twice."""
    named = {fact: len(_distinct([each.name for each in links if each.fact == fact])) for fact in stated}
    whole = [each[term(role.word)] for each in stated.values() if term(role.word) in each]
    if whole and term(role.word) in lexicon.BROADER:  # "three kids" includes "a son"
        return max(whole[-1], len(_distinct([each.name for each in links]))) if len({*whole}) == 1 else 0
    if len(stated) > 1 and not all(_adds_to_the_others(fact, stated) or named[fact] for fact in [*stated][1:]):
        return 0
    kinds = {kind for each in stated.values() for kind in each}
    unnamed = sum(max(0, sum(each.values()) - named[fact]) for fact, each in stated.items())
    named_later = [each for each in links if each.fact not in stated and kinds & {*map(term, told(each.fact).words)}]
    return len(_distinct([each.name for each in links])) + max(
        0, unnamed - len(_distinct([e.name for e in named_later]))
    )


def _adds_to_the_others(fact: Fact, stated: dict[Fact, dict[str, int]]) -> bool:
    """Whether it counts other ones than each other fact does, since both have a word of their own, such as a place."""
    return (
        bool(lexicon.ADDS.search(told(fact).plain))
        or told(fact).has_any({"more", "mas"})
        or all(
            any(not word.is_value for word in unexplained(one.text, two.text))
            for other in stated
            if other != fact
            for one, two in ((fact, other), (other, fact))
        )
    )


def _whose(role: Token, fact: Fact, reading: Reading) -> str:
    """Returns the subject, if it is someone other than the speaker."""
    subjects = [each for each in reading.subjects if not mentions(each, role)]
    is_someone = any(word.is_someone for each in subjects for word in parse(each).content)
    return " ".join(subjects) if is_someone or not told(fact).is_in_first_person else ""


def _endings(names: Sequence[str], role: Token, inquiry: Inquiry) -> list[Fact]:
    """Returns the facts that say that one of them is gone."""
    words = [role, *(each for name in names for each in parse(name).content)]
    return [
        fact
        for fact, reading in inquiry.mentioning(words).items()
        if reading.mode == "ended" and chance(reading, (*INTRODUCTIONS, inquiry.reading.attribute)) > 0.4
    ]


def _is_ended_by(name: str, fact: Fact, ending: Fact, inquiry: Inquiry) -> bool:
    reading, order = inquiry.known[ending], [*inquiry.known]
    is_named = any(is_same_person(name, each) for each in (*reading.old_values, *reading.subjects, *reading.values))
    return is_named and order.index(ending) > order.index(fact)


def _undoes(ending: Reading, fact: Fact) -> bool:
    return any(mentions(fact.text, each) for each in parse(" ".join(ending.old_values + ending.values)).content)


def _is_about(reading: Reading, subject: str, inquiry: Inquiry) -> bool:
    """Whether the fact is about the subject, by any name, or about one of them. No subject means the speaker."""
    if not (subject and reading.subjects):
        return not (subject or reading.subjects)
    theirs, words = " ".join(reading.subjects), parse(subject).content
    if len(words) == 1 and words[0].kind == "person" and _is_plural(words[0]):
        return may_be_one_of(theirs, words[0], inquiry)
    tokens = parse(theirs).tokens
    if any(each.kind == "person" and owner_of(tokens, at) for at, each in enumerate(tokens)) and len(words) == 1:
        return False
    is_included = len(words) == 1 and words[0].kind == "person" and mentions(theirs, words[0])
    return is_included or any(is_same_person(theirs, each) for each in (subject, *other_names(subject, inquiry)))


def _has_a_like_allergen(fact: Fact, values: Sequence[Token], inquiry: Inquiry) -> bool:
    """Whoever asks who cannot have nuts should also hear of an allergy to peanuts or cashews."""
    return any(
        asked.word.removesuffix("s") in each.lower() or inquiry.nlp.similarity(asked.bare, each) > _SIMILAR_ALLERGEN
        for asked in values
        for each in inquiry.known[fact].values
    )


def _is_plural(word: Token) -> bool:
    return word.word in ("children", "grandchildren") or (word.word.endswith("s") and not word.is_value)


def _distinct(names: Sequence[str]) -> list[str]:
    """Leaves out a name that is a shorter form of another, or a repeat."""
    kept: list[str] = []
    for name in names:
        if not any(name == each or is_same_person(name, each) for each in kept):
            kept.append(name)
    return kept
