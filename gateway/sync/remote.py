"""Drives one remote layer: the outbox, retries, the hourly comparison, the privacy filter, searches and health.

A layer only stores and searches. Everything that keeps private and forgotten facts out of it is here.
"""

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import wait
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from gateway.access.privacy import may_leave, safe_query
from gateway.base.backoff import Backoff
from gateway.base.errors import StorageError
from gateway.base.inputs import LIMITS, tidy
from gateway.base.results import Status
from gateway.models.loader import Models
from gateway.nlp.secrets.classifier import is_plainly_secret
from gateway.store.jobs import Entry
from gateway.store.store import Store
from gateway.sync.archive_mirror import ArchiveMirror
from gateway.sync.secret_screening import Screening
from layers.capabilities import Batches, Closes, EmbedsFacts, IndexesArchive, ListsNewest, TracksCopies
from layers.contract import Layer, LayerError, LayerTimeoutError, Query, RefusedError
from layers.fact import DEFAULT_SPACE, Fact, Source, new_id
from layers.threads import in_background

log = logging.getLogger(__name__)

T = TypeVar("T")

COMPARE_SECONDS = 3600
RECHECK_SECONDS = 30  # after a failure: a save that timed out may still arrive, as a second copy
PING_SECONDS, PROBE_SECONDS = 5, 15


class RemoteSync:
    """Keeps one remote layer up to date in the background, so that it never delays a save, and searches it.

    Each kind of call has its own backoff, so that a failing save does not hold up a deletion or a search.
    """

    def __init__(self, name: str, layer: Layer, store: Store, models: Models, screening: Screening) -> None:
        self.name, self.layer = name, layer
        self._store, self._models, self._screening = store, models, screening
        self._backoffs = {kind: Backoff(RECHECK_SECONDS) for kind in ("put", "remove", "list", "archive")}
        self._comparisons = Backoff(RECHECK_SECONDS)  # a comparison can also fail after its calls, in a local layer
        self._backoffs["search"] = Backoff(RECHECK_SECONDS, shortest=10, tolerated=2)
        self._compare_at = 0.0
        self._compared: tuple[int, bool] | None = None  # the `_local_state` at the last comparison
        self._closed = threading.Event()
        self.mirror: ArchiveMirror | None = None
        if isinstance(layer, IndexesArchive):
            self.mirror = ArchiveMirror(name, layer.archive, store, self._call)

    def search(self, query: Query) -> Sequence[Fact]:
        """Searches with the words that reveal no private fact."""
        nlp = self._models.loaded
        if not (text := safe_query(query.text, self._store.private(), nlp)):
            return []
        vector = nlp.encoder.encode(text) if nlp.available and query.vector is not None else None
        safe = replace(query, text=text, vector=vector, deleted_ids=self._store.tombstones.gone_ids)
        return self._call("search", lambda: [*self.layer.search(safe)], query.timeout)

    def newest(self, space: str | None, timeout: float) -> Sequence[Fact]:
        if isinstance(self.layer, ListsNewest):
            return self._call("search", partial(self.layer.newest, space, timeout), timeout)
        return []

    def status(self, fact: Fact, *, is_just_saved: bool = False) -> Status:
        """Returns "ok" if the layer has the fact, "queued" if a change is waiting, and "off" if it is withheld."""
        if isinstance(self.layer, TracksCopies):
            with suppress(Exception):  # a plugin may raise anything, and the save has been made
                if fact.private:
                    return "queued" if fact.id in self.layer.held_ids() else "off"
                return "ok" if self.layer.holds(self._outgoing(fact)) else "queued"
        if not (is_just_saved or may_leave(fact)):
            return "off"
        with suppress(LayerError):
            return "queued" if is_just_saved or fact.id in self._queued() else "ok"
        return "queued"

    def backlog(self) -> int:
        with suppress(LayerError):
            return len(self._queued()) + (self.mirror.backlog(self._models.name) if self.mirror else 0)
        return 0

    def problem(self) -> str | None:
        kinds = self._backoffs if self.backlog() else ("list", "search")
        try:
            return next(filter(None, (self._backoffs[kind].problem for kind in kinds)), None) or self.layer.health()
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            return str(self._as_layer_error(error))

    def probe(self) -> str:
        """Searches, and retries whatever failed, so that `recuerda doctor` does not report a failure that is over."""
        self._ping(PROBE_SECONDS)
        with suppress(OSError), self._lock(PROBE_SECONDS):
            for backoff in (*self._backoffs.values(), self._comparisons):
                backoff.succeeded()
            self.run()
        if problem := self.problem():
            raise LayerError(problem)
        return f"It answered a search; {self.backlog():,} changes wait to be sent."

    def run(self) -> None:
        """Does whatever is due, unless another thread or process is doing so."""
        with suppress(OSError), self._lock():
            self.send()
            if self._backoffs["search"].problem and self._backoffs["search"].due:
                with suppress(LayerError):  # so that the status recovers before the owner's next search
                    self._ping(PING_SECONDS)
            if self._is_comparison_due():
                with suppress(LayerError, StorageError):
                    self._compare()
                self.send()
            may_mirror = self._backoffs["archive"].due and not self._closed.is_set()
            if self.mirror and may_mirror and (nlp := self._models.loaded).available:
                try:
                    self.mirror.send(nlp)
                except LayerError:
                    self._compare_soon()

    def run_within(self, seconds: float) -> None:
        """Like `run`, but gives up waiting after `seconds`, and reports that as the layer's problem."""
        if wait([in_background(self.run)], seconds).not_done:
            self._backoffs["list"].failed(f"{self.name.capitalize()} did not answer within {seconds:g} seconds.")

    def flush(self) -> None:
        """For a short-lived process: sends the outbox, and does the rest only if the layer is known to be behind."""
        self.send()
        if isinstance(self.layer, TracksCopies):
            is_behind = not self.backlog() and not all(map(self.layer.holds, self._wanted()))
        else:
            is_behind = bool(self.backlog())
        if is_behind:
            self.run()

    def send(self) -> None:
        """Sends the outbox in order. A failing save blocks later saves, but never a deletion."""
        size = self.layer.batch_size if isinstance(self.layer, Batches) else 1
        is_prepared = not isinstance(self.layer, EmbedsFacts) or self._compared == self._local_state()
        with suppress(LayerError, OSError), self._lock():
            may_put, may_remove = is_prepared and self._backoffs["put"].due, self._backoffs["remove"].due
            waiting = self._store.outbox.waiting(self.name) if may_put or may_remove else []
            for batch in (waiting[start : start + size] for start in range(0, len(waiting), size)):
                if self._closed.is_set() or not (may_put or may_remove):
                    return
                known = self._store.get(ids := {entry.item_id for entry in batch})
                wanted = {key: fact for key, fact in known.items() if may_leave(fact)}
                if may_remove and (unwanted := ids - wanted.keys()):
                    may_remove = self._remove(batch, unwanted, known)
                if may_put and wanted:
                    may_put = self._put(batch, wanted.values())

    def delete_everything(self) -> None:
        """Deletes the home's facts from the layer, and sends it no more. Raises LayerError if it must be repeated."""
        self._closed.set()
        with self._lock(-1):
            listed = self._call("list", partial(self._list, {fact.space for fact in self._store.everything().values()}))
            held = self.layer.held_ids() if isinstance(self.layer, TracksCopies) else ()
            self._call("remove", partial(self.layer.remove, [*{*listed, *held}]))
            if isinstance(self.layer, IndexesArchive):
                self._call("archive", partial(self.layer.archive.reset, 1))

    def close(self) -> None:
        self._closed.set()
        if isinstance(self.layer, Closes):
            with suppress(Exception):  # the local layers must still be closed
                self.layer.close()

    def _lock(self, timeout: float = 0) -> AbstractContextManager[object]:
        return self._store.job_lock(f"layer-{self.name}", timeout)

    def _put(self, batch: Sequence[Entry], facts: Collection[Fact]) -> bool:
        """Sends those facts that pass the last check for secrets. Returns whether all of them were dealt with."""
        cleared = [self._outgoing(fact) for fact in facts if self._screening.may_send(fact)]
        new = [fact for fact in cleared if not (isinstance(self.layer, TracksCopies) and self.layer.holds(fact))]
        if new and not self._deliver("put", partial(self.layer.put, new)):
            return False
        self._dequeue(batch, {fact.id for fact in cleared})
        return len(cleared) == len(facts)

    def _remove(self, batch: Sequence[Entry], ids: Collection[str], known: dict[str, Fact]) -> bool:
        gone = [key for key in ids if self._must_delete(key, known.get(key))]
        if gone and not self._deliver("remove", partial(self.layer.remove, gone)):
            return False
        self._dequeue(batch, ids)
        return True

    def _deliver(self, kind: str, change: Callable[[], None]) -> bool:
        """Makes a change in the layer. Returns False if it must be tried again."""
        try:
            self._call(kind, change)
        except RefusedError as error:
            log.warning("%s The next comparison tries again.", error)
            self._backoffs[kind].succeeded()
        except LayerError:
            self._compare_soon()
            return False
        if kind == "put":
            self._backoffs["search"].retry_now()
        return True

    def _dequeue(self, batch: Sequence[Entry], ids: Collection[str]) -> None:
        with self._store.transaction():
            for entry in batch:
                if entry.item_id in ids:
                    self._store.outbox.done(entry)

    def _compare_soon(self) -> None:
        """A failure may mean that the layer lost something."""
        self._compare_at = min(self._compare_at, time.monotonic() + RECHECK_SECONDS)

    def _is_comparison_due(self) -> bool:
        if isinstance(self.layer, EmbedsFacts) and not (self._models.loaded.available or self._models.state == "off"):
            return False  # its facts would be stored with no vector
        is_due = time.monotonic() >= self._compare_at or self._compared != self._local_state()
        may_retry = self._backoffs["list"].due and self._comparisons.due
        return is_due and may_retry and not (self._closed.is_set() or self._is_local_layer_down())

    def _is_local_layer_down(self) -> bool:
        """Without both local layers, nobody can tell which facts are lost."""
        return bool(self._store.facts.health() or self._store.markdown.health())

    def _local_state(self) -> tuple[int, bool]:
        """Changes when the database may have been replaced, or when vectors that the layer needs become available."""
        return self._store.generation, isinstance(self.layer, EmbedsFacts) and self._models.loaded.available

    def _compare(self) -> None:
        """Compares the layer with the store: restores what only the layer has, and queues whatever differs."""
        layer, nlp, state = self.layer, self._models.loaded, self._local_state()
        listed = self._call("list", partial(self._list, {fact.space for fact in self._current()}))
        self._backoffs["search"].retry_now()
        try:
            self._restore_lost(listed.values())
            if isinstance(layer, EmbedsFacts):
                encode = nlp.encoder.encode if nlp.available else None
                was_emptied = self._call("list", partial(layer.prepare, self._models.name, encode))
                listed = {} if was_emptied else listed
            self._queue_differences(listed)
            if self.mirror:
                self.mirror.compare()
        except (LayerError, StorageError):
            self._comparisons.failed()
            raise
        self._comparisons.succeeded()
        self._compare_at, self._compared = time.monotonic() + COMPARE_SECONDS, state

    def _list(self, spaces: set[str]) -> dict[str, Fact]:
        """Lists the layer's facts. It may not know all its spaces, so it is also asked for each that is missing."""
        facts = [*self.layer.list()]
        for space in sorted(spaces - {fact.space for fact in facts}):
            facts += self.layer.list(space)
        return {fact.id: fact for fact in facts}

    def _restore_lost(self, listed: Collection[Fact]) -> None:
        store, lost = self._store, []
        with store.lock():
            if self._is_local_layer_down():
                raise LayerError("A local layer is down.")
            known = store.get({fact.id for fact in listed})
            for fact in (replace(each, text=tidy(each.text)) for each in listed if each.id not in known):
                if store.tombstones.is_gone(fact.id) or not 0 < len(fact.text) <= LIMITS["fact"]:
                    continue
                if not store.sharing.may_write(fact.space):
                    continue
                if fact.accepted or not store.tombstones.forgotten_at(fact.text, fact.space):
                    source = Source(self.name, fact.text, fact.said_at)
                    lost.append(replace(fact, private=is_plainly_secret(fact.text), sources=(source,)))
            if lost:
                store.commit(lost)

    def _queue_differences(self, listed: dict[str, Fact]) -> None:
        tracker = self.layer if isinstance(self.layer, TracksCopies) else None
        with self._store.lock():
            held, known, queued = tracker.held_ids() if tracker else listed, self._store.everything(), self._queued()
            surplus = [key for key in held if self._must_delete(key, known.get(key))]
            lacking = [f.id for f in self._wanted() if not (tracker.holds(f) if tracker else listed.get(f.id) == f)]
            self._store.outbox.add(self.name, [key for key in surplus + lacking if key not in queued])

    def _wanted(self) -> list[Fact]:
        """Returns the facts that the layer should have, oldest first."""
        return sorted(map(self._outgoing, filter(may_leave, self._current())), key=lambda fact: fact.said_at)

    def _current(self) -> list[Fact]:
        return [fact for fact in self._store.everything().values() if fact.current]

    def _outgoing(self, fact: Fact) -> Fact:
        """Returns the fact as the layer gets it. Sources are left out, since they may say more than the fact does."""
        fact = replace(fact, sources=(), unchecked=False, held=False)
        return fact if isinstance(self.layer, TracksCopies) else replace(fact, doubts=None)

    def _must_delete(self, fact_id: str, fact: Fact | None) -> bool:
        """The copy of an unknown fact is kept, since it may be the last one."""
        return not may_leave(fact) if fact else self._store.tombstones.is_gone(fact_id)

    def _queued(self) -> set[str]:
        return {entry.item_id for entry in self._store.outbox.waiting(self.name)}

    def _ping(self, timeout: float) -> None:
        """Searches even if searches are paused."""
        if (backoff := self._backoffs["search"]).problem:
            backoff.failed(backoff.problem)  # keeps the owner's searches paused until this one is answered
        query = Query(f"ping {new_id()}", DEFAULT_SPACE, timeout=timeout)  # a new text, which no cache can answer
        self._attempt(backoff, partial(self.layer.search, query), timeout)

    def _call(self, kind: str, call: Callable[[], T], timeout: float | None = None) -> T:
        """Calls the layer, unless calls of this kind are paused."""
        if not self._backoffs[kind].due:
            raise LayerError(f"Calls to {self.name.capitalize()} are paused after repeated failures.")
        return self._attempt(self._backoffs[kind], call, timeout)

    def _attempt(self, backoff: Backoff, call: Callable[[], T], timeout: float | None) -> T:
        """Calls the layer and records the outcome. Raises only LayerError."""
        try:
            if wait([answer := in_background(call)], timeout).not_done:
                raise LayerTimeoutError(f"{self.name.capitalize()} did not answer in time.")
            result = answer.result()
        except Exception as cause:  # noqa: BLE001 - a plugin may raise anything
            error = self._as_layer_error(cause)
            backoff.failed(str(error), error.retry_after)
            raise error from None
        backoff.succeeded()
        return result

    def _as_layer_error(self, error: Exception) -> LayerError:
        """Leaves out the message of an unexpected error, which may quote a fact."""
        if isinstance(error, LayerError):
            return error
        log.debug("The %s layer failed unexpectedly", self.name, exc_info=error)
        return LayerError(f"The {self.name} layer failed ({type(error).__name__}). Check its service and settings.")
