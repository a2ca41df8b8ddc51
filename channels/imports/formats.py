"""Tells a file's format by what is in it, and reads it."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import IO

from pydantic import ValidationError

from channels.imports import chats, claude_code, mailboxes, notes
from channels.imports.fields import Json, first_of, moment
from channels.imports.json_records import records
from channels.imports.sources import Skipped, Source, as_text
from gateway.backup import contents
from gateway.errors import InvalidInputError, RecuerdaError
from gateway.message import Message
from gateway.settings import Settings
from layers.fact import Fact
from layers.fact import Source as Occasion

Entry = Message | Fact | Skipped

MOST_UNKNOWN_RECORDS = 50


class UnknownFormatError(InvalidInputError):
    def __init__(self) -> None:
        super().__init__(
            "Its format is not known. Recuerda reads Claude Code transcripts; ChatGPT, Claude.ai, mem0 and its own "
            "exports; mbox; Markdown and text."
        )


def is_own_export(stream: IO[bytes]) -> bool:
    return bool(re.match(rf'\s*\{{\s*"format":\s*"{contents.FORMAT}"', _head(stream)))


def exported_items(stream: IO[bytes]) -> Iterator[contents.Item | Skipped]:
    is_whole = False
    for each in records(as_text(stream), is_lines=True):
        if isinstance(each, Skipped):
            yield each
            continue
        where, values = each.where, each.value
        try:
            if values.get("version", 0) > contents.VERSION:
                raise RecuerdaError("It was written by a newer Recuerda. Upgrade Recuerda to import it.")
            is_whole = values.get("type") == "end"
            if not (is_whole or "format" in values):
                yield contents.item_from(values)
        except ValidationError as error:
            yield Skipped(where, f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}")
        except (ValueError, AttributeError, TypeError, InvalidInputError) as error:
            yield Skipped(where, str(error))
    if not is_whole:
        yield Skipped("the end", "the export was cut short, so some of it is missing")


def entries(stream: IO[bytes], source: Source, settings: Settings) -> Iterator[Entry]:
    head, suffix = _head(stream).lstrip(), source.name.suffix.lower()
    is_json = suffix in (".json", ".jsonl", ".ndjson") or bool(re.match(r'(?:\[\s*)?\{\s*"', head))
    if suffix in (".mbox", ".eml") or mailboxes.OPENING.match(head):
        return mailboxes.messages(stream, [*map(str.lower, settings.owner_email)])
    if "\0" in head or head.startswith("%PDF"):
        raise UnknownFormatError
    if is_json:
        return _of_json(as_text(stream), source, is_lines=suffix in (".jsonl", ".ndjson") and head[:1] != "[")
    return notes.entries(as_text(stream), source, settings.zone)


def _head(stream: IO[bytes]) -> str:
    head = as_text(io.BytesIO(stream.read(4096))).read()
    stream.seek(0)
    return head


def _of_json(text: IO[str], source: Source, *, is_lines: bool) -> Iterator[Entry]:
    """Each record is read by its own shape, so a bad first one does not hide the format."""
    doubtful: list[Skipped] = []
    is_known, title = False, ""
    for each in records(text, is_lines=is_lines):
        where, record = each.where, None if isinstance(each, Skipped) else each.value
        read = _reader_of(record) if isinstance(record, dict) else None
        if read is None:
            is_harmless = is_known and isinstance(record, dict) and "type" in record  # a new kind of transcript line
            doubtful += [each if isinstance(each, Skipped) else Skipped(where, "its shape is not known")] * (
                not is_harmless
            )
        is_known = is_known or read is not None
        if is_known:
            yield from doubtful
            doubtful.clear()
        elif len(doubtful) > MOST_UNKNOWN_RECORDS:
            break
        if read and isinstance(record, dict):
            title = first_of(record, "summary") if record.get("type") == "summary" else title
            try:
                for entry in read(record, source):
                    if isinstance(entry, Message) and title:
                        entry, title = replace(entry, subject=title), ""
                    yield Skipped(f"{where}, {entry.where}", entry.why) if isinstance(entry, Skipped) else entry
            except (AttributeError, TypeError, KeyError) as error:
                yield Skipped(where, f"a field is missing or of the wrong type ({type(error).__name__})")
    if doubtful and all("JSON" in each.why or "MB" in each.why for each in doubtful):
        raise InvalidInputError(f"Nothing in it can be read: {doubtful[0].why}. Export it again.")
    if doubtful:
        raise UnknownFormatError


def _reader_of(record: Json) -> Callable[[Json, Source], Iterable[Entry]] | None:
    if claude_code.recognises(record):
        return claude_code.messages
    return chats.messages if chats.recognises(record) else _mem0 if "memory" in record else None


def _mem0(record: Json, source: Source) -> list[Fact]:
    text, at = record["memory"].strip(), moment(record.get("updated_at") or record.get("created_at"), source.changed_at)
    return [Fact(text, said_at=at, sources=(Occasion("mem0", text, at),))]
