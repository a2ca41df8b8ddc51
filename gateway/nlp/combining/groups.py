"""Answers with everyone who has a value, or with every value that someone has."""

from collections.abc import Sequence

from gateway.nlp import lexicon
from gateway.nlp.combining.inquiry import GENERAL, Answer, Inquiry, Known, holds, mentions, told, unexplained
from gateway.nlp.combining.leads import SEVERAL, sure_values
from gateway.nlp.combining.links import INTRODUCTIONS, is_about, other_names
from gateway.nlp.combining.names import distinct_names, is_a_group, short_name
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import Reading, chance
from layers.fact import Fact

MOST_READ = 12  # facts that the reader judges one by one; any more are kept
_SIMILAR_ALLERGEN = 0.55


def with_a_value(inquiry: Inquiry) -> Answer | None:
    """Answers "who is vegetarian?" and "how many people do I know in Leeds?"."""
    groups = [each for each in inquiry.topic if is_a_group(each)]
    words = [each for each in inquiry.topic if each not in groups]
    is_of_people = inquiry.says("who") or (
        inquiry.wants("all", "count", "yesno") and (groups or inquiry.says("people"))
    )
    if not (words and is_of_people) or any(each.kind == "person" for each in words):
        return None
    is_allergy = chance(inquiry.reading, ("allergy",)) > 0.5
    sure, alike = _allergic_to(words, inquiry) if is_allergy else (_having(words, inquiry), [])
    facts = [fact for fact in (*sure, *alike) if not groups or is_about(inquiry.known[fact], groups[0].bare, inquiry)]
    if len(facts) < 2 and not (is_allergy and facts):
        return None
    names = [_who(inquiry.known[fact], words, inquiry) for fact in facts]
    return Answer(facts, inquiry.counted(distinct_names(names)) if all(names) and not alike else "")


def of_an_attribute(inquiry: Inquiry) -> Answer | None:
    """Answers "what is Leo allergic to?" with every allergy of his, in however many messages they were given."""
    asked = inquiry.reading
    if (
        asked.attribute not in (*SEVERAL, "pet", "client", "vehicle")
        or chance(asked, [asked.attribute]) < 0.5
        or inquiry.says("details")
    ):
        return None
    subject = " ".join(asked.subjects) or " ".join(each.bare for each in inquiry.topic if each.kind == "person")
    nouns = [e for e in unexplained(inquiry.text, subject) if e.word not in GENERAL and e.word not in lexicon.VERBS]
    if asked.values or not all(mentions(" ".join(asked.labels), each) for each in nouns) or inquiry.wants_the_most:
        return None
    is_anyones = not subject and not inquiry.said.is_in_first_person and inquiry.wants("all")
    having = inquiry.having(asked.attribute)
    theirs = {fact: each for fact, each in having.items() if is_anyones or is_about(each, subject, inquiry)}
    if not (facts := _wanted(theirs, inquiry, is_narrowed=bool(nouns))):
        return None
    current = [fact for fact in facts if holds(theirs[fact])]
    endings = [fact for fact in facts if fact not in current and (not current or _undoes(theirs[fact], current))]
    apart, values = _cut_from(current, inquiry), [sure_values(fact, inquiry, subject) for fact in current]
    is_one_person = not (
        is_anyones or any(map(is_a_group, parse(subject).content)) or other_names(subject, inquiry)[1:]
    )
    is_whole = is_one_person and values and all(values) and not (apart or endings or inquiry.wants("yesno"))
    lead = inquiry.counted(distinct_names(value for each in values for value in each)) if is_whole else ""
    return Answer([*current, *apart, *endings], lead)


def with_a_label(inquiry: Inquiry) -> Answer | None:
    """Answers "tell me everything I take" by the word itself, when the attribute is misread."""
    subject = " ".join(inquiry.reading.subjects)
    words = unexplained(" ".join(each.bare for each in inquiry.topic), subject)
    facts = [
        fact
        for fact, each in (inquiry.mentioning(words) if inquiry.wants("all") else {}).items()
        if all(mentions(" ".join(each.labels), word) for word in words) and holds(each)
        if is_about(each, subject, inquiry) and told(fact).is_negated == inquiry.said.is_negated
    ]
    return Answer(facts) if facts[1:] else None


def other_allergies(fact: Fact, inquiry: Inquiry) -> list[Fact]:
    """Returns all the allergies of the person whose allergy this is, if the question does not name its allergen."""
    allergies = inquiry.having("allergy")
    if fact not in allergies or not unexplained(" ".join(allergies[fact].values), inquiry.text):
        return []
    subject = " ".join(allergies[fact].subjects)
    return [other for other, each in allergies.items() if holds(each) and is_about(each, subject, inquiry)]


def _having(words: Sequence[Token], inquiry: Inquiry) -> list[Fact]:
    """Returns the facts that have all of the words, or the question's attribute and its value."""
    asked = inquiry.reading
    values = [each for each in words if mentions(" ".join(asked.values), each)]
    return [
        fact
        for fact, reading in inquiry.mentioning(words).items()
        if reading.mode not in ("ended", "maybe") and not lexicon.FORMER.search(told(fact).plain)
        if told(fact).is_negated == inquiry.said.is_negated
        if all(mentions(fact.text, e) for e in (values if values and reading.shares_attribute(asked) > 0.3 else words))
    ]


def _allergic_to(words: Sequence[Token], inquiry: Inquiry) -> tuple[list[Fact], list[Fact]]:
    """Returns the allergies to these things, and those that may be: to peanuts or cashews, for "nuts"."""
    things = [each for each in words if each.word not in GENERAL and each.word not in lexicon.VERBS]
    named = [each for each in things if mentions(" ".join(inquiry.reading.values), each)] or things
    allergies = {fact: each for fact, each in inquiry.having("allergy").items() if holds(each)}
    sure = [fact for fact in allergies if all(mentions(fact.text, e) for e in named) and not told(fact).is_negated]
    return sure, [
        fact
        for fact, reading in allergies.items()
        if fact not in sure
        and (not inquiry.reading.values or any(_are_alike(e, v, inquiry) for e in named for v in reading.values))
    ]


def _are_alike(asked: Token, allergen: str, inquiry: Inquiry) -> bool:
    is_within = asked.word.removesuffix("s") in allergen.lower()
    return is_within or inquiry.nlp.similarity(asked.bare, allergen) > _SIMILAR_ALLERGEN


def _who(reading: Reading, words: Sequence[Token], inquiry: Inquiry) -> str:
    """Returns the fact's subject, or "" if the one asked for may be its value, as in "Mia's teacher is Mr Cole"."""
    subject = " ".join(reading.subjects)
    names_another = chance(reading, INTRODUCTIONS) > 0.7 and unexplained(" ".join(reading.values), inquiry.text)
    return (
        ""
        if names_another or not holds(reading) or any(mentions(subject, each) for each in words)
        else short_name(subject)
    )


def _wanted(theirs: Known, inquiry: Inquiry, *, is_narrowed: bool) -> list[Fact]:
    """Returns them all, best first, unless the question asks for some sort, as "what sports?" does of hobbies."""
    attribute, chosen = inquiry.reading.attribute, inquiry.choose(inquiry.text, theirs) if theirs else []
    is_general = attribute in ("likes", "dislikes", "medicine") or any(
        GENERAL.get(e.word) == attribute for e in inquiry.topic
    )
    if attribute == "allergy" or (is_general and not is_narrowed):
        return [*dict.fromkeys([*chosen, *theirs])]
    others = [fact for fact in theirs if chosen and fact not in chosen]
    fitting = [fact for fact in others[:MOST_READ] if inquiry.choose(inquiry.text, {fact: theirs[fact]})]
    return [*chosen, *fitting, *others[MOST_READ:]] if fitting and not inquiry.wants("yesno") else []


def _cut_from(facts: Sequence[Fact], inquiry: Inquiry) -> list[Fact]:
    """Returns the bare values that were saved apart from these facts, though they came in the same message."""
    messages = {source.message_id for fact in facts for source in fact.sources} - {""}
    return [
        fact
        for fact, reading in inquiry.known.items()
        if not (reading.subjects or reading.labels) and any(each.message_id in messages for each in fact.sources)
        if fact not in facts and told(fact).verb_at is None
    ]


def _undoes(ending: Reading, facts: Sequence[Fact]) -> bool:
    words = parse(" ".join(ending.old_values + ending.values)).content
    return any(mentions(fact.text, each) for fact in facts for each in words)
