"""Live checks of the mail servers, for `recuerda doctor` and `recuerda setup`."""

import time
from contextlib import suppress
from dataclasses import replace
from email.message import EmailMessage

from channels.email import imap, smtp
from channels.email.account import Account
from channels.email.authentication import UnprovenError
from channels.email.inbox import proven_copy
from channels.email.parsing import parsed
from channels.email.sender import sender_of, unwanted
from channels.email.verdicts import likely_provider
from gateway.base.errors import RecuerdaError, TooLongError
from gateway.base.message import Details, Message
from gateway.base.settings import Settings

ARRIVAL_SECONDS, MOST_SEARCHED = 60, 20


def is_wanted(settings: Settings) -> bool:
    return bool(settings.imap_url or settings.smtp_url or settings.mail_password or settings.mail_oauth_refresh_token)


def probe(account: Account) -> str:
    """Checks the logins and the owner's latest mails, and sends nothing. One may be forged, so one pass is enough."""
    found = probe_logins(account)
    if not account.settings.imap_url:
        return found
    proof = probe_acceptance(account, among=3)
    return f"{found} {proof or 'No mail from you is there yet to try.'}"


def probe_logins(account: Account) -> str:
    settings = account.settings
    if not settings.imap_url:
        if not settings.smtp_url:
            raise RecuerdaError("It is only partly set up. Set RECUERDA_IMAP_URL, or run `recuerda setup mail`.")
        found = "No mail is read, since RECUERDA_IMAP_URL is not set."
    else:
        with imap.connected(account) as mailbox:
            found = f"IMAP took the login{'' if mailbox.can_idle else ', but has no IDLE, so it is polled'}."
    if not settings.smtp_url:
        return f"{found} No replies are sent, since RECUERDA_SMTP_URL is not set."
    with smtp.connected(account):
        return f"{found} SMTP took the login."


def probe_round_trip(account: Account) -> str:
    """Sends a mail to the assistant's own address and waits for it to arrive."""
    settings = account.settings
    note = Message("email", "Recuerda sent this to itself, to test its mailbox. You can delete it.")
    note = replace(note, subject="Recuerda's mailbox works", details=Details(envelope={"to": settings.mail_address}))
    mail, deadline = smtp.compose(note, settings.mail_address), time.monotonic() + ARRIVAL_SECONDS
    with imap.connected(account) as mailbox:
        smtp.send(mail, account)
        while not mailbox.uids(f"HEADER Message-ID {imap.quoted(mail['Message-ID'])}"):
            if time.monotonic() > deadline:
                raise RecuerdaError(
                    f"A mail to {settings.mail_address} was sent, but had not come in after {ARRIVAL_SECONDS} seconds. "
                    "Check the address, the spam folder, and the folder at the end of RECUERDA_IMAP_URL."
                )
            mailbox.wait_for_news(2, lambda: False)
    return f"A mail to {settings.mail_address} went out by SMTP and came in by IMAP."


def probe_acceptance(account: Account, among: int = 1) -> str | None:
    """Authenticates the latest mails from each of the owner's addresses. Returns None if there are none."""
    settings = account.settings
    with imap.connected(account) as mailbox:
        latest = {owner: [*_mail_from(owner, mailbox, settings)][:among] for owner in settings.owner_email}
        for owner, uids in latest.items():
            refusals = [_refusal(mailbox, uid, settings) for uid in uids]
            if refusals and all(refusals):
                raise UnprovenError(f"The last mail from {owner} is refused. {refusals[0]}")
    tried, untried = (", ".join(each for each in latest if bool(latest[each]) == has) for has in (True, False))
    remark = f" There is none from {untried} to try." if untried else ""
    return f"Mail from {tried} is accepted.{remark}" if tried else None


def find_authserv(account: Account) -> str:
    """Infers RECUERDA_MAIL_AUTHSERV from the owner's latest mail."""
    settings = account.settings
    with imap.connected(account) as mailbox:
        mails = {
            uid: mail for each in settings.owner_email for uid, mail in _mail_from(each, mailbox, settings).items()
        }
    return likely_provider(mails[max(mails)]) if mails else ""


def _mail_from(owner: str, mailbox: imap.Mailbox, settings: Settings) -> dict[int, EmailMessage]:
    """Returns the headers of the owner's mails to the assistant, by UID, newest first."""
    mails = {}
    for uid in mailbox.uids(f"FROM {imap.quoted(owner)}")[: -MOST_SEARCHED - 1 : -1]:
        with suppress(TooLongError):
            mail = parsed(mailbox.headers(uid), headers_only=True)
            if sender_of(mail) == owner.lower() and not unwanted(mail, settings):
                mails[uid] = mail
    return mails


def _refusal(mailbox: imap.Mailbox, uid: int, settings: Settings) -> str | None:
    try:
        proven_copy(mailbox, uid, settings)
    except UnprovenError as error:
        return str(error)
    except imap.UnfetchableError:
        return "The server would not hand it over. Send another."
    return None
