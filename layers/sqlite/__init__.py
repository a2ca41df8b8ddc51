"""The default database: one file in the home."""

from layers.sqlite.database import SqliteDatabase

__all__ = ["SqliteDatabase"]
