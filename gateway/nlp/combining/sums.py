"""Adds up, compares and multiplies the amounts in facts: bills, rates, savings and measurements."""

import re
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from gateway.nlp import lexicon, locales
from gateway.nlp.combining.amounts import (
    MEASURES,
    PERIODS,
    Amount,
    amount_of,
    amounts_in,
    are_comparable,
    period_in,
    totals,
)
from gateway.nlp.combining.debts import DEBTS
from gateway.nlp.combining.inquiry import Answer, Inquiry, holds, mentions, told
from gateway.nlp.combining.names import is_a_group, is_plural
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import chance
from layers.fact import Fact

_MONEY = ("cost", "rate", "income", "savings")
_AND = frozenset(["and", "y", "e", "plus"])
_SPENDING = locales.words("combining.spending")
_BOUGHT = locales.words("combining.bought")
_NOT_AMOUNTS = (*DEBTS, "phone", "code", "number", "age", "birthday", "event", "deadline", "home", "medicine")


def summed(inquiry: Inquiry) -> Answer | None:
    """Answers "what do my bills add up to?", "what is my biggest bill?" and "how much is Netflix a year?"."""
    is_extreme = inquiry.wants_the_most or inquiry.says("difference")
    is_total = inquiry.wants("total") or inquiry.says("total")
    is_measured = inquiry.says("how_many") and inquiry.said.has_any(MEASURES.keys())
    if not (
        is_total
        or is_extreme
        or is_measured
        or chance(inquiry.reading, _MONEY) > 0.5
        or (inquiry.says("how_much") and any(each.is_value for each in inquiry.topic))
    ):
        return None
    words = [each for each in inquiry.topic if each.word not in PERIODS and not each.is_value]
    priced, period = _priced(words, inquiry), period_in(inquiry.text)
    nouns = [each for each in words if not _is_a_verb(each, inquiry)]
    named = _named(priced, nouns or words)
    if not is_extreme and (answer := _converted(named, inquiry)):
        return answer
    is_a_list = ("+" in inquiry.text or inquiry.said.has_any(_AND | {"mas"})) and _are_distinct(named, words)
    is_general = all(each.word in _SPENDING for each in nouns) or (is_plural(nouns[-1]) and not nouns[-1].is_name)
    is_of_one = any(not is_a_group(word) for each in inquiry.reading.subjects for word in parse(each).content)
    if named[1:] and (is_total or is_extreme or is_a_list or (is_measured and not period)):
        facts = named
    elif is_extreme or (is_general and (is_total or ((nouns or period) and not (named or is_of_one)))):
        facts = _of_the_kind(priced, named, inquiry)
    else:
        return None
    if len(facts) < 2:
        return None
    amounts = [amount.per(period) for fact in facts if (amount := priced[fact])]
    is_whole = len(amounts) == len(facts)
    if not amounts or (_may_conflict(facts) and not is_a_list) or (is_extreme and not is_whole):
        return Answer(facts)
    if is_extreme:
        return _compared(facts, amounts, inquiry)
    phrase = "these" if nouns and facts is not named else "total"  # which costs are "subscriptions" is not known
    phrase = phrase if is_whole and not (facts is named and _lacks_an_item(facts, inquiry)) else "part_total"
    return Answer(
        facts, inquiry.phrase(phrase, value=inquiry.listed(e.worded(inquiry.translator) for e in totals(amounts)))
    )


def _is_a_verb(word: Token, inquiry: Inquiry) -> bool:
    """Tells "rent" in "what do I rent?" from "rent" in "rent plus gym"."""
    before = inquiry.said.words[: inquiry.said.tokens.index(word)][-1:]
    is_placed = inquiry.said.language == "es" or word.word in _SPENDING or not lexicon.SELF.isdisjoint(before)
    return is_placed and word.word in lexicon.VERBS


def _may_conflict(facts: list[Fact]) -> bool:
    ids = {each.id for each in facts}
    return any(each.doubts in ids and not lexicon.ADDS.search(told(each).plain) for each in facts)


def _priced(words: list[Token], inquiry: Inquiry) -> dict[Fact, Amount | None]:
    """Returns the facts that give amounts and may be meant. The amount is None where it is unclear."""
    is_only_mine = inquiry.said.has_any({"i"}) and chance(inquiry.reading, ("income",)) > 0.5
    return {
        fact: amount_of(fact.text, reading)
        for fact, reading in inquiry.known.items()
        if chance(reading, _NOT_AMOUNTS) < 0.6 and fact.kind == "fact"
        if holds(reading) or (reading.mode == "past" and told(fact).verb_at == 0 and not period_in(fact.text))
        if reading.shares_attribute(inquiry.reading) > 0.1 or any(mentions(fact.text, each) for each in words)
        if amounts_in(fact.text) and not (is_only_mine and reading.subjects)
    }


def _named(priced: dict[Fact, Amount | None], words: list[Token]) -> list[Fact]:
    """Returns the facts that the question's words pick out. "Car insurance" does not pick "home insurance"."""
    shared = {fact: {each.key for each in words if mentions(fact.text, each)} for fact in priced}
    return [fact for fact, own in shared.items() if own and not any(own < other for other in shared.values())]


def _are_distinct(facts: list[Fact], words: list[Token]) -> bool:
    return len({frozenset(each.key for each in words if mentions(fact.text, each)) for fact in facts}) == len(facts)


def _of_the_kind(priced: dict[Fact, Amount | None], named: list[Fact], inquiry: Inquiry) -> list[Fact]:
    """Returns every cost, or the like, if the question picks out none. Purchases are not added to regular costs."""
    asked = inquiry.reading
    if named and (asked.subjects or inquiry.said.has_any(_AND)):
        return []
    facts = [
        fact
        for fact in priced
        if inquiry.known[fact].shares_attribute(asked) > 0.2
        or (period_in(fact.text) and chance(inquiry.known[fact], _MONEY) < 0.5)
    ]
    if not inquiry.wants_the_most:
        facts = [
            fact for fact in facts if told(fact).kin <= inquiry.said.kin or inquiry.known[fact].attribute == "cost"
        ]
    is_regular = any(amount and amount.period for amount in map(priced.get, facts))
    return [fact for fact in facts if not (is_regular and told(fact).has_any(_BOUGHT))]


def _lacks_an_item(facts: list[Fact], inquiry: Inquiry) -> bool:
    """Whether the question lists something, next to an "and", that no fact gives."""
    tokens, text = inquiry.said.tokens, " ".join(fact.text for fact in facts)
    joints = [at for at, each in enumerate(tokens) if each.word in (*_AND, ",")]
    sides = [side for at in joints for side in (tokens[max(0, at - 2) : at], tokens[at + 1 : at + 4])]
    items = [[each for each in side if each in inquiry.topic] for side in sides]
    return any(item and not any(mentions(text, each) for each in item) for item in items)


def _compared(facts: list[Fact], amounts: list[Amount], inquiry: Inquiry) -> Answer:
    yearly = [each.per("year") for each in amounts]
    if not are_comparable(yearly):
        return Answer(facts)
    if inquiry.says("difference") and len(facts) == 2 and are_comparable(amounts):
        [total] = totals(amounts)
        difference = replace(total, value=abs(amounts[0].value - amounts[1].value))
        return Answer(facts, inquiry.phrase("difference", value=difference.worded(inquiry.translator)))
    best = (min if inquiry.says("least") else max)(each.value for each in yearly)
    first = [fact for fact, each in zip(facts, yearly, strict=True) if each.value == best]
    reading = inquiry.known[first[0]]
    names = [name for name in (*reading.subjects, *reading.qualifiers, *reading.labels) if _is_own(name, facts)]
    return Answer(first, inquiry.lead(names[0]) if len(names) == len(first) == 1 else "")


def _is_own(name: str, facts: list[Fact]) -> bool:
    """Whether the words are in only one of the facts, and are more than a verb."""
    words = parse(name).content if parse(name).verb_at is None else ()
    return bool(words) and sum(all(mentions(fact.text, each) for each in words) for fact in facts) == 1


def _converted(facts: list[Fact], inquiry: Inquiry) -> Answer | None:
    """Gives one amount for another period, or for a number of hours, days or months."""
    pairs = ((number.key, noun.word) for number, noun in pairwise(inquiry.said.tokens) if noun.word in PERIODS)
    quantity = next(
        ((Decimal(key), PERIODS[noun]) for key, noun in pairs if re.fullmatch(r"\d{1,6}(\.\d+)?", key)), None
    )
    facts = facts or [fact for fact in inquiry.having("rate") if quantity and not inquiry.known[fact].qualifiers]
    if len(facts) != 1 or not (amount := amount_of(facts[0].text, inquiry.known[facts[0]])):
        return None
    period = quantity[1] if quantity else period_in(inquiry.text)
    if not period or (converted := amount.per(period)).period != period or (converted == amount and not quantity):
        return None
    if quantity:
        converted = replace(converted, value=converted.value * quantity[0], period="")
    return Answer(facts, inquiry.lead(converted.worded(inquiry.translator)))
