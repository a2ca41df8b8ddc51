"""Locks that hold across threads and processes, and the temporary folders that a lock marks as in use."""

import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from gateway.base.errors import StorageError

POLL_SECONDS = 0.005
SCRATCH = ".scratch-"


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
