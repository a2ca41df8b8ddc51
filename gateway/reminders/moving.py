"""Works out a reminder's new time from its old one and a correction."""

from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import datetime, timedelta, tzinfo

from gateway.nlp.when.parts import Clock, Parts
from gateway.store.reminders import Reminder
from layers.fact import now

_SAME_DAY_WITHIN = timedelta(minutes=10)  # a correction this soon keeps the request's day words, such as "tomorrow"


def shifted(reminder: Reminder, shift: timedelta, zone: tzinfo) -> Parts:
    """Returns the reminder's time, later by `shift`. Every time of a repeat moves."""
    assert reminder.due
    due = (reminder.due + shift).astimezone(reminder.schedule.zone_or(zone))
    clocks = (Clock(due.hour, due.minute, "exact"),)
    if reminder.schedule.repeat and abs(shift) < timedelta(days=1):
        return moved([reminder], Parts(clocks=clocks), zone)[1]
    if due.second and due > now():
        return Parts(after=due - now(), repeat=reminder.schedule.repeat)
    return moved(
        [reminder], Parts(due.date(), anchor="weekday" if reminder.schedule.repeat else "date", clocks=clocks), zone
    )[1]


def amended(said: Parts, correction: Parts) -> Parts:
    """Returns the original time with the parts that the correction gives replaced."""
    if correction.after or said.after or said.is_impossible:
        return correction
    kept = replace(said, clocks=(), day_parts=()) if correction.day_parts else said
    return replace(kept, **{each.name: value for each in fields(Parts) if (value := getattr(correction, each.name))})


def moved(candidates: Sequence[Reminder], correction: Parts, zone: tzinfo) -> tuple[Reminder, Parts]:
    """Returns the reminder to move and its new time. Among several, it picks the nearest to the corrected hour.

    One time of a repeat that was moved already goes before the repeat.
    """
    dues = {each.id: each.due.astimezone(each.schedule.zone_or(zone)) for each in candidates if each.due}
    repeats = {each.text for each in candidates if each.schedule.repeat}
    candidates = [each for each in candidates if each.text in repeats and not each.schedule.repeat] or candidates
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
    hour = clock.resolve().hour
    return abs(due.hour - hour) + 12 * (clock.part == "am" and hour < 6)
