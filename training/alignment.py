"""Trains the network that aligns two statements, in about 20 minutes: python -m training.alignment"""

import random
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from gateway.models.encoders import DefaultEncoder
from gateway.models.minilm import WIDTH
from gateway.models.network import save_weights
from gateway.models.readers import HEADS
from gateway.nlp.comparing.alignment import COPIES, FLAGS, LIKENESSES, Words, pair_of, words_of
from training.batching import batches_of_one_length, warm_up_and_decay
from training.pairs import Labelled, epochs

EPOCHS, BATCH, LEARNING_RATE, WARM_UP_STEPS = 8, 96, 3e-3, 150
PROJECTED, KEY, STATE, HIDDEN, DROPOUT = 112, 32, 128, 192, 0.2


class Network(nn.Module):
    """The same computation as `alignment.scores`. A batch's pairs have one length, so they need no padding."""

    def __init__(self, words: Callable[[str], Words]) -> None:
        super().__init__()
        self._words, self.dropout, width = words, nn.Dropout(DROPOUT), PROJECTED + FLAGS
        self.projection, self.keys = nn.Linear(2 * WIDTH, PROJECTED), nn.Linear(width, KEY)
        self.likeness, self.comparison = nn.Linear(LIKENESSES, 1), nn.Linear(3 * width + 2 * LIKENESSES + 1, STATE)
        self.near, self.far = nn.Linear(3 * STATE, STATE), nn.Linear(3 * STATE, STATE)
        self.pooler, self.head = nn.Linear(4 * STATE + WIDTH + 1, HIDDEN), nn.Linear(HIDDEN, len(HEADS["pair"]))
        nn.init.constant_(self.likeness.weight, 2.0)

    def forward(self, batch: Sequence[Labelled]) -> Any:
        pairs = (pair_of(self._words(each.earlier), self._words(each.later)) for each in batch)
        states, flags, is_later, likenesses, vectors = (torch.from_numpy(np.stack(x)) for x in zip(*pairs, strict=True))
        # Every word of a pair loses the same columns, so that equal words stay equal.
        projected = self.projection(states) * self.dropout(torch.ones(len(batch), 1, PROJECTED))
        words = torch.cat([projected, flags], 2)
        keys = self.keys(words)
        affinity = keys @ keys.mT / KEY + self.likeness(likenesses)[..., 0]
        attention = (affinity - 1e4 * (is_later == is_later.mT)).softmax(2)
        other, likeness = attention @ words, (attention[..., None] * likenesses).sum(2)
        compared = [words, words - other, words * other, likeness, likenesses.amax(2), is_later]
        rows = self.comparison(torch.cat(compared, 2)).relu()
        for layer in (self.near, self.far):
            padded = nn.functional.pad(rows, (0, 0, 1, 1))
            rows = rows + layer(torch.cat([padded[:, :-2], rows, padded[:, 2:]], 2)).relu()
        sides = (1 - is_later, is_later)
        pooled = [*((rows * s).max(1).values for s in sides), *((rows * s).sum(1) / s.sum(1) for s in sides), vectors]
        return self.head(self.dropout(self.pooler(self.dropout(torch.cat(pooled, 1))).relu()))

    def fit(self, by_epoch: Sequence[Sequence[Labelled]]) -> None:
        chance = random.Random(0)
        batches = [batch for pairs in by_epoch for batch in _batches(pairs, chance)]
        optimizer = torch.optim.AdamW(self.parameters(), LEARNING_RATE, weight_decay=0.15, fused=True)
        schedule = warm_up_and_decay(optimizer, WARM_UP_STEPS, len(batches))
        for batch in tqdm(batches, "Training", mininterval=30):
            right = torch.tensor([HEADS["pair"].index(each.label) for each in batch])
            (nn.functional.cross_entropy(self(batch), right, reduction="sum", label_smoothing=0.02) / BATCH).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()

    def save(self, path: Path) -> None:
        save_weights({name: array.half().numpy() for name, array in self.state_dict().items()}, path)


def _batches(pairs: Sequence[Labelled], chance: random.Random) -> list[list[Labelled]]:
    return batches_of_one_length(pairs, lambda each: len(f"{each.earlier} {each.later}".split()), BATCH, chance)


if __name__ == "__main__":
    encoder = DefaultEncoder()
    words = cache(lambda text: words_of(text, encoder.encoded))
    for seed, copy in enumerate(COPIES):
        torch.manual_seed(seed)
        network = Network(words)
        network.fit(epochs(EPOCHS, encoder.encode))
        network.save(copy)
