"""The files in lists/. Each is one list, named by the file, with a checkbox for each item."""

from collections.abc import Iterable

from layers.fact import DEFAULT_SPACE
from layers.markdown.escaping import escape
from layers.markdown.lines import Line, parse
from layers.markdown.page import Page

_ADVICE = "<!-- Tick, add, change or remove lines in any editor. -->"


def file_for(list_name: str, pages: Iterable[Page]) -> str:
    """Returns the name of the list's file, which the owner may have spelt with capitals or spaces."""
    own = [page for page in pages if page.list_name == list_name]
    return min(own, key=lambda page: page.blank).name if own else f"lists/{list_name}.md"


def introduce(page: Page) -> None:
    """Gives an empty page its title and introductory comment."""
    if not any(line.raw.strip() for line in page.lines if line.role != "trailer"):
        page.lines = parse("".join(text + page.newline for text in (_title(page), "", _ADVICE, "")))
        page.changed()


def insert(page: Page, line: Line) -> None:
    """Adds the line after the last item, or else at the end."""
    introduce(page)
    lines = page.lines = [each for each in page.lines if each.role != "trailer"]
    last = next((at for at in reversed(range(len(lines))) if lines[at].role == "item"), len(lines) - 1)
    if not lines[last].raw.endswith(("\n", "\r")):
        lines[last].raw += page.newline
    lines.insert(last + 1, line)
    page.changed()


def is_empty(page: Page) -> bool:
    """Whether the page has no item, and nothing that the owner wrote."""
    ours = ("", _title(page), _ADVICE)
    return not page.unreadable and all(line.role == "trailer" or line.raw.strip() in ours for line in page.lines)


def _title(page: Page) -> str:
    title = escape(page.list_name.replace("-", " ").capitalize())
    return f"# {title}" if page.space == DEFAULT_SPACE else f"# {title}: {page.space}"
