"""Gets the models ready in the background. Until then, and if that fails, Recuerda works by keywords."""

import logging
import os
import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from filelock import FileLock

from gateway.models import runtime
from gateway.models.runtime import Meaning
from layers.fact import digest

log = logging.getLogger(__name__)

CONVERSION = 1  # raise it when converted files change: they are then made again, and so are the vectors
LOAD_WAIT_SECONDS = 8.0


class Models:
    def __init__(self, embedding: str, entailment: Sequence[str]) -> None:
        """Of the entailment models, the first that can be had is used."""
        self._choices = {"embedding": [embedding], "entailment": entailment}
        self._meaning: Meaning | None = None
        self._settled = threading.Event()
        self._starting = threading.Lock()
        self._converter: subprocess.Popen[str] | None = None
        self._closed = False
        self.state: Literal["idle", "loading", "downloading", "ready", "failed", "off"] = "idle"
        self.problem: str | None = None
        if embedding == "off":
            self.state = "off"
            self._settled.set()

    @property
    def name(self) -> str:
        """What this model's vectors are stored under."""
        return _folder(self._choices["embedding"][0]).name

    @property
    def loaded(self) -> Meaning | None:
        return self._meaning

    def get(self) -> Meaning | None:
        """Waits the second or two that loading takes, but never for a download."""
        if self.state == "idle":
            self.start()
        if self.state == "loading":
            self._settled.wait(LOAD_WAIT_SECONDS)
        return self._meaning

    def wait(self) -> None:
        """Until the models are ready or have failed, however long that takes."""
        if self.state == "idle":
            self.start()
        self._settled.wait()

    def start(self) -> None:
        """Also tries again after a failure."""
        with self._starting:
            if self.state in ("idle", "failed"):
                self._settled.clear()
                self.state = "loading" if all(map(self._converted, self._choices)) else "downloading"
                threading.Thread(target=self._load, name="models", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        if self._converter:
            self._converter.terminate()
        if self.state == "loading":
            self._settled.wait()  # exiting in the middle of native code aborts the process

    def _load(self) -> None:
        try:
            self._meaning = runtime.load(*(self._converted(role) or self._obtain(role) for role in self._choices))
            self.state, self.problem = "ready", None
        except Exception as error:  # noqa: BLE001 - whatever went wrong, keywords carry on
            self.problem = (
                f"The models could not be loaded ({error}). Keyword search and exact matching carry on. "
                f"Check the network and the model settings; if the files are damaged, delete {_cache()}."
            )
            self.state = "failed"
            log.warning("%s", self.problem)
        finally:
            self._settled.set()

    def _converted(self, role: str) -> Path | None:
        folders = map(_folder, self._choices[role])
        return next(
            (each for each in folders if (runtime.head_path(each) if role == "embedding" else each).exists()), None
        )

    def _obtain(self, role: str) -> Path:
        _cache().mkdir(parents=True, exist_ok=True)
        reasons = []
        with FileLock(_cache() / "converting.lock"):
            for name in self._choices[role]:
                if self._converted(role) or self._closed:
                    break
                for leftover in _cache().glob("*.partial-*"):
                    shutil.rmtree(leftover)
                self._converter = subprocess.Popen(
                    [sys.executable, "-P", "-m", "gateway.models.convert", role, name, _folder(name)],
                    env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    text=True,
                )
                reasons.append(f"{name}: {self._converter.communicate()[0].strip() or 'the converter was stopped'}")
        if folder := self._converted(role):
            return folder
        raise RuntimeError("; ".join(reasons))


def _folder(name: str) -> Path:
    return _cache() / f"{re.sub(r'[^A-Za-z0-9.-]+', '-', Path(name).name)}-{digest(f'{CONVERSION} {name}')[:6]}"


def _cache() -> Path:
    """Hugging Face's folder for derived files, so that every home on the machine shares one copy."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "recuerda")
