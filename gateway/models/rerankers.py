"""Rerankers score a passage against a question, reading both together."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gateway.models.cache import BUILT_IN, folder_of
from gateway.models.encoders import sentence_transformers
from gateway.models.minilm import MiniLM
from gateway.models.network import linear


class Reranker(NamedTuple):
    name: str
    relevance: Callable[[str, str], float]  # the log-odds that the passage, given second, answers the question


@lru_cache(maxsize=1)
def load_reranker(model: str) -> Reranker:
    if model not in BUILT_IN:
        other = sentence_transformers().CrossEncoder(model, device="cpu", activation_fn=lambda scores: scores)
        return Reranker(model, lambda *pair: float(other.predict([pair], show_progress_bar=False)[0]))
    network = MiniLM(folder_of(model))

    def relevance(question: str, passage: str) -> float:
        first_token = network.run(network.tokenizer.encode(question, passage))[-1][0]
        pooled = np.tanh(linear(first_token, network.weights, "pooler.dense"))
        return float(linear(pooled, network.weights, "classifier")[0])

    return Reranker(model, relevance)
