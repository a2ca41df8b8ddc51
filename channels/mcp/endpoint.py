"""Serves /mcp in front of the web app. Requests are stateless, so a revoked token stops working immediately."""

from contextvars import ContextVar

from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from werkzeug.exceptions import HTTPException

from channels.credentials import Caller, Credentials, bearer_in
from channels.mcp.tools import build
from channels.to_json import Json
from gateway.base import inputs
from gateway.base.agent_requests import OPERATIONS
from gateway.base.errors import error_body
from gateway.base.grant import Grant

PATH, MOST_BYTES = "/mcp", 1 << 20

_caller: ContextVar[tuple[Caller, str | None]] = ContextVar("caller")  # with the space in the URL


class Endpoint:
    """The ASGI app that answers /mcp, and passes every other request to the web app."""

    def __init__(self, credentials: Credentials, web_app: ASGIApp) -> None:
        self._credentials, self._web_app = credentials, web_app
        self._mcp_app = build(self._ask).streamable_http_app(
            streamable_http_path=PATH,
            json_response=True,
            stateless_http=True,
            max_request_body_size=MOST_BYTES,
            # Only bearer tokens are accepted, and a page on another site cannot make a browser send one.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._mcp_app(scope, receive, send)
        elif scope["type"] == "http" and scope["path"].rstrip("/") == PATH:
            await self._guarded(Request(scope))({**scope, "path": PATH}, receive, send)
        else:
            await self._web_app(scope, receive, send)

    def _guarded(self, request: Request) -> ASGIApp:
        bearer = bearer_in(request.headers.get("Authorization", ""))
        try:
            if not (caller := self._credentials.caller(bearer)):
                raise self._credentials.refusal(bearer)
        except HTTPException as error:
            body = error_body(error.name.lower().replace(" ", "_"), error.description)
            return JSONResponse(body, error.code or 401, {"WWW-Authenticate": "Bearer"})
        _caller.set((caller, request.query_params.get("space")))
        return self._mcp_app

    def _ask(self, operation: str, form: Json) -> Json:
        (gateway, grant, _), space = _caller.get()
        gateway.pull()
        grant = gateway.grants.bind(grant or Grant("mcp", personal=True), space := inputs.space(space))
        grant = grant.working_in(space) if grant.personal else grant
        request = OPERATIONS[operation](**form | {"space": form.get("space") or space})
        return gateway.agents.perform(grant, operation, request)
