"""Takes a raw mail through the checks to the gateway, and sends the replies that are waiting."""

import email
import email.policy
import hashlib
import imaplib
import logging
import re
import smtplib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import parsedate_to_datetime
from textwrap import shorten
from typing import NamedTuple

from imap_tools.errors import ImapToolsError

from channels.email import imap, smtp
from channels.email.sender import raw_headers, refusal, sender_of
from channels.email.servers import check_settings
from channels.email.text import own_words, subject_of
from gateway.core import Gateway
from gateway.errors import InvalidInputError, StorageError
from gateway.inputs import MOST_BYTES
from gateway.jobs import Jobs
from gateway.language.secrets import redact
from gateway.message import Details, Message
from layers.fact import Fact, now

log = logging.getLogger(__name__)

_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")


class Outcome(NamedTuple):
    accepted: bool
    reason: str | None = None
    text: str = ""
    saved: Sequence[Fact] = ()
    reply: str | None = None


class MailChannel:
    def __init__(self, gateway: Gateway) -> None:
        check_settings(gateway.settings)
        self._gateway, self._settings = gateway, gateway.settings
        self._problems: dict[str, str] = {}

    def start(self, jobs: Jobs) -> None:
        if self._settings.imap_url:
            jobs.every(self._settings.mail_poll_seconds, self.poll)
        if self._settings.smtp_url:
            jobs.every(0.5, self.send_replies)
        if self._settings.smtp_url and self._settings.owner_email:
            self._gateway.courier.add_route("email", self._send_reminder)

    def problems(self) -> list[str]:
        return [*self._problems.values()]

    def take(self, raw: bytes) -> Outcome:
        """Raises StorageError if it could not be stored, so that it can be offered again."""
        if len(raw) > MOST_BYTES:
            return Outcome(False, f"An email may be at most {MOST_BYTES >> 20} MB.")
        try:
            mail = email.message_from_bytes(_as_sent(raw), policy=email.policy.default)
            if reason := refusal(mail, self._settings):
                return Outcome(False, reason)
            message = self._message(mail, raw)
        except Exception as error:  # noqa: BLE001 - the parsers raise all sorts, and one mail must not block the rest
            return Outcome(False, f"It cannot be read as an email ({type(error).__name__}).")
        if not message.text:
            return Outcome(True, "It has no words of the owner's own, only quoted or forwarded text.")
        try:
            reply = self._gateway.receive(message)
        except InvalidInputError as error:
            return Outcome(False, str(error))
        if reply.is_repeat:
            return Outcome(False, "It was taken in before.")
        reason = "The hourly cap on replies was reached." if reply.is_muted else None
        return Outcome(True, reason, redact(message.text), reply.saved, None if reply.is_muted else reply.text)

    def poll(self) -> None:
        try:
            imap.fetch_new(self._settings, self._gateway.home.sync / "mail.jsonl", self._take_from_mailbox)
        except (ImapToolsError, imaplib.IMAP4.error, OSError, StorageError) as error:
            self._report("imap", f"The mailbox cannot be read ({error}). Check RECUERDA_IMAP_URL and the password.")
        else:
            self._problems.pop("imap", None)

    def send_replies(self) -> None:
        if self._settings.smtp_url:
            self._gateway.replies.deliver("email", lambda reply: _is_done_with(self._send(reply)))

    def _take_from_mailbox(self, raw: bytes) -> bool:
        outcome = self.take(raw)
        if not outcome.accepted:
            log.info("A mail was ignored. %s", outcome.reason)
        return outcome.accepted

    def _send_reminder(self, reminder: Message) -> bool:
        if not reminder.details.envelope:  # it was not asked for by mail, so it starts a thread
            details = replace(reminder.details, envelope={"to": self._settings.owner_email[0]})
            reminder = replace(reminder, subject=shorten(reminder.text, 70, placeholder="..."), details=details)
        return self._send(reminder) is None

    def _send(self, reply: Message) -> Exception | None:
        try:
            smtp.send(smtp.compose(reply, self._settings.mail_address), self._settings)
        except (OSError, UnicodeError) as error:
            self._report("smtp", f"A mail could not be sent ({error}). Check RECUERDA_SMTP_URL and the password.")
            return error
        self._problems.pop("smtp", None)
        return None

    def _message(self, mail: EmailMessage, raw: bytes) -> Message:
        own_id, parents = _ids(mail, "Message-ID")[:1], _ids(mail, "References") or _ids(mail, "In-Reply-To")
        thread = [*parents, *own_id]
        envelope = {
            "to": sender_of(mail),
            "in_reply_to": "".join(own_id),
            "references": " ".join(dict.fromkeys(thread[:1] + thread[-20:])),
        }
        return Message(
            "email",
            own_words(mail),
            f"email:{''.join(own_id) or hashlib.sha256(raw).hexdigest()}",
            thread="".join(thread[:1]),
            subject=subject_of(mail),
            at=_written_at(mail),
            details=Details(envelope=envelope if self._settings.smtp_url else {}),
        )

    def _report(self, what: str, problem: str) -> None:
        if self._problems.get(what) != problem:
            log.warning("%s", problem)
        self._problems[what] = problem


def _as_sent(raw: bytes) -> bytes:
    """An editor that saved the mail as a file may have added a byte-order mark, or blank lines above it."""
    if raw[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return raw.decode("utf-16").encode().lstrip()
    return raw.removeprefix(b"\xef\xbb\xbf").lstrip()


def _ids(mail: EmailMessage, header: str) -> list[str]:
    return [found for found in _MESSAGE_ID.findall(" ".join(raw_headers(mail, header))) if "=?" not in found]


def _written_at(mail: EmailMessage) -> datetime:
    with suppress(ValueError, IndexError, OverflowError):
        moment = parsedate_to_datetime(raw_headers(mail, "Date")[0])
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return now()


def _is_done_with(error: Exception | None) -> bool:
    """Sent, or refused for good."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 and code != 530 for code, _ in error.recipients.values())
    return error is None or (isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500)
