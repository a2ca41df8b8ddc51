"""Tells whether a mail is addressed to the assistant, who claims to have sent it, and whether it is automatic."""

import re
from email.errors import MisplacedEnvelopeHeaderDefect
from email.message import EmailMessage
from functools import partial

from channels.email.account import shares_mailbox
from channels.email.parsing import addresses, raw_headers, subject_of, thread_of
from gateway.base.settings import Settings
from layers.words import fold

AUTOMATIC = "It was sent automatically (an auto-reply, a list, a bounce or our own reply)."

_LIST_HEADERS = ("List-Id", "List-Unsubscribe", "List-Post")
_AUTOMATIC_HEADERS = ("X-Autoreply", "X-Autorespond", "X-Failed-Recipients", "X-MS-Exchange-Generated-Message-Source")
_AUTOMATIC_SUBJECT = re.compile(
    r"(?:(?:out of (?:the )?office )?auto(?:matic|mated)?[ -]?(?:reply|response)|undeliverable"
    r"|no se puede entregar|respuesta automatica|autorrespuesta)\s*(?::|$)"
)
# A person writes these too, so they count only together with another sign.
_AWAY_SUBJECT = re.compile(
    r"(?:out of (?:the )?office|ooo|away|on (?:vacation|holiday|leave)|fuera de (?:la )?oficina|ausente|de vacaciones)"
    r"\b(?P<is_label> ?(?::|re:|$))?"
)
_THANKS_ANYONE = re.compile(
    r"thanks?(?: you)? for your (?:e-?mail|message)|gracias por [st]u (?:correo|mensaje|e-?mail)"
)
_AWAY_PHRASES = re.compile(
    r"(?P<access>(?:limited|no) access to|acceso limitado|sin acceso a)|(?P<urgent>urgen|immediate assistance)"
    r"|(?P<promise>get back to you|(?:respond|reply) (?:to you|(?:up)?on|when|as soon)|respondere|contestare)"
)
_SAYS_IT_IS_AUTOMATIC = re.compile(
    r"^\W*(?:this is an auto\w*[ -]?(?:generated )?(?:reply|response|message|e-?mail)"
    r"|est[ae] es una? (?:respuesta|mensaje|correo) automatic[ao])",
    re.MULTILINE,
)
_RECIPIENTS = ("To", "Cc", "Bcc", "Delivered-To", "X-Delivered-To", "X-Original-To", "Envelope-To")


def sender_of(mail: EmailMessage) -> str:
    """Returns the From address, or an empty string if there may be several.

    Python's parser skips a line that starts with "From :", which a provider may have read as the sender.
    """
    is_hidden = any(isinstance(each, MisplacedEnvelopeHeaderDefect) for each in mail.defects)
    is_hidden |= bool(re.match(r"From\s+:", mail.get_unixfrom() or ""))
    senders = addresses(mail, "From")
    return senders[0] if len(senders) == len(raw_headers(mail, "From")) == 1 and not is_hidden else ""


def is_from_owner(mail: EmailMessage, settings: Settings) -> bool:
    """Whether From names the owner. This does not authenticate it."""
    return sender_of(mail) in map(str.lower, settings.owner_email)


def unwanted(mail: EmailMessage, settings: Settings) -> str | None:
    """Returns why the mail would be ignored even if its sender were a member and authenticated, or None."""
    if is_auto_reply(mail) or _is_list_mail(mail):
        return AUTOMATIC
    if shares_mailbox(settings) and settings.mail_address.lower() not in addresses(mail, *_RECIPIENTS):
        return "It is not addressed to RECUERDA_MAIL_ADDRESS."
    return None


def reads_as_auto_reply(mail: EmailMessage, text: str) -> bool:
    """Detects an auto-reply by its wording. The owner's own note about being away does not count."""
    opening = fold(text[:1000])
    phrases = {found.lastgroup for found in _AWAY_PHRASES.finditer(opening)}
    is_away = _AWAY_SUBJECT.match(fold(subject_of(mail))) and (_THANKS_ANYONE.search(opening) or len(phrases) > 1)
    return bool(is_away or _SAYS_IT_IS_AUTOMATIC.search(opening))


def is_auto_reply(mail: EmailMessage) -> bool:
    """Detects an auto-reply by its headers. Bounces and our own replies count too."""
    subject, header = fold(subject_of(mail)), partial(_header, mail)
    away = _AWAY_SUBJECT.match(subject)
    is_triggered = thread_of(mail) or re.search(r"\bre:", subject) or header("X-Auto-Response-Suppress") == "all"
    return (
        re.split(r"[ ;(]", header("Auto-Submitted"))[0] not in ("", "no")
        or header("Return-Path").replace(" ", "") == "<>"
        or bool(re.match(r"<?(?:mailer-daemon|postmaster)\b", header("Return-Path")))
        or header("Precedence") == "auto_reply"
        or header("Message-ID").startswith("<recuerda.")
        or any(map(header, _AUTOMATIC_HEADERS))
        or header("Content-Type").startswith("multipart/report")
        or bool(_AUTOMATIC_SUBJECT.match(subject) or (is_triggered and away and away["is_label"] is not None))
    )


def _is_list_mail(mail: EmailMessage) -> bool:
    return _header(mail, "Precedence") in ("bulk", "list", "junk") or any(_header(mail, name) for name in _LIST_HEADERS)


def _header(mail: EmailMessage, name: str) -> str:
    return next(iter(raw_headers(mail, name)), "").lower()
