"""Recall: ask every layer at once under one deadline, and merge what answered into one hit per fact."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from gateway.language.rewording import is_rewording
from gateway.language.secrets import redact
from gateway.models.loader import Models
from gateway.models.meaning import Meaning
from gateway.privacy import safe_query
from gateway.ranking import LEAST_SCORE, score_texts
from gateway.results import Found, Recalled, Report
from gateway.state.record import CLOUD, Record
from layers.contract import Hit, LayerError, LayerTimeoutError, Query
from layers.fact import Fact
from layers.threads import in_background
from layers.words import query_words, text_keys

if TYPE_CHECKING:
    from layers.supermemory import SupermemoryLayer

log = logging.getLogger(__name__)

T = TypeVar("T")
Scope = Literal["all", "facts", "archive"]

CANDIDATES = 30
MOST_COMPARED_WITHOUT_INDEX = 300


def ask_all(calls: Mapping[str, Callable[[], T]], deadline: float) -> tuple[dict[str, T], Report]:
    asked = {name: in_background(call) for name, call in calls.items()}
    wait(asked.values(), deadline)
    answers, report = {}, Report(sqlite="off", markdown="off", supermemory="off")
    for name, future in asked.items():
        if not future.done() or isinstance(error := future.exception(), LayerTimeoutError):
            report[name] = "timeout"
        elif error:
            report[name] = "failed"
            if not isinstance(error, LayerError):
                log.error("The %s layer failed unexpectedly", name, exc_info=error)
        else:
            answers[name], report[name] = future.result(), "ok"
    return answers, report


class Search:
    def __init__(self, record: Record, cloud: "SupermemoryLayer | None", models: Models, deadline: float) -> None:
        self._record, self._cloud, self._models, self._deadline = record, cloud, models, deadline

    def recall(self, text: str, space: str | None, limit: int, scope: Scope, *, for_agent: bool = False) -> Recalled:
        meaning = self._models.get()
        query = self._query(text, space, max(limit, CANDIDATES), meaning)
        calls: dict[str, Callable[[], Sequence[Hit]]] = {}
        if scope != "archive":
            calls = {layer.name: partial(layer.search, query) for layer in (self._record.sqlite, self._record.markdown)}
            if self._cloud:
                calls[CLOUD] = partial(self._search_cloud, self._cloud, query)
        answers, report = ask_all(calls, self._deadline)
        hits = self._rank(query, answers, meaning) if calls else []
        if for_agent:
            hits = [hit for hit in hits if hit.fact and not hit.fact.private]
        elif scope != "facts":
            try:
                hits += self._search_archive(query, {hit.id for hit in hits} if scope == "all" else None)
            except LayerError:
                report["sqlite"] = "failed"
            else:
                report["sqlite"] = "ok" if scope == "archive" else report["sqlite"]
        return Recalled(sorted(hits, key=lambda hit: -hit.score)[:limit], report)

    def neighbours(self, text: str, space: str | None, limit: int, meaning: Meaning | None) -> list[Fact]:
        """Current local facts near a text, by words and by meaning. No deadline: missing one would save a duplicate."""
        query = self._query(text, space, limit, meaning)
        try:
            found = [hit.fact for hit in self._record.sqlite.search(query)]
        except LayerError:
            found = self._without_index(query, meaning)
            with suppress(LayerError):
                found += [hit.fact for hit in self._record.markdown.search(query)]
        known = self._record.get({*(fact.id for fact in found), *self._record.journal.facts()})
        return [fact for fact in known.values() if fact.current and space in (None, fact.space)]

    def current_versions(self, facts: Collection[Fact]) -> dict[str, Fact]:
        """What the record says wins. A fact it has never heard of stands, unless the ledger has it."""
        known, ledger = self._record.get({fact.id for fact in facts}), self._record.ledger
        unknown = {
            f.id: replace(f, text=redact(f.text)) for f in facts if f.id not in known and not ledger.is_gone(f.id)
        }
        return unknown | {key: fact for key, fact in known.items() if fact.current}

    def _query(self, text: str, space: str | None, limit: int, meaning: Meaning | None) -> Query:
        query = Query(text, space, limit, timeout=self._deadline)
        return replace(query, vector=meaning.encoder.encode(text), model=meaning.name) if meaning else query

    def _search_cloud(self, cloud: "SupermemoryLayer", query: Query) -> Sequence[Hit]:
        text = safe_query(query.text, self._record.private())
        # A reworded hit could be a fact that must stay gone, so while there may be one, each hit must show its source.
        traceable = cloud.may_return(self._record.ledger.gone_ids)
        return cloud.search(replace(query, text=text, traceable=traceable)) if text else []

    def _rank(self, query: Query, answers: Mapping[str, Sequence[Hit]], meaning: Meaning | None) -> list[Found]:
        seen = [(name, hit.fact) for name, hits in answers.items() for hit in hits]
        waiting = [*self._record.journal.facts().values()]
        extra = waiting + ([] if "sqlite" in answers else self._without_index(query, meaning))
        # Of two versions of one hit, the later wins here, so the cloud's rewordings go first.
        candidates = sorted([*(fact for _, fact in seen), *extra], key=lambda fact: fact.origin != "cloud")
        facts = self.current_versions(candidates)
        layers: dict[str, dict[str, None]] = defaultdict(dict)
        for name, fact in seen:
            if fact.id.startswith("cloud-") and fact.id in facts and (source := self._source_of(fact, facts, meaning)):
                del facts[fact.id]
                facts |= {source.id: source} if source.current else {}
                fact = source
            layers[fact.id][name] = None
        cosines = {hit.fact.id: hit.cosine for hit in answers.get("sqlite", ()) if hit.cosine is not None}
        ranked = sorted(
            (f for f in facts.values() if query.space in (None, f.space)), key=lambda f: f.last_said, reverse=True
        )
        scores = score_texts(query.text, [(fact.text, fact.tags, cosines.get(fact.id)) for fact in ranked], meaning)
        return [
            Found(fact.id, fact.text, score, [*layers[fact.id]] or ["markdown"], fact)
            for fact, score in zip(ranked, scores, strict=True)
            if score >= LEAST_SCORE
        ]

    def _source_of(self, memory: Fact, others: Mapping[str, Fact], meaning: Meaning | None) -> Fact | None:
        """The fact, current or not, that the cloud reworded into this memory."""
        if self._record.ledger.forgotten_at(memory.text, memory.space):
            return replace(memory, retired="removed")
        candidates = [fact for fact in others.values() if fact.origin != "cloud" and fact.space == memory.space]
        candidates += self.neighbours(memory.text, memory.space, 3, meaning)
        with suppress(LayerError):
            candidates += self._record.sqlite.search_history(Query(memory.text, memory.space, 3))
        candidates += [fact for fact in others.values() if fact.origin == "cloud" and fact.id != memory.id]
        return next((fact for fact in candidates if is_rewording(memory.text, fact.text, meaning)), None)

    def _without_index(self, query: Query, meaning: Meaning | None) -> list[Fact]:
        """With SQLite's vectors out of reach, compare the lines themselves, as many as is quick."""
        with suppress(LayerError):
            if meaning:
                facts = self._record.markdown.list(query.space)[:MOST_COMPARED_WITHOUT_INDEX]
                return sorted(facts, key=lambda fact: -meaning.similarity(query.text, fact.text))[: query.limit]
        return []

    def _search_archive(self, query: Query, shown: Collection[str] | None) -> list[Found]:
        """Beside facts, a message is left out if a hit already says it, if it is outdated, or if it only asked."""
        messages = self._record.archive.search(query_words(query.text), query.space, query.limit)
        newer, wanted = self._record.journal.messages(), text_keys(query.text)  # it may have been scrubbed since
        messages = [
            each for each in (newer.get(m.id, m) for m in messages) if wanted & text_keys(f"{each.subject} {each.text}")
        ]
        if shown is not None:
            facts = self._record.sqlite.said_in([message.id for message in messages])
            covered = {each.message_id for f in facts if f.id in shown or not f.current for each in f.sources}
            messages = [each for each in messages if each.id not in covered and not each.details.only_asks]
        scores = score_texts(query.text, [(message.text, (), None) for message in messages], None)
        return [
            Found(message.id, message.text, score / 2, ["sqlite"], message_id=message.id)
            for message, score in zip(messages, scores, strict=True)
        ]
