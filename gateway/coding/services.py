"""Builds the services for coding agents: the decision graph, rules, agents' requests and session hooks."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from gateway.base.jobs import Jobs
from gateway.coding.agents import AgentGrants, AgentService
from gateway.coding.context import SharedFile, StepContext
from gateway.coding.explainer import DecisionExplainer
from gateway.coding.graph import Graph
from gateway.coding.provenance import Provenance
from gateway.coding.rules import Rules
from gateway.coding.sessions.extraction import EntryWriter, Extractor
from gateway.coding.sessions.hook_handler import HookHandler
from gateway.coding.sessions.learning import Learner
from gateway.coding.sessions.llm_extraction import LlmExtractor
from gateway.coding.teams import Team
from gateway.core import Core

WAIT_FOR_HOOKS_SECONDS = 30


class Coding:
    """The services for coding agents, and their background jobs."""

    def __init__(self, core: Core, serving: Callable[[], AbstractContextManager[None]]) -> None:
        """`serving` wraps each request of an agent."""
        self.graph = graph = Graph(core.store, core.saver)
        team = Team(core.store)
        self.explainer = DecisionExplainer(graph, core.search, core.settings.zone)
        self.rules = Rules(core, graph, lambda: self.hook_handler.drain(WAIT_FOR_HOOKS_SECONDS))
        self.shared_file = SharedFile(core.store, core.home.shared_memory)
        self.grants = grants = AgentGrants(core, self.shared_file)
        self._provenance = provenance = Provenance(core.store, core.saver)

        entries = EntryWriter(core, graph, provenance)
        learner = Learner(core, provenance, Extractor(core, graph, entries, self.rules))
        self.hook_handler: HookHandler = HookHandler(core.store, grants, provenance, StepContext(core, graph), learner)
        self.llm_extractor = LlmExtractor(core, graph, entries)
        self.agents = AgentService(core, graph, team, provenance, grants, self.hook_handler, serving)
        core.store.after_pull.append(team.after_pull)

    def start(self, jobs: Jobs) -> None:
        jobs.every(0.5, lambda: self.hook_handler.drain(seconds=1.5))
        jobs.every(1, self.shared_file.update_if_stale)
        jobs.every(5, self._provenance.check_entries)
        jobs.every(5, self.llm_extractor.run)
        jobs.every(600, self._consolidate_rules, at_once=False)

    def _consolidate_rules(self) -> None:
        if not self.hook_handler.spool.waiting():  # a long queue is left to its own job
            self.rules.consolidate_if_due()
