"""Reads what the assistant's own mail provider found out about a sender, in Authentication-Results."""

import re
from email.message import EmailMessage
from functools import cache
from itertools import dropwhile, takewhile
from typing import NamedTuple

import authres

from channels.email.wire import raw_headers

HEADER = "authentication-results"
MICROSOFT, FASTMAIL = "outlook.com", "messagingengine.com"

_DOMAIN_PROPERTIES = {"dmarc": ("from",), "dkim": ("d", "i"), "spf": ("mailfrom",)}


class _Verdict(NamedTuple):
    method: str
    result: str
    domain: str


def server_of(mail: EmailMessage) -> str:
    """What RECUERDA_MAIL_AUTHSERV must be for this mail's topmost header to count."""
    return _server(next(iter(raw_headers(mail, HEADER)), ""))


def server_named(setting: str) -> str:
    return _server(f"{setting};")


def came_from_outside(mail: EmailMessage) -> bool:
    """Mail that stays inside one provider is given no verdict."""
    return any(re.search(r"\b(?:spf|dkim|dmarc) ?=(?! ?none)", each, re.I) for each in raw_headers(mail, HEADER))


def unproven(mail: EmailMessage, authserv: str, domain: str) -> str | None:
    """Why the mail cannot be believed to come from the domain, or None."""
    if not raw_headers(mail, HEADER):
        return "It has no Authentication-Results header, so the sender is unproven."
    if server_of(mail) != server_named(authserv):
        return f"Its topmost Authentication-Results is from {server_of(mail)[:80]!r}, not RECUERDA_MAIL_AUTHSERV."
    try:
        verdicts = [verdict for header in _our_servers(mail) for verdict in _verdicts(header)]
    except (authres.AuthResError, RecursionError):
        return "Its topmost Authentication-Results header cannot be read."
    if any((each.method, each.result) == ("dmarc", "fail") for each in verdicts):
        return "It failed DMARC."
    if not any(each.result == "pass" and _is_aligned(each, domain) for each in verdicts):
        return "No DMARC, DKIM or SPF pass vouches for the domain in From."
    return None


def _server(header: str) -> str:
    """Microsoft names no server, and Fastmail a different host each time."""
    if _names_no_server(header):
        return MICROSOFT
    name = re.split(r"[ ;(]", re.sub(r"^\([^()]*\) ?", "", header).lower())[0].strip('"')
    return FASTMAIL if name.endswith(f".{FASTMAIL}") else name


def _names_no_server(header: str) -> bool:
    return bool(re.match(r"(?i)(?:spf|dkim|dmarc)=", header))


def _our_servers(mail: EmailMessage) -> list[str]:
    """The sender could have written any header below the topmost. Fastmail alone writes a block, verdicts last."""
    headers = raw_headers(mail, HEADER)
    if _server(headers[0]) != FASTMAIL:
        return headers[:1]
    names = dropwhile(lambda name: name != HEADER, (name.lower() for name, _ in mail.raw_items()))
    block = headers[: len([*takewhile(lambda name: name == HEADER, names)])]
    return [each for each in takewhile(lambda each: _server(each) == FASTMAIL, block) if _verdicts(each)][:1]


def _verdicts(header: str) -> list[_Verdict]:
    value = f"{MICROSOFT}; {header}" if _names_no_server(header) else header
    value = re.sub(r"(?<=-ip=)[\da-f:]+", "0", value)  # the parser cannot take a bare IPv6 address
    verdicts = []
    for each in authres.AuthenticationResultsHeader.parse_value(value.rstrip("; ")).results:
        if (method := getattr(each, "method", "").lower()) in _DOMAIN_PROPERTIES:
            named = [one.value for one in each.properties if one.name.lower() in _DOMAIN_PROPERTIES[method]]
            verdicts += [_Verdict(method, each.result.lower(), one.lower().rpartition("@")[2]) for one in named or [""]]
    return verdicts


def _is_aligned(verdict: _Verdict, domain: str) -> bool:
    """As in DMARC's relaxed mode, a signature or an envelope may be from a host of the same organisation."""
    if verdict.domain == domain or verdict.method == "dmarc":
        return verdict.domain == domain
    return _organisation(domain) is not None and _organisation(verdict.domain) == _organisation(domain)


@cache
def _organisation(domain: str) -> str | None:
    from publicsuffixlist import PublicSuffixList  # it reads its whole list, and is seldom needed

    return PublicSuffixList().privatesuffix(domain)
