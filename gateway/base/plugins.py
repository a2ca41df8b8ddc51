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
    from importlib.metadata import EntryPoint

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


def load_plugins(
    kind: Kind, build: Callable[[Any], T], reserved: Collection[str] = (), *, only_built_in: bool = False
) -> Plugins[T]:
    """Imports each entry point of the group `recuerda.KIND`, Recuerda's own first, and passes it to `build`.

    A plugin that raises, or whose name is taken, is left out and listed in `failed`. A SettingsError is not caught, so
    a plugin's bad setting stops the start like any other.
    """
    plugins: Plugins[T] = Plugins(kind)
    for entry in filter(is_built_in if only_built_in else None, entry_points(kind)):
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


def entry_points(kind: Kind) -> "list[EntryPoint]":
    """Lists the entry points of the group `recuerda.KIND`, Recuerda's own first, without importing them."""
    return _scan(f"recuerda.{kind}", *sys.path)


def is_built_in(entry: "EntryPoint") -> bool:
    return entry.module.startswith(("channels.", "gateway.", "layers."))


@cache
def _scan(group: str, *_path: str) -> "list[EntryPoint]":
    """Scans the installed packages, once for each value of `sys.path`."""
    from importlib import metadata  # slow to import, and most commands need no plugin

    return sorted(metadata.entry_points(group=group), key=lambda each: (not is_built_in(each), each.name))
