"""Runs the converted models."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from gateway.language.examples import examples_digest
from gateway.models.tokenizing import LightTokenizer
from layers.contract import Vector


class _Network:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = LightTokenizer(folder)
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # done when converting
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def run(self, *texts: str) -> Vector:
        ids, kinds = self._tokenizer.encode(*texts)
        feed = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": kinds}
        outputs = self._session.run(None, {name: np.array([feed[name]], np.int64) for name in self._inputs})
        return np.asarray(outputs[0][0], np.float32)


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._network = _Network(folder)
        self.encode = lru_cache(maxsize=4096)(self._encode)

    def _encode(self, text: str) -> Vector:
        vector = self._network.run(text)
        return (vector / np.linalg.norm(vector)).astype(np.float32)


class Judgement(NamedTuple):
    entailment: float
    contradiction: float


class Entailer:
    def __init__(self, folder: Path) -> None:
        self._network = _Network(folder)
        labels = json.loads((folder / "labels.json").read_text())
        self._columns = [labels.index(label) for label in Judgement._fields]
        self.judge = lru_cache(maxsize=1024)(self._judge)

    def _judge(self, premise: str, hypothesis: str) -> Judgement:
        odds = np.exp(self._network.run(premise, hypothesis))
        return Judgement(*(float(odds[column] / odds.sum()) for column in self._columns))


def head_path(folder: Path) -> Path:
    return folder / f"head-{examples_digest()}.npz"


@dataclass(frozen=True, eq=False)
class Meaning:
    """Everything that needs a model."""

    name: str  # stored with each vector
    encoder: Encoder
    entailer: Entailer
    weights: Vector
    bias: Vector
    floor: float

    def similarity(self, first: str, second: str) -> float:
        return self.rescale(float(self.encoder.encode(first) @ self.encoder.encode(second)))

    def rescale(self, cosine: float) -> float:
        """0 for unrelated texts and 1 for the same, whatever the model."""
        return (cosine - self.floor) / (1 - self.floor)

    def label_scores(self, text: str) -> Vector:
        return self.weights @ self.encoder.encode(text) + self.bias


@lru_cache(maxsize=1)
def load(embedding: Path, entailment: Path) -> Meaning:
    with np.load(head_path(embedding)) as head:
        weights, bias, floor = head["weights"], head["bias"], float(head["floor"])
    return Meaning(embedding.name, Encoder(embedding), Entailer(entailment), weights, bias, floor)
