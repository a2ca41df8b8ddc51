"""Turns the examples, and CLINC150's requests (Larson et al., Clinc; CC BY 3.0), into what the tagger learns from.

Each source labels only some heads. Where it cannot tell between labels, it allows them all.
"""

import json
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gateway.models.labels import TEXT_HEADS, TOPICS
from layers.words import fold
from training import augmenting, examples

MARKS = ("outside", "opens", "continues")  # a word is outside a fact, starts one or continues one
UNKNOWN = -1  # the mark of a word that is not labelled

_LETTERS = {"request": ("", "l", "t", "n", "e"), "reading": ("s", "a", "v", "o", "q", "t")}
_ASKING = ("question", "list.read", "task.read", "reminder.read", "agenda.read", "agenda.free", "help", "clock")
_NOT_ABOUT_MEMORY = ("unsupported", "chatter")
_ONLY_COMMANDS = ("list.clear", "task.clear", "reminder.remove", "reminder.change", "reminder.skip", "timer", "undo")
_CLINC: dict[str, tuple[str, ...]] = {
    "shopping_list": ("list.read",),
    "shopping_list_update": ("list.add", "list.remove", "list.change", "list.clear"),
    "todo_list": ("task.read",),
    "todo_list_update": ("task.add", "task.remove", "task.change", "task.clear", "done"),
    "reminder": ("reminder.read",),
    "reminder_update": ("reminder.add",),
    "calendar": ("agenda.read", "agenda.free"),
    "calendar_update": ("agenda.add", "agenda.remove", "agenda.change"),
    "meeting_schedule": ("agenda.read", "agenda.free"),
    "schedule_meeting": ("agenda.add", "unsupported"),
    "change_user_name": ("fact",),
    "user_name": ("question",),
    "what_can_i_ask_you": ("help",),
    "cancel": ("undo", *_NOT_ABOUT_MEMORY),
    **dict.fromkeys(("timer", "alarm"), ("timer", "reminder.add")),
    **dict.fromkeys(("date", "time"), ("clock", "unsupported")),
    **dict.fromkeys(("yes", "no", "maybe", "greeting", "goodbye", "thank_you"), ("chatter",)),
    **dict.fromkeys(
        """where_are_you_from who_made_you do_you_have_pets who_do_you_work_for what_is_your_name are_you_a_bot
        what_are_your_hobbies how_old_are_you meaning_of_life""".split(),
        _NOT_ABOUT_MEMORY,
    ),
    # The owner may have told Recuerda the answers to these.
    **dict.fromkeys(
        """payday balance rewards_balance credit_score mpg oil_change_when insurance tire_pressure apr pto_used bill_due
        routing gas_type credit_limit last_maintenance taxes min_payment pto_balance interest_rate bill_balance income
        expiration_date spending_history flight_status tire_change find_phone confirm_reservation
        vaccines oos""".split(),
        ("question", "unsupported"),
    ),
}


class Example(NamedTuple):
    text: str
    labels: Mapping[str, Sequence[str]]  # for some of TEXT_HEADS, the labels that would be right
    marks: Mapping[str, Sequence[int]]  # for some of WORD_HEADS, each word's column

    def labelled(self, **labels: Sequence[str]) -> "Example":
        return self._replace(labels={**self.labels, **labels})


class Sources:
    """The examples. An epoch has all those that were written for the tagger, and a different sample of the rest."""

    def __init__(self, clinc: Path) -> None:
        chance = self._chance = random.Random(0)
        real = [*clinc_requests(clinc, "train"), *clinc_requests(clinc, "oos_train")]
        asked, stated = examples.lines("requests/*.txt"), examples.lines("readings/*.txt")
        written = [*requests(asked), *readings(stated), *messages()]
        self._always = written + [each for each in real if "unsupported" not in each.labels["intent"]]
        made = [*augmenting.with_other_spans(asked, 4000, chance), *augmenting.with_more_items(asked, 2500, chance)]
        recombined = [*requests(made), *readings(augmenting.with_other_spans(stated, 7000, chance))]
        recombined += [each for each in requests(augmenting.joined(asked, 2500, chance)) if not each.labels]
        self._sampled = [
            (5000, [each for each in real if "unsupported" in each.labels["intent"]]),
            (7000, [*map(_as_typed, chance.sample([each for each in written if _is_tidy(each.text)], 14_000))]),
            (9000, recombined),
        ]
        self._languages = _languages() | {each.text: "en" for each in real}
        self.groups = [*_groups()]

    def epoch(self) -> list[Example]:
        grouped = [each for group in self.groups for each in group]
        sampled = [self._chance.sample(source, count) for count, source in (*self._sampled, (12_000, grouped))]
        return [*map(self._with_language, chain(self._always, *sampled))]

    def _with_language(self, example: Example) -> Example:
        language = self._languages.get(example.text)
        return example.labelled(language=[language]) if language else example


def requests(lines: Iterable[str]) -> Iterator[Example]:
    for line in lines:
        parts = [_request(*part.split(" | ")) for part in line.split(" ;; ")]
        yield from parts
        if len(parts) > 1:
            marks = {head: [mark for each in parts for mark in _marks_of(each, head)] for head in ("parts", "facts")}
            yield Example(" ".join(each.text for each in parts), {}, marks)


def readings(lines: Iterable[str]) -> Iterator[Example]:
    for line in lines:
        (attribute, *flags), marked = line.split(" | ")[0].split(), line.split(" | ")[1]
        text, marks = _unmarked(marked, "reading")
        labels = {"attribute": [attribute], "fragment": ["fragment" if "fragment" in flags else "whole"]}
        if forms := [each for each in flags if each in TEXT_HEADS["form"]]:
            example = _asking(text, {"event": ["agenda.read"], "task": ["task.read"]}.get(attribute, []))
            labels["form"] = forms
        else:
            labels["mode"] = [each for each in flags if each != "fragment"] or ["plain"]
            example = _stating(text, attribute, labels["mode"][0])
        yield Example(text, {**example.labels, **labels}, {**example.marks, "reading": marks})


def messages() -> Iterator[Example]:
    """The examples that say what is a fact, and which words state it."""
    clauses = (examples.Marked.whole(text, label) for text, label in examples.clauses())
    for text, labels, marks in (*examples.messages(), *clauses):
        by_head = {"facts": [*map(MARKS.index, marks)]}
        if by_head["facts"] == _whole(text):
            by_head["parts"] = by_head["facts"]
        yield Example(text, {"clause": labels, "intent": _intents_of(labels)} if labels else {}, by_head)


def clinc_requests(path: Path, split: str) -> Iterator[Example]:
    for text, name in json.loads(path.read_bytes())[split]:
        intents = _CLINC.get(name, ("unsupported",))
        example = _with_intents(text, intents)
        yield example._replace(marks={}) if name.endswith("_update") else example


def _groups() -> Iterator[list[Example]]:
    """Facts and questions from the examples of pairs and answers. Those of a group share an unknown attribute."""
    for row in examples.pairs():
        stated = [_stating(text, "event", "plain") for text in (row.fact, row.reworded) if text]
        yield stated + [_stating(text, "event", "changed") for text in [row.replaces] if text]
    for fact, *questions in (row[:3] for row in examples.answers()):
        asked = [_asking(text, ["agenda.read", "task.read"]) for text in questions if text]
        yield [_stating(fact, "event", "plain"), *asked]


def _languages() -> dict[str, str]:
    """Returns the language of each text in the files that have mostly one."""
    return {
        each.text: language
        for language, name in (("en", "english"), ("es", "spanish"))
        for each in (
            *requests(examples.lines(f"requests/{name}.txt")),
            *readings(examples.lines(f"readings/{name}.txt")),
        )
    }


def _request(intent: str, marked: str) -> Example:
    text, marks = _unmarked(marked, "request")
    example = _with_intents(text, [intent])
    is_unmarked = intent in ("fact", "question", "chatter", "unsupported")
    return example if is_unmarked else example._replace(marks={**example.marks, "request": marks})


def _with_intents(text: str, intents: Sequence[str]) -> Example:
    """A text of one part. Its intent implies whether it states a fact."""
    labels, marks = {"intent": intents}, {"parts": _whole(text)}
    if intents[0] == "fact":
        labels["clause"] = TOPICS
    elif intents[0] in (*_ASKING, *_NOT_ABOUT_MEMORY, *_ONLY_COMMANDS):
        is_plain = len(intents) == 1 and intents[0] in ("question", "chatter")
        labels["clause"], marks["facts"] = intents if is_plain else examples.NOT_FACTS, [0] * len(text.split())
    return Example(text, labels, marks)


def _stating(text: str, attribute: str, mode: str) -> Example:
    intents = ["fact"]
    intents += ["agenda.add", "agenda.change", "agenda.remove"] if attribute == "event" else []
    intents += ["task.add"] if attribute == "task" else []
    intents += ["done"] if attribute in ("task", "last", "owes", "payment") or mode == "ended" else []
    intents += ["correct"] if mode == "changed" else []
    if mode in ("maybe", "once"):
        return Example(text, {"intent": [*intents, "chatter"]}, {})
    return Example(text, {"intent": intents, "clause": TOPICS}, {"facts": _whole(text), "parts": _whole(text)})


def _asking(text: str, or_else: Sequence[str]) -> Example:
    return Example(text, {"intent": ["question", *or_else], "clause": ["question"]}, {"parts": _whole(text)})


def _intents_of(labels: Sequence[str]) -> Sequence[str]:
    if labels[0] in examples.NOT_FACTS:
        chatter = ("timer", "reminder.add", "undo", "forget") if "chatter" in labels else ()
        return (*_NOT_ABOUT_MEMORY, *chatter, *(_ASKING if "question" in labels else ()))
    tasks = ("task.add", "list.add", "reminder.add", "done") if "task" in labels else ()
    return ("fact", "agenda.add", *tasks)


def _marks_of(example: Example, head: str) -> Sequence[int]:
    return example.marks.get(head, [UNKNOWN] * len(example.text.split()))


def _whole(text: str) -> list[int]:
    return [1, *[2] * (len(text.split()) - 1)]


def _is_tidy(text: str) -> bool:
    return text != fold(text) or bool(re.search("[',]", text))


def _as_typed(example: Example) -> Example:
    """The same words in lower case, without accents, apostrophes, commas or a final mark."""
    words = [re.sub(r"['’¿¡]|[,.?!]$", "", fold(word)) or word for word in example.text.split()]
    is_marked_only = example.text.endswith("?") and example.labels.get("form") == ["yesno"]
    return example._replace(text=" ".join(words) + "?" * is_marked_only)


def _unmarked(marked: str, head: str) -> tuple[str, list[int]]:
    """Returns the text without its brackets, and each word's column in the head."""
    text, spans, end = "", [], 0
    for span in augmenting.SPAN.finditer(marked):
        text += marked[end : span.start()]
        spans.append((len(text), len(text := text + span[2]), _LETTERS[head].index(span[1] or "")))
        end = span.end()
    text += marked[end:]
    marks = []
    for word in re.finditer(r"\S+", text):
        inside = [(start, kind) for start, end, kind in spans if start < word.end() and word.start() < end]
        marks.append(1 + 2 * inside[0][1] + (inside[0][0] < word.start()) if inside else 0)
    return " ".join(text.split()), marks
