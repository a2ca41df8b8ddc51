"""REST over HTTP: routing, the key check, call records and faults."""

import re

from starlette.responses import JSONResponse

from . import rest
from .faults import GARBAGE, http_error, unavailable

_ROUTES = {
    "save": r"POST /ns/(?P<namespace>.*)/document",
    "delete": r"DELETE /ns/(?P<namespace>.*)/document",
    "get": r"GET /ns/(?P<namespace>.*)/document/(?P<id>[^/]+)",
    "search": r"POST /ns/(?P<namespace>.*)/search",
    "list": r"POST /ns/(?P<namespace>.*)/list/documents",
}


async def respond(cloud, request, body):
    operation, path_arguments = _route(request)
    namespace = path_arguments.pop("namespace", None)
    body = {**request.query_params, **body, **path_arguments}
    if operation:
        cloud.record("rest", operation, body, namespace)
    fault = cloud.faults.take("rest", operation)
    kind = fault and fault.kind
    if kind == "down":
        return unavailable()
    if not cloud.accepts(request):
        return http_error(401)
    if isinstance(kind, int):
        return http_error(kind)
    if kind == "garbage":
        return JSONResponse(GARBAGE)
    if kind == "hang":
        return await fault.hang()
    response = _perform(cloud.store, operation, namespace, body)
    return await fault.hang() if kind == "hang_after" else response


def _route(request):
    for operation, pattern in _ROUTES.items():
        if match := re.fullmatch(pattern, f"{request.method} {request.scope['path']}"):
            return operation, match.groupdict()
    return None, {}


def _perform(store, operation, namespace, body):
    if operation is None:
        # Not 404, which a client could take for "already deleted".
        return JSONResponse({"error": "The stand-in has no such route"}, 501)
    try:
        return JSONResponse(rest.perform(store, operation, namespace, body))
    except rest.Refused as refusal:
        return JSONResponse(refusal.body, refusal.status)
