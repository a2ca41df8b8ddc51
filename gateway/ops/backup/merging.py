"""Adds what an export or a backup has and the home lacks. Existing data stays, and forgotten data stays gone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from gateway.base.errors import StorageError
from gateway.base.message import Message
from gateway.base.owner_zone import LearnedZone, OwnerZone
from gateway.base.results import Link
from gateway.nlp.inputs import tidy
from gateway.store.activations import Activation
from gateway.store.erasure import forgotten_among, is_forgotten, scrubbed_messages
from gateway.store.export import Item, Tombstone
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from gateway.sync.ingest import BATCH_MESSAGES, Ingester
from gateway.sync.write_coordinator import WriteCoordinator
from layers.fact import Fact, now
from layers.markdown import FileCopy, parse


@dataclass(frozen=True)
class Merger:
    store: Store
    writer: WriteCoordinator
    ingester: Ingester

    def merge(self, items: Iterable[Item], *, trusts_markdown: bool = False) -> Counter[str]:
        """Returns how many facts, messages and reminders were new.

        With `trusts_markdown`, the home's Markdown decides which facts are current.
        """
        rest, head = iter(items), list[Item]()
        for item in rest:
            if isinstance(item, Message):
                rest = chain([item], rest)
                break
            head.append(item)
        added = self._merge_head(head, trusts_markdown=trusts_markdown)
        while batch := [*islice(rest, BATCH_MESSAGES)]:
            added["messages"] += self.ingester.add([each for each in batch if isinstance(each, Message)])
            if strays := [each for each in batch if not isinstance(each, Message)]:
                added.update(self._merge_head(strays, trusts_markdown=trusts_markdown))
        # The copy has the forgotten fact's text, so messages that repeat it in other words can be found too.
        if dead := self._forgotten(head):
            with self.writer.exclusive():
                self.writer.erase_from_store([], scrubbed_messages(self.store, dead))
        return added

    def _merge_head(self, items: Sequence[Item], *, trusts_markdown: bool) -> Counter[str]:
        store, offered = self.store, [each for each in items if isinstance(each, Fact)]
        with self.writer.exclusive():
            store.tombstones.adopt({each.id: each.as_entry() for each in items if isinstance(each, Tombstone)})
            present, is_unused = store.everything(), store.markdown.is_unused()
            files: Sequence[FileCopy] = [each for each in items if isinstance(each, FileCopy)]
            dead = {each.id for each in self._forgotten(items)}
            alive = [self._with_retirement(each) for each in offered if each.id not in dead]
            # If the home already has facts, the new ones are compared with them by meaning later.
            new = [replace(each, unchecked=each.unchecked or not is_unused) for each in alive if each.id not in present]
            if trusts_markdown:
                files = store.markdown.lost_among(files)
                lost = {line.id or line.text for file in files for line in parse(file.text)}
                new = [each for each in new if each.retired or is_unused or lost & {each.id, each.text}]
            known = [(present[each.id], each) for each in alive if each.id in present]
            sourced = [replace(ours, sources=its.sources) for ours, its in known if {*its.sources} - {*ours.sources}]
            if not store.write([*new, *sourced]):
                raise StorageError(f"Nothing more can be put back. {store.write_problem}")
            store.tombstones.note_retirements(new)
            if changed := [
                fact for ours, its in known if not trusts_markdown and (fact := _updated_from(ours, its)) != ours
            ]:
                self.writer.commit(changed)
            prose = self._put_back(files, offered)
            reminders = self._missing([each for each in items if isinstance(each, Reminder)])
            store.reminders.put(reminders)
            for zone in (each for each in items if isinstance(each, LearnedZone)):
                OwnerZone(store.home.root).adopt(zone)
        self.writer.catch_up(thoroughly=True, timeout=60)
        store.links.put_back([each for each in items if isinstance(each, Link)])  # now that their facts are there
        store.activations.put([each for each in items if isinstance(each, Activation)])
        return Counter(facts=len(new), reminders=len(reminders), prose=prose)

    def _forgotten(self, items: Sequence[Item]) -> list[Fact]:
        known_then = {each.id for each in items if isinstance(each, Tombstone)}
        return forgotten_among(self.store, (each for each in items if isinstance(each, Fact)), known_then)

    def _with_retirement(self, fact: Fact) -> Fact:
        """Applies any retirement recorded since the copy was made."""
        return replace(self.store.tombstones.corrected(fact), text=tidy(fact.text))

    def _put_back(self, files: Sequence[FileCopy], offered: Sequence[Fact]) -> int:
        if not files:
            return 0
        tombstones, facts = self.store.tombstones, {fact.id: fact for fact in self.store.current()}
        current = {(fact.text, fact.space) for fact in facts.values()}
        ended = {(fact.text, fact.space) for fact in offered} - current
        elsewhere = {fact.id for fact in self.store.markdown.list()}

        def is_dead(line_id: str, text: str, space: str) -> bool:
            is_outdated = line_id in facts and facts[line_id].text != text
            if tombstones.is_gone(line_id) or line_id in elsewhere or is_outdated:
                return True
            is_forgotten = any(entry["space"] == space for _, entry in tombstones.forgotten_in(text))
            return (text, space) not in current and ((text, space) in ended or is_forgotten)

        return self.store.markdown.put_back(files, is_dead)

    def _missing(self, reminders: Sequence[Reminder]) -> list[Reminder]:
        """Returns the reminders to restore. A one-off reminder that is past due was probably sent, and is skipped."""
        present, missing = {each.id for each in self.store.reminders.everything()}, []
        for each in reminders:
            is_coming = each.due and (each.due > now() or each.schedule.repeat)
            is_new = each.id not in present and not self.store.tombstones.is_gone(each.id)
            if is_coming and is_new and not is_forgotten(self.store, each):
                missing.append(each)
        return missing


def _updated_from(ours: Fact, theirs: Fact) -> Fact:
    """Updates our fact from the copy, which may be newer. Never revives a fact or makes one public."""
    fact = replace(theirs, sources=ours.sources) if theirs.said_at > ours.said_at and ours.current else ours
    if theirs.retired and ours.current and ours.last_said <= theirs.last_said:
        fact = replace(fact, retired=theirs.retired, successor=theirs.successor)
    return replace(fact, private=ours.private or theirs.private)
