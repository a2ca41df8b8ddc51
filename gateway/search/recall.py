"""Searches facts and messages: every layer for a recall, and only the local layers for reconciling."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from gateway.access.privacy import safe_query
from gateway.base.results import Found, Recalled
from gateway.base.timings import Timings
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.search.archive.search import ArchiveSearch
from gateway.search.merging import merge
from gateway.search.ranking import LEAST_SCORE, score_texts
from gateway.store.store import CLOUD, QDRANT, Store
from gateway.sync.fan_out import ask_all
from layers.contract import Layer, LayerError, Query
from layers.fact import Fact

if TYPE_CHECKING:
    from layers.supermemory import SupermemoryLayer

Scope = Literal["all", "facts", "archive"]

CANDIDATES = 30
SUPERSEDED_FACTOR = 0.5  # the share of its score that a superseded entry keeps
MOST_COMPARED_WITHOUT_INDEX = 300


class Search:
    def __init__(
        self,
        store: Store,
        archive: ArchiveSearch,
        cloud: "SupermemoryLayer | None",
        qdrant: Layer | None,
        models: Models,
        deadline: float,
        timings: Timings,
    ) -> None:
        self._archive, self._qdrant, self._timings = archive, qdrant, timings
        self._store, self._cloud, self._models, self._deadline = store, cloud, models, deadline

    def recall(
        self,
        text: str,
        space: str | None,
        limit: int,
        scope: Scope,
        *,
        for_agent: bool = False,
        locally: bool = False,
        deep: bool = False,
        with_superseded: bool = False,
        least: float = LEAST_SCORE,
    ) -> Recalled:
        nlp = self._models.get()
        # Where there are no facts, nothing needs the query's vector.
        may_compare = scope != "archive" and (self._cloud or self._qdrant or self._store.may_have_facts(space))
        query = self._query(text, space, max(limit, CANDIDATES), nlp if may_compare else None)
        calls: dict[str, Callable[[], Sequence[Fact]]] = {}
        if scope != "archive":
            calls = {layer.name: partial(layer.search, query) for layer in (self._store.sqlite, self._store.markdown)}
            if self._cloud and not locally:
                calls[CLOUD] = partial(self._search_cloud, self._cloud, query)
            if self._qdrant and not locally:
                calls[QDRANT] = partial(self._search_qdrant, self._qdrant, query, nlp)
        timed = {name: partial(self._timings.of, name, call) for name, call in calls.items()}
        answers, report = ask_all(timed, self._deadline)
        hits = [hit for hit in self._rank(query, answers, nlp) if hit.score >= least] if calls else []
        if with_superseded and calls:
            hits += [hit for hit in self._superseded(query, hits, nlp) if hit.score >= SUPERSEDED_FACTOR * least]
        if for_agent:
            hits = [hit for hit in hits if hit.fact and not hit.fact.private]
        elif scope != "facts":
            try:
                shown = {hit.id for hit in hits} if scope == "all" else None
                hits += self._archive.hits(text, space, limit, beside=shown, deep=deep)
            except LayerError:
                report["sqlite"] = "failed"
            else:
                report["sqlite"] = "ok" if scope == "archive" else report["sqlite"]
        return Recalled(sorted(hits, key=lambda hit: -hit.score)[:limit], report)

    def neighbours(self, text: str, space: str | None, limit: int, nlp: LoadedModels | None) -> list[Fact]:
        """Returns current local facts similar to a text. There is no deadline, as a miss would save a duplicate."""
        query = self._query(text, space, limit, nlp)
        try:
            with self._timings.measuring("sqlite"):
                found = [*self._store.sqlite.search(query)]
        except LayerError:
            found = self._without_index(query, nlp)
            with suppress(LayerError):
                found += self._store.markdown.search(query)
        known = self._store.get({*(fact.id for fact in found), *self._store.journal.facts()})
        return [fact for fact in known.values() if fact.current and space in (None, fact.space)]

    def cosines(self, text: str, facts: Sequence[Fact], nlp: LoadedModels | None) -> dict[str, float]:
        """Returns each fact's cosine to the text, using the stored vectors to avoid embedding the facts again."""
        with suppress(LayerError):
            if nlp and facts:
                ids = [fact.id for fact in facts]
                return self._store.sqlite.vectors.cosines(nlp.name, nlp.encoder.encode(text), ids)
        return {}

    def _query(self, text: str, space: str | None, limit: int, nlp: LoadedModels | None) -> Query:
        query = Query(text, space, limit, timeout=self._deadline)
        if not nlp:
            return query
        with self._timings.measuring("models"):
            return replace(query, vector=nlp.encoder.encode(text), model=nlp.name)

    def _search_cloud(self, cloud: "SupermemoryLayer", query: Query) -> Sequence[Fact]:
        text = safe_query(query.text, self._store.private(), self._models.loaded)
        # A reworded hit could be a deleted fact. While the cloud may still hold one, each hit must name its source.
        traceable = cloud.may_return(self._store.tombstones.gone_ids)
        return cloud.search(replace(query, text=text, traceable=traceable)) if text else []

    def _search_qdrant(self, qdrant: Layer, query: Query, nlp: LoadedModels | None) -> Sequence[Fact]:
        text = safe_query(query.text, self._store.private(), self._models.loaded)
        return qdrant.search(self._query(text, query.space, query.limit, nlp)) if text else []

    def _rank(self, query: Query, answers: Mapping[str, Sequence[Fact]], nlp: LoadedModels | None) -> list[Found]:
        extra = [*self._store.journal.facts().values()]
        if "sqlite" not in answers:
            extra += self._without_index(query, nlp)
        if answers.keys() == {CLOUD} and self._cloud and nlp:
            with suppress(LayerError):  # only the cloud answered, and its search may miss what our model finds
                answers = {CLOUD: [*answers[CLOUD], *self._cloud.newest(query.space, query.timeout)]}
        merged = [each for each in merge(self._store, answers, extra, nlp) if query.space in (None, each[0].space)]
        merged.sort(key=lambda each: each[0].last_said, reverse=True)  # of equal scores, the newer comes first
        cosines = self.cosines(query.text, [fact for fact, _ in merged], nlp) if "sqlite" in answers else {}
        scores = score_texts(query.text, [(fact.text, fact.tags, cosines.get(fact.id)) for fact, _ in merged], nlp)
        return [
            Found(fact.id, fact.text, score, layers, fact) for (fact, layers), score in zip(merged, scores, strict=True)
        ]

    def _superseded(self, query: Query, current: Sequence[Found], nlp: LoadedModels | None) -> list[Found]:
        """Finds superseded decisions, learnings and attempts, and scores each below its replacement."""
        history: list[Fact] = []
        with suppress(LayerError):
            history += self._store.get([each.id for each in self._store.sqlite.search_history(query)]).values()
        old = [each for each in history if each.is_superseded and each.kind in ("decision", "learning", "attempt")]
        scores, found = {hit.id: hit.score for hit in current}, []
        for fact, score in zip(old, score_texts(query.text, [(f.text, f.tags, None) for f in old], nlp), strict=True):
            score = min([score, *(scores.get(later.id, 1) for later in self._store.successors(fact))])
            found.append(Found(fact.id, fact.text, round(SUPERSEDED_FACTOR * score, 4), ["sqlite"], fact))
        return found

    def _without_index(self, query: Query, nlp: LoadedModels | None) -> list[Fact]:
        """When SQLite's vectors are unavailable, compares the query with a limited number of Markdown lines."""
        with suppress(LayerError):
            if nlp:
                facts = self._store.markdown.list(query.space)[:MOST_COMPARED_WITHOUT_INDEX]
                return sorted(facts, key=lambda fact: -nlp.similarity(query.text, fact.text))[: query.limit]
        return []
