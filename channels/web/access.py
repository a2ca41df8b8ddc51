"""Authentication and access control. Every route needs credentials unless it is exempted here.

Logins are tracked on the server, so that a link works only once and logging out ends a session permanently.
"""

import hashlib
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
from gateway.base.errors import StorageError
from gateway.base.home import Home, home_path
from gateway.base.settings import Settings
from layers.fact import digest
from layers.files import sync

LINK_LIFETIME, IDLE_LIFETIME = timedelta(hours=1), timedelta(days=31)
MOST_FORM_BYTES = 64 << 10

_OPEN = ("pages.login", "static", "feed.content")  # the feed checks its own secret
_WEBHOOKS, _FOR_AGENTS = "webhooks", "api.agent"


class LoginLinks:
    """Single-use login links. They are kept only in memory, so a restart invalidates them."""

    def __init__(self) -> None:
        self._expiry_times: dict[str, float] = {}

    def issue(self, url: str, public_url: str) -> dict[str, str | None]:
        return {"link": self._link(url), "public_link": self._link(public_url) if public_url else None}

    def redeem(self, key: str) -> bool:
        return self._expiry_times.pop(_hashed(key), 0) > time.time()

    def _link(self, url: str) -> str:
        """The key is in the URL fragment, so it appears in no access log and a link preview cannot spend it."""
        key = secrets.token_urlsafe(24)
        self._expiry_times[_hashed(key)] = time.time() + LINK_LIFETIME.total_seconds()
        return f"{url.rstrip('/')}/login#key={key}"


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
        return self._folder / f"login-{_hashed(session_id)}"


class _Cookies(SecureCookieSessionInterface):
    def __init__(self, public_url: str) -> None:
        self._public = urlsplit(public_url)

    def get_cookie_secure(self, app: Flask) -> bool:
        """Marks the cookie Secure on the public HTTPS host, even behind a TLS proxy, but not on plain loopback."""
        return request.is_secure or (self._public.scheme == "https" and self._public.netloc == request.host)


class Access:
    """Guards every request to the app, and logs browsers in and out."""

    def __init__(self, app: Flask, settings: Settings, credentials: Credentials, hosts: Sequence[str]) -> None:
        self._settings, self._credentials = settings, credentials
        self._public_host = urlsplit(settings.public_url).hostname
        self._hosts = {"localhost", self._public_host, *(host.lower() for host in (*hosts, *settings.allowed_hosts))}
        self.links, self._sessions = LoginLinks(), Sessions(Home(settings.home).sync)
        app.secret_key = hmac.digest(credentials.tokens[0].encode(), str(settings.home).encode(), "sha256")
        app.permanent_session_lifetime = IDLE_LIFETIME
        app.session_interface = _Cookies(settings.public_url)
        # Cookies ignore ports, so two homes on one machine need two names.
        app.config.update(SESSION_COOKIE_NAME=f"recuerda-{digest(str(settings.home))}", SESSION_COOKIE_SAMESITE="Lax")
        app.before_request(self._guard)

    def log_in(self, *, token: str = "", key: str = "") -> bool:
        """Logs in with a token or a link's key. A key is spent even if already logged in. Only failures are limited."""
        is_proven = self.links.redeem(key) if key else self._credentials.is_the_owners(token)
        if is_proven and not self._is_logged_in():
            session.permanent = True
            session["csrf"] = self._sessions.start()  # the session's id is also its CSRF token
        elif not (is_proven or key):
            self._credentials.note_failure()
        return is_proven or bool(key and self._is_logged_in())

    def log_out(self) -> None:
        self._sessions.end(session.get("csrf", ""))
        session.clear()

    def token_file(self) -> str:
        """Returns where the token is. A path may hold the owner's name, so only this machine is told it in full."""
        home, host = self._settings.home, urlsplit(f"//{request.host}").hostname
        is_proxied = any(name in request.headers for name in ("Forwarded", "X-Forwarded-For", "X-Real-IP"))
        if home == home_path(environment={}):
            return "~/.recuerda/token"
        is_local = {request.remote_addr, host} <= {"127.0.0.1", "::1", "localhost"} and not is_proxied
        return str(home / "token") if is_local else "$RECUERDA_HOME/token"

    def _is_logged_in(self) -> bool:
        return "csrf" in session and self._sessions.resume(session["csrf"])

    def _guard(self) -> Response | None:
        if _WEBHOOKS in request.blueprints:  # each channel checks its own callers
            return None
        self._check_host()
        if request.blueprint == "pages":
            request.max_content_length = MOST_FORM_BYTES
        is_write = request.method not in ("GET", "HEAD", "OPTIONS")
        bearer = bearer_in(request.headers.get("Authorization", ""))
        if self._credentials.is_the_owners(bearer):
            return None
        if grant := self._credentials.grant_for(bearer):
            if request.blueprint != _FOR_AGENTS:
                abort(403, "An agent's token works only on /mcp and under /api/agent.")
            g.grant = grant
            return None
        if is_write and request.origin and not self._is_own(request.origin):
            abort(403, "This request came from another site.")
        if request.endpoint in _OPEN or is_missing_page():
            return None
        if self._is_logged_in():
            sent = request.headers.get("X-CSRF-Token") or (request.form.get("csrf", "") if is_write else "")
            if is_write and not hmac.compare_digest(sent.encode(), session["csrf"].encode()):
                abort(403, "The CSRF token is missing or out of date. Reload the page.")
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


def is_missing_page() -> bool:
    """Whether the request asks for a page that does not exist. Under /api and /mcp, the caller is a program."""
    is_page = request.method in ("GET", "HEAD") and request.path.split("/")[1] not in ("api", "mcp")
    return is_page and isinstance(request.routing_exception, NotFound)


def _is_expired(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > IDLE_LIFETIME.total_seconds()
    except OSError:
        return True


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
