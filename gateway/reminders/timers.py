"""Reads requests for timers and alarms, which are reminders that need no subject. Patterns match folded text."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from gateway.nlp.messages.requests import Request
from gateway.nlp.when.parts import Calendar, Clock, Parts
from gateway.nlp.when.phrases import combined, find, fold_aligned
from gateway.nlp.when.spans import in_full, read_length, read_time
from gateway.reminders.new_reminders import NewReminder, find_requests, subject_of
from gateway.store.reminders import Kind

_KINDS: dict[Kind, re.Pattern[str]] = {
    "reminder": re.compile(r"remind|recordatorio|recuerd|recordar"),
    "timer": re.compile(r"timer|count(?:ing)? ?down|temporizador|cronometro|cuenta (?:atras|regresiva)|pomodoro"),
    "alarm": re.compile(r"alarm|\bwake|desp(?:ie|e)rt|levanta"),
}
_WAKES = re.compile(r"\bwake|desp(?:ie|e)rt|levanta")
_BETWEEN_TIMES = re.compile(r",? and |, | y (?=a las? |el |\d\d?:)")


def kind_named(text: str) -> Kind | None:
    folded = fold_aligned(text)
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(folded)), None)


def minutes_in(words: str) -> Parts:
    """Reads the bare number of "a timer for 20" or "make it 25" as a length."""
    number = re.search(r"(?<![\d:.])(?<!at )(?<!las )(\d{1,3})\W*$", words)
    return Parts(after=timedelta(minutes=int(number[1]))) if number else Parts()


def timers_in(request: Request, calendar: Calendar, said_at: datetime) -> list[NewReminder]:
    """A length of time makes a timer, and each time of day an alarm. `said_at` is on the owner's clock."""
    label, named = subject_of(request), kind_named(request.text)
    when = read_time(request.when, calendar) or combined(find(request.text, calendar))
    has_an_hour = when.clocks and (named == "alarm" or when.clocks[0].part)
    length = read_length(request.when) or (None if has_an_hour else read_length(request.text)) or when.after
    if not when.repeat and (length := length or (minutes_in(request.when).after if named == "timer" else None)):
        return [NewReminder(label, Parts(after=length), "alarm" if named == "alarm" else "timer")]
    if not (when.clocks or when.day_parts or when.repeat or when.is_impossible):
        return [NewReminder(label, Parts(), "timer" if named == "timer" else "alarm")]
    times = [when]
    if not when.repeat and (listed := _BETWEEN_TIMES.split(fold_aligned(request.when)))[1:]:
        asked = "remind me " + " and ".join(in_full(each, calendar).replace("for at ", "at ") for each in listed)
        times = [new.when for each in find_requests(asked, calendar) for new in each.requests] or times
    wakes = bool(_WAKES.search(fold_aligned(request.text)))
    return [NewReminder(label, _with_halves(each, said_at, wakes=wakes), "alarm") for each in times]


def _with_halves(when: Parts, said_at: datetime, *, wakes: bool) -> Parts:
    return replace(when, clocks=tuple(_with_its_half(each, when, said_at, wakes=wakes) for each in when.clocks))


def _with_its_half(clock: Clock, when: Parts, said_at: datetime, *, wakes: bool) -> Clock:
    """An alarm "for 6" is at the next 6 o'clock. On another day, or to wake up, it is in the morning."""
    if clock.part or when.day_parts:
        return clock
    if wakes or when.repeat or when.day not in (None, said_at.date()):
        return clock._replace(part="am") if 3 < clock.hour < 12 else clock
    is_pm_next = clock.resolve("am") <= said_at.time() < clock.resolve("pm")
    return clock._replace(part="pm" if is_pm_next else "am")
