"""Decides when each member's jobs run and which homes stay in memory, so that an idle member costs almost nothing.

The owner's jobs run on a clock. A member's run when their home has changed, and then less and less often.
"""

import math
import time
from bisect import bisect
from collections.abc import Callable, Collection
from concurrent.futures import wait
from contextlib import suppress

from gateway.base.jobs import Jobs, MemberJobs
from gateway.base.owner_zone import FILE_NAME as ZONE_FILE
from gateway.core import Core
from layers.files import Signature, signature

SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 300  # seconds between a member's turns
FILE_CHECK_SECONDS = 3
WAITING_SECONDS = 10  # for this long after a request, the member may be waiting for a job
TURN_SECONDS, STEP_SECONDS = 2.0, 0.05


class Upkeep:
    """Watches one member's home, with a few looks at file times and no database query."""

    def __init__(self, core: Core) -> None:
        self.jobs = MemberJobs()
        self.used_at = -math.inf
        self._store, home = core.store, core.home
        self._files = [home.recovery_copy, home.forgotten, home.journal, home.spool, home.root / ZONE_FILE]
        self._seen: dict[str, object] = {}
        self._reminders: list[float] = []  # when they are due
        self._reminders_file: Signature = None
        self._turn_at = self._files_checked_at = -math.inf
        self._changed_at = time.monotonic() - 60  # so that a first turn has less priority than an active member's

    @property
    def lateness(self) -> float:
        """The time since the last turn, as a multiple of the pause. The pause is half the time since the last change.

        So whatever a job has to try again, or leaves for later, needs no timer of its own.
        """
        moment = time.monotonic()
        pause = min(max(SHORTEST_PAUSE, (moment - self._changed_at) / 2), LONGEST_PAUSE)
        return (moment - max(self._turn_at, self._changed_at - SHORTEST_PAUSE)) / pause

    def note_use(self) -> None:
        self.used_at = time.monotonic()

    def watch(self) -> None:
        """Notes any change. If a reminder is due or the member may be waiting, their jobs do not wait for a turn."""
        moment, store = time.monotonic(), self._store
        with suppress(OSError):  # the jobs report a home that cannot be read
            has_changed = self._differs("writes", store.commits) | self._differs("shared", store.sharing.version())
            if (found := signature(store.home.reminders)) != self._reminders_file:
                self._reminders_file, self._reminders = found, store.reminders.due_times()
            if moment - self._files_checked_at >= FILE_CHECK_SECONDS:
                self._files_checked_at = moment
                has_changed |= self._differs("files", [*map(signature, self._files), store.markdown.version()])
            if is_due := bisect(self._reminders, time.time()):
                del self._reminders[:is_due]
            if has_changed or is_due:
                self._changed_at = moment
            if is_due or (has_changed and moment - self.used_at < WAITING_SECONDS):
                self.jobs.start_frequent()

    def take_turn(self) -> None:
        """Starts the jobs that are due, and waits briefly while they use the processor."""
        running = self.jobs.start_due()
        for _ in range(round(TURN_SECONDS / STEP_SECONDS)):
            before = time.process_time()
            if not wait(running, STEP_SECONDS).not_done or time.process_time() - before < STEP_SECONDS / 10:
                break
        self._turn_at = time.monotonic()

    def _differs(self, name: str, value: object) -> bool:
        before, self._seen[name] = self._seen.get(name, value), value
        return before != value


def start_upkeep(jobs: Jobs, homes: Callable[[], Collection[Upkeep]]) -> None:
    """Adds the two jobs that serve all members."""

    def watch() -> None:
        for home in homes():
            home.watch()

    def give_a_turn() -> bool:
        """One member at a time, the latest first. A long job stops after `MemberJobs.longest_run`, to resume later."""
        home = max(homes(), key=lambda each: each.lateness, default=None)
        if home is None or home.lateness < 1:
            return False
        home.take_turn()
        return True

    jobs.every(SHORTEST_PAUSE, watch)
    jobs.every(SHORTEST_PAUSE, lambda: jobs.repeat(give_a_turn))
