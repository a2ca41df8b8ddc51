"""What Recuerda makes of real people's requests to an assistant: CLINC150 (Larson et al., Clinc; CC BY 3.0).

python -m benchmarks.requests CLINC_JSON [ENTAILMENT_MODEL] [-v] [--every N]

It sends the `val` and `oos_val` requests, which the tagger was not trained on, to a memory of one person's facts.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Tally, fresh_gateway
from gateway.base.message import Message
from gateway.base.settings import ENTAILMENT_MODELS

PERSON = Path(__file__).parent / "cases" / "tuning" / "questions.jsonl"
AREAS = {"shopping_list": "list", "todo_list": "task", "reminder": "reminder", "calendar": "agenda"}
RIGHT_ACTIONS = {
    **{name: {f"{area}.read"} for name, area in AREAS.items()},
    **{f"{name}_update": {f"{area}.add", f"{area}.change", f"{area}.remove"} for name, area in AREAS.items()},
    "meeting_schedule": {"agenda.read"},
    **{name: {"reminder.add"} for name in ("timer", "alarm")},
}


def main(path: Path, entailment: Sequence[str], *, verbose: bool, every: int) -> None:
    data, tally = json.loads(path.read_bytes()), Tally()
    served = [each for each in data["val"] if each[1] in RIGHT_ACTIONS]
    others = [each for each in (*data["val"], *data["oos_val"]) if each[1] not in RIGHT_ACTIONS][::every]
    with fresh_gateway(recall_deadline_ms=10_000, entailment_model=entailment) as gateway:
        for text in json.loads(PERSON.read_text(encoding="utf-8").splitlines()[0])["facts"]:
            gateway.save(text)
        for number, (text, intent) in enumerate([*others, *served]):
            reply = gateway.receive(Message("web", text, thread=f"case-{number}"))
            if right := RIGHT_ACTIONS.get(intent):
                is_good = not right.isdisjoint(reply.actions)
                tally.add("the right action", "en", happened=is_good)
                tally.add(f"  {intent}", "en", happened=is_good)
            else:
                is_good = not (reply.saved or reply.used)
                tally.add("other requests saved or answered", "en", happened=not is_good)
                for fact in reply.saved:  # so that no later request is answered from it
                    gateway.forget(fact.id)
            if verbose and not is_good:
                print(f"{intent}: {text} -> {reply.actions} {reply.text}", file=sys.stderr)
    tally.show()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clinc", type=Path)
    parser.add_argument("model", nargs="*", default=ENTAILMENT_MODELS, help="off for the small reader")
    parser.add_argument("-v", action="store_true", help="list the failures")
    parser.add_argument("--every", type=int, default=1, help="send only every Nth of the other requests")
    options = parser.parse_args()
    main(options.clinc, options.model, verbose=options.v, every=options.every)
