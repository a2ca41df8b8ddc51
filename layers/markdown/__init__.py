"""Facts as Markdown files that the owner can read and edit."""

from layers.markdown.escaping import escape
from layers.markdown.layer import MarkdownLayer
from layers.markdown.lines import Line, parse
from layers.markdown.page import FileCopy, Page, UnmergedEditError
from layers.markdown.passages import Passage

__all__ = ["FileCopy", "Line", "MarkdownLayer", "Page", "Passage", "UnmergedEditError", "escape", "parse"]
