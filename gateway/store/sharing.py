"""The only path between two members' homes: the log of shared facts.

A home publishes what its member changes in a shared space, and keeps a copy of each space that its member may read.
Every check of who may read or write a shared fact is here. Messages and sources never enter the log.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple

from gateway.base.errors import NoSuchFactError, NoSuchSpaceError, StorageError
from gateway.base.members import Member, SharedSpace, SpaceView
from gateway.base.owner_zone import OwnerZone
from gateway.nlp.events.timing import read_exact
from gateway.nlp.parsing.third_person import in_third_person
from gateway.store.directory import Directory, Entries
from gateway.store.member_zones import MemberZones
from gateway.store.records import Records
from gateway.store.recovery import FACT
from layers.fact import DEFAULT_SPACE, LONGEST_FACT, OWNER, Fact, new_id, now
from layers.stamp import as_tag

# An entry has the ids of its `space`, its `author` and who it was `changed_by`. It then has the `fact` and the
# author's name `by`, or else why it is `gone`: "forgotten", "retracted" by the agent that saved it, or "withdrawn" by
# its author, who keeps it. The entry of a link between two facts has `is_linked` instead; see `shared_links`.
# With a fact comes the `zone` of the times in its text; see `member_zones`.
Entry = dict[str, Any]

_ERASED = ("forgotten", "retracted")
_OF_ONE_HOME = ("id", "space", "person", "sources", "held", "unchecked")
_SHARED_FIELDS = [each.name for each in fields(Fact) if each.name not in _OF_ONE_HOME]


class Version(NamedTuple):
    """All that concerns one member in the directory and the log: the spaces that they read, or once read."""

    access: object  # their place in each space, and the members' names
    entries: list[Entries | None]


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


class Sharing:
    """One member's side of the log. Call the methods that publish or pull only while holding the home's lock."""

    def __init__(self, directory: Directory, records: Records) -> None:
        self.directory, self.member_id = directory, records.home.member
        self._records, self._log = records, directory.log
        self.zones = MemberZones(directory, self.member_id, OwnerZone(records.home.root))
        self._pulled = _NEVER
        self.has_erased = False  # it has published an erasure, which the other homes should apply at once

    @property
    def member(self) -> Member:
        return self.directory.read().members.get(self.member_id) or Member(self.member_id, "", state="removed")

    @property
    def is_behind(self) -> bool:
        return self.directory.exists and self.version() != self._pulled[0] and not self.directory.problem

    def version(self) -> Version:
        me, known = self.member_id, self.directory.read().spaces.values()
        if not (spaces := [each for each in known if me in each.local_names or me in each.members]):
            return Version((), [])
        places = [(each.id, each.local_names.get(me), me in each.writers, me in each.readers) for each in spaces]
        entries = self.directory.entries_by_space()
        return Version((places, self.directory.renamings), [entries.get(each.id) for each in spaces])

    def spaces(self) -> dict[str, SharedSpace]:
        """Returns the shared spaces that the member may read, by their names in this home."""
        mine = (each for each in self.directory.read().spaces.values() if self.member_id in each.members)
        return {each.local_names[self.member_id]: each for each in mine if self.member_id in each.local_names}

    def view(self, name: str | None) -> SpaceView | None:
        """Describes the space with this name, or returns None if it is not shared."""
        if not (name and (space := self.spaces().get(name))):
            return None
        known = self.directory.read().members
        writers, readers = ([Member(key, known[key].name) for key in ids] for ids in (space.writers, space.readers))
        others = [each.name for each in (*writers, *readers) if each.id != self.member_id]
        return SpaceView(space.id, name, space.name, space.creator, writers, readers, self.may_write(name), others)

    def may_write(self, name: str) -> bool:
        return (space := self.spaces().get(name)) is None or self.member_id in space.writers

    def may_change(self, fact: Fact) -> bool:
        """For a lookup by id, so that it can refuse in the same words as for an unknown id. `publish` checks again."""
        return self.may_write(fact.space) or not self._entry_of(fact, self.spaces())

    def last_changed_by(self, fact_id: str) -> str:
        """Returns the name of the member who last changed a shared fact, or "" if this member did."""
        member_id = self._log.read().get(fact_id, {}).get("changed_by", self.member_id)
        return "" if member_id == self.member_id else self._name_of(member_id, member_id)

    def publish(self, facts: Sequence[Fact]) -> list[Fact]:
        """Publishes what is about to be stored, and returns the facts to store. Raises if the member may not."""
        if not (spaces := self.spaces()):
            return [*facts]
        before = self._records.get([fact.id for fact in facts])
        if refused := [fact for fact in facts if self._is_refused(fact, before.get(fact.id), spaces)]:
            raise NoSuchFactError if any(fact.id in before for fact in refused) else NoSuchSpaceError(refused[0].space)
        return self._publish(facts, before, spaces)

    def publish_hand_edits(self, facts: Sequence[Fact], before: Mapping[str, Fact]) -> list[Fact]:
        """Like `publish`, but a refused edit is kept as a personal fact, and the next pull restores the line."""
        if not (spaces := self.spaces()):
            return [*facts]
        allowed, kept = list[Fact](), list[Fact]()
        rewritten = {fact.id for fact in facts if fact.id in before and self._entry_of(before[fact.id], spaces)}
        for fact in facts:
            old, is_old_wording = before.get(fact.id), fact.retired == "edited" and fact.successor in rewritten
            if not self._is_refused(fact, old, spaces):
                is_foreign = fact.person != OWNER and not old and not is_old_wording
                if not is_old_wording or self.may_write(fact.space):
                    (kept if is_foreign else allowed).append(fact)
                continue
            kept.append(fact)
            if old and fact.current and (fact.text, fact.space) != (old.text, old.space):
                space = DEFAULT_SPACE if fact.space in spaces else fact.space
                kept.append(replace(fact, id=new_id(), space=space, person=OWNER))
        return [*self._publish(allowed, before, spaces), *kept]

    def publish_erasure(self, facts: Sequence[Fact], why: Literal["forgotten", "retracted"] = "forgotten") -> None:
        """Takes the facts' text out of the log, so that every home erases them. Raises if the member may not."""
        if not self.directory.exists:
            return
        with self.directory.lock():
            log, spaces = self._log.read(), self.spaces()
            shared = {fact: entry for fact in facts if (entry := self._entry_of(fact, spaces))}
            for fact in facts:
                entry = log.get(fact.id, {})
                if entry.get("gone") == "withdrawn" and entry["author"] == self.member_id:
                    shared[fact] = entry  # the others' backups may still have it
                elif not entry and fact.space in spaces and fact.person != OWNER:  # the log was lost
                    shared[fact] = {"space": spaces[fact.space].id, "author": ""}
            if not all(self.may_write(fact.space) for fact in shared):
                raise NoSuchFactError
            self._write({fact.id: self._gone(entry, why) for fact, entry in shared.items()})

    def compare_in_full(self) -> None:
        """Makes the next pull look at every shared fact, since the home may have changed in some other way."""
        self._pulled = _NEVER

    def pull(self) -> Incoming:
        """Compares the home with the log. Call `record_pull` once the result has been applied."""
        incoming = Incoming(new_spaces=self._name_new_spaces())
        version, spaces = self.version(), self.spaces()
        is_full = version.access != self._pulled[0].access
        if is_full and spaces:
            self._adopt(spaces, incoming)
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
        is_mine, theirs = entry["author"] == self.member_id, None
        if ours and ours.person == OWNER and not is_mine and ours.space != space:
            return  # a fact of the member's own with the same id: some ids are made from the text
        if entry.get("gone") in _ERASED:
            if ours and entry["gone"] == "retracted":  # the member's own messages may say the same, and are left alone
                incoming.forgotten_ids.append(key)
                incoming.dropped.append(ours)
                return
            if ours:
                incoming.forgotten += [ours, *(old for old in self._records.ancestors(key) if old.space == ours.space)]
            elif self._records.tombstones.retirement(key) and key not in self._records.tombstones.forgotten_ids:
                incoming.forgotten_ids.append(key)
        elif not (space and "fact" in entry):
            incoming.dropped += [ours] if ours and not is_mine else []  # a member keeps their own words
            return
        elif key in self._records.tombstones.forgotten_ids:  # it was forgotten here while the member had no access
            return
        elif (theirs := self._copy_of(key, entry, space, ours)) != ours:
            incoming.put.append(theirs)
        if theirs != ours and space and entry["changed_by"] != self.member_id:
            incoming.changes.append(Change(ours, theirs, self._name_of(entry["changed_by"], "")))

    def _copy_of(self, key: str, entry: Entry, space: str, ours: Fact | None) -> Fact:
        """Returns the fact as this home keeps it. Another member's "I" and "my" are replaced by their name."""
        fact = FACT.validate_python(entry["fact"] | {"id": key, "space": space})
        if entry["author"] != self.member_id:
            name = self._name_of(entry["author"], entry["by"])
            said = (read_exact(fact.text) or [fact.text])[0]  # an event's exact time must stay at the end
            text = in_third_person(said, name) + fact.text[len(said) :]
            fact = replace(fact, person=name, text=text if len(text) <= LONGEST_FACT else fact.text)
        if not ours:
            return fact
        private = fact.private or (ours.private and not self.may_write(space))
        return replace(fact, sources=ours.sources, held=ours.held, unchecked=ours.unchecked, private=private)

    def _entry_of(self, fact: Fact, spaces: Mapping[str, SharedSpace]) -> Entry | None:
        """Returns the fact's entry, if the log has the fact in the same space as this home has it."""
        entry, space = self._log.read().get(fact.id, {}), spaces.get(fact.space)
        return entry if space and "fact" in entry and entry["space"] == space.id else None

    def _is_refused(self, fact: Fact, before: Fact | None, spaces: Mapping[str, SharedSpace]) -> bool:
        if not (before and (entry := self._entry_of(before, spaces))):
            is_new = fact.current and fact.is_shareable and not self._entry_of(fact, spaces)
            return is_new and not self.may_write(fact.space)
        if fact.space != before.space:
            return entry["author"] != self.member_id or not self.may_write(fact.space)
        is_withdrawn = entry["author"] == self.member_id and not fact.is_shareable
        return not (self.may_write(fact.space) or is_withdrawn or _is_routine(before, fact))

    def _publish(
        self, facts: Sequence[Fact], before: Mapping[str, Fact], spaces: Mapping[str, SharedSpace]
    ) -> list[Fact]:
        if not any(each.space in spaces for fact in facts for each in (fact, before.get(fact.id)) if each):
            return [*facts]
        with self.directory.lock():
            entries = {f.id: entry for f in facts if (entry := self._entry_for(f, before.get(f.id), spaces))}
            self._keep_zones(facts, entries)
            self._write(entries)
        is_mine = {key for key, entry in entries.items() if entry["author"] == self.member_id}
        return [replace(fact, person=OWNER) if fact.id in is_mine else fact for fact in facts]

    def _keep_zones(self, facts: Sequence[Fact], entries: dict[str, Entry]) -> None:
        """An edited text keeps its zone, so that rewording an event does not move it."""
        earlier = {fact.successor: fact.id for fact in facts if fact.retired == "edited"}
        for key, entry in entries.items():
            old = self._log.read().get(key) or self._log.read().get(earlier.get(key, ""), {})
            if "fact" in entry and "fact" in old:
                is_same_author = old["author"] == entry["author"]
                entry["zone"] = old.get("zone", "") if is_same_author else str(self.zones.of_entry(old))

    def _entry_for(self, fact: Fact, before: Fact | None, spaces: Mapping[str, SharedSpace]) -> Entry | None:
        """Returns the fact's new entry, or None if the log stays as it is."""
        log, space, me = self._log.read(), spaces.get(fact.space), self.member_id
        entry, values = log.get(fact.id, {}), _values(fact)
        is_mine = entry.get("author", me) == me
        if "fact" not in entry:
            if not space or entry.get("gone") in _ERASED or not is_mine:
                return None
            reworded = self._entry_of(replace(fact, id=fact.successor or ""), spaces)
            if reworded and fact.retired == "edited" and not before and self.may_write(fact.space):
                # A hand edit keeps the line's id, and gives a new id to the old wording.
                return reworded | {"fact": values | {"text": reworded["fact"]["text"]}, "changed_by": me}
            is_wanted = fact.current and fact.is_shareable and self.may_write(fact.space)
            return self._own(space, values) if is_wanted else None
        if not (before and self._entry_of(before, spaces)):
            return None
        if is_mine and not (space and fact.is_shareable):
            return self._gone(entry, "withdrawn")
        # Only what this member changed is applied, since the entry may be newer than their copy.
        changed = {name for name, value in _values(before).items() if values[name] != value}
        changed = changed if self.may_write(fact.space) else changed & {"retired"}
        if not space or (not changed and space.id == entry["space"]):
            return None
        values = entry["fact"] | {name: values[name] for name in changed}
        return self._own(space, values) if "text" in changed else entry | self._changed(space.id, fact=values)

    def _own(self, space: SharedSpace, values: Entry) -> Entry:
        return self._changed(
            space.id, author=self.member_id, by=self.member.name, zone=self.zones.to_record, fact=values
        )

    def _gone(self, entry: Entry, why: str) -> Entry:
        return self._changed(entry["space"], author=entry["author"], gone=why)

    def _changed(self, space_id: str, **more: object) -> Entry:
        return {"space": space_id, "changed_by": self.member_id, **more}

    def _write(self, entries: Mapping[str, Entry]) -> None:
        try:
            if any("gone" in entry for entry in entries.values()):
                self._log.rewrite({**self._log.read(), **entries})  # earlier lines hold the text
                self.has_erased = True
            else:
                self._log.add(entries)
        except OSError as error:
            raise StorageError(f"The shared space was not changed ({error.strerror}). Free some disk space.") from error

    def _adopt(self, spaces: Mapping[str, SharedSpace], incoming: Incoming) -> None:
        """Publishes the member's facts that are in a shared space and not in the log. A reader's become personal."""
        log = self._log.read()
        own = [each for each in self._records.everything().values() if each.space in spaces and each.person == OWNER]
        unpublished = [each for each in own if each.current and each.is_shareable and each.id not in log]
        self._publish(unpublished, {}, spaces)
        incoming.adopted += [each for each in unpublished if self.may_write(each.space)]
        incoming.put += [replace(each, space=DEFAULT_SPACE) for each in unpublished if not self.may_write(each.space)]

    def _name_new_spaces(self) -> list[str]:
        """Names the spaces that were just shared with the member. One of their own is never shared by its name."""
        if not any(map(self._is_unnamed, self.directory.read().spaces.values())):
            return []
        log, named = self._log.read(), list[str]()
        with self.directory.editing() as contents:
            for space in filter(self._is_unnamed, [*contents.spaces.values()]):
                facts = self._records.everything().values()
                taken = {f.space for f in facts if log.get(f.id, {}).get("space") != space.id} | {
                    *self.spaces(),
                    *named,
                }
                options = _names_for(space, self._name_of(space.creator, ""))
                named.append(next(each for each in options if each not in taken))
                space.local_names[self.member_id] = named[-1]
        return named

    def _is_unnamed(self, space: SharedSpace) -> bool:
        return self.member_id in space.members and self.member_id not in space.local_names

    def _name_of(self, member_id: str, otherwise: str) -> str:
        return member.name if (member := self.directory.read().members.get(member_id)) else otherwise


def _values(fact: Fact) -> Entry:
    return dict(FACT.dump_python(fact, mode="json", include={*_SHARED_FIELDS}))


def _is_routine(before: Fact, fact: Fact) -> bool:
    """Whether a reader's home may make the change: it expires a fact that is due, or marks one as private there."""
    if fact.retired == "expired" and before.expires_at and before.expires_at <= now():
        fact = replace(fact, retired=before.retired)
    return _values(fact) == _values(replace(before, private=before.private or fact.private))


def _names_for(space: SharedSpace, creator: str) -> Iterable[str]:
    return space.name, f"{space.name[:40]}-{as_tag(creator)[:20]}".rstrip("-"), f"{space.name[:40]}-{space.id}"
