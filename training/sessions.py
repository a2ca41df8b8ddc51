"""Fits the classifier of coding sessions to examples/sessions/: python -m training.sessions

Each line there is a message, with \\n for a line break, and a sentence worth keeping is marked ⟦kind|like this⟧.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from gateway.coding.sessions.classifier import LABELS, MEANING_SCALE, WEIGHTS, features, key, tokens
from gateway.models.encoders import DefaultEncoder
from gateway.models.network import save_weights
from gateway.nlp.coding.prose import sentences_of
from training.examples import FOLDER

COMMON, LEAST_SEEN = 8, 2  # minimum sentence counts for a common word, and for a feature


def examples() -> Iterator[tuple[list[str], int, str, str]]:
    """Yields, for each sentence: its message's sentences, its index, the speaker and its label."""
    for path in sorted(FOLDER.glob("sessions/*.txt")):
        for line in (each.replace("\\n", "\n") for each in path.read_text(encoding="utf-8").splitlines()):
            marked, said = (
                re.findall(r"(?s)⟦(\w+)\|(.*?)⟧", line),
                sentences_of(re.sub(r"⟦\w+\||⟧", "", line), path.stem),
            )
            for place, each in enumerate(said):
                kinds = (kind for kind, text in marked if each.text in text or text.rstrip(".") in each.wording)
                yield [sentence.wording for sentence in said], place, path.stem, next(kinds, "none")


def train() -> None:
    samples, encoder = [*examples()], DefaultEncoder()
    counts = Counter(word for said, place, _, _ in samples for word in {*tokens(said[place])})
    common = {key(word) for word, count in counts.items() if count >= COMMON}
    found = [features(said, place, speaker, common) for said, place, speaker, _ in samples]
    seen, table = Counter(feature for each in found for feature in each), DictVectorizer()
    by_words = table.fit_transform([{k: value for k, value in each.items() if seen[k] >= LEAST_SEEN} for each in found])
    vectors = MEANING_SCALE * np.stack([encoder.encode_once(said[place]) for said, place, _, _ in samples])
    arrays = {"common": np.array(sorted(common), np.uint32), "features": np.array(table.feature_names_, np.uint32)}
    for name, inputs in (("by_words", by_words), ("with_meaning", sparse.hstack([by_words, vectors]).tocsr())):
        model = LogisticRegression(C=10, max_iter=1000, fit_intercept=False)
        model.fit(inputs, [LABELS.index(label) for *_, label in samples])
        arrays[name] = model.coef_.T.astype(np.float16)
    save_weights(arrays, WEIGHTS)


if __name__ == "__main__":
    train()
