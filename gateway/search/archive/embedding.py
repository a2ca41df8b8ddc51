"""Embeds messages in the background, and switches to a new embedding version with no gap in search."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from gateway.base.backoff import Backoff
from gateway.base.errors import RecuerdaError
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.search.archive.passages import CHUNKING, PASSAGE_TOKENS, passages
from gateway.store.embedding_versions import EmbeddingVersion, packed
from gateway.store.store import Store
from layers.contract import LayerError

BATCH = 32
FOREGROUND_WAIT_SECONDS = 0.2  # the longest wait per passage, so that a busy server still clears its backlog


class Foreground:
    """Counts the requests that someone is waiting for, so that background jobs can yield to them."""

    def __init__(self) -> None:
        self._changed, self._under_way = threading.Condition(), 0

    @contextmanager
    def working(self) -> Iterator[None]:
        self._add(1)
        try:
            yield
        finally:
            self._add(-1)

    def wait_for_foreground(self) -> None:
        """Waits until no foreground work is running, for at most FOREGROUND_WAIT_SECONDS."""
        with self._changed:
            self._changed.wait_for(lambda: not self._under_way, FOREGROUND_WAIT_SECONDS)

    def _add(self, change: int) -> None:
        with self._changed:
            self._under_way += change
            self._changed.notify_all()


class Embedder:
    """Embeds the messages that have no vectors. It takes a snapshot before it starts on a new embedding version."""

    foreground = Foreground()  # one for all members, since they share the processor

    def __init__(self, store: Store, models: Models, take_snapshot: Callable[[], object]) -> None:
        self._store, self._models, self._take_snapshot = store, models, take_snapshot
        self._versions = store.embedding_versions
        self._open_lock, self._backoff = threading.Lock(), Backoff()

    @property
    def problem(self) -> str | None:
        return self._backoff.problem

    def pending(self) -> int:
        with suppress(LayerError):
            if self._models.state != "off":
                return self._versions.count_waiting(self._target())
        return 0

    def is_rebuilding(self) -> bool:
        return (target := self._target()) is not None and not target.is_live

    def rebuild(self) -> None:
        self._versions.open(self._models.name, CHUNKING)

    def work(self, seconds: float) -> bool:
        """Embeds messages for about `seconds`. Returns whether more work is ready."""
        deadline, nlp = time.monotonic() + seconds, self._models.loaded
        with suppress(LayerError):
            while nlp.available and self._step(nlp, deadline):
                if time.monotonic() > deadline:
                    return True
        return False

    def _target(self) -> EmbeddingVersion | None:
        """Returns the newest version that was made with today's model and passage splitting."""
        fitting = [
            each for each in self._versions.all() if (each.model, each.chunking) == (self._models.name, CHUNKING)
        ]
        return fitting[-1] if fitting else None

    def _step(self, nlp: LoadedModels, deadline: float) -> bool:
        if (target := self._target()) is None:
            return self._open()
        if target != self._versions.all()[-1]:  # the model was changed, and changed back
            self._versions.abandon()
        for version in (each for each in self._versions.all() if each.model == nlp.name):
            embedded = []
            for each in self._versions.waiting(version, BATCH):
                embedded.append((each, self._vectors(each.text, nlp)))
                if time.monotonic() > deadline:
                    break
            if embedded:
                self._versions.fill(embedded)
                return True
        return not (target.is_live or self._versions.switch_to(target))

    def _open(self) -> bool:
        with self._open_lock:
            if self._target() is None and self._backoff.due:
                try:
                    if self._versions.all() and self._store.archive.count():
                        self._take_snapshot()
                except RecuerdaError as error:
                    self._backoff.failed(f"The archive waits to be embedded again. {error}", at_least=60)
                    return False
                self._backoff.succeeded()
                self.rebuild()
        return self._target() is not None

    def _vectors(self, text: str, nlp: LoadedModels) -> bytes:
        encoder, vectors = nlp.encoder, []
        for passage in passages(text, encoder.count_tokens, min(PASSAGE_TOKENS, encoder.most_tokens)):
            self.foreground.wait_for_foreground()
            vectors.append(encoder.encode_once(passage))
        return packed(np.stack(vectors)) if vectors else b""
