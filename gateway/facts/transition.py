"""Accepts the former constructor arguments until core.py and wiring.py pass the new ones."""

from dataclasses import fields
from types import SimpleNamespace
from typing import Any

from gateway.facts.forget_matching import Matcher
from gateway.facts.forget_traces import Traces


def assign(service: Any, given: tuple[Any, ...]) -> None:
    parts, name = [*given], type(service).__name__
    if len(parts) > len(fields(service)):
        del parts[1]
        if name in ("Saver", "Forgetter"):
            store, cloud = parts[0], parts[4]
            queued = {"supermemory": "off", **dict.fromkeys(store.remotes, "queued")}
            parts[4] = SimpleNamespace(
                after_erasure=lambda: queued,
                after_save=lambda fact: queued | {"supermemory": cloud.status(fact) if cloud else "off"},
            )
        if name == "Forgetter":
            parts[1:4] = Matcher(store, parts[1], parts[3]), Traces(*parts[:4])
    vars(service).update(zip((each.name for each in fields(service)), parts, strict=True))
