"""Reads the JSON of Codex, Claude Code, ChatGPT, Claude.ai, mem0 and POST /api/conversations.

None of these has a published schema, so a record of an unexpected shape is skipped and reported.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from channels.hooks.transcript import claude_code_message, codex_message, text_blocks
from channels.imports.json_records import Json, JsonRecord, first_of, moment, records
from gateway.base.errors import InvalidInputError
from gateway.base.importing import (
    Entry,
    ImportContext,
    ImportFile,
    Skipped,
    UnknownFormatError,
    archived,
    from_transcript,
)
from gateway.base.message import Details, Message
from layers.fact import Fact, Source, digest

MOST_UNKNOWN_RECORDS = 50

_CODEX_LINES = re.compile(r'"type": ?"(?:session_meta|response_item|event_msg|turn_context)"|\A\{"payload":')
_NOT_PEOPLE = ("system", "tool", "function", "developer")
_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")


class _Turn(NamedTuple):
    id: str
    speaker: str
    text: str
    at: object


class CodexRollout:
    """The format of Codex's sessions. The hooks read them too, and give each message the same id."""

    suffixes = (".jsonl",)

    def recognises(self, file: ImportFile) -> bool:
        is_json = file.head.startswith("{") or file.suffix == ".jsonl"
        return bool(is_json and _CODEX_LINES.search(file.head)) or file.name.match("rollout-????-??-??T*.jsonl")

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        session, at = "", file.changed_at
        for each in records(file.text(), is_lines=not file.head.startswith("[")):
            if isinstance(each, Skipped):
                yield each
            elif isinstance(line := each.value, dict):
                at = moment(line.get("timestamp"), at)
                if not session:
                    about = line["payload"] if isinstance(line.get("payload"), dict) else line
                    if isinstance(about.get("source"), dict) and "subagent" in about["source"]:
                        return  # its prompts were written by another agent
                    session = first_of(about, "id") or file.name.stem
                if said := codex_message(line):
                    yield from_transcript("codex", session, said.id, said.role, said.text, at)


class JsonExport:
    """The format of any other JSON. Each record is read according to its own shape."""

    suffixes = (".json", ".jsonl", ".ndjson")

    def recognises(self, file: ImportFile) -> bool:
        return file.suffix in self.suffixes or bool(re.match(r'(?:\[\s*)?\{\s*"', file.head))

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        title, memories = "", list[Json]()
        for each in _known(records(file.text(), is_lines=file.suffix in self.suffixes[1:] and file.head[:1] != "[")):
            if isinstance(each, Skipped):
                yield each
            elif read := _reader_of(each.value):
                title = first_of(each.value, "summary") if each.value.get("type") == "summary" else title
                try:
                    for entry in read(each.value, file, context):
                        if isinstance(entry, Skipped):
                            entry = Skipped(f"{each.where}, {entry.where}", entry.why)
                        elif isinstance(entry, Message) and title:
                            entry, title = replace(entry, subject=title), ""
                        yield entry
                except (AttributeError, TypeError, LookupError):
                    yield Skipped(each.where, "its messages are missing, or not shaped as in such an export")
            elif isinstance(each.value["memory"], str):
                memories.append(each.value)
            else:
                yield Skipped(each.where, 'its "memory" is not text')
        yield from _mem0_facts(memories, file)


def _known(found: Iterable[JsonRecord | Skipped]) -> Iterator[JsonRecord | Skipped]:
    """Yields the records of a known shape and skips the rest. A bad first record does not hide the format."""
    doubtful, is_known = list[Skipped](), False
    for each in found:
        record = each.value if isinstance(each, JsonRecord) and isinstance(each.value, dict) else {}
        fits = bool(_reader_of(record)) or "memory" in record
        # Other records with a "type" are new kinds of transcript line.
        if not (fits or (is_known and "type" in record)):
            doubtful.append(each if isinstance(each, Skipped) else Skipped(each.where, "its shape is not known"))
        if is_known := is_known or fits:
            yield from [*doubtful, each] if fits else doubtful
            doubtful.clear()
        elif len(doubtful) > MOST_UNKNOWN_RECORDS:
            break
    if doubtful and all("JSON" in each.why or "MB" in each.why for each in doubtful):
        raise InvalidInputError(f"Nothing in it can be read: {doubtful[0].why}. Export it again.")
    if doubtful:
        raise UnknownFormatError


def _reader_of(record: Json) -> Callable[[Json, ImportFile, ImportContext], Iterable[Entry]] | None:
    is_said = record.get("type") in ("user", "assistant") and "message" in record
    if is_said or "sessionId" in record or record.get("type") in ("summary", "file-history-snapshot", "attachment"):
        return _claude_code_line
    if {"conversations_memory", "project_memories", "memory_files"} & record.keys():
        return _claude_ai_memories
    return _conversation if {"mapping", "chat_messages", "messages"} & record.keys() else None


def _claude_code_line(record: Json, file: ImportFile, _: ImportContext) -> Iterator[Entry]:
    if said := claude_code_message(record):
        session, at = first_of(record, "sessionId") or file.name.stem, moment(record.get("timestamp"), file.changed_at)
        yield from_transcript("claude-code", session, said.id, said.role, said.text, at)


def _claude_ai_memories(record: Json, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
    """Every memory is archived as the assistant's words. Its summary of the owner also becomes facts."""
    projects = record.get("project_memories") or {}
    notes = [("memory", record.get("conversations_memory"), None)]
    notes += [(f"project {key}", text, None) for key, text in (projects.items() if isinstance(projects, dict) else ())]
    for each in record.get("memory_files") or ():
        notes.append((first_of(each, "path"), each["content"], each.get("updated_at")))
    for name, note, updated_at in notes:
        text, at = "\n".join(note) if isinstance(note, list) else note or "", moment(updated_at, file.changed_at)
        is_about_owner = name == "memory" or PurePath(name).stem in ("profile", "preferences")
        yield from context.read_memory("claude-ai", name, text, at, as_facts=is_about_owner)


def _mem0_facts(memories: Sequence[Json], file: ImportFile) -> Iterator[Fact | Skipped]:
    """mem0 omits the subject, so if there are several users each fact is prefixed with its user's id."""
    is_shared = len({first_of(each, "user_id") for each in memories} - {""}) > 1
    for number, record in enumerate(memories, 1):
        state = first_of(record, "state").lower()
        if state == "deleted" or (record.get("deleted_at") and state != "active"):
            continue
        if state in ("paused", "archived"):
            yield Skipped(f"memory {number}", f"it is {state} there")
            continue
        user, at = first_of(record, "user_id"), record.get("updated_at") or record.get("created_at")
        text, said_at = record["memory"].strip(), moment(at, file.changed_at)
        text = f"{user}: {text}" if is_shared and user else text
        yield Fact(text, said_at=said_at, sources=(Source("mem0", text, said_at),))


def _conversation(record: Json, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
    """Reads a whole conversation: ChatGPT's tree, or a list of messages."""
    is_tree, title = "mapping" in record, first_of(record, "title", "name")
    listed: list[Any] = _kept_branch(record) if is_tree else record.get("chat_messages") or record.get("messages") or []
    abandoned, has_users = (set(), False) if is_tree else (_abandoned(record, listed), _has_several_users(listed))
    channel = "chatgpt" if is_tree else "claude-ai" if "uuid" in record or "chat_messages" in record else "file"
    started = record.get("create_time") or record.get("created_at")
    conversation = first_of(record, "id", "conversation_id", "uuid") or digest(ascii([title, started, listed[:2]]))
    at = moment(started, file.changed_at)
    for number, each in enumerate(listed, 1):
        try:
            turn = _of_node(*each) if is_tree else _of_list(each, number, is_named=has_users)
        except (AttributeError, TypeError, KeyError):
            yield Skipped(f"message {number}", "it is not shaped like a message")
            continue
        at = moment(turn.at, at)
        if turn.text and turn.speaker.strip().lower() not in _NOT_PEOPLE and turn.id not in abandoned:
            message = archived(channel, conversation, turn.id, turn.speaker, _readable(turn.text), at)
            if context.is_owner(message.details.author):
                message = replace(message, speaker="owner", details=Details())
            yield replace(message, subject=title)
            title = ""


def _kept_branch(record: Json) -> list[tuple[str, Json]]:
    """Returns the messages on ChatGPT's current branch, without those that were edited or regenerated."""
    nodes = record["mapping"]
    key, branch = first_of(record, "current_node"), dict[str, Json]()
    if key not in nodes:
        key = next((each for each in reversed(nodes) if not nodes[each].get("children")), "")
    while key in nodes and key not in branch:
        branch[key], key = nodes[key].get("message"), nodes[key].get("parent")
    return [(key, message) for key, message in reversed(branch.items()) if message]


def _abandoned(record: Json, listed: list[Any]) -> set[str]:
    """Returns the ids of Claude.ai messages on abandoned branches. By default the newest message marks the kept one."""
    nodes = {first_of(each, "uuid"): each for each in listed if isinstance(each, dict)}
    parents = {key: first_of(each, "parent_message_uuid") for key, each in nodes.items()}
    if not any(parent and parent in nodes for parent in parents.values()):
        return set()
    in_order = sorted(nodes, key=lambda key: first_of(nodes[key], "created_at"))
    for previous, key in pairwise(in_order):  # a message that is missing from the export must not end the branch
        parents[key] = parents[key] if parents[key] in nodes or parents[key] in (_NO_PARENT, "") else previous
    ends = nodes.keys() - parents.values()
    key = first_of(record, "current_leaf_message_uuid")
    key = key if key in nodes else next((each for each in reversed(in_order) if each in ends), in_order[-1])
    while key in parents:
        key = parents.pop(key)
    return {*parents}


def _has_several_users(listed: list[Any]) -> bool:
    return len({first_of(each, "name") for each in listed if isinstance(each, dict) and each.get("role") == "user"}) > 1


def _readable(text: str) -> str:
    """Removes ChatGPT's private-use markup. Names and links keep their text, and citations are dropped."""

    def shown(marker: re.Match[str]) -> str:
        kind, _, rest = marker[2][:500].partition("\ue202")
        names = re.findall(r'"((?:[^"\\]|\\.)*)"', rest)[:2] if rest.startswith("[") else rest.split("\ue202")[:1]
        return marker[1] + names[-1] if names and kind in ("entity", "product_entity", "url", "link_title") else ""

    return re.sub("[\ue200-\ue206]", "", _MARKER.sub(shown, text))


def _of_node(key: str, message: Json) -> _Turn:
    content = message.get("content") or {}
    is_hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
    is_text = content.get("content_type", "text") in ("text", "multimodal_text")
    is_said = is_text and message.get("recipient") in (None, "all")
    text = "\n\n".join(text_blocks(content.get("parts"))) if is_said and not is_hidden else ""
    return _Turn(key, message["author"]["role"], text, message.get("create_time"))


def _of_list(message: Json, number: int, *, is_named: bool) -> _Turn:
    blocks = text_blocks(message.get("content")) or text_blocks(message.get("text"))
    at = message.get("created_at") or message.get("at") or message.get("timestamp")
    return _Turn(
        first_of(message, "uuid", "id") or str(number),
        first_of(message, "sender", "speaker", *["name"] * (is_named and message.get("role") == "user"), "role"),
        "\n\n".join(blocks),
        at,
    )
