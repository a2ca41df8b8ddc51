"""A reader classifies a clause, two statements, or a fact with a question. There is a large one and a small one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from safetensors.numpy import load_file

from gateway.models.cache import SHIPPED, folder_of
from gateway.models.deberta import Deberta
from gateway.models.encoders import DefaultEncoder, Encoded, unit
from gateway.models.labels import CLAUSE_LABELS
from gateway.models.network import Block, linear, softmax
from layers.contract import Vector
from layers.words import fold

SMALL_READER = SHIPPED / "small-reader.safetensors"

HEADS = {"clause": CLAUSE_LABELS, "pair": ("same", "replaces", "distinct"), "answer": ("no", "yes")}
MARKS = ("outside", "opens", "continues")  # a word is outside a fact, starts one or continues one
FEATURES = 6
# The small reader is too sure of itself on pairs, where a mistake loses a true fact. This makes it less so.
TEMPERATURES = {"pair": 2}


class Reading(NamedTuple):
    """The reader's probabilities.

    `clause` applies to one text, `pair` to two statements, and `answer` to a fact followed by a question.
    """

    clause: Mapping[str, float]
    pair: Mapping[str, float]
    answer: Mapping[str, float]
    marks: Vector  # a row for each word of the first text that fitted, in the order of MARKS


class TextClassifier(ABC):
    """A reader. `read` takes one text or two, and caches its results."""

    def __init__(self) -> None:
        self.read = lru_cache(maxsize=256)(self._read)

    def _read(self, *texts: str) -> Reading:
        by_head, of_words = self._scores(texts)
        chances = {
            head: dict(zip(labels, softmax(scores).tolist(), strict=True))
            for (head, labels), scores in zip(HEADS.items(), by_head, strict=True)
        }
        return Reading(**chances, marks=softmax(of_words))

    @abstractmethod
    def _scores(self, texts: Sequence[str]) -> tuple[list[Vector], Vector]:
        """Returns the scores of each of HEADS, and those of MARKS for each word."""


class LargeReader(TextClassifier):
    """An entailment model, adapted by `training/large_reader.py`."""

    def __init__(self, model: str) -> None:
        super().__init__()
        self._network = Deberta(folder_of(model))

    def _scores(self, texts: Sequence[str]) -> tuple[list[Vector], Vector]:
        tokens, weights = self._network.tokenizer.encode(*texts), self._network.weights
        _, middle, last = self._network.run(tokens)
        states = np.concatenate([middle, last], axis=1)
        scores = linear(np.concatenate([states.mean(axis=0), last[0]]), weights, "text_heads")
        by_head = np.split(scores, np.cumsum([*map(len, HEADS.values())])[:-1])
        return by_head, linear(states[tokens.word_starts], weights, "word_head")


class SmallReader(TextClassifier):
    """The upper six layers of the default embedding model, trained again by `training/small_reader.py`.

    The embedding model's lower six read each text on its own. These then read both texts together.
    """

    def __init__(self, encoder: DefaultEncoder) -> None:
        super().__init__()
        weights = load_file(SMALL_READER)
        self._encoder, self._block = encoder, Block("minilm", weights)
        self._heads = {name: array for name, array in weights.items() if not name[0].isdigit()}

    def _scores(self, texts: Sequence[str]) -> tuple[list[Vector], Vector]:
        encoded, heads = [*map(self._encoder.encoded, texts)], self._heads
        states = np.concatenate([each.states for each in encoded])
        states = self._block(states + linear(features(encoded), heads, "features"))
        first, last = states[: len(encoded[0].states)].mean(axis=0), states[-len(encoded[-1].states) :].mean(axis=0)
        hidden = np.tanh(linear(np.concatenate([first, last, abs(first - last), first * last]), heads, "pooler"))
        by_head = [linear(hidden, heads, head) / np.float32(TEMPERATURES.get(head, 1)) for head in HEADS]
        return by_head, linear(states[encoded[0].word_starts], heads, "marks")


def features(texts: Sequence[Encoded]) -> Vector:
    """Returns a row for each token: which text of a pair it is in, and how well the other text matches it."""
    if len(texts) == 1:
        return np.zeros((len(texts[0].states), FEATURES), np.float32)
    return np.concatenate([_matches(texts[0], texts[1], 0), _matches(texts[1], texts[0], 1)])


def _matches(text: Encoded, other: Encoded, place: int) -> Vector:
    rows = np.zeros((len(text.states), FEATURES), np.float32)
    rows[:, place] = 1
    rows[:, 2] = 2 * (text.vector @ other.vector) - 1
    rows[:, 3] = 4 * (unit(text.states) @ unit(other.states).T).max(axis=1) - 3
    spelling = process.cdist(text.words, other.words, scorer=fuzz.ratio, processor=_letters).max(axis=1, initial=0)
    by_token = np.repeat(spelling / 100, np.diff([*text.word_starts, len(rows) - 1]))
    rows[1:-1, 4], rows[1:-1, 5] = by_token == 1, 2 * np.maximum(by_token - 0.5, 0)
    return rows


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, fold(word)))
