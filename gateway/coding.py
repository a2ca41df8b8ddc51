"""The parts that serve coding agents, wired together: the graph, the rules, agents' requests and their sessions."""

from datetime import tzinfo

from filelock import FileLock

from gateway.agents.desk import Desk
from gateway.agents.grants import Grants
from gateway.agents.shared_file import SharedFile
from gateway.archive.ingest import Ingester
from gateway.archive.mining import Miner
from gateway.archive.search import ArchiveSearch
from gateway.conflicts import Conflicts
from gateway.graph.linking import Linker
from gateway.graph.stories import Storyteller
from gateway.graph.walking import Walker
from gateway.home import Home
from gateway.jobs import Jobs
from gateway.llm.briefing import Briefer
from gateway.llm.model import LanguageModel
from gateway.recall.context import Opener
from gateway.recall.search import Search
from gateway.rules.book import Rulebook
from gateway.rules.dream import Dreamer
from gateway.sessions.extraction import Extractor
from gateway.sessions.learning import Learner
from gateway.sessions.listener import Listener
from gateway.sessions.notes import Notes
from gateway.sessions.prompting import Prompter
from gateway.sessions.reading import TopicReader
from gateway.sessions.spool import Spool


class Coding:
    def __init__(
        self,
        home: Home,
        miner: Miner,
        ingester: Ingester,
        search: Search,
        archive: ArchiveSearch,
        opener: Opener,
        conflicts: Conflicts,
        briefer: Briefer,
        llm: LanguageModel | None,
        zone: tzinfo,
    ) -> None:
        record, keeper, saver = miner.record, miner.keeper, miner.saver
        self.opener = opener
        self.walker = walker = Walker(record)
        self.linker, self.storyteller = Linker(record, keeper, saver, walker), Storyteller(walker, search, zone)
        self.book = Rulebook(record, keeper, saver, walker)
        self.dreamer = Dreamer(self.book, conflicts, miner.models, zone)
        self.grants, self.shared_file = Grants(home.agents), SharedFile(record, keeper, home.shared_memory)
        self.desk = Desk(record, keeper, miner, search, archive, self.linker, self.storyteller)
        notes, lock = Notes(miner, self.linker), FileLock(home.sync / "spool.lock", mode=0o600)
        prompter, learner = (
            Prompter(record, miner.models, opener, self.desk),
            Learner(ingester, Extractor(miner, notes, self.book), bool(llm)),
        )
        self.listener = Listener(record, self.grants, prompter, learner, Spool(home.spool), lock)
        self.reader = TopicReader(llm, briefer, notes, lock) if llm else None

    def start(self, jobs: Jobs) -> None:
        jobs.every(0.5, lambda: self.listener.drain(seconds=1.5))
        jobs.every(1, self.shared_file.follow)
        jobs.every(600, self._dream, at_once=False)
        if self.reader:
            jobs.every(5, self.reader.run)

    def _dream(self) -> None:
        if not self.listener.spool.waiting():  # or a rule that is in use could look idle
            self.dreamer.run_nightly()
