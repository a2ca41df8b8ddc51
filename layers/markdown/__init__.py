"""Facts as Markdown files that the owner can read and edit."""

from layers.markdown.layer import MarkdownLayer
from layers.markdown.page import Page, UnmergedEditError

__all__ = ["MarkdownLayer", "Page", "UnmergedEditError"]
