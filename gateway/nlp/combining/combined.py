"""Tries each way of combining facts on a question, and on the question with its roles replaced by names."""

from gateway.nlp.combining.ages import about_ages
from gateway.nlp.combining.debts import about_debts
from gateway.nlp.combining.durations import soonest, until_or_since
from gateway.nlp.combining.groups import of_a_role, of_an_attribute, with_a_value
from gateway.nlp.combining.inquiry import Answer, Inquiry, Known, mentions, person_in, unexplained
from gateway.nlp.combining.leads import lead_for
from gateway.nlp.combining.links import Link, followed
from gateway.nlp.combining.sums import summed
from layers.fact import Fact

# Each returns None if the question is not of its kind, and an empty answer if it is and nothing is known.
WAYS = (until_or_since, about_debts, about_ages, soonest, of_a_role, summed, with_a_value, of_an_attribute)
_CLOSE_ENOUGH = 0.5


def worked_out(inquiry: Inquiry) -> Answer | None:
    """Returns a list, a count, a sum, an age or a time, if the question asks for one."""
    return next((answer for way in WAYS if (answer := way(inquiry)) is not None), None)


def through_links(inquiry: Inquiry) -> Answer | None:
    """Answers "when is my sister's husband's birthday?" from a fact about Tom. The links come after that fact."""
    for hop, links in reversed([*followed(inquiry)]):
        if not unexplained(hop.text, links[-1].name):  # "who is my sister's husband?"
            return (
                Answer([each.fact for each in reversed(links)], lead_for(links[-1].fact, inquiry))
                if links[1:]
                else None
            )
        answer = worked_out(hop) or _chosen(hop, links)
        if answer.facts:
            return answer._replace(facts=[*answer.facts, *(each.fact for each in reversed(links))])
    return None


def _chosen(hop: Inquiry, links: list[Link]) -> Answer:
    name, linking = person_in(links[-1].name), {each.fact for each in links}
    theirs = hop.mentioning([each for each in hop.topic if person_in(each.bare) & name])
    theirs = {fact: each for fact, each in theirs.items() if fact not in linking and person_in(fact.text) & name}
    facts = hop.choose(hop.text, theirs) or _by_words(hop, theirs, links[-1].name)
    return Answer(facts, lead_for(facts[0], hop) if len(facts) == 1 else "")


def _by_words(hop: Inquiry, theirs: Known, name: str) -> list[Fact]:
    """The name is certain, so a fact that shares the rest of the question, or its attribute, is taken as the answer."""
    rest = unexplained(hop.text, name)
    return [
        fact
        for fact, reading in theirs.items()
        if all(mentions(fact.text, each) for each in rest) or reading.shares_attribute(hop.reading) > _CLOSE_ENOUGH
    ][:1]
