"""The tagger labels a text and marks its spans. It is a small recurrent network on the default embedding model.

Its weights were trained in part on CLINC150 (Larson et al., Clinc; CC BY 3.0).
"""

import re
from binascii import crc32
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gateway.models.cache import SHIPPED
from gateway.models.encoders import Encoded
from gateway.models.labels import TEXT_HEADS, WORD_HEADS
from gateway.models.network import linear, softmax
from layers.caches import cached_by_text
from layers.contract import Vector
from layers.words import fold

TAGGER = SHIPPED / "tagger.safetensors"
SPELLINGS = 2**15  # rows in the table of hashed spellings


class Span(NamedTuple):
    """A run of words that the tagger marked."""

    kind: str
    start: int  # in words
    end: int
    chance: float  # that its words are in a span of this kind


class Tagged(NamedTuple):
    """The tagger's probabilities for one text."""

    words: Sequence[str]
    labels: Mapping[str, Mapping[str, float]]  # for each of TEXT_HEADS
    marks: Mapping[str, Vector]  # for each of WORD_HEADS, a row for each word

    def best(self, head: str) -> str:
        return max(self.labels[head], key=self.labels[head].__getitem__)

    def spans(self, head: str) -> list[Span]:
        opens, continues = self.marks[head][:, 1::2], self.marks[head][:, 2::2]
        by_kind, bounds = opens + continues, list[list[int]]()
        for at, kind in enumerate(by_kind.argmax(axis=1).tolist()):
            if self.marks[head][at, 0] >= 0.5:
                continue
            if bounds and bounds[-1][::2] == [kind, at] and continues[at, kind] >= opens[at, kind]:
                bounds[-1][2] = at + 1
            else:
                bounds.append([kind, at, at + 1])
        return [
            Span(WORD_HEADS[head][kind], start, end, float(by_kind[start:end, kind].mean()))
            for kind, start, end in bounds
        ]

    def texts(self, head: str, kind: str) -> tuple[str, ...]:
        """Returns the words of each span of one kind, without the punctuation around them."""
        found = (" ".join(self.words[each.start : each.end]) for each in self.spans(head) if each.kind == kind)
        return tuple(filter(None, (each.strip(' ,;:¿?¡!"“”«»').removesuffix(".") for each in found)))


class Inputs(NamedTuple):
    """What the network is given of a text."""

    states: Vector  # a row for each word, from the middle and the top of the embedding model
    spellings: NDArray[np.int32]  # for each word, its rows in the table of spellings
    vector: Vector


class Tagger:
    """The same computation as `training/tagger.py`. `tag` caches its results."""

    def __init__(self, encode: Callable[[str], Encoded]) -> None:
        self._encode = encode
        self._weights = {name: array.astype(np.float32) for name, array in load_file(TAGGER).items()}
        self.tag = cached_by_text(1024, may_fill=True)(self._tag)

    def _tag(self, text: str) -> Tagged:
        given, weights = inputs(text.strip() or ".", self._encode), self._weights
        spellings = weights["spellings.weight"][given.spellings].sum(axis=1)
        rows = np.concatenate([linear(given.states, weights, "projection"), spellings], axis=1)
        states = np.concatenate([self._lstm(rows, "l0"), self._lstm(rows[::-1], "l0_reverse")[::-1]], axis=1)
        pooled = np.concatenate([states.max(axis=0), states.mean(axis=0), rows.mean(axis=0), given.vector])
        hidden = np.maximum(linear(pooled, weights, "pooler"), 0)
        labels = {
            head: dict(zip(names, softmax(linear(hidden, weights, f"heads.{head}")).tolist(), strict=True))
            for head, names in TEXT_HEADS.items()
        }
        of_words = np.maximum(linear(states, weights, "of_word") + linear(hidden, weights, "of_text"), 0)
        marks = {head: softmax(linear(of_words, weights, f"heads.{head}"))[: len(text.split())] for head in WORD_HEADS}
        return Tagged(text.split(), labels, marks)

    def _lstm(self, rows: Vector, direction: str) -> Vector:
        from_rows, from_state, *biases = (
            self._weights[f"lstm.{name}_{direction}"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        state = cell = np.zeros(from_state.shape[1], np.float32)
        states = []
        for row in rows @ from_rows.T + sum(biases):
            gates = (row + from_state @ state).reshape(4, -1)
            let_in, keep, _, let_out = (1 + np.tanh(gates / 2)) / 2
            cell = keep * cell + let_in * np.tanh(gates[2])
            states.append(state := let_out * np.tanh(cell))
        return np.stack(states)


def inputs(text: str, encode: Callable[[str], Encoded]) -> Inputs:
    """A text that is too long for the embedding model is read in several passes."""
    words, passes = text.split(), [encode(text)]
    while (count := sum(len(each.words) for each in passes)) < len(words):
        passes.append(encode(" ".join(words[count:])))
    states = np.concatenate([*map(_by_word, passes)])
    return Inputs(states, np.array([*map(_spellings, words)], np.int32), passes[0].vector)


def _by_word(text: Encoded) -> Vector:
    """Averages the states of each word's tokens."""
    tokens = np.concatenate([text.states, text.last_states], axis=1)
    counts = np.maximum(np.diff([*text.word_starts, len(tokens) - 1]), 1)
    sums = np.stack([tokens[at : at + count].sum(axis=0) for at, count in zip(text.word_starts, counts, strict=True)])
    return np.asarray(sums / counts[:, None], np.float32)


@lru_cache(maxsize=20_000)
def _spellings(word: str) -> tuple[int, ...]:
    letters = re.sub(r"\W", "", re.sub(r"\d", "0", fold(word[:50])))
    shape = re.sub(r"(.)\1+", r"\1", "".join("a" if c.isalpha() else "0" if c.isdigit() else c for c in word[:50]))
    found = (letters, letters[:3], letters[:5], letters[-2:], letters[-3:], shape)
    return tuple(crc32(f"{place}{each}".encode(errors="replace")) % SPELLINGS for place, each in enumerate(found))
