"""Rows that point at facts: links between them, the times a rule matched, and agents' requests to forget one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, cast

from gateway.base.results import Link, Relation
from layers.fact import iso
from layers.keyed_log import KeyedLog
from layers.sql import AMONG, Database


class Links:
    """Typed links between facts. "Supersedes" is not stored here: a retired fact already names its successor.

    A log file of ids records each link that is added or removed, in case the database is lost or restored.
    """

    def __init__(self, database: Database, path: Path) -> None:
        self._database, self._log = database, KeyedLog(path)

    def put(self, links: Sequence[Link]) -> None:
        """Adds links, skipping any whose fact has been forgotten."""
        with self._database.write():
            self._log.add({each.key: {"by": each.by, "at": iso(each.at)} for each in links})
            self._insert(links)

    def restore(self, links: Sequence[Link]) -> None:
        """Adds links from a backup or an export, except those that have been removed since."""
        self.put([each for each in links if each.key not in self._log.read()])
        self.catch_up()

    def remove(self, links: Sequence[Link]) -> None:
        with self._database.write() as connection:
            self._log.add({each.key: {} for each in links})
            rows = [(each.source, each.relation, each.target) for each in links]
            connection.executemany("DELETE FROM links WHERE source = ? AND relation = ? AND target = ?", rows)

    def catch_up(self) -> None:
        """Syncs the database and the log file in both directions. Call it after the facts are stored."""
        stored, logged = {each.key: each for each in self.everything()}, self._log.read()
        if unlogged := [each for key, each in stored.items() if key not in logged]:
            self.put(unlogged)
        if removed := [each for key, each in stored.items() if logged.get(key) == {}]:
            self.remove(removed)
        if missing := [key for key, entry in logged.items() if entry and key not in stored]:
            facts = {*self._database.column("SELECT id FROM facts")}
            links = filter(None, map(self._from_log, missing))
            if lost := [each for each in links if each.source in facts and each.target in facts]:
                self._insert(lost)

    def touching(self, ids: Collection[str]) -> list[Link]:
        return self._select(f"source {AMONG} OR target {AMONG}", ids, ids)

    def everything(self) -> list[Link]:
        return self._select("TRUE")

    def _from_log(self, key: str) -> Link | None:
        try:
            (source, relation, target), entry = key.split(), self._log.read()[key]
            return Link(source, cast("Relation", relation), target, entry["by"], datetime.fromisoformat(entry["at"]))
        except (ValueError, KeyError, TypeError):
            return None

    def _insert(self, links: Sequence[Link]) -> None:
        self._database.execute_many(
            """INSERT INTO links
               SELECT a.id, ?2, b.id, ?4, ?5 FROM facts a, facts b WHERE a.id = ?1 AND b.id = ?3
               ON CONFLICT DO NOTHING""",
            [(each.source, each.relation, each.target, each.by, iso(each.at)) for each in links],
        )

    def _select(self, condition: str, *values: object) -> list[Link]:
        query = f"SELECT source, relation, target, agent, at FROM links WHERE {condition} ORDER BY rowid"
        rows = self._database.rows(query, *values)
        return [Link(one, relation, other, by, datetime.fromisoformat(at)) for one, relation, other, by, at in rows]


@dataclass(frozen=True)
class Activation:
    """One time that a rule matched an agent's prompt or action."""

    rule: str
    event: str  # an event that is delivered twice counts once
    session: str
    at: datetime
    is_spent: bool = False  # the rule has since returned to draft, so this match no longer counts towards confirming it


class Tally(NamedTuple):
    """A summary of one rule's activations."""

    total: int
    first: datetime | None
    last: datetime | None
    matches: int  # the activations that count towards confirming the rule
    sessions: int  # the number of sessions with such a match


class Activations:
    """The activations of every rule."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, activations: Sequence[Activation]) -> None:
        if rows := [(each.event, each.session, iso(each.at), each.is_spent, each.rule) for each in activations]:
            statement = "INSERT INTO activations SELECT id, ?, ?, ?, ? FROM facts WHERE id = ? ON CONFLICT DO NOTHING"
            self._database.execute_many(statement, rows)

    def spend(self, ids: Collection[str]) -> None:
        """Stops the rules' activations so far from counting towards confirmation."""
        self._database.execute(f"UPDATE activations SET is_spent = TRUE WHERE rule {AMONG}", ids)

    def tally(self, ids: Collection[str]) -> Tally:
        """Counts the activations of one rule, given every id that it has had."""
        query = f"""SELECT count(DISTINCT event), min(at), max(at), count(DISTINCT event) FILTER (WHERE NOT is_spent),
            count(DISTINCT session) FILTER (WHERE NOT is_spent) FROM activations WHERE rule {AMONG}"""
        total, first, last, matches, sessions = self._database.rows(query, ids)[0]
        first, last = (each and datetime.fromisoformat(each) for each in (first, last))
        return Tally(total, first, last, matches, sessions)

    def everything(self) -> list[Activation]:
        return [
            Activation(rule, event, session, datetime.fromisoformat(at), bool(is_spent))
            for rule, event, session, at, is_spent in self._database.rows("SELECT * FROM activations")
        ]


class Proposal(NamedTuple):
    """An agent's request to forget a fact."""

    fact_id: str
    by: str
    reason: str


class Proposals:
    """The proposals that wait for the owner's decision."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, proposal: Proposal) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM proposals WHERE fact_id = ?", (proposal.fact_id,))
            connection.execute("INSERT INTO proposals VALUES (?, ?, ?)", proposal)

    def remove(self, fact_id: str) -> bool:
        """Removes a proposal, by the fact's proposed id or its latest one. Returns whether there was one."""
        with self._database.write():
            proposed = [key for key, present in self.present_ids().items() if fact_id in (key, present)]
            return bool(self._database.execute(f"DELETE FROM proposals WHERE fact_id {AMONG}", proposed))

    def everything(self) -> list[Proposal]:
        """Returns all proposals, each with the id of its fact's latest version."""
        present = self.present_ids()
        rows = self._database.rows("SELECT fact_id, agent, reason FROM proposals ORDER BY rowid")
        proposals = (Proposal(present.get(fact_id, fact_id), agent, reason) for fact_id, agent, reason in rows)
        return [*{each.fact_id: each for each in proposals}.values()]

    def present_ids(self) -> dict[str, str]:
        """Maps each proposed fact's id to its id after the owner's edits."""
        query = """WITH RECURSIVE wordings (proposed, id) AS (SELECT fact_id, fact_id FROM proposals UNION
                SELECT proposed, successor FROM wordings JOIN facts USING (id) WHERE retired IN ('edited', 'duplicate'))
            SELECT proposed, id FROM wordings JOIN facts USING (id)
            WHERE coalesce(retired, '') NOT IN ('edited', 'duplicate')"""
        return {row[0]: row[1] for row in self._database.rows(query)}
