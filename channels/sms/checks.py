"""Live checks of the Twilio account and the public URL. None of them sends a text."""

from urllib.parse import urldefrag

import httpx2
from twilio.request_validator import RequestValidator

from channels.sms.account import ON_TRIAL, TIMEOUT_SECONDS, Account
from gateway.base.errors import RecuerdaError
from gateway.base.phones import WHATSAPP
from gateway.base.settings import Settings, environment_name
from layers.fact import now

_NEEDED = ("owner_phone", "twilio_auth_token", "twilio_account_sid", "twilio_phone_number")


def is_wanted(settings: Settings) -> bool:
    return any(getattr(settings, name) for name in _NEEDED)


def probe(account: Account, *, has_members: bool = False) -> str:
    """With `has_members`, some member has a number, so the owner needs none."""
    settings, numbers = account.settings, account.numbers
    needed = _NEEDED[1:] if has_members else _NEEDED
    missing = " and ".join(environment_name(name) for name in needed if not getattr(settings, name))
    if not ((account.can_send or account.has_webhook) and (numbers.owners or has_members)):
        raise RecuerdaError(f"It is only partly set up. Set {missing}, or run `recuerda setup sms`.")
    owners = ", ".join([*numbers.owners, *["the members"] * has_members])
    if not account.can_send:
        return (
            f"It answers {owners} by webhook, unless the Twilio account is a trial. "
            f"For reminders, slow replies and missed texts, set {missing}."
        )
    account.received(numbers.assistants[0], now())
    account.detect_trial()
    if account.trial_blocks_replies:
        raise RecuerdaError(ON_TRIAL)
    if numbers.own and not numbers.own.startswith(WHATSAPP):
        webhook, wanted = account.webhook_of(numbers.own), f"{settings.public_url}/sms"
        if webhook is None:
            raise RecuerdaError(f"The Twilio account has no number {numbers.own}. Check TWILIO_PHONE_NUMBER.")
        if settings.public_url and not is_same_webhook(webhook, wanted):
            raise RecuerdaError(f"The number's webhook is not {wanted}. Set it in Twilio, or run `recuerda setup sms`.")
        if webhook and not settings.public_url:
            raise RecuerdaError(
                f"Twilio also posts your texts to {webhook}. Clear the number's webhook, or run `recuerda setup sms`."
            )
    return f"Twilio took the credentials. It answers {owners}, by {'webhook' if settings.public_url else 'polling'}."


def is_same_webhook(present: str, wanted: str) -> bool:
    """The owner may have added a query, or a fragment that tunes Twilio's retries."""
    return urldefrag(present).url.partition("?")[0] == wanted


def probe_webhook(settings: Settings) -> str:
    """Posts a signed request as Twilio would. Its sender is unknown, so it reaches the channel and changes nothing."""
    url, form = f"{settings.public_url}/sms", {"MessageSid": "SMcheck", "From": "nobody"}
    signature = RequestValidator(settings.twilio_auth_token).compute_signature(url, form)
    try:
        answer = httpx2.post(url, data=form, headers={"X-Twilio-Signature": signature}, timeout=TIMEOUT_SECONDS)
    except httpx2.HTTPError as error:
        raise RecuerdaError(f"{url} cannot be reached ({error}). Start the tunnel, or check the URL.") from error
    if answer.status_code != 200 or "<Response" not in answer.text:
        raise RecuerdaError(
            f"{url} answered {answer.status_code}, and not as this server does. "
            "Point the tunnel or proxy at this server, with no login in front of /sms."
        )
    return f"A signed request to {url} reached the server."
