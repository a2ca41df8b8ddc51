"""The default database: one file in the home."""

from layers.sqlite.database import SqliteDatabase

__all__ = ["SqliteDatabase"]

from layers.sql import SqlLayer as SqliteLayer

Database = SqliteDatabase
