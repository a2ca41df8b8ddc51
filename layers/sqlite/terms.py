"""An FTS5 table of stems. Only quoted stems reach MATCH, so no query is a syntax error."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from layers.sql.indexes import TermIndex, stem_pairs


class Fts5Index(TermIndex):
    def purge(self) -> None:
        self._database.execute(f"INSERT INTO {self._table} ({self._table}) VALUES ('optimize')")

    def best_facts(self, words: Sequence[str], limit: int, condition: str, *values: object) -> list[str]:
        query = f"""SELECT id FROM {self._table} JOIN facts ON number = {self._table}.rowid
            WHERE {self._table} MATCH ?1 AND {condition} ORDER BY bm25({self._table}), number DESC LIMIT ?2"""
        return self._database.column(query, _matching(words, "OR"), limit, *values)

    def with_all(self, words: Sequence[str]) -> list[int]:
        query = f"SELECT rowid FROM {self._table} WHERE {self._table} MATCH ?"
        return self._database.column(query, _matching(words, "AND"))

    def with_phrase(self, words: Sequence[str]) -> NDArray[np.int64]:
        english, spanish = (" ".join(each) for each in zip(*stem_pairs(words), strict=True))
        query = f"SELECT group_concat(rowid) FROM {self._table} WHERE {self._table} MATCH ?"
        numbers = self._database.column(query, f'english:"{english}" OR spanish:"{spanish}"')[0]
        return np.fromstring(numbers or "", np.int64, sep=",")

    def _upsert(self) -> str:
        return f"INSERT OR REPLACE INTO {self._table} (rowid, english, spanish) VALUES (?, ?, ?)"


def _matching(words: Sequence[str], joiner: Literal["OR", "AND"]) -> str:
    either = (f'(english:"{english}" OR spanish:"{spanish}")' for english, spanish in stem_pairs(words))
    return f" {joiner} ".join(either) or '""'
