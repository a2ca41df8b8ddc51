"""The connections of one process, shared by all its homes.

psycopg's own pool waits while the server is down and hides the cause. This one fails at once and names it.
"""

import hashlib
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import Literal

from layers.contract import LayerError
from layers.postgres.connection import PostgresConnection, UnreachableError
from layers.threads import in_background

# Each use has its own share, since a transaction reads on a second connection. One more connection holds the locks.
Use = Literal["read", "write", "upkeep"]
CONNECTIONS: dict[Use, int] = {"read": 5, "write": 4, "upkeep": 2}
QUEUE_SECONDS, RETRY_SECONDS, RECONNECT_WAIT_SECONDS = 30.0, 0.5, 0.1


class Pool:
    """Lends connections, and holds the advisory locks of the whole process on one more."""

    def __init__(self, url: str) -> None:
        self.outages = 0
        self._url, self._users = url, 0
        self._shares = {use: threading.Semaphore(size) for use, size in CONNECTIONS.items()}
        self._idle: list[PostgresConnection] = []
        self._guard, self._locking = threading.Lock(), threading.Lock()
        self._problem, self._retry_at = "", 0.0
        self._reconnecting: Future[None] | None = None
        self._locker: PostgresConnection | None = None
        self._locker_made_after = 0  # a number of outages
        self._held = Counter[tuple[int, bool]]()  # by key, and whether the lock is shared

    def join(self) -> None:
        with self._guard:
            self._users += 1

    def leave(self) -> None:
        """Closes the connections once no home is open."""
        with self._locking, self._guard:
            self._users -= 1
            if not self._users:
                self._close_idle()
                self._close_locker()

    @contextmanager
    def lending(self, use: Use, schema: str) -> Iterator[PostgresConnection]:
        """Lends a connection that sees only this schema. One that comes back in a transaction is closed."""
        self._require_server()
        if not self._shares[use].acquire(timeout=QUEUE_SECONDS):
            raise LayerError("PostgreSQL is too busy: no connection became free. Check the server's load.")
        connection = None
        try:
            self._require_server()
            with self._noting_outages():
                with self._guard:
                    connection = self._idle.pop() if self._idle else None
                connection = connection or PostgresConnection(self._url)
                connection.use(schema)
                yield connection
        finally:
            if connection is not None:
                self._take_back(connection)
            self._shares[use].release()

    def acquire(self, name: str, *, shared: bool) -> bool:
        key = lock_key(name)
        with self._locking:
            is_granted = (shared or not self._held[key, False]) and self._call("pg_try_advisory_lock", key, shared)
            if is_granted:
                self._held[key, shared] += 1
            return is_granted

    def release(self, name: str, *, shared: bool) -> None:
        with self._locking:
            self._call("pg_advisory_unlock", key := lock_key(name), shared)
            self._held -= Counter([(key, shared)])

    def is_held(self, name: str) -> bool:
        with self._locking:
            key = lock_key(name)
            is_here = self._held[key, True] or self._held[key, False]
            return bool(is_here) or not self._call("pg_try_advisory_xact_lock", key, False)

    def _call(self, function: str, key: int, shared: bool) -> bool:
        """Returns True while the server is down. On its return, the locks granted meanwhile are taken if free."""
        try:
            self._require_server()
            with self._noting_outages():
                if not (self._locker and self._locker.is_idle and self._locker_made_after == self.outages):
                    self._close_locker()
                    self._locker, self._locker_made_after = PostgresConnection(self._url), self.outages
                    for held, is_shared in self._held.elements():
                        self._locker.execute(f"SELECT pg_try_advisory_lock{'_shared' * is_shared}({held})")
                return bool(self._locker.execute(f"SELECT {function}{'_shared' * shared}({key})").fetchone()[0])
        except LayerError:
            self._close_locker()  # or a lock that could not be released would stay held
            return True

    def _take_back(self, connection: PostgresConnection) -> None:
        with self._guard:
            if connection.is_idle and self._users and not self._problem:
                self._idle.append(connection)
            else:
                connection.close()

    @contextmanager
    def _noting_outages(self) -> Iterator[None]:
        try:
            yield
        except UnreachableError as error:
            with self._guard:
                self.outages += not self._problem
                self._problem = str(error)
                self._close_idle()
            raise

    def _require_server(self) -> None:
        """Raises during an outage. Reconnecting is done in the background, since it may hang."""
        if self._problem:
            with self._guard:
                is_due = time.monotonic() >= self._retry_at and (not self._reconnecting or self._reconnecting.done())
                attempts = [in_background(self._reconnect)] if is_due else []
                self._reconnecting = attempts[0] if attempts else self._reconnecting
            wait(attempts, RECONNECT_WAIT_SECONDS)
            if problem := self._problem:
                raise UnreachableError(problem)

    def _reconnect(self) -> None:
        with suppress(LayerError), self._noting_outages():
            PostgresConnection(self._url).close()
            self._problem = ""
            return
        self._retry_at = time.monotonic() + RETRY_SECONDS

    def _close_locker(self) -> None:
        if self._locker:
            self._locker.close()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()


@cache
def pool_for(url: str) -> Pool:
    return Pool(url)


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8]) >> 1
