"""Converts and runs DeBERTa-v3, the architecture of the large reader."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gateway.models.network import Network, Weights, linear, normalised, to_integers
from gateway.models.tokenizer import Tokens
from layers.contract import Vector

DEPTH = 4  # of a block
HEAD_SIZE, BUCKETS = 64, 256
SCALE = (3 * HEAD_SIZE) ** -0.5
GROUP = 64  # this many weights share a scale; with fewer scales, the model's answers turn to noise


class Deberta(Network):
    def __init__(self, folder: Path) -> None:
        self._width = np.load(folder / "words.npy", mmap_mode="r").shape[1]
        super().__init__(folder, f"deberta-{self._width}")

    def run(self, tokens: Tokens) -> list[Vector]:
        """Returns the tokens' states after each block."""
        places = np.arange(len(tokens.ids))
        # `distances` lists the rows of the distance tables that this text needs; `pairs` points into that list.
        distances, pairs = np.unique(_buckets(places[:, None] - places), return_inverse=True)
        pairs = np.tile(pairs.reshape(len(places), -1), (1, self._width // HEAD_SIZE, 1, 1))
        states = normalised(self.words(tokens.ids), self.weights, "embeddings.LayerNorm")
        return [states := block(states, distances=distances, pairs=pairs) for block in self.blocks]


def _buckets(distances: NDArray[np.integer]) -> NDArray[np.int64]:
    """Near distances have a row each, and far ones share rows."""
    near = BUCKETS // 2
    far = near + np.ceil((near - 1) * np.log(np.maximum(abs(distances), near) / near) / np.log(511 / near))
    return np.asarray(BUCKETS + np.where(abs(distances) <= near, distances, np.sign(distances) * far), np.int64)


def converted_block(layers: Weights, rest: Weights) -> Weights:
    """Also works out each layer's distance tables, which do not depend on the text."""
    block, distances = dict(layers), normalised(rest["encoder.rel_embeddings.weight"], rest, "encoder.LayerNorm")
    for name, matrix in layers.items():
        if matrix.ndim == 2:
            codes, scales = to_integers(matrix.reshape(len(matrix), -1, GROUP))
            block[name], block[name.removesuffix("weight") + "scales"] = codes.view(np.uint8) ^ 128, scales[..., 0]
    for attention in (f"{number}.attention.self" for number in range(DEPTH)):
        for table, projection in (("distance_keys", "key_proj"), ("distance_queries", "query_proj")):
            rows = SCALE * linear(distances, layers, f"{attention}.{projection}")
            block[f"{attention}.{table}"] = rows.reshape(len(rows), -1, HEAD_SIZE).swapaxes(0, 1)
    return block
