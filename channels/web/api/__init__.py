"""The JSON API. docs/api.md is its reference."""

from flask import Blueprint

from channels.web.api import agent, archive, conversation, facts, projects, status
from channels.wiring import Channels


def routes(channels: Channels) -> Blueprint:
    api = Blueprint("api", __name__, url_prefix="/api")
    api.register_blueprint(conversation.routes(channels.gateway, channels.mail))
    api.register_blueprint(archive.routes(channels.gateway))
    api.register_blueprint(facts.routes(channels.gateway))
    api.register_blueprint(projects.routes(channels.gateway))
    api.register_blueprint(agent.routes(channels.gateway))
    api.register_blueprint(status.routes(channels))
    return api
