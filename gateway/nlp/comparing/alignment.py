"""A small network that pairs each word of two statements with its counterpart in the other, and judges what differs.

It works on the embedding model's word states, and is told which words are equal, numbers, names or negations. Its
mistakes are therefore not the reader's. `training/alignment.py` has the same computation, and trains it.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from rapidfuzz import fuzz, process
from safetensors.numpy import load_file

from gateway.models.cache import SHIPPED
from gateway.models.encoders import Encoded, unit
from gateway.models.minilm import WIDTH
from gateway.models.network import Weights, linear, softmax
from gateway.models.tagger import inputs
from gateway.nlp import lexicon
from gateway.nlp.parsing.statement import Kind, Statement, Token, parse
from layers.contract import Vector
from layers.words import stems

COPIES = [SHIPPED / f"alignment-{number}.safetensors" for number in (1, 2)]  # each from its own training run
FLAGS, LIKENESSES = len(get_args(Kind)) + 7, 4


class Words(NamedTuple):
    """One statement, with an entry for each of its space-separated words."""

    states: Vector
    flags: Vector
    spellings: list[str]
    keys: list[set[str]]  # two words are equal if they share a key
    vector: Vector


class Pair(NamedTuple):
    """The network's input: the words of the earlier statement, and then those of the later."""

    states: Vector
    flags: Vector
    is_later: Vector
    likenesses: Vector  # of each word to each word of the other statement
    vectors: Vector


def scores(earlier: Words, later: Words) -> Vector:
    """Returns the scores of "same", "replaces" and "distinct", averaged over the copies of the network."""
    given = pair_of(earlier, later)
    return np.asarray(np.mean([_scores(given, _weights(path)) for path in COPIES], axis=0))


def _scores(given: Pair, weights: Weights) -> Vector:
    words = np.hstack([linear(given.states, weights, "projection"), given.flags])
    keys = linear(words, weights, "keys")
    affinity = keys @ keys.T / keys.shape[1] + linear(given.likenesses, weights, "likeness")[..., 0]
    attention = softmax(affinity - 1e4 * (given.is_later == given.is_later.T))
    other, likeness = attention @ words, (attention[..., None] * given.likenesses).sum(axis=1)
    compared = [words, words - other, words * other, likeness, given.likenesses.max(axis=1), given.is_later]
    rows = np.maximum(linear(np.hstack(compared), weights, "comparison"), 0)
    for name in ("near", "far"):
        padded = np.pad(rows, ((1, 1), (0, 0)))
        rows = rows + np.maximum(linear(np.hstack([padded[:-2], rows, padded[2:]]), weights, name), 0)
    sides = np.split(rows, [int((1 - given.is_later).sum())])
    pooled = [*(each.max(axis=0) for each in sides), *(each.mean(axis=0) for each in sides), given.vectors]
    return linear(np.maximum(linear(np.concatenate(pooled), weights, "pooler"), 0), weights, "head")


def words_of(text: str, encode: Callable[[str], Encoded]) -> Words:
    given, statement = inputs(text, encode), parse(text)
    tokens: list[list[Token]] = [[] for _ in given.states]
    for token, indexes in zip(statement.tokens, word_indexes(statement), strict=True):
        for index in indexes:
            tokens[index].append(token)
    flags = [[*_flags(each), index / len(tokens), index / 10] for index, each in enumerate(tokens)]
    spellings = ["".join(token.word for token in each) for each in tokens]
    keys = [{key for token in each for key in _keys(token)} for each in tokens]
    return Words(given.states, np.array(flags, np.float32), spellings, keys, given.vector)


def pair_of(earlier: Words, later: Words) -> Pair:
    count, states = len(earlier.states), np.vstack([earlier.states, later.states], dtype=np.float32)
    halves = unit(states.reshape(-1, 2, WIDTH)).transpose(1, 0, 2)
    across = [
        *(2 * halves[:, :count] @ halves[:, count:].transpose(0, 2, 1) - 1),
        [[not one.isdisjoint(other) for other in later.keys] for one in earlier.keys],
        (process.cdist(earlier.spellings, later.spellings, scorer=fuzz.ratio) / 100) ** 2,
    ]
    likenesses = np.zeros((len(states), len(states), LIKENESSES), np.float32)
    likenesses[:count, count:] = np.stack(across, axis=-1)
    is_later = (np.arange(len(states))[:, None] >= count).astype(np.float32)
    vectors = np.append(5 * abs(earlier.vector - later.vector), 4 * earlier.vector @ later.vector - 2)
    flags = np.vstack([earlier.flags, later.flags])
    return Pair(states, flags, is_later, likenesses + likenesses.transpose(1, 0, 2), vectors.astype(np.float32))


def word_indexes(statement: Statement) -> list[range]:
    """Returns, for each token, which of the text's space-separated words it is in."""
    text, indexes, start, end = statement.text, [], 0, 0
    for token in statement.tokens:
        if token.typed:  # the unit of "20mg" has no text of its own
            start = text.index(token.typed, end)
            end = start + len(token.typed)
        indexes.append(range(len(text[: start + 1].split()) - 1, len(text[:end].split())))
    return indexes


def _flags(tokens: list[Token]) -> list[bool]:
    return [
        *(any(each.kind == kind for each in tokens) for kind in get_args(Kind)),
        any(each.is_name for each in tokens),
        any(each.has_apostrophe_s for each in tokens),
        any(each.word in lexicon.NEGATIONS for each in tokens),
        any(each.word in lexicon.VERBS for each in tokens),
        any(each.word in lexicon.SELF or each.word in lexicon.POSSESSIVES for each in tokens),
    ]


def _keys(token: Token) -> set[str]:
    if token.kind == "word":
        return {token.key, token.word.removesuffix("s"), stems(token.word)[0]}
    return {token.key} if token.word.isalnum() or token.kind != "empty" else set()


@cache
def _weights(path: Path) -> Weights:
    return {name: array.astype(np.float32) for name, array in load_file(path).items()}
