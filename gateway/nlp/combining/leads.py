"""Picks the words of one fact that answer the question, or a yes or a no. When in doubt there is no lead."""

import re

from gateway.nlp import lexicon, locales
from gateway.nlp.combining.inquiry import Inquiry, holds, mentions, told, unexplained
from gateway.nlp.combining.names import (
    person_in,
)
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import chance
from layers.fact import Fact

# The attributes of which a person can have several values.
SEVERAL = (
    "allergy",
    "medicine",
    "condition",
    "language",
    "project",
    "likes",
    "dislikes",
    "hobby",
    "diet",
    "tool",
    "owns",
)
_ONE_OF_A_KIND = ("phone", "email", "home", "birthday", "origin", "hours")  # other words for these mean the same
_SURE = 0.85
_CONTRASTS = locales.words("combining.contrasts")
_TIMES = ("birthday", "anniversary", "event", "deadline", "last", "routine", "hours", "history")
_PLACES = ("home", "whereabouts", "kept", "place", "origin", "employer", "school", "provider")


def lead_for(fact: Fact, inquiry: Inquiry) -> str:
    if fact not in inquiry.known or fact.doubts or told(fact).has_any(_CONTRASTS):
        return ""
    if inquiry.wants("yesno"):
        return _yes_or_no(fact, inquiry)
    reading, values = inquiry.known[fact], sure_values(fact, inquiry)
    if reading.attribute in SEVERAL or (
        inquiry.wants("all") and len(values) == 1
    ):  # one value would look like all of them
        return ""
    if not (inquiry.wants("ask", "all") and values) or reading.shares_attribute(inquiry.reading) < 0.3:
        return ""
    if unexplained(inquiry.text, fact.text) and unexplained(" ".join(reading.subjects), inquiry.text):
        return ""  # each names something that the other does not
    unmet = [e for e in unexplained(inquiry.text, fact.text, *inquiry.reading.subjects) if e.word not in lexicon.VERBS]
    if unmet and chance(reading, _ONE_OF_A_KIND) < _SURE:
        return ""
    has_number = any(each.is_value for each in parse(values[0]).content)
    is_of_the_kind = (
        not (inquiry.says("who") and has_number)
        and (has_number or not inquiry.said.has_any({"much", "many", "cuanto", "cuanta", "cuantos", "cuantas"}))
        and (not inquiry.says("when") or (has_number and chance(reading, _TIMES) > 0.5 and _is_a_time(values[0])))
        and (not inquiry.says("where") or chance(reading, _PLACES) > 0.5)
        and not inquiry.says("why")
    )
    return inquiry.lead(*values) if is_of_the_kind and (len(values) == 1 or inquiry.wants("all")) else ""


def sure_values(fact: Fact, inquiry: Inquiry, subject: str = "") -> list[str]:
    """Returns the fact's values, if the tagger is sure of them and the fact says nothing that limits them."""
    reading, said = inquiry.known[fact], told(fact)
    values = [each for each in reading.values if unexplained(each, inquiry.text, subject)]
    spans = inquiry.nlp.tagger.tag(said.text).spans("reading")
    is_plain = holds(reading) and reading.mode != "once" and not (said.is_negated or reading.periods or fact.doubts)
    others = unexplained(said.text, inquiry.text, *values, *reading.subjects, *reading.labels, *reading.old_values)
    is_sure = all(each.chance > _SURE for each in spans if each.kind == "value") and said.text == fact.text
    is_alone = not any(parse(each).has_any(lexicon.POSSESSIVES | lexicon.SELF) for each in values)
    return (
        values
        if is_plain and is_sure and is_alone and not others and all(_is_whole(e, said.text) for e in values)
        else []
    )


def _is_whole(value: str, text: str) -> bool:
    """False if the span cuts a name or a number short, or ends in a word such as "of"."""
    before, _, after = text.partition(value)
    is_cut = re.match(r" [A-Z\d]", after) or re.search(r"\d $|\w [A-Z]\w+ $", before)
    return not is_cut and bool(parse(value).tokens) and parse(value).words[-1] not in lexicon.PREPOSITIONS


def _is_a_time(value: str) -> bool:
    return bool(re.search(r"\d:\d|[ap]m\b|\b(?:19|20)\d\d\b", value)) or any(
        each.kind in ("month", "weekday") for each in parse(value).content
    )


def _yes_or_no(fact: Fact, inquiry: Inquiry) -> str:
    """Says yes or no only if the fact uses the question's own words, of the same person."""
    reading, said, asked = inquiry.known[fact], told(fact), inquiry.reading
    is_same_subject = person_in(" ".join(reading.subjects)) == person_in(" ".join(asked.subjects))
    if inquiry.said.is_negated or not is_same_subject or inquiry.said.has_any({"or", "o"}) or not inquiry.topic:
        return ""
    if not (inquiry.said.opens_with(lexicon.AUXILIARIES) or (inquiry.said.language == "es" and inquiry.topic[1:])):
        return ""
    is_plain = holds(reading) and not (said.is_negated or reading.periods or reading.qualifiers)
    if inquiry.says("can") and chance(reading, ("allergy", "diet", "condition", "medicine")) > 0.2:
        allergens = parse(" ".join(asked.values)).content
        is_allergen = bool(allergens) and all(mentions(" ".join(reading.values), each) for each in allergens)
        return inquiry.phrase("no") if is_plain and is_allergen and chance(reading, ("allergy",)) > _SURE else ""
    has_every_word = not unexplained(inquiry.text, said.text)
    if has_every_word and not unexplained(said.text, inquiry.text) and said.is_negated and not reading.periods:
        return inquiry.phrase("no")
    if has_every_word and is_plain and not unexplained(said.text, inquiry.text, *reading.values):
        return inquiry.phrase("yes") if reading.shares_attribute(asked) > 0.5 else ""
    is_over = reading.modes.get("ended", 0) > _SURE and bool(reading.old_values) and not reading.values
    is_the_same = not unexplained(" ".join(reading.old_values), inquiry.text) and asked.attribute != "allergy"
    return inquiry.phrase("no") if is_over and is_the_same and inquiry.says("still") else ""
