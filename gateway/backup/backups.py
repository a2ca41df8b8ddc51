"""Makes a backup each night, checks it, sends it on, and clears out the old ones."""

import filecmp
import logging
import os
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock

from gateway.backoff import Backoff
from gateway.backup import bundle
from gateway.errors import RecuerdaError, StorageError
from gateway.home import Home
from gateway.jobs import last_night
from gateway.language.secrets import redact
from gateway.settings import Settings
from gateway.state.record import Record
from gateway.sync.keeper import Keeper
from layers.contract import LayerError
from layers.files import put_in_place
from layers.keyed_log import KeyedLog

log = logging.getLogger(__name__)

SNAPSHOTS_KEPT = 2
COMMAND_SECONDS, RETRY_SECONDS = 3600, 1800

_LAST_BACKED_UP = "last message backed up"

Kind = Literal["backup", "snapshot"]  # a snapshot comes before a reindex, and stays here

_STAMP = "%Y%m%dT%H%M%S.%fZ"


class Made(NamedTuple):
    path: Path
    sent_to: list[str]


def listed(folder: Path, kind: str = "*") -> list[Path]:
    """The newest first."""
    found = folder.glob(f"recuerda-{kind}-????????T??????.??????Z.zip")
    return sorted(found, key=lambda path: path.stem.rpartition("-")[2], reverse=True)


def made_at(path: Path) -> datetime:
    return datetime.strptime(path.stem.rpartition("-")[2], _STAMP).replace(tzinfo=UTC)


class Backups:
    def __init__(self, settings: Settings, home: Home, record: Record, keeper: Keeper) -> None:
        self._settings, self._home, self._record, self._keeper = settings, home, record, keeper
        self._failures, self._backoff = KeyedLog(home.sync / "backup.jsonl"), Backoff()
        self._refills = Backoff()

    def latest(self) -> Path | None:
        return next(iter(listed(self._home.backups, "backup")), None)

    def problems(self) -> list[str]:
        noted = [failure["problem"] for failure in self._failures.read().values()]
        is_mended = (latest := self.latest()) and not self._is_due(latest) and not noted
        return noted or ([self._backoff.problem] if self._backoff.problem and not is_mended else [])

    def run_nightly(self) -> None:
        """Also makes up for a night when the machine was off, and sends again what could not be sent."""
        try:
            if self._backoff.due and (not (latest := self.latest()) or self._is_due(latest)):
                self.back_up()
            elif self._backoff.due and latest and self._failures.read():
                self._send(latest)
        except RecuerdaError as error:
            log.warning("%s", error)
            self._backoff.failed(str(error), at_least=RETRY_SECONDS)

    def back_up(self) -> Made:
        path = self.make("backup")
        self._backoff.succeeded()
        return Made(path, self._send(path))

    def make(self, kind: Kind) -> Path:
        folder = self._home.backups
        try:
            with FileLock(self._home.sync / "backup.lock", mode=0o600), bundle.scratch_in(folder) as scratch:
                self._keeper.catch_up()
                draft = scratch / f"recuerda-{kind}-{datetime.now(UTC):{_STAMP}}.zip"
                with self._record.database.write():  # so that no message is half way in
                    backed_up, last_message = self._record.spare.end(), self._record.archive.last_number()
                bundle.write(self._home, self._record, self._keeper, draft)
                with bundle.opened(draft, scratch):
                    put_in_place(draft, folder / draft.name)
                if kind == "backup":
                    self._record.marks.put(_LAST_BACKED_UP, str(last_message))
                    self._record.spare.drop_until(backed_up)
                _rotate(folder, kind, self._settings.backups_kept if kind == "backup" else SNAPSHOTS_KEPT)
                return folder / draft.name
        except (OSError, LayerError, sqlite3.Error) as error:
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            raise StorageError(f"No {kind} could be made ({cause}). Check the free space in {folder}.") from error

    def refill_spare(self) -> None:
        """It has a gap after a full disk or a kill, and is missing in a home that never had one."""
        record = self._record
        if record.spare.is_whole or not self._refills.due:
            return
        with suppress(LayerError, StorageError), self._keeper.exclusive(), record.database.write():
            messages = record.archive.everything(after=int(record.marks.get(_LAST_BACKED_UP) or 0))
            if record.spare.is_whole or record.spare.refill([*record.everything().values()], messages):
                self._refills.succeeded()
            else:
                self._refills.failed("The spare copy cannot be written.")

    def _is_due(self, latest: Path) -> bool:
        return made_at(latest) < last_night(self._settings.zone)

    def _send(self, path: Path) -> list[str]:
        """One way that fails does not keep it from the other."""
        sent, failures = [], {}
        ways = {
            "folder": (self._settings.backup_folder, self._copy),
            "command": (self._settings.backup_command, self._hand_over),
        }
        for name, (setting, send) in ways.items():
            try:
                sent += [send(path)] if setting else []
            except StorageError as error:
                failures[name] = {"problem": f"The backup is in {path.parent} only. {error}"}
        with suppress(OSError):
            self._failures.rewrite(failures)
        if failures:
            raise StorageError(" ".join(failure["problem"] for failure in failures.values()))
        self._backoff.succeeded()
        return sent

    def _copy(self, path: Path) -> str:
        folder = Path(self._settings.backup_folder)
        try:
            # Its parents are not made: they may be a disk that is not mounted.
            with bundle.scratch_in(folder) as scratch:
                if not filecmp.cmp(path, shutil.copyfile(path, scratch / path.name), shallow=False):
                    raise OSError("the copy differs")
                put_in_place(scratch / path.name, folder / path.name)
            _rotate(folder, "backup", self._settings.backups_kept)
        except OSError as error:
            raise StorageError(
                f"It cannot be copied to {folder} ({error.strerror or error}). "
                "Mount it, or correct RECUERDA_BACKUP_FOLDER."
            ) from error
        return str(folder)

    def _hand_over(self, path: Path) -> str:
        words = shlex.split(self._settings.backup_command)
        command = [word.replace("{}", str(path)) for word in words]
        if command == words:
            command.append(str(path))
        command[0] = os.path.expanduser(command[0])  # noqa: PTH111 - pathlib would drop a leading ./
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS)
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
            cause = done.returncode and f"exited with {done.returncode}" + (f" ({redact(said)})" if said else "")
        except subprocess.TimeoutExpired:
            cause = "did not finish within an hour"
        except OSError as error:
            cause = f"cannot be run ({error.strerror})"
        if cause:
            raise StorageError(f"{words[0]} {cause}. Try RECUERDA_BACKUP_COMMAND by hand, and correct it.")
        return words[0]


def _rotate(folder: Path, kind: Kind, kept: int) -> None:
    """An archive only grows. If an old backup has more messages than those kept, it may be their last copy."""
    found = listed(folder, kind)
    fullest = max(found, key=bundle.messages_in, default=None)
    for path in found[kept:]:
        if path != fullest:
            path.unlink()
