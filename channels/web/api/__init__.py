"""The JSON API. docs/api.md is its reference."""

from typing import TYPE_CHECKING

from flask import Blueprint, g, request

from channels.credentials import Credentials
from channels.to_json import Json
from channels.web.api import agenda, coding, facts, lists, members, messages
from channels.web.api.parsing import JsonBlueprint, read_body
from channels.web.caller import gateway
from gateway.app.household import Household
from gateway.app.login_links import LoginLinks
from gateway.base.results import Health

if TYPE_CHECKING:
    from channels.wiring import Channels


def routes(household: Household, credentials: Credentials, links: LoginLinks) -> Blueprint:
    """The routes that need no other channel."""
    api = JsonBlueprint("api", __name__, url_prefix="/api")
    api.register_blueprint(members.routes(household, credentials))
    for group in (agenda.routes, facts.routes, lists.routes, messages.routes, coding.owner_routes, coding.agent_routes):
        api.register_blueprint(group())

    @api.view("GET", "/health")
    def health() -> Health:
        return gateway.health()

    @api.view("POST", "/login")
    def issue_login_links() -> Json:
        return links.issue(gateway.home.member, request.host_url, gateway.settings.public_url)

    return api


def channel_routes(channels: "Channels") -> Blueprint:
    """The routes that need the other channels."""
    api = JsonBlueprint("channels", __name__, url_prefix="/api")

    @api.view("POST", "/mail")
    def take_mail() -> Json:
        return channels.mail.take(read_body(), gateway.home.member, is_local=g.get("is_local", False))._asdict()

    @api.view("POST", "/doctor")
    def doctor() -> Json:
        checks = gateway.monitor.check()
        return {"ok": all(each.state != "failed" for each in checks), "checks": checks}

    return api
