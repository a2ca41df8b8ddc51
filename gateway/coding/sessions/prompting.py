"""Chooses the rules and memories to give an agent during a session: only those that apply, and each only once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from gateway.access.sharing import may_see
from gateway.base.grant import Grant
from gateway.base.inputs import LIMITS
from gateway.coding.agents.service import AgentService
from gateway.coding.sessions.event import Event
from gateway.coding.sessions.fixes import is_read_only
from gateway.models.loader import Models
from gateway.nlp.coding.triggers import Situation, trigger_of
from gateway.nlp.coding.vocabulary import ACTIVITIES, keys_in, programs_in, situation_in
from gateway.nlp.messages.understanding import own_words
from gateway.search.context import ContextBuilder
from gateway.search.sections import MOST_FOR_AN_AGENT, fitted, tagged
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, LOG_KINDS, RULE, Fact

MOST_RULES, MOST_MEMORIES = 6, 3
LONGEST_CUE = 4_000
# Minimum similarity to a prompt, by the number of keywords shared with it. docs/benchmarks.md has the figures.
_NEAR_ENOUGH = (0.45, 0.3, 0.22, 0.1)


def matching_rules(store: Store, grant: Grant, event: Event) -> list[Fact]:
    """Returns the rules, other than archived ones, that the event triggers. Permanent ones come first."""
    cue, written = event.cue[:LONGEST_CUE], situation_in(event.written[:LONGEST_CUE])
    if event.moment == "prompt":
        situation = Situation(situation_in(own_words(cue)))
    elif is_read_only(cue):
        return []
    else:
        situation = Situation(situation_in(cue), programs_in(cue), written)
    rules = [
        rule
        for rule in (store.of_kind(RULE) if situation.words else [])
        if rule.space in (grant.space, DEFAULT_SPACE) and may_see(grant, rule) and rule.rule_state != "archived"
        if trigger_of(rule.text).matches(situation)
    ]
    return sorted(rules, key=lambda rule: rule.rule_state != "permanent")


@dataclass(frozen=True)
class Prompter:
    store: Store
    models: Models
    context_builder: ContextBuilder
    agent_service: AgentService

    def answer(self, grant: Grant, event: Event) -> tuple[str, list[str]]:
        """Returns the context to give the agent, and the ids of its facts."""
        if event.moment == "start":
            return self._open(grant, event)
        if event.moment not in ("prompt", "tool") or not event.cue.strip():
            return "", []
        shown: set[str] = set()
        with suppress(LayerError):
            shown = self.store.sessions.shown(event.context_id)
        rules = [each for each in matching_rules(self.store, grant, event) if each.is_in_force]
        memories = self._recalled(grant, event.cue) if event.moment == "prompt" else self._about_files(grant, event.cue)
        sections = {
            "rules": [each for each in rules if each.id not in shown][:MOST_RULES],
            "related": [each for each in memories if each.id not in shown][:MOST_MEMORIES],
        }
        sections = fitted(sections, self.context_builder.zone, MOST_FOR_AN_AGENT)
        new = self._claim(event, [fact for facts in sections.values() for fact in facts])
        sections = {name: [fact for fact in facts if fact.id in new] for name, facts in sections.items()}
        introduction = "From the owner's memory, as it bears on this step."
        return tagged(sections, self.context_builder.zone, introduction) if new else "", [*new]

    def _open(self, grant: Grant, event: Event) -> tuple[str, list[str]]:
        with suppress(LayerError):
            if event.is_fresh:
                self.store.sessions.start_afresh(event.context_id)
        context = self.context_builder.for_agent(grant, besides=event.session)
        self._claim(event, told := [fact for facts in context.sections.values() for fact in facts])
        return context.text, [fact.id for fact in told]

    def _recalled(self, grant: Grant, prompt: str) -> list[Fact]:
        """Returns the memories related to a prompt. The more keywords they share, the less similar they need to be."""
        query, nlp = own_words(prompt)[: LIMITS["query"] // 2], self.models.loaded
        if not (asked := keys_in(query)):
            return []
        found = []
        for fact in (hit.fact for hit in self.agent_service.facts_near(grant, query, locally=True)):
            if fact and fact.kind not in (RULE, *LOG_KINDS) and fact.space in (grant.space, DEFAULT_SPACE):
                own = keys_in(fact.text)
                shared = len((own & asked) - {*ACTIVITIES}) + len(own & asked & {*ACTIVITIES}) // 2
                similarity = nlp.similarity(query, fact.text) if nlp else _NEAR_ENOUGH[2]
                if (fact.accepted or fact.origin == "agent") and similarity >= _NEAR_ENOUGH[min(shared, 3)]:
                    found.append((similarity + shared / 10, fact))
        return [fact for _, fact in sorted(found, key=lambda each: -each[0])]

    def _about_files(self, grant: Grant, cue: str) -> list[Fact]:
        """Returns the decisions and learnings that are linked to a file which the tool call names."""
        named = cue[:LONGEST_CUE].split()
        modules = [each for each in self.store.of_kind("module") if each.space == grant.space and each.text in named]
        beside = (other for module in modules for _, other in self.agent_service.linker.walker.beside(module))
        return [
            each for each in beside if each.current and each.kind in ("decision", "learning") and may_see(grant, each)
        ]

    def _claim(self, event: Event, facts: Sequence[Fact]) -> set[str]:
        """Marks the facts as shown, and returns the ids of those that are new. With the database down, all are."""
        with suppress(LayerError):
            if facts:
                return self.store.sessions.claim(event.context_id, [fact.id for fact in facts])
        return {fact.id for fact in facts}
