"""Locks that hold across threads and processes, and the temporary folders that a lock marks as in use."""

import secrets
import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from gateway.base.errors import StorageError
from layers.sql import Database

POLL_SECONDS, JOB_POLL_SECONDS = 0.005, 0.05
SCRATCH = ".scratch-"


class Locks:
    """The write lock, and a named lock for each job that must not run twice at once. All are reentrant.

    Each is a file lock, which also holds while the database is down, and the database's own lock between machines.
    """

    def __init__(self, folder: Path, database: Database | None = None) -> None:
        self._folder, self._database = folder, database
        self._files: dict[str, FileLock] = {}
        self._writing = threading.RLock()  # so that this process's threads need not poll

    def job(self, name: str, timeout: float) -> AbstractContextManager[object]:
        return self._holding(name, timeout, JOB_POLL_SECONDS)

    @contextmanager
    def write(self, timeout: float) -> Iterator[bool]:
        """Yields whether this is the thread's outermost use of the lock."""
        with ExitStack() as held:
            try:
                if not self._writing.acquire(timeout=timeout):
                    raise TimeoutError
                held.callback(self._writing.release)
                is_outermost = held.enter_context(self._holding("write", timeout, POLL_SECONDS))
            except TimeoutError as error:
                raise StorageError("Another Recuerda process is holding the memory. Try again, or stop it.") from error
            except OSError as error:
                raise StorageError(f"{error.filename} cannot be written: {error.strerror}. Check the disk.") from error
            yield is_outermost

    @contextmanager
    def _holding(self, name: str, timeout: float, poll_seconds: float) -> Iterator[bool]:
        file, deadline = self._file(name), time.monotonic() + timeout
        with file.acquire(timeout, poll_interval=poll_seconds), ExitStack() as held:
            if self._database and file.lock_counter == 1:
                while not self._database.acquire(name):
                    if timeout >= 0 and time.monotonic() >= deadline:
                        raise TimeoutError
                    time.sleep(poll_seconds)
                held.callback(self._database.release, name)
            yield file.lock_counter == 1

    def _file(self, name: str) -> FileLock:
        if name not in self._files:
            self._files.setdefault(name, FileLock(self._folder / f"{name}.lock", mode=0o600))  # another thread may win
        return self._files[name]


class Claims:
    """The ids that some thread is working on: in this process or, on PostgreSQL, in any. A crash frees them."""

    def __init__(self, database: Database, kind: str) -> None:
        self._database, self._kind = database, kind
        self._here, self._guard = Counter[str](), threading.Lock()

    def add(self, key: str) -> None:
        self._database.acquire(f"{self._kind} {key}", shared=True)
        with self._guard:
            self._here[key] += 1

    def discard(self, key: str) -> None:
        """Undoes one `add`, which another thread may have made."""
        with self._guard:
            is_here = key in self._here
            self._here -= Counter([key])
        if is_here:
            self._database.release(f"{self._kind} {key}", shared=True)

    def __contains__(self, key: str) -> bool:
        return key in self._here or self._database.is_held_elsewhere(f"{self._kind} {key}")


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Yields a temporary folder inside `folder`, with a lock file that marks it as in use.

    /tmp is not used, because it may be small and is not protected as the home is.
    """
    folder.mkdir(mode=0o700, exist_ok=True)
    drop_leftovers(folder)
    scratch = folder / f"{SCRATCH}{secrets.token_hex(8)}"
    with _owning(scratch):
        scratch.mkdir(mode=0o700)
        yield scratch


def drop_leftovers(folder: Path) -> None:
    """Removes scratch folders left by a crash. They may hold text that has since been forgotten."""
    for leftover in filter(Path.is_dir, folder.glob(f"{SCRATCH}*")):
        with suppress(OSError, NotImplementedError), _owning(leftover):
            pass


@contextmanager
def _owning(scratch: Path) -> Iterator[None]:
    """Locks a scratch folder, and removes it on exit."""
    with FileLock(lock := scratch.with_name(f"{scratch.name}.lock"), timeout=0, mode=0o600):
        try:
            yield
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(PermissionError):  # Windows cannot delete an open file; filelock does it on release
                lock.unlink(missing_ok=True)
