"""The nightly job that merges, confirms, demotes and archives rules, flags contradictions, and writes a digest."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo
from itertools import combinations

from gateway.base.errors import StorageError
from gateway.base.jobs import last_night
from gateway.base.message import Details, Message
from gateway.base.results import ConsolidationResult
from gateway.base.rule_states import DISPUTED, PRIORITY
from gateway.base.translator import Translator
from gateway.coding.graph.walking import GraphReader
from gateway.coding.rules.book import Rule, Rulebook
from gateway.facts.editing import Conflicts
from gateway.facts.saving import Saver
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.nlp.coding.triggers import trigger_of
from gateway.nlp.comparing.duplicates import is_same
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError
from layers.fact import RULE, Fact, RuleState, iso, new_id, now

LEAST_MATCHES, LEAST_SESSIONS = 5, 3
IDLE_UNTIL_DRAFT, IDLE_UNTIL_ARCHIVED = timedelta(days=60), timedelta(days=90)
SESSIONS_KEPT = timedelta(days=60)
MOST_NAMED = 5  # in each line of the digest
DIGEST = "digest"  # the digests' thread
_LAST_RUN = "dreamt"  # the checkpoint that holds the time of the last run

_MOVES: Mapping[RuleState, str] = {"confirmed": "confirmed", "draft": "demoted", "archived": "archived"}


def next_state(rule: Rule) -> RuleState:
    """Moves one step at most, so that a confirmed rule is a draft for a night before it is archived."""
    idle = now() - max(rule.fact.last_said, rule.tally.last or rule.fact.last_said)
    if rule.state == "confirmed" and idle >= IDLE_UNTIL_DRAFT:
        return "draft"
    if rule.state != "draft":
        return rule.state
    is_proven = rule.tally.matches >= LEAST_MATCHES and rule.tally.sessions >= LEAST_SESSIONS
    if is_proven and rule.fact.accepted and not rule.is_disputed and idle < IDLE_UNTIL_DRAFT:
        return "confirmed"
    return "archived" if idle >= IDLE_UNTIL_ARCHIVED else "draft"


def _say_the_same(first: Fact, second: Fact, nlp: LoadedModels | None) -> bool:
    """Whether two rules have equal triggers, or similar triggers and texts that each entail the other."""
    one, other = trigger_of(first.text), trigger_of(second.text)
    if (first.space, first.private, one.particulars) != (second.space, second.private, other.particulars):
        return False
    if one.words == other.words or 2 * len(one.words & other.words) < len(one.words | other.words):
        return bool(one.words) and one == other
    texts = first.text, second.text
    return not one.opposes(other) and is_same(*texts, nlp) and is_same(*texts[::-1], nlp)


@dataclass(frozen=True)
class RuleConsolidator:
    store: Store
    writer: WriteCoordinator
    saver: Saver
    walker: GraphReader
    book: Rulebook
    conflicts: Conflicts
    models: Models
    zone: tzinfo

    def run_nightly(self) -> None:
        """Consolidates unless that was done since last night, so a night when the machine was off is made up."""
        with suppress(LayerError, StorageError):
            if (self.store.checkpoints.get(_LAST_RUN) or "") < iso(last_night(self.zone)):
                self.dream()

    def dream(self) -> ConsolidationResult:
        """Consolidates the rules now, and returns the changes, the open conflicts and the digest."""
        store = self.store
        try:
            with self.writer.exclusive():
                store.checkpoints.get(_LAST_RUN)  # raises if the database is down, where every rule would look idle
                changes = {"merged": self._merge(), **self._advance()}
                self._flag_contradictions()
                changes = self._new_since_last_digest() | changes
                conflicts = self.conflicts.open(None)
                digest = self._write_digest(changes, len(conflicts))
                store.sessions.sweep(now() - SESSIONS_KEPT)
                store.checkpoints.put(_LAST_RUN, iso(now()))
        except LayerError as error:
            raise StorageError(f"The rules were left as they are. {error}. `recuerda status` has more.") from error
        return ConsolidationResult(changes, conflicts, digest)

    def latest_digest(self) -> Message | None:
        return self.store.last_reply("web", DIGEST)

    def _merge(self) -> list[Fact]:
        """Merges duplicate rules. The owner's wording is kept, so an agent's rule never gains the owner's authority."""
        kept, merged = list[Fact](), []
        for rule in sorted(self.book.rules(), key=lambda each: (not each.fact.accepted, PRIORITY.index(each.state))):
            fact, may_merge = rule.fact, rule.fact.origin != "file" and not rule.is_disputed
            place = next(
                (n for n, each in enumerate(kept) if may_merge and _say_the_same(each, fact, self.models.loaded)), None
            )
            if place is None:
                kept.append(fact)
            else:
                kept[place] = first = replace(
                    kept[place], sources=(*kept[place].sources, *(fact.sources if fact.accepted else ()))
                )
                self.saver.commit([first, replace(fact, retired="duplicate", successor=first.id)])
                merged.append(fact)
        return merged

    def _advance(self) -> dict[str, list[Fact]]:
        moved: dict[str, list[Fact]] = {name: [] for name in _MOVES.values()}
        for rule in self.book.rules():
            if (state := next_state(rule)) != rule.state:
                moved[_MOVES[state]].append(self.book.move(rule.fact, state))
        return moved

    def _flag_contradictions(self) -> None:
        """Sends each pair of opposed rules to review once, so that the owner's choice to keep both stands."""
        checkpoints = self.store.checkpoints
        live = sorted((each for each in self.book.rules() if each.state != "archived"), key=lambda r: r.fact.said_at)
        for older, newer in combinations(live, 2):
            if older.fact.space == newer.fact.space and newer.trigger.opposes(older.trigger):
                fact, checkpoint = self.store.get([newer.fact.id])[newer.fact.id], f"opposed {older.fact.id}"
                listed = (checkpoints.get(checkpoint) or "").split()
                if fact.id not in listed and (fact.doubts == older.fact.id or not self.conflicts.of(fact)):
                    if not older.is_disputed:  # a disputed rule was flagged when the owner contradicted it
                        self.saver.commit([replace(fact, doubts=older.fact.id)])
                    checkpoints.put(checkpoint, " ".join([*listed, fact.id]))

    def _new_since_last_digest(self) -> dict[str, list[Fact]]:
        """Compares ids, not times, because a queued event may have been said before the last digest."""
        store, news = self.store, {}
        learned = [fact for kind in (RULE, "decision", "learning") for fact in store.of_kind(kind)]
        for name, facts in (("learned", learned), ("disputed", [each for each in learned if DISPUTED in each.tags])):
            seen = {*(store.checkpoints.get(f"digested {name}") or "").split()}
            store.checkpoints.put(f"digested {name}", " ".join(fact.id for fact in facts))
            news[name] = [fact for fact in facts if seen.isdisjoint(self.walker.ids_of(fact))]
        return news

    def _write_digest(self, changes: Mapping[str, Sequence[Fact]], conflicts: int) -> str:
        """Stores the digest as a message, so that it is backed up, and scrubbed when a fact in it is forgotten."""
        translator = Translator(self.store.latest_language())
        lines, named = [], list[Fact]()
        for name, facts in changes.items():
            if facts := [fact for fact in facts if not fact.private]:
                lines += [translator.say(f"dream_{name}"), *(f"• {fact.text}" for fact in facts[:MOST_NAMED])]
                if len(facts) > MOST_NAMED:
                    lines.append(translator.say("dream_more", count=len(facts) - MOST_NAMED))
                named += facts[:MOST_NAMED]
        text = "\n".join(lines) or translator.say("dream_nothing")
        if conflicts:
            text += "\n" + translator.say("dream_review", count=conflicts)
        if lines:
            details = Details(mentioned=tuple(fact.id for fact in named), language=translator.language)
            digest = Message("web", text, f"{DIGEST}:{new_id()}", DIGEST, None, "assistant", answered=True)
            self.store.write_messages([replace(digest, details=details)])
        return text
