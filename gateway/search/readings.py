"""Gives the reading of each stored fact: from memory, else from the database, else from the tagger."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from functools import cache
from typing import Any

from gateway.base.results import FactReading
from gateway.models.loader import Models
from gateway.models.tagger import TAGGER
from gateway.nlp.reading import Reading, read
from gateway.nlp.viewpoint import Viewpoint, speaks_of_self
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import ENTRY_KINDS, LIST_ITEM, OWNER, RULE, Fact


class Readings:
    """With no models, every reading is empty. While the database is down, readings are kept only in memory."""

    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self._by_text: dict[str, Reading] = {}
        store.after_erasure.append(self.drop_cache)

    def of(self, facts: Iterable[Fact]) -> dict[Fact, Reading]:
        """Returns the reading of each fact. That of a fact which is not stored is not stored either."""
        return dict(self._read([*facts]))

    def about_others(self, text: str, facts: Iterable[Fact]) -> set[str]:
        """Returns the ids of other members' facts that do not concern a member who speaks of themself."""
        theirs = [fact for fact in facts if fact.person != OWNER]
        if not (theirs and speaks_of_self(text)):
            return set()
        return {each.id for each in theirs} - {each.id for each in self.viewpoint().for_question(text, self.of(theirs))}

    def viewpoint(self) -> Viewpoint:
        """Returns the point of view of the member whose home this is."""
        sharing = self._store.sharing
        others = {name for space in sharing.spaces() if (view := sharing.view(space)) for name in view.others}
        return Viewpoint(sharing.member.name, others, self._of_text)

    def current(self, space: str | None, *attributes: str) -> dict[Fact, Reading]:
        """Returns the current facts that may have one of the attributes, or all of them if none is given."""
        found, wanted = self._read(self._store.current(space)), {*attributes}
        return {fact: each for fact, each in found if not (wanted and wanted.isdisjoint(each.attributes))}

    def to_show(self, fact: Fact) -> FactReading | None:
        """Returns the reading of a statement about the owner's life, with the times from and until which it holds."""
        if not self._models.loaded.available or fact.kind in (RULE, LIST_ITEM, *ENTRY_KINDS):
            return None
        later = self._store.fact(fact.successor) if fact.retired == "replaced" else None
        times = {
            "holds_from": fact.starts_at or fact.said_at,
            "holds_until": later.said_at if later else fact.expires_at,
        }
        values: dict[str, Any] = asdict(self.of([fact])[fact]) | times
        return FactReading(**{field.name: values[field.name] for field in fields(FactReading)})

    def save(self, facts: Sequence[Fact], *, are_filed: bool = False) -> None:
        """Reads the facts and stores their readings. The models must be available."""
        readings = {fact: self._by_text.get(fact.text) or read(fact.text, self._models.loaded) for fact in facts}
        self._by_text |= {fact.text: each for fact, each in readings.items()}
        encoded = {fact: json.dumps(asdict(each), ensure_ascii=False) for fact, each in readings.items()}
        self._store.readings.put(tagger_version(), encoded, are_filed=are_filed)

    def _read(self, facts: Sequence[Fact]) -> Iterable[tuple[Fact, Reading]]:
        nlp, known = self._models.loaded, self._by_text
        if not nlp.available:
            return ((fact, Reading()) for fact in facts)
        if missing := [fact for fact in facts if fact.text not in known]:
            with suppress(LayerError):
                stored = self._store.readings.get(tagger_version(), [fact.id for fact in missing])
                known |= {text: _decoded(each) for text, each in stored.items()}
        if unread := [fact for fact in missing if fact.text not in known]:
            known |= {fact.text: read(fact.text, nlp) for fact in unread}
            with suppress(LayerError):
                self.save(unread)
        return ((fact, known[fact.text]) for fact in facts)

    def _of_text(self, text: str) -> Reading:
        known, nlp = self._by_text, self._models.loaded
        if nlp.available and text not in known:
            known[text] = read(text, nlp)
        return known.get(text, Reading())

    def drop_cache(self) -> None:
        self._by_text = {}  # a new dictionary, since another thread may be reading the old one


@cache
def tagger_version() -> str:
    """Changes with the tagger's weights and with the fields of a `Reading`."""
    shape = " ".join(field.name for field in fields(Reading)).encode()
    return hashlib.sha256(TAGGER.read_bytes() + shape).hexdigest()[:12]


def _decoded(stored: str) -> Reading:
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in json.loads(stored).items()
    }
    return Reading(**values)
