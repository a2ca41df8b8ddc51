"""Counts the time until a date that a fact gives, or since one."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, time
from itertools import pairwise

from dateutil.relativedelta import relativedelta

from gateway.nlp import lexicon, locales
from gateway.nlp.combining.ages import YEAR
from gateway.nlp.combining.amounts import PERIODS
from gateway.nlp.combining.inquiry import Answer, Inquiry, mentions, told
from gateway.nlp.combining.links import is_about
from gateway.nlp.reading import chance
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.past import period_in
from gateway.nlp.when.phrases import calendar_at, combined, find
from layers.fact import Fact

MOST_DATED = 40
_ALIKE = 0.5
_PAST = lexicon.ENGLISH_PAST | lexicon.SPANISH_PAST
_SINCE, _UNTIL = (re.compile(locales.phrases(f"combining.{name}")) for name in ("since", "until"))
_SOONEST = locales.words("combining.soonest")
_DATED = ("event", "deadline", "birthday", "anniversary", "last", "history")
_YEARLY = ("birthday", "anniversary")

Days = tuple[date, date]  # the first and the last day that a fact may mean


def until_or_since(inquiry: Inquiry) -> Answer | None:
    is_ahead = inquiry.wants("until") or bool(_UNTIL.search(inquiry.said.plain))
    if not (is_ahead or inquiry.wants("since") or _SINCE.search(inquiry.said.plain)):
        return None
    inquiry = replace(inquiry, known={**inquiry.known, **inquiry.coming})
    related = {**inquiry.having(*_DATED), **inquiry.mentioning(inquiry.topic)}
    dated = {fact: days for fact in related if (days := (_next if is_ahead else _last)(fact, inquiry))}
    if not (facts := _meant(dated, inquiry)):
        moment = datetime.combine(inquiry.today, time(12), inquiry.zone)
        asked = combined(find(inquiry.text, calendar_at(moment, inquiry.zone, inquiry.text)))
        if is_ahead and asked.anchor == "date" and asked.day and not asked.last_day and asked.day >= inquiry.today:
            return Answer((), _ahead((asked.day, asked.day), inquiry))
        is_an_occasion = is_ahead and chance(inquiry.reading, ("event", *_YEARLY)) > 0.6
        return Answer() if is_an_occasion and not inquiry.mentioning(inquiry.topic) else None
    fact = (min if is_ahead else max)(facts, key=dated.__getitem__)
    return Answer([fact], (_ahead if is_ahead else _ago)(dated[fact], inquiry))


def soonest(inquiry: Inquiry) -> Answer | None:
    """Answers "whose birthday is next?" and "what expires first?"."""
    is_any = all(each.word in _SOONEST or mentions(" ".join(inquiry.reading.labels), each) for each in inquiry.topic)
    if (
        not (is_any and inquiry.says("soonest"))
        or inquiry.said.has_any(lexicon.POSSESSIVES)
        or inquiry.reading.attribute not in ("birthday", "deadline")
    ):
        return None
    dated = {fact: days for fact in inquiry.having(inquiry.reading.attribute) if (days := _next(fact, inquiry))}
    first = [fact for fact in dated if dated[fact] == min(dated.values())]
    return Answer(first, _ahead(dated[first[0]], inquiry)) if first else None


def anniversary(inquiry: Inquiry) -> Answer | None:
    """Answers "what year is our 25th anniversary?"."""
    numbers = [int(each.key) for each in inquiry.topic if each.key.isdecimal() and len(each.key) < 3]
    if len(numbers) != 1 or chance(inquiry.reading, ("anniversary",)) < 0.5:
        return None
    theirs = [
        f
        for f, e in inquiry.having("anniversary", least=0.3).items()
        if is_about(e, " ".join(inquiry.reading.subjects), inquiry)
    ]
    dated = {
        fact: years[0]
        for fact in theirs
        if len(years := YEAR.findall(fact.text)) == 1 and int(years[0]) <= inquiry.day_of(fact).year
    }
    return (
        Answer([*dated], inquiry.lead(*(str(int(each) + numbers[0]) for each in dated.values())))
        if len(dated) == 1
        else None
    )


def _meant(dated: Mapping[Fact, Days], inquiry: Inquiry) -> list[Fact]:
    """Returns the facts that have all of the question's words, or else those that the reader picks."""
    words = [each for each in inquiry.topic if each.word not in PERIODS]
    verbs = [after for before, after in pairwise(inquiry.said.tokens) if before.word in ("i", "we")]
    needed = [each for each in words if each not in verbs] or words  # "since I saw the dentist"
    having = [fact for fact in dated if words and all(mentions(fact.text, each) for each in words)]
    having = having or [fact for fact in dated if needed and all(mentions(fact.text, each) for each in needed)]
    is_mine = inquiry.said.is_in_first_person and not inquiry.reading.subjects
    having = [
        fact
        for fact in having
        if not (is_mine and inquiry.known[fact].subjects and inquiry.reading.attribute in _YEARLY)
    ]
    if having or not dated:
        return having
    people = [
        each for each in words if each.is_someone or each.is_value or mentions(" ".join(inquiry.reading.subjects), each)
    ]
    topic = " ".join(each.bare for each in words)
    alike = [
        fact
        for fact in [*dated][-MOST_DATED:]
        if all(mentions(fact.text, each) for each in people)
        if any(mentions(fact.text, each) for each in words)
        or inquiry.nlp.similarity(topic, fact.text) > _ALIKE
        or _has_the_attribute(inquiry, fact)
    ]
    if len(alike) == 1 and _has_the_attribute(inquiry, alike[0]) and not (inquiry.reading.values or people):
        return [] if inquiry.known[alike[0]].subjects else alike
    when = "cuándo" if inquiry.said.language == "es" else "when"
    among = {fact: inquiry.known[fact] for fact in alike}
    return [*(inquiry.choose(inquiry.text, among) or inquiry.choose(f"{when} {topic}", among))][:1] if among else []


def _has_the_attribute(inquiry: Inquiry, fact: Fact) -> bool:
    """Two facts about a home or an anniversary are about the same thing. Two about an event need not be."""
    attribute = inquiry.reading.attribute
    return attribute not in ("event", "deadline", "last", "history") and chance(inquiry.known[fact], [attribute]) > 0.15


def _parts(fact: Fact, inquiry: Inquiry) -> Parts:
    """Reads the date as on the day that it was said. Of several, the last is the one that was added in brackets."""
    found = [each.parts for each in find(fact.text, calendar_at(fact.said_at, inquiry.zone, fact.text))]
    found = [each for each in found if each.day or each.until]
    return found[-1] if found and (len(found) == 1 or told(fact).text != fact.text) else Parts()


def _next(fact: Fact, inquiry: Inquiry) -> Days | None:
    parts, today = _parts(fact, inquiry), inquiry.today
    if not (first := parts.until or parts.day) or parts.repeat or told(fact).is_negated:
        return None
    last = first if parts.until or parts.is_range else parts.last_day or first
    if chance(inquiry.known[fact], _YEARLY) > 0.5 and first == last:
        first = last = min(day for step in (0, 1) if (day := first + relativedelta(year=today.year + step)) >= today)
    return (first, last) if last >= today else None


def _last(fact: Fact, inquiry: Inquiry) -> Days | None:
    said, parts, years = inquiry.day_of(fact), _parts(fact, inquiry), YEAR.findall(fact.text)
    if parts.day and parts.day <= said and not parts.repeat:
        return parts.day, min(parts.last_day or parts.day, said)
    if len(years) == 1 and int(years[0]) <= said.year and not parts.day:
        return date(int(years[0]), 1, 1), min(date(int(years[0]), 12, 31), said)
    is_coming = chance(inquiry.known[fact], ("event", "deadline")) > 0.6 and not told(fact).has_any(_PAST)
    period = None if is_coming else period_in(fact.text, fact.said_at, inquiry.zone)
    return (period.first, min(period.last, said)) if period else None


def _ahead(days: Days, inquiry: Inquiry) -> str:
    first, last = days
    if first == last == inquiry.today:
        return inquiry.phrase("today")
    if first != last:
        return (
            inquiry.phrase("about", value=_length(inquiry.today, first + (last - first) / 2, inquiry, days))
            if first > inquiry.today
            else ""
        )
    day = f"{inquiry.translator.weekdays([first.weekday()])} {inquiry.translator.day(first)}"
    return inquiry.phrase("until", value=_length(inquiry.today, first, inquiry, days), day=day)


def _ago(days: Days, inquiry: Inquiry) -> str:
    first, last = days
    if first == inquiry.today:
        return inquiry.phrase("today")
    if (last - first).days > 300:  # only the year is known
        years = inquiry.today.year - first.year
        return inquiry.phrase("about", value=inquiry.phrase("year", count=years)) if years else ""
    length = _length(first + (last - first) / 2, inquiry.today, inquiry, days)
    return inquiry.lead(length) if first == last else inquiry.phrase("about", value=length)


def _length(start: date, end: date, inquiry: Inquiry, days: Days) -> str:
    """Words the time between two days, in the unit that was asked for, and no more exactly than the fact gives it."""
    count, between = (end - start).days, relativedelta(end, start)
    asked = next((PERIODS[each] for each in inquiry.said.words if each in PERIODS), "")
    vagueness = (days[1] - days[0]).days
    usual = "year" if between.years > 1 else "month" if count > 366 or vagueness > 7 else "week" if vagueness else "day"
    months = between.years * 12 + between.months
    parts = {
        "day": [("day", count)],
        "week": [("week", count // 7), ("day", count % 7)],
        "month": [("month", months), ("day", between.days)],
        "year": [("year", between.years), ("month", between.months)],
    }
    unit = asked if asked in parts else usual
    if vagueness and unit in ("week", "month"):
        return inquiry.phrase(unit, count=max(1, round(count / (7 if unit == "week" else 30.44))))
    return inquiry.listed(
        [inquiry.phrase(name, count=each) for name, each in parts[unit] if each] or [inquiry.phrase("day", count=count)]
    )
