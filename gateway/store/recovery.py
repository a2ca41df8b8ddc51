"""The two files that hold facts and messages in case the database fails.

The journal takes the writes that the database refuses. The recovery copy repeats the writes that it accepts.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter

from gateway.base.home import Home
from gateway.base.message import Message
from layers.fact import Fact
from layers.keyed_log import KeyedLog

FACT, MESSAGE = TypeAdapter(Fact), TypeAdapter(Message)

_TABLE = "items (number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, id TEXT, item BLOB, UNIQUE (kind, id))"
_BATCH = 200
_PUT = "INSERT OR REPLACE INTO items (kind, id, item) VALUES (?, ?, ?)"


class Journal:
    """Holds facts and messages durably while the database cannot be written, until they are replayed into it."""

    def __init__(self, path: Path) -> None:
        self._log = KeyedLog(path)

    def __len__(self) -> int:
        return len(self._log.read())

    def add(self, facts: Sequence[Fact], messages: Sequence[Message]) -> None:
        self._log.add(
            {f"fact {fact.id}": {"fact": FACT.dump_python(fact, mode="json")} for fact in facts}
            | {f"message {each.id}": {"message": MESSAGE.dump_python(each, mode="json")} for each in messages}
        )

    def facts(self) -> dict[str, Fact]:
        facts = (FACT.validate_python(entry["fact"]) for entry in self._log.read().values() if "fact" in entry)
        return {fact.id: fact for fact in facts}

    def messages(self) -> dict[str, Message]:
        entries = self._log.read().values()
        messages = (MESSAGE.validate_python(entry["message"]) for entry in entries if "message" in entry)
        return {message.id: message for message in messages}

    def purge(self, fact_ids: Collection[str]) -> None:
        """Rewrites the journal without these facts, and without the earlier text of scrubbed messages."""
        self._log.rewrite(
            {key: entry for key, entry in self._log.read().items() if key.removeprefix("fact ") not in fact_ids}
        )

    def clear(self) -> None:
        self._log.rewrite({})


class RecoveryCopy:
    """A second copy of the facts and messages that no backup has yet.

    It is never synced to disk: the database protects against a power cut, and this copy against corruption.
    """

    def __init__(self, home: Home) -> None:
        self._path = home.recovery_copy
        # Markers are files, since a file can be removed or renamed even on a full disk.
        self._complete_marker = home.sync / "spare-is-whole"
        self._pending_marker = home.sync / "spare-was-whole"

    @property
    def is_complete(self) -> bool:
        """Whether the copy has missed no write since it was last filled."""
        return self._complete_marker.exists() and self._path.exists()

    @contextmanager
    def copying(self, facts: Sequence[Fact]) -> Iterator[None]:
        """Copies the facts after the block commits them. A kill in between leaves the copy marked as incomplete."""
        is_marked = bool(facts) and _renamed(self._complete_marker, self._pending_marker)
        try:
            yield
            self._put_facts(facts)
        finally:
            if is_marked:
                _renamed(self._pending_marker, self._complete_marker)

    def put_messages(self, messages: Sequence[Message], *, is_erasing: bool) -> bool:
        rows = [("message", each.id, MESSAGE.dump_json(each)) for each in messages]
        return self._change(_PUT, rows, is_erasing=is_erasing)

    def refill(self, facts: Sequence[Fact], messages: Iterator[Message]) -> bool:
        """Fills the copy, and returns whether it is now complete. Nothing else may write in the meantime."""
        with suppress(sqlite3.Error, OSError):
            with self._connected():
                pass
            batches = iter(lambda: [*islice(messages, _BATCH)], [])
            if all(self.put_messages(each, is_erasing=False) for each in batches) and self._put_facts(facts):
                self._complete_marker.parent.mkdir(mode=0o700, exist_ok=True)
                self._complete_marker.touch(mode=0o600)
        return self.is_complete

    def versions_of(self, fact_id: str) -> list[Fact]:
        """Returns the fact and its earlier wordings, which a database that is being rebuilt may still lack."""
        found = self._facts("instr(CAST(item AS TEXT), ?)", fact_id)
        return [f for f in found if f.id == fact_id or (f.successor, f.retired) == (fact_id, "edited")]

    def remove_facts(self, ids: Sequence[str]) -> None:
        self._change("DELETE FROM items WHERE kind = 'fact' AND id = ?", [(each,) for each in ids], is_erasing=True)

    def everything(self) -> Iterator[Fact | Message]:
        """Yields the facts, then the messages."""
        end = self.end()
        with suppress(sqlite3.Error, OSError, ValueError):
            yield from map(FACT.validate_json, self._items("fact", end))
            yield from map(MESSAGE.validate_json, self._items("message", end))

    def end(self) -> int:
        """Returns the number of the latest item, for `drop_until`."""
        with suppress(sqlite3.Error, OSError), self._connected() as connection:
            return int(connection.execute("SELECT coalesce(max(number), 0) FROM items").fetchone()[0])
        return 0

    def drop_until(self, end: int) -> None:
        self._change("DELETE FROM items WHERE number <= ?", [(end,)], is_erasing=False)

    def compact(self) -> None:
        """Rewrites the file so that no deleted text remains, like `Database.compact`."""
        self._change("VACUUM", [()], is_erasing=False)

    def _put_facts(self, facts: Sequence[Fact]) -> bool:
        """Stores facts, keeping their known sources, since a fact rebuilt from the Markdown has none."""
        kept = self._facts("id IN (SELECT value FROM json_each(?))", [each.id for each in facts]) if facts else []
        sources = {each.id: each.sources for each in kept}
        whole = [replace(f, sources=(*dict.fromkeys((*sources.get(f.id, ()), *f.sources)),)) for f in facts]
        return self._change(_PUT, [("fact", each.id, FACT.dump_json(each)) for each in whole], is_erasing=False)

    def _mark_incomplete(self) -> None:
        with suppress(OSError):
            for mark in (self._complete_marker, self._pending_marker):
                mark.unlink(missing_ok=True)

    def _facts(self, condition: str, value: object) -> list[Fact]:
        with suppress(sqlite3.Error, OSError, ValueError), self._connected() as connection:
            rows = connection.execute(
                f"SELECT item FROM items WHERE kind = 'fact' AND {condition}", [json.dumps(value)]
            )
            return [FACT.validate_json(item) for (item,) in rows]
        return []

    def _items(self, kind: str, end: int) -> Iterator[bytes]:
        query, after = "SELECT number, item FROM items WHERE number > ? AND number <= ? AND +kind = ? LIMIT ?", 0
        while True:
            with self._connected() as connection:
                if not (rows := connection.execute(query, (after, end, kind, _BATCH)).fetchall()):
                    return
            yield from (item for _, item in rows)
            after = rows[-1][0]

    def _change(self, statement: str, rows: Sequence[Sequence[object]], *, is_erasing: bool) -> bool:
        """Runs a statement and returns whether it worked. A failed erasure, or corruption, deletes the whole file."""
        try:
            if rows:
                with self._connected() as connection:
                    for row in rows:
                        connection.execute(statement, row)
        except (sqlite3.Error, OSError) as error:
            self._mark_incomplete()
            if is_erasing or getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                with suppress(OSError):
                    for suffix in ("", "-journal"):
                        Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            return False
        return True

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if not self._path.exists():
            self._mark_incomplete()
            self._path.touch(mode=0o600)
        with closing(sqlite3.connect(self._path)) as connection, connection:
            connection.executescript(
                "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA auto_vacuum = FULL;"
                f"CREATE TABLE IF NOT EXISTS {_TABLE}"
            )
            yield connection


def _renamed(path: Path, to: Path) -> bool:
    with suppress(OSError):
        path.replace(to)
        return True
    return False
