"""Classifies a sentence of a coding session as a rule, a decision, an attempt, a learning, a task, or none of them.

The model is a logistic regression on the words in and around the sentence and, with the models loaded, its vector.
"""

import re
from binascii import crc32
from collections.abc import Container, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gateway.models.loaded import LoadedModels
from gateway.models.network import softmax
from layers.contract import Vector
from layers.words import fold

LABELS = ("attempt", "decision", "learning", "none", "rule", "task")
WEIGHTS = Path(__file__).with_name("classifier.safetensors")
MEANING_SCALE = 1.5


def classify(said: Sequence[str], speaker: str, nlp: LoadedModels) -> list[dict[str, float]]:
    """For each sentence of one message, the probability of each label."""
    common, rows, weights = _model("with_meaning" if nlp.available else "by_words")
    chances = []
    for place, sentence in enumerate(said):
        known = [(rows[key], value) for key, value in features(said, place, speaker, common).items() if key in rows]
        scores = np.array([value for _, value in known], np.float32) @ weights[[row for row, _ in known]]
        if nlp.available:
            scores += MEANING_SCALE * nlp.default_encoder.encode_once(sentence) @ weights[len(rows) :]
        chances.append(dict(zip(LABELS, softmax(scores).tolist(), strict=True)))
    return chances


def tokens(sentence: str) -> list[str]:
    plain = re.sub(r"`[^`]*`", " CODE ", re.sub("['’]", "", fold(sentence)))
    return re.findall(r"\w+|[,:?!]", re.sub(r"\b\d\w*", "NUMBER", plain))


def key(feature: str) -> int:
    return crc32(feature.encode())


def features(said: Sequence[str], place: int, speaker: str, common: Container[int]) -> dict[int, float]:
    """Returns hashed features. In n-grams a rare word is cut to its ending, to learn phrasing and not subjects."""
    own = tokens(said[place])
    shapes = ["^", *(word if key(word) in common else f"~{word[-2:]}" for word in own), "$"]
    singles = {*own, *(f"{word[:5]}-" for word in own), *(f"-{word[-3:]}" for word in own if len(word) > 4)}
    runs = {*map(" ".join, pairwise(shapes)), *map(" ".join, zip(shapes, shapes[1:], shapes[2:], strict=False))}
    nearby = {
        word for each in (*said[max(place - 1, 0) : place], *said[place + 1 : place + 2]) for word in tokens(each)
    }
    weight = 3 / (len(singles) + len(runs)) ** 0.5
    found = dict.fromkeys([*singles, *runs], weight) | {f"{speaker}: {each}": 0.6 * weight for each in singles}
    found |= {f"beside {word}": (len(nearby) + 4) ** -0.5 for word in nearby if key(word) in common}
    found |= {
        f"{speaker} length {min(len(own) // 4, 7)}": 0.6,
        f"{speaker} at {min(place, 2)} of {min(len(said), 4)}": 0.6,
    }
    return {key(name): value for name, value in (found | {f"{speaker} speaks": 3}).items()}


@cache
def _model(name: str) -> tuple[set[int], dict[int, int], Vector]:
    """Loads the common words, each feature's row, and the weights. The rows for the embedding come last."""
    arrays = load_file(WEIGHTS)
    rows = {feature: row for row, feature in enumerate(arrays["features"].tolist())}
    return {*arrays["common"].tolist()}, rows, arrays[name].astype(np.float32)
