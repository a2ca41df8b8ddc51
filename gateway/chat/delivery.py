"""Sends queued replies from the outbox, and retries until they are delivered."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from gateway.base.backoff import Backoff
from gateway.base.errors import StorageError
from gateway.base.message import Message
from gateway.base.notifier import Notifier
from gateway.core import Core
from gateway.nlp.secrets import FORGOTTEN
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError


class Replies:
    """The queue of outgoing replies. A reply to a message with an envelope is queued when it is stored."""

    def __init__(self, store: Store, writer: WriteCoordinator, locks: Path) -> None:
        self._store, self._writer, self._locks = store, writer, locks
        self._backoffs: dict[str, Backoff] = defaultdict(Backoff)
        self._held: list[str] = []
        self._sent: set[str] = set()  # prevents a second copy if the database cannot record the delivery
        self._unstored: dict[str, tuple[str, set[str]]] = {}

    def set_unstored_text(self, reply_id: str, text: str, fact_ids: set[str]) -> None:
        """Holds in memory a reply text that must not be stored. After a restart, the stored text is sent."""
        self._unstored[reply_id] = text, fact_ids

    @contextmanager
    def holding(self, reply_id: str) -> Iterator[None]:
        """Pauses delivery of a reply while the channel may still answer inline. The pause does not survive a crash."""
        self._held.append(reply_id)
        try:
            yield
        finally:
            self._held.remove(reply_id)

    def withdraw(self, reply_id: str) -> None:
        """Cancels the queued delivery of a reply that was already sent inline."""
        self._unstored.pop(reply_id, None)
        if self._store.message(reply_id):
            self._sent.add(reply_id)
        with suppress(StorageError), self._writer.exclusive(timeout=1):
            if reply := self._store.message(reply_id):
                self._store.write_messages([replace(reply, details=replace(reply.details, envelope={}))])

    def deliver(self, channel: str, send: Callable[[Message], bool]) -> None:
        """Sends the channel's queued replies in order. `send` returns False to have a reply retried later."""
        backoff = self._backoffs[channel]
        with suppress(Timeout, LayerError, OSError):
            if not (backoff.due and self._store.outbox.waiting(channel)):
                return
            with FileLock(self._locks / f"{channel}.lock", timeout=0, mode=0o600):
                for entry in self._store.outbox.waiting(channel):
                    if entry.item_id in self._held:
                        continue
                    reply = None if entry.item_id in self._sent else self._store.message(entry.item_id)
                    if (
                        reply
                        and reply.details.envelope
                        and reply.text != FORGOTTEN
                        and not send(self._with_unstored_text(reply))
                    ):
                        backoff.failed()
                        return
                    backoff.succeeded()
                    self._sent.add(entry.item_id)
                    self._store.outbox.done(entry)
                    self._sent.discard(entry.item_id)
                    self._unstored.pop(entry.item_id, None)

    def _with_unstored_text(self, reply: Message) -> Message:
        text, fact_ids = self._unstored.get(reply.id, (reply.text, set()))
        return replace(reply, text=text) if fact_ids.isdisjoint(self._store.tombstones.forgotten_ids) else reply


class ChannelOutbox(Replies):
    """What the channels send: queued replies, reminders and alerts."""

    def __init__(self, core: Core, notifier: Notifier, reroute: Callable[[str, str], None]) -> None:
        super().__init__(core.store, core.writer, core.home.sync)
