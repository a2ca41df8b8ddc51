"""The parts of a transformer with 8-bit weights, run by NumPy and ONNX Runtime.

The graphs in graphs/ ship without weights. They are filled from the files that `convert` makes of a model's own.
"""

import mmap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from gateway.models.tokenizer import Tokenizer
from layers.contract import Vector

GRAPHS = Path(__file__).with_name("graphs")

Weights = Mapping[str, NDArray[Any]]


class Block:
    """Several transformer layers. They turn a row for each token into a new row for each token."""

    def __init__(self, graph: str, weights: Weights) -> None:
        """The layers' weights are those whose names start with a layer's number."""
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = False  # the arena would never release the memory that the longest text needed
        names = [name for name in weights if name[0].isdigit()]
        options.add_external_initializers(names, [onnxruntime.OrtValue.ortvalue_from_numpy(weights[n]) for n in names])
        graph_bytes = (GRAPHS / f"{graph}.onnx").read_bytes()
        self._session = onnxruntime.InferenceSession(graph_bytes, options, ["CPUExecutionProvider"])

    def __call__(self, states: Vector, **inputs: NDArray[Any]) -> Vector:
        return np.asarray(self._session.run(None, {"states": states[None], **inputs})[0][0])


class Network:
    """A converted model: its tokenizer, word table, blocks and other weights."""

    def __init__(self, folder: Path, graph: str) -> None:
        self.tokenizer = Tokenizer(folder)
        self.weights = load_file(folder / "other.safetensors")
        self.blocks = [Block(graph, load_file(path)) for path in sorted(folder.glob("block-*.safetensors"))]
        # Most of a multilingual model is this table. Mapped, only the words in use take up memory.
        self._words = np.load(folder / "words.npy", mmap_mode="r")

    def words(self, ids: Sequence[int]) -> Vector:
        rows = np.asarray(self._words[ids] * self.weights["word_scales"][ids])
        if hasattr(mmap, "MADV_DONTNEED"):  # the system maps hundreds of words around each, which would add up
            self._words.base.madvise(mmap.MADV_DONTNEED)
        return rows


def linear(inputs: Vector, weights: Weights, name: str) -> Vector:
    return np.asarray(inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"])


def normalised(rows: Vector, weights: Weights, name: str) -> Vector:
    rows = (rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(rows.var(axis=1, keepdims=True) + 1e-7)
    return np.asarray(rows * weights[f"{name}.weight"] + weights[f"{name}.bias"])


def softmax(scores: Vector) -> Vector:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def save_weights(weights: Weights, path: Path) -> None:
    path.write_bytes(save({name: np.ascontiguousarray(array) for name, array in weights.items()}))


def to_integers(rows: Vector, largest: int = 127) -> tuple[NDArray[np.int8], Vector]:
    """Returns whole numbers, and for each row the scale that turns them back into about the same row."""
    scales = np.maximum(np.abs(rows).max(axis=-1, keepdims=True), 1e-8) / largest
    return np.round(rows / scales).astype(np.int8), scales
