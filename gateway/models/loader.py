"""Downloads and loads the models in the background. If that fails, Recuerda works by keywords."""

import logging
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Literal

from filelock import FileLock

from gateway.base.errors import RecuerdaError
from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.cache import BUILT_IN, CACHE, folder_of, vector_name
from gateway.models.loaded import NO_MODELS, LoadedModels, load
from gateway.models.rerankers import Reranker, load_reranker
from layers.threads import in_background

log = logging.getLogger(__name__)

LOAD_WAIT_SECONDS = 8.0


class Models:
    """The models of one process, and the state of their loading."""

    def __init__(self, embedding: str, reranking: Sequence[str] = ()) -> None:
        """Of several rerankers, the first that can be loaded is used."""
        self._embedding = embedding
        self._reranking = [name for name in reranking if "off" not in (name, embedding)]
        self._reranker: Future[Reranker | None] | None = None
        self._finished = threading.Event()
        self._starting = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._closed = False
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

    def wait(self, seconds: float | None = None) -> bool:
        """Blocks until the models are ready or have failed. Returns False if the seconds ran out first."""
        if self.state == "idle":
            self.start()
        return self._finished.wait(seconds)

    def start(self, *, warm: bool = False) -> None:
        """Starts loading, or retries after a failure. `warm` also loads the reader, which a search does not need."""
        with self._starting:
            if self.state in ("idle", "failed"):
                self.state = "loading" if folder_of(EMBEDDING_MODEL).exists() else "downloading"
                self._finished.clear()
                threading.Thread(target=self._load, args=[warm], name="models", daemon=True).start()

    def reranker(self, *, wait: bool = False) -> Reranker | None:
        """The reranker, or None if there is none yet. The first use downloads it; `wait` waits for that."""
        with self._starting:
            self._reranker = self._reranker or in_background(self._load_reranker)
        is_local = all(name in BUILT_IN and folder_of(name).exists() for name in self._reranking[:1])
        return self._reranker.result() if wait or is_local or self._reranker.done() else None

    def in_use(self) -> dict[str, str]:
        """The name of the model that does each job."""
        if not self.loaded.available:
            return {}
        names = {"embedding": self._embedding, "entailment": EMBEDDING_MODEL}
        reranker = self._reranker.result() if self._reranker and self._reranker.done() else None
        return names | ({"reranking": reranker.name} if reranker else {})

    def close(self) -> None:
        self._closed = True
        if self._child:
            self._child.terminate()
        if self.state == "loading":
            self._finished.wait()  # exiting in the middle of native code aborts the process

    def _load(self, warm: bool) -> None:
        try:
            self._obtain(EMBEDDING_MODEL)
            loaded = load(self._embedding)
            if warm:
                loaded.reader.read("hello")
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

    def _load_reranker(self) -> Reranker | None:
        for name in self._reranking:
            try:
                if name in BUILT_IN:
                    self._obtain(name)
                return load_reranker(name)
            except Exception as error:  # noqa: BLE001 - the search works without a reranker
                if not self._closed:
                    log.warning("The reranker %s could not be loaded, and is tried again after a restart: %s", name, error)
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
            raise RuntimeError(f"{model}: {reason or 'its conversion was stopped, perhaps for lack of memory'}")
