"""A server with many members against one with a lone user, as ratios in one run: python -m benchmarks.household"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from datetime import timedelta
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from benchmarks import corpus
from benchmarks.harness import Running, fresh_gateway, milliseconds, running
from benchmarks.speed import in_turns, report
from gateway.app.gateway import Gateway
from gateway.base.settings import Settings
from gateway.models.labels import TOPICS
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp.messages.tags import tags_for
from gateway.nlp.reading import read
from gateway.nlp.secrets.classifier import VERSION
from gateway.search.readings import tagger_version
from layers.contract import Vector
from layers.fact import Fact, Source
from tests.internals import internals
from tests.server import TOKEN, eventually

MEMBERS, ACTIVE, FACTS, FEW_FACTS = 100, 20, 2_000, 300
RECALLS, CHATS, IDLE_SECONDS = 400, 4, 20
MOST_MEMORY, MOST_RECALL = 1.3, 1.5
SMALL_READER = {"RECUERDA_ENTAILMENT_MODEL": "off"}  # a smaller model makes the ratios harder to meet


@cache
def _indexed(nlp: LoadedModels, sentence: str) -> tuple[tuple[str, ...], Vector, str]:
    return tags_for(sentence, NO_MODELS), nlp.encoder.encode(sentence), json.dumps(asdict(read(sentence, nlp)))


def seed(home: Path, count: int, mark: int) -> None:
    """Straight into the store. Homes have the same vectors and readings, and a mark makes their texts differ."""
    with fresh_gateway(home, entailment_model=["off"]) as gateway:
        nlp, store = internals(gateway).models.loaded, internals(gateway).store
        facts, vectors, readings = [], [], {}
        for number, sentence in enumerate(corpus.sentences(*TOPICS)[:count]):
            tags, vector, reading = _indexed(nlp, sentence)
            text, at = f"{sentence} ({mark})", corpus.START + timedelta(hours=number)
            facts.append(fact := Fact(text, tags=tags, said_at=at, sources=(Source("api", text, at),)))
            vectors.append(vector)
            readings[fact] = reading
        gateway.backups.recover()
        store.commit(facts)
        store.vectors.put(nlp.name, facts, np.stack(vectors))
        store.readings.put(tagger_version(), readings, are_filed=True)
        store.checkpoints.put(f"secrets {VERSION} {nlp.name}", str(max(store.facts.changed_since(0, count).values())))
        gateway.backups.keep_recoverable()
        gateway.backups.back_up()  # so that no nightly backup is due during the run


class Homes:
    """Makes homes from copies of a few that are seeded once."""

    def __init__(self, folder: Path, seeds: Path, environments: Iterator[dict[str, str]]) -> None:
        self._folder, self._seeds, self._environments = folder, seeds, environments

    @contextmanager
    def serving(self, members: int, facts: int) -> Iterator[tuple[Running, list[str]]]:
        """Yields a server and its members' tokens. With one member, that is a lone user who has invited nobody."""
        home, tokens = Path(tempfile.mkdtemp(dir=self._folder), "home"), [TOKEN]
        shutil.copytree(self._seeded(facts, 0), home)
        with Gateway(Settings(home=home, embedding_model="off")) as owner:
            for number in range(1, members):
                member, code = owner.members.invite(f"Member {number}")
                tokens.append(internals(owner).store.sharing.directory.join(code)[1])
                shutil.copytree(self._seeded(facts, number % ACTIVE), owner.settings.of_member(member.id).home)
        started = time.perf_counter()
        with running(home, **SMALL_READER, **next(self._environments)) as server:
            ready = time.perf_counter() - started
            for token in tokens:
                health = server.as_member(token).health
                eventually(lambda: not health()["pending"], 600)  # noqa: B023
                assert (health()["facts"], health()["problems"]) == (facts, []), health()
            wait_until_quiet(server)
            yield server, tokens
            stopping = time.perf_counter()
        if members == MEMBERS:
            print(f"  {members} members: ready after {ready:.1f} s, stopped in {time.perf_counter() - stopping:.1f} s")

    def _seeded(self, facts: int, mark: int) -> Path:
        if not (home := self._seeds / f"seed-{facts}-{mark}").exists():
            seed(home, facts, mark)
        return home


def wait_until_quiet(server: Running) -> None:
    """Until the jobs have been through every home after the start."""
    eventually(lambda: processor_share(server, 2) < 0.1, 600)


def processor_share(server: Running, seconds: float) -> float:
    before = server.processor_seconds()
    time.sleep(seconds)
    return (server.processor_seconds() - before) / seconds


def memory(homes: Homes, facts: int) -> None:
    """Each member tells, asks and recalls things of their own, and they take turns."""
    sizes = []
    for members in (ACTIVE, 1):
        told, asked = corpus.new_facts(), corpus.questions()
        with homes.serving(members, facts) as (server, tokens):
            for member in map(server.as_member, tokens * CHATS):
                member.say(next(told))
                member.say(next(asked))
                member.recall(next(asked))
            assert server.recall("what did I tell you?", deep=True)["hits"]  # so that both sides load the reranker
            sizes.append(server.megabytes("VmRSS"))
    report(f"memory, {ACTIVE} active members of {facts:,} facts / a lone user", *sizes, MOST_MEMORY, unit="MB")


def recall(homes: Homes) -> None:
    with homes.serving(1, FACTS) as (alone, _), homes.serving(MEMBERS, FACTS) as (household, tokens):
        questions = corpus.questions()
        for server in (alone, household):
            assert server.recall("a first question, about the dentist")["hits"]
        for name, asking in (("each member in turn", tokens[1:]), ("one member", tokens[1:2])):
            members, ours, lone = map(household.as_member, cycle(asking)), list[float](), list[float]()
            for turn in in_turns(questions, RECALLS):
                ours += [milliseconds(next(members).recall, each) for each in turn]
                lone += [milliseconds(alone.recall, each) for each in turn]
            for measure, of in (("median", median), ("p95", _p95)):
                report(f"{measure} recall, {name} of {MEMBERS} / a lone user", of(ours), of(lone), MOST_RECALL)
        for name, server in ((f"{MEMBERS} members", household), ("a lone user", alone)):
            wait_until_quiet(server)
            share, process = processor_share(server, IDLE_SECONDS), Path(f"/proc/{server.server.process.pid}")
            threads, files = (len([*(process / each).iterdir()]) for each in ("task", "fd"))
            size = server.megabytes("VmRSS")
            print(f"  {name}, idle: {share:.1%} of a core, {size:.0f} MB, {threads} threads, {files} open files")


def _p95(times: Sequence[float]) -> float:
    return quantiles(times, n=20)[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["memory", "recall"], help="memory or recall")
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL server, and keep the homes in it")
    parser.add_argument("--seeds", type=Path, help="keep the seeded homes in this folder, for the next run today")
    parser.add_argument("--facts", type=int, nargs="+", default=[FEW_FACTS, FACTS], help="of each member, for memory")
    options = parser.parse_args()
    with ExitStack() as stack:
        environments: Iterator[dict[str, str]] = cycle([{}])
        if options.postgres:
            from tests.postgres import Postgres

            postgres = stack.enter_context(closing(Postgres()))
            environments = ({"RECUERDA_DATABASE_URL": url} for url in iter(postgres.new_database, None))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        homes = Homes(scratch, options.seeds or scratch, environments)
        for facts in options.facts if "memory" in options.parts else ():
            memory(homes, facts)
        if "recall" in options.parts:
            recall(homes)


if __name__ == "__main__":
    main()
