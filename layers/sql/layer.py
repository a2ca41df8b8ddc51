"""Facts in a database, including retired facts and sources, searched by BM25 and by vector."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

from layers.contract import LayerError, Query
from layers.fact import LIST_ITEM, Fact, Source, iso
from layers.sql.database import AMONG, Connection, Database, Row
from layers.words import query_words

_FLAGS = ("pinned", "private", "held", "unchecked")
_PLAIN = ("id", "text", "kind", "space", "person", "origin", "retired", "successor", "doubts")
_TIMES = ("said_at", "starts_at", "expires_at")
_COLUMNS = (*_PLAIN, *_FLAGS, "tags", *_TIMES)
_UPSERT = f"""INSERT INTO facts ({", ".join(_COLUMNS)}) VALUES ({", ".join("?" * len(_COLUMNS))})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[1:])} RETURNING number"""
_LAST_CHANGE = "SELECT coalesce(max(number), 0) FROM fact_changes"


class SqlLayer:
    """The facts table. The facts that have been read are cached in memory."""

    name = "sqlite"  # on PostgreSQL too, since the name is in the API's results

    def __init__(self, database: Database) -> None:
        self._database = database
        self.vectors, self._terms = database.vectors(), database.terms("fact_terms")
        self._cached: dict[str, Fact] = {}
        self._cached_as_of = 0, 0  # the database's generation, and its last change
        self._has_all = False

    def put(self, facts: Sequence[Fact]) -> None:
        """Inserts or updates facts. Sources are only added, so a fact read from another layer cannot wipe them."""
        with self._database.write() as connection:
            self._record_changes([fact.id for fact in facts])
            for fact in facts:
                connection.execute(
                    """DELETE FROM fact_vectors WHERE fact_id =
                       (SELECT id FROM facts WHERE id = ? AND (text != ? OR space != ? OR ?))""",
                    (fact.id, fact.text, fact.space, not fact.current),
                )
                values = [*(getattr(fact, name) for name in _PLAIN + _FLAGS), json.dumps(fact.tags)]
                times = [(moment := getattr(fact, name)) and iso(moment) for name in _TIMES]
                number = connection.execute(_UPSERT, [*values, *times]).fetchone()[0]
                self._terms.put(connection, number, " ".join([fact.text, *fact.tags]))
                connection.executemany(
                    "INSERT INTO sources VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                    [(fact.id, s.channel, s.wording, iso(s.said_at), s.message_id) for s in fact.sources],
                )

    def remove(self, ids: Sequence[str]) -> None:
        with self._database.write() as connection:
            self._record_changes(ids)
            for fact_id in ids:
                for row in connection.execute("DELETE FROM facts WHERE id = ? RETURNING number", (fact_id,)).fetchall():
                    self._terms.remove(connection, row[0])
            self._terms.purge()

    def search(self, query: Query) -> Sequence[Fact]:
        ids = [*self._by_words(query, retired=False)]
        if query.vector is not None:
            ids += self.vectors.nearest(query.model, query.vector, query.space, query.limit)
        return [fact for fact in self.get(ids) if fact.current]

    def list(self, space: str | None = None) -> Sequence[Fact]:
        return [fact for fact in self.everything() if fact.retired is None and space in (None, fact.space)]

    def health(self) -> str | None:
        try:
            self.has_facts(None)
        except LayerError as error:
            return str(error)
        return None

    def get(self, ids: Sequence[str]) -> Sequence[Fact]:
        with self._database.read() as connection:
            found = self._in_memory(connection)
            if not self._has_all and (missing := [fact_id for fact_id in ids if fact_id not in found]):
                found |= {fact.id: fact for fact in self._with_ids(missing)}
            return [found[fact_id] for fact_id in dict.fromkeys(ids) if fact_id in found]

    def has_facts(self, space: str | None) -> bool:
        query = f"SELECT 1 FROM facts WHERE {'space = ?' if space else 'TRUE'} LIMIT 1"
        return bool(self._database.rows(query, *filter(None, [space])))

    def everything(self) -> Sequence[Fact]:
        with self._database.read() as connection:
            self._in_memory(connection)
            if not self._has_all:
                self._cached, self._has_all = {fact.id: fact for fact in self._select("TRUE")}, True
            return [*self._cached.values()]

    def drop_cache(self) -> None:
        if self._cached:
            with self._database.read():
                self._cached, self._has_all = {}, False

    def after(self, fact_id: str, limit: int) -> Sequence[Fact]:
        """Returns up to `limit` facts whose ids come after `fact_id`, in id order."""
        page = "id IN (SELECT id FROM facts WHERE id > ? ORDER BY id LIMIT ?)"
        return sorted(self._select(page, fact_id, limit), key=lambda fact: fact.id)

    def private(self) -> Sequence[Fact]:
        """Returns the private facts and their earlier versions, which would reveal them."""
        line = """WITH RECURSIVE line (id) AS (SELECT id FROM facts WHERE private
                  UNION SELECT facts.id FROM facts JOIN line ON successor = line.id) SELECT id FROM line"""
        return [replace(fact, private=True) for fact in self._select(f"id IN ({line})")]

    def changed_since(self, change: int, limit: int) -> dict[str, int]:
        """Maps the id of each fact written or removed after that change to the number of its latest change."""
        query = "SELECT fact_id, number FROM fact_changes WHERE number > ? ORDER BY number LIMIT ?"
        return {row[0]: row[1] for row in self._database.rows(query, change, limit)}

    def of_kind(self, kind: str) -> Sequence[Fact]:
        return self._select("kind = ? AND retired IS NULL", kind)

    def done(self, space: str | None) -> Sequence[Fact]:
        return self._select("kind = 'task' AND retired = 'done' AND (space = ?1 OR ?1 IS NULL)", space)

    def unchecked(self) -> Sequence[Fact]:
        return self._select("unchecked AND retired IS NULL")

    def expired_by(self, moment: datetime) -> Sequence[Fact]:
        # A subquery, since otherwise SQLite scans the table in order instead of using the index and sorting.
        expired = "SELECT number FROM facts WHERE expires_at <= ? AND retired IS NULL AND NOT pinned"
        return self._select(f"number IN ({expired})", iso(moment))

    def started_by(self, moment: datetime) -> Sequence[Fact]:
        started = "SELECT number FROM facts WHERE starts_at <= ? AND retired IS NULL"
        return self._select(f"number IN ({started})", iso(moment))

    def predecessors(self, fact_id: str) -> Sequence[Fact]:
        return self._select("successor = ?", fact_id)

    def said_in(self, message_ids: Sequence[str]) -> Sequence[Fact]:
        return self._select(f"id IN (SELECT fact_id FROM sources WHERE message_id {AMONG})", message_ids)

    def search_history(self, query: Query) -> Sequence[Fact]:
        """Searches what `search` leaves out: retired facts and list items."""
        return self.get(self._by_words(query, retired=True))

    def _by_words(self, query: Query, *, retired: bool) -> Sequence[str]:
        condition = f"(space = ?3 OR ?3 IS NULL) AND (retired IS NOT NULL OR kind = '{LIST_ITEM}') = ?4"
        return self._terms.best_facts(query_words(query.text), query.limit, condition, query.space, retired)

    def _record_changes(self, ids: Sequence[str]) -> None:
        """Gives each fact a row with a new, higher number."""
        if ids:
            self._database.execute(f"DELETE FROM fact_changes WHERE fact_id {AMONG}", ids)
            rows = [(each,) for each in dict.fromkeys(ids)]
            self._database.execute_many("INSERT INTO fact_changes (fact_id) VALUES (?)", rows)

    def _in_memory(self, connection: Connection) -> dict[str, Fact]:
        """Returns the cache, rereading only those that any process changed since the last call."""
        (generation, seen), last = self._cached_as_of, connection.execute(_LAST_CHANGE).fetchone()[0]
        if generation != self._database.generation or last < seen:
            self._cached, self._has_all = {}, False
        elif last > seen and (self._cached or self._has_all):
            ids = [row[0] for row in connection.execute("SELECT fact_id FROM fact_changes WHERE number > ?", (seen,))]
            changed = {fact.id: fact for fact in self._with_ids(ids)}
            for gone in {*ids} - changed.keys():
                self._cached.pop(gone, None)
            self._cached |= changed
        self._cached_as_of = self._database.generation, last
        return self._cached

    def _with_ids(self, ids: Sequence[str]) -> Sequence[Fact]:
        return self._select(f"id {AMONG}", ids)

    def _select(self, condition: str, *values: object) -> Sequence[Fact]:
        query = f"""SELECT facts.*, channel, wording, sources.said_at AS source_at, message_id
            FROM (SELECT * FROM facts WHERE {condition}) facts LEFT JOIN sources ON fact_id = facts.id
            ORDER BY number, sources.rowid"""
        return [_fact([*rows]) for _, rows in groupby(self._database.rows(query, *values), itemgetter("id"))]


def _fact(rows: Sequence[Row]) -> Fact:
    """Builds a fact from its rows, one for each source."""
    row, sourced = rows[0], (each for each in rows if each["channel"] is not None)
    sources = (
        Source(s["channel"], s["wording"], datetime.fromisoformat(s["source_at"]), s["message_id"]) for s in sourced
    )
    values: dict[str, Any] = {name: row[name] for name in _PLAIN} | {name: bool(row[name]) for name in _FLAGS}
    values |= {name: row[name] and datetime.fromisoformat(row[name]) for name in _TIMES}
    return Fact(**values, tags=tuple(json.loads(row["tags"])), sources=tuple(sources))
