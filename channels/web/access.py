"""Authentication and access control. Every route needs credentials unless it is exempted here.

Logins are tracked on the server, so that a link works only once and logging out ends a session permanently.
"""

import hmac
import ipaddress
import os
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from flask import Flask, abort, g, redirect, request, session
from flask.sessions import SecureCookieSessionInterface
from werkzeug import Response
from werkzeug.exceptions import NotFound

from channels.credentials import Credentials, bearer_in
from gateway.app.gateway import Gateway
from gateway.app.household import Household
from gateway.app.login_links import LoginLinks
from gateway.base.errors import NotFoundError, StorageError
from gateway.base.grant import key_of
from gateway.base.home import home_path
from layers.fact import OWNER, digest
from layers.files import sync

IDLE_LIFETIME = timedelta(days=31)
MOST_FORM_BYTES = 64 << 10

_OPEN = ("static", "pages.login", "pages.join", "api.members.join", "feed.content")  # most check a secret of their own
_WEBHOOKS, _FOR_AGENTS = "webhooks", "api.agent"


class Sessions:
    """Each session is an empty file whose modification time is its last use. Deleting one works on a full disk."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._unsaved = folder, set[str]()

    def start(self) -> str:
        session_id = secrets.token_urlsafe(32)
        try:
            for path in filter(_is_expired, self._folder.glob("login-*")):
                path.unlink(missing_ok=True)
            self._path(session_id).touch(mode=0o600)
        except OSError:
            self._unsaved.add(session_id)  # kept until a restart, so that the owner can log in and see the problem
        self._renew(session_id)
        return session_id

    def resume(self, session_id: str) -> bool:
        """Returns whether the session is still valid, and if so resets its idle time."""
        if session_id not in self._unsaved and _is_expired(self._path(session_id)):
            return False
        self._renew(session_id)
        return True

    def end(self, session_id: str) -> None:
        if session_id in self._unsaved:
            self._unsaved.discard(session_id)
            return
        try:
            self._path(session_id).unlink(missing_ok=True)
            sync(self._folder)
        except OSError as error:
            raise StorageError(f"You are still logged in: {error.strerror}. Check {self._folder}.") from error

    def _renew(self, session_id: str) -> None:
        with suppress(OSError):
            os.utime(self._path(session_id), (time.time(),) * 2)

    def _path(self, session_id: str) -> Path:
        return self._folder / f"login-{key_of(session_id)}"


class _Cookies(SecureCookieSessionInterface):
    def __init__(self, public_url: str) -> None:
        self._public = urlsplit(public_url)

    def get_cookie_secure(self, app: Flask) -> bool:
        """Marks the cookie Secure on the public HTTPS host, even behind a TLS proxy, but not on plain loopback."""
        return request.is_secure or (self._public.scheme == "https" and self._public.netloc == request.host)


class Access:
    """Guards every request to the app, and logs browsers in and out."""

    def __init__(self, app: Flask, household: Household, credentials: Credentials, hosts: Sequence[str]) -> None:
        self._settings = settings = household.first.settings
        self._household, self._credentials = household, credentials
        self._public_host = urlsplit(settings.public_url).hostname
        self._hosts = {"localhost", self._public_host, *(host.lower() for host in (*hosts, *settings.allowed_hosts))}
        self.links = LoginLinks(household.first.home, has_one_server=not settings.database_url)
        self._sessions: dict[str, Sessions] = {}
        app.secret_key = hmac.digest(credentials.tokens[0].encode(), str(settings.home).encode(), "sha256")
        app.permanent_session_lifetime = IDLE_LIFETIME
        app.session_interface = _Cookies(settings.public_url)
        # Cookies ignore ports, so two homes on one machine need two names.
        app.config.update(SESSION_COOKIE_NAME=f"recuerda-{digest(str(settings.home))}", SESSION_COOKIE_SAMESITE="Lax")
        app.before_request(self._guard)

    def log_in(self, *, token: str = "", key: str = "") -> bool:
        """Logs in with a token or a link's key. A key is spent even if already logged in. Only failures are limited."""
        if key:
            gateway = self._household.gateway_of(self.links.redeem(key))
        else:
            gateway = caller.gateway if (caller := self._credentials.caller(token)) and not caller.grant else None
        if gateway:
            self.start_session(gateway)
        elif not key:
            self._credentials.note_failure()
        return bool(gateway or (key and self.logged_in()))

    def join(self, invitation: str) -> tuple[Gateway, str]:
        """Spends an invitation and logs the browser in. Returns the new member's gateway and token."""
        try:
            gateway, token = self._household.join(invitation)
        except NotFoundError:
            self._credentials.note_failure()
            raise
        self.start_session(gateway)
        return gateway, token

    def has_members(self) -> bool:
        """Whether anyone besides the owner has joined or is invited."""
        return len(self._household.first.members.all()) > 1

    def start_session(self, gateway: Gateway) -> None:
        """Logs the browser in as this gateway's member, in place of anyone else."""
        if self.logged_in() is not gateway:
            self.log_out()
            session.permanent, session["member"] = True, gateway.home.member
            session["token"] = gateway.members.token_version  # so that a new token ends the session
            session["csrf"] = self._sessions_of(gateway).start()  # the session's id is also its CSRF token

    def log_out(self) -> None:
        if gateway := self.logged_in():
            self._sessions_of(gateway).end(session["csrf"])
        session.clear()

    def token_file(self) -> str:
        """Returns where the token is. A path may hold the owner's name, so only this machine is told it in full."""
        home, host = self._settings.home, urlsplit(f"//{request.host}").hostname
        is_proxied = any(name in request.headers for name in ("Forwarded", "X-Forwarded-For", "X-Real-IP"))
        if home == home_path(environment={}):
            return "~/.recuerda/token"
        is_local = {request.remote_addr, host} <= {"127.0.0.1", "::1", "localhost"} and not is_proxied
        return str(home / "token") if is_local else "$RECUERDA_HOME/token"

    def logged_in(self) -> Gateway | None:
        gateway = self._household.gateway_of(session.get("member", OWNER)) if "csrf" in session else None
        if not gateway or session.get("token", "") != gateway.members.token_version:
            return None
        return gateway if self._sessions_of(gateway).resume(session["csrf"]) else None

    def _sessions_of(self, gateway: Gateway) -> Sessions:
        """Sessions are kept in each member's home, since the owner knows the key that signs the cookies."""
        return self._sessions.setdefault(gateway.home.member, Sessions(gateway.home.sync))

    def _guard(self) -> Response | None:
        if _WEBHOOKS in request.blueprints:  # each channel checks its own callers
            return None
        self._check_host()
        if request.blueprint == "pages" or request.endpoint in _OPEN:
            request.max_content_length = MOST_FORM_BYTES
        is_write = request.method not in ("GET", "HEAD", "OPTIONS")
        bearer = bearer_in(request.headers.get("Authorization", ""))
        if caller := self._credentials.caller(bearer):
            if caller.grant and request.blueprint != _FOR_AGENTS:
                abort(403, "An agent's token works only on /mcp and under /api/agent.")
            g.grant, g.is_local = caller.grant, caller.is_local
            _serve(caller.gateway)
            return None
        if is_write and request.origin and not self._is_own(request.origin):
            abort(403, "This request came from another site.")
        if request.endpoint in _OPEN or is_missing_page():
            return None
        if gateway := self.logged_in():
            sent = request.headers.get("X-CSRF-Token") or (request.form.get("csrf", "") if is_write else "")
            # A page that is still open from an earlier login must not read as whoever is logged in now.
            if (is_write or sent) and not hmac.compare_digest(sent.encode(), session["csrf"].encode()):
                abort(403, "The CSRF token is missing or out of date. Reload the page.")
            _serve(gateway)
            return None
        if request.blueprint == "pages":
            return redirect("/login")
        raise self._credentials.refusal(bearer)

    def _check_host(self) -> None:
        """Guards against DNS rebinding by allowing only known host names and bare IP addresses."""
        try:
            host = urlsplit(f"//{request.host}").hostname or ""
            if host not in self._hosts:
                ipaddress.ip_address(host)
        except ValueError:
            abort(400, "This host name is not known. Add it to RECUERDA_ALLOWED_HOSTS, or set RECUERDA_PUBLIC_URL.")

    def _is_own(self, origin: str) -> bool:
        return origin.partition("://")[2] in (request.host, urlsplit(self._settings.public_url).netloc or None)


def _serve(gateway: Gateway) -> None:
    """Makes this the gateway that the request's route uses."""
    gateway.pull()
    g.gateway = gateway


def is_missing_page() -> bool:
    """Whether the request asks for a page that does not exist. Under /api and /mcp, the caller is a program."""
    is_page = request.method in ("GET", "HEAD") and request.path.split("/")[1] not in ("api", "mcp")
    return is_page and isinstance(request.routing_exception, NotFound)


def _is_expired(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > IDLE_LIFETIME.total_seconds()
    except OSError:
        return True
