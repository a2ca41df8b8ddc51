"""The assistant's mail account: its settings, TLS, OAuth tokens and error remedies, shared by IMAP and SMTP."""

import ipaddress
import re
import ssl
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from gateway.base.errors import RecuerdaError, SettingsError
from gateway.base.settings import Settings, environment_name
from layers.fact import digest
from layers.keyed_log import KeyedLog

TIMEOUT_SECONDS = 30
RENEW_EARLY_SECONDS = 120


class SignInError(RecuerdaError):
    """The provider gave no OAuth token."""


class Account:
    """Checks the mail settings, and keeps an OAuth access token fresh.

    A rotated refresh token is stored in the home, keyed by the original's digest.
    """

    def __init__(self, settings: Settings) -> None:
        _check_settings(settings)
        self.settings, self.uses_oauth = settings, bool(settings.mail_oauth_refresh_token)
        self._rotated, self._lock = KeyedLog(settings.home / "mail-token.jsonl"), threading.Lock()
        self._refresh_token = self._access_token = ""
        self._good_until = 0.0

    def xoauth2(self) -> str:
        """Returns the XOAUTH2 authentication string."""
        with self._lock:
            if time.time() >= self._good_until:  # the wall clock, which keeps running while the machine sleeps
                self._refresh()
            return f"user={login_name(self.settings)}\1auth=Bearer {self._access_token}\1\1"

    def discard_token(self) -> None:
        """Forces a refresh. Call it when a server refuses the token."""
        self._good_until = 0

    def _refresh(self) -> None:
        first = self.settings.mail_oauth_refresh_token
        latest = self._refresh_token or self._rotated.read().get(digest(first), {}).get("token") or first
        granted = ask_for_tokens(self.settings, grant_type="refresh_token", refresh_token=latest)
        if (rotated := granted.get("refresh_token") or latest) != latest:
            self._refresh_token = rotated
            with suppress(OSError):
                self._rotated.rewrite({digest(first): {"token": rotated}})
                self._refresh_token = ""  # read the file next time, since another process may rotate it again
        lifetime = str(granted.get("expires_in"))
        self._access_token = granted["access_token"]
        self._good_until = time.time() + (int(lifetime) if lifetime.isdecimal() else 600) - RENEW_EARLY_SECONDS


def ask_for_tokens(settings: Settings, **grant: str) -> dict[str, Any]:
    """Posts an OAuth grant. The answer that it returns has an access token."""
    client = {"client_id": settings.mail_oauth_client_id, "client_secret": settings.mail_oauth_client_secret}
    form = {name: value for name, value in (grant | client).items() if value}
    try:
        answer = httpx2.post(settings.mail_oauth_token_url, data=form, timeout=TIMEOUT_SECONDS, verify=tls()).json()
    except (httpx2.HTTPError, ValueError) as error:
        raise SignInError(
            f"No access token could be fetched ({type(error).__name__}). "
            "Check RECUERDA_MAIL_OAUTH_TOKEN_URL and the network."
        ) from error
    granted = answer if isinstance(answer, dict) else {}
    if not re.fullmatch(r"[!-~]+", str(granted.get("access_token") or "")):
        reason = str(granted.get("error", "no token"))[:50]
        raise SignInError(
            f"The mail provider refused the sign-in ({reason}). Sign in again with `recuerda setup mail`."
        )
    return granted


def tls() -> ssl.SSLContext:
    """imaplib and smtplib verify no certificate unless they are given this context."""
    return ssl.create_default_context()


def is_loopback(host: str) -> bool:
    """Whether the host is this machine, the only place where a password may be sent without TLS."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def login_name(settings: Settings) -> str:
    """A plus-address logs in as the mailbox that it belongs to."""
    return settings.mail_user or re.sub(r"\+[^@]*", "", settings.mail_address)


def shares_mailbox(settings: Settings) -> bool:
    """Whether the mailbox also gets mail that is not for the assistant."""
    login = login_name(settings).lower()
    return "+" in settings.mail_address or ("@" in login and login != settings.mail_address.lower())


def remedy_for(error: Exception, url_setting: str, settings: Settings) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"Check the host in {url_setting}. For a certificate authority of your own, set SSL_CERT_FILE."
    if isinstance(error, ssl.SSLError):
        return f"Check that the scheme and the port in {url_setting} go together."
    if "SmtpClientAuthentication is disabled" in str(error):
        return (
            "Microsoft has turned SMTP off for this mailbox. "
            "Have an administrator turn on Authenticated SMTP for it, under Mail in the Microsoft 365 admin center."
        )
    if re.search(r"\b5\.7\.(?:139|30)\b|BasicAuthBlocked", str(error)):
        if settings.mail_oauth_refresh_token:
            return "A policy at Microsoft blocks this sign-in. Have an administrator allow Authenticated SMTP for it."
        return "Microsoft takes no password here. Run `recuerda setup mail`, choose microsoft, and sign in with OAuth."
    if not re.search("auth|login|credentials|password", f"{type(error).__name__} {error}", re.IGNORECASE):
        return f"Check {url_setting} and the network."
    if settings.mail_oauth_refresh_token:
        return "Check RECUERDA_MAIL_USER, or sign in again with `recuerda setup mail`."
    return "Check RECUERDA_MAIL_USER and RECUERDA_MAIL_PASSWORD. Most providers want an app password."


def _check_settings(settings: Settings) -> None:
    secret = "mail_oauth_refresh_token" if settings.mail_oauth_client_id else "mail_password"
    needs = {
        "imap_url": ("mail_address", secret),
        "smtp_url": ("mail_address",),
        "mail_oauth_refresh_token": ("mail_oauth_token_url", "mail_oauth_client_id"),
    }
    for setting, others in needs.items():
        if getattr(settings, setting) and (missing := [name for name in others if not getattr(settings, name)]):
            names = " and ".join(map(environment_name, missing))
            raise SettingsError(f"{environment_name(setting)} is set, so {names} must be set too.")
    if settings.imap_url and settings.mail_address.lower() in map(str.lower, settings.owner_email):
        example = settings.mail_address.replace("@", "+recuerda@")
        raise SettingsError(f"RECUERDA_MAIL_ADDRESS is one of your own. Give the assistant another, such as {example}.")
    token_url = urlsplit(settings.mail_oauth_token_url)
    if token_url.scheme == "http" and not is_loopback(token_url.hostname or ""):
        raise SettingsError("RECUERDA_MAIL_OAUTH_TOKEN_URL receives your secrets, so it must start with https://.")
