"""Rebuilds every index from the stored text in small steps, while the old indexes keep serving searches."""

from contextlib import suppress
from pathlib import Path

from gateway.base.errors import StorageError
from gateway.models.loader import Models
from gateway.ops.backup.backups import Backups
from gateway.search.archive.embedding import Embedder
from gateway.search.indexing import Indexer
from gateway.store.store import Store
from layers.contract import LayerError

MESSAGES, FACTS = "reindexed messages", "reindexed facts"  # checkpoints that hold the last item done
MESSAGES_PER_STEP, FACTS_PER_STEP = 100, 8


class Reindexer:
    """Runs a reindex. Its progress is in checkpoints, so another process can resume it."""

    def __init__(self, store: Store, models: Models, indexer: Indexer, embedder: Embedder, backups: Backups) -> None:
        self._store, self._models = store, models
        self._indexer, self._embedder, self._backups = indexer, embedder, backups

    def begin(self) -> Path | None:
        """Takes a snapshot, starts a reindex and returns the snapshot's path. Returns None if one is under way."""
        try:
            with self._store.job_lock("reindex", timeout=-1):
                if self.is_under_way():
                    return None
                snapshot = self._backups.make("snapshot")
                self._store.catch_up(thoroughly=True)
                with self._store.transaction():
                    self._store.checkpoints.put(MESSAGES, "0")
                    self._store.checkpoints.put(FACTS, "")
                    if self._models.state != "off":
                        self._embedder.rebuild()
                return snapshot
        except LayerError as error:
            raise StorageError(f"{str(error).rstrip('.')}. Nothing was changed; try again.") from error

    def is_under_way(self) -> bool:
        with suppress(LayerError):
            marked = any(self._store.checkpoints.get(name) is not None for name in (MESSAGES, FACTS))
            return marked or self._embedder.is_rebuilding()
        return False

    def step(self) -> bool:
        """Reindexes one batch and returns whether there was any work. `Embedder` rebuilds the message vectors."""
        store, checkpoints = self._store, self._store.checkpoints
        with suppress(LayerError, StorageError):
            if (after := checkpoints.get(MESSAGES)) is not None:
                self._embedder.foreground.wait_for_foreground()
                with store.transaction():
                    last = store.archive.reindex(int(after), MESSAGES_PER_STEP)
                    if last:
                        checkpoints.put(MESSAGES, str(last))
                    else:
                        checkpoints.drop(MESSAGES)
            elif (after := checkpoints.get(FACTS)) is not None:
                self._embedder.foreground.wait_for_foreground()
                with self._store.lock():
                    store.facts.put(facts := store.facts.after(after, FACTS_PER_STEP))
                self._indexer.add(facts)
                if facts:
                    checkpoints.put(FACTS, facts[-1].id)
                else:
                    checkpoints.drop(FACTS)
            return after is not None
        return False
