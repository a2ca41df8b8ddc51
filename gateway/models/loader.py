"""Downloads and loads the models in the background. Until then, and if that fails, Recuerda works by keywords."""

import logging
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from filelock import FileLock

from gateway.models.cache import CACHE, Role, first_converted, folder_of
from gateway.models.loaded import NO_MODELS, LoadedModels, load
from gateway.models.runtime import Reranker

log = logging.getLogger(__name__)

LOAD_WAIT_SECONDS = 8.0

_reranker = lru_cache(maxsize=1)(Reranker)


class Models:
    def __init__(self, embedding: str, entailment: Sequence[str], reranking: Sequence[str] = ()) -> None:
        """Where several models are given for a role, the first that is available is used."""
        self._embedding, self._entailment = embedding, entailment
        self._reranking = [name for name in reranking if "off" not in (name, embedding)]
        self._finished = threading.Event()
        self._starting = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._closed = False
        self._failures: dict[str, str | None] = {}  # why a model is unavailable, by its name
        self.name = folder_of("embedding", embedding).name  # the name that vectors are stored under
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

    def reranker(self) -> Reranker | None:
        """The reranker, or None if there is none. Only deep recall uses it, so it is loaded on first use."""
        name = first_converted("reranking", self._reranking)
        return _reranker(folder_of("reranking", name)) if name else None

    def wait(self) -> None:
        """Blocks until the models are ready or have failed, however long that takes."""
        if self.state == "idle":
            self.start()
        self._finished.wait()

    def start(self, *, warm: bool = False) -> None:
        """Starts loading, or retries after a failure. `warm` also loads the reader and fetches missing models."""
        with self._starting:
            if self.state in ("idle", "failed"):
                has_reader = first_converted("entailment", self._entailment)
                is_local = has_reader and first_converted("embedding", [self._embedding])
                self.state = "loading" if is_local else "downloading"
                self._finished.clear()
                threading.Thread(target=self._load, args=[warm], name="models", daemon=True).start()

    def obtain_preferred(self) -> None:
        """Fetches each model that is missing or has a stand-in, and switches to a better reader once it is ready."""
        if not self.loaded.available:
            return
        with suppress(RuntimeError, OSError):  # the stand-in stays in use
            reader = self._obtain("entailment", self._entailment, folder_of("embedding", self._embedding))
            if reader != self.loaded.reader_folder:
                self.loaded = replace(self.loaded, reader_folder=reader)
        self._obtain_reranker()

    def in_use(self) -> dict[Role, str]:
        """The name of the model that does each job."""
        if not self.loaded.available:
            return {}
        reader = next(name for name in self._entailment if folder_of("entailment", name) == self.loaded.reader_folder)
        names: dict[Role, str] = {"embedding": self._embedding, "entailment": reader}
        return names | ({"reranking": name} if (name := first_converted("reranking", self._reranking)) else {})

    def stand_in_warning(self) -> str | None:
        reader, preferred = self.in_use().get("entailment"), next(iter(self._entailment), "")
        if reader in (None, preferred):
            return None
        reason = f" ({self._failures[preferred]})" if preferred in self._failures else ""
        return (
            f"Messages are read by {reader}, a stand-in, because {preferred} could not be downloaded or "
            f"converted{reason}. The server tries again at each start: check the network, and restart it."
        )

    def close(self) -> None:
        self._closed = True
        if self._child:
            self._child.terminate()
        if self.state == "loading":
            self._finished.wait()  # exiting in the middle of native code aborts the process

    def _load(self, warm: bool) -> None:
        is_first_run = self.state == "downloading"
        try:
            embedding = self._obtain("embedding", [self._embedding])
            converted = None if is_first_run else first_converted("entailment", self._entailment)
            loaded = load(
                embedding, self._obtain("entailment", [converted] if converted else self._entailment, embedding)
            )
            if warm:
                loaded.reader.read("hello")
            self.loaded = loaded
            if is_first_run:
                self._obtain_reranker()
            self.state, self.problem = "ready", None
        except Exception as error:  # noqa: BLE001 - whatever went wrong, keyword search still works
            self.problem = (
                f"The models could not be loaded ({error}). Keyword search and exact matching carry on. "
                f"Check the network and the model settings; if the files are damaged, delete {CACHE}."
            )
            self.state = "failed"
            if not self._closed:
                log.warning("%s", self.problem)
        finally:
            self._finished.set()
        if warm and self.loaded.available and not is_first_run:
            self.obtain_preferred()
        if warm and not self._closed and (warning := self.stand_in_warning()):
            log.warning("%s", warning)

    def _obtain_reranker(self) -> None:
        try:
            if self._reranking:
                self._obtain("reranking", self._reranking)
        except (RuntimeError, OSError) as error:
            if not self._closed:
                log.warning("Deep recall is off until a restart: its model could not be had (%s).", error)

    def _obtain(self, role: Role, names: Sequence[str], *embedding: Path) -> Path:
        """The folder of the first model that is converted already, or can be now."""
        for name in names:
            if not (folder := folder_of(role, name)).exists():
                self._failures[name] = self._convert(role, name, *embedding)
            if folder.exists():
                return folder
        raise RuntimeError("; ".join(f"{name}: {self._failures[name]}" for name in names))

    def _convert(self, *arguments: str | Path) -> str | None:
        """Converts a model in a subprocess, so that the memory is freed. Returns the reason for a failure, or None."""
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE / "busy.lock"):
            if self._closed:
                return "stopped"
            for leftover in CACHE.glob("*.partial-*"):
                shutil.rmtree(leftover)
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "gateway.models.convert", *arguments],
                env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
            )
            reason = self._child.communicate()[0].strip()
            return (reason or "it was stopped, perhaps for lack of memory") if self._child.returncode else None
