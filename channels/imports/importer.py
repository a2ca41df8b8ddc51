"""Runs an import: finds the files, picks each one's format, and reports the files that cannot be read."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any, TypeVar

from channels.imports.files import READ_ERRORS, SIDE_ZIP, FileFinder, Member, zips_listed_in
from channels.imports.json_exports import CodexRollout, JsonExport
from channels.imports.json_records import records
from channels.imports.mbox import Mbox
from channels.imports.telegram import TelegramExport
from gateway.app.gateway import Gateway
from gateway.base.errors import InvalidInputError, RecuerdaError, StorageError
from gateway.base.importing import (
    Entry,
    FileFormat,
    ImportContext,
    ImportFile,
    ImportOptions,
    ImportReport,
    OwnerUnknownError,
    Skipped,
    UnknownFormatError,
)
from gateway.base.plugins import Plugins, load_plugins
from layers.contract import LayerError
from layers.files import signature

log = logging.getLogger(__name__)

T = TypeVar("T")

READER_VERSION = 2  # increment it when the formats change, so that unchanged files are read again


def load_formats() -> Plugins[FileFormat]:
    """Loads the importers of other packages."""

    def build(kind: type) -> FileFormat:
        if not isinstance(instance := kind(), FileFormat):
            raise TypeError("it does not implement gateway.base.importing.FileFormat")
        return instance

    return load_plugins("importers", build)


class Importer:
    """One run of `recuerda import`, or one scan. `options` are those of `ImportOptions`."""

    def __init__(
        self, gateway: Gateway, on_progress: Callable[[int, int], object] | None = None, **options: Any
    ) -> None:
        """`on_progress` is called with the bytes that are done and their total."""
        self._home, self._on_progress = gateway.home.root.resolve(), on_progress or (lambda done, total: None)
        self._options = ImportOptions(**options)
        self._import = gateway.imports.begin(self._options)
        self._report, self._plugins = self._import.report, load_formats()
        self._report.notes += self._plugins.failed.values()
        self._added: list[FileFormat] = [_Guarded(*each) for each in self._plugins.loaded.items()]
        # In the order in which they are asked. Plain text takes any file.
        self._built_in: list[FileFormat] = [Mbox(), TelegramExport(), CodexRollout(), JsonExport()]
        self._built_in += [*self._import.calendars, self._import.plain_text]
        self._finder = FileFinder([*_suffixes(self._added), *_suffixes(self._built_in)])
        self._done = self._total = 0
        self.unowned: dict[Path, str] = {}  # files that failed only because the owner is unknown

    def run(self, paths: Sequence[Path]) -> ImportReport:
        """Imports the files and folders in `paths`. The caller must hold `gateway.imports.lock`."""
        files = self._files_in(paths)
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
                if is_named or not isinstance(error, UnknownFormatError):
                    remedy = "" if isinstance(error, RecuerdaError) else ". Check the file, or export it again."
                    self._report.failures.append(f"{path}: {getattr(error, 'strerror', None) or error}{remedy}")
            self._done += sizes[path]
            self._on_progress(self._done, self._total)
        return self._report

    def is_done_with(self, path: Path) -> bool:
        """Whether the file is gone, or its current version has been imported."""
        return not path.exists() or self._import.has_imported(path, self._version(path))

    def _version(self, path: Path) -> str:
        """Changes with the file, and with the installed importers, which may read what could not be read before."""
        status = path.stat()
        return " ".join([f"{READER_VERSION} {status.st_size} {status.st_mtime_ns}", *self._plugins.loaded])

    def _files_in(self, paths: Sequence[Path]) -> dict[Path, bool]:
        """Returns each file to read, and whether the user named it, which makes an unknown format an error."""
        files, report = dict[Path, bool](), self._report
        for path in paths:
            if path.is_dir() and not path.resolve().is_relative_to(self._home):
                for each in self._finder.under(path, self._home):
                    files.setdefault(each.resolve(), False)
            elif not path.is_file():
                why = "It is Recuerda's own folder" if path.is_dir() else "There is no such file or folder"
                report.failures.append(f"{path}: {why}. Check the path.")
            elif SIDE_ZIP.fullmatch((path := path.resolve()).name):
                report.notes.append(f"{path}: this part of an export holds no conversations.")
            else:
                for each in zips_listed_in(path) or [path]:
                    if each.exists():
                        files[each] = True
                    else:
                        report.failures.append(f"{each}: {path.name} only links to it. Download it into that folder.")
        return files

    def _import_file(self, path: Path, *, is_named: bool) -> None:
        version, size, read_before = self._version(path), path.stat().st_size, self._import.entries_read
        if not (is_named or self._options.mines or self._options.corrects) and self._import.has_imported(path, version):
            self._report.unchanged_files += 1
            return
        with self._finder.members_of(path) as members:
            compression, done, is_known = size / (sum(each.size for each in members) or 1), 0, False
            for member in members:
                try:
                    self._import_member(path, member, done, compression, is_named=is_named and member.name == path)
                    is_known = True
                except UnknownFormatError:
                    pass
                except InvalidInputError as error:
                    if len(members) == 1:
                        raise
                    if isinstance(error, OwnerUnknownError):
                        self._refuse(path, member.name, error)
                    else:
                        self._import.skip(member.name, Skipped("the whole file", str(error).rstrip(".")))
                done += member.size
        if path in self.unowned:
            return
        self._import.record_imported(path, version)
        if not is_known:
            raise UnknownFormatError
        if is_named and read_before == self._import.entries_read:
            self._import.skip(members[0].name, Skipped("the whole file", "it holds no message or memory"))
        self._report.files += 1

    def _import_member(self, path: Path, member: Member, offset: int, compression: float, *, is_named: bool) -> None:
        def with_progress(entries: Iterable[T]) -> Iterator[T]:
            for each in entries:
                if not stream.closed:
                    self._on_progress(self._done + int((offset + stream.tell()) * compression), self._total)
                yield each

        with member.open() as stream:
            file = ImportFile(member.name, member.changed_at, stream)
            if re.match(rf'\{{\s*"format":\s*"{self._import.export_format}"', file.head):
                self._import.add_export(with_progress(records(file.text(), is_lines=True)), file.name)
                return
            chosen = self._format_of(file, is_named=is_named)
            stream.seek(0)
            self._import.add(with_progress(chosen.read(file, self._import)), file.name, path)

    def _format_of(self, file: ImportFile, *, is_named: bool) -> FileFormat:
        if not is_named and file.suffix in _suffixes(self._added) - _suffixes(self._built_in):
            formats = self._added  # it was listed only for a plugin, and must not pass for the owner's notes
        else:
            formats = [*self._added, *(self._built_in if _is_text(file.head) else [Mbox()])]
        if not (chosen := next((each for each in formats if each.recognises(file)), None)):
            raise UnknownFormatError
        return chosen

    def _refuse(self, path: Path, name: PurePath, error: OwnerUnknownError) -> None:
        self.unowned[path] = f"{name}: {error}"
        self._report.failures.append(self.unowned[path])


class _Guarded:
    """Another package's format. What it raises fails one file, and not the whole import."""

    def __init__(self, name: str, plugin: FileFormat) -> None:
        self._name, self._plugin, self.suffixes = name, plugin, plugin.suffixes

    def recognises(self, file: ImportFile) -> bool:
        try:
            return self._plugin.recognises(file)
        except Exception:
            log.exception("The %s importer could not look at %s.", self._name, file.name)
            return False

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        try:
            yield from self._plugin.read(file, context)
        except (RecuerdaError, LayerError, *READ_ERRORS):
            raise
        except Exception as error:
            log.debug("The %s importer failed", self._name, exc_info=True)
            cause = f"The {self._name} importer failed on it ({type(error).__name__})"
            raise InvalidInputError(f"{cause}. Check the file, or update that importer.") from error


def _suffixes(formats: Iterable[FileFormat]) -> set[str]:
    return {suffix for each in formats for suffix in each.suffixes}


def _is_text(head: str) -> bool:
    is_binary = head.count("\0") > min(len(head) / 30, 3)
    return not (is_binary or head.lower().startswith(("%pdf", "<!doctype html", "<html")))
