"""Applies each erasure to the backups, the damaged files and the other copies on disk.

A file is replaced only by a complete, verified one, and is then recorded as clean. So a crash loses nothing, and the
next run finishes the work. Erasures that come close together share one run.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, suppress
from datetime import timedelta
from pathlib import Path

from gateway.base.errors import RecuerdaError
from gateway.base.home import Home
from gateway.ops.backup import bundle, restoring
from gateway.ops.backup.cleaning import Cleaner
from gateway.ops.backup.copies import LOCK, Copies, Format, has_our_name, made_at
from gateway.ops.backup.encryption import SUFFIX, Keys, MissingKeyError, is_encrypted
from gateway.store import snapshots
from gateway.store.locks import scratch_in
from gateway.store.records import Records
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import iso
from layers.files import aside_path, cause_of, copy_into_place
from layers.threads import in_background

log = logging.getLogger(__name__)

WAIT_SECONDS, RESCAN_SECONDS, RETRY_SECONDS = 2.0, 20, 600

_COMPACTED = "compacted at erasure"
_FAILURES = (RecuerdaError, LayerError, OSError, ValueError)


class CopyEraser:
    """Cleans the copies after each erasure in this process, and whenever `run_if_due` finds one that is not clean."""

    def __init__(self, store: Store, copies: Copies, keys: Keys) -> None:
        self._store, self._copies, self._keys = store, copies, keys
        self._folder = store.home.backups
        self.uncleaned = 0  # how many copies the current run has yet to clean
        self._done_version, self._next_scan = "", 0.0
        self._rewritten: set[Path] = set()  # backups rewritten in this run; the second folder gets copies of them
        self._started: list[Future[None]] = []
        store.after_erasure.append(self._start)

    def finish(self) -> None:
        """Waits for the cleaning to finish. Called before a command that ran without a server exits."""
        if not all(each.done() for each in self._started):
            log.warning("Erasing it from the backups too. If you stop this, the next command goes on with it.")
        wait(self._started)
        self.run_if_due()

    def run_if_due(self) -> None:
        """Runs periodically, because a disk may have been mounted or another process may have erased something."""
        with suppress(*_FAILURES):
            if time.monotonic() >= self._next_scan or self._done_version != self._store.tombstones.version():
                self._run(timeout=0)

    def _start(self) -> None:
        """Starts a run in the background. Waits briefly for it, unless an earlier run is still busy."""
        running = [each for each in self._started if not each.done()]
        self._started = [*running, in_background(lambda: self._run(timeout=-1))]
        wait(self._started, 0 if running else WAIT_SECONDS)

    def _run(self, timeout: float) -> None:
        with suppress(*_FAILURES), self._store.job_lock(LOCK, timeout):
            version = self._store.tombstones.version()
            if self._store.tombstones.forgotten_ids:
                self._compact(version)
                self._copies.drop_drafts()
                if self._copies.uncleaned(version) and not (version := self._clean_all()):
                    return
            self.uncleaned, self._done_version = 0, version
            self._next_scan = time.monotonic() + (RETRY_SECONDS if self._copies.problems() else RESCAN_SECONDS)

    def _compact(self, version: str) -> None:
        """Compacts the store. If the disk is too full, a later run does it."""
        store = self._store
        with suppress(LayerError):
            if store.checkpoints.get(_COMPACTED) != version:
                for cached in store.home.root.glob("connections/*/contexts/*"):  # the contexts that hooks cached
                    cached.unlink(missing_ok=True)
                if store.compact():
                    store.checkpoints.put(_COMPACTED, version)

    def _clean_all(self) -> str:
        """Cleans every copy. Returns the tombstones' version that they now agree with, or "" if it must be redone."""
        store = self._store
        if not restoring.recover(store, self._copies.folders):  # until then, the home's contents are unknown
            return ""
        with store.lock():  # so that no erasure is in progress
            version = store.tombstones.version()
        if store.journal:  # some writes have not reached the database yet
            return ""
        cleaner, waiting = Cleaner(store), self._copies.uncleaned(version)
        self._rewritten.clear()
        for done, (path, kind) in enumerate(waiting.items()):
            self.uncleaned = len(waiting) - done
            self._clean(path, kind, cleaner, version)
            if store.tombstones.version() != version:
                return ""
        return version

    def _clean(self, path: Path, kind: Format, cleaner: Cleaner, version: str) -> None:
        try:
            if kind == "backup":
                path = self._clean_backup(path, cleaner)
            elif kind == "database":
                self._clean_database(path, cleaner)
            elif kind == "export":
                cleaner.clean_export(path.resolve())
            else:
                cleaner.clean_markdown(path, is_damaged=".damaged-" in path.name)
            self._copies.record_clean(path, version)
        except _FAILURES as error:
            self._store.archive.count()  # raises if the home's own database has failed
            cause = cause_of(error)
            problem = f"What you forgot cannot be erased from {path} yet ({cause}). Mend that, or delete the file."
            log.warning("%s", problem)
            self._copies.record_problem(path, problem)

    def _clean_backup(self, path: Path, cleaner: Cleaner) -> Path:
        """Cleans a backup and returns its path, which changes if it was damaged."""
        if (original := self._folder / path.name.removesuffix(SUFFIX)) in self._rewritten:
            self._replace_with(original, path)
            return path
        try:
            with bundle.opened(path, self._folder, self._keys) as old:
                if cleaner.clean_unpacked(old):
                    self._replace_backup(path, old)
                    self._rewritten.add(path)
        except MissingKeyError:
            if has_our_name(path):  # any other is someone else's age file
                raise
        except bundle.DamagedBackupError:
            if has_our_name(path) and self._may_hold_something_forgotten(path):
                with bundle.salvaged(path, self._folder, self._keys) as old:
                    cleaner.clean_unpacked(old, is_damaged=True)
                    # It gets a name that a restore never picks by default.
                    path = path if ".damaged-" in path.name else path.rename(aside_path(path))
                    self._replace_backup(path, old)
        return path

    def _replace_backup(self, path: Path, old: Records) -> None:
        with scratch_in(self._folder) as scratch:
            bundle.write(old, draft := scratch / "backup.zip", made_at=iso(made_at(path)))
            self._replace_with(draft, path)

    def _replace_with(self, plain: Path, path: Path) -> None:
        """Overwrites `path` with `plain`, encrypting it if `path` was encrypted."""
        with scratch_in(self._folder) as scratch:
            if is_encrypted(path):
                self._keys.encrypt(plain, plain := scratch / "backup.age")
            copy_into_place(plain, path)

    def _clean_database(self, path: Path, cleaner: Cleaner) -> None:
        """Cleans a database copy. A damaged one is replaced by a sound one with all the readable rows and text."""

        def clean(open_copy: Callable[[Path, Home], AbstractContextManager[Records]]) -> None:
            with scratch_in(self._folder) as scratch, open_copy(path, Home(scratch)) as old:
                if cleaner.clean_store(old) or self._may_hold_something_forgotten(path):
                    snapshots.overwrite(path, old)

        try:
            clean(snapshots.opened)
        except snapshots.DamagedDatabaseError:
            if ".damaged-" in path.name:  # any other may be another program's file
                clean(snapshots.salvaged)

    def _may_hold_something_forgotten(self, path: Path) -> bool:
        """Whether anything was forgotten since the file was made. An index or log may hold it even if no row does."""
        return self._store.tombstones.has_forgotten_since(made_at(path) - timedelta(seconds=1))
