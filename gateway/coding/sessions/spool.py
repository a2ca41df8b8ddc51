"""The queue of hook events. Each is a file, so that a hook can add one while the gateway is down."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gateway.base.redaction import REDACTED, redact
from gateway.nlp.commands import off_the_record
from layers.files import write_atomically

MOST_FILES = 20_000


class Spool:
    """A folder of queued events."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, event: dict[str, Any], key: str, agent: str) -> None:
        """Queues an event with its secrets redacted. `key` is the hash of the agent's token. Raises OSError."""
        if len(self.waiting()) >= MOST_FILES:
            raise OSError(0, "the spool is full")
        content = json.dumps({"key": key, "agent": agent, "event": _redacted(event)}).encode()
        name = f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
        write_atomically(self.folder / name, content, durable=bool(event.get("steps")))

    def waiting(self) -> list[Path]:
        """Returns the queued files, oldest first."""
        with suppress(OSError):
            return sorted(self.folder.glob("[0-9]*.json"))
        return []

    def read(self, path: Path) -> tuple[dict[str, Any], str, str]:
        """Returns the arguments with which the file was added. Raises OSError, or ValueError if it is damaged."""
        match json.loads(path.read_bytes()):
            case {"event": dict(event), "key": str(key), "agent": str(agent)}:
                return event, key, agent
        raise ValueError(path.name)


def _redacted(value: Any, *, is_a_prompt: bool = False) -> Any:
    if isinstance(value, dict):
        is_a_prompt = value.get("kind") == "owner" or value.get("moment") == "prompt"
        kept = {name: value[name] for name in ("id", "session", "space", "told") if name in value}
        return {name: _redacted(each, is_a_prompt=is_a_prompt) for name, each in value.items()} | kept
    if isinstance(value, list):
        return [*map(_redacted, value)]
    if not isinstance(value, str):
        return value
    return f"Off the record: {REDACTED}" if is_a_prompt and off_the_record(value) else redact(value)
