"""Decides which speaker in a chat is the owner, from the file or by asking. It never guesses."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

from channels.imports.sources import ExportFile
from gateway.base.errors import InvalidInputError
from gateway.base.inputs import clean
from gateway.base.message import Details, Message
from gateway.store.checkpoints import JobCheckpoints
from gateway.sync.ingest import archived
from layers.fact import digest
from layers.words import words

NOBODY, MOST_LISTED = "none", 30

T = TypeVar("T")
Ask = Callable[[ExportFile, Sequence[str]], Sequence[str]]  # asks the user which of these speakers they are


class OwnerUnknownError(InvalidInputError):
    def __init__(self, speakers: Sequence[str], given: Sequence[str], *, may_be_notes: bool) -> None:
        listed = ", ".join(f'"{clean(name)}"' for name in speakers[:MOST_LISTED])
        more = f" and {len(speakers) - MOST_LISTED} more" if len(speakers) > MOST_LISTED else ""
        cause = (
            f'"{clean(given[0])}" names no single speaker in it' if given else "It does not say which speaker you are"
        )
        super().__init__(
            f"{cause}. The speakers are {listed}{more}. "
            f"Run `recuerda import` on it with --owner NAME, or with --owner {NOBODY} if you are none of them."
            + " If you wrote all of it, give --as-notes."
            * may_be_notes
        )


@dataclass
class OwnerFinder:
    checkpoints: JobCheckpoints
    given: Sequence[str] = ()
    ask: Ask | None = None
    notes: list[str] = field(default_factory=list)

    def among(
        self, speakers: Counter[str], source: ExportFile, app: str = "", evident: Collection[str] | None = None
    ) -> set[str]:
        """Returns the owner's names among the speakers.

        `evident` holds the names that the file itself identifies. `app` names an app in which the owner has the same
        name in every chat.
        """
        names = [name for name, _ in speakers.most_common()]
        of_file, of_app = f"owner in {source.name!a}", f"owner in {app}"
        if chosen := self._named_among(names):
            return self._remember(chosen, of_file, of_app if app else "")
        if NOBODY in map(_key, self.given) and not evident:
            return self._remember(set(), of_file)
        answered, usual = self.checkpoints.get(of_file), self.checkpoints.get(of_app) or ""
        if not self.given and (answered == "" or _with_digests(names, answered or "")):
            return _with_digests(names, answered or "")
        if evident is not None or not names:
            self.notes += [
                f'{source.name}: you are "{clean(name)}" in it. If not, give --owner.' for name in evident or ()
            ]
            return {*(evident or ())}
        if not self.given and len(known := _with_digests(names, usual)) == 1:
            return self.among(speakers, source, app, known)
        if self.ask is None:
            raise OwnerUnknownError(names, self.given, may_be_notes=not app)
        return self._remember({*self.ask(source, names)}, of_file, of_app if app else "")

    def claim(self, entry: T) -> T | Message:
        """Marks a message as the owner's if --owner names its author. For formats in which the owner is optional."""
        if isinstance(entry, Message) and _key(entry.details.author) in filter(None, map(_key, self.given)):
            return replace(entry, speaker="owner", details=Details())
        return entry

    def _named_among(self, names: Collection[str]) -> set[str]:
        """Returns the speakers that --owner names. A first name is enough if only one speaker has it."""
        chosen = set[str]()
        for wanted in filter(None, map(_key, self.given)):
            alike = [name for name in names if _key(name) == wanted]
            alike = alike or [name for name in names if _key(name).startswith(f"{wanted} ")]
            alike = [name for name in alike if len(alike) == 1 or name in self.given]
            chosen.update(alike)
        return chosen

    def _remember(self, chosen: set[str], of_file: str, of_app: str = "") -> set[str]:
        for checkpoint in filter(None, [of_file, chosen and of_app]):
            self.checkpoints.put(str(checkpoint), " ".join(digest(ascii(name)) for name in chosen))
        return chosen


def said_by(name: str, is_owner: bool, channel: str, thread: str, key: str, text: str, at: datetime) -> Message:
    """Builds a chat message. Only `is_owner` makes it the owner's, even if the contact is called "Owner" or "Me".

    The id does not include the thread, which may be renamed.
    """
    message = replace(archived(channel, "", key, "owner", text, at), thread=thread)
    return message if is_owner else replace(message, speaker="other", details=Details(author=name))


def _key(name: str) -> str:
    return " ".join(words(name)) or name.strip()


def _with_digests(names: Collection[str], digests: str) -> set[str]:
    return {name for name in names if digest(ascii(name)) in digests.split()}
