"""The indexes of words and of vectors. Each database stores and searches them in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from layers.contract import Vector
from layers.fact import LIST_ITEM, Fact
from layers.sql.database import Connection, Database
from layers.words import indexed_words, stems

MAX_WORDS = 200
SEARCHED = f"retired IS NULL AND kind != '{LIST_ITEM}'"

_UNINDEXED = f"""FROM facts WHERE {SEARCHED}
    AND NOT EXISTS (SELECT 1 FROM fact_vectors WHERE fact_id = facts.id AND model = ?)"""


class TermIndex(ABC):
    """The stems of one table's texts, from `layers.words`. A row's `rowid` is the number of the text's row."""

    def __init__(self, database: Database, table: str) -> None:
        self._database, self._table = database, table

    def put(self, connection: Connection, number: int, text: str) -> int:
        """Indexes the text and returns its number of words."""
        pairs = [stems(word) for word in indexed_words(text)]
        english, spanish = (" ".join(pair[language] for pair in pairs) for language in (0, 1))
        connection.execute(self._upsert(), (number, english, spanish))
        return len(pairs)

    def remove(self, connection: Connection, number: int) -> None:
        connection.execute(f"DELETE FROM {self._table} WHERE rowid = ?", (number,))

    @abstractmethod
    def purge(self) -> None:
        """Drops the terms that are only marked as deleted."""

    @abstractmethod
    def best_facts(self, words: Sequence[str], limit: int, condition: str, *values: object) -> list[str]:
        """Returns the ids of the facts that have any of the words and meet the condition, by BM25.

        The condition's placeholders start at `?3`.
        """

    @abstractmethod
    def with_all(self, words: Sequence[str]) -> list[int]:
        """Returns the numbers of the rows that have all the words."""

    @abstractmethod
    def with_phrase(self, words: Sequence[str]) -> NDArray[np.int64]:
        """Returns the numbers of the rows that have the words consecutively, in ascending order."""

    @abstractmethod
    def _upsert(self) -> str:
        """Returns the statement that stores a row's number, English stems and Spanish stems."""


class VectorIndex(ABC):
    """One vector for each current fact except list items. Vectors of different models are never compared."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @abstractmethod
    def put(self, model: str, facts: Sequence[Fact], vectors: Vector) -> None:
        """Stores vectors, skipping any fact that was changed or retired while it was being embedded."""

    @abstractmethod
    def nearest(self, model: str, vector: Vector, space: str | None, limit: int) -> list[str]: ...

    @abstractmethod
    def cosines(self, model: str, vector: Vector, ids: Sequence[str]) -> dict[str, float]: ...

    def shrink(self, model: str | None) -> None:
        """Keeps only what searches this model's vectors in memory, in a compact form. With None, keeps nothing."""
        return

    def unindexed(self, model: str, limit: int) -> list[Fact]:
        rows = self._database.rows(f"SELECT text, id {_UNINDEXED} ORDER BY number DESC LIMIT ?", model, limit)
        return [Fact(*row) for row in rows]

    def count_unindexed(self, model: str) -> int:
        return self._database.number(f"SELECT count(*) {_UNINDEXED}", model)


def stem_pairs(words: Sequence[str]) -> list[tuple[str, str]]:
    """Returns the English and the Spanish stem of each word of a query."""
    return [stems(word) for word in words[:MAX_WORDS]]
