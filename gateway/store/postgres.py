"""Ties a home's folder to its schema in PostgreSQL, and moves the home there from SQLite.

The folder has the tombstones, so a process with any other folder would bring forgotten facts back. To refuse it, the
folder and the schema hold the same random id, and the schema knows how long the list of tombstones has become.
"""

import logging
import secrets
import sqlite3
from contextlib import closing, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path

from gateway.base.errors import StorageError
from gateway.base.home import Home
from gateway.store import copying
from gateway.store.locks import Locks
from layers.contract import LayerError
from layers.fact import OWNER
from layers.files import signature, sync, write_atomically
from layers.postgres import PostgresConnection, PostgresDatabase
from layers.postgres.connection import UnreachableError
from layers.postgres.database import drop_schema
from layers.sqlite import SqliteDatabase
from layers.sqlite.database import MOVED_FILE

log = logging.getLogger(__name__)

ADOPT = "adopt"  # written in place of the id, it makes the schema accept this folder and no other
MOVE_SECONDS = 3600  # how long a process waits for another that is moving the home


class PostgresHome(PostgresDatabase):
    """The schema of one home. Once the home has moved, it also opens while the server is down."""

    def __init__(self, home: Home, url: str) -> None:
        super().__init__(url, _schema_of(home))
        self._home, self._marker = home, home.root / MOVED_FILE
        must_move = home.database.exists()
        try:
            with Locks(home.sync).write(MOVE_SECONDS) if must_move else nullcontext():
                self._open()
        except (LayerError, OSError) as error:
            # The URL is known to be right if this home has used it, or if the owner's has.
            is_outage = isinstance(error, UnreachableError) and (self._id() or home.member != OWNER)
            if must_move or not is_outage:
                self.close()
                raise StorageError(str(error)) from None
            log.warning("%s", error)

    def copy_to(self, target: Path) -> None:
        try:
            with self._snapshot() as connection:
                copying.to_sqlite(connection, target)
        except sqlite3.Error as error:
            raise LayerError(str(error)) from error

    def _set_up(self) -> None:
        """Creates or adopts the schema. After a crash at any point, memory.db is still there and this runs again."""
        old = self._home.database
        if not old.exists() and self._is_ready():
            return
        with self._exclusively("upkeep") as connection:
            if self._exists(connection):
                if old.exists() and self._id() != connection.execute("SELECT id FROM home").fetchone()[0]:
                    raise LayerError(
                        f"{old} cannot be moved, since PostgreSQL already has a schema {self.schema}. Use an empty "
                        "database or, if this home should use that schema, set RECUERDA_HOME to the folder that it "
                        "belongs to."
                    )
                if self._id() == ADOPT:
                    self._claim(connection)
            elif old.exists() or self._id() in ("", ADOPT):
                self._create(connection)
                self._move(connection)
                self._claim(connection)
            self._check(connection, is_writing=False)
        if old.exists():
            self._put_away(old)

    def _is_ready(self) -> bool:
        """Tells the usual case without waiting for another process's write."""
        with self._pool.lending("read", self.schema) as connection:
            return self._exists(connection) and self._id() != ADOPT

    def _move(self, connection: PostgresConnection) -> None:
        if self._home.database.exists():
            with closing(SqliteDatabase(self._home.database, is_moving=True)) as source:
                source.verify()
                with source.write() as old:  # so that nothing is written meanwhile
                    log.warning("Moving %s to PostgreSQL.", self._home.database)
                    copying.to_postgres(old, connection)

    def _put_away(self, old: Path) -> None:
        """Gives memory.db a name under which it is not opened, and is cleaned like any copy after each erasure."""
        real = old.resolve()
        kept = real.with_name(f"memory.before-postgresql-{datetime.now(UTC):%Y%m%dT%H%M%S}.db")
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{real}{suffix}").rename(f"{kept}{suffix}")
        if real != old and old.is_symlink():  # the file is on another disk, where only a link lets it be found
            old.with_name(kept.name).symlink_to(kept)
            old.unlink()
        sync(self._home.root)
        log.warning("This home is now on PostgreSQL. %s is no longer used, and may be deleted.", kept)

    def _claim(self, connection: PostgresConnection) -> None:
        new_id = secrets.token_hex(16)
        connection.execute("UPDATE home SET id = ?, forgotten = ?", (new_id, self._forgotten_bytes()))
        try:
            write_atomically(self._marker, f"{new_id}\n".encode())
        except OSError as error:
            raise LayerError(f"{self._marker} cannot be written: {error.strerror}. Check the disk.") from error

    def _check(self, connection: PostgresConnection, *, is_writing: bool) -> None:
        if not (is_writing or self._exists(connection)):
            raise LayerError(
                f"The memory of {self._home.root} is in another PostgreSQL database. Correct RECUERDA_DATABASE_URL. "
                f"If that database is lost, delete {self._marker}: this one is then filled from the backups and the "
                "Markdown."
            )
        known_id, forgotten = connection.execute("SELECT id, forgotten FROM home").fetchone()
        size = self._forgotten_bytes()
        if known_id != self._id() or size < forgotten:
            what = "another home folder" if known_id != self._id() else "a newer copy of this home folder"
            raise LayerError(
                f"The schema {self.schema} in PostgreSQL belongs to {what}, so using it from {self._home.root} could "
                "bring forgotten facts back. Set RECUERDA_HOME to the folder that every process shares, or use another "
                f"database. If that folder is lost, run `echo {ADOPT} > {self._marker}` and then restore the latest "
                "backup, if there is one."
            )
        if is_writing and size > forgotten:
            connection.execute("UPDATE home SET forgotten = ?", (size,))

    def _id(self) -> str:
        with suppress(FileNotFoundError):
            return self._marker.read_text(encoding="ascii", errors="replace").strip()
        return ""

    def _forgotten_bytes(self) -> int:
        """The file only ever grows."""
        return found[1] if (found := signature(self._home.forgotten)) else 0


def drop(home: Home, url: str) -> None:
    try:
        if (marker := home.root / MOVED_FILE).exists():  # so that the home still opens if this is interrupted
            write_atomically(marker, ADOPT.encode())
        drop_schema(url, _schema_of(home))
    except (LayerError, OSError) as error:
        raise StorageError(str(error)) from None


def _schema_of(home: Home) -> str:
    return f"recuerda_{home.member}"
