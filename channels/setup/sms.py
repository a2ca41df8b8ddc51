"""Sets up texts: the account, the numbers, the webhook, and a text to the owner's phone."""

import time
from datetime import timedelta

import click

from channels.setup.interview import Interview
from channels.sms import checks
from channels.sms.account import Account, remedy_for
from gateway.base.errors import RecuerdaError
from gateway.base.phones import WHATSAPP, is_user_id
from layers.fact import now

DELIVERY_SECONDS = 20


def set_up(interview: Interview) -> None:
    interview.tell("The Account SID and the Auth Token are on the front page of Twilio's console.")
    interview.ask("twilio_account_sid", "Account SID")
    interview.ask("twilio_auth_token", "Auth Token", secret=True)
    interview.ask("twilio_phone_number", "The assistant's Twilio number")
    question = "Your numbers, with commas between; whatsapp: before one for WhatsApp"
    owners = interview.ask("owner_phone", question, optional=interview.has_members)
    if "whatsapp" in owners.lower():
        own = interview["twilio_phone_number"]
        interview.ask("twilio_whatsapp_number", "The assistant's WhatsApp number", own)
    interview.ask("public_url", "Public address; without one, texts are fetched every few seconds", optional=True)
    account = Account(interview.settings)
    account.received(account.numbers.assistants[0], now())  # fail on a wrong token before asking more
    if account.numbers.own_whatsapp:
        _offer_user_id(interview, account)
    account.detect_trial()
    if owners and click.confirm(f"  Send a test text to {account.numbers.owners[0]}?", default=True):
        interview.check("Sending", lambda: _send_test(account))
    if not account.numbers.own.startswith(WHATSAPP):  # last, because choosing "skip" cannot undo it
        _point_webhook(account)
    interview.check(
        "Asking Twilio", lambda: checks.probe(Account(interview.settings), has_members=interview.has_members)
    )


def _offer_user_id(interview: Interview, account: Account) -> None:
    texts = account.received(account.numbers.own_whatsapp, now() - timedelta(days=1))
    hidden = [each for each in texts if is_user_id(each.sender)]
    if hidden and not any(map(is_user_id, account.numbers.owners)):
        text = hidden[-1]
        which = f"of {text.at:%d %B at %H:%M %Z}" if interview.has_members else repr(text.body[:60])
        interview.tell(f"The message {which} came from a WhatsApp username, which hides the number.")
        if click.confirm(f"  Did you send it? If so, {text.sender} is added to your numbers"):
            interview.answers["owner_phone"] = f"{interview['owner_phone']}, {text.sender}"


def _point_webhook(account: Account) -> None:
    number, wanted = account.numbers.own, account.settings.public_url and f"{account.settings.public_url}/sms"
    present = account.webhook_of(number)
    if present is None or checks.is_same_webhook(present, wanted):
        return
    change = f"Point it at {wanted}" if wanted else "Clear it"
    if click.confirm(f"  The number's webhook is {present or 'not set'}. {change}?", default=not present):
        account.set_webhook(number, wanted)


def _send_test(account: Account) -> str:
    numbers = account.numbers
    sid = account.send(numbers.envelope_for(numbers.owners[0]), "Recuerda can text you. Send HELP for what to say.")
    for _ in range(DELIVERY_SECONDS):
        status, error = account.status_of(sid)
        if status in ("failed", "undelivered"):
            raise RecuerdaError(f"The text was not delivered (Twilio's error {error}). {remedy_for(error)}")
        if status in ("delivered", "read"):
            return "The text was delivered."
        time.sleep(1)
    return "Twilio took the text, but the carrier has not confirmed it. Look at your phone."
