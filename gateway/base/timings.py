"""Tracks the recent latency of each layer, channel and model."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import TypeVar

T = TypeVar("T")

LATEST = 20


class Timings:
    """The durations of the latest successful calls to each part."""

    def __init__(self) -> None:
        self._seconds: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=LATEST))

    @contextmanager
    def measuring(self, part: str) -> Iterator[None]:
        """Times the block. Failures are not counted, since a quick refusal would look like good latency."""
        started = time.perf_counter()
        yield
        self._seconds[part].append(time.perf_counter() - started)

    def of(self, part: str, work: Callable[[], T]) -> T:
        with self.measuring(part):
            return work()

    def usual_ms(self, part: str) -> float | None:
        return round(1000 * median(taken), 1) if (taken := [*self._seconds[part]]) else None
