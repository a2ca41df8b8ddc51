"""The database file, and the layer that keeps facts in it."""

from layers.sqlite.database import AMONG, Database
from layers.sqlite.layer import SqliteLayer

__all__ = ["AMONG", "Database", "SqliteLayer"]
