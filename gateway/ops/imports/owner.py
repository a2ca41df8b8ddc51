"""Decides which speaker in a chat is the owner, from the file or by asking. It never guesses."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gateway.base.importing import (
    ImportFile,
    ImportOptions,
    OwnerUnknownError,
)
from gateway.base.inputs import clean
from gateway.store.jobs import JobCheckpoints
from layers.fact import digest
from layers.words import words

NOBODY, MOST_LISTED = "none", 30


@dataclass(frozen=True)
class OwnerFinder:
    """Remembers each answer in a checkpoint, as digests of the names."""

    checkpoints: JobCheckpoints
    options: ImportOptions
    notes: list[str]  # for the report: what was assumed

    def among(
        self, speakers: Counter[str], file: ImportFile, app: str = "", evident: Collection[str] | None = None
    ) -> set[str]:
        """See `ImportContext.find_owner`."""
        given = self.options.owner_names
        names = [name for name, _ in speakers.most_common()]
        of_file, of_app = f"owner in {file.name!a}", f"owner in {app}"
        if chosen := self._named_among(names):
            return self._remember(chosen, of_file, of_app if app else "")
        if NOBODY in map(_key, given) and not evident:
            return self._remember(set(), of_file)
        answered, usual = self.checkpoints.get(of_file), self.checkpoints.get(of_app) or ""
        if not given and (answered == "" or _with_digests(names, answered or "")):
            return _with_digests(names, answered or "")
        if evident is not None or not names:
            for name in evident or ():
                self.notes.append(f'{file.name}: you are "{clean(name)}" in it. If not, give --owner.')
            return {*(evident or ())}
        if not given and len(known := _with_digests(names, usual)) == 1:
            return self.among(speakers, file, app, known)
        if self.options.ask_owner is None:
            raise OwnerUnknownError(_advice(names, given, may_be_notes=not app))
        return self._remember({*self.options.ask_owner(file, names)}, of_file, of_app if app else "")

    def is_given(self, name: str) -> bool:
        return _key(name) in filter(None, map(_key, self.options.owner_names))

    def _named_among(self, names: Collection[str]) -> set[str]:
        """Returns the speakers that --owner names. A first name is enough if only one speaker has it."""
        chosen = set[str]()
        for wanted in filter(None, map(_key, self.options.owner_names)):
            alike = [name for name in names if _key(name) == wanted]
            alike = alike or [name for name in names if _key(name).startswith(f"{wanted} ")]
            alike = [name for name in alike if len(alike) == 1 or name in self.options.owner_names]
            chosen.update(alike)
        return chosen

    def _remember(self, chosen: set[str], of_file: str, of_app: str = "") -> set[str]:
        for checkpoint in filter(None, [of_file, chosen and of_app]):
            self.checkpoints.put(str(checkpoint), " ".join(digest(ascii(name)) for name in chosen))
        return chosen


def _advice(speakers: Sequence[str], given: Sequence[str], *, may_be_notes: bool) -> str:
    listed = ", ".join(f'"{clean(name)}"' for name in speakers[:MOST_LISTED])
    more = f" and {len(speakers) - MOST_LISTED} more" if len(speakers) > MOST_LISTED else ""
    cause = f'"{clean(given[0])}" names no single speaker in it' if given else "It does not say which speaker you are"
    advice = f"Run `recuerda import` on it with --owner NAME, or with --owner {NOBODY} if you are none of them."
    as_notes = " If you wrote all of it, give --as-notes." if may_be_notes else ""
    return f"{cause}. The speakers are {listed}{more}. {advice}{as_notes}"


def _key(name: str) -> str:
    return " ".join(words(name)) or name.strip()


def _with_digests(names: Collection[str], digests: str) -> set[str]:
    return {name for name in names if digest(ascii(name)) in digests.split()}
