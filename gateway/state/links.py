"""Typed links between facts. "Supersedes" is not among them: a retired fact already names its successor."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from layers.fact import iso, now
from layers.sqlite import Database

Relation = Literal["supports", "informed_by", "blocks", "supersedes", "led_to"]


@dataclass(frozen=True)
class Link:
    """It reads from source to target: an attempt `led_to` a decision."""

    source: str
    relation: Relation
    target: str
    by: str = field(default="", compare=False)  # the agent that made it; empty for the owner
    at: datetime = field(default_factory=now, compare=False)


class Links:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, links: Sequence[Link]) -> None:
        """One whose fact has been forgotten is passed over."""
        with self._database.write() as connection:
            connection.executemany(
                """INSERT OR IGNORE INTO links
                   SELECT a.id, ?2, b.id, ?4, ?5 FROM facts a, facts b WHERE a.id = ?1 AND b.id = ?3""",
                [(each.source, each.relation, each.target, each.by, iso(each.at)) for each in links],
            )

    def remove(self, links: Sequence[Link]) -> None:
        with self._database.write() as connection:
            connection.executemany(
                "DELETE FROM links WHERE source = ? AND relation = ? AND target = ?",
                [(each.source, each.relation, each.target) for each in links],
            )

    def touching(self, ids: Collection[str]) -> list[Link]:
        among = "IN (SELECT value FROM json_each(?1))"
        return self._select(f"source {among} OR target {among}", json.dumps([*ids]))

    def everything(self) -> list[Link]:
        return self._select("1")

    def _select(self, condition: str, *values: object) -> list[Link]:
        with self._database.read() as connection:
            rows = connection.execute(f"SELECT * FROM links WHERE {condition} ORDER BY rowid", values)
            return [Link(one, relation, other, by, datetime.fromisoformat(at)) for one, relation, other, by, at in rows]
