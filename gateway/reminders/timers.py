"""Reads requests for timers and alarms, which are reminders that need no subject. Patterns match folded text."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from gateway.nlp.messages.requests import Request
from gateway.nlp.when.parts import Calendar, Clock, Parts
from gateway.nlp.when.phrases import combined, find, fold_aligned
from gateway.nlp.when.spans import read_length, read_time
from gateway.reminders.new_reminders import NewReminder, subject_of
from gateway.store.reminders import Kind

_KINDS: dict[Kind, re.Pattern[str]] = {
    "reminder": re.compile(r"remind|recordatorio|recuerd|recordar"),
    "timer": re.compile(r"timer|count(?:ing)? ?down|temporizador|cronometro|cuenta (?:atras|regresiva)|pomodoro"),
    "alarm": re.compile(r"alarm|\bwake|desp(?:ie|e)rt|levanta"),
}
_WAKES = re.compile(r"\bwake|desp(?:ie|e)rt|levanta")


def kind_named(text: str) -> Kind | None:
    folded = fold_aligned(text)
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(folded)), None)


def timer_in(request: Request, calendar: Calendar, said_at: datetime) -> NewReminder:
    """A length of time makes a timer, and a time of day an alarm. `said_at` is on the owner's clock."""
    label, named = subject_of(request), kind_named(request.text)
    when = read_time(request.when, calendar) or combined(find(request.text, calendar))
    number = re.fullmatch(r"(?:\w+ )?(\d{1,3})", request.when) if named == "timer" else None  # "a timer for 20"
    has_an_hour = when.clocks and (named == "alarm" or when.clocks[0].part)
    length = read_length(request.when) or (None if has_an_hour else read_length(request.text)) or when.after
    if not when.repeat and (length := length or (number and timedelta(minutes=int(number[1])))):
        return NewReminder(label, Parts(after=length), "alarm" if named == "alarm" else "timer")
    if not (when.clocks or when.day_parts or when.repeat or when.is_impossible):
        return NewReminder(label, Parts(), "timer" if named == "timer" else "alarm")
    wakes = bool(_WAKES.search(fold_aligned(request.text)))
    clocks = tuple(_with_its_half(each, when, said_at, wakes=wakes) for each in when.clocks)
    return NewReminder(label, replace(when, clocks=clocks), "alarm")


def _with_its_half(clock: Clock, when: Parts, said_at: datetime, *, wakes: bool) -> Clock:
    """An alarm "for 6" is at the next 6 o'clock. On another day, or to wake up, it is in the morning."""
    if clock.part or when.day_parts:
        return clock
    if wakes or when.repeat or when.day not in (None, said_at.date()):
        return clock._replace(part="am") if 3 < clock.hour < 12 else clock
    is_pm_next = clock.resolve("am") <= said_at.time() < clock.resolve("pm")
    return clock._replace(part="pm" if is_pm_next else "am")
