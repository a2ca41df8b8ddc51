"""Stores learned rules and changes their states."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from gateway.base.errors import InvalidInputError, NotFoundError
from gateway.base.rule_states import DISPUTED, PRIORITY, in_state
from gateway.coding.graph.walking import GraphReader
from gateway.facts.saving import Saver
from gateway.nlp.coding.triggers import Trigger, trigger_of
from gateway.store.activations import Tally
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError
from layers.fact import RULE, Fact, RuleState, Source, now


@dataclass(frozen=True)
class Rule:
    fact: Fact
    state: RuleState
    trigger: Trigger
    tally: Tally
    is_disputed: bool


@dataclass(frozen=True)
class Rulebook:
    store: Store
    writer: WriteCoordinator
    saver: Saver
    walker: GraphReader

    def rules(self, space: str | None = None) -> list[Rule]:
        """Returns the rules in order of priority."""
        rules = [self._described(fact) for fact in self.store.of_kind(RULE) if space in (None, fact.space)]
        return sorted(rules, key=lambda rule: (PRIORITY.index(rule.state), -rule.tally.total))

    def learn(self, draft: Fact) -> Fact:
        """Saves a rule. If the owner repeats one, in any wording, it gains a source and is no longer disputed."""
        trigger = trigger_of(draft.text)
        with self.writer.exclusive():
            others = [each for each in self.store.of_kind(RULE) if each.space == draft.space]
            same = next(
                (
                    each
                    for each in others
                    if each.accepted and each.private >= draft.private and trigger_of(each.text) == trigger
                ),
                None,
            )
            if not draft.accepted:
                return same or self.saver.save(draft).fact
            if same and same.last_said > draft.said_at:
                return same
            opposed = self.dispute(trigger.opposes, draft.space, draft.said_at)
            rule = replace(same, sources=(*same.sources, *draft.sources)) if same else self.saver.save(draft).fact
            rule = in_state(rule, "draft" if rule.rule_state == "archived" else rule.rule_state or "draft")
            self.saver.commit([rule := replace(rule, doubts=opposed[0].id if opposed else None)])
            return rule

    def dispute(self, goes_against: Callable[[Trigger], bool], space: str, at: datetime) -> list[Fact]:
        """Marks and returns the rules that the owner contradicted at `at`. Confirmed ones go back to draft."""
        with self.writer.exclusive():
            rules = [each for each in self.store.of_kind(RULE) if each.space == space and each.rule_state != "archived"]
            opposed = [r for r in rules if r.last_said <= at and goes_against(trigger_of(r.text))]
            for rule in opposed:
                self.move(rule, "draft" if rule.rule_state == "confirmed" else rule.rule_state or "draft", [DISPUTED])
        return opposed

    def set_state(self, rule_id: str, state: RuleState, channel: str = "api") -> Rule:
        """Sets a state that the owner chose. This resets the idle time, and confirming makes the rule the owner's."""
        if state not in PRIORITY:
            raise InvalidInputError(f"The state must be one of {', '.join(PRIORITY)}.")
        with self.writer.exclusive():
            rule = self.store.fact(rule_id)
            if not (rule and rule.current and rule.kind == RULE):
                raise NotFoundError("There is no rule with that id. `recuerda rules` shows the ids.")
            is_adopted = not rule.accepted and state in ("confirmed", "permanent")
            rule = replace(rule, origin="owner" if is_adopted else rule.origin)
            rule = replace(rule, sources=(*rule.sources, Source(channel, rule.text, now())))
            return self._described(self.move(rule, state))

    def move(self, rule: Fact, state: RuleState, tags: Collection[str] = ()) -> Fact:
        """Stores the new state. A rule that becomes a draft or is archived must earn its matches again."""
        moved = in_state(rule, state, tags)
        self.saver.commit([moved])
        if state != rule.rule_state and state in ("draft", "archived"):
            with suppress(LayerError):
                self.store.activations.spend(self.walker.ids_of(rule))
        return moved

    def _described(self, fact: Fact) -> Rule:
        tally = Tally(0, None, None, 0, 0)
        with suppress(LayerError):
            tally = self.store.activations.tally(self.walker.ids_of(fact))
        return Rule(fact, fact.rule_state or "draft", trigger_of(fact.text), tally, DISPUTED in fact.tags)
