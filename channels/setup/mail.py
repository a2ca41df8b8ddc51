"""Sets up email: the addresses, the provider, the sign-in, and a mail there and back."""

import base64
import hashlib
import secrets
from typing import NamedTuple
from urllib.parse import parse_qs, urlencode, urlsplit

import click

from channels.email import authentication, checks
from channels.email.oauth import SignInError, Tokens, ask_for_tokens
from channels.email.servers import check_settings, login_name
from channels.setup.interview import Interview

REDIRECT = "http://localhost"


class SignIn(NamedTuple):
    page: str
    token_url: str
    scope: str


class Provider(NamedTuple):
    domains: tuple[str, ...]
    imap_url: str
    smtp_url: str
    authserv: str
    password_advice: str  # empty where passwords are refused
    sign_in: SignIn | None = None


_MICROSOFT = "https://login.microsoftonline.com/common/oauth2/v2.0"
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
        authentication.FASTMAIL,
        "Make an app password for IMAP and SMTP in Fastmail's settings, under Privacy & Security.",
    ),
    "microsoft": Provider(
        ("outlook", "hotmail", "live"),
        "imaps://outlook.office365.com",
        "smtp://smtp.office365.com",
        authentication.MICROSOFT,
        "",
        SignIn(
            f"{_MICROSOFT}/authorize",
            f"{_MICROSOFT}/token",
            "https://outlook.office.com/IMAP.AccessAsUser.All https://outlook.office.com/SMTP.Send offline_access",
        ),
    ),
    "other": Provider((), "", "", "", "Use an app password if the provider offers them."),
}
_OAUTH_FIELDS = ("mail_oauth_token_url", "mail_oauth_client_id", "mail_oauth_client_secret", "mail_oauth_refresh_token")


def walk(interview: Interview) -> None:
    interview.ask("owner_email", "Your addresses, with commas between")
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
    if not provider.authserv:
        _find_authserv(interview)
    check_settings(interview.settings)
    tokens = Tokens(interview.settings)
    interview.check("Logging in", lambda settings: checks.probe(settings, tokens))
    interview.check("Sending a test mail", lambda settings: checks.probe_round_trip(settings, tokens))


def _choose_provider(interview: Interview) -> Provider:
    domain, imap_url = interview["mail_address"].lower().rpartition("@")[2].partition(".")[0], interview["imap_url"]
    likely = (
        name for name, each in PROVIDERS.items() if (each.imap_url == imap_url if imap_url else domain in each.domains)
    )
    provider = PROVIDERS[click.prompt("  Its provider", next(likely, "other"), type=click.Choice(PROVIDERS))]
    if provider.imap_url:
        folder = urlsplit(imap_url).path if imap_url.startswith(provider.imap_url) else ""
        interview.answers |= {
            "imap_url": provider.imap_url + folder,
            "smtp_url": provider.smtp_url,
            "mail_authserv": provider.authserv,
        }
    else:
        interview.ask("imap_url", "IMAP server, as imaps://host")
        interview.ask("smtp_url", "SMTP server, as smtps://host, or smtp://host for STARTTLS")
    return provider


def _sign_in(interview: Interview, sign_in: SignIn) -> None:
    """The browser may be on another machine, so the code comes back by being pasted."""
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


def _find_authserv(interview: Interview) -> None:
    """From a mail that the owner has just sent, which nobody else could have had a hand in."""
    settings = interview.settings
    if not (found := settings.mail_authserv):
        interview.tell(f"To learn which server vouches for your mail, send any mail to {settings.mail_address} now.")
        click.prompt("  Press Enter once it has arrived", "", show_default=False)
        if not (found := checks.find_authserv(settings, Tokens(settings))):
            interview.tell("No mail from you with an Authentication-Results header is there. Ask the provider.")
    interview.ask("mail_authserv", "The name that opens its Authentication-Results", found)
