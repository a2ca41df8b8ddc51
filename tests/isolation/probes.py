"""Calls every route and tool that the app has. A new one is called too, or fails here for want of an argument."""

import inspect
import re
from typing import NamedTuple

from starlette.testclient import TestClient

from channels.mcp.endpoint import Endpoint
from gateway.base.agent_requests import OPERATIONS
from tests.isolation.world import TOPIC

UNKNOWN_ID = "abcdefghjk"
QUESTIONS = [f"what is in the {TOPIC}?", "what do you know about me?", f"what's on the {TOPIC} list?", "my reminders"]
# These end the caller's access, so they are tried last.
FINAL = ["DELETE /api/agent", "DELETE /api/agents/<name>", "POST /api/me/token", "DELETE /api/me", "POST /logout"]

_TAKE_AN_ID = ("id", "ids", "source", "target", "supersedes", "before", "q", "query", "text", "cursor")
_VALUES = {
    **dict.fromkeys(["q", "query", "text", "title", "name", "cue", "invite"], TOPIC),
    "relation": "supports",
    "state": "archived",
    "start": "2031-03-05",
    "day": "2031-03-05",
    "time": "07:30",
    "messages": [],
    "moment": "prompt",
    "session": "s0",
    "page": "memory",
    "filename": "style.css",
}


class Call(NamedTuple):
    route: str  # such as "GET /api/facts"
    path: str
    values: dict

    @property
    def takes_words(self):
        return "q" in self.values or "query" in self.values or self.route == "POST /api/forget"

    def send(self, client):
        method = self.route.split()[0]
        return client.open(self.path, method=method, **{"query_string" if method == "GET" else "json": self.values})


def calls(app, space, target=None):
    """Yields a call of each route in the space. With `target`, only of those that take an id, with that id."""
    for rule in app.url_map.iter_rules():
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            fields = _fields_of(app, rule)
            in_path = [name for name in rule.arguments - {*(rule.defaults or ())} if name.endswith("_id")]
            by_id = [name for name in fields if name in _TAKE_AN_ID and (name != "text" or "forget" in rule.rule)]
            if target and not (in_path or by_id):
                continue
            known = _VALUES | {"space": space, "keep": "newer" if "conflicts" in rule.rule else False}
            known |= dict.fromkeys([*in_path, "id", "source", "target"], UNKNOWN_ID)
            values = {name: known[name] for name, is_needed in fields.items() if is_needed or name in ("space", "text")}
            if target:
                known |= dict.fromkeys(in_path, target)
                values |= {name: [target] if name == "ids" else target for name in by_id}
            if in_path and "text" in values:
                values.pop("space", None)
            path = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda found, known=known: known[found[1]] or "personal", rule.rule)
            yield Call(
                f"{method} {rule.rule}", path, {name: value for name, value in values.items() if value is not None}
            )


def _fields_of(app, rule):
    """Returns the request's fields, each with whether it is needed."""
    if form := rule.endpoint.startswith("api.agent.") and OPERATIONS.get(rule.endpoint.rpartition(".")[2]):
        return {name: field.is_required() for name, field in form.model_fields.items()}
    parameters = inspect.signature(app.view_functions[rule.endpoint]).parameters.values()
    return {each.name: each.default is each.empty for each in parameters if each.kind is each.KEYWORD_ONLY}


def mcp_client(app):
    return TestClient(Endpoint(app.extensions["credentials"], None))


def mcp_answers(client, token, space, target=UNKNOWN_ID):
    """Yields the answer of each tool and resource that the server lists."""

    def ask(method, **params):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return client.post("/mcp", json=body, headers=headers).json()["result"]

    known = _VALUES | dict.fromkeys(["id", "source", "target"], target)
    for tool in ask("tools/list")["tools"]:
        arguments = {name: known[name] for name in tool["inputSchema"].get("required", ())}
        yield str(ask("tools/call", name=tool["name"], arguments=arguments | {"space": space}))
    for resource in ask("resources/list")["resources"]:
        yield str(ask("resources/read", uri=resource["uri"]))
