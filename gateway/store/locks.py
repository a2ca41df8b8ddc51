"""Locks that hold across threads and processes, as files in the home."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from gateway.base.errors import StorageError

POLL_SECONDS = 0.005


class Locks:
    """The write lock, and a named lock for each job that must not run twice at once. All are reentrant."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, FileLock] = {}
        self._writing = threading.RLock()  # so that this process's threads need not poll

    def job(self, name: str, timeout: float) -> AbstractContextManager[object]:
        return self._file(name).acquire(timeout)

    @contextmanager
    def write(self, timeout: float) -> Iterator[bool]:
        """Yields whether this is the thread's outermost use of the lock."""
        file = self._file("write")
        with ExitStack() as held:
            try:
                if not self._writing.acquire(timeout=timeout):
                    raise TimeoutError
                held.callback(self._writing.release)
                held.enter_context(file.acquire(timeout, poll_interval=POLL_SECONDS))
            except TimeoutError as error:
                raise StorageError("Another Recuerda process is holding the memory. Try again, or stop it.") from error
            except OSError as error:
                raise StorageError(f"{error.filename} cannot be written: {error.strerror}. Check the disk.") from error
            yield file.lock_counter == 1

    def _file(self, name: str) -> FileLock:
        if name not in self._files:
            self._files.setdefault(name, FileLock(self._folder / f"{name}.lock", mode=0o600))  # another thread may win
        return self._files[name]
