"""Commands speak the JSON API: to the server running on this home, or else to a gateway in this process."""

import http.client
import json
import os
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlencode, urlsplit

import click
from filelock import FileLock, Timeout

from gateway.errors import RecuerdaError
from gateway.home import home_path

if TYPE_CHECKING:
    from gateway.settings import Settings

ADDRESS_FILE, SERVER_LOCK = "server.json", "sync/server.lock"
TIMEOUT_SECONDS, CLOUD_CHECK_SECONDS = 120, 5

Need = Literal["models", "jobs", "cloud", "mail"]
Transport = Callable[[str, str, bytes | None], bytes]


class ApiError(RecuerdaError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Client:
    transport: Transport
    server_url: str | None = None

    def get(self, route: str, **query: object) -> dict[str, Any]:
        given = {name: value for name, value in query.items() if value is not None}
        return self.send("GET", f"{route}?{urlencode(given, errors='replace')}", None)

    def post(self, route: str, **body: object) -> dict[str, Any]:
        return self.send("POST", route, json.dumps(body, ensure_ascii=False).encode(errors="replace"))

    def send(self, method: str, route: str, body: bytes | None) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(self.transport(method, f"/api/{route}", body))
        if "error" in answer:
            raise ApiError(**answer["error"])
        return answer


@contextmanager
def connect(*needs: Need) -> Iterator[Client]:
    """`needs` say what a gateway in this process must do first, which a server has done already."""
    if address := _running_server(home_path()):
        yield Client(partial(_over_http, address["url"], address["token"]), address["url"])
    else:
        with _in_process(needs) as transport:
            yield Client(transport)


def has_server() -> bool:
    return _running_server(home_path()) is not None


def settings_with_advice() -> "Settings":
    from gateway.settings import load_settings, mistyped_in

    for advice in mistyped_in(os.environ):
        click.echo(f"Warning: {advice}", err=True)
    return load_settings()


def _running_server(home: Path) -> dict[str, str] | None:
    """The lock shows that the server is alive. After a crash its port may belong to anything."""
    with suppress(OSError, ValueError):
        address: dict[str, str] = json.loads((home / ADDRESS_FILE).read_bytes())
        try:
            FileLock(home / SERVER_LOCK, mode=0o600).acquire(timeout=0).lock.release()
        except Timeout:
            return address
    return None


def _over_http(url: str, token: str, method: str, path: str, body: bytes | None) -> bytes:
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=TIMEOUT_SECONDS)
    try:
        connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
        return connection.getresponse().read()
    except (OSError, http.client.HTTPException) as error:
        raise RecuerdaError(f"The server at {url} did not answer ({error}). Look at its log, or restart it.") from error
    finally:
        connection.close()


@contextmanager
def _in_process(needs: Collection[Need]) -> Iterator[Transport]:
    # Imported here so that a command that finds a server stays quick.
    from channels.web import create_app
    from channels.wiring import Channels
    from gateway.core import Gateway

    with Gateway(settings_with_advice()) as gateway:
        token, channels = secrets.token_urlsafe(32), Channels(gateway)
        caller = create_app(channels, [token]).test_client()
        if "models" in needs:
            gateway.models.wait()
        if "jobs" in needs:
            gateway.start()
        if "cloud" in needs and gateway.cloud:
            gateway.cloud.check(CLOUD_CHECK_SECONDS)
        headers = {"Authorization": f"Bearer {token}"}
        yield lambda method, path, body: caller.open(path, method=method, data=body, headers=headers).data
        if "mail" in needs:
            channels.mail.send_replies()
