"""Whole conversations, as ChatGPT and Claude.ai export them, or as POST /api/conversations takes them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from channels.hooks.dialect import text_blocks
from channels.imports.fields import Json, first_of, moment
from channels.imports.sources import ExportFile, Skipped
from gateway.archive.ingest import archived
from gateway.message import Message
from layers.fact import digest

_NOT_PEOPLE = ("system", "tool", "function", "developer")


class _Turn(NamedTuple):
    id: str
    speaker: str
    text: str
    at: object


def recognises(record: Json) -> bool:
    return bool({"mapping", "chat_messages", "messages"} & record.keys())


def messages(record: Json, source: ExportFile) -> Iterator[Message | Skipped]:
    is_tree, title = "mapping" in record, first_of(record, "title", "name")
    listed: list[Any] = _kept_branch(record) if is_tree else record.get("chat_messages") or record.get("messages") or []
    channel = "chatgpt" if is_tree else "claude-ai" if "uuid" in record or "chat_messages" in record else "file"
    started = record.get("create_time") or record.get("created_at")
    conversation = first_of(record, "id", "conversation_id", "uuid") or digest(ascii([title, started, listed[:2]]))
    at = moment(started, source.changed_at)
    for number, each in enumerate(listed, 1):
        try:
            turn = _of_node(*each) if is_tree else _of_list(each, number)
        except (AttributeError, TypeError, KeyError):
            yield Skipped(f"message {number}", "it is not shaped like a message")
            continue
        at = moment(turn.at, at)
        if turn.text and turn.speaker not in _NOT_PEOPLE:
            yield replace(archived(channel, conversation, turn.id, turn.speaker, turn.text, at), subject=title)
            title = ""


def _kept_branch(record: Json) -> list[tuple[str, Json]]:
    """An edited or regenerated answer leaves a branch that the owner turned away from."""
    nodes = record["mapping"]
    key, branch = first_of(record, "current_node"), dict[str, Json]()
    if key not in nodes:
        key = next((each for each in reversed(nodes) if not nodes[each].get("children")), "")
    while key in nodes and key not in branch:
        branch[key], key = nodes[key].get("message"), nodes[key].get("parent")
    return [(key, message) for key, message in reversed(branch.items()) if message]


def _of_node(key: str, message: Json) -> _Turn:
    content = message.get("content") or {}
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_said = content.get("content_type", "text") in ("text", "multimodal_text") and message.get("recipient") in (
        None,
        "all",
    )
    text = "\n\n".join(text_blocks(content.get("parts"))) if is_said and not is_hidden else ""
    return _Turn(key, message["author"]["role"], text, message.get("create_time"))


def _of_list(message: Json, number: int) -> _Turn:
    blocks = text_blocks(message.get("content")) or text_blocks(message.get("text"))
    at = message.get("created_at") or message.get("at") or message.get("timestamp")
    return _Turn(
        first_of(message, "uuid", "id") or str(number),
        first_of(message, "sender", "speaker", "role"),
        "\n\n".join(blocks),
        at,
    )
