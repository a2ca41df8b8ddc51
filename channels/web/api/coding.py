"""The owner's routes for the decision graph, the rules and the connected agents, and the agents' own routes."""

from functools import partial
from typing import Annotated, Literal

from flask import Blueprint, g
from pydantic import BaseModel, Field

from channels.to_json import Json, encode
from channels.web.api.parsing import JsonBlueprint, read
from channels.web.caller import gateway
from gateway.base import inputs
from gateway.base.agent_requests import OPERATIONS, Program
from gateway.base.errors import InvalidInputError
from gateway.base.grant import Grant
from gateway.base.results import ConsolidationResult, Rule
from layers.fact import DEFAULT_SPACE, RuleState

Via = Literal["api", "cli", "web"]


class AgentScope(BaseModel):
    """The identity and scope of an agent that calls with the owner's credentials."""

    program: Program = "mcp"
    personal: bool = False
    project: str | None = None  # its only space; by default, the one that it asks about


class Caller(BaseModel):
    """Identifies one `recuerda mcp` process."""

    client: Annotated[str, Field(pattern=r"^\w{0,40}$")] = ""


def owner_routes() -> Blueprint:
    api = JsonBlueprint("coding", __name__)

    @api.view("GET", "/graph")
    def graph(*, space: str | None = None, id: str = "", limit: int = 100) -> Json:
        gateway.catch_up()
        drawn = gateway.graph.around(id, limit) if id else gateway.graph.whole(space, limit)
        return {**encode(drawn), "spaces": gateway.graph.spaces()}

    @api.view("GET", "/graph/cypher")
    def export_graph(*, space: str | None = None) -> Json:
        gateway.catch_up()
        return {"statements": gateway.graph.cypher(space)}

    @api.view("POST", "/links")
    def link(*, source: str, relation: str, target: str) -> Json:
        return {"outcome": gateway.graph.link(source, relation, target)}

    @api.view("DELETE", "/links")
    def unlink(*, source: str, relation: str, target: str) -> Json:
        gateway.graph.unlink(source, relation, target)
        return {"outcome": "removed"}

    @api.view("GET", "/rules")
    def list_rules(*, space: str | None = None) -> Json:
        gateway.catch_up()
        rules, digest = gateway.rules.all(space), gateway.rules.latest_digest()
        return {"rules": rules, "digest": digest and {"text": digest.text, "at": digest.at}}

    @api.view("POST", "/rules")
    def add_rule(*, text: str, space: str | None = None, channel: Via = "api") -> Rule:
        return gateway.rules.add(text, space, channel)

    @api.view("PATCH", "/rules/<rule_id>")
    def change_rule(rule_id: str, *, state: RuleState, channel: Via = "api") -> Rule:
        return gateway.rules.set_state(rule_id, state, channel)

    @api.view("POST", "/dream")
    def consolidate_rules() -> ConsolidationResult:
        return gateway.rules.consolidate()

    @api.view("GET", "/agents")
    def list_agents() -> Json:
        return {"agents": gateway.grants.all()}

    @api.view("POST", "/agents")
    def add_agent(*, name: str, space: str | None = None, personal: bool = False, each_project: bool = False) -> Json:
        grant, token = gateway.grants.issue(name, space, personal=personal, each_project=each_project)
        return _with_member(grant) | {"token": token}

    @api.view("PATCH", "/agents/<name>")
    def share(
        name: str, *, personal: bool | None = None, each_project: bool | None = None, also: list[str] | None = None
    ) -> Grant:
        return gateway.grants.change(name, personal=personal, each_project=each_project, also=also)

    @api.view("DELETE", "/agents/<name>")
    def revoke(name: str) -> Grant:
        return gateway.grants.revoke(name)

    return api


def agent_routes() -> Blueprint:
    """The only routes that accept an agent's token."""
    api = JsonBlueprint("agent", __name__, url_prefix="/agent")

    def perform(name: str) -> Json:
        form = read(OPERATIONS[name])
        if not g.get("grant"):
            scope = read(AgentScope)
            project = inputs.space(form.space if scope.project is None else scope.project)
            g.grant = Grant(scope.program, None if project == DEFAULT_SPACE else project, scope.personal)
        return gateway.agents.perform(g.grant, name, form, read(Caller).client)

    for name in OPERATIONS:
        api.add_url_rule(f"/{name}", name, partial(perform, name), methods=["POST"])

    @api.view("GET", "")
    def describe() -> Json:
        return _with_member(_own_grant())

    @api.view("DELETE", "")
    def leave() -> Grant:
        return gateway.grants.revoke(_own_grant().agent)

    return api


def _own_grant() -> Grant:
    if not g.get("grant"):
        raise InvalidInputError("This route is for an agent's own token. The owner's is GET /api/agents.")
    grant: Grant = g.grant
    return grant


def _with_member(grant: Grant) -> Json:
    """Adds the id of the member whose agent it is, unless that is the owner."""
    me = gateway.members.me
    return {**encode(grant)} | ({} if me.is_owner else {"member": me.id})
