"""The Markdown files of every space, reloaded when they change on disk."""

import os
from collections.abc import Iterator
from pathlib import Path

from layers.fact import DEFAULT_SPACE
from layers.markdown.page import AUTO_LOADED, PRIVATE, Page


class Folder:
    def __init__(self, root: Path, notes: Path) -> None:
        self.root, self._notes = root, notes
        self._pages: dict[tuple[str, str], Page] = {}

    @property
    def pages(self) -> list[Page]:
        return list(self._pages.values())

    def refresh(self) -> None:
        self.root.mkdir(mode=0o700, exist_ok=True)
        # A file that has gone missing is still known by its note.
        found = {*_names(self.root, ""), *_names(self._notes, ".json"), (DEFAULT_SPACE, AUTO_LOADED)}
        current = {key: page for key, page in self._pages.items() if key in found and not page.outdated}
        self._pages = {key: current.get(key) or self._load(*key) for key in sorted(found)}

    def page(self, space: str, name: str) -> Page:
        if (space, name) not in self._pages:
            self._pages[space, name] = self._load(space, name)
        return self._pages[space, name]

    def topics(self, space: str) -> list[Page]:
        pages = (page for _, page in sorted(self._pages.items()) if page.space == space)
        return [page for page in pages if page.name.startswith("topics/") and page.by_id]

    def discard_changes(self, *, everywhere: bool = False) -> None:
        self._pages = {key: page for key, page in self._pages.items() if not (everywhere or page.dirty)}

    def _load(self, space: str, name: str) -> Page:
        relative = name if space == DEFAULT_SPACE else f"spaces/{space}/{name}"
        return Page(space, name, self.root / relative, self._notes / f"{relative}.json")


def _names(root: Path, suffix: str) -> Iterator[tuple[str, str]]:
    """It runs before every read and write, and pathlib would make it ten times slower."""
    spaces = {name: f"{root}/spaces/{name}" for name in _listed(f"{root}/spaces")} | {DEFAULT_SPACE: str(root)}
    for space, folder in spaces.items():
        present = _listed(folder)
        yield from ((space, name) for name in (AUTO_LOADED, PRIVATE) if name + suffix in present)
        for name in _listed(f"{folder}/topics") if "topics" in present else ():
            if name.endswith(f".md{suffix}") and not name.startswith("#"):
                yield space, f"topics/{name.removesuffix(suffix)}"


def _listed(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
