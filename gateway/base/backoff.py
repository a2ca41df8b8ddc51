"""The retry timer for anything that can fail for a while: a remote layer, a provider, a backup."""

import time

LONGEST_SECONDS = 600


class Backoff:
    """Waits half as long as the failures have lasted, from `shortest` to `longest` seconds.

    The first `tolerated` failures in a row cause no wait, which makes it a circuit breaker.
    """

    def __init__(self, longest: float = LONGEST_SECONDS, *, shortest: float = 1, tolerated: int = 0) -> None:
        self._longest, self._shortest, self._tolerated = longest, shortest, tolerated
        self._failures, self._failing_since, self._retry_at = 0, 0.0, 0.0
        self.problem: str | None = None

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._retry_at

    def failed(self, problem: str | None = None, at_least: float = 0) -> None:
        moment, self.problem = time.monotonic(), problem
        if not self._failures:
            self._failing_since = moment
        self._failures += 1
        if self._failures > self._tolerated:
            wait = min((moment - self._failing_since) / 2, self._longest)
            self._retry_at = moment + min(max(wait, at_least, self._shortest), LONGEST_SECONDS)

    def succeeded(self) -> None:
        self._failures, self._retry_at, self.problem = 0, 0.0, None

    def retry_now(self) -> None:
        """Ends the wait. The problem stays until an attempt succeeds."""
        self._retry_at = 0.0
