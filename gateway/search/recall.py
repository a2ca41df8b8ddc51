"""Searches facts and messages: every layer for a recall, and only the local layers for reconciling."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from gateway.base.results import Found, Recalled, Scope
from gateway.base.timings import Timings
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.models.loader import Models
from gateway.search.archive.search import ArchiveSearch
from gateway.search.merging import ask_all, merge
from gateway.search.ranking import LEAST_SCORE, score_texts
from gateway.store.store import Store
from gateway.sync.remotes import Remotes
from layers.contract import LayerError, Query
from layers.fact import Fact

CANDIDATES = 30
SUPERSEDED_FACTOR = 0.5  # the share of its score that a superseded entry keeps
MOST_COMPARED_WITHOUT_INDEX = 300


class Search:
    """Searches the layers and the archive, and scores the hits on one scale."""

    def __init__(
        self, store: Store, archive: ArchiveSearch, remotes: Remotes, models: Models, timings: Timings
    ) -> None:
        self._store, self._archive, self._remotes = store, archive, remotes
        self._models, self._timings = models, timings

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
        """Returns the best hits that score at least `least`, and how each layer fared.

        `for_agent` leaves out private facts and all messages. `locally` skips the remote layers. `deep` reranks the
        messages. `with_superseded` adds the decisions and learnings that were replaced.
        """
        nlp = self._models.get()
        # Where there are no facts, nothing needs the query's vector.
        may_compare = scope != "archive" and (self._remotes or self._store.may_have_facts(space))
        query = self._query(text, space, max(limit, CANDIDATES), nlp if may_compare else NO_MODELS)
        searches: dict[str, Callable[[Query], Sequence[Fact]]] = {}
        if scope != "archive":
            searches = {"sqlite": self._store.facts.search, "markdown": self._store.markdown.search}
            searches |= {name: remote.search for name, remote in self._remotes.items() if not locally}
        calls = {name: partial(self._timings.of, name, partial(search, query)) for name, search in searches.items()}
        answers, report = ask_all(calls, self._remotes.deadline)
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

    def neighbours(self, text: str, space: str | None, limit: int, nlp: LoadedModels) -> list[Fact]:
        """Returns current local facts similar to a text. There is no deadline, as a miss would save a duplicate."""
        query = self._query(text, space, limit, nlp)
        try:
            with self._timings.measuring("sqlite"):
                found = [*self._store.facts.search(query)]
        except LayerError:
            found = self._without_index(query, nlp)
            with suppress(LayerError):
                found += self._store.markdown.search(query)
        known = self._store.get({*(fact.id for fact in found), *self._store.journal.facts()})
        return [fact for fact in known.values() if fact.current and space in (None, fact.space) and not fact.list_name]

    def cosines(self, text: str, facts: Sequence[Fact], nlp: LoadedModels) -> dict[str, float]:
        """Returns each fact's cosine to the text, using the stored vectors to avoid embedding the facts again."""
        with suppress(LayerError):
            if nlp.available and facts:
                ids = [fact.id for fact in facts]
                return self._store.vectors.cosines(nlp.name, nlp.encoder.encode(text), ids)
        return {}

    def _query(self, text: str, space: str | None, limit: int, nlp: LoadedModels) -> Query:
        query = Query(text, space, limit, timeout=self._remotes.deadline)
        if not nlp.available:
            return query
        with self._timings.measuring("models"):
            return replace(query, vector=nlp.encoder.encode(text), model=nlp.name)

    def _rank(self, query: Query, answers: Mapping[str, Sequence[Fact]], nlp: LoadedModels) -> list[Found]:
        extra = [*self._store.journal.facts().values()]
        if "sqlite" not in answers:
            extra += self._without_index(query, nlp)
        if nlp.available and len(answers) == 1 and (remote := self._remotes.get(next(iter(answers)))):
            with suppress(LayerError):  # only this layer answered, and its search may miss what our model finds
                answers = {remote.name: [*answers[remote.name], *remote.newest(query.space, query.timeout)]}
        merged = [each for each in merge(self._store, answers, extra, nlp) if query.space in (None, each[0].space)]
        merged.sort(key=lambda each: each[0].last_said, reverse=True)  # of equal scores, the newer comes first
        cosines = self.cosines(query.text, [fact for fact, _ in merged], nlp) if "sqlite" in answers else {}
        scores = score_texts(query.text, [(fact.text, fact.tags, cosines.get(fact.id)) for fact, _ in merged], nlp)
        return [
            Found(fact.id, fact.text, score, layers, fact) for (fact, layers), score in zip(merged, scores, strict=True)
        ]

    def _superseded(self, query: Query, current: Sequence[Found], nlp: LoadedModels) -> list[Found]:
        """Finds superseded decisions, learnings and attempts, and scores each below its replacement."""
        history: list[Fact] = []
        with suppress(LayerError):
            history += self._store.get([each.id for each in self._store.facts.search_history(query)]).values()
        old = [each for each in history if each.is_superseded and each.kind in ("decision", "learning", "attempt")]
        scores, found = {hit.id: hit.score for hit in current}, []
        for fact, score in zip(old, score_texts(query.text, [(f.text, f.tags, None) for f in old], nlp), strict=True):
            score = min([score, *(scores.get(later.id, 1) for later in self._store.successors(fact))])
            found.append(Found(fact.id, fact.text, round(SUPERSEDED_FACTOR * score, 4), ["sqlite"], fact))
        return found

    def _without_index(self, query: Query, nlp: LoadedModels) -> list[Fact]:
        """When SQLite's vectors are unavailable, compares the query with a limited number of Markdown lines."""
        with suppress(LayerError):
            if nlp.available:
                facts = [f for f in self._store.markdown.list(query.space) if not f.list_name][
                    :MOST_COMPARED_WITHOUT_INDEX
                ]
                return sorted(facts, key=lambda fact: -nlp.similarity(query.text, fact.text))[: query.limit]
        return []
