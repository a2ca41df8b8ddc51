"""A client for Twilio's REST API that turns its errors into messages with a remedy."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from twilio.base.exceptions import TwilioException

from channels.sms.numbers import Numbers
from channels.sms.state import State
from gateway.base.errors import RecuerdaError
from gateway.base.settings import Settings

TIMEOUT_SECONDS = 10
OPTED_OUT = 21610
ON_TRIAL = (
    "A Twilio trial account sends only Twilio's own templates, so your texts are taken in but cannot be answered. "
    "Upgrade the account in Twilio's console."
)

_REMEDIES = {
    10002: ON_TRIAL,
    20003: "Check TWILIO_ACCOUNT_SID and TWILIO_AUTH_TOKEN, and the account's balance.",
    20404: "Check TWILIO_ACCOUNT_SID and TWILIO_BASE_URL.",
    20429: "Too much was asked of it at once. Recuerda waits and tries again.",
    21211: "Check RECUERDA_OWNER_PHONE.",
    21212: "Check TWILIO_PHONE_NUMBER.",
    21408: "Allow your country under Messaging geo permissions in Twilio's console.",
    21606: "TWILIO_PHONE_NUMBER must be a number of this account that can send texts.",
    21608: "A trial account texts only verified numbers. Verify yours in Twilio's console.",
    OPTED_OUT: "Text START to the assistant's number.",
    21654: ON_TRIAL,
    21659: "TWILIO_PHONE_NUMBER must be a number of this account that can send texts.",
    30003: "The phone was off or out of reach.",
    30005: "Check RECUERDA_OWNER_PHONE.",
    30006: "RECUERDA_OWNER_PHONE must be a mobile number.",
    30007: "The carrier filtered it. Check the number's registration in Twilio's console.",
    30032: "Have the toll-free number verified in Twilio's console.",
    30034: "Register the number for A2P 10DLC in Twilio's console.",
    63007: "Set TWILIO_WHATSAPP_NUMBER to this account's WhatsApp sender.",
    63016: "WhatsApp lets the assistant write only within 24 hours of your last message. Send it one.",
    572006: ON_TRIAL,
}
# The errors that are about one recipient, with the remedy for a member.
_MEMBERS_REMEDIES = {
    **dict.fromkeys((21211, 30005, 30006), "Check that the phone number in your details is your mobile's."),
    **dict.fromkeys((21408, 21608), "Ask the owner to allow your number and its country in Twilio's console."),
    **{number: _REMEDIES[number] for number in (OPTED_OUT, 30003, 63016)},
}


class Text(NamedTuple):
    """One text message, from the webhook or from Twilio's message list."""

    sid: str
    sender: str
    recipient: str
    body: str
    at: datetime
    has_media: bool = False
    opt_out_type: str = ""  # with Twilio's Advanced Opt-Out
    user_id: str = ""  # WhatsApp's user ID, which replaces the number once the sender has a username


class TwilioError(RecuerdaError):
    """`status` is the HTTP status, and `number` is Twilio's error code. Both are 0 if Twilio did not answer."""

    def __init__(self, message: str, status: int = 0, number: int = 0) -> None:
        super().__init__(message)
        self.status, self.number = status, number

    @property
    def is_final(self) -> bool:
        """Whether the error is about this message, recipient or trial account, so that retrying will not help."""
        return self.status == 400 or remedy_for(self.number) == ON_TRIAL

    @property
    def may_have_worked(self) -> bool:
        return not 400 <= self.status < 500


def remedy_for(number: int, *, is_owner: bool = True) -> str:
    if is_owner:
        return _REMEDIES.get(number, "The messaging log in Twilio's console has the details.")
    return _MEMBERS_REMEDIES.get(number, "Check your number, or ask the owner to look at Twilio's messaging log.")


def is_about_account(number: int) -> bool:
    """An unknown error counts as the recipient's, so that one member's number cannot make SMS look broken for all."""
    return number in _REMEDIES and number not in _MEMBERS_REMEDIES


class Account:
    """The Twilio account in the settings, with its numbers and what Recuerda remembers about it."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.numbers, self.state = settings, Numbers.of(settings), State(settings)
        can_sign = bool(settings.twilio_auth_token)
        self.can_send = can_sign and bool(settings.twilio_account_sid and self.numbers.assistants)
        self.has_webhook = can_sign and bool(settings.public_url)
        self.is_trial = False  # a trial drops replies in the webhook's response, and newer ones refuse REST too

    @property
    def trial_blocks_replies(self) -> bool:
        """True for a trial account until Twilio has accepted a text from it."""
        return self.is_trial and not self.state.get("trial can send")

    def detect_trial(self) -> None:
        with suppress(TwilioError), _translating_errors():  # polling reports an outage or a wrong token
            self.is_trial = str(self._client.api.accounts(self.settings.twilio_account_sid).fetch().type) == "Trial"

    def send(self, envelope: dict[str, str], body: str) -> str:
        """Sends a text and returns its SID."""
        public_url = self.settings.public_url
        callback = {"status_callback": f"{public_url}/sms/status"} if public_url else {}
        with _translating_errors():
            sent = self._client.messages.create(to=envelope["to"], from_=envelope["from"], body=body, **callback)
        if self.trial_blocks_replies:
            self.state.put("trial can send")
        return str(sent.sid)

    def received(self, recipient: str, since: datetime) -> list[Text]:
        """Returns the texts that `recipient` has received since a time, oldest first."""
        with _translating_errors():
            listed = self._client.messages.list(to=recipient, date_sent_after=since, page_size=200)
            texts = [_text(each) for each in reversed(listed) if each.direction == "inbound" and each.to == recipient]
            return sorted((text for text in texts if text.at >= since), key=lambda text: text.at)

    def lately_sent(self, envelope: dict[str, str]) -> list[Text]:
        with _translating_errors():
            listed = self._client.messages.list(to=envelope["to"], from_=envelope["from"], limit=20)
            return [_text(each) for each in listed if each.direction == "outbound-api"]

    def status_of(self, sid: str) -> tuple[str, int]:
        with _translating_errors():
            found = self._client.messages(sid).fetch()
            return str(found.status), int(found.error_code or 0)

    def webhook_of(self, number: str) -> str | None:
        """Returns the number's webhook URL, or None if the account has no such number."""
        with _translating_errors():
            found = self._client.incoming_phone_numbers.list(phone_number=number, limit=1)
            return str(found[0].sms_url or "") if found else None

    def set_webhook(self, number: str, url: str) -> None:
        with _translating_errors():
            for found in self._client.incoming_phone_numbers.list(phone_number=number, limit=1):
                found.update(sms_url=url, sms_method="POST")

    @cached_property
    def _client(self) -> Any:
        from twilio.http.http_client import TwilioHttpClient  # slow to import, and seldom needed
        from twilio.rest import Client

        logging.getLogger("twilio.http_client").setLevel(logging.WARNING)
        settings, transport = self.settings, TwilioHttpClient(timeout=TIMEOUT_SECONDS)
        client = Client(settings.twilio_account_sid, settings.twilio_auth_token, http_client=transport)
        client.api.base_url = settings.twilio_base_url
        return client


def _text(listed: Any) -> Text:
    at = listed.date_created or listed.date_sent
    return Text(listed.sid, listed.from_ or "", listed.to, listed.body or "", at, str(listed.num_media or 0) != "0")


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except TwilioException as error:
        # When listing fails, the SDK's exception holds only the raw response.
        response = error.args[-1] if error.args else None
        status = int(getattr(error, "status", 0) or getattr(response, "status_code", 0))
        number = getattr(error, "code", None) or {401: 20003, 404: 20404, 429: 20429}.get(status, status)
        raise TwilioError(f"Twilio gave error {number}. {remedy_for(number)}", status, number) from error
    except (OSError, ValueError, KeyError, TypeError) as error:  # the last three mean that the response is not Twilio's
        raise TwilioError(f"Twilio cannot be reached ({type(error).__name__}). Check the network.") from error
