"""Downloads and loads the models in the background. If that fails, Recuerda works by keywords."""

import logging
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import takewhile
from typing import Literal

from filelock import FileLock

from gateway.base.errors import RecuerdaError
from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.cache import BUILT_IN, CACHE, adapter_of, folder_of, vector_name
from gateway.models.loaded import NO_MODELS, LoadedModels, load
from gateway.models.rerankers import Reranker, load_reranker
from layers.threads import in_background

log = logging.getLogger(__name__)

LOAD_WAIT_SECONDS, RERANKER_WAIT_SECONDS = 8.0, 20.0


class Models:
    """The models of one process, and the state of their loading."""

    def __init__(self, embedding: str, entailment: Sequence[str] = (), reranking: Sequence[str] = ()) -> None:
        """Of several models for one job, the first that can be had is used. The small reader needs no model."""
        self._embedding = embedding
        self._entailment = [*takewhile(lambda name: name != "off", entailment)]
        self._reranking = [name for name in reranking if "off" not in (name, embedding)]
        self._reranker: Future[Reranker | None] | None = None
        self._reranker_due = 0.0
        self._finished = threading.Event()
        self._starting = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._closed = False
        self._failures: dict[str, str] = {}  # why an entailment model is not in use, by its name
        self.name = vector_name(embedding)
        self.loaded: LoadedModels = NO_MODELS
        self.state: Literal["idle", "loading", "downloading", "ready", "failed", "off"] = "idle"
        self.problem: str | None = None
        if embedding == "off":
            self.state = "off"
            self._finished.set()

    def get(self) -> LoadedModels:
        """The models, or `NO_MODELS` if they are not ready. Waits briefly for loading, but never for a download."""
        if self.state == "idle":
            self.start()
        if self.state == "loading":
            self._finished.wait(LOAD_WAIT_SECONDS)
        return self.loaded

    def wait(self, seconds: float | None = None) -> None:
        """Blocks until the models are ready or have failed, or the seconds have passed."""
        if self.state == "idle":
            self.start()
        self._finished.wait(seconds)

    def start(self, *, warm: bool = False) -> None:
        """Starts loading, or retries after a failure. `warm` loads all that a message needs, and fetches a reader."""
        with self._starting:
            if self.state in ("idle", "failed"):
                lacks_a_reader = warm and self._entailment and not self._converted_reader()
                self.state = "loading" if folder_of(EMBEDDING_MODEL).exists() and not lacks_a_reader else "downloading"
                self._finished.clear()
                threading.Thread(target=self._load, args=[warm], name="models", daemon=True).start()

    def reranker(self, *, wait: bool = False) -> Reranker | None:
        """The reranker, or None. The first use downloads it, and waits briefly or, with `wait`, to the end."""
        with self._starting:
            if self._reranker is None:
                self._reranker = in_background(self._load_reranker)
                self._reranker_due = time.monotonic() + RERANKER_WAIT_SECONDS
        with suppress(TimeoutError):
            return self._reranker.result(None if wait else max(0, self._reranker_due - time.monotonic()))
        return None

    def in_use(self) -> dict[str, str]:
        """The name of the model that does each job."""
        if not self.loaded.available:
            return {}
        names = {"embedding": self._embedding, "entailment": self.loaded.entailment or "the small reader"}
        reranker = self._reranker.result() if self._reranker and self._reranker.done() else None
        return names | ({"reranking": reranker.name} if reranker else {})

    def stand_in_warning(self) -> str | None:
        """Says why the preferred reader is not in use, if it is not."""
        if not (self.loaded.available and self._entailment) or self.loaded.entailment == self._entailment[0]:
            return None
        preferred, reader = self._entailment[0], self.in_use()["entailment"]
        reason = self._failures.get(preferred, "it has not been downloaded; the server tries at each start")
        return f"Messages are read by {reader}, a less accurate stand-in for {preferred}: {reason}."

    def fetch_reader(self) -> None:
        """Downloads the first entailment model that can be had, and switches to it."""
        for name in self._entailment:
            if not adapter_of(name).exists():
                self._failures[name] = "Recuerda has no weights for that model. Remove RECUERDA_ENTAILMENT_MODEL"
                continue
            try:
                self._obtain(name)
                break
            except (RuntimeError, OSError) as error:
                self._failures[name] = (
                    f"it could not be downloaded ({error}). Check the network, and restart the server"
                )
        self.loaded = load(self._embedding, self._converted_reader())

    def close(self) -> None:
        self._closed = True
        if self._child:
            self._child.terminate()
        if self.state == "loading":
            self._finished.wait()  # exiting in the middle of native code aborts the process

    def _converted_reader(self) -> str | None:
        return next((name for name in self._entailment if adapter_of(name).exists() and folder_of(name).exists()), None)

    def _load(self, warm: bool) -> None:
        is_first_run = self.state == "downloading"
        try:
            self._obtain(EMBEDDING_MODEL)
            if is_first_run:
                self.fetch_reader()
            loaded = load(self._embedding, self._converted_reader())
            if warm:
                loaded.tagger.tag("hello")
                loaded.reader.read("hello", "hola")
            self.loaded, self.state, self.problem = loaded, "ready", None
        except Exception as error:  # noqa: BLE001 - whatever went wrong, keyword search still works
            remedy = f"Check the network and the model settings; if the files are damaged, delete {CACHE}."
            reason = str(error) if isinstance(error, RecuerdaError) else f"The cause: {error}. {remedy}"
            self.problem = f"The models could not be loaded. {reason} Keyword search and exact matching carry on."
            self.state = "failed"
            if not self._closed:
                log.warning("%s", self.problem)
        finally:
            self._finished.set()
        if warm and not is_first_run and self.stand_in_warning():
            self.fetch_reader()
        if warm and not self._closed and (warning := self.stand_in_warning()):
            log.warning("%s", warning)

    def _load_reranker(self) -> Reranker | None:
        for name in self._reranking:
            try:
                if name in BUILT_IN:
                    self._obtain(name)
                return load_reranker(name)
            except Exception as error:  # noqa: BLE001 - the search works without a reranker
                if not self._closed:
                    log.warning(
                        "The reranker %s could not be loaded, and is tried again after a restart: %s", name, error
                    )
        return None

    def _obtain(self, model: str) -> None:
        """Downloads and converts a built-in model if needed, in a subprocess, so that the memory is freed."""
        if folder_of(model).exists():
            return
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE / "busy.lock"):
            if folder_of(model).exists() or self._closed:
                return
            for leftover in CACHE.glob("partial-*"):
                shutil.rmtree(leftover)
            command = [sys.executable, "-P", "-m", "gateway.models.convert", model]
            self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
            reason = self._child.communicate()[0].strip()
        if not folder_of(model).exists():
            raise RuntimeError(reason or "the conversion was stopped, perhaps for lack of memory")
