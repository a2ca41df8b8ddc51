"""The files under a path, and inside a zip, each ready to be streamed."""

import codecs
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from gateway.errors import InvalidInputError
from gateway.inputs import ALWAYS_FINE_BYTES, MOST_COMPRESSION, is_unpacked_safely

SUFFIXES = (".jsonl", ".ndjson", ".json", ".zip", ".mbox", ".eml", ".md", ".markdown", ".txt")
READ_ERRORS = (OSError, BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)

_NOT_CONVERSATION = ("subagents", "tool-results", "node_modules", "__MACOSX")


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """A file can mix UTF-8 with bytes from an older editor."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("as-cp1252", _as_cp1252)


class Skipped(NamedTuple):
    where: str
    why: str


@dataclass(frozen=True)
class ExportFile:
    name: PurePath
    size: int
    changed_at: datetime
    open: Callable[[], IO[bytes]]


def files_under(path: Path, home: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(path):
        here = Path(folder)
        folders[:] = sorted(each for each in folders if _is_worth_a_look(each) and (here / each).resolve() != home)
        if "MEMORY.md" in names and "SOUL.md" in names:  # the rest of an OpenClaw workspace instructs the agent
            folders[:], names = (
                [each for each in folders if each == "memory"],
                sorted({"MEMORY.md", "USER.md"} & {*names}),
            )
        yield from filter(Path.is_file, (here / name for name in sorted(names) if _may_be_readable(name)))


@contextmanager
def sources_in(path: Path) -> Iterator[list[ExportFile]]:
    status = path.stat()
    changed_at = datetime.fromtimestamp(status.st_mtime, UTC)
    with path.open("rb") as file:
        is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    if not is_zip:
        yield [ExportFile(path, status.st_size, changed_at, lambda: path.open("rb"))]
        return
    with ZipFile(path) as archive:
        members = [each for each in archive.infolist() if _is_wanted_member(PurePath(each.filename))]
        # An export's other files are settings, and the same conversations as a web page.
        members = [each for each in members if PurePath(each.filename).match("conversations*.json")] or members
        if sum(each.file_size for each in members) > max(MOST_COMPRESSION * status.st_size, ALWAYS_FINE_BYTES):
            raise InvalidInputError(
                f"It unpacks to over {MOST_COMPRESSION} times its size. If you trust it, unzip it first."
            )
        if any(each.flag_bits & 1 for each in members):
            raise InvalidInputError("It is encrypted. Unzip it first.")
        if not all(map(is_unpacked_safely, members)):
            raise InvalidInputError("It is compressed by an unusual method. Unzip it first.")
        if "memory.db" in archive.namelist():
            raise InvalidInputError("It is a backup. Use `recuerda restore`.")
        yield [
            ExportFile(path / each.filename.lstrip("/"), each.file_size, changed_at, partial(archive.open, each))
            for each in members
        ]


def as_text(stream: IO[bytes]) -> IO[str]:
    is_wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stream.seek(0)
    return (
        io.TextIOWrapper(stream, "utf-16", "replace") if is_wide else io.TextIOWrapper(stream, "utf-8-sig", "as-cp1252")
    )


def _is_worth_a_look(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_CONVERSATION


def _may_be_readable(name: str) -> bool:
    return _is_worth_a_look(name) and (name.lower().endswith(SUFFIXES) or name == "mbox")


def _is_wanted_member(name: PurePath) -> bool:
    return _may_be_readable(name.name) and name.suffix != ".zip" and set(name.parts).isdisjoint(_NOT_CONVERSATION)
