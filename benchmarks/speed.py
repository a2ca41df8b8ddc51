"""The running server's speed and memory, each as a ratio within this run: python -m benchmarks.speed [PART...]"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks import corpus
from benchmarks.archive import read_locomo
from benchmarks.harness import Running, fresh_gateway, milliseconds, running
from gateway.base.settings import EMBEDDING_MODEL
from tests.server import RECUERDA
from tests.standins.supermemory import Supermemory

MESSAGES_FOR_MEM0, FACTS, MESSAGES = 3_122, 10_000, 100_000
RECALLS, SAVES, PROCESSES, TURN = 300, 100, 40, 20
MEM0_PATH = Path(sys.prefix, "mem0")
DEADLINE_MS = 500


def report(measure: str, ours: float, other: float, most: float, unit: str = "ms") -> None:
    verdict = "met" if ours / other <= most else "MISSED"
    print(
        f"{measure:<58}{ours:>9.1f} {unit}{other:>9.1f} {unit}{ours / other:>7.2f}  at most {most:.2f}  {verdict}",
        flush=True,
    )


def in_turns(items: Iterable[str], count: int) -> list[list[str]]:
    """Two things are measured a few items at a time, so that a busy moment weighs on both."""
    taken = [*islice(items, count)]
    return [taken[start : start + TURN] for start in range(0, count, TURN)]


def against_mem0(folder: Path, locomo: Path | None) -> None:
    if locomo:
        conversations, labelled = read_locomo(locomo)
        asked = [(each.space, each.text) for each in labelled[:: len(labelled) // RECALLS]]
    else:
        said = [
            {"id": m.source_id, "speaker": m.speaker, "text": m.text} for m, _ in corpus.messages(MESSAGES_FOR_MEM0)
        ]
        conversations = [{"id": n, "space": "personal", "messages": said[n : n + 25]} for n in range(0, len(said), 25)]
        asked = [("personal", question) for question in islice(corpus.questions(), RECALLS)]
    texts = [(each["space"], message["text"]) for each in conversations for message in each["messages"]]
    command = [sys.executable, "-P", Path(__file__).with_name("peer.py"), EMBEDDING_MODEL, folder / "mem0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": (folder / "mem0.log").open("w")}
    with (
        subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(MEM0_PATH)}, text=True, **pipes) as peer,
        running(folder / "beside-mem0") as ours,
    ):

        def ask_mem0(sent: object) -> str:
            print(json.dumps(sent), file=peer.stdin, flush=True)
            return peer.stdout.readline() or sys.exit(f"mem0 failed:\n{(folder / 'mem0.log').read_text()[-2000:]}")

        ask_mem0(texts)
        for each in conversations:
            ours.server.post("conversations", **each)
        ours.wait_until_idle()
        own, theirs = [], []
        for turn in (asked[start : start + TURN] for start in range(0, len(asked), TURN)):
            own += [milliseconds(ours.recall, question, space=space) for space, question in turn]
            theirs += [json.loads(ask_mem0(each)) for each in turn]
    assert median(hits for _, hits in theirs), "mem0 found nothing"
    report(f"median recall of {len(texts):,} messages / mem0", median(own), median(time for time, _ in theirs), 1 / 5)


def at_scale(folder: Path) -> None:
    for name, share in (("large", 1), ("small", 10)):
        with fresh_gateway(folder / name) as gateway:
            corpus.fill(gateway, FACTS // share, MESSAGES // share)
            for _ in range(FACTS // share // 500 + 1):
                gateway.catch_up()  # facts that were never saved one by one are checked for secrets, 500 a call
    with running(folder / "large") as large, running(folder / "small") as small:
        for each in (large, small):
            each.wait_until_idle()
            each.recall("a first question, which loads the vectors")
        recalls = _of_both(large, small, "recall", in_turns(corpus.questions(), RECALLS))
        saves = _of_both(large, small, "save", in_turns(corpus.new_facts(), SAVES))
        report(
            "p95 recall, 10,000 facts and 100,000 messages / a tenth",
            *(quantiles(each, n=20)[-1] for each in recalls),
            3,
        )
        print(f"  medians {median(recalls[0]):.1f} and {median(recalls[1]):.1f} ms; the filler's vectors are synthetic")
        report("median save, 10,000 facts / 1,000", *map(median, saves), 2)
        large.recall("what did I say about the dentist?", deep=True)
        now, peak = large.megabytes("VmRSS"), large.megabytes("VmHWM")
        print(f"server memory there, three models loaded: {now:.0f} MB, at peak {peak:.0f} MB, of 900 allowed")
        _hook(folder, small)
    _alone(folder / "small")


def with_a_hung_cloud(folder: Path) -> None:
    with Supermemory() as cloud:
        cloud.fail("hang")
        settings = {
            "SUPERMEMORY_API_KEY": cloud.key,
            "SUPERMEMORY_BASE_URL": cloud.url,
            "SUPERMEMORY_MCP_URL": cloud.mcp_url,
        }
        with running(folder / "hung", **settings) as hung, running(folder / "no-cloud") as alone:
            saves = _of_both(hung, alone, "save", in_turns(corpus.new_facts(), SAVES))
            recalls = _of_both(hung, alone, "recall", in_turns(corpus.questions(), SAVES))
    report("median save, cloud hung / no cloud", *map(median, saves), 1.2)
    slow = [place + 1 for place, each in enumerate(recalls[0]) if each >= DEADLINE_MS]
    print(f"  median recall {median(recalls[0]):.1f} and {median(recalls[1]):.1f} ms; of {SAVES}, these waited: {slow}")


def _of_both(first: Running, second: Running, operation: str, turns: Sequence[Sequence[str]]) -> list[list[float]]:
    times: list[list[float]] = [[], []]
    for turn in turns:
        for own, server in zip(times, (first, second), strict=True):
            own += [milliseconds(getattr(server, operation), each) for each in turn]
    return times


def _run(command: Sequence[str], home: Path, given: str = "") -> float:
    environment = os.environ | {"RECUERDA_HOME": str(home)}
    return milliseconds(
        subprocess.run, command, input=given, env=environment, check=True, capture_output=True, text=True
    )


def _hook(folder: Path, small: Running) -> None:
    """In a project that has decisions and rules, and with a pause between prompts, in which each is read."""
    space = subprocess.check_output([RECUERDA, "space", folder], text=True).strip()
    for kind, text in zip(["decision", "rule"] * 15, corpus.sentences("project"), strict=False):
        small.server.post("facts", text=text, kind=kind, space=space)
    hooks, bare = [], []
    for prompt in islice(corpus.sentences("task"), PROCESSES):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(folder), "prompt": prompt}
        bare.append(_run([sys.executable, "-c", "pass"], folder))
        hooks.append(_run([RECUERDA, "hook"], folder / "small", json.dumps(event)))
        small.wait_until_idle()
    assert small.recall(prompt, space=space, scope="archive")["hits"], "the hooks did not reach the server"
    report("a prompt hook, whole process / python -c pass", median(hooks), median(bare), 4)


def _alone(home: Path) -> None:
    recalls, imports = [], []
    for question in islice(corpus.questions(), 5):
        recalls.append(_run([RECUERDA, "recall", question], home))
        imports.append(_run([sys.executable, "-c", "import sentence_transformers"], home))
    report("recuerda recall, no server / import sentence_transformers", median(recalls), median(imports), 1 / 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["mem0", "scale", "cloud"], help="mem0, scale or cloud")
    parser.add_argument("--locomo", type=Path, help="compare with mem0 on this file, and not on made-up messages")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "mem0" in options.parts:
            against_mem0(Path(scratch), options.locomo)
        if "scale" in options.parts:
            at_scale(Path(scratch))
        if "cloud" in options.parts:
            with_a_hung_cloud(Path(scratch))


if __name__ == "__main__":
    main()
