"""Finds the copies of the memory on disk, and records which have been cleaned since the last erasure."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from gateway.base.home import HOUSEHOLD, MEMBERS
from gateway.store.export import FORMAT
from gateway.store.locks import SCRATCH, drop_leftovers
from gateway.store.store import Store

Format = Literal["backup", "database", "export", "markdown"]

LOCK = "backup"  # the job lock that is held while any copy is written or removed
STAMP = "%Y%m%dT%H%M%S.%fZ"
DRAFT_SECONDS = 60

_BACKUP = re.compile(r"recuerda-(\w+)-(\d{8}T\d{6}\.\d{6}Z)\.zip(?:\.age)?")
_DRAFT = re.compile(r"\..+\.\w{8}\.tmp")
_NO_COPIES_IN = ("sync", "spool", "connections", MEMBERS, HOUSEHOLD)


def listed(*folders: Path, kind: str = "") -> list[Path]:
    """Returns the backups and snapshots in the folders, newest first."""
    named = ((_BACKUP.fullmatch(path.name), path) for folder in folders for path in folder.glob("recuerda-*"))
    return sorted((path for name, path in named if name and kind in ("", name[1])), key=made_at, reverse=True)


def made_at(path: Path) -> datetime:
    """Returns the time in a backup's name, or else the file's modification time."""
    if name := _BACKUP.search(path.name):
        return datetime.strptime(name[2], STAMP).replace(tzinfo=UTC)
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def has_our_name(backup: Path) -> bool:
    """Whether Recuerda named this file. False for a checksum or `.gpg` file that the owner keeps beside it."""
    return bool(_BACKUP.fullmatch(backup.name.partition(".damaged-")[0]))


class Copies:
    """The copies in the home and in the second folder. Call the `record_` methods only while holding `LOCK`."""

    def __init__(self, store: Store, second_folder: str) -> None:
        self._home, self._notes = store.home, store.state("copies")
        self.folders = [store.home.backups, *map(Path, filter(None, [second_folder]))]

    def uncleaned(self, version: str) -> dict[Path, Format]:
        """Returns the copies still to clean. Backups are slowest, so they come last, the home's before the others."""
        found = {}
        for path in sorted({*self._files()}, key=lambda path: (".zip" in path.name, path.parent != self._home.backups)):
            with suppress(OSError):
                if not self.is_clean(path, version) and (kind := self._format_of(path)):
                    found[path] = kind
        return found

    def is_clean(self, path: Path, version: str) -> bool:
        return self._notes.read().get(str(path)) == {"version": version, "file": fingerprint(path)}

    def record_clean(self, path: Path, version: str) -> None:
        self._record(path, {"version": version, "file": fingerprint(path)})

    def record_problem(self, path: Path, problem: str) -> None:
        self._record(path, {"problem": problem})

    def problems(self) -> list[str]:
        return [note["problem"] for note in self._present().values() if "problem" in note]

    def drop_drafts(self) -> None:
        """Removes temporary files left by a crash during a write."""
        for folder in self.folders:
            drop_leftovers(folder)
        for path in self._files():
            with suppress(OSError):
                if _DRAFT.fullmatch(path.name) and time.time() - path.stat().st_mtime > DRAFT_SECONDS:
                    path.unlink()

    def _record(self, path: Path, note: dict[str, str]) -> None:
        with suppress(OSError):  # the file is then checked again on a later run
            self._notes.rewrite(self._present() | {str(path): note})

    def _present(self) -> dict[str, dict[str, str]]:
        """Returns the notes about files that still exist."""
        notes = self._notes.read()
        return {path: notes[path] for path in filter(os.path.exists, notes)}

    def _files(self) -> Iterator[Path]:
        """Yields the files that may be copies. Outside the home, only files that Recuerda named or recorded."""
        home = self._home
        for folder, folders, names in os.walk(home.root):
            skipped = _NO_COPIES_IN if Path(folder) == home.root else ()
            folders[:] = [each for each in folders if each not in skipped and not each.startswith((SCRATCH, ".git"))]
            yield from (Path(folder, name) for name in names)
        yield from (*home.damaged_files(), *home.in_memory("*.md*"))
        yield from map(Path, self._present())
        for folder_path in self.folders:
            with suppress(OSError):
                yield from filter(has_our_name, folder_path.glob("recuerda-*"))
                yield from folder_path.glob(".recuerda-*.tmp")

    def _format_of(self, path: Path) -> Format | None:
        """Detects a copy's format. It never opens a database: closing the file would drop SQLite's locks on it."""
        name = path.name.lower()
        if name.startswith(".") or name.endswith(("-wal", "-shm", "-journal")) or not path.is_file():
            return None
        if re.search(r"\.zip\b|\.age$", name):
            return "backup"
        if re.search(r"memory.*\.db\b", name):
            return None if self._home.database.exists() and path.samefile(self._home.database) else "database"
        if re.search(r"\.md\b", name) and not self._home.is_page(path):
            return "markdown" if ".damaged-" in name or b"<!-- id:" in path.read_bytes() else None
        if re.search(r"\.(?:nd)?jsonl?\b", name):
            with path.open("rb") as file:
                return "export" if FORMAT.encode() in file.readline(100) else None
        return None


def fingerprint(path: Path) -> str:
    """A value that changes whenever the file is rewritten."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
