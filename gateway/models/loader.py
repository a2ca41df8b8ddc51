"""Gets the models ready in the background. Until then, and if that fails, Recuerda works by keywords."""

import logging
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

from filelock import FileLock

from gateway.models.meaning import Meaning, load
from gateway.models.runtime import Reranker
from gateway.models.store import CACHE, Role, folder_of

log = logging.getLogger(__name__)

LOAD_WAIT_SECONDS = 8.0

_reranker = lru_cache(maxsize=1)(Reranker)


class Models:
    def __init__(self, embedding: str, entailment: Sequence[str], reranking: Sequence[str] = ()) -> None:
        """Of several models for one job, the first that can be had is used."""
        self._embedding, self._entailment = embedding, entailment
        self._reranking = [name for name in reranking if "off" not in (name, embedding)]
        self._settled = threading.Event()
        self._starting = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self._closed = False
        self.name = folder_of("embedding", embedding).name  # what its vectors are stored under
        self.loaded: Meaning | None = None
        self.state: Literal["idle", "loading", "downloading", "ready", "failed", "off"] = "idle"
        self.problem: str | None = None
        if embedding == "off":
            self.state = "off"
            self._settled.set()

    def get(self) -> Meaning | None:
        """Waits the second or two that loading takes, but never for a download."""
        if self.state == "idle":
            self.start()
        if self.state == "loading":
            self._settled.wait(LOAD_WAIT_SECONDS)
        return self.loaded

    def reranker(self) -> Reranker | None:
        """Only deep recall needs it, so it is loaded on first use, and everything works without it."""
        return _reranker(folder) if (folder := _converted("reranking", self._reranking)) else None

    def wait(self) -> None:
        """Until the models are ready or have failed, however long that takes."""
        if self.state == "idle":
            self.start()
        self._settled.wait()

    def start(self, *, warm: bool = False) -> None:
        """Also tries again after a failure. `warm` loads at once what would otherwise load on first use."""
        with self._starting:
            if self.state in ("idle", "failed"):
                is_local = _converted("embedding", [self._embedding]) and _converted("entailment", self._entailment)
                self.state = "loading" if is_local else "downloading"
                self._settled.clear()
                threading.Thread(target=self._load, args=[warm], name="models", daemon=True).start()

    def obtain_reranker(self) -> None:
        try:
            if self._reranking:
                self._obtain("reranking", self._reranking)
        except (RuntimeError, OSError) as error:
            if not self._closed:
                log.warning("Deep recall is off until a restart: its model could not be had (%s).", error)

    def close(self) -> None:
        self._closed = True
        if self._child:
            self._child.terminate()
        if self.state == "loading":
            self._settled.wait()  # exiting in the middle of native code aborts the process

    def _load(self, warm: bool) -> None:
        is_first_run = self.state == "downloading"
        try:
            embedding = self._obtain("embedding", [self._embedding])
            meaning = load(embedding, self._obtain("entailment", self._entailment, embedding))
            if warm:
                meaning.reader.read("hello")
            self.loaded = meaning
            if is_first_run:
                self.obtain_reranker()
            self.state, self.problem = "ready", None
        except Exception as error:  # noqa: BLE001 - whatever went wrong, keywords carry on
            self.problem = (
                f"The models could not be loaded ({error}). Keyword search and exact matching carry on. "
                f"Check the network and the model settings; if the files are damaged, delete {CACHE}."
            )
            self.state = "failed"
            if not self._closed:
                log.warning("%s", self.problem)
        finally:
            self._settled.set()
        if warm and self.loaded and not is_first_run:
            self.obtain_reranker()

    def _obtain(self, role: Role, names: Sequence[str], *embedding: Path) -> Path:
        reasons = []
        for name in names:
            if not _converted(role, names):
                reasons.append(f"{name}: {self._convert(role, name, *embedding)}")
        if folder := _converted(role, names):
            return folder
        raise RuntimeError("; ".join(reasons))

    def _convert(self, *arguments: str | Path) -> str | None:
        """In a process of its own, so that its memory is given back. Returns why it failed."""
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


def _converted(role: Role, names: Sequence[str]) -> Path | None:
    return next((folder for name in names if (folder := folder_of(role, name)).exists()), None)
