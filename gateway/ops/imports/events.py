"""Stores imported events and birthdays, and merges a changed file with what the owner has done to them since.

A fact's id is its event's key and then a digest of what the file said, so a second import is recognised even after the
database was lost.
"""

import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gateway.base import inputs
from gateway.core import Core
from gateway.nlp.events.texts import read_event
from gateway.nlp.events.timing import exact_text, read_exact
from gateway.nlp.secrets.classifier import is_plainly_secret
from gateway.reminders.agenda import AgendaService
from gateway.reminders.events import EVENT, KEY_LENGTH
from gateway.reminders.feed import UID_SUFFIX
from layers.fact import Fact, Source, digest, now

BATCH = 200  # events written under one lock
CHANNEL = "calendar"


@dataclass(frozen=True)
class ImportedEvent:
    """An event as a file gives it."""

    uid: str
    text: str = ""  # empty if it was cancelled, or is long over
    version: str = ""  # changes only when the file does, unlike `text`, which is in the owner's zone and language
    kind: str = EVENT
    is_private: bool = False
    series: str = ""  # for a moved occurrence, the UID of its repeat
    sequence: int = 0  # the revision that its organiser gave it


class EventImporter:
    """Imports the events of one space. It needs no model, and never touches a fact that did not come from a file."""

    def __init__(self, core: Core, space: str) -> None:
        self._store, self._saver, self._agenda, self._space = core.store, core.saver, AgendaService(core), space

    def add(self, calendar: str, events: Sequence[ImportedEvent], unread: Collection[str] = ()) -> Counter[str]:
        """Stores a calendar's events, and counts those "added", "updated" and "removed".

        `unread` are the UIDs of events that the calendar has, but that could not be read.
        """
        name = f"calendar {digest(f'{self._space} {calendar}')}"
        before = {*json.loads(self._store.checkpoints.get(name) or "[]")}
        sequences = json.loads(self._store.checkpoints.get("event sequences") or "{}")
        keyed = {self._key(each.uid): each for each in sorted(events, key=lambda each: each.sequence)}
        present = {*keyed, *map(self._key, unread)}
        offered = [(key, each) for key, each in keyed.items() if each.sequence >= sequences.get(key, 0)]
        # Two calendars can have one name, so a missing event counts as deleted only if most of the others are here.
        if 2 * len(before & present) >= len(before):
            offered += [(key, ImportedEvent("")) for key in before - present]
        counts = Counter[str]()
        for start in range(0, len(offered), BATCH):
            with self._store.lock_in_turn():
                counts += self._write(offered[start : start + BATCH])
        sequences |= {key: each.sequence for key, each in offered if each.sequence}
        self._store.checkpoints.put("event sequences", json.dumps(sequences))
        self._store.checkpoints.put(name, json.dumps(sorted(present)))
        return counts

    def _key(self, uid: str) -> str:
        return digest(f"{self._space} {uid}")[:KEY_LENGTH]

    def _write(self, offered: Sequence[tuple[str, ImportedEvent]]) -> Counter[str]:
        known, tombstones = self._versions_by_key(), self._store.tombstones
        unwanted = {each[:KEY_LENGTH] for each in tombstones.forgotten_ids}
        unwanted |= {key for key, versions in known.items() if _was_cancelled(versions)}
        texts = {fact.text for fact in self._store.current(self._space)}
        counts, changes = Counter[str](), []
        for key, event in offered:
            versions, own_key = known.get(key, []), event.uid.removesuffix(UID_SUFFIX)  # if our feed gave it
            if not event.text:
                current = [replace(each, retired="replaced") for each in versions if each.current]
                counts["removed"] += len(current)
                changes += current
            elif own_key not in known and unwanted.isdisjoint([key, own_key, self._key(event.series)]):
                new = self._new_version(key, event, versions)
                if new and (versions or new.text not in texts) and not tombstones.forgotten_at(new.text, self._space):
                    counts["updated" if versions else "added"] += 1
                    texts.add(new.text)
                    changes += [new, *(_replaced(each, new) for each in versions if each.retired != "replaced")]
        if changes:
            self._saver.commit(changes)
        return counts

    def _versions_by_key(self) -> dict[str, list[Fact]]:
        """An edit on the Memory page or in a file gives an event another key, so it is listed under both."""
        versions = defaultdict[str, list[Fact]](list)
        for fact in self._store.everything().values():
            later = self._store.successors(fact)[:1] if fact.retired == "edited" and fact.origin == "import" else []
            key = fact.id[:KEY_LENGTH]
            versions[key] += [fact, *(each for each in later if not each.id.startswith(key))]
        return versions

    def _new_version(self, key: str, event: ImportedEvent, versions: Sequence[Fact]) -> Fact | None:
        """Returns None if the file says what it said last time."""
        fact_id = key + digest(f"{event.version} {event.is_private}")[:6]
        same = [each for each in versions if each.id.startswith(fact_id)]
        if any(each.retired != "replaced" for each in same) or (not same and self._store.tombstones.is_gone(fact_id)):
            return None
        given = text = inputs.fact_text(event.text)
        mine = next((each for each in versions if each.current), Fact(""))
        imported = [each for each in versions if each.retired != "replaced" and _is_as_imported(each)]
        if imported and mine.text:
            text = self._merged(imported[-1].sources[0].wording, mine, given)
        new = Fact(text, fact_id + secrets.token_hex(2) * bool(same), event.kind, mine.tags, self._space)
        is_private = event.is_private or mine.private or is_plainly_secret((read_exact(text) or [text])[0])
        new = replace(new, origin="import", private=is_private, pinned=mine.pinned)
        return self._agenda.with_expiry(replace(new, sources=(Source(CHANNEL, given, now()),)))

    def _merged(self, last_given: str, mine: Fact, given: str) -> str:
        """Keeps the owner's title and skipped days, and the owner's time unless the file has changed that too."""
        base, new = read_exact(last_given), read_exact(given)
        if not (base and new and (own := read_event(mine.text, mine.said_at, self._agenda.zone))):
            return given
        has_moved = replace(new[1], skipped=()) != replace(base[1], skipped=())
        skipped = sorted({*new[1].skipped, *({*own[1].skipped} - {*base[1].skipped})})
        timing = replace(new[1] if has_moved else own[1], skipped=tuple(skipped))
        return exact_text(new[0] if own[0] == base[0] else own[0], timing)


def _was_cancelled(versions: Sequence[Fact]) -> bool:
    """Whether the owner cancelled the event. One that its own calendar dropped is "replaced", and may return."""
    states = {each.retired for each in versions}
    return None not in states and not states.isdisjoint(("cancelled", "removed", "declined"))


def _is_as_imported(fact: Fact) -> bool:
    return [source.channel for source in fact.sources] == [CHANNEL]


def _replaced(old: Fact, new: Fact) -> Fact:
    return replace(old, retired="replaced", successor=old.successor or new.id)
