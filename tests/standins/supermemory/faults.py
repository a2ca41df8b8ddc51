"""Which request goes wrong, and how."""

import asyncio
import threading
from dataclasses import dataclass

from starlette.responses import JSONResponse

KINDS = (401, 402, 429, 500, "hang", "hang_after", "garbage", "down")
OPERATIONS = ("save", "search", "forget_by_text", "delete", "list", "get", "tools")
GARBAGE = {"ok": True, "data": [{"unexpected": 1}]}


@dataclass
class Fault:
    kind: int | str
    operation: str | None
    via: str | None
    times: int | None
    lifted: threading.Event

    @property
    def at_transport(self):
        return self.kind == "down" or (self.kind == 401 and self.operation in (None, "tools"))

    def applies(self, via, operation):
        if self.times == 0 or self.via not in (None, via):
            return False
        if self.operation is not None:
            return self.operation == operation
        # Otherwise the MCP handshake and tool listing would use up `times` meant for real work.
        return self.at_transport or operation not in (None, "tools")

    async def hang(self):
        while not self.lifted.is_set():
            await asyncio.sleep(0.01)
        return unavailable()


class Faults:
    def __init__(self):
        self._faults = []
        self._lock = threading.Lock()

    def add(self, kind, operation, via, times):
        # A typo would otherwise give a test that passes without ever meeting its fault.
        if kind not in KINDS or operation not in (None, *OPERATIONS) or via not in (None, "mcp", "rest"):
            raise ValueError(f"no such fault: {kind!r}, operation={operation!r}, via={via!r}")
        with self._lock:
            self._faults.append(Fault(kind, operation, via, times, threading.Event()))

    def lift(self):
        with self._lock:
            for fault in self._faults:
                fault.lifted.set()
            self._faults.clear()

    def take(self, via, operation, spend=True):
        """The oldest fault that applies to a request, if any."""
        with self._lock:
            fault = next((fault for fault in self._faults if fault.applies(via, operation)), None)
            if fault and spend and fault.times is not None:
                fault.times -= 1
            return fault


def unavailable():
    return JSONResponse({"error": "Service unavailable"}, 503)


def http_error(status):
    message = {401: "Unauthorized", 402: "Out of credits", 429: "Too many requests", 500: "Internal server error"}
    return JSONResponse({"error": message[status]}, status, {"Retry-After": "1"} if status == 429 else None)
