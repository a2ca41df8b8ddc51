"""Trains the linear heads on the entailment model's states, from the examples in gateway/language/examples/.

python -m gateway.models.training                          the heads that ship with Recuerda
python -m gateway.models.training EMBEDDING ENTAILMENT     for the converted models in these two folders
"""

import io
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from gateway.language import examples
from gateway.language.answers import answer_features
from gateway.language.classifier import clause_features
from gateway.language.pairs import pair_features
from gateway.models.convert import obtain
from gateway.models.meaning import Meaning, load
from gateway.models.store import SHIPPED_HEADS, heads_name
from gateway.settings import EMBEDDING_MODEL, ENTAILMENT_MODELS
from layers.contract import Vector
from layers.files import write_atomically


def train(meaning: Meaning, path: Path) -> None:
    def read(name: str, features: Callable[..., Vector], rows: Sequence[Sequence[str]]) -> Vector:
        return np.stack([features(*row[:-1], meaning) for row in tqdm(rows, f"Learning from {name} (once)")])

    clauses, pairs, answers = examples.clauses(), examples.pairs(), _answers(meaning)
    pair_states, pair_labels = (
        read("pairs", pair_features, pairs),
        [examples.PAIR_LABELS.index(row[-1]) for row in pairs],
    )
    clause_labels = [examples.CLAUSE_LABELS.index(label) for _, label in clauses]
    heads = {
        "clause": _fit(read("clauses", clause_features, clauses), clause_labels, freedom=5),
        "glance": _fit(pair_states[:, : pair_states.shape[1] // 2], pair_labels, freedom=10),
        "pair": _fit(pair_states, pair_labels, freedom=10),
        "answer": _fit(read("questions", answer_features, answers), [row[-1] == "yes" for row in answers], freedom=5),
    }
    content = io.BytesIO()
    np.savez(content, **heads)  # type: ignore[arg-type]
    write_atomically(path, content.getvalue())


def _answers(meaning: Meaning) -> list[tuple[str, str, str]]:
    """Besides its near miss, each question is shown another fact of the kind that a search would bring up."""
    rows, chance = examples.answers(), random.Random(0)
    vectors = np.stack([meaning.encoder.encode(fact) for fact, _, _ in rows])
    labelled = []
    for fact, question, near_miss in rows:
        labelled += [(question, fact, "yes"), (near_miss, fact, "no")]
        # The very nearest may answer it too, so they are passed over.
        nearest = np.argsort(-vectors @ meaning.encoder.encode(question))[12:60]
        labelled.append(
            (question, chance.choice([rows[index][0] for index in nearest if rows[index][0] != fact]), "no")
        )
    return labelled


def _fit(features: Vector, labels: Sequence[int], freedom: float) -> Vector:
    """The scaling is folded into the weights, so that using a head is one multiplication."""
    mean, spread = features.mean(axis=0), features.std(axis=0) * np.sqrt(features.shape[1])
    head = LogisticRegression(C=freedom, max_iter=1000).fit((features - mean) / spread, labels)
    weights = head.coef_ / spread
    return np.column_stack([weights, head.intercept_ - weights @ mean]).astype(np.float32)


def train_shipped() -> None:
    """One set for each default entailment model."""
    paths = set()
    for name in ENTAILMENT_MODELS:
        entailment = obtain("entailment", name)
        paths.add(path := SHIPPED_HEADS / heads_name(entailment))
        if not path.exists():
            train(load(obtain("embedding", EMBEDDING_MODEL), entailment, None), path)
            path.chmod(0o644)
    for outdated in set(SHIPPED_HEADS.glob("*.npz")) - paths:
        outdated.unlink()


if __name__ == "__main__":
    if sys.argv[1:]:
        embedding, entailment = map(Path, sys.argv[1:])
        train(load(embedding, entailment, None), entailment / heads_name(entailment))
    else:
        train_shipped()
