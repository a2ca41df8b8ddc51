"""Trains the small reader: python -m training.small_reader CLINC_JSON

CLINC150's requests to an assistant teach it what is not a fact. It takes about an hour on two cores.
"""

import json
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel

from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.cache import BUILT_IN
from gateway.models.encoders import DefaultEncoder, Encoded
from gateway.models.readers import FEATURES, HEADS, MARKS, SMALL_READER, TOPICS, features
from gateway.models.minilm import DEPTH, WIDTH, converted_block
from gateway.models.network import save_weights
from training import examples
from training.examples import NOT_FACTS, Marked

EPOCHS, TOKENS_PER_BATCH = 3, 640
LEARNING_RATE, LEARNING_RATE_OF_HEADS, WARM_UP_STEPS = 3e-4, 1e-3, 200
FACTS, QUESTIONS, REQUESTS = 2500, 1000, 1500  # how many of each an epoch borrows as examples of clauses
# Requests of these kinds often state a fact or a task.
_MAY_STATE_FACTS = ("change_user_name", "reminder_update", "todo_list_update", "shopping_list_update", "calendar_update")

Encode = Callable[[str], Encoded]


class Sample(NamedTuple):
    texts: tuple[str, ...]
    head: str
    labels: Sequence[str]  # any of them is right; with none, only the marks are learned
    marks: Sequence[str] = ()


class Network(torch.nn.Module):
    """The same computation as `SmallReader`, for a batch of inputs of one length."""

    def __init__(self) -> None:
        super().__init__()
        options = {"revision": BUILT_IN[EMBEDDING_MODEL].revision, "attention_probs_dropout_prob": 0.0}
        self.layers = AutoModel.from_pretrained(EMBEDDING_MODEL, **options).encoder.layer[DEPTH:]
        sizes = {"features": (FEATURES, WIDTH), "pooler": (4 * WIDTH, WIDTH), "marks": (WIDTH, len(MARKS))}
        sizes |= {head: (WIDTH, len(labels)) for head, labels in HEADS.items()}
        self.heads = torch.nn.ModuleDict({name: torch.nn.Linear(*size) for name, size in sizes.items()})
        torch.nn.init.normal_(self.heads["features"].weight, std=0.1)
        torch.nn.init.zeros_(self.heads["features"].bias)

    def forward(self, batch: Sequence[Sequence[Encoded]]) -> tuple[Any, Any]:
        """Returns what the heads take: a row for each input, and a row for each of its tokens."""
        states = torch.tensor(np.stack([np.concatenate([text.states for text in texts]) for texts in batch])).float()
        states = states + self.heads["features"](torch.tensor(np.stack([*map(features, batch)])))
        for layer in self.layers:
            states = layer(states)
        first = torch.stack([rows[: len(texts[0].states)].mean(0) for rows, texts in zip(states, batch, strict=True)])
        last = torch.stack([rows[-len(texts[-1].states) :].mean(0) for rows, texts in zip(states, batch, strict=True)])
        return torch.tanh(self.heads["pooler"](torch.cat([first, last, abs(first - last), first * last], 1))), states

    def loss(self, batch: Sequence[Sample], encode: Encode) -> Any:
        hidden, states = self([[*map(encode, sample.texts)] for sample in batch])
        of_heads = {head: self.heads[head](hidden).log_softmax(-1) for head in HEADS}
        of_words, losses = self.heads["marks"](states).log_softmax(-1), []
        for row, sample in enumerate(batch):
            if sample.labels:
                losses.append(-of_heads[sample.head][row, [*map(HEADS[sample.head].index, sample.labels)]].logsumexp(0))
            if sample.marks:
                starts = encode(sample.texts[0]).word_starts
                losses.append(-of_words[row, starts, [*map(MARKS.index, sample.marks[: len(starts)])]].sum() / 8)
        return torch.stack(losses).sum() / 32

    def save(self, path: Path) -> None:
        layers, heads = ({k: v.numpy() for k, v in part.state_dict().items()} for part in (self.layers, self.heads))
        save_weights({**converted_block(layers), **heads}, path)


def train(samples_by_epoch: Sequence[Sequence[Sample]], encode: Encode) -> Network:
    torch.manual_seed(0)
    network, chance = Network().train(), random.Random(0)
    batches = [batch for samples in samples_by_epoch for batch in _batches(samples, encode, chance)]
    groups = [{"params": network.layers.parameters()}, {"params": network.heads.parameters(), "lr": LEARNING_RATE_OF_HEADS}]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / len(batches))
    )
    for batch in tqdm(batches, "Training", mininterval=10):
        network.loss(batch, encode).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return network.eval()


def _batches(samples: Sequence[Sample], encode: Encode, chance: random.Random) -> list[list[Sample]]:
    """Returns shuffled batches. The samples of a batch have one length, so they need no padding."""
    by_length = defaultdict(list)
    for sample in chance.sample(samples, len(samples)):
        by_length[sum(len(encode(text).states) for text in sample.texts)].append(sample)
    batches = []
    for length, alike in by_length.items():
        count = max(1, round(len(alike) * length / TOKENS_PER_BATCH))
        batches += [alike[start::count] for start in range(count) if len(alike) > 2]
    return chance.sample(batches, len(batches))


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


def main(clinc: Path) -> None:
    encode, requests = cache(DefaultEncoder().encoded), requests_in(clinc)
    train([epoch(number, requests, encode) for number in range(EPOCHS)], encode).save(SMALL_READER)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
