"""Passes queued replies, reminders and alerts to the channels that send them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from gateway.base.backoff import Backoff
from gateway.base.errors import StorageError
from gateway.base.message import Delivery, Message
from gateway.base.notifier import Notifier
from gateway.base.redaction import FORGOTTEN
from gateway.core import Core
from layers.contract import LayerError


class ChannelOutbox:
    """What the channels send. A reply to a message with an envelope is queued when it is stored."""

    def __init__(self, core: Core, notifier: Notifier, reroute: Callable[[str, str], None]) -> None:
        self._store, self._notifier = core.store, notifier
        self.reroute = reroute  # call it with a reminder's id and a channel that accepted it, but did not deliver it
        self._senders: dict[str, Callable[[Message], Delivery]] = {}
        self._backoffs: dict[str, Backoff] = defaultdict(Backoff)
        self._held, self._has_unstored = core.store.claims("replies"), core.store.claims("unstored")
        self._sent: set[str] = set()  # prevents a second copy if the database cannot record the delivery
        self._unstored: dict[str, tuple[str, set[str]]] = {}

    def add(
        self, channel: str, send: Callable[[Message], Delivery], reaches: Callable[[], bool] = lambda: True
    ) -> None:
        """Registers the channel's send function, for its own replies and while `reaches()` for reminders and alerts."""
        self._senders[channel] = send
        self._notifier.add(channel, lambda message: send(message) == "sent" if reaches() else None)

    def backlog(self, channel: str) -> int:
        with suppress(LayerError):
            return len(self._store.outbox.waiting(channel))
        return 0

    def deliver(self, channel: str) -> None:
        """Sends the channel's queued replies in order, and stops at one that must be retried."""
        backoff, send = self._backoffs[channel], self._senders.get(channel)
        if not (send and backoff.due and self.backlog(channel)):
            return
        with suppress(LayerError, OSError), self._store.job_lock(f"channel-{channel}"):
            for entry in self._store.outbox.waiting(channel):
                is_anothers = entry.item_id not in self._unstored and entry.item_id in self._has_unstored
                if is_anothers or entry.item_id in self._held:  # only the process that has its text can send it
                    continue
                if (reply := self._to_send(entry.item_id)) and send(reply) == "retry":
                    backoff.failed()
                    return
                backoff.succeeded()
                self._sent.add(entry.item_id)
                self._store.outbox.done(entry)
                self._sent.discard(entry.item_id)
                self._drop_unstored(entry.item_id)

    def set_unstored_text(self, reply_id: str, text: str, fact_ids: set[str]) -> None:
        """Holds in memory a reply text that must not be stored. After a restart, the stored text is sent."""
        self._drop_unstored(reply_id)
        self._has_unstored.add(reply_id)
        self._unstored[reply_id] = text, fact_ids

    @contextmanager
    def holding(self, reply_id: str) -> Iterator[None]:
        """Pauses delivery of a reply while the channel may still answer inline. The pause does not survive a crash."""
        self._held.add(reply_id)
        try:
            yield
        finally:
            self._held.discard(reply_id)

    def withdraw(self, reply_id: str) -> None:
        """Cancels the queued delivery of a reply that was already sent inline."""
        self._drop_unstored(reply_id)
        if self._store.message(reply_id):
            self._sent.add(reply_id)
        with suppress(StorageError):
            self._store.update_message(
                reply_id, lambda reply: replace(reply, details=replace(reply.details, envelope={})), timeout=1
            )

    def _drop_unstored(self, reply_id: str) -> None:
        if self._unstored.pop(reply_id, None):
            self._has_unstored.discard(reply_id)

    def _to_send(self, reply_id: str) -> Message | None:
        """Returns the reply, or None if it has been sent, withdrawn or forgotten."""
        reply = None if reply_id in self._sent else self._store.message(reply_id)
        if not (reply and reply.details.envelope) or reply.text == FORGOTTEN:
            return None
        text, fact_ids = self._unstored.get(reply_id, (reply.text, set()))
        return replace(reply, text=text) if fact_ids.isdisjoint(self._store.tombstones.forgotten_ids) else reply
