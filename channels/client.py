"""The commands' client for the JSON API. It calls the server running on this home, or a gateway in this process."""

import http.client
import json
import os
import secrets
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import unquote, urlencode, urlsplit

import click

from channels.hooks.connection import home_folder, running_server
from gateway.base.errors import RecuerdaError

if TYPE_CHECKING:
    from flask import Flask

    from gateway.base.settings import Settings

TIMEOUT_SECONDS = 120

# What a command needs of a gateway in its own process: "models" loaded, "jobs" running, the "cloud" contacted once,
# the other "channels" built, or also "mail" replies sent at the end.
Need = Literal["models", "jobs", "cloud", "channels", "mail"]
Transport = Callable[[str, str, bytes | None], bytes]


class ApiError(RecuerdaError):
    """An error that the API reported."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Client:
    """Calls routes under /api, and returns their JSON or raises `ApiError`."""

    transport: Transport
    server_url: str | None = None

    def get(self, route: str, **query: object) -> dict[str, Any]:
        given = {name: value for name, value in query.items() if value is not None}
        return self.send("GET", f"{route}?{urlencode(given, errors='replace')}", None)

    def post(self, route: str, **body: object) -> dict[str, Any]:
        return self.change("POST", route, **body)

    def change(self, method: str, route: str, /, **body: object) -> dict[str, Any]:
        return self.send(method, route, json.dumps(body, ensure_ascii=False).encode(errors="replace"))

    def send(self, method: str, route: str, body: bytes | None) -> dict[str, Any]:
        try:
            answer: dict[str, Any] = dict(json.loads(self.transport(method, f"/api/{route}", body)))
        except (ValueError, TypeError):
            raise RecuerdaError(f"What answered at {self.server_url} is not Recuerda. Check the address.") from None
        if "error" in answer:
            raise ApiError(answer["error"]["code"], answer["error"]["message"])
        return answer


@contextmanager
def connect(*needs: Need, url: str = "", token: str = "") -> Iterator[Client]:
    """Opens a client. `needs` lists the extra work for an in-process gateway. `url` names a remote gateway."""
    if server := {"url": url, "token": token} if url else running_server(home_folder()):
        yield Client(partial(_over_http, server["url"], token or server["token"]), server["url"])
    else:
        with _in_process(needs, token) as transport:
            yield Client(transport)


def has_server() -> bool:
    return running_server(home_folder()) is not None


def settings_with_advice() -> "Settings":
    """Loads the settings, and warns about environment variables that look mistyped."""
    from gateway.base.settings import load_settings, mistyped_in

    for advice in mistyped_in(os.environ):
        click.echo(f"Warning: {advice}", err=True)
    return load_settings()


def _over_http(url: str, token: str, method: str, path: str, body: bytes | None) -> bytes:
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection, path = kind(parts.netloc, timeout=TIMEOUT_SECONDS), parts.path + path
    try:
        connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
        return connection.getresponse().read()
    except (OSError, http.client.HTTPException) as error:
        raise RecuerdaError(f"The server at {url} did not answer ({error}). Look at its log, or restart it.") from error
    finally:
        connection.close()


@contextmanager
def _in_process(needs: Collection[Need], agents_token: str) -> Iterator[Transport]:
    # Imported here so that a command that finds a server stays quick.
    from channels import web
    from gateway.app.gateway import Gateway

    with Gateway(settings_with_advice()) as gateway:
        token = secrets.token_urlsafe(32)
        if "channels" in needs or "mail" in needs:
            from channels.wiring import Channels

            app = web.create_app(Channels(gateway), [token])
        else:
            app = web.create_api(gateway, [token])
        if "models" in needs:
            gateway.wait_for_models()
        if "jobs" in needs:
            gateway.start()
        if "cloud" in needs:
            gateway.monitor.sync_remotes()
        yield partial(_over_wsgi, app, agents_token or token)
        if "mail" in needs:
            gateway.outbox.deliver("email")


def _over_wsgi(app: "Flask", token: str, method: str, target: str, body: bytes | None) -> bytes:
    """Calls the app as a WSGI server would."""
    path, _, query = target.partition("?")
    environ = {
        "REQUEST_METHOD": method,
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "CONTENT_LENGTH": str(len(body or b"")),
        "HTTP_HOST": "localhost",
        "HTTP_AUTHORIZATION": f"Bearer {token}",
        "wsgi.url_scheme": "http",
        "wsgi.input": BytesIO(body or b""),
        "wsgi.errors": sys.stderr,
    }
    return b"".join(app(environ, lambda *_: BytesIO().write))
