"""The Flask app: the web app, the JSON API, and the channels' webhooks."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from flask import Flask, Response, g, has_app_context, jsonify, request
from flask.json.provider import DefaultJSONProvider
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge

from channels import to_json
from channels.credentials import Credentials
from channels.web import api, pages
from channels.web.access import Access
from channels.web.api.agenda import feed_route
from gateway.app.gateway import Gateway
from gateway.base.errors import UNEXPECTED, RecuerdaError, StorageError, error_body
from gateway.base.inputs import MOST_BYTES
from gateway.base.members import UNNAMED_OWNER
from layers.contract import LayerError

if TYPE_CHECKING:
    from channels.wiring import Channels

_STATUSES = {
    "forbidden": 403,
    "not_found": 404,
    "ambiguous": 409,
    "edit_conflict": 409,
    "invite_used": 410,
    "invite_expired": 410,
    "too_long": 413,
    "storage_unavailable": 503,
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Json(DefaultJSONProvider):
    sort_keys = False

    def dumps(self, obj: Any, **options: Any) -> str:
        name = g.gateway.members.me.name if has_app_context() and "gateway" in g else UNNAMED_OWNER
        return super().dumps(obj, **options | {"default": partial(to_json.encode_for, name)})


def create_app(channels: "Channels", tokens: Sequence[str], hosts: Sequence[str] = ()) -> Flask:
    """Builds the whole app: the API, the pages, and the routes of the other channels."""
    app = create_api(channels.gateway, tokens, hosts)
    app.register_blueprint(pages.routes(app.extensions["access"]))
    app.register_blueprint(api.channel_routes(channels), name="api.channels")
    app.register_blueprint(feed_route(channels.gateway.household))
    app.register_blueprint(channels.webhooks())
    return app


def create_api(gateway: Gateway, tokens: Sequence[str], hosts: Sequence[str] = ()) -> Flask:
    """Builds an app with only the routes that need no other channel, which is enough for most commands."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES
    app.json = _Json(app)
    app.before_request(_allow_chunked_body)
    app.extensions["credentials"] = credentials = Credentials(tokens, gateway)
    app.extensions["access"] = access = Access(app, gateway.household, credentials, hosts)
    app.register_blueprint(api.routes(gateway.household, credentials, access.links))
    app.register_error_handler(RecuerdaError, _error_response)
    app.register_error_handler(
        LayerError, lambda error: _error_response(StorageError(f"{error}. `recuerda status` has the remedy."))
    )
    app.register_error_handler(HTTPException, _http_error_response)
    app.after_request(_add_headers)
    return app


def _error_response(error: RecuerdaError) -> tuple[Response, int]:
    return jsonify(error_body(error.code, str(error))), _STATUSES.get(error.code, 400)


def _http_error_response(error: HTTPException) -> tuple[Response, int]:
    code, message = error.name.lower().replace(" ", "_"), error.description
    if isinstance(error, RequestEntityTooLarge):
        most = request.max_content_length or MOST_BYTES
        size = f"{most >> 20} MB" if most >> 20 else f"{most >> 10} KB"
        code, message = "too_long", f"This request may be at most {size}. Send less at a time."
    elif error is request.routing_exception or error.description == NotFound.description:
        message = f"There is no {request.method} at this address. docs/api.md lists the routes."
    elif error.code == 500:
        message = UNEXPECTED
    return jsonify(error_body(code, message)), error.code or 500


def _allow_chunked_body() -> None:
    """Makes Flask read a chunked body. The WSGI adapter ends the stream correctly, but does not set this flag."""
    if "chunked" in request.headers.get("Transfer-Encoding", "").lower():
        request.environ["wsgi.input_terminated"] = True


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint == "static":  # these hold no personal data, so a browser may cache and revalidate them
        response.headers["Cache-Control"] = "no-cache"
    if response.status_code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
