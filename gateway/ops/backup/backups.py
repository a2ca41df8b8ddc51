"""The `Backups` service. It makes a nightly backup, verifies it, sends it elsewhere and removes old ones."""

import logging
import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Literal, NamedTuple

from gateway.base.backoff import Backoff
from gateway.base.errors import InvalidInputError, RecuerdaError, StorageError
from gateway.base.jobs import Jobs, last_night
from gateway.base.redaction import redact
from gateway.base.settings import Settings
from gateway.ops.backup import bundle, restoring
from gateway.ops.backup.copies import LOCK, STAMP, Copies, fingerprint, listed, made_at
from gateway.ops.backup.encryption import SUFFIX, Keys, MissingKeyError
from gateway.ops.backup.erasing import CopyEraser
from gateway.store.export import export_to
from gateway.store.locks import scratch_in
from gateway.store.store import Store
from layers.contract import LayerError
from layers.files import cause_of, copy_into_place, put_in_place

log = logging.getLogger(__name__)

SNAPSHOTS_KEPT = 2
COMMAND_SECONDS = 3600

Kind = Literal["backup", "snapshot"]  # a snapshot is taken before a reindex, and is never sent elsewhere


class Made(NamedTuple):
    """A new backup, and the destinations that have a copy."""

    path: Path
    sent_to: list[str]


class Backups:
    """Backs up, restores and exports one home, and erases what is forgotten from its backups."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store, self._folder = settings, store, store.home.backups
        self._sent = store.state("backup")  # which file was last sent, and each destination's problem
        self._failure = ""  # why the last nightly run failed
        self._refills = Backoff()
        self.keys, self._copies = Keys(store.home), Copies(store, settings.backup_folder)
        self._eraser = CopyEraser(store, self._copies, self.keys)

    @property
    def encrypts(self) -> bool:
        settings = self._settings
        return settings.backup_encryption and bool(settings.backup_folder or settings.backup_command)

    @property
    def uncleaned(self) -> int:
        """How many copies may still hold something that was forgotten."""
        return self._eraser.uncleaned

    def start(self, jobs: Jobs) -> None:
        jobs.every(0.5, self.keep_recoverable)
        jobs.every(1, self._eraser.run_if_due)
        jobs.every(600, self.run_nightly, at_once=False)
        jobs.every(24 * 3600, self._verify)

    def close(self) -> None:
        """Finishes erasing what was forgotten from the copies. For a process that runs no jobs."""
        self._eraser.finish()

    def latest(self) -> Path | None:
        return next((path for path in listed(self._folder, kind="backup") if path.suffix == ".zip"), None)

    def problems(self) -> list[str]:
        problems = [entry["problem"] for entry in self._sent.read().values() if "problem" in entry]
        if not problems and self._failure and self._is_due():
            problems.append(self._failure)
        if self.encrypts and self.keys.needs_showing and self._store.sharing.member.is_owner:
            problems.append(
                "The backups that leave this machine are encrypted, and their key is only here. "
                "Run `recuerda backup --show-key`, and keep the key somewhere else."
            )
        return [*problems, *self._copies.problems()]

    def restore(self, path: Path | None = None, key: str = "") -> restoring.Restored:
        """Restores the given backup, or the newest sound one. `key` is a key or the path of a key file."""
        return restoring.restore(self._store, self._copies.folders, path, Keys(self._store.home, key))

    def recover(self) -> bool:
        """Refills the database if it is new. Returns False if that has yet to be done."""
        return restoring.recover(self._store, self._copies.folders)

    def keep_recoverable(self) -> None:
        """Refills a new database, and then any gap in the recovery copy."""
        if self.recover() and self._refills.due:
            with suppress(LayerError, StorageError):
                if self._store.refill_recovery_copy():
                    self._refills.succeeded()
                else:
                    self._refills.failed()

    def export(self, target: Path | IO[bytes]) -> dict[str, int]:
        """Writes everything as JSON Lines. Returns the numbers of facts, messages and reminders."""
        root = self._store.home.root.resolve()
        if isinstance(target, Path) and target.exists() and target.resolve().is_relative_to(root):
            raise InvalidInputError(
                f"{target} is in Recuerda's own folder, and would be overwritten. Give another name."
            )
        self._store.catch_up()
        return export_to(self._store, target)

    def run_nightly(self) -> None:
        """Makes a backup if one is due. Sends the latest again if that failed, or if an erasure has rewritten it."""
        if not self.recover():  # a backup without the archive would be no use
            return
        try:
            with suppress(TimeoutError), self._store.job_lock("nightly-backup"):  # another server may be making it
                if self._is_due():
                    self.back_up()
                elif (latest := self.latest()) and self._sent.read().get("sent") != {"file": fingerprint(latest)}:
                    self._send(latest)
        except RecuerdaError as error:
            log.warning("%s", error)
            self._failure = str(error)

    def back_up(self) -> Made:
        path, self._failure = self.make("backup"), ""
        return Made(path, self._send(path))

    def make(self, kind: Kind) -> Path:
        """Writes a verified backup in the home, and sends it nowhere."""
        store, folder = self._store, self._folder
        try:
            with store.job_lock(LOCK, timeout=-1), scratch_in(folder) as scratch:
                with store.lock():  # so that no erasure is in progress
                    version = "" if store.journal else store.tombstones.version()
                draft = scratch / f"recuerda-{kind}-{datetime.now(UTC):{STAMP}}.zip"
                with store.backing_up() if kind == "backup" else nullcontext():
                    bundle.write(store, draft, store.lock())
                    put_in_place(draft, path := folder / draft.name)
                    self._copies.record_clean(path, version)
                self._rotate(folder, kind, path)
                return path
        except (OSError, LayerError, ValueError) as error:
            cause = cause_of(error)
            raise StorageError(f"No {kind} could be made ({cause}). Check the free space in {folder}.") from error

    def _is_due(self) -> bool:
        return not (latest := self.latest()) or made_at(latest) < last_night(self._settings.zone)

    def _verify(self) -> None:
        """Looks for damage that no query has run into yet. The store sets a damaged database aside."""
        with suppress(LayerError):
            self._store.verify()

    def _send(self, path: Path) -> list[str]:
        """Sends the backup to the second folder and the command. A failure of one does not stop the other."""
        sent, failures, file = [], {}, fingerprint(path)
        ways = {
            "folder": (self._settings.backup_folder, self._copy),
            "command": (self._settings.backup_command, self._run_command),
        }
        for name, (setting, send) in ways.items():
            try:
                sent += [send(path)] if setting else []
            except (StorageError, MissingKeyError) as error:
                failures[name] = {"problem": f"The backup is in {path.parent} only. {error}"}
        with suppress(OSError):
            self._sent.rewrite(failures or {"sent": {"file": file}})
        if failures:
            raise StorageError(" ".join(failure["problem"] for failure in failures.values()))
        self._failure = ""
        return sent

    @contextmanager
    def _to_send(self, path: Path) -> Iterator[Path]:
        if self.encrypts:
            with directory.lock() if (directory := self._store.sharing.directory).exists else nullcontext():
                self.keys.current()  # so that two members' first backups do not each make a key
            with scratch_in(self._folder) as scratch:
                self.keys.encrypt(path, encrypted := scratch / f"{path.name}{SUFFIX}")
                yield encrypted
        else:
            yield path

    def _copy(self, path: Path) -> str:
        folder = Path(self._settings.backup_folder)
        try:
            folder.mkdir(mode=0o700, exist_ok=True)  # not its parents: they may be a disk that is not mounted
            with self._store.job_lock(LOCK, timeout=-1), self._to_send(path) as sent:
                copy_into_place(sent, folder / sent.name)
                if self._copies.is_clean(path, version := self._store.tombstones.version()):
                    self._copies.record_clean(folder / sent.name, version)
                self._rotate(folder, "backup", path)
        except OSError as error:
            raise StorageError(
                f"It cannot be copied to {folder} ({cause_of(error)}). Mount it, or correct RECUERDA_BACKUP_FOLDER."
            ) from error
        return str(folder)

    def _run_command(self, path: Path) -> str:
        words = shlex.split(self._settings.backup_command)
        try:
            with self._to_send(path) as sent:
                command = [word.replace("{}", str(sent)) for word in words]
                if command == words:
                    command.append(str(sent))
                command[0] = os.path.expanduser(command[0])  # noqa: PTH111 - pathlib would drop a leading ./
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

    def _rotate(self, folder: Path, kind: Kind, newest: Path) -> None:
        """Deletes old backups, but keeps one that has more messages than the newest: it may be their last copy."""
        sizes = {}
        old = listed(folder, kind=kind)[self._settings.backups_kept if kind == "backup" else SNAPSHOTS_KEPT :]
        for path in (newest, *old):
            with suppress(MissingKeyError):  # it belongs to another home, so it is not removed
                sizes[path] = bundle.manifest_of(path, self._folder, self.keys).get("messages", 0)
        for path in sizes.keys() - {newest, max(sizes, key=sizes.__getitem__)}:
            path.unlink()
