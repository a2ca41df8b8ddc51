"""What each connected agent's token covers. They are kept outside the database, so that no restore revives one."""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.agents.sharing import NOT_SHARED, is_about_work
from gateway.errors import InvalidInputError, NotAllowedError, NotFoundError, StorageError
from gateway.spaces import is_project
from layers.fact import DEFAULT_SPACE, Fact, iso, now
from layers.keyed_log import KeyedLog

TOKEN_PREFIX = "rca_"

_CHANNELS = ("api", "cli", "email", "file", "mcp", "sms", "web")  # an agent's name is its entries' channel
_NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")


@dataclass(frozen=True)
class Grant:
    agent: str
    space: str | None = None  # its one project; None for whichever repository it is working in
    personal: bool = False  # the owner shares the rest of their memory with it, private facts apart
    key: str = ""  # its token's hash; empty where the owner's own credentials were used
    since: str = ""

    def within(self, space: str | None) -> "Grant":
        """Narrowed to the project in hand."""
        is_covered = self.personal or space == self.space or (not self.space and is_project(space))
        if space and not is_covered and space != DEFAULT_SPACE:
            raise NotAllowedError(
                f"This agent's token does not cover the space {space!r}. The owner can connect it to that project "
                "with `recuerda connect --project`, or run `recuerda agents --share`."
            )
        return replace(self, space=space) if space and space != DEFAULT_SPACE else self

    def may_see(self, fact: Fact) -> bool:
        if fact.private or fact.held or NOT_SHARED in fact.tags:
            return False
        if self.personal or fact.space == self.space:
            return True
        return fact.space == DEFAULT_SPACE and (self.saved(fact) or is_about_work(fact))

    def saved(self, fact: Fact) -> bool:
        """Whether it is this agent's own entry, which the owner has not made theirs."""
        return fact.origin == "agent" and {source.channel for source in fact.sources} == {self.agent}


def key_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Grants:
    def __init__(self, path: Path) -> None:
        self._log = KeyedLog(path)

    def all(self) -> list[Grant]:
        with suppress(OSError):
            return [Grant(name, **entry) for name, entry in sorted(self._log.read().items()) if entry.get("key")]
        return []

    def by_key(self, key: str) -> Grant | None:
        return next((grant for grant in self.all() if grant.key == key), None)

    def issue(self, agent: str, space: str | None, *, personal: bool) -> tuple[Grant, str]:
        """With its token, which is not kept. An earlier token of that name stops working."""
        if not _NAME.fullmatch(agent):
            raise InvalidInputError("An agent's name has up to 64 lower-case letters, digits, '.', '-', '_' and '@'.")
        if agent in _CHANNELS:
            raise InvalidInputError(f"{agent!r} names a channel. Give the agent another name.")
        if space == DEFAULT_SPACE:
            raise InvalidInputError("An agent's space is a project. To share personal memory, set `personal`.")
        token = TOKEN_PREFIX + secrets.token_hex(24)
        return self._put(Grant(agent, space, personal, key_of(token), iso(now()))), token

    def share(self, agent: str, *, personal: bool) -> Grant:
        return self._put(replace(self._named(agent), personal=personal))

    def revoke(self, agent: str) -> Grant:
        return self._put(replace(self._named(agent), key=""))

    def _named(self, agent: str) -> Grant:
        if not (grant := next((each for each in self.all() if each.agent == agent), None)):
            raise NotFoundError("No connected agent has that name. `recuerda agents` lists them.")
        return grant

    def _put(self, grant: Grant) -> Grant:
        try:
            self._log.add({grant.agent: {name: value for name, value in vars(grant).items() if name != "agent"}})
        except OSError as error:
            raise StorageError(f"{self._log.path} cannot be written: {error.strerror}. Check the disk.") from error
        return grant
