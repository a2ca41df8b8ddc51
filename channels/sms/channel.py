"""The SMS channel, and the webhooks that Twilio calls: /sms for texts and /sms/status for delivery reports."""

from functools import partial

from flask import Blueprint, Response, abort, request
from twilio.request_validator import SIGNATURE_SETTINGS_HEADER, RequestValidator, get_signature_algorithm
from twilio.twiml.messaging_response import MessagingResponse

from channels.addresses import AddressBook
from channels.channel import Channel
from channels.sms import checks, formatting
from channels.sms.account import Account, Text
from channels.sms.receiving import Receiver
from channels.sms.sending import ACCOUNT_FAILS, Sender
from gateway.app.gateway import Gateway
from gateway.base.health import Probe
from gateway.base.jobs import Jobs
from gateway.base.members import Member
from gateway.base.message import Delivery, Message
from gateway.base.phones import comparable
from gateway.base.policy import Policy
from layers.fact import now

POLL_SECONDS, POLL_SECONDS_BESIDE_WEBHOOK = 5, 60
MOST_BYTES = 256 << 10
SHARED_KEY_REFUSED = (
    "A webhook request was refused: it is signed with a shared key, and TWILIO_SHARED_KEY_SECRET {}. "
    "Set it to that key's secret, or remove the Webhook Rule for this address in Twilio."
)


class SmsChannel(Channel):
    """Twilio's signature proves that Twilio passed a text on, but the sender's number can still be spoofed."""

    policy = Policy(proof="none")
    setup = "recuerda setup sms"

    def __init__(self, gateway: Gateway) -> None:
        super().__init__(gateway)
        self._settings, self._account = gateway.settings.owners, Account(gateway.settings.owners)
        self._book = AddressBook(gateway.household, self._account.numbers.of_member, comparable)
        self._sender = Sender(gateway.household, self._account, self._book)
        self._receiver = Receiver(gateway.household, self._account, self._book, self._sender)
        self._is_serving = False
        self.is_on = self._account.can_send or self._account.has_webhook

    def start(self, jobs: Jobs) -> None:
        self._is_serving = True
        if self._settings.twilio_account_sid:
            jobs.every(60, lambda: self._account.detect_trial() if self._book.all() else None)
        if self._account.can_send:
            usual = POLL_SECONDS_BESIDE_WEBHOOK if self._account.has_webhook else POLL_SECONDS
            jobs.every(self._settings.sms_poll_seconds or usual, self._receiver.poll)
        jobs.every(60, self._sender.poll_statuses)

    def add_webhooks(self, routes: Blueprint) -> None:
        routes.before_request(self._check_signature)
        routes.post("/sms")(self._receive)
        routes.post("/sms/status")(self._note_status)

    def send(self, message: Message) -> Delivery:
        return self.send_to(self.gateway.members.me, message)

    def problems(self) -> list[str | None] | None:
        return [*self.problems_of(self.gateway.members.me), *self._receiver.problems()] if self._book.all() else None

    def reaches(self, member: Member) -> bool:
        return bool(self._book.of(member))

    def send_to(self, member: Member, message: Message) -> Delivery:
        return self._sender.send(member, message) if self._account.can_send else "retry"

    def problems_of(self, member: Member) -> list[str]:
        state = self._account.state
        problems = self._book.problems(member) + [
            f"{address} opted out, so it gets no texts. Text START to the assistant's number."
            for address in state.all("opt")
            if state.is_opted_out(address) and self._book.belongs(address, member)
        ]
        if member.is_owner or self.reaches(member):
            problems += self._sender.problems(member)
        if not member.is_owner and self.reaches(member) and self._receiver.is_failing:
            problems.append(ACCOUNT_FAILS)
        return [*dict.fromkeys(problems)]

    def probes(self) -> dict[str, Probe | None]:
        probes: dict[str, Probe | None] = {}
        has_members = any(each.phone for each in self.gateway.household.everyone())
        probe = partial(checks.probe, self._account, has_members=has_members)
        probes["sms"] = probe if checks.is_wanted(self._settings) else None
        if self._is_serving and self._account.has_webhook and self._book.all():
            probes["webhook"] = partial(checks.probe_webhook, self._settings)
        return probes

    def _check_signature(self) -> None:
        if not (self._account.has_webhook and self._book.all()):
            abort(403, "The webhook is off. Set TWILIO_AUTH_TOKEN, RECUERDA_PUBLIC_URL and RECUERDA_OWNER_PHONE.")
        request.max_content_length = MOST_BYTES  # the body is read before the caller is authenticated
        # Twilio signs the public URL. It comes from the settings: a proxy hides it, and headers can be forged.
        query = request.query_string.decode(errors="replace")
        url = self._settings.public_url + request.path + (f"?{query}" if query else "")
        signature = request.headers.get("X-Twilio-Signature", "")
        if signing := request.headers.get(SIGNATURE_SETTINGS_HEADER):
            secret, algorithm = self._settings.twilio_shared_key_secret, get_signature_algorithm(signing)
            is_valid = secret and RequestValidator(secret).validate(url, request.form, signature, algorithm)
            problem = None if is_valid else SHARED_KEY_REFUSED.format("does not match" if secret else "is not set")
            self._receiver.note_signature(request.form.get("From", ""), problem)
            if problem:
                abort(403, problem)
        elif not RequestValidator(self._settings.twilio_auth_token).validate(url, request.form, signature):
            abort(403, "The signature is wrong. Twilio's webhook must be exactly RECUERDA_PUBLIC_URL followed by /sms.")

    def _receive(self) -> Response:
        field, answer = request.form.get, MessagingResponse()
        has_media = field("NumMedia", "") not in ("", "0") or bool(field("Latitude"))
        text = Text(_sid(), field("From", ""), field("To", ""), field("Body", ""), now(), has_media)
        text = text._replace(opt_out_type=field("OptOutType", ""), user_id=field("ExternalUserId", ""))
        if reply := self._receiver.answer_inline(text):
            for body in formatting.parts(reply, text.sender):
                answer.message(body, action=f"{self._settings.public_url}/sms/status")
        return Response(str(answer), mimetype="text/xml")

    def _note_status(self) -> Response:
        status = request.form.get("MessageStatus") or request.form.get("SmsStatus", "")
        self._sender.note_status(_sid(), status, request.form.get("ErrorCode", 0, type=int), request.form.get("To", ""))
        return Response(str(MessagingResponse()), mimetype="text/xml")


def _sid() -> str:
    return request.form.get("MessageSid") or request.form.get("SmsSid") or abort(400, "MessageSid is missing.")
