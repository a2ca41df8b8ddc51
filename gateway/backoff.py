"""When to try again what has been failing."""

import time


class Backoff:
    """Waits half as long as the trouble has lasted, from one second up to ten minutes."""

    def __init__(self) -> None:
        self._failing_since: float | None = None
        self._retry_at = 0.0
        self.problem: str | None = None

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._retry_at

    def failed(self, problem: str | None = None, at_least: float = 0) -> None:
        moment, self.problem = time.monotonic(), problem
        self._failing_since = self._failing_since or moment
        self._retry_at = moment + min(max((moment - self._failing_since) / 2, at_least, 1), 600)

    def succeeded(self) -> None:
        self._failing_since, self._retry_at, self.problem = None, 0.0, None
