"""Embeds every current fact with the model in use: immediately if possible, otherwise later."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gateway.models.loader import Models
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import Fact


class Indexer:
    """Keeps the facts' vectors in the database."""

    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self._complete_at = -1  # the store's repair count when indexing was last complete

    def add(self, facts: Sequence[Fact]) -> bool:
        """Embeds the current ones among the facts. Returns False if that is left for `catch_up`."""
        current = [fact for fact in facts if fact.current]
        nlp = self._models.loaded
        with suppress(LayerError):
            if nlp.available and current:
                vectors = np.stack([nlp.encoder.encode(fact.text) for fact in current])
                self._store.vectors.put(nlp.name, current, vectors)
            if nlp.available:
                return True
        self._complete_at = -1
        return False

    def catch_up(self, most: int) -> bool:
        """Embeds up to `most` facts that have no vector. Returns whether more may be waiting."""
        repairs, nlp = self._store.repairs, self._models.loaded
        if not nlp.available or self._complete_at == repairs:
            return False
        with suppress(LayerError):
            facts = self._store.vectors.unindexed(nlp.name, most)
            if self.add(facts):
                self._complete_at = repairs if len(facts) < most else -1
                return len(facts) == most
        return False

    def pending(self) -> int:
        with suppress(LayerError):
            if self._models.state != "off":
                return self._store.vectors.count_unindexed(self._models.name)
        return 0
