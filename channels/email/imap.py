"""One IMAP connection. Fetching a mail does not mark it as read."""

import imaplib
import re
import select
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import unquote, urlsplit

from imap_tools import BaseMailBox, MailBox, MailBoxStartTls, MailBoxUnencrypted
from imap_tools.errors import ImapToolsError, MailboxFolderSelectError, MailboxTaggedResponseError

from channels.email.account import TIMEOUT_SECONDS, Account, is_loopback, login_name, remedy_for, tls
from channels.email.parsing import MOST_HEADER_BYTES
from gateway.base.errors import RecuerdaError
from gateway.base.inputs import MOST_BYTES

LONGEST_IDLE_SECONDS = 240  # routers drop a quiet connection long before a server would

_IDENTIFYING_HEADERS = "HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT)"


class MailboxError(RecuerdaError):
    """The connection, the login or the folder failed."""


class UnfetchableError(Exception):
    """The server is up, but refused to return this message."""


class Mailbox:
    """The selected folder of a connection that is logged in."""

    def __init__(self, box: BaseMailBox, folder: str) -> None:
        self._box, self._client, self._folder = box, box.client, folder
        self.can_idle = b"IDLE" in (self._client.capability()[1][-1] or b"").upper().split()
        self.validity = self._select()

    def uids(self, criteria: str) -> list[int]:
        self._client.untagged_responses.pop("EXISTS", None)
        return sorted(map(int, self._box.uids(criteria, charset=None)))

    def headers(self, uid: int) -> bytes:
        """Fetches just enough over the limit for the parser to tell that the headers are too long."""
        return self._fetch(uid, f"BODY.PEEK[HEADER]<0.{MOST_HEADER_BYTES + 4}>")

    def download(self, uid: int) -> bytes:
        """Fetches at most one byte over the limit, so that an oversized mail is refused without a full download."""
        return self._fetch(uid, f"BODY.PEEK[]<0.{MOST_BYTES + 1}>")

    def identifying_headers(self, uids: Sequence[int]) -> Iterator[bytes]:
        for start in range(0, len(uids), 500):
            _, parts = self._client.uid(
                "FETCH", ",".join(map(str, uids[start : start + 500])), f"(BODY.PEEK[{_IDENTIFYING_HEADERS}])"
            )
            yield from (part[1] for part in parts if isinstance(part, tuple))

    def mark_read(self, uid: int) -> None:
        self._client.uid("STORE", str(uid), "+FLAGS", r"(\Seen)")

    def sent_copy(self, message_id: str) -> bytes | None:
        folders = self._box.folder.list()
        sent = [each for each in folders if "\\sent" in map(str.lower, each.flags)]
        sent = sent or [each for each in folders if re.fullmatch(r"(?i)(inbox.)?sent( items| messages)?", each.name)]
        if not sent:
            return None
        self._box.folder.set(sent[0].name, readonly=True)
        try:
            found = self.uids(f"HEADER Message-ID {quoted(message_id)}")
            return self.download(found[0]) if found else None
        finally:
            if self._select() != self.validity:
                raise imaplib.IMAP4.abort("the mailbox was renumbered")

    def wait_for_news(self, seconds: float, should_stop: Callable[[], bool]) -> None:
        self._client.noop()
        if "EXISTS" in self._client.untagged_responses:  # mail arrived while we were busy
            return
        self._client.untagged_responses.clear()  # otherwise they accumulate for as long as the connection lasts
        deadline = time.monotonic() + min(seconds, LONGEST_IDLE_SECONDS)
        with suppress(MailboxTaggedResponseError):  # an update arrived before the server confirmed IDLE
            if self.can_idle:
                self._box.idle.start()  # type: ignore[no-untyped-call]
            while not should_stop() and (left := deadline - time.monotonic()) > 0:
                if select.select([self._client.sock], [], [], min(left, 0.5))[0]:
                    break
        if self.can_idle:
            self._box.idle.stop()  # type: ignore[no-untyped-call]

    def _select(self) -> int:
        self._box.folder.set(self._folder)
        return int(self._client.response("UIDVALIDITY")[1][-1] or 0)

    def _fetch(self, uid: int, what: str) -> bytes:
        """Returns empty bytes if the message no longer exists."""
        status, parts = self._client.uid("FETCH", str(uid), f"({what})")
        if status != "OK":
            raise UnfetchableError
        return next((part[1] for part in parts if isinstance(part, tuple)), b"")


def quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", re.sub(r"[^ -~]", "", text)) + '"'


@contextmanager
def connected(account: Account) -> Iterator[Mailbox]:
    settings = account.settings
    folder = unquote(urlsplit(settings.imap_url).path.lstrip("/")) or "INBOX"
    try:
        box = _connect(settings.imap_url)
        try:
            _log_in(box, account)
            yield Mailbox(box, folder)
            box.client.logout()
        finally:
            with suppress(OSError):
                box.client.shutdown()
    except MailboxFolderSelectError as error:
        raise MailboxError(f"The mailbox has no folder {folder}. Correct the end of RECUERDA_IMAP_URL.") from error
    except (ImapToolsError, imaplib.IMAP4.error, OSError, UnicodeError) as error:
        account.discard_token()
        said = getattr(error, "command_result", [None, [error]])[1][0]
        cause = said.decode(errors="replace") if isinstance(said, bytes) else str(error)
        remedy = remedy_for(error, "RECUERDA_IMAP_URL", settings)
        raise MailboxError(f"The mailbox cannot be read ({cause[:200]}). {remedy}") from error


def _connect(address: str) -> BaseMailBox:
    url = urlsplit(address)
    host = url.hostname or ""
    if url.scheme == "imaps":
        return MailBox(host, url.port or 993, TIMEOUT_SECONDS, ssl_context=tls())
    if is_loopback(host):
        return MailBoxUnencrypted(host, url.port or 143, TIMEOUT_SECONDS)
    return MailBoxStartTls(host, url.port or 143, TIMEOUT_SECONDS, ssl_context=tls())


def _log_in(box: BaseMailBox, account: Account) -> None:
    user, password = login_name(account.settings), account.settings.mail_password
    if account.uses_oauth:
        # A refusal comes as a second challenge, which needs an empty response.
        answers = iter([account.xoauth2().encode()])
        box.client.authenticate("XOAUTH2", lambda _: next(answers, b""))
    elif (user + password).isascii():
        box.login(user, password, None)
    else:
        box.login_utf8(user, password, None)
