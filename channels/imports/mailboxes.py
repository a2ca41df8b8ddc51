"""Mail in an mbox or an .eml file. Each mail is archived as its sender's own words, without what they quoted."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from email.utils import parseaddr
from typing import IO

from channels.email.bodies import plain_header
from channels.email.forwards import forwarded_in
from channels.email.sender import sender_of
from channels.email.text import own_words, subject_of
from channels.email.wire import message_ids, parsed, thread_of, written_at
from channels.imports.sources import Skipped
from gateway.archive.ingest import archived
from gateway.inputs import MOST_BYTES
from gateway.message import Message

CHANNEL = "mbox"
OPENING = re.compile(r"From \S+ +\w{3} .*\n[\w-]+:")

_SEPARATOR = re.compile(rb"(?:\xef\xbb\xbf)?From \S+ .*\d\d:\d\d")


def messages(stream: IO[bytes], owners: Collection[str]) -> Iterator[Message | Skipped]:
    for number, raw in enumerate(_mails(stream), 1):
        if len(raw) > MOST_BYTES:
            yield Skipped(f"mail {number}", f"it is larger than {MOST_BYTES >> 20} MB")
            continue
        try:
            read = _read(raw, owners)
        except Exception as error:  # noqa: BLE001 - the parsers raise all sorts
            yield Skipped(f"mail {number}", f"it cannot be read as an email ({type(error).__name__})")
        else:
            yield from read


def _mails(stream: IO[bytes]) -> Iterator[bytes]:
    """The standard library's mbox needs a path, and takes any line that opens with "From " for a new mail."""
    mail = bytearray()
    while line := stream.readline(1 << 20):
        if _SEPARATOR.match(line[:500]):
            if mail.strip():
                yield bytes(mail)
            mail.clear()
        elif len(mail) <= MOST_BYTES:
            mail += re.sub(rb"^>(>*From )", rb"\1", line) if line[:1] == b">" else line
    if mail.strip():
        yield bytes(mail)


def _read(raw: bytes, owners: Collection[str]) -> list[Message]:
    mail = parsed(raw)
    if not mail.keys():
        raise ValueError
    own_id = "".join(message_ids(mail, "Message-ID")[:1]) or hashlib.sha256(raw.strip()).hexdigest()[:24]
    name, address = parseaddr(plain_header(mail, "From"))
    # In brackets unless it is plainly an address, or "From: me" would name the owner.
    author = f"{name} <{address}>".strip() if name or (address and "@" not in address) else address
    speaker = "owner" if sender_of(mail) in owners else author
    thread, at = [*thread_of(mail), own_id][0], written_at(mail)
    read = [replace(archived(CHANNEL, thread, own_id, speaker, own_words(mail), at), subject=subject_of(mail))]
    if theirs := forwarded_in(mail):
        forwarded = archived(CHANNEL, thread, f"{own_id}#forwarded", "", theirs.text, at)
        read.append(replace(forwarded, details=replace(forwarded.details, author=theirs.author)))
    return read
