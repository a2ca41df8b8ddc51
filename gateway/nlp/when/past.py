"""Finds the past period that a query names. "In March" means last March in a query, but next March in a reminder."""

import re
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from gateway.nlp.when.parts import MONTH, WEEKDAY, Calendar, month_of, one_of, phrase
from gateway.nlp.when.phrases import calendar_at, find, fold_aligned
from layers.words import fold

_SEASONS = {"spring": 3, "primavera": 3, "summer": 6, "verano": 6, "fall": 9, "autumn": 9, "otono": 9}
_SEASONS |= {"winter": 12, "invierno": 12}
_SOUTHERN = re.compile(r"Australia/|Auckland|Argentina|Buenos_Aires|Santiago|Montevideo|Asuncion|Sao_Paulo|Johannes")
_YEAR = r"(?P<year>(?:19|20)\d\d|last year|ano pasado|this year|este ano)"
_LEAD = r"(?:(?P<lead>in|en|during|durante|last|this|est[ae]) (?:the |el |la )?|the |el |la )?"
_IN_A_YEAR = phrase(rf"{_LEAD}(?P<name>{MONTH}|{one_of(_SEASONS)})(?:,? (?:of |del? )?{_YEAR}| (?P<last>pasad[oa]))?")
_A_YEAR = phrase(r"(?:in|en|during|durante|of|de) ((?:19|20)\d\d)")
_LATELY = phrase(r"the other day|el otro dia|a few days ago|hace (?:unos|pocos) dias")
_A_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:last|next) \w+|years?|months?|week(?:end)?s?"
    rf"|{WEEKDAY}|ayer|anoche|hoy|manana|hace|recientemente|desde|pasad[oa]|proxim[oa]|anos?|mes(?:es)?|semanas?|finde)\b"
)


class Period(NamedTuple):
    """A range of days that a query names."""

    first: date
    last: date
    start: int  # offsets of the phrase in the query
    end: int


def mentions_a_time(text: str) -> bool:
    return bool(_A_TIME.search(fold(text)))


def period_in(text: str, moment: datetime, zone: tzinfo) -> Period | None:
    """Returns the past period that the text names (the shortest, if there are several), or None."""
    calendar, folded = calendar_at(moment, zone, text), fold_aligned(text)
    today, found = calendar.today, _days_and_weeks(text, calendar)
    for each in _IN_A_YEAR.finditer(folded):
        if each["lead"] or each["year"] or each["last"]:  # or "may" and "fall" would be dates
            found.append(_month_or_season(each, today, is_southern=bool(_SOUTHERN.search(str(zone)))))
    found += [Period(date(int(m[1]), 1, 1), date(int(m[1]), 12, 31), *m.span()) for m in _A_YEAR.finditer(folded)]
    found += [Period(today - timedelta(days=10), today, *each.span()) for each in _LATELY.finditer(folded)]
    past = [each for each in found if each.first <= today]
    return min(past, key=lambda each: each.last - each.first, default=None)


def _days_and_weeks(text: str, calendar: Calendar) -> list[Period]:
    found = []
    for start, end, parts in find(text, calendar):
        said = fold(text[start:end])
        if not parts.day or parts.repeat or (parts.last_day and re.search(rf"\b{MONTH}\b", said)):
            continue
        first, last = parts.day, parts.last_day or parts.day
        if first > calendar.today and parts.anchor != "today" and not re.search(r"\d{4}", said):
            has_month = re.search(rf"\b{MONTH}\b|/", said)
            back = relativedelta(weeks=1) if parts.anchor == "weekday" else relativedelta(months=12 if has_month else 1)
            first = last = first - back
        if re.search(r"\b(?:ago|hace)\b", said):  # nobody counts these exactly
            slack = min((last - first) / 2, timedelta(days=10))
            first, last = first - slack, last + slack
        found.append(Period(first, last, start, end))
    return found


def _month_or_season(found: re.Match[str], today: date, *, is_southern: bool) -> Period:
    name, year = found["name"], found["year"] or ""
    month, months = ((_SEASONS[name] + 6 * is_southern - 1) % 12 + 1, 3) if name in _SEASONS else (month_of(name), 1)
    first = date(int(year) if year.isdigit() else today.year - bool(re.search("last|pasado", year)), month, 1)
    must_be_over = found["lead"] == "last" or found["last"]
    while not year and first + relativedelta(months=months if must_be_over else 0) > today:
        first -= relativedelta(years=1)
    return Period(first, first + relativedelta(months=months, days=-1), *found.span())
