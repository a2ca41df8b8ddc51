"""Applies a time that is given after the request: the answer to "when?", or "no, make it 10"."""

import re
from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import datetime, timedelta, tzinfo

from gateway.nlp import lexicon
from gateway.nlp.when.clock import time_of
from gateway.nlp.when.parts import Calendar, Clock, Parts
from gateway.nlp.when.phrases import find, fold_aligned, joined, without
from gateway.store.reminders import Reminder
from layers.fact import now
from layers.words import wordset

_FILLERS = wordset("""
    no nope sorry oops actually make change move it that to i meant mean instead please pls rather better ok yes um
    mejor perdon que sea cambialo ponlo quise decir a para porfa vale si pues
""")
_SAME_DAY_WITHIN = timedelta(minutes=10)  # a correction this soon keeps the request's day words, such as "tomorrow"


def only_a_time(text: str, calendar: Calendar, *, loosely: bool = False) -> Parts:
    """Returns the time if the text says nothing else, or else empty `Parts`.

    `loosely` allows up to two other words, as in "tomorrow after work".
    """
    words = [word for word in re.findall(r"[\w:]+", fold_aligned(text)) if word not in _FILLERS]
    text = f"at {words[0]}" if len(words) == 1 and words[0].isdecimal() else text
    phrases = joined(text, find(text, calendar))
    others = {*re.findall(r"\w+", fold_aligned(without(text, phrases)))} - _FILLERS
    is_alone = not others or (loosely and len(others) <= 2 and others.isdisjoint(lexicon.VERBS))
    return phrases[0].parts if len(phrases) == 1 and is_alone else Parts()


def amended(said: Parts, correction: Parts) -> Parts:
    """Returns the original time with the parts that the correction gives replaced."""
    if correction.after or said.after or said.is_impossible:
        return correction
    kept = replace(said, clocks=(), day_parts=()) if correction.day_parts else said
    return replace(kept, **{each.name: value for each in fields(Parts) if (value := getattr(correction, each.name))})


def moved(candidates: Sequence[Reminder], correction: Parts, zone: tzinfo) -> tuple[Reminder, Parts]:
    """Returns the reminder to move and its new time. Among several, it picks the nearest to the corrected hour."""
    dues = {each.id: each.due.astimezone(each.schedule.zone_or(zone)) for each in candidates if each.due}
    reminder = candidates[-1]
    if correction.clocks and not correction.day_parts:
        said = correction.clocks[0]
        readings = [said] if said.part else [said._replace(part="am"), said._replace(part="pm")]
        options = [(each, clock) for each in reversed(candidates) for clock in readings]
        reminder, clock = min(options, key=lambda option: _hours_apart(dues[option[0].id], option[1]))
        if reminder.schedule.days_later > 0 and said.part in (None, "am") and not (said.part and said.hour > 5):
            clock = said._replace(part="night")  # after "Friday at midnight", 11 and 1 are in that night too
        correction = replace(correction, clocks=(clock, *correction.clocks[1:]))
    due, schedule = dues[reminder.id], reminder.schedule
    is_fresh = schedule.asked and not schedule.asked.parts.ahead and now() - schedule.asked.at < _SAME_DAY_WITHIN
    was = Parts(
        None if correction.repeat else due.date() - timedelta(days=schedule.days_later),
        clocks=(Clock(due.hour, due.minute, "night" if schedule.days_later > 0 else "exact"),),
        ahead=timedelta(days=-schedule.days_later) if schedule.days_later < 0 else None,
        repeat=schedule.repeat,
        until=schedule.until,
        zone=schedule.zone,
        day_words=schedule.asked.parts.day_words if schedule.asked and is_fresh else "",
    )
    if schedule.repeat and correction.day and correction.anchor == "weekday" and schedule.repeat.unit == "week":
        was = replace(was, repeat=replace(schedule.repeat, weekdays=(correction.day.weekday(),)))
    return reminder, amended(was, correction)


def _hours_apart(due: datetime, clock: Clock) -> int:
    hour = time_of(clock, None).hour
    return abs(due.hour - hour) + 12 * (clock.part == "am" and hour < 6)
