"""Writes a threaded reply and hands it to the mail server."""

import smtplib
from contextlib import closing
from email.message import EmailMessage
from email.utils import format_datetime
from urllib.parse import urlsplit

from channels.email.servers import TIMEOUT_SECONDS, is_loopback, login_name, tls
from channels.email.text import REPLY_PREFIX
from gateway.message import Message
from gateway.settings import Settings
from layers.fact import digest


def compose(reply: Message, own_address: str) -> EmailMessage:
    envelope, mail = reply.details.envelope, EmailMessage()
    mail["From"], mail["To"] = f"Recuerda <{own_address}>", envelope["to"]
    # A subject that still holds "=?" after decoding would be decoded a second time here.
    subject, is_reply = REPLY_PREFIX.sub("", reply.subject).replace("=?", "= ?"), "in_reply_to" in envelope
    mail["Subject"] = f"{'Re: ' * is_reply}{subject}".strip()
    mail["Date"] = format_datetime(reply.at)
    # The same on a retry, so that a mailbox can drop the second copy.
    mail["Message-ID"] = f"<recuerda.{digest(reply.id)}@{own_address.rpartition('@')[2]}>"
    for header, key in (("In-Reply-To", "in_reply_to"), ("References", "references")):
        if envelope.get(key):
            mail[header] = envelope[key]
    mail["Auto-Submitted"], mail["X-Auto-Response-Suppress"] = "auto-replied" if is_reply else "auto-generated", "All"
    mail.set_content(reply.text, cte="7bit" if reply.text.isascii() and len(reply.text) < 990 else "quoted-printable")
    return mail


def send(mail: EmailMessage, settings: Settings) -> None:
    url = urlsplit(settings.smtp_url)
    host = url.hostname or ""
    server: smtplib.SMTP
    if url.scheme == "smtps":
        server = smtplib.SMTP_SSL(host, url.port or 465, "localhost", timeout=TIMEOUT_SECONDS, context=tls())
    else:
        server = smtplib.SMTP(host, url.port or 587, "localhost", timeout=TIMEOUT_SECONDS)
    with closing(server):
        if url.scheme == "smtp" and not is_loopback(host):
            server.starttls(context=tls())
        server.ehlo()
        if settings.mail_password and server.has_extn("auth"):
            server.login(login_name(settings), settings.mail_password)
        # Long message ids must not be folded into encoded words, or the thread is lost.
        content = mail.as_bytes(policy=mail.policy.clone(linesep="\r\n", max_line_length=998))
        server.sendmail(settings.mail_address, mail["To"].addresses[0].addr_spec, content)
