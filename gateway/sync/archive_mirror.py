"""Mirrors the archive's vectors to a remote layer, which then does the vector search."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Protocol, TypeVar

from gateway.access.privacy import may_send
from gateway.models.loaded import LoadedModels
from gateway.nlp.secrets.classifier import VERSION
from gateway.store.embedding_versions import EmbeddingVersion, unpacked
from gateway.store.store import Store
from layers.capabilities import ArchiveIndex
from layers.contract import LayerError, Vector
from layers.fact import DEFAULT_SPACE, digest

T = TypeVar("T")

BATCH, NEAREST, MAX_UNSENT = 200, 300, 2_000
WORK_SECONDS = 2


class Caller(Protocol):
    """Calls the remote layer, and records the outcome for its health."""

    def __call__(self, kind: str, call: Callable[[], T], timeout: float | None = None) -> T: ...


@dataclass
class Progress:
    """How much of one embedding version the layer has."""

    version: int
    model: str
    private: str = ""  # a digest of the private facts that the messages were checked against
    sent: int = 0  # the last change that was sent
    withheld: list[int] = field(default_factory=list)  # messages that would reveal something private


class ArchiveMirror:
    """Sends the vectors of the messages that reveal nothing private, and keeps its progress in a checkpoint."""

    def __init__(self, name: str, index: ArchiveIndex, store: Store, call: Caller) -> None:
        self._name, self._index, self._store, self._call = name, index, store, call
        self._versions = store.embedding_versions

    def shortlist(
        self, version: EmbeddingVersion, vector: Vector, space: str | None, timeout: float
    ) -> list[int] | None:
        """Returns the numbers of the nearest messages and of those the layer lacks. None if it is down or behind."""
        if progress := self._progress(version):
            unsent = self._versions.changed_since(version, progress.sent, MAX_UNSENT)
            with suppress(LayerError):
                if len(unsent) < MAX_UNSENT:
                    nearest = self._call("search", partial(self._index.nearest, vector, space, NEAREST), timeout)
                    return [*nearest, *unsent, *progress.withheld]
        return None

    def backlog(self, model: str) -> int:
        if not (version := self._versions.serving(model)):
            return 0
        progress = self._progress(version)
        return len(self._versions.changed_since(version, progress.sent if progress else 0))

    def send(self, nlp: LoadedModels) -> None:
        """Sends changes for a few seconds at most."""
        deadline = time.monotonic() + WORK_SECONDS
        while self._send_batch(nlp) and time.monotonic() < deadline:
            pass

    def compare(self) -> None:
        """Starts again if the layer's count differs from the local one, as after either is restored."""
        count = self._call("list", self._index.count)
        for version in self._versions.all():
            if progress := self._progress(version):
                expected = self._versions.count_embedded(version) - len(progress.withheld)
                if count is None or abs(expected - count) > self.backlog(version.model):
                    self._store.checkpoints.drop(self._name)

    def _send_batch(self, nlp: LoadedModels) -> bool:
        """Returns whether there was anything to send."""
        if not (version := self._versions.serving(nlp.name)):
            return False
        width, private = len(nlp.encoder.encode("width")), self._store.private()
        if (progress := self._progress(version)) is None:
            self._call("archive", partial(self._index.reset, width))
        checked = digest(" ".join([VERSION, *sorted(fact.id for fact in private)]))
        if progress is None or progress.private != checked:
            self._save_progress(progress := Progress(version.number, version.model, checked))
        if not (changes := next(self._versions.changes(version, progress.sent, BATCH), None)):
            return False
        blobs = {number: blob for _, number, blob in changes}
        messages = self._store.archive.numbered([number for number, blob in blobs.items() if blob])
        sendable = {
            number: (message.space or DEFAULT_SPACE, unpacked(blobs[number] or b"", width))
            for number, message in messages.items()
            if may_send(message, private, nlp)
        }
        if unwanted := [*blobs.keys() - sendable.keys()]:
            self._call("archive", partial(self._index.remove, unwanted))
        if sendable:
            self._call("archive", partial(self._index.put, sendable))
        progress.withheld = sorted({*progress.withheld} - blobs.keys() | messages.keys() - sendable.keys())
        progress.sent = changes[-1][0]
        self._save_progress(progress)
        return True

    def _progress(self, version: EmbeddingVersion) -> Progress | None:
        progress = Progress(**json.loads(stored)) if (stored := self._store.checkpoints.get(self._name)) else None
        return progress if progress and (progress.version, progress.model) == (version.number, version.model) else None

    def _save_progress(self, progress: Progress) -> None:
        self._store.checkpoints.put(self._name, json.dumps(asdict(progress)))
