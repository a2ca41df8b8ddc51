"""Fits the classifier of secrets to examples/secrets.toml: python -m training.secrets"""

import random
import re
import string
import tomllib
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from gateway.models.encoders import DefaultEncoder
from gateway.models.network import save_weights
from gateway.nlp.secrets.classifier import WEIGHTS, letters, vectors
from gateway.nlp.secrets.rules import is_sensitive
from training.examples import FOLDER, answers, clauses

SENTENCES_PER_THING, NETWORKS = 4, 6
_SECRET, _ORDINARY = ("password", "code", "phrase", "number"), ("figure", "name")
_MAY_BE_AN_ID = re.compile(r"\d{5}|(?:lock|candado|account|cuenta|policy|póliza|social).*\d{3}")
_SHAPES = {  # 9 is a digit, A a capital, w a word and W a word with a capital
    "password": "w|w|W|ww|w w|w99|W9999|W99!|w-w9|W#999|A9w9A",
    "code": "9999|9999|999|99999|999999|99-99-99|9999#|99A99|99 left 99 right",
    "phrase": "w w w w w w w w w w w w|w w w w w w|9999-9999-AA99-9999",
    "number": "999999999|AA9999999|999-99-9999|99999999A|AA99 9999 9999 9999 9999|9999 9999 9999|99999999|A99A99A99"
    "|AAAA999999AAAAAA99",
    "figure": "99|999|999|9999|99999|999 999 9999|AA9999|AA9 9AA|999-9999|99999-999|999 99 99 99|99A",
    "name": "w|W|W|WW|W W|w w w w|w99",
}


def examples() -> Iterator[tuple[str, bool]]:
    file = tomllib.loads((FOLDER / "secrets.toml").read_text(encoding="utf-8"))
    lists = {name: {key: re.split(r"\|\s*", text) for key, text in table.items()} for name, table in file.items()}
    fillers, chance = lists.pop("any"), random.Random(0)
    everyday = [*(text for text, label in clauses() if label != "question"), *(row.fact for row in answers("mixed"))]
    everyday = [text for text in everyday if not (is_sensitive(text) or _MAY_BE_AN_ID.search(text))]
    words = sorted({word for text in everyday for word in re.findall(r"\b[a-z]{5,}\b", text)})
    parts = {"9": string.digits, "A": string.ascii_uppercase, "w": words, "W": [*map(str.title, words)]}

    def value(kind: str) -> str:
        return "".join(chance.choice(parts.get(each, each)) for each in chance.choice(_SHAPES[kind].split("|")))

    def filled(text: str) -> str:
        values = {kind: value(kind) for kind in _SECRET}
        return text.format(**values, **{name: chance.choice(each) for name, each in fillers.items()})

    for language in lists.values():
        for _ in range(SENTENCES_PER_THING):
            for kind in _SECRET + _ORDINARY:
                for thing in language[f"{kind}s"] * (3 if kind == "password" else 1):
                    frame = chance.choice(language["frames"])
                    yield frame.format(thing=filled(thing), value=value(kind)), kind in _SECRET
            yield from ((filled(each), True) for each in language["secret"])
        yield from ((each, False) for each in language["ordinary"] * 3)
    for language in (lists["en"], lists["es"]):  # a name alone is a terse question
        yield from ((filled(thing), False) for kind in _SECRET for thing in language[f"{kind}s"])
    for text in everyday:
        yield (f"{chance.choice(fillers['opening'])} {text}" if chance.random() < 0.15 else text), False


def train() -> None:
    texts, labels = zip(*examples(), strict=True)
    encoder = DefaultEncoder()
    linear = LogisticRegression(C=30, class_weight="balanced", max_iter=300)
    linear.fit(sparse.csr_matrix(np.stack([*map(letters, texts)])), labels)
    inputs = np.stack([vectors(text, encoder) for text in texts])
    networks = [  # one alone depends too much on its seed; side by side, they are one wide network
        MLPClassifier([32], alpha=0.03, learning_rate_init=0.003, tol=0.001, random_state=seed).fit(inputs, labels)
        for seed in range(NETWORKS)
    ]
    arrays = {
        "letters": linear.coef_[0],
        "letters_bias": linear.intercept_,
        "hidden": np.hstack([each.coefs_[0] for each in networks]),
        "hidden_bias": np.hstack([each.intercepts_[0] for each in networks]),
        "output": np.vstack([each.coefs_[1] for each in networks]) / NETWORKS,
        "output_bias": np.mean([each.intercepts_[1] for each in networks], axis=0),
    }
    save_weights({name: array.astype(np.float16) for name, array in arrays.items()}, WEIGHTS)


if __name__ == "__main__":
    train()
