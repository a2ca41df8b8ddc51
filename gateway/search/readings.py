"""Gives the reading of each stored fact."""

from collections.abc import Iterable
from dataclasses import dataclass

from gateway.models.loader import Models
from gateway.nlp.reading import Reading, read
from gateway.store.store import Store
from layers.fact import Fact


@dataclass(frozen=True)
class Readings:
    _store: Store
    _models: Models

    def of(self, facts: Iterable[Fact]) -> dict[Fact, Reading]:
        return {fact: read(fact.text, self._models.loaded) for fact in facts}

    def current(self, space: str | None, *attributes: str) -> dict[Fact, Reading]:
        """Returns the current facts that may have one of the attributes, or all of them if none is given."""
        found = self.of(self._store.current(space)).items()
        return {fact: each for fact, each in found if not attributes or any(map(each.attributes.get, attributes))}
