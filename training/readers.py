"""What training the two readers has in common: the samples, the loss and the loop."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from gateway.models.encoders import Encoded
from gateway.models.readers import HEADS
from training import examples
from training.batching import warm_up_and_decay

TOKENS_PER_BATCH, WARM_UP_STEPS = 640, 200

Encode = Callable[[str], Encoded]


class Sample(NamedTuple):
    texts: tuple[str, str]
    head: str
    label: str


class Reader(torch.nn.Module):
    """A reader in PyTorch. A batch's samples have one length, so they need no padding."""

    def length(self, sample: Sample) -> int:
        raise NotImplementedError

    def forward(self, batch: Sequence[Sample]) -> Mapping[str, Any]:
        """Returns the scores of each of HEADS."""
        raise NotImplementedError

    def optimizer(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def fit(self, epochs: Sequence[Sequence[Sample]]) -> None:
        chance, optimizer = random.Random(0), self.optimizer()
        batches = [batch for samples in epochs for batch in self._batches(samples, chance)]
        schedule = warm_up_and_decay(optimizer, WARM_UP_STEPS, len(batches))
        for batch in tqdm(batches, "Training", mininterval=10):
            self._loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()

    def _batches(self, samples: Sequence[Sample], chance: random.Random) -> list[list[Sample]]:
        by_length = defaultdict(list)
        for sample in chance.sample(samples, len(samples)):
            by_length[self.length(sample)].append(sample)
        batches = []
        for length, alike in by_length.items():
            count = max(1, round(len(alike) * length / TOKENS_PER_BATCH))
            batches += [alike[start::count] for start in range(count) if len(alike) > 2]
        return chance.sample(batches, len(batches))

    def _loss(self, batch: Sequence[Sample]) -> Any:
        of_heads = {head: scores.log_softmax(-1) for head, scores in self(batch).items()}
        right = [of_heads[each.head][row, HEADS[each.head].index(each.label)] for row, each in enumerate(batch)]
        return -torch.stack(right).sum() / 32


def epoch(number: int, encode: Encode) -> list[Sample]:
    """Returns an epoch's samples. Each epoch combines the examples a little differently."""
    chance = random.Random(number)
    return [each for each in (*_pairs(chance), *_answers(encode, chance)) if all(each.texts)]


def _pairs(chance: random.Random) -> Iterator[Sample]:
    rows = examples.pairs()
    for row in rows:
        wordings = [row.fact, row.reworded or row.fact]
        first, second = chance.sample([row.fact, row.reworded], 2)
        yield Sample((first, second), "pair", "same")
        for later, label in zip(row[2:], ("same", "replaces", "distinct", "distinct"), strict=True):
            yield Sample((wordings[chance.random() < 0.3], later), "pair", label)
        if chance.random() < 0.15:  # a change to something else
            yield Sample((row.fact, chance.choice(rows).replaces), "pair", "distinct")


def _answers(encode: Encode, chance: random.Random) -> Iterator[Sample]:
    rows = examples.answers()
    vectors = np.stack([encode(row.fact).vector for row in rows])
    for row in rows:
        asked = [row.direct, row.indirect or row.direct]
        yield from (Sample((row.fact, each), "answer", "yes") for each in (row.direct, row.indirect))
        yield from (Sample((row.fact, each), "answer", "no") for each in (row.other_attribute, row.other_subject))
        yield Sample((row.other_fact, chance.choice(asked)), "answer", "no")
        # Another person's similar fact is a wrong answer too. The nearest are skipped, since they may be right.
        question = chance.choice(asked)
        other = rows[chance.choice(np.argsort(-(vectors @ encode(question).vector))[30:300])]
        yield Sample((other.fact, question), "answer", "no")
