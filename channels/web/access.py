"""Who may call what. Every route is closed unless it is named here."""

import hmac
import ipaddress
import secrets
from collections.abc import Sequence
from datetime import timedelta
from urllib.parse import urlsplit

from flask import Flask, abort, g, redirect, request, session
from flask.sessions import SecureCookieSessionInterface
from itsdangerous import BadData, URLSafeTimedSerializer
from werkzeug import Response

from channels.credentials import Credentials, bearer_in
from gateway.settings import Settings
from layers.fact import digest

LINK_LIFETIME = timedelta(hours=1)
MOST_FORM_BYTES = 64 << 10

_OPEN = ("pages.login", "static")
_SIGNED_BY_TWILIO, _FOR_AGENTS = "sms", "api.agent"


class _Sessions(SecureCookieSessionInterface):
    def __init__(self, public_url: str) -> None:
        self._public = urlsplit(public_url)

    def get_cookie_secure(self, app: Flask) -> bool:
        """Behind a TLS proxy the request looks like plain HTTP, but loopback logins must still work."""
        return request.is_secure or (self._public.scheme == "https" and self._public.netloc == request.host)


def login_key(settings: Settings, token: str) -> str:
    """For a link that logs in. It expires, so the token itself stays out of logs and browser history."""
    return _signer(settings, token).dumps("login")


class Access:
    def __init__(self, app: Flask, settings: Settings, credentials: Credentials, hosts: Sequence[str]) -> None:
        self._settings, self._credentials = settings, credentials
        self._public_host = urlsplit(settings.public_url).hostname
        self._hosts = {"localhost", self._public_host, *(host.lower() for host in (*hosts, *settings.allowed_hosts))}
        app.secret_key = _signing_key(settings, credentials.tokens[0])
        app.session_interface = _Sessions(settings.public_url)
        # Cookies ignore ports, so two homes on one machine need two names.
        app.config.update(SESSION_COOKIE_NAME=f"recuerda-{digest(str(settings.home))}", SESSION_COOKIE_SAMESITE="Lax")
        app.before_request(self._guard)

    def log_in(self, *, token: str = "", key: str = "") -> bool:
        if key and self._is_fresh(key):
            accepted = True
        else:
            self._credentials.refuse_if_hammered()
            accepted = self._credentials.is_the_owners(token)
        if accepted:
            session.permanent = True
            session.setdefault("csrf", secrets.token_urlsafe(32))
        else:
            self._credentials.note_failure()
        return accepted

    def _guard(self) -> Response | None:
        if request.blueprint == _SIGNED_BY_TWILIO:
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
        if request.endpoint in _OPEN:
            return None
        if "csrf" in session:
            sent = request.headers.get("X-CSRF-Token") or (request.form.get("csrf", "") if is_write else "")
            if is_write and not hmac.compare_digest(sent.encode(), session["csrf"].encode()):
                abort(403, "The CSRF token is missing or out of date. Reload the page.")
            return None
        if request.blueprint == "pages":
            return redirect("/login")
        raise self._credentials.refusal(bearer)

    def _check_host(self) -> None:
        """A page on another site can point its own name at this machine, but not a bare address."""
        try:
            host = urlsplit(f"//{request.host}").hostname or ""
            if host not in self._hosts:
                ipaddress.ip_address(host)
        except ValueError:
            abort(400, "This host name is not known. Add it to RECUERDA_ALLOWED_HOSTS, or set RECUERDA_PUBLIC_URL.")

    def _is_own(self, origin: str) -> bool:
        return origin.partition("://")[2] in (request.host, urlsplit(self._settings.public_url).netloc or None)

    def _is_fresh(self, key: str) -> bool:
        try:
            _signer(self._settings, self._credentials.tokens[0]).loads(key, max_age=int(LINK_LIFETIME.total_seconds()))
        except BadData:
            return False
        return True


def _signing_key(settings: Settings, token: str) -> bytes:
    return hmac.digest(token.encode(), str(settings.home).encode(), "sha256")


def _signer(settings: Settings, token: str) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(_signing_key(settings, token), salt="login link")
