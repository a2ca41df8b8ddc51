"""The Markdown files as text, for a backup or an export, and the way back from that."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from layers.files import write_atomically
from layers.markdown.lines import Line, parse
from layers.markdown.page import Page

_NAME = re.compile(r"MEMORY\.md|private\.md|topics/[^./\\\0][^/\\\0]{0,200}\.md")
_SPACE = re.compile(r"[^./\\\0][^/\\\0]{0,200}")

IsDead = Callable[[str, str, str], bool]  # of a line's id, text and space


@dataclass(frozen=True)
class FileCopy:
    space: str
    name: str
    text: str

    def __post_init__(self) -> None:
        if not (_NAME.fullmatch(self.name) and _SPACE.fullmatch(self.space)):
            raise ValueError("it names no file of the memory folder")


def copy_of(page: Page) -> FileCopy | None:
    text = "".join(line.raw for line in page.lines)
    return FileCopy(page.space, page.name, text) if text and _NAME.fullmatch(page.name) else None


def write_whole(page: Page, copy: FileCopy, is_dead: IsDead) -> None:
    lines = [line for line in parse(copy.text) if not (line.text and is_dead(line.id, line.text, copy.space))]
    write_atomically(page.path, "".join(line.raw for line in lines).encode())


def add_missing_prose(page: Page, copy: FileCopy, is_dead: IsDead) -> None:
    present = {line.text for line in page.lines}
    for line in parse(copy.text):
        if line.role == "prose" and line.text not in present and not is_dead("", line.text, copy.space):
            page.lines += [Line(page.newline), Line(line.raw.rstrip("\r\n") + page.newline, "prose", line.text)]
            page.changed()
