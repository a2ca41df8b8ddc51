"""Runs an import. Ids are deterministic, so running an interrupted import again resumes it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, TypeVar

from channels.imports import claude_ai, formats, mailboxes
from channels.imports.owner import Ask, OwnerFinder, OwnerUnknownError
from channels.imports.sources import READ_ERRORS, SIDE_ZIP, ExportFile, Skipped, files_under, sources_in
from channels.imports.whatsapp import DateOrder
from gateway.app.gateway import Gateway
from gateway.base.errors import InvalidInputError, RecuerdaError, StorageError
from gateway.base.inputs import clean
from gateway.base.message import Message
from gateway.nlp.imports.speakers import names_a_person
from gateway.sync.ingest import BATCH_MESSAGES
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact
from layers.files import signature

MOST_REPORTED = 100
READER_VERSION = 2  # increment it when the readers change, so that unchanged files are read again
NO_OWNER = "mining the mail, since none is known to be yours. Set RECUERDA_OWNER_EMAIL and run this again."

T = TypeVar("T")


@dataclass
class Report:
    files: int = 0
    unchanged_files: int = 0
    messages: int = 0  # this and `facts` count only new items
    facts: int = 0
    unreviewed: int = 0  # how many of those facts await review
    corrected: int = 0  # existing messages whose speaker or date was corrected
    skipped: int = 0
    problems: list[str] = field(default_factory=list)  # descriptions of the first skipped records
    failures: list[str] = field(default_factory=list)  # files that could not be imported
    notes: list[str] = field(default_factory=list)  # what was assumed


@dataclass
class Importer:
    gateway: Gateway
    space: str | None = None
    mines: bool = False
    is_unattended: bool = False  # archive only: a file that appears in a watched folder must not add facts
    on_progress: Callable[[int, int], object] = lambda done, total: None  # in bytes
    owner_names: Sequence[str] = ()
    ask_owner: Ask | None = None
    dates: DateOrder | None = None
    as_notes: bool = False
    report: Report = field(default_factory=Report)
    unowned: dict[Path, str] = field(default_factory=dict)  # files that failed only because the owner is unknown
    _entries: int = 0
    _done: int = 0
    _total: int = 0

    def run(self, paths: Sequence[Path]) -> Report:
        """Imports the files and folders in `paths`. The caller must hold the ingest lock."""
        home, files = self.gateway.home.root.resolve(), dict[Path, bool]()
        for path in paths:
            if path.is_dir() and not path.resolve().is_relative_to(home):
                files |= {each.resolve(): False for each in files_under(path, home) if each.resolve() not in files}
            elif path.is_file():
                files |= self._named(path.resolve())
            else:
                why = "It is Recuerda's own folder" if path.is_dir() else "There is no such file or folder"
                self.report.failures.append(f"{path}: {why}. Check the path.")
        sizes = {path: (signature(path) or (0, 0, 0))[1] for path in files}
        self._total = sum(sizes.values())
        for path, is_named in files.items():
            try:
                self._import_file(path, is_named=is_named)
            except LayerError as error:
                raise StorageError(f"The import stopped. {error}. Mend that and run it again.") from error
            except StorageError:
                raise
            except OwnerUnknownError as error:
                self._refuse(path, path, error)
            except (RecuerdaError, *READ_ERRORS) as error:
                if is_named or not isinstance(error, formats.UnknownFormatError):
                    remedy = "" if isinstance(error, RecuerdaError) else ". Check the file, or export it again."
                    self.report.failures.append(f"{path}: {getattr(error, 'strerror', None) or error}{remedy}")
            self._done += sizes[path]
            self.on_progress(self._done, self._total)
        return self.report

    def is_done_with(self, path: Path) -> bool:
        """Whether the file is gone, or `recuerda import` has imported its current version."""
        return not path.exists() or self.gateway.store.checkpoints.get(self._checkpoint_name(path)) == _version(path)

    def _checkpoint_name(self, path: Path) -> str:
        return f"imported {path!a} {self.space!a}"

    def _named(self, path: Path) -> dict[Path, bool]:
        """Returns the files to read for a path that the user named, each with whether an unknown format is an error."""
        if SIDE_ZIP.fullmatch(path.name):
            self.report.notes.append(f"{path}: this part of an export holds no conversations.")
            return {}
        if not (listed := claude_ai.zips_listed_in(path)):
            return {path: True}
        for missing in (each for each in listed if not each.exists()):
            self.report.failures.append(f"{missing}: {path.name} only links to it. Download it into that folder.")
        return dict.fromkeys(filter(Path.exists, listed), True)

    def _refuse(self, path: Path, name: PurePath, error: OwnerUnknownError) -> None:
        self.unowned[path] = f"{name}: {error}"
        self.report.failures.append(self.unowned[path])

    @cached_property
    def _chat_options(self) -> formats.ChatOptions:
        def is_person(label: str) -> bool:
            return names_a_person(label, self.gateway.models.get())

        owner = OwnerFinder(self.gateway.store.checkpoints, self.owner_names, self.ask_owner, self.report.notes)
        return formats.ChatOptions(owner, is_person, self._disown, self.dates, self.as_notes)

    def _import_file(self, path: Path, *, is_named: bool) -> None:
        checkpoints, name, status = self.gateway.store.checkpoints, self._checkpoint_name(path), path.stat()
        version = _version(path)
        # An unattended scan adds no facts, so it records a different checkpoint from the command's.
        taken = f"{version} unattended" if self.is_unattended else version
        if checkpoints.get(name) in (version, taken) and not (
            self.mines or is_named or self.owner_names or self.dates or self.as_notes
        ):
            self.report.unchanged_files += 1
            return
        entries_before = self._entries + self.report.skipped
        with sources_in(path) as sources:
            total, before, is_known = sum(each.size for each in sources) or 1, 0, False
            for source in sources:
                try:
                    with source.open() as stream:
                        report_progress = partial(self._report_progress, stream, before, status.st_size / total)
                        self._import_source(path, source, stream, report_progress)
                    is_known = True
                except formats.UnknownFormatError:
                    pass
                except InvalidInputError as error:
                    if len(sources) == 1:
                        raise
                    if isinstance(error, OwnerUnknownError):
                        self._refuse(path, source.name, error)
                    else:
                        self._skip(source, Skipped("the whole file", str(error).rstrip(".")))
                before += source.size
        if path in self.unowned:
            return
        checkpoints.put(name, taken)
        if is_named and is_known and entries_before == self._entries + self.report.skipped:
            self._skip(sources[0], Skipped("the whole file", "it holds no message or memory"))
        if not is_known:
            raise formats.UnknownFormatError
        self.report.files += 1

    def _import_source(
        self, path: Path, source: ExportFile, stream: IO[bytes], report_progress: Callable[[], None]
    ) -> None:
        if not formats.is_own_export(stream):
            entries = self._without_skipped(
                formats.entries(stream, source, self.gateway.settings, self._chat_options), source, report_progress
            )
            while batch := [*islice(entries, BATCH_MESSAGES)]:
                self._entries += len(batch)
                self._archive([replace(each, space=self.space) for each in batch if isinstance(each, Message)], path)
                for fact in (each for each in batch if isinstance(each, Fact) and not self.is_unattended):
                    self._adopt(fact, source)
        elif not self.is_unattended:
            added = self.gateway.merger.merge(
                self._without_skipped(formats.exported_items(stream), source, report_progress)
            )
            self.report.messages += added["messages"]
            self.report.facts += added["facts"]
            self._entries += 1

    def _report_progress(self, stream: IO[bytes], before: int, compression: float) -> None:
        if not stream.closed:
            self.on_progress(self._done + int((before + stream.tell()) * compression), self._total)

    def _archive(self, messages: Sequence[Message], path: Path) -> None:
        if self.owner_names or self.dates or self.as_notes:
            self._correct(messages)
        self.report.messages += self.gateway.ingester.add(messages)
        self.gateway.store.checkpoints.note_origin(path, {(each.channel, clean(each.thread)) for each in messages})
        if self.mines:
            self._count_unreviewed(self.gateway.fact_extractor.mine(messages))
            is_mail = any(each.channel == mailboxes.CHANNEL for each in messages)
            if is_mail and not self.gateway.settings.owner_email and NO_OWNER not in self.report.problems:
                self.report.skipped += 1
                self.report.problems.append(NO_OWNER)

    def _disown(self, paragraphs: Iterable[formats.Entry]) -> None:
        theirs = (replace(each, speaker="other") for each in paragraphs if isinstance(each, Message))
        while batch := [*islice(theirs, BATCH_MESSAGES)]:
            self._correct(batch)

    def _correct(self, messages: Sequence[Message]) -> None:
        """Corrects speakers and dates, and retires imported facts whose words turn out to be someone else's."""
        corrected = self.gateway.ingester.correct(messages, with_times=bool(self.dates))
        self.report.corrected += len(corrected)
        if theirs := {each.id for each in corrected if each.speaker != "owner"}:
            for fact in self.gateway.store.current():
                if fact.origin == "import" and fact.sources and {each.message_id for each in fact.sources} <= theirs:
                    self.gateway.editor.undo(fact.id)

    def _count_unreviewed(self, facts: int) -> None:
        self.report.facts += facts
        self.report.unreviewed += facts

    def _adopt(self, fact: Fact, source: ExportFile) -> None:
        try:
            self._count_unreviewed(self.gateway.fact_extractor.adopt(replace(fact, space=self.space or DEFAULT_SPACE)))
        except InvalidInputError as error:
            self._skip(source, Skipped("a memory", str(error).rstrip(".")))

    def _without_skipped(
        self, entries: Iterable[T | Skipped], source: ExportFile, report_progress: Callable[[], None]
    ) -> Iterator[T]:
        for each in entries:
            report_progress()
            if isinstance(each, Skipped):
                self._skip(source, each)
            else:
                yield each

    def _skip(self, source: ExportFile, skipped: Skipped) -> None:
        self.report.skipped += 1
        if len(self.report.problems) < MOST_REPORTED:
            self.report.problems.append(f"{source.name}, {skipped.where}: {skipped.why}.")


def _version(path: Path) -> str:
    status = path.stat()
    return f"{READER_VERSION} {status.st_size} {status.st_mtime_ns}"
