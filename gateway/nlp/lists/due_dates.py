"""Reads and writes a task's date. It is in the task's text, so that the Markdown alone holds it."""

import re
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from gateway.base.translator import Translator
from gateway.nlp.parsing.language import language_of
from gateway.nlp.when.fact_dates import with_dates, without_dates
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.phrases import calendar_at, combined, find, without
from gateway.nlp.when.spans import read_time

_BRACKETS = re.compile(r" \([^()]*\)")
_LEFT_OVER = re.compile(r"(?:^| )(?:by|before|on|for|due|until|antes del?|para|del?)$", re.IGNORECASE)
_TO = re.compile(r"^(?:back |over )?(?:to|until|till?|for|a|para|hasta|de) |^(al) ", re.IGNORECASE)


class Days(NamedTuple):
    """The days on which a task is to be done. Most often there is one."""

    first: date
    last: date


def days_in(when: str, said_at: datetime, zone: tzinfo) -> Days | None:
    """Returns the days that a time phrase gives."""
    return _days(read_time(when, calendar_at(said_at, zone, when))) if when else None


def due_days(task: str, said_at: datetime, zone: tzinfo) -> Days | None:
    """Reads the first bracketed date, or else the task's own words as of when they were said."""
    note = next((each[2:-1] for each in _BRACKETS.findall(task) if not without_dates(each)), "")
    if note and (days := days_in(note, said_at, zone) or days_in(f"in {note}", said_at, zone)):
        return days
    return _days(combined(find(without_dates(task), calendar_at(said_at, zone, task))))


def dated(task: str, when: str, said_at: datetime, zone: tzinfo) -> str:
    """Returns the task with the words of `when`, and the date that they mean in brackets."""
    is_there = {*when.split()} <= {*re.split(r"[ ,.!]+", task)}
    text = with_dates(task if is_there else f"{task} {when}", said_at, zone)
    days = days_in(when, said_at, zone) or due_days(text, said_at, zone)
    if days and without_dates(text) == text and not re.search(r"\d{4}", when):
        return f"{text} ({Translator(language_of(text)).period(days.first, days.last)})"
    return text


def undated(task: str, said_at: datetime, zone: tzinfo) -> str:
    """Returns the task without its date."""
    text = without_dates(task)
    phrases = find(text, calendar_at(said_at, zone, text))
    return _LEFT_OVER.sub("", without(text, phrases)) or text if phrases else text


def as_a_date(new: str) -> str:
    """Rewrites the new time of a move so that it can follow a task: "to Friday" as "Friday"."""
    return _TO.sub(lambda found: "el " if found[1] else "", new)


def _days(parts: Parts) -> Days | None:
    first = parts.day or parts.until
    return Days(first, parts.last_day or first) if first and not (parts.repeat or parts.is_impossible) else None
