"""The people who use one gateway, and the spaces that they share."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from gateway.base import inputs, phones
from gateway.base.errors import InvalidInputError
from layers.fact import OWNER

MEMBER_TOKEN_PREFIX = "rcm_"
UNNAMED_OWNER = "Owner"

_NAME = re.compile(r"[^\W_][\w .'’-]{0,39}")
# Only what IMAP can search for and SMTP can send to unquoted, since all members share one connection.
_EMAIL = re.compile(r"[\w'+=%&#/-]+(?:\.[\w'+=%&#/-]+)*@[\w-]+(?:\.[\w-]+)+", re.ASCII)


@dataclass(frozen=True)
class Member:
    """One person. The owner is the member whose id is `OWNER`."""

    id: str
    name: str
    phone: str = ""  # as in +14155550123, or whatsapp:+14155550123
    email: str = ""
    language: str = ""  # empty to follow the language of their messages
    state: Literal["invited", "joined", "removed"] = "joined"
    erase_at: datetime | None = None  # when a removed member's home is deleted
    addresses: dict[str, str] = field(default_factory=dict, hash=False)  # on other channels, by the channel's name

    @property
    def is_owner(self) -> bool:
        return self.id == OWNER


@dataclass(frozen=True)
class SharedSpace:
    """A space that several members read. Members are given by their ids."""

    id: str
    name: str
    creator: str  # only they change who is in it
    writers: tuple[str, ...]
    readers: tuple[str, ...] = ()  # those who may read it and not write
    # Its name in each member's home. That differs from `name` if the member already had a space called that.
    local_names: dict[str, str] = field(default_factory=dict)

    @property
    def members(self) -> tuple[str, ...]:
        return *self.writers, *self.readers

    def with_members(self, writers: Sequence[str], readers: Sequence[str]) -> "SharedSpace":
        """The creator always writes. Someone who comes back names the space anew, as they may have used its name."""
        writers = tuple(dict.fromkeys([self.creator, *writers]))
        readers = tuple(each for each in dict.fromkeys(readers) if each not in writers)
        added = {*writers, *readers} - {*self.members}
        names = {member: name for member, name in self.local_names.items() if member not in added}
        return replace(self, writers=writers, readers=readers, local_names=names)

    def without(self, member_id: str) -> "SharedSpace":
        """If the creator goes, the next member takes their place."""
        writers, readers = (tuple(each for each in ids if each != member_id) for ids in (self.writers, self.readers))
        creator = next(iter([*writers, *readers]), "") if member_id == self.creator else self.creator
        return replace(self, creator=creator, writers=writers, readers=readers)


@dataclass(frozen=True)
class SpaceView:
    """A shared space as one member sees it."""

    id: str
    name: str  # in this member's home
    given_name: str  # the name that its creator gave it
    creator: str
    writers: list[Member]
    readers: list[Member]
    may_write: bool
    others: list[str]  # the names of the other members who can see it


def checked_name(value: str) -> str:
    name = " ".join(inputs.clean(value[:200]).split())
    letters = "".join(each for each in name if not unicodedata.category(each).startswith("M"))  # as in Hindi or Thai
    if not _NAME.fullmatch(letters):
        raise InvalidInputError("A name has up to 40 letters and digits, with spaces, hyphens, dots or apostrophes.")
    return UNNAMED_OWNER if name == OWNER else name  # in a fact, OWNER stands for the person whose home it is


def checked_phone(value: str, known: Sequence[str] = ()) -> str:
    """Reads a number as the owner's are read. With no country code it takes that of `known`. Empty stays empty."""
    if not (typed := value.strip()):
        return ""
    phone = phones.address_of(typed, phones.region_of(known)) if len(typed) <= 200 else ""
    if not (phones.is_user_id(phone) or re.fullmatch(r"\+[0-9]{7,15}", phones.bare(phone))):
        raise InvalidInputError("Give the phone number with its country code, as in +14155550123.")
    return phone


def checked_email(value: str) -> str:
    """Returns the address in lower case. An empty value stays empty."""
    email = inputs.clean(value).lower()
    if email and not (len(email) <= 254 and _EMAIL.fullmatch(email)):
        raise InvalidInputError("Give one mail address, with no accents or spaces, as in ana@example.com.")
    return email
