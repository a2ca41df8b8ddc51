"""Trains the tagger, in about 40 minutes on two cores: python -m training.tagger CLINC_JSON"""

import random
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from gateway.models.encoders import DefaultEncoder
from gateway.models.labels import TEXT_HEADS, WORD_HEADS
from gateway.models.minilm import WIDTH
from gateway.models.network import save_weights
from gateway.models.tagger import SPELLINGS, TAGGER, Inputs, inputs
from training.batching import batches_of_one_length, warm_up_and_decay
from training.tagged_examples import UNKNOWN, Example, Sources

FIRST_EPOCHS, LAST_EPOCHS, BATCH, LEARNING_RATE, WARM_UP_STEPS = 2, 10, 64, 2e-3, 200
AGREED = 0.8  # how sure the vote on a group must be
PROJECTED, SPELT, STATE, HIDDEN, OF_WORD = 256, 48, 192, 384, 160
DROPOUT, WORD_DROPOUT, SMOOTHING = 0.25, 0.08, 0.02


class Network(nn.Module):
    """The same computation as `Tagger`. A batch's texts have one length, so they need no padding."""

    def __init__(self, inputs_of: Callable[[str], Inputs]) -> None:
        super().__init__()
        torch.manual_seed(0)
        self._inputs_of, self.dropout = inputs_of, nn.Dropout(DROPOUT)
        self.projection, self.spellings = nn.Linear(2 * WIDTH, PROJECTED), nn.Embedding(SPELLINGS, SPELT, sparse=True)
        self.lstm = nn.LSTM(PROJECTED + SPELT, STATE, batch_first=True, bidirectional=True)
        self.pooler = nn.Linear(4 * STATE + PROJECTED + SPELT + WIDTH, HIDDEN)
        self.of_word, self.of_text = nn.Linear(2 * STATE, OF_WORD), nn.Linear(HIDDEN, OF_WORD)
        self.heads = nn.ModuleDict({head: nn.Linear(HIDDEN, len(labels)) for head, labels in TEXT_HEADS.items()})
        self.heads.update({head: nn.Linear(OF_WORD, 1 + 2 * len(kinds)) for head, kinds in WORD_HEADS.items()})
        nn.init.zeros_(self.spellings.weight)

    def forward(self, texts: Sequence[str]) -> dict[str, Any]:
        """Returns the log probabilities of each head."""
        given, spellings, vector = (
            torch.tensor(np.stack(each)) for each in zip(*map(self._inputs_of, texts), strict=True)
        )
        spelt = self._without_some_words(self.spellings(spellings).sum(2), 3 * WORD_DROPOUT)
        projected = self._without_some_words(self.projection(given.float()), WORD_DROPOUT)
        rows = self.dropout(torch.cat([projected, spelt], 2))
        states = self.lstm(rows)[0]
        pooled = torch.cat([states.amax(1), states.mean(1), rows.mean(1), vector], 1)
        hidden = self.dropout(self.pooler(self.dropout(pooled)).relu())
        of_words = (self.of_word(self.dropout(states)) + self.of_text(hidden)[:, None]).relu()
        return {
            name: head(hidden if name in TEXT_HEADS else of_words).log_softmax(-1) for name, head in self.heads.items()
        }

    def fit(self, epochs: Sequence[Sequence[Example]]) -> None:
        self.train()
        chance = random.Random(0)
        batches = [batch for examples in epochs for batch in _batches(examples, chance) if len(batch) > 3]
        dense = [each for each in self.parameters() if each is not self.spellings.weight]
        optimizers = [
            torch.optim.AdamW(dense, LEARNING_RATE, weight_decay=0.05, fused=True),
            torch.optim.SparseAdam(self.spellings.parameters(), 2 * LEARNING_RATE),
        ]
        schedules = [warm_up_and_decay(each, WARM_UP_STEPS, len(batches)) for each in optimizers]
        for batch in tqdm(batches, "Training", mininterval=30):
            self._loss(batch).backward()
            nn.utils.clip_grad_norm_(dense, 2.0)
            for each in (*optimizers, *schedules):
                each.step()
            self.zero_grad()

    def attributes(self, examples: Sequence[Example]) -> dict[str, Any]:
        """Returns the log probabilities of the attributes for each text."""
        batches = [[each.text for each in batch] for batch in _batches(examples, random.Random(0))]
        with torch.no_grad():
            return {
                text: row for each in batches for text, row in zip(each, self.eval()(each)["attribute"], strict=True)
            }

    def save(self, path: Path) -> None:
        save_weights({name: array.half().numpy() for name, array in self.state_dict().items()}, path)

    def _without_some_words(self, rows: Any, share: float) -> Any:
        return nn.functional.dropout1d(rows, share, self.training)

    def _loss(self, batch: Sequence[Example]) -> Any:
        chances, losses = self([each.text for each in batch]), []
        for head, names in TEXT_HEADS.items():
            if rows := [row for row, each in enumerate(batch) if head in each.labels]:
                is_right = torch.tensor([[name in batch[row].labels[head] for name in names] for row in rows])
                losses.append(-chances[head][rows].masked_fill(~is_right, -torch.inf).logsumexp(1).sum())
                losses.append(-SMOOTHING * chances[head][rows].mean(1).sum())
        for head in WORD_HEADS:
            if rows := [row for row, each in enumerate(batch) if head in each.marks]:
                right = torch.tensor([batch[row].marks[head] for row in rows])
                by_word = chances[head][rows].transpose(1, 2)
                losses.append(nn.functional.nll_loss(by_word, right, ignore_index=UNKNOWN, reduction="sum") / 3)
        return torch.stack(losses).sum() / BATCH


def _batches(examples: Sequence[Example], chance: random.Random) -> list[list[Example]]:
    return batches_of_one_length(examples, lambda each: len(each.text.split()), BATCH, chance)


def train(network: Network, sources: Sources) -> None:
    """After the first epochs, each group of paraphrases is labelled with the attribute that the network finds in it."""
    network.fit([sources.epoch() for _ in range(FIRST_EPOCHS)])
    chances = network.attributes([each for group in sources.groups for each in group])
    for group in sources.groups:
        votes = torch.stack([chances[each.text] for each in group]).sum(0).softmax(0)
        if votes.max() > AGREED:
            group[:] = [each.labelled(attribute=[TEXT_HEADS["attribute"][votes.argmax()]]) for each in group]
    network.fit([sources.epoch() for _ in range(LAST_EPOCHS)])


if __name__ == "__main__":
    encode = DefaultEncoder().encoded
    network = Network(cache(lambda text: inputs(text, encode)))
    train(network, Sources(Path(sys.argv[1])))
    network.save(TAGGER)
