"""Finds the disagreements between two members that `supersession` lets pass.

That is cautious because its result retires a fact. Between members, the result is only a question.
"""

from gateway.models.loaded import LoadedModels
from gateway.nlp import locales
from gateway.nlp.coding.decisions import supersession_of_choices
from gateway.nlp.comparing.subjects import same_subject
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading, chance, read
from layers.words import words

_CAN, _PARTS_OF_A_DAY = locales.words("viewpoint.can"), locales.words("viewpoint.parts_of_a_day")


def may_disagree(one: str, other: str, nlp: LoadedModels) -> bool:
    """Whether they give two times, tools or addresses for one thing, or one rules out an allergy."""
    if _differ_only_in_when(one, other):
        return True
    first, second = read(one, nlp), read(other, nlp)
    if first.attribute == second.attribute == "tool":
        return supersession_of_choices(one, other) in ("replaces", "unsure")
    if not (first.subjects and same_subject(first.subjects, second.subjects)):
        return False
    if first.attribute == second.attribute == "allergy":
        return _rules_out(one, first, other, second) or _rules_out(other, second, one, first)
    ours, theirs = _address_in(first), _address_in(second)
    are_for_two_cases = first.qualifiers and second.qualifiers and first.qualifiers != second.qualifiers
    return not (are_for_two_cases or ours <= theirs or theirs <= ours)


def _differ_only_in_when(one: str, other: str) -> bool:
    """True of "We deploy on Tuesdays" and "We deploy on Thursdays"."""
    first, second = parse(one), parse(other)
    ours, theirs = ([each for each in a.content if not b.has(each)] for a, b in ((first, second), (second, first)))
    are_times = all(each.kind in ("weekday", "month") or each.word in _PARTS_OF_A_DAY for each in (*ours, *theirs))
    return bool(ours and theirs) and are_times and first.is_negated == second.is_negated


def _address_in(reading: Reading) -> set[str]:
    """Returns the words of a place that has a number, or none."""
    said = {*words(" ".join(reading.values))}
    return said if chance(reading, ("place", "home", "kept")) > 0.5 and any(map(str.isdecimal, said)) else set()


def _rules_out(text: str, reading: Reading, allergy: str, stated: Reading) -> bool:
    """Both "Leo has no allergies" and "Leo can eat nuts" rule out "Leo is allergic to nuts"."""
    said, other = parse(text), parse(allergy)
    if other.is_negated or other.has_any(_CAN) or not stated.values:
        return False
    if said.is_negated:
        return reading.mode == "ended" and not (reading.values or reading.old_values)
    return said.has_any(_CAN) and any(map(said.has, parse(" ".join(stated.values)).content))
