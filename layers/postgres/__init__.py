"""PostgreSQL with pgvector, in place of SQLite. Each home is a schema. Importing this needs the `postgres` extra."""

from layers.postgres.connection import PostgresConnection
from layers.postgres.database import PostgresDatabase

__all__ = ["PostgresConnection", "PostgresDatabase"]
