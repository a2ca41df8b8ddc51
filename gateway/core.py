"""Builds the lower half of the gateway: the store, the search and the services that save and edit facts."""

from gateway.base.home import Home
from gateway.base.settings import Settings
from gateway.base.timings import Timings
from gateway.facts.editing import Conflicts, Editor
from gateway.facts.lists import Lists
from gateway.facts.saving import Saver
from gateway.facts.spaces import Spaces
from gateway.llm.model import LanguageModel
from gateway.llm.prompt_builder import PromptBuilder
from gateway.llm.providers import prompt_budget
from gateway.models.loader import Models
from gateway.search.archive.search import ArchiveSearch
from gateway.search.context import ContextBuilder
from gateway.search.indexing import Indexer
from gateway.search.recall import Search
from gateway.store.directory import Directory
from gateway.store.store import Store
from gateway.sync.ingest import Ingester
from gateway.sync.remotes import Remotes, load_layers


class Core:
    """The services of one home that chat, coding agents, reminders and operations are all built on."""

    def __init__(self, settings: Settings, models: Models | None = None, directory: Directory | None = None) -> None:
        self.settings, zone = settings, settings.zone
        self.home = home = Home(settings.home)
        home.create()
        self.timings = timings = Timings()
        self.owns_models = models is None
        self.models = models = models or Models(
            settings.embedding_model, settings.entailment_model, settings.reranking_model
        )

        layers = load_layers(settings)
        self.store = store = Store(home, [*layers.loaded], directory, settings.database_url)
        store.zones.own = zone  # it may be a setting
        self.remotes = remotes = Remotes(layers, store, models, settings.recall_deadline_ms / 1000)
        self.ingester = Ingester(store)

        self.archive_search = ArchiveSearch(store, models, remotes, zone)
        self.search = Search(store, self.archive_search, remotes, models, timings)
        self.context_builder = ContextBuilder(store, remotes, zone)
        self.indexer = Indexer(store, models)
        self.readings = self.indexer.readings

        self.saver = saver = Saver(store, self.search, self.indexer, models, remotes, zone)
        self.editor = Editor(store, saver)
        self.spaces = Spaces(store)
        self.lists = Lists(store, saver, self.editor)
        self.conflicts = Conflicts(store, saver, models)

        self.llm = LanguageModel(settings, timings) if settings.llm else None
        self.prompt_builder = PromptBuilder(store, zone, prompt_budget(settings), models)
