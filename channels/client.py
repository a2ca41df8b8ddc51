"""The commands' client for the JSON API.

It calls the server running on this home, the gateway that this home has joined, or a gateway in this process.
"""

import http.client
import json
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import unquote, urlencode, urlsplit

import click

from channels.hooks.connection import home_folder, running_server
from gateway.base.errors import InvalidInputError, RecuerdaError, SettingsError

if TYPE_CHECKING:
    from flask import Flask

    from gateway.base.settings import Settings

TIMEOUT_SECONDS = 120
JOINED_FILE = "gateway.json"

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
    elif joined := joined_gateway():
        try:
            yield Client(partial(_over_http, joined["url"], token or joined["token"]), joined["url"])
        except ApiError as error:
            if error.code != "unauthorized" or token:
                raise
            advice = f"If you have a new one, run `recuerda join {joined['url']} --token -`."
            raise ApiError(error.code, f"The gateway no longer takes your token. {advice}") from None
    else:
        with _in_process(needs, token) as transport:
            yield Client(transport)


def checked_url(url: str, token: str) -> str:
    """Checks a gateway's address and token as they were typed, and returns the address. It may be empty."""
    if not re.fullmatch(r"[!-~]*", token):
        raise InvalidInputError("A token has no spaces or accents. Copy it again.")
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = re.fullmatch(r"[!-~]+", url) and not (parts.query or parts.fragment or "@" in parts.netloc)
        if not url or (is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
            return url and parts.geturl().rstrip("/").removesuffix("/mcp")
    raise InvalidInputError(
        "--url is the gateway's address, such as https://memory.example.com or http://10.0.0.5:8765."
    )


def has_server() -> bool:
    return running_server(home_folder()) is not None


def joined_gateway() -> dict[str, str] | None:
    """Returns the `url` and `token` that `recuerda join` stored in this home, if it did."""
    path = Path(home_folder(), JOINED_FILE)
    try:
        stored = json.loads(path.read_bytes())
        return {name: str(stored[name]) for name in ("url", "token")}
    except (OSError, ValueError, LookupError, TypeError):
        if not os.path.exists(path):  # noqa: PTH110 - this one never raises
            return None
        raise SettingsError(f"{path} cannot be read. Run `recuerda join URL --token -` again, or delete it.") from None


def settings_with_advice() -> "Settings":
    """Loads the settings of a home that has its own memory, and warns about variables that look mistyped."""
    from gateway.base.settings import load_settings, mistyped_in

    if joined := joined_gateway():
        raise SettingsError(
            f"This home uses the gateway at {joined['url']}, and this command works only on that machine. "
            f"For a memory of your own here, set RECUERDA_HOME to another folder, or delete its {JOINED_FILE}."
        )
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
    from channels.credentials import new_local_token
    from gateway.app.gateway import Gateway

    with Gateway(settings_with_advice()) as gateway:
        token = new_local_token()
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
            for each in gateway.household.opened():
                each.outbox.deliver("email")


def _over_wsgi(app: "Flask", token: str, method: str, target: str, body: bytes | None) -> bytes:
    """Calls the app as a WSGI server would."""
    path, _, query = target.partition("?")
    environ = {
        "REQUEST_METHOD": method,
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "CONTENT_LENGTH": str(len(body or b"")),
        "HTTP_HOST": "localhost:8765",  # an invitation's link is for the server's usual address
        "HTTP_AUTHORIZATION": f"Bearer {token}",
        "wsgi.url_scheme": "http",
        "wsgi.input": BytesIO(body or b""),
        "wsgi.errors": sys.stderr,
    }
    return b"".join(app(environ, lambda *_: BytesIO().write))
