"""Reconciles a fact with its neighbours (duplicate, replacement or new) before any layer is written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gateway.indexing import Indexer
from gateway.language.sameness import is_same
from gateway.language.secrets import is_sensitive
from gateway.language.succession import replaces
from gateway.language.tags import tags_for
from gateway.models.loader import Models
from gateway.models.meaning import Meaning
from gateway.recall.ranking import score_texts
from gateway.recall.search import Search
from gateway.results import Report, Saved
from gateway.state.record import CLOUD, Record
from gateway.sync.cloud import CloudSync
from gateway.sync.keeper import Keeper
from layers.contract import LayerError
from layers.fact import Fact

NEIGHBOURS = 10
MOST_READ, LEAST_READ = 3, 0.2


class Saver:
    def __init__(
        self, record: Record, keeper: Keeper, search: Search, indexer: Indexer, models: Models, cloud: CloudSync | None
    ) -> None:
        self._record, self._keeper, self._search = record, keeper, search
        self._indexer, self._models, self._cloud = indexer, models, cloud

    def save(self, draft: Fact, instead_of: str | None = None) -> Saved:
        """`instead_of` is a fact that the owner has said was wrong."""
        meaning = self._models.get()
        tags = tuple(dict.fromkeys([*draft.tags, *tags_for(draft.text, meaning)]))
        fact = replace(draft, private=draft.private or is_sensitive(draft.text), unchecked=meaning is None)
        with self._keeper.exclusive():
            self._indexer.catch_up(most=50)
            neighbours = self._search.neighbours(fact.text, fact.space, NEIGHBOURS, meaning)
            saved = reconcile(fact, [each for each in neighbours if each.id != instead_of], meaning)
            if instead_of and (wrong := self._record.get([instead_of]).get(instead_of)):
                retired = [*saved.replaced, replace(wrong, retired="replaced", successor=saved.fact.id)]
                saved = Saved("replaced", replace(saved.fact, private=saved.fact.private or wrong.private), retired)
            if saved.outcome != "duplicate":
                kind = "task" if "task" in tags and fact.kind == "fact" else fact.kind
                saved = replace(saved, fact=replace(saved.fact, tags=tags, kind=kind))
            return replace(saved, layers=self.commit([saved.fact, *saved.replaced]))

    def commit(self, facts: Sequence[Fact]) -> Report:
        with self._keeper.exclusive():
            report = self._keeper.commit(facts)
            self._indexer.add(facts)
        return report | {CLOUD: self._cloud.status(facts[0]) if self._cloud else "off"}

    def recheck(self, most: int) -> None:
        """Compare by meaning the facts that were saved while no model was loaded."""
        meaning = self._models.loaded
        with suppress(LayerError):
            if meaning is None or not (waiting := self._record.sqlite.unchecked()) or self._indexer.pending():
                return
            for fact_id in [fact.id for fact in waiting[:most]]:
                with self._keeper.exclusive():
                    if (fact := self._record.get([fact_id]).get(fact_id)) and fact.current:
                        self._recheck(replace(fact, unchecked=False), meaning)

    def _recheck(self, fact: Fact, meaning: Meaning) -> None:
        found = self._search.neighbours(fact.text, fact.space, NEIGHBOURS, meaning)
        saved = reconcile(fact, [each for each in found if not each.unchecked], meaning)
        if saved.outcome != "duplicate":
            self.commit([saved.fact, *saved.replaced])
        elif fact.origin == "file":
            self.commit([fact])  # the owner has made the line theirs since
        else:
            self.commit([saved.fact, replace(fact, retired="duplicate", successor=saved.fact.id)])


def reconcile(fact: Fact, neighbours: Sequence[Fact], meaning: Meaning | None) -> Saved:
    candidates = _nearest_first(fact, neighbours, meaning)
    if same := next((known for known, model in candidates if is_same(known.text, fact.text, model)), None):
        if same.private and not fact.accepted and same.text != fact.text:
            # Calling it a duplicate would show an agent the original.
            return Saved("saved", replace(fact, private=True))
        if same.accepted or not fact.accepted:
            return Saved("duplicate", _said_again(same, fact))
        # The owner now stands behind what an agent had said, so it may end older facts.
        fact, candidates = replace(fact, id=same.id), [each for each in candidates if each[0] is not same]
    outdated: list[Fact] = []
    messages = {source.message_id for source in fact.sources} - {""}
    for known, model in candidates:
        if any(source.message_id in messages for source in known.sources):
            continue  # things said in one breath are all meant
        if known.last_said > fact.said_at:
            if known.accepted and replaces(fact.text, known.text, model):
                return Saved("saved", replace(fact, retired="replaced", successor=known.id))  # it arrived late
        elif (fact.accepted or not known.accepted) and replaces(known.text, fact.text, None if outdated else model):
            outdated.append(replace(known, retired="replaced", successor=fact.id))
    if not outdated:
        return Saved("saved", fact)
    pinned, private = (any(getattr(each, flag) for each in (fact, *outdated)) for flag in ("pinned", "private"))
    return Saved("replaced", replace(fact, pinned=pinned, private=private), outdated)


def _nearest_first(
    fact: Fact, neighbours: Sequence[Fact], meaning: Meaning | None
) -> list[tuple[Fact, Meaning | None]]:
    """The model is slow, so it reads only the nearest few. The rest are compared by their words."""
    scores = score_texts(fact.text, [(known.text, (), None) for known in neighbours], meaning)
    ranked = sorted(zip(scores, neighbours, strict=True), key=lambda each: -each[0])
    return [
        (known, meaning if place < MOST_READ and score >= LEAST_READ else None)
        for place, (score, known) in enumerate(ranked)
    ]


def _said_again(known: Fact, again: Fact) -> Fact:
    if not again.accepted:
        return known  # an agent repeating what it was told is no new evidence
    return replace(
        known,
        sources=tuple(dict.fromkeys([*known.sources, *again.sources])),
        tags=tuple(dict.fromkeys([*known.tags, *again.tags])),
        pinned=known.pinned or again.pinned,
        private=known.private or again.private,
        held=False,
    )
