"""An FTS5 table fed with our own stems. Only quoted stems reach MATCH, so no query is a syntax error."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from layers.words import indexed_words, stems

MOST_WORDS = 200


@dataclass(frozen=True)
class TermIndex:
    table: str

    def put(self, connection: sqlite3.Connection, number: int, text: str) -> int:
        """Returns how many words it has."""
        pairs = [stems(word) for word in indexed_words(text)]
        connection.execute(
            f"INSERT OR REPLACE INTO {self.table} (rowid, english, spanish) VALUES (?, ?, ?)",
            (number, " ".join(english for english, _ in pairs), " ".join(spanish for _, spanish in pairs)),
        )
        return len(pairs)

    def remove(self, connection: sqlite3.Connection, number: int) -> None:
        connection.execute(f"DELETE FROM {self.table} WHERE rowid = ?", (number,))

    def purge(self, connection: sqlite3.Connection) -> None:
        """FTS5 only marks a term as deleted; merging the segments drops its bytes."""
        connection.execute(f"INSERT INTO {self.table} ({self.table}) VALUES ('optimize')")


def matching(words: Sequence[str], joiner: Literal["OR", "AND"] = "OR") -> str:
    pairs = (stems(word) for word in words[:MOST_WORDS])
    return f" {joiner} ".join(f'(english:"{english}" OR spanish:"{spanish}")' for english, spanish in pairs) or '""'


def matching_in_order(words: Sequence[str]) -> str:
    english, spanish = (" ".join(each) for each in zip(*map(stems, words[:MOST_WORDS]), strict=True))
    return f'english:"{english}" OR spanish:"{spanish}"'
