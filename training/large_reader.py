"""Adapts the entailment model as the large reader: python -m training.large_reader

It trains low-rank updates (LoRA) and linear heads, for several hours on two cores. Afterwards, raise `FORMAT` in
gateway/models/cache.py, so that the model is converted again.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from gateway.base.settings import ENTAILMENT_MODELS
from gateway.models.cache import BUILT_IN, adapter_of, folder_of
from gateway.models.convert import ADAPTER_STRENGTH
from gateway.models.deberta import BUCKETS, DEPTH
from gateway.models.encoders import DefaultEncoder
from gateway.models.network import save_weights
from gateway.models.readers import HEADS
from gateway.models.tokenizer import Tokenizer
from training.readers import Reader, Sample, epoch

EPOCHS, RANK, LEARNING_RATE = 2, 8, 8e-4


class Adapted(torch.nn.Module):
    """A frozen linear layer with a low-rank update."""

    def __init__(self, frozen: torch.nn.Linear) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = torch.nn.Linear(frozen.in_features, RANK, bias=False)
        self.up = torch.nn.Linear(RANK, frozen.out_features, bias=False)
        torch.nn.init.zeros_(self.up.weight)

    def forward(self, states: Any) -> Any:
        return self.frozen(states) + self.up(ADAPTER_STRENGTH * self.down(states))


class Large(Reader):
    """The same computation as `LargeReader`."""

    def __init__(self, model: str) -> None:
        super().__init__()
        torch.manual_seed(0)
        self._tokenizer = Tokenizer(folder_of(model))
        self.transformer = AutoModel.from_pretrained(model, revision=BUILT_IN[model].revision, dtype=torch.float32)
        self.transformer.requires_grad_(False)
        # The lowest block mostly encodes word forms. Leaving it frozen saves time.
        for layer in self.transformer.encoder.layer[DEPTH:]:
            for name, module in [*layer.named_modules()]:
                if isinstance(module, torch.nn.Linear):
                    layer.set_submodule(name, Adapted(module))
        width = self.transformer.config.hidden_size
        self.heads = torch.nn.ModuleDict({head: torch.nn.Linear(3 * width, len(each)) for head, each in HEADS.items()})

    def length(self, sample: Sample) -> int:
        return len(self._tokenizer.encode(*sample.texts).ids)

    def forward(self, batch: Sequence[Sample]) -> dict[str, Any]:
        ids = torch.tensor([self._tokenizer.encode(*sample.texts).ids for sample in batch])
        self._limit_distances(min(ids.shape[1], BUCKETS))
        layers = self.transformer(ids, output_hidden_states=True).hidden_states
        # The last layer is specialised for entailment, so an upper-middle layer adds more general features.
        pooled = torch.cat([layers[2 * DEPTH].mean(dim=1), layers[-1].mean(dim=1), layers[-1][:, 0]], dim=-1)
        return {head: self.heads[head](pooled) for head in HEADS}

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW([each for each in self.parameters() if each.requires_grad], LEARNING_RATE)

    def save(self, path: Path) -> None:
        learned = {name: each for name, each in self.named_parameters() if each.requires_grad}
        save_weights({name: each.detach().half().numpy() for name, each in learned.items()}, path)

    def _limit_distances(self, reach: int) -> None:
        """Leaves out the relative positions that the batch cannot reach, which halves the time."""
        encoder = self.transformer.encoder
        encoder.get_rel_embedding = lambda: type(encoder).get_rel_embedding(encoder)[BUCKETS - reach : BUCKETS + reach]
        for layer in encoder.layer:
            layer.attention.self.pos_ebd_size = reach


if __name__ == "__main__":
    name, encode = ENTAILMENT_MODELS[0], cache(DefaultEncoder().encoded)
    reader = Large(name)
    reader.fit([epoch(number, encode) for number in range(EPOCHS)])
    reader.save(adapter_of(name))
