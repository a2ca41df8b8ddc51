"""Trains the matcher, in about eight minutes on one core: python -m training.matcher CLINC_JSON

Each question of a batch must pick its answer from the batch's facts, or pick none. CLINC150's requests to an
assistant (Larson et al., Clinc; CC BY 3.0) are among the questions that have none.
"""

import json
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from gateway.models.encoders import DefaultEncoder, unit
from gateway.models.matcher import MATCHER, SPELLINGS, TEXT_WIDTH, WORD_WIDTH, spellings
from gateway.models.network import save_weights
from gateway.models.tagger import inputs
from layers.contract import Vector
from layers.words import wordset
from training import examples
from training.batching import warm_up_and_decay

LEARNING_RATE, WARM_UP_STEPS, DROPOUT = 2e-3, 30, 0.25
STATES, WHITENED, SPELLING_WIDTH, HIDDEN, MOST_WORDS = 768, 384, 96, 256, 14
ROW_BATCHES, GROUP_BATCHES = 600, 600
REQUESTS, REQUESTS_IN_A_BATCH = 4000, 16
# A fact may well answer a request of these kinds.
_MAY_BE_ANSWERED = wordset("""
    user_name payday income insurance bill_due bill_balance tire_pressure gas_type last_maintenance oil_change_when
    expiration_date routing pin_change balance pto_balance credit_score credit_limit next_holiday calendar
    meeting_schedule reminder todo_list shopping_list
""")


class Batch(NamedTuple):
    questions: list[str]
    facts: list[str]
    answers: list[int]  # for each question, the number of its fact, from 1; 0 if it has none


class Side(nn.Module):
    """Turns each word into a part of the text's vector, a vector of its own and an importance."""

    def __init__(self) -> None:
        super().__init__()
        width = TEXT_WIDTH + WORD_WIDTH + 1
        self.direct, self.hidden = (nn.Linear(SPELLING_WIDTH + WHITENED, each) for each in (width, HIDDEN))
        self.output = nn.Linear(HIDDEN, width)
        for each in (*self.direct.parameters(), *self.output.parameters()):
            nn.init.zeros_(each)
        # Untrained, it compares the spellings and the embedding model's own states.
        nn.init.eye_(self.direct.weight[:TEXT_WIDTH])
        nn.init.eye_(self.direct.weight[TEXT_WIDTH:-1])

    def forward(self, given: Any) -> Any:
        return self.direct(given) + self.output(nn.functional.dropout(self.hidden(given).relu(), DROPOUT))


class Network(nn.Module):
    """The same computation as `Matcher`."""

    def __init__(self, read: Callable[[str], Vector], sample: Sequence[str]) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.whitening = _whitening(np.concatenate([read(text) for text in sample]))
        self.spellings = nn.EmbeddingBag(SPELLINGS, SPELLING_WIDTH, mode="mean", sparse=True)
        nn.init.normal_(self.spellings.weight, std=1.5)
        self.question, self.fact = Side(), Side()
        self._inputs = cache(lambda text: self._tensors(text, read(text)))

    def forward(self, batch: Batch) -> Any:
        """Returns a score for each question and fact. That of "no answer" is zero."""
        asked, asked_words, importance = self._vectors(batch.questions, self.question)
        told, told_words, _ = self._vectors(batch.facts, self.fact)
        is_word = importance > 0
        best = (asked_words[is_word] @ told_words.flatten(0, 1).T).view(-1, *told_words.shape[:2]).amax(2)
        scores = (asked @ told.T).index_add(0, is_word.nonzero()[:, 0], best * importance[is_word][:, None])
        return 12 * scores - 9

    def fit(self, batches: Sequence[Batch]) -> None:
        sides = [*self.question.named_parameters(), *self.fact.named_parameters()]
        direct = [each for name, each in sides if name.startswith("direct")]
        rest = [each for name, each in sides if not name.startswith("direct")]
        optimizers = [
            torch.optim.AdamW(direct, 0.3 * LEARNING_RATE, weight_decay=0, fused=True),
            torch.optim.AdamW(rest, LEARNING_RATE, weight_decay=0.05, fused=True),
            torch.optim.SparseAdam(self.spellings.parameters(), 50 * LEARNING_RATE),
        ]
        schedules = [warm_up_and_decay(each, WARM_UP_STEPS, len(batches)) for each in optimizers]
        for batch in tqdm(batches, "Training", mininterval=30):
            scores = nn.functional.pad(self(batch), (1, 0))
            nn.functional.cross_entropy(scores, torch.tensor(batch.answers)).backward()
            for each in (*optimizers, *schedules):
                each.step()
            self.zero_grad()

    def _tensors(self, text: str, states: Vector) -> tuple[Any, list[list[int]]]:
        return self.whitening(torch.tensor(states[:MOST_WORDS])), [*map(spellings, text.split()[:MOST_WORDS])]

    def _vectors(self, texts: Sequence[str], side: Side) -> tuple[Any, Any, Any]:
        states, by_text = zip(*map(self._inputs, texts), strict=True)
        words = [word for text in by_text for word in text]
        starts = torch.tensor(np.cumsum([0, *map(len, words[:-1])]))
        spelt = self.spellings(torch.tensor([row for word in words for row in word]), starts)
        given = torch.cat([nn.functional.dropout1d(spelt, 0.3), nn.functional.dropout(torch.cat(states), DROPOUT)], 1)
        lengths = torch.tensor([*map(len, states)])
        is_word = torch.arange(int(lengths.max())) < lengths[:, None]
        rows = torch.zeros(*is_word.shape, side.output.out_features)
        rows[is_word] = side(given)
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
    rows = examples.answers()
    for _ in range(ROW_BATCHES):
        some = chance.sample(rows, 48)
        facts = [*(row.fact for row in some), *(row.other_fact for row in some if row.other_fact)]
        asked = [(text, number) for number, row in enumerate(some, 1) for text in (row.direct, row.indirect) if text]
        asked += [(text, 0) for row in some for text in (row.other_attribute, row.other_subject) if text]
        yield Batch([text for text, _ in asked], facts, [number for _, number in asked])


def _from_groups(encode: Callable[[str], Vector], chance: random.Random) -> Iterator[Batch]:
    """Near misses are common: a batch holds similar groups, and a third of its questions have their fact left out."""
    groups = examples.answer_groups()
    centres = unit(np.array([np.mean([*map(encode, each.questions)], axis=0) for each in groups]))
    for _ in range(GROUP_BATCHES):
        seeds = centres[chance.sample(range(len(groups)), 8)]
        near = np.argsort(-(seeds @ centres.T))[:, :10].flatten().tolist()
        some = [groups[at] for at in {*near, *chance.sample(range(len(groups)), 40)}]
        chance.shuffle(some)
        facts = [chance.choice(group.facts) for group in some[len(some) // 3 :]]
        questions = [chance.choice(each.questions) for each in some]
        yield Batch(questions, facts, [*[0] * (len(questions) - len(facts)), *range(1, len(facts) + 1)])


def _general_requests(clinc: Path, chance: random.Random) -> list[str]:
    """Returns requests that no fact answers, such as for a recipe. Those from the examples add Spanish."""
    labelled = [line.partition(" | ") for line in examples.lines("requests/other.txt")]
    real = [text for text, intent in json.loads(clinc.read_bytes())["train"] if intent not in _MAY_BE_ANSWERED]
    return [*chance.sample(real, REQUESTS), *(text for intent, _, text in labelled if intent == "unsupported")]


if __name__ == "__main__":
    encoder, chance = DefaultEncoder(), random.Random(0)
    batches = [*_from_rows(chance), *_from_groups(encoder.encode, chance)]
    chance.shuffle(batches)
    requests = _general_requests(Path(sys.argv[1]), chance)
    for batch in batches:
        batch.questions.extend(chance.sample(requests, REQUESTS_IN_A_BATCH))
        batch.answers.extend([0] * REQUESTS_IN_A_BATCH)
    sample = [text for batch in batches[:40] for text in (*batch.questions, *batch.facts)]
    network = Network(lambda text: inputs(text, encoder.encoded).states, sample)
    network.fit(batches)
    save_weights({name: array.half().numpy() for name, array in network.state_dict().items()}, MATCHER)
