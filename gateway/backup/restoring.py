"""Brings things back from a backup: on request, and unasked when the database was lost."""

import logging
import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from gateway.backup import bundle
from gateway.backup.backups import listed, made_at
from gateway.backup.contents import items_of
from gateway.backup.merging import Merger
from gateway.errors import NotFoundError, StorageError
from gateway.home import Home
from gateway.message import Message
from gateway.state.archive import message_in
from gateway.state.reminders import Reminder, reminder_in
from layers.contract import LayerError

log = logging.getLogger(__name__)

RECOVERED = "recovered"  # a database without this mark is new, and may stand where another was


class Restored(NamedTuple):
    path: Path
    added: Counter[str]
    passed_over: list[str]  # why newer backups were not used


@dataclass
class Restorer:
    home: Home
    merger: Merger
    second_folder: str
    _checked_generation: int = field(default=-1, init=False)

    def restore(self, path: Path | None = None) -> Restored:
        """From the newest sound backup, unless it is given one or a folder of them."""
        with self.merger.ingester.alone():
            try:
                return self._from_first_sound([path] if path and not path.is_dir() else self._all(path), unasked=False)
            except (LayerError, OSError) as error:
                raise StorageError(f"The restore stopped: {error}. Mend that and run it again.") from error

    def recover(self) -> bool:
        """Whether the database has all that can be had. Its current facts come from the Markdown."""
        record = self.merger.record
        with suppress(LayerError, StorageError, OSError, Timeout):
            if self._checked_generation != record.database.generation and not record.marks.get(RECOVERED):
                with self.merger.ingester.alone(timeout=0):
                    self._recover()
                    record.marks.put(RECOVERED, "yes")
            self._checked_generation = record.database.generation
            return True
        return False

    def _recover(self) -> None:
        self.merger.merge(self.merger.record.spare.everything())
        damaged = [path for path in self.home.damaged_files() if path.name.startswith(self.home.database.name)]
        if damaged:  # next, since it is newer than any backup
            salvaged = self.merger.merge(_salvaged(damaged[-1], self.home.backups), trusts_markdown=True)
            log.warning("%d messages could still be read from %s.", salvaged["messages"], damaged[-1].name)
        try:
            if listed(self.home.backups):
                restored = self._from_first_sound(self._all(None), unasked=True)
                log.warning("%d messages came back from %s.", restored.added["messages"], restored.path.name)
        except bundle.BadBackupError as error:
            log.warning("%s", error)

    def _all(self, folder: Path | None) -> list[Path]:
        folders = [folder] if folder else [self.home.backups, *map(Path, filter(None, [self.second_folder]))]
        if not (found := sorted((each for one in folders for each in listed(one)), key=made_at, reverse=True)):
            raise NotFoundError(f"There is no backup in {folders[0]}. Name one, or make one with `recuerda backup`.")
        return found

    def _from_first_sound(self, paths: list[Path], *, unasked: bool) -> Restored:
        reasons: list[str] = []
        for path in paths:
            try:
                with bundle.opened(path, self.home.backups) as old:
                    return Restored(path, self.merger.merge(items_of(old), trusts_markdown=unasked), reasons)
            except bundle.BadBackupError as error:
                reasons.append(str(error))
        raise bundle.BadBackupError(reasons[0] if len(paths) == 1 else f"None of the backups is sound. {reasons[0]}")


def _salvaged(damaged: Path, beside: Path) -> Iterator[Reminder | Message]:
    """Row by row, from a copy, since opening a database can change it."""
    with bundle.scratch_in(beside) as scratch:
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{damaged}{suffix}", scratch / f"copy{suffix}")
        with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(scratch / "copy")) as connection:
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA writable_schema = ON")  # or a file that was cut short is refused outright
            with suppress(sqlite3.Error, ValueError):
                yield from (reminder_in(row[0]) for row in connection.execute("SELECT details FROM reminders"))
            connection.execute("SELECT * FROM messages LIMIT 0")
            for number in range(1, damaged.stat().st_size // 100 + 10_000):  # no message takes fewer bytes
                with suppress(sqlite3.Error, ValueError, TypeError):
                    row = connection.execute("SELECT * FROM messages WHERE number = ?", (number,)).fetchone()
                    if (
                        row is None
                        and not connection.execute(
                            "SELECT 1 FROM messages NOT INDEXED WHERE number > ?", (number,)
                        ).fetchone()
                    ):
                        return
                    yield message_in(row)
