"""Finds the Markdown files of every space, and reloads them when they change on disk.

Sync tools, file managers and editors leave stray copies beside a file. Their lines are out of date, so they are never
read as facts.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from rapidfuzz import fuzz

from layers.fact import DEFAULT_SPACE
from layers.files import signature, write_atomically
from layers.markdown.lines import REVISION, parse
from layers.markdown.page import AUTO_LOADED, PRIVATE, Page, decode

# Syncthing and ownCloud; then Dropbox, Nextcloud and Seafile, which translate the words but keep the brackets.
_CONFLICT = re.compile(
    r"[._-]conflict-\d{8}|\([^()]*conflicted copy|\((?=[^()]*[ck]onfli)[^()]*\d{4}-\d\d-\d\d", re.IGNORECASE
)
_COPY = r"(?:[ck][oó]p(?:y|i[ae]?|ija|ya)|копия|копія|副本|のコピー|복사본|másolat)"
# Patterns for a copy's name, in which "/" stands for the original's name.
_SAYS_COPY = re.compile(
    rf"""/(?:[ ]-)?[ ]{_COPY}(?:[ ]\(?\d+\)?)? | {_COPY}[ ](?:\w+[ ])?/(?:[ ]?\(\d+\))?
    | /[ ]?[(\[].*(?:\b{_COPY}\b|[ck]onfli[ck]?t(?!s)|конфликт|冲突|競合|충돌).*
    | /(?:\.md)?(?:~.*|\.(?:bak|backup|orig|old|conflict\w*))
    | /(?-i:_(?:BACKUP|BASE|LOCAL|REMOTE)_\d+|-(?:DESKTOP|LAPTOP)-.+)""",
    re.VERBOSE | re.IGNORECASE,
)
_MAY_BE_COPY = re.compile(r"/(?: \d{1,2}| ?\(.*\)|-.*[A-Z].*)")  # iCloud, Drive, and OneDrive's computer names
_OVERFLOW = re.compile(r"/-\d+")
_FACTS = ("item", "done")
ALIKE = 60  # out of 100

Keys = set[tuple[str, str]]  # each file is identified by its space and name


class Folder:
    """The pages of the memory folder, kept in memory between calls."""

    def __init__(self, root: Path, bases: Path) -> None:
        self.root, self._bases = root, bases
        self._pages: dict[tuple[str, str], Page] = {}
        self._copies: Keys = set()

    @property
    def pages(self) -> list[Page]:
        return list(self._pages.values())

    def refresh(self) -> None:
        self.root.mkdir(mode=0o700, exist_ok=True)
        # A missing file is still known from its merge base.
        present, merged = {*_names(self.root, "")}, {*_names(self._bases, ".json")}
        found = {*present, *merged, (DEFAULT_SPACE, AUTO_LOADED)}
        if (unread := found - (self._pages.keys() & merged)) or self._copies:
            self._copies = self._copies_among(unread, found, merged)
        found -= self._copies
        current = {key: page for key, page in self._pages.items() if key in found and not page.outdated}
        self._pages = {key: current.get(key) or self._load(*key) for key in sorted(found)}

    def version(self) -> object:
        return {key: signature(self.root / _relative(*key)) for key in _names(self.root, "")}

    def page(self, space: str, name: str) -> Page:
        if (space, name) not in self._pages:
            self._pages[space, name] = self._load(space, name)
        return self._pages[space, name]

    def topics(self, space: str) -> list[Page]:
        pages = (page for _, page in sorted(self._pages.items()) if page.space == space)
        return [page for page in pages if page.name.startswith("topics/") and page.has_facts]

    def stray_copies(self) -> list[Path]:
        """Returns the stray copies in topics/ and lists/, and beside MEMORY.md and private.md."""
        paths = [self.root / _relative(*key) for key in self._copies]
        for folder in {page.path.parent for page in self.pages if "/" not in page.name}:
            originals = [folder / AUTO_LOADED, folder / PRIVATE]
            others = [folder / name for name in _listed(str(folder)) if name.endswith(".md")]
            paths += [path for path in others if path not in originals and _is_copy(path, originals)]
        return sorted({path for path in paths if path.is_file()})

    def remove_from_stray_copies(self, ids: Collection[str], texts: Collection[str]) -> None:
        for path in self.stray_copies():
            lines = parse(decode(path.read_bytes()))
            kept = [line.raw for line in lines if not (line.id in ids or (line.role in _FACTS and line.text in texts))]
            if len(kept) < len(lines):
                write_atomically(path, "".join(kept).encode())

    def discard_changes(self, *, everywhere: bool = False) -> None:
        self._pages = {key: page for key, page in self._pages.items() if not (everywhere or page.dirty)}

    def _load(self, space: str, name: str) -> Page:
        relative = _relative(space, name)
        return Page(space, name, self.root / relative, self._bases / f"{relative}.json")

    def _copies_among(self, unread: Keys, found: Keys, merged: Keys) -> Keys:
        """Returns the stray copies. Each stays marked while it exists, since it may stop resembling its original."""
        spaces = {space for space, _ in found}
        copies = {key for key in _names(self._bases, ".copy") if (self.root / _relative(*key)).exists()}
        for key in {*_names(self._bases, ".copy")} - copies:
            (self._bases / f"{_relative(*key)}.copy").unlink(missing_ok=True)
        for space, name in unread - copies:
            path = self.root / _relative(space, name)
            if (space, name) in merged:
                is_copy = bool(_CONFLICT.search(f"{space}/{name}"))
            else:
                beside = [self.root / _relative(*key) for key in found if key[0] == space]
                # Recuerda never makes a space with a capital or a bracket in its name.
                is_in_copy = bool(re.search(r"[A-Z(]|conflict", space)) and _is_named_as_copy(space, spaces)
                is_copy = is_in_copy or _is_copy(path, beside)
            if is_copy:
                copies.add((space, name))
                with suppress(OSError):  # on a full disk it is recognised again next time
                    if path.exists():
                        write_atomically(self._bases / f"{_relative(space, name)}.copy", b"", durable=False)
        return copies


def _relative(space: str, name: str) -> str:
    return name if space == DEFAULT_SPACE else f"spaces/{space}/{name}"


def _names(root: Path, suffix: str) -> Iterator[tuple[str, str]]:
    """Yields each file's space and name. Avoids pathlib, ten times slower, as this runs before every read and write."""
    spaces = {name: f"{root}/spaces/{name}" for name in _listed(f"{root}/spaces")} | {DEFAULT_SPACE: str(root)}
    for space, folder in spaces.items():
        present = _listed(folder)
        yield from ((space, name) for name in (AUTO_LOADED, PRIVATE) if name + suffix in present)
        for inner in ("topics", "lists"):
            for name in _listed(f"{folder}/{inner}") if inner in present else ():
                if name.endswith(f".md{suffix}") and not name.startswith("#"):
                    yield space, f"{inner}/{name.removesuffix(suffix)}"


def _listed(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def _is_named_as_copy(name: str, others: Collection[str]) -> bool:
    return bool(_CONFLICT.search(name)) or any(_SAYS_COPY.fullmatch(_addition(name, other)) for other in others)


def _is_copy(path: Path, others: Collection[Path]) -> bool:
    """Whether the file is a copy of another: by its name if that is clear, and otherwise by its content."""
    additions = {other: added for other in others if (added := _addition(path.stem, other.stem))}
    return _is_named_as_copy(path.stem, [other.stem for other in additions]) or any(
        _resembles(_read(path), _read(other), added) for other, added in additions.items()
    )


def _addition(name: str, original: str) -> str:
    """Returns the name with the original's name replaced by "/". Empty if it does not extend that name."""
    return name.replace(original, "/", 1) if original in name and name != original else ""


def _resembles(copy: list[str], original: list[str], addition: str) -> bool:
    shared, was_ours = {*copy} & {*original}, any(map(REVISION.search, copy))
    if _MAY_BE_COPY.fullmatch(addition):
        return bool(was_ours or shared) or fuzz.ratio(" ".join(copy[:50]), " ".join(original[:50])) >= ALIKE
    has_its_title = was_ours and copy[:1] == original[:1] and not _OVERFLOW.fullmatch(addition)
    facts = shared - {line for line in shared if line.startswith(("#", "<!--"))}
    return has_its_title or (bool(facts) and 2 * len(shared) >= max(len(copy), len(original)))


def _read(path: Path) -> list[str]:
    lines = parse(decode(path.read_bytes())) if path.is_file() else []
    return [line.text if line.role in _FACTS else line.raw.strip() for line in lines if line.raw.strip()]
