"""Stores reminders in the database, with a full copy in a file in case the database is lost or restored."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from gateway.nlp.when.parts import Parts
from gateway.nlp.when.schedule import Schedule
from gateway.store.jobs import JobCheckpoints
from gateway.store.tombstones import Tombstones
from layers.contract import LayerError
from layers.fact import iso
from layers.files import write_atomically
from layers.sql import AMONG, Database

QUEUE = "reminders"  # the outbox destination; its items are "reminder:ID:DUE"

_VERSION = "reminders changed"
_UNDELIVERED = f"FROM outbox WHERE destination = '{QUEUE}' AND item_id LIKE 'reminder:%'"


# "cancelled" is the notice that a reminder's event is off.
Kind = Literal["reminder", "timer", "alarm", "summary", "cancelled"]


@dataclass(frozen=True)
class EventLink:
    """The event that a reminder is relative to."""

    fact_id: str
    start: datetime  # of the occurrence, when the reminder was last worked out
    relative: Parts  # such as "an hour before"


@dataclass(frozen=True)
class OtherMember:
    """The member that a reminder is for, or from."""

    id: str
    name: str
    keeps_pronouns: bool = False  # the request named a third person, so "his" may not mean the recipient's


@dataclass(frozen=True)
class Reminder:
    """A text to send on a schedule."""

    id: str
    text: str
    schedule: Schedule
    due: datetime | None  # None once it is over or removed; it is kept a day longer, for "again" and "undo"
    message_id: str  # the message that asked for it, which says where to deliver it
    channel: str
    language: str
    space: str
    fired_at: datetime | None = None
    removed_at: datetime | None = None
    kind: Kind = "reminder"
    event: EventLink | None = None
    # These are for a reminder between two members. See `gateway.store.sent_reminders`.
    to: OtherMember | None = None  # it is delivered to them, and never from this home
    sender: OtherMember | None = None
    original: str = ""  # the id that it arrived with
    is_called_off: bool = False  # the other member removed it


class _Copy(BaseModel):
    version: int = 0  # the database has a version too, and the higher one wins
    reminders: list[Reminder] = []


_REMINDER = TypeAdapter(Reminder)


class Reminders:
    """The reminders table. Each change is also written to the file, and the newer of the two wins."""

    def __init__(self, database: Database, tombstones: Tombstones, path: Path) -> None:
        self._database, self._tombstones, self._path = database, tombstones, path
        self._checkpoints = JobCheckpoints(database)
        self._compared = -1  # the generation of the database that is known to agree with the file

    def put(self, reminders: Sequence[Reminder]) -> None:
        if reminders:
            self._change(reminders, ())
            self._tombstones.record_removals({each.id: bool(each.removed_at) for each in reminders})

    def remove(self, ids: Iterable[str]) -> None:
        if removed := [*ids]:
            self._change((), removed)
            self._tombstones.record_removals(dict.fromkeys(removed, True))

    def erase(self, ids: Collection[str]) -> None:
        """Deletes reminders permanently. They are removed from the file even while the database is down."""
        if ids:
            self._tombstones.forget_ids([*ids])
            try:
                self._change((), ids)
            except LayerError:
                self._compared = -1
                self._write(self._read())

    def record_delivery(self, destination: str) -> None:
        if destination == QUEUE:
            self._change((), ())

    def everything(self) -> list[Reminder]:
        return self._select("TRUE")

    def count_stored(self) -> int:
        """Counts the rows as they are, including any whose erasure was interrupted."""
        return self._database.number("SELECT count(*) FROM reminders")

    def last_known(self) -> list[Reminder]:
        """Returns all reminders, from the file if the database is down."""
        with suppress(LayerError):
            return self.everything()
        return self._read().reminders

    def waiting(self) -> list[Reminder]:
        """Returns the pending reminders, soonest first."""
        return self._select("due IS NOT NULL")

    def due_times(self) -> list[float]:
        """Returns the Unix times at which reminders are due, soonest first. It reads only the file."""
        return sorted(each.due.timestamp() for each in self._read().reminders if each.due)

    def due_by(self, moment: datetime) -> list[Reminder]:
        return self._select("due <= ?", iso(moment))

    def catch_up(self) -> None:
        """Updates the older of the database and the file from the newer, and completes any interrupted erasure."""
        with self._database.read() as connection:
            if self._compared == (generation := self._database.generation):
                return
            ids = {row[0] for row in connection.execute("SELECT id FROM reminders")}
        copy = self._read()
        is_behind = copy.version != self._version() or ids != {each.id for each in copy.reminders}
        if is_behind or any(each in self._tombstones.forgotten_ids for each in ids):
            self._change((), ())
        else:
            self._compared = generation

    def _change(self, reminders: Sequence[Reminder], removed: Collection[str]) -> None:
        with self._database.write() as connection:
            version, forgotten = self._version(), self._tombstones.forgotten_ids
            ids = [row[0] for row in connection.execute("SELECT id FROM reminders")]
            removed = {*removed, *(each for each in ids if each in forgotten)}
            if (copy := self._read()).version > version:
                connection.execute(f"DELETE {_UNDELIVERED}")
                kept = {each.id for each in copy.reminders}
                removed |= {each for each in ids if each not in kept and self._tombstones.is_gone(each)}
                reminders = [*copy.reminders, *reminders]
            rows = [(each.id, each.due and iso(each.due), _REMINDER.dump_json(each).decode()) for each in reminders]
            alive = {row[0]: row for row in rows if row[0] not in forgotten and row[0] not in removed}
            self._database.execute(f"DELETE FROM reminders WHERE id {AMONG}", [*alive, *removed])
            connection.executemany("INSERT INTO reminders VALUES (?, ?, ?)", alive.values())
            self._checkpoints.put(_VERSION, str(max(time.time_ns(), version + 1, copy.version + 1)))
            self._database.after_commit(self._save_copy)

    def _save_copy(self) -> None:
        """Writes the file. In the file, a reminder that has fired stays due until it has been delivered."""
        self._compared = -1
        with suppress(LayerError), self._database.write() as connection:
            waiting = connection.execute(f"SELECT item_id {_UNDELIVERED} ORDER BY number")
            due = {key: datetime.fromisoformat(at) for _, key, at in (row[0].split(":", 2) for row in waiting)}
            reminders = [
                replace(each, due=due[each.id]) if each.id in due and not each.removed_at else each
                for each in map(_REMINDER.validate_json, self._database.column("SELECT details FROM reminders"))
            ]
            self._write(_Copy(version=self._version(), reminders=reminders))
            self._compared = self._database.generation

    def _version(self) -> int:
        return int(self._checkpoints.get(_VERSION) or 0)

    def _read(self) -> _Copy:
        with suppress(OSError, ValueError):
            return _Copy.model_validate_json(self._path.read_bytes())
        return _Copy()

    def _write(self, copy: _Copy) -> None:
        copy.reminders = [each for each in copy.reminders if each.id not in self._tombstones.forgotten_ids]
        write_atomically(self._path, copy.model_dump_json(indent=1).encode())

    def _select(self, condition: str, *values: object) -> list[Reminder]:
        self.catch_up()
        query = f"SELECT details FROM reminders WHERE {condition} ORDER BY due NULLS FIRST, rowid"
        return [*map(_REMINDER.validate_json, self._database.column(query, *values))]
