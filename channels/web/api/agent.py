"""The routes under /api/agent, the only part of the API that accepts an agent's token."""

from functools import partial
from typing import Annotated

from flask import Blueprint, g
from pydantic import BaseModel, Field

from channels import agents, shapes
from channels.shapes import Json
from channels.web.api.forms import read
from gateway.access.grants import Grant
from gateway.app.gateway import Gateway
from gateway.base import inputs
from gateway.base.errors import InvalidInputError
from gateway.coding.sessions.event import Program
from layers.fact import DEFAULT_SPACE


class AgentScope(BaseModel):
    """The identity and scope of an agent that calls with the owner's credentials."""

    program: Program = "mcp"
    personal: bool = False
    project: str | None = None  # its only space; by default, the one that it asks about


class Caller(BaseModel):
    client: Annotated[str, Field(pattern=r"^\w{0,40}$")] = ""  # identifies one `recuerda mcp` process


def routes(gateway: Gateway) -> Blueprint:
    api = Blueprint("agent", __name__, url_prefix="/agent")

    def perform(name: str) -> Json:
        form = read(agents.OPERATIONS[name][0])
        if "grant" not in g:
            scope = read(AgentScope)
            project = inputs.space(getattr(form, "space", None) if scope.project is None else scope.project)
            g.grant = Grant(scope.program, None if project == DEFAULT_SPACE else project, scope.personal)
        return agents.perform(gateway, g.grant, name, form, read(Caller).client)

    for name in agents.OPERATIONS:
        api.add_url_rule(f"/{name}", name, partial(perform, name), methods=["POST"])

    @api.get("")
    def describe() -> Json:
        return shapes.agent(_own_grant())

    @api.delete("")
    def leave() -> Json:
        return shapes.agent(gateway.coding.grants.revoke(_own_grant().agent))

    return api


def _own_grant() -> Grant:
    if "grant" not in g:
        raise InvalidInputError("This route is for an agent's own token. The owner's is GET /api/agents.")
    grant: Grant = g.grant
    return grant
