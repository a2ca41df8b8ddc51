"""The state of each coding session: its current topic, and which facts the agent has been told."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import product
from typing import Literal

from pydantic import TypeAdapter

from gateway.nlp.commands import Exclusion
from layers.fact import iso, new_id, now
from layers.sql import AMONG, Database

ANY_PERSONAL_FACT = "personal-memory"  # used as a fact id when the agent read the memory with the owner's access

# An entry is "unchecked" if it was saved before sessions were tracked.
Role = Literal["told", "saved", "unchecked"]

_TOLD_FIRST = "told.session = entry.session AND told.role = 'told' AND told.number < entry.number"
_REFRESHED_AFTER = timedelta(minutes=10)


@dataclass
class Failure:
    """A command that failed and has not succeeded since."""

    command: str
    error: str
    at: datetime
    commands_since: list[str] = field(default_factory=list)
    edits_since: list[str] = field(default_factory=list)


@dataclass
class Topic:
    """A part of a session about one subject. Only its failures hold text; the rest is ids."""

    session: str
    space: str
    agent: str
    at: datetime  # the time of its last step
    id: str = field(default_factory=new_id)
    is_open: bool = True
    recent: list[str] = field(default_factory=list)  # its last few messages
    unread: list[str] = field(default_factory=list)  # messages that the language model has yet to see
    entries: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)  # a tool call may come both from a hook and in the transcript
    failures: list[Failure] = field(default_factory=list)
    in_hand: list[str] = field(default_factory=list)  # decisions since the last prompt, which the next edits implement
    hushed: Exclusion = ""


_TOPIC = TypeAdapter(Topic)


class Sessions:
    """Topics, and the facts that a session has been shown and need not be shown again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, session: str, ids: Sequence[str]) -> set[str]:
        """Marks the ids as shown to the session. Returns those that had not been shown before."""
        query = "INSERT INTO shown VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        with self._database.write() as connection:
            return {each for each in ids if connection.execute(query, (session, each, iso(now()))).rowcount}

    def shown(self, session: str) -> set[str]:
        return {*self._database.column("SELECT fact_id FROM shown WHERE session = ?", session)}

    def start_afresh(self, session: str) -> None:
        """Clears the record of what the session has been shown."""
        self._database.execute("DELETE FROM shown WHERE session = ?", session)

    def put(self, topic: Topic) -> None:
        if topic.is_open or topic.unread:
            row = topic.id, topic.session, topic.is_open, iso(topic.at), _TOPIC.dump_json(topic).decode()
            statement = """INSERT INTO topics VALUES (?1, ?2, ?3, ?4, ?5)
                ON CONFLICT (id) DO UPDATE SET session = ?2, is_open = ?3, at = ?4, details = ?5"""
            self._database.execute(statement, *row)
        else:
            self._database.execute("DELETE FROM topics WHERE id = ?", topic.id)

    def topic(self, topic_id: str) -> Topic | None:
        return next(iter(self._topics("id = ?", topic_id)), None)

    def open_topic(self, session: str) -> Topic | None:
        return next(iter(self._topics("session = ? AND is_open", session)), None)

    def unread_topics(self, quiet_since: datetime) -> list[Topic]:
        unread = self._database.dialect.json_field.format("details", "unread")
        return self._topics(f"{unread} != '[]' AND (NOT is_open OR at <= ?)", iso(quiet_since))

    def drop_failures(self) -> None:
        with self._database.write() as connection:
            for (details,) in connection.execute("SELECT details FROM topics").fetchall():
                if (topic := _TOPIC.validate_json(details)).failures:
                    self.put(replace(topic, failures=[]))

    def drop_topics(self) -> bool:
        """Deletes every topic, and returns whether there was one."""
        return bool(self._database.execute("DELETE FROM topics"))

    def sweep(self, before: datetime) -> None:
        for table in ("shown", "topics"):
            self._database.execute(f"DELETE FROM {table} WHERE at < ?", iso(before))

    def _topics(self, condition: str, *values: object) -> list[Topic]:
        query = f"SELECT details FROM topics WHERE {condition} ORDER BY at"
        return [*map(_TOPIC.validate_json, self._database.column(query, *values))]


class Disclosures:
    """Which facts each session was told, and which entries it saved afterwards. Only ids are kept."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def is_known(self, session: str) -> bool:
        return bool(self._database.column("SELECT id FROM agent_sessions WHERE id = ?", session))

    def sessions(self, agent: str, space: str, active_since: datetime | None) -> list[str]:
        """Returns the agent's session ids. An empty space matches any; with no `active_since`, ended ones count too."""
        return self._database.column(
            """SELECT id FROM agent_sessions
               WHERE agent = ?1 AND (space = ?2 OR '' IN (space, ?2)) AND (active_at >= ?3 OR ?3 IS NULL)""",
            agent,
            space,
            active_since and iso(active_since),
        )

    def mark_active(self, session: str, agent: str, space: str) -> None:
        is_recent = "SELECT id FROM agent_sessions WHERE id = ? AND active_at > ?"
        if not self._database.column(is_recent, session, iso(now() - _REFRESHED_AFTER)):
            statement = """INSERT INTO agent_sessions VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT (id) DO UPDATE SET agent = ?2, space = ?3, active_at = ?4"""
            self._database.execute(statement, session, agent, space, iso(now()))

    def mark_ended(self, sessions: Collection[str]) -> None:
        if sessions:
            self._database.execute(f"UPDATE agent_sessions SET active_at = NULL WHERE id {AMONG}", sessions)

    def add(self, sessions: Collection[str], role: Role, fact_ids: Collection[str]) -> None:
        if sessions and fact_ids:
            self._database.execute_many(
                """INSERT INTO session_facts (session, fact_id, role, after_message)
                   VALUES (?, ?, ?, (SELECT coalesce(max(number), 0) FROM messages)) ON CONFLICT DO NOTHING""",
                product(sessions, fact_ids, [role]),
            )

    def told(self, sessions: Collection[str]) -> list[str]:
        query = f"SELECT DISTINCT fact_id FROM session_facts WHERE role = 'told' AND session {AMONG}"
        return self._database.column(query, sessions)

    def told_before_message(self, message_id: str) -> list[str]:
        """Returns the ids told before a message, by arrival order: a transcript may use another machine's clock."""
        return self._database.column(
            """SELECT fact_id FROM messages JOIN session_facts ON session = space || ' ' || thread
               WHERE id = ? AND role = 'told' AND after_message < messages.number""",
            message_id,
        )

    def told_before_entry(self, entry_id: str) -> list[str]:
        return self._database.column(
            f"""SELECT DISTINCT told.fact_id FROM session_facts entry JOIN session_facts told ON {_TOLD_FIRST}
                WHERE entry.fact_id = ? AND entry.role != 'told'""",
            entry_id,
        )

    def entries_to_check(self, tag: str) -> list[str]:
        """Returns the unchecked entries, and those saved after their session was told a fact now private or tagged."""
        return self._database.column(
            f"""SELECT fact_id FROM session_facts WHERE role = 'unchecked' UNION
                SELECT entry.fact_id FROM facts CROSS JOIN session_facts told CROSS JOIN session_facts entry
                WHERE told.fact_id = facts.id AND {_TOLD_FIRST} AND entry.role = 'saved'
                AND (facts.private OR {self._database.dialect.contains.format("facts.tags", "?")}) ORDER BY 1""",
            json.dumps(tag),
        )

    def mark_checked(self, entry_id: str, *, is_final: bool) -> None:
        if is_final:
            self._database.execute("DELETE FROM session_facts WHERE fact_id = ? AND role != 'told'", entry_id)
        else:
            self._database.execute(
                """UPDATE session_facts SET role = 'saved' WHERE fact_id = ?1 AND role = 'unchecked'
                   AND session NOT IN (SELECT session FROM session_facts WHERE fact_id = ?1 AND role = 'saved')""",
                entry_id,
            )
