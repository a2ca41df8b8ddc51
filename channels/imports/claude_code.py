"""Claude Code's transcripts: what the owner typed and what the assistant said, and nothing that a program added."""

import re
from dataclasses import replace

from channels.imports.fields import Json, first_of, moment, text_blocks
from channels.imports.sources import Source
from gateway.archive.ingest import archived
from gateway.message import Message
from layers.fact import digest

CHANNEL = "claude-code"

_INJECTED = re.compile(
    r"<(system-reminder|(?:local-)?command-\w+|bash-\w+|task-notification|ide_\w+|user-prompt-submit-hook)>"
    r".*?(?:</\1>|\Z)|^\[Request interrupted by user[^\]]*\]",
    re.DOTALL,
)
_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")


def recognises(record: Json) -> bool:
    is_said = record.get("type") in ("user", "assistant") and "message" in record
    return is_said or "sessionId" in record or record.get("type") in ("summary", "file-history-snapshot")


def messages(record: Json, source: Source) -> list[Message]:
    if record.get("type") not in ("user", "assistant") or any(map(record.get, _NOT_SAID)):
        return []
    text = "\n\n".join(
        filter(None, (_INJECTED.sub("", each).strip() for each in text_blocks(record["message"]["content"])))
    )
    at, own_id = (
        moment(record.get("timestamp"), source.changed_at),
        first_of(record, "uuid", "timestamp") or digest(ascii(text)),
    )
    # A resumed session copies earlier lines into a new file, so the session is no part of a message's id.
    message = archived(CHANNEL, digest(ascii(text)), own_id, record["type"], text, at)
    return [replace(message, thread=first_of(record, "sessionId") or source.name.stem)] if text else []
