"""Model-labelled clauses that the classifier learns from: one file a label, one clause a line."""

from functools import cache
from importlib.resources import files

from layers.fact import digest

TOPICS = ("health", "family", "preference", "project", "task", "other")
LABELS = (*TOPICS, "question", "chatter")


@cache
def examples() -> list[tuple[str, str]]:
    texts = {label: files(__name__).joinpath(f"{label}.txt").read_text(encoding="utf-8") for label in LABELS}
    return [(line, label) for label, text in texts.items() for line in text.splitlines() if line]


@cache
def examples_digest() -> str:
    return digest(repr(examples()))
