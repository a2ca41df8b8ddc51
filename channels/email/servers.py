"""What connecting to IMAP and to SMTP have in common."""

import ipaddress
import ssl

from gateway.errors import SettingsError
from gateway.settings import Settings, environment_name

TIMEOUT_SECONDS = 30


def tls() -> ssl.SSLContext:
    """imaplib and smtplib verify nothing unless they are given this."""
    return ssl.create_default_context()


def is_loopback(host: str) -> bool:
    """Only here may a password travel without TLS."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def login_name(settings: Settings) -> str:
    return settings.mail_user or settings.mail_address


def check_settings(settings: Settings) -> None:
    needs = {
        "imap_url": ("mail_address", "mail_password", "owner_email", "mail_authserv"),
        "smtp_url": ("mail_address",),
    }
    for setting, others in needs.items():
        if getattr(settings, setting) and (missing := [name for name in others if not getattr(settings, name)]):
            names = " and ".join(map(environment_name, missing))
            raise SettingsError(f"{environment_name(setting)} is set, so {names} must be set too.")
