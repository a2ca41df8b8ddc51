"""Saves a fact: tags it, sets any start or expiry, and reconciles it with similar facts before writing any layer."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo

from gateway.access.privacy import RESTATES_CLOSELY, is_a_secret, restates
from gateway.base import inputs
from gateway.base.errors import StorageError
from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN
from gateway.base.results import Report, Saved
from gateway.base.rule_states import in_state
from gateway.facts.reconciling import inheriting, reconcile, rest_of
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.nlp.comparing.supersession import what_remains
from gateway.nlp.events.texts import expiry_of_event
from gateway.nlp.messages.understanding import NO_HINTS, Hints
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.fact_dates import expiry, once_started, starts, without_dates
from gateway.search.indexing import Indexer
from gateway.search.recall import Search
from gateway.store.erasure import without_forgotten
from gateway.store.store import Store
from gateway.sync.remotes import Remotes
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, ENTRY_KINDS, ONLY_ME, OWNER, RULE, Fact, digest, now
from layers.words import words

NEIGHBOURS = 10


@dataclass(frozen=True)
class Saver:
    """Saves, commits and expires facts."""

    _store: Store
    _search: Search
    _indexer: Indexer
    _models: Models
    _remotes: Remotes
    zone: tzinfo

    def save(
        self,
        draft: Fact,
        instead_of: str | None = None,
        hints: Hints = NO_HINTS,
        among: Callable[[Fact], bool] = lambda _: True,
    ) -> Saved:
        """Saves a draft, comparing it only with the facts that `among` accepts.

        `instead_of` is the id of a fact that the owner has said was wrong.
        """
        nlp = self._models.get()
        draft = in_state(draft, "draft") if draft.kind == RULE and not draft.accepted else draft
        tags = self._indexer.filer.tags_for(draft)
        kind = "task" if "task" in tags and draft.kind == "fact" else draft.kind
        was_private = any(words(each.text) == words(draft.text) for each in self._store.private() if each.retired)
        private = draft.private or was_private or is_a_secret(draft, nlp)
        fact = replace(draft, private=private, unchecked=not nlp.available)
        fact = fact if kind == "task" else self.with_start_and_expiry(fact)
        with self._store.lock_space(fact.space):
            self._indexer.catch_up(most=50)
            self.expire()
            if fact.expires_at and fact.expires_at <= now() and not fact.pinned:
                saved = Saved("saved", replace(fact, retired="expired"))
            else:
                neighbours = [*filter(among, self._neighbours(fact, nlp, hints, but=instead_of))]
                # The reader may miss that it is a duplicate of a private fact.
                if restates(fact.text, [each for each in neighbours if each.private], nlp, RESTATES_CLOSELY):
                    fact = replace(fact, private=True)
                saved = self._reconcile(fact, neighbours, nlp, hints)
            if instead_of and (wrong := self._store.fact(instead_of)):
                is_anothers = saved.fact.person != OWNER and wrong.person == OWNER  # undoing must not take theirs back
                saved = self._correcting(Saved("saved", fact) if is_anothers else saved, wrong, nlp)
            if saved.outcome != "duplicate":
                saved = replace(saved, fact=replace(saved.fact, tags=tags, kind=kind))
            return replace(saved, layers=self.commit(saved.changed))

    def save_unless_forgotten_since(self, draft: Fact, instead_of: str | None, hints: Hints) -> Saved | None:
        """Returns None if the text was forgotten after it was said, since a message can be handled late or twice."""
        with self._store.lock():
            tombstones = self._store.tombstones
            at = tombstones.has_forgotten_since(draft.said_at) and tombstones.forgotten_at(draft.text, draft.space)
            return None if at and at > draft.said_at else self.save(draft, instead_of, hints)

    def save_once(self, fact: Fact, hints: Hints = NO_HINTS) -> Saved | None:
        """Saves the same words at most once per space. Returns None if the fact was forgotten or retired."""
        text = inputs.fact_text(fact.text)
        fact_id = digest(f"{fact.space} {' '.join(words(text)) or text}")
        with self._store.lock_in_turn():
            if (known := self._store.fact(fact_id)) and known.current:
                return Saved("duplicate", known)
            if known or self._store.tombstones.is_gone(fact_id) or self.repeats_forgotten(replace(fact, text=text)):
                return None
            sources = tuple(replace(each, wording=inputs.tidy(each.wording)) for each in fact.sources)
            draft = replace(fact, id=fact_id, text=text, said_at=min(fact.said_at, now()), sources=sources)
            return self.save(draft, hints=hints)

    def repeats_forgotten(self, fact: Fact) -> bool:
        as_said = Message("import", fact.text, space=fact.space, at=fact.said_at, source_id=fact.id)
        is_changed = without_forgotten(self._store, as_said).text != fact.text
        return is_changed or FORGOTTEN in fact.text or bool(self._store.tombstones.forgotten_at(fact.text, fact.space))

    def disagreeing_elsewhere(self, fact: Fact) -> dict[Fact, bool]:
        """Finds the shared facts that disagree with a personal one, or the reverse, since a save sees only one space.

        Each maps to whether the later of the two would replace the other whole, if they were in one space.
        """
        shared, nlp, found = self._store.sharing.spaces(), self._models.get(), dict[Fact, bool]()
        spaces = [DEFAULT_SPACE] if fact.space in shared else [*shared] if fact.space == DEFAULT_SPACE else []
        for space in spaces if fact.kind == "fact" and fact.accepted else ():
            moved = replace(fact, space=space, doubts=None)
            near = {f.id: f for f in self._neighbours(moved, nlp, NO_HINTS, None) if f.kind == "fact" and f.accepted}
            if near and (saved := self._reconcile(moved, [*near.values()], nlp, NO_HINTS)).outcome != "duplicate":
                for key in near.keys() & {saved.fact.doubts, saved.fact.successor, *(f.id for f in saved.replaced)}:
                    found[near[key]] = key != saved.fact.doubts and not saved.remaining
        return found

    def is_secret(self, fact: Fact) -> bool:
        return is_a_secret(fact, self._models.get())

    def with_start_and_expiry(self, fact: Fact) -> Fact:
        if fact.kind == "event" and not fact.private:
            return replace(fact, expires_at=expiry_of_event(fact.text, fact.said_at, self.zone), starts_at=None)
        lasts = fact.kind in (RULE, *ENTRY_KINDS) or fact.private  # a task that is overdue is still to do
        end = None if lasts else expiry(without_dates(fact.text), fact.said_at, self.zone)
        is_lasting = not end and fact.kind not in (RULE, *ENTRY_KINDS)
        start = starts(fact.text, fact.said_at.astimezone(self.zone)) if is_lasting else None
        return replace(fact, expires_at=end, starts_at=start if start and start > now() else None)

    def expire(self) -> None:
        """Retires the expired facts, and applies the future facts whose start time has come."""
        with suppress(LayerError, StorageError):
            if self._store.facts.expired_by(now()):
                with self._store.lock(timeout=0.1):
                    over = self._store.get([fact.id for fact in self._store.facts.expired_by(now())]).values()
                    if expired := [replace(fact, retired="expired") for fact in over if fact.current]:
                        self.commit(expired)
            started = [*filter(self._is_ours_to_apply, self._store.facts.started_by(now()))]
            if started and (self._models.get().available or self._models.state == "off"):
                with self._store.lock(timeout=0.1):
                    for each in sorted(started, key=lambda fact: fact.starts_at or now()):
                        self._apply_future_fact(each.id, self._models.loaded)

    def commit(self, facts: Sequence[Fact]) -> Report:
        """Writes the facts as they are, and indexes them. Returns the state of the first in each layer."""
        with self._store.lock():
            report = self._store.commit(facts)
            self._indexer.add(facts)
        return report | self._remotes.after_save(facts[0])

    def recheck(self, most: int) -> None:
        """Compares by meaning up to `most` facts that were saved while no model was loaded."""
        nlp = self._models.loaded
        with suppress(LayerError):
            if not nlp.available or not (waiting := self._store.facts.unchecked()) or self._indexer.pending():
                return
            for fact_id in [fact.id for fact in waiting[:most]]:
                with self._store.lock():
                    if (fact := self._store.fact(fact_id)) and fact.current:
                        self._recheck(replace(fact, unchecked=False), nlp)

    def _is_ours_to_apply(self, future: Fact) -> bool:
        """Only its author's home applies a shared future fact, since it may replace only its author's facts."""
        return future.person == OWNER and self._store.sharing.may_write(future.space)

    def _apply_future_fact(self, fact_id: str, nlp: LoadedModels) -> None:
        """Reconciles a future fact as if said at its start time, so that it replaces what was true until then."""
        if (fact := self._store.fact(fact_id)) and fact.current and fact.starts_at:
            text = once_started(fact.text, fact.said_at.astimezone(self.zone))
            begun = replace(fact, text=text or fact.text, said_at=fact.starts_at, starts_at=None, sources=())
            neighbours = self._neighbours(begun, nlp, NO_HINTS, but=fact.id)
            # A later "The Verrow job fell through" may have cancelled the plan, so in that case the owner is asked.
            names = [token for token in parse(fact.text).content[1:] if token.is_name]
            is_in_doubt = any(
                each.said_at >= fact.said_at and any(map(parse(each.text).has, names)) for each in neighbours
            )
            saved = self._reconcile(begun, neighbours, nlp, Hints(never_replaces=is_in_doubt or not text))
            begun = replace(begun if saved.outcome == "duplicate" else saved.fact, text=fact.text, sources=fact.sources)
            self.commit(replace(saved, fact=begun).changed)

    def _correcting(self, saved: Saved, wrong: Fact, nlp: LoadedModels) -> Saved:
        """Retires the wrong fact. If only one item of a list is corrected, the other items stay current.

        Another member's fact is only disputed, and a fact in another space is left alone.
        """
        if wrong.space != saved.fact.space:
            return saved
        if wrong.person != OWNER:
            return saved if saved.outcome == "duplicate" else replace(saved, fact=replace(saved.fact, doubts=wrong.id))
        is_whole = len(parse(saved.fact.text).content) >= len(parse(wrong.text).content)
        is_whole &= parse(wrong.text).is_negated == parse(saved.fact.text).is_negated
        remains = "" if is_whole else what_remains(wrong.text, saved.fact.text, nlp)
        wrong = replace(wrong, retired="replaced" if remains else "edited", successor=saved.fact.id)
        fact = inheriting(saved.fact, [wrong])
        replaced, remaining = [*saved.replaced, wrong], [*saved.remaining, *rest_of(wrong, remains)]
        return replace(saved, outcome="replaced", fact=fact, replaced=replaced, remaining=remaining)

    def _neighbours(self, fact: Fact, nlp: LoadedModels, hints: Hints, but: str | None) -> list[Fact]:
        found = {each.id: each for each in self._search.neighbours(fact.text, fact.space, NEIGHBOURS, nlp)}
        found |= self._store.get(hints.relations) if hints.relations else {}
        if ONLY_ME in fact.tags:  # it must not replace or change what the member has shared
            found = {key: each for key, each in found.items() if each.person != OWNER or not each.is_shareable}
        return [each for each in found.values() if each.current and each.space == fact.space and each.id != but]

    def _reconcile(self, fact: Fact, neighbours: Sequence[Fact], nlp: LoadedModels, hints: Hints) -> Saved:
        cosines = self._search.cosines(without_dates(fact.text), neighbours, nlp)
        return reconcile(fact, neighbours, cosines, nlp, hints, self._indexer.readings.viewpoint())

    def _recheck(self, fact: Fact, nlp: LoadedModels) -> None:
        found = self._search.neighbours(fact.text, fact.space, NEIGHBOURS, nlp)
        saved = self._reconcile(fact, [each for each in found if not each.unchecked], nlp, NO_HINTS)
        if saved.outcome != "duplicate":
            self.commit(saved.changed)
        elif fact.origin == "file":
            self.commit([fact])  # the owner has since edited the line, so it is kept
        else:
            self.commit([saved.fact, replace(fact, retired="duplicate", successor=saved.fact.id)])
