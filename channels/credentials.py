"""Checks the members' and agents' tokens, and rate-limits wrong ones. A correct token is never refused."""

import hmac
import secrets
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from werkzeug.exceptions import TooManyRequests, Unauthorized

from channels.hooks.connection import project_token
from gateway.app.gateway import Gateway
from gateway.base.grant import TOKEN_PREFIX, Grant, key_of
from gateway.base.members import MEMBER_TOKEN_PREFIX

MOST_FAILURES, FAILURE_WINDOW_SECONDS = 10, 60

_LOCAL_PREFIX = "rcl_"


def new_local_token() -> str:
    """Returns a token for the commands on this machine, whose shell may lack the server's environment."""
    return _LOCAL_PREFIX + secrets.token_urlsafe(32)


def bearer_in(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class Caller(NamedTuple):
    """Whose token it is. `grant` is set if it is the token of one of their agents."""

    gateway: Gateway
    grant: Grant | None = None
    is_local: bool = False  # it is a command on this machine, which can read every home anyway


class Credentials:
    """The tokens that the server accepts."""

    def __init__(self, tokens: Sequence[str], gateway: Gateway) -> None:
        """The first token is the owner's main one: it is used to log in, and changing it ends all sessions."""
        self.tokens, self._household = tokens, gateway.household
        self._agents_members: dict[str, str] = {}  # by a token's hash, so that only its first use asks every home
        self._failures: deque[float] = deque(maxlen=MOST_FAILURES)

    def caller(self, offered: str) -> Caller | None:
        """Returns None unless the token is the owner's, a member's, or an agent's of one of them."""
        if any(hmac.compare_digest(offered.encode(errors="replace"), token.encode()) for token in self.tokens):
            return Caller(self._household.first, is_local=offered.startswith(_LOCAL_PREFIX))
        if offered.startswith(MEMBER_TOKEN_PREFIX) and (gateway := self._household.by_token(offered)):
            return Caller(gateway)
        return self._agent(offered) if offered.startswith(TOKEN_PREFIX) else None

    def refusal(self, offered: str) -> Unauthorized:
        if offered.startswith(TOKEN_PREFIX):  # a revoked agent keeps calling, and is not guessing
            return Unauthorized("This agent's token was revoked. To give it a new one, run `recuerda connect` again.")
        if offered:
            self.note_failure()
        if offered.startswith(MEMBER_TOKEN_PREFIX):
            return Unauthorized("This is not a member's token now. It may have been replaced, or its member removed.")
        return Unauthorized(
            "Send `Authorization: Bearer <token>`, with RECUERDA_TOKEN or the `token` file in the home."
        )

    def note_failure(self, what: str = "token") -> None:
        """Counts a failure, and raises if there are too many.

        The count is global, as a proxy hides client addresses.
        """
        if len(self._failures) == MOST_FAILURES and time.monotonic() - self._failures[0] < FAILURE_WINDOW_SECONDS:
            raise TooManyRequests(
                f"That is not the {what}, and there were {MOST_FAILURES} failed logins within a minute. "
                f"The right {what} still works."
            )
        self._failures.append(time.monotonic())

    def _agent(self, offered: str) -> Caller | None:
        known = self._household.gateway_of(self._agents_members.get(key := key_of(offered), ""))
        for gateway in [known] if known else self._household.gateways():
            if grant := _grant_for(gateway, offered):
                self._agents_members[key] = gateway.home.member
                return Caller(gateway, grant)
        return None


def _grant_for(gateway: Gateway, offered: str) -> Grant | None:
    """Returns the grant for an agent's token, or for a project token that a hook or MCP server derived from it."""
    try:
        space = bytes.fromhex(offered.partition(".")[2]).decode()
    except ValueError:
        return None
    for grant in gateway.grants.all() if space else ():
        if hmac.compare_digest(project_token(grant.key, space).encode(), offered.encode(errors="replace")):
            return gateway.grants.bind(grant.working_in(space), space)
    return gateway.grants.by_key(key_of(offered))
