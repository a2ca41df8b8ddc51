"""Loads the channels, layers and importers that installed packages register as entry points."""

import logging
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from gateway.base.errors import SettingsError
from gateway.base.health import Probe, part
from gateway.base.results import Part

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

log = logging.getLogger(__name__)

T = TypeVar("T")
Kind = Literal["channels", "layers", "importers"]


@dataclass(frozen=True)
class Plugins(Generic[T]):
    """The plugins of one kind, by name. Add it to the monitor to report those that failed to load."""

    kind: Kind
    loaded: dict[str, T] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # the cause and the remedy

    def parts(self) -> list[Part]:
        group: Literal["layers", "channels"] = "layers" if self.kind == "layers" else "channels"
        return [part(name, [problem], group=group) for name, problem in self.failed.items()]

    def probes(self) -> dict[str, Probe | None]:
        return {}


def load_plugins(kind: Kind, build: Callable[[Any], T], reserved: Collection[str] = ()) -> Plugins[T]:
    """Imports each entry point of the group `recuerda.KIND`, Recuerda's own first, and passes it to `build`.

    A plugin that raises, or whose name is taken, is left out and listed in `failed`. A SettingsError is not caught, so
    a plugin's bad setting stops the start like any other.
    """
    plugins: Plugins[T] = Plugins(kind)
    entries = _entry_points(f"recuerda.{kind}", *sys.path)
    for entry in sorted(entries, key=lambda each: not each.module.startswith(("channels.", "gateway.", "layers."))):
        remedy = f"Update or uninstall the package that provides {entry.module}, and restart."
        if entry.name in (*reserved, *plugins.loaded, *plugins.failed):
            plugins.failed[entry.value] = f"The name {entry.name} is taken, so this plugin was not loaded. {remedy}"
            continue
        try:
            plugins.loaded[entry.name] = build(entry.load())
        except SettingsError:
            raise
        except Exception as error:
            log.debug("The plugin %s failed to load", entry.name, exc_info=True)
            plugins.failed[entry.name] = f"The plugin {entry.name} failed to load: {error!r}. {remedy}"
    return plugins


@cache
def _entry_points(group: str, *_path: str) -> "EntryPoints":
    """Scans the installed packages, once for each value of `sys.path`."""
    from importlib.metadata import entry_points  # slow to import, and most commands need no plugin

    return entry_points(group=group)
