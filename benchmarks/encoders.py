"""Compares encoders as the base of a reader: python -m benchmarks.encoders MODEL...

Each reads the same pairs of statements with its weights frozen, and the same linear head is fitted to its states.
It needs the sentence-transformers extra.
"""

import random
import sys
import time

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel, AutoTokenizer

from training import examples

FACTS, BATCH = 1000, 32


@torch.inference_mode()
def features(name: str, pairs: list[tuple[str, str]]) -> np.ndarray:
    """Returns each pair's first and mean state, from two thirds of the way up the model and from its top."""
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name, dtype=torch.float32)
    rows = []
    for start in range(0, len(pairs), BATCH):
        batch = tokenizer(
            *map(list, zip(*pairs[start : start + BATCH], strict=True)), padding=True, return_tensors="pt"
        )
        layers, mask = model(**batch, output_hidden_states=True).hidden_states, batch["attention_mask"][..., None]
        rows.append(torch.cat([*((layers[at] * mask).sum(1) / mask.sum(1) for at in (8, 12)), layers[12][:, 0]], 1))
    return torch.cat(rows).numpy()


if __name__ == "__main__":
    complete = [row for row in examples.pairs() if row.reworded and row.replaces and row.distinct]
    cases = [
        (row.fact, later, label)
        for row in random.Random(0).sample(complete, FACTS)
        for later, label in ((row.reworded, "same"), (row.replaces, "replaces"), (row.distinct, "distinct"))
    ]
    facts, laters, labels = zip(*sorted(cases, key=lambda case: len(case[0] + case[1])), strict=True)
    for name in sys.argv[1:]:
        start = time.process_time()
        states = features(name, [*zip(facts, laters, strict=True)])
        seconds, head = time.process_time() - start, make_pipeline(StandardScaler(), LogisticRegression(C=0.005))
        guesses = cross_val_predict(head, states, labels, groups=facts, cv=GroupKFold())
        print(f"{name}: {np.mean(guesses == labels):.1%} of {len(cases)} pairs right, {seconds:.0f} CPU-seconds")
