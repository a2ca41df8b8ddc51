"""Writes what a member changes in a shared space to the log, and refuses what they may not change.

An id keeps its text and its author. A new wording, even one typed into a file, is a new fact.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Literal

from gateway.base.errors import NoSuchFactError, NoSuchSpaceError, StorageError
from gateway.base.members import SharedSpace
from gateway.store.records import Records
from gateway.store.recovery import FACT
from gateway.store.sharing import Entry, Sharing
from layers.fact import DEFAULT_SPACE, OWNER, Fact, new_id, now

ERASED = ("forgotten", "retracted")

_OF_ONE_HOME = ("id", "space", "person", "sources", "held", "unchecked")
_SHARED_FIELDS = {each.name for each in fields(Fact) if each.name not in _OF_ONE_HOME}

Spaces = Mapping[str, SharedSpace]


class Publisher:
    """Call its methods only while holding the home's lock, and before the home is changed."""

    def __init__(self, sharing: Sharing, records: Records) -> None:
        self._sharing, self._records = sharing, records
        self._directory, self._log, self._me = sharing.directory, sharing.directory.log, sharing.member_id

    def publish(self, facts: Sequence[Fact]) -> list[Fact]:
        """Publishes what is about to be stored, and returns the facts to store. Raises if the member may not."""
        if not self._directory.exists:
            return [*facts]
        self._check_directory(facts)
        before = self._records.get([fact.id for fact in facts])
        with self._locked_if_shared(facts, before) as spaces:
            refused = [fact for fact in facts if self._is_refused(fact, before.get(fact.id), spaces)]
            if any(fact.id in before for fact in refused) or self._late_wordings(facts, spaces):
                raise NoSuchFactError
            if refused:
                raise NoSuchSpaceError(refused[0].space)
            return self._publish(facts, before, spaces)

    def publish_hand_edits(self, facts: Sequence[Fact], known: Mapping[str, Fact]) -> list[Fact]:
        """Like `publish`, but a refused edit is kept as a personal fact, and the next pull restores the line."""
        if not self._directory.exists:
            return [*facts]
        # What an older database has missed is no change by the member.
        before = {fact.id: self._records.tombstones.corrected(known[fact.id]) for fact in facts if fact.id in known}
        with self._locked_if_shared(facts, before) as spaces:
            allowed, kept, late = list[Fact](), list[Fact](), self._late_wordings(facts, spaces)
            for fact in facts:
                old = before.get(fact.id)
                if fact.id in late:
                    kept.append(replace(fact, space=DEFAULT_SPACE))
                elif self._is_refused(fact, old, spaces):
                    kept.append(fact)
                    if old and fact.current and fact.space != old.space:
                        space = DEFAULT_SPACE if fact.space in spaces else fact.space
                        kept.append(replace(fact, id=new_id(), space=space, person=OWNER))
                elif old and fact.space != old.space and self._sharing.entry_of(old):
                    history = [each for each in self._records.ancestors(old.id) if each.space == old.space]
                    before |= (own := {each.id: each for each in history if each.person == OWNER})
                    allowed += [fact, *(replace(each, space=DEFAULT_SPACE) for each in own.values())]
                else:
                    (allowed if old or fact.person == OWNER else kept).append(fact)
            return [*self._publish(allowed, before, spaces), *kept]

    def publish_missing(self, facts: Sequence[Fact]) -> None:
        """Publishes stored facts that the log lacks, in the spaces where the member writes."""
        with self._locked_if_shared(facts, {}) as spaces:
            self._publish(facts, {}, spaces)

    def publish_erasure(self, facts: Sequence[Fact], why: Literal["forgotten", "retracted"] = "forgotten") -> None:
        """Takes the facts' text out of the log, so that every home erases them. Raises if the member may not."""
        if not self._directory.exists:
            return
        self._check_directory(facts)
        with self._directory.lock():
            log, spaces, shared = self._log.read(), self._sharing.spaces(), dict[Fact, Entry]()
            for fact in facts:
                entry = log.get(fact.id, {})
                is_withdrawn = entry.get("gone") == "withdrawn" and entry["author"] == self._me
                if is_withdrawn or self._sharing.entry_of(fact):  # the others' backups may have a withdrawn one
                    shared[fact] = entry
                elif not entry and fact.space in spaces and self._may_be_in_other_homes(fact):
                    shared[fact] = {"space": spaces[fact.space].id, "author": ""}
            if not all(self._sharing.may_write(fact.space) for fact in shared if "gone" not in shared[fact]):
                raise NoSuchFactError
            self._write({fact.id: self._gone(entry, why) for fact, entry in shared.items()})

    def _may_be_in_other_homes(self, fact: Fact) -> bool:
        """For a fact with no entry. A log that was lost is filled again only with its authors' current facts."""
        return fact.person != OWNER or (not fact.current and fact.is_shareable and self._sharing.may_write(fact.space))

    def _check_directory(self, facts: Sequence[Fact]) -> None:
        """Without the directory a change would not be published, and a later pull would undo it."""
        self._directory.read()
        if self._directory.problem and any("fact" in self._log.read().get(fact.id, {}) for fact in facts):
            raise StorageError(f"The shared fact was not changed. {self._directory.problem}")

    @contextmanager
    def _locked_if_shared(self, facts: Sequence[Fact], before: Mapping[str, Fact]) -> Iterator[Spaces]:
        """Yields the member's spaces, which cannot change meanwhile, or none if the facts have no part in them."""
        if self._sharing.spaces().keys().isdisjoint(fact.space for fact in (*facts, *before.values())):
            yield {}
        else:
            with self._directory.lock():
                yield self._sharing.spaces()

    def _late_wordings(self, facts: Sequence[Fact], spaces: Spaces) -> set[str | None]:
        """Returns the ids of the new wordings of facts that were forgotten or withdrawn since the last pull."""
        edited = [fact for fact in facts if fact.retired == "edited" and fact.space in spaces]
        return {fact.successor for fact in edited if self._has_left(fact)} & {each.id for each in facts if each.current}

    def _has_left(self, fact: Fact) -> bool:
        entry = self._log.read().get(fact.id)
        if not entry or self._sharing.entry_of(fact):
            return False
        was_withdrawn = "gone" in entry and entry["author"] == self._me and fact.is_shareable
        return fact.person != OWNER or entry.get("gone") in ERASED or was_withdrawn

    def _is_refused(self, fact: Fact, before: Fact | None, spaces: Spaces) -> bool:
        if not spaces:
            return False
        may_write = self._sharing.may_write(fact.space)
        if not (before and (entry := self._sharing.entry_of(before))):
            return fact.current and fact.is_shareable and not (may_write or self._sharing.entry_of(fact))
        if fact.space != before.space:
            return entry["author"] != self._me or not may_write
        is_withdrawn = entry["author"] == self._me and not fact.is_shareable
        return not (may_write or is_withdrawn or _is_routine(before, fact))

    def _publish(self, facts: Sequence[Fact], before: Mapping[str, Fact], spaces: Spaces) -> list[Fact]:
        entries = {f.id: e for f in facts if spaces and (e := self._entry_for(f, before.get(f.id), spaces))}
        self._keep_zones(facts, entries)
        self._write(entries)
        is_mine = {key for key, entry in entries.items() if entry["author"] == self._me}
        return [replace(fact, person=OWNER) if fact.id in is_mine else fact for fact in facts]

    def _keep_zones(self, facts: Sequence[Fact], entries: dict[str, Entry]) -> None:
        """An edited text keeps its zone, so that rewording an event does not move it."""
        earlier = {fact.successor: fact.id for fact in facts if fact.retired == "edited"}
        for key, entry in entries.items():
            old = self._log.read().get(key) or self._log.read().get(earlier.get(key, ""), {})
            if "fact" in entry and "fact" in old:
                is_same_author = old["author"] == entry["author"]
                entry["zone"] = old.get("zone", "") if is_same_author else str(self._sharing.zones.of_entry(old))

    def _entry_for(self, fact: Fact, before: Fact | None, spaces: Spaces) -> Entry | None:
        """Returns the fact's new entry, or None if the log stays as it is."""
        entry, space, values = self._log.read().get(fact.id, {}), spaces.get(fact.space), _values(fact)
        is_mine, may_write = entry.get("author", self._me) == self._me, self._sharing.may_write(fact.space)
        if "fact" not in entry:
            is_wanted = is_mine and may_write and fact.current and fact.is_shareable
            return self._own(space, values) if space and is_wanted and entry.get("gone") not in ERASED else None
        if not (before and self._sharing.entry_of(before)):
            return None
        if is_mine and fact != before and not (space and fact.is_shareable):
            return self._gone(entry, "withdrawn")
        # Only what this member changed is applied, since the entry may be newer than their copy.
        changed = {name for name, value in _values(before).items() if values[name] != value}
        changed = changed if may_write else changed & {"retired"}
        if not space or (not changed and space.id == entry["space"]):
            return None
        values = entry["fact"] | {name: values[name] for name in changed}
        return self._own(space, values) if "text" in changed else entry | self._changed(space.id, fact=values)

    def _own(self, space: SharedSpace, values: Entry) -> Entry:
        name, zone = self._sharing.member.name, self._sharing.zones.to_record
        return self._changed(space.id, author=self._me, by=name, zone=zone, fact=values)

    def _gone(self, entry: Entry, why: str) -> Entry:
        return self._changed(entry["space"], author=entry["author"], gone=why)

    def _changed(self, space_id: str, **more: object) -> Entry:
        return {"space": space_id, "changed_by": self._me, "change": new_id(), **more}

    def _write(self, entries: Mapping[str, Entry]) -> None:
        try:
            if any("gone" in entry for entry in entries.values()):
                self._log.rewrite({**self._log.read(), **entries})  # earlier lines hold the text
                self._sharing.has_erased = True
            else:
                self._log.add(entries)
        except OSError as error:
            raise StorageError(f"The shared space was not changed ({error.strerror}). Free some disk space.") from error


def _values(fact: Fact) -> Entry:
    return dict(FACT.dump_python(fact, mode="json", include=_SHARED_FIELDS))


def _is_routine(before: Fact, fact: Fact) -> bool:
    """Whether a reader's home may make the change: it expires a fact that is due, or marks one as private there."""
    if fact.retired == "expired" and before.expires_at and before.expires_at <= now():
        fact = replace(fact, retired=before.retired)
    return _values(fact) == _values(replace(before, private=before.private or fact.private))
