"""The email channel: checks a raw mail and passes it to its sender's gateway, and sends what goes out."""

import hashlib
import logging
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from email.message import EmailMessage
from textwrap import shorten
from typing import NamedTuple

from channels.addresses import AddressBook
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
from gateway.base.members import Member
from gateway.base.message import Delivery, Details, Message
from gateway.base.policy import Policy
from gateway.base.redaction import redact
from layers.fact import OWNER, Fact, digest

log = logging.getLogger(__name__)

MOST_ECHOES = 3
ACCOUNT = ""  # a failure to send is kept under the id of the member whom it is about, or else under this
ACCOUNT_FAILS = "Mail is failing because of a problem with the gateway's mailbox. Tell the owner."
NOBODY = "Mail is off. Set RECUERDA_OWNER_EMAIL, or run `recuerda setup mail`."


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
        self._settings, self._account = gateway.settings.owners, Account(gateway.settings.owners)
        self._book = AddressBook(gateway.household, self._addresses_of, str.lower)
        self._inbox = Inbox(self._settings, self._book, self._take_from_mailbox)
        self._reconnecting = Backoff()
        self._send_problems: dict[str, str] = {}
        self._latest: dict[str, deque[tuple[str, str]]] = defaultdict(lambda: deque(maxlen=MOST_ECHOES))  # by member
        self.is_on = bool(self._settings.imap_url or self._settings.smtp_url)

    def start(self, jobs: Jobs) -> None:
        if self._settings.imap_url:
            jobs.every(1, lambda: self._listen(lambda: jobs.stopping))

    def send(self, message: Message) -> Delivery:
        return self.send_to(self.gateway.members.me, message)

    def problems(self) -> list[str | None]:
        shared = [self._reconnecting.problem, self._inbox.problem, self._send_problems.get(ACCOUNT)]
        is_unused = self._settings.imap_url and not self._book.all()
        return [*shared, *self.problems_of(self.gateway.members.me), NOBODY if is_unused else None]

    def probes(self) -> dict[str, Probe | None]:
        return {"email": self._probe if checks.is_wanted(self._settings) else None}

    def reaches(self, member: Member) -> bool:
        return bool(self._book.of(member))

    def send_to(self, member: Member, message: Message) -> Delivery:
        if not self._settings.smtp_url:
            return "retry"
        if not self._book.belongs(message.details.envelope.get("to", ""), member):
            # The request did not come by mail, or came from an address that is no longer theirs.
            if message.is_response or not (addresses := self._book.of(member)):
                return "refused"
            details = replace(message.details, envelope={"to": addresses[0]})
            message = replace(message, subject=shorten(message.text, 70, placeholder="..."), details=details)
        try:
            smtp.send(smtp.compose(message, self._settings.mail_address), self._account)
        except smtp.SendError as error:
            key = member.id if error.is_about_the_mail else ACCOUNT
            if str(error) != self._send_problems.get(key):
                log.warning("%s", error if key in (ACCOUNT, OWNER) else "The mail server refused a mail to a member.")
            self._send_problems[key] = str(error)
            return "refused" if error.is_final else "retry"
        for key in (ACCOUNT, member.id):
            self._send_problems.pop(key, None)
        return "sent"

    def problems_of(self, member: Member) -> list[str | None]:
        problems: list[str | None] = [*self._book.problems(member)]
        if self.reaches(member):
            problems.append(self._send_problems.get(member.id))
            if not member.is_owner:
                is_failing = self._reconnecting.problem or ACCOUNT in self._send_problems
                problems += [ACCOUNT_FAILS if is_failing else None, self._inbox.last_refusals.get(member.id)]
        return problems

    def take(self, raw: bytes, caller: str = OWNER, *, is_proven: bool = False, is_local: bool = False) -> Outcome:
        """Handles one raw mail. Raises StorageError if it could not be stored, so that the caller can retry.

        A caller could write any header, so they may hand over only their own mail. The mailbox and a command on the
        owner's machine may hand over anyone's.
        """
        if len(raw) > MOST_BYTES:
            return Outcome(False, f"An email may be at most {MOST_BYTES >> 20} MB.")
        try:
            member = self._book.holder(sender_of(headers := parsed(raw, headers_only=True)))
            if reason := unwanted(headers, self._settings):
                return Outcome(False, reason)
            if not (member and (member.id == caller or (caller == OWNER and (is_proven or is_local)))):
                return self._from_a_stranger(caller)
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
        if reads_as_auto_reply(mail, message.text):
            return Outcome(False, AUTOMATIC)
        if self._answer_directly(member, message):
            return Outcome(True, "It asked to join or to log in. The reply goes only to its sender.")
        if not (gateway := self.gateway.household.gateway_of(member.id)):
            return self._from_a_stranger(caller)
        if not (message.text or theirs or message.details.has_media):
            return Outcome(True, "It has no words of the owner's own, only quoted text.")
        if self._is_an_echo(member, mail, message):
            return Outcome(False, f"The same answer came {MOST_ECHOES} times in a row, so it seems to be automatic.")
        forwarded = theirs and replace(message, text=theirs.text, details=Details(author=theirs.author))
        try:
            reply = gateway.receive(message, forwarded=forwarded)
        except InvalidInputError as error:
            return Outcome(False, str(error))
        if reply.is_repeat:
            return Outcome(False, "It was taken in before.")
        if member.id != caller and self._settings.smtp_url:  # otherwise the caller has to send the reply
            return Outcome(True, "It is a member's mail. The reply goes only to them.")
        reason = "The hourly cap on replies was reached." if reply.is_muted else None
        saved = reply.saved if member.id == caller else [replace(each, person=member.name) for each in reply.saved]
        return Outcome(True, reason, redact(message.text), saved, None if reply.is_muted else reply.text)

    def _addresses_of(self, member: Member) -> Sequence[str]:
        return self._settings.owner_email if member.is_owner else [member.email]

    def _from_a_stranger(self, caller: str) -> Outcome:
        if caller != OWNER:
            return Outcome(False, "Its From is not a single address, the one in your details.")
        if not self._book.all():
            return Outcome(False, NOBODY)
        members = (
            " or, for `recuerda mail` on the gateway's machine, a member's"
            if len(self.gateway.household.everyone()) > 1
            else ""
        )
        return Outcome(False, f"Its From is not a single address in RECUERDA_OWNER_EMAIL{members}.")

    def _answer_directly(self, member: Member, message: Message) -> bool:
        """Answers an invitation code or a request for a login link, and returns whether the mail was one."""
        # Replies keep the subject, so once its sender has joined it counts only if there is nothing else.
        text = f"{message.subject}\n{message.text}" if member.state == "invited" else message.text or message.subject
        reply = self.gateway.household.joining.answer(member, text)
        if reply and message.details.envelope:
            self.send_to(member, replace(message, id=message.reply_id, text=reply, subject="Recuerda"))
        return reply is not None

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
            if str(error) != self._reconnecting.problem:
                log.warning("%s", error)
            self._reconnecting.failed(str(error))

    def _probe(self) -> str:
        found = checks.probe(self._account)
        if refusal := self._inbox.last_refusals.get(OWNER):
            raise ProbeWarning(f"{found} {refusal}")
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

    def _is_an_echo(self, member: Member, mail: EmailMessage, message: Message) -> bool:
        """Detects an unlabelled auto-responder, which answers each of our replies with the same words."""
        said = digest(message.text) if answers_us(mail) and len(message.text.split()) > 3 else message.id
        if (message.id, said) not in (latest := self._latest[member.id]):  # so that a retried mail counts only once
            latest.append((message.id, said))
        return [each for _, each in latest].count(said) == MOST_ECHOES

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
