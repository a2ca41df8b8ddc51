"""Carries the decision graph's links through the log of shared facts. Only a link between two shared facts travels."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import cast

from gateway.base.errors import StorageError
from gateway.base.results import Link, Relation
from gateway.store.records import Records
from gateway.store.sharing import Entry, Sharing
from layers.contract import LayerError
from layers.fact import iso

REWORDED = ("edited", "duplicate")  # a link follows its fact through these retirements


class SharedLinks:
    """Adds and removes links, in this home and for the other members. A reader's links stay in their own home."""

    def __init__(self, sharing: Sharing, records: Records) -> None:
        self._sharing, self._records, self._log = sharing, records, sharing.directory.log

    def put(self, links: Sequence[Link]) -> None:
        self._write(self._entries(links, is_linked=True))
        self._records.links.put(links)

    def remove(self, links: Sequence[Link]) -> bool:
        """Returns False, and removes nothing, if one of the links is shared and the member only reads its space."""
        entries, shared = self._entries(links, is_linked=False), self._in_the_log()
        if any(shared.get(each.key, {}).get("is_linked") for each in links if each.key not in entries):
            return False
        self._write(entries)
        self._records.links.remove(links)
        return True

    def sync(self) -> None:
        """Publishes the links whose facts have become shared, and applies the others'. Call it after a pull."""
        if not (names := {space.id: name for name, space in self._sharing.spaces().items()}):
            return
        with suppress(LayerError):  # the database's return causes another pull
            links = self._records.links
            ours, shared = {each.key: each for each in links.everything()}, self._in_the_log()
            unpublished = self._entries((each for key, each in ours.items() if key not in shared), is_linked=True)
            self._write({key: entry for key, entry in unpublished.items() if key not in shared})
            missing = {
                _link(key, e): names[e["space"]] for key, e in shared.items() if e["is_linked"] and key not in ours
            }
            ends = self._records.get({key for each in missing for key in (each.source, each.target)})
            space_of = {key: fact.space for key, fact in ends.items()}
            if new := [k for k, space in missing.items() if space_of.get(k.source) == space_of.get(k.target) == space]:
                links.put(new)
            if removed := [ours[key] for key, entry in shared.items() if key in ours and not entry["is_linked"]]:
                links.remove(removed)

    def _in_the_log(self) -> dict[str, Entry]:
        """Returns the entries of the links in the spaces that the member may read."""
        readable = {space.id for space in self._sharing.spaces().values()}
        log = self._log.read() if readable else {}
        return {key: entry for key, entry in log.items() if "is_linked" in entry and entry["space"] in readable}

    def _entries(self, links: Iterable[Link], *, is_linked: bool) -> dict[str, Entry]:
        """Returns an entry for each link that joins two facts of one shared space, in which the member writes."""
        me, entries = self._sharing.member_id, {}
        writable = {space.id: name for name, space in self._sharing.spaces().items() if me in space.writers}
        if not writable:
            return {}
        log, links = self._log.read(), [*links]
        facts = self._records.get({key for link in links for key in (link.source, link.target)})

        def in_the_log(key: str) -> tuple[str, str]:
            """Returns the fact's id and its space's id there. A wording from before the sharing is not in the log."""
            fact = facts.get(key)
            for each in (fact, *self._records.successors(fact)[::-1]) if fact else ():
                if "fact" in (entry := log.get(each.id, {})) and writable.get(entry["space"]) == each.space:
                    return each.id, entry["space"]
                if each.retired not in REWORDED:
                    break
            return key, ""

        for link in links:
            (source, space), (target, other_space) = in_the_log(link.source), in_the_log(link.target)
            if space and space == other_space:
                entry = {"space": space, "author": me, "changed_by": me, "is_linked": is_linked, "at": iso(link.at)}
                entries[replace(link, source=source, target=target).key] = entry
        return entries

    def _write(self, entries: Mapping[str, Entry]) -> None:
        try:
            if entries:
                with self._sharing.directory.lock():
                    self._log.add(entries)
        except OSError as error:
            raise StorageError(f"The link was not shared ({error.strerror}). Free some disk space.") from error


def _link(key: str, entry: Entry) -> Link:
    source, relation, target = key.split()
    return Link(source, cast("Relation", relation), target, at=datetime.fromisoformat(entry["at"]))
