"""A circuit breaker: after a few failures in a row, stop asking for a while, then let one call through."""

import threading
import time

from layers.contract import LayerError


class Breaker:
    def __init__(self, failures_to_open: int = 3, pause: float = 10.0) -> None:
        self._failures_to_open, self._pause = failures_to_open, pause
        self._lock = threading.Lock()
        self._failures = 0
        self._retry_at = 0.0
        self.error: LayerError | None = None

    def check(self) -> None:
        """Raises the last failure again while open."""
        with self._lock:
            if self.error and self._failures >= self._failures_to_open:
                if time.monotonic() < self._retry_at:
                    raise LayerError(f"{self.error} Searches are paused for a moment.")
                self._retry_at = time.monotonic() + self._pause

    def failed(self, error: LayerError) -> None:
        with self._lock:
            self.error = error
            self._failures += 1
            self._retry_at = time.monotonic() + max(self._pause, error.retry_after)

    def succeeded(self) -> None:
        with self._lock:
            self.error, self._failures = None, 0
