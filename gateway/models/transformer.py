"""Runs MiniLM-shaped transformers with 8-bit weights, using NumPy and ONNX Runtime.

All the built-in models have the same layers. One graph without weights, block.onnx, runs six of them at a time.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gateway.models.tokenizer import Tokenizer, Tokens
from layers.contract import Vector

GRAPH = Path(__file__).with_name("block.onnx")
DEPTH, WIDTH = 6, 384

Weights = Mapping[str, NDArray[Any]]


class Block:
    """Six transformer layers. They turn a row for each token into a new row for each token."""

    def __init__(self, weights: Weights) -> None:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = False  # the arena would never release the memory that the longest text needed
        names = [name for name in weights if name[0].isdigit()]
        options.add_external_initializers(names, [onnxruntime.OrtValue.ortvalue_from_numpy(weights[n]) for n in names])
        self._session = onnxruntime.InferenceSession(GRAPH.read_bytes(), options, ["CPUExecutionProvider"])

    def __call__(self, states: Vector) -> Vector:
        return np.asarray(self._session.run(None, {"states": states[None]})[0][0])


class Transformer:
    """A model in the folder that `convert` wrote."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer(folder)
        self.weights = load_file(folder / "other.safetensors")
        # Most of a multilingual model is this table. Mapped, only the words in use take up memory.
        self._words = np.load(folder / "words.npy", mmap_mode="r")
        self._blocks = [Block(load_file(path)) for path in sorted(folder.glob("block-*.safetensors"))]

    def run(self, tokens: Tokens) -> list[Vector]:
        """Returns the tokens' states after each block."""
        weights = self.weights
        states = self._words[tokens.ids] * weights["word_scales"][tokens.ids]
        states += weights["positions"][: len(tokens.ids)] + weights["kinds"][tokens.kinds]
        states = (states - states.mean(axis=1, keepdims=True)) / states.std(axis=1, keepdims=True)
        states = states * weights["norm.weight"] + weights["norm.bias"]
        return [states := block(states) for block in self._blocks]


def linear(inputs: Vector, weights: Weights, name: str) -> Vector:
    return np.asarray(inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"])


def quantized(layers: Weights) -> dict[str, NDArray[Any]]:
    """Returns the weights of six layers in the form that `Block` takes."""
    block = dict(layers)
    for name, matrix in layers.items():
        if matrix.ndim == 2:
            codes, scales = to_integers(matrix, 63)  # with 127, sums overflow on processors that lack VNNI
            block[name], block[name.removesuffix("weight") + "scales"] = np.ascontiguousarray(codes.T), scales[:, 0]
    return block


def to_integers(rows: Vector, largest: int = 127) -> tuple[NDArray[np.int8], Vector]:
    """Returns whole numbers, and for each row the scale that turns them back into about the same row."""
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-8) / largest
    return np.round(rows / scales).astype(np.int8), scales
