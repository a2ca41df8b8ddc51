"""Text messages, through Twilio's webhook."""

import logging
from collections.abc import Mapping

import phonenumbers
from flask import Blueprint, Response, abort, request
from twilio.request_validator import RequestValidator
from twilio.twiml.messaging_response import MessagingResponse

from gateway.core import Gateway
from gateway.errors import RecuerdaError, SettingsError
from gateway.inputs import clean
from gateway.message import Message
from gateway.settings import Settings

log = logging.getLogger(__name__)

LONGEST_BODY = 1600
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
            answer.message(text if len(text) <= LONGEST_BODY else f"{text[: LONGEST_BODY - 3]}...")
        return Response(str(answer), mimetype="text/xml")

    return sms


def owner_numbers(settings: Settings) -> set[str]:
    """In E.164. A number with no country code is taken to be in the same country as the Twilio number."""
    numbers = set()
    for typed in settings.owner_phone:
        try:
            own = settings.twilio_phone_number
            region = phonenumbers.region_code_for_number(phonenumbers.parse(own)) if own.startswith("+") else None
            numbers.add(
                phonenumbers.format_number(phonenumbers.parse(typed, region), phonenumbers.PhoneNumberFormat.E164)
            )
        except phonenumbers.NumberParseException:
            raise SettingsError(
                f"RECUERDA_OWNER_PHONE: write {typed!r} with its country code, as in +15551234567."
            ) from None
    return numbers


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
    try:
        reply = gateway.receive(Message("sms", body, f"sms:{sid}", thread=form["From"]))
    except RecuerdaError as error:
        log.warning("A text message could not be handled: %s", error)
        return str(error)  # Twilio does not redeliver after an error status, so tell the owner
    return "" if reply.is_muted else reply.text
