"""Sets up email: the addresses, the provider, the sign-in, a round-trip test, and a test mail from the owner."""

import base64
import hashlib
import secrets
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

import click

from channels.email import checks
from channels.email.account import Account, SignInError, ask_for_tokens, login_name
from channels.email.authentication import UnprovenError
from channels.email.verdicts import provider_named
from channels.setup.interview import Interview
from gateway.base.errors import RecuerdaError

REDIRECT = "http://localhost"


class SignIn(NamedTuple):
    """A provider's OAuth endpoints."""

    page: str
    token_url: str
    scope: str


class Provider(NamedTuple):
    """The settings that follow from the choice of a provider."""

    domains: tuple[str, ...]
    imap_url: str
    smtp_url: str
    authserv: str
    password_advice: str  # empty where passwords are refused
    sign_in: SignIn | None = None


_MICROSOFT = "https://login.microsoftonline.com/common/oauth2/v2.0"
_APP_PASSWORD = "Make an app password on the account's security page."
PROVIDERS = {
    "gmail": Provider(
        ("gmail", "googlemail"),
        "imaps://imap.gmail.com",
        "smtps://smtp.gmail.com",
        "mx.google.com",
        "Turn on 2-step verification, then make an app password at https://myaccount.google.com/apppasswords.",
        SignIn(
            "https://accounts.google.com/o/oauth2/v2/auth",
            "https://oauth2.googleapis.com/token",
            "https://mail.google.com/",
        ),
    ),
    "fastmail": Provider(
        ("fastmail",),
        "imaps://imap.fastmail.com",
        "smtps://smtp.fastmail.com",
        "messagingengine.com",
        "Make an app password for IMAP and SMTP in Fastmail's settings, under Privacy & Security.",
    ),
    "microsoft": Provider(
        ("outlook", "hotmail", "live", "msn"),
        "imaps://outlook.office365.com",
        "smtp://smtp.office365.com",
        "outlook.com",
        "",
        SignIn(
            f"{_MICROSOFT}/authorize",
            f"{_MICROSOFT}/token",
            "https://outlook.office.com/IMAP.AccessAsUser.All https://outlook.office.com/SMTP.Send offline_access",
        ),
    ),
    "icloud": Provider(
        ("icloud", "me", "mac"),
        "imaps://imap.mail.me.com",
        "smtp://smtp.mail.me.com",
        "icloud.com",
        "Make an app-specific password at https://account.apple.com, under Sign-In and Security.",
    ),
    "yahoo": Provider(
        ("yahoo", "ymail"), "imaps://imap.mail.yahoo.com", "smtps://smtp.mail.yahoo.com", "yahoo.com", _APP_PASSWORD
    ),
    "aol": Provider(("aol",), "imaps://imap.aol.com", "smtps://smtp.aol.com", "aol.com", _APP_PASSWORD),
    "yandex": Provider(
        ("yandex", "ya"),
        "imaps://imap.yandex.com",
        "smtps://smtp.yandex.com",
        "yandex.net",
        f"Turn on IMAP in the mail settings. {_APP_PASSWORD}",
    ),
    "other": Provider((), "", "", "", "Use an app password if the provider offers them."),
}
_OAUTH_FIELDS = ("mail_oauth_token_url", "mail_oauth_client_id", "mail_oauth_client_secret", "mail_oauth_refresh_token")


def set_up(interview: Interview) -> None:
    owners = interview.ask("owner_email", "Your addresses, with commas between", optional=interview.has_members)
    interview.tell(
        "The assistant needs an address of its own: a mailbox, or a plus-address such as you+recuerda@gmail.com."
    )
    interview.ask("mail_address", "The assistant's address")
    provider = _choose_provider(interview)
    interview.ask("mail_user", "Login name", login_name(interview.settings))
    uses_oauth = bool(interview["mail_oauth_refresh_token"])
    if provider.sign_in and (
        not provider.password_advice or click.confirm("  Sign in with OAuth instead of an app password?", uses_oauth)
    ):
        _sign_in(interview, provider.sign_in)
    elif provider.sign_in or not uses_oauth:
        interview.tell(provider.password_advice)
        interview.ask("mail_password", "App password", secret=True)
        interview.answers |= dict.fromkeys(_OAUTH_FIELDS, "")
    account = Account(interview.settings)
    interview.check("Logging in", lambda: checks.probe_logins(account))
    interview.check("Sending a test mail", lambda: checks.probe_round_trip(account))
    if not owners:
        return
    if not (interview["mail_authserv"] and _is_accepted(account)):
        interview.tell(f"To prove that your mail is accepted, send any mail to {interview['mail_address']} now.")
        click.prompt("  Press Enter once it has arrived", "", show_default=False)
        _find_authserv(interview, account)
    interview.check("Checking your latest mail", lambda: _prove_acceptance(Account(interview.settings)))


def _choose_provider(interview: Interview) -> Provider:
    """Asks for the provider. Its preset fills only unset values, unless the owner agrees to switch servers."""
    domain, host = interview["mail_address"].lower().rpartition("@")[2].partition(".")[0], _host(interview["imap_url"])
    likely = (
        name for name, each in PROVIDERS.items() if (_host(each.imap_url) == host if host else domain in each.domains)
    )
    default = next(likely, "other")
    provider = PROVIDERS[click.prompt("  Its provider", default, type=click.Choice(PROVIDERS))]
    if not provider.imap_url:
        interview.ask("imap_url", "IMAP server, as imaps://host")
        interview.ask("smtp_url", "SMTP server, as smtps://host, or smtp://host for STARTTLS")
        return provider
    question = f"  The mailbox is now read from {host}. Change to this provider's servers?"
    is_moving = host not in ("", _host(provider.imap_url)) and click.confirm(question, default=default != "other")
    preset = {"imap_url": provider.imap_url, "smtp_url": provider.smtp_url, "mail_authserv": provider.authserv}
    interview.answers |= {field: value for field, value in preset.items() if is_moving or not interview[field]}
    if is_moving:
        interview.answers |= dict.fromkeys(_OAUTH_FIELDS, "")
    return provider


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _sign_in(interview: Interview, sign_in: SignIn) -> None:
    """Signs in with OAuth. The browser may be on another machine, so the user pastes the redirect address."""
    if interview["mail_oauth_refresh_token"] and not click.confirm("  Sign in again?", default=True):
        return
    interview.tell(f"Register a desktop app with the provider, with {REDIRECT} as its redirect address.")
    client_id = interview.ask("mail_oauth_client_id", "Its client ID")
    interview.ask("mail_oauth_client_secret", "Its client secret", secret=True, optional=True)
    interview.answers["mail_oauth_token_url"] = interview["mail_oauth_token_url"] or sign_in.token_url
    verifier, state = secrets.token_urlsafe(48), secrets.token_urlsafe(16)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=")
    query = {"client_id": client_id, "redirect_uri": REDIRECT, "response_type": "code", "scope": sign_in.scope}
    query |= {"state": state, "code_challenge": challenge.decode(), "code_challenge_method": "S256"}
    query |= {"access_type": "offline", "prompt": "consent", "login_hint": interview["mail_user"]}
    interview.tell("Open this address and sign in. You will land on a page that does not load; copy its address.")
    click.echo(f"\n{sign_in.page}?{urlencode(query)}\n")
    landed = parse_qs(click.prompt("  The address you landed on").strip().partition("?")[2].partition("#")[0])
    if "code" not in landed or landed.get("state") != [state]:
        raise SignInError("That is not where this sign-in ended. Copy the whole address, with its code= and state=.")
    grant = {"grant_type": "authorization_code", "code": landed["code"][0], "redirect_uri": REDIRECT}
    granted = ask_for_tokens(interview.settings, **grant, code_verifier=verifier)
    if not granted.get("refresh_token"):
        raise SignInError("The provider gave no refresh token. Allow the app offline access, and try again.")
    interview.answers |= {"mail_oauth_refresh_token": granted["refresh_token"], "mail_password": ""}


def _find_authserv(interview: Interview, account: Account) -> None:
    """Infers the provider from the mail that the owner has just sent, which is known to be genuine."""
    present, found = interview["mail_authserv"], checks.find_authserv(account)
    if not found or provider_named(present).covers(found):
        return
    if not present:
        interview.ask("mail_authserv", "The provider whose checks of a sender are trusted", found, optional=True)
    elif not _is_accepted(account) and click.confirm(
        f"  Your mail was checked by {found!r}, but {present!r} is trusted. Trust {found!r} instead?"
    ):
        interview.answers["mail_authserv"] = found


def _is_accepted(account: Account) -> bool:
    try:
        return checks.probe_acceptance(account) is not None
    except UnprovenError:
        return False


def _prove_acceptance(account: Account) -> str:
    if proof := checks.probe_acceptance(account):
        return proof
    settings = account.settings
    raise RecuerdaError(
        f"No mail from {' or '.join(settings.owner_email)} to {settings.mail_address} has come in. "
        "Check both addresses and the spam folder."
    )
