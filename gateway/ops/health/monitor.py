"""Collects what each part reports, for `recuerda status`, `recuerda doctor` and the alerts."""

import logging
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial

from gateway.base.errors import RecuerdaError
from gateway.base.health import Monitored, Probe, ProbeWarning
from gateway.base.results import Check, Health, Part
from gateway.coding.sessions.hook_handler import HookHandler
from gateway.core import Core
from gateway.ops.backup.backups import Backups
from gateway.ops.backup.copies import made_at
from gateway.ops.health.parts import BackupHealth, HomeHealth, ModelHealth, RequestHealth
from gateway.search.archive.embedding import Embedder
from gateway.sync.remotes import CLOUD
from layers.contract import LayerError
from layers.fact import iso
from layers.threads import in_background

log = logging.getLogger(__name__)

PROBE_SECONDS, REMOTE_SECONDS = 90, 5


class Monitor:
    """Reports the health of the gateway's own parts, and of every channel or plugin that is added to it."""

    def __init__(self, core: Core, backups: Backups, embedder: Embedder, hooks: HookHandler) -> None:
        self._core, self._backups = core, backups
        self._monitored: list[Monitored] = [
            HomeHealth(core.settings, core.store),
            core.remotes,
            BackupHealth(core.settings, backups),
            RequestHealth(hooks),
            ModelHealth(core, embedder),
        ]

    def add(self, monitored: Monitored) -> None:
        """Adds a source of parts and probes. One of them replaces an earlier one of the same name."""
        self._monitored.append(monitored)

    def parts(self) -> list[Part]:
        """Returns the last known state of each part, layers first. It makes no network call."""
        parts = {each.name: each for monitored in self._monitored for each in monitored.parts()}
        in_order = sorted(parts.values(), key=lambda each: ("layers", "channels", "models").index(each.group))
        usual_ms = self._core.timings.usual_ms
        return [each if each.state == "off" else replace(each, latency_ms=usual_ms(each.name)) for each in in_order]

    def health(self) -> Health:
        store, models = self._core.store, self._core.models
        parts, facts, warnings = {each.name: each for each in self.parts()}, store.current(), []
        if held := sum(fact.held for fact in facts):
            warnings.append(f"{held} lines were removed at once and wait for you. Run `recuerda review`.")
        if parts["markdown"].state != "failed":
            warnings += store.markdown.warnings()
        for path in store.home.damaged_files():
            warnings.append(f"A damaged file was set aside as {path}. Delete it once nothing is missing.")
        return Health(
            ready=models.state in ("ready", "off"),
            pending=parts["models"].backlog + parts["hooks"].backlog,
            layers={name: each.state for name, each in parts.items() if each.group == "layers" and name != "backup"},
            models=models.state,
            facts=len(facts),
            queued=parts[CLOUD].backlog,
            problems=[*(problem for each in parts.values() for problem in each.problems), *warnings],
            parts=[*parts.values()],
            warnings=warnings,
            backed_up_at=iso(made_at(latest)) if (latest := self._backups.latest()) else None,
            models_in_use={str(role): name for role, name in models.in_use().items()},
            stand_in=models.stand_in_warning(),
        )

    def check(self) -> list[Check]:
        """Tries every part with a real round trip, in parallel."""
        self._core.store.catch_up()
        checks = _run_all({name: probe for monitored in self._monitored for name, probe in monitored.probes().items()})
        return _with_known_problems(checks, self.health())

    def sync_remotes(self, seconds: float = REMOTE_SECONDS) -> None:
        """Brings the remote layers up to date once, so that a process without background jobs knows their state."""
        self._core.remotes.run_within(seconds)


def _run_all(probes: Mapping[str, Probe | None]) -> list[Check]:
    running = {name: in_background(partial(_run, name, probe)) for name, probe in probes.items()}
    wait(running.values(), PROBE_SECONDS)
    silent = f"It did not answer within {PROBE_SECONDS} seconds. Check the network, and try again."
    return [each.result() if each.done() else Check(name, "failed", silent) for name, each in running.items()]


def _run(name: str, probe: Probe | None) -> Check:
    if probe is None:
        return Check(name, "off", "Not set up.")
    started = time.perf_counter()
    try:
        return Check(name, "ok", probe(), round(1000 * (time.perf_counter() - started), 1))
    except (RecuerdaError, LayerError) as error:
        return Check(name, "failed", str(error))
    except ProbeWarning as warning:
        return Check(name, "warning", str(warning))
    except Exception as error:
        log.exception("The check of %s failed unexpectedly", name)
        return Check(name, "failed", f"The check failed unexpectedly ({type(error).__name__}). The log says where.")


def _with_known_problems(checks: Sequence[Check], health: Health) -> list[Check]:
    """Adds problems that the server met and no probe saw, such as a carrier's filter, so doctor and status agree."""
    merged = {check.name: check for check in checks}
    for each in health.parts:
        check = merged.get(each.name)
        if each.state == "failed" and not (check and check.state == "failed"):
            merged[each.name] = Check(each.name, "failed", " ".join(each.problems))
    if unreported := [each for each in health.warnings if not any(each in check.detail for check in checks)]:
        merged["warnings"] = Check("warnings", "warning", " ".join(unreported))
    return [*merged.values()]
