"""The directory of members, their tokens and invitations, and the shared spaces.

It is a file outside the databases. A restore writes it only if it is missing, so no removed member comes back.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from gateway.base.errors import InvitationError, NotFoundError, StorageError
from gateway.base.grant import key_of
from gateway.base.home import MEMBERS
from gateway.base.members import MEMBER_TOKEN_PREFIX, UNNAMED_OWNER, Member, SharedSpace
from gateway.store.locks import Locks
from gateway.store.recovery import FACT
from layers.fact import OWNER, new_id, now
from layers.files import Signature, cause_of, signature, write_atomically
from layers.keyed_log import KeyedLog

INVITATION_LIFETIME = timedelta(days=7)
LOCK_SECONDS = 60

Entries = Mapping[str, dict[str, Any]]  # of the log, by the facts' ids

_KINDS_OF_ENTRY = ("fact", "by"), ("gone",), ("is_linked", "at")


@dataclass(frozen=True)
class Invitation:
    member: str
    expires_at: datetime
    is_used: bool = False


class Contents(BaseModel):
    """What the directory's file holds. Tokens and invitation codes are kept only as hashes."""

    members: dict[str, Member] = {OWNER: Member(OWNER, UNNAMED_OWNER)}
    spaces: dict[str, SharedSpace] = {}
    tokens: dict[str, str] = {}  # by member
    invitations: dict[str, Invitation] = {}  # by code
    erased: set[str] = set()  # the ids of former members whose homes have been deleted

    def invite(self, member_id: str) -> str:
        """Returns a new code for the member. Their earlier codes expire."""
        for key, each in self.invitations.items():
            if each.member == member_id:
                self.invitations[key] = replace(each, expires_at=now())
        code = (new_id() + new_id())[:12]
        self.invitations[key_of(code)] = Invitation(member_id, now() + INVITATION_LIFETIME)
        return "-".join(code[start : start + 4] for start in (0, 4, 8))

    def invitation(self, code_or_link: str) -> tuple[str, Invitation]:
        """Returns an invitation that can still be used, and its key. Raises an error that says why it cannot."""
        key = key_of(re.sub(r"[\W_]", "", code_or_link.rpartition("=")[2].lower()))
        if not (invitation := self.invitations.get(key)):
            raise NotFoundError("That is not an invitation. Check the code, or ask the owner for a new one.")
        if invitation.is_used:
            raise InvitationError("used")
        member = self.members.get(invitation.member)
        if invitation.expires_at <= now() or not member or member.state != "invited":
            raise InvitationError("expired")
        return key, invitation

    def issue_token(self, member_id: str) -> str:
        """Returns a new token, which takes the place of the member's last one."""
        token = MEMBER_TOKEN_PREFIX + secrets.token_hex(24)
        self.tokens[member_id] = key_of(token)
        return token


class _SharedLog(KeyedLog):
    """Skips a damaged entry, which would otherwise stop every home. Its author's home publishes the fact again."""

    def _parse(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for key, entry in super()._parse():
            with suppress(ValueError):
                if "fact" in entry:
                    FACT.validate_python(entry["fact"])
                if any({"space", "author", "changed_by", *more} <= entry.keys() for more in _KINDS_OF_ENTRY):
                    yield key, entry


class Directory:
    """The `household` folder: the directory itself, and the log of shared facts. A single user has no such folder."""

    def __init__(self, folder: Path) -> None:
        self.path, self.log = folder / "directory.json", _SharedLog(folder / "shared.jsonl")
        self.reminders, self.zones = KeyedLog(folder / "reminders.jsonl"), KeyedLog(folder / "zones.jsonl")
        self.problem: str | None = None
        self._locks, self._homes = Locks(folder), folder.with_name(MEMBERS)
        self._cached: tuple[Signature, Contents] = None, Contents()
        self._by_space: tuple[Entries, dict[str, Entries]] = {}, {}
        self.renamings = 0  # goes up when a member's name changes or goes

    @property
    def exists(self) -> bool:
        return self.path.exists()

    def read(self) -> Contents:
        """Returns the same object until the file changes. A damaged or lost file counts as having no members."""
        try:
            known, contents = self._cached  # a slower thread may yet store an older version there
            if not (found := signature(self.path)) and self._homes.exists() and any(self._homes.iterdir()):
                raise FileNotFoundError(f"it is missing, though {self._homes} has members' homes")
            if found != known:
                before = contents
                contents = Contents.model_validate_json(self.path.read_text("utf-8-sig")) if found else Contents()
                self.renamings += not _names(before) <= _names(contents)
                self._cached = found, contents
            self.problem = None
        except (OSError, ValueError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else "it is damaged"
            remedy = "Put back a copy of it, or run `recuerda restore` once no such file is there."
            self.problem = f"{self.path} cannot be read ({cause}), so only the owner can log in. {remedy}"
            self._cached = None, (contents := Contents())
        return contents

    def entries_by_space(self) -> Mapping[str, Entries]:
        """Splits the log. A space's entries stay the same object until they change, so they are quick to compare."""
        log, (split, before) = self.log.read(), self._by_space
        if log is split:
            return before
        grouped = defaultdict[str, dict[str, dict[str, Any]]](dict)
        for key, entry in log.items():
            grouped[entry["space"]][key] = entry
        spaces = {key: before[key] if before.get(key) == entries else entries for key, entries in grouped.items()}
        self._by_space = log, spaces
        return spaces

    def lock(self) -> AbstractContextManager[object]:
        """Covers the directory and the log. A home's own lock is taken before this one, and never after it."""
        return self._locks.write(LOCK_SECONDS)

    @contextmanager
    def editing(self) -> Iterator[Contents]:
        """Yields the contents to change, and saves them unless the block raises."""
        try:
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with self.lock():
                contents = self.read().model_copy(deep=True)
                if self.problem:
                    raise StorageError(self.problem)
                yield contents
                write_atomically(self.path, contents.model_dump_json(indent=1).encode())
        except OSError as error:
            raise StorageError(f"Nothing was changed: {cause_of(error)}. Check the disk, and try again.") from error

    def join(self, code_or_link: str) -> tuple[Member, str]:
        """Spends an invitation. Returns the member and their token."""
        self.read().invitation(code_or_link)  # so that a stranger's guess creates no folder and takes no lock
        with self.editing() as contents:
            key, invitation = contents.invitation(code_or_link)
            contents.invitations[key] = replace(invitation, is_used=True)
            contents.members[invitation.member] = member = replace(contents.members[invitation.member], state="joined")
            return member, contents.issue_token(member.id)

    def drop(self, member_id: str) -> None:
        """Takes out a member whose home is deleted, and the shared spaces that have nobody left, with their facts."""
        with self.editing() as contents:
            contents.members.pop(member_id, None)
            contents.erased.add(member_id)
            contents.spaces = {key: space for key, space in contents.spaces.items() if space.members}
            self.log.rewrite({key: each for key, each in self.log.read().items() if each["space"] in contents.spaces})

    def joined(self) -> list[Member]:
        return [each for each in self.read().members.values() if each.state == "joined"]

    def by_token(self, token: str) -> Member | None:
        key, contents = key_of(token), self.read()
        member = contents.members.get(next((each for each, known in contents.tokens.items() if known == key), ""))
        return member if member and member.state == "joined" else None


def _names(contents: Contents) -> set[tuple[str, str]]:
    return {(each.id, each.name) for each in contents.members.values()}
