"""The matcher scores a fact as the answer to a question. It is a small network on the default embedding model.

The embedding model puts a question near its paraphrases. The matcher puts it near its answers: "who cuts my hair?"
near "my barber is Ray". It reads each text on its own, so one question can be compared with many facts.
"""

import re
from binascii import crc32
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from gateway.models.cache import SHIPPED
from gateway.models.encoders import Encoded, unit
from gateway.models.network import linear, softmax
from gateway.models.tagger import inputs
from layers.caches import cached_by_text
from layers.contract import Vector
from layers.words import fold

MATCHER = SHIPPED / "matcher.safetensors"
SPELLINGS = 2**14  # rows in the table of hashed runs of letters
TEXT_WIDTH, WORD_WIDTH = 320, 192


class Match(NamedTuple):
    """How well a fact fits a question. Each number is made of cosines."""

    whole: float
    by_word: float  # the mean of each question word's best match in the fact, weighted by the word's importance


class _Vectors(NamedTuple):
    text: Vector
    words: Vector
    importance: Vector  # of each word; it sums to one


class Matcher:
    """The same computation as `training/matcher.py`."""

    def __init__(self, encode: Callable[[str], Encoded]) -> None:
        self._encode = encode
        self._weights = {name: array.astype(np.float32) for name, array in load_file(MATCHER).items()}
        self._vectors = cached_by_text(2048)(self._read)

    def match(self, question: str, fact: str) -> Match:
        asked, told = self._vectors(question, "question"), self._vectors(fact, "fact")
        best = (asked.words @ told.words.T).max(axis=1)
        return Match(float(asked.text @ told.text), float(asked.importance @ best))

    def _read(self, text: str, side: str) -> _Vectors:
        text, weights = text.strip() or ".", self._weights
        states = linear(inputs(text, self._encode).states, weights, "whitening")
        spelt = np.stack([weights["spellings.weight"][spellings(word)].mean(axis=0) for word in text.split()])
        given = np.concatenate([spelt, states], axis=1)
        hidden = np.maximum(linear(given, weights, f"{side}.hidden"), 0)
        rows = linear(given, weights, f"{side}.direct") + linear(hidden, weights, f"{side}.output")
        importance = softmax(rows[:, -1])
        return _Vectors(unit(importance @ rows[:, :TEXT_WIDTH]), unit(rows[:, TEXT_WIDTH:-1]), importance)


def spellings(word: str) -> list[int]:
    """Returns the word's rows in the table of spellings. They make up for typos and for Spanish without accents."""
    letters = "<" + re.sub(r"\W", "", re.sub(r"\d", "0", fold(word[:30]))) + ">"
    runs = [letters[at : at + size] for size in (4, 5) for at in range(len(letters) - size + 1)]
    return [crc32(each.encode(errors="replace")) % SPELLINGS for each in (letters, *runs)]
