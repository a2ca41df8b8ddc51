"""The state and the live checks of the gateway's own parts. Remote layers and channels report for themselves."""

import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from gateway.base.errors import RecuerdaError
from gateway.base.health import Probe, ProbeWarning, part
from gateway.base.results import Part
from gateway.base.settings import Settings, load_settings, mistyped_in
from gateway.base.timings import Timings
from gateway.coding.sessions.hook_handler import HookHandler
from gateway.core import Core
from gateway.llm.model import LanguageModel
from gateway.llm.providers import Prompt
from gateway.ops.backup import bundle
from gateway.ops.backup.backups import Backups
from gateway.ops.backup.copies import made_at
from gateway.search.archive.embedding import Embedder
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import now

MIN_FREE_BYTES = 50 << 20
STALE_BACKUP = timedelta(days=3)


@dataclass(frozen=True)
class HomeHealth:
    """The settings, the home folder and the local layers."""

    settings: Settings
    store: Store

    def parts(self) -> list[Part]:
        return [
            part("sqlite", [self.store.problem()], len(self.store.journal), group="layers"),
            part("markdown", [self.store.markdown.health()], group="layers"),
        ]

    def probes(self) -> dict[str, Probe | None]:
        return {
            "settings": self._settings,
            "home": self._home,
            "sqlite": self._sqlite,
            "markdown": self._markdown,
            "archive": self._archive,
        }

    def _settings(self) -> str:
        if mistyped := mistyped_in(os.environ):
            raise RecuerdaError(" ".join(mistyped))
        if load_settings(self.settings.owners.home) != self.settings.owners:
            raise RecuerdaError("config.toml has changed since the server started. Restart the server.")
        return f"The time zone is {self.settings.zone}."

    def _home(self) -> str:
        root = self.settings.home
        if (free := shutil.disk_usage(root).free) < MIN_FREE_BYTES:
            raise RecuerdaError(f"The disk that holds {root} has {free >> 20} MB free. Free some space.")
        for path in (root / "config.toml", root / "token"):
            is_open = sys.platform != "win32" and path.exists() and path.stat().st_mode & 0o077  # Windows has no modes
            if is_open and (
                path.name == "token" or re.search(rb"token|key|password|secret|://.*@", path.read_bytes(), re.I)
            ):
                raise RecuerdaError(f"{path} holds secrets, and others could read a copy. Run `chmod 600 {path}`.")
        _try_writing(root)
        return f"{root} has {free / 2**30:.1f} GB free."

    def _sqlite(self) -> str:
        try:
            self.store.verify()
            found = (
                "It is on PostgreSQL, reads in full" if self.settings.database_url else "It passed its integrity check"
            )
            return f"{found}, and holds {len(self.store.facts.list())} facts."
        except LayerError as error:
            if self.settings.database_url:
                raise
            raise LayerError(f"{str(error).rstrip('.')}. Close what else has it open, and check the disk.") from error

    def _markdown(self) -> str:
        markdown = self.store.markdown
        if problem := markdown.health() or " ".join(markdown.warnings()):
            raise LayerError(problem)
        _try_writing(self.store.home.memory)
        return f"The files can be read and written, and hold {len(markdown.list())} facts."

    def _archive(self) -> str:
        messages, (total, only_here) = self.store.archive.count(), self.store.checkpoints.count_conversations()
        return f"It holds {messages:,} messages in {total:,} conversations; {only_here:,} of those exist only here."


@dataclass(frozen=True)
class BackupHealth:
    """The nightly backups and their copies elsewhere."""

    settings: Settings
    backups: Backups

    def parts(self) -> list[Part]:
        return [part("backup", self.backups.problems(), self.backups.uncleaned, group="layers")]

    def probes(self) -> dict[str, Probe | None]:
        return {"backup": self._probe}

    def _probe(self) -> str:
        settings, backups, latest = self.settings, self.backups, self.backups.latest()
        last = latest and f"The last backup was on {made_at(latest).astimezone(settings.zone):%Y-%m-%d %H:%M %Z}."
        if problems := backups.problems():
            raise RecuerdaError(" ".join([*problems, last or ""]).strip())
        if latest is None:
            return "There is no backup yet. The server makes one each night, and `recuerda backup` makes one now."
        if now() - made_at(latest) > STALE_BACKUP:
            raise RecuerdaError(f"{last} Run `recuerda backup`, and keep the server running so that it makes them.")
        with bundle.opened(latest, latest.parent):
            found = f"{last} It is sound."
        if backups.encrypts:
            return f"{found} The copies that leave are encrypted: keep {backups.keys.path} elsewhere too."
        if settings.backup_folder or settings.backup_command:
            return found
        return f"{found} For a copy elsewhere, set RECUERDA_BACKUP_FOLDER or RECUERDA_BACKUP_COMMAND."


@dataclass(frozen=True)
class RequestHealth:
    """The ways in that need no setup: the web app and the coding agents' hooks."""

    hooks: HookHandler

    def parts(self) -> list[Part]:
        spooled = len(self.hooks.spool.waiting())
        return [part("web", []), part("hooks", self.hooks.problems(), spooled, setup="recuerda connect AGENT")]

    def probes(self) -> dict[str, Probe | None]:
        return {}


@dataclass(frozen=True)
class ModelHealth:
    """The local models, and the optional language model."""

    core: Core
    embedder: Embedder

    def parts(self) -> list[Part]:
        models, llm = self.core.models, self.core.llm
        problems = None if models.state == "off" else [models.problem, self.embedder.problem]
        local = part("models", problems, self.core.indexer.pending() + self.embedder.pending(), group="models")
        return [
            replace(local, state="queued") if local.state == "ok" and models.state != "ready" else local,
            part("llm", [llm.problem] if llm else None, group="models", setup="recuerda setup llm"),
        ]

    def probes(self) -> dict[str, Probe | None]:
        has_models = self.core.models.state != "off"
        return {"models": self._models if has_models else None, "llm": self._llm if self.core.llm else None}

    def _models(self) -> str:
        models = self.core.models
        if not models.get().available and models.problem:
            raise RecuerdaError(models.problem)
        if not (names := models.in_use()):
            return "They are downloading. Until then, matching is by keywords."
        if warning := models.stand_in_warning():
            raise ProbeWarning(warning)
        return f"Messages are read by {names['entailment']}, and vectors are made by {names['embedding']}."

    def _llm(self) -> str:
        found = probe_llm(self.core.settings)
        if self.core.llm:
            self.core.llm.note_recovery()
        return found


def probe_llm(settings: Settings) -> str:
    model = LanguageModel(settings, Timings())
    if model.complete(Prompt("Answer with one word.", "Say hello.")) is None:
        raise RecuerdaError(model.problem)
    return f"{settings.llm} answered."


def _try_writing(folder: Path) -> None:
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"check")
            os.fsync(file.fileno())
    except OSError as error:
        raise RecuerdaError(f"{folder} cannot be written: {error.strerror}. Check its owner and the disk.") from error
