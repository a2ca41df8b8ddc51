"""A second copy of the facts and messages that no backup has yet, for the day the database is damaged."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from gateway.message import Message
from layers.fact import Fact

FACT, MESSAGE = TypeAdapter(Fact), TypeAdapter(Message)

_TABLE = "items (number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, id TEXT, item BLOB, UNIQUE (kind, id))"
_PUT = "INSERT OR REPLACE INTO items (kind, id, item) VALUES (?, ?, ?)"


class Spare:
    """It is never flushed: the database is what survives a power cut, and this what survives damage."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def put_facts(self, facts: Sequence[Fact]) -> None:
        self._change(_PUT, [("fact", each.id, FACT.dump_json(each)) for each in facts], is_erasing=False)

    def put_messages(self, messages: Sequence[Message], *, is_erasing: bool) -> None:
        self._change(_PUT, [("message", each.id, MESSAGE.dump_json(each)) for each in messages], is_erasing=is_erasing)

    def remove_facts(self, ids: Sequence[str]) -> None:
        self._change("DELETE FROM items WHERE kind = 'fact' AND id = ?", [(each,) for each in ids], is_erasing=True)

    def everything(self) -> Iterator[Fact | Message]:
        """The facts first."""
        end = self.end()
        with suppress(sqlite3.Error, OSError, ValueError):
            yield from map(FACT.validate_json, self._items("fact", end))
            yield from map(MESSAGE.validate_json, self._items("message", end))

    def end(self) -> int:
        with suppress(sqlite3.Error, OSError), self._connected() as connection:
            return int(connection.execute("SELECT coalesce(max(number), 0) FROM items").fetchone()[0])
        return 0

    def drop_until(self, end: int) -> None:
        self._change("DELETE FROM items WHERE number <= ?", [(end,)], is_erasing=False)

    def _items(self, kind: str, end: int) -> Iterator[bytes]:
        query, after = "SELECT number, item FROM items WHERE number > ? AND number <= ? AND +kind = ? LIMIT 200", 0
        while True:
            with self._connected() as connection:
                if not (rows := connection.execute(query, (after, end, kind)).fetchall()):
                    return
            yield from (item for _, item in rows)
            after = rows[-1][0]

    def _change(self, statement: str, rows: Sequence[Sequence[object]], *, is_erasing: bool) -> None:
        """What is being erased may not stay here, even if all else has to go with it."""
        try:
            if rows:
                with self._connected() as connection:
                    connection.executemany(statement, rows)
        except (sqlite3.Error, OSError) as error:
            if is_erasing or getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with suppress(OSError):
                    for suffix in ("", "-journal"):
                        Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if not self._path.exists():
            self._path.touch(mode=0o600)
        with closing(sqlite3.connect(self._path)) as connection, connection:
            connection.executescript(
                "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA auto_vacuum = FULL;"
                f"CREATE TABLE IF NOT EXISTS {_TABLE}"
            )
            yield connection
