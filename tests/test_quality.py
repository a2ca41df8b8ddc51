"""How well the reader in use does on a sample of the validation cases. Each model has thresholds of its own."""

import json
from collections import Counter
from pathlib import Path

from benchmarks import understanding
from tests.readers import DEFAULT, READER, SMALL

CASES, EVERY = Path(__file__).parents[1] / "benchmarks/cases/validation", 6

# The least share of good outcomes.
THRESHOLDS = {
    "facts kept, each on its own": {DEFAULT: 0.85, SMALL: 0.85},
    "empty messages that leave a fact": {DEFAULT: 0.85, SMALL: 0.85},
    "duplicates skipped": {DEFAULT: 0.75, SMALL: 0.65},
    "updates that retire the old fact": {DEFAULT: 0.7, SMALL: 0.65},
    "updates dropped as duplicates": {DEFAULT: 1, SMALL: 1},
    "distinct facts lost": {DEFAULT: 1, SMALL: 1},
}


def test_the_reader_meets_its_thresholds(gateway):
    good, total = Counter(), Counter()
    for measure in (understanding.messages, understanding.pairs):
        lines = (CASES / f"{measure.__name__}.jsonl").read_text(encoding="utf-8").splitlines()[::EVERY]
        for number, case in enumerate(map(json.loads, lines)):
            for name, happened, is_good in measure(gateway, case, f"{measure.__name__}-{number}"):
                good[name] += happened == is_good
                total[name] += 1

    shares = {name: good[name] / total[name] for name in THRESHOLDS}
    assert {
        name: share for name, share in shares.items() if share < THRESHOLDS[name].get(READER, THRESHOLDS[name][SMALL])
    } == {}
