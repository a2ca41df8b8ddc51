"""The reader: classifies a clause, two statements, or a fact with a question.

It is the upper six layers of the default embedding model, trained again by `training/reader.py`. The lower six read
each text on its own, and the reader's layers then read both texts together.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from safetensors.numpy import load_file

from gateway.models.encoders import DefaultEncoder, Encoded, unit
from gateway.models.transformer import Block, linear
from layers.contract import Vector
from layers.words import fold

WEIGHTS = Path(__file__).with_name("reader.safetensors")

TOPICS = ("health", "family", "preference", "project", "task", "other")
CLAUSE_LABELS = (*TOPICS, "question", "chatter")
HEADS = {"clause": CLAUSE_LABELS, "pair": ("same", "replaces", "distinct"), "answer": ("no", "yes")}
MARKS = ("outside", "opens", "continues")  # a word is outside a fact, starts one or continues one
FEATURES = 6


class Reading(NamedTuple):
    """The reader's probabilities.

    `clause` applies to one text, `pair` to two statements, and `answer` to a fact followed by a question.
    """

    clause: Mapping[str, float]
    pair: Mapping[str, float]
    answer: Mapping[str, float]
    marks: Vector  # a row for each word of the first text that fitted, in the order of MARKS


class TextClassifier:
    """Runs the reader. `read` takes one text or two, and caches its results."""

    def __init__(self, encoder: DefaultEncoder) -> None:
        weights = load_file(WEIGHTS)
        self._encoder, self._block = encoder, Block(weights)
        self._heads = {name: array for name, array in weights.items() if not name[0].isdigit()}
        self.read = lru_cache(maxsize=256)(self._read)

    def _read(self, *texts: str) -> Reading:
        encoded, heads = [*map(self._encoder.encoded, texts)], self._heads
        states = np.concatenate([each.states for each in encoded])
        states = self._block(states + linear(features(encoded), heads, "features"))
        first, last = states[: len(encoded[0].states)].mean(axis=0), states[-len(encoded[-1].states) :].mean(axis=0)
        hidden = np.tanh(linear(np.concatenate([first, last, abs(first - last), first * last]), heads, "pooler"))
        chances = {
            head: dict(zip(labels, softmax(linear(hidden, heads, head)).tolist(), strict=True))
            for head, labels in HEADS.items()
        }
        return Reading(**chances, marks=softmax(linear(states[encoded[0].word_starts], heads, "marks")))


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


def softmax(scores: Vector) -> Vector:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
