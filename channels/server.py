"""One process for the web app, the API, MCP, SMS, mail and the background jobs."""

import ctypes
import logging
import os
import shlex
import signal
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any, cast

import uvicorn
from a2wsgi import WSGIMiddleware
from starlette.types import ASGIApp

from channels.cli import output
from channels.credentials import new_local_token
from channels.main_server import MainRole
from channels.mcp.endpoint import Endpoint
from channels.web import create_app
from channels.wiring import Channels
from gateway.app.gateway import Gateway
from gateway.app.login_links import LoginLinks
from gateway.base.errors import RecuerdaError
from gateway.base.home import Home, own_command
from gateway.base.redaction import redact
from gateway.base.settings import Settings
from layers.fact import OWNER

_M_MMAP_THRESHOLD, _M_ARENA_MAX, _M_TRIM_THRESHOLD = -3, -8, -1


def serve(settings: Settings, host: str, port: int) -> None:
    """Runs the server until it is interrupted or terminated."""
    _start_logging(has_details=settings.log_details)
    _keep_memory_small()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until there is a server to stop
    if settings.member != OWNER:
        raise RecuerdaError(f"This is a member's home. Set RECUERDA_HOME to {settings.owners.home}, and start again.")
    Home(settings.home).create()
    with ExitStack() as held:
        role = held.enter_context(closing(MainRole(settings)))
        with role.starting():
            listener, gateway = held.enter_context(_listen(host, port)), held.enter_context(Gateway(settings))
            token = settings.token or gateway.home.secret("token")
        local_token = new_local_token()
        channels = Channels(gateway)
        web_app = create_app(channels, [token, local_token], [host])
        adapted = cast("ASGIApp", WSGIMiddleware(web_app, workers=32))  # type: ignore[arg-type]
        app = Endpoint(web_app.extensions["credentials"], adapted)
        url = _url(host, listener.getsockname()[1])
        held.callback(role.withdraw_address)
        is_main = role.take(gateway, url, local_token)
        channels.start(jobs := gateway.start(), listens=is_main)

        def take_over() -> None:
            with suppress(RecuerdaError):  # PostgreSQL has yet to notice that the last one has ended
                if role.take(gateway, url, local_token):
                    logging.info("This is now the main server.")
                    channels.listen(jobs)

        if not is_main:
            jobs.every(1, take_over)
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",  # the access log would hold queries, which are the owner's words
            timeout_graceful_shutdown=5,
            h11_max_incomplete_event_size=1 << 20,  # so that a long query is refused by name
        )
        server = uvicorn.Server(config)
        signal.signal(signal.SIGTERM, server.handle_exit)  # an exception raised in the middle of an import may be lost
        print("\n".join(_greeting(settings, url, web_app.extensions["access"].links)), flush=True)
        server.run([listener])


def _greeting(settings: Settings, url: str, links: LoginLinks) -> Iterator[str]:
    """The lines printed at start. A login link is printed only to a terminal, never to a log."""
    yield f"Recuerda is running, with its memory in {settings.home}"
    command = f"RECUERDA_HOME={shlex.quote(str(settings.home))} " * ("RECUERDA_HOME" in os.environ)
    command += shlex.join([*own_command(), "login"])
    if sys.stdout and sys.stdout.isatty():
        yield from output.login_links(links.issue(settings.member, url, settings.public_url))
        yield f"For another, run: {command}"
    else:
        yield f"Open the chat: {url}/login"
        yield f"Log in with the token in {'your settings' if settings.token else settings.home / 'token'}"
        yield f"Or get a link that logs you in: {command}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise RecuerdaError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{reachable}]:{port}" if ":" in reachable else f"http://{reachable}:{port}"


class RedactingFormatter(logging.Formatter):
    """Redacts secrets. An exception's message may quote the owner, so by default only its type and stack are logged."""

    def __init__(self, *, has_details: bool) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._has_details = has_details

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))

    def formatException(self, ei: Any) -> str:
        if self._has_details:
            return super().formatException(ei)
        kind, _, frames = ei
        return f"{''.join(traceback.format_tb(frames))}{kind.__name__}. RECUERDA_LOG_DETAILS=true would show its text."


def _start_logging(*, has_details: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(has_details=has_details))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    for chatty in ("httpx", "httpx2", "mcp"):  # they log every request
        logging.getLogger(chatty).setLevel(logging.WARNING)


def _keep_memory_small() -> None:
    """By default glibc gives each thread its own heap, and keeps the memory of large arrays after they are freed."""
    if sys.platform != "linux":
        return
    with suppress(OSError, AttributeError):  # not every C library has mallopt
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 8 << 20), (_M_TRIM_THRESHOLD, 32 << 20)):
            ctypes.CDLL(None).mallopt(option, value)
