"""The owner's routes for the decision graph, the rules and the connected agents."""

from typing import Literal

from flask import Blueprint
from pydantic import BaseModel

from channels import shapes
from channels.forms import InSpace, NewLink
from channels.shapes import Json
from channels.web.api.forms import read
from gateway.app.gateway import Gateway
from gateway.base import inputs
from gateway.base.errors import NoSuchFactError
from gateway.coding.graph import cypher
from layers.fact import RULE, RuleState, iso

WAIT_FOR_HOOKS_SECONDS = 30


class View(InSpace):
    id: str = ""
    limit: int = 100


class RuleChange(BaseModel):
    state: RuleState
    channel: Literal["api", "cli", "web"] = "api"


class NewRule(InSpace):
    text: str
    channel: Literal["api", "cli", "web"] = "api"


class NewAgent(InSpace):
    name: str
    personal: bool = False
    each_project: bool = False


class Sharing(BaseModel):
    personal: bool | None = None
    each_project: bool | None = None
    also: list[str] | None = None


def routes(gateway: Gateway) -> Blueprint:
    api, coding = Blueprint("projects", __name__), gateway.coding

    @api.get("/graph")
    def graph() -> Json:
        view = read(View)
        gateway.catch_up()
        entry, limit = coding.walker.entry(view.id), inputs.limit(view.limit)
        if view.id and not entry:
            raise NoSuchFactError
        drawn = coding.walker.around(entry, limit) if entry else coding.walker.whole(inputs.space(view.space), limit)
        return shapes.graph(drawn) | {"spaces": coding.walker.spaces()}

    @api.get("/graph/cypher")
    def export_graph() -> Json:
        gateway.catch_up()
        return {"statements": [*cypher.statements(coding.walker.whole(inputs.space(read(InSpace).space)))]}

    @api.post("/links")
    def link() -> Json:
        return {"outcome": coding.linker.link(read(NewLink).link)}

    @api.delete("/links")
    def unlink() -> Json:
        coding.linker.unlink(read(NewLink).link)
        return {"outcome": "removed"}

    @api.get("/rules")
    def list_rules() -> Json:
        gateway.catch_up()
        rules, digest = coding.book.rules(inputs.space(read(InSpace).space)), coding.consolidator.latest_digest()
        return {"rules": [*map(shapes.rule, rules)], "digest": digest and {"text": digest.text, "at": iso(digest.at)}}

    @api.post("/rules")
    def add_rule() -> Json:
        new = read(NewRule)
        saved = gateway.save(new.text, kind=RULE, space=new.space, channel=new.channel)
        return shapes.rule(coding.book.set_state(saved.fact.id, "permanent", new.channel))  # it may have been a draft

    @api.patch("/rules/<rule_id>")
    def change_rule(rule_id: str) -> Json:
        change = read(RuleChange)
        return shapes.rule(coding.book.set_state(rule_id, change.state, change.channel))

    @api.post("/dream")
    def dream() -> Json:
        coding.hook_handler.drain(WAIT_FOR_HOOKS_SECONDS)
        return shapes.dreamt(coding.consolidator.dream())

    @api.delete("/proposals/<fact_id>")
    def decline(fact_id: str) -> Json:
        gateway.editor.decline(fact_id)
        return {"kept": fact_id}

    @api.get("/agents")
    def list_agents() -> Json:
        return {"agents": [*map(shapes.agent, coding.grants.all())]}

    @api.post("/agents")
    def add_agent() -> Json:
        new = read(NewAgent)
        space = inputs.space(new.space)
        grant, token = coding.grants.issue(new.name, space, personal=new.personal, each_project=new.each_project)
        coding.shared_file.update(create=True)
        return shapes.agent(grant) | {"token": token}

    @api.patch("/agents/<name>")
    def share(name: str) -> Json:
        return shapes.agent(coding.grants.change(name, **read(Sharing).model_dump()))

    @api.delete("/agents/<name>")
    def revoke(name: str) -> Json:
        return shapes.agent(coding.grants.revoke(name))

    return api
