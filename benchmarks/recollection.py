"""How often chat quotes the right message from the archive, or none: python -m benchmarks.recollection FOLDER [-v]"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.archive import Archive
from benchmarks.harness import fresh_gateway
from gateway.base.message import Message
from tests.internals import internals

KINDS = {"talk": "about a conversation", "plain": "plain"}


def main(folder: Path, *, verbose: bool) -> None:
    cases = [*map(json.loads, (folder / "recollections.jsonl").read_text(encoding="utf-8").splitlines())]
    conversations = [
        {
            "id": each["conversation"],
            "messages": [
                {"id": f"{each['conversation']}.{place}", "speaker": who, "text": text, "at": f"{each['at']}T12:00Z"}
                for place, (who, text) in enumerate(each["messages"])
            ],
        }
        for each in cases
        if "conversation" in each
    ]
    outcomes: dict[str, list[str]] = defaultdict(list)
    with fresh_gateway(recall_deadline_ms=10_000) as gateway:
        Archive(conversations, gateway)
        store = internals(gateway).store
        for number, case in enumerate(each for each in cases if "question" in each):
            reply = gateway.receive(Message("web", case["question"], thread=str(number)))
            quoted = [message.source_id for each in reply.used if (message := store.message(each.id))]
            outcome = "silent" if not quoted else "right" if quoted[0] in case["answers"] else "wrong"
            outcomes[f"{KINDS[case['kind']]}, {'' if case['answers'] else 'un'}answerable"].append(outcome)
            if verbose and outcome != ("right" if case["answers"] else "silent"):
                print(case["question"], case["answers"], reply.text, file=sys.stderr)
    print(f"{'':<38}{'right':>8}{'wrong':>8}{'silent':>8}")
    for name, row in sorted(outcomes.items()):
        print(f"{name:<38}" + "".join(f"{row.count(each):>8}" for each in ("right", "wrong", "silent")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), verbose="-v" in sys.argv)
