"""The database's tables, and reads of facts and messages that still work while it is down."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from gateway.base.home import Home
from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN, redact
from gateway.store.archive import Archive
from gateway.store.embedding_versions import EmbeddingVersions
from gateway.store.graph import Activations, Links, Proposals
from gateway.store.jobs import JobCheckpoints, Outbox
from gateway.store.readings import StoredReadings
from gateway.store.recovery import Journal, RecoveryCopy
from gateway.store.reminders import Reminders
from gateway.store.sessions import Disclosures, Sessions
from gateway.store.tombstones import Tombstones
from layers.contract import LayerError
from layers.fact import Fact
from layers.markdown import MarkdownLayer
from layers.sql import Database, SqlLayer
from layers.sqlite import SqliteDatabase

log = logging.getLogger(__name__)


class Records:
    """Everything that a home or an unpacked backup holds, with one repository for each subject.

    A repository raises LayerError while the database is down. The reading methods of this class do not: they fall back
    to the Markdown, and they include what waits in the journal.
    """

    def __init__(self, home: Home, remotes: Sequence[str] = (), database: Database | None = None) -> None:
        self.home = home
        self.remotes = remotes  # the layers that are told of each change through the outbox
        self.write_problem: str | None = None
        self._database = database = database or SqliteDatabase(home.database)
        self.markdown = MarkdownLayer(home.memory, home.sync / "markdown")
        self.journal, self.tombstones, self.recovery_copy = Journal(home.journal), Tombstones(home), RecoveryCopy(home)
        self.facts, self.archive = SqlLayer(database), Archive(database, self.recovery_copy)
        self.vectors, self.embedding_versions = self.facts.vectors, EmbeddingVersions(database)
        self.readings = StoredReadings(database)
        self.reminders = Reminders(database, self.tombstones, home.reminders)
        self.outbox, self.checkpoints = Outbox(database, self.reminders.record_delivery), JobCheckpoints(database)
        self.links, self.proposals = Links(database, home.links), Proposals(database)
        self.activations = Activations(database)
        self.sessions, self.disclosures = Sessions(database), Disclosures(database)

    @property
    def generation(self) -> int:
        """Increases whenever the database may have been replaced, so that whatever was cached from it is outdated."""
        return self._database.generation

    @property
    def commits(self) -> int:
        """Increases whenever this process changes the database."""
        return self._database.commits

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits the block's writes together or not at all. Reads in the block do not see them yet."""
        with self._database.write():
            yield

    def problem(self) -> str | None:
        """Returns why the database cannot be read, or why writes are waiting in the journal, or None."""
        return self.facts.health() or (self.write_problem if self.journal else None)

    def verify(self) -> None:
        """Raises LayerError if any part of the database is damaged, or if it cannot be written."""
        self._database.verify()
        with self.transaction():
            pass

    def copy_to(self, target: Path) -> None:
        """Writes the database to one file, with no trace of deleted rows."""
        self._database.copy_to(target)

    def shrink(self, model: str | None) -> None:
        """Frees all memory but the compact indexes that a recall needs. With no model, also closes the database."""
        self.markdown.shrink()
        with suppress(LayerError):
            self.facts.drop_cache()
            self.vectors.shrink(model)
        self._database.shrink(disconnect=model is None)

    def close(self) -> None:
        self._database.close()

    def get(self, ids: Collection[str]) -> dict[str, Fact]:
        return self._facts(lambda: self.facts.get([*ids]), lambda fact: fact.id in ids)

    def fact(self, fact_id: str | None) -> Fact | None:
        return self.get([fact_id]).get(fact_id) if fact_id else None

    def everything(self) -> dict[str, Fact]:
        return self._facts(self.facts.everything, lambda _: True)

    def current(self, space: str | None = None) -> list[Fact]:
        """Returns the current facts, without the items of lists."""
        facts = self._facts(lambda: self.facts.list(space), lambda fact: fact.current and space in (None, fact.space))
        return [fact for fact in facts.values() if not fact.is_on_a_list]

    def of_kind(self, kind: str) -> list[Fact]:
        return [*self._facts(lambda: self.facts.of_kind(kind), lambda f: f.current and f.kind == kind).values()]

    def may_have_facts(self, space: str | None) -> bool:
        with suppress(LayerError):
            return self.facts.has_facts(space)
        return True

    def private(self) -> list[Fact]:
        return [*self._facts(self.facts.private, lambda fact: fact.private).values()]

    def predecessors(self, fact_id: str) -> list[Fact]:
        return [*self._facts(lambda: self.facts.predecessors(fact_id), lambda f: f.successor == fact_id).values()]

    def ancestors(self, fact_id: str, reasons: Collection[str] | None = None) -> list[Fact]:
        """Returns the facts that this one replaced, recursively. With `reasons`, follows only those retirements."""
        found: dict[str, Fact] = {}
        waiting = [fact_id]
        while waiting:
            for fact in self.predecessors(waiting.pop(0)):
                if fact.id not in (fact_id, *found) and (reasons is None or fact.retired in reasons):
                    found[fact.id] = fact
                    waiting.append(fact.id)
        return [*found.values()]

    def successors(self, fact: Fact) -> list[Fact]:
        """Returns the chain of facts that replaced this one, newest first."""
        line = {fact.id: fact}
        while (key := fact.successor) and key not in line and (found := self.fact(key)):
            fact = line[key] = found
        return [*line.values()][:0:-1]

    def message(self, message_id: str) -> Message | None:
        with suppress(LayerError):
            return self.journal.messages().get(message_id) or next(iter(self.archive.get([message_id])), None)
        return None

    def around(self, message: Message, before: int, after: int) -> list[Message]:
        """Returns the message with its neighbours in the same conversation, in order."""
        earlier, later = list[Message](), list[Message]()
        with suppress(LayerError):
            earlier, later = self.archive.around(message, before, after)
        journaled = self.journal.messages()
        return [journaled.get(each.id, each) for each in (*earlier, message, *later)]

    def latest_messages(self, limit: int, before: str = "") -> list[Message]:
        stored: list[Message] = []
        with suppress(LayerError):
            stored = self.archive.latest(limit, before)
        ids = {message.id for message in stored}
        waiting = {
            key: each for key, each in self.journal.messages().items() if key in ids or not (before or each.source_id)
        }
        return [*({message.id: message for message in stored} | waiting).values()][-limit:]

    def latest_language(self) -> str:
        """Returns the language of the last reply on any channel."""
        replies = [each for each in self.latest_messages(5) if each.speaker == "assistant"]
        return replies[-1].details.language if replies else "en"

    def last_reply(self, channel: str, thread: str) -> Message | None:
        for message in reversed(self.journal.messages().values()):
            if (message.speaker, message.channel, message.thread) == ("assistant", channel, thread):
                return message
        with suppress(LayerError):
            return self.archive.last_reply(channel, thread)
        return None

    def write(self, facts: Sequence[Fact] = (), messages: Sequence[Message] = (), erased: Sequence[str] = ()) -> bool:
        """Replays the journal and then writes to the database only. Returns False if the write fails."""
        try:
            waiting = bool(self.journal)
            alive = [each for each in self.journal.facts().values() if each.id not in self.tombstones.forgotten_ids]
            with self.recovery_copy.copying([*alive, *facts]), self._database.write(wait=not waiting):
                if waiting:
                    self._apply(alive, [*self.journal.messages().values()], ())
                self._apply(facts, messages, erased)
                self.write_problem = None
            if waiting:
                self.journal.clear()
        except (LayerError, OSError) as error:
            if str(error) != self.write_problem:
                log.warning("%s", error)
            self.write_problem = str(error)
            return False
        return True

    def _apply(self, facts: Sequence[Fact], messages: Sequence[Message], erased: Sequence[str]) -> None:
        self.facts.put(facts)
        added = self.archive.put(messages)
        changed = [message for message in messages if message not in added]
        for message in added:
            if message.speaker == "assistant" and message.details.envelope:
                self.outbox.add(message.channel, [message.id])
        if erased:
            self.facts.remove(erased)
            self.sessions.drop_failures()  # their text may repeat an erased fact
        if erased or any(FORGOTTEN in each.text + each.subject for each in changed):
            self.archive.purge()
        for remote in self.remotes:
            self.outbox.add(remote, [*(fact.id for fact in facts), *erased])

    def _facts(self, read: Callable[[], Iterable[Fact]], wanted: Callable[[Fact], bool]) -> dict[str, Fact]:
        try:
            facts = {fact.id: fact for fact in read()}
        except LayerError:
            facts = {fact.id: fact for fact in self._from_markdown(wanted)}
        forgotten = self.tombstones.forgotten_ids
        return {
            key: fact for key, fact in (facts | self.journal.facts()).items() if wanted(fact) and key not in forgotten
        }

    def _from_markdown(self, wanted: Callable[[Fact], bool]) -> list[Fact]:
        with suppress(LayerError):
            lines = [fact for fact in self.markdown.list() if wanted(fact) and not self.tombstones.is_gone(fact.id)]
            return [replace(fact, text=redact(fact.text)) for fact in lines]
        return []
