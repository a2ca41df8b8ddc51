"""One connection to PostgreSQL, which takes the placeholders and returns the rows that `layers.sql` describes."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import TransactionStatus
from psycopg.sql import Identifier

from layers.contract import LayerError
from layers.sql import AMONG
from layers.sql.database import Cursor

ANSWER_SECONDS = 5.0  # after this, a server that has not answered a read counts as down
LOCK_MS = 2000

# The URL may override these.
_DEFAULTS = {"connect_timeout": "3", "application_name": "recuerda", "keepalives_idle": "10"}
# With these keepalives, the server frees the locks of a machine that vanished within half a minute.
_SESSION = f"""SET lock_timeout = {LOCK_MS}; SET jit = off; SET client_encoding = 'UTF8';
    SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"""
_REMEDY = "Check that the server is running, and that RECUERDA_DATABASE_URL is right."


class UnreachableError(LayerError):
    """No connection can be made, or this one was lost."""


class PostgresConnection:
    """It commits each statement, unless `BEGIN` was run."""

    def __init__(self, url: str) -> None:
        self.schema = ""
        try:
            options: dict[str, Any] = _DEFAULTS | psycopg.conninfo.conninfo_to_dict(url)
            # Statements are not prepared, since a change of schema would have them planned again anyway.
            self._raw = _Timed.connect(**options, autocommit=True, prepare_threshold=None)
            self._raw.execute(_SESSION)
        except (psycopg.Error, UnicodeError) as error:
            raise UnreachableError(f"PostgreSQL cannot be reached: {_why_not_connected(error)}. {_REMEDY}") from None
        self._raw.adapters.register_dumper(str, _TextDumper)

    @property
    def is_idle(self) -> bool:
        """Whether it is open and in no transaction."""
        return self._raw.pgconn.transaction_status == TransactionStatus.IDLE

    @property
    def has_failed(self) -> bool:
        """Whether a statement of the present transaction failed, so that nothing can be committed."""
        return self._raw.pgconn.transaction_status == TransactionStatus.INERROR

    def use(self, schema: str) -> None:
        """Lets statements see only this schema's tables. Call it outside a transaction: a rollback would undo it."""
        self.wait_at_most(ANSWER_SECONDS)
        if schema != self.schema:
            self.schema = ""
            self.execute(f"SET search_path = {quoted(schema)}")
            self.schema = schema

    def wait_at_most(self, seconds: float | None) -> None:
        self._raw.seconds = seconds

    def execute(self, statement: str, values: Sequence[Any] = ()) -> Cursor:
        with self._reporting():
            cursor = psycopg.RawCursor(self._raw, row_factory=_row_factory)
            return cursor.execute(_numbered(statement), [*map(_parameter, values)] or None)

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        if batch := [*rows]:
            with self._reporting():
                psycopg.RawCursor(self._raw).executemany(_numbered(statement), batch)

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        """Yields more rows than should be in memory at once. Call it inside a transaction."""
        with self._reporting(), self._raw.cursor("stream") as cursor:
            cursor.itersize = 200
            yield from cursor.execute(query)

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        with self._reporting(), self._raw.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def close(self) -> None:
        self._raw.close()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            if self._raw.closed:
                raise UnreachableError(f"PostgreSQL stopped answering. {_REMEDY}") from None
            # The other kinds of error may quote the owner's text.
            is_safe = isinstance(error, psycopg.OperationalError | psycopg.ProgrammingError | psycopg.NotSupportedError)
            cause = error.diag.message_primary if is_safe else None
            raise LayerError(f"PostgreSQL: {cause or type(error).__name__}") from None


def quoted(name: str) -> str:
    return Identifier(name).as_string()


class _Timed(psycopg.Connection[Any]):
    """Gives up on a server that keeps the connection open and never answers."""

    seconds: float | None = ANSWER_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.seconds)
        except psycopg.OperationalError as error:
            if not error.sqlstate:
                self.close()
            raise


class _TextDumper(Dumper):
    """Sends a string with no type, so that the server infers one. PostgreSQL cannot store NUL, so it is replaced."""

    def dump(self, obj: str) -> bytes:
        return obj.replace("\0", "\ufffd").encode(errors="replace")


class _Row(tuple[Any, ...]):
    __slots__ = ()
    places: dict[str, int]

    def __getitem__(self, key: Any) -> Any:
        return tuple.__getitem__(self, self.places.get(key, key))

    def keys(self) -> list[str]:
        return [*self.places]


def _row_factory(cursor: psycopg.Cursor[Any]) -> type[_Row]:
    result = cursor.pgresult
    return _row_type((*map(result.fname, range(result.nfields)),) if result else ())


@lru_cache(maxsize=200)
def _row_type(names: tuple[bytes, ...]) -> type[_Row]:
    return type("Row", (_Row,), {"__slots__": (), "places": {name.decode(): n for n, name in enumerate(names)}})


@lru_cache(maxsize=500)
def _numbered(statement: str) -> str:
    """Rewrites the placeholders as `$1`, `$2` and so on."""
    numbers = count(1)
    return re.sub(r"\?(\d*)", lambda found: f"${found[1] or next(numbers)}", statement.replace(AMONG, "= ANY(?)"))


def _parameter(value: object) -> object:
    return [*value] if isinstance(value, Collection) and not isinstance(value, str | bytes) else value


def _why_not_connected(error: Exception) -> str:
    """Returns only the end of libpq's message. Its start quotes the URL, of which any part may be a stray password."""
    if isinstance(error, psycopg.errors.ConnectionTimeout):
        return "it did not answer in time"
    if cause := re.search(r"connection to server .* failed: (?:FATAL: +)?(.+)", str(error)):
        return cause[1].rstrip(". ")
    return "its host is not known" if "resolve host" in str(error) else "the URL cannot be used"
