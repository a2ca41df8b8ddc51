"""An FTS5 table of stems from `layers.words`. Only quoted stems reach MATCH, so no query is a syntax error."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from layers.words import indexed_words, stems

MAX_WORDS = 200


@dataclass(frozen=True)
class TermIndex:
    """The full-text index of one table, whose rows have the same numbers."""

    table: str

    def put(self, connection: sqlite3.Connection, number: int, text: str) -> int:
        """Indexes the text and returns its number of words."""
        pairs = [stems(word) for word in indexed_words(text)]
        connection.execute(
            f"INSERT OR REPLACE INTO {self.table} (rowid, english, spanish) VALUES (?, ?, ?)",
            (number, " ".join(english for english, _ in pairs), " ".join(spanish for _, spanish in pairs)),
        )
        return len(pairs)

    def remove(self, connection: sqlite3.Connection, number: int) -> None:
        connection.execute(f"DELETE FROM {self.table} WHERE rowid = ?", (number,))

    def purge(self, connection: sqlite3.Connection) -> None:
        """Merges the index's segments to drop deleted terms, which FTS5 otherwise only marks as deleted."""
        connection.execute(f"INSERT INTO {self.table} ({self.table}) VALUES ('optimize')")


def matching(words: Sequence[str], joiner: Literal["OR", "AND"] = "OR") -> str:
    pairs = (stems(word) for word in words[:MAX_WORDS])
    return f" {joiner} ".join(f'(english:"{english}" OR spanish:"{spanish}")' for english, spanish in pairs) or '""'


def matching_in_order(words: Sequence[str]) -> str:
    english, spanish = (" ".join(each) for each in zip(*map(stems, words[:MAX_WORDS]), strict=True))
    return f'english:"{english}" OR spanish:"{spanish}"'
