"""`Gateway`, the facade that channels and programs call. It validates input, and hands each operation to a service."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self, get_args

from gateway.app.agenda import Agenda
from gateway.app.archive import Archive
from gateway.app.household import Household
from gateway.app.lists import ListOperations
from gateway.app.members import Members
from gateway.app.upkeep import Upkeep
from gateway.app.wiring import Services
from gateway.base import inputs
from gateway.base.errors import AmbiguousError, InvalidInputError, NoSuchFactError, NotFoundError
from gateway.base.jobs import Jobs
from gateway.base.message import Message, Waiting
from gateway.base.policy import channel_names
from gateway.base.results import (
    Browsed,
    Conflict,
    Context,
    FactDetails,
    Forgotten,
    Health,
    Keep,
    Recalled,
    Reply,
    Saved,
    Scope,
)
from gateway.base.settings import Settings, load_settings
from gateway.base.translator import Translator
from gateway.coding.explainer import FAIRLY_NEAR
from gateway.core import Core
from gateway.facts.forget_targets import without_secret
from gateway.models.loader import Models
from gateway.nlp.commands import asks_why
from gateway.nlp.parsing.language import language_of
from gateway.store.databases import drop_database
from gateway.store.directory import Directory
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, OWNER, Fact, Origin

if TYPE_CHECKING:
    from gateway.ops.imports.service import Imports


class Gateway:
    """Saves, recalls and forgets facts, and answers messages, for one home folder.

    Other operations are grouped by subject, in the attributes that `__init__` lists.
    Safe to share between threads, and to open from several processes on one home.
    """

    def __init__(self, settings: Settings, models: Models | None = None, directory: Directory | None = None) -> None:
        self._core = core = Core(settings, models, directory)
        self._services = services = Services(core)
        self.settings, self.home = settings, core.home

        self.household = Household(self, core)  # leads from the owner's gateway to those of the other members
        self.upkeep = Upkeep(core)  # a member's jobs, and when they run
        self.members = Members(core)
        self.spaces = core.spaces  # those shared with other members

        self.editor = core.editor  # changes, undoes and reviews facts
        self.archive = Archive(core, services.embedder, services.reindexer)  # conversations, and their index
        self.lists = ListOperations(core)  # named lists, and the tasks
        self.reminders = services.reminders
        self.agenda = services.agenda  # events and birthdays
        self.calendar = Agenda(services)  # the same by exact dates, with the feed and the morning summary
        self.backups = services.backups  # backs up, restores and exports

        self.agents = services.coding.agents  # answers a coding agent, within its grant
        self.grants = services.coding.grants  # the agents' tokens, and what each allows
        self.rules = services.coding.rules
        self.graph = services.coding.graph  # decisions, and the links between them

        self.outbox = services.outbox  # the replies, reminders and alerts that channels send
        self.monitor = services.monitor  # collects each part's health, and runs the doctor's checks
        self.servers = core.store.claims("servers")  # how the servers of one database see each other
        self.monitor.add(self.household)
        self.alerts = services.alerts  # tells the owner of a lasting failure

    @property
    def imports(self) -> "Imports":
        """Stores what the importers read."""
        return self._services.imports

    @classmethod
    def open(cls, home: str | Path | None = None) -> Self:
        """Loads the settings, waits for the models (downloaded on first use) and starts the background jobs."""
        gateway = cls(load_settings(home))
        gateway._core.models.start(warm=True)
        gateway.wait_for_models()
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
        """Validates and saves a fact. The result says whether it was new, a duplicate or a replacement."""
        labels, moment = inputs.tags(tags), said_at and inputs.past(said_at, self.settings.zone)
        origin: Origin = "agent" if by_agent else "owner"
        draft = inputs.draft(text, kind=kind, space=inputs.space(space), origin=origin, channel=channel, said_at=moment)
        draft = replace(draft, tags=labels, pinned=pinned or "pinned" in labels, private=private or "private" in labels)
        if draft.private and self._core.store.sharing.view(draft.space):
            draft = replace(draft, space=DEFAULT_SPACE)
        with self._services.embedder.foreground.working():
            return self._core.saver.save(draft)

    def recall(
        self,
        query: str,
        *,
        space: str | None = None,
        limit: int = 10,
        scope: Scope = "all",
        for_agent: bool = False,
        deep: bool = False,
    ) -> Recalled:
        """Searches every layer under one deadline. `for_agent` leaves out what is private."""
        if scope not in get_args(Scope):
            raise InvalidInputError(f"The scope must be one of {', '.join(get_args(Scope))}.")
        query, space, limit = inputs.text(query, "query"), inputs.space(space), inputs.limit(limit)
        self._services.catch_up(for_agent=for_agent)
        with self._services.embedder.foreground.working():
            return self._core.search.recall(
                query, space, limit, scope, for_agent=for_agent, deep=deep, with_superseded=True
            )

    def context(self, *, space: str | None = None) -> Context:
        """Returns the facts that open a conversation. AGENTS.md tells agents to ask for them."""
        self._services.refresh(for_agent=True)
        return self._core.context_builder.context(inputs.space(space))

    def facts(self, *, space: str | None = None, retired: bool = False) -> list[Fact]:
        """Returns the current facts, or with `retired` the retired ones, oldest first."""
        space = inputs.space(space)
        self._services.refresh()
        if retired:
            known = self._core.store.everything().values()
            return [each for each in known if each.retired and space in (None, each.space) and not each.list_name]
        return self._core.store.current(space)

    def browse(
        self, typed: str = "", *, space: str | None = None, tag: str = "", channel: str = "", retired: bool = False
    ) -> Browsed:
        """Filters the facts as the owner types. It asks no remote layer."""
        typed = inputs.clean(typed) and inputs.text(typed, "query")
        return self._services.browser.browse(self.facts(retired=retired), typed, inputs.space(space), tag, channel)

    def why(self, id_or_text: str, *, space: str | None = None, language: str | None = None) -> FactDetails:
        """Explains a fact, given by its id or its words, or the decision that a question asks about."""
        asked, space = inputs.text(id_or_text, "query"), inputs.space(space)
        explainer = self._services.coding.explainer
        self._services.catch_up()
        try:
            subject = explainer.subject_of(asked, space) if asks_why(asked) else None
            fact = subject or self._named(asked, space)
        except (NotFoundError, AmbiguousError):
            if not (subject := explainer.subject_of(asked, space, least=FAIRLY_NEAR)):
                raise
            fact = subject
        details = self._services.browser.story(explainer.explain(fact, Translator(language or language_of(asked))))
        return replace(details, reading=self._core.readings.to_show(details.fact))

    def forget(self, id_or_text: str, *, space: str | None = None) -> Forgotten:
        """Erases a message or a fact by its id, or the one fact that the text describes."""
        if message := self._core.store.message(inputs.clean(id_or_text)):
            return _masked(self._services.forgetter.forget_message(message))
        return _masked(self._services.forgetter.forget_described(inputs.text(id_or_text, "query"), inputs.space(space)))

    def forget_id(self, fact_id: str) -> Forgotten:
        """Erases the fact with exactly this id."""
        if not (forgotten := self._services.forgetter.forget([fact_id])).facts:
            raise NoSuchFactError
        return _masked(forgotten)

    def conflicts(self, *, space: str | None = None) -> list[Conflict]:
        """Returns the pairs of facts that wait for the owner to say which is true."""
        self._services.refresh()
        return self._core.conflicts.open(inputs.space(space))

    def settle(self, newer_id: str, *, keep: Keep) -> Saved:
        """Resolves the open conflict whose newer fact has this id."""
        if keep not in get_args(Keep):
            raise InvalidInputError(f"keep must be one of {', '.join(get_args(Keep))}.")
        return self._core.conflicts.settle(newer_id, keep)

    def receive(self, message: Message, waiting: Waiting | None = None, forwarded: Message | None = None) -> Reply:
        """Handles one incoming message and returns the reply.

        `forwarded` is someone else's text that came with the message. It is archived and never acted on.
        """
        if not (message.details.has_media or forwarded):
            inputs.text(message.text, "message")
        if message.details.envelope and message.channel not in channel_names():  # nothing would send its reply
            raise InvalidInputError(f"No channel is named {message.channel!r}. Use the name of its entry point.")
        sent_at = message.at if message.at.tzinfo else inputs.moment(message.at, self.settings.zone)
        message = inputs.message(replace(message, at=sent_at))
        if forwarded:
            theirs = replace(forwarded, id=message.forwarded_id, speaker="other", answered=True)
            forwarded = inputs.message(replace(theirs, text=theirs.text[: inputs.LIMITS["message"]]))
        self._core.saver.expire()
        with self._core.timings.measuring(message.channel), self._services.embedder.foreground.working():
            return self._services.conversation.receive(message, waiting, forwarded)

    def history(self, limit: int, before: str = "") -> list[Message]:
        """Returns the latest messages. For the web and terminal chats, this call counts as delivery of reminders."""
        self._services.notifier.note_timeline_read()
        return self._core.store.latest_messages(inputs.limit(limit), before)

    def health(self) -> Health:
        """Returns the last known state of each layer, channel and model. It makes no network call."""
        self._core.store.catch_up()
        self._services.screen()
        return self.monitor.health()

    def catch_up(self) -> None:
        """Applies hand edits and queued work, so that a search that follows finds them."""
        self._services.catch_up(for_agent=True)

    def wait_for_models(self) -> None:
        """Loads the models, which are downloaded on first use."""
        self._core.models.wait()

    def pull(self) -> None:
        """Takes in what other members have changed in the shared spaces."""
        if self._core.store.is_behind:
            self._core.store.catch_up()
        if self._core.store.sharing.spaces():
            self._core.indexer.catch_up(most=32)

    def on_shared_erasure(self, listener: Callable[[], None]) -> None:
        """Has the listener called after this member erases a shared fact, once their home is unlocked."""
        sharing = self._core.store.sharing

        def if_shared() -> None:
            if sharing.has_erased:
                sharing.has_erased = False
                listener()

        self._core.store.after_erasure.append(if_shared)

    def start(self, jobs: Jobs | None = None) -> Jobs:
        """Starts the background jobs, which `close` stops."""
        self._services.start(jobs := jobs or Jobs())
        if self.members.me.is_owner:
            self.household.start(jobs)
        return jobs

    def close(self) -> None:
        """Stops the jobs, and waits briefly for what is queued for a remote layer to be sent."""
        self._services.stop_jobs()  # first, since one of them opens the members' gateways
        self.household.close()
        self._services.close()

    def delete_remote_copies(self) -> bool:
        """For a member who has left. Returns False if a remote layer is down."""
        with suppress(LayerError, OSError):
            for remote in self._core.remotes.values():
                remote.delete_everything()
            return True
        return False

    def destroy(self) -> None:
        """Closes the gateway of a member who has left, and deletes their home and their backups."""
        if self.home.member == OWNER:
            raise InvalidInputError("The owner's home is deleted only by hand.")
        self.close()
        drop_database(self.home, self.settings.database_url)
        for folder in filter(None, [self.settings.backup_folder, str(self.home.root)]):
            shutil.rmtree(folder, ignore_errors=True)

    def _named(self, wanted: str, space: str | None) -> Fact:
        """Returns the one fact that has this id or matches this description."""
        facts = [*self._core.store.get([wanted]).values()] or self._services.forgetter.matcher.named(wanted, space)
        if not facts:
            raise NotFoundError("No fact matches that. `recuerda list` shows the ids.")
        if len(facts) > 1:
            options = "".join(f"\n  {fact.id}  {fact.text}" for fact in facts)
            raise AmbiguousError(f"Several facts match. Give the id of one:{options}")
        return facts[0]


def _masked(forgotten: Forgotten) -> Forgotten:
    """Adds a wording of each private fact that can be shown."""
    private = [fact for facts in forgotten.lists.values() for fact in facts if fact.private]
    return replace(forgotten, masked={fact.id: without_secret(fact).text for fact in private})
