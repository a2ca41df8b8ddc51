"""The members' time zones. Each home publishes its own, so that a time means the same instant to all of them."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

from gateway.base.owner_zone import OwnerZone
from gateway.base.zones import zone_of
from gateway.store.directory import Directory
from layers.fact import Fact


class MemberZones:
    """One member's side of `zones.jsonl`. A home writes only its own member's line."""

    def __init__(self, directory: Directory, member_id: str, own: OwnerZone) -> None:
        self._directory, self._log, self._me, self.own = directory, directory.zones, member_id, own
        self._published = ""

    @property
    def is_behind(self) -> bool:
        return self._directory.exists and self._published != str(self.own)

    @property
    def differ(self) -> bool:
        """Whether any member is in another zone than this one."""
        zones = {each["zone"] for each in self._log.read().values()}
        return bool(zones and zones - {str(self.own)})

    @property
    def to_record(self) -> str:
        """The zone for a new shared fact's entry. While it is unknown this is "", which follows the author's."""
        return "" if self.own.source == "unknown" else str(self.own)

    def publish(self) -> None:
        """Also drops the lines of those who are no longer members."""
        name, members = str(self.own), self._directory.read().members
        if self._log.read().get(self._me) != {"zone": name} and not self._directory.problem:
            with self._directory.lock():
                kept = {key: each for key, each in self._log.read().items() if key in members}
                self._log.rewrite(kept | {self._me: {"zone": name}})
        self._published = name

    def of_member(self, member_id: str) -> tzinfo:
        known = self._log.read().get(member_id) if member_id != self._me else None
        return zone_of(known["zone"]) if known else self.own.current

    def of_entry(self, entry: Mapping[str, Any]) -> tzinfo:
        return zone_of(entry["zone"]) if entry.get("zone") else self.of_member(entry["author"])

    def of_fact(self, fact: Fact) -> tzinfo | None:
        """Returns the zone of the times in a shared fact's text, or None if that is this member's."""
        entry = self._directory.log.read().get(fact.id, {})
        space = self._directory.read().spaces.get(entry["space"]) if "fact" in entry else None
        if not space or space.local_names.get(self._me) != fact.space:
            return None
        return None if str(zone := self.of_entry(entry)) == str(self.own) else zone
