"""The scope of each agent's token. Grants are kept outside the database, so a restore cannot revive a revoked one."""

import re
import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NotFoundError, StorageError
from gateway.base.grant import TOKEN_PREFIX, Grant, key_of
from gateway.base.policy import channel_names
from gateway.base.spaces import is_project
from layers.fact import DEFAULT_SPACE, iso, now
from layers.keyed_log import KeyedLog

_STORED = ("space", "personal", "key", "since", "each_project", "also")
_NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")
_NAMED_BY_CONNECT = re.compile(r"(?:claude-code|codex|cursor|openclaw)(?:\..*-[0-9a-f]{4})?")


class Grants:
    """Issues, changes and revokes the agents' tokens."""

    def __init__(self, path: Path) -> None:
        self._log, self._lock = KeyedLog(path), threading.Lock()

    def all(self) -> list[Grant]:
        with suppress(OSError):
            return [_stored(name, entry) for name, entry in sorted(self._log.read().items()) if entry.get("key")]
        return []

    def by_key(self, key: str) -> Grant | None:
        return next((grant for grant in self.all() if grant.key == key), None)

    def issue(self, agent: str, space: str | None, *, personal: bool, each_project: bool = False) -> tuple[Grant, str]:
        """Creates a grant and returns it with its token, which is not stored. The agent's old token stops working."""
        if not _NAME.fullmatch(agent):
            raise InvalidInputError("An agent's name has up to 64 lower-case letters, digits, '.', '-', '_' and '@'.")
        if agent in channel_names():  # an agent's name is its entries' channel
            raise InvalidInputError(f"{agent!r} names a channel. Give the agent another name.")
        if space == DEFAULT_SPACE:
            raise InvalidInputError("An agent's space is a project. To share personal memory, set `personal`.")
        token = TOKEN_PREFIX + secrets.token_hex(24)
        grant = Grant(agent, space, personal, key_of(token), iso(now()), each_project and not space)
        with self._lock:
            return self._put(grant), token

    def change(
        self,
        agent: str,
        *,
        personal: bool | None = None,
        each_project: bool | None = None,
        also: Sequence[str] | None = None,
    ) -> Grant:
        """Updates a grant. An argument that is None leaves its field unchanged."""
        also = also and [*filter(None, map(inputs.space, also))]
        if DEFAULT_SPACE in (also or ()):
            raise InvalidInputError(f"To share personal memory, run `recuerda agents --share {agent}`.")
        with self._lock:
            grant = self._named(agent)
            if personal is not None:
                grant = replace(grant, personal=personal)
            if each_project is not None:
                grant = replace(grant, each_project=each_project, space=None if each_project else grant.space)
            return self._put(grant if also is None else replace(grant, also=tuple(sorted({*also}))))

    def bind(self, grant: Grant, space: str | None) -> Grant:
        """Binds a token that was issued without a project to the first project that it is used in."""
        if grant.space or grant.each_project or grant.personal or space in grant.also or not is_project(space):
            return grant
        with self._lock:
            stored = self.by_key(grant.key)
            return grant if stored is None else stored if stored.space else self._put(replace(stored, space=space))

    def revoke(self, agent: str) -> Grant:
        with self._lock:
            return self._put(replace(self._named(agent), key=""))

    def _named(self, agent: str) -> Grant:
        if not (grant := next((each for each in self.all() if each.agent == agent), None)):
            raise NotFoundError("No connected agent has that name. `recuerda agents` lists them.")
        return grant

    def _put(self, grant: Grant) -> Grant:
        try:
            self._log.add({grant.agent: {name: vars(grant)[name] for name in _STORED}})
        except OSError as error:
            raise StorageError(f"{self._log.path} cannot be written: {error.strerror}. Check the disk.") from error
        return grant


def _stored(name: str, entry: dict[str, Any]) -> Grant:
    """Loads a grant. In old entries without `each_project`, it is true if `recuerda connect` made the token."""
    each_project = entry.get("each_project", bool(_NAMED_BY_CONNECT.fullmatch(name)) and not entry.get("space"))
    return replace(Grant(name, **entry), each_project=each_project, also=tuple(entry.get("also", ())))
