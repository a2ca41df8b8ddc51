"""What background jobs keep in the database: the queue of things to send, and how far each job has got."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from layers.sql import Database


class Entry(NamedTuple):
    """One item in the outbox."""

    number: int
    item_id: str


class Outbox:
    """The durable queue for remote layers, replies and reminders.

    An entry holds only an id. The item is read when it is sent, so forgotten text never waits in a queue.
    """

    def __init__(self, database: Database, on_change: Callable[[str], None]) -> None:
        """`on_change` is called with the destination, inside the transaction."""
        self._database, self._on_change = database, on_change

    def add(self, destination: str, item_ids: Sequence[str]) -> None:
        if rows := [(destination, item_id) for item_id in item_ids]:
            with self._database.write() as connection:
                connection.executemany("INSERT INTO outbox (destination, item_id) VALUES (?, ?)", rows)
                self._on_change(destination)

    def waiting(self, destination: str) -> list[Entry]:
        query = "SELECT number, item_id FROM outbox WHERE destination = ? ORDER BY number"
        return [Entry(*row) for row in self._database.rows(query, destination)]

    def done(self, entry: Entry) -> None:
        with self._database.write() as connection:
            query = "DELETE FROM outbox WHERE number = ? AND item_id = ? RETURNING destination"
            for (destination,) in connection.execute(query, entry).fetchall():
                self._on_change(destination)


class Conversations(NamedTuple):
    """How many conversations the archive has, and how many of them exist in no imported file."""

    total: int
    only_here: int


class JobCheckpoints:
    """Progress of long jobs. It is in the database, so that it is lost or restored together with their results."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> str | None:
        return next(iter(self._database.column("SELECT value FROM marks WHERE name = ?", name)), None)

    def put(self, name: str, value: str) -> None:
        with self._database.write():
            self.drop(name)
            self._database.execute("INSERT INTO marks VALUES (?, ?)", name, value)

    def drop(self, name: str) -> None:
        self._database.execute("DELETE FROM marks WHERE name = ?", name)

    def note_origin(self, path: Path, conversations: Collection[tuple[str, str]]) -> None:
        """Records the file that the conversations came from. Each conversation is a (channel, thread) pair."""
        rows = [(*each, os.fsencode(path)) for each in conversations]
        self._database.execute_many("INSERT INTO conversation_files VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)

    def count_conversations(self) -> Conversations:
        total = self._database.number("SELECT count(*) FROM (SELECT DISTINCT channel, thread FROM messages) AS threads")
        rows = self._database.rows(
            """SELECT channel, thread, path FROM conversation_files f
               WHERE EXISTS (SELECT 1 FROM messages WHERE channel = f.channel AND thread = f.thread)"""
        )
        present = {*filter(os.path.exists, {row["path"] for row in rows})}
        in_files = {(channel, thread) for channel, thread, path in rows if path in present}
        return Conversations(total, total - len(in_files))
