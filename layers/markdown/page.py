"""One Markdown file, and its merge base: a JSON record of the file's state when it was last merged or written."""

import codecs
import json
import os
import pickle
import re
import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from layers.contract import LayerError
from layers.fact import Fact, digest
from layers.files import Signature, aside_path, signature, staged, write_atomically
from layers.markdown.index import LineIndex
from layers.markdown.lines import LINKS, REVISION, Line, parse
from layers.stamp import as_tag, read_stamp

AUTO_LOADED = "MEMORY.md"
PRIVATE = "private.md"
HELD = "topics/removed.md"
UNACCEPTED = "topics/unreviewed.md"
LEARNED_RULES = "topics/learned-rules.md"
WORK_LOG = "topics/work-log.md"
SETTLE_SECONDS = 0.05

_NAME = re.compile(r"MEMORY\.md|private\.md|(?:topics|lists)/[^./\\\0][^/\\\0]{0,200}\.md")
_SPACE = re.compile(r"[^./\\\0][^/\\\0]{0,200}")

IsDead = Callable[[str, str, str], bool]  # takes a line's id, text and space; true if the line must not be restored


class UnmergedEditError(LayerError):
    """The owner changed the file since it was merged, so writing now would overwrite them."""


class BaseLine(NamedTuple):
    """A line as it was last merged. It holds no text."""

    digest: str
    written: str
    stamp: str
    heading: str
    since: int  # a copy of the file with an earlier revision never had this line
    touched: bool  # the owner wrote, edited or placed it


@dataclass(frozen=True)
class FileCopy:
    """A file's text, as a backup or an export holds it."""

    space: str
    name: str
    text: str

    def __post_init__(self) -> None:
        if not (_NAME.fullmatch(self.name) and _SPACE.fullmatch(self.space)):
            raise ValueError("it names no file of the memory folder")


class Page:
    """A file's lines as read from disk, with the changes that have yet to be written."""

    def __init__(self, space: str, name: str, path: Path, base_path: Path) -> None:
        self.space, self.name, self.path, self._base_path = space, name, path, base_path
        self.list_name = (as_tag(path.stem) or "list") if name.startswith("lists/") else ""  # if it is a checklist
        self._signatures = self._settled_signature(), signature(base_path)
        if path.exists() and not path.is_file():
            raise LayerError(f"{path} is not a regular file. Move it out of the way.")
        content = path.read_bytes() if path.exists() else b""
        self._bom = content.startswith(codecs.BOM_UTF8)
        text = decode(content)
        self.unreadable = text.count("\0") > len(text) / 10  # a crash can leave a file full of zeros
        text = "" if self.unreadable else text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.lines = parse(text, is_checklist=bool(self.list_name))
        self.revision = max(map(int, REVISION.findall(text)), default=0)
        self.links = next((line.raw.partition(LINKS)[0].strip() for line in self.lines if LINKS in line.raw), "")
        self.blank = not text.strip()
        self.dirty = False
        self._content_digest = digest(text)
        self.base = {}
        self._packed: dict[str, bytes] = {}  # `lines` and `base`, while they are not in use
        self._packed_ids = ""
        self.own_headings: set[str] = set()
        self.latest_revision, self._merged_digest = 0, digest("")
        self._read_base()
        self._restore_stamps()

    @property
    def is_auto_loaded(self) -> bool:
        return self.name == AUTO_LOADED

    @property
    def is_private(self) -> bool:
        return self.name == PRIVATE

    @property
    def is_held(self) -> bool:
        return self.name == HELD

    @property
    def outdated(self) -> bool:
        """Whether the file or its merge base changed on disk since this object read or wrote it."""
        return self._signatures != (signature(self.path), signature(self._base_path))

    @property
    def unmerged(self) -> bool:
        return self._content_digest != self._merged_digest

    @property
    def stale(self) -> bool:
        """Whether an older copy was saved over the file. A truncated file is stale too: the revision comes last."""
        return self.revision < self.latest_revision

    @property
    def items(self) -> list[Line]:
        return [line for line in self.lines if line.role == "item"]

    @property
    def is_unused(self) -> bool:
        return not any(line.role in ("item", "prose") for line in self.lines)

    @property
    def text(self) -> str:
        return "".join(line.raw for line in self.lines)

    @cached_property
    def lines(self) -> list[Line]:
        return list(self._unpack("lines"))

    @cached_property
    def base(self) -> dict[str, BaseLine]:
        return dict(self._unpack("base"))

    @property
    def has_facts(self) -> bool:
        return bool(self._packed_ids if self._is_packed else self.by_id)

    @cached_property
    def by_id(self) -> dict[str, Line]:
        return {line.id: line for line in self.items if line.id}

    @cached_property
    def done(self) -> list[Line]:
        return [line for line in self.lines if line.role == "done"]

    @cached_property
    def index(self) -> LineIndex:
        """The lines that a search may find. A checklist's items are not among them."""
        roles = ("prose",) if self.list_name else ("item", "prose")
        return LineIndex([line for line in self.lines if line.role in roles])

    def find(self, fact_id: str) -> Line | None:
        return None if self._is_packed and fact_id not in self._packed_ids else self.by_id.get(fact_id)

    def pack(self) -> None:
        """Compresses the lines and the base until they are next used. A search does not use them."""
        if not self._is_packed:
            _, self._packed_ids = self.index, " ".join(self.by_id)
            for name in ("by_id", "done"):
                self.__dict__.pop(name, None)
            for line in self.lines:
                line.__dict__.pop("keys", None)  # unpacked, they would no longer share their strings
        for name in {"lines", "base"} & self.__dict__.keys():
            self._packed[name] = zlib.compress(pickle.dumps(self.__dict__.pop(name)), level=1)

    def fact(self, line: Line) -> Fact:
        """Returns a line's fact. Prose, or a line with no id yet, is a "note" with an id from its path and text."""
        if not line.id:
            note_id = f"note-{digest(f'{self.path} {line.text}')}"
            return Fact(line.text, note_id, "note", space=self.space, origin="file", private=self.is_private)
        fact = read_stamp(line.stamp, line.text, self.space)
        return replace(fact, private=True) if self.is_private else fact

    def changed(self, *, needs_writing: bool = True) -> None:
        self.dirty |= needs_writing
        for cached in ("by_id", "index", "done"):
            self.__dict__.pop(cached, None)

    def drop(self, line: Line) -> None:
        """Removes a line, and its heading if Recuerda added it and the section is now empty."""
        position = self.lines.index(line)
        if self.by_id.get(line.id) is line:
            self.base.pop(line.id, None)
        del self.lines[position]
        before = next((index for index in reversed(range(position)) if self.lines[index].raw.strip()), None)
        after = next((index for index in range(position, len(self.lines)) if self.lines[index].raw.strip()), None)
        if before is not None and (after is None or self.lines[after].role in ("heading", "trailer")):
            heading = self.lines[before]
            if heading.role == "heading" and heading.text in self.own_headings:
                self.own_headings.remove(heading.text)
                del self.lines[before:after]
        self.changed()

    def move_out(self, line: Line) -> None:
        """Removes a line and promotes its children. A label with no other child is removed too."""
        for child in (each for each in self.lines if each.parent is line):
            child.raw, child.indent, child.parent = " " * line.indent + child.raw.lstrip(), line.indent, line.parent
        self.drop(line)
        label = line.parent
        if label and label.role == "other" and label in self.lines and all(e.parent is not label for e in self.lines):
            self.move_out(label)

    def accept(self, touched: Collection[str], keep_missing: Iterable[str]) -> None:
        """Takes the file's present content as the base for the next merge."""
        base = {fact_id: self.base[fact_id] for fact_id in keep_missing if fact_id in self.base}
        for line in self.items:
            before = self.base.get(line.id)
            since = before.since if before else self.revision
            was_touched = line.id in touched or bool(before and before.touched)
            base[line.id] = BaseLine(line.digest, line.written, line.stamp, line.heading, since, was_touched)
        if self.unmerged or base != self.base:
            self.base, self._merged_digest = base, self._content_digest
            self._write_base()
        self.changed(needs_writing=self.unreadable or (self.stale and not (self.list_name and self.blank)))

    def copy(self) -> FileCopy | None:
        return FileCopy(self.space, self.name, self.text) if self.lines and _NAME.fullmatch(self.name) else None

    def restore(self, copy: FileCopy, is_dead: IsDead) -> int:
        """Restores an unused file whole, and only prose to any other. Returns the number of prose lines restored.

        A later version of the same file that has prose is left alone, since the owner removed whatever it lacks.
        """
        offered = parse(copy.text, is_checklist=bool(self.list_name))
        alive = [line for line in offered if not (line.text and is_dead(line.id, line.text, self.space))]
        prose = [line for line in alive if line.role == "prose"]
        if self.is_unused:
            write_atomically(self.path, "".join(line.raw for line in alive).encode())
        elif _keys(self.lines) & _keys(offered) and any(line.role == "prose" for line in self.lines):
            return 0
        else:
            for line in prose:
                self.lines += [Line(self.newline), Line(line.raw.rstrip("\r\n") + self.newline, "prose", line.text)]
                self.changed()
        return len(prose)

    def set_aside(self) -> None:
        """Saves a copy of the file under another name, before it is rewritten."""
        if self.path.is_file():
            write_atomically(aside_path(self.path), self.path.read_bytes())

    def write(self, links: str) -> None:
        if self.unmerged:
            raise UnmergedEditError(f"{self.name} has edits that are not merged yet.")
        if self.unreadable:
            self.set_aside()
        revision = max(self.revision, self.latest_revision) + 1
        self.lines = self.rendered(links, revision)
        text = self.text
        self._swap_in(codecs.BOM_UTF8 * self._bom + text.encode())
        self.links, self.revision, self.latest_revision = links, revision, revision
        self._content_digest = self._merged_digest = digest(text)
        self.dirty = self.blank = self.unreadable = False
        heading = ""
        for line in self.lines:
            line.heading = heading = line.heading if line.role == "heading" else heading
            if line.role == "item":
                before = self.base.get(line.id)
                since, touched = (before.since, before.touched) if before else (revision, False)
                self.base[line.id] = BaseLine(line.digest, line.written, line.stamp, heading, since, touched)
        self._write_base()

    def delete(self) -> None:
        """Deletes the file. Its base stays, so that a copy that an editor saves later is known to be stale."""
        if self.unmerged or signature(self.path) != self._signatures[0]:
            raise UnmergedEditError(f"{self.name} has edits that are not merged yet.")
        self.path.unlink(missing_ok=True)
        self.lines, self.base, self.blank, self.dirty = [], {}, True, False
        self.revision, self.latest_revision = 0, max(self.revision, self.latest_revision) + 1
        self._content_digest = self._merged_digest = digest("")
        self._signatures = signature(self.path), self._signatures[1]
        self._write_base()

    def rendered(self, links: str, revision: int) -> list[Line]:
        """Returns the lines with a new trailer at the end."""
        lines = [line for line in self.lines if line.role != "trailer"]
        if lines and not lines[-1].raw.endswith(("\n", "\r")):
            lines[-1].raw += self.newline
        if lines and lines[-1].raw.strip():
            lines.append(Line(self.newline))
        trailer = [f"{links} {LINKS}"] if links else []
        trailer.append(f"<!-- recuerda revision {revision} -->")
        return lines + [Line(text + self.newline, "trailer") for text in trailer]

    @property
    def _is_packed(self) -> bool:
        return "lines" not in self.__dict__

    def _unpack(self, name: str) -> Any:
        return pickle.loads(zlib.decompress(self._packed.pop(name)))  # it never left this process's memory

    def _swap_in(self, content: bytes) -> None:
        """Replaces the file. Editors take no lock, so it checks for their save before and after the rename."""
        target, expected = self.path.resolve(), self._signatures[0]
        with staged(target, content) as temporary, ExitStack() as stack:
            can_stay_open = sys.platform != "win32"  # Windows cannot replace a file that is open
            old = stack.enter_context(target.open("rb")) if can_stay_open and expected and target.is_file() else None
            written = signature(temporary)
            if signature(target) != expected:
                raise UnmergedEditError(f"{self.name} was edited during a save.")
            temporary.replace(target)
            if old and expected and ((status := os.fstat(old.fileno())).st_size, status.st_mtime_ns) != expected[1:]:
                time.sleep(SETTLE_SECONDS)
                write_atomically(target, old.read())
                raise UnmergedEditError(f"{self.name} was edited during a save.")
        self._signatures = written, self._signatures[1]

    def _settled_signature(self) -> Signature:
        """Returns the file's signature once it stops changing, since many editors empty a file before writing it."""
        found = signature(self.path)
        for _ in range(10):
            is_fresh = abs(time.time() - found[2] / 1e9) < SETTLE_SECONDS if found else self._base_path.exists()
            if not is_fresh:
                break
            time.sleep(SETTLE_SECONDS)
            before, found = found, signature(self.path)
            if found == before:
                break
        return found

    def _read_base(self) -> None:
        with suppress(OSError, ValueError, KeyError, TypeError):  # without a base, every line just looks new
            saved = json.loads(self._base_path.read_bytes())
            self.base = {fact_id: BaseLine(*values) for fact_id, values in saved["lines"].items()}
            self.own_headings = set(saved["headings"])
            self.latest_revision, self._merged_digest = saved["revision"], saved["digest"]

    def _write_base(self) -> None:
        saved = {
            "revision": max(self.revision, self.latest_revision),
            "digest": self._merged_digest,
            "headings": sorted(self.own_headings),
            "lines": self.base,
        }
        write_atomically(self._base_path, json.dumps(saved).encode(), durable=False)
        self._signatures = self._signatures[0], signature(self._base_path)

    def _restore_stamps(self) -> None:
        """Gives each line its pending stamp from the base, and recognises unstamped lines by their text."""
        stamped = {line.id for line in self.items}
        unclaimed = defaultdict(list)
        for fact_id, base in self.base.items():
            if fact_id not in stamped:
                unclaimed[base.digest].append(base)
        for line in self.items:
            if line.id in self.base and self.base[line.id].written == line.written:
                line.stamp = self.base[line.id].stamp
            elif not line.id and (same := unclaimed[line.digest]):
                match = next((base for base in same if base.heading == line.heading), same[0])
                same.remove(match)
                line.stamp = match.stamp


def _keys(lines: Iterable[Line]) -> set[str]:
    return {line.id or line.text for line in lines if line.role in ("item", "prose")}


def decode(content: bytes) -> str:
    """Decodes UTF-8, or the UTF-16 and Windows-1252 of older editors. Files are written back as UTF-8, for agents."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    # A file can mix the two, as when a line is appended from a legacy shell.
    return "".join(map(_decode_line, content.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")
