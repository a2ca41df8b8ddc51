"""Tries each way of combining facts on a question, and on the question with its roles replaced by names."""

from datetime import timedelta
from itertools import dropwhile, pairwise

from gateway.nlp import lexicon
from gateway.nlp.combining.ages import about_ages
from gateway.nlp.combining.debts import about_debts
from gateway.nlp.combining.durations import soonest, until_or_since
from gateway.nlp.combining.groups import of_a_role, of_an_attribute, with_a_value
from gateway.nlp.combining.inquiry import Answer, Inquiry, Known, chance, mentions, person_in, unexplained
from gateway.nlp.combining.leads import lead_for
from gateway.nlp.combining.links import INTRODUCTIONS, Link, followed
from gateway.nlp.combining.sums import summed
from gateway.nlp.parsing.statement import parse
from layers.fact import Fact

# Each returns None if the question is not of its kind, and an empty answer if it is and nothing is known.
WAYS = (until_or_since, about_debts, about_ages, soonest, of_a_role, summed, with_a_value, of_an_attribute)
_CLOSE_ENOUGH = 0.5
_ONE_AT_A_TIME = ("whereabouts", "last", "hours", "home", "kept", "rate", "cost", "income", "employer", "occupation")
_LABELLED = ("code", "number", "detail", "cost", "role", "favourite", "event", "other")  # the attribute says too little
_SAME_TOPIC = timedelta(minutes=5)


def worked_out(inquiry: Inquiry) -> Answer | None:
    """Returns a list, a count, a sum, an age or a time, if the question asks for one."""
    return next((answer for way in WAYS if (answer := way(inquiry)) is not None), None)


def through_links(inquiry: Inquiry) -> Answer | None:
    """Answers "when is my sister's husband's birthday?" from a fact about Tom. The links come after that fact."""
    for hop, links in reversed([*followed(inquiry)]):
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


def changes_to(fact: Fact, inquiry: Inquiry) -> list[Fact]:
    """Returns what was said later to have changed or ended about the same thing, though both facts were kept."""
    if not (reading := inquiry.known.get(fact)):
        return []
    later = [*dropwhile(lambda each: each[0].id != fact.id, inquiry.known.items())][1:]
    return [
        other
        for other, each in reversed(later)
        if each.mode in ("changed", "ended")
        and each.shares_attribute(reading) > 0.3
        and reading.attribute in _ONE_AT_A_TIME
        if person_in(" ".join(each.subjects)) == person_in(" ".join(reading.subjects))
        if not unexplained(" ".join(each.qualifiers + each.periods + each.old_values), fact.text, inquiry.text)
        if reading.attribute == "whereabouts" or not unexplained(" ".join(each.labels), fact.text, inquiry.text)
    ]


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
            is_asked = reading.shares_attribute(inquiry.reading) > _CLOSE_ENOUGH
            if is_asked or any(mentions(fact.text, each) for each in rest):
                return Answer([fact, before])
    return Answer()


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
        if (rest and all(mentions(fact.text, each) for each in rest))
        or (
            reading.attribute == hop.reading.attribute
            and reading.shares_attribute(hop.reading) > 0.3
            and reading.attribute not in _LABELLED
        )
    ][:1]
