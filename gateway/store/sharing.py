"""The only path between two members' homes: the log of shared facts, and one member's place in it.

A home publishes what its member changes in a shared space (`publishing`), and keeps a copy of each space that its
member may read (`pulling`). Messages and sources never enter the log.
"""

from typing import Any, NamedTuple

from gateway.base.members import Member, SharedSpace, SpaceView
from gateway.base.owner_zone import OwnerZone
from gateway.store.directory import Directory, Entries
from gateway.store.member_zones import MemberZones
from gateway.store.records import Records
from layers.fact import OWNER, Fact

# An entry has the ids of its `space`, its `author` and who it was `changed_by`. It then has the `fact` and the
# author's name `by`, or else why it is `gone`: "forgotten", "retracted" by the agent that saved it, or "withdrawn" by
# its author, who keeps it. The entry of a link between two facts has `is_linked` instead; see `shared_links`.
# With a fact comes the `zone` of the times in its text; see `member_zones`.
# Each write has a new `change` id, so that a home notices a change that was made and then reversed.
Entry = dict[str, Any]


class Version(NamedTuple):
    """All that concerns one member in the directory and the log: the spaces that they read, or once read."""

    access: object  # their place in each space, and the members' names
    entries: list[Entries | None]


class Sharing:
    """Which spaces one member shares, and what they may do there."""

    def __init__(self, directory: Directory, records: Records) -> None:
        self.directory, self.member_id, self._log = directory, records.home.member, directory.log
        self.zones = MemberZones(directory, self.member_id, OwnerZone(records.home.root))
        self.has_erased = False  # it has published an erasure, which the other homes should apply at once

    @property
    def member(self) -> Member:
        return self.directory.read().members.get(self.member_id) or Member(self.member_id, "", state="removed")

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
        """For a lookup by id, so that it can refuse in the same words as for an unknown id. Publishing checks again."""
        return self.may_write(fact.space) or not self.entry_of(fact)

    def last_changed_by(self, fact_id: str) -> str:
        """Returns the name of the member who last changed a shared fact, or "" if this member did."""
        member_id = self._log.read().get(fact_id, {}).get("changed_by", self.member_id)
        return "" if member_id == self.member_id else self.name_of(member_id) or member_id

    def has_ever_shared(self, fact: Fact) -> bool:
        """Whether the log knows the fact, even if it is gone from there or the member has left its space."""
        entry = self._log.read().get(fact.id)
        return bool(entry and (fact.person != OWNER or entry["author"] == self.member_id))

    def is_unpublished(self, fact: Fact) -> bool:
        """Whether it is the member's own fact in a shared space, and the others do not have it there."""
        return fact.person == OWNER and fact.space in self.spaces() and not self.entry_of(fact)

    def is_also_elsewhere(self, fact: Fact) -> bool:
        """Whether the fact is in a shared space here, while the log has its id in a space that its author has left."""
        entry, spaces = self._log.read().get(fact.id, {}), self.spaces()
        is_own = "fact" in entry and entry["author"] == self.member_id and fact.space in spaces
        return is_own and all(each.id != entry["space"] for each in spaces.values())

    def entry_of(self, fact: Fact) -> Entry | None:
        """Returns the fact's entry, if the log has the fact in the same space as this home has it."""
        entry, space = self._log.read().get(fact.id, {}), self.spaces().get(fact.space)
        return entry if space and "fact" in entry and entry["space"] == space.id else None

    def name_of(self, member_id: str) -> str:
        """Returns "" for a member whose home has been deleted."""
        return member.name if (member := self.directory.read().members.get(member_id)) else ""
