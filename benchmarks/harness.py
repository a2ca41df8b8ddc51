"""Throw-away gateways and servers, with the default models and no setting or key from the environment."""

import http.client
import json
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from gateway.app.gateway import Gateway
from gateway.base.settings import Settings
from tests.internals import internals
from tests.server import TOKEN, Server, drop_settings_from_the_environment, eventually

drop_settings_from_the_environment()


@contextmanager
def fresh_gateway(home: Path | None = None, **settings: Any) -> Iterator[Gateway]:
    with tempfile.TemporaryDirectory() as scratch, Gateway(Settings(home=home or Path(scratch), **settings)) as gateway:
        gateway.wait_for_models()
        if problem := internals(gateway).models.problem:
            raise SystemExit(problem)
        yield gateway


class Tally:
    """Counts how often each thing happened, by language."""

    LANGUAGES = ("all", "en", "es", "mixed")

    def __init__(self) -> None:
        self._counts: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))

    def add(self, name: str, language: str, *, happened: bool) -> None:
        for each in ("all", language):
            self._counts[name][each].append(happened)

    def show(self) -> None:
        print(f"{'':<44}" + "".join(f"{language:>16}" for language in self.LANGUAGES))
        for name in sorted(self._counts, key=lambda name: name.startswith("baseline")):
            cells = (self._counts[name][language] for language in self.LANGUAGES)
            shares = (f"{sum(cell)}/{len(cell)} {sum(cell) / len(cell):4.0%}" if cell else "" for cell in cells)
            print(f"{name:<44}" + "".join(f"{share:>16}" for share in shares))


class Running:
    """A real server, asked over one connection by a client that adds little time of its own."""

    def __init__(self, server: Server) -> None:
        self.server, self._connection = server, http.client.HTTPConnection(urlsplit(server.url).netloc)
        self._token = TOKEN

    def as_member(self, token: str) -> "Running":
        member = copy(self)
        member._token = token
        return member

    def health(self) -> Any:
        return self._ask("GET", "/api/health", None)

    def say(self, text: str) -> Any:
        return self._ask("POST", "/api/messages", json.dumps({"text": text}))

    def save(self, text: str) -> Any:
        return self._ask("POST", "/api/facts", json.dumps({"text": text}))

    def recall(self, query: str, **options: object) -> Any:
        return self._ask("GET", f"/api/recall?{urlencode({'q': query, **options})}", None)

    def wait_until_idle(self) -> None:
        eventually(lambda: not self.server.get("health")["pending"], 1800)

    def megabytes(self, measure: str) -> float:
        status = dict(
            line.split(":") for line in Path(f"/proc/{self.server.process.pid}/status").read_text().splitlines()
        )
        return int(status[measure].split()[0]) * 1024 / 1e6

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.server.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def _ask(self, method: str, path: str, body: str | None) -> Any:
        for _ in range(2):  # the server closes a connection that has been idle
            try:
                self._connection.request(method, path, body, {"Authorization": f"Bearer {self._token}"})
                response = self._connection.getresponse()
                break
            except ConnectionError:
                self._connection.close()
        answer = json.load(response)
        assert response.status == 200, answer
        return answer


@contextmanager
def running(home: Path, **environment: str) -> Iterator[Running]:
    server = Server(home, home.with_suffix(".log"), {"RECUERDA_RECALL_DEADLINE_MS": ""} | environment)
    try:
        server.wait_until_ready()
        yield Running(server)
    finally:
        server.stop()


def milliseconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return 1000 * (time.perf_counter() - start)
