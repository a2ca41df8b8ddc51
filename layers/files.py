"""Atomic file writes: a crash or a full disk leaves the old content intact."""

import filecmp
import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

Signature = tuple[int, int, int] | None


def signature(path: Path) -> Signature:
    """The file's inode, size and modification time, for detecting changes. None if there is no file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def staged(path: Path, content: bytes, *, durable: bool = True) -> Iterator[Path]:
    """A complete temporary file beside `path`, ready to be renamed onto it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A temporary file left by a crash may hold text that has been forgotten since.
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        leftover.unlink(missing_ok=True)
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".tmp", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                Path(name).chmod(path.stat().st_mode & 0o777)
            file.write(content)
            file.flush()
            if durable:
                os.fsync(descriptor)
        yield Path(name)
        if durable:
            sync(path.parent)
    finally:
        Path(name).unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """If `path` is a symbolic link, its target is replaced and the link is kept."""
    with staged(path := path.resolve(), content, durable=durable) as temporary:
        temporary.replace(path)


@contextmanager
def scratch_file(beside: Path) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(prefix=f".{beside.name}.", suffix=".tmp", dir=beside.parent)
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    """Flushes `draft` and renames it to `path`. For files too large to hold in memory."""
    with suppress(PermissionError):  # a memory stick or a share may have no modes
        draft.chmod(0o600)
    sync(draft)
    draft.replace(path)
    sync(path.parent)


@contextmanager
def writing_to(target: Path | IO[bytes]) -> Iterator[IO[bytes]]:
    """A stream that writes to `target`. A regular file is replaced atomically, and only if the block succeeds."""
    if not isinstance(target, Path):
        yield target
    elif target.exists() and not target.is_file():
        with target.open("wb") as pipe:
            yield pipe
    else:
        with scratch_file(target) as draft:
            with draft.open("wb") as file:
                yield file
            put_in_place(draft, target)


def copy_into_place(source: Path, path: Path) -> None:
    """Copies atomically. `path` may be on another disk, so the copy is verified before it replaces anything."""
    with scratch_file(path := path.resolve()) as draft:
        if not filecmp.cmp(source, shutil.copyfile(source, draft), shallow=False):
            raise OSError("the copy differs")
        put_in_place(draft, path)


def aside_path(path: Path) -> Path:
    """The path to move a damaged file to: in the same folder, with `.damaged-` and the time added to its name."""
    return path.with_name(f"{path.name}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}")


def sync(path: Path) -> None:
    """Flushes a file or a folder to disk. Windows cannot flush a folder, or a file that is open only for reading."""
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def cause_of(error: Exception) -> str:
    """Returns an error's text without its number or full stop, for use inside a sentence."""
    return str(getattr(error, "strerror", None) or error).rstrip(".")
