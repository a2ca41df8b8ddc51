"""The owner's routes for the decision graph, the rules and the connected agents, and the agents' own routes."""

from functools import partial
from typing import Annotated, Literal

from flask import Blueprint, g
from pydantic import BaseModel, Field

from channels import agents
from channels.forms import NewLink
from channels.to_json import Json, encode
from channels.web.api.parsing import JsonBlueprint, read
from gateway.app.gateway import Gateway
from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NoSuchFactError
from gateway.base.grant import Grant
from gateway.base.results import ConsolidationResult
from gateway.coding.graph import cypher
from gateway.coding.rules.book import Rule
from gateway.coding.services import Coding
from gateway.coding.sessions.event import Program
from layers.fact import DEFAULT_SPACE, RULE, RuleState

WAIT_FOR_HOOKS_SECONDS = 30

Via = Literal["api", "cli", "web"]


class AgentScope(BaseModel):
    """The identity and scope of an agent that calls with the owner's credentials."""

    program: Program = "mcp"
    personal: bool = False
    project: str | None = None  # its only space; by default, the one that it asks about


class Caller(BaseModel):
    """Identifies one `recuerda mcp` process."""

    client: Annotated[str, Field(pattern=r"^\w{0,40}$")] = ""


def owner_routes(gateway: Gateway) -> Blueprint:
    api = JsonBlueprint("coding", __name__)
    coding: Coding = gateway.coding

    @api.view("GET", "/graph")
    def graph(*, space: str | None = None, id: str = "", limit: int = 100) -> Json:
        gateway.catch_up()
        entry, limit = coding.walker.entry(id), inputs.limit(limit)
        if id and not entry:
            raise NoSuchFactError
        drawn = coding.walker.around(entry, limit) if entry else coding.walker.whole(inputs.space(space), limit)
        return {**encode(drawn), "spaces": coding.walker.spaces()}

    @api.view("GET", "/graph/cypher")
    def export_graph(*, space: str | None = None) -> Json:
        gateway.catch_up()
        return {"statements": [*cypher.statements(coding.walker.whole(inputs.space(space)))]}

    @api.view("POST", "/links")
    def link() -> Json:
        return {"outcome": coding.linker.link(read(NewLink).link)}

    @api.view("DELETE", "/links")
    def unlink() -> Json:
        coding.linker.unlink(read(NewLink).link)
        return {"outcome": "removed"}

    @api.view("GET", "/rules")
    def list_rules(*, space: str | None = None) -> Json:
        gateway.catch_up()
        rules, digest = coding.book.rules(inputs.space(space)), coding.consolidator.latest_digest()
        return {"rules": rules, "digest": digest and {"text": digest.text, "at": digest.at}}

    @api.view("POST", "/rules")
    def add_rule(*, text: str, space: str | None = None, channel: Via = "api") -> Rule:
        saved = gateway.save(text, kind=RULE, space=space, channel=channel)
        return coding.book.set_state(saved.fact.id, "permanent", channel)  # it may have been a draft

    @api.view("PATCH", "/rules/<rule_id>")
    def change_rule(rule_id: str, *, state: RuleState, channel: Via = "api") -> Rule:
        return coding.book.set_state(rule_id, state, channel)

    @api.view("POST", "/dream")
    def consolidate_rules() -> ConsolidationResult:
        coding.hook_handler.drain(WAIT_FOR_HOOKS_SECONDS)
        return coding.consolidator.dream()

    @api.view("GET", "/agents")
    def list_agents() -> Json:
        return {"agents": coding.grants.all()}

    @api.view("POST", "/agents")
    def add_agent(*, name: str, space: str | None = None, personal: bool = False, each_project: bool = False) -> Json:
        grant, token = coding.grants.issue(name, inputs.space(space), personal=personal, each_project=each_project)
        coding.shared_file.update(create=True)
        return {**encode(grant), "token": token}

    @api.view("PATCH", "/agents/<name>")
    def share(
        name: str, *, personal: bool | None = None, each_project: bool | None = None, also: list[str] | None = None
    ) -> Grant:
        return coding.grants.change(name, personal=personal, each_project=each_project, also=also)

    @api.view("DELETE", "/agents/<name>")
    def revoke(name: str) -> Grant:
        return coding.grants.revoke(name)

    return api


def agent_routes(gateway: Gateway) -> Blueprint:
    """The only routes that accept an agent's token."""
    api = JsonBlueprint("agent", __name__, url_prefix="/agent")

    def perform(name: str) -> Json:
        form = read(agents.OPERATIONS[name][0])
        if "grant" not in g:
            scope = read(AgentScope)
            project = inputs.space(getattr(form, "space", None) if scope.project is None else scope.project)
            g.grant = Grant(scope.program, None if project == DEFAULT_SPACE else project, scope.personal)
        return agents.perform(gateway, g.grant, name, form, read(Caller).client)

    for name in agents.OPERATIONS:
        api.add_url_rule(f"/{name}", name, partial(perform, name), methods=["POST"])

    @api.view("GET", "")
    def own_grant() -> Grant:
        if "grant" not in g:
            raise InvalidInputError("This route is for an agent's own token. The owner's is GET /api/agents.")
        grant: Grant = g.grant
        return grant

    @api.view("DELETE", "")
    def leave() -> Grant:
        grant: Grant = gateway.coding.grants.revoke(own_grant().agent)
        return grant

    return api
