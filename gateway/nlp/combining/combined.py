"""Tries each way of combining facts on a question, and finds the later facts that bear on a single one."""

from itertools import dropwhile

from gateway.nlp import locales
from gateway.nlp.combining.ages import about_ages
from gateway.nlp.combining.debts import about_debts
from gateway.nlp.combining.durations import anniversary, soonest, until_or_since
from gateway.nlp.combining.groups import of_an_attribute, with_a_label, with_a_value
from gateway.nlp.combining.inquiry import Answer, Inquiry, holds, mentions, unexplained
from gateway.nlp.combining.names import person_in
from gateway.nlp.combining.roles import of_a_role
from gateway.nlp.combining.sums import summed
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading
from layers.fact import Fact

# Each returns None if the question is not of its kind, and an empty answer if it is and nothing is known.
WAYS = (
    until_or_since, anniversary, about_debts, about_ages, soonest,
    of_a_role, summed, with_a_value, of_an_attribute, with_a_label,
)  # fmt: skip
_LATEST = locales.words("combining.latest")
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
    return [
        other
        for other, each in reversed(_later(fact, inquiry).items())
        if not unexplained(" ".join(each.qualifiers + each.periods + each.old_values), fact.text, inquiry.text)
        if _updates(each, reading, fact, inquiry) or _restates(other, each, reading, inquiry)
    ]


def additions_to(fact: Fact, inquiry: Inquiry) -> list[Fact]:
    """Returns what was added later with an "also" or an "another", about the same person and the same thing."""
    if not (reading := inquiry.known.get(fact)):
        return []
    shared = [each for each in inquiry.topic if mentions(fact.text, each) and not each.is_someone]
    return [
        other
        for other, each in _later(fact, inquiry).items()
        if each.mode == "also" and (not each.subjects or _have_one_subject(each, reading))
        if shared and all(mentions(other.text, word) for word in shared)
    ]


def _later(fact: Fact, inquiry: Inquiry) -> dict[Fact, Reading]:
    return dict([*dropwhile(lambda each: each[0].id != fact.id, inquiry.known.items())][1:])


def _updates(later: Reading, reading: Reading, fact: Fact, inquiry: Inquiry) -> bool:
    if reading.attribute not in _ONE_AT_A_TIME or later.shares_attribute(reading) < 0.2:
        return False
    is_changed = later.mode in ("changed", "ended") and not unexplained(" ".join(later.labels), fact.text, inquiry.text)
    return _have_one_subject(later, reading) and (is_changed or reading.attribute == "whereabouts")


def _restates(other: Fact, later: Reading, reading: Reading, inquiry: Inquiry) -> bool:
    """Whether a later fact has the question's words, and tells of a change or of a newer measurement."""
    is_newer = later.mode == "changed" or (inquiry.says("latest") and bool(later.values))
    words = [each for each in inquiry.topic if each.word not in _LATEST]
    is_anothers = any(each.is_someone or each.has_apostrophe_s for each in parse(" ".join(later.subjects)).tokens)
    is_theirs = _have_one_subject(later, reading) or not later.subjects or (inquiry.says("latest") and not is_anothers)
    return is_newer and is_theirs and bool(words) and all(mentions(other.text, each) for each in words)


def _have_one_subject(one: Reading, other: Reading) -> bool:
    return person_in(" ".join(one.subjects)) == person_in(" ".join(other.subjects))
