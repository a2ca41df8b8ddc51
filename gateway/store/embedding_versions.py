"""Stores the vectors of messages, by version. A version is a full set from one model and one chunking scheme.

Versions are never mixed. Every searchable message has a row in every version, with NULL vectors until it is embedded.
The schema calls a version an "edition".
"""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gateway.store.archive import SEARCHED
from layers.contract import Vector
from layers.sql import AMONG, Database


class EmbeddingVersion(NamedTuple):
    """One set of vectors. The live one serves searches while another is built."""

    number: int
    model: str
    chunking: int
    is_live: bool


class Unembedded(NamedTuple):
    """A message that waits for its vectors."""

    row: int
    message: int
    text: str


class EmbeddingVersions:
    """The versions, and each message's vectors in them."""

    def __init__(self, database: Database) -> None:
        self._database, self._by_unembedded = database, database.dialect.indexed_by.format("unembedded")

    def all(self) -> list[EmbeddingVersion]:
        """Returns the live version, then the one being built, if any."""
        return [EmbeddingVersion(*row) for row in self._database.rows("SELECT * FROM editions ORDER BY number")]

    def serving(self, model: str) -> EmbeddingVersion | None:
        """Returns the version for this model: the live one or, after a model change, the partly built one."""
        return next((each for each in self.all() if each.model == model), None)

    def open(self, model: str, chunking: int) -> None:
        """Starts a new version, discarding any unfinished one. The first version is live immediately."""
        with self._database.write():
            self.abandon()
            statement = """INSERT INTO editions (model, chunking, is_live)
                VALUES (?, ?, NOT EXISTS (SELECT 1 FROM editions))"""
            self._database.execute(statement, model, chunking)
            self._queue_missing()

    def abandon(self) -> None:
        self._database.execute("DELETE FROM editions WHERE NOT is_live")

    def switch_to(self, version: EmbeddingVersion) -> bool:
        """Makes the version live and deletes the others. Returns False instead if some message is not embedded yet."""
        with self._database.write() as connection:
            query = "SELECT count(*) FROM message_vectors WHERE edition = ? AND vectors IS NOT NULL"
            embedded = connection.execute(query, (version.number,)).fetchone()[0]
            if embedded != connection.execute(f"SELECT count(*) FROM messages WHERE {SEARCHED}").fetchone()[0]:
                self._queue_missing()
                return False
            if connection.execute("UPDATE editions SET is_live = TRUE WHERE number = ?", (version.number,)).rowcount:
                connection.execute("DELETE FROM editions WHERE number != ?", (version.number,))
            return True

    def count_waiting(self, version: EmbeddingVersion | None) -> int:
        """Counts the messages that are not embedded yet: all searchable ones if there is no version."""
        if version is None:
            return self._database.number(f"SELECT count(*) FROM messages WHERE {SEARCHED}")
        query = f"SELECT count(*) FROM message_vectors {self._by_unembedded} WHERE edition = ? AND vectors IS NULL"
        return self._database.number(query, version.number)

    def waiting(self, version: EmbeddingVersion, limit: int) -> list[Unembedded]:
        """Returns messages that are not embedded yet, newest first."""
        query = f"""SELECT v.number, message, ltrim(subject || '\n' || text, '\n')
            FROM message_vectors v {self._by_unembedded} JOIN messages ON messages.number = message
            WHERE edition = ? AND vectors IS NULL ORDER BY message DESC LIMIT ?"""
        return [Unembedded(*row) for row in self._database.rows(query, version.number, limit)]

    def fill(self, embedded: Sequence[tuple[Unembedded, bytes]]) -> None:
        """Stores vectors. A message that changed in the meantime has a new row, and is skipped."""
        delete = "DELETE FROM message_vectors WHERE number = ? RETURNING edition, message"
        with self._database.write() as connection:
            rows = [(*key, vectors) for each, vectors in embedded for key in connection.execute(delete, (each.row,))]
            connection.executemany("INSERT INTO message_vectors (edition, message, vectors) VALUES (?, ?, ?)", rows)

    def changes(
        self, version: EmbeddingVersion, after: int, batch: int = 2000
    ) -> Iterator[list[tuple[int, int, bytes | None]]]:
        """Yields batches of (row number, message number, vectors). Every change to a row gives it a higher number."""
        query = """SELECT number, message, vectors FROM message_vectors
            WHERE number > ? AND +edition = ? ORDER BY number LIMIT ?"""
        while rows := self._database.rows(query, after, version.number, batch):
            yield [*map(tuple, rows)]
            after = rows[-1][0]

    def changed_since(self, version: EmbeddingVersion, after: int, limit: int = sys.maxsize) -> list[int]:
        """Returns the numbers of the messages whose rows changed after row number `after`."""
        query = "SELECT message FROM message_vectors WHERE number > ? AND +edition = ? LIMIT ?"
        return self._database.column(query, after, version.number, limit)

    def vectors_of(self, version: EmbeddingVersion, messages: Sequence[int]) -> dict[int, bytes]:
        query = f"SELECT * FROM message_vectors WHERE edition = ? AND message {AMONG} AND length(vectors) > 0"
        return {row["message"]: row["vectors"] for row in self._database.rows(query, version.number, messages)}

    def count_embedded(self, version: EmbeddingVersion) -> int:
        query = "SELECT count(*) FROM message_vectors WHERE edition = ? AND length(vectors) > 0"
        return self._database.number(query, version.number)

    def _queue_missing(self) -> None:
        self._database.execute(
            f"""INSERT INTO message_vectors (edition, message)
                SELECT editions.number, messages.number FROM editions, messages WHERE {SEARCHED}
                ON CONFLICT DO NOTHING"""
        )


def packed(vectors: Vector) -> bytes:
    """Quantises vectors to one byte per dimension. Each is scaled to the full range; `unpacked` normalises it again."""
    return bytes((vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)).round().astype(np.int8).tobytes())


def unpacked(blob: bytes, width: int) -> Vector:
    rows = np.frombuffer(blob, np.int8).reshape(-1, width).astype(np.float32)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)
