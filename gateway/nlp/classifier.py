"""Classifies a clause as a lasting fact (by topic), a question or chatter.

The adapted entailment model decides. Without it, naive Bayes trained on the same examples does.
"""

from collections import defaultdict
from functools import cache
from itertools import pairwise

import numpy as np

from gateway.models.examples import CLAUSE_LABELS, TOPICS, clauses
from gateway.models.loaded import LoadedModels
from gateway.models.runtime import softmax
from gateway.nlp.parsing.statement import parse
from layers.contract import Vector
from layers.words import stems

_SMOOTHING = 0.3
_DAMPING = 0.5  # naive Bayes is overconfident


def classify(text: str, nlp: LoadedModels) -> dict[str, float]:
    """Returns the probability of each label, and of "fact", which is the sum over the topics."""
    chances = dict(nlp.reader.read(text[:400]).clause) if nlp.available else _naive_bayes(text)
    return chances | {"fact": sum(chances[topic] for topic in TOPICS)}


def _naive_bayes(text: str) -> dict[str, float]:
    weights, priors = _word_model()
    scores = _DAMPING * sum((weights[feature] for feature in _features(text) if feature in weights), priors)
    return dict(zip(CLAUSE_LABELS, softmax(scores), strict=True))


def _features(text: str) -> set[str]:
    tokens = parse(text[:400]).tokens
    shapes = [token.word if token.kind in ("word", "empty", "contrast") else f"<{token.kind}>" for token in tokens]
    features = {*shapes, *(f"{first} {second}" for first, second in pairwise(["^", *shapes, "$"]))}
    features |= {f"~{stems(token.word)[0][:5]}" for token in tokens if token.kind == "word"}
    return features | ({"<name>"} if any(token.is_name for token in tokens[1:]) else set())


@cache
def _word_model() -> tuple[dict[str, Vector], Vector]:
    counts: dict[str, list[float]] = defaultdict(lambda: [_SMOOTHING] * len(CLAUSE_LABELS))
    totals = np.zeros(len(CLAUSE_LABELS), np.float32)
    for text, label in clauses():
        totals[CLAUSE_LABELS.index(label)] += 1
        for feature in _features(text):
            counts[feature][CLAUSE_LABELS.index(label)] += 1
    table = np.array([*counts.values()], np.float32)
    return dict(zip(counts, np.log(table / table.sum(axis=0)), strict=True)), np.log(totals / totals.sum())
