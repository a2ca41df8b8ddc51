"""Reaches a home's database file as another program would."""

import sqlite3
from contextlib import closing


def run_sql(gateway, statement, *values):
    with closing(sqlite3.connect(gateway.home.database, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def checkpoint(gateway):
    """Moves everything from the write-ahead log into memory.db itself."""
    run_sql(gateway, "PRAGMA wal_checkpoint(TRUNCATE)")
