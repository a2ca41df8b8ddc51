"""Trains the matcher, in about six minutes on one core: python -m training.matcher

Each question of a batch must pick its answer from the batch's facts, or pick none.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from gateway.models.encoders import DefaultEncoder
from gateway.models.matcher import MATCHER, SPELLINGS, TEXT_WIDTH, WORD_WIDTH
from gateway.models.network import save_weights
from gateway.models.tagger import Inputs, inputs
from training import examples

EPOCHS, LEARNING_RATE, WARM_UP_STEPS, DROPOUT = 4, 2e-3, 30, 0.2
STATES, WHITENED, SPELLING_WIDTH, HIDDEN, MOST_WORDS = 768, 384, 64, 256, 14
ROWS_IN_A_BATCH, GROUPS_IN_A_BATCH, DRAWS_OF_A_GROUP = 48, 100, 12

T = TypeVar("T")


class Batch(NamedTuple):
    questions: list[str]
    facts: list[str]
    answers: list[int]  # for each question, the number of its fact, from 1; 0 if it has none


class Side(nn.Module):
    """Turns each word into a part of the text's vector, a vector of its own and an importance."""

    def __init__(self) -> None:
        super().__init__()
        width = TEXT_WIDTH + WORD_WIDTH + 1
        self.direct, self.output = nn.Linear(WHITENED, width), nn.Linear(HIDDEN, width)
        self.hidden = nn.Linear(WHITENED + SPELLING_WIDTH, HIDDEN)
        for each in (*self.direct.parameters(), *self.output.parameters()):
            nn.init.zeros_(each)
        # Untrained, it compares the embedding model's own states.
        nn.init.eye_(self.direct.weight[:TEXT_WIDTH])
        nn.init.eye_(self.direct.weight[TEXT_WIDTH:-1])

    def forward(self, states: Any, spellings: Any) -> Any:
        hidden = self.hidden(torch.cat([states, spellings], 1)).relu()
        return self.direct(states) + self.output(nn.functional.dropout(hidden, DROPOUT))


class Network(nn.Module):
    """The same computation as `Matcher`."""

    def __init__(self, read: Callable[[str], Inputs], sample: Sequence[str]) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.whitening = _whitening(np.concatenate([read(text).states for text in sample]))
        self.spellings = nn.EmbeddingBag(SPELLINGS, SPELLING_WIDTH, mode="sum")
        nn.init.normal_(self.spellings.weight, std=0.1)
        self.question, self.fact = Side(), Side()
        self._inputs = cache(lambda text: self._tensors(read(text)))

    def forward(self, batch: Batch) -> Any:
        """Returns a score for each question and fact. That of "no answer" is zero."""
        asked, asked_words, importance = self._vectors(batch.questions, self.question)
        told, told_words, _ = self._vectors(batch.facts, self.fact)
        is_word = importance > 0
        best = (asked_words[is_word] @ told_words.flatten(0, 1).T).view(-1, *told_words.shape[:2]).amax(2)
        scores = (asked @ told.T).index_add(0, is_word.nonzero()[:, 0], best * importance[is_word][:, None])
        return 12 * scores - 9

    def fit(self, batches: Sequence[Batch]) -> None:
        direct = [*self.question.direct.parameters(), *self.fact.direct.parameters()]
        rest = [each for name, each in self.named_parameters() if each.requires_grad and "direct" not in name]
        groups = [{"params": direct, "lr": 0.3 * LEARNING_RATE, "weight_decay": 0}, {"params": rest}]
        optimizer = torch.optim.AdamW(groups, LEARNING_RATE, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / len(batches))
        )
        for batch in tqdm(batches, "Training", mininterval=30):
            scores = nn.functional.pad(self(batch), (1, 0))
            nn.functional.cross_entropy(scores, torch.tensor(batch.answers)).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()

    def _tensors(self, given: Inputs) -> tuple[Any, Any]:
        spellings = torch.tensor(given.spellings[:MOST_WORDS] % SPELLINGS)
        return self.whitening(torch.tensor(given.states[:MOST_WORDS])), spellings

    def _vectors(self, texts: Sequence[str], side: Side) -> tuple[Any, Any, Any]:
        states, spellings = zip(*map(self._inputs, texts), strict=True)
        spelt = nn.functional.dropout1d(self.spellings(torch.cat(spellings)), 0.3)
        lengths = torch.tensor([*map(len, states)])
        is_word = torch.arange(int(lengths.max())) < lengths[:, None]
        rows = torch.zeros(*is_word.shape, side.output.out_features)
        rows[is_word] = side(nn.functional.dropout(torch.cat(states), DROPOUT), spelt)
        importance = rows[..., -1].masked_fill(~is_word, -torch.inf).softmax(1)
        whole = (rows[..., :TEXT_WIDTH] * importance[..., None]).sum(1)
        return nn.functional.normalize(whole), nn.functional.normalize(rows[..., TEXT_WIDTH:-1], dim=2), importance


def _whitening(states: Any) -> nn.Linear:
    """Returns a fixed layer that keeps the main directions of the states, and evens out their variances in part."""
    variances, axes = np.linalg.eigh(np.cov(states.T))
    matrix = (axes[:, -WHITENED:] / variances[-WHITENED:] ** 0.35)[:, ::-1]
    matrix = matrix / ((states - states.mean(axis=0)) @ matrix).std()
    layer = nn.Linear(STATES, WHITENED).requires_grad_(requires_grad=False)
    layer.weight[:], layer.bias[:] = torch.tensor(matrix.T), torch.tensor(-states.mean(axis=0) @ matrix)
    return layer


def _from_rows(chance: random.Random) -> Iterator[Batch]:
    for some in _dealt(examples.answers(), ROWS_IN_A_BATCH, chance):
        facts = [*(row.fact for row in some), *(row.other_fact for row in some if row.other_fact)]
        asked = [(text, number) for number, row in enumerate(some, 1) for text in (row.direct, row.indirect) if text]
        asked += [(text, 0) for row in some for text in (row.other_attribute, row.other_subject) if text]
        yield Batch([text for text, _ in asked], facts, [number for _, number in asked])


def _from_groups(chance: random.Random) -> Iterator[Batch]:
    """A quarter of the questions have their fact left out."""
    groups = examples.answer_groups()
    for _ in range(DRAWS_OF_A_GROUP):
        for some in _dealt(groups, GROUPS_IN_A_BATCH, chance):
            facts = [chance.choice(group.facts) for group in some[len(some) // 4 :]]
            answers = [*[0] * (len(some) - len(facts)), *range(1, len(facts) + 1)]
            yield Batch([chance.choice(group.questions) for group in some], facts, answers)


def _dealt(items: Sequence[T], size: int, chance: random.Random) -> list[list[T]]:
    """Splits the items at random into lists of about that size."""
    shuffled, count = chance.sample(items, len(items)), round(len(items) / size)
    return [shuffled[start::count] for start in range(count)]


if __name__ == "__main__":
    encode, chance = DefaultEncoder().encoded, random.Random(0)
    batches = [batch for _ in range(EPOCHS) for source in (_from_rows, _from_groups) for batch in source(chance)]
    chance.shuffle(batches)
    sample = [text for batch in batches[:40] for text in (*batch.questions, *batch.facts)]
    network = Network(lambda text: inputs(text, encode), sample)
    network.fit(batches)
    save_weights({name: array.half().numpy() for name, array in network.state_dict().items()}, MATCHER)
