"""The `Store`: locks, writes to both local layers, erasure, and repair of a layer that missed a write."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace

from gateway.base.errors import StorageError
from gateway.base.home import Home
from gateway.base.inputs import tidy
from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN
from gateway.base.results import Report
from gateway.store.databases import open_database
from gateway.store.directory import Directory
from gateway.store.erasure import (
    reminders_repeating,
    replies_about,
    replies_quoting,
    revealing_wordings,
    scrubbed_messages,
)
from gateway.store.file_merge import FileMerger
from gateway.store.locks import POLL_SECONDS, Claims, Locks
from gateway.store.publishing import Publisher
from gateway.store.pulling import Incoming, Puller
from gateway.store.records import Records
from gateway.store.sent_reminders import SentReminders, without_their_text
from gateway.store.shared_links import SharedLinks
from gateway.store.sharing import Sharing
from layers.contract import LayerError
from layers.fact import PROSE_PREFIX, Fact
from layers.keyed_log import KeyedLog
from layers.markdown import UnmergedEditError
from layers.stamp import write_stamp
from layers.threads import in_background

log = logging.getLogger(__name__)

LOCK_SECONDS, PULL_SECONDS = 60, 5

_LAST_BACKED_UP = "last message backed up"


class Store(Records):
    """A home's local storage. It is safe to share between threads, and to open from several processes.

    Each method that writes takes the write lock itself. Use `lock` around a read and the write that depends on it.
    """

    def __init__(
        self, home: Home, remotes: Sequence[str] = (), directory: Directory | None = None, database_url: str = ""
    ) -> None:
        super().__init__(home, remotes, open_database(home, database_url))
        self.sharing = Sharing(directory or Directory(home.household), self)
        self._publisher = Publisher(self.sharing, self)
        self._puller = Puller(self.sharing, self, self._publisher)
        self.zones = self.sharing.zones
        self.sent_reminders = SentReminders(self.sharing, self)
        self.shared_links = SharedLinks(self.sharing, self)
        self.after_pull: list[Callable[[Incoming], None]] = []  # called with what other members have changed
        self.after_commit: list[Callable[[Sequence[Fact]], None]] = []  # called while the write lock is held
        self.changes = 0  # goes up whenever this process may have changed a fact
        self.repairs = 0  # each repair may have added facts that have no vector yet
        self.after_erasure: list[Callable[[], None]] = []  # called once the write lock has been released
        self._locks = Locks(home.sync, self._database)
        self._states: dict[str, KeyedLog] = {}
        self._behind = True  # a layer may have missed something
        self._has_erased = False
        self._repaired_generation = 0

    @contextmanager
    def lock(self, timeout: float = LOCK_SECONDS) -> Iterator[None]:
        """Takes the write lock, and first repairs the layers if they differ. Take it before a `transaction`."""
        with self._locks.write(timeout) as is_outermost:
            if is_outermost and self._needs_repair():
                self._repair()
            if is_outermost:
                self._pull()
                self._exchange_reminders()
            yield
            if is_outermost:
                self._exchange_reminders()
            if has_erased := is_outermost and self._has_erased:
                self._has_erased = False
        for listener in self.after_erasure if has_erased else ():
            listener()

    @contextmanager
    def lock_space(self, space: str) -> Iterator[None]:
        """Like `lock`. If the space is shared, no other member can change it meanwhile."""
        with self.lock(), self.sharing.directory.lock() if space in self.sharing.spaces() else nullcontext():
            self._pull()
            yield

    @property
    def is_behind(self) -> bool:
        """Whether the home has something to take from the other members, or to give them."""
        return self._puller.is_behind or self.sent_reminders.is_behind or self.zones.is_behind

    def lock_in_turn(self) -> AbstractContextManager[None]:
        """Like `lock`, after a short pause. For long loops, which would otherwise starve other processes."""
        time.sleep(3 * POLL_SECONDS)
        return self.lock()

    def job_lock(self, name: str, timeout: float = 0) -> AbstractContextManager[object]:
        """Lets one thread in all processes run a job. Raises TimeoutError after `timeout` seconds; -1 waits forever."""
        return self._locks.job(name, timeout)

    def claims(self, kind: str) -> Claims:
        return Claims(self._database, kind)

    def state(self, name: str) -> KeyedLog:
        """Returns a small durable dictionary that works while the database is down. It must hold no private text."""
        return self._states.setdefault(name, KeyedLog(self.home.sync / f"{name}.jsonl"))

    def catch_up(self, *, thoroughly: bool = False, timeout: float = 0.1) -> None:
        """Applies hand edits, missed writes and other members' changes. Gives up if the lock is held past `timeout`."""
        self._behind |= thoroughly
        if (must_pull := self.is_behind) or self._needs_repair():
            with suppress(StorageError), self.lock(max(timeout, PULL_SECONDS * must_pull)):
                pass

    def commit(self, facts: Sequence[Fact]) -> Report:
        """Writes the facts to both local layers in parallel. Returns only once one of them holds the facts durably."""
        with self.lock():
            report = self._commit(self._publisher.publish(facts))
            if self.sharing.directory.exists and any(map(self.sharing.is_also_elsewhere, facts)):
                self._puller.compare_in_full()
                self._pull()
            for listener in self.after_commit:
                listener(facts)
            return report

    def latest_language(self) -> str:
        return self.sharing.member.language or super().latest_language()

    def write_messages(self, messages: Sequence[Message]) -> None:
        """Stores messages durably: in the journal, if the database is down."""
        try:
            with self.lock():
                if not self.write(messages=messages):
                    self.journal.add((), messages)
        except OSError as error:
            raise StorageError(
                f"The message could not be stored ({error.strerror}). Free some disk space and send it again."
            ) from error

    def update_message(self, key: str, change: Callable[[Message], Message], timeout: float = LOCK_SECONDS) -> None:
        """Atomically replaces the message with this id, if there is one, by `change(message)`."""
        with self.lock(timeout):
            if message := self.message(key):
                self.write_messages([change(message)])

    def erase(self, facts: Sequence[Fact]) -> Report:
        """Erases facts, and scrubs the messages and reminders that reveal them."""
        with self._erasing():
            self._publisher.publish_erasure(facts)
            return self._forget(facts)

    def retract(self, fact: Fact) -> Report:
        """Erases an entry that an agent withdraws. Only the gateway's own replies that repeat it are scrubbed."""
        with self._erasing():
            self._publisher.publish_erasure([fact], "retracted")
            with _or_nothing_forgotten():
                self.tombstones.forget_ids([fact.id])
            return self._erase_facts([fact], scrubbed_messages(self, [fact]))

    def erase_messages(self, messages: Sequence[Message]) -> Report:
        """Blanks messages, and the replies that quote them."""
        ids = [message.id for message in messages]
        blanked = [replace(message, text=FORGOTTEN, subject="") for message in messages]
        with self._erasing():
            with _or_nothing_forgotten():
                self.tombstones.forget_ids(ids)
            return {"sqlite": "ok" if self._erase_rows([], [*blanked, *replies_quoting(self, ids)]) else "queued"}

    def scrub_messages(self, scrubbed: Sequence[Message]) -> None:
        """Stores messages from which something was taken out, and leaves no trace of their earlier text."""
        with self._erasing():
            self._erase_rows([], scrubbed)

    @contextmanager
    def backing_up(self) -> Iterator[None]:
        """Wraps the making of a backup. If it succeeds, the recovery copy drops what the backup now holds."""
        with self.lock(), self.transaction():  # so that no write is in progress
            end, last_message = self.recovery_copy.end(), self.archive.last_number()
        yield
        self.checkpoints.put(_LAST_BACKED_UP, str(last_message))
        self.recovery_copy.drop_until(end)

    def refill_recovery_copy(self) -> bool:
        """Fills any gap that a full disk or a kill left in the recovery copy. Returns whether it is now complete."""
        copy = self.recovery_copy
        if copy.is_complete:
            return True
        with self.lock(), self.transaction():
            messages = self.archive.everything(after=int(self.checkpoints.get(_LAST_BACKED_UP) or 0))
            return copy.is_complete or copy.refill([*self.everything().values()], messages)

    def compact(self) -> bool:
        """Rewrites the database and the recovery copy without deleted text. False if it must be tried again later."""
        if not self._database.can_compact():
            return False
        with self.lock():
            self.recovery_copy.compact()
            return self._database.compact()

    @contextmanager
    def _erasing(self) -> Iterator[None]:
        """Wraps an erasure. Its first write is the tombstone, so that a layer that is down is cleaned on its return."""
        with self.lock():
            yield
            self._has_erased = True

    def _commit(self, facts: Sequence[Fact]) -> Report:
        writing = in_background(lambda: self.markdown.put(facts))
        in_database = self.write(facts)
        problem = writing.exception()
        if problem and not isinstance(problem, LayerError):
            raise problem
        is_busy = isinstance(problem, UnmergedEditError)
        if not in_database:
            journaled = (problem is None or is_busy) and self._journal(facts)
            if problem and not journaled:
                raise StorageError(f"Nothing was saved. {str(self.write_problem).rstrip('.')}. {problem}")
        self.changes += 1
        self.tombstones.record_retirements(facts)
        self._behind |= bool(problem) or not in_database
        in_markdown = self._repair() if is_busy else problem is None
        return {"sqlite": "ok" if in_database else "failed", "markdown": "ok" if in_markdown else "failed"}

    def _pull(self) -> None:
        """Applies what has changed in the shared spaces. After a failure, the next use of the lock tries again."""
        if not self._puller.is_behind:
            return
        with suppress(StorageError, OSError):
            incoming = self._puller.pull()
            self.tombstones.forget_ids(incoming.forgotten_ids)
            if incoming.forgotten:
                self._forget(incoming.forgotten)
            if incoming.dropped:  # they count as removed and not as forgotten, since they may be shared again
                self.tombstones.record_removals(dict.fromkeys((fact.id for fact in incoming.dropped), True))
                self._erase_facts(incoming.dropped, replies_about(self, incoming.dropped))
            if incoming.put:
                self._commit(incoming.put)
                self.repairs += 1
            self._has_erased |= bool(incoming.forgotten or incoming.dropped)
            self.shared_links.sync()
            self._puller.record_pull(incoming)
            for listener in self.after_pull:
                listener(incoming)

    def _exchange_reminders(self) -> None:
        """After a failure, the next use of the lock tries again."""
        with suppress(LayerError, StorageError, OSError):
            if self.zones.is_behind:
                self.zones.publish()
            if self.sent_reminders.is_behind and (erased := self.sent_reminders.exchange()):
                self.scrub_messages(without_their_text(self, erased))

    def _forget(self, facts: Sequence[Fact]) -> Report:
        messages = scrubbed_messages(self, facts)
        with _or_nothing_forgotten():
            self.tombstones.forget(facts, revealing_wordings(self, facts, messages))
        return self._erase_facts(facts, messages)

    def _erase_facts(self, facts: Sequence[Fact], scrubbed: Sequence[Message]) -> Report:
        in_database = self._erase_rows(facts, scrubbed)
        self.changes += 1
        try:
            self.markdown.remove([fact.id for fact in facts])
            for note in (fact for fact in facts if fact.id.startswith(PROSE_PREFIX)):
                self.markdown.remove_prose(note.space, note.text)
            in_markdown = True
        except LayerError:
            in_markdown = self._repair()
        self._behind |= not in_database
        return {"sqlite": "ok" if in_database else "queued", "markdown": "ok" if in_markdown else "queued"}

    def _erase_rows(self, facts: Sequence[Fact], scrubbed: Sequence[Message]) -> bool:
        """Deletes the facts and stores the scrubbed messages. Returns whether the database is now clean."""
        ids, is_clean = [fact.id for fact in facts], False
        self.tombstones.record_erasure()
        self.recovery_copy.remove_facts(ids)
        with suppress(OSError):
            self.reminders.erase(reminders_repeating(self, facts))
        with suppress(LayerError, OSError):
            if self.write(messages=scrubbed, erased=ids):
                self.journal.clear()  # it may hold only a partial line, written on a full disk
                is_clean = self._database.shred(wait=True)
            else:
                self.journal.add((), scrubbed)
                self.journal.purge(ids)
        self._behind |= not is_clean
        return is_clean

    def _needs_repair(self) -> bool:
        if self.facts.health() is None and self._repaired_generation != self.generation:
            return True
        with suppress(LayerError), self.markdown.pages() as pages:
            if any(page.unmerged for page in pages):
                return True
        return self._behind or bool(self.journal)

    def _repair(self) -> bool:
        """Repairs the database and merges the files. Returns whether the Markdown now agrees with the database."""
        in_database = self._repair_database()
        in_markdown = False
        for _ in range(3):  # the owner may save again while we merge
            try:
                self._merge_files(database_is_healthy=self.facts.health() is None)
                in_markdown = True
            except UnmergedEditError:
                continue
            except (LayerError, StorageError) as error:
                if not self._behind:
                    log.warning("%s", error)
            break
        with suppress(LayerError):
            self.links.catch_up()
        self._behind = not (in_database and in_markdown)
        self._puller.compare_in_full()
        self.repairs, self.changes = self.repairs + 1, self.changes + 1
        return in_markdown

    def _repair_database(self) -> bool:
        """Replays the journal and completes interrupted erasures. Returns whether nothing is left to do."""
        try:
            if self.journal and not self.write():
                return False
            self.reminders.catch_up()
            unerased = self.facts.get([*self.tombstones.forgotten_ids])
            self._repaired_generation = self.generation
            if unerased:
                return self._erase_rows(unerased, scrubbed_messages(self, unerased))
            return self._database.shred(wait=False)
        except LayerError:
            return False

    def _merge_files(self, *, database_is_healthy: bool) -> None:
        with self.markdown.pages() as pages:
            known = self.everything()
            merge = FileMerger(pages, known, self.tombstones, self.sharing).run()
            try:
                merge.facts = self._publisher.publish_hand_edits(merge.facts, known)
                if merge.facts and not self.write(merge.facts):
                    self._behind = True
                    if not self._journal(merge.facts):
                        raise LayerError("Hand edits cannot be taken in until there is free disk space.")
                self.tombstones.record_retirements(merge.facts)
                self.tombstones.record_removals(dict.fromkeys(merge.removed_unread, True))
                for page in merge.cut_short:
                    page.set_aside()
                for page, line in merge.dead:
                    page.drop(line)
                for page in pages:
                    page.accept(merge.touched, keep_missing=() if database_is_healthy else merge.undecided)
                lines = {line.id: page.fact(line) for page in pages for line in page.items}
                known |= {fact.id: fact for fact in merge.facts}
                self.markdown.settle([f for f in known.values() if f.current and not _agrees(lines.get(f.id), f)])
            except (LayerError, OSError, StorageError):
                self.markdown.reload()
                raise

    def _journal(self, facts: Sequence[Fact]) -> bool:
        try:
            self.journal.add(facts, ())
        except OSError:
            return False
        return True


def _agrees(line: Fact | None, fact: Fact) -> bool:
    if line is None or (write_stamp(line), line.space) != (write_stamp(fact), fact.space):
        return False
    return line.text == fact.text or tidy(line.text) == fact.text


@contextmanager
def _or_nothing_forgotten() -> Iterator[None]:
    """Wraps the writing of a tombstone. Once that is done, the rest of an erasure is retried until it succeeds."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"Nothing was forgotten ({error.strerror}). Free some disk space and retry.") from error
