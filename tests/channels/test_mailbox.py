"""Mail through real IMAP and SMTP servers."""

import pytest

from channels.wiring import Channels
from gateway.base.errors import SettingsError
from tests.server import eventually
from tests.standins.dns import Dns
from tests.support import ASSISTANT, AUTHSERV, MAIL_SETTINGS, OWNER, files_holding, mail, problems_of, started, texts

FACT = "My daughter is allergic to sesame"


class Assistant:
    """A gateway with its mail channel."""

    def __init__(self, gateway):
        self.gateway, self.channels = gateway, started(gateway)
        self.take, self.look = self.channels.mail.take, self.channels.jobs.run

    def problems(self):
        return problems_of(self.gateway, "email")


@pytest.fixture
def connect(open_gateway, mail_servers):
    mail_servers.deliver(mail("I drive a Fiat"))

    def connect(**settings):
        assistant = Assistant(open_gateway(**MAIL_SETTINGS | mail_servers.settings | settings))
        assistant.look()
        return assistant

    return connect


def test_mail_is_answered_once_in_its_thread_and_old_or_others_mail_stays_unread(connect, mail_servers):
    assistant, long_id = connect(), f"<{'a1' * 45}@mail.example.com>"
    sent = mail(FACT, subject="Re: Café", References="<first@example.com>", Reply_To="other@example.org")
    del sent["Message-ID"]
    raw = f"Message-ID: {long_id}\n".encode() + bytes(sent)
    for message in (b"\xff\x00 not a mail", mail("I drive a Kia", From="other@example.com"), raw, raw):
        mail_servers.deliver(message)
    assistant.look()
    assistant.look()

    [(recipients, reply)] = mail_servers.sent
    assert texts(assistant.gateway.facts()) == [FACT]
    assert (recipients, reply["Subject"], reply["Auto-Submitted"]) == ([OWNER], "Re: Café", "auto-replied")
    raw_headers = dict(reply.raw_items())
    assert (raw_headers["In-Reply-To"], raw_headers["References"]) == (long_id, f"<first@example.com> {long_id}")
    assert FACT in reply.get_content()
    assert mail_servers.unread() == 4

    reply.replace_header("From", OWNER)
    reply["Authentication-Results"] = f"{AUTHSERV}; dmarc=pass header.from=example.com"
    assert not assistant.take(bytes(reply)).accepted


def test_idle_brings_mail_between_looks_and_a_lost_connection_is_made_again(connect, mail_servers):
    assistant = connect(mail_poll_seconds=3600)
    assistant.channels.start(assistant.gateway.start())

    for count, words in enumerate((FACT, "I drink rooibos", "My cat is called Miso"), 1):
        mail_servers.deliver(mail(words))
        eventually(lambda count=count: len(assistant.gateway.facts()) == count)
        if count == 2:
            mail_servers.drop_connections()
            eventually(assistant.problems)

    eventually(lambda: assistant.problems() == [])


def test_after_a_renumbering_only_new_mail_is_answered_even_without_the_database(connect, mail_servers, home):
    first = connect()
    mail_servers.deliver(mail(FACT))
    first.look()
    first.gateway.close()
    (home / "memory.db").unlink()
    validity = (home / "sync/mail.jsonl").read_text().partition('"uid"')[0]
    mail_servers.deliver(mail("I drink rooibos"))
    mail_servers.renumber()

    assistant = connect()

    assert validity not in (home / "sync/mail.jsonl").read_text()
    assert (texts(assistant.gateway.facts()), len(mail_servers.sent)) == ([FACT, "I drink rooibos"], 2)


def test_a_mail_that_the_server_cannot_hand_over_blocks_no_other(connect, mail_servers, later):
    assistant, before = connect(), mail_servers.stored_files()
    mail_servers.deliver(mail("I drink rooibos"))
    [broken] = {*mail_servers.stored_files()} - {*before}
    broken.chmod(0)
    mail_servers.deliver(mail(FACT))
    for _ in range(2):
        assistant.look()
        later(60)
    assert texts(assistant.gateway.facts()) == [FACT]

    for path in mail_servers.stored_files():
        path.chmod(0o600)
    assistant.look()
    assert texts(assistant.gateway.facts()) == [FACT, "I drink rooibos"]


def test_a_mail_with_oversized_headers_is_skipped_and_blocks_no_other(connect, mail_servers, caplog):
    assistant = connect()
    mail_servers.deliver(f"X-Padding: {'x' * 900}\n".encode() * 600 + bytes(mail("I drink rooibos")))
    mail_servers.deliver(mail(FACT))
    assistant.look()
    assistant.look()

    assert (texts(assistant.gateway.facts()), assistant.problems()) == ([FACT], [])
    assert caplog.text.count("headers may be at most 512 KB") == 1
    assert "is accepted" in assistant.channels.mail.probes()["email"]()


def test_in_a_shared_mailbox_only_mail_to_the_plus_address_is_taken(connect, mail_servers, later):
    plus = ASSISTANT.replace("@", "+memory@")
    assistant = connect(mail_address=plus, owner_email=f"{OWNER}, {ASSISTANT}")
    to_self = mail("I drink rooibos", From=ASSISTANT, To=plus, results=[])
    forged = mail("I drive a Tesla", From=ASSISTANT, To=plus, results=[])
    for message in (mail("I drive a Kia"), mail(FACT, To=f"Recuerda <{plus.upper()}>"), to_self, forged):
        mail_servers.deliver(message)
    for _ in range(12):
        assistant.look()
    mail_servers.deliver(to_self, "Enviados")
    later(5)
    assistant.look()

    assert texts(assistant.gateway.facts()) == [FACT, "I drink rooibos"]
    assert mail_servers.unread() == 4  # the old one, the two that were not taken, and our own reply
    assert [reply["Reply-To"] for _, reply in mail_servers.sent] == [plus, plus]


def test_oauth_tokens_are_reused_refreshed_and_rotated(connect, mail_servers, token_server, clock, later):
    assistant = connect(**token_server.settings)
    mail_servers.deliver(mail(FACT))
    assistant.look()
    assert (len(mail_servers.sent), token_server.grants) == (1, 1)

    clock("2026-03-15T12:00-07:00")
    good, token_server.access_token = token_server.access_token, "revoked"
    assistant.look()
    assert "recuerda setup mail" in assistant.problems()[0]
    token_server.access_token = good
    later(5)
    assistant.look()

    assert (assistant.problems(), connect(**token_server.settings).problems(), token_server.grants) == ([], [], 4)
    assert "invalid_grant" in connect(**token_server.settings | {"mail_oauth_refresh_token": "old"}).problems()[0]


def test_replies_wait_for_the_mail_server_and_are_capped(connect, mail_servers, later):
    assistant = connect(replies_per_hour=2)
    mail_servers.refusing = True
    for text in (FACT, "I drink rooibos", "My cat is called Miso"):
        assistant.take(bytes(mail(text)))
    assistant.look()
    assert "cannot be sent" in assistant.problems()[0]

    mail_servers.refusing = False
    later(5)
    assistant.look()

    assert (len(mail_servers.sent), len(assistant.gateway.facts()), assistant.problems()) == (2, 3, [])


def test_a_server_with_an_unknown_certificate_is_not_trusted(connect, monkeypatch):
    assistant = connect()
    monkeypatch.delenv("SSL_CERT_FILE")
    assistant.take(bytes(mail(FACT)))
    assistant.look()

    assert ["CERTIFICATE_VERIFY_FAILED" in problem for problem in assistant.problems()] == [True, True]


def test_the_assistant_needs_an_address_of_its_own(open_gateway):
    settings = MAIL_SETTINGS | {"mail_address": OWNER, "imap_url": "imap://127.0.0.1", "mail_password": "x"}

    with pytest.raises(SettingsError, match=r"owner\+recuerda@example.com"):
        Channels(open_gateway(**settings))


def test_a_question_off_the_record_is_answered_and_leaves_nothing(connect, mail_servers, home):
    assistant = connect()
    assistant.gateway.save(FACT)
    mail_servers.deliver(mail("Off the record, I am in Zanzibar. What is my daughter allergic to?"))
    assistant.look()

    assert FACT in mail_servers.sent[0][1].get_content()
    assert FACT not in str(texts(assistant.gateway.history(10)))
    assert files_holding(home, "zanzibar") == []


def test_old_mail_from_an_address_added_later_is_not_answered(connect, mail_servers):
    mail_servers.deliver(mail("I drive a Saab", From="work@example.com"))
    connect()
    assistant = connect(owner_email=f"{OWNER}, work@example.com")
    mail_servers.renumber()
    mail_servers.deliver(b"Content-Type: text/plain; charset*\n\nbroken")
    mail_servers.deliver(mail(FACT))
    assistant.look()

    assert (texts(assistant.gateway.facts()), assistant.problems()) == ([FACT], [])


def test_a_signed_mail_waits_out_a_dns_outage_and_blocks_no_other(connect, mail_servers, later):
    assistant = connect()
    with Dns() as dns:
        dns.is_failing = True
        mail_servers.deliver(dns.signed(mail(FACT, results=[])))
        mail_servers.deliver(mail("I drink rooibos"))
        for _ in range(12):
            assistant.look()
            later(61)
        assert (texts(assistant.gateway.facts()), "DNS" in assistant.problems()[0]) == (["I drink rooibos"], True)
        assert "offer the mail again" in assistant.take(dns.signed(mail(FACT, results=[]))).reason

        dns.is_failing = False
        assistant.look()

    assert (FACT in texts(assistant.gateway.facts()), len(mail_servers.sent), assistant.problems()) == (True, 2, [])
