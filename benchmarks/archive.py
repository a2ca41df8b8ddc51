"""How well and how fast GET /api/recall finds messages: python -m benchmarks.archive [--locomo FILE] [--xquad FILE]

Both data sets belong to others, so they are not in this repository. docs/benchmarks.md says whose they are.
"""

import argparse
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.harness import fresh_gateway
from channels.web import create_api
from gateway.app.gateway import Gateway
from gateway.search.archive.signals import WEIGHTS

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


class Question(NamedTuple):
    text: str
    space: str
    evidence: set[str]
    category: int = 0


class Answer(NamedTuple):
    question: Question
    found: list[str]
    milliseconds: float

    def recall(self, depth: int) -> float:
        return len(self.question.evidence.intersection(self.found[:depth])) / len(self.question.evidence)


class Archive:
    """A fresh home, reached only through the API."""

    def __init__(self, conversations: Sequence[Mapping[str, Any]], gateway: Gateway) -> None:
        self._client = create_api(gateway, ["t"]).test_client()
        self._client.environ_base["HTTP_AUTHORIZATION"] = "Bearer t"
        for conversation in conversations:
            assert self._client.post("/api/conversations", json=conversation).status_code == 200
        for _ in gateway.archive.embed():
            pass

    def ask(self, questions: Sequence[Question], **options: object) -> list[Answer]:
        answers = []
        for question in questions:
            started = time.perf_counter()
            query = {"q": question.text, "space": question.space, **options}
            hits = self._client.get("/api/recall", query_string=query).json["hits"]
            answers.append(
                Answer(question, [hit["message_id"] for hit in hits], 1000 * (time.perf_counter() - started))
            )
        return answers


@contextmanager
def only(groups: Sequence[str]) -> Iterator[None]:
    with patch.dict(WEIGHTS, {name: WEIGHTS[name] for name in groups}, clear=True):
        yield


def read_locomo(path: Path) -> tuple[list[dict[str, Any]], list[Question]]:
    """A space for each pair of people, and a conversation for each session. Pictures' captions are left out."""
    conversations, questions = [], []
    for sample in json.loads(path.read_bytes()):
        space, sessions, ids = sample["sample_id"], sample["conversation"], set()
        for name in (each for each in sessions if re.fullmatch(r"session_\d+", each)):
            at = (
                datetime.strptime(sessions[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
                .replace(tzinfo=UTC)
                .isoformat()
            )
            messages = [
                {"id": m["dia_id"], "speaker": m["speaker"], "text": m["text"], "at": at} for m in sessions[name]
            ]
            conversations.append({"id": name, "space": space, "messages": messages})
            ids |= {message["id"] for message in messages}
        for each in sample["qa"]:
            evidence = ids.intersection(re.findall(r"D\d+:\d+", " ".join(each["evidence"])))
            if evidence:
                questions.append(Question(each["question"], space, evidence, each["category"]))
    return conversations, [each for each in questions if each.category in CATEGORIES]


def read_xquad(path: Path) -> tuple[list[dict[str, Any]], list[Question]]:
    """A conversation for each article, and a message for each paragraph."""
    conversations, questions = [], []
    for article in json.loads(path.read_bytes())["data"]:
        paragraphs = {f"{article['title']} {number}": each for number, each in enumerate(article["paragraphs"])}
        messages = [{"id": key, "speaker": "user", "text": each["context"]} for key, each in paragraphs.items()]
        conversations.append({"id": article["title"], "space": "xquad", "messages": messages})
        questions += [
            Question(qa["question"], "xquad", {key}) for key, each in paragraphs.items() for qa in each["qas"]
        ]
    return conversations, questions


def report(title: str, answers: Sequence[Answer]) -> None:
    print(f"\n{title}: median {median(each.milliseconds for each in answers):.1f} ms")
    print(f"{'':<14}{'questions':>10}{'recall@5':>10}{'recall@10':>10}{'hit@10':>10}")
    for category, name in (*CATEGORIES.items(), (None, "all")):
        some = [each for each in answers if category in (None, each.question.category)]
        shares = zip(*((each.recall(5), each.recall(10), each.recall(10) > 0) for each in some), strict=True)
        print(f"{name:<14}{len(some):>10}" + "".join(f"{mean(each):>10.3f}" for each in shares))


def locomo(archive: Archive, questions: Sequence[Question], *, deep: bool) -> None:
    report("LoCoMo", archive.ask(questions))
    print(f"\n{'recall@10':<14}{'added in turn':>14}{'left out':>10}")
    groups = [*WEIGHTS]
    for place, name in enumerate(groups):
        shares = []
        for used in (groups[: place + 1], groups[:place] + groups[place + 1 :]):
            with only(used):
                shares.append(mean(each.recall(10) for each in archive.ask(questions)))
        print(f"{name:<14}{shares[0]:>14.3f}{shares[1]:>10.3f}")
    if deep:
        report("LoCoMo, deep", archive.ask(questions, deep=True))


def xquad(archive: Archive, questions: Sequence[Question]) -> None:
    print(f"\nXQuAD, {len(questions)} questions: the right paragraph comes first")
    for name, groups in (("everything", [*WEIGHTS]), ("words only", ["words"]), ("meaning only", ["meaning"])):
        with only(groups):
            print(f"{name:<14}{mean(each.recall(1) for each in archive.ask(questions)):>10.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--xquad", type=Path)
    parser.add_argument("--deep", action="store_true", help="also measure deep recall, which takes ten minutes")
    options = parser.parse_args()
    if options.locomo:
        conversations, questions = read_locomo(options.locomo)
        with fresh_gateway(timezone="UTC") as gateway:
            locomo(Archive(conversations, gateway), questions, deep=options.deep)
    if options.xquad:
        conversations, questions = read_xquad(options.xquad)
        with fresh_gateway() as gateway:
            xquad(Archive(conversations, gateway), questions)


if __name__ == "__main__":
    main()
