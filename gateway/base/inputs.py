"""Validates and normalises all input, and defines the size limits."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING

from gateway.base.errors import InvalidInputError, TooLongError
from gateway.base.message import Message
from gateway.base.redaction import redact
from layers.fact import DEFAULT_SPACE, LONGEST_FACT, Fact, Origin, Source, now
from layers.stamp import LABEL

if TYPE_CHECKING:
    from zipfile import ZipInfo

LIMITS = {"fact": LONGEST_FACT, "message": 100_000, "query": 2_000, "thread": 1_000}
MOST_BYTES = 30 * 1024 * 1024
MOST_COMPRESSION, ALWAYS_FINE_BYTES = 200, 20 << 20  # a zip's largest ratio, and the size up to which any is allowed
MOST_RESULTS = 1_000
MOST_TAGS = 20

_LINE_BREAKS = re.compile("\r\n|[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff\ufdd0-\ufdef\ufffe\uffff]")
_SURROGATES = re.compile("[\ud800-\udfff]")
_SPACE = re.compile(r"\w(?:[\w .-]{0,62}\w)?")


def clean(text: str) -> str:
    """Normalises line breaks and Unicode, and removes control and invisible characters."""
    text = _INVISIBLE.sub("", _LINE_BREAKS.sub("\n", _SURROGATES.sub("\ufffd", text)))
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def within_limit(value: str, what: str) -> None:
    """Raises TooLongError if the value is longer than `LIMITS[what]`."""
    if len(value) > LIMITS[what]:
        raise TooLongError(
            f"A {what} may have at most {LIMITS[what]:,} characters, not {len(value):,}. Shorten or split it."
        )


def is_unpacked_safely(member: "ZipInfo") -> bool:
    """Whether the member is stored or deflated.

    With other methods, zipfile unpacks a whole block whatever size is declared.
    """
    return member.compress_type in (0, 8)


def text(value: str, what: str) -> str:
    """Returns the cleaned value. Raises an error if it is empty or too long."""
    within_limit(value, what)
    if not (cleaned := clean(value)):
        raise InvalidInputError(f"The {what} is empty. Give it some text.")
    return cleaned


def tidy(value: str) -> str:
    """Returns the value cleaned and with secrets redacted, ready to store."""
    return redact(clean(value))


def fact_text(value: str) -> str:
    return text(redact(text(value, "fact")), "fact")  # redacting can lengthen it


def message(value: Message) -> Message:
    """Returns the validated message. Secrets are redacted here, before anything is stored, logged or sent on."""
    return replace(
        value,
        text=clean(value.text) and redact(text(value.text, "message")),
        subject=tidy(value.subject),
        thread=value.thread and text(value.thread, "thread"),
        space=space(value.space),
        at=min(value.at, now()),
    )


def draft(
    words: str, *, kind: str, space: str | None, origin: Origin, channel: str, said_at: datetime | None = None
) -> Fact:
    """Builds an unsaved fact from validated text."""
    words, moment = fact_text(words), said_at or now()
    fact = Fact(words, kind=label(kind, "kind"), space=space or DEFAULT_SPACE, said_at=moment, origin=origin)
    return replace(fact, sources=(Source(channel, words, moment),))


def space(name: str | None) -> str | None:
    """Returns the space name in lower case. It is used as a folder name, so a path is refused."""
    if not name:
        return None
    cleaned = clean(name).lower()
    if not _SPACE.fullmatch(cleaned) or len(cleaned.encode()) > 200:
        raise InvalidInputError(
            f"{name[:80]!r} cannot name a space. Use up to 64 letters and digits, with spaces, '.', '-' or '_' inside."
        )
    return cleaned


def label(value: str, what: str) -> str:
    cleaned = re.sub(r"[\s:/]+", "-", clean(value).lower().removeprefix("#"))
    if len(cleaned) > 40 or not LABEL.fullmatch(cleaned):
        raise InvalidInputError(f"{value[:80]!r} cannot be a {what}. Use up to 40 letters, digits and hyphens.")
    return cleaned


def tags(values: Sequence[str]) -> tuple[str, ...]:
    if isinstance(values, str) or len(values) > MOST_TAGS:
        raise InvalidInputError(f"Give tags as a list of at most {MOST_TAGS}.")
    return tuple(dict.fromkeys(label(value, "tag") for value in values))


def limit(value: int) -> int:
    if not 1 <= value <= MOST_RESULTS:
        raise InvalidInputError(f"The limit must be between 1 and {MOST_RESULTS:,}.")
    return value


def moment(value: datetime, zone: tzinfo) -> datetime:
    """Returns the time in UTC. A time with no offset is taken to be in `zone`."""
    if not 1900 <= value.year < 9000:
        raise InvalidInputError(f"Give a time in the past, since 1900, not {value.isoformat()}.")
    return value.replace(tzinfo=value.tzinfo or zone, microsecond=0).astimezone(UTC)


def past(value: datetime, zone: tzinfo) -> datetime:
    """Like `moment`, but never later than now, since a fact dated in the future would outrank all said until then.

    A time more than a day ahead is refused.
    """
    if value.year < 1900 or value.replace(tzinfo=value.tzinfo or zone) > now() + timedelta(days=1):
        raise InvalidInputError(f"said_at must be a time in the past, since 1900, but it is {value.isoformat()}.")
    return min(moment(value, zone), now())
