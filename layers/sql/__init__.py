"""What SQLite and PostgreSQL share: the `Database` that each implements, and the layer that keeps facts in one."""

from layers.sql.database import AMONG, Connection, Database, Row
from layers.sql.layer import SqlLayer

__all__ = ["AMONG", "Connection", "Database", "Row", "SqlLayer"]
