"""The private iCalendar feed that the owner's calendar app subscribes to."""

import hmac
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from gateway.base.errors import StorageError
from gateway.base.zones import is_utc, zone_of
from gateway.reminders.agenda import AgendaService
from gateway.reminders.events import Event
from layers.fact import OWNER, now
from layers.files import write_atomically

if TYPE_CHECKING:
    import icalendar

UID_SUFFIX = "@recuerda"
PAST = timedelta(days=90)  # how long an event stays in the feed after it is over
REFRESH = timedelta(hours=1)
YEARS_OF_ZONE_RULES = 15


@dataclass(frozen=True)
class Feed:
    """The feed is on while its secret's file exists."""

    agenda: AgendaService
    secret_file: Path

    @property
    def secret(self) -> str | None:
        with suppress(FileNotFoundError):
            return self.secret_file.read_text().strip() or None
        return None

    def accepts(self, secret: str) -> bool:
        return bool(own := self.secret) and hmac.compare_digest(secret.encode(errors="replace"), str(own).encode())

    def turn_on(self) -> None:
        """Makes a new secret. An earlier one stops working."""
        try:
            write_atomically(self.secret_file, f"{secrets.token_hex(24)}\n".encode())
        except OSError as error:
            raise StorageError(f"The feed is unchanged ({error.strerror}). Free some disk space and retry.") from error

    def turn_off(self) -> None:
        self.secret_file.unlink(missing_ok=True)

    def content(self) -> bytes:
        """Returns the events of every space that the owner said or accepted, or that another member shared.

        Private ones and notes are left out.
        """
        zone, since = self.agenda.zone.current, now() - PAST
        events = self.agenda.events(None, with_past=True)
        shown = (each for each in events if (each.fact.accepted or each.fact.person != OWNER) and each.sort != "note")
        return _calendar([e for e in shown if not e.fact.private and next(e.occurrences(since, zone), None)], zone)


def _calendar(events: Iterable[Event], zone: tzinfo) -> bytes:
    import icalendar

    calendar, repeating = icalendar.Calendar(), set()
    header = {"VERSION": "2.0", "PRODID": "-//Recuerda//Agenda//EN", "X-WR-CALNAME": "Recuerda"}
    for name, value in header.items():
        calendar.add(name, value)
    calendar.add("REFRESH-INTERVAL", icalendar.vDuration(REFRESH), {"VALUE": "DURATION"})
    for event in events:
        calendar.add_component(_component(event.without_guessed_hours(), zone))
        if event.timing.rule and not event.timing.is_all_day and not is_utc(own := event.timing.zone_or(zone)):
            repeating.add((str(own), event.timing.start.year))
    for name, first_year in dict(sorted(repeating, reverse=True)).items():
        calendar.subcomponents.insert(0, _zone_component(name, first_year - 1, now().year + YEARS_OF_ZONE_RULES))
    return bytes(calendar.to_ical())


def _component(event: Event, usual: tzinfo) -> "icalendar.Event":
    """A single event is given in UTC. A repeat is given in its own zone, so that it follows that zone's clock."""
    import icalendar

    timing, zone, component = event.timing, event.timing.zone_or(usual), icalendar.Event()

    def add_time(name: str, local: datetime) -> None:
        if timing.is_all_day:
            component.add(name, local.date())
        elif timing.rule and not is_utc(zone):
            component.add(name, local, {"TZID": _tzid(str(zone))})
        else:
            component.add(name, local.replace(tzinfo=zone).astimezone(UTC))

    def until(found: re.Match[str]) -> str:
        """RFC 5545 wants a date for an all-day repeat, and a time in UTC for any other."""
        last = datetime.fromisoformat(found[1] + (found[2] or "T235959"))
        last = last.replace(tzinfo=last.tzinfo or zone).astimezone(UTC)
        return f"UNTIL={found[1]}" if timing.is_all_day else f"UNTIL={last:%Y%m%dT%H%M%SZ}"

    component.add("UID", event.key + UID_SUFFIX)
    component.add("DTSTAMP", event.fact.last_said)
    component.add("SUMMARY", event.shown_title)
    add_time("DTSTART", timing.start)
    add_time("DTEND", timing.start + timing.length)
    if timing.rule:
        component.add("RRULE", icalendar.vRecur.from_ical(re.sub(r"UNTIL=(\d{8})(T\d{6}Z?)?", until, timing.rule)))
        for day in timing.skipped:
            add_time("EXDATE", datetime.combine(day, time() if timing.is_all_day else timing.start.time()))
    if not event.is_an_appointment:
        component.add("TRANSP", "TRANSPARENT")
    return component


@lru_cache(maxsize=32)
def _zone_component(name: str, first_year: int, last_year: int) -> "icalendar.Timezone":
    import icalendar

    return icalendar.Timezone.from_tzinfo(zone_of(name), _tzid(name), date(first_year, 1, 1), date(last_year, 1, 1))


def _tzid(name: str) -> str:
    """A colon, as in "UTC+05:30", would need quotes that some apps do not read."""
    return name.replace(":", "")
