"""Makes labelled pairs of statements from the examples."""

import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gateway.nlp.parsing.statement import parse
from layers.contract import Vector
from training import examples

NEIGHBOURS = 3


class Labelled(NamedTuple):
    """Two statements, and whether the later is the "same", "replaces" the earlier or is "distinct"."""

    earlier: str
    later: str
    label: str


def unseen() -> list[list[Labelled]]:
    """Returns the pairs of each line of relations.tsv. No reader or network is trained on them."""
    labels = ("same", "replaces", "distinct", "distinct")
    return [
        [Labelled(fact, later, label) for later, label in zip(others, labels, strict=True) if later]
        for fact, *others in _rows("relations.tsv")
    ]


def neighbours(encode: Callable[[str], Vector]) -> list[Labelled]:
    """Pairs each fact in people.tsv with the most similar others of that person, as saving does. All stay true."""
    found = []
    for facts in _rows("people.tsv"):
        vectors = np.stack([*map(encode, facts)])
        nearest = np.argsort(-vectors @ vectors.T)[:, 1 : 1 + NEIGHBOURS]
        found += [Labelled(facts[at], fact, "distinct") for fact, row in zip(facts, nearest, strict=True) for at in row]
    return found


def epochs(count: int, encode: Callable[[str], Vector]) -> list[list[Labelled]]:
    """Returns each epoch's pairs. Each combines the examples a little differently."""
    chance, facts = random.Random(0), [row.fact for row in examples.pairs()]
    vectors = np.stack([*map(encode, facts)])
    # The nearest are skipped, since they may say the same.
    similar = {fact: np.argsort(-row)[12:150].copy() for fact, row in zip(facts, vectors @ vectors.T, strict=True)}

    def unrelated() -> Iterator[Labelled]:
        """Yields facts with close vectors and no word in common. Most of the pairs that saving compares are such."""
        for fact, indexes in similar.items():
            others = (parse(facts[at]) for at in chance.sample([*indexes], 4))
            if other := next((each for each in others if not any(map(each.has, parse(fact).content))), None):
                yield Labelled(fact, other.text, "distinct")

    return [[each for each in (*_pairs(chance), *unrelated()) if each.earlier and each.later] for _ in range(count)]


def _pairs(chance: random.Random) -> Iterator[Labelled]:
    # The kinds in changes.tsv are the ones most often mistaken, so each of its lines counts twice.
    rows = examples.pairs() + [examples.Variations(*row) for row in _rows("pairs/changes.tsv")]
    for row in rows:
        wordings = [row.fact, row.fact, row.reworded or row.fact]
        yield Labelled(*chance.choice([(row.fact, row.reworded), (row.reworded, row.fact)]), "same")
        for later, label in zip(row[2:], ("same", "replaces", "distinct", "distinct"), strict=True):
            yield Labelled(chance.choice(wordings), later, label)
        yield Labelled(chance.choice([row.reworded, row.same]), row.replaces, "replaces")
        # A similar fact survives the fact and its change, unless it only added a detail to the fact.
        if parse(row.fact).compared_with(parse(similar := chance.choice(row[4:]))).dropped:
            yield Labelled(similar, chance.choice([row.fact, row.replaces]), "distinct")
        if chance.random() < 0.2:
            yield Labelled(row.fact, chance.choice(chance.choice(rows)[3:]), "distinct")
    for each in chance.sample(examples.answers(), 2000):
        yield Labelled(*chance.choice([(each.fact, each.other_fact), (each.other_fact, each.fact)]), "distinct")


def _rows(file: str) -> list[list[str]]:
    return [["" if cell == "-" else cell for cell in line.split("\t")] for line in examples.lines(file)]
