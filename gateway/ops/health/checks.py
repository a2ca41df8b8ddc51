"""The checks of `recuerda doctor`. Each probe tries one part, and returns a summary or raises with the remedy."""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from gateway.base.errors import RecuerdaError
from gateway.base.results import Check, Health
from gateway.base.settings import Settings, load_settings, mistyped_in
from gateway.base.timings import Timings
from gateway.llm.model import LanguageModel
from gateway.llm.providers import Prompt
from gateway.ops.backup import bundle
from gateway.ops.backup.copies import made_at
from gateway.ops.health.monitor import Monitor
from gateway.store.store import CLOUD, QDRANT
from gateway.sync.cloud import cloud_layer
from layers.contract import LayerError, Query
from layers.fact import Fact, now
from layers.threads import in_background

TIMEOUT_SECONDS, CLOUD_SECONDS = 90, 15
MIN_FREE_BYTES = 50 << 20
STALE_BACKUP = timedelta(days=3)

Probe = Callable[[], str]


class ProbeWarning(Exception):
    """The part works, but less well than it could."""


def run_all(probes: Mapping[str, Probe | None]) -> list[Check]:
    """Runs the probes in parallel. None stands for a part that is off."""
    running = {name: in_background(_Timed(name, probe).run) for name, probe in probes.items() if probe}
    wait(running.values(), TIMEOUT_SECONDS)
    silent = f"It did not answer within {TIMEOUT_SECONDS} seconds. Check the network, and try again."
    results = {name: each.result() if each.done() else Check(name, "failed", silent) for name, each in running.items()}
    return [results.get(name) or Check(name, "off", "Not set up.") for name in probes]


def with_known_problems(checks: Sequence[Check], health: Health) -> list[Check]:
    """Adds problems that the server met and no probe saw, such as a carrier's filter, so doctor and status agree."""
    merged = {check.name: check for check in checks}
    for part in health.parts:
        check = merged.get(part.name)
        if part.state == "failed" and not (check and check.state == "failed"):
            merged[part.name] = Check(part.name, "failed", " ".join(part.problems))
    if unreported := [each for each in health.warnings if not any(each in check.detail for check in checks)]:
        merged["warnings"] = Check("warnings", "warning", " ".join(unreported))
    return [*merged.values()]


@dataclass(frozen=True)
class _Timed:
    name: str
    probe: Probe

    def run(self) -> Check:
        started = time.perf_counter()
        try:
            return Check(self.name, "ok", self.probe(), round(1000 * (time.perf_counter() - started), 1))
        except (RecuerdaError, LayerError) as error:
            return Check(self.name, "failed", str(error))
        except ProbeWarning as warning:
            return Check(self.name, "warning", str(warning))


@dataclass(frozen=True)
class Probes:
    settings: Settings
    monitor: Monitor

    def all(self) -> dict[str, Probe | None]:
        return {
            "settings": self._settings,
            "home": self._home,
            "sqlite": self._sqlite,
            "markdown": self._markdown,
            "archive": self._archive,
            "backup": self._backup,
            CLOUD: self._cloud if self.monitor.cloud else None,
            **({QDRANT: self.monitor.qdrant.probe} if self.monitor.qdrant else {}),
            "models": None if self.monitor.models.state == "off" else self._models,
            "llm": self._llm if self.settings.llm else None,
        }

    def _settings(self) -> str:
        if mistyped := mistyped_in(os.environ):
            raise RecuerdaError(" ".join(mistyped))
        if load_settings(self.settings.home) != self.settings:
            raise RecuerdaError("config.toml has changed since the server started. Restart the server.")
        return f"The time zone is {self.settings.zone}."

    def _home(self) -> str:
        root = self.settings.home
        if (free := shutil.disk_usage(root).free) < MIN_FREE_BYTES:
            raise RecuerdaError(f"The disk that holds {root} has {free >> 20} MB free. Free some space.")
        for path in (root / "config.toml", root / "token"):
            is_open = sys.platform != "win32" and path.exists() and path.stat().st_mode & 0o077  # Windows has no modes
            if is_open and (path.name == "token" or re.search(rb"token|key|password|secret", path.read_bytes(), re.I)):
                raise RecuerdaError(f"{path} holds secrets, and others could read a copy. Run `chmod 600 {path}`.")
        _try_writing(root)
        return f"{root} has {free / 2**30:.1f} GB free."

    def _sqlite(self) -> str:
        store = self.monitor.store
        try:
            store.database.verify()
            with store.database.write():
                return f"It passed its integrity check, and holds {len(store.sqlite.list())} facts."
        except LayerError as error:
            raise LayerError(f"{str(error).rstrip('.')}. Close what else has it open, and check the disk.") from error

    def _markdown(self) -> str:
        store = self.monitor.store
        if problem := store.markdown.health() or " ".join(store.markdown.warnings()):
            raise LayerError(problem)
        _try_writing(self.monitor.home.memory)
        return f"The files can be read and written, and hold {len(store.markdown.list())} facts."

    def _archive(self) -> str:
        messages, (total, only_here) = (
            self.monitor.store.archive.count(),
            self.monitor.store.checkpoints.count_conversations(),
        )
        return f"It holds {messages:,} messages in {total:,} conversations; {only_here:,} of those exist only here."

    def _backup(self) -> str:
        settings, latest = self.settings, self.monitor.backups.latest()
        last = (
            f"The last backup was on {made_at(latest).astimezone(settings.zone):%Y-%m-%d %H:%M %Z}." if latest else ""
        )
        if problems := self.monitor.backups.problems():
            raise RecuerdaError(" ".join([*problems, last]).strip())
        if latest is None:
            return "There is no backup yet. The server makes one each night, and `recuerda backup` makes one now."
        if now() - made_at(latest) > STALE_BACKUP:
            raise RecuerdaError(f"{last} Run `recuerda backup`, and keep the server running so that it makes them.")
        with bundle.opened(latest, latest.parent):
            is_copied_elsewhere = settings.backup_folder or settings.backup_command
        advice = (
            ""
            if is_copied_elsewhere
            else " For a copy elsewhere, set RECUERDA_BACKUP_FOLDER or RECUERDA_BACKUP_COMMAND."
        )
        if self.monitor.backups.encrypts:
            advice = f" The copies that leave are encrypted: keep {self.monitor.backups.keys.path} elsewhere too."
        return f"{last} It is sound.{advice}"

    def _cloud(self) -> str:
        cloud = self.monitor.cloud
        assert cloud
        cloud.layer.ping(CLOUD_SECONDS)
        cloud.retry_now()
        if problem := cloud.problem():
            raise LayerError(problem)
        return f"It took the key and answered a search; {cloud.backlog()} changes wait to be sent."

    def _models(self) -> str:
        models = self.monitor.models
        if not models.get() and models.problem:
            raise RecuerdaError(models.problem)
        if not (names := models.in_use()):
            return "They are downloading. Until then, matching is by keywords."
        if warning := models.stand_in_warning():
            raise ProbeWarning(warning)
        return f"Messages are read by {names['entailment']}, and vectors are made by {names['embedding']}."

    def _llm(self) -> str:
        found = probe_llm(self.settings)
        assert self.monitor.llm
        self.monitor.llm.note_recovery()
        return found


def probe_llm(settings: Settings) -> str:
    model = LanguageModel(settings, Timings())
    if model.complete(Prompt("Answer with one word.", "Say hello.")) is None:
        raise RecuerdaError(model.problem)
    return f"{settings.llm} answered."


def probe_cloud_writes(settings: Settings) -> str:
    """Saves, searches and deletes a test note. It has its own namespace, so a leftover is never taken for a memory."""
    with tempfile.TemporaryDirectory() as scratch:
        layer, note = cloud_layer(settings, Path(scratch, "copies.jsonl")), Fact("A connection test", space="_setup")
        try:
            layer.put([note])
            try:
                layer.search(Query(note.text, note.space, timeout=CLOUD_SECONDS))
            finally:
                layer.remove([note.id])
        finally:
            layer.close()
    return "Supermemory saved a test note, answered a search, and deleted the note."


def _try_writing(folder: Path) -> None:
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"check")
            os.fsync(file.fileno())
    except OSError as error:
        raise RecuerdaError(f"{folder} cannot be written: {error.strerror}. Check its owner and the disk.") from error
