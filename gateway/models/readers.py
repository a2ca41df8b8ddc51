"""A reader compares two texts: two statements, or a fact and a question. There is a large one and a small one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from safetensors.numpy import load_file

from gateway.models.cache import SHIPPED, adapter_of, folder_of
from gateway.models.deberta import Deberta
from gateway.models.encoders import DefaultEncoder, Encoded, unit
from gateway.models.network import Block, linear, softmax
from layers.contract import Vector
from layers.words import fold

SMALL_READER = SHIPPED / "small-reader.safetensors"

HEADS = {"pair": ("same", "replaces", "distinct"), "answer": ("no", "yes")}
FEATURES = 6
# The small reader is too sure of itself on pairs, where a mistake loses a true fact. This makes it less so.
TEMPERATURES = {"pair": 2}


class Judgement(NamedTuple):
    """The reader's probabilities. `pair` applies to two statements, and `answer` to a fact followed by a question."""

    pair: Mapping[str, float]
    answer: Mapping[str, float]


class TextClassifier(ABC):
    """A reader. `read` caches its results."""

    def __init__(self) -> None:
        self.read = lru_cache(maxsize=256)(self._read)

    def _read(self, first: str, second: str) -> Judgement:
        by_head = zip(HEADS.values(), self._scores(first, second), strict=True)
        return Judgement(*(dict(zip(labels, softmax(scores).tolist(), strict=True)) for labels, scores in by_head))

    @abstractmethod
    def _scores(self, first: str, second: str) -> list[Vector]:
        """Returns the scores of each of HEADS."""


class LargeReader(TextClassifier):
    """An entailment model, adapted by `training/large_reader.py`."""

    def __init__(self, model: str) -> None:
        super().__init__()
        self._network, adapter = Deberta(folder_of(model)), load_file(adapter_of(model))
        self._heads = {name: array.astype(np.float32) for name, array in adapter.items() if ".layer." not in name}

    def _scores(self, first: str, second: str) -> list[Vector]:
        _, middle, last = self._network.run(self._network.tokenizer.encode(first, second))
        pooled = np.concatenate([middle.mean(axis=0), last.mean(axis=0), last[0]])
        return [linear(pooled, self._heads, f"heads.{head}") for head in HEADS]


class SmallReader(TextClassifier):
    """The upper six layers of the default embedding model, trained again by `training/small_reader.py`.

    The embedding model's lower six read each text on its own. These then read both texts together.
    """

    def __init__(self, encoder: DefaultEncoder) -> None:
        super().__init__()
        weights = load_file(SMALL_READER)
        self._encoder, self._block = encoder, Block("minilm", weights)
        self._heads = {name: array for name, array in weights.items() if not name[0].isdigit()}

    def _scores(self, first: str, second: str) -> list[Vector]:
        encoded, heads = [*map(self._encoder.encoded, (first, second))], self._heads
        states = np.concatenate([each.states for each in encoded])
        states = self._block(states + linear(features(encoded), heads, "features"))
        one, other = (part.mean(axis=0) for part in np.split(states, [len(encoded[0].states)]))
        hidden = np.tanh(linear(np.concatenate([one, other, abs(one - other), one * other]), heads, "pooler"))
        return [linear(hidden, heads, head) / np.float32(TEMPERATURES.get(head, 1)) for head in HEADS]


def features(texts: Sequence[Encoded]) -> Vector:
    """Returns a row for each token: which text of the pair it is in, and how well the other text matches it."""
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
