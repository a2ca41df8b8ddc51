"""One home's schema in a PostgreSQL database."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from layers.contract import LayerError
from layers.postgres.connection import PostgresConnection, UnreachableError, quoted
from layers.postgres.indexes import GinIndex, PgvectorIndex
from layers.postgres.migrations import MIGRATIONS, migrate
from layers.postgres.pool import Pool, Use, lock_key, pool_for
from layers.sql.database import Connection, Cursor, Database, Dialect

WRITE_SECONDS = 60.0  # how long one statement of a transaction may take
OLD_READERS_SECONDS = 2.0

_PGVECTOR = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
_HAS_CHANGED = "SELECT pg_current_xact_id_if_assigned() IS NOT NULL"


class PostgresDatabase(Database):
    """A home's writes are made one at a time, so that row numbers are committed in order, as they are in SQLite."""

    dialect = Dialect(
        contains="strpos({}, {}) > 0",
        json_field=r"(replace({}, E'\\u0000', E'\\ufffd')::json ->> '{}')",  # PostgreSQL refuses JSON with a NUL
        unix_time="date_part('epoch', {}::timestamptz)::bigint",
        indexed_by="",
    )

    def __init__(self, url: str, schema: str) -> None:
        self.schema, self._pool = schema, pool_for(url)
        self._reading, self._writing, self._opening = threading.RLock(), threading.RLock(), threading.Lock()
        self._transaction: PostgresConnection | None = None
        self._opened_after = -1  # the pool's number of outages when the schema was last checked
        self._has_joined, self._pgvector = False, ""

    @property
    def pgvector(self) -> str:
        """The schema that has the extension. It is not on the search path, as it may have other programs' tables."""
        self._open()
        return self._pgvector

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._reading:
            self._open()
            yield _Reader(self._pool, self.schema)

    @contextmanager
    def write(self, *, wait: bool = True) -> Iterator[Connection]:
        with self._writing:
            if self._transaction:
                yield self._transaction
                return
            self._open()
            self._after_commit = callbacks = list[Callable[[], None]]()
            try:
                with self._exclusively("write", wait=wait) as connection:
                    self._check_or_close(connection)
                    self._transaction = connection
                    yield connection
                    has_changed = connection.has_failed or connection.execute(_HAS_CHANGED).fetchone()[0]
                self.commits += has_changed
            finally:
                self._transaction = None
            for callback in dict.fromkeys(callbacks):
                callback()

    def terms(self, table: str) -> GinIndex:
        return GinIndex(self, table)

    def vectors(self) -> PgvectorIndex:
        return PgvectorIndex(self)

    def shred(self, *, wait: bool) -> bool:
        """No client can truncate PostgreSQL's WAL."""
        return True

    def can_compact(self) -> bool:
        return True

    def compact(self) -> bool:
        """Rewrites every table and index. PostgreSQL keeps the rows that an older transaction may read, so it waits."""
        self._open()
        with self._pool.lending("upkeep", self.schema) as connection:
            start = connection.execute("SELECT pg_current_xact_id()::xid::text").fetchone()[0]
            older = """SELECT FROM pg_stat_activity WHERE datname = current_database()
                AND greatest(age(backend_xmin), age(backend_xid)) >= age(?::xid)"""
            deadline = time.monotonic() + OLD_READERS_SECONDS
            while connection.execute(older, (start,)).rowcount:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.02)
            connection.wait_at_most(None)
            connection.execute(f"VACUUM FULL {', '.join(self._tables(connection))}")
        return True

    def verify(self) -> None:
        with self._snapshot() as connection:
            for table in self._tables(connection):
                connection.execute(f"SELECT sum(length(whole::text)) FROM {table} whole")

    def close(self) -> None:
        with self._opening:
            if self._has_joined:
                self._pool.leave()
            self._has_joined, self._opened_after = False, -1

    def acquire(self, name: str, *, shared: bool = False) -> bool:
        return self._pool.acquire(f"{self.schema} {name}", shared=shared)

    def release(self, name: str, *, shared: bool = False) -> None:
        self._pool.release(f"{self.schema} {name}", shared=shared)

    def is_held_elsewhere(self, name: str) -> bool:
        return self._pool.is_held(f"{self.schema} {name}")

    @abstractmethod
    def _set_up(self) -> None:
        """Creates the schema if that is due. It is called before the first opening, so a dropped one stays dropped."""

    @abstractmethod
    def _check(self, connection: PostgresConnection, *, is_writing: bool) -> None:
        """Raises LayerError if this process may not use the schema. It is called on opening, and before each write."""

    def _exists(self, connection: PostgresConnection) -> bool:
        query = "SELECT FROM pg_tables WHERE schemaname = ? AND tablename = 'home'"
        return bool(connection.execute(query, (self.schema,)).rowcount)

    def _create(self, connection: PostgresConnection) -> None:
        """Creates the schema and its tables. The one row of `home` has their version, and two columns for `_check`."""
        if connection.execute("SHOW server_encoding").fetchone()[0] != "UTF8":
            raise LayerError(
                "The PostgreSQL database is not in UTF-8. Create one with `createdb -E UTF8 -T template0`."
            )
        if not connection.execute(_PGVECTOR).rowcount:
            connection.execute(f"SELECT pg_advisory_xact_lock({lock_key('pgvector')})")
            with _advising("Install pgvector on the server, and run `CREATE EXTENSION vector` there as a superuser."):
                connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        with _advising("The user in RECUERDA_DATABASE_URL must own the database, or have the right to CREATE in it."):
            connection.execute(f"CREATE SCHEMA {quoted(self.schema)}")
        connection.execute("CREATE TABLE home (version INTEGER NOT NULL, id TEXT NOT NULL, forgotten BIGINT NOT NULL)")
        connection.execute("INSERT INTO home VALUES (0, '', 0)")
        migrate(connection, connection.execute(_PGVECTOR).fetchone()[0])

    @contextmanager
    def _exclusively(self, use: Use, *, wait: bool = True) -> Iterator[PostgresConnection]:
        """A transaction that holds the home's write lock."""
        with self._pool.lending(use, self.schema) as connection, _transaction(connection, "BEGIN"):
            if use == "upkeep":  # another process may be moving the home, or changing its schema
                connection.execute("SET LOCAL lock_timeout = 0")
                connection.wait_at_most(None)
            function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
            if connection.execute(f"SELECT {function}({lock_key(self.schema)})").fetchone()[0] is False:
                raise LayerError("PostgreSQL: another process is writing")
            connection.wait_at_most(None if use == "upkeep" else WRITE_SECONDS)
            yield connection

    @contextmanager
    def _snapshot(self) -> Iterator[PostgresConnection]:
        """A transaction that reads every table as it was at one moment."""
        self._open()
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._pool.lending("upkeep", self.schema) as connection, _transaction(connection, begin):
            # VACUUM FULL is the one writer that could change what a snapshot sees.
            connection.execute(f"LOCK {', '.join(self._tables(connection))} IN ACCESS SHARE MODE")
            connection.wait_at_most(None)
            yield connection

    def _open(self) -> None:
        """Checks the schema at first use and after each outage, since the server may now have an older copy."""
        if self._opened_after == self._pool.outages:
            return
        with self._opening:
            if self._opened_after == (outages := self._pool.outages):
                return
            if not self._has_joined:
                self._pool.join()
                self._has_joined = True
            if not self.generation:
                self._set_up()
            with self._pool.lending("read", self.schema) as connection:
                self._check(connection, is_writing=False)
                self._pgvector = connection.execute(_PGVECTOR).fetchone()[0]
                version = connection.execute("SELECT version FROM home").fetchone()[0]
            if version != len(MIGRATIONS):
                with self._exclusively("upkeep") as connection:
                    migrate(connection, self._pgvector)
            self.generation, self._opened_after = self.generation + 1, outages

    def _check_or_close(self, connection: PostgresConnection) -> None:
        """Stops the reads too, if the check fails."""
        try:
            self._check(connection, is_writing=True)
        except LayerError:
            self._opened_after = -1
            raise

    def _tables(self, connection: PostgresConnection) -> list[str]:
        query = "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = ? ORDER BY 1"
        return [name for (name,) in connection.execute(query, (self.schema,))]


def drop_schema(url: str, schema: str) -> None:
    with pool_for(url).lending("upkeep", schema) as connection:
        connection.execute(f"DROP SCHEMA IF EXISTS {quoted(schema)} CASCADE")


class _Reader:
    """Borrows a connection for each query, so that no reader keeps one while it does other work."""

    def __init__(self, pool: Pool, schema: str) -> None:
        self._pool, self._schema = pool, schema

    def execute(self, statement: str, values: Sequence[Any] = ()) -> Cursor:
        with self._pool.lending("read", self._schema) as connection:
            return connection.execute(statement, values)

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        raise TypeError("Only a write can run a statement for many rows.")


@contextmanager
def _transaction(connection: PostgresConnection, begin: str) -> Iterator[None]:
    connection.execute(begin)
    try:
        yield
        if connection.has_failed:  # COMMIT would roll back, and report no error
            raise LayerError("PostgreSQL: a statement of the transaction failed")
        connection.execute("COMMIT")
    except BaseException:
        with suppress(LayerError):
            connection.execute("ROLLBACK")
        raise


@contextmanager
def _advising(remedy: str) -> Iterator[None]:
    try:
        yield
    except UnreachableError:
        raise
    except LayerError as error:
        raise LayerError(f"{error}. {remedy}") from None
