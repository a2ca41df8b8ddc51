"""Reminders that are relative to an event, as in "an hour before the dentist". They follow it when it changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from gateway.base.errors import NotFoundError
from gateway.nlp.when.parts import Calendar, Clock, Parts
from gateway.nlp.when.phrases import fold_aligned
from gateway.nlp.when.schedule import Schedule, schedules
from gateway.nlp.when.spans import read_length, read_time
from gateway.reminders.agenda import AgendaService
from gateway.reminders.events import Event, Occurrence
from gateway.store.pulling import Incoming
from gateway.store.reminders import EventLink, Reminder
from gateway.store.store import Store
from layers.fact import Fact, new_id, now

USUAL_NOTICE = timedelta(hours=1)  # for a bare "before"
_AFTER = re.compile(r"\b(?:after|despues|salida|salir|terminar|acabar)\b")


def relative_time(words: str, calendar: Calendar) -> Parts:
    """Reads "an hour before", "the morning of" or "after". Returns empty parts for words that give a day."""
    said, is_after = read_time(words, calendar), bool(_AFTER.search(fold_aligned(words)))
    if said.ahead or (said.day_parts and not said.gives_the_days):
        return said
    if said.day or said.repeat or said.clocks:
        return Parts()
    length = read_length(words) or (timedelta(minutes=1) if is_after else USUAL_NOTICE)
    return Parts(ahead=-length if is_after else length)


class LinkedReminders:
    """Works out when such reminders are due."""

    def __init__(self, store: Store, agenda: AgendaService) -> None:
        self.store, self.agenda = store, agenda
        self._has_pulled = False
        store.after_pull.append(self._note_pull)

    def link(self, event: Event, relative: Parts) -> tuple[Parts, EventLink] | None:
        """Returns the reminder's time for the first occurrence that it is in time for, or else for the next one."""
        if not (coming := [*islice(event.occurrences(now(), self.agenda.zone.current), 50)]):
            return None
        chosen = next((each for each in coming if self._due(_time_for(each, relative)) > now()), coming[0])
        return _time_for(chosen, relative), EventLink(event.fact.id, chosen.start, relative)

    def relinked(self, reminder: Reminder, relative: Parts) -> tuple[Parts, EventLink] | None:
        """Like `link`, for the event that the reminder already has."""
        fact = reminder.event and self.store.fact(reminder.event.fact_id)
        return self.link(event, relative) if fact and (event := self._event(self._latest_version(fact))) else None

    def changes(self) -> Iterator[tuple[Reminder, Reminder | None]]:
        """Yields each reminder whose event has moved, and what it becomes: None if the event is cancelled."""
        for each in self.store.reminders.waiting():
            if not (link := each.event):
                continue
            if not (fact := self.store.fact(link.fact_id)):
                if link.fact_id in self.store.tombstones.forgotten_ids:  # its name must not be repeated
                    self.store.reminders.erase([each.id])
                elif self.store.tombstones.is_gone(link.fact_id):  # another member took it back, or undid a move
                    same = (e for e in self.agenda.events(None) if link.fact_id.startswith(e.key))
                    yield each, self._following(each, event, link.relative) if (event := next(same, None)) else None
            elif (fact := self._latest_version(fact)).retired != "expired" and not fact.held:
                event = self._event(fact)
                if not (event and self._happens_at(event, link.start)):
                    yield each, self._following(each, event, link.relative) if event else None

    def follow(self) -> None:
        """Applies the changes that were made outside a conversation. A cancelled reminder is announced once."""
        if not any(each.event for each in self.store.reminders.waiting()):
            return
        with self.store.lock():
            for old, new in [*self.changes()]:
                notice = replace(old, kind="cancelled", schedule=Schedule(now()), due=now(), event=None)
                self.store.reminders.put([new] if new else [notice] if not old.to else _called_off(old, notice))

    def follow_other_members(self) -> None:
        """Like `follow`, if a shared space has changed since the last call."""
        if self._has_pulled:
            self._has_pulled = False
            self.follow()

    def _note_pull(self, incoming: Incoming) -> None:
        self._has_pulled |= bool(incoming.put or incoming.dropped or incoming.forgotten)

    def _following(self, reminder: Reminder, event: Event, relative: Parts) -> Reminder | None:
        """If the event is now too close for the usual notice, the reminder comes at once."""
        if not (found := self.link(event, relative)):
            return None
        due = max(self._due(found[0]), now() + timedelta(seconds=1))
        return replace(reminder, schedule=Schedule(due), due=due, event=found[1])

    def _latest_version(self, fact: Fact) -> Fact:
        if fact.retired == "undone":
            return next((each for each in self.store.predecessors(fact.id) if each.current), fact)
        seen = set[str]()
        while fact.successor and fact.id not in seen and (later := self.store.fact(fact.successor)):
            seen.add(fact.id)
            fact = later
        return fact

    def _event(self, fact: Fact) -> Event | None:
        with suppress(NotFoundError):
            return self.agenda.get(fact.id)
        return None

    def _happens_at(self, event: Event, start: datetime) -> bool:
        found = next(event.occurrences(start, self.agenda.zone.current), None)
        return bool(found and found.start == start)

    def _due(self, when: Parts) -> datetime:
        return schedules(when, now(), self.agenda.zone)[0].start


def _called_off(sent: Reminder, notice: Reminder) -> list[Reminder]:
    """A reminder for another member is removed, and it is its sender who is told."""
    return [replace(sent, due=None, removed_at=now()), replace(notice, id=new_id(), to=None)]


def _time_for(occurrence: Occurrence, relative: Parts) -> Parts:
    """A time after an event counts from its end. One for a whole-day event counts from the usual morning hour."""
    is_after = relative.ahead and relative.ahead < timedelta()
    has_no_hour = occurrence.event.timing.is_all_day
    point = occurrence.end if is_after and not has_no_hour else occurrence.start
    clocks = () if relative.clocks or relative.day_parts or has_no_hour else (Clock(point.hour, point.minute, "exact"),)
    return relative | Parts(point.date(), anchor="date", clocks=clocks)
