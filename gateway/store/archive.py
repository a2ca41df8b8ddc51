"""The archive of all messages and replies, with a full-text index."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from gateway.base.message import Details, Message
from gateway.base.redaction import FORGOTTEN
from gateway.nlp.messages.tags import traits_of
from gateway.store.recovery import MESSAGE, RecoveryCopy
from layers.fact import DEFAULT_SPACE, iso
from layers.sql import AMONG, Connection, Database, Row

_DETAILS = TypeAdapter(Details)
SEARCHED = "(speaker != 'assistant' OR source_id != '')"  # the gateway's own replies only repeat what was said

_COLUMNS = [each.name for each in fields(Message)]
_CHANGEABLE = ("text", "subject", "answered", "details", "speaker", "at")
_INSERT = f"INSERT INTO messages ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))}) RETURNING number"
_UPDATE = f"UPDATE messages SET {', '.join(f'{name} = ?' for name in _CHANGEABLE)} WHERE id = ? RETURNING number"
_SAME_CONVERSATION = "channel = ? AND thread = ? AND coalesce(space, '') = coalesce(?, '')"


class Archive:
    """The messages table. Each write also goes to the recovery copy."""

    def __init__(self, database: Database, recovery_copy: RecoveryCopy) -> None:
        self._database, self._recovery_copy = database, recovery_copy
        self._terms, self._sql = database.terms("message_terms"), database.dialect

    def put(self, messages: Sequence[Message]) -> list[Message]:
        """Inserts or updates messages. Returns those that are new."""
        added, stored, is_scrubbing = [], [], False
        with self._database.write() as connection:
            for message in messages:
                before = connection.execute("SELECT subject, text FROM messages WHERE id = ?", (message.id,)).fetchone()
                details = _DETAILS.dump_json(message.details, exclude_defaults=True).decode()
                values = vars(message) | {"at": iso(message.at), "details": details}
                arrived = message.arrived or (0 if message.source_id else _next_arrival(connection))
                statement, names = (_INSERT, _COLUMNS) if before is None else (_UPDATE, [*_CHANGEABLE, "id"])
                values["arrived"] = arrived
                number = connection.execute(statement, [values[name] for name in names]).fetchone()[0]
                stored.append(replace(message, arrived=arrived))
                if before is None:
                    added.append(message)
                if before is None or tuple(before) != (message.subject, message.text):
                    is_scrubbing |= before is not None
                    self._index(connection, number, message.subject, message.text)
                    _queue_for_embedding(connection, number)
            self._recovery_copy.put_messages(stored, is_erasing=is_scrubbing)
        return added

    def reindex(self, after: int, limit: int) -> int | None:
        """Reindexes a batch from the stored text. Returns the last message number done, or None if none is left."""
        with self._database.write() as connection:
            query = "SELECT number, subject, text FROM messages WHERE number > ? ORDER BY number LIMIT ?"
            rows = connection.execute(query, (after, limit)).fetchall()
            for row in rows:
                self._index(connection, *row)
            return int(rows[-1][0]) if rows else None

    def purge(self) -> None:
        self._terms.purge()

    def get(self, ids: Sequence[str]) -> list[Message]:
        return self._select(f"WHERE id {AMONG}", ids)

    def numbered(self, numbers: Sequence[int]) -> dict[int, Message]:
        rows = self._database.rows(f"SELECT * FROM messages WHERE number {AMONG}", numbers)
        return {row["number"]: _message(row) for row in rows}

    def known(self, ids: Collection[str]) -> set[str]:
        return {*self._database.column(f"SELECT id FROM messages WHERE id {AMONG}", ids)}

    def ids(self) -> set[str]:
        return {*self._database.column("SELECT id FROM messages")}

    def among(self, ids: Sequence[str]) -> Iterator[Message]:
        """Like `get`, but reads in batches, for more messages than should be in memory at once."""
        return (each for start in range(0, len(ids), 200) for each in self.get(ids[start : start + 200]))

    def scrubbed(self) -> list[Message]:
        either = " OR ".join(self._sql.contains.format(column, "?1") for column in ("text", "subject"))
        return self._select(f"WHERE {either}", FORGOTTEN)

    def count(self) -> int:
        return self._database.number("SELECT count(*) FROM messages")

    def last_number(self) -> int:
        return self._database.number("SELECT max(number) FROM messages")

    def everything(self, after: int = 0) -> Iterator[Message]:
        while rows := self._database.rows("SELECT * FROM messages WHERE number > ? ORDER BY number LIMIT 200", after):
            yield from map(_message, rows)
            after = rows[-1]["number"]

    def last_reply(self, channel: str, thread: str) -> Message | None:
        clause = "WHERE channel = ? AND thread = ? AND speaker = 'assistant' ORDER BY arrived DESC LIMIT 1"
        return next(iter(self._select(clause, channel, thread)), None)

    def last_report(self, space: str, besides: str) -> Message | None:
        """Returns a coding agent's last message in a project, from a session other than `besides`."""
        clause = "WHERE space = ? AND speaker = 'assistant' AND source_id != '' AND thread != ?"
        return next(iter(self._select(f"{clause} ORDER BY at DESC, number DESC LIMIT 1", space, besides)), None)

    def with_ids_from(self, prefix: str) -> list[Message]:
        return self._select("WHERE id >= ?1 AND id < ?1 || '~'", prefix)

    def latest(self, limit: int, before: str = "") -> list[Message]:
        """Returns the latest messages that came by a channel, by arrival: a restore gives old messages high numbers."""
        earlier = "AND (arrived, number) < (SELECT arrived, number FROM messages WHERE id = ?)" if before else ""
        clause = f"WHERE source_id = '' {earlier} ORDER BY arrived DESC, number DESC LIMIT ?"
        return self._select(clause, *filter(None, [before]), limit)[::-1]

    def around(self, message: Message, before: int, after: int) -> tuple[list[Message], list[Message]]:
        """Returns the messages before and after this one in its conversation, each list in order."""
        clause = f"""WHERE {_SAME_CONVERSATION} AND (at, number) {{}} (SELECT at, number FROM messages WHERE id = ?)
                     ORDER BY at {{order}}, number {{order}} LIMIT ?"""
        values = message.channel, message.thread, message.space, message.id
        earlier = self._select(clause.format("<", order="DESC"), *values, before)
        return earlier[::-1], self._select(clause.format(">", order="ASC"), *values, after)

    def unanswered(self) -> list[Message]:
        return self._select("WHERE NOT answered ORDER BY number")

    def count_replies(self, channel: str, since: datetime) -> int:
        query = "SELECT count(*) FROM messages WHERE channel = ? AND at >= ? AND speaker = 'assistant'"
        return self._database.number(query, channel, iso(since))

    def outlines(self, after: int) -> list[tuple[int, int, int, int, str, str, str]]:
        """Returns the next batch of searchable messages as (number, time, words, traits, thread, space, author)."""
        seconds, author = self._sql.unix_time.format("at"), self._sql.json_field.format("details", "author")
        query = f"""SELECT number, {seconds}, words, traits, channel || ' ' || thread,
                coalesce(space, '{DEFAULT_SPACE}'), coalesce({author}, '')
            FROM messages WHERE number > ? AND {SEARCHED} ORDER BY number LIMIT 5000"""
        return [*map(tuple, self._database.rows(query, after))]

    def holding(self, words: Sequence[str]) -> NDArray[np.int64]:
        """Returns the numbers of the messages that contain these words consecutively."""
        return self._terms.with_phrase(words)

    def containing(self, words: Sequence[str]) -> list[Message]:
        return self._select(f"WHERE number {AMONG} ORDER BY number", self._terms.with_all(words))

    def mentioning(self, fact_id: str) -> list[Message]:
        return self._select(f"WHERE source_id = '' AND {self._sql.contains.format('details', '?')}", f'"{fact_id}"')

    def quoting(self, ids: Sequence[str]) -> list[Message]:
        has_quotes, wanted = self._sql.contains.format("details", "?"), {*ids}
        replies = self._select(f"WHERE source_id = '' AND {has_quotes}", '"quoted"') if ids else []
        return [each for each in replies if not wanted.isdisjoint(each.details.quoted)]

    def _index(self, connection: Connection, number: int, subject: str, text: str) -> None:
        words = self._terms.put(connection, number, f"{subject} {text}".replace(FORGOTTEN, ""))
        statement = "UPDATE messages SET words = ?, traits = ? WHERE number = ?"
        connection.execute(statement, (words, int(traits_of(text)), number))

    def _select(self, clause: str, *values: object) -> list[Message]:
        return [*map(_message, self._database.rows(f"SELECT messages.* FROM messages {clause}", *values))]


def _message(row: Row) -> Message:
    return MESSAGE.validate_python(dict(row) | {"details": json.loads(row["details"])})


def _next_arrival(connection: Connection) -> int:
    """Returns an arrival value that always increases. It follows the clock, so two homes' timelines can be merged."""
    last = connection.execute("SELECT max(arrived) FROM messages WHERE source_id = ''").fetchone()[0]
    return max(time.time_ns() // 1000, int(last or 0) + 1)


def _queue_for_embedding(connection: Connection, number: int) -> None:
    """Replaces the message's vectors, in every version, by an empty row with a higher number."""
    editions = "SELECT number FROM editions"
    connection.execute(f"DELETE FROM message_vectors WHERE edition IN ({editions}) AND message = ?", (number,))
    connection.execute(
        f"""INSERT INTO message_vectors (edition, message) SELECT editions.number, messages.number
            FROM editions, messages WHERE messages.number = ? AND {SEARCHED}""",
        (number,),
    )
