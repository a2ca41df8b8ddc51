"""Embeds every current fact with the model in use: immediately if possible, otherwise later."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gateway.models.loader import Models
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError
from layers.fact import Fact


class Indexer:
    def __init__(self, store: Store, writer: WriteCoordinator, models: Models) -> None:
        self._store, self._writer, self._models = store, writer, models
        self._complete_at = -1  # the writer's repair count when indexing was last complete

    def add(self, facts: Sequence[Fact]) -> bool:
        current = [fact for fact in facts if fact.current]
        nlp = self._models.loaded
        with suppress(LayerError):
            if nlp and current:
                vectors = np.stack([nlp.encoder.encode(fact.text) for fact in current])
                self._store.sqlite.vectors.put(nlp.name, current, vectors)
            if nlp:
                return True
        self._complete_at = -1
        return False

    def catch_up(self, most: int) -> bool:
        """Embeds up to `most` facts that have no vector. Returns whether more may be waiting."""
        repairs, nlp = self._writer.repairs, self._models.loaded
        if not nlp or self._complete_at == repairs:
            return False
        with suppress(LayerError):
            facts = self._store.sqlite.vectors.unindexed(nlp.name, most)
            if self.add(facts):
                self._complete_at = repairs if len(facts) < most else -1
                return len(facts) == most
        return False

    def pending(self) -> int:
        with suppress(LayerError):
            if self._models.state != "off":
                return self._store.sqlite.vectors.count_unindexed(self._models.name)
        return 0
