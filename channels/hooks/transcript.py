"""Reads Claude Code's transcripts and Codex's rollout files.

Hooks and `recuerda import` both use the parsers here, so a message gets the same id from either.
"""

import hashlib
import json
import os
import re
import time
from binascii import crc32
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, BinaryIO, NamedTuple

from channels.hooks.events import LONGEST_MESSAGE, Workspace, as_dict, blocks, text, typed_in
from channels.hooks.system import try_lock

PIECE_BYTES, LONGEST_LINE = 1 << 20, 30 << 20
BOOKMARKS_KEPT_SECONDS = 90 * 24 * 3600

_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
# Claude Code's output for a call that it or the owner stopped, in which case the command itself did not fail.
_STOPPED = ("The user ", "[Request interrupted", "<tool_use_error>", "Permission ")
_CODEX_SHELLS = ("exec_command", "shell", "shell_command", "container.exec", "apply_patch")
# Codex sends these in the user's role. Newer versions also say what kind each block is.
_CODEX_CONTEXT = r"(?s)# AGENTS\.md instructions\b.*|<([a-z]+(?:_[a-z]+)+|skill|image)\b[^<>]*>(?:.*</\1>)?|</image>"

Json = dict[str, Any]


class Said(NamedTuple):
    """What the owner typed or the assistant said, with nothing that a program added."""

    role: str  # "user" or "assistant"
    text: str
    id: str


def claude_code_message(line: Json) -> Said | None:
    """Returns the message in a line of a transcript, if it has one."""
    role, said = line.get("type"), line
    if role == "attachment":  # typed while the agent worked
        said = as_dict(line.get("attachment"))
        is_typed = said.get("type") == "queued_command" and said.get("commandMode", "prompt") == "prompt"
        role, content = "user", said.get("prompt") if is_typed else None
    elif role in ("user", "assistant"):
        content = line["message"]["content"]
    else:
        return None
    is_sent_by_a_program = role == "user" and as_dict(said.get("origin")).get("kind", "human") != "human"
    if is_sent_by_a_program or any(line.get(name) or said.get(name) for name in _NOT_SAID):
        return None
    words = "\n\n".join(filter(None, map(typed_in if role == "user" else str.strip, text_blocks(content))))
    own_id = line.get("uuid") or line.get("timestamp") or hashlib.sha256(ascii(words).encode()).hexdigest()[:12]
    return Said(role, words, str(own_id)) if words else None


def codex_message(line: Json) -> Said | None:
    """Returns the message in a line of a rollout. Its copy in an `event_msg` line, which varies by version, is ignored.

    A message's own id stays the same in a fork of its session.
    """
    item = _codex_item(line)
    if item.get("type") != "message" or item.get("role") not in ("user", "assistant"):
        return None
    content = item["content"] if isinstance(item.get("content"), list) else [{"text": item.get("content")}]
    texts = [text(as_dict(each), "text").strip() for each in content]
    if item["role"] == "user":
        kinds = as_dict(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
        if isinstance(kinds, list) and len(kinds) == len(texts):
            texts = [each for each, kind in zip(texts, kinds, strict=True) if str(kind).startswith(("user", "unknown"))]
        texts = [typed_in(t) for t in texts if t.startswith("<pasted") or not re.fullmatch(_CODEX_CONTEXT, t)]
    words = "\n\n".join(filter(None, texts))
    return Said(item["role"], words, str(item.get("id") or line.get("timestamp") or "untimed")) if words else None


def text_blocks(content: object) -> list[str]:
    """Returns the words in a string or a list of blocks, without tool calls, their results, thinking or pictures."""
    listed = content if isinstance(content, list) else [content]
    found = (
        each.get("text") if isinstance(each, dict) and each.get("type", "text") == "text" else each for each in listed
    )
    return [each for each in found if isinstance(each, str) and each.strip()]


class Transcript:
    """A transcript, opened at its bookmark. Raises OSError if it is unreadable, or another hook is reading it."""

    def __init__(self, path: str, bookmarks: str, workspace: Workspace) -> None:
        if not os.path.isfile(path):
            raise FileNotFoundError(path)
        self._file, self._workspace = open(path, "rb"), workspace  # noqa: SIM115 - open until close() or exit
        self._bookmark = _open_bookmark(bookmarks, path)
        self._calls: dict[str, Json] = {}  # the tool calls that have begun, by id
        start, _, check = self._bookmark.read(64).decode(errors="replace").partition(" ")
        is_valid = start.isdecimal() and check.strip() == self._checksum(int(start))  # false if the file was rewritten
        self._file.seek(int(start) if is_valid else 0)

    @property
    def is_long(self) -> bool:
        """Whether the unread part is too long to read while the agent waits."""
        return os.fstat(self._file.fileno()).st_size - self._file.tell() > PIECE_BYTES

    def next_piece(self) -> list[Json] | None:
        """Returns the steps in the next megabyte or so, or None at the end. A half-written last line is left."""
        lines, end = [], self._file.tell() + PIECE_BYTES
        while self._file.tell() < end and (line := self._file.readline(LONGEST_LINE)):
            lines.append(line)
        if lines and len(lines[-1]) < LONGEST_LINE and not lines[-1].endswith(b"\n") and not _parsed(lines[-1]):
            self._file.seek(-len(lines.pop()), os.SEEK_CUR)
        return [step for line in lines for step in self._steps(_parsed(line))] if lines else None

    def mark_as_read(self) -> None:
        with suppress(OSError):  # the piece is then sent again, and the gateway ignores repeats
            self._bookmark.seek(0)
            self._bookmark.write(f"{self._file.tell()} {self._checksum(self._file.tell())}".ljust(64).encode())

    def close(self) -> None:
        """Releases the lock, so that another process can read the transcript."""
        self._bookmark.close()
        self._file.close()

    def _checksum(self, end: int) -> str:
        position = self._file.tell()
        try:
            self._file.seek(max(end - 4096, 0))
            return str(crc32(self._file.read(min(end, 4096))))
        finally:
            self._file.seek(position)

    def _steps(self, line: Json) -> Iterator[Json]:
        at = _time_field(text(line, "timestamp"))
        steps = self._codex_steps(line) if "payload" in line else self._claude_code_steps(line)
        return (step | at for step in steps)

    def _claude_code_steps(self, line: Json) -> Iterator[Json]:
        message = as_dict(line.get("message"))
        if line.get("isSidechain") or not ("content" in message or line.get("type") == "attachment"):
            return
        yield from _message_steps(claude_code_message(line))
        for block in blocks(message.get("content")):
            if block.get("type") == "tool_use" and isinstance(block.get("input"), dict):
                self._calls[text(block, "id")] = block
            elif call := self._calls.pop(call_id := text(block, "tool_use_id"), None):
                error = "\n".join(text_blocks(block.get("content"))) if block.get("is_error") else None
                if not (error and error.startswith(_STOPPED)):
                    yield from self._workspace.claude_code_steps(call_id, text(call, "name"), call["input"], error)

    def _codex_steps(self, line: Json) -> Iterator[Json]:
        yield from _message_steps(codex_message(line))
        item, done = _codex_item(line), as_dict(as_dict(line["payload"]).get("item"))
        call_id = str(item.get("call_id"))
        if done.get("type") == "CommandExecution":  # the only record of a command that ran for long, or from a script
            self._calls.pop(str(done.get("id")), None)
            yield from self._workspace.codex_steps(str(done.get("id")), _codex_command(done), done)
        elif item.get("name") in _CODEX_SHELLS or item.get("type") == "local_shell_call":
            with suppress(ValueError, TypeError, RecursionError):
                given = json.loads(item["arguments"]) if "arguments" in item else item.get("action", item)
                self._calls[call_id] = as_dict(given)
        elif "output" in item and call_id in self._calls:
            yield from self._workspace.codex_steps(call_id, _codex_command(self._calls.pop(call_id)), item["output"])


def _message_steps(said: Said | None) -> Iterator[Json]:
    if said:
        kind = "owner" if said.role == "user" else "assistant"
        yield {"kind": kind, "id": said.id, "text": said.text[:LONGEST_MESSAGE]}


def _codex_item(line: Json) -> Json:
    """Returns the response item in a rollout line. Early versions wrote items with no `payload` wrapper."""
    return as_dict(line.get("payload")) if line.get("type") == "response_item" else {} if "payload" in line else line


def _codex_command(given: Json) -> str:
    command = given.get("cmd") or given.get("command") or given.get("input") or ""
    if isinstance(command, list):
        return " ".join(map(str, command[2:] if command[1:2] in (["-lc"], ["-c"]) else command))
    return str(command)


def _time_field(timestamp: str) -> Json:
    with suppress(ValueError):
        if (at := datetime.fromisoformat(timestamp)).tzinfo and 1970 < at.year < 9000:
            return {"at": at.isoformat()}
    return {}


def _parsed(line: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(line.decode("utf-8-sig", errors="replace")), dict):
            return found
    return {}


def _open_bookmark(folder: str, transcript: str) -> BinaryIO:
    path = os.path.join(folder, f"{os.path.basename(transcript)[-100:]}-{crc32(os.fsencode(transcript)):x}")
    if not os.path.exists(path):
        os.makedirs(folder, 0o700, exist_ok=True)
        for each in os.scandir(folder):
            with suppress(OSError):
                if time.time() - each.stat().st_mtime > BOOKMARKS_KEPT_SECONDS:
                    os.unlink(each)
    bookmark = open(path, "r+b", 0, opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))  # noqa: SIM115
    if not try_lock(bookmark.fileno()):
        bookmark.close()
        raise BlockingIOError(f"Another hook is reading {transcript}.")
    return bookmark
