"""Background work, on APScheduler: repair, indexing, retries, and whatever a channel needs polled."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property, partial
from typing import Any

from layers.threads import in_background

log = logging.getLogger(__name__)

GRACE_SECONDS = 2.0
NIGHTLY_HOUR = 3


def last_night(zone: tzinfo) -> datetime:
    """Returns when the nightly jobs were last due."""
    local = datetime.now(zone).replace(minute=0, second=0, microsecond=0)
    return local.replace(hour=NIGHTLY_HOUR) - timedelta(days=local.hour < NIGHTLY_HOUR)


class Jobs:
    """Runs functions at intervals. A job never overlaps itself."""

    longest_run = math.inf  # the seconds after which `repeat` leaves the rest to the next run

    def __init__(self) -> None:
        self._stopping: Future[object] = Future()

    @property
    def stopping(self) -> bool:
        return self._stopping.done()

    def every(self, seconds: float, work: Callable[[], object], *, at_once: bool = True) -> None:
        first = datetime.now(UTC) + timedelta(seconds=0 if at_once else seconds)
        self._scheduler.add_job(
            self._run, "interval", [work], seconds=seconds, next_run_time=first, coalesce=True, misfire_grace_time=None
        )

    def repeat(self, step: Callable[[], object]) -> None:
        """Calls `step` for as long as it returns that there is more to do."""
        deadline = time.monotonic() + self.longest_run
        while not self.stopping and time.monotonic() < deadline and step():
            pass

    def stop(self) -> None:
        self._stopping.set_result(None)
        self._scheduler.shutdown()

    @cached_property
    def _scheduler(self) -> Any:
        from apscheduler.executors.pool import ThreadPoolExecutor  # commands without a server never need it
        from apscheduler.schedulers.background import BackgroundScheduler

        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # silences warnings about a job that is still running
        scheduler = BackgroundScheduler(timezone=UTC, executors={"default": ThreadPoolExecutor(16)})
        scheduler.start()
        return scheduler

    def _run(self, work: Callable[[], object]) -> None:
        """Runs a job in a daemon thread, so that one that hangs on the network cannot delay the exit."""
        running = in_background(work)
        wait([running, self._stopping], return_when=FIRST_COMPLETED)
        if wait([running], GRACE_SECONDS).done:
            running.result()


@dataclass
class _Job:
    seconds: float
    work: Callable[[], object]
    due_at: float
    run: Future[None] | None = None

    @property
    def is_running(self) -> bool:
        return self.run is not None and not self.run.done()


class MemberJobs(Jobs):
    """Jobs that have no clock of their own. They run only when `gateway.app.upkeep` gives their member a turn."""

    longest_run = 0.5

    def __init__(self, after_each: Callable[[], None]) -> None:
        """`after_each` is called whenever a job that was added with `every` ends."""
        super().__init__()
        self._after_each, self.added = after_each, 0
        self._jobs: list[_Job] = []
        self._starting = threading.Lock()

    def every(self, seconds: float, work: Callable[[], object], *, at_once: bool = True) -> None:
        def run() -> None:
            try:
                work()
            finally:
                self._after_each()

        delay = 0 if at_once else seconds * random.random()  # so that the members' backups do not start together
        self._jobs.append(_Job(seconds, run, time.monotonic() + delay))
        self.added += 1

    def start_due(self) -> list[Future[None]]:
        return self._start(lambda job: job.due_at <= time.monotonic())

    def start_frequent(self) -> list[Future[None]]:
        """Starts the jobs that someone may be waiting for, such as the sending of reminders and replies."""
        return self._start(lambda job: job.seconds <= 1)

    def start_once(self, work: Callable[[], object]) -> list[Future[None]]:
        """Starts work that has no interval, unless it is still running."""
        if all(job.work != work for job in self._jobs):
            self._jobs.append(_Job(math.inf, work, math.inf))
        return self._start(lambda job: job.work == work)

    def stop(self) -> None:
        with self._starting:
            self._stopping.set_result(None)
        wait([job.run for job in self._jobs if job.run], GRACE_SECONDS)

    def _start(self, is_wanted: Callable[[_Job], bool]) -> list[Future[None]]:
        with self._starting:
            wanted = [job for job in self._jobs if is_wanted(job) and not (job.is_running or self.stopping)]
            for job in wanted:
                job.due_at, job.run = time.monotonic() + job.seconds, in_background(partial(log_failure, job.work))
            return [job.run for job in wanted if job.run]


def log_failure(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception:
        log.exception("Work on a member's home failed.")
