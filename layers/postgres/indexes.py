"""Search on PostgreSQL: a GIN index of our own stems, ranked as SQLite ranks them, and pgvector."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from layers.contract import Vector
from layers.fact import Fact
from layers.sql import AMONG
from layers.sql.indexes import SEARCHED, TermIndex, VectorIndex, stem_pairs

if TYPE_CHECKING:
    from layers.postgres.database import PostgresDatabase

_K1, _B = 1.2, 0.75  # FTS5's constants for BM25


class GinIndex(TermIndex):
    def purge(self) -> None:
        """Deleted terms go when the database is compacted."""

    def best_facts(self, words: Sequence[str], limit: int, condition: str, *values: object) -> list[str]:
        query = f"""WITH hits AS (
                SELECT rowid, place, cardinality(terms) AS size, cardinality(array_positions(terms, term)) AS times,
                    count(*) OVER (PARTITION BY place) AS holders
                FROM unnest(term_keys('', ?1)) WITH ORDINALITY AS wanted (term, place)
                JOIN {self._table} ON terms @> ARRAY[term]
            ), whole AS (
                SELECT count(*)::float AS total, avg(cardinality(terms))::float AS usual FROM {self._table}
            ), scores AS (
                SELECT rowid, sum(
                    greatest(ln((total - holders + 0.5) / (holders + 0.5)), 1e-6)
                    * times / (times + {_K1} * (1 - {_B} + {_B} * size / usual)) ORDER BY place
                ) AS score FROM hits, whole GROUP BY rowid
            )
            SELECT id FROM scores JOIN facts ON number = rowid WHERE {condition}
            ORDER BY score DESC, number DESC LIMIT ?2"""
        wanted = " ".join(f"en:{english} es:{spanish}" for english, spanish in stem_pairs(words))
        return self._database.column(query, wanted, limit, *values)

    def with_all(self, words: Sequence[str]) -> list[int]:
        pairs = stem_pairs(words)
        has_each = " AND ".join(["terms && (term_keys('en:', ?) || term_keys('es:', ?))"] * len(pairs)) or "FALSE"
        query = f"SELECT rowid FROM {self._table} WHERE {has_each}"
        return self._database.column(query, *(stem for pair in pairs for stem in pair))

    def with_phrase(self, words: Sequence[str]) -> NDArray[np.int64]:
        english, spanish = (" ".join(each) for each in zip(*stem_pairs(words), strict=True))
        in_order = """AND strpos(lower(' ' || {} || ' '), lower(' ' || {} || ' ' COLLATE "C")) > 0""" * (len(words) > 1)
        query = f"""SELECT string_agg(rowid::text, ',' ORDER BY rowid) FROM {self._table}
            WHERE terms @> term_keys('en:', ?1) {in_order.format("english", "?1")}
            OR terms @> term_keys('es:', ?2) {in_order.format("spanish", "?2")}"""
        return np.fromstring(self._database.column(query, english, spanish)[0] or "", np.int64, sep=",")

    def _upsert(self) -> str:
        return f"""INSERT INTO {self._table} (rowid, english, spanish) VALUES (?, ?, ?)
            ON CONFLICT (rowid) DO UPDATE SET english = excluded.english, spanish = excluded.spanish"""


class PgvectorIndex(VectorIndex):
    """The search is exact: it compares every vector of the home, and has no approximate index to miss a fact."""

    _database: "PostgresDatabase"

    def put(self, model: str, facts: Sequence[Fact], vectors: Vector) -> None:
        with self._database.write(wait=False) as connection:
            connection.executemany(
                f"""INSERT INTO fact_vectors (fact_id, model, vector)
                    SELECT id, ?, ? FROM facts WHERE id = ? AND text = ? AND {SEARCHED}
                    ON CONFLICT (fact_id) DO UPDATE SET model = excluded.model, vector = excluded.vector""",
                [(model, as_text(vector), fact.id, fact.text) for fact, vector in zip(facts, vectors, strict=True)],
            )

    def nearest(self, model: str, vector: Vector, space: str | None, limit: int) -> list[str]:
        inside = "AND fact_id IN (SELECT id FROM facts WHERE space = ?4)" if space else ""
        query = f"SELECT fact_id FROM fact_vectors WHERE model = ?2 {inside} ORDER BY {self._cosine()} DESC LIMIT ?3"
        return self._database.column(query, as_text(vector), model, limit, *filter(None, [space]))

    def cosines(self, model: str, vector: Vector, ids: Sequence[str]) -> dict[str, float]:
        query = f"SELECT fact_id, {self._cosine()} FROM fact_vectors WHERE model = ? AND fact_id {AMONG}"
        return {row[0]: row[1] for row in self._database.rows(query, as_text(vector), model, ids)}

    def _cosine(self) -> str:
        """Takes the first parameter. Vectors have length 1, so their inner product is their cosine."""
        return f"{self._database.pgvector}.inner_product(vector, ?)"


def as_text(vector: Vector) -> str:
    return f"[{','.join(['%.9g'] * len(vector))}]" % (*vector.tolist(),)


def from_text(text: str) -> Vector:
    return np.fromstring(text[1:-1], np.float32, sep=",")
