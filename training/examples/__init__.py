"""Reads the model-labelled examples. README.md in this folder describes the files."""

import re
from pathlib import Path
from typing import NamedTuple

from gateway.models.labels import CLAUSE_LABELS, TOPICS

FOLDER = Path(__file__).parent
NOT_FACTS = ("question", "chatter")

_TOPIC_LETTERS = dict(zip("hfpwto", TOPICS, strict=True))
_FACT = re.compile(r"\[(?:([hfpwto]):)?(.*?)]")


class Variations(NamedTuple):
    """A fact, and things said later. A column that has none is empty."""

    fact: str
    reworded: str  # says just what the fact says
    same: str  # adds nothing, and may say less
    replaces: str
    distinct: str
    also_distinct: str


class Questions(NamedTuple):
    """A fact, two questions that it answers, two that it does not, and a similar fact that answers neither."""

    fact: str
    direct: str
    indirect: str
    other_attribute: str
    other_subject: str
    other_fact: str


class Group(NamedTuple):
    """Facts of one kind, and questions that each of them answers."""

    facts: list[str]
    questions: list[str]


class Marked(NamedTuple):
    """A text, the clause labels that would be right for it, and a mark for each word."""

    text: str
    labels: tuple[str, ...]
    marks: list[str]

    @classmethod
    def whole(cls, text: str, *labels: str) -> "Marked":
        first, rest = ("opens", "continues") if labels[0] in TOPICS else ("outside", "outside")
        return cls(text, labels, [first, *[rest] * (len(text.split()) - 1)])


def clauses() -> list[tuple[str, str]]:
    return [(text, label) for label in CLAUSE_LABELS for text in lines(f"clauses/{label}.txt")]


def pairs() -> list[Variations]:
    return [Variations(*row) for row in _rows("pairs/*.tsv")]


def answers(file: str = "*") -> list[Questions]:
    return [Questions(*row) for row in _rows(f"answers/{file}.tsv")]


def answer_groups() -> list[Group]:
    return [Group(facts.split("|"), questions.split("|")) for facts, questions in _rows("answer_groups.tsv")]


def messages() -> list[Marked]:
    """Returns each message and, where a fact is only a part of one, that fact on its own too."""
    found = []
    for line in lines("messages/*.txt"):
        facts = [(text, (_TOPIC_LETTERS[letter],) if letter else TOPICS) for letter, text in _FACT.findall(line)]
        if not facts:
            labels = {"q:": ("question",), "c:": ("chatter",)}.get(line[:2])
            found.append(Marked.whole(line[2:].strip() if labels else line, *labels or NOT_FACTS))
            continue
        marks = _marks(_FACT.sub(r"[\2]", line).split())
        is_alone = len(facts) == 1 and "outside" not in marks
        found.append(Marked(_FACT.sub(r"\2", line), facts[0][1] if is_alone else (), marks))
        found += [Marked.whole(text, *labels) for text, labels in facts if len(labels) == 1 and not is_alone]
    return found


def _marks(words: list[str]) -> list[str]:
    marks, is_open = [], False
    for word in words:
        marks.append("opens" if "[" in word else "continues" if is_open else "outside")
        is_open = word.rfind("[") > word.rfind("]") or (is_open and "]" not in word)
    return marks


def _rows(pattern: str) -> list[list[str]]:
    return [["" if cell == "-" else cell for cell in line.split("\t")] for line in lines(pattern)]


def lines(pattern: str) -> list[str]:
    return [line for path in sorted(FOLDER.glob(pattern)) for line in path.read_text(encoding="utf-8").splitlines()]
