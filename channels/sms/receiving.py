"""Passes each text to its sender's gateway, whether they come by the webhook or by polling."""

import logging
import time
from concurrent.futures import Future, wait
from dataclasses import replace
from datetime import datetime, timedelta

from channels.addresses import AddressBook
from channels.sms.account import Account, Text, TwilioError
from channels.sms.sending import Sender
from gateway.app.gateway import Gateway
from gateway.app.household import Household
from gateway.base.backoff import Backoff
from gateway.base.errors import RecuerdaError, StorageError
from gateway.base.inputs import clean
from gateway.base.members import Member
from gateway.base.message import Details, Message, Waiting
from gateway.base.phones import WHATSAPP, bare, is_user_id
from layers.fact import OWNER, now
from layers.threads import in_background

log = logging.getLogger(__name__)

# Twilio's webhook times out after 15 seconds. If the reply cannot be sent later by REST, the wait is longer.
INLINE_WAIT_SECONDS, INLINE_ONLY_WAIT_SECONDS = 5.0, 10.0
# Polls overlap, because a text may be listed late and our clock may be off. The first poll ignores older texts.
OVERLAP, FIRST_LOOK_BACK, CHECKPOINT_EVERY = timedelta(hours=1), timedelta(minutes=10), timedelta(minutes=10)
REFUSAL_SHOWN_FOR = timedelta(hours=1)

# Twilio acts on these keywords for SMS but not for WhatsApp, so opt-outs are tracked here too.
_STOP = frozenset("stop stopall unsubscribe cancel end quit revoke optout".split())
_START = frozenset("start unstop yes".split())
_HELP = frozenset("help info ayuda".split())


class Receiver:
    """Handles each member's text once, and ignores everyone else's."""

    def __init__(self, household: Household, account: Account, book: AddressBook, sender: Sender) -> None:
        self._household, self._book, self._sender = household, book, sender
        self._account, self._numbers, self._state = account, account.numbers, account.state
        self._refusals: dict[str, tuple[datetime, str]] = {}  # by cause; refused texts that may be the owner's
        self._polling = Backoff()

    @property
    def is_failing(self) -> bool:
        return self._polling.problem is not None

    def problems(self) -> list[str | None]:
        refused = [problem for at, problem in [*self._refusals.values()] if now() - at < REFUSAL_SHOWN_FOR]
        return [*refused, self._polling.problem]

    def note_signature(self, sender: str, problem: str | None) -> None:
        """Records the result of checking a shared-key signature.

        Anyone can post a request, so a failure is reported only if the sender is a member's number.
        """
        if problem is None:
            self._refusals.pop("signature", None)
        elif self._book.holder(sender):
            self._note_refusal("signature", now(), problem)

    def poll(self) -> None:
        """Fetches the texts that the webhook missed, or all of them if there is no webhook."""
        if not (self._polling.due and self._book.all()):
            return
        started = now()
        if (since := self._state.time_of("polled")) is None:
            self._state.put("polled", at=(since := started - FIRST_LOOK_BACK))
        try:
            texts = [text for own in self._numbers.assistants for text in self._account.received(own, since)]
            for text in sorted(texts, key=lambda text: text.at):
                self._receive_polled(self._resolve_user_id(text))
        except (TwilioError, StorageError) as error:
            if (problem := f"Texts cannot be fetched. {error}") != self._polling.problem:
                log.warning("%s", problem)
            self._polling.failed(problem)
            return
        self._polling.succeeded()
        if started - OVERLAP > since + CHECKPOINT_EVERY:
            self._state.put("polled", at=started - OVERLAP)
            self._state.drop_older("taken", started - 2 * OVERLAP)

    def answer_inline(self, text: Text) -> str:
        """Handles a text from the webhook, and returns the reply if it is ready in time.

        Otherwise it returns an empty string, and the reply is sent from the outbox.
        """
        text = self._resolve_user_id(text)
        if self._knows_owners_user_id:
            self._refusals.pop("username", None)
        try:
            if isinstance(routed := self._route(text), str):
                return routed
        except StorageError as error:
            return str(error)
        gateway, message = routed
        if not message.details.envelope:
            return self._reply_to(gateway, message, text, Waiting(deadline=time.monotonic() + INLINE_ONLY_WAIT_SECONDS))
        inline: Future[str] = Future()
        if self._account.is_trial:
            inline.cancel()  # on a trial account, Twilio silently drops an inline reply

        def answer() -> None:
            with gateway.outbox.holding(message.reply_id):
                reply = self._reply_to(gateway, message, text, Waiting())
                if inline.set_running_or_notify_cancel():
                    if reply:
                        gateway.outbox.withdraw(message.reply_id)
                    inline.set_result(reply)

        answering = in_background(answer)
        answering.add_done_callback(_log_failure)
        wait([answering], INLINE_WAIT_SECONDS)
        return "" if inline.cancel() else inline.result()

    def _reply_to(self, gateway: Gateway, message: Message, text: Text, waiting: Waiting) -> str:
        try:
            reply = gateway.receive(message, waiting)
        except RecuerdaError as error:
            log.warning("A text message could not be handled: %s", error)
            # Twilio does not redeliver after an error status, so tell the sender.
            return "" if self._state.is_opted_out(text.sender) else str(error)
        self._mark_handled(text)
        return "" if reply.is_muted or self._state.is_opted_out(text.sender) else reply.text

    def _receive_polled(self, text: Text) -> None:
        """Handles a text found by polling. Its reply goes through the outbox."""
        if not isinstance(routed := self._route(text), str):
            gateway, message = routed
            try:
                gateway.receive(message)
            except StorageError:
                raise
            except Exception:  # one bad text must not block the later ones
                log.exception("Text %s could not be handled.", text.sid)
            self._mark_handled(text)

    def _note_refusal(self, cause: str, at: datetime, problem: str) -> None:
        if cause not in self._refusals:
            log.warning("%s", problem)
        self._refusals[cause] = at, problem

    def _mark_handled(self, text: Text) -> None:
        """Records that a text was handled, so that polling skips it even while the database is down."""
        if self._account.can_send:
            self._state.put("taken", text.sid, text.at)

    def _route(self, text: Text) -> tuple[Gateway, Message] | str:
        """Returns the sender's gateway and the message for it.

        A stranger's text, a duplicate, an empty text, a keyword, an invitation code and a request for a login link go
        to no gateway. For those it returns what a webhook should answer, which is mostly nothing.
        """
        if is_user_id(text.sender) and not (self._knows_owners_user_id or self._book.holder(text.sender)):
            problem = (
                "A WhatsApp message was ignored because its sender has a username, which hides the number. "
                f"If you sent it, add {text.sender} to RECUERDA_OWNER_PHONE."
            )
            self._note_refusal("username", text.at, problem)
        if self._state.get("taken", text.sid):
            return ""
        if not (member := self._book.holder(text.sender)):
            if len(self._household.everyone()) > 1 and not is_user_id(text.sender):
                self._mark_handled(text)  # or a later poll would take it, if the number became a member's
            return ""
        if self._apply_keyword(text):
            self._mark_handled(text)
            return ""
        if not (clean(text.body) or text.has_media):
            return ""
        message = self._to_message(text)
        if (reply := self._household.joining.answer(member, text.body)) is not None:
            return self._answer_directly(member, message, text, reply)
        if gateway := self._household.gateway_of(member.id):
            return gateway, message
        self._mark_handled(text)
        return ""

    def _answer_directly(self, member: Member, message: Message, text: Text, reply: str) -> str:
        """Sends a reply that is stored nowhere. It may hold a login link, so it is inline only if there is no REST."""
        self._state.put("taken", text.sid, text.at)  # no archive would tell that a second delivery is a repeat
        if not self._account.can_send:
            return "" if self._state.is_opted_out(text.sender) else reply
        if reply:
            self._sender.send(member, replace(message, id=message.reply_id, text=reply))
        return ""

    def _to_message(self, text: Text) -> Message:
        envelope = {"to": text.sender, "from": text.recipient or self._numbers.envelope_for(text.sender)["from"]}
        details = Details(
            has_media=text.has_media,
            wants_help=text.body.strip(" \n.!?¡¿").lower() in _HELP,
            envelope=envelope if self._account.can_send else {},
        )
        return Message("sms", text.body, f"sms:{text.sid}", thread=text.sender, at=text.at, details=details)

    def _apply_keyword(self, text: Text) -> bool:
        """Applies an opt-out or opt-in keyword. Returns True if the text needs no further handling."""
        word, named = text.body.strip().lower(), text.opt_out_type.upper()
        if word == "yes" and not self._state.is_opted_out(text.sender):
            return False  # an answer to our question, even if Twilio took it as an opt-in
        is_out = word in _STOP or named == "STOP"
        if is_out or word in _START or named == "START":
            self._state.note_opt(text.sender, text.at, is_out=is_out)
            return True
        return named == "HELP"  # Twilio has sent the owner's own help text

    def _resolve_user_id(self, text: Text) -> Text:
        """Replaces a known user ID, which WhatsApp gives for a sender with a username, by their number.

        IDs are learned from messages that carry both, and only on WhatsApp, because an SMS sender can be spoofed.
        """
        if is_user_id(text.sender):
            note = self._state.get("user", bare(text.sender))
            holder = self._book.holder(note.get("number", ""))
            return text._replace(sender=note["number"]) if holder and holder.id == note.get("member", OWNER) else text
        if text.user_id and text.sender.startswith(WHATSAPP) and (holder := self._book.holder(text.sender)):
            note = self._state.get("user", bare(text.user_id))
            if (note.get("number"), note.get("member", OWNER)) != (text.sender, holder.id):
                self._state.put("user", bare(text.user_id), number=text.sender, member=holder.id)
        return text

    @property
    def _knows_owners_user_id(self) -> bool:
        """Until it is known, any user ID may be the owner's, if they have a number."""
        owner, owners = self._household.first.members.me, self._numbers.owners
        is_learned = any(self._book.belongs(note["number"], owner) for note in self._state.all("user").values())
        return is_learned or not owners or any(map(is_user_id, owners))


def _log_failure(answering: Future[None]) -> None:
    if error := answering.exception():
        log.error("A text message could not be handled", exc_info=error)
