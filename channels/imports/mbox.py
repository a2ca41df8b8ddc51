"""Reads an mbox or .eml file. Each mail is archived as its sender's own words, without quoted text."""

import csv
import email.policy
import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from email.message import EmailMessage
from email.utils import parseaddr
from typing import IO

from channels.email.parsing import message_ids, parsed, plain_header, raw_headers, subject_of, thread_of, written_at
from channels.email.sender import is_auto_reply, reads_as_auto_reply, sender_of
from channels.email.text import forwarded_in, own_words
from channels.email.verdicts import HEADER, results_in
from gateway.base.importing import (
    Entry,
    ImportContext,
    ImportFile,
    Skipped,
    archived,
)
from gateway.base.inputs import MOST_BYTES
from gateway.base.message import Message
from layers.words import fold

CHANNEL = "mbox"

_OPENING = re.compile(r"From \S+ +\w{3} .*\n[\w-]+:")
_SEPARATOR = re.compile(rb"(?:\xef\xbb\xbf)?From \S+ .*\d\d:\d\d")
# Takeout names the labels in the account's language.
_DISCARDED_LABELS = frozenset(
    fold(each.strip())
    for each in """spam, junk, trash, bin, papelera, correo no deseado, paperera, correu brossa, lixeira, lixo,
    caixote do lixo, corbeille, papierkorb, cestino, prullenbak, kosz, koš, papperskorgen, papirkurv, çöp kutusu, спам,
    корзина, 迷惑メール, ゴミ箱, 垃圾邮件, 已删除邮件, 垃圾郵件, 垃圾桶, 스팸함, 휴지통""".split(",")
)


class Mbox:
    """The format of a mailbox or a single mail."""

    suffixes = (".mbox", ".eml")

    def recognises(self, file: ImportFile) -> bool:
        return file.suffix in self.suffixes or bool(_OPENING.match(file.head))

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        return messages(file.stream, [*map(str.lower, context.settings.owner_email)])


def messages(stream: IO[bytes], owners: Collection[str]) -> Iterator[Message | Skipped]:
    discarded = 0
    for number, raw in enumerate(_mails(stream), 1):
        if len(raw) > MOST_BYTES:
            yield Skipped(f"mail {number}", f"it is larger than {MOST_BYTES >> 20} MB")
            continue
        try:
            read = _read(raw, owners)
        except Exception as error:  # noqa: BLE001 - the parsers raise all sorts
            yield Skipped(f"mail {number}", f"it cannot be read as an email ({type(error).__name__})")
        else:
            discarded += not read
            yield from read
    if discarded:
        yield Skipped(f"{discarded} {'mail' if discarded == 1 else 'mails'}", "labelled as spam or trash")


def _mails(stream: IO[bytes]) -> Iterator[bytes]:
    """Splits an mbox. The standard library's needs a path, and starts a new mail at any line that begins "From "."""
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
    if not _DISCARDED_LABELS.isdisjoint(_labels(mail)):
        return []
    own_id = "".join(message_ids(mail, "Message-ID")[:1]) or hashlib.sha256(raw.strip()).hexdigest()[:24]
    name, address = parseaddr(plain_header(mail, "From"))
    # Anything but a plain address goes in brackets, so that "From: me" is not taken as the owner.
    author = f"{name} <{address}>".strip() if name or (address and "@" not in address) else address
    text = own_words(mail)
    is_owners = sender_of(mail) in owners and not (
        _is_forged(mail) or is_auto_reply(mail) or reads_as_auto_reply(mail, text)
    )
    speaker = "owner" if is_owners else author
    thread, at = [*thread_of(mail), own_id][0], written_at(mail)
    read = [replace(archived(CHANNEL, thread, own_id, speaker, text, at), subject=subject_of(mail))]
    if theirs := forwarded_in(mail):
        forwarded = archived(CHANNEL, thread, f"{own_id}#forwarded", "", theirs.text, at)
        read.append(replace(forwarded, details=replace(forwarded.details, author=theirs.author)))
    return read


def _labels(mail: EmailMessage) -> list[str]:
    """Returns the Gmail labels. The header is decoded in full, since a mail may have many."""
    decoded = (email.policy.default.header_factory("Subject", each) for each in raw_headers(mail, "X-Gmail-Labels"))
    return [fold(label.strip()) for each in decoded for label in next(csv.reader([str(each)]), [])]


def _is_forged(mail: EmailMessage) -> bool:
    """Whether authentication failed. A missing verdict does not count, since the owner's sent mail has none."""
    results = {each[:2] for each in results_in(next(iter(raw_headers(mail, HEADER)), "")).verdicts}
    has_failed = bool(results & {("spf", "fail"), ("spf", "softfail")}) and ("dkim", "pass") not in results
    return has_failed or ("dmarc", "fail") in results
