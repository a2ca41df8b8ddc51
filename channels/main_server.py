"""Decides which server of a home is the main one. Only on PostgreSQL can there be others.

The main server polls the channels, sends alerts, and is the one that commands and hooks on its machine call. When it
ends, another takes over.
"""

import json
import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from filelock import FileLock, Timeout

from channels.hooks.connection import ADDRESS_FILE, SERVER_LOCK
from gateway.app.gateway import Gateway
from gateway.base.errors import RecuerdaError
from gateway.base.home import Home
from gateway.base.settings import Settings
from layers.files import write_atomically

log = logging.getLogger(__name__)

HANDOVER_SECONDS = 2.0  # how long PostgreSQL may take to notice that the last main server has ended

_MAIN = "main"


class MainRole:
    """This server's claim to be the main one."""

    def __init__(self, settings: Settings) -> None:
        self._home, self._is_shared = Home(settings.home), bool(settings.database_url)
        self._lock = FileLock(settings.home / SERVER_LOCK, mode=0o600, thread_local=False)
        self._is_taken = False

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Lets one server start at a time. Refuses if the home is in use by a server on SQLite."""
        with FileLock(self._home.sync / "starting.lock", mode=0o600) if self._is_shared else nullcontext():
            if not self._is_shared or self._home.database.exists():
                try:
                    self._lock.acquire(timeout=1)
                except Timeout:
                    advice = "Stop it, or set RECUERDA_HOME."
                    raise RecuerdaError(f"A server is already running on {self._home.root}. {advice}") from None
            yield

    def take(self, gateway: Gateway, url: str, token: str) -> bool:
        """Returns True once: when this server becomes the main one."""
        if self._is_taken or not self._has_lock():
            return False
        deadline = time.monotonic() + HANDOVER_SECONDS
        while _MAIN in gateway.servers:
            if time.monotonic() > deadline:
                raise RecuerdaError(
                    f"Another server uses this database, and does not see the file locks of {self._home.root}. "
                    "Every server must mount the same folder, not a copy, on a volume with shared file locks."
                )
            time.sleep(0.05)
        gateway.servers.add(_MAIN)
        self._is_taken, path = True, self._home.root / ADDRESS_FILE
        address = {"url": url, "token": token} | ({"machine": socket.gethostname()} if self._is_shared else {})
        try:
            write_atomically(path, json.dumps(address).encode())
        except OSError as error:
            log.warning("%s cannot be written (%s), so commands will work on their own.", path, error.strerror)
        return True

    def withdraw_address(self) -> None:
        if self._is_taken:
            (self._home.root / ADDRESS_FILE).unlink(missing_ok=True)

    def close(self) -> None:
        self._lock.release(force=True)

    def _has_lock(self) -> bool:
        with suppress(Timeout):
            self._lock.acquire(timeout=0)
        return self._lock.is_locked
