"""Restores from a backup: on request, and automatically when the database was lost."""

import logging
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from gateway.base.errors import NotFoundError, RecuerdaError, StorageError
from gateway.base.home import Home
from gateway.base.message import Message
from gateway.ops.backup import bundle, salvage
from gateway.ops.backup.copies import listed, made_at
from gateway.ops.backup.encryption import Keys, MissingKeyError
from gateway.ops.backup.merging import Merger
from gateway.store.export import Tombstone, items_of
from layers.contract import LayerError

log = logging.getLogger(__name__)

RECOVERED = "recovered"  # a database without this checkpoint is new, and may have replaced a lost one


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

    def restore(self, path: Path | None = None, key: str = "") -> Restored:
        """Restores the backup at `path`, or else the newest sound one in that folder or the usual folders.

        `key` is a key or the path of a key file.
        """
        keys = Keys(self.home)
        if key:
            keys.offer(key)
        with self.merger.ingester.alone():
            try:
                if path and not path.is_dir():
                    self._learn_what_was_forgotten_after(path, keys)
                    return self._from_first_sound([path], keys, unasked=False)
                return self._from_first_sound(self._all(path), keys, unasked=False)
            except (LayerError, OSError) as error:
                raise StorageError(f"The restore stopped: {error}. Mend that and run it again.") from error

    def recover(self) -> bool:
        """Refills a new database from the recovery copy, a damaged database and the backups.

        Returns whether recovery is complete. The current facts come from the Markdown.
        """
        store = self.merger.store
        with suppress(LayerError, StorageError, OSError, Timeout):
            if self._checked_generation != store.database.generation and not store.checkpoints.get(RECOVERED):
                with self.merger.ingester.alone(timeout=0):
                    self._recover()
                    store.checkpoints.put(RECOVERED, "yes")
            self._checked_generation = store.database.generation
            return True
        return False

    def _recover(self) -> None:
        self.merger.merge(self.merger.store.recovery_copy.everything())
        damaged = [
            path for path in self.home.damaged_files() if path.name.startswith(self.home.database.resolve().name)
        ]
        if damaged:  # next, since it is newer than any backup
            items = salvage.items_in(damaged[-1])
            rows = (each for each in items if not (isinstance(each, Message) and each.channel == salvage.FRAGMENTS))
            salvaged = self.merger.merge(rows, trusts_markdown=True)
            log.warning("%d messages could still be read from %s.", salvaged["messages"], damaged[-1].name)
        try:
            if listed(self.home.backups):
                restored = self._from_first_sound(self._all(None), Keys(self.home), unasked=True)
                log.warning("%d messages came back from %s.", restored.added["messages"], restored.path.name)
        except (bundle.BadBackupError, MissingKeyError) as error:
            log.warning("%s", error)

    def _all(self, folder: Path | None) -> list[Path]:
        folders = [folder] if folder else [self.home.backups, *map(Path, filter(None, [self.second_folder]))]
        if not (found := sorted((each for one in folders for each in listed(one)), key=made_at, reverse=True)):
            raise NotFoundError(f"There is no backup in {folders[0]}. Name one, or make one with `recuerda backup`.")
        return found

    def _learn_what_was_forgotten_after(self, path: Path, keys: Keys) -> None:
        """Merges the tombstones of a later backup, since a new machine has no record of what was forgotten."""
        folders = [path.parent, *map(Path, filter(None, [self.second_folder]))]
        later = [each for folder in folders for each in listed(folder) if made_at(each) > made_at(path)]
        for newest in sorted(later, key=made_at, reverse=True):
            with (
                suppress(bundle.BadBackupError, MissingKeyError),
                bundle.opened(newest, self.home.backups, keys) as old,
            ):
                self.merger.merge(takewhile(lambda item: isinstance(item, Tombstone), items_of(old)))
                return

    def _from_first_sound(self, paths: list[Path], keys: Keys, *, unasked: bool) -> Restored:
        errors: list[RecuerdaError] = []
        for path in paths:
            try:
                with bundle.opened(path, self.home.backups, keys) as old:
                    return Restored(
                        path, self.merger.merge(items_of(old), trusts_markdown=unasked), [*map(str, errors)]
                    )
            except (bundle.BadBackupError, MissingKeyError) as error:
                errors.append(error)
        if len(paths) == 1 or isinstance(errors[0], MissingKeyError):
            raise errors[0]
        raise bundle.BadBackupError(f"None of the backups is sound. {errors[0]}")
