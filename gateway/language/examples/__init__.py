"""Model-labelled examples that the heads learn from. In each folder a file is a label, and a line an example."""

from functools import cache
from pathlib import Path

from layers.fact import digest

TOPICS = ("health", "family", "preference", "project", "task", "other")
CLAUSE_LABELS = (*TOPICS, "question", "chatter")
PAIR_LABELS = ("same", "replaces", "distinct")

_FOLDER = Path(__file__).parent


def clauses() -> list[tuple[str, str]]:
    return [(text, label) for label in CLAUSE_LABELS for [text] in _rows(f"clauses/{label}.txt")]


def pairs() -> list[tuple[str, str, str]]:
    """An earlier statement, a later one, and how the later stands to the earlier."""
    return [(first, second, label) for label in PAIR_LABELS for first, second in _rows(f"pairs/{label}.tsv")]


def answers() -> list[tuple[str, str, str]]:
    """A fact, a question that it answers, and a near miss that it does not."""
    return [(fact, question, near_miss) for fact, question, near_miss in _rows("answers.tsv")]


@cache
def examples_digest() -> str:
    return digest(repr((clauses(), pairs(), answers())))


def _rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (_FOLDER / name).read_text(encoding="utf-8").splitlines()]
