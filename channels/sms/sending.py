"""Texts that go out on their own: reminders, and replies that were too slow for the webhook."""

import logging
from functools import cached_property
from typing import Any

from twilio.base.exceptions import TwilioException, TwilioRestException

from channels.sms.numbers import owner_numbers
from gateway.core import Gateway
from gateway.jobs import Jobs
from gateway.message import Message
from gateway.settings import Settings

log = logging.getLogger(__name__)

LONGEST_BODY, TIMEOUT_SECONDS = 1600, 10
_OPTED_OUT = 21610


def body_of(text: str) -> str:
    """Twilio counts in UTF-16, where an emoji is two."""
    encoded = text.encode("utf-16-le")
    return (
        text
        if len(encoded) <= 2 * LONGEST_BODY
        else f"{encoded[: 2 * LONGEST_BODY - 6].decode('utf-16-le', 'ignore')}..."
    )


def can_send(settings: Settings) -> bool:
    return all(
        (settings.twilio_account_sid, settings.twilio_auth_token, settings.twilio_phone_number, settings.owner_phone)
    )


class SmsSender:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._settings = gateway, gateway.settings
        self._problem = ""

    def start(self, jobs: Jobs) -> None:
        if can_send(self._settings):
            self._gateway.courier.add_route("sms", lambda reminder: self._send(reminder) is None)
            jobs.every(0.5, self.send_replies)

    def problems(self) -> list[str]:
        return [self._problem] if self._problem else []

    def send_replies(self) -> None:
        self._gateway.replies.deliver("sms", lambda reply: _is_done_with(self._send(reply)))

    @cached_property
    def _client(self) -> Any:
        from twilio.http.http_client import TwilioHttpClient  # slow to import, and seldom needed
        from twilio.rest import Client

        logging.getLogger("twilio.http_client").setLevel(logging.WARNING)
        settings, transport = self._settings, TwilioHttpClient(timeout=TIMEOUT_SECONDS)
        client = Client(settings.twilio_account_sid, settings.twilio_auth_token, http_client=transport)
        client.api.base_url = settings.twilio_base_url
        return client

    def _send(self, message: Message) -> Exception | None:
        owners = owner_numbers(self._settings)
        to = message.thread if message.thread in owners else owners[0]
        try:
            self._client.messages.create(to=to, from_=self._settings.twilio_phone_number, body=body_of(message.text))
        except (TwilioException, OSError, ValueError) as error:
            if (problem := _explained(error)) != self._problem:
                log.warning("%s", problem)
            self._problem = problem
            return error
        self._problem = ""
        return None


def _is_done_with(error: Exception | None) -> bool:
    """Sent, or refused for good."""
    return error is None or (isinstance(error, TwilioRestException) and error.status == 400)


def _explained(error: Exception) -> str:
    if not isinstance(error, TwilioRestException):
        return f"A text could not be sent: Twilio cannot be reached ({type(error).__name__}). Check the network."
    remedy = "Text START to the assistant's number." if error.code == _OPTED_OUT else "Check the TWILIO_ settings."
    return f"Twilio refused a text (error {error.code or error.status}). {remedy}"
