"""Is a clause a lasting fact, a question or chatter, and what is it about?

Naive Bayes over its words needs no model. When a model is loaded, a head on the sentence vector joins in.
"""

from collections import defaultdict
from functools import cache
from itertools import pairwise

import numpy as np

from gateway.language.examples import LABELS, TOPICS, examples
from gateway.language.statement import parse
from gateway.models.runtime import Meaning
from layers.contract import Vector
from layers.words import stems

_SMOOTHING = 0.3
_WORDS_ALONE, _WORDS_WITH_MODEL = 0.5, 0.3  # naive Bayes is overconfident


def classify(text: str, meaning: Meaning | None) -> dict[str, float]:
    """The probability of each label, and of "fact", which sums the topics."""
    weights, priors = _word_model()
    by_words = sum((weights[feature] for feature in _features(text) if feature in weights), priors)
    scores = _WORDS_WITH_MODEL * by_words + 0.7 * meaning.label_scores(text) if meaning else _WORDS_ALONE * by_words
    odds = np.exp(scores - scores.max())
    chances = dict(zip(LABELS, map(float, odds / odds.sum()), strict=True))
    return chances | {"fact": sum(chances[topic] for topic in TOPICS)}


def _features(text: str) -> set[str]:
    tokens = parse(text[:400]).tokens
    shapes = [token.word if token.kind in ("word", "empty", "contrast") else f"<{token.kind}>" for token in tokens]
    features = {*shapes, *(f"{first} {second}" for first, second in pairwise(["^", *shapes, "$"]))}
    features |= {f"~{stems(token.word)[0][:5]}" for token in tokens if token.kind == "word"}
    return features | (
        {"<name>"} if any(token.is_capitalised and token.kind == "word" for token in tokens[1:]) else set()
    )


@cache
def _word_model() -> tuple[dict[str, Vector], Vector]:
    counts: dict[str, list[float]] = defaultdict(lambda: [_SMOOTHING] * len(LABELS))
    totals = np.zeros(len(LABELS), np.float32)
    for text, label in examples():
        totals[LABELS.index(label)] += 1
        for feature in _features(text):
            counts[feature][LABELS.index(label)] += 1
    table = np.array([*counts.values()], np.float32)
    return dict(zip(counts, np.log(table / table.sum(axis=0)), strict=True)), np.log(totals / totals.sum())
