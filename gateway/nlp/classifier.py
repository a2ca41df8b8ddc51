"""Classifies a clause as a lasting fact (by topic), a question or chatter.

The tagger decides. Without it naive Bayes does, with the word counts that `training/naive_bayes.py` made.
"""

from binascii import crc32
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from gateway.models.labels import CLAUSE_LABELS, TOPICS
from gateway.models.loaded import LoadedModels
from gateway.models.network import softmax
from gateway.nlp.parsing.statement import parse
from layers.contract import Vector
from layers.words import stems

WEIGHTS = Path(__file__).with_suffix(".safetensors")
_DAMPING = 0.5  # naive Bayes is overconfident


def classify(text: str, nlp: LoadedModels) -> dict[str, float]:
    """Returns the probability of each label, and of "fact", which is the sum over the topics."""
    chances = dict(nlp.tagger.tag(text[:400]).labels["clause"]) if nlp.available else _naive_bayes(text)
    return chances | {"fact": sum(chances[topic] for topic in TOPICS)}


def features(text: str) -> set[int]:
    """Returns hashes of the text's words, word pairs and stems."""
    tokens = parse(text[:400]).tokens
    shapes = [token.word if token.kind in ("word", "empty", "contrast") else f"<{token.kind}>" for token in tokens]
    found = {*shapes, *(f"{first} {second}" for first, second in pairwise(["^", *shapes, "$"]))}
    found |= {f"~{stems(token.word)[0][:5]}" for token in tokens if token.kind == "word"}
    found |= {"<name>"} if any(token.is_name for token in tokens[1:]) else set()
    return {crc32(each.encode()) for each in found}


def _naive_bayes(text: str) -> dict[str, float]:
    rows, weights, priors = _word_model()
    scores = priors + weights[[rows[feature] for feature in features(text) if feature in rows]].sum(axis=0)
    return dict(zip(CLAUSE_LABELS, softmax(_DAMPING * scores), strict=True))


@cache
def _word_model() -> tuple[dict[int, int], Vector, Vector]:
    arrays = load_file(WEIGHTS)
    rows = {feature: row for row, feature in enumerate(arrays["features"].tolist())}
    return rows, arrays["weights"].astype(np.float32), arrays["priors"]
