"""Tries each way of combining facts on a question, and finds the later facts that bear on a single one."""

from itertools import dropwhile

from gateway.nlp.combining.ages import about_ages
from gateway.nlp.combining.debts import about_debts
from gateway.nlp.combining.durations import soonest, until_or_since
from gateway.nlp.combining.groups import of_an_attribute, with_a_value
from gateway.nlp.combining.inquiry import Answer, Inquiry, holds, unexplained
from gateway.nlp.combining.names import person_in
from gateway.nlp.combining.roles import of_a_role
from gateway.nlp.combining.sums import summed
from layers.fact import Fact

# Each returns None if the question is not of its kind, and an empty answer if it is and nothing is known.
WAYS = (until_or_since, about_debts, about_ages, soonest, of_a_role, summed, with_a_value, of_an_attribute)
_ONE_AT_A_TIME = ("whereabouts", "last", "hours", "home", "kept", "rate", "cost", "income", "employer", "occupation")


def worked_out(inquiry: Inquiry) -> Answer | None:
    """Returns a list, a count, a sum, an age or a time, if the question asks for one."""
    return next((answer for way in WAYS if (answer := way(inquiry)) is not None), None)


def word_for_word(inquiry: Inquiry) -> list[Fact]:
    """Returns the newest fact that has the question's attribute, its subject and all of its words."""
    asked = inquiry.reading
    return [
        fact
        for fact, reading in inquiry.mentioning(inquiry.topic[:1]).items()
        if reading.shares_attribute(asked) > 0.7 and not unexplained(inquiry.text, fact.text)
        if holds(reading) and person_in(" ".join(reading.subjects)) == person_in(" ".join(asked.subjects))
    ][-1:]


def changes_to(fact: Fact, inquiry: Inquiry) -> list[Fact]:
    """Returns what was said later to have changed or ended about the same thing, though both facts were kept."""
    if not (reading := inquiry.known.get(fact)):
        return []
    later = [*dropwhile(lambda each: each[0].id != fact.id, inquiry.known.items())][1:]
    return [
        other
        for other, each in reversed(later)
        if reading.attribute in _ONE_AT_A_TIME and each.shares_attribute(reading) > 0.2
        if each.mode in ("changed", "ended") or reading.attribute == "whereabouts"
        if person_in(" ".join(each.subjects)) == person_in(" ".join(reading.subjects))
        if not unexplained(" ".join(each.qualifiers + each.periods + each.old_values), fact.text, inquiry.text)
        if reading.attribute == "whereabouts" or not unexplained(" ".join(each.labels), fact.text, inquiry.text)
    ]
