"""Reads Claude Code's transcripts. The hooks read them too, and give each message the same id."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from channels.hooks.dialect import said_in
from channels.imports.fields import Json, first_of, moment
from channels.imports.sources import ExportFile
from gateway.base.message import Message
from gateway.nlp.commands import Exclusion, exclusion_after, is_kept
from gateway.sync.ingest import from_a_session
from layers.fact import digest

CHANNEL = "claude-code"

T = TypeVar("T")


def recognises(record: Json) -> bool:
    is_said = record.get("type") in ("user", "assistant") and "message" in record
    return is_said or "sessionId" in record or record.get("type") in ("summary", "file-history-snapshot", "attachment")


def messages(record: Json, source: ExportFile) -> list[Message]:
    role, text = said_in(record)
    if not text:
        return []
    session, own_id = first_of(record, "sessionId") or source.name.stem, first_of(record, "uuid", "timestamp")
    at = moment(record.get("timestamp"), source.changed_at)
    return [from_a_session(CHANNEL, session, own_id or digest(ascii(text)), role, text, at)]


def on_the_record(entries: Iterable[T]) -> Iterator[T]:
    """Filters out what was said off the record in a Claude Code or Codex session."""
    hush: Exclusion = ""
    for each in entries:
        if isinstance(each, Message) and each.channel in (CHANNEL, "codex"):
            if each.speaker == "owner":
                hush = exclusion_after(each.text, was_announced=hush == "next")
            if not is_kept(hush, each.speaker):
                continue
        yield each
