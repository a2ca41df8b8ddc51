"""Archives imported messages: once each, with secrets redacted and forgotten facts scrubbed."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timedelta

from gateway.base.errors import StorageError
from gateway.base.importing import from_transcript, without_context
from gateway.base.inputs import LIMITS, clean, tidy
from gateway.base.message import Message
from gateway.store.erasure import without_forgotten
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import digest, now

BATCH_MESSAGES, BATCH_CHARACTERS = 100, 200_000
MAX_TRIES = 8
LIVE, TWINS_WITHIN = "live", timedelta(minutes=10)


def from_a_session(
    program: str, session: str, own_id: str, speaker: str, text: str, at: datetime, event: str = ""
) -> Message:
    """Builds a message from a coding agent's transcript or, with no `own_id`, from its hook's `event`."""
    message = from_transcript(program, session, own_id or LIVE, speaker, text, at)
    return message if own_id else replace(message, id=_twins_prefix(tidied(message)) + digest(ascii([session, event])))


class Ingester:
    """Writes imported messages in small batches, so that a live message never waits long."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def alone(self, timeout: float = -1) -> AbstractContextManager[object]:
        """Allows one import, scan or restore at a time, across processes."""
        return self._store.job_lock("ingest", timeout)

    def add(self, messages: Sequence[Message]) -> int:
        """Archives the messages and returns how many were new. Existing ones are left unchanged."""
        return sum(map(self._add, _batches([part for message in messages for part in _in_parts(message)])))

    def correct(self, messages: Sequence[Message], *, with_times: bool) -> list[Message]:
        """Updates the speakers, and optionally the times, of stored messages. Returns those that changed."""
        offered, changed = {each.id: each for each in messages}, []
        with self._store.lock_in_turn():
            for old in self._store.archive.get([*offered]):
                new = tidied(offered[old.id])
                details = replace(old.details, author=new.details.author)
                new = replace(old, speaker=new.speaker, details=details, at=new.at if with_times else old.at)
                changed += [new] if new != old else []
            if changed:
                self._store.write_messages(changed)
        return changed

    def mark_mined(self, ids: Sequence[str]) -> None:
        with self._store.lock():
            if stored := self._store.archive.get(ids):  # reread, as they may have changed
                self._store.write_messages([replace(m, details=replace(m.details, is_mined=True)) for m in stored])

    def twin_of(self, message: Message) -> Message | None:
        """Returns the copy of a transcript message that a hook delivered earlier, or None."""
        if message.source_id in ("", LIVE):
            return None
        alike = self._store.archive.with_ids_from(_twins_prefix(message))
        return next(
            (each for each in alike if each.thread == message.thread or abs(each.at - message.at) <= TWINS_WITHIN), None
        )

    def _add(self, batch: Sequence[Message]) -> int:
        for _ in range(MAX_TRIES):
            try:
                known = self._store.archive.known([message.id for message in batch])
                new = {each.id: tidied(each) for each in reversed(batch) if each.id not in known}
                said = (each for each in reversed(new.values()) if each.text or each.subject or not each.source_id)
                return self._write([each for each in said if not self.twin_of(each)])
            except LayerError as error:
                problem = str(error).rstrip(".")
                time.sleep(0.25)
        raise StorageError(
            f"The archive cannot be written ({problem}). Mend that and try again; nothing is added twice."
        )

    def _write(self, messages: Sequence[Message]) -> int:
        if not messages:
            return 0
        with self._store.lock_in_turn(), self._store.transaction():
            known = self._store.archive.known([message.id for message in messages])
            new = [without_forgotten(self._store, each) for each in messages if each.id not in known]
            return len(self._store.archive.put(new))


def tidied(message: Message) -> Message:
    """Returns the message as it is archived: redacted, without injected context, and not dated in the future."""
    return replace(
        message,
        text=tidy(without_context(message.text)),
        subject=tidy(message.subject)[:500],
        thread=clean(message.thread),
        source_id=message.source_id and (clean(message.source_id) or "?"),
        at=min(message.at, now()),
        answered=True,
        details=replace(message.details, author=tidy(message.details.author)[:200], envelope={}),
    )


def _twins_prefix(message: Message) -> str:
    return f"{message.channel}:{LIVE}-{digest(' '.join([message.speaker, *message.text[:2000].split()]))}-"


def _in_parts(message: Message) -> Iterator[Message]:
    """Splits a text over the limit into several messages. It is redacted first, so that no secret is cut in two."""
    if len(message.text) <= LIMITS["message"]:
        yield message
        return
    parts = re.findall(rf"(?s).{{1,{LIMITS['message'] - 1}}}(?:\s|\Z)|.{{{LIMITS['message']}}}", tidied(message).text)
    for number, text in enumerate(parts):
        yield replace(message, text=text, id=f"{message.id}+{number}" if number else message.id)


def _batches(messages: Sequence[Message]) -> Iterator[list[Message]]:
    batch, size = list[Message](), 0
    for message in messages:
        batch.append(message)
        size += len(message.text)
        if len(batch) == BATCH_MESSAGES or size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch
