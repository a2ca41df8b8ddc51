"""The handle a test holds: start the service, look inside it, make it misbehave."""

import secrets
from dataclasses import dataclass

from .faults import Faults
from .mcp_schemas import TOOLS
from .server import LoopbackServer
from .store import Store


@dataclass(frozen=True)
class Call:
    via: str
    operation: str
    body: dict
    namespace: str | None  # As the caller gave it; REST carries it in the path, not the body.


class Supermemory:
    def __init__(self, generation="C", lag=0.0):
        if generation not in TOOLS:
            raise ValueError(f"no such generation: {generation!r}")
        self.generation = generation
        self.ignore_space = False
        self.key = f"sm_{secrets.token_hex(16)}"
        self.calls = []
        self.store = Store(lag)
        self.faults = Faults()

    def __enter__(self):
        self._server = LoopbackServer(self)
        self._server.start()
        self.url = self._server.url
        self.mcp_url = f"{self.url}/mcp"
        return self

    def __exit__(self, *exc_info):
        self.recover()
        self._server.stop()

    @property
    def lag(self):
        return self.store.lag

    @lag.setter
    def lag(self, seconds):
        self.store.set_lag(seconds)

    @property
    def ghost_seconds(self):
        return self.store.ghost_seconds

    @ghost_seconds.setter
    def ghost_seconds(self, seconds):
        self.store.set_ghost_seconds(seconds)

    @property
    def chunks(self):
        return self.store.chunks

    @chunks.setter
    def chunks(self, searchable):
        self.store.chunks = searchable

    def seed(self, namespace, text):
        """Adds a document as another client would have, long enough ago to be searchable."""
        document, _ = self.store.add(namespace, text, lag=0)
        return document.id

    def documents(self, namespace=None):
        return self.store.documents(namespace)

    def texts(self, namespace=None):
        return [document.content for document in self.documents(namespace)]

    def clear(self):
        self.store.clear()

    def count(self, operation, via=None):
        return sum(call.operation == operation and via in (None, call.via) for call in self.calls)

    def fail(self, fault, operation=None, via=None, times=None):
        """Faults stack, oldest first. With no operation, only "down" and 401 touch the MCP handshake and tool list."""
        self.faults.add(fault, operation, via, times)

    def recover(self):
        """Lifts every fault. Requests still hanging get a 503 and do no further work."""
        self.faults.lift()

    def record(self, via, operation, body, namespace):
        self.calls.append(Call(via, operation, body, namespace))

    def accepts(self, request):
        return request.headers.get("authorization") == f"Bearer {self.key}"
