"""Reads Markdown as a list of lines that join back into the same text, whatever it holds."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from layers import stamp
from layers.fact import LIST_ITEM, LONGEST_FACT, TASK, Fact, digest
from layers.markdown.escaping import escape, unescape
from layers.words import text_keys

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_STAMP = re.compile(rf" ?<!-- ?({stamp.PATTERN}) ?-->")
_COMMENT = re.compile(r"<!--.{0,2000}?-->")
_TICK = r" {0,3}(?:[-xXv*✓✔☑✅]\ufe0f? {0,3})?"  # what people type in a checkbox
_BULLET = re.compile(
    rf"([ \t]*)(?:(?:[-*+•]|\d{{1,9}}[.)])[ \t]+|[-*+•]?(?=\[{_TICK}\] ))(?:\[({_TICK})\](?![(\[:])[ \t]*)?(.*)"
)
_STRUCK = re.compile(r"~~(.+)~~")
_BARE_ITEM = re.compile(r"[-–☐]? ?(\w\S*(?: \S+){0,7})(?<![.:?!])")  # in a checklist, a short line needs no bullet
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_RULE = re.compile(r"\s*([-*_=])(?:\s*\1){2,}\s*")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_FRONT_MATTER = re.compile(r"---[\r\n]+\w+:.{0,5000}?[\r\n]---", re.DOTALL)
REVISION = re.compile(r"<!-- recuerda revision (\d{1,15})[^<>\r\n]*-->")
LINKS = "<!-- recuerda topics -->"

# An item is a fact. A done line is a task that was ticked. Prose is only searched. The trailer is Recuerda's footer,
# rewritten on each write.
Role = Literal["item", "done", "prose", "heading", "trailer", "other"]


@dataclass(eq=False)
class Line:
    """One line of a file, as written and as understood."""

    raw: str  # with its line end; a wrapped item has several
    role: Role = "other"
    text: str = ""
    heading: str = ""
    written: str = ""  # the stamp as it stands in the file
    stamp: str = ""  # the current stamp; it is written with the next change, so open editors are not disturbed
    indent: int = 0
    has_box: bool = False
    is_ticked: bool = False
    has_children: bool = False
    parent: "Line | None" = field(default=None, repr=False)

    @classmethod
    def of(cls, fact: Fact, newline: str) -> "Line":
        mark = stamp.write_stamp(fact)
        line = cls(f"- {escape(fact.text)} <!-- {mark} -->{newline}", "item", fact.text, written=mark, stamp=mark)
        if fact.kind in (TASK, LIST_ITEM):
            line.write_box(is_ticked=fact.is_ticked)
        return line

    @property
    def id(self) -> str:
        return stamp.stamp_id(self.stamp)

    @cached_property
    def digest(self) -> str:
        return digest(self.text)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        tags = (word for word in self.stamp.split() if word.startswith("#"))
        return (*text_keys(" ".join([self.text, *tags])),)

    def on_its_own(self) -> str:
        """Returns the line as written, for use outside its list: unindented, and prefixed with its label."""
        bullet = _BULLET.match(self.raw)
        if bullet and self.parent and self.parent.role == "other":
            label = escape(self.parent.text.strip("*_: "))
            return f"{self.raw[: bullet.start(3)]}{label}: {self.raw[bullet.start(3) :]}".strip()
        return self.raw.strip()

    def write_box(self, *, is_ticked: bool) -> None:
        """Ticks or unticks the line's checkbox, and adds one if it has none."""
        raw = self.raw if _BULLET.match(self.raw) else f"- {self.raw.lstrip('-–☐ ')}"
        self.raw = raw if is_ticked or not self.is_ticked else _STRUCK.sub(r"\1", raw, 1)
        if bullet := _BULLET.match(self.raw):
            start = bullet.start(3) if bullet[2] is None else bullet.start(2) - 1
            self.raw = f"{self.raw[:start]}[{'x' if is_ticked else ' '}] {self.raw[bullet.start(3) :]}"
            self.has_box, self.is_ticked = True, is_ticked

    def write_stamp(self) -> None:
        """Writes the stamp in place of the old one, since moving it could turn the line into a heading or fence."""
        if self.stamp != self.written:
            old = _STAMP.search(self.raw)
            place = old.start() if old else len(self.raw.rstrip("\r\n"))
            gap = "" if old and old[0].startswith("<") else " "
            self.raw = f"{self.raw[:place]}{gap}<!-- {self.stamp} -->{_STAMP.sub('', self.raw[place:])}"
            self.written = self.stamp


def parse(content: str, *, is_checklist: bool = False) -> list[Line]:
    """A ticked line is an item only in a checklist, or if its stamp says that it belongs to one."""
    front_matter = _FRONT_MATTER.match(content)
    lines: list[Line] = []
    closer, heading, offset = "", "", 0
    for raw in _LINE.findall(content):
        offset += len(raw)
        line = _classify(raw, is_checklist=is_checklist)
        if line.written:
            closer = ""  # a fence left open must not swallow the facts below it
        elif line.role == "trailer":
            if closer and REVISION.search(raw):  # kept in place, so that it still ends the open fence
                line, closer = Line(raw), ""
        elif front_matter and offset - len(raw) < front_matter.end():
            line = Line(raw)
        elif closer:
            line, closer = Line(raw), "" if closer in raw else closer
        elif fence := _FENCE.match(raw):
            line, closer = Line(raw), fence[1]
        elif raw.lstrip().startswith("<!--") and "-->" not in raw:
            line, closer = Line(raw), "-->"
        if line.role in ("heading", "trailer"):
            heading = line.heading
        elif lines and _continues(lines[-1], line):
            item = lines.pop()
            raw, line = item.raw + line.raw, _classify(f"{item.raw.rstrip()} {line.raw.strip()}")
            line.raw = raw
        line.heading = heading
        lines.append(line)
    _nest([line for line in lines if line.role == "item" or line.raw[0].strip()], is_checklist=is_checklist)
    for line in () if is_checklist else lines:
        if line.role == "item" and line.is_ticked and f"kind:{LIST_ITEM}" not in line.stamp.split():
            line.role = "done"
    return lines


def _classify(raw: str, *, is_checklist: bool = False) -> Line:
    body = re.sub(r"[\r\n]+|\xa0", " ", raw).rstrip()
    if REVISION.fullmatch(body.strip()) or body.endswith(LINKS) or _is_torn_revision(body):
        return Line(raw, "trailer")
    if _RULE.fullmatch(body):
        return Line(raw)
    marked = _STAMP.search(body)
    mark = marked[1].strip() if marked else ""
    if heading := _HEADING.fullmatch(body):
        title = _plain(heading[2]).strip("# ")
        return Line(raw, "heading", title, heading=title if len(heading[1]) > 1 else "")
    bullet = _BULLET.fullmatch(body)
    indent, box, text = (bullet[1], bullet[2], _plain(bullet[3])) if bullet else ("", None, _plain(body))
    if not text or not (mark or any(character.isalnum() for character in text)):
        return Line(raw)
    bare = _BARE_ITEM.fullmatch(text) if is_checklist and not bullet else None
    if not (bullet or mark or bare) or len(text) > LONGEST_FACT:
        return Line(raw, "prose", text)
    is_struck = (is_checklist or box is not None) and "\\~" not in body and bool(_STRUCK.fullmatch(text))
    text = bare[1] if bare else text[2:-2] if is_struck else text
    line = Line(raw, "item", text, written=mark, stamp=mark, indent=len(indent.expandtabs(4)))
    line.has_box, line.is_ticked = box is not None, bool(box and box.strip()) or is_struck
    return line


def _is_torn_revision(body: str) -> bool:
    """Whether the line is a truncated revision comment, which would comment out anything added below it."""
    return len(body) > len("<!-- ") and "<!-- recuerda revision 0 --".startswith(re.sub(r"\d+", "0", body))


def _plain(markdown: str) -> str:
    return unescape(_COMMENT.sub("", _STAMP.sub("", markdown)).strip())


def _continues(item: Line, line: Line) -> bool:
    """Whether `line` is the rest of an item that an editor wrapped."""
    indented = line.raw[0] in " \t" and not _BULLET.match(line.raw)
    return item.role == "item" and not item.written and indented and bool(line.text or _STAMP.search(line.raw))


def _nest(lines: list[Line], *, is_checklist: bool) -> None:
    """Links items to their parents. A short item that only heads a list is a label, and prefixes its children."""
    open_items: list[Line] = []
    for line in lines:
        while open_items and (line.role != "item" or open_items[-1].indent >= line.indent):
            open_items.pop()
        if line.role == "item":
            if open_items:
                line.parent, open_items[-1].has_children = open_items[-1], True
            open_items.append(line)
    for line in lines:
        is_short = len(line.text.split()) <= 2 and not (is_checklist and line.has_box)
        is_label = line.has_children and not line.written and (line.text.endswith(":") or is_short)
        if line.parent and line.parent.role == "other":
            line.text = f"{line.parent.text.strip('*_: ')}: {line.text}"
        if is_label:
            line.role = "other"
