"""Streams the records of a JSON array or of JSON Lines, and reads their fields leniently.

Records are split here and parsed one by one, since a streaming parser abandons the whole file at one bad byte.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import IO, Any, NamedTuple

from gateway.base.errors import InvalidInputError
from gateway.base.importing import (
    Skipped,
)

Json = dict[str, Any]

LONGEST_RECORD, MOST_NESTS, DEEPEST = 64 << 20, 2_000_000, 500
_CHUNK = 1 << 20
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+("|\\?\Z)|[\[\]{},]', re.DOTALL)
_WRAPPERS = ("results", "memories", "conversations")


class JsonRecord(NamedTuple):
    """A parsed record, and its position in the file."""

    where: str
    value: Any


def records(text: IO[str], *, is_lines: bool) -> Iterator[JsonRecord | Skipped]:
    head = text.read(_CHUNK).lstrip()
    text.seek(0)
    if head.startswith("[") and not is_lines:
        pieces = _elements(text)
    elif is_lines or re.search(r"\}\s*\n\{", head):
        pieces = _lines(text)
    else:
        pieces = iter([("the file", text.read(LONGEST_RECORD + 1))])
    for where, piece in pieces:
        yield from _parsed(where, piece)


def moment(value: object, otherwise: datetime, zone: tzinfo = UTC) -> datetime:
    """Parses Unix seconds, Unix milliseconds or ISO 8601. `zone` applies to a time that has none."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) and value > 0:
            return datetime.fromtimestamp(int(value / 1000 if value > 1e11 else value), UTC)
        if isinstance(value, str) and (parsed := datetime.fromisoformat(value.strip())).year >= 1900:
            return parsed.replace(tzinfo=parsed.tzinfo or zone, microsecond=0).astimezone(UTC)
    return otherwise


def first_of(record: Json, *names: str) -> str:
    return next(
        (str(record[name]) for name in names if isinstance(record.get(name), str | int) and record[name] != ""), ""
    )


def _parsed(where: str, piece: str) -> Iterator[JsonRecord | Skipped]:
    if len(piece) > LONGEST_RECORD:
        yield Skipped(where, f"it is longer than {LONGEST_RECORD >> 20} MB")
        return
    if piece.count("{") + piece.count("[") > MOST_NESTS:
        yield Skipped(where, f"it has over {MOST_NESTS:,} objects and lists")
        return
    try:
        value = json.loads(piece.strip().removeprefix("\ufeff"), strict=False)
    except (ValueError, RecursionError) as error:
        yield Skipped(where, f"it is not valid JSON ({getattr(error, 'msg', 'nested too deeply')})")
        return
    wrapped = next((name for name in _WRAPPERS if isinstance(value, dict) and isinstance(value.get(name), list)), None)
    if wrapped is None:
        yield JsonRecord(where, value)
        return
    for number, each in enumerate(value[wrapped], 1):
        is_memory = wrapped != "conversations" and isinstance(each, dict) and "content" in each
        yield JsonRecord(f"record {number}", {"memory": each["content"]} | each if is_memory else each)


def _lines(text: IO[str]) -> Iterator[tuple[str, str]]:
    number = 0
    while line := text.readline(LONGEST_RECORD + 1):
        number, rest = number + 1, line
        while rest and not rest.endswith("\n"):
            rest = text.readline(_CHUNK)
        if line.strip():
            yield f"line {number}", line


def _elements(text: IO[str]) -> Iterator[tuple[str, str]]:
    unread, start, position, depth, number = "", 0, 0, 0, 0
    while len(unread) - start <= LONGEST_RECORD and (more := text.read(max(_CHUNK, len(unread) - position))):
        unread, position, start = unread[start:] + more, position - start, 0
        for token in _TOKEN.finditer(unread, position):
            if token[1] not in (None, '"'):  # a string that continues in the next chunk
                break
            position, mark = token.end(), unread[token.start()]
            depth += (mark in "[{") - (mark in "]}")
            if depth > DEEPEST:
                raise InvalidInputError(f"Record {number + 1} is nested over {DEEPEST} deep, so this is no export.")
            if (depth, mark) in ((1, ","), (0, "]")) and unread[start : token.start()].strip():
                yield f"record {(number := number + 1)}", unread[start : token.start()]
            if (depth, mark) in ((1, ","), (0, "]"), (1, "[")):
                start = position
    if unread[start:].strip():
        yield f"record {number + 1} and any after it", unread[start:]
