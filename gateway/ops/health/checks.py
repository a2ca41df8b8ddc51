"""TRANSITION: the former names."""

from typing import Any

from gateway.base.health import Probe, ProbeWarning
from gateway.ops.health.monitor import run_all, with_known_problems
from gateway.ops.health.parts import probe_llm
from gateway.sync.builtin_layers import probe_cloud_writes

__all__ = ["Probe", "ProbeWarning", "Probes", "probe_cloud_writes", "probe_llm", "run_all", "with_known_problems"]


class Probes:
    def __init__(self, settings: Any, monitor: Any) -> None:
        self._monitor = monitor

    def all(self) -> dict[str, Probe | None]:
        return {name: probe for each in self._monitor._monitored for name, probe in each.probes().items()}
