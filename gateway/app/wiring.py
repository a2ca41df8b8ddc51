"""Builds the upper half of the gateway on a `Core`, and starts and stops the background work of both halves."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

from gateway.base.jobs import Jobs
from gateway.base.notifier import Notifier
from gateway.chat.delivery import ChannelOutbox
from gateway.chat.notices import Notices
from gateway.coding.services import Coding
from gateway.core import Core
from gateway.facts.forget_matching import Matcher
from gateway.facts.forget_traces import Traces
from gateway.facts.forgetting import Forgetter
from gateway.ops.backup.backups import Backups
from gateway.ops.health.alerts import Alerts
from gateway.ops.health.monitor import Monitor
from gateway.ops.reindexing import Reindexer
from gateway.reminders.agenda import AgendaService
from gateway.reminders.dispatcher import ReminderDispatcher
from gateway.reminders.feed import Feed
from gateway.reminders.service import ReminderService
from gateway.reminders.summary import MorningSummary
from gateway.search.archive.embedding import Embedder
from gateway.search.browsing import Browser
from gateway.sync.secret_screening import Screening
from layers.fact import OWNER

if TYPE_CHECKING:
    from gateway.chat.conversation import Conversation
    from gateway.ops.imports.service import Imports

SPOOL_SECONDS = 30  # how long forgetting waits for queued hook events


class Services:
    """The services for chat, coding agents, reminders, imports, backups and health.

    Chat and imports are built on first use. Their patterns are slow to compile, and most commands need neither.
    """

    def __init__(self, core: Core) -> None:
        self._core = core
        self._jobs: Jobs | None = None
        self._conversation: Conversation | None = None
        self._building, self._must_resume = Lock(), False
        settings, models, store = core.settings, core.models, core.store

        self.backups = Backups(settings, store)

        self.embedder = embedder = Embedder(store, models, lambda: self.backups.make("snapshot"))
        self.reindexer = Reindexer(store, models, core.indexer, embedder, self.backups)
        self.browser = Browser(store, core.search, core.remotes)
        self.screening = Screening(store, models)

        self.coding = coding = Coding(core, self._serving_an_agent)
        self.forgetter = Forgetter(
            store,
            Matcher(store, core.search, models, core.readings),
            Traces(store, core.search, core.archive_search, models),
            core.remotes,
            lambda: coding.hook_handler.drain(wait=SPOOL_SECONDS),
            coding.shared_file.update,
        )

        self.agenda = AgendaService(core)
        self.feed = Feed(self.agenda, core.home.root / "feed-secret")
        self.reminders = ReminderService(store, settings.zone, AgendaService(core, with_shared=True))
        self.notifier = Notifier()
        self.summary = MorningSummary(core, self.reminders)
        self.dispatcher = ReminderDispatcher(store, self.notifier, self.reminders, self.summary.written)
        self.outbox = ChannelOutbox(core, self.notifier, self.dispatcher.reroute)

        store.after_pull.append(Notices(store).write)

        self.monitor = Monitor(core, self.backups, embedder, coding.hook_handler)
        alert_after = timedelta(minutes=settings.alert_after_minutes)
        self.alerts = Alerts(self.monitor, store, self.notifier, alert_after)

    @property
    def conversation(self) -> "Conversation":
        with self._building:  # two of them could each answer the same message
            if self._conversation is None:
                from gateway.chat.conversation import Conversation
                from gateway.chat.responder import build_responder

                responder = build_responder(self._core, self.reminders, self.forgetter, self.coding.explainer)
                self._conversation = Conversation(self._core, responder, self.outbox)
            if self._must_resume:
                self._must_resume = False
                self._conversation.resume()
            return self._conversation

    @cached_property
    def imports(self) -> "Imports":
        from gateway.facts.import_extraction import ImportFactExtractor
        from gateway.ops.imports.service import Imports

        core = self._core
        return Imports(core, ImportFactExtractor(core.store, core.ingester, core.saver, core.models))

    def start(self, jobs: Jobs) -> None:
        """Starts the background jobs. A member's home is left to them, so that a server with many starts quickly."""
        core, is_owner = self._core, self._core.home.member == OWNER
        self._jobs, self._must_resume = jobs, True
        core.models.start(warm=True)
        if is_owner:
            core.store.catch_up()
            _ = self.conversation
        jobs.every(1, lambda: self._maintain_facts(jobs))
        jobs.every(0.5, lambda: jobs.repeat(lambda: self.reindexer.step() | self.embedder.work(seconds=0.3)))
        jobs.every(0.5, lambda: self.screening.run(most=100))
        jobs.every(1, self.dispatcher.run, at_once=False)  # gives channels time to register with the notifier
        jobs.every(30, self.dispatcher.follow_events, at_once=False)
        jobs.every(15, lambda: self.conversation.finish_abandoned())
        jobs.every(300, core.models.start, at_once=False)
        jobs.every(600 if is_owner else 6 * 3600, lambda: core.store.catch_up(thoroughly=True), at_once=False)
        jobs.every(600, self.agenda.expire_edited)
        jobs.every(3600, self.dispatcher.sweep)
        self.backups.start(jobs)
        self.coding.start(jobs)
        core.remotes.start(jobs)

    def refresh(self, *, for_agent: bool = False) -> None:
        """Brings the facts up to date for a read: applies hand edits, hides secrets and expires what is over."""
        self._core.store.catch_up()
        if self._jobs is None:
            self.backups.recover()
        self.screen(for_agent=for_agent)
        self._core.saver.expire()

    def screen(self, *, for_agent: bool = False) -> None:
        """Looks for secrets in unscreened facts. If a job is doing that, only an agent's request waits for it."""
        if self._jobs is None or for_agent:
            self.screening.run(most=10 if self._jobs else 500)

    def catch_up(self, *, for_agent: bool = False) -> None:
        """Refreshes the facts and, if no background jobs are running, does the indexing that a search depends on."""
        self.refresh(for_agent=for_agent)
        if self._jobs is None and self._core.models.get().available:
            self.coding.hook_handler.drain(seconds=5)
            self._core.indexer.catch_up(most=500)
            self.embedder.work(seconds=2)

    def stop_jobs(self) -> None:
        if self._conversation:
            self._conversation.close()
        if self._jobs and not self._jobs.stopping:
            self._jobs.stop()

    def close(self) -> None:
        """Makes one last attempt to send to the remote layers. What is left stays queued."""
        core = self._core
        core.remotes.close()
        self.coding.shared_file.update_if_stale()
        if self._jobs is None:
            self.backups.close()
        if core.owns_models:
            core.models.close()
        core.store.close()

    @contextmanager
    def _serving_an_agent(self) -> Iterator[None]:
        """Catches up before an agent's request, and pauses the embedding of the archive during it."""
        self.catch_up(for_agent=True)
        with self.embedder.foreground.working():
            yield

    def _maintain_facts(self, jobs: Jobs) -> None:
        core = self._core
        core.store.catch_up()
        core.saver.expire()
        jobs.repeat(lambda: core.indexer.catch_up(most=32))
        core.saver.recheck(most=10)
