"""SMS state that survives a restart: opt-outs, user IDs, polling progress and sends. It holds no message text."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

from gateway.base.home import Home
from gateway.base.settings import Settings
from layers.fact import iso, now
from layers.keyed_log import KeyedLog

Kind = Literal["opt", "polled", "taken", "sending", "sent", "undelivered", "trial can send", "user"]


class State:
    """Notes by kind and key, each with a time, `at`.

    The file has other processes' notes too. One that cannot be written stays in memory, so a full disk stops no text.
    """

    def __init__(self, settings: Settings) -> None:
        self._log, self._lock = KeyedLog(Home(settings.home).sync / "sms.jsonl"), threading.Lock()
        self._saved: Mapping[str, dict[str, Any]] = {}
        self._unsaved: dict[str, dict[str, Any]] = {}  # an empty note stands for one that was dropped

    def get(self, kind: Kind, key: str = "") -> Mapping[str, Any]:
        return self._notes.get(f"{kind} {key}", {})

    def time_of(self, kind: Kind, key: str = "") -> datetime | None:
        return datetime.fromisoformat(note["at"]) if (note := self.get(kind, key)) else None

    def all(self, kind: Kind) -> dict[str, Mapping[str, Any]]:
        prefix = f"{kind} "
        return {key.removeprefix(prefix): note for key, note in self._notes.items() if note and key.startswith(prefix)}

    def put(self, kind: Kind, key: str = "", at: datetime | None = None, **values: object) -> None:
        note = {f"{kind} {key}": {"at": iso(at or now()), **values}}
        with self._lock, suppress(OSError):
            self._unsaved = self._unsaved | note
            self._log.add(self._unsaved)
            self._unsaved = {}

    def drop(self, kind: Kind, *keys: str) -> None:
        with self._lock, suppress(OSError):
            if dropped := [f"{kind} {key}" for key in keys if self.get(kind, key)]:
                self._unsaved = self._unsaved | {key: {} for key in dropped}
                self._log.rewrite({key: note for key, note in self._notes.items() if note})
                self._unsaved = {}

    def drop_older(self, kind: Kind, moment: datetime) -> None:
        self.drop(kind, *(key for key, note in self.all(kind).items() if note["at"] < iso(moment)))

    def is_opted_out(self, address: str) -> bool:
        return bool(self.get("opt", address).get("out"))

    def note_opt(self, address: str, at: datetime, *, is_out: bool) -> None:
        """Records an opt-out or opt-in unless a newer one is known, since polling may fetch keywords out of order."""
        if at >= (self.time_of("opt", address) or at):
            self.put("opt", address, at, out=is_out)

    @property
    def _notes(self) -> Mapping[str, dict[str, Any]]:
        unsaved = self._unsaved
        with suppress(OSError):
            self._saved = self._log.read()
        return {**self._saved, **unsaved} if unsaved else self._saved
