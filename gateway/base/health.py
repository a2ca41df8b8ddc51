"""The protocol by which a layer, a channel or a service reports its state to status, doctor and alerts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, Protocol

from gateway.base.results import Part

# Runs a live check. Returns what it saw, or raises RecuerdaError, LayerError or ProbeWarning with the remedy.
Probe = Callable[[], str]


class ProbeWarning(Exception):
    """The part works, but less well than it could."""


class Monitored(Protocol):
    """Anything that has a state to report. Pass it to `gateway.monitor.add`."""

    def parts(self) -> Iterable[Part]:
        """Returns the last known state, for status and alerts. It must be quick, and make no network call."""

    def probes(self) -> Mapping[str, Probe | None]:
        """Returns the live checks for `recuerda doctor`, by name. None stands for something that is not set up."""


def part(
    name: str,
    problems: Iterable[str | None] | None,
    backlog: int = 0,
    *,
    group: Literal["layers", "channels", "models"] = "channels",
    setup: str = "",
) -> Part:
    """Returns a part whose state follows from its problems and its backlog. It is off if `problems` is None."""
    if problems is None:
        return Part(name, "off", group=group, setup=setup)
    known = [*filter(None, problems)]
    return Part(name, "failed" if known else "queued" if backlog else "ok", None, backlog, known, group, setup)
