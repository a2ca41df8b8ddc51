"""How many short conversations end in the right reply and the right facts, by language and by kind.

python -m benchmarks.conversations FILE [ENTAILMENT_MODEL] [-v] [--only KIND]

A case has messages to `say` in a new space, then one to `ask`. The reply must match every pattern of `has` and none of
`lacks`. The current facts must match those of `kept` and none of `gone`. Case and accents are ignored.
"""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import Tally, fresh_gateway
from gateway.app.gateway import Gateway
from gateway.base.message import Message
from gateway.base.settings import ENTAILMENT_MODELS
from layers.words import fold


def run(gateway: Gateway, case: dict[str, Any], space: str) -> tuple[list[str], list[str]]:
    """Returns the checks that failed, and the transcript."""
    texts = [*case["say"], *filter(None, [case.get("ask")])]
    replies = [gateway.receive(Message("web", text, space=space, thread=space)).text for text in texts]
    facts = "\n".join(fact.text for fact in gateway.facts(space=space))
    checks = {"has": (replies[-1], True), "lacks": (replies[-1], False), "kept": (facts, True), "gone": (facts, False)}
    failed = [
        f"{name} {pattern}"
        for name, (text, is_wanted) in checks.items()
        for pattern in case.get(name, ())
        if bool(re.search(fold_pattern(pattern), fold(text), re.IGNORECASE)) != is_wanted
    ]
    for reminder in gateway.reminders.coming():  # they belong to the owner, so the next case would see them
        gateway.reminders.remove(reminder.id)
    return failed, [*(f"  > {text}\n    {reply}" for text, reply in zip(texts, replies, strict=True)), f"  {facts!r}"]


def fold_pattern(pattern: str) -> str:
    return "".join(each if each.isascii() else fold(each) for each in pattern)


def main(path: Path, entailment: Sequence[str], *, verbose: bool, only: Sequence[str]) -> None:
    tally, cases = Tally(), map(json.loads, path.read_text(encoding="utf-8").splitlines())
    with fresh_gateway(recall_deadline_ms=10_000, entailment_model=entailment) as gateway:
        for number, case in enumerate(each for each in cases if not only or each["kind"] in only):
            failed, transcript = run(gateway, case, f"case-{number}")
            language = case.get("lang", "en")
            tally.add("conversations right", language, happened=not failed)
            tally.add(f"  {case['kind']}", language, happened=not failed)
            if "kept" in case:
                tally.add("a fact to keep is missing", language, happened=any(e.startswith("kept") for e in failed))
            if verbose and failed:
                print(f"{case['kind']}: {failed}", *transcript, sep="\n", file=sys.stderr)
    tally.show()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("model", nargs="*", default=ENTAILMENT_MODELS, help="off for the small reader")
    parser.add_argument("-v", action="store_true", help="show the conversations that fail")
    parser.add_argument("--only", action="append", default=[], help="a kind of case")
    options = parser.parse_args()
    main(options.file, options.model, verbose=options.v, only=options.only)
