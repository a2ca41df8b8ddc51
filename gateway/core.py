"""The gateway's front door: it checks what comes in, and wires the parts together."""

from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Self, get_args

from gateway import health, inputs
from gateway.chat.assistant import Assistant
from gateway.chat.conversation import Conversation
from gateway.chat.delivery import Replies
from gateway.chat.keeping import Keeping
from gateway.chat.lookups import Lookups
from gateway.chat.off_record import OffRecord
from gateway.chat.reminder_list import ReminderList
from gateway.chat.reminding import Reminding
from gateway.chat.requests import Requests
from gateway.chat.responder import Responder
from gateway.conflicts import Conflicts, Keep
from gateway.errors import AmbiguousError, InvalidInputError, NotFoundError
from gateway.forgetting import Forgetter
from gateway.home import Home
from gateway.indexing import Indexer
from gateway.jobs import Jobs
from gateway.language.secrets import redact
from gateway.llm.briefing import Briefer
from gateway.llm.model import LanguageModel
from gateway.message import Message, Waiting
from gateway.models.loader import Models
from gateway.recall.context import Opener
from gateway.recall.search import Scope, Search
from gateway.reminders.courier import Courier
from gateway.results import Conflict, Context, Forgotten, Health, Recalled, Reply, Saved
from gateway.saving import Saver
from gateway.settings import Settings, load_settings
from gateway.state.journal import Journal
from gateway.state.ledger import Ledger
from gateway.state.record import Record
from gateway.sync.cloud import connect_cloud
from gateway.sync.keeper import Keeper
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact, Source, now
from layers.markdown import MarkdownLayer
from layers.sqlite import Database
from layers.threads import in_background

LAST_SEND_SECONDS = 3.0


class Gateway:
    """Safe to share between threads, and to open from several processes on one home."""

    def __init__(self, settings: Settings, models: Models | None = None) -> None:
        self.settings, self.home = settings, Home(settings.home)
        self.home.create()
        self.models = models = models or Models(settings.embedding_model, settings.entailment_model)
        self.record = record = Record(
            Database(self.home.database),
            MarkdownLayer(self.home.memory, self.home.sync / "markdown"),
            Journal(self.home.journal),
            Ledger(self.home),
            has_cloud=bool(settings.supermemory_api_key),
        )
        self.keeper = keeper = Keeper(record, self.home.sync / "write.lock")
        self.cloud = cloud = connect_cloud(settings, self.home, record, keeper)
        remote, deadline = cloud.layer if cloud else None, settings.recall_deadline_ms / 1000
        self._search = search = Search(record, remote, models, deadline)
        self._indexer = Indexer(record, keeper, models)
        self._saver = saver = Saver(record, keeper, search, self._indexer, models, cloud, settings.zone)
        self._conflicts = Conflicts(record, keeper, saver)
        self._forgetter = Forgetter(record, keeper, search, models, cloud)
        self._opener = Opener(record, remote, deadline, settings.zone)
        self._llm = llm = LanguageModel(settings) if settings.llm else None
        reminders = ReminderList(record.reminders, settings.zone)
        briefer = Briefer(record, settings.zone, settings.llm_budget_characters)
        responder = Responder(
            models,
            Keeping(record, saver, self._conflicts),
            Lookups(record, models, search, self._opener, settings.zone),
            Requests(record, keeper, saver, self._forgetter),
            Reminding(record, settings.zone, reminders),
            Assistant(llm, briefer, search, models, reminders) if llm else None,
        )
        off_record = OffRecord(self.home.sync / "off_record.jsonl")
        self._conversation = Conversation(
            record, keeper, models, responder, self._opener, off_record, settings.replies_per_hour
        )
        self.replies = Replies(record, self.home.sync)
        self.courier = Courier(record, keeper, self.home.sync, settings.zone)
        self._jobs: Jobs | None = None

    @classmethod
    def open(cls, home: str | Path | None = None) -> Self:
        """With the home's settings, the models ready (a download, the first time) and background work running."""
        gateway = cls(load_settings(home))
        gateway.models.wait()
        gateway.start()
        return gateway

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def save(
        self,
        text: str,
        *,
        tags: Sequence[str] = (),
        kind: str = "fact",
        space: str | None = None,
        said_at: datetime | None = None,
        pinned: bool = False,
        private: bool = False,
        by_agent: bool = False,
        channel: str = "api",
    ) -> Saved:
        text, labels = redact(inputs.text(text, "fact")), inputs.tags(tags)
        moment = inputs.past(said_at, self.settings.zone) if said_at else now()
        return self._saver.save(
            Fact(
                inputs.text(text, "fact"),  # again, since redacting can lengthen it
                kind=inputs.label(kind, "kind"),
                tags=labels,
                space=inputs.space(space) or DEFAULT_SPACE,
                said_at=moment,
                origin="agent" if by_agent else "owner",
                pinned=pinned or "pinned" in labels,
                private=private or "private" in labels,
                sources=(Source(channel, text, moment),),
            )
        )

    def recall(
        self, query: str, *, space: str | None = None, limit: int = 10, scope: Scope = "all", for_agent: bool = False
    ) -> Recalled:
        if scope not in get_args(Scope):
            raise InvalidInputError(f"The scope must be one of {', '.join(get_args(Scope))}.")
        query, space, limit = inputs.text(query, "query"), inputs.space(space), inputs.limit(limit)
        self._catch_up()
        return self._search.recall(query, space, limit, scope, for_agent=for_agent)

    def context(self, *, space: str | None = None) -> Context:
        self._refresh()
        return self._opener.context(inputs.space(space))

    def facts(self, *, space: str | None = None, retired: bool = False) -> list[Fact]:
        """Oldest first."""
        space = inputs.space(space)
        self._refresh()
        if retired:
            return [f for f in self.record.everything().values() if f.retired and space in (None, f.space)]
        return self.record.current(space)

    def forget(self, id_or_text: str, *, space: str | None = None) -> Forgotten:
        wanted, space = inputs.text(id_or_text, "query"), inputs.space(space)
        self.keeper.catch_up()
        facts = [*self.record.get([wanted]).values()] or self._forgetter.match(wanted, space)
        if not facts:
            raise NotFoundError("No fact matches that, so nothing was forgotten. `recuerda list` shows the ids.")
        if len(facts) > 1:
            options = "".join(f"\n  {fact.id}  {fact.text}" for fact in facts)
            raise AmbiguousError(f"Several facts match, so nothing was forgotten. Give the id of one:{options}")
        return self._forgetter.forget([facts[0].id])

    def forget_id(self, fact_id: str) -> Forgotten:
        forgotten = self._forgetter.forget([fact_id])
        if not forgotten.facts:
            raise _no_such_fact()
        return forgotten

    def change(self, fact_id: str, *, pinned: bool | None = None, private: bool | None = None) -> Saved:
        with self.keeper.exclusive():
            fact = self.record.get([fact_id]).get(fact_id)
            if fact is None or not fact.current:
                raise _no_such_fact()
            fact = replace(fact, pinned=fact.pinned if pinned is None else pinned)
            fact = replace(fact, private=fact.private if private is None else private)
            return Saved("saved", fact, layers=self._saver.commit([fact]))

    def review(self, *, keep: bool) -> list[Fact]:
        """Settle a bulk removal: put its facts back, or retire them."""
        with self.keeper.exclusive():
            held = [fact for fact in self.record.current() if fact.held]
            settled = [replace(fact, held=False, retired=None if keep else "removed") for fact in held]
            if settled:
                self._saver.commit(settled)
        return settled

    def conflicts(self, *, space: str | None = None) -> list[Conflict]:
        self._refresh()
        return self._conflicts.open(inputs.space(space))

    def settle(self, newer_id: str, *, keep: Keep) -> Saved:
        if keep not in get_args(Keep):
            raise InvalidInputError(f"keep must be one of {', '.join(get_args(Keep))}.")
        return self._conflicts.settle(newer_id, keep)

    def receive(self, message: Message, waiting: Waiting | None = None) -> Reply:
        """Secrets are redacted here, before anything is stored, logged or sent on."""
        text, subject = redact(inputs.text(message.text, "message")), redact(inputs.clean(message.subject))
        thread = message.thread and inputs.text(message.thread, "thread")
        space, at = inputs.space(message.space), min(message.at, now())
        self._saver.expire()
        return self._conversation.receive(
            replace(message, text=text, subject=subject, thread=thread, space=space, at=at), waiting
        )

    def has_stored(self, message: Message) -> bool:
        return self.record.message(message.id) is not None

    def history(self, limit: int) -> list[Message]:
        """Reading it is how the web and terminal chats get their reminders."""
        self.courier.note_timeline_read()
        return self.record.latest_messages(inputs.limit(limit))

    def health(self) -> Health:
        self.keeper.catch_up()
        return health.check(self.home, self.record, self.models, self._indexer, self.cloud, self._llm)

    def start(self) -> Jobs:
        """Start the background work, which `close` stops."""
        self._jobs = jobs = Jobs()
        self.models.start(warm=True)
        self.keeper.catch_up()
        jobs.every(1, self._maintain)
        jobs.every(1, self.courier.run, at_once=False)  # by then the channels have added their routes
        jobs.every(3600, self.courier.sweep)
        jobs.every(600, lambda: self.keeper.catch_up(thoroughly=True), at_once=False)
        jobs.every(24 * 3600, self._verify_database)
        jobs.every(300, self.models.start, at_once=False)
        jobs.every(15, self._conversation.finish_abandoned)
        if self.cloud:
            jobs.every(0.5, self.cloud.run)
        return jobs

    def close(self) -> None:
        if self._jobs and not self._jobs.stopping:
            self._jobs.stop()
        if self.cloud:
            # Best effort, for a command that ran alone; the rest stays queued for the next run.
            wait([in_background(self.cloud.send if self._jobs else self.cloud.run_if_needed)], LAST_SEND_SECONDS)
            self.cloud.close()
        self.models.close()
        self.record.database.close()

    def _refresh(self) -> None:
        self.keeper.catch_up()
        self._saver.expire()

    def _catch_up(self) -> None:
        self._refresh()
        if self._jobs is None and self.models.get():
            self._indexer.catch_up(most=500)  # there is no job to do it

    def _maintain(self) -> None:
        self._refresh()
        while self._jobs and not self._jobs.stopping and self._indexer.catch_up(most=32):
            pass
        self._saver.recheck(most=10)

    def _verify_database(self) -> None:
        with suppress(LayerError):
            self.record.database.verify()


def _no_such_fact() -> NotFoundError:
    return NotFoundError("There is no fact with that id. `recuerda list` and GET /api/facts show the ids.")
