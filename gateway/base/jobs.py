"""Background work, on APScheduler: repair, indexing, retries, and whatever a channel needs polled."""

import logging
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from layers.threads import in_background

GRACE_SECONDS = 2.0
NIGHTLY_HOUR = 3


def last_night(zone: tzinfo) -> datetime:
    """Returns when the nightly jobs were last due."""
    local = datetime.now(zone).replace(minute=0, second=0, microsecond=0)
    return local.replace(hour=NIGHTLY_HOUR) - timedelta(days=local.hour < NIGHTLY_HOUR)


class Jobs:
    """Runs functions at intervals. A job never overlaps itself."""

    def __init__(self, within: "Jobs | None" = None) -> None:
        """With `within`, these jobs run on that one's scheduler, and can be stopped by themselves."""
        from apscheduler.executors.pool import ThreadPoolExecutor  # commands without a server never need it
        from apscheduler.schedulers.background import BackgroundScheduler

        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # silences warnings about a job that is still running
        self._stopping: Future[object] = Future()
        self._within, self._added = within, list[Any]()
        self._scheduler: Any = (
            within._scheduler
            if within
            else BackgroundScheduler(timezone=UTC, executors={"default": ThreadPoolExecutor(16)})
        )
        if not within:
            self._scheduler.start()

    @property
    def stopping(self) -> bool:
        return self._stopping.done()

    def every(self, seconds: float, work: Callable[[], object], *, at_once: bool = True) -> None:
        first = datetime.now(UTC) + timedelta(seconds=0 if at_once else seconds)
        job = self._scheduler.add_job(
            self._run, "interval", [work], seconds=seconds, next_run_time=first, coalesce=True, misfire_grace_time=None
        )
        self._added.append(job)

    def stop(self) -> None:
        self._stopping.set_result(None)
        if not self._within:
            self._scheduler.shutdown()
        for job in self._added if self._within and not self._within.stopping else ():
            job.remove()

    def _run(self, work: Callable[[], object]) -> None:
        """Runs a job in a daemon thread, so that one that hangs on the network cannot delay the exit."""
        running = in_background(work)
        wait([running, self._stopping], return_when=FIRST_COMPLETED)
        if wait([running], GRACE_SECONDS).done:
            running.result()
