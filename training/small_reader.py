"""Trains the small reader, in under an hour on two cores: python -m training.small_reader"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel

from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.cache import BUILT_IN
from gateway.models.encoders import DefaultEncoder
from gateway.models.minilm import DEPTH, WIDTH, converted_block
from gateway.models.network import save_weights
from gateway.models.readers import FEATURES, HEADS, SMALL_READER, features
from training.readers import Encode, Reader, Sample, epoch

EPOCHS, LEARNING_RATE, LEARNING_RATE_OF_HEADS = 3, 3e-4, 1e-3


class Small(Reader):
    """The same computation as `SmallReader`."""

    def __init__(self, encode: Encode) -> None:
        super().__init__()
        torch.manual_seed(0)
        self._encode = encode
        options = {"revision": BUILT_IN[EMBEDDING_MODEL].revision, "attention_probs_dropout_prob": 0.0}
        self.layers = AutoModel.from_pretrained(EMBEDDING_MODEL, **options).encoder.layer[DEPTH:]
        sizes = {"features": (FEATURES, WIDTH), "pooler": (4 * WIDTH, WIDTH)}
        sizes |= {head: (WIDTH, len(labels)) for head, labels in HEADS.items()}
        self.heads = torch.nn.ModuleDict({name: torch.nn.Linear(*size) for name, size in sizes.items()})
        torch.nn.init.normal_(self.heads["features"].weight, std=0.1)
        torch.nn.init.zeros_(self.heads["features"].bias)

    def length(self, sample: Sample) -> int:
        return sum(len(self._encode(text).states) for text in sample.texts)

    def forward(self, batch: Sequence[Sample]) -> dict[str, Any]:
        inputs = [[*map(self._encode, sample.texts)] for sample in batch]
        states = torch.tensor(np.stack([np.concatenate([text.states for text in texts]) for texts in inputs]))
        states = states + self.heads["features"](torch.tensor(np.stack([*map(features, inputs)])))
        for layer in self.layers:
            states = layer(states)
        first = torch.stack([rows[: len(texts[0].states)].mean(0) for rows, texts in zip(states, inputs, strict=True)])
        last = torch.stack([rows[-len(texts[-1].states) :].mean(0) for rows, texts in zip(states, inputs, strict=True)])
        hidden = torch.tanh(self.heads["pooler"](torch.cat([first, last, abs(first - last), first * last], 1)))
        return {head: self.heads[head](hidden) for head in HEADS}

    def optimizer(self) -> torch.optim.Optimizer:
        groups = [
            {"params": self.layers.parameters()},
            {"params": self.heads.parameters(), "lr": LEARNING_RATE_OF_HEADS},
        ]
        return torch.optim.AdamW(groups, LEARNING_RATE, betas=(0.9, 0.98), fused=True)

    def save(self, path: Path) -> None:
        layers, heads = ({k: v.numpy() for k, v in part.state_dict().items()} for part in (self.layers, self.heads))
        save_weights({**converted_block(layers), **heads}, path)


if __name__ == "__main__":
    encode = cache(DefaultEncoder().encoded)
    reader = Small(encode).train()
    reader.fit([epoch(number, encode) for number in range(EPOCHS)])
    reader.save(SMALL_READER)
