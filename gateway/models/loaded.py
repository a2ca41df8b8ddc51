"""Holds the embedding model and the reader (the adapted entailment model) in one object, passed around as `nlp`.

`nlp` is never None. Without models it is `NO_MODELS`, whose answers are neutral.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from gateway.models.runtime import Encoder, TextClassifier
from layers.contract import Vector


@dataclass(eq=False)
class LoadedModels:
    """The local models. Code that uses `encoder` or `reader` directly must check `available` first."""

    available = True

    name: str  # the embedding model's; it is stored with each vector
    encoder: Encoder
    floor: float  # the cosine of two unrelated texts, which differs a lot between models
    reader_folder: Path

    @cached_property
    def reader(self) -> TextClassifier:
        """The adapted entailment model. It is loaded on first use, since a plain search does not need it."""
        return TextClassifier(self.reader_folder)

    def vector(self, text: str) -> Vector | None:
        """Returns the text's embedding, or None if there is no model."""
        return self.encoder.encode(text)

    def judge(self, earlier: str, later: str) -> Mapping[str, float]:
        """Returns the probabilities that the later statement is the "same", "replaces" the earlier or is "distinct"."""
        return self.reader.read(earlier, later).pair

    def similarity(self, first: str, second: str) -> float:
        """Returns 0 for unrelated texts and 1 for identical ones."""
        return self.rescale(float(self.encoder.encode(first) @ self.encoder.encode(second)))

    def rescale(self, cosine: float) -> float:
        """Maps a cosine to a scale that is the same for every model: 0 for unrelated texts and 1 for identical ones."""
        return (cosine - self.floor) / (1 - self.floor)


class NoModels(LoadedModels):
    """Takes the models' place while they are off, loading or broken. It finds no two texts alike."""

    available = False

    def __init__(self) -> None:
        self.name, self.floor = "", 0.0

    def vector(self, text: str) -> None:
        return None

    def judge(self, earlier: str, later: str) -> Mapping[str, float]:
        return {"same": 0.0, "replaces": 0.0, "distinct": 1.0}

    def similarity(self, first: str, second: str) -> float:
        return 0.0


NO_MODELS = NoModels()


@lru_cache(maxsize=1)
def load(embedding: Path, entailment: Path) -> LoadedModels:
    return LoadedModels(embedding.name, Encoder(embedding), float((embedding / "floor").read_text()), entailment)
