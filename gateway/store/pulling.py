"""Compares a home with the log of shared facts, and says what the home must take in, forget or drop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from gateway.base.members import SharedSpace
from gateway.nlp.events.timing import read_exact
from gateway.nlp.parsing.third_person import in_third_person
from gateway.store.directory import Entries
from gateway.store.publishing import ERASED, Publisher
from gateway.store.records import Records
from gateway.store.recovery import FACT
from gateway.store.sharing import Entry, Sharing, Version
from layers.fact import DEFAULT_SPACE, LONGEST_FACT, OWNER, Fact
from layers.stamp import as_tag

Snapshot = tuple[Version, Entries]  # with the whole log
_NEVER: Snapshot = Version(None, []), {}


class Change(NamedTuple):
    """What another member did to a shared fact."""

    before: Fact | None
    after: Fact | None  # None if it was forgotten
    by: str  # their name


@dataclass
class Incoming:
    """What a home must do to agree with the log."""

    put: list[Fact] = field(default_factory=list)
    forgotten: list[Fact] = field(default_factory=list)
    forgotten_ids: list[str] = field(default_factory=list)  # of facts that only this home's backups may have
    dropped: list[Fact] = field(default_factory=list)  # the member may no longer read them
    changes: list[Change] = field(default_factory=list)
    new_spaces: list[str] = field(default_factory=list)
    adopted: list[Fact] = field(default_factory=list)  # the member's own, published because their space became shared
    as_of: Snapshot = _NEVER


class Puller:
    """Call `pull` only while holding the home's lock."""

    def __init__(self, sharing: Sharing, records: Records, publisher: Publisher) -> None:
        self._sharing, self._records, self._publisher = sharing, records, publisher
        self._directory, self._log, self._me = sharing.directory, sharing.directory.log, sharing.member_id
        self._pulled = _NEVER

    @property
    def is_behind(self) -> bool:
        if not self._directory.exists:
            return False
        version = self._sharing.version()
        if self._directory.problem:  # what is saved meanwhile is not published
            self.compare_in_full()
            return False
        return version != self._pulled[0]

    def compare_in_full(self) -> None:
        """Makes the next pull look at every shared fact, since the home may have changed in some other way."""
        self._pulled = _NEVER

    def pull(self) -> Incoming:
        """Compares the home with the log. Call `record_pull` once the result has been applied."""
        incoming = Incoming(new_spaces=self._name_new_spaces())
        version, spaces = self._sharing.version(), self._sharing.spaces()
        has_lost_entries = not self._pulled[1].keys() <= self._log.read().keys()
        is_full = version.access != self._pulled[0].access or has_lost_entries
        if is_full and version.access:
            self._compare_unlisted(spaces, incoming)
        log, seen = self._log.read(), {} if is_full else self._pulled[1]
        changed = {key: entry for key, entry in log.items() if entry != seen.get(key)}
        ours, names = self._records.get(changed.keys()), {each.id: name for name, each in spaces.items()}
        for key, entry in changed.items():
            self._compare(key, entry, ours.get(key), names.get(entry["space"]), incoming)
        incoming.as_of = version, log
        return incoming

    def record_pull(self, incoming: Incoming) -> None:
        self._pulled = incoming.as_of

    def _compare(self, key: str, entry: Entry, ours: Fact | None, space: str | None, incoming: Incoming) -> None:
        is_mine, theirs = entry["author"] == self._me, None
        if ours and ours.person == OWNER and not is_mine and ours.space != space:
            return  # a fact of the member's own with the same id: some ids are made from the text
        if entry.get("gone") in ERASED:
            if ours and entry["gone"] == "retracted":  # the member's own messages may say the same, and are left alone
                incoming.forgotten_ids.append(key)
                incoming.dropped.append(ours)
                return
            if ours:
                incoming.forgotten += [ours, *self._unlisted_history(ours)]
            elif self._records.tombstones.retirement(key) and key not in self._records.tombstones.forgotten_ids:
                incoming.forgotten_ids.append(key)
        elif not (space and "fact" in entry):
            if ours and not is_mine:
                incoming.dropped += [ours, *(old for old in self._unlisted_history(ours) if old.person != OWNER)]
            elif ours and ours.space == space and ours.is_shareable:  # the home missed its own withdrawal
                incoming.put.append(replace(ours, space=DEFAULT_SPACE))
            return  # a member keeps their own words
        elif key in self._records.tombstones.forgotten_ids:  # it was forgotten here while the member had no access
            return
        elif (theirs := self._copy_of(key, entry, space, ours)) != ours:
            incoming.put.append(theirs)
        if theirs != ours and space and entry["changed_by"] != self._me:
            incoming.changes.append(Change(ours, theirs, self._sharing.name_of(entry["changed_by"])))

    def _unlisted_history(self, fact: Fact) -> list[Fact]:
        """Returns the earlier versions that the log lacks. The entries of the others say what becomes of them."""
        log = self._log.read()
        return [old for old in self._records.ancestors(fact.id) if old.space == fact.space and old.id not in log]

    def _copy_of(self, key: str, entry: Entry, space: str, ours: Fact | None) -> Fact:
        """Returns the fact as this home keeps it. Another member's "I" and "my" are replaced by their name."""
        fact = FACT.validate_python(entry["fact"] | {"id": key, "space": space})
        if entry["author"] != self._me:
            name = self._sharing.name_of(entry["author"]) or entry["by"]
            said = (read_exact(fact.text) or [fact.text])[0]  # an event's exact time must stay at the end
            text = in_third_person(said, name) + fact.text[len(said) :]
            fact = replace(fact, person=name, text=text if len(text) <= LONGEST_FACT else fact.text)
        if not ours:
            return fact
        private = fact.private or (ours.private and not self._sharing.may_write(space))
        return replace(fact, sources=ours.sources, held=ours.held, unchecked=ours.unchecked, private=private)

    def _compare_unlisted(self, spaces: Mapping[str, SharedSpace], incoming: Incoming) -> None:
        """Publishes the member's facts that are in a shared space and not in the log. A reader's become personal.

        One that the member kept from a space that they left gets a new id, since that space has the old one.
        Other members' facts are dropped from a space that the member has left, even if the log has lost them.
        """
        log, known = self._log.read(), self._directory.read().spaces.values()
        facts, may_write = self._records.everything().values(), self._sharing.may_write
        left = {each.local_names.get(self._me) for each in known} - spaces.keys()
        incoming.dropped += [
            each for each in facts if each.space in left and each.person != OWNER and each.id not in log
        ]
        own = [each for each in facts if each.space in spaces and each.person == OWNER and each.current]
        unpublished = [each for each in own if each.is_shareable and not _is_listed(each, log, spaces)]
        for old in (each for each in own if each.is_shareable and self._sharing.is_also_elsewhere(each)):
            unpublished.append(new := replace(old, id=self._records.tombstones.id_from(f"{old.id} {old.space}")))
            incoming.put += [new, replace(old, retired="duplicate", successor=new.id)]
        self._publisher.publish_missing(unpublished)
        incoming.adopted += [each for each in unpublished if may_write(each.space)]
        incoming.put += [replace(each, space=DEFAULT_SPACE) for each in unpublished if not may_write(each.space)]

    def _name_new_spaces(self) -> list[str]:
        """Names the spaces that were just shared with the member. One of their own is never shared by its name."""
        if not any(map(self._is_unnamed, self._directory.read().spaces.values())):
            return []
        log, named, facts = self._log.read(), list[str](), self._records.everything().values()
        with self._directory.editing() as contents:
            for space in filter(self._is_unnamed, [*contents.spaces.values()]):
                taken = {*self._sharing.spaces(), *named}
                taken |= {each.space for each in facts if log.get(each.id, {}).get("space") != space.id}
                options = _names_for(space, self._sharing.name_of(space.creator))
                named.append(next(each for each in options if each not in taken))
                space.local_names[self._me] = named[-1]
        return named

    def _is_unnamed(self, space: SharedSpace) -> bool:
        return self._me in space.members and self._me not in space.local_names


def _is_listed(fact: Fact, log: Entries, spaces: Mapping[str, SharedSpace]) -> bool:
    """A fact that was withdrawn from one space may still be shared in another."""
    entry = log.get(fact.id)
    return bool(entry and (entry.get("gone") != "withdrawn" or entry["space"] == spaces[fact.space].id))


def _names_for(space: SharedSpace, creator: str) -> Iterable[str]:
    yield from (space.name, f"{space.name[:40]}-{as_tag(creator)[:20]}".rstrip("-"))
    yield from (f"{space.name[:40]}-{number}" for number in count(2))
