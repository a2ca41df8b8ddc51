"""Rules for coding agents: how they are learned and disputed, and the nightly job that consolidates them.

A rule is stored as a fact of the kind `rule`. Its trigger is derived from its text. Sessions and the nightly job change
only the member's own rules, never a teammate's.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import combinations

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NotFoundError, StorageError
from gateway.base.jobs import last_night
from gateway.base.message import Details, Message
from gateway.base.results import ConsolidationResult, Rule
from gateway.base.rule_states import DISPUTED, PRIORITY, in_state
from gateway.base.translator import Translator
from gateway.coding.graph import Graph
from gateway.coding.teams import DIGEST, Team
from gateway.core import Core
from gateway.nlp.coding.triggers import Trigger, keywords_of, trigger_of
from gateway.nlp.comparing.duplicates import is_same
from gateway.store.graph import Tally
from layers.contract import LayerError
from layers.fact import ONLY_ME, OWNER, RULE, Fact, RuleState, Source, iso, new_id, now

LEAST_MATCHES, LEAST_SESSIONS = 5, 3
IDLE_UNTIL_DRAFT, IDLE_UNTIL_ARCHIVED = timedelta(days=60), timedelta(days=90)
SESSIONS_KEPT = timedelta(days=60)
MOST_NAMED = 5  # in each line of the digest

_LAST_RUN = "dreamt"  # the checkpoint that holds the time of the last consolidation
_MOVES: Mapping[RuleState, str] = {"confirmed": "confirmed", "draft": "demoted", "archived": "archived"}


class Rules:
    """Lists, saves and consolidates rules, and changes their states."""

    def __init__(self, core: Core, graph: Graph, process_hook_events: Callable[[], None]) -> None:
        self._core, self._store, self._saver = core, core.store, core.saver
        self._graph, self._process_hook_events = graph, process_hook_events
        self._team = Team(core.store)

    def all(self, space: str | None = None) -> list[Rule]:
        """Returns the rules in order of priority."""
        rules = map(self._rule, self._stored(inputs.space(space)))
        return sorted(rules, key=lambda rule: (PRIORITY.index(rule.state), -rule.activations))

    def add(self, text: str, space: str | None = None, channel: str = "api") -> Rule:
        """Saves a permanent rule of the owner's. If it is already a draft, that is promoted."""
        draft = inputs.draft(text, kind=RULE, space=inputs.space(space), origin="owner", channel=channel)
        return self.set_state(self._saver.save(draft).fact.id, "permanent", channel)

    def set_state(self, rule_id: str, state: RuleState, channel: str = "api") -> Rule:
        """Sets a state that the owner chose. This resets the idle time, and confirming makes the rule the owner's."""
        if state not in PRIORITY:
            raise InvalidInputError(f"The state must be one of {', '.join(PRIORITY)}.")
        with self._store.lock():
            fact = self._store.fact(rule_id)
            is_allowed = fact and (fact.person == OWNER or self._store.sharing.may_write(fact.space))
            if not (fact and fact.current and fact.kind == RULE and is_allowed):
                raise NotFoundError("There is no rule with that id. `recuerda rules` shows the ids.")
            if state in ("confirmed", "permanent"):
                fact = fact if fact.accepted else replace(fact, origin="owner")
                fact = next(iter(self._team.in_conflict([fact])), fact)
            fact = replace(fact, sources=(*fact.sources, Source(channel, fact.text, now())))
            return self._rule(self._move(fact, state))

    def learn(self, draft: Fact) -> Fact:
        """Saves a rule. If the owner repeats one, in any wording, it gains a source and is no longer disputed."""
        trigger = trigger_of(draft.text)
        with self._store.lock():
            known = [each for each in self._stored(draft.space) if each.accepted and each.private >= draft.private]
            same = next((each for each in known if trigger_of(each.text) == trigger), None)
            if not draft.accepted:
                return same or self._saver.save(draft).fact
            if same and same.last_said > draft.said_at:
                return same
            opposed = self.dispute(trigger.opposes, draft.space, draft.said_at)
            if same and not self._team.may_change(same):
                return same
            fact = replace(same, sources=(*same.sources, *draft.sources)) if same else self._saver.save(draft).fact
            fact = in_state(fact, "draft" if fact.rule_state == "archived" else fact.rule_state or "draft")
            self._saver.commit([fact := replace(fact, doubts=opposed[0].id if opposed else None)])
            return fact

    def dispute(self, contradicts: Callable[[Trigger], bool], space: str, at: datetime) -> list[Fact]:
        """Marks and returns the rules that the owner contradicted at `at`. Confirmed ones go back to draft."""
        with self._store.lock():
            earlier = [each for each in self._stored(space) if each.rule_state != "archived" and each.last_said <= at]
            opposed = [each for each in earlier if contradicts(trigger_of(each.text))]
            for fact in filter(self._team.may_change, opposed):
                self._move(fact, "permanent" if fact.rule_state == "permanent" else "draft", [DISPUTED])
        return opposed

    def consolidate(self) -> ConsolidationResult:
        """Merges, confirms, demotes and archives rules, flags contradictions, and writes a digest."""
        store = self._store
        self._process_hook_events()  # with events still queued, a rule in use could look idle
        try:
            with store.lock():
                store.checkpoints.get(_LAST_RUN)  # raises if the database is down, where every rule would look idle
                changes = {"merged": self._merge(), **self._advance()}
                self._flag_contradictions()
                changes = self._new_since_last_digest() | changes
                conflicts = self._core.conflicts.open(None)
                digest = self._write_digest(changes, len(conflicts))
                store.sessions.sweep(now() - SESSIONS_KEPT)
                store.checkpoints.put(_LAST_RUN, iso(now()))
        except LayerError as error:
            raise StorageError(f"The rules were left as they are. {error}. `recuerda status` has more.") from error
        return ConsolidationResult(changes, conflicts, digest)

    def consolidate_if_due(self) -> None:
        """Consolidates unless that was done since last night, so a night when the machine was off is made up."""
        with suppress(LayerError, StorageError, OSError), self._store.job_lock("nightly-rules"):  # one server does it
            if (self._store.checkpoints.get(_LAST_RUN) or "") < iso(last_night(self._core.settings.zone)):
                self.consolidate()

    def latest_digest(self) -> Message | None:
        return self._store.last_reply("web", DIGEST)

    def _stored(self, space: str | None) -> list[Fact]:
        return [fact for fact in self._store.of_kind(RULE) if space in (None, fact.space)]

    def _own(self) -> list[Rule]:
        return [rule for rule in self.all() if self._team.may_change(rule.fact)]

    def _rule(self, fact: Fact) -> Rule:
        tally = Tally(0, None, None, 0, 0)
        with suppress(LayerError):
            tally = self._store.activations.tally(self._graph.ids_of(fact))
        return Rule(fact, fact.rule_state or "draft", DISPUTED in fact.tags, keywords_of(fact.text), *tally)

    def _move(self, fact: Fact, state: RuleState, tags: Collection[str] = ()) -> Fact:
        """Stores a rule's new state. One that becomes a draft or is archived must earn its matches again."""
        moved = in_state(fact, state, tags)
        moved = self._team.marked(moved) if self._team.may_change(fact) else moved
        self._saver.commit([moved])
        if state != fact.rule_state and state in ("draft", "archived"):
            with suppress(LayerError):
                self._store.activations.spend(self._graph.ids_of(fact))
        return moved

    def _merge(self) -> list[Fact]:
        """Merges duplicate rules. The owner's wording is kept, so an agent's rule never gains the owner's authority."""
        kept, merged = dict[str, Fact](), []
        for rule in sorted(self._own(), key=lambda each: not each.fact.accepted):
            fact, may_merge = rule.fact, rule.fact.origin != "file" and not rule.is_disputed
            if first := next((each for each in kept.values() if may_merge and self._say_the_same(each, fact)), None):
                kept[first.id] = replace(first, sources=first.sources + (fact.sources if fact.accepted else ()))
                self._saver.commit([kept[first.id], replace(fact, retired="duplicate", successor=first.id)])
                merged.append(fact)
            else:
                kept[fact.id] = fact
        return merged

    def _say_the_same(self, first: Fact, second: Fact) -> bool:
        """Whether two rules have equal triggers, or similar triggers and texts that each entail the other."""
        one, other, nlp = trigger_of(first.text), trigger_of(second.text), self._core.models.loaded
        if (first.space, first.private, one.particulars) != (second.space, second.private, other.particulars):
            return False
        if ONLY_ME in first.tags and second.is_shareable:  # teammates would be left with neither
            return False
        if one.words == other.words or 2 * len(one.words & other.words) < len(one.words | other.words):
            return bool(one.words) and one == other
        return (
            not one.opposes(other) and is_same(first.text, second.text, nlp) and is_same(second.text, first.text, nlp)
        )

    def _advance(self) -> dict[str, list[Fact]]:
        moved: dict[str, list[Fact]] = {name: [] for name in _MOVES.values()}
        for rule in self._own():
            if (state := _next_state(rule)) != rule.state and not self._waits_for_a_person(rule.fact, state):
                moved[_MOVES[state]].append(self._move(rule.fact, state))
        return moved

    def _waits_for_a_person(self, rule: Fact, state: RuleState) -> bool:
        """Whether the rule is in use by teammates, whose matches are not seen here, or would oppose one of theirs."""
        conflict = self._core.conflicts.of(rule) if state == "confirmed" else None
        return bool(self._team.shared_with(rule) or (conflict and conflict.older.person != OWNER))

    def _flag_contradictions(self) -> None:
        """Sends each pair of opposed rules to review once, so that the owner's choice to keep both stands."""
        checkpoints = self._store.checkpoints
        live = sorted((each.fact for each in self.all() if each.state != "archived"), key=lambda fact: fact.said_at)
        for pair in combinations(live, 2):
            # The home of the newer rule's author flags a pair, unless it does not have the older one.
            older, newer = pair if pair[1].person == OWNER or pair[0].is_shareable else pair[::-1]
            if older.space != newer.space or not trigger_of(newer.text).opposes(trigger_of(older.text)):
                continue
            if self._team.may_change(newer) and (older.person == OWNER or older.doubts != newer.id):
                fact, checkpoint = self._store.get([newer.id])[newer.id], f"opposed {older.id}"
                listed = (checkpoints.get(checkpoint) or "").split()
                if fact.id not in listed and (fact.doubts == older.id or not self._core.conflicts.of(fact)):
                    if DISPUTED not in older.tags:  # a disputed rule was flagged when the owner contradicted it
                        self._saver.commit([replace(fact, doubts=older.id)])
                    checkpoints.put(checkpoint, " ".join([*listed, fact.id]))

    def _new_since_last_digest(self) -> dict[str, list[Fact]]:
        """Compares ids, not times, because a queued event may have been said before the last digest."""
        store, new = self._store, {}
        learned = [
            fact for kind in (RULE, "decision", "learning") for fact in store.of_kind(kind) if fact.person == OWNER
        ]
        for name, facts in (("learned", learned), ("disputed", [each for each in learned if DISPUTED in each.tags])):
            seen = {*(store.checkpoints.get(f"digested {name}") or "").split()}
            store.checkpoints.put(f"digested {name}", " ".join(fact.id for fact in facts))
            new[name] = [fact for fact in facts if seen.isdisjoint(self._graph.ids_of(fact))]
        return new

    def _write_digest(self, changes: Mapping[str, Sequence[Fact]], conflicts: int) -> str:
        """Stores the digest as a message, so that it is backed up, and scrubbed when a fact in it is forgotten."""
        translator = Translator(self._store.latest_language())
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
            self._store.write_messages([replace(digest, details=details)])
        return text


def _next_state(rule: Rule) -> RuleState:
    """Moves one step at most, so that a confirmed rule is a draft for a night before it is archived."""
    idle = now() - max(rule.fact.last_said, rule.last_activated or rule.fact.last_said)
    if rule.state == "confirmed" and idle >= IDLE_UNTIL_DRAFT:
        return "draft"
    if rule.state != "draft":
        return rule.state
    is_proven = rule.matches >= LEAST_MATCHES and rule.sessions >= LEAST_SESSIONS
    if is_proven and rule.fact.accepted and not rule.is_disputed and idle < IDLE_UNTIL_DRAFT:
        return "confirmed"
    return "archived" if idle >= IDLE_UNTIL_ARCHIVED else "draft"
