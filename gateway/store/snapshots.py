"""Copies of the database as files: checking one, opening one, and salvaging what is readable of a damaged one."""

import json
import re
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from gateway.base.errors import InvalidInputError
from gateway.base.home import Home
from gateway.base.message import Message
from gateway.base.results import Link
from gateway.store.export import Item, item_from
from gateway.store.graph import Activation
from gateway.store.records import Records
from gateway.store.reminders import Reminder
from layers.fact import Fact, Source, digest
from layers.files import copy_into_place
from layers.sqlite import pages
from layers.sqlite.migrations import migrate

FRAGMENTS = "fragments"  # the channel name for text that belongs to no readable row

_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
_TEXT = re.compile(r"[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffd]{12,}")
# SQLite stores a row's values with no separator. This matches the values that are found next to a text.
_NEIGHBOUR = re.compile(r'\d{4}-\d\d-\d\dT[\d:]{8}Z|owner|assistant|(?:fact|task|rule|decision)\[|\{"')


class DamagedDatabaseError(ValueError):
    """The file is damaged, or is no database of Recuerda's, so trying again will not help."""


def check(path: Path) -> dict[str, int]:
    """Checks a copy's integrity and returns its numbers of facts and messages. Raises OSError if it cannot tell."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as connection:
            if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise DamagedDatabaseError("its database failed the integrity check")
            tables = ("facts", "messages")
            return {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}
    except sqlite3.Error as error:
        may_pass = isinstance(error, sqlite3.OperationalError) and "no such table" not in str(error)
        raise (OSError if may_pass else DamagedDatabaseError)(str(error)) from error


def opened(path: Path, scratch: Home) -> closing[Records]:
    """Checks a copy and opens it in an empty home. The file itself is not changed."""
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}{suffix}", f"{scratch.database}{suffix}")
    check(scratch.database)
    return closing(Records(scratch))


@contextmanager
def salvaged(damaged: Path, scratch: Home) -> Iterator[Records]:
    """Opens a new database, in a home that has none, with all that can be read of a damaged one."""
    items, links, activations = items_in(damaged), list[Link](), list[Activation]()
    with closing(Records(scratch)) as records:
        with records.transaction():
            while batch := [*islice(items, 500)]:
                records.facts.put([each for each in batch if isinstance(each, Fact)])
                records.reminders.put([each for each in batch if isinstance(each, Reminder)])
                records.archive.put([each for each in batch if isinstance(each, Message)])
                links += [each for each in batch if isinstance(each, Link)]
                activations += [each for each in batch if isinstance(each, Activation)]
            records.links.put(links)
            records.activations.put(activations)
        yield records


def overwrite(path: Path, records: Records) -> None:
    """Replaces a copy by a checked copy of this database, which must be in a temporary home."""
    records.copy_to(draft := records.home.root / "clean.db")
    check(draft)
    copy_into_place(draft, path)
    for suffix in ("-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def last_damaged(home: Home) -> Path | None:
    """Returns the database that was most recently set aside."""
    return max(
        (path for path in home.damaged_files() if path.name.startswith(home.database.resolve().name)), default=None
    )


def rows_in(path: Path) -> Iterator[Item]:
    """Like `items_in`, without the fragments, including any that an earlier cleaning stored in the file."""
    return (each for each in items_in(path) if not (isinstance(each, Message) and each.channel == FRAGMENTS))


def items_in(path: Path) -> Iterator[Item]:
    """Yields the readable items of a damaged database, ending with the messages and then the text fragments."""
    columns, items, sources = _columns(), list[Item](), defaultdict[str, list[Source]](list)
    with pages.opened(path) as file, closing(sqlite3.connect("")) as waiting:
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


def _is_from_an_index(run: str) -> bool:
    """Whether the text is only ids or lower-case stems.

    Its ends are ignored: size bytes can look like any character.
    """
    return " " not in run or bool(re.fullmatch(r"[^\W_A-Z]*", run[4:-4].replace(" ", "")))


def _table_of(values: list[pages.Value]) -> str:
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
