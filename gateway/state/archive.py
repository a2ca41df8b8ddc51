"""Every message and reply, searchable by its words."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime

from pydantic import TypeAdapter

from gateway.message import Message
from layers.fact import DEFAULT_SPACE, iso
from layers.sqlite import Database
from layers.sqlite.terms import TermIndex, matching

MESSAGE = TypeAdapter(Message)

_TERMS = TermIndex("message_terms")
_MATCHING = "JOIN message_terms ON message_terms.rowid = number WHERE message_terms MATCH ?"


class Archive:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, messages: Sequence[Message]) -> list[Message]:
        """Returns those that were not there before."""
        with self._database.write() as connection:
            added = [
                m for m in messages if not connection.execute("SELECT 1 FROM messages WHERE id = ?", (m.id,)).fetchone()
            ]
            for message in messages:
                values = asdict(message) | {"at": iso(message.at), "details": json.dumps(asdict(message.details))}
                number = connection.execute(
                    f"""INSERT INTO messages ({", ".join(values)}) VALUES ({", ".join(f":{name}" for name in values)})
                        ON CONFLICT (id) DO UPDATE SET text = :text, subject = :subject, answered = :answered,
                            details = :details
                        RETURNING number""",
                    values,
                ).fetchone()[0]
                _TERMS.put(connection, number, f"{message.subject} {message.text}")
        return added

    def purge(self) -> None:
        with self._database.write() as connection:
            _TERMS.purge(connection)

    def get(self, ids: Sequence[str]) -> list[Message]:
        return self._select("WHERE id IN (SELECT value FROM json_each(?))", json.dumps(ids))

    def last_reply(self, channel: str, thread: str) -> Message | None:
        clause = "WHERE channel = ? AND thread = ? AND speaker = 'assistant' ORDER BY number DESC LIMIT 1"
        return next(iter(self._select(clause, channel, thread)), None)

    def latest(self, limit: int, before: str = "") -> list[Message]:
        earlier = "WHERE number < (SELECT number FROM messages WHERE id = ?)" if before else ""
        return self._select(f"{earlier} ORDER BY number DESC LIMIT ?", *filter(None, [before]), limit)[::-1]

    def unanswered(self) -> list[Message]:
        return self._select("WHERE NOT answered ORDER BY number")

    def count_replies(self, channel: str, since: datetime) -> int:
        with self._database.read() as connection:
            query = "SELECT count(*) FROM messages WHERE channel = ? AND at >= ? AND speaker = 'assistant'"
            return int(connection.execute(query, (channel, iso(since))).fetchone()[0])

    def search(self, words: Sequence[str], space: str | None, limit: int) -> list[Message]:
        """No replies, which merely repeat what was said."""
        clause = f"""{_MATCHING} AND speaker != 'assistant' AND (?2 IS NULL OR coalesce(space, '{DEFAULT_SPACE}') = ?2)
                     ORDER BY bm25(message_terms), number DESC LIMIT ?3"""
        return self._select(clause, matching(words), space, limit)

    def containing(self, words: Sequence[str]) -> list[Message]:
        return self._select(_MATCHING, matching(words, "AND"))

    def mentioning(self, fact_id: str) -> list[Message]:
        return self._select("WHERE instr(details, ?)", f'"{fact_id}"')

    def _select(self, clause: str, *values: object) -> list[Message]:
        with self._database.read() as connection:
            return [_message(row) for row in connection.execute(f"SELECT messages.* FROM messages {clause}", values)]


def _message(row: sqlite3.Row) -> Message:
    return MESSAGE.validate_python(dict(row) | {"details": json.loads(row["details"])})
