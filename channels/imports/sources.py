"""Finds the importable files under a path or inside a zip, and opens them as streams."""

import codecs
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from gateway.base.errors import InvalidInputError
from gateway.base.inputs import ALWAYS_FINE_BYTES, LIMITS, MOST_COMPRESSION, is_unpacked_safely

SUFFIXES = (".jsonl", ".ndjson", ".json", ".zip", ".mbox", ".eml", ".md", ".markdown", ".txt")
READ_ERRORS = (OSError, BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)
WHATSAPP_TITLE = re.compile(
    r"(?:whatsapp chat (?:with|-)|chat de whatsapp con) ([^/]+?)(?: ?\(\d+\))?(?:\.txt|\.zip)*", re.IGNORECASE
)
# Parts of a ChatGPT or Claude.ai export that hold uploads, artifacts and account details.
SIDE_ZIP = re.compile(r"Files_.*-files-\d+\.zip|(?:projects|frames|feedback|design_chats|light_metadata)-\d{3}\.zip")

_NOT_CONVERSATION = ("subagents", "tool-results", "node_modules", "__MACOSX")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*m|\x00")
_TELEGRAM_MEDIA = ("chats", "files")
_CONVERSATIONS = re.compile(
    rf"(?:^|/)(?:conversations[^/]*\.(?:json|zip)|_chat\.txt|(?=[^/]*\.(?:txt|zip)$){WHATSAPP_TITLE.pattern})$", re.I
)
_MEMORIES = re.compile(r"(?:^|/)memories(?:/[^/]*\.json|\.json|-\d+\.zip)$")


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    """Decodes invalid UTF-8 bytes as cp1252, since a file can mix UTF-8 with text from an older editor."""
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
        folders[:] = sorted(each for each in folders if _should_scan(each) and (here / each).resolve() != home)
        if "MEMORY.md" in names and "SOUL.md" in names:  # the rest of an OpenClaw workspace is agent instructions
            folders[:], names = (
                [each for each in folders if each == "memory"],
                sorted({"MEMORY.md", "USER.md"} & {*names}),
            )
        if "result.json" in names:
            folders[:] = [each for each in folders if each not in _TELEGRAM_MEDIA]
        if "_chat.txt" in names or "chat.html" in names or WHATSAPP_TITLE.fullmatch(here.name):
            names = [name for name in names if _CONVERSATIONS.search(name)] or names
        yield from filter(Path.is_file, (here / name for name in sorted(names) if _may_be_readable(name)))


@contextmanager
def sources_in(path: Path) -> Iterator[list[ExportFile]]:
    status = path.stat()
    whole = ExportFile(path, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC), lambda: path.open("rb"))
    with path.open("rb") as file:
        is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    with ExitStack() as opened:
        room = max(MOST_COMPRESSION * status.st_size, ALWAYS_FINE_BYTES)
        yield _unzipped(whole, opened, room, depth=2) if is_zip else [whole]


def _unzipped(whole: ExportFile, opened: ExitStack, room: int, depth: int) -> list[ExportFile]:
    """Lists a zip's importable files, which may unpack to `room` bytes. OpenAI's Privacy Portal nests zips."""
    archive = opened.enter_context(ZipFile(opened.enter_context(whole.open())))
    wanted = _wanted_members(archive.namelist(), may_be_zip=depth > 1)
    members = [each for each in archive.infolist() if each.filename in wanted]
    if (room := room - sum(each.file_size for each in members)) < 0:
        raise InvalidInputError(
            f"It unpacks to over {MOST_COMPRESSION} times its size. If you trust it, unzip it first."
        )
    if any(each.flag_bits & 1 for each in members):
        raise InvalidInputError("It is encrypted. Unzip it first.")
    if not all(map(is_unpacked_safely, members)):
        raise InvalidInputError("It is compressed by an unusual method. Unzip it first.")
    if "memory.db" in archive.namelist():
        raise InvalidInputError("It is a backup. Use `recuerda restore`.")
    files = []
    for each in members:
        name = whole.name / each.filename.lstrip("/")
        file = ExportFile(name, each.file_size, whole.changed_at, partial(archive.open, each))
        inner = _unzipped(file, opened, room, depth - 1) if name.suffix.lower() == ".zip" else []
        room -= sum(source.size for source in inner)
        files += inner if name.suffix.lower() == ".zip" else [file]
    return files


def _wanted_members(names: Sequence[str], *, may_be_zip: bool) -> set[str]:
    """Selects an export's conversations and memories, and leaves out settings and other people's attachments."""
    paths = {name: PurePath(name) for name in names if may_be_zip or not name.lower().endswith(".zip")}
    is_telegrams = any(path.name == "result.json" for path in paths.values())
    unwanted = {*_NOT_CONVERSATION, *(_TELEGRAM_MEDIA if is_telegrams else ())}
    readable = {name for name, path in paths.items() if _may_be_readable(path.name) and unwanted.isdisjoint(path.parts)}
    if conversations := {name for name in readable if _CONVERSATIONS.search(name)}:
        return conversations | {name for name in readable if _MEMORIES.search(name)}
    return {name for name in readable if not name.lower().endswith(".zip")}


def lines_of(text: IO[str]) -> Iterator[str]:
    """Rewinds the text and yields its lines. A line longer than the message limit is split."""
    text.seek(0)
    return (_TERMINAL_CODES.sub("", line) for line in iter(partial(text.readline, LIMITS["message"]), ""))


def as_text(stream: IO[bytes]) -> IO[str]:
    is_wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stream.seek(0)
    return (
        io.TextIOWrapper(stream, "utf-16", "replace") if is_wide else io.TextIOWrapper(stream, "utf-8-sig", "as-cp1252")
    )


def _should_scan(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_CONVERSATION


def _may_be_readable(name: str) -> bool:
    is_known = name.lower().endswith(SUFFIXES) or name == "mbox"
    return is_known and _should_scan(name) and not SIDE_ZIP.fullmatch(name)
