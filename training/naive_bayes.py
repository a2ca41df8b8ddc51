"""Counts words for the clause classifier that needs no model: python -m training.naive_bayes"""

from collections import defaultdict

import numpy as np

from gateway.models.labels import CLAUSE_LABELS
from gateway.models.network import save_weights
from gateway.nlp.classifier import WEIGHTS, features
from training.examples import clauses

SMOOTHING = 0.3


def train() -> None:
    counts: dict[int, list[float]] = defaultdict(lambda: [SMOOTHING] * len(CLAUSE_LABELS))
    totals = np.zeros(len(CLAUSE_LABELS), np.float32)
    for text, label in clauses():
        totals[CLAUSE_LABELS.index(label)] += 1
        for feature in features(text):
            counts[feature][CLAUSE_LABELS.index(label)] += 1
    keys = sorted(counts)
    table = np.array([counts[key] for key in keys])
    weights, priors = np.log(table / table.sum(axis=0)).astype(np.float16), np.log(totals / totals.sum())
    save_weights({"features": np.array(keys, np.uint32), "weights": weights, "priors": priors}, WEIGHTS)


if __name__ == "__main__":
    train()
