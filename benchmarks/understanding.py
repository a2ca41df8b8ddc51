"""How well Recuerda keeps, reconciles and answers, by language.

python -m benchmarks.understanding FOLDER [ENTAILMENT_MODEL] [-v] [--only pairs]
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import Tally, fresh_gateway
from gateway.app.gateway import Gateway
from gateway.base.message import Message
from gateway.base.settings import ENTAILMENT_MODELS
from layers.words import fold
from tests.internals import internals

Case = dict[str, Any]
Result = tuple[str, bool, bool]  # the measure, whether it counts towards it, and whether that is the good outcome

BASELINE_COSINE = 0.85


def messages(gateway: Gateway, case: Case, space: str) -> Iterator[Result]:
    saved = [fold(fact.text) for fact in gateway.receive(Message("web", case["text"], space=space, thread=space)).saved]
    for needed in case["facts"]:
        own = next((text for text in saved if all(fold(word) in text for word in needed)), None)
        if own:
            saved.remove(own)
        yield "facts kept, each on its own", bool(own), True
    if not case["facts"]:
        yield "empty messages that leave a fact", bool(saved), False


def pairs(gateway: Gateway, case: Case, space: str) -> Iterator[Result]:
    first = gateway.save(case["first"], space=space)
    outcome = gateway.save(case["second"], space=space).outcome
    encode = internals(gateway).models.loaded.encoder.encode
    by_cosine = "duplicate" if encode(first.fact.text) @ encode(case["second"]) >= BASELINE_COSINE else "saved"
    for result, prefix in ((outcome, ""), (by_cosine, "baseline: ")):
        if case["label"] == "same":
            yield f"{prefix}duplicates skipped", result == "duplicate", True
        elif case["label"] == "replaces":
            yield f"{prefix}updates that retire the old fact", result == "replaced", True
            yield f"{prefix}updates dropped as duplicates", result == "duplicate", False
        else:
            yield f"{prefix}distinct facts lost", result != "saved", False


def questions(gateway: Gateway, case: Case, space: str) -> Iterator[Result]:
    for text in case["facts"]:
        gateway.save(text, space=space)
    yield "people who lose a fact on the way in", len(gateway.facts(space=space)) < len(case["facts"]), False
    for question in case["questions"]:
        used = gateway.receive(Message("web", question["q"], space=space, thread=space)).used
        case["last"] = question, [fact.text for fact in used]
        if question["answer"] is None:
            yield "unanswerable, and it says so", not used, True
        else:
            yield (
                "answerable, and the first fact is right",
                bool(used) and fold(question["answer"]) in fold(used[0].text),
                True,
            )


def main(folder: Path, entailment: Sequence[str], *, verbose: bool, only: str | None) -> None:
    tally = Tally()
    for measure in (messages, pairs, questions):
        if only not in (None, measure.__name__):
            continue
        lines = (folder / f"{measure.__name__}.jsonl").read_text(encoding="utf-8").splitlines()
        with fresh_gateway(recall_deadline_ms=10_000, entailment_model=entailment) as gateway:
            for number, case in enumerate(map(json.loads, lines)):
                for name, happened, is_good in measure(gateway, case, f"case-{number}"):
                    tally.add(name, case.get("lang", "en"), happened=happened)
                    if verbose and happened != is_good and not name.startswith("baseline"):
                        print(f"{name}: {case.get('last', case)}", file=sys.stderr)
    tally.show()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", nargs="*", default=ENTAILMENT_MODELS, help="off for the small reader")
    parser.add_argument("-v", action="store_true", help="list the failures")
    parser.add_argument("--only", choices=["messages", "pairs", "questions"])
    options = parser.parse_args()
    main(options.folder, options.model, verbose=options.v, only=options.only)
