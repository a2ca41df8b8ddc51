"""Asks the layers in parallel, and merges their results into one entry for each current fact."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace

from gateway.base.redaction import redact
from gateway.base.results import Report
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp.comparing.duplicates import is_rewording
from gateway.store.store import Store
from layers.contract import LayerError, LayerTimeoutError, Query
from layers.fact import Fact
from layers.threads import in_background

log = logging.getLogger(__name__)

Call = Callable[[], Sequence[Fact]]

_MIN_SIMILARITY = 0.5


def ask_all(calls: Mapping[str, Call], deadline: float) -> tuple[dict[str, Sequence[Fact]], Report]:
    """Returns the results of the calls that succeeded within `deadline` seconds, and each layer's status."""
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


def current_versions(store: Store, facts: Collection[Fact]) -> dict[str, Fact]:
    """Returns the current facts by id, without list items.

    The store's version wins; an unknown fact stays unless it has a tombstone.
    """
    known = store.get({fact.id for fact in facts})
    # The last version of a fact wins, so the cloud's rewordings are sorted first.
    unknown = [fact for fact in sorted(facts, key=lambda fact: fact.origin != "cloud") if fact.id not in known]
    kept = {fact.id: replace(fact, text=redact(fact.text)) for fact in unknown if not store.tombstones.is_gone(fact.id)}
    return {key: fact for key, fact in (kept | known).items() if fact.current and not fact.list_name}


def merge(
    store: Store, answers: Mapping[str, Sequence[Fact]], extra: Sequence[Fact], nlp: LoadedModels
) -> list[tuple[Fact, list[str]]]:
    """Pairs each fact with the layers that returned it. `extra` are local facts that no layer's search found."""
    seen = [(name, fact) for name, found in answers.items() for fact in found]
    facts = current_versions(store, [*(fact for _, fact in seen), *extra])
    layers: dict[str, dict[str, None]] = defaultdict(dict)
    for name, fact in seen:
        is_untraced = fact.id.startswith("cloud-") and fact.id in facts
        if is_untraced and (source := _source_of(store, fact, facts.values(), nlp)):
            del facts[fact.id]
            facts |= {source.id: source} if source.current and not source.list_name else {}
            fact = source
        layers[fact.id][name] = None
    return [(fact, [*layers[fact.id]] or [store.markdown.name]) for fact in facts.values()]


def _source_of(store: Store, memory: Fact, others: Collection[Fact], nlp: LoadedModels) -> Fact | None:
    """Returns the fact, current or not, that the cloud reworded into this memory."""
    if store.tombstones.forgotten_at(memory.text, memory.space):
        return replace(memory, retired="removed")
    candidates = [fact for fact in others if fact.space == memory.space and fact.id != memory.id]
    with suppress(LayerError):
        query = Query(memory.text, memory.space, 3)
        stored = [*store.facts.search(query), *store.facts.search_history(query)]
        candidates += store.get([fact.id for fact in stored]).values()
    candidates.sort(key=lambda fact: fact.origin == "cloud")
    if by_words := next((fact for fact in candidates if is_rewording(memory.text, fact.text, NO_MODELS)), None):
        return by_words
    if not nlp.available or not candidates:
        return None
    # The deadline has passed by now, so the slow model checks only the most similar candidate.
    nearest = max(candidates, key=lambda fact: (fact.origin != "cloud", nlp.similarity(memory.text, fact.text)))
    is_near = nlp.similarity(memory.text, nearest.text) > _MIN_SIMILARITY
    return nearest if is_near and is_rewording(memory.text, nearest.text, nlp) else None
