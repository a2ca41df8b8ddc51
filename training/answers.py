"""Fits what chooses an answer: the weights of `gateway/nlp/answering/choosing.py`.

python -m training.answers CLINC_JSON [READER...] [-v]

Run it after the tagger, the matcher or a reader has changed. It prints figures that are cross-validated between people.
A reader's outputs are kept in the temporary folder, so a second run is quick. Some of CLINC150's requests
to an assistant (Larson et al., Clinc; CC BY 3.0) are put to each person, as questions with no answer.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from gateway.base.settings import EMBEDDING_MODEL, ENTAILMENT_MODELS
from gateway.models import readers
from gateway.models.loaded import LoadedModels, load
from gateway.nlp.answering import choosing
from gateway.nlp.answering.choosing import SHORTLIST, SMALL_READER, WEIGHTS, Candidate
from gateway.nlp.reading import read
from layers.fact import Fact
from layers.words import fold

PEOPLE = Path(__file__).parents[1] / "benchmarks/cases/tuning/questions.jsonl"
FOLDS, PENALTY, REQUESTS_FOR_A_PERSON = 7, 0.3, 12
GENERAL = "general requests"  # in place of a language
UNKNOWN_SHARE = 0.89  # the bias is set so that this share of the unanswerable questions get no answer

Array = NDArray[np.float64]


class Case(NamedTuple):
    person: int
    language: str
    question: str
    answer: str | None
    candidates: list[Candidate]

    def is_right(self, candidate: Candidate) -> bool:
        return self.answer is not None and fold(self.answer) in fold(candidate.fact.text)

    def best(self, weights: dict[str, float]) -> tuple[float, Candidate | None]:
        weighed = ((each.weight(weights), each) for each in self.candidates)
        return max(weighed, key=lambda each: each[0], default=(-99, None))


def general_requests(clinc: Path, nlp: LoadedModels) -> Iterator[str]:
    """Yields requests that the tagger may take for questions."""
    labelled = json.loads(clinc.read_bytes())["train"]
    for text, intent in random.Random(0).sample(labelled, len(labelled)):
        if intent != "user_name" and nlp.tagger.tag(text).labels["intent"]["question"] > 0.05:
            yield text


def read_cases(clinc: Path, nlp: LoadedModels) -> list[Case]:
    cases, requests = [], general_requests(clinc, nlp)
    for number, person in enumerate(map(json.loads, PEOPLE.read_text("utf-8").splitlines())):
        known = {Fact(text): read(text, nlp) for text in person["facts"]}
        for each in person["questions"]:
            found = choosing.candidates(each["q"], known, nlp)
            cases.append(Case(number, person["lang"], each["q"], each["answer"], found))
        for text in islice(requests, REQUESTS_FOR_A_PERSON):
            cases.append(Case(number, GENERAL, text, None, choosing.candidates(text, known, nlp)))
    return cases


def with_reader(cases: Sequence[Case], reader: str) -> list[Case]:
    nlp = load(EMBEDDING_MODEL, None if reader == SMALL_READER else reader)
    version = readers.SMALL_READER.read_bytes() if reader == SMALL_READER else reader.encode()
    path = Path(tempfile.gettempdir()) / f"recuerda-answers-{sha256(version).hexdigest()[:12]}.json"
    odds: dict[str, float] = json.loads(path.read_bytes()) if path.exists() else {}

    def weighed(candidate: Candidate) -> Candidate:
        if (key := f"{candidate.text}\t{candidate.question.text}") not in odds:
            odds[key] = choosing.with_reader(candidate, nlp).features["reader"]
        return candidate._replace(features=candidate.features | {"reader": odds[key]})

    cases = [case._replace(candidates=[*map(weighed, case.candidates)]) for case in cases]
    path.write_text(json.dumps(odds))
    return cases


def fit(cases: Sequence[Case]) -> dict[str, float]:
    """Fits a softmax over each question's candidates and "no answer", whose weight is zero."""
    names = [*next(each for case in cases for each in case.candidates).features]
    rows = np.array([[*each.features.values()] for case in cases for each in case.candidates], np.float64)
    owner = np.array([at for at, case in enumerate(cases) for _ in case.candidates])
    is_right = np.array([case.is_right(each) for case in cases for each in case.candidates])
    has_none = np.bincount(owner, is_right, len(cases)) == 0

    def loss(weights: Array) -> tuple[float, Any]:
        odds = np.exp(np.minimum(rows @ weights, 50))
        total = 1 + np.bincount(owner, odds, len(cases))
        right = has_none + np.bincount(owner, odds * is_right, len(cases))
        slope = rows.T @ (odds / total[owner] - odds * is_right / right[owner])
        return np.log(total / right).sum() + PENALTY * weights @ weights / 2, slope + PENALTY * weights

    weights = dict(zip(names, minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x, strict=True))
    unanswerable = [case for case in cases if case.answer is None and case.language != GENERAL]
    weights["bias"] -= np.quantile([case.best(weights)[0] for case in unanswerable], UNKNOWN_SHARE)
    return {name: round(float(each), 2) for name, each in weights.items()}


def report(cases: Sequence[Case], *, verbose: bool) -> None:
    good: dict[tuple[str, str], list[bool]] = {}
    for held_out in range(FOLDS):
        weights = fit([case for case in cases if case.person % FOLDS != held_out])
        for case in (case for case in cases if case.person % FOLDS == held_out):
            weight, best = case.best(weights)
            is_good = bool(best and weight > 0 and case.is_right(best)) if case.answer else weight <= 0
            for language in [GENERAL] if case.language == GENERAL else ["all", case.language]:
                good.setdefault(("right answers" if case.answer else "says unknown", language), []).append(is_good)
            if verbose and not is_good:
                print(f"  {case.question} [{case.answer}] {weight:.1f} {best and best.fact.text}")
    for (measure, language), results in sorted(good.items()):
        print(f"  {measure}, {language}: {sum(results)}/{len(results)} {np.mean(results):.0%}")


def main(clinc: Path, names: Sequence[str], *, verbose: bool) -> None:
    nlp = load(EMBEDDING_MODEL, None)
    cases = read_cases(clinc, nlp)
    weights = (json.loads(WEIGHTS.read_bytes()) if WEIGHTS.exists() else {}) | {SHORTLIST: fit(cases)}
    cases = [case._replace(candidates=choosing.shortlist(case.candidates, weights[SHORTLIST])) for case in cases]
    print("no reader")
    report(cases, verbose=False)
    for name in names:
        print(name)
        report(read_by_it := with_reader(cases, name), verbose=verbose)
        weights[name] = fit(read_by_it)
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clinc", type=Path)
    parser.add_argument("reader", nargs="*", default=[SMALL_READER, ENTAILMENT_MODELS[0]], help="off for the small one")
    parser.add_argument("-v", action="store_true", help="list the failures")
    options = parser.parse_args()
    main(options.clinc, options.reader, verbose=options.v)
