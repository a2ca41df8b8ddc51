"""The owner's changes to facts that are already there. Nothing here deletes: what gives way goes to history."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway import inputs
from gateway.errors import NoSuchFactError, NotFoundError, StorageError
from gateway.privacy import is_a_secret
from gateway.results import Saved
from gateway.saving import Saver
from gateway.state.proposals import Proposal
from gateway.state.record import Record
from gateway.sync.keeper import Keeper
from layers.contract import LayerError
from layers.fact import Fact, Source, new_id, now


@dataclass(frozen=True)
class Editor:
    record: Record
    keeper: Keeper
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
    ) -> Saved:
        """New words make a new fact, so that an old copy of a file cannot pass the old words off as an edit."""
        words = None if text is None else inputs.fact_text(text)
        with self.keeper.exclusive():
            before = self._get(fact_id, current=True)
            fact = replace(
                before,
                tags=before.tags if tags is None else inputs.tags(tags),
                pinned=before.pinned if pinned is None else pinned,
                private=before.private if private is None else private,
                origin="owner" if accept and not before.accepted else before.origin,
            )
            if words in (None, before.text):
                return Saved("saved", fact, layers=self.saver.commit([fact]))
            fact = replace(fact, id=new_id(), text=words, said_at=now(), origin="owner", held=False, doubts=None)
            fact = replace(fact, private=fact.private or is_a_secret(fact), sources=(Source(channel, words, now()),))
            fact, before = self.saver.with_expiry(fact), replace(before, retired="edited", successor=fact.id)
            return Saved("replaced", fact, [before], self.saver.commit([fact, before]))

    def undo(self, fact_id: str) -> tuple[list[Fact], list[Fact]]:
        with self.keeper.exclusive():
            return self.take_back([self._get(fact_id, current=True)], self.record.predecessors(fact_id), [fact_id])

    def take_back(
        self, saved: Sequence[Fact], replaced: Sequence[Fact], successors: Collection[str]
    ) -> tuple[list[Fact], list[Fact]]:
        """The facts that were taken back, and those that are true again because one of `successors` had ended them."""
        undone = [replace(fact, retired="undone") for fact in saved]
        ended = [fact for fact in replaced if fact.successor in successors and fact.retired != "duplicate"]
        restored = [self._revived(fact) for fact in ended]
        if undone or restored:
            self.saver.commit([*undone, *restored])
        return undone, restored

    def restore(self, fact_id: str) -> Saved:
        """Brings a fact back from history. One that was undone does again what it did when it was said."""
        with self.keeper.exclusive():
            before = self._get(fact_id, current=False)
            fact, latest = self._revived(before), [each for each in self.record.successors(before)[:1] if each.current]
            if before.retired == "undone" and (again := self.saver.save(fact)).fact.current:
                return again
            fact = replace(fact, expires_at=None)
            if before.retired == "edited" and latest:
                reworded = replace(latest[0], retired="edited", successor=fact.id)
                return Saved("replaced", fact, [reworded], self.saver.commit([fact, reworded]))
            doubting = [replace(each, doubts=fact.id) for each in latest if before.retired == "replaced"]
            return Saved("saved", fact, layers=self.saver.commit([fact, *doubting]))

    def review(self, *, keep: bool) -> list[Fact]:
        """Settles a bulk removal: puts its facts back, or retires them."""
        with self.keeper.exclusive():
            held = [fact for fact in self.record.current() if fact.held]
            settled = [replace(fact, held=False, retired=None if keep else "removed") for fact in held]
            if settled:
                self.saver.commit(settled)
        return settled

    def proposals(self) -> list[tuple[Fact, Proposal]]:
        """What agents have asked to have forgotten."""
        with suppress(LayerError):
            waiting = self.record.proposals.everything()
            known = self.record.get([each.fact_id for each in waiting])
            return [(known[each.fact_id], each) for each in waiting if each.fact_id in known]
        return []

    def decline(self, fact_id: str) -> None:
        try:
            if not self.record.proposals.remove(fact_id):
                raise NotFoundError("No agent has asked to forget that. GET /api/review lists the proposals.")
        except LayerError as error:
            raise StorageError(f"The proposal still stands. {error}. `recuerda status` has the remedy.") from error

    def _revived(self, fact: Fact) -> Fact:
        is_private = any(each.private for each in (fact, *self.record.successors(fact)))
        return replace(fact, retired=None, successor=None, private=is_private)

    def _get(self, fact_id: str, *, current: bool) -> Fact:
        fact = self.record.fact(fact_id)
        if fact is None or fact.current != current:
            raise NoSuchFactError("current" if current else "retired")
        return fact
