"""Runs the converted models."""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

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
        ids, kinds = self._tokenizer.encode(*(text.lower() if text.isupper() else text for text in texts))
        feed = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": kinds}
        outputs = self._session.run(None, {name: np.array([feed[name]], np.int64) for name in self._inputs})
        return np.asarray(outputs[0][0], np.float32)


class Encoder:
    """The embedding model: one vector a text, to find neighbours by."""

    def __init__(self, folder: Path) -> None:
        self._network = _Network(folder)
        self.encode = lru_cache(maxsize=4096)(self._encode)

    def _encode(self, text: str) -> Vector:
        vector = self._network.run(text)
        return (vector / np.linalg.norm(vector)).astype(np.float32)


class Reading(NamedTuple):
    entailment: float
    contradiction: float
    states: Vector  # what the heads judge by


class Reader:
    """The entailment model. It reads one text or two together, slowly and well."""

    def __init__(self, folder: Path) -> None:
        self._network = _Network(folder)
        self._labels = json.loads((folder / "labels.json").read_text())
        self.read = lru_cache(maxsize=256)(self._read)

    def _read(self, *texts: str) -> Reading:
        logits, states = np.split(self._network.run(*texts), [len(self._labels)])
        chances = dict(zip(self._labels, softmax(logits), strict=True))
        return Reading(chances["entailment"], chances["contradiction"], states)


def softmax(scores: Vector) -> list[float]:
    odds = np.exp(scores - scores.max())
    return [float(each) for each in odds / odds.sum()]
