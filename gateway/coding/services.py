"""Builds the services for coding agents: the decision graph, rules, agents' requests and session hooks."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from filelock import FileLock

from gateway.access.grants import Grants
from gateway.base.home import Home
from gateway.base.jobs import Jobs
from gateway.coding.agents.provenance import Provenance
from gateway.coding.agents.service import AgentService
from gateway.coding.agents.shared_file import SharedFile
from gateway.coding.graph.explaining import DecisionExplainer
from gateway.coding.graph.linking import Linker
from gateway.coding.graph.walking import GraphReader
from gateway.coding.rules.book import Rulebook
from gateway.coding.rules.consolidation import RuleConsolidator
from gateway.coding.sessions.extraction import Extractor
from gateway.coding.sessions.hook_handler import HookHandler
from gateway.coding.sessions.learning import Learner
from gateway.coding.sessions.notes import Notes
from gateway.coding.sessions.prompting import Prompter
from gateway.coding.sessions.reading import TopicReader
from gateway.coding.sessions.spool import Spool
from gateway.core import Core
from gateway.facts.editing import Conflicts
from gateway.facts.saving import Saver
from gateway.llm.model import LanguageModel
from gateway.llm.prompt_builder import PromptBuilder
from gateway.models.loader import Models
from gateway.search.archive.search import ArchiveSearch
from gateway.search.context import ContextBuilder
from gateway.search.recall import Search
from gateway.store.store import Store
from gateway.sync.ingest import Ingester
from gateway.sync.write_coordinator import WriteCoordinator


class Coding:
    def __init__(
        self,
        home: Home,
        store: Store,
        writer: WriteCoordinator,
        saver: Saver,
        models: Models,
        ingester: Ingester,
        search: Search,
        archive: ArchiveSearch,
        context_builder: ContextBuilder,
        conflicts: Conflicts,
        prompt_builder: PromptBuilder,
        llm: LanguageModel | None,
    ) -> None:
        self.context_builder = context_builder
        self.walker = walker = GraphReader(store)
        self.linker = linker = Linker(store, writer, saver, walker)
        self.explainer = DecisionExplainer(walker, search, saver.zone)
        self.book = Rulebook(store, writer, saver, walker)
        self.consolidator = RuleConsolidator(store, writer, saver, walker, self.book, conflicts, models, saver.zone)
        self.grants = Grants(home.agents)
        self.provenance = provenance = Provenance(store, writer, saver)
        self.shared_file = SharedFile(store, writer, home.shared_memory)
        self.agent_service = AgentService(
            store, writer, saver, models, search, archive, linker, self.explainer, provenance
        )

        notes, lock = Notes(store, writer, saver, walker, provenance), FileLock(home.sync / "spool.lock", mode=0o600)
        extractor = Extractor(store, saver, models, linker, notes, self.book)
        learner = Learner(store, models, ingester, provenance, notes, extractor, has_language_model=bool(llm))
        prompter = Prompter(store, models, context_builder, self.agent_service)
        self.hook_handler = HookHandler(store, self.grants, provenance, prompter, learner, Spool(home.spool), lock)
        self.reader = TopicReader(store, linker, llm, prompt_builder, notes, lock) if llm else None
        self.agents, self.rules, self.graph = self.agent_service, self.book, walker

    def start(self, jobs: Jobs) -> None:
        jobs.every(0.5, lambda: self.hook_handler.drain(seconds=1.5))
        jobs.every(1, self.shared_file.follow)
        jobs.every(5, self.provenance.check_entries)
        jobs.every(600, self._consolidate_rules, at_once=False)
        if self.reader:
            jobs.every(5, self.reader.run)

    def _consolidate_rules(self) -> None:
        if not self.hook_handler.spool.waiting():  # with events still queued, a rule in use could look idle
            self.consolidator.run_nightly()


def build_coding(core: Core, serving: Callable[[], AbstractContextManager[None]]) -> Coding:
    """Builds the services. `serving` wraps each request of an agent."""
    return Coding(
        core.home,
        core.store,
        core.writer,
        core.saver,
        core.models,
        core.ingester,
        core.search,
        core.archive_search,
        core.context_builder,
        core.conflicts,
        core.prompt_builder,
        core.llm,
    )
