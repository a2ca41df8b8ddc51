"""Extracts what is still readable from a damaged database or a damaged backup."""

import json
import mmap
import re
import sqlite3
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gateway.base.errors import InvalidInputError
from gateway.base.message import Message
from gateway.store.export import Item, item_from
from layers.fact import Fact, Source, digest
from layers.sqlite import salvage
from layers.sqlite.migrations import migrate

FRAGMENTS = "fragments"  # the channel name for text that belongs to no readable row

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_TEXT = re.compile(r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffd]{12,}")
# SQLite stores a row's values with no separator. This matches the values that are found next to a text.
_NEIGHBOUR = re.compile(r'\d{4}-\d\d-\d\dT[\d:]{8}Z|owner|assistant|(?:fact|task|rule|decision)\[|\{"')
_MEMBER = re.compile(rb"PK\x03\x04.{26}", re.DOTALL)
_MEMBER_NAME = re.compile(r"memory\.db|[\w.]+\.(?:jsonl?|key)|memory(?:/[^./\\\0][^/\\\0]*)+\.md")


def items_in(path: Path) -> Iterator[Item]:
    """Yields the readable items of a damaged database, ending with the messages and then the text fragments."""
    columns, items, sources = _columns(), list[Item](), defaultdict[str, list[Source]](list)
    with salvage.opened(path) as file, closing(sqlite3.connect("")) as waiting:
        waiting.execute("CREATE TABLE messages (number INTEGER PRIMARY KEY, item TEXT)")  # too many for memory
        for number, values in file.rows():
            with suppress(ValueError, TypeError, KeyError, InvalidInputError):
                row = dict(zip(columns[table := _table_of(values)], values, strict=False))
                if table == "sources":
                    said_at = datetime.fromisoformat(str(row["said_at"]))
                    source = Source(str(row["channel"]), str(row["wording"]), said_at, str(row["message_id"]))
                    sources[str(row["fact_id"])].append(source)
                elif isinstance(item := item_from(fields := _fields(table, row)), Message):
                    waiting.execute("INSERT OR REPLACE INTO messages VALUES (?, ?)", (number, json.dumps(fields)))
                else:
                    items.append(item)
        for item in items:
            yield replace(item, sources=(*sources.pop(item.id, ()),)) if isinstance(item, Fact) else item
        yield from (item_from(json.loads(each)) for (each,) in waiting.execute("SELECT item FROM messages"))
        for fact_id, orphans in sources.items():
            yield from (_fragment(f"{fact_id} {each.wording}") for each in orphans)
        for page in file.remains():
            runs = (run for run in _TEXT.findall(page.decode(errors="replace")) if not _is_from_an_index(run))
            yield from (_fragment(_NEIGHBOUR.sub(r"\n\g<0>\n", run)) for run in runs)


def unpack(backup: Path, folder: Path) -> None:
    """Extracts each zip member as far as it is readable, without the central directory that a truncated file lacks."""
    with backup.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for start in [found.end() for found in _MEMBER.finditer(content)]:
            name_size, extra_size = struct.unpack_from("<HH", content, start - 4)
            if _MEMBER_NAME.fullmatch(name := content[start : start + min(name_size, 250)].decode(errors="replace")):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                inflater, offset = zlib.decompressobj(-zlib.MAX_WBITS), start + name_size + extra_size
                with (folder / name).open("wb") as member, suppress(zlib.error):
                    while not inflater.eof and (chunk := content[offset : (offset := offset + 1024)]):
                        member.write(inflater.decompress(chunk))


def _is_from_an_index(run: str) -> bool:
    """Whether the text is only ids or lower-case stems.

    Its ends are ignored: size bytes can look like any character.
    """
    return " " not in run or bool(re.fullmatch(r"[^\W_A-Z]*", run[4:-4].replace(" ", "")))


def _table_of(values: list[salvage.Value]) -> str:
    """Infers a row's table from the types of its values, because a page does not name its table."""
    match values:
        case [None, str(), str(), str(), str(tags), _, _, _, _, int(), int(), *_] if tags.startswith("["):
            return "facts"
        case [None, str(), str(), str(), _, str(), str(), str(), str(), int(), str(), *_]:
            return "messages"
        case [str(), str() | None, str(details)] if details.startswith("{"):
            return "reminders"
        case [str(), str(), str(), str(), int()]:
            return "activations"
        case [str(), str(), str(), str(said_at), str()]:
            return "sources" if _NEIGHBOUR.fullmatch(said_at) and said_at.endswith("Z") else "links"
    return ""


def _fields(table: str, row: dict[str, Any]) -> dict[str, Any]:
    """Converts a row to the fields that an export would have."""
    row |= {name: json.loads(row[name]) for name in ("tags", "details") if name in row}
    fields: dict[str, Any] = row["details"] if table == "reminders" else row | {"by": row.get("agent")}
    return fields | {"type": table.removesuffix("s")}


def _columns() -> dict[str, list[str]]:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        migrate(connection)
        tables = ("facts", "sources", "messages", "reminders", "links", "activations")
        return {name: [row[1] for row in connection.execute(f"PRAGMA table_info({name})")] for name in tables}


def _fragment(text: str) -> Message:
    key = f"{FRAGMENTS}:{digest(text)}"
    return Message(FRAGMENTS, text, key, speaker="other", at=_LONG_AGO, answered=True, source_id=key)
