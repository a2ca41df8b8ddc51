"""Fits the weights that combine the opinions on two statements, in a few minutes: python -m training.relations

It uses only pairs that no reader or network was trained on: relations.tsv, people.tsv and the tuning cases.
"""

import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from gateway.base.settings import EMBEDDING_MODEL, ENTAILMENT_MODELS
from gateway.models.loaded import LoadedModels, load
from gateway.models.network import Weights, save_weights
from gateway.models.readers import HEADS
from gateway.nlp.comparing.relations import RELATIONS, features
from training.pairs import Labelled, neighbours, unseen

TUNING = Path(__file__).parents[1] / "benchmarks/cases/tuning/pairs.jsonl"


def fitted(name: str, nlp: LoadedModels) -> Weights:
    cases = map(json.loads, TUNING.read_text(encoding="utf-8").splitlines())
    tuning = [Labelled(each["first"], each["second"], each["label"]) for each in cases]
    pairs = [pair for line in unseen() for pair in line] + tuning + neighbours(nlp.default_encoder.encode)
    rows = [features(each.earlier, each.later, nlp) for each in tqdm(pairs, name, mininterval=30)]
    labels = [HEADS["pair"].index(each.label) for each in pairs]
    model = LogisticRegression(C=0.5, max_iter=500).fit(rows, labels)
    return {f"{name}.weight": model.coef_.astype(np.float32), f"{name}.bias": model.intercept_.astype(np.float32)}


if __name__ == "__main__":
    small, large = load(EMBEDDING_MODEL, None), load(EMBEDDING_MODEL, ENTAILMENT_MODELS[0])
    save_weights({**fitted("small", small), **fitted("large", large)}, RELATIONS)
