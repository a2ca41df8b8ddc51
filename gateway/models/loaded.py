"""Holds the embedding model, the tagger and the reader in one object, passed around as `nlp`.

`nlp` is never None. Without models it is `NO_MODELS`, whose answers are neutral.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.cache import vector_name
from gateway.models.encoders import DefaultEncoder, Encoder, OtherEncoder
from gateway.models.matcher import Matcher
from gateway.models.readers import LargeReader, SmallReader, TextClassifier
from gateway.models.tagger import Tagger


@dataclass(eq=False)
class LoadedModels:
    """The local models. Code that uses an encoder, the tagger or the reader directly must check `available` first."""

    available = True

    name: str  # the embedding model's; it is stored with each vector
    encoder: Encoder
    floor: float  # the cosine of two unrelated texts, which differs a lot between models
    default_encoder: DefaultEncoder  # the shipped classifiers were trained on its vectors
    entailment: str | None  # the large reader's model; None for the small reader

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.default_encoder.encoded)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.default_encoder.encoded)

    @cached_property
    def reader(self) -> TextClassifier:
        """Loaded on first use, since a plain search does not need it."""
        return LargeReader(self.entailment) if self.entailment else SmallReader(self.default_encoder)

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

    def judge(self, earlier: str, later: str) -> Mapping[str, float]:
        return {"same": 0.0, "replaces": 0.0, "distinct": 1.0}

    def similarity(self, first: str, second: str) -> float:
        return 0.0


NO_MODELS = NoModels()


@lru_cache(maxsize=1)
def load(embedding: str, entailment: str | None) -> LoadedModels:
    encoder, default = _encoders(embedding)
    return LoadedModels(vector_name(embedding), encoder, encoder.floor, default, entailment)


@lru_cache(maxsize=1)
def _encoders(embedding: str) -> tuple[Encoder, DefaultEncoder]:
    """Cached on their own, so that a switch of reader does not load them again."""
    default = DefaultEncoder()
    return default if embedding == EMBEDDING_MODEL else OtherEncoder(embedding), default
