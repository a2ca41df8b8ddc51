"""Fetches the mail that is new since the last look, by UID, and leaves it unread."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from imap_tools import BaseMailBox, MailBox, MailBoxStartTls, MailBoxUnencrypted

from channels.email.servers import TIMEOUT_SECONDS, is_loopback, login_name, tls
from gateway.inputs import MOST_BYTES
from gateway.settings import Settings
from layers.files import KeyedLog


def fetch_new(settings: Settings, cursors: Path, take: Callable[[bytes], bool]) -> None:
    """`take` says whether the mail was the owner's. If it raises, that mail is fetched again next time."""
    url, log = urlsplit(settings.imap_url), KeyedLog(cursors)
    folder, key = unquote(url.path.lstrip("/")) or "INBOX", f"{login_name(settings)} {settings.imap_url}"
    log_in = BaseMailBox.login if settings.mail_password.isascii() else BaseMailBox.login_utf8
    with log_in(_connect(settings), login_name(settings), settings.mail_password, folder) as mailbox:
        status = mailbox.folder.status(folder, ["UIDVALIDITY", "UIDNEXT"])
        validity, cursor = status["UIDVALIDITY"], log.read().get(key)
        if cursor is None:  # mail from before the first connection is not ours to answer
            log.rewrite({key: {"validity": validity, "uid": status["UIDNEXT"] - 1}})
            return
        # When the server renumbers, take what is unread: Message-ID weeds out what was answered already.
        last, renumbered = cursor["uid"], cursor["validity"] != validity
        found = mailbox.uids("UNSEEN" if renumbered else f"UID {last + 1}:*")
        for uid in sorted(uid for uid in map(int, found) if renumbered or uid > last):
            if take(_download(mailbox, uid)):
                mailbox.client.uid("STORE", str(uid), "+FLAGS", r"(\Seen)")
            if not renumbered:
                log.rewrite({key: {"validity": validity, "uid": uid}})
        if renumbered:
            log.rewrite({key: {"validity": validity, "uid": status["UIDNEXT"] - 1}})


def _connect(settings: Settings) -> BaseMailBox:
    url = urlsplit(settings.imap_url)
    host = url.hostname or ""
    if url.scheme == "imaps":
        return MailBox(host, url.port or 993, TIMEOUT_SECONDS, ssl_context=tls())
    if is_loopback(host):
        return MailBoxUnencrypted(host, url.port or 143, TIMEOUT_SECONDS)
    return MailBoxStartTls(host, url.port or 143, TIMEOUT_SECONDS, ssl_context=tls())


def _download(mailbox: BaseMailBox, uid: int) -> bytes:
    """The raw bytes, up to just past the limit, so that an oversized mail is refused without being fetched whole."""
    status, parts = mailbox.client.uid("FETCH", str(uid), f"(BODY.PEEK[]<0.{MOST_BYTES + 1}>)")
    if status != "OK":
        raise OSError("the server could not hand over a message")
    return next((part[1] for part in parts if isinstance(part, tuple)), b"")
