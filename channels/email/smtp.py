"""Composes a threaded reply and sends it by SMTP."""

import smtplib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import urlsplit

from channels.email.account import TIMEOUT_SECONDS, Account, SignInError, is_loopback, login_name, remedy_for, tls
from channels.email.text import REPLY_PREFIX
from gateway.base.errors import RecuerdaError
from gateway.base.message import Message
from layers.fact import digest


class SendError(RecuerdaError):
    """`is_final` means that the server refused this mail permanently."""

    def __init__(self, message: str, is_final: bool = False) -> None:
        super().__init__(message)
        self.is_final = is_final

    @property
    def is_about_the_mail(self) -> bool:
        """Whether the server refused the recipient or the content, so that its answer may quote them."""
        return isinstance(self.__cause__, smtplib.SMTPRecipientsRefused | smtplib.SMTPDataError)


def compose(reply: Message, own_address: str) -> EmailMessage:
    envelope, mail = reply.details.envelope, EmailMessage()
    mail["From"], mail["To"] = f"Recuerda <{own_address}>", envelope["to"]
    mail["Reply-To"] = own_address  # a provider may rewrite a plus-address in From
    # A subject that still holds "=?" after decoding would be decoded a second time here.
    subject, is_reply = REPLY_PREFIX.sub("", reply.subject).replace("=?", "= ?"), "in_reply_to" in envelope
    mail["Subject"] = (f"Re: {subject}" if is_reply else subject).strip()
    mail["Date"] = format_datetime(reply.at)
    # The id is the same on a retry, so that the recipient's mailbox can drop the duplicate.
    mail["Message-ID"] = f"<recuerda.{digest(reply.id)}@{own_address.rpartition('@')[2]}>"
    for header, key in (("In-Reply-To", "in_reply_to"), ("References", "references")):
        if envelope.get(key):
            mail[header] = envelope[key]
    mail["Auto-Submitted"], mail["X-Auto-Response-Suppress"] = "auto-replied" if is_reply else "auto-generated", "All"
    mail.set_content(reply.text, cte="7bit" if reply.text.isascii() and len(reply.text) < 990 else "quoted-printable")
    return mail


def send(mail: EmailMessage, account: Account) -> None:
    # Long message ids must not be folded into encoded words, or the thread is lost.
    content = mail.as_bytes(policy=mail.policy.clone(linesep="\r\n", max_line_length=998))
    with connected(account) as server:
        server.sendmail(account.settings.mail_address, mail["To"].addresses[0].addr_spec, content)


@contextmanager
def connected(account: Account) -> Iterator[smtplib.SMTP]:
    try:
        with closing(_connect(account.settings.smtp_url)) as server:
            _log_in(server, account)
            yield server
    except SignInError as error:
        raise SendError(str(error)) from error
    except (OSError, UnicodeError) as error:
        account.discard_token()
        remedy = remedy_for(error, "RECUERDA_SMTP_URL", account.settings)
        raise SendError(f"Mail cannot be sent ({str(error)[:200]}). {remedy}", _is_final(error)) from error


def _connect(address: str) -> smtplib.SMTP:
    url = urlsplit(address)
    host = url.hostname or ""
    if url.scheme == "smtps":
        return smtplib.SMTP_SSL(host, url.port or 465, "localhost", timeout=TIMEOUT_SECONDS, context=tls())
    server = smtplib.SMTP(host, url.port or 587, "localhost", timeout=TIMEOUT_SECONDS)
    if not is_loopback(host):
        server.starttls(context=tls())
    return server


def _log_in(server: smtplib.SMTP, account: Account) -> None:
    server.ehlo()
    if not server.has_extn("auth"):
        return
    user, password = login_name(account.settings), account.settings.mail_password
    if account.uses_oauth:
        proof = account.xoauth2()
        server.auth("XOAUTH2", lambda challenge=None: "" if challenge else proof)  # a challenge is a refusal
    elif not (user + password).isascii():  # smtplib cannot encode it, and would quote it in its error
        code, reason = server.docmd("AUTH", "PLAIN " + b64encode(f"\0{user}\0{password}".encode()).decode())
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, reason)
    elif password:
        server.login(user, password)


def _is_final(error: Exception) -> bool:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 and code != 530 for code, _ in error.recipients.values())
    return isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
