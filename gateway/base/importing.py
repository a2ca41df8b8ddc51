"""The protocol that an importer implements, with the types and helpers that it needs."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import PurePath
from typing import IO, Literal, NamedTuple, Protocol, runtime_checkable

from gateway.base.errors import InvalidInputError
from gateway.base.inputs import LIMITS
from gateway.base.message import Details, Message
from gateway.base.redaction import CONTEXT
from gateway.base.settings import Settings
from layers.fact import DEFAULT_SPACE, Fact, digest


class Skipped(NamedTuple):
    """A part of a file that could not be read. It is reported, and the import goes on."""

    where: str
    why: str


Entry = Message | Fact | Skipped  # a message is archived, and a fact waits for the owner's review


@runtime_checkable
class FileFormat(Protocol):
    """An importer: reads one kind of file. Register the class in the entry point group `recuerda.importers`."""

    @property
    def suffixes(self) -> Sequence[str]:
        """The usual ones, such as ".csv". A file in a folder or a zip is read only if some format lists its suffix."""

    def recognises(self, file: "ImportFile") -> bool:
        """Whether the file has this format. It should need no more than `file.name` and `file.head`."""

    def read(self, file: "ImportFile", context: "ImportContext") -> Iterable[Entry]:
        """Yields what the file holds. Raises InvalidInputError, with the remedy, if none of it can be read."""


class ImportContext(Protocol):
    """What the gateway offers a format while it reads."""

    settings: Settings

    def find_owner(
        self, speakers: Counter[str], file: "ImportFile", app: str = "", evident: Collection[str] | None = None
    ) -> set[str]:
        """Returns the owner's names among the speakers, from --owner, an earlier answer or by asking.

        `evident` holds the names that the file itself identifies. `app` names an app in which the owner has the same
        name in every chat.
        """

    def is_owner(self, name: str) -> bool:
        """Whether --owner gives this name. For formats in which the owner need not be found."""

    def read_memory(self, channel: str, name: str, text: str, at: datetime, *, as_facts: bool) -> Iterable[Entry]:
        """Reads an assistant's notes in Markdown: each line as its message and, if wanted, each sentence as a fact."""


@dataclass(frozen=True)
class ImportFile:
    """An open file, or an open member of a zip."""

    name: PurePath
    changed_at: datetime
    stream: IO[bytes]  # seekable

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @cached_property
    def head(self) -> str:
        """The first 4 KB as text, without leading whitespace."""
        self.stream.seek(0)
        return as_text(io.BytesIO(self.stream.read(4096))).read().lstrip()

    def text(self) -> IO[str]:
        """Rewinds the file, and returns it as text."""
        self._text.seek(0)
        return self._text

    def lines(self) -> Iterator[str]:
        """Rewinds the file, and yields its lines without terminal codes. One over the limit of a message is split."""
        return (_TERMINAL_CODES.sub("", line) for line in iter(partial(self.text().readline, LIMITS["message"]), ""))

    @cached_property
    def _text(self) -> IO[str]:
        return as_text(self.stream)


DateOrder = Literal["day-first", "month-first"]


@dataclass
class ImportOptions:
    """The options of `recuerda import`."""

    space: str | None = None
    mines: bool = False  # also look for facts in the owner's messages
    is_unattended: bool = False  # a file that appears in a watched folder adds messages and events, and no other facts
    owner_names: Sequence[str] = ()
    ask_owner: Callable[[ImportFile, Sequence[str]], Sequence[str]] | None = None  # asks which speakers the user is
    dates: DateOrder | None = None
    as_notes: bool = False

    @property
    def corrects(self) -> bool:
        """Whether messages that were imported before may get another speaker or date."""
        return bool(self.owner_names or self.dates or self.as_notes)


@dataclass
class ImportReport:
    """What an import did."""

    files: int = 0
    unchanged_files: int = 0
    messages: int = 0  # this and `facts` count only new items
    facts: int = 0
    unreviewed: int = 0  # how many of those facts await review
    corrected: int = 0  # existing messages whose speaker or date was corrected
    events: int = 0  # new ones on the agenda, birthdays included
    updated_events: int = 0
    removed_events: int = 0  # cancelled or deleted in their calendar
    skipped: int = 0
    problems: list[str] = field(default_factory=list)  # descriptions of the first skipped records
    failures: list[str] = field(default_factory=list)  # files that could not be imported
    notes: list[str] = field(default_factory=list)  # what was assumed


class UnknownFormatError(InvalidInputError):
    """No format can read the file."""

    def __init__(self) -> None:
        super().__init__(
            "Its format is not known. Recuerda reads Claude Code and Codex sessions; ChatGPT, Claude.ai, WhatsApp, "
            "Telegram (JSON), mem0 and its own exports; mbox; iCalendar and vCard; Markdown and text."
        )


class OwnerUnknownError(InvalidInputError):
    """A chat does not say which speaker is the owner, and nobody could be asked."""


WHATSAPP_TITLE = re.compile(
    r"(?:whatsapp chat (?:with|-)|chat de whatsapp con) ([^/]+?)(?: ?\(\d+\))?(?:\.txt|\.zip)*", re.IGNORECASE
)
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;]*m|\x00")
_ROLES: dict[str, Literal["owner", "assistant"]] = dict.fromkeys(["owner", "user", "human", "me"], "owner")
_ROLES |= dict.fromkeys(["assistant", "ai"], "assistant")


def archived(
    channel: str, conversation: str, source_id: str, speaker: str, text: str, at: datetime, *, space: str | None = None
) -> Message:
    """Builds an imported message, with an id that is the same each time. `speaker` is a role or someone's name."""
    role, key = _ROLES.get(speaker.strip().lower()), ascii([conversation, source_id, space or DEFAULT_SPACE])
    return Message(
        channel,
        text,
        f"{channel}:{digest(key)}{digest(key[::-1])}",
        conversation,
        space,
        role or "other",
        at=at.astimezone(UTC),
        answered=True,
        details=Details(author="" if role else speaker),
        source_id=source_id,
    )


def said_by(name: str, is_owner: bool, channel: str, thread: str, key: str, text: str, at: datetime) -> Message:
    """Builds a chat message. Only `is_owner` makes it the owner's, even if the contact is called "Owner" or "Me".

    The id does not include the thread, which may be renamed.
    """
    message = replace(archived(channel, "", key, "owner", text, at), thread=thread)
    return message if is_owner else replace(message, speaker="other", details=Details(author=name))


def from_transcript(program: str, session: str, own_id: str, speaker: str, text: str, at: datetime) -> Message:
    """Builds a coding agent's message. A resumed session copies earlier lines, so the session is no part of the id."""
    return replace(archived(program, digest(ascii(text)), own_id, speaker, text, at), thread=session)


def without_context(text: str) -> str:
    """Removes the context that Recuerda injected, so that it is not learned again."""
    return re.sub(CONTEXT, "", text)


def as_text(stream: IO[bytes]) -> IO[str]:
    """Decodes UTF-16 with a byte order mark, or UTF-8. Invalid UTF-8 is read as cp1252, since a file may mix them."""
    stream.seek(0)
    is_wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    stream.seek(0)
    return io.TextIOWrapper(stream, *(("utf-16", "replace") if is_wide else ("utf-8-sig", "as-cp1252")))


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("as-cp1252", _as_cp1252)
