"""Converts and runs MiniLM, the architecture of the default embedding model and of the rerankers."""

from pathlib import Path

from gateway.models.network import Network, Weights, normalised, to_integers
from gateway.models.tokenizer import Tokens
from layers.contract import Vector

DEPTH, WIDTH = 6, 384  # of a block


class MiniLM(Network):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "minilm")

    def run(self, tokens: Tokens) -> list[Vector]:
        """Returns the tokens' states after each block."""
        places = self.weights["positions"][: len(tokens.ids)] + self.weights["kinds"][tokens.kinds]
        states = normalised(self.words(tokens.ids) + places, self.weights, "embeddings.LayerNorm")
        return [states := block(states) for block in self.blocks]


def converted_block(layers: Weights) -> Weights:
    block = dict(layers)
    for name, matrix in layers.items():
        if matrix.ndim == 2:
            codes, scales = to_integers(matrix, 63)  # with 127, sums overflow on processors that lack VNNI
            block[name], block[name.removesuffix("weight") + "scales"] = codes.T, scales[:, 0]
    return block


def converted_rest(weights: Weights) -> Weights:
    """Gives the weights outside the layers the same names for BERT and for XLM-RoBERTa."""
    is_roberta = "classifier.out_proj.weight" in weights  # it counts positions from 2
    renamed = {
        name.replace("classifier.dense", "pooler.dense").replace(".out_proj", ""): array
        for name, array in weights.items()
    }
    renamed["positions"] = renamed.pop("embeddings.position_embeddings.weight")[2 if is_roberta else 0 :]
    renamed["kinds"] = renamed.pop("embeddings.token_type_embeddings.weight")
    return renamed
