"""The table of facts' readings. A row is deleted with its fact, and when the fact's text changes."""

from collections.abc import Collection, Mapping

from layers.fact import Fact
from layers.sql import AMONG, Database

_CURRENT = "FROM facts LEFT JOIN fact_readings ON fact_id = id WHERE retired IS NULL"
_UNREAD = "coalesce(tagger, '') != ?"


class StoredReadings:
    """Readings as JSON, each with the version of the tagger that made it.

    A fact is "filed" once it has the tags that follow from its reading.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, tagger: str, ids: Collection[str]) -> dict[str, str]:
        """Maps the text of each of these facts to its reading, if this tagger made one."""
        query = f"SELECT text, reading FROM fact_readings JOIN facts ON id = fact_id WHERE tagger = ? AND id {AMONG}"
        return dict(map(tuple, self._database.rows(query, tagger, ids)))

    def put(self, tagger: str, readings: Mapping[Fact, str], *, are_filed: bool = False) -> None:
        """Stores readings, skipping any fact that was changed or erased while it was being read."""
        with self._database.write(wait=False) as connection:
            connection.executemany(
                """INSERT INTO fact_readings (fact_id, tagger, reading, is_filed)
                   SELECT id, ?, ?, ? FROM facts WHERE id = ? AND text = ?
                   ON CONFLICT (fact_id) DO UPDATE
                   SET tagger = excluded.tagger, reading = excluded.reading,
                       is_filed = fact_readings.is_filed OR excluded.is_filed""",
                [(tagger, reading, are_filed, fact.id, fact.text) for fact, reading in readings.items()],
            )

    def unread(self, tagger: str, limit: int) -> list[str]:
        """Returns the ids of current facts that this tagger has not read."""
        return self._database.column(f"SELECT id {_CURRENT} AND {_UNREAD} LIMIT ?", tagger, limit)

    def unfiled(self, limit: int) -> list[str]:
        """Returns the ids of current facts that are read and not yet filed, oldest first."""
        return self._database.column(f"SELECT id {_CURRENT} AND NOT is_filed ORDER BY facts.number LIMIT ?", limit)

    def count_pending(self, tagger: str) -> int:
        return self._database.number(f"SELECT count(*) {_CURRENT} AND ({_UNREAD} OR NOT is_filed)", tagger)
