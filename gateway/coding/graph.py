"""The decision graph. Entries are facts of certain kinds, and links are stored in a table of their own.

A link follows its entry through edits and merges, which change the entry's id.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal, cast, get_args

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NoSuchFactError, NotFoundError, StorageError
from gateway.base.grant import Grant
from gateway.base.results import Cause, Link, Relation, Subgraph
from gateway.coding.teams import Team
from gateway.facts.reconciling import superseded
from gateway.facts.saving import Saver
from gateway.store.shared_links import REWORDED
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import ENTRY_KINDS, RULE, Fact, iso

MOST_CAUSES, DEEPEST_CAUSE = 20, 5

_CAUSE_IS_TARGET = ("informed_by", "supersedes")
_CYPHER_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})

LinkOutcome = Literal["linked", "proposed"]


class Graph:
    """Reads, links and exports the entries of the decision graph."""

    def __init__(self, store: Store, saver: Saver) -> None:
        self._store, self._saver = store, saver

    def entry(self, fact_id: str) -> Fact | None:
        """Returns the entry's latest version after edits and merges, or None if it was removed."""
        fact = self._store.fact(fact_id)
        if fact and fact.retired in REWORDED:
            fact = next((each for each in self._store.successors(fact)[::-1] if each.retired not in REWORDED), None)
        return fact if fact and fact.retired in (None, "replaced", "done", "expired") else None

    def ids_of(self, fact: Fact) -> list[str]:
        """Returns the entry's id and the ids that it had before edits and merges."""
        return [fact.id, *(each.id for each in self._store.ancestors(fact.id, REWORDED))]

    def neighbours(self, fact: Fact) -> dict[Link, Fact]:
        """Returns each link of the entry, with the entry at its other end."""
        own, stored = self.ids_of(fact), list[Link]()
        with suppress(LayerError):
            stored = self._store.links.touching(own)
        for key in own:
            stored += [Link(key, "supersedes", each.id) for each in self._store.predecessors(key) if each.is_superseded]
        if fact.successor and fact.is_superseded:
            stored.append(Link(fact.successor, "supersedes", fact.id))
        found = {}
        for link in stored:
            is_outward = link.source in own
            other = self.entry(link.target if is_outward else link.source)
            if other and other.id != fact.id:
                source, target = (fact.id, other.id) if is_outward else (other.id, fact.id)
                found[replace(link, source=source, target=target)] = other
        return found

    def causes(self, fact: Fact) -> list[Cause]:
        """Returns the entry's causes depth first, so that each is followed by its own causes."""
        seen = {fact.id}

        def causes_of(effect: Fact, depth: int) -> Iterator[Cause]:
            direct = {
                other.id: Cause(other, link.relation, effect.id, depth)
                for link, other in self.neighbours(effect).items()
                if (link.target == other.id) == (link.relation in _CAUSE_IS_TARGET) and other.id not in seen
            }
            seen.update(direct)
            for cause in direct.values():
                yield cause
                if depth < DEEPEST_CAUSE and len(seen) < MOST_CAUSES:
                    yield from causes_of(cause.fact, depth + 1)

        return [*causes_of(fact, 1)][:MOST_CAUSES]

    def around(self, fact_id: str, limit: int) -> Subgraph:
        """Returns up to `limit` entries, nearest first. It stops at a session, which links to all of its entries."""
        limit = inputs.limit(limit)
        if not (start := self.entry(fact_id)):
            raise NoSuchFactError
        entries, waiting = {start.id: start}, [start]
        while waiting and len(entries) < limit:
            for other in self.neighbours(waiting.pop(0)).values():
                if other.id not in entries and len(entries) < limit:
                    entries[other.id] = other
                    if other.kind != "session":
                        waiting.append(other)
        return self._subgraph(entries.values())

    def whole(self, space: str | None = None, limit: int | None = None) -> Subgraph:
        """Returns the newest entries and linked facts, with the links between them."""
        limit, space = None if limit is None else inputs.limit(limit), inputs.space(space)
        linked: set[str] = set()
        with suppress(LayerError):
            linked = {key for link in self._store.links.everything() for key in (link.source, link.target)}
        facts = [each for each in self._store.everything().values() if space in (None, each.space)]
        in_graph = [each.id for each in facts if each.kind in ENTRY_KINDS or each.id in linked]
        entries = {entry.id: entry for key in in_graph if (entry := self.entry(key))}
        return self._subgraph(sorted(entries.values(), key=lambda each: each.said_at, reverse=True)[:limit])

    def spaces(self) -> list[str]:
        """Returns the spaces that have entries."""
        return sorted({fact.space for kind in ENTRY_KINDS for fact in self._store.of_kind(kind)})

    def cypher(self, space: str | None = None) -> list[str]:
        """Returns statements that load the graph into Neo4j, or update it there. Private entries are left out."""
        graph = self.whole(space)
        shown = {each.id: each for each in graph.entries if not each.private}
        statements = ["CREATE CONSTRAINT entry_id IF NOT EXISTS FOR (e:Entry) REQUIRE e.id IS UNIQUE;"]
        for entry in shown.values():
            values = ", ".join(f"e.{name} = {_quoted(getattr(entry, name))}" for name in ("text", "space", "origin"))
            statements.append(
                f"MERGE (e:Entry {{id: {_quoted(entry.id)}}}) SET e:{kind_of(entry).capitalize()}, {values}, "
                f"e.said_at = datetime('{iso(entry.said_at)}'), e.superseded = {str(entry.is_superseded).lower()};"
            )
        return statements + [
            f"MATCH (a:Entry {{id: {_quoted(link.source)}}}) MATCH (b:Entry {{id: {_quoted(link.target)}}}) "
            f"MERGE (a)-[:{link.relation.upper()}]->(b);"
            for link in graph.links
            if link.source in shown and link.target in shown
        ]

    def link(self, source_id: str, relation: str, target_id: str, agent: str = "") -> LinkOutcome:
        """Links two entries. `supersedes` retires the target.

        It opens a conflict instead if the target is a teammate's, or if an agent asks and the target is the owner's.
        """
        named = _relation(relation)
        with self._store.lock():
            source, target = self._ends(source_id, target_id)
            if named == "supersedes":
                return self._supersede(source, target, agent)
            try:
                self._store.shared_links.put([Link(source.id, named, target.id, agent)])
            except LayerError as error:
                raise StorageError(f"The link was not stored. {error}. `recuerda status` has the remedy.") from error
        return "linked"

    def unlink(self, source_id: str, relation: str, target_id: str) -> None:
        named = _relation(relation)
        with self._store.lock():
            sources, targets = map(self.ids_of, self._ends(source_id, target_id))
            stored = [
                each
                for each in self._store.links.touching(sources)
                if each.source in sources and each.relation == named and each.target in targets
            ]
            if not (stored and self._store.shared_links.remove(stored)):
                raise NotFoundError("There is no such link. To take back `supersedes`, restore the older entry.")

    def _supersede(self, newer: Fact, older: Fact, agent: str) -> LinkOutcome:
        if older.successor == newer.id:
            return "linked"
        team = Team(self._store)
        if not (newer.current and older.current) or older.space not in team.widened(Grant(agent, newer.space)).projects:
            raise InvalidInputError("Only a current entry can supersede another, and both must be in one space.")
        if (agent and older.accepted) or older.space != newer.space or not team.may_change(older):
            doubted = self._store.fact(newer.doubts)
            if doubted and doubted.current and doubted.id != older.id:
                raise InvalidInputError("That entry already waits for the owner's review. Save another for this one.")
            self._saver.commit([replace(newer, doubts=older.id)])
            return "proposed"
        self._saver.commit([superseded(older, newer)])
        return "linked"

    def _ends(self, source_id: str, target_id: str) -> tuple[Fact, Fact]:
        source, target = self.entry(source_id), self.entry(target_id)
        if not (source and target):
            raise NoSuchFactError
        if source.id == target.id:
            raise InvalidInputError("An entry cannot be linked to itself. Give the ids of two.")
        return source, target

    def _subgraph(self, entries: Collection[Fact]) -> Subgraph:
        ids = {each.id for each in entries}
        links = (link for each in entries for link, other in self.neighbours(each).items() if other.id in ids)
        return Subgraph([*entries], [*dict.fromkeys(links)])


def kind_of(entry: Fact) -> str:
    """Returns the entry's kind in the graph. A linked fact of any other kind is a "fact"."""
    return entry.kind if entry.kind in (RULE, *ENTRY_KINDS) else "fact"


def _relation(name: str) -> Relation:
    if (relation := "_".join(name.lower().replace("-", " ").split())) not in get_args(Relation):
        raise InvalidInputError(f"The relation must be one of {', '.join(get_args(Relation))}.")
    return cast("Relation", relation)


def _quoted(value: str) -> str:
    """Quotes a string. Neo4j expands a backslash followed by "u" before parsing, so the literal is split there."""
    return "'" + re.sub(r"(?<=\\)(?=[uU])", "' + '", value.translate(_CYPHER_ESCAPES)) + "'"
