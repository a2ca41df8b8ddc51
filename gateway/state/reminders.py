"""The reminders that are set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from gateway.state.ledger import Ledger
from gateway.when.schedule import Schedule
from layers.fact import iso
from layers.sqlite import Database


@dataclass(frozen=True)
class Reminder:
    id: str
    text: str
    schedule: Schedule
    due: datetime | None  # None once it is over or removed; it is kept a day longer, for "again" and "undo"
    message_id: str  # the request, which says where to deliver it
    channel: str
    language: str
    space: str
    fired_at: datetime | None = None
    removed_at: datetime | None = None


_REMINDER = TypeAdapter(Reminder)


def reminder_in(details: str) -> Reminder:
    return _REMINDER.validate_json(details)


class Reminders:
    def __init__(self, database: Database, ledger: Ledger) -> None:
        self._database, self._ledger = database, ledger

    def put(self, reminders: Sequence[Reminder]) -> None:
        rows = [(each.id, each.due and iso(each.due), _REMINDER.dump_json(each).decode()) for each in reminders]
        with self._database.write() as connection:
            connection.executemany("INSERT OR REPLACE INTO reminders VALUES (?, ?, ?)", rows)
        self._ledger.note_removals({each.id: bool(each.removed_at) for each in reminders})

    def remove(self, ids: Iterable[str]) -> None:
        if rows := [(each,) for each in ids]:
            with self._database.write() as connection:
                connection.executemany("DELETE FROM reminders WHERE id = ?", rows)

    def everything(self) -> list[Reminder]:
        return self._select("1")

    def waiting(self) -> list[Reminder]:
        """The next one first."""
        return self._select("due IS NOT NULL")

    def due_by(self, moment: datetime) -> list[Reminder]:
        return self._select("due <= ?", iso(moment))

    def _select(self, condition: str, *values: object) -> list[Reminder]:
        with self._database.read() as connection:
            rows = connection.execute(f"SELECT details FROM reminders WHERE {condition} ORDER BY due, rowid", values)
            return [reminder_in(row[0]) for row in rows]
