"""Facts that an agent has asked to have forgotten, until the owner says."""

from typing import NamedTuple

from layers.sqlite import Database


class Proposal(NamedTuple):
    fact_id: str
    by: str
    reason: str


class Proposals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, proposal: Proposal) -> None:
        with self._database.write() as connection:
            connection.execute("INSERT OR REPLACE INTO proposals VALUES (?, ?, ?)", proposal)

    def remove(self, fact_id: str) -> bool:
        with self._database.write() as connection:
            return bool(connection.execute("DELETE FROM proposals WHERE fact_id = ?", (fact_id,)).rowcount)

    def everything(self) -> list[Proposal]:
        with self._database.read() as connection:
            return [Proposal(*row) for row in connection.execute("SELECT * FROM proposals ORDER BY rowid")]
