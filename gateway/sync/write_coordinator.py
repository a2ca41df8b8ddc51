"""The former names of `Store`'s methods, until every caller has moved."""

from collections.abc import Sequence
from pathlib import Path

from gateway.base.message import Message
from gateway.store.store import Store


class WriteCoordinator:
    def __init__(self, store: Store, _: Path) -> None:
        self._store, self.exclusive, self.in_turn, self.commit = store, store.lock, store.lock_in_turn, store.commit
        self.catch_up, self.erase, self.retract = store.catch_up, store.erase, store.retract
        self.erase_messages, self.erase_reminders = store.erase_messages, store.erase_reminders

    def erase_from_store(self, _: object, messages: Sequence[Message]) -> None:
        self._store.scrub_messages(messages)

    @property
    def changes(self) -> int:
        return self._store.changes

    @property
    def repairs(self) -> int:
        return self._store.repairs
