"""Scans the watched folders, so that a transcript is archived before its program deletes it."""

import json
import logging
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from channels.imports.importer import Importer, load_formats
from gateway.app.gateway import Gateway
from gateway.base.errors import RecuerdaError
from gateway.base.health import Probe, part
from gateway.base.jobs import Jobs
from gateway.base.results import Part
from layers.contract import LayerError

log = logging.getLogger(__name__)

SCAN_SECONDS, DEFAULT_CLEANUP_DAYS, MOST_SHOWN = 1800, 30, 5


class Watcher:
    """Archives what is new in the watched folders, and reports their health and that of the importers."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._folders = gateway, [*map(Path, gateway.settings.watch_folders)]
        self._problem, self._unowned = "", dict[Path, str]()
        gateway.monitor.add(self)
        gateway.monitor.add(load_formats())

    def start(self, jobs: Jobs) -> None:
        if self._folders:
            jobs.every(SCAN_SECONDS, self.scan)

    def scan(self) -> None:
        try:
            with suppress(TimeoutError), self._gateway.imports.lock(timeout=SCAN_SECONDS / 2):
                importer = Importer(self._gateway, is_unattended=True)
                report, self._unowned = importer.run([*filter(os.path.isdir, self._folders)]), importer.unowned
                for line in (*report.failures, *report.problems):
                    log.warning("Skipped: %s", line)
            self._problem = ""
        except RecuerdaError as error:
            self._problem = str(error)

    def parts(self) -> list[Part]:
        return [part("folders", self.problems())]

    def probes(self) -> dict[str, Probe | None]:
        return {"folders": self._probe if self._folders else None, "claude_code": self._probe_claude_code}

    def problems(self) -> list[str] | None:
        unreadable = [each for each in self._folders if not (os.access(each, os.R_OK | os.X_OK) and each.is_dir())]
        problems = [f"{each} is no folder that can be read. Correct RECUERDA_WATCH_FOLDERS." for each in unreadable]
        with suppress(LayerError, OSError):
            waiting = (why for path, why in self._unowned.items() if not Importer(self._gateway).is_done_with(path))
            problems += islice(waiting, MOST_SHOWN)
        return [*problems, *filter(None, [self._problem])] if self._folders else None

    def _probe(self) -> str:
        if problems := self.problems():
            raise RecuerdaError(" ".join(problems))
        return f"The server scans {', '.join(map(str, self._folders))} every half hour."

    def _probe_claude_code(self) -> str:
        root = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        days, where = DEFAULT_CLEANUP_DAYS, "its default"
        with suppress(OSError, ValueError, KeyError, TypeError):
            days, where = int(json.loads((root / "settings.json").read_bytes())["cleanupPeriodDays"]), f"in {root}"
        found = f"cleanupPeriodDays is {days} ({where}): Claude Code deletes a transcript after that many days."
        transcripts = root / "projects"
        if not transcripts.is_dir():
            return f"{found} It has none on this machine."
        if any(transcripts.resolve().is_relative_to(each.resolve()) for each in self._folders):
            return f"{found} They are watched."
        return f"{found} To keep them, add {transcripts} to RECUERDA_WATCH_FOLDERS."
