"""Decides whether a mail is for the assistant and really comes from the owner, in person."""

import re
from email.message import EmailMessage

from channels.email.authentication import came_from_outside, unproven
from channels.email.servers import shares_mailbox
from channels.email.text import subject_of
from channels.email.wire import addresses, raw_headers
from gateway.settings import Settings

_AUTOMATIC_HEADERS = ("List-Id", "List-Unsubscribe", "List-Post", "X-Autoreply", "X-Autorespond", "X-Failed-Recipients")
_AUTOMATIC_SUBJECT = re.compile(
    r"(?:auto(?:matic)?[ -]?(?:reply|response)|out of (?:the )?office(?: auto-?reply)?|undeliverable"
    r"|no se puede entregar|respuesta autom[aá]tica|autorrespuesta|fuera de la oficina)\s*(?::|$)",
    re.IGNORECASE,
)
_RECIPIENTS = ("To", "Cc", "Bcc", "Delivered-To", "X-Delivered-To", "X-Original-To", "Envelope-To")


def sender_of(mail: EmailMessage) -> str:
    senders = addresses(mail, "From")
    return senders[0] if len(senders) == 1 else ""


def is_from_owner(mail: EmailMessage, settings: Settings) -> bool:
    """As far as it says itself."""
    return sender_of(mail) in map(str.lower, settings.owner_email)


def refusal(mail: EmailMessage, settings: Settings, *, is_sent_copy: bool = False) -> str | None:
    """Why the mail must be ignored, or None."""
    if reason := unwanted(mail, settings):
        return reason
    if is_sent_copy and not came_from_outside(mail):
        return None
    return unproven(mail, settings.mail_authserv, sender_of(mail).rpartition("@")[2])


def unwanted(mail: EmailMessage, settings: Settings) -> str | None:
    """Why it would be ignored even if its sender were proven."""
    if not (settings.owner_email and settings.mail_authserv):
        return "Mail is off. Set RECUERDA_OWNER_EMAIL and RECUERDA_MAIL_AUTHSERV."
    if _is_automatic(mail):
        return "It was sent automatically (an auto-reply, a list, a bounce or our own reply)."
    if not is_from_owner(mail, settings):
        return "Its From is not a single address in RECUERDA_OWNER_EMAIL."
    if shares_mailbox(settings) and settings.mail_address.lower() not in addresses(mail, *_RECIPIENTS):
        return "It is not addressed to RECUERDA_MAIL_ADDRESS."
    return None


def _is_automatic(mail: EmailMessage) -> bool:
    def header(name: str) -> str:
        return next(iter(raw_headers(mail, name)), "").lower()

    return (
        re.split(r"[ ;(]", header("Auto-Submitted"))[0] not in ("", "no")
        or header("Return-Path").replace(" ", "") == "<>"
        or bool(re.match(r"<?(?:mailer-daemon|postmaster)\b", header("Return-Path")))
        or header("Precedence") in ("bulk", "list", "junk", "auto_reply")
        or header("Message-ID").startswith("<recuerda.")
        or any(map(header, _AUTOMATIC_HEADERS))
        or header("Content-Type").startswith("multipart/report")
        or bool(_AUTOMATIC_SUBJECT.match(subject_of(mail)))
    )
