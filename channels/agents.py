"""Moved to gateway.coding.agents and channels.credentials."""

import hmac
from typing import Any

from channels.hooks.connection import project_token
from gateway.access.grants import Grants
from gateway.app.gateway import Gateway
from gateway.base import agent_requests
from gateway.base.grant import Grant, key_of

OPERATIONS = {name: (form,) for name, form in agent_requests.OPERATIONS.items()}


def grant_for(grants: Grants, token: str) -> Grant | None:
    try:
        space = bytes.fromhex(token.partition(".")[2]).decode()
    except ValueError:
        return None
    for grant in grants.all() if space else ():
        if hmac.compare_digest(project_token(grant.key, space).encode(), token.encode(errors="replace")):
            return grants.bind(grant.working_in(space), space)
    return grants.by_key(key_of(token))


def perform(gateway: Gateway, grant: Grant, name: str, form: Any, client: str = "") -> dict[str, Any]:
    return gateway.agents.perform(grant, name, form, client)
