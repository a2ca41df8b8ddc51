"""Text messages, through Twilio's webhook."""

import logging
import time
from collections.abc import Mapping
from concurrent.futures import Future, wait

from flask import Blueprint, Response, abort, request
from twilio.request_validator import RequestValidator
from twilio.twiml.messaging_response import MessagingResponse

from channels.sms.numbers import owner_numbers
from channels.sms.sending import body_of, can_send
from gateway.core import Gateway
from gateway.errors import RecuerdaError
from gateway.inputs import clean
from gateway.message import Message, Waiting
from gateway.results import Reply
from gateway.settings import Settings
from layers.threads import in_background

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 10.0  # Twilio gives up after 15
# Twilio answers these itself.
_KEYWORDS = frozenset("stop stopall unsubscribe cancel end quit revoke optout start unstop help info".split())


def routes(gateway: Gateway) -> Blueprint:
    sms = Blueprint("sms", __name__)
    owners = owner_numbers(gateway.settings)

    @sms.post("/sms")
    def receive() -> Response:
        _check_signature(gateway.settings)
        answer = MessagingResponse()
        if request.form.get("From") in owners and (text := _reply_to(gateway, request.form)):
            answer.message(body_of(text))
        return Response(str(answer), mimetype="text/xml")

    return sms


def _check_signature(settings: Settings) -> None:
    if not (settings.twilio_auth_token and settings.public_url and settings.owner_phone):
        abort(403, "SMS is off. Set TWILIO_AUTH_TOKEN, RECUERDA_PUBLIC_URL and RECUERDA_OWNER_PHONE.")
    # Twilio signs the public address, which a proxy hides from us and a caller's headers could fake.
    query = request.query_string.decode(errors="replace")
    url = f"{settings.public_url}/sms{'?' * bool(query)}{query}"
    signature = request.headers.get("X-Twilio-Signature", "")
    if not RequestValidator(settings.twilio_auth_token).validate(url, request.form, signature):
        abort(403, "The signature is wrong. Twilio's webhook must be exactly RECUERDA_PUBLIC_URL followed by /sms.")


def _reply_to(gateway: Gateway, form: Mapping[str, str]) -> str:
    body, sid = clean(form.get("Body", "")), form.get("MessageSid") or form.get("SmsSid")
    if not sid:
        abort(400, "MessageSid is missing.")
    if not body or body.lower() in _KEYWORDS:
        return ""
    message = Message("sms", body, f"sms:{sid}", thread=form["From"])
    waiting = Waiting(deadline=None if can_send(gateway.settings) else time.monotonic() + PATIENCE_SECONDS)
    answering = in_background(lambda: gateway.receive(message, waiting))
    # A message is acknowledged only once it is stored.
    if can_send(gateway.settings) and not wait([answering], PATIENCE_SECONDS).done and gateway.has_stored(message):
        answering.add_done_callback(lambda done: _send_later(gateway, message, done))
        return ""
    try:
        reply = answering.result()
    except RecuerdaError as error:
        log.warning("A text message could not be handled: %s", error)
        return str(error)  # Twilio does not redeliver after an error status, so tell the owner
    return "" if reply.is_muted else reply.text


def _send_later(gateway: Gateway, message: Message, answered: Future[Reply]) -> None:
    if error := answered.exception():
        log.warning("A text message could not be handled: %s", error)
    elif not (answered.result().is_muted or answered.result().is_repeat):
        gateway.replies.queue("sms", message.reply_id)
