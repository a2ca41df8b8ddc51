"""Embedding models. The default one needs no PyTorch, and sentence-transformers runs any other."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gateway.base.errors import SettingsError, missing_extra
from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.cache import folder_of
from gateway.models.minilm import MiniLM
from layers.caches import cached_by_text
from layers.contract import Vector

LETTERS_PER_TOKEN = 3.5
_UNRELATED = """
    I'm allergic to penicillin | We moved to Duluth in August | my sister teaches maths | The staging server runs Debian
    | ok thanks | what time is the train | I need to renew my passport | Prefiero el café sin azúcar
    | mi perro se llama Trufa | qué calor hace hoy | the gate code is 4821 | El alquiler se paga el día cinco
    | running late, sorry | I play tennis on Sundays | cuándo es mi cita | Our car is a green Subaru
""".split("|")


class Encoder(ABC):
    """An embedding model, which turns a text into a unit vector. `encode` caches; `encode_once` does not."""

    most_tokens: int
    floor: float  # the cosine of two unrelated texts, which differs a lot between models

    def __init__(self) -> None:
        self.encode = cached_by_text(4096, may_fill=True)(self.encode_once)

    @abstractmethod
    def encode_once(self, text: str) -> Vector: ...

    @abstractmethod
    def count_tokens(self, text: str) -> int: ...

    def knows(self, words: Sequence[str]) -> bool:
        """Whether at least half the words are familiar to the model. Others split into many tokens and embed poorly."""
        known = [(count := self.count_tokens(word)) == 1 or len(word) > LETTERS_PER_TOKEN * count for word in words]
        return 2 * sum(known) >= len(known)


class Encoded(NamedTuple):
    """What the default embedding model makes of a text."""

    vector: Vector
    states: Vector  # a row for each token, after the first six layers; the small reader goes on from these
    last_states: Vector  # the same after all twelve
    words: list[str]  # as many as fit
    word_starts: list[int]  # each word's first row


class DefaultEncoder(Encoder):
    """The built-in embedding model. The tagger and the small reader share its work, so a text passes through once."""

    floor = 0.1258

    def __init__(self) -> None:
        self._network = MiniLM(folder_of(EMBEDDING_MODEL))
        self.most_tokens = self._network.tokenizer.room
        self.encoded = lru_cache(maxsize=256)(self._encoded)
        self.encode = cached_by_text(4096, may_fill=True)(lambda text: self.encoded(text).vector)

    def encode_once(self, text: str) -> Vector:
        return self._encoded(text).vector

    def count_tokens(self, text: str) -> int:
        return self._network.tokenizer.count(text)

    def _encoded(self, text: str) -> Encoded:
        tokens = self._network.tokenizer.encode(text)
        halfway, last = self._network.run(tokens)
        words = text.split()[: len(tokens.word_starts)]
        return Encoded(unit(last.mean(axis=0)), halfway, last, words, tokens.word_starts)


class OtherEncoder(Encoder):
    """Any model or folder that sentence-transformers can load."""

    def __init__(self, model: str) -> None:
        super().__init__()
        self._model = sentence_transformers().SentenceTransformer(model, device="cpu")
        self._lock = threading.Lock()  # its tokenizer cannot be used by two threads at once
        self.most_tokens = self._model.max_seq_length - 2
        vectors = np.stack([self.encode_once(text.strip()) for text in _UNRELATED])
        self.floor = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())

    def encode_once(self, text: str) -> Vector:
        with self._lock:
            return unit(self._model.encode(text, show_progress_bar=False))

    def count_tokens(self, text: str) -> int:
        with self._lock:
            return len(self._model.tokenizer.tokenize(text))


def sentence_transformers() -> Any:
    """Imports the optional library, which takes seconds."""
    try:
        import sentence_transformers
    except ImportError:
        raise SettingsError(missing_extra("sentence-transformers", "sentence-transformers")) from None
    return sentence_transformers


def unit(rows: Vector) -> Vector:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True), np.float32)
