"""A home's contents as a stream of items, which a restore reads and an export writes as JSON Lines.

docs/backups.md gives the format.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, StorageError
from gateway.base.message import Message
from gateway.base.owner_zone import LearnedZone, OwnerZone
from gateway.base.results import Link
from gateway.store.graph import Activation
from gateway.store.records import Records
from gateway.store.reminders import Reminder
from gateway.store.tombstones import Entry
from layers.contract import LayerError
from layers.fact import Fact, iso, now
from layers.files import cause_of, writing_to
from layers.markdown import FileCopy
from layers.stamp import PATTERN, write_stamp

FORMAT, VERSION = "recuerda-export", 1


@dataclass(frozen=True)
class Tombstone:
    """The record that a fact was forgotten, as it appears in an export."""

    id: str
    at: str
    space: str
    key: str
    hashes: list[str]
    runs: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    bags: dict[str, list[int]] = field(default_factory=dict)

    def as_entry(self) -> Entry:
        return {name: value for name, value in vars(self).items() if name != "id"}


Item = Tombstone | Fact | FileCopy | Reminder | Link | Activation | LearnedZone | Message

_TYPES: dict[str, type[Item]] = {
    "forgotten": Tombstone,
    "fact": Fact,
    "file": FileCopy,
    "reminder": Reminder,
    "link": Link,
    "activation": Activation,
    "time_zone": LearnedZone,
    "message": Message,
}
_ADAPTERS: dict[type[Item], TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in _TYPES.values()}
_NAMES = {kind: name for name, kind in _TYPES.items()}


def items_of(store: Records) -> Iterator[Item]:
    """Yields everything in a store. Messages come last, because only they are too many to hold in memory."""
    yield from (
        _ADAPTERS[Tombstone].validate_python({"id": name, **entry}) for name, entry in store.tombstones.entries.items()
    )
    store.archive.count()  # raises if the database is down, where the facts would quietly come from the Markdown
    yield from store.everything().values()
    yield from store.markdown.copies()
    yield from store.reminders.everything()
    yield from store.links.everything()
    yield from store.activations.everything()
    yield from filter(None, [OwnerZone(store.home.root).learned])
    waiting = store.journal.messages()
    for message in store.archive.everything():
        yield waiting.pop(message.id, message)
    yield from waiting.values()


def as_json(item: Item) -> dict[str, Any]:
    adapter = _ADAPTERS[type(item)]
    values: dict[str, Any] = {"type": _NAMES[type(item)], **adapter.dump_python(item, mode="json")}
    if isinstance(item, Message):
        values["details"] = {name: value for name, value in values["details"].items() if value}
    return values


def item_from(values: dict[str, Any]) -> Item:
    """Validates an exported item, which may have been edited. Raises ValueError or InvalidInputError."""
    if (kind := _TYPES.get(str(values.get("type")))) is None:
        raise ValueError("its type is not known")
    item: Item = _ADAPTERS[kind].validate_python(values)
    times = [getattr(item, name, None) for name in ("at", "said_at", "starts_at", "expires_at", "due")]
    if any(isinstance(each, datetime) and not each.tzinfo for each in times):
        raise ValueError("a time in it has no zone")
    if isinstance(item, Tombstone):
        datetime.fromisoformat(item.at)
    if isinstance(item, Fact):
        inputs.text(item.text, "fact")
        if not re.fullmatch(PATTERN, write_stamp(item)) or not re.fullmatch(r"[^./\\\0][^/\\\0]{0,200}", item.space):
            raise InvalidInputError("its id, space, kind or tags could not stand in the Markdown")
    return item


def export_to(store: Records, target: Path | IO[bytes]) -> dict[str, int]:
    """Returns the numbers of facts, messages and reminders written. An existing file is replaced atomically."""
    try:
        with writing_to(target) as stream:
            counts = _write(store, stream)
    except (LayerError, OSError) as error:
        cause = cause_of(error)
        raise StorageError(f"The export failed ({cause}). Check the path, the disk and `recuerda status`.") from error
    return {f"{name}s": counts[name] for name in ("fact", "message", "reminder")}


def _write(store: Records, stream: IO[bytes]) -> Counter[str]:
    def write(values: object) -> None:
        stream.write(json.dumps(values, ensure_ascii=False).encode() + b"\n")

    counts = Counter[str]()
    write({"format": FORMAT, "version": VERSION, "exported_at": iso(now())})
    for values in map(as_json, items_of(store)):
        write(values)
        counts[values["type"]] += 1
    write({"type": "end", "items": counts.total()})
    stream.flush()
    return counts
