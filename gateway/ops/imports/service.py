"""Stores the entries of imported files. Ids are deterministic, so running an interrupted import again resumes it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from gateway.base.errors import InvalidInputError, RecuerdaError
from gateway.base.importing import Entry, ImportFile, ImportOptions, ImportReport, Skipped
from gateway.base.inputs import clean
from gateway.base.message import Message
from gateway.base.translator import Translator
from gateway.core import Core
from gateway.facts.import_extraction import ImportFactExtractor
from gateway.nlp.commands import Exclusion, exclusion_after, is_kept
from gateway.ops.backup.restoring import merge
from gateway.ops.imports.events import EventImporter, ImportedEvent
from gateway.ops.imports.ics import IcsFile
from gateway.ops.imports.owner import OwnerFinder
from gateway.ops.imports.text import PlainText, assistants_memory
from gateway.ops.imports.vcard import VcardFile
from gateway.store import export
from gateway.sync.ingest import BATCH_MESSAGES
from layers.fact import DEFAULT_SPACE, Fact

T = TypeVar("T")

MOST_REPORTED = 100
NO_OWNER = "mining the mail, since none is known to be yours. Set RECUERDA_OWNER_EMAIL and run this again."


@dataclass(frozen=True)
class Imports:
    """Starts imports."""

    _core: Core
    _extractor: ImportFactExtractor

    def lock(self, timeout: float = -1) -> AbstractContextManager[object]:
        """Allows one import, scan or restore at a time, across processes. Raises TimeoutError; -1 waits forever."""
        return self._core.ingester.alone(timeout)

    def begin(self, options: ImportOptions) -> "Import":
        return Import(self._core, self._extractor, options)


class Import:
    """One import, with its report. It is also the `ImportContext` of the formats."""

    export_format = export.FORMAT

    def __init__(self, core: Core, extractor: ImportFactExtractor, options: ImportOptions) -> None:
        self._core, self._extractor, self._options = core, extractor, options
        self.settings, self.report = core.settings, ImportReport()
        self.entries_read = 0  # including those that were skipped or already known
        self._owner = OwnerFinder(core.store.checkpoints, options, self.report.notes)
        self.plain_text = PlainText(options, core.models, self._owner, self._disown)
        translator = Translator(core.store.latest_language())
        self.calendars = (
            IcsFile(self._add_events, translator, self.report.notes),
            VcardFile(self._add_events, translator),
        )

    def find_owner(
        self, speakers: Counter[str], file: ImportFile, app: str = "", evident: Collection[str] | None = None
    ) -> set[str]:
        return self._owner.among(speakers, file, app, evident)

    def is_owner(self, name: str) -> bool:
        return self._owner.is_given(name)

    def read_memory(self, channel: str, name: str, text: str, at: datetime, *, as_facts: bool) -> Iterable[Entry]:
        return assistants_memory(channel, name, text, at, as_facts=as_facts)

    def has_imported(self, path: Path, version: str) -> bool:
        return self._core.store.checkpoints.get(self._checkpoint(path)) in (version, self._as_recorded(version))

    def record_imported(self, path: Path, version: str) -> None:
        self._core.store.checkpoints.put(self._checkpoint(path), self._as_recorded(version))

    def add(self, entries: Iterable[Entry], name: PurePath, path: Path) -> None:
        """Archives the messages and saves the facts of the file `name`, which is `path` or is zipped inside it."""
        options, kept = self._options, _on_the_record(self._without_skipped(entries, name))
        while batch := [*islice(kept, BATCH_MESSAGES)]:
            self.entries_read += len(batch)
            self._archive([replace(each, space=options.space) for each in batch if isinstance(each, Message)], path)
            for fact in (each for each in batch if isinstance(each, Fact) and not options.is_unattended):
                try:
                    self._count_unreviewed(self._extractor.adopt(replace(fact, space=options.space or DEFAULT_SPACE)))
                except InvalidInputError as error:
                    self.skip(name, Skipped("a memory", str(error).rstrip(".")))

    def add_export(self, records: Iterable[tuple[str, Any] | Skipped], name: PurePath) -> None:
        """Merges Recuerda's own export. Each record is a line's position and its JSON value."""
        if not self._options.is_unattended:
            added = merge(self._core.store, self._without_skipped(_exported_items(records), name))
            self.report.messages += added["messages"]
            self.report.facts += added["facts"]
            self.entries_read += 1

    def skip(self, name: PurePath, skipped: Skipped) -> None:
        self.entries_read += 1
        self.report.skipped += 1
        if len(self.report.problems) < MOST_REPORTED:
            self.report.problems.append(f"{name}, {skipped.where}: {skipped.why}.")

    def _checkpoint(self, path: Path) -> str:
        return f"imported {path!a} {self._options.space!a}"

    def _as_recorded(self, version: str) -> str:
        """A scan adds no facts, so the command must not take its checkpoint for its own."""
        return f"{version} unattended" if self._options.is_unattended else version

    def _archive(self, messages: Sequence[Message], path: Path) -> None:
        if self._options.corrects:
            self._correct(messages)
        self.report.messages += self._core.ingester.add(messages)
        self._core.store.checkpoints.note_origin(path, {(each.channel, clean(each.thread)) for each in messages})
        if self._options.mines:
            self._count_unreviewed(self._extractor.mine(messages))
            is_mail = any(each.channel == "mbox" for each in messages)
            if is_mail and not self.settings.owner_email and NO_OWNER not in self.report.problems:
                self.report.skipped += 1
                self.report.problems.append(NO_OWNER)

    def _add_events(self, calendar: str, events: Sequence[ImportedEvent], unread: Collection[str]) -> None:
        counts = EventImporter(self._core, self._options.space or DEFAULT_SPACE).add(calendar, events, unread)
        self.entries_read += len(events)
        self.report.events += counts["added"]
        self.report.updated_events += counts["updated"]
        self.report.removed_events += counts["removed"]

    def _disown(self, paragraphs: Iterable[Entry]) -> None:
        """Corrects an earlier import that took a chat for the owner's notes."""
        theirs = (replace(each, speaker="other") for each in paragraphs if isinstance(each, Message))
        while batch := [*islice(theirs, BATCH_MESSAGES)]:
            self._correct(batch)

    def _correct(self, messages: Sequence[Message]) -> None:
        """Corrects speakers and dates, and retires imported facts whose words turn out to be someone else's."""
        corrected = self._core.ingester.correct(messages, with_times=bool(self._options.dates))
        self.report.corrected += len(corrected)
        if theirs := {each.id for each in corrected if each.speaker != "owner"}:
            for fact in self._core.store.current():
                if fact.origin == "import" and fact.sources and {each.message_id for each in fact.sources} <= theirs:
                    self._core.editor.undo(fact.id)

    def _count_unreviewed(self, facts: int) -> None:
        self.report.facts += facts
        self.report.unreviewed += facts

    def _without_skipped(self, entries: Iterable[T | Skipped], name: PurePath) -> Iterator[T]:
        for each in entries:
            if isinstance(each, Skipped):
                self.skip(name, each)
            else:
                yield each


def _on_the_record(entries: Iterable[T]) -> Iterator[T]:
    """Leaves out what was said off the record in a Claude Code or Codex session."""
    exclusion: Exclusion = ""
    for each in entries:
        if isinstance(each, Message) and each.channel in ("claude-code", "codex"):
            if each.speaker == "owner":
                exclusion = exclusion_after(each.text, was_announced=exclusion == "next")
            if not is_kept(exclusion, each.speaker):
                continue
        yield each


def _exported_items(records: Iterable[tuple[str, Any] | Skipped]) -> Iterator[export.Item | Skipped]:
    is_whole = False
    for each in records:
        if isinstance(each, Skipped):
            yield each
            continue
        where, values = each[0], cast(dict[str, Any], each[1])  # any other value is skipped below
        try:
            if values.get("version", 0) > export.VERSION:
                raise RecuerdaError("It was written by a newer Recuerda. Upgrade Recuerda to import it.")
            is_whole = values.get("type") == "end"
            if not (is_whole or "format" in values):
                yield export.item_from(values)
        except ValidationError as error:
            yield Skipped(where, f"{'.'.join(map(str, error.errors()[0]['loc']))}: {error.errors()[0]['msg']}")
        except (ValueError, AttributeError, TypeError, InvalidInputError) as error:
            yield Skipped(where, str(error))
    if not is_whole:
        yield Skipped("the end", "the export was cut short, so some of it is missing")
