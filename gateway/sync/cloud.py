"""TRANSITION: accepts the former wiring until Core builds Remotes."""

from collections.abc import Callable
from typing import Any

from gateway.sync.remote import Remotes, load_layers

CloudSync = Any


def connect_cloud(settings: Any, home: Any, store: Any, writer: Any, models: Any) -> Any:
    store.former = Remotes(load_layers(settings), store, models, settings.recall_deadline_ms / 1000)
    store.former.settings = settings
    for each in store.former.values():
        each.run_if_needed, each.check = each.flush, each.run_within
    return store.former.get("supermemory")


def formerly(convert: Callable[..., Any]) -> Callable[[Any], Callable[..., None]]:
    def decorate(init: Any) -> Any:
        return lambda self, *a: init(self, *(convert(*a) if any(hasattr(each, "former") for each in a) else a))

    return decorate
