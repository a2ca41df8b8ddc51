"""Replies that a channel sends later, from the outbox, until they get through."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gateway.language.secrets import FORGOTTEN
from gateway.message import Message
from gateway.state.outbox import Backoff
from gateway.state.record import Record
from layers.contract import LayerError


class Replies:
    def __init__(self, record: Record, locks: Path) -> None:
        self._record, self._locks = record, locks
        self._backoffs: dict[str, Backoff] = defaultdict(Backoff)
        self._sent: set[str] = set()  # so that a database that cannot record it does not cause a second copy

    def queue(self, channel: str, reply_id: str) -> None:
        with suppress(LayerError):  # it is still in the timeline
            self._record.outbox.add(channel, [reply_id])

    def deliver(self, channel: str, send: Callable[[Message], bool]) -> None:
        """`send` returns False to have the same reply tried again later."""
        backoff = self._backoffs[channel]
        with suppress(Timeout, LayerError, OSError):
            if not (backoff.due and self._record.outbox.waiting(channel)):
                return
            with FileLock(self._locks / f"{channel}.lock", timeout=0, mode=0o600):
                for entry in self._record.outbox.waiting(channel):
                    reply = self._record.message(entry.item_id)
                    if reply and reply.text != FORGOTTEN and reply.id not in self._sent and not send(reply):
                        backoff.failed()
                        return
                    backoff.succeeded()
                    self._sent.add(entry.item_id)
                    self._record.outbox.done(entry)
                    self._sent.discard(entry.item_id)
