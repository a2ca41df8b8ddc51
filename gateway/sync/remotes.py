"""Loads the remote layers that are set up, schedules their work, and reports on all of them together."""

import threading
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from functools import partial

from gateway.base.errors import SettingsError
from gateway.base.health import Probe, part
from gateway.base.jobs import Jobs
from gateway.base.plugins import Plugins, entry_points, load_plugins
from gateway.base.results import Part, Report
from gateway.base.settings import Settings
from gateway.models.loader import Models
from gateway.store.reminders import QUEUE
from gateway.store.store import Store
from gateway.sync.remote import RemoteSync
from gateway.sync.secret_screening import Screening
from layers.contract import Layer
from layers.fact import OWNER, Fact
from layers.threads import in_background

LAST_SEND_SECONDS = 3
CLOUD = "supermemory"  # the API lists this layer even when it is off

_syncing = threading.Semaphore(40)  # of all members' layers. A call that hangs holds a socket and a lock file.


def load_layers(settings: Settings) -> Plugins[Layer]:
    """Calls each entry point with the settings. It returns its layer, or None if that is not set up."""

    def build(connect: Callable[[Settings], object]) -> Layer | None:
        if (layer := connect(settings)) is None or isinstance(layer, Layer):
            return layer
        raise TypeError("what it returned does not implement layers.contract.Layer")

    if not entry_points("layers"):
        raise SettingsError("This installation is out of date. Run `make install`, or install Recuerda again.")
    # A layer's name is also its queue in the outbox, which it shares with the channels and the reminders.
    reserved = ["sqlite", "markdown", "backup", "web", "sms", "email", QUEUE]
    reserved += [each.name for each in entry_points("channels")]
    # A plugin has one set of settings, so it would put every member's facts in one place.
    found = load_plugins("layers", build, reserved, only_built_in=settings.member != OWNER)
    return Plugins("layers", {name: layer for name, layer in found.loaded.items() if layer is not None}, found.failed)


def _run_in_turn(remote: RemoteSync, jobs: Jobs) -> None:
    with _syncing:
        if not jobs.stopping:
            remote.run()


class Remotes(dict[str, RemoteSync]):
    """The remote layers that are set up, by name."""

    def __init__(self, layers: Plugins[Layer], store: Store, models: Models, deadline: float) -> None:
        self.deadline = deadline  # the seconds that a search waits for any layer
        screening = Screening(store, models)
        for name, layer in layers.loaded.items():
            self[name] = RemoteSync(name, layer, store, models, screening)
        self._layers, self._has_jobs = layers, False
        self.mirror = next(filter(None, (remote.mirror for remote in self.values())), None)

    def after_save(self, fact: Fact) -> Report:
        return {CLOUD: "off", **{name: remote.status(fact, is_just_saved=True) for name, remote in self.items()}}

    def after_erasure(self) -> Report:
        return {CLOUD: "off", **dict.fromkeys(self, "queued")}

    def holding(self, fact: Fact) -> Report:
        """Returns the fact's state in each layer that has it or is about to."""
        states = {name: remote.status(fact) for name, remote in self.items() if fact.current}
        return {CLOUD: "off", **{name: state for name, state in states.items() if state != "off"}}

    def parts(self) -> list[Part]:
        parts = {CLOUD: part(CLOUD, None, group="layers")}
        parts |= {name: part(name, [each.problem()], each.backlog(), group="layers") for name, each in self.items()}
        parts[CLOUD] = replace(parts[CLOUD], setup="recuerda setup cloud")
        return [*parts.values(), *self._layers.parts()]

    def probes(self) -> dict[str, Probe | None]:
        return {CLOUD: None, **{name: remote.probe for name, remote in self.items()}}

    def start(self, jobs: Jobs) -> None:
        self._has_jobs = True
        for remote in self.values():
            jobs.every(0.5, partial(_run_in_turn, remote, jobs))

    def run_within(self, seconds: float) -> None:
        """Brings each layer up to date once, so that a process without background jobs can report their health."""
        for running in [in_background(partial(remote.run_within, seconds)) for remote in self.values()]:
            running.result()

    def close(self) -> None:
        """Makes one last attempt to send. What is left stays queued."""
        wait([in_background(each.send if self._has_jobs else each.flush) for each in self.values()], LAST_SEND_SECONDS)
        for remote in self.values():
            remote.close()
