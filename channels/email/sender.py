"""Decides whether a mail really comes from the owner, in person."""

import re
from email.message import EmailMessage
from email.utils import getaddresses

import authres

from gateway.settings import Settings

_AUTOMATIC_HEADERS = ("List-Id", "List-Unsubscribe", "X-Autoreply", "X-Autorespond")
_AUTOMATIC_SUBJECT = re.compile(
    r"(?:auto(?:matic)?[ -]?reply|out of (?:the )?office|respuesta autom[aá]tica|fuera de la oficina)\s*(?::|$)", re.I
)
_DOMAIN_PROPERTIES = {"dmarc": ("from",), "dkim": ("d", "i"), "spf": ("mailfrom",)}


def raw_headers(mail: EmailMessage, name: str) -> list[str]:
    """Unfolded but not decoded: an encoded word could spell out anything."""
    return [" ".join(str(value).split()) for key, value in mail.raw_items() if key.lower() == name.lower()]


def sender_of(mail: EmailMessage) -> str:
    addresses = getaddresses(raw_headers(mail, "From"))
    return addresses[0][1].lower() if len(addresses) == 1 else ""


def refusal(mail: EmailMessage, settings: Settings) -> str | None:
    """Why the mail must be ignored, or None."""
    if not (settings.owner_email and settings.mail_authserv):
        return "Mail is off. Set RECUERDA_OWNER_EMAIL and RECUERDA_MAIL_AUTHSERV."
    sender = sender_of(mail)
    if _is_automatic(mail):
        return "It was sent automatically (an auto-reply, a list, a bounce or our own reply)."
    if sender not in map(str.lower, settings.owner_email):
        return "Its From is not a single address in RECUERDA_OWNER_EMAIL."
    return _unproven(raw_headers(mail, "Authentication-Results"), settings.mail_authserv, sender.rpartition("@")[2])


def _is_automatic(mail: EmailMessage) -> bool:
    def header(name: str) -> str:
        return next(iter(raw_headers(mail, name)), "").lower()

    return (
        re.split(r"[ ;(]", header("Auto-Submitted"))[0] not in ("", "no")
        or header("Return-Path") == "<>"
        or header("Precedence") in ("bulk", "list", "junk", "auto_reply")
        or header("Message-ID").startswith("<recuerda.")
        or any(map(header, _AUTOMATIC_HEADERS))
        or mail.get_content_type() == "multipart/report"
        or bool(_AUTOMATIC_SUBJECT.match(str(mail.get("Subject", ""))))
    )


def _unproven(headers: list[str], authserv: str, domain: str) -> str | None:
    """Only the topmost header is our own server's; the sender could have written any below it."""
    if not headers:
        return "It has no Authentication-Results header, so the sender is unproven."
    try:
        verdicts = authres.AuthenticationResultsHeader.parse_value(headers[0].rstrip("; "))
    except (authres.AuthResError, RecursionError):
        return "Its topmost Authentication-Results header cannot be read."
    if verdicts.authserv_id.lower() != authserv.lower():
        return "Its topmost Authentication-Results header is not from RECUERDA_MAIL_AUTHSERV."
    passed = set()
    for verdict in verdicts.results:
        method, result = getattr(verdict, "method", "").lower(), getattr(verdict, "result", "").lower()
        if (method, result) == ("dmarc", "fail"):
            return "It failed DMARC."
        if result == "pass":
            named = (
                each.value for each in verdict.properties if each.name.lower() in _DOMAIN_PROPERTIES.get(method, ())
            )
            passed |= {value.lower().rpartition("@")[2] for value in named}
    return None if domain in passed else "No DMARC, DKIM or SPF pass vouches for the domain in From."
