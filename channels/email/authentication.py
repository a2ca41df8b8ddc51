"""Verifies that a mail comes from its From domain, by the provider's verdict or else by its DKIM signature."""

import logging
import re
from contextlib import suppress
from email.message import EmailMessage

from channels.email.parsing import addresses, as_sent, parsed, raw_headers
from channels.email.sender import sender_of
from channels.email.verdicts import (
    HEADER,
    MICROSOFT,
    Verdict,
    came_from_outside,
    is_aligned,
    likely_provider,
    provider_named,
    provider_verdicts,
    results_in,
)
from gateway.base.errors import RecuerdaError
from gateway.base.settings import Settings

DNS_SECONDS, MOST_SIGNATURES, LONGEST_SIGNATURE = 5, 3, 8_000

# These must not repeat: a signature covers the last header of a name, and we read the first.
_SINGLE_HEADERS = ("From", "To", "Cc", "Subject", "Date", "Message-ID", "Content-Type", "Content-Transfer-Encoding")
# The library skips other lines, which Python's parser would take for the start of the body.
_WELL_FORMED_HEADERS = re.compile(rb"(?:From [^\r\n]*\r?\n)?(?:(?:[!-9;-~]+:|[ \t])[^\r\n]*\r?\n)++\r?(?:\n|\Z)")
_MOST_SPACE_COST = 10**8  # the library takes quadratic time on a run of spaces
_EXCHANGE_STAMPS = ("X-MS-Exchange-Organization-AuthAs", "X-MS-Exchange-CrossTenant-AuthAs")

_library_log = logging.Logger("dkim", logging.CRITICAL)


class UnprovenError(RecuerdaError):
    """The sender is not authenticated, so the mail is refused."""


class DnsError(RecuerdaError):
    """The DKIM key could not be fetched this time, so the mail is neither accepted nor refused."""


def prove_sender(raw: bytes, settings: Settings) -> None:
    """Raises UnprovenError if the sender is not authenticated, or DnsError if that cannot be decided yet."""
    mail, provider = parsed(raw, headers_only=True), provider_named(settings.mail_authserv)
    domain, verdicts = sender_of(mail).rpartition("@")[2], provider_verdicts(mail, provider)
    remedy = f"If you sent it, use the outgoing server of {domain}, and have SPF or DKIM set up for that domain."
    if any(each[:2] == ("dmarc", "fail") for each in verdicts):
        raise UnprovenError(f"It failed DMARC. {remedy}")
    has_passed = any(each.result == "pass" and _is_about(each, domain) for each in verdicts)
    if has_passed or (provider == MICROSOFT and _is_internal_exchange_mail(mail)):
        return
    if not (fault := _signature_fault(as_sent(raw), mail, domain, settings.mail_address)):
        return
    if verdicts:
        raise UnprovenError(f"The provider found no DMARC, DKIM or SPF pass for {domain}, and {fault}. {remedy}")
    if (likely := likely_provider(mail)) and not provider.covers(likely):
        raise UnprovenError(
            f"Its topmost Authentication-Results is from {results_in(raw_headers(mail, HEADER)[0]).server[:80]!r}, "
            f"and {fault}. If that is the mailbox's provider, set RECUERDA_MAIL_AUTHSERV to {likely[:80]!r}."
        )
    raise UnprovenError(
        f"The provider wrote no Authentication-Results on it, and {fault}. "
        f"If you sent it, have DKIM set up for {domain}, or give the assistant a mailbox at another provider."
    )


def _is_about(verdict: Verdict, domain: str) -> bool:
    return verdict.domain == domain if verdict.method == "dmarc" else is_aligned(verdict.domain, domain)


def _is_internal_exchange_mail(mail: EmailMessage) -> bool:
    """Whether Exchange stamped the mail Internal, as from a signed-in mailbox. It overwrites that on outside mail."""
    stamps = {value.lower() for name in _EXCHANGE_STAMPS for value in raw_headers(mail, name)}
    if stamps != {"internal"} or came_from_outside(mail):
        return False
    if headers := raw_headers(mail, HEADER):
        return MICROSOFT.covers(results_in(headers[0]).server)
    return "with mapi" in "".join(raw_headers(mail, "Received")[-1:]).lower()


def _signature_fault(raw: bytes, mail: EmailMessage, domain: str, recipient: str) -> str | None:
    """Returns why no DKIM signature proves that the domain sent this mail to the recipient, or None if one does."""
    signatures = [*enumerate(map(_tags, raw_headers(mail, "DKIM-Signature")))]
    aligned = [(index, tags) for index, tags in signatures if is_aligned(tags.get("d", ""), domain)]
    if not aligned:
        return f"it has no DKIM signature from {domain}"
    is_repeated = any(len(raw_headers(mail, name)) > 1 for name in _SINGLE_HEADERS)
    if is_repeated or not _WELL_FORMED_HEADERS.match(raw):
        return "its headers are repeated or malformed, so its DKIM signature proves nothing"
    if sum(len(run[0]) ** 2 for run in re.finditer(rb"[ \t]{16,}", raw)) > _MOST_SPACE_COST:
        return "it holds too much white space for its DKIM signature to be checked"
    faults = []
    for index, tags in aligned[:MOST_SIGNATURES]:
        if not (fault := _coverage_fault(tags, mail, recipient) or _verification_fault(raw, index, tags)):
            return None
        faults.append(fault)
    return f"its DKIM signature {faults[0]}"


def _tags(signature: str) -> dict[str, str]:
    from dkim.util import InvalidTagValueList, parse_tag_value  # dkim and dns are slow to import, and seldom needed

    with suppress(InvalidTagValueList, UnicodeError):
        if len(signature) <= LONGEST_SIGNATURE:
            tags = parse_tag_value(signature.encode("ascii"))
            return {name.decode(): value.decode().lower().replace(" ", "") for name, value in tags.items()}
    return {}


def _coverage_fault(tags: dict[str, str], mail: EmailMessage, recipient: str) -> str | None:
    signed = tags.get("h", "").split(":")
    if tags.get("a") == "rsa-sha1":
        return "uses SHA-1, which can be forged"
    if unsigned := [name for name in ("From", "Subject") if raw_headers(mail, name) and name.lower() not in signed]:
        return f"does not cover {unsigned[0]}"
    # Anyone who has received a mail from the owner could resend it with its signature intact.
    if recipient and recipient.lower() not in addresses(mail, *{"to", "cc"}.intersection(signed)):
        return f"does not show {recipient} in To or Cc"
    return None


def _verification_fault(raw: bytes, index: int, tags: dict[str, str]) -> str | None:
    import dkim
    from dkim.canonicalization import CanonicalizationPolicy

    try:
        verifier = dkim.DKIM(raw, logger=_library_log)
        if "l" in tags:
            policy = CanonicalizationPolicy.from_c_value(tags.get("c", "simple/simple").encode())
            if int(tags["l"]) < len(policy.canonicalize_body(verifier.body)):
                return "covers only a part of the text"
        is_valid = verifier.verify(index, dnsfunc=_published_key)
    except DnsError:
        raise
    except Exception:  # noqa: BLE001 - besides its own errors, the library raises all sorts on a bad tag or key
        is_valid = False
    return None if is_valid else "does not verify"


def _published_key(name: bytes, timeout: float) -> bytes | None:
    """Fetches a DKIM key. The library's own lookup treats a DNS failure as a missing key."""
    import dns.exception
    import dns.name
    import dns.resolver

    try:
        records = dns.resolver.resolve(dns.name.from_text(name), "TXT", lifetime=DNS_SECONDS)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer, dns.exception.SyntaxError, dns.name.NameTooLong):
        return None
    except (dns.exception.DNSException, OSError) as error:
        raise DnsError(
            f"A mail's DKIM key could not be fetched ({type(error).__name__}). Check this machine's DNS."
        ) from error
    return next((key for each in records if b"p=" in (key := b"".join(each.strings))), None)
