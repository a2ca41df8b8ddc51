"""Sends texts through Twilio's REST API and tracks their delivery."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from channels.addresses import AddressBook
from channels.sms import formatting
from channels.sms.account import ON_TRIAL, OPTED_OUT, Account, TwilioError, is_about_account, remedy_for
from gateway.app.household import Household
from gateway.base.errors import StorageError
from gateway.base.members import Member
from gateway.base.message import Delivery, Message
from layers.fact import OWNER, iso, now

log = logging.getLogger(__name__)

FOLLOWED_FOR, REMEMBERED_FOR, CLOCK_ERROR = timedelta(minutes=15), timedelta(days=1), timedelta(minutes=1)
RETRIED_WITHIN = timedelta(minutes=11)  # an error that has not recurred in this time is no longer reported
ACCOUNT = ""  # failures are kept under the id of the member whom they are about, or else under this
NOBODY = "nobody"  # stands for the member, if a number is no longer anyone's
ACCOUNT_FAILS = "Texts are failing because of a problem with the gateway's Twilio account. Tell the owner."


class Sender:
    """Sends each text once, and only to a number of the member whose text it is."""

    def __init__(self, household: Household, account: Account, book: AddressBook) -> None:
        self._household, self._book = household, book
        self._account, self._numbers, self._state = account, account.numbers, account.state
        self._refusals: dict[str, tuple[TwilioError, datetime]] = {}

    def problems(self, member: Member) -> list[str]:
        shared = self._failures(ACCOUNT)
        if self._account.trial_blocks_replies and ACCOUNT not in self._refusals:
            shared.insert(0, ON_TRIAL)
        return [*(shared if member.is_owner or not shared else [ACCOUNT_FAILS]), *self._failures(member.id)]

    def send(self, member: Member, message: Message) -> Delivery:
        """Sends to the number that wrote. If that is refused, a reminder or an alert tries the member's others."""
        others = [] if message.is_response else map(self._numbers.envelope_for, self._book.of(member))
        for envelope in [message.details.envelope, *others]:
            if not self._book.belongs(to := envelope.get("to", ""), member) or self._state.is_opted_out(to):
                continue
            try:
                self._send_parts(member, message, envelope)
            except TwilioError as error:
                self._note_refusal(error, member, to)
                if not error.is_final:
                    return "retry"
            else:
                self._clear_refusals(member.id)
                return "sent"
        return "refused"

    def note_status(self, sid: str, status: str, error: int, to: str = "") -> None:
        """Records a delivery status. Statuses arrive in any order, so only final ones count."""
        if note := self._state.get("sent", sid):
            member_id = note.get("member", OWNER)
        elif holder := self._book.holder(to):  # the text went in a webhook's response
            member_id = holder.id
        else:
            member_id = OWNER if len(self._household.everyone()) == 1 else NOBODY
        if status in ("failed", "undelivered"):
            self._note_undelivered(sid, error, member_id)
        elif status in ("delivered", "read"):
            self._clear_refusals(member_id)
            self._state.drop("undelivered", ACCOUNT, member_id)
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
                kept = {key: value for key, value in note.items() if key != "at"}
                self._state.put("sent", sid, **kept, unconfirmed=True)

    def _failures(self, key: str) -> list[str]:
        def remedy(number: int) -> str:
            return remedy_for(number, is_owner=key in (ACCOUNT, OWNER))

        problems = []
        error, at = self._refusals.get(key, (None, now()))
        if error and (error.is_final or now() - at < RETRIED_WITHIN):
            cause = error if key == ACCOUNT else f"Twilio gave error {error.number}. {remedy(error.number)}"
            problems.append(f"A text could not be sent. {cause}")
        if (number := self._state.get("undelivered", key).get("error")) is not None:
            problems.append(f"The last text was not delivered (Twilio's error {number}). {remedy(number)}")
        return problems

    def _clear_refusals(self, member_id: str) -> None:
        for key in (ACCOUNT, member_id):
            self._refusals.pop(key, None)

    def _send_parts(self, member: Member, message: Message, envelope: dict[str, str]) -> None:
        """A retry resumes at the failed part. Twilio has no idempotency key, so it first looks for that part."""
        key, bodies = f"{message.id} {envelope['to']}", formatting.parts(message.text, envelope["to"])
        first = self._state.get("sending", key).get("part", 0)
        for index, body in enumerate(bodies[first:], first):
            sid = self._already_sent(key, envelope, body) if index == first else None
            sid = sid or self._attempt(key, index, envelope, body)
            unasked = "" if message.is_response else message.id
            self._state.put("sent", sid, unasked=unasked, to=envelope["to"], member=member.id)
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

    def _note_refusal(self, error: TwilioError, member: Member, to: str) -> None:
        key = ACCOUNT if is_about_account(error.number) or not error.is_final else member.id
        if key not in self._refusals or str(error) != str(self._refusals[key][0]):
            log.warning("A text could not be sent. %s", error if key in (ACCOUNT, OWNER) else "It was to a member.")
        if error.number == OPTED_OUT:
            self._state.note_opt(to, now(), is_out=True)
        else:
            self._refusals[key] = error, now()

    def _note_undelivered(self, sid: str, error: int, member_id: str) -> None:
        key = ACCOUNT if is_about_account(error) else member_id
        remedy = remedy_for(error) if key in (ACCOUNT, OWNER) else "It was not to the owner."
        log.warning("A text was not delivered (Twilio's error %s). %s", error, remedy)
        note = self._state.get("sent", sid)
        if error == OPTED_OUT:
            if note:
                self._state.note_opt(note["to"], self._state.time_of("sent", sid) or now(), is_out=True)
        else:
            self._state.put("undelivered", key, error=error)
        with suppress(StorageError):  # the note stays, for the next follow-up
            if note.get("unasked") and (gateway := self._household.gateway_of(member_id)):
                gateway.outbox.reroute(note["unasked"], "sms")
            self._state.drop("sent", sid)
