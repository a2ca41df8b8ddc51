"""Works out ages from a date of birth, from an age that was said, or from someone else's age."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from gateway.nlp import locales
from gateway.nlp.combining.inquiry import Answer, Inquiry, holds, told, unexplained
from gateway.nlp.combining.links import may_be_one_of, other_names
from gateway.nlp.combining.names import (
    is_a_group,
    is_same_person,
    person_in,
    short_name,
)
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import Token, parse
from gateway.nlp.reading import chance
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import calendar_at, find
from layers.fact import Fact

_BORN, _TURNING = locales.words("combining.born"), locales.words("combining.turning")
_APART = locales.words("combining.gap") - {"mayor", "menor", "older", "younger"}
YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_GAP = re.compile(
    r"(?P<years>\d\d?) (?:years?|yrs?|anos?) (?:(?P<older>older|mayor|mas)|younger|menor|menos) (?:than|que)"
)
_AHEAD = re.compile(r"\b(?:me|le) (?:lleva|saca) (?P<years>\d\d?) anos(?P<older>)(?: a\b)?")  # "me lleva 6 años"


class Age(NamedTuple):
    """What is known of when someone was born. An age of 14 gives a range of one year, as a year of birth does."""

    name: str  # empty for the speaker
    earliest: date
    latest: date
    facts: Sequence[Fact]

    def on(self, day: date) -> list[int]:
        return sorted({relativedelta(day, each).years for each in (self.earliest, self.latest)})

    def in_years(self, later: int = 0) -> list[int]:
        return sorted({self.earliest.year + later, self.latest.year + later})


def about_ages(inquiry: Inquiry) -> Answer | None:
    is_asked = chance(inquiry.reading, ("age",)) > 0.4 or inquiry.says("age")
    has_a_number = any(each.key.isdecimal() for each in inquiry.topic)
    is_asked |= inquiry.says("turning") and (inquiry.says("how_many") or has_a_number)
    is_asked |= has_a_number and inquiry.said.has_any({"year", "ano"}) and len(inquiry.topic) <= 4  # "los 15 de Ana"
    is_asked |= inquiry.says("gap") and inquiry.said.has_any({"years", "anos"})
    if not (is_asked or inquiry.said.has_any(_BORN)) or inquiry.says("where") or inquiry.wants("until", "yesno"):
        return None
    ages = _ages(inquiry)
    named = [each for each in ages if _is_named(each, inquiry)]
    is_a_choice = inquiry.wants_the_most or (inquiry.says("who") and inquiry.says("gap"))
    if is_a_choice and not inquiry.says("how_much") and len(named if inquiry.said.kin else named or ages) > 1:
        return _oldest(named or [each for each in ages if each.name], inquiry)
    facts = [fact for each in named for fact in each.facts]
    if len(named) == 2 and inquiry.says("gap"):
        gap = round(abs((_middle(named[0]) - _middle(named[1])).days) / 365.25)
        return Answer(facts, inquiry.lead(inquiry.phrase("year", count=gap)))
    if inquiry.wants_the_most or inquiry.says("gap"):
        return Answer(facts) if facts else None
    if len(named) > 1 or (named and _groups(inquiry)):
        return Answer(facts, inquiry.lead(*(_with_age(e, inquiry) for e in named)))
    if not named:
        return None
    [age], numbers = named, [int(each.key) for each in inquiry.topic if each.key.isdigit() and len(each.key) < 5]
    if numbers and numbers[0] > age.latest.year:  # "how old will she be in 2030?"
        return Answer(facts, inquiry.lead(_either(sorted(numbers[0] - each for each in age.in_years()), inquiry)))
    if numbers or inquiry.said.has_any(_BORN):  # "when does she turn 80?"
        if age.earliest == age.latest and not inquiry.said.has_any({"year", "ano"}):
            return Answer(
                facts, inquiry.lead(inquiry.translator.day(age.latest + relativedelta(years=sum(numbers[:1]))))
            )
        return Answer(facts, inquiry.lead(_either(age.in_years(sum(numbers[:1])), inquiry)))
    years = [each + inquiry.says("turning") for each in age.on(inquiry.today)]
    return Answer(facts, inquiry.lead(_either(years, inquiry)) if years[0] > 0 else "")


def _oldest(ages: list[Age], inquiry: Inquiry) -> Answer | None:
    if len(ages) < 2:
        return None
    first, second, *_ = ages = sorted(ages, key=_middle, reverse=inquiry.says("least"))
    is_clear = abs((_middle(first) - _middle(second)).days) > 360 or all(e.earliest == e.latest for e in ages[:2])
    if is_clear and first.name:
        return Answer(first.facts, inquiry.lead(short_name(first.name)))
    return Answer([*first.facts, *second.facts])


def _ages(inquiry: Inquiry) -> list[Age]:
    """Returns one age for each person: the latest that was said, unless a date of birth is known."""
    ages: list[Age] = []
    gaps = []
    for fact, reading in inquiry.having("age", "birthday", "history", "origin", "relative", "pet", least=0.15).items():
        said, name = told(fact), " ".join(reading.subjects)
        if gap := _GAP.search(said.plain) or _AHEAD.search(said.plain):
            gaps.append((fact, gap))
        elif holds(reading) or said.has_any(_BORN):
            ages += _born(fact, name, inquiry) or _aged(fact, inquiry)
    for fact, gap in gaps:
        other = gap.string[gap.end() :]
        name = " ".join(each for each in inquiry.known[fact].subjects if not person_in(each) <= person_in(other))
        shift = relativedelta(years=int(gap["years"]) * (1 if gap["older"] is None else -1))
        for known, unknown, step in ((other, name, shift), (name, other.strip(), -shift)):
            for age in [each for each in ages if _is_them(each, known, inquiry)][:1]:
                if not any(_is_them(each, unknown, inquiry) for each in ages):
                    ages.append(Age(unknown, age.earliest + step, age.latest + step, [fact, *age.facts]))
    best: list[Age] = []
    for age in sorted(ages, key=lambda each: (each.earliest != each.latest, -ages.index(each))):
        if not any(_is_them(each, age.name, inquiry) for each in best):
            best.append(age)
    return sorted(best, key=ages.index)


def _born(fact: Fact, name: str, inquiry: Inquiry) -> list[Age]:
    """Reads a year of birth, with the day if this fact or the person's birthday gives it."""
    said, is_birthday = (
        told(fact),
        chance(inquiry.known[fact], ("birthday",)) > 0.5 or (bool(name) and not unexplained(told(fact).text, name)[1:]),
    )
    years = [int(each) for each in YEAR.findall(fact.text if said.has_any(_BORN) else said.text)]
    if len(years) != 1 or years[0] > inquiry.today.year or not (is_birthday or said.has_any(_BORN)):
        return []
    age = Age(name, date(years[0], 1, 1), min(date(years[0], 12, 31), inquiry.today), [fact])
    others = [f for f, each in inquiry.having("birthday").items() if _is_them(age, " ".join(each.subjects), inquiry)]
    for source in (fact, *others):
        month_first = calendar_at(source.said_at, inquiry.zone, source.text).month_first
        for parts in (each.parts for each in find(source.text, Calendar(date(2000, 1, 1), month_first))):
            if parts.day and parts.anchor == "date" and not parts.last_day:
                day = parts.day + relativedelta(year=years[0])
                return [Age(name, day, day, [*dict.fromkeys([fact, source])])]
    return [age]


def _aged(fact: Fact, inquiry: Inquiry) -> list[Age]:
    """Reads "Arlo is 14" and "Ana is 7 and Leo is 4". A year after it was said, each is a year older."""
    reading, said, day = inquiry.known[fact], told(fact), inquiry.day_of(fact)
    numbers = [
        int(e.key)
        for e in said.content
        if e.key.isdigit() and len(e.key) < 4 and e.typed[0].isdigit() | (reading.attribute == "age")
    ]
    names = reading.subjects if len(numbers) > 1 else (" ".join(reading.subjects),)
    is_in_years = not {each.key for each in said.content} & {"month", "week"} and not said.has_any(_TURNING | _APART)
    is_an_age = chance(reading, ("age",)) > 0.15 or re.search(r"\b(?:is|tiene) \d\d?$", said.plain)
    if (
        not (is_an_age and is_in_years)
        or chance(reading, ("age", "relative", "pet")) < 0.5
        or len(numbers) != len(names)
    ):
        return []
    return [
        Age(
            name.removesuffix("'s"),
            day - relativedelta(years=years + 1, days=-1),
            day - relativedelta(years=years),
            [fact],
        )
        for name, years in zip(names, numbers, strict=True)
    ]


def _is_named(age: Age, inquiry: Inquiry) -> bool:
    if not age.name:
        return (
            inquiry.said.has_any({"i", "me", "yo", "tengo", "naci", "cumplo", "llevo"}) and not inquiry.wants_the_most
        )
    asked = person_in(inquiry.text)
    names = [age.name, *other_names(age.name, inquiry)]
    proper = person_in(age.name) - parse(age.name).kin
    is_in_group = any(may_be_one_of(age.name, each, inquiry) for each in _groups(inquiry))
    is_theirs = any(each.has_apostrophe_s for each in parse(age.name).tokens[:-1]) or " de " in age.name
    if is_theirs:
        return person_in(age.name) <= asked
    is_by_role = bool(parse(age.name).kin & inquiry.said.kin) and not any(e.is_name for e in inquiry.said.tokens[1:])
    return (
        bool(proper & asked)
        or is_in_group
        or (is_by_role and not name_of(" ".join(inquiry.reading.subjects)) - inquiry.said.kin)
        or any(person_in(each) <= asked for each in names)
    )


def _groups(inquiry: Inquiry) -> list[Token]:
    return [each for each in inquiry.topic if is_a_group(each)]


def _is_them(age: Age, name: str, inquiry: Inquiry) -> bool:
    if not (age.name and person_in(name)):
        return not (age.name or person_in(name))
    others = other_names(name, inquiry)
    return any(is_same_person(age.name, each) for each in (name, *(others if len(others) == 1 else ())))


def _with_age(age: Age, inquiry: Inquiry) -> str:
    years = _either(age.on(inquiry.today), inquiry)
    return f"{short_name(age.name)} ({years})" if age.name else years


def _middle(age: Age) -> date:
    return age.earliest + (age.latest - age.earliest) / 2


def _either(numbers: Sequence[int], inquiry: Inquiry) -> str:
    return inquiry.phrase("or", first=numbers[0], second=numbers[-1]) if numbers[1:] else str(numbers[0])
