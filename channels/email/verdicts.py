"""Parses Authentication-Results headers, and separates the provider's from any that the sender wrote.

Each server adds its headers above those that it was given, so the provider's come first and the sender's follow.
Nothing marks the border, and a sender can copy any name or layout. So a header below the topmost counts only where the
provider must have written it.
"""

import re
from email.message import EmailMessage
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

from channels.email.parsing import raw_headers

HEADER, MOST_HEADERS = "authentication-results", 20
METHODS, SPF = frozenset({"dmarc", "dkim", "spf"}), frozenset({"spf"})

_DOMAIN_PROPERTIES = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom", "smtp.mail"),
}
_AUTHORS_HEADERS = ("from", "to", "subject", "date")
_PRIVATE_HOST = re.compile(r"[^.]*|.*\.(?:\d+|internal|local|localdomain|lan)")


class Provider(NamedTuple):
    """The names under which a mail provider writes Authentication-Results, and how many headers it writes."""

    domains: tuple[str, ...]  # of its servers and its addresses; the first is the usual setting
    # If it writes several headers, the first to report one of these methods is its last. That one is always present.
    last_methods: frozenset[str] = frozenset()

    def covers(self, host: str) -> bool:
        """Whether the host is the provider's. A name such as "com" or "mailserver" matches only itself."""
        return any(host == each or (host.endswith(f".{each}") and organisation(each)) for each in self.domains)


def _known(domains: str, last_methods: frozenset[str] = frozenset()) -> Provider:
    return Provider(tuple(domains.split()), last_methods)


MICROSOFT = _known("outlook.com microsoft.com office365.com office.com hotmail.com live.com msn.com")
KNOWN = (
    MICROSOFT,
    _known("google.com gmail.com googlemail.com"),
    _known("icloud.com me.com mac.com apple.com", SPF),
    _known("yahoo.com aol.com ymail.com yahoo.es yahoo.co.uk yahoo.com.mx yahoo.com.ar"),
    _known("yandex.net yandex.ru yandex.com ya.ru"),
    _known("messagingengine.com fastmail.com fastmail.fm", METHODS),
    _known("zohomail.com zohomail.eu zohomail.in zoho.com zoho.eu zoho.in"),
    _known("posteo.de posteo.net posteo.name", SPF),
    _known("protonmail.ch protonmail.com proton.me", SPF),
    _known("gmx.net gmx.de gmx.com gmx.es"),
    _known("mail.de"),
)


class Verdict(NamedTuple):
    """One result in a header, such as a DKIM pass for example.com."""

    method: str
    result: str
    domain: str


class Results(NamedTuple):
    """One header."""

    server: str
    verdicts: list[Verdict]

    @property
    def methods(self) -> set[str]:
        return {each.method for each in self.verdicts}


class Hop(NamedTuple):
    """One Received header."""

    source: str
    by: str
    is_local: bool  # the hop was inside one system


def provider_named(name: str) -> Provider:
    """Returns the known provider that owns this host or domain, or else a new one with only that name."""
    name = name.lower().replace(";", " ").strip(' "*.@').partition(" ")[0]
    return next((each for each in KNOWN if each.covers(name)), Provider((name,) if name else ()))


def organisation(host: str) -> str | None:
    """The registrable domain."""
    found: str | None = _public_suffixes().privatesuffix(host)
    return found


def is_aligned(host: str, domain: str) -> bool:
    """As in DMARC's relaxed mode, a signature or an envelope may be from a host of the same organisation."""
    return host == domain or (organisation(domain) is not None and organisation(host) == organisation(domain))


def results_in(header: str) -> Results:
    """Parses one header leniently, since few providers follow RFC 8601. Microsoft may name no server."""
    clauses = _without_comments(header.lower()).split(";")
    server = MICROSOFT.domains[0] if "=" in clauses[0] else clauses[0].strip().partition(" ")[0]
    verdicts = []
    for clause in clauses:
        pairs = [word.partition("=") for word in re.sub(" ?= ?", "=", " ".join(clause.split())).split()]
        if pairs and pairs[0][1]:
            method, result = pairs[0][0].partition("/")[0], pairs[0][2]
            named = [value for name, _, value in pairs if name in _DOMAIN_PROPERTIES.get(method, ())]
            verdicts += [Verdict(method, result, each.strip("<>").rpartition("@")[2]) for each in named or [""]]
    return Results(server, verdicts)


def provider_verdicts(mail: EmailMessage, provider: Provider) -> list[Verdict]:
    """Returns the verdicts that the provider wrote.

    A DMARC failure counts in any header of the topmost group, since a sender gains nothing by forging one.
    """
    above, group, below = _topmost_group(mail, provider)
    if not group:
        return []
    last_methods = provider.last_methods or (SPF if _is_named_for_its_method(group[0]) else frozenset())
    # Headers above the Received header of the server that accepted the mail cannot be the sender's.
    is_before_border = below and _is_run_by(provider, below.by) and all(hop.is_local for hop in above)
    has_several = last_methods or (is_before_border and provider not in KNOWN)
    own = group[:1]
    for header in group[1:] if has_several else ():
        if own[-1].methods & last_methods or _repeats_a_method(header, own):
            break
        own.append(header)
    failures = [each for header in group for each in header.verdicts if each[:2] == ("dmarc", "fail")]
    return [each for header in own for each in header.verdicts] + failures


def likely_provider(mail: EmailMessage) -> str:
    """Infers RECUERDA_MAIL_AUTHSERV from a genuine mail. Returns an empty string if the provider gave no verdict."""
    server = results_in(next(iter(raw_headers(mail, HEADER)), "")).server
    provider = provider_named(organisation(server) or server)
    above, group, _ = _topmost_group(mail, provider)
    was_handed_on = any(provider.covers(hop.source) and _is_foreign(provider, hop.by) for hop in above)
    return provider.domains[0] if group and not was_handed_on else ""


def came_from_outside(mail: EmailMessage) -> bool:
    """Whether the mail has a verdict. Mail that stays inside one provider gets none, and never one for SPF."""
    verdicts = (each for header in raw_headers(mail, HEADER) for each in results_in(header).verdicts)
    is_judged = any(each.method == "spf" or (each.method in METHODS and each.result != "none") for each in verdicts)
    return is_judged or bool(raw_headers(mail, "Received-SPF"))


def _topmost_group(mail: EmailMessage, provider: Provider) -> tuple[list[Hop], list[Results], Hop | None]:
    """Returns the hops above the topmost header, the provider's consecutive headers from there, and the hop below."""
    above, headers, below = list[Hop](), list[str](), None
    has_left_provider = was_at_provider = False
    for name, value in ((name.lower(), " ".join(str(value).split())) for name, value in mail.raw_items()):
        if name == HEADER:
            headers.append(value)
        elif headers and name in ("received", *_AUTHORS_HEADERS):
            below = _hop(value) if name == "received" else None
            break
        elif name == "received":
            above.append(hop := _hop(value))
            has_left_provider = was_at_provider and _is_foreign(provider, hop.by)
            was_at_provider = was_at_provider or _is_run_by(provider, hop.by)
        if has_left_provider or (above and name in _AUTHORS_HEADERS):
            break
    return (
        above,
        [*takewhile(lambda each: provider.covers(each.server), map(results_in, headers[:MOST_HEADERS]))],
        below,
    )


def _is_named_for_its_method(header: Results) -> bool:
    """As in "bimi.icloud.com; bimi=none". Such a provider writes a header for each check."""
    return header.methods == {re.split(r"[.-]", header.server)[0]}


def _repeats_a_method(header: Results, earlier: list[Results]) -> bool:
    """Whether the header repeats an earlier check. DKIM may repeat, since each signature can have its own header."""
    settled = {one.method for each in earlier for one in each.verdicts if one.method != "dkim" or one.result == "none"}
    return bool(header.methods & settled)


def _hop(received: str) -> Hop:
    text = _without_comments(received.lower()).partition(";")[0]
    source, by = re.match(r"from (\S+)", text), re.match(r".*\bby (\S+)(.*)", text[:1000])
    is_local = by is not None and (source is None or "with lmtp" in by[2])
    return Hop(source[1] if source else "", by[1] if by else "", is_local)


def _is_run_by(provider: Provider, host: str) -> bool:
    return provider.covers(host) or organisation(host) in {organisation(each) or "" for each in provider.domains}


def _is_foreign(provider: Provider, host: str) -> bool:
    return not (_PRIVATE_HOST.fullmatch(host) or _is_run_by(provider, host))


def _without_comments(header: str) -> str:
    """Removes comments and neutralises quoted strings, where a sender could inject text such as "; dmarc=pass"."""
    depth, kept = 0, []
    for token in re.findall(r'"(?:[^"\\]|\\.)*+"?|\\.|[()]|[^"()\\]+', header):
        if token in "()":
            depth += 1 if token == "(" else -1
            kept.append(" ")
        elif depth < 0:
            break
        elif not depth:
            kept.append(re.sub(r"[\s;=\\]", "_", token).strip('"') if token[0] in '"\\' else token)
    return "".join(kept)


@cache
def _public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # slow, since it loads the whole list

    return PublicSuffixList()
