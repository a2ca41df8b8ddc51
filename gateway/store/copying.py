"""Copies every row between a SQLite file and a schema in PostgreSQL: for the move, and for backups."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from layers.contract import LayerError
from layers.postgres import PostgresConnection
from layers.postgres.indexes import as_text, from_text
from layers.sql import Connection
from layers.sqlite.migrations import migrate

# Each table, its columns and the one that numbers its rows. Tables that refer to others come last.
_COLUMNS = """SELECT relname, array_agg(attname::text ORDER BY attnum),
        max(attname::text) FILTER (WHERE attidentity != '')
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = current_schema()::regnamespace AND relkind = 'r' AND relname != 'home'
    AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY pg_class.oid, relname
    ORDER BY EXISTS (SELECT FROM pg_constraint WHERE conrelid = pg_class.oid AND contype = 'f'), relname"""


def to_postgres(source: Connection, target: PostgresConnection) -> None:
    """Fills an empty schema. Raises LayerError if a table's numbers of rows then differ."""
    for table, columns, serial in target.execute(_COLUMNS).fetchall():
        rows = source.execute(f"SELECT {', '.join(columns)} FROM {table}")
        target.load(table, columns, _converted(rows, columns, lambda blob: as_text(np.frombuffer(blob, np.float32))))
        if serial:
            target.execute(f"SELECT setval(pg_get_serial_sequence('{table}', '{serial}'), max({serial})) FROM {table}")
        target.execute(f"ANALYZE {table}")
        total, copied = (each.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for each in (source, target))
        if copied != total:
            raise LayerError(f"Only {copied} of {total} rows of {table} reached PostgreSQL. Nothing was moved.")


def to_sqlite(source: PostgresConnection, target: Path) -> None:
    """Writes a new file. `source` must be in a transaction."""
    with closing(sqlite3.connect(target, isolation_level=None)) as file:
        file.execute("PRAGMA synchronous = OFF")  # the caller flushes the finished file
        migrate(file)
        file.execute("BEGIN")
        for table, columns, _ in source.execute(_COLUMNS).fetchall():
            names, order = ", ".join(columns), "ORDER BY rowid" if "rowid" in columns else ""
            rows = source.stream(f"SELECT {names} FROM {table} {order}")
            statement = f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"
            file.executemany(statement, _converted(rows, columns, lambda text: from_text(text).tobytes()))
        file.execute("COMMIT")


def _converted(rows: Iterable[Any], columns: Sequence[str], convert: Callable[[Any], object]) -> Iterator[list[object]]:
    """Converts the column `vector`, the only one whose values differ between the two."""
    for row in rows:
        yield [convert(value) if name == "vector" else value for name, value in zip(columns, row, strict=True)]
