"""Facts' vectors: stored in the database, scanned in memory."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from layers.contract import Vector
from layers.fact import Fact
from layers.sql import AMONG, Connection, Database
from layers.sql.indexes import SEARCHED, VectorIndex

_SCALE = 127  # of a compact matrix. Rounding moves a cosine by about 0.002, and hits are scored again exactly.


class MatrixIndex(VectorIndex):
    """Searches a matrix in memory, which grows as rows are added."""

    _matrix: NDArray[np.float32 | np.int8]

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._reset(None)

    def put(self, model: str, facts: Sequence[Fact], vectors: Vector) -> None:
        with self._database.write(wait=False) as connection:
            connection.executemany(
                f"""INSERT OR REPLACE INTO fact_vectors (fact_id, model, vector)
                   SELECT id, ?, ? FROM facts WHERE id = ? AND text = ? AND {SEARCHED}""",
                [(model, vector.tobytes(), fact.id, fact.text) for fact, vector in zip(facts, vectors, strict=True)],
            )

    def nearest(self, model: str, vector: Vector, space: str | None, limit: int) -> list[str]:
        with self._database.read() as connection:
            self._load(connection, model)
            if not (count := len(self._numbers)):
                return []
            scores = self._matrix[:count] @ vector
            rows = np.flatnonzero(self._spaces[:count] == hash(space)) if space else np.arange(count)
            found: list[str] = []
            for best in _best_first(scores[rows], 2 * limit):
                # Rows are never removed from the matrix, so the table says which are still valid.
                numbers = [self._numbers[row] for row in rows[best].tolist()]
                query = f"SELECT number, fact_id FROM fact_vectors WHERE number {AMONG}"
                live = dict(connection.execute(query, (json.dumps(numbers),)).fetchall())
                if len(found := found + [live[each] for each in numbers if each in live]) >= limit:
                    break
            return found[:limit]

    def cosines(self, model: str, vector: Vector, ids: Sequence[str]) -> dict[str, float]:
        query = f"SELECT fact_id, vector FROM fact_vectors WHERE model = ? AND fact_id {AMONG}"
        rows = self._database.rows(query, model, ids)
        return {fact_id: float(np.frombuffer(blob, np.float32) @ vector) for fact_id, blob in rows}

    def shrink(self, model: str | None) -> None:
        if not self._is_compact if model else self._numbers:
            with self._database.read() as connection:
                if model:
                    self._load(connection, model)
                    self._matrix = self._matrix if self._is_compact else _compact(self._matrix[: len(self._numbers)])
                else:
                    self._reset(None)

    @property
    def _is_compact(self) -> bool:
        return self._matrix.dtype == np.int8

    def _reset(self, key: tuple[str, int] | None) -> None:
        self._key = key
        self._numbers: list[int] = []
        self._matrix = np.zeros((0, 0), np.float32)
        self._spaces = np.zeros(0, np.int64)

    def _load(self, connection: Connection, model: str) -> None:
        if self._key != (model, self._database.generation):
            self._reset((model, self._database.generation))
        rows = connection.execute(
            """SELECT fact_vectors.number, vector, space FROM fact_vectors JOIN facts ON facts.id = fact_id
               WHERE fact_vectors.number > ? AND model = ? ORDER BY 1""",
            (self._numbers[-1] if self._numbers else 0, model),
        )
        for number, blob, space in rows:
            row, vector = len(self._numbers), np.frombuffer(blob, np.float32)
            if row == len(self._matrix):
                self._matrix = np.resize(self._matrix, (row * 5 // 4 + 256, len(vector)))
                self._spaces = np.resize(self._spaces, len(self._matrix))
            self._matrix[row], self._spaces[row] = _compact(vector) if self._is_compact else vector, hash(space)
            self._numbers.append(number)


def _compact(vectors: NDArray[np.float32 | np.int8]) -> NDArray[np.int8]:
    return np.rint(vectors * _SCALE).astype(np.int8)


def _best_first(scores: Vector, batch: int) -> Iterator[NDArray[np.int64]]:
    """Yields indexes by descending score, in batches. The first nearly always suffices, so the rest is not sorted."""
    scores = scores.copy()
    for start in range(0, len(scores), batch):
        best = np.argpartition(-scores, size := min(batch, len(scores) - start) - 1)[: size + 1]
        yield best[np.argsort(-scores[best])]
        scores[best] = -np.inf
