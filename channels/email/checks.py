"""Round trips through the mail servers."""

import time
from dataclasses import replace

from channels.email import authentication, imap, smtp
from channels.email.oauth import Tokens
from channels.email.sender import is_from_owner
from channels.email.wire import parsed
from gateway.errors import RecuerdaError
from gateway.message import Details, Message
from gateway.settings import Settings

ARRIVAL_SECONDS = 60


def is_wanted(settings: Settings) -> bool:
    return bool(settings.imap_url or settings.smtp_url or settings.mail_password or settings.mail_oauth_refresh_token)


def probe(settings: Settings, tokens: Tokens) -> str:
    """It sends nothing."""
    if not settings.imap_url:
        if not settings.smtp_url:
            raise RecuerdaError("It is only partly set up. Set RECUERDA_IMAP_URL, or run `recuerda setup mail`.")
        found = "No mail is read, since RECUERDA_IMAP_URL is not set."
    else:
        with imap.connected(settings, tokens) as mailbox:
            server, can_idle = _server_vouching_for_owner(mailbox, settings), mailbox.can_idle
        if server and server != authentication.server_named(settings.mail_authserv):
            raise RecuerdaError(
                f"Your last mail was vouched for by {server[:80]!r}, so it was ignored. "
                "If that is the mailbox's provider, set RECUERDA_MAIL_AUTHSERV to it."
            )
        found = f"IMAP took the login{'' if can_idle else ', but has no IDLE, so it is polled'}."
    if not settings.smtp_url:
        return f"{found} No replies are sent, since RECUERDA_SMTP_URL is not set."
    with smtp.connected(settings, tokens):
        return f"{found} SMTP took the login."


def probe_round_trip(settings: Settings, tokens: Tokens) -> str:
    """The assistant writes to itself, and waits for the mail to come in."""
    note = Message("email", "Recuerda sent this to itself, to test its mailbox. You can delete it.")
    note = replace(note, subject="Recuerda's mailbox works", details=Details(envelope={"to": settings.mail_address}))
    mail, deadline = smtp.compose(note, settings.mail_address), time.monotonic() + ARRIVAL_SECONDS
    with imap.connected(settings, tokens) as mailbox:
        smtp.send(mail, settings, tokens)
        while not mailbox.uids(f"HEADER Message-ID {imap.quoted(mail['Message-ID'])}"):
            if time.monotonic() > deadline:
                raise RecuerdaError(
                    f"A mail to {settings.mail_address} was sent, but had not come in after {ARRIVAL_SECONDS} seconds. "
                    "Check the address, the spam folder, and the folder at the end of RECUERDA_IMAP_URL."
                )
            mailbox.wait_for_news(2, lambda: False)
    return f"A mail to {settings.mail_address} went out by SMTP and came in by IMAP."


def find_authserv(settings: Settings, tokens: Tokens) -> str:
    with imap.connected(settings, tokens) as mailbox:
        return _server_vouching_for_owner(mailbox, settings)


def _server_vouching_for_owner(mailbox: imap.Mailbox, settings: Settings) -> str:
    uids = sorted(uid for each in settings.owner_email for uid in mailbox.uids(f"FROM {imap.quoted(each)}"))
    mails = (parsed(mailbox.headers(uid), headers_only=True) for uid in uids[:-6:-1])
    return next(filter(None, (authentication.server_of(mail) for mail in mails if is_from_owner(mail, settings))), "")
