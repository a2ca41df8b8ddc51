"""Where a line belongs: which file, under which heading, and what fits in the auto-loaded one."""

import re
from datetime import datetime

from layers.fact import DEFAULT_SPACE, LOG_KINDS, Fact
from layers.markdown.escaping import escape
from layers.markdown.lines import Line, parse
from layers.markdown.page import AUTO_LOADED, HELD, LEARNED_RULES, PRIVATE, UNACCEPTED, WORK_LOG, Page
from layers.stamp import LABEL

MOST_LINES, MOST_CHARACTERS = 199, 11_999
FACTS_PER_TOPIC = 500

PINNED, OTHER = "Pinned", "Other"
_TAGS = {
    "Health": "health",
    "Family": "family",
    "Preferences": "preference",
    "Rules": "rule",
    "Projects": "project",
    "Decisions": "decision",
    "Open tasks": "task",
}
SECTIONS = (PINNED, *_TAGS, OTHER)  # most important first

_INTRODUCTIONS = {
    AUTO_LOADED: ("Memory", "One fact a line. Add, change or remove lines in any editor."),
    PRIVATE: ("Private", "These facts are never auto-loaded and never leave this machine."),
    HELD: ("Removed all at once", "Delete a line here to confirm its removal, or move it back to keep it."),
    UNACCEPTED: ("Not reviewed", "You did not say these yourself. Move a line to MEMORY.md to accept it."),
    LEARNED_RULES: (
        "Learned rules",
        "A rule's state is the tag in its comment. One with none, or moved to MEMORY.md, is permanent.",
    ),
    WORK_LOG: ("Work log", "What happened in coding sessions. Decisions link to these lines."),
}


def topic(fact: Fact) -> str:
    return next((section for section, tag in _TAGS.items() if tag in fact.tags or tag == fact.kind), OTHER)


def section(fact: Fact) -> str:
    return PINNED if fact.pinned else topic(fact)


def importance(fact: Fact) -> tuple[int, bool, datetime]:
    return -SECTIONS.index(section(fact)), "allergy" in fact.tags, fact.said_at


def heading_tag(heading: str) -> str | None:
    """Returns the tag that a line gets from the heading the owner put it under."""
    if heading.capitalize() in SECTIONS:
        return _TAGS.get(heading.capitalize())
    return "-".join(LABEL.findall(heading.lower()))[:40].strip("-") or None


def reserved_page(fact: Fact) -> str | None:
    """Returns the file for a fact that must stay out of MEMORY.md, or None for any other fact."""
    if fact.private:
        return PRIVATE
    if fact.held:
        return HELD
    if fact.rule_state not in (None, "permanent"):
        return LEARNED_RULES
    if fact.kind in LOG_KINDS:
        return WORK_LOG
    return None if fact.accepted else UNACCEPTED


def topic_page(fact: Fact, number: int) -> str:
    name = topic(fact).lower().replace(" ", "-")
    return f"topics/{name}.md" if number == 1 else f"topics/{name}-{number}.md"


def introduce(page: Page) -> None:
    """Replaces the page's lines with its title and introductory comment."""
    title, advice = _INTRODUCTIONS.get(page.name, ("More facts", "These did not fit in MEMORY.md."))
    title += "" if page.space == DEFAULT_SPACE else f": {page.space}"
    page.lines = parse("".join(text + page.newline for text in (f"# {title}", "", f"<!-- {advice} -->", "")))
    page.changed()


def insert(page: Page, line: Line, title: str) -> None:
    if not any(each.raw.strip() for each in page.lines if each.role != "trailer"):
        introduce(page)
    lines = page.lines = [each for each in page.lines if each.role != "trailer"]
    if not lines[-1].raw.endswith(("\n", "\r")):
        lines[-1].raw += page.newline
    headings = [index for index, each in enumerate(lines) if each.role == "heading"]
    start = next((index for index in headings if lines[index].heading.lower() == title.lower()), None)
    if start is None:
        later = SECTIONS[SECTIONS.index(title) + 1 :] if title in SECTIONS else ()
        position = next((index for index in headings if lines[index].heading in later), len(lines))
        added = [Line(f"## {escape(title)}{page.newline}", "heading", title, title), Line(page.newline), line]
        gap = [Line(page.newline)] if position and lines[position - 1].raw.strip() else []
        lines[position:position] = [*gap, *added, Line(page.newline)]
        page.own_headings.add(title)
    else:
        end = next((index for index in headings if index > start), len(lines))
        filled = [index for index in range(start, end) if lines[index].raw.strip()]
        lines.insert(filled[-1] + 1, line)
    page.changed()


def links(topics: list[Page]) -> str:
    named = [f"[{page.path.stem}]({page.name})" for page in topics if re.fullmatch(r"[\w./-]+", page.name)]
    return f"More facts, to read when needed: {', '.join(named)}" if named else ""


def fits(lines: list[Line], share: float = 1.0) -> bool:
    text = "".join(line.raw for line in lines)
    return len(text) <= MOST_CHARACTERS * share and len(text.splitlines()) <= MOST_LINES * share


def is_movable(page: Page, line: Line) -> bool:
    """Whether a line may be moved to another file: Recuerda wrote it and the owner has not touched it."""
    base = page.base.get(line.id)
    return not (line.has_children or line.parent or (base and base.touched) or page.fact(line).origin == "file")
