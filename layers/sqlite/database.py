"""Connections to memory.db, which may be locked, deleted or damaged at any moment."""

import json
import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from layers.contract import LayerError
from layers.files import Signature, aside_path, signature
from layers.sql.database import Database, Dialect
from layers.sqlite.migrations import migrate
from layers.sqlite.terms import Fts5Index
from layers.sqlite.vectors import MatrixIndex

log = logging.getLogger(__name__)

MOVED_FILE = "postgresql.id"  # beside memory.db, once the home has moved
MOVED_PROBLEM = "This home has moved to PostgreSQL. Set RECUERDA_DATABASE_URL, and start again."

BUSY_MS = 1000
REOPEN_SECONDS, CHECKPOINT_SECONDS = 5.0, 0.1
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class _DamagedError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


class SqliteDatabase(Database):
    """One connection for reading and one for writing, so that a waiting writer never blocks recall."""

    dialect = Dialect(
        contains="instr({}, {})",
        json_field="json_extract({}, '$.{}')",
        unix_time="CAST(strftime('%s', {}) AS INTEGER)",
        indexed_by="INDEXED BY {}",
    )

    def __init__(self, path: Path, *, is_moving: bool = False) -> None:
        self._moved_file = None if is_moving else path.with_name(MOVED_FILE)
        self.path = path = path.resolve()  # for a symlink, the WAL and any damaged copy go beside the real file
        self._connections: dict[str, sqlite3.Connection] = {}
        self._locks = {"write": threading.RLock(), "read": threading.RLock()}
        self._opening = FileLock(path.with_name(f".{path.name}.lock"), mode=0o600)
        self._inode = self._size = 0
        self._problem = ""
        self._retry_at = 0.0
        self._left_as: Signature = None  # the file, when `shrink` closed it

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        with self._using("read") as connection:
            yield connection

    @contextmanager
    def write(self, *, wait: bool = True) -> Iterator[sqlite3.Connection]:
        with self._using("write") as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute(f"PRAGMA busy_timeout = {BUSY_MS if wait else 0}")
            self._after_commit = callbacks = list[Callable[[], None]]()
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                before = connection.total_changes
                yield connection
            self.commits += connection.total_changes != before
            for callback in dict.fromkeys(callbacks):
                callback()

    def terms(self, table: str) -> Fts5Index:
        return Fts5Index(self, table)

    def vectors(self) -> MatrixIndex:
        return MatrixIndex(self)

    def shred(self, *, wait: bool) -> bool:
        """Truncates the WAL, which holds copies of deleted rows. Returns False while a reader still needs it."""
        with self._using("write") as connection, self._locks["read"]:
            connection.execute(f"PRAGMA busy_timeout = {BUSY_MS if wait else 0}")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def can_compact(self) -> bool:
        return shutil.disk_usage(self.path).free > 2 * self.path.stat().st_size

    def compact(self) -> bool:
        """Vacuums and shreds, since `secure_delete` misses the copy that a row leaves when it changes page."""
        with self._using("write") as connection:
            connection.execute("VACUUM")
        return self.shred(wait=True)

    def verify(self) -> None:
        with self.read() as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise _DamagedError("it failed its integrity check")

    def copy_to(self, target: Path) -> None:
        with self._using("read"):
            pass  # creates the file if it is missing, or sets it aside if it is damaged
        try:
            with closing(self._connect()) as connection:
                connection.execute("VACUUM INTO ?", (str(target),))
        except sqlite3.Error as error:
            self.verify()
            raise LayerError(str(error)) from error

    def close(self) -> None:
        with self._locks["write"], self._locks["read"]:
            while self._connections:
                self._connections.popitem()[1].close()

    def shrink(self, *, disconnect: bool) -> None:
        with self._locks["write"], self._locks["read"], suppress(sqlite3.Error, OSError):
            if disconnect and self._is_open():
                self.close()
                self._left_as = signature(self.path)
            for connection in self._connections.values():
                connection.execute("PRAGMA shrink_memory")

    def _parameters(self, values: Sequence[object]) -> list[object]:
        """Encodes each collection as JSON, for `AMONG`."""
        return [
            json.dumps([*each]) if isinstance(each, Collection) and not isinstance(each, str | bytes) else each
            for each in values
        ]

    @contextmanager
    def _using(self, role: str) -> Iterator[sqlite3.Connection]:
        try:
            while True:
                if not self._is_open():
                    with self._locks["write"], self._locks["read"]:
                        self._open()
                with self._locks[role]:
                    if role in self._connections:
                        yield self._connections[role]
                        return
                    if not self._left_as:  # or else `shrink` has just closed it
                        raise LayerError(self._problem)
        except (sqlite3.DatabaseError, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                self._set_aside(error)
                raise LayerError(self._problem) from error
            raise LayerError(f"memory.db: {error}") from error

    def _is_open(self) -> bool:
        """Checks the file itself, since SQLite would keep using its cache after a deletion or truncation."""
        known_size, found = self._size, signature(self.path)
        if not self._connections or found is None or found[0] != self._inode:
            return False
        if found[1] < known_size and self._was_truncated():
            raise _DamagedError("it was cut short")
        self._size = found[1]
        return True

    def _was_truncated(self) -> bool:
        """Tells truncation from a VACUUM, which also shrinks the file but leaves it readable."""
        with suppress(sqlite3.DatabaseError):
            return not self._count_tables()
        time.sleep(CHECKPOINT_SECONDS)  # another process may have been in the middle of a checkpoint
        return not self._count_tables()

    def _count_tables(self) -> int:
        with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as connection:
            return int(connection.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0])

    def _open(self) -> None:
        if self._is_open():
            return
        if time.monotonic() < self._retry_at:
            raise LayerError(self._problem)
        self.close()
        if self._moved_file and self._moved_file.exists():  # another process has moved it since this one started
            raise LayerError(MOVED_PROBLEM)
        with self._opening:
            found = signature(self.path)
            self._inode = found[0] if found else 0
            if found is None:
                for companion in self._companions(self.path):
                    companion.unlink(missing_ok=True)
                self.path.touch(mode=0o600)
            elif found[1] == 0:
                raise _DamagedError("it was emptied")
            writer = self._connect()
            try:
                migrate(writer)
            except (sqlite3.Error, LayerError):
                writer.close()
                raise
            status = self.path.stat()
            self._inode, self._size = status.st_ino, status.st_size
            self._connections = {"write": writer, "read": self._connect()}
            self.generation += not (found and found == self._left_as)
            self._left_as = None

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=BUSY_MS / 1000, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _set_aside(self, cause: Exception) -> None:
        with self._locks["write"], self._locks["read"], suppress(OSError), self._opening:
            self._problem = f"memory.db is damaged ({cause}). It is being set aside and rebuilt from the Markdown."
            self._retry_at = time.monotonic() + REOPEN_SECONDS
            found = signature(self.path)
            if found and found[0] == self._inode:
                # Renamed before closing, since closing it in place would checkpoint the WAL into the damaged file.
                kept = aside_path(self.path)
                self.path.rename(kept)
                for companion, target in zip(self._companions(self.path), self._companions(kept), strict=True):
                    with suppress(FileNotFoundError):
                        companion.rename(target)
                log.warning("memory.db is damaged (%s); kept as %s", cause, kept.name)
        self.close()

    @staticmethod
    def _companions(path: Path) -> list[Path]:
        return [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm")]
