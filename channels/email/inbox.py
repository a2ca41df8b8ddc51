"""Fetches each new mail once, even if the server renumbers the mailbox."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from email.message import EmailMessage

from channels.addresses import AddressBook
from channels.email import sender
from channels.email.account import login_name, shares_mailbox
from channels.email.authentication import DnsError, UnprovenError, prove_sender
from channels.email.imap import Mailbox, UnfetchableError, quoted
from channels.email.parsing import message_ids, parsed, raw_headers
from channels.email.verdicts import came_from_outside
from gateway.base.backoff import Backoff
from gateway.base.errors import StorageError, TooLongError
from gateway.base.home import Home
from gateway.base.settings import Settings
from layers.fact import digest
from layers.keyed_log import KeyedLog

log = logging.getLogger(__name__)

MOST_TRIES, RETRY_SECONDS = 10, 2.0  # the delay doubles, so the tries span under half an hour
DNS_RETRY_SECONDS = 60

Take = Callable[[bytes], str | None]  # handles an authenticated mail; returns why it was refused, or None


@dataclass
class _Cursor:
    validity: int
    uid: int
    owners: list[str]  # everyone's addresses
    tries: dict[str, int] = field(default_factory=dict)  # by UID, for unfinished mail at or below the cursor


def proven_copy(mailbox: Mailbox, uid: int, settings: Settings) -> bytes:
    """Downloads a mail and authenticates its sender.

    Mail that the owner sends to their own mailbox has no verdict. Its copy in the sent folder is used instead, since
    only the owner can put one there. For that reason it proves nothing about another member.
    """
    raw = mailbox.download(uid)
    try:
        prove_sender(raw, settings)
    except (UnprovenError, DnsError):
        own_id = message_ids(claimed := parsed(raw, headers_only=True), "Message-ID")[:1]
        may_have_copy = own_id and shares_mailbox(settings) and sender.is_from_owner(claimed, settings)
        if not (copy := mailbox.sent_copy(own_id[0]) if may_have_copy else None):
            raise
        if came_from_outside(sent := parsed(copy, headers_only=True)) or not sender.is_from_owner(sent, settings):
            raise
        return copy
    return raw


class Inbox:
    """Tracks progress with a UID cursor, and with a digest of each member's mail, which survives renumbering."""

    def __init__(self, settings: Settings, book: AddressBook, take: Take) -> None:
        self._book = book
        self._settings, self._take, folder = settings, take, Home(settings.home).sync
        self._cursors, self._known = KeyedLog(folder / "mail.jsonl"), KeyedLog(folder / "mail-known.jsonl")
        self._key = f"{login_name(settings)} {settings.imap_url}"
        self._backoffs: dict[int, Backoff] = {}  # by UID
        self.last_refusals: dict[str, str | None] = {}  # by member; why the latest mail in their name was refused

    @property
    def problem(self) -> str | None:
        return next((each.problem for each in [*self._backoffs.values()] if each.problem), None)

    def fetch_new(self, mailbox: Mailbox) -> None:
        cursor = self._cursor_in(mailbox)
        # "n:*" matches the newest message even when its UID is below n.
        new = [uid for uid in mailbox.uids(f"UID {cursor.uid + 1}:*") if uid > cursor.uid]
        waiting = {uid: cursor.tries.get(str(uid), 0) for uid in (*map(int, cursor.tries), *new)}
        self._backoffs = {uid: self._backoffs.get(uid) or Backoff(DNS_RETRY_SECONDS) for uid in waiting}
        # A mail that failed before comes last, so that it cannot block the rest, even by breaking the connection.
        for uid, tries in sorted(waiting.items(), key=lambda each: (each[1], each[0])):
            if tries and not self._backoffs[uid].due:
                continue
            cursor.uid, cursor.tries[str(uid)] = max(cursor.uid, uid), tries + 1
            self._save(cursor)  # first, so that a try that kills the process counts
            try:
                if self._is_finished(mailbox, uid, tries):
                    del cursor.tries[str(uid)], self._backoffs[uid]
                else:
                    self._backoffs[uid].failed(at_least=RETRY_SECONDS * 2**tries)
            except StorageError:
                cursor.tries[str(uid)] = tries  # not the mail's fault, so this try is not counted
                raise
            except DnsError as error:
                cursor.tries[str(uid)] = max(tries, 1)  # a DNS outage never uses up the tries
                problem = f"{error} The mail waits, and is tried again every minute."
                self._backoffs[uid].failed(problem, at_least=DNS_RETRY_SECONDS)
            finally:
                self._save(cursor)

    def _is_finished(self, mailbox: Mailbox, uid: int, tries: int) -> bool:
        """Tries a mail once more. Returns True if it was handled or is given up."""
        if tries >= MOST_TRIES:
            log.warning("The mail with UID %s could not be fetched or proven. It stays unread.", uid)
            return True
        try:
            return self._handle(mailbox, uid)
        except UnfetchableError:
            return False
        except TooLongError as error:  # its headers, so not even its sender is known
            log.warning("A mail was ignored. %s", error)
            return True

    def _handle(self, mailbox: Mailbox, uid: int) -> bool:
        """Handles one mail, and returns False if it needs a retry. For other senders only the headers are fetched."""
        headers = parsed(mailbox.headers(uid), headers_only=True)
        member = self._book.holder(sender.sender_of(headers))
        if not member or self._fingerprint(headers) in self._known.read():
            return True
        if refusal := sender.unwanted(headers, self._settings):
            log.info("A mail was ignored. %s", refusal)
        else:
            raw = None
            try:
                refusal = self._take(raw := proven_copy(mailbox, uid, self._settings))
            except TooLongError as error:
                refusal = str(error)
            except UnprovenError as error:
                if member.is_owner and shares_mailbox(self._settings) and not came_from_outside(headers):
                    return False  # the sent-folder copy may appear a little later
                refusal = str(error)
            problem = refusal and f"One mail with your address in From was ignored. {refusal}"
            # A member's Status shows it as a failure, which an auto-reply or a repeat is not.
            self.last_refusals[member.id] = problem if member.is_owner or raw is None else None
            if problem:
                log.warning("%s", problem if member.is_owner else "A member's mail was ignored.")
        self._known.add({self._fingerprint(headers): {}})
        if not refusal:
            mailbox.mark_read(uid)
        return True

    def _cursor_in(self, mailbox: Mailbox) -> _Cursor:
        saved, owners = self._cursors.read().get(self._key), self._book.all()
        is_renumbered = not saved or saved["validity"] != mailbox.validity
        if saved and not is_renumbered:
            cursor = _Cursor(saved["validity"], saved["uid"], owners, dict(saved.get("tries", {})))
        else:
            cursor = _Cursor(mailbox.validity, max(mailbox.uids("UID *"), default=0), owners)
        # Skip mail from before the first connection, or from before its address was listed.
        added = [each for each in owners if not saved or each not in saved.get("owners", owners)]
        old = mailbox.identifying_headers(_uids_from(mailbox, added, cursor.uid))
        self._known.add({self._fingerprint(parsed(headers, headers_only=True)): {} for headers in old})
        if saved and is_renumbered:
            cursor.tries = {str(uid): 0 for uid in _uids_from(mailbox, owners, cursor.uid)}
        if asdict(cursor) != saved:
            self._save(cursor)
        return cursor

    def _fingerprint(self, headers: EmailMessage) -> str:
        """A sender chooses the Message-ID, so a member's includes their address, and cannot hide another's mail."""
        names = ["Message-ID"] if raw_headers(headers, "Message-ID") else ["Date", "From", "Subject"]
        whose = "" if sender.is_from_owner(headers, self._settings) else sender.sender_of(headers)
        return digest(ascii([raw_headers(headers, name) for name in names]) + whose.encode(errors="replace").decode())

    def _save(self, cursor: _Cursor) -> None:
        try:
            self._cursors.rewrite({self._key: asdict(cursor)})
        except OSError as error:
            raise StorageError(f"{self._cursors.path} cannot be written: {error.strerror}. Check the disk.") from error


def _uids_from(mailbox: Mailbox, senders: list[str], last: int) -> list[int]:
    return sorted({uid for each in senders if last for uid in mailbox.uids(f"UID 1:{last} FROM {quoted(each)}")})
