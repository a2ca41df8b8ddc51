"""Embeds and reads every current fact with the models in use: immediately if possible, otherwise later."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gateway.base.errors import StorageError
from gateway.models.loader import Models
from gateway.search.filing import Filer
from gateway.search.readings import Readings, tagger_version
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import Fact


class Indexer:
    """Keeps the facts' vectors and readings in the database, and has facts filed once they are read."""

    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self.readings = Readings(store, models)
        self.filer = Filer(store, models, self.readings)
        self._complete_at = -1  # the store's repair count when indexing was last complete
        store.after_erasure.append(self._look_again)  # what remains of a partly erased fact is a new one

    def add(self, facts: Sequence[Fact]) -> None:
        """Indexes the current ones among the facts, or leaves that for `catch_up`."""
        with suppress(LayerError):
            if self._models.loaded.available:
                if current := [fact for fact in facts if fact.current]:
                    self._embed(current)
                    self.readings.save(current, are_filed=True)
                    self.filer.follow_language()
                return
        self._look_again()

    def catch_up(self, most: int) -> bool:
        """Does each step of indexing for up to `most` facts that lack it. Returns whether more may be waiting."""
        store, repairs, nlp = self._store, self._store.repairs, self._models.loaded
        if not nlp.available or self._complete_at == repairs:
            return False
        with suppress(LayerError, StorageError):
            if unembedded := store.vectors.unindexed(nlp.name, most):
                self._embed(unembedded)
            if unread := store.readings.unread(tagger_version(), most):
                self.readings.save(store.facts.get(unread))
            # A fact's tags depend on who its subject is, which any other fact may tell.
            if unfiled := [] if len(unread) == most else store.readings.unfiled(most):
                self.filer.refile(unfiled)
            has_more = most in (len(unembedded), len(unread), len(unfiled))
            self._complete_at = -1 if has_more else repairs
            return has_more
        return False

    def pending(self) -> int:
        store = self._store
        with suppress(LayerError):
            if self._models.state != "off":
                unembedded = store.vectors.count_unindexed(self._models.name)
                return max(unembedded, store.readings.count_pending(tagger_version()))
        return 0

    def _embed(self, facts: Sequence[Fact]) -> None:
        nlp = self._models.loaded
        self._store.vectors.put(nlp.name, facts, np.stack([nlp.encoder.encode(fact.text) for fact in facts]))

    def _look_again(self) -> None:
        self._complete_at = -1
