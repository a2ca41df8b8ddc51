"""Fits the clause classifier's head to an embedding model, from the examples that ship with Recuerda."""

import io
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from gateway.language.examples import LABELS, examples
from gateway.models.runtime import Encoder
from layers.files import write_atomically


def train_head(encoder: Encoder, path: Path) -> None:
    labelled = examples()
    vectors = np.stack([encoder.encode(text) for text, _ in labelled])
    mean = vectors.mean(axis=0)
    # Some models score every pair of texts high; this is what "unrelated" looks like to this one.
    floor = float(mean @ mean)
    spread = np.sqrt(1 - floor)
    head = LogisticRegression(C=10, max_iter=1000)
    head.fit((vectors - mean) / spread, [LABELS.index(label) for _, label in labelled])
    weights = head.coef_ / spread
    content = io.BytesIO()
    np.savez(content, weights=weights, bias=head.intercept_ - weights @ mean, floor=floor)
    write_atomically(path, content.getvalue())
