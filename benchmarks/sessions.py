"""What is learned from coding sessions, and what agents are told: python -m benchmarks.sessions FOLDER [-v]"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.harness import fresh_gateway
from gateway.app.gateway import Gateway
from gateway.base.agent_requests import Event, Step
from gateway.base.grant import Grant

KINDS = ("rule", "decision", "attempt", "learning", "task")

Case = dict[str, Any]


def learning(gateway: Gateway, cases: list[Case], *, verbose: bool) -> None:
    """Each message is a session of its own, in a project of its own."""
    counts = Counter[tuple[str, str]]()
    for number, case in enumerate(cases):
        space, said = f"learning-g{number:06x}", Step(kind=case["speaker"], text=case["text"])
        before = {fact.id for fact in gateway.facts()}
        event = Event(moment="end", session=space, space=space, steps=[said])
        gateway.agents.perform(Grant("claude-code", space), "event", event)
        gateway.catch_up()
        new = [fact for fact in gateway.facts() if fact.id not in before and fact.kind != "session"]
        kept = {"rule" if "preference" in fact.tags else fact.kind for fact in new}
        for kind in KINDS:
            counts[kind, "labelled"] += kind in case["keep"]
            counts[kind, "kept"] += kind in kept
            counts[kind, "right"] += kind in case["keep"] and kind in kept
        counts["none", "labelled"] += not case["keep"]
        counts["none", "kept"] += bool(kept and not case["keep"])
        if verbose and kept != {*case["keep"]}:
            print(case["speaker"], case["keep"], sorted(kept), repr(case["text"]), file=sys.stderr)
    for kind in KINDS:
        right, labelled, kept_count = (counts[kind, name] for name in ("right", "labelled", "kept"))
        print(f"{kind:<9} found {right} of {labelled}; {kept_count - right} kept that were not labelled so")
    print(f"something kept from {counts['none', 'kept']} of {counts['none', 'labelled']} messages that hold nothing")


def prompting(gateway: Gateway, projects: list[Case], *, verbose: bool) -> None:
    """Each step is in a session of its own, which has been shown nothing."""
    counts = Counter[str]()
    for number, project in enumerate(projects):
        space = f"prompting-g{number:06x}"
        memories = [gateway.save(each["text"], kind=each["kind"], space=space).fact for each in project["memories"]]
        for place, step in enumerate(project["steps"]):
            cue, session = step.get("prompt") or step.get("command") or step["path"], f"{space} {place}"
            moment = "prompt" if "prompt" in step else "tool"
            event = Event(moment=moment, session=session, space=space, cue=cue, written=step.get("written", ""))
            shown = gateway.agents.perform(Grant("claude-code", space), "event", event)["told"]
            told = {index for index, fact in enumerate(memories) if fact.id in shown}
            needed, unrelated = {*step["applies"]}, told - {*step["applies"], *step["may"]}
            for index in needed:
                kind = "rules" if memories[index].kind == "rule" else "others"
                counts.update({kind: 1, f"{kind} told": index in told})
            counts.update(
                told=len(told), unrelated=len(unrelated), quiet=not needed, broken=bool(unrelated) > bool(needed)
            )
            if verbose and (needed - told or unrelated):
                missed, extra = ([memories[index].text for index in each] for each in (needed - told, unrelated))
                print(f"{cue!r} {event.written!r}\n  missed {missed}\n  unrelated {extra}", file=sys.stderr)
    print(f"told {counts['rules told']} of {counts['rules']} rules that apply")
    print(f"told {counts['others told']} of {counts['others']} other memories that apply")
    print(f"{counts['unrelated']} of the {counts['told']} told were unrelated")
    print(f"something unrelated was told at {counts['broken']} of {counts['quiet']} steps where nothing applies")


if __name__ == "__main__":
    for measure, name in ((learning, "sessions"), (prompting, "prompts")):
        with fresh_gateway(recall_deadline_ms=10_000) as fresh:
            lines = Path(sys.argv[1], f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
            measure(fresh, [*map(json.loads, lines)], verbose="-v" in sys.argv)
