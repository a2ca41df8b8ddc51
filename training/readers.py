"""What training the two readers has in common: the samples, the loss and the loop.

CLINC150's requests to an assistant (Larson et al., Clinc; CC BY 3.0) teach a reader what is not a fact.
"""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from gateway.models.encoders import Encoded
from gateway.models.labels import TOPICS
from gateway.models.readers import HEADS, MARKS
from training import examples
from training.examples import NOT_FACTS, Marked

TOKENS_PER_BATCH, WARM_UP_STEPS = 640, 200
FACTS, QUESTIONS, REQUESTS = 2500, 1000, 1500  # how many of each an epoch borrows as examples of clauses
# Requests of these kinds often state a fact or a task.
_MAY_STATE_FACTS = (
    "change_user_name",
    "reminder_update",
    "todo_list_update",
    "shopping_list_update",
    "calendar_update",
)

Encode = Callable[[str], Encoded]


class Sample(NamedTuple):
    texts: tuple[str, ...]
    head: str
    labels: Sequence[str]  # any of them is right; with none, only the marks are learned
    marks: Sequence[str] = ()


class Reader(torch.nn.Module):
    """A reader in PyTorch. A batch's samples have one length, so they need no padding."""

    def length(self, sample: Sample) -> int:
        raise NotImplementedError

    def word_starts(self, sample: Sample) -> list[int]:
        raise NotImplementedError

    def forward(self, batch: Sequence[Sample]) -> tuple[Sequence[Any], Any]:
        """Returns the scores of each of HEADS, and those of MARKS for each token."""
        raise NotImplementedError

    def optimizer(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def fit(self, epochs: Sequence[Sequence[Sample]]) -> None:
        chance, optimizer = random.Random(0), self.optimizer()
        batches = [batch for samples in epochs for batch in self._batches(samples, chance)]
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / len(batches))
        )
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
        by_head, of_tokens = self(batch)
        of_heads = {head: scores.log_softmax(-1) for head, scores in zip(HEADS, by_head, strict=True)}
        of_tokens, losses = of_tokens.log_softmax(-1), []
        for row, sample in enumerate(batch):
            if right := [*map(HEADS[sample.head].index, sample.labels)]:
                losses.append(-of_heads[sample.head][row, right].logsumexp(0))
            if sample.marks:
                starts = self.word_starts(sample)
                losses.append(-of_tokens[row, starts, [*map(MARKS.index, sample.marks[: len(starts)])]].sum() / 8)
        return torch.stack(losses).sum() / 32


def epoch(number: int, requests: Sequence[str], encode: Encode) -> list[Sample]:
    """Returns an epoch's samples. Each epoch combines the examples a little differently."""
    chance = random.Random(number)
    clauses = [Sample((each.text,), "clause", each.labels, each.marks) for each in _clauses(requests, chance)]
    return [each for each in (*clauses, *_pairs(chance), *_answers(encode, chance)) if all(each.texts)]


def _clauses(requests: Sequence[str], chance: random.Random) -> Iterator[Marked]:
    yield from examples.messages()
    yield from (Marked.whole(text, label) for text, label in examples.clauses())
    facts = [text for row in examples.pairs() for text in (row.fact, row.reworded, row.replaces) if text]
    questions = [text for row in examples.answers() for text in (row.direct, row.other_attribute) if text]
    yield from (Marked.whole(text, *TOPICS) for text in chance.sample(facts, FACTS))
    yield from (Marked.whole(text, "question") for text in chance.sample(questions, QUESTIONS))
    yield from (Marked.whole(text, *NOT_FACTS) for text in chance.sample(requests, REQUESTS))


def _pairs(chance: random.Random) -> Iterator[Sample]:
    rows = examples.pairs()
    for row in rows:
        wordings = [row.fact, row.reworded or row.fact]
        yield Sample(tuple(chance.sample([row.fact, row.reworded], 2)), "pair", ["same"])
        for later, label in zip(row[2:], ("same", "replaces", "distinct", "distinct"), strict=True):
            yield Sample((wordings[chance.random() < 0.3], later), "pair", [label])
        if chance.random() < 0.15:  # a change to something else
            yield Sample((row.fact, chance.choice(rows).replaces), "pair", ["distinct"])


def _answers(encode: Encode, chance: random.Random) -> Iterator[Sample]:
    rows = examples.answers()
    vectors = np.stack([encode(row.fact).vector for row in rows])
    for row in rows:
        asked = [row.direct, row.indirect or row.direct]
        yield from (Sample((row.fact, each), "answer", ["yes"]) for each in (row.direct, row.indirect))
        yield from (Sample((row.fact, each), "answer", ["no"]) for each in (row.other_attribute, row.other_subject))
        yield Sample((row.other_fact, chance.choice(asked)), "answer", ["no"])
        # Another person's similar fact is a wrong answer too. The nearest are skipped, since they may be right.
        question = chance.choice(asked)
        other = rows[chance.choice(np.argsort(-(vectors @ encode(question).vector))[30:300])]
        yield Sample((other.fact, question), "answer", ["no"])


def requests_in(clinc: Path) -> list[str]:
    return [text for text, intent in json.loads(clinc.read_bytes())["train"] if intent not in _MAY_STATE_FACTS]
