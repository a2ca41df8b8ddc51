"""The interface of a database. Statements are written once, in SQL that both SQLite and PostgreSQL accept.

Placeholders are `?`, `?1` and `AMONG`. What cannot be written alike is in `Dialect`, `TermIndex` and `VectorIndex`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from layers.sql.indexes import TermIndex, VectorIndex

AMONG = "IN (SELECT value FROM json_each(?))"  # its parameter is a collection; only `rows` and `execute` take it


class Row(Protocol):
    """A row's values, by position or by column name."""

    def __getitem__(self, key: int | str, /) -> Any: ...

    def __iter__(self) -> Iterator[Any]: ...

    def keys(self) -> list[str]: ...


class Cursor(Protocol):
    """The result of a statement."""

    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...

    def __iter__(self) -> Iterator[Any]: ...


class Connection(Protocol):
    """Runs statements. That of a `write` sees the transaction's own changes."""

    def execute(self, statement: str, values: Sequence[Any] = (), /) -> Cursor: ...

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Dialect(NamedTuple):
    """The expressions that differ, as templates for `str.format`."""

    contains: str  # whether the first text contains the second
    json_field: str  # a column of JSON and the name of a field; an array comes back as JSON
    unix_time: str  # a column that holds a time
    indexed_by: str  # a hint that follows a table's name


class Database(ABC):
    """One home's tables. Every method raises LayerError while the database is down."""

    dialect: Dialect
    generation = 0  # increases each time the database is opened, as it may be a new one or an older copy
    commits = 0  # counts the transactions of this process that changed a row
    _after_commit: list[Callable[[], None]]

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """Reads what is committed. One thread is inside at a time, so it can also guard a cache."""

    @abstractmethod
    def write(self, *, wait: bool = True) -> AbstractContextManager[Connection]:
        """A durable transaction, one at a time across processes. Nested uses join the outer one."""

    @abstractmethod
    def terms(self, table: str) -> "TermIndex": ...

    @abstractmethod
    def vectors(self) -> "VectorIndex": ...

    @abstractmethod
    def shred(self, *, wait: bool) -> bool:
        """Drops the copies of deleted rows that are quick to drop. Returns False if it must be tried again."""

    @abstractmethod
    def can_compact(self) -> bool: ...

    @abstractmethod
    def compact(self) -> bool:
        """Rewrites the tables without any trace of deleted rows. Returns False if it must be tried again."""

    @abstractmethod
    def verify(self) -> None:
        """Reads everything, to find damage that no query has run into yet."""

    @abstractmethod
    def copy_to(self, target: Path) -> None:
        """Writes a SQLite file with no trace of deleted rows, and blocks nothing meanwhile."""

    @abstractmethod
    def close(self) -> None: ...

    def shrink(self, *, disconnect: bool) -> None:
        """Frees the memory, and with `disconnect` the open files, that this home's connections hold."""
        return

    def acquire(self, name: str, *, shared: bool = False) -> bool:
        """Takes a lock that holds between machines until `release` or the process's end. False if it is taken.

        A database that serves one machine, or that is down, grants every lock.
        """
        return True

    def release(self, name: str, *, shared: bool = False) -> None:
        return

    def is_held_elsewhere(self, name: str) -> bool:
        return False

    def rows(self, query: str, *values: object) -> list[Row]:
        """Runs a query. It sees only what is committed, even inside `write`."""
        with self.read() as connection:
            return connection.execute(query, self._parameters(values)).fetchall()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def number(self, query: str, *values: object) -> int:
        """Runs a query for one aggregate, such as a count. NULL is returned as 0."""
        return int(self.column(query, *values)[0] or 0)

    def execute(self, statement: str, *values: object) -> int:
        """Runs a statement and returns how many rows it changed."""
        with self.write() as connection:
            return connection.execute(statement, self._parameters(values)).rowcount

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.write() as connection:
            connection.executemany(statement, rows)

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Call it inside `write`. The callback runs once, if the outermost transaction commits."""
        self._after_commit.append(callback)

    def _parameters(self, values: Sequence[object]) -> Sequence[object]:
        return values
