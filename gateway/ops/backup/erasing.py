"""Applies each erasure to the backups, the damaged files and the other copies on disk.

A file is replaced only by a complete, verified one, and is then recorded as clean. So a crash loses nothing, and the
next run finishes the work. Erasures that come close together share one run.
"""

import logging
import shutil
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path

from gateway.base.errors import RecuerdaError
from gateway.base.home import Home
from gateway.base.message import Message
from gateway.base.results import Link
from gateway.ops.backup import bundle, salvage
from gateway.ops.backup.backups import Backups
from gateway.ops.backup.cleaning import Cleaner
from gateway.ops.backup.copies import Format, has_our_name, made_at
from gateway.ops.backup.encryption import SUFFIX, MissingKeyError, is_encrypted
from gateway.ops.backup.restoring import Restorer
from gateway.store.activations import Activation
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError
from layers.fact import Fact, iso
from layers.files import aside_path, copy_into_place
from layers.threads import in_background

log = logging.getLogger(__name__)

WAIT_SECONDS, RESCAN_SECONDS, RETRY_SECONDS = 2.0, 20, 600

_COMPACTED = "compacted at erasure"
_FAILURES = (RecuerdaError, LayerError, OSError, ValueError, sqlite3.Error)


class CopyEraser:
    def __init__(self, store: Store, writer: WriteCoordinator, backups: Backups, restorer: Restorer) -> None:
        self._store, self._writer, self._backups, self._restorer = store, writer, backups, restorer
        self._home, self._copies = store.home, backups.copies
        self._done_version, self._next_scan = "", 0.0
        self._rewritten: set[Path] = set()  # backups rewritten in this run; the second folder gets copies of them
        self._started: list[Future[None]] = []
        store.after_erasure.append(self._start)

    @contextmanager
    def following(self) -> Iterator[None]:
        yield

    def _start(self) -> None:
        """Starts cleaning the copies in the background. Waits briefly for it, unless an earlier run is still busy."""
        running = [each for each in self._started if not each.done()]
        self._started = [*running, in_background(self._run_when_free)]
        wait(self._started, 0 if running else WAIT_SECONDS)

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
                with self._backups.lock.acquire(timeout=0):
                    self._run()

    def _run_when_free(self) -> None:
        with suppress(*_FAILURES), self._backups.lock:
            self._run()

    def _run(self) -> None:
        tombstones = self._store.tombstones
        version = tombstones.version()
        if tombstones.forgotten_ids:
            self._compact(version)
            self._copies.drop_drafts()
            if self._copies.uncleaned(version):
                if not self._restorer.recover():  # until it is recovered, the home's contents are unknown
                    return
                with self._writer.exclusive():  # so that no erasure is in progress
                    version = tombstones.version()
                if self._store.journal:  # some writes have not reached the database yet
                    return
                cleaner, waiting = Cleaner(self._store), self._copies.uncleaned(version)
                self._rewritten.clear()
                for done, (path, kind) in enumerate(waiting.items()):
                    self._backups.uncleaned = len(waiting) - done
                    self._clean(path, kind, cleaner, version)
                    if tombstones.version() != version:
                        return
        self._backups.uncleaned = 0
        self._done_version = version
        self._next_scan = time.monotonic() + (RETRY_SECONDS if self._copies.problems() else RESCAN_SECONDS)

    def _compact(self, version: str) -> None:
        """Compacts the database and the recovery copy. If the disk is too full, a later run does it."""
        store, path = self._store, self._store.database.path
        with suppress(LayerError):
            if store.checkpoints.get(_COMPACTED) != version and shutil.disk_usage(path).free > 2 * path.stat().st_size:
                for cached in self._home.root.glob("connections/*/contexts/*"):  # the contexts that hooks cached
                    cached.unlink(missing_ok=True)
                with self._writer.exclusive():
                    store.recovery_copy.compact()
                    if store.database.compact():
                        store.checkpoints.put(_COMPACTED, version)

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
            self._copies.note_clean(path, version)
        except _FAILURES as error:
            self._store.archive.count()  # raises if the home's own database has failed
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            problem = f"What you forgot cannot be erased from {path} yet ({cause}). Mend that, or delete the file."
            log.warning("%s", problem)
            self._copies.note_problem(path, problem)

    def _clean_backup(self, path: Path, cleaner: Cleaner) -> Path:
        """Cleans a backup and returns its path, which changes if it was damaged."""
        scratch, keys = self._home.backups, self._backups.keys
        if (original := self._home.backups / path.name.removesuffix(SUFFIX)) in self._rewritten:
            self._replace_with(original, path)
            return path
        try:
            with bundle.opened(path, scratch, keys) as old:
                if _clean_unpacked(old, cleaner):
                    self._replace_backup(path, old)
                    self._rewritten.add(path)
                    self._backups.note_rewritten(path)
        except (bundle.DamagedBackupError, MissingKeyError) as error:
            if not has_our_name(path):  # some other zip, or someone else's age file
                return path
            if isinstance(error, MissingKeyError):
                raise
            if self._may_hold_something_forgotten(path):
                return self._replace_damaged_backup(path, cleaner)
        return path

    def _replace_damaged_backup(self, path: Path, cleaner: Cleaner) -> Path:
        """Replaces a damaged backup with what could be read, under a name that a restore never picks by default."""
        with bundle.scratch_in(self._home.backups) as scratch:
            plain, unpacked = path, Home(scratch / "home")
            if is_encrypted(path):
                with suppress(ValueError):
                    self._backups.keys.decrypt(path, plain := scratch / "backup.zip")
            unpacked.root.mkdir()
            if plain.exists() and plain.stat().st_size:
                salvage.unpack(plain, unpacked.root)
            unpacked.database.touch()
            with _salvaged(unpacked.database.rename(scratch / "damaged"), unpacked) as old:
                _clean_unpacked(old, cleaner, is_damaged=True)
                path = path if ".damaged-" in path.name else path.rename(aside_path(path))
                self._replace_backup(path, old)
        return path

    def _replace_backup(self, path: Path, old: Store) -> None:
        with bundle.scratch_in(self._home.backups) as scratch:
            bundle.write(old, draft := scratch / "backup.zip", made_at=iso(made_at(path)))
            self._replace_with(draft, path)

    def _replace_with(self, plain: Path, path: Path) -> None:
        """Overwrites `path` with `plain`, encrypting it if `path` was encrypted."""
        with bundle.scratch_in(self._home.backups) as scratch:
            if is_encrypted(path):
                self._backups.keys.encrypt(plain, plain := scratch / "backup.age")
            copy_into_place(plain, path)

    def _clean_database(self, path: Path, cleaner: Cleaner) -> None:
        """Cleans a database copy. A damaged one is replaced by a sound one with all the readable rows and text."""
        try:
            with bundle.scratch_in(self._home.backups) as scratch:
                for suffix in ("", "-wal"):
                    with suppress(FileNotFoundError):
                        shutil.copyfile(f"{path}{suffix}", f"{Home(scratch).database}{suffix}")
                bundle.counts(Home(scratch).database)
                old = Store(Home(scratch), remotes=())
                with closing(old.database):
                    self._replace_database(path, old, cleaner)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError) and "no such table" not in str(error):
                raise
            if ".damaged-" in path.name:  # any other may be another program's file
                with bundle.scratch_in(self._home.backups) as scratch, _salvaged(path, Home(scratch)) as old:
                    self._replace_database(path, old, cleaner)

    def _replace_database(self, path: Path, old: Store, cleaner: Cleaner) -> None:
        if cleaner.clean_store(old) or self._may_hold_something_forgotten(path):
            old.database.copy_to(draft := old.home.root / "clean.db")
            bundle.counts(draft)
            copy_into_place(draft, path)
            for suffix in ("-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)

    def _may_hold_something_forgotten(self, path: Path) -> bool:
        """Whether anything was forgotten since the file was made. An index or log may hold it even if no row does."""
        return self._store.tombstones.has_forgotten_since(made_at(path) - timedelta(seconds=1))


def _clean_unpacked(old: Store, cleaner: Cleaner, *, is_damaged: bool = False) -> bool:
    is_changed = cleaner.clean_store(old)
    kept = {fact.text for fact in old.sqlite.everything()}
    cleaned = [cleaner.clean_markdown(path, kept, is_damaged=is_damaged) for path in old.home.markdown_files()]
    return is_changed or any(cleaned)


@contextmanager
def _salvaged(damaged: Path, into: Home) -> Iterator[Store]:
    store, items = Store(into, remotes=()), salvage.items_in(damaged)
    links, activations = list[Link](), list[Activation]()
    with closing(store.database):
        with store.database.write():
            while batch := [*islice(items, 500)]:
                store.sqlite.put([each for each in batch if isinstance(each, Fact)])
                store.reminders.put([each for each in batch if isinstance(each, Reminder)])
                store.archive.put([each for each in batch if isinstance(each, Message)])
                links += [each for each in batch if isinstance(each, Link)]
                activations += [each for each in batch if isinstance(each, Activation)]
            store.links.put(links)
            store.activations.put(activations)
        yield store
