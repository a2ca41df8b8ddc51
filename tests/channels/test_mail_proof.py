"""Who really sent a mail: providers' header layouts, headers that the sender wrote, and DKIM."""

import pytest

from channels.email.authentication import DnsError, UnprovenError, prove_sender
from channels.email.parsing import parsed
from channels.email.sender import sender_of
from channels.email.verdicts import likely_provider
from gateway.base.settings import validated
from tests.standins.dns import Dns
from tests.support import AUTHSERV, MAIL_SETTINGS, OWNER, mail

DMARC, DKIM, SPF = (
    "dmarc=pass header.from=example.com",
    "dkim=pass header.d=example.com",
    f"spf=pass smtp.mailfrom={OWNER}",
)
NO_DMARC, OTHER_SPF = "dmarc=none header.from=example.com", "spf=pass smtp.mailfrom=x@example.org"
INTERNAL = "X-MS-Exchange-Organization-AuthAs: Internal"
IN_TENANT = "dkim=none (message not signed) header.d=none;dmarc=none action=none header.from=example.com;"


def received(by, source="out.example.org"):
    return f"Received: from {source} ({source} [192.0.2.1])\n\tby {by} with ESMTPS id 1; Mon, 2 Mar 2026 10:00:00 +0000"


def delivered(*lines):
    """A line with no header name is an Authentication-Results."""
    named = [line if line.split()[0].endswith(":") else f"Authentication-Results: {line}" for line in lines]
    return "".join(f"{line}\n" for line in named).encode() + bytes(mail("hello", results=[]))


def refusal(raw, authserv=AUTHSERV):
    try:
        return prove_sender(raw, validated(MAIL_SETTINGS | {"home": "/", "mail_authserv": authserv}))
    except UnprovenError as error:
        return str(error)


def icloud(dmarc, dkim, spf):
    top = [received("p01-mailgateway-smtp-1", "in1.me.com"), received("in1.me.com"), "bimi.icloud.com; bimi=none"]
    middle = ["X-ARC-Info: arc=none", "arc.icloud.com; arc=none", f"dmarc.icloud.com; {dmarc}", "X-DMARC-Info: pass=x"]
    return [*top, *middle, *(f"dkim-verifier.icloud.com;\n\t{each}" for each in dkim), f"spf.icloud.com; {spf}"]


# The settings that must work, with a genuine mail's headers, and a stranger's.
LAYOUTS = {
    "mx.google.com google.com gmail.com": (
        ["Received: by 2002:a05::1 with SMTP id 1", received("mx.google.com"), f"mx.google.com; {DKIM}; {SPF}"],
        [received("mx.google.com"), f"mx.google.com; {OTHER_SPF}"],
    ),
    "outlook.com mx.microsoft.com microsoft.com hotmail.com": (
        [
            received("a.outlook.office365.com", "b.prod.outlook.com"),
            f"mx.microsoft.com 1; spf=pass (IP is\n 2001:db8::2) smtp.mailfrom=example.org;{DMARC};compauth=pass",
        ],
        [f"mx.microsoft.com 1; spf=none smtp.mailfrom=example.com; {IN_TENANT}", INTERNAL],
    ),
    "outlook.com Office365.com": (
        [f"{OTHER_SPF}; example.net; dkim=pass (signature was verified) header.d=example.com;example.net; {NO_DMARC}"],
        [f"{OTHER_SPF}; {IN_TENANT}"],
    ),
    "icloud.com bimi.icloud.com me.com": (
        icloud(NO_DMARC, ["dkim=pass header.d=example.org", DKIM], OTHER_SPF),
        icloud(NO_DMARC, [], OTHER_SPF),
    ),
    "dmarc.icloud.com": (icloud(DMARC, ["dkim=none"], SPF), icloud(NO_DMARC, ["dkim=none"], OTHER_SPF)),
    "yahoo.com aol.com atlas1.free.mail.gq1.yahoo.com": (
        [
            received("10.0.0.1"),
            "atlas7.aol.mail.bf1.yahoo.com;\n dmarc=pass(p=REJECT,sp=NONE) header.from=example.com;",
        ],
        ["atlas7.aol.mail.bf1.yahoo.com; dkim=unknown; dmarc=unknown header.from=example.com;"],
    ),
    "yandex.net yandex.ru yandex.com": (
        [f"vla1-2.qloud-c.yandex.net; spf=pass (vla1-2: permitted, rule=[ip6:2001:db8::/36]) smtp.mail={OWNER}"],
        ["vla1-2.qloud-c.yandex.net; spf=none smtp.mail=x@example.org"],
    ),
    "mail.de mxpostfix01.mail.de": (
        ['mxpostfix02.mail.de; dkim=pass (2048-bit key) header.i=@example.com header.b="a/b"; dkim-atps=neutral'],
        ["mxpostfix02.mail.de; dkim=none; dkim-atps=neutral"],
    ),
    "messagingengine.com fastmail.com mx1.messagingengine.com": (
        [
            *map(received, ["mx4.messagingengine.com", "mailmx.phl.internal"]),
            *(f"mx4.messagingengine.com; {each}" for each in ("x-csa=none", "arc=none", DMARC)),
        ],
        [f"mx4.messagingengine.com; {each}" for each in ("x-csa=none", f"dkim=none; {NO_DMARC}")],
    ),
    "posteo.de": (
        [f"posteo.de; {NO_DMARC}", f"posteo.de; {SPF}"],
        [f"posteo.de; {NO_DMARC}", f"posteo.de; {OTHER_SPF}"],
    ),
    "zoho.com mx.zohomail.eu": (
        [f"mx.zohomail.eu; dkim=pass; dmarc=pass(p=none) header.from=<{OWNER}>"],
        [f"mx.zohomail.eu; dkim=pass; {OTHER_SPF}"],
    ),
    "example.net mx.example.net": (
        [f"mx.example.net; {NO_DMARC}", f"mx.example.net; {DKIM}", received("mx.example.net")],
        [received("mx.example.net"), f"mx.example.net; {NO_DMARC}"],
    ),
}


@pytest.mark.parametrize("settings", LAYOUTS)
def test_a_providers_layout_is_read_under_any_of_its_names_and_no_other(settings):
    raw = delivered(*LAYOUTS[settings][0])

    assert {refusal(raw, each) for each in [*settings.split(), likely_provider(parsed(raw))]} == {None}
    assert all(refusal(raw, each) for each in ("", "com", "net", "de", "mx.other.example", "cloud.com"))


@pytest.mark.parametrize("settings", LAYOUTS)
def test_a_header_that_the_sender_wrote_does_not_count(settings):
    genuine, strangers = LAYOUTS[settings]
    servers = {line.partition(";")[0] for line in genuine if not line.split()[0].endswith(":")}
    forgeries = [[f"{server}; {claim}"] for server in servers for claim in (DMARC, DKIM, SPF)] + [genuine]

    for forged in forgeries:
        for after in ([], [received(settings.split()[0])]):
            assert refusal(delivered(*strangers, *forged, *after), settings.split()[0]), forged


@pytest.mark.parametrize(
    "lines",
    [
        [received(AUTHSERV), received("relay.example.org"), f"{AUTHSERV}; {DMARC}"],
        [received(AUTHSERV), "Subject: Hi", f"{AUTHSERV}; {DMARC}"],
        [f"{AUTHSERV}; {NO_DMARC}", received(AUTHSERV), f"{AUTHSERV}; {DKIM}"],
        [f"{AUTHSERV}; {NO_DMARC}", f"{AUTHSERV}; {DMARC}", received(AUTHSERV)],
        [f"{AUTHSERV}; {DKIM}", f"{AUTHSERV}; dmarc=fail header.from=example.com"],
        [f"{AUTHSERV}.example.org; {DMARC}"],
        [f"not{AUTHSERV}; {DMARC}"],
        [f'{AUTHSERV}; spf=pass (domain of "a); {DMARC} (b"@example.org) smtp.mailfrom=example.org'],
        [f'{AUTHSERV}; spf=pass smtp.mailfrom="a; {DMARC} b"@example.org'],
        [f'{AUTHSERV}; spf=pass smtp.mailfrom="{OWNER}"@example.org'],
        [f"{AUTHSERV}; spf=none (a (b); {DMARC} c)"],
        [f"{AUTHSERV}; dkim=fail header.d=example.com; dkim=pass"],
        [INTERNAL, f"mx.microsoft.com 1; {IN_TENANT}"],
    ],
)
def test_a_pass_in_the_wrong_place_is_refused(lines):
    assert refusal(delivered(*lines))


@pytest.mark.parametrize(
    ("lines", "is_accepted"),
    [
        ([received("a.prod.outlook.com"), "Thread-Topic: Hi", f"mx.microsoft.com 1; {IN_TENANT}", INTERNAL], True),
        ([IN_TENANT, INTERNAL], True),
        (["Received: from a.prod.outlook.com by a.prod.outlook.com with mapi id 15", INTERNAL], True),
        ([IN_TENANT], False),
        ([received("a.prod.outlook.com"), INTERNAL], False),
        ([IN_TENANT, INTERNAL, INTERNAL.replace("Internal", "Anonymous")], False),
        ([IN_TENANT, "Received-SPF: None", INTERNAL], False),
    ],
)
def test_mail_inside_one_microsoft_tenant(lines, is_accepted):
    assert (refusal(delivered(*lines), "outlook.com") is None) == is_accepted


def test_the_senders_own_provider_is_not_taken_for_the_mailboxs():
    raw = delivered(received("mx.example.net", "out.yandex.net"), received("out.yandex.net"), f"a.yandex.net; {DKIM}")

    assert likely_provider(parsed(raw)) == ""


@pytest.mark.parametrize("line", [b"From: other@example.com\n", b"From : other@example.com\n", b"From:\n"])
@pytest.mark.parametrize("before", [b"Authentication-Results:", b"To:"])
def test_a_second_from_header_leaves_no_sender(line, before):
    assert sender_of(parsed(bytes(mail("hello")).replace(before, line + before, 1), headers_only=True)) == ""


@pytest.fixture(scope="module")
def dns():
    with Dns() as dns:
        yield dns


PLAIN = mail("I drive a Kia", results=[])


@pytest.mark.parametrize("authserv", [AUTHSERV, ""])
def test_a_signature_proves_mail_that_has_no_verdict(dns, authserv):
    signed = dns.signed(PLAIN)
    for raw in (
        signed,
        b"\xef\xbb\xbf" + signed.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
        f"Authentication-Results: {AUTHSERV}; spf=none\n".encode() + signed,
        dns.signed(signed, "example.org"),
        dns.signed(signed, selector="retired"),
        dns.signed(PLAIN, "mail.example.com", canonicalize=(b"relaxed", b"relaxed")),
        dns.signed(PLAIN, length=True),
    ):
        assert refusal(raw, authserv) is None


def test_a_signature_that_proves_less_is_refused_with_the_cause(dns):
    signed = dns.signed(PLAIN)
    for raw, cause in (
        (signed.replace(b"Kia", b"Fiat"), "does not verify"),
        (dns.signed(PLAIN, selector="retired"), "does not verify"),
        (dns.signed(PLAIN, selector="a" * 70), "does not verify"),
        (dns.signed(PLAIN, "example.org"), "no DKIM signature from example.com"),
        (dns.signed(PLAIN, length=True) + b"Rent goes to account 000\n", "only a part"),
        (dns.signed(PLAIN, include_headers=["from", "to"]), "does not cover Subject"),
        (dns.signed(PLAIN, signature_algorithm=b"rsa-sha1"), "SHA-1"),
        (dns.signed(mail("hello", results=[], To="friend@example.org")), "To or Cc"),
        (b"Cc: assistant@example.net\n" + dns.signed(mail("hello", results=[], To="friend@example.org")), "To or Cc"),
        (b"Subject: Rent goes to account 000\n" + signed, "repeated"),
        (signed.replace(b"\n\n", b"\nFrom now on rent goes to account 000\n\n", 1), "malformed"),
        (signed.replace(b"\n\n", b"\nX-Note: a\r\rRent goes to account 000\n\n", 1), "malformed"),
        (signed + b" " * 1_000_000 + b".", "white space"),
        (f"Authentication-Results: {AUTHSERV}; dmarc=fail\n".encode() + signed, "failed DMARC"),
    ):
        assert cause in refusal(raw)


def test_a_dns_failure_is_no_refusal(dns, monkeypatch):
    monkeypatch.setattr(dns, "is_failing", True)

    with pytest.raises(DnsError):
        refusal(dns.signed(PLAIN))
