"""Applies the owner's edits and settles conflicts. Nothing is deleted: a superseded version is retired to history."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.base import inputs
from gateway.base.errors import (
    EditConflictError,
    InvalidInputError,
    NoSuchFactError,
    NoSuchSpaceError,
    NotFoundError,
    StorageError,
)
from gateway.base.fact_versions import in_place_of, moved_conflicts, sources_for
from gateway.base.results import Conflict, Keep, Saved, Seen
from gateway.base.rule_states import in_state, with_tags
from gateway.facts.reconciling import id_of_rest, inheriting, rest_of, superseded
from gateway.facts.saving import Saver
from gateway.models.loader import Models
from gateway.nlp.comparing.supersession import what_remains
from gateway.store.graph import Proposal
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, NOT_SECRET, OWNER, Fact, Retirement, Source, new_id, now


@dataclass(frozen=True)
class Editor:
    """Changes, undoes and restores facts."""

    store: Store
    saver: Saver

    def change(
        self,
        fact_id: str,
        *,
        text: str | None = None,
        tags: Sequence[str] | None = None,
        pinned: bool | None = None,
        private: bool | None = None,
        accept: bool = False,
        channel: str = "api",
        seen: Seen | None = None,
    ) -> Saved:
        """Edits a fact. New text gets a new id, so that the old text in a stale file is not mistaken for an edit.

        With `seen`, only the values that differ from it are applied, and they are applied to the latest version.
        """
        words = None if text is None or (seen and text == seen.text) else inputs.fact_text(text)
        labels = None if tags is None else inputs.tags(tags)
        with self.store.lock():
            before = self._get(self._latest_wording(fact_id) if seen else fact_id, current=True)
            if private and not before.private and before.person == OWNER and self.store.sharing.view(before.space):
                before = self.move(before.id, DEFAULT_SPACE).fact
            if seen:
                words, labels = _merged(before, seen, words, labels)
            fact = replace(
                with_tags(before, before.tags if labels is None else labels),
                pinned=before.pinned if pinned is None else pinned,
                private=before.private if private is None else private,
                origin="owner" if accept and not before.accepted else before.origin,
            )
            if words is None or words == before.text:
                if before.private and not fact.private and self.saver.is_secret(fact):
                    # Otherwise screening would make it private again.
                    fact = replace(fact, tags=(*fact.tags, NOT_SECRET))
                return Saved("saved", fact, layers=self.saver.commit([fact]))
            sources = tuple(dict.fromkeys([*sources_for(words, before), Source(channel, words, now())]))
            fact = replace(fact, id=new_id(), text=words, said_at=now(), origin="owner", held=False, sources=sources)
            fact = replace(fact, tags=tuple(tag for tag in fact.tags if tag != NOT_SECRET))
            fact = self.saver.with_start_and_expiry(replace(fact, private=fact.private or self.saver.is_secret(fact)))
            return self._reword(before, replace(fact, person=OWNER))

    def move(self, fact_id: str, space: str) -> Saved:
        """Moves a fact to another space, where it is compared with the others. That shares it, or stops sharing it."""
        with self.store.lock():
            fact = self._get(fact_id, current=True)
            if fact.person != OWNER:
                raise NoSuchFactError
            if fact.space == space:
                return Saved("saved", fact)
            if not self.store.sharing.may_write(space):
                raise NoSuchSpaceError(space)
            moved = replace(fact, space=space, doubts=None)
            if not self.store.sharing.view(fact.space):  # its history stays behind
                is_compared = not fact.list_name and self.store.sharing.view(space)
                return (
                    self.saver.save(moved) if is_compared else Saved("saved", moved, layers=self.saver.commit([moved]))
                )
            history = [old for old in self.store.ancestors(fact.id) if (old.space, old.person) == (fact.space, OWNER)]
            withdrawn = [replace(old, space=DEFAULT_SPACE) for old in history]
            return Saved("saved", moved, layers=self.saver.commit([moved, *withdrawn]))

    def undo(self, fact_id: str) -> tuple[list[Fact], list[Fact]]:
        """Undoes the save of one fact, as `take_back` does."""
        with self.store.lock():
            return self.take_back([self._get(fact_id, current=True)], self.store.predecessors(fact_id), [fact_id])

    def decline_fact(self, fact_id: str) -> tuple[list[Fact], list[Fact]]:
        """Takes back what an import or an agent saved, as `take_back` does. The archive is left as it is."""
        with self.store.lock():
            if (fact := self._get(fact_id, current=True)).accepted:
                raise InvalidInputError("That fact is your own, so it cannot be declined. Undo or forget it instead.")
            return self.take_back([fact], self.store.predecessors(fact_id), [fact_id], "declined")

    def take_back(
        self, saved: Sequence[Fact], replaced: Sequence[Fact], successors: Collection[str], why: Retirement = "undone"
    ) -> tuple[list[Fact], list[Fact]]:
        """Undoes a save. Returns the facts undone, and those restored because one of `successors` had retired them."""
        undone = [replace(fact, retired=why) for fact in saved]
        ended = [fact for fact in replaced if fact.successor in successors and fact.retired != "duplicate"]
        ended += [fact for fact in replaced if fact.retired == "cancelled" and not fact.successor]
        restored = [self._restored(fact) for fact in ended]
        moved: list[Fact] = []
        for index, fact in enumerate(ended):
            if fact.retired == "edited" and (edit := self.store.fact(fact.successor)):
                stays = self.store.sharing.view(edit.space)  # a wording from before the sharing is not shared
                restored[index] = replace(in_place_of(restored[index], edit), space=fact.space if stays else edit.space)
                moved += moved_conflicts(self.store.current(edit.space), edit, fact)
        if undone or restored:
            self.saver.commit([*moved, *undone, *restored, *self._retire_remainders(ended)])
        return undone, restored

    def restore(self, fact_id: str) -> Saved:
        """Makes a retired fact current. An undone fact is saved afresh, so it can replace other facts again."""
        with self.store.lock():
            before = self._get(fact_id, current=False)
            fact, latest = self._restored(before), [each for each in self.store.successors(before)[:1] if each.current]
            if before.retired in ("undone", "declined") and (again := self.saver.save(fact)).fact.current:
                return again
            fact = replace(fact, expires_at=None)
            if latest and self._latest_wording(fact_id) == latest[0].id:
                return self._reword(latest[0], in_place_of(fact, latest[0]))
            doubting = [replace(each, doubts=fact.id) for each in latest if before.retired in ("replaced", "edited")]
            return Saved("saved", fact, layers=self.saver.commit([fact, *doubting, *self._retire_remainders([before])]))

    def review(self, *, keep: bool, ids: Collection[str] | None = None) -> list[Fact]:
        """Restores or retires the facts held after a bulk removal: all of them, or only those in `ids`."""
        with self.store.lock():
            held = [fact for fact in self.store.current() if fact.held and (ids is None or fact.id in ids)]
            kept = {fact.id for fact in held if keep or not self.store.sharing.may_change(fact)}
            settled = [replace(fact, held=False, retired=None if fact.id in kept else "removed") for fact in held]
            if settled:
                self.saver.commit(settled)
        return settled

    def proposals(self) -> list[tuple[Fact, Proposal]]:
        """Returns the facts that agents have asked to forget, each with its proposal."""
        with suppress(LayerError):
            waiting = self.store.proposals.everything()
            known = self.store.get([each.fact_id for each in waiting])
            return [(known[each.fact_id], each) for each in waiting if each.fact_id in known]
        return []

    def decline(self, fact_id: str) -> None:
        """Rejects an agent's proposal to forget the fact."""
        try:
            if not self.store.proposals.remove(fact_id):
                raise NotFoundError("No agent has asked to forget that. GET /api/review lists the proposals.")
        except LayerError as error:
            raise StorageError(f"The proposal still stands. {error}. `recuerda status` has the remedy.") from error

    def _reword(self, old: Fact, new: Fact) -> Saved:
        moved = moved_conflicts(self.store.current(old.space), old, new)
        old = replace(old, retired="edited", successor=new.id)
        return Saved("replaced", new, [old], self.saver.commit([new, old, *moved]))

    def _latest_wording(self, fact_id: str) -> str:
        fact = self.store.fact(fact_id)
        versions = [fact, *reversed(self.store.successors(fact))] if fact else []
        return next((each.id for each in versions if each.retired != "edited"), fact_id)

    def _retire_remainders(self, revived: Sequence[Fact]) -> list[Fact]:
        """Retires, as duplicates, the remainders of partly replaced facts that are now restored whole."""
        rests = ((self.store.fact(id_of_rest(fact)), fact) for fact in revived)
        return [replace(rest, retired="duplicate", successor=fact.id) for rest, fact in rests if rest and rest.current]

    def _restored(self, fact: Fact) -> Fact:
        is_private = any(each.private for each in (fact, *self.store.successors(fact)))
        return replace(fact, retired=None, successor=None, private=is_private)

    def _get(self, fact_id: str, *, current: bool) -> Fact:
        fact = self.store.fact(fact_id)
        if fact is None or fact.current != current or not self.store.sharing.may_change(fact):
            raise NoSuchFactError
        return fact


@dataclass(frozen=True)
class Conflicts:
    """Lists and settles pairs of facts that may not both be true. Both stay current until the owner chooses."""

    store: Store
    saver: Saver
    models: Models

    def open(self, space: str | None) -> list[Conflict]:
        return [conflict for fact in self.store.current(space) if (conflict := self.of(fact))]

    def of(self, newer: Fact) -> Conflict | None:
        older = self.store.fact(newer.doubts) if newer.current else None
        return Conflict(newer, older) if older and older.current else None

    def settle(self, newer_id: str, keep: Keep) -> Saved:
        """Keeps one fact or both. A losing fact is retired, but any part that is not in conflict stays current."""
        nlp = self.models.get()
        with self.store.lock():
            fact = self.store.fact(newer_id)
            if not (fact and (conflict := self.of(fact))):
                raise NotFoundError("No open conflict has that id. `recuerda conflicts` shows them.")
            kept, other = replace(conflict.newer, doubts=None), conflict.older
            if keep != "newer" and other.rule_state:
                other = in_state(other, other.rule_state)  # removes the "disputed" tag
            if keep == "both":
                return Saved("saved", kept, layers=self.saver.commit([kept, *{other} - {conflict.older}]))
            if keep == "older":
                kept, other = other, kept
            kept = replace(kept, origin=kept.origin if kept.accepted else "owner")
            kept, other = inheriting(kept, [other]), superseded(other, kept)
            remains = "" if other.is_about_software else what_remains(other.text, kept.text, nlp)
            settled = Saved("replaced", kept, [other], remaining=rest_of(other, remains))
            if conflict.newer.person != conflict.older.person:
                settled = self._with_other_disputes(settled, conflict)
            return replace(settled, layers=self.saver.commit(settled.changed))

    def _with_other_disputes(self, settled: Saved, conflict: Conflict) -> Saved:
        """Keeps open what a third member said against the loser. Undoing the choice reopens this conflict too."""
        kept, [loser] = settled.fact, settled.replaced
        disputing = moved_conflicts(self.store.current(kept.space), loser, kept)
        if loser.id == conflict.newer.id:
            return replace(settled, replaced=[replace(loser, doubts=kept.id)], disputing=disputing)
        earlier = self.of(conflict.older)
        return replace(settled, fact=replace(kept, doubts=(earlier or conflict).older.id), disputing=disputing)


def _merged(
    fact: Fact, seen: Seen, text: str | None, tags: Sequence[str] | None
) -> tuple[str | None, tuple[str, ...] | None]:
    """Returns the text and tags to save, merged with changes made by others since `seen`. Raises if texts conflict."""
    if text == seen.text:
        text = None
    if text is not None and fact.text not in (seen.text, text):
        raise EditConflictError(
            "The wording was changed elsewhere in the meantime, so nothing was saved. Read it, and edit it again."
        )
    if tags is None:
        return text, None
    kept = [tag for tag in fact.tags if tag in tags or tag not in seen.tags]
    return text, tuple(dict.fromkeys([*kept, *(tag for tag in tags if tag not in seen.tags)]))
