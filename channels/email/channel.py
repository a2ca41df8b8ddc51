"""The email channel: checks a raw mail and passes it to the gateway, and sends replies, reminders and alerts."""

import hashlib
import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from email.message import EmailMessage
from textwrap import shorten
from typing import NamedTuple

from channels.channel import Channel
from channels.email import checks, imap, smtp
from channels.email.account import Account
from channels.email.authentication import DnsError, UnprovenError, prove_sender
from channels.email.inbox import Inbox
from channels.email.parsing import answers_us, message_ids, parsed, subject_of, thread_of, written_at, zone_of
from channels.email.sender import AUTOMATIC, reads_as_auto_reply, sender_of, unwanted
from channels.email.text import forwarded_in, own_words
from gateway.app.gateway import Gateway
from gateway.base.backoff import Backoff
from gateway.base.errors import InvalidInputError, RecuerdaError, StorageError, TooLongError
from gateway.base.health import Probe, ProbeWarning
from gateway.base.inputs import MOST_BYTES
from gateway.base.jobs import Jobs
from gateway.base.message import Delivery, Details, Message
from gateway.base.policy import Policy
from gateway.base.redaction import redact
from layers.fact import Fact, digest

log = logging.getLogger(__name__)

MOST_ECHOES = 3


class Outcome(NamedTuple):
    """What became of one mail, as `recuerda mail` prints it."""

    accepted: bool
    reason: str | None = None
    text: str = ""
    saved: Sequence[Fact] = ()
    reply: str | None = None


class MailChannel(Channel):
    """Takes only mail whose From domain is authenticated, by the provider's verdict or by DKIM."""

    policy = Policy(proof="verified", has_threads=True)
    setup = "recuerda setup mail"

    def __init__(self, gateway: Gateway) -> None:
        super().__init__(gateway)
        self._settings, self._account = gateway.settings, Account(gateway.settings)
        self._inbox = Inbox(self._settings, self._take_from_mailbox)
        self._reconnecting = Backoff()
        self._send_problem: str | None = None
        self._latest: deque[tuple[str, str]] = deque(maxlen=MOST_ECHOES)
        self.is_on = bool(self._settings.imap_url or self._settings.smtp_url)

    def start(self, jobs: Jobs) -> None:
        if self._settings.imap_url:
            jobs.every(1, lambda: self._listen(lambda: jobs.stopping))

    def send(self, message: Message) -> Delivery:
        if not self._settings.smtp_url:
            return "retry"
        if not message.details.envelope:  # the request did not come by mail, so this starts a new thread
            if not self._settings.owner_email:
                return "refused"
            details = replace(message.details, envelope={"to": self._settings.owner_email[0]})
            message = replace(message, subject=shorten(message.text, 70, placeholder="..."), details=details)
        try:
            smtp.send(smtp.compose(message, self._settings.mail_address), self._account)
        except smtp.SendError as error:
            self._send_problem = _logged(str(error), unless=self._send_problem)
            return "refused" if error.is_final else "retry"
        self._send_problem = None
        return "sent"

    def problems(self) -> list[str | None]:
        return [self._reconnecting.problem, self._inbox.problem, self._send_problem]

    def probes(self) -> dict[str, Probe | None]:
        return {"email": self._probe if checks.is_wanted(self._settings) else None}

    def take(self, raw: bytes, *, is_proven: bool = False) -> Outcome:
        """Handles one raw mail. Raises StorageError if it could not be stored, so that the caller can retry."""
        if len(raw) > MOST_BYTES:
            return Outcome(False, f"An email may be at most {MOST_BYTES >> 20} MB.")
        try:
            if reason := unwanted(parsed(raw, headers_only=True), self._settings):
                return Outcome(False, reason)
            if not is_proven:
                prove_sender(raw, self._settings)
            mail = parsed(raw)
            message, theirs = self._to_message(mail, raw), forwarded_in(mail)
        except (TooLongError, UnprovenError) as error:
            return Outcome(False, str(error))
        except DnsError as error:
            return Outcome(False, f"{error} Then offer the mail again.")
        except Exception as error:  # noqa: BLE001 - the parsers raise all sorts, and one mail must not block the rest
            return Outcome(False, f"It cannot be read as an email ({type(error).__name__}).")
        if not (message.text or theirs or message.details.has_media):
            return Outcome(True, "It has no words of the owner's own, only quoted text.")
        if reads_as_auto_reply(mail, message.text):
            return Outcome(False, AUTOMATIC)
        if self._is_an_echo(mail, message):
            return Outcome(False, f"The same answer came {MOST_ECHOES} times in a row, so it seems to be automatic.")
        forwarded = theirs and replace(message, text=theirs.text, details=Details(author=theirs.author))
        try:
            reply = self.gateway.receive(message, forwarded=forwarded)
        except InvalidInputError as error:
            return Outcome(False, str(error))
        if reply.is_repeat:
            return Outcome(False, "It was taken in before.")
        reason = "The hourly cap on replies was reached." if reply.is_muted else None
        return Outcome(True, reason, redact(message.text), reply.saved, None if reply.is_muted else reply.text)

    def _listen(self, should_stop: Callable[[], bool]) -> None:
        """Handles new mail as it arrives, until `should_stop` is true or the connection fails."""
        if not self._reconnecting.due:
            return
        try:
            with imap.connected(self._account) as mailbox:
                while True:
                    self._inbox.fetch_new(mailbox)
                    self._reconnecting.succeeded()
                    if should_stop():
                        return
                    mailbox.wait_for_news(self._settings.mail_poll_seconds, should_stop)
        except RecuerdaError as error:
            self._reconnecting.failed(_logged(str(error), unless=self._reconnecting.problem))

    def _probe(self) -> str:
        found = checks.probe(self._account)
        if self._inbox.last_refusal:
            raise ProbeWarning(f"{found} {self._inbox.last_refusal}")
        return found

    def _take_from_mailbox(self, raw: bytes) -> str | None:
        try:
            outcome = self.take(raw, is_proven=True)
        except StorageError:
            raise
        except Exception:  # one mail must not block the rest
            log.exception("A mail could not be handled.")
            return "It could not be handled. The log has the details."
        return None if outcome.accepted else outcome.reason

    def _is_an_echo(self, mail: EmailMessage, message: Message) -> bool:
        """Detects an unlabelled auto-responder, which answers each of our replies with the same words."""
        said = digest(message.text) if answers_us(mail) and len(message.text.split()) > 3 else message.id
        if (message.id, said) not in self._latest:  # so that a retried mail counts only once
            self._latest.append((message.id, said))
        return [each for _, each in self._latest].count(said) == MOST_ECHOES

    def _to_message(self, mail: EmailMessage, raw: bytes) -> Message:
        own_id = message_ids(mail, "Message-ID")[:1]
        thread = [*thread_of(mail), *own_id]
        envelope = {
            "to": sender_of(mail),
            "in_reply_to": "".join(own_id),
            "references": " ".join(dict.fromkeys(thread[:1] + thread[-20:])),
        }
        text = own_words(mail)
        has_files = any(part.get_content_disposition() == "attachment" and part.get_filename() for part in mail.walk())
        return Message(
            "email",
            text,
            f"email:{''.join(own_id) or hashlib.sha256(raw).hexdigest()}",
            thread="".join(thread[:1]),
            subject=subject_of(mail),
            at=written_at(mail),
            details=Details(
                envelope=envelope if self._settings.smtp_url else {},
                has_media=has_files and not text,
                zone=zone_of(mail),
            ),
        )


def _logged(problem: str, unless: str | None = None) -> str:
    if problem != unless:
        log.warning("%s", problem)
    return problem
