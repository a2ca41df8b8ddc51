"""Makes labelled pairs of statements from the examples."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from gateway.nlp.parsing.statement import parse
from training import examples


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


def epoch(number: int) -> list[Labelled]:
    """Returns an epoch's pairs. Each epoch combines the examples a little differently."""
    chance = random.Random(number)
    return [each for each in _pairs(chance) if each.earlier and each.later]


def _pairs(chance: random.Random) -> Iterator[Labelled]:
    # The kinds in changes.tsv are the ones most often mistaken, so each of its lines counts three times.
    rows = examples.pairs() + 2 * [examples.Variations(*row) for row in _rows("pairs/changes.tsv")]
    for row in rows:
        wordings = [row.fact, row.fact, row.reworded or row.fact]
        yield Labelled(*chance.choice([(row.fact, row.reworded), (row.reworded, row.fact)]), "same")
        for later, label in zip(row[2:], ("same", "replaces", "distinct", "distinct"), strict=True):
            yield Labelled(chance.choice(wordings), later, label)
        yield Labelled(chance.choice([row.reworded, row.same]), row.replaces, "replaces")
        # A similar fact survives the fact and its change, unless it only added a detail to the fact.
        if parse(row.fact).compared_with(parse(similar := chance.choice(row[4:]))).dropped:
            yield Labelled(similar, chance.choice([row.fact, row.replaces]), "distinct")
        if chance.random() < 0.3:
            yield Labelled(row.fact, chance.choice(chance.choice(rows)[3:]), "distinct")
    for each in chance.sample(examples.answers(), 2000):
        yield Labelled(*chance.choice([(each.fact, each.other_fact), (each.other_fact, each.fact)]), "distinct")


def _rows(file: str) -> list[list[str]]:
    return [["" if cell == "-" else cell for cell in line.split("\t")] for line in examples.lines(file)]
