"""Reads iCalendar files, as Google Calendar, Apple Calendar and Outlook export them."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, TooLongError
from gateway.base.importing import Entry, ImportContext, ImportFile, Skipped
from gateway.base.owner_zone import OwnerZone
from gateway.base.translator import Translator
from gateway.base.zones import agree, is_utc, zone_of
from gateway.nlp.events.texts import yearly_sort
from gateway.nlp.events.timing import DAY, Timing, exact_text
from gateway.ops.imports.events import ImportedEvent
from gateway.reminders.events import BIRTHDAY, EVENT
from layers.fact import now

MOST_EVENTS = 10_000  # in one calendar, not counting those that are left out for their age
OLDEST = timedelta(days=31)
LONGEST_TITLE = LONGEST_PLACE = 200

Component = Any  # icalendar's, whose properties have no fixed types
AddEvents = Callable[[str, Sequence[ImportedEvent], Collection[str]], None]

_CANCELLED = re.compile(r"(?:Cancell?ed|Cancelad[oa]): ")  # Outlook marks a cancelled meeting only in its title
_PADDING = re.compile(r"(?<![ \t])[ \t]+(?=\n(?![ \t]))")  # spaces that end a line, unless it is folded there
_LINK = re.compile(r"\w+://\S+")  # a meeting's link may hold its password


@dataclass(frozen=True)
class IcsFile:
    """The format of .ics files."""

    add: AddEvents
    translator: Translator
    notes: list[str]
    suffixes: Sequence[str] = (".ics", ".ical")

    def recognises(self, file: ImportFile) -> bool:
        return file.head.upper().startswith("BEGIN:VCALENDAR") or file.suffix in self.suffixes

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        for calendar in _calendars_in(file):
            reader, events, unread = _Reader(calendar, context.settings.zone, self.translator), [], set()
            for uid, component in reader.components():
                try:
                    events += reader.events(uid, component)
                except (ValueError, TypeError, AttributeError, OverflowError, InvalidInputError) as error:
                    unread.add(uid)
                    why = str(error) if type(error) is InvalidInputError else "one of its dates or rules is not valid"
                    yield Skipped(f'the event "{reader.title(component)}"', why)
            if sum(bool(each.text) for each in events) > MOST_EVENTS:
                raise TooLongError(f"A calendar may have at most {MOST_EVENTS:,} coming events. Export fewer.")
            if reader.too_old:
                self.notes.append(f"{file.name}: left out {reader.too_old:,} that ended over {OLDEST.days} days ago.")
            if tasks := len(calendar.walk("VTODO")):
                self.notes.append(f"{file.name}: tasks are not imported, and it has {tasks:,}.")
            # Outlook can export a range of dates, which says nothing of the events outside it.
            name = f"{calendar.get('X-WR-CALNAME') or file.name.name} {calendar.get('X-CLIPSTART', '')}"
            self.add(f"{name} {calendar.get('X-CLIPEND', '')}", events, unread)


def _calendars_in(file: ImportFile) -> list[Component]:
    from icalendar import Calendar

    if file.stream.seek(0, io.SEEK_END) > inputs.MOST_BYTES:
        raise TooLongError(f"A calendar file may be at most {inputs.MOST_BYTES >> 20} MB. Export fewer years.")
    try:
        calendars = Calendar.from_ical(_PADDING.sub("", file.text().read().strip()).encode(), multiple=True)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidInputError(f"It is not valid iCalendar ({str(error)[:120]}). Export it again.") from error
    if not calendars:
        raise InvalidInputError("It holds no whole calendar, so it may be cut short. Export it again.")
    return calendars


class _Reader:
    """Reads the events of one calendar. A moved occurrence becomes a skipped day and an event of its own."""

    def __init__(self, calendar: Component, zone: OwnerZone, translator: Translator) -> None:
        self._calendar, self._owner_zone, self._translator = calendar, zone, translator
        self._zone_names: dict[str, str] = {}
        self._series: dict[str, Component] = {}
        self._moved: dict[str, list[Component]] = defaultdict(list)
        self.too_old = 0
        for each in calendar.walk("VEVENT"):
            if "RECURRENCE-ID" in each:
                self._moved[str(each.get("UID"))].append(each)
            else:
                self._series[str(each.get("UID"))] = each

    def components(self) -> Iterator[tuple[str, Component]]:
        """Yields each event with a UID that no other occurrence has."""
        for each in self._calendar.walk("VEVENT"):
            uid = str(each.get("UID") or f"{each.get('SUMMARY')} {each.get('DTSTART')}")
            with suppress(KeyError, AttributeError, ValueError):
                uid += f"/{each['RECURRENCE-ID'].dt:%Y%m%d}"
            yield uid, each

    def title(self, component: Component) -> str:
        series = self._series.get(str(component.get("UID"))) or component
        return _one_line(component.get("SUMMARY", series.get("SUMMARY")), LONGEST_TITLE)

    def events(self, uid: str, component: Component) -> list[ImportedEvent]:
        """Returns the event, and one more for each extra date that it lists."""
        series = str(component.get("UID")) if "RECURRENCE-ID" in component else ""
        is_private = any(
            str(each.get("CLASS")).upper() in ("PRIVATE", "CONFIDENTIAL")
            for each in (component, self._series.get(series, {}))
        )
        event = ImportedEvent(uid, is_private=is_private, series=series, sequence=int(component.get("SEQUENCE", 0)))
        if self._is_cancelled(component) or self._is_cancelled(self._series.get(series, {})):
            return [event]
        title = self.title(component) or self._translator.say("untitled_event")
        if place := _one_line(_LINK.sub("", str(component.get("LOCATION", ""))), LONGEST_PLACE).strip(" ,;"):
            title = f"{title} @ {place}"
        timing = self._timing(component)
        events = [self._completed(event, title, timing)] if timing.rule or not timing.skipped else [event]
        for start in self._listed(component, "RDATE", timing):
            if start != timing.start and start.date() not in timing.skipped:
                extra = replace(timing, start=start, end=start + timing.length, rule="", skipped=())
                events.append(self._completed(replace(event, uid=f"{uid}+{start}", series=uid), title, extra))
        return events

    def _is_cancelled(self, component: Component) -> bool:
        words = {str(component.get("STATUS")).upper(), str(self._calendar.get("METHOD")).upper()}
        return bool(words & {"CANCELLED", "CANCEL"} or _CANCELLED.match(str(component.get("SUMMARY"))))

    def _completed(self, event: ImportedEvent, title: str, timing: Timing) -> ImportedEvent:
        if problem := timing.problem():
            raise InvalidInputError(problem)
        oldest, version = now() - OLDEST, exact_text(title, timing)
        if (end := timing.over_at(self._owner_zone)) and end < oldest:
            self.too_old += 1
            return event
        timing = replace(timing, skipped=tuple(day for day in timing.skipped if day >= oldest.date()))
        if len(text := exact_text(title, self._as_shown(timing))) > inputs.LIMITS["fact"]:
            raise InvalidInputError("it has too many moved or cancelled occurrences to come")
        is_yearly = timing.is_all_day and "YEARLY" in timing.rule and not end and yearly_sort(title)
        return replace(event, text=text, version=version, kind=BIRTHDAY if is_yearly else EVENT)

    def _as_shown(self, timing: Timing) -> Timing:
        """Google gives single events in UTC. They read better on the owner's clock, unless that hour comes twice."""
        zone = self._owner_zone.current
        if timing.zone != "UTC" or timing.rule or is_utc(zone):
            return timing
        start, end = (
            each.replace(tzinfo=UTC).astimezone(zone) for each in (timing.start, timing.start + timing.length)
        )
        local = replace(timing, start=start.replace(tzinfo=None), end=timing.end and end.replace(tzinfo=None))
        return timing if start.fold or end.fold else replace(local, zone=str(zone))

    def _timing(self, component: Component) -> Timing:
        if "DTSTART" not in component:
            raise InvalidInputError("it has no start")
        start = component["DTSTART"]
        is_all_day = not isinstance(start.dt, datetime) or component.get("X-MICROSOFT-CDO-ALLDAYEVENT") == "TRUE"
        timing = Timing(datetime.min, None, is_all_day, "" if is_all_day else self._zone_of(start.dt, start))  # noqa: DTZ901
        timing = replace(timing, start=self._on_clock(start.dt, start, timing))
        if end := component.get("DTEND"):
            timing = replace(timing, end=self._on_clock(end.dt, end, timing))
        elif "DURATION" in component:
            timing = replace(timing, end=timing.start + component["DURATION"].dt)
        if is_all_day and timing.length <= DAY:
            timing = replace(timing, end=None)
        if moved := component.get("RECURRENCE-ID"):
            if moved.params.get("RANGE"):
                raise InvalidInputError("it changes all later occurrences of a repeat, which is not supported")
            return timing
        skipped = self._listed(component, "EXDATE", timing)
        for each in self._moved.get(str(component.get("UID")), ()):
            skipped.append(self._on_clock(each["RECURRENCE-ID"].dt, each["RECURRENCE-ID"], timing))
        rule = component["RRULE"].to_ical().decode() if component.get("RRULE") else ""
        return replace(timing, rule=rule, skipped=tuple(sorted({each.date() for each in skipped})))

    def _listed(self, component: Component, name: str, timing: Timing) -> list[datetime]:
        lines = found if isinstance(found := component.get(name, []), list) else [found]
        values = [(each.dt[0] if isinstance(each.dt, tuple) else each.dt, line) for line in lines for each in line.dts]
        return [self._on_clock(value, line, timing) for value, line in values]

    def _on_clock(self, value: date, line: Component, timing: Timing) -> datetime:
        """Returns a property's value on the wall clock of the event's start."""
        if timing.is_all_day or not isinstance(value, datetime):
            return datetime.combine(value, time() if timing.is_all_day else timing.start.time())
        if timing.zone and (own := self._zone_of(value, line)) not in ("", timing.zone):
            value = value.replace(tzinfo=zone_of(own)).astimezone(zone_of(timing.zone))
        return value.replace(tzinfo=None, second=0)

    def _zone_of(self, value: datetime, line: Component) -> str:
        """Returns the IANA name of a value's zone, or nothing if it follows the owner's."""
        tzid = str(line.params.get("TZID") or ("UTC" if value.tzinfo else self._calendar.get("X-WR-TIMEZONE", "")))
        if tzid and tzid not in self._zone_names:
            self._zone_names[tzid] = self._iana_name(tzid, value.tzinfo)
        return self._zone_names.get(tzid, "")

    def _iana_name(self, tzid: str, parsed: tzinfo | None) -> str:
        """For a zone that only the file defines, returns one that keeps the same time all through the coming year."""
        from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

        for name in (WINDOWS_TO_OLSON.get(tzid, tzid), getattr(parsed, "key", "")):
            with suppress(KeyError, ValueError, OSError):
                return str(zone_of(name))
        moments = [now() + 7 * DAY * week for week in range(53)]
        for defined in (each for each in self._calendar.walk("VTIMEZONE") if each.get("TZID") == tzid):
            zone = defined.to_tz(lookup_tzid=False)
            for name in (str(self._owner_zone), *WINDOWS_TO_OLSON.values()):
                if all(agree(zone, zone_of(name), moment) for moment in moments):
                    return name
        raise InvalidInputError(f"its time zone, {tzid[:80]!r}, is unknown")


def _one_line(value: object, longest: int) -> str:
    return " ".join(inputs.tidy(str(value or "")[: 10 * longest]).split())[:longest]
