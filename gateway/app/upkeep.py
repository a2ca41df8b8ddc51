"""Decides when each member's jobs run and which homes stay in memory, so that an idle member costs almost nothing.

The owner's jobs run on a clock. A member's run when their home has changed, and then less and less often.
"""

import math
import time
from bisect import bisect
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Literal

from gateway.base.jobs import Jobs, MemberJobs
from gateway.base.owner_zone import FILE_NAME as ZONE_FILE
from gateway.core import Core
from layers.caches import empty_large_caches
from layers.files import Signature, signature

SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 300  # seconds between a member's turns
HEAD_START = 60  # seconds. A hand edit or a shared change goes before the indexing of another member's import.
FILE_CHECK_SECONDS = 3
WAITING_SECONDS = 10  # for this long after a request, the member may be waiting for a job
QUIET_SECONDS, PATIENCE = 0.5, 30  # a routine turn waits for a gap in the requests, for at most this long
TURN_SECONDS, STEP_SECONDS = 2.0, 0.05
MOST_WHOLE, MOST_OPEN = 1, 110  # homes. An open one has five open files, and the usual limit is 1,024.
WHOLE_SECONDS, OPEN_SECONDS = 600, 3600  # after the last request

# How much of a home stays in memory: all its caches, what a recall needs, or only its compressed Markdown.
Size = Literal["whole", "open", "closed"]


class Upkeep:
    """Watches one member's home, with a few looks at file times and no database query."""

    def __init__(self, core: Core) -> None:
        self.jobs = MemberJobs(self._note_growth)
        self.turn_at = math.inf  # the first turn follows the first `watch`, so that no change goes unnoticed
        self.used_at = time.monotonic() - WHOLE_SECONDS
        self._core, self._store, home = core, core.store, core.home
        self._size: Size = "closed"
        self._allowed: Size = "whole"
        self._files = [home.recovery_copy, home.forgotten, home.journal, home.spool, home.root / ZONE_FILE]
        self._seen: dict[str, object] = {}
        self._reminders: list[float] = []  # when they are due
        self._reminders_file: Signature = None
        self._changed_at, self._files_checked_at = self.used_at, -math.inf
        self._readiness: object = None

    def note_request(self) -> None:
        self.used_at, self._size, self._allowed = time.monotonic(), "whole", "whole"

    def fit(self, rank: int) -> None:
        """Shrinks the home if it is idle. `rank` is how many other members have made a request since its last."""
        idle = time.monotonic() - self.used_at
        is_whole, is_open = rank < MOST_WHOLE and idle < WHOLE_SECONDS, rank < MOST_OPEN and idle < OPEN_SECONDS
        self._allowed = "whole" if is_whole else "open" if is_open else "closed"
        self._shrink_if_due()

    def watch(self) -> None:
        """Notes any change. If a reminder is due or the member may be waiting, their jobs do not wait for a turn."""
        moment, store = time.monotonic(), self._store
        with suppress(OSError):  # the jobs report a home that cannot be read
            has_written = self._differs("writes", store.commits)
            has_news = self._differs("shared", store.sharing.version())
            if moment - self._files_checked_at >= FILE_CHECK_SECONDS:
                self._files_checked_at = moment
                has_news |= self._differs("files", [*map(signature, self._files), store.markdown.version()])
            is_urgent = self._has_a_reminder()
            if has_written or has_news or is_urgent:
                self._changed_at = moment
                self.turn_at = min(self.turn_at, moment - HEAD_START * (has_news or is_urgent))
                if is_urgent or moment - self.used_at < WAITING_SECONDS:
                    self.jobs.start_frequent()
        if self._readiness != (state := (self._core.models.state, self.jobs.added)):  # more can be done now
            self._readiness, self.turn_at = state, min(self.turn_at, moment - PATIENCE)

    def is_due(self, *, is_busy: bool) -> bool:
        moment = time.monotonic()
        return moment >= self.turn_at + PATIENCE * (is_busy and moment - self._changed_at > WAITING_SECONDS)

    def take_turn(self) -> None:
        """Runs the jobs that are due, and frees what they loaded.

        The next turn comes after half the time since the last change, so a job that must try again needs no timer.
        """
        self.turn_at = math.inf
        _wait_while_busy(self.jobs.start_due())
        _wait_while_busy(self._shrink_if_due())
        moment = time.monotonic()
        pause = min(max(SHORTEST_PAUSE, (moment - self._changed_at) / 2), LONGEST_PAUSE)
        self.turn_at = min(self.turn_at, moment + pause)

    def _has_a_reminder(self) -> bool:
        """Whether one has just become due, or one that is between two members has changed."""
        store = self._store
        if (found := signature(store.home.reminders)) != self._reminders_file:
            self._reminders_file, self._reminders = found, store.reminders.due_times()
        due = bisect(self._reminders, time.time())
        del self._reminders[:due]
        return self._differs("sent", store.sent_reminders.version()) or due > 0

    def _note_growth(self) -> None:
        """A job may have loaded anything, also long after its turn if it waited for the network."""
        self._size = "whole"

    def _shrink_if_due(self) -> list[Future[None]]:
        return self.jobs.start_once(self._shrink) if self._size not in (self._allowed, "closed") else []

    def _shrink(self) -> None:
        self._size, core = self._allowed, self._core
        if (size := self._size) != "whole":
            core.readings.drop_cache()
            core.store.shrink(core.models.name if size == "open" else None)
        if size == "closed":
            core.archive_search.drop_cache()

    def _differs(self, name: str, value: object) -> bool:
        before, self._seen[name] = self._seen.get(name, value), value
        return before != value


class Turns:
    """Serves all members with two jobs, which a single user does not have."""

    def __init__(self, jobs: Jobs, homes: Callable[[], Collection[Upkeep]]) -> None:
        self._homes, self._latest = homes, list[Upkeep]()
        jobs.every(SHORTEST_PAUSE, self._watch)
        jobs.every(SHORTEST_PAUSE, lambda: jobs.repeat(self._give_one))

    def note_request(self, home: Upkeep) -> None:
        """Shrinks the home that this one takes the place of, so that a burst of requests cannot fill the memory."""
        home.note_request()
        self._latest = latest = [home, *(each for each in self._latest[:MOST_WHOLE] if each is not home)]
        for displaced in latest[MOST_WHOLE:]:
            displaced.fit(MOST_WHOLE)
            empty_large_caches()

    def _watch(self) -> None:
        for rank, home in enumerate(sorted(self._homes(), key=lambda each: -each.used_at)):
            home.watch()
            home.fit(rank)

    def _give_one(self) -> bool:
        """Gives a turn to the member who has waited longest. A long job stops, and goes on in the next."""
        is_busy = any(time.monotonic() - each.used_at < QUIET_SECONDS for each in self._latest)
        if due := [each for each in self._homes() if each.is_due(is_busy=is_busy)]:
            min(due, key=lambda each: each.turn_at).take_turn()
        return bool(due)


def _wait_while_busy(running: list[Future[None]]) -> None:
    """Waits briefly, and only while the processor is in use, so that a cloud that hangs delays nobody."""
    for _ in range(round(TURN_SECONDS / STEP_SECONDS)):
        before = time.process_time()
        if not wait(running, STEP_SECONDS).not_done or time.process_time() - before < STEP_SECONDS / 10:
            return
