"""Finds the importable files under a path or inside a zip, and opens them as streams."""

import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from gateway.base.errors import InvalidInputError
from gateway.base.importing import WHATSAPP_TITLE, as_text
from gateway.base.inputs import ALWAYS_FINE_BYTES, MOST_COMPRESSION, is_unpacked_safely

LONGEST_MANIFEST = 1 << 20
READ_ERRORS = (OSError, BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError)
# Parts of a ChatGPT or Claude.ai export that hold uploads, artifacts and account details.
SIDE_ZIP = re.compile(r"Files_.*-files-\d+\.zip|(?:projects|frames|feedback|design_chats|light_metadata)-\d{3}\.zip")

_NOT_CONVERSATION = ("subagents", "tool-results", "node_modules", "__MACOSX")
_TELEGRAM_MEDIA = ("chats", "files")
_CONVERSATIONS = re.compile(
    rf"(?:^|/)(?:conversations[^/]*\.(?:json|zip)|_chat\.txt|(?=[^/]*\.(?:txt|zip)$){WHATSAPP_TITLE.pattern})$", re.I
)
_MEMORIES = re.compile(r"(?:^|/)memories(?:/[^/]*\.json|\.json|-\d+\.zip)$")


class Member(NamedTuple):
    """A file, or a member of a zip, that is not open yet."""

    name: PurePath
    size: int
    changed_at: datetime
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True)
class FileFinder:
    """Finds the files that may be of a known format."""

    suffixes: Sequence[str]

    def under(self, path: Path, home: Path) -> Iterator[Path]:
        """Yields the files in a folder, without the home and the parts of exports that hold no conversation."""
        for folder, folders, names in os.walk(path):
            here = Path(folder)
            folders[:] = sorted(each for each in folders if _should_scan(each) and (here / each).resolve() != home)
            if "MEMORY.md" in names and "SOUL.md" in names:  # the rest of an OpenClaw workspace is agent instructions
                folders[:] = [each for each in folders if each == "memory"]
                names = sorted({"MEMORY.md", "USER.md"} & {*names})
            if "result.json" in names:
                folders[:] = [each for each in folders if each not in _TELEGRAM_MEDIA]
            if "_chat.txt" in names or "chat.html" in names or WHATSAPP_TITLE.fullmatch(here.name):
                names = [name for name in names if _CONVERSATIONS.search(name)] or names
            yield from filter(Path.is_file, (here / name for name in sorted(names) if self._may_be_readable(name)))

    @contextmanager
    def members_of(self, path: Path) -> Iterator[list[Member]]:
        status = path.stat()
        whole = Member(path, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC), lambda: path.open("rb"))
        with path.open("rb") as file:
            is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        with ExitStack() as opened:
            room = max(MOST_COMPRESSION * status.st_size, ALWAYS_FINE_BYTES)
            yield self._unzipped(whole, opened, room, depth=2) if is_zip else [whole]

    def _unzipped(self, whole: Member, opened: ExitStack, room: int, depth: int) -> list[Member]:
        """Lists a zip's importable files, which may unpack to `room` bytes. OpenAI's Privacy Portal nests zips."""
        archive = opened.enter_context(ZipFile(opened.enter_context(whole.open())))
        wanted = self._wanted_members(archive.namelist(), may_be_zip=depth > 1)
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
            file = Member(name, each.file_size, whole.changed_at, partial(archive.open, each))
            inner = self._unzipped(file, opened, room, depth - 1) if name.suffix.lower() == ".zip" else []
            room -= sum(source.size for source in inner)
            files += inner if name.suffix.lower() == ".zip" else [file]
        return files

    def _wanted_members(self, names: Sequence[str], *, may_be_zip: bool) -> set[str]:
        """Selects an export's conversations and memories, and leaves out settings and other people's attachments."""
        paths = {name: PurePath(name) for name in names if may_be_zip or not name.lower().endswith(".zip")}
        is_telegrams = any(path.name == "result.json" for path in paths.values())
        unwanted = {*_NOT_CONVERSATION, *(_TELEGRAM_MEDIA if is_telegrams else ())}
        paths = {name: path for name, path in paths.items() if unwanted.isdisjoint(path.parts)}
        readable = {name for name, path in paths.items() if self._may_be_readable(path.name)}
        if conversations := {name for name in readable if _CONVERSATIONS.search(name)}:
            return conversations | {name for name in readable if _MEMORIES.search(name)}
        return {name for name in readable if not name.lower().endswith(".zip")}

    def _may_be_readable(self, name: str) -> bool:
        is_known = name.lower().endswith((".zip", *self.suffixes)) or name == "mbox"
        return is_known and _should_scan(name) and not SIDE_ZIP.fullmatch(name)


def zips_listed_in(path: Path) -> list[Path]:
    """If `path` is a Claude.ai export's manifest, returns the expected paths of its zips."""
    with suppress(OSError), path.open("rb") as file:
        text = as_text(file).read(LONGEST_MANIFEST) if path.suffix.lower() == ".json" else ""
        if re.match(r'\s*\{[^\[]*"data_files"\s*:\s*\[', text):
            listed = {path.parent / name for name in re.findall(r"\b(?:conversations|memories)-\d+\.zip", text)}
            beside = {each for kind in ("conversations", "memories") for each in path.parent.glob(f"{kind}-*.zip")}
            return sorted(listed | beside) or [path.parent / "conversations-000.zip"]
    return []


def _should_scan(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_CONVERSATION
