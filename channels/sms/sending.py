"""Sends texts through Twilio's REST API and tracks their delivery."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from channels.sms import formatting
from channels.sms.account import ON_TRIAL, OPTED_OUT, Account, TwilioError, remedy_for
from gateway.base.errors import StorageError
from gateway.base.message import Delivery, Message
from layers.fact import iso, now

log = logging.getLogger(__name__)

FOLLOWED_FOR, REMEMBERED_FOR, CLOCK_ERROR = timedelta(minutes=15), timedelta(days=1), timedelta(minutes=1)
RETRIED_WITHIN = timedelta(minutes=11)  # an error that has not recurred in this time is no longer reported


class Sender:
    """Sends each text once, to the owner only. `reroute` is called with the id of a reminder that never arrived."""

    def __init__(self, account: Account, reroute: Callable[[str], None]) -> None:
        self._account, self._numbers, self._state, self._reroute = account, account.numbers, account.state, reroute
        self._refusal: TwilioError | None = None
        self._refused_at = now()

    def problems(self) -> list[str]:
        stands = self._refusal and (self._refusal.is_final or now() - self._refused_at < RETRIED_WITHIN)
        problems = [f"A text could not be sent. {self._refusal}"] if stands else []
        if self._account.trial_blocks_replies and not problems:
            problems.append(ON_TRIAL)
        if (number := self._state.get("undelivered").get("error")) is not None:
            problems.append(f"The last text was not delivered (Twilio's error {number}). {remedy_for(number)}")
        return problems

    def send(self, message: Message) -> Delivery:
        """Sends to the number that wrote. If that is refused, a reminder or an alert tries the owner's others."""
        others = [] if message.is_response else map(self._numbers.envelope_for, self._numbers.owners)
        for envelope in filter(self._may_text, [message.details.envelope, *others]):
            try:
                self._send_parts(message, envelope)
            except TwilioError as error:
                self._note_refusal(error, envelope["to"])
                if not error.is_final:
                    return "retry"
            else:
                self._refusal = None
                return "sent"
        return "refused"

    def note_status(self, sid: str, status: str, error: int) -> None:
        """Records a delivery status. Statuses arrive in any order, so only final ones count."""
        if status in ("failed", "undelivered"):
            self._note_undelivered(sid, error)
        elif status in ("delivered", "read"):
            self._refusal = None
            self._state.drop("undelivered", "")
            self._state.drop("sent", sid)

    def poll_statuses(self) -> None:
        """Fetches the status of texts that have had no final callback. Some carriers never confirm delivery."""
        for kind in ("sending", "sent", "undelivered"):
            self._state.drop_older(kind, now() - REMEMBERED_FOR)
        for sid, note in self._state.all("sent").items():
            with suppress(TwilioError):
                if not note.get("unconfirmed"):
                    self.note_status(sid, *self._account.status_of(sid))
            if self._state.get("sent", sid) and not note.get("unconfirmed") and note["at"] < iso(now() - FOLLOWED_FOR):
                self._state.put("sent", sid, unasked=note["unasked"], to=note["to"], unconfirmed=True)

    def _may_text(self, envelope: dict[str, str]) -> bool:
        return self._numbers.is_owner(envelope.get("to", "")) and not self._state.is_opted_out(envelope["to"])

    def _send_parts(self, message: Message, envelope: dict[str, str]) -> None:
        """A retry resumes at the failed part. Twilio has no idempotency key, so it first looks for that part."""
        key, bodies = f"{message.id} {envelope['to']}", formatting.parts(message.text, envelope["to"])
        first = self._state.get("sending", key).get("part", 0)
        for index, body in enumerate(bodies[first:], first):
            sid = self._already_sent(key, envelope, body) if index == first else None
            sid = sid or self._attempt(key, index, envelope, body)
            self._state.put("sent", sid, unasked="" if message.is_response else message.id, to=envelope["to"])
        self._state.drop("sending", key)

    def _attempt(self, key: str, index: int, envelope: dict[str, str], body: str) -> str:
        self._state.put("sending", key, part=index, unsure=True)
        try:
            return self._account.send(envelope, body)
        except TwilioError as error:
            if not error.may_have_worked:
                self._state.put("sending", key, part=index, unsure=False)
            raise

    def _already_sent(self, key: str, envelope: dict[str, str], body: str) -> str | None:
        """Returns the SID if an uncertain send did go out. If Twilio cannot say, a duplicate is better than a loss."""
        with suppress(TwilioError):
            if self._state.get("sending", key).get("unsure") and (tried := self._state.time_of("sending", key)):
                recent = [each for each in self._account.lately_sent(envelope) if each.at >= tried - CLOCK_ERROR]
                return next((each.sid for each in recent if each.body.endswith(body)), None)
        return None

    def _note_refusal(self, error: TwilioError, to: str) -> None:
        if str(error) != str(self._refusal):
            log.warning("A text could not be sent. %s", error)
        if error.number == OPTED_OUT:
            self._state.note_opt(to, now(), is_out=True)
        else:
            self._refusal, self._refused_at = error, now()

    def _note_undelivered(self, sid: str, error: int) -> None:
        log.warning("A text was not delivered (Twilio's error %s). %s", error, remedy_for(error))
        note = self._state.get("sent", sid)
        if error != OPTED_OUT:
            self._state.put("undelivered", error=error)
        elif note:
            self._state.note_opt(note["to"], self._state.time_of("sent", sid) or now(), is_out=True)
        with suppress(StorageError):  # the note stays, for the next follow-up
            if note.get("unasked"):
                self._reroute(note["unasked"])
            self._state.drop("sent", sid)
