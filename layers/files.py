"""Careful file handling: a crash or a full disk leaves the old bytes intact."""

import glob
import json
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Signature = tuple[int, int, int] | None


def signature(path: Path) -> Signature:
    """Changes whenever the file does; None when there is no file."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def staged(path: Path, content: bytes, *, durable: bool = True) -> Iterator[Path]:
    """A complete temporary file beside `path`, ready to be renamed onto it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # From a crash; it may hold text forgotten since.
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        leftover.unlink(missing_ok=True)
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".tmp", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(descriptor, path.stat().st_mode & 0o777)
            file.write(content)
            file.flush()
            if durable:
                os.fsync(descriptor)
        yield Path(name)
        if durable:
            _sync(path.parent)
    finally:
        Path(name).unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    with staged(path, content, durable=durable) as temporary:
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
    """For a file too large to hold in memory."""
    with suppress(PermissionError):  # a memory stick or a share may have no modes
        draft.chmod(0o600)
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def aside_path(path: Path) -> Path:
    """Where a damaged file is kept: next to where it was, under a name nothing reads."""
    return path.with_name(f"{path.name}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class KeyedLog:
    """A durable dictionary in a JSON Lines file, where the last line for an id wins.

    Readers see other processes' writes. Writers in several processes must share a lock.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries: dict[str, dict[str, Any]] = {}
        self._signature: Signature = None
        self._lock = threading.RLock()

    def read(self) -> Mapping[str, dict[str, Any]]:
        """A snapshot that later writes leave alone."""
        with self._lock:
            found = signature(self.path)
            if found != self._signature:
                self._entries = dict(self._parse()) if self.path.is_file() else {}
                self._signature = found
            return self._entries

    def add(self, entries: Mapping[str, dict[str, Any]]) -> None:
        if not entries:
            return
        with self._lock:
            before = self.read()
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with os.fdopen(os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
                size = file.tell()
                torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
                file.write(b"\n" * torn + _encode(entries))
                file.flush()
                os.fsync(file.fileno())
            if size == 0:
                _sync(self.path.parent)
            self._entries, self._signature = {**before, **entries}, signature(self.path)

    def drop(self, ids: Iterable[str]) -> None:
        with self._lock:
            if dropped := self.read().keys() & ids:
                self.rewrite({key: entry for key, entry in self.read().items() if key not in dropped})

    def rewrite(self, entries: Mapping[str, dict[str, Any]]) -> None:
        """Leaves no trace of earlier lines."""
        with self._lock:
            if entries:
                write_atomically(self.path, _encode(entries))
            else:
                self.path.unlink(missing_ok=True)
            self._entries, self._signature = dict(entries), signature(self.path)

    def _parse(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for line in self.path.read_bytes().splitlines():
            with suppress(ValueError):  # a blank line, or one torn by a crash and so never acknowledged
                entry = json.loads(line)
                if isinstance(entry, dict) and "id" in entry:
                    yield entry.pop("id"), entry


def _encode(entries: Mapping[str, dict[str, Any]]) -> bytes:
    return "".join(json.dumps({"id": key, **entry}) + "\n" for key, entry in entries.items()).encode()
