"""Texts through the webhook, and through the real SDK against a stand-in for Twilio."""

from datetime import timedelta
from xml.etree import ElementTree

import pytest
from twilio.request_validator import RequestValidator

from channels.sms import receiving
from layers.fact import now
from tests.internals import internals
from tests.server import eventually
from tests.standins.twilio import NUMBER
from tests.support import MAIL_SETTINGS, PHONE, PUBLIC_URL, client_of, problems_of, say, signed_sms, started, texts

SECOND, STRANGER = "+15550000003", "+15550009999"


class Phone:
    """The owner's side of a gateway that can text."""

    def __init__(self, gateway):
        channels = started(gateway)
        self.gateway, self.catch_up, self.client, self.count = gateway, channels.jobs.run, client_of(channels), 0

    def text(self, body, sid=None, **options):
        self.count += 1
        response = self.client.post("/sms", **signed_sms(body, sid or f"SM{self.count}", **options))
        assert (response.status_code, response.mimetype) == (200, "text/xml")
        return [message.text for message in ElementTree.fromstring(response.data)]

    def report(self, sid, status, error=""):
        request = signed_sms("", sid, url=f"{PUBLIC_URL}/sms/status", MessageStatus=status, ErrorCode=error)
        assert self.client.post("/sms/status", **request).status_code == 200

    def problems(self):
        return problems_of(self.gateway, "sms")


@pytest.fixture
def start(open_gateway, twilio):
    return lambda **settings: Phone(open_gateway(**twilio.settings | settings))


@pytest.fixture
def phone(start):
    return start()


@pytest.mark.parametrize("settings", [{}, {"twilio_account_sid": ""}], ids=["with REST", "webhook alone"])
def test_a_text_is_taken_once_and_answered_once_as_text(start, twilio, settings):
    phone, sid = start(**settings), twilio.receive(body := "remember my band is called <Tom & Jerry>")

    assert "<Tom & Jerry>" in phone.text(body, sid)[0]
    assert phone.text(body, sid) == []
    start().catch_up()

    assert ([len(fact.sources) for fact in phone.gateway.facts()], twilio.sent) == ([1], [])


@pytest.mark.parametrize("signing", [{"token": "another"}, {"url": "http://localhost/sms"}, {"url": f"{PUBLIC_URL}/x"}])
@pytest.mark.parametrize("route", ["/sms", "/sms/status"])
def test_a_request_must_be_signed_for_the_public_url(phone, signing, route):
    assert phone.client.post(route, **signed_sms("I drive a Kia", "SM1", **signing)).status_code == 403
    assert not phone.gateway.history(10)


def test_strangers_get_nothing_and_leave_nothing(phone, twilio, home):
    for body in ("I drive a Kia", "HELP", "STOP"):
        assert phone.text(body, sender=STRANGER, NumMedia="1") == []
        twilio.receive(body, STRANGER)
    phone.catch_up()

    assert (twilio.sent, phone.gateway.history(10)) == ([], [])
    assert STRANGER not in (home / "sync/sms.jsonl").read_text()


def test_a_slow_reply_follows_by_rest_to_the_address_that_wrote(start, twilio, llm, monkeypatch):
    monkeypatch.setattr(receiving, "INLINE_WAIT_SECONDS", 0.5)
    phone = start(**llm.settings, owner_phone=f"{PHONE}, (555) 000-0003")
    llm.may_finish.clear()
    assert phone.text("hello", sender=f"whatsapp:{SECOND}", To="whatsapp:+15550000004") == []
    llm.may_finish.set()

    [sent] = eventually(lambda: phone.gateway.outbox.deliver("sms") or twilio.sent)
    assert (sent["Body"], sent["To"], sent["From"]) == (llm.reply, f"whatsapp:{SECOND}", "whatsapp:+15550000004")
    assert sent["StatusCallback"] == f"{PUBLIC_URL}/sms/status"


def test_missed_texts_are_fetched_in_order_but_none_from_before_the_first_run(start, twilio, clock):
    twilio.receive("I drive a Fiat", at=now() - timedelta(hours=1))
    start(public_url="").catch_up()
    for body in ("I live in Leeds", "I moved to Porto", "", "My cat is called Miso", "where do I live?"):
        twilio.receive(body)
    clock("2026-03-20T12:00-07:00")

    phone = start(public_url="")
    phone.catch_up()
    phone.catch_up()

    assert texts(phone.gateway.facts()) == ["I moved to Porto", "My cat is called Miso"]
    assert (len(twilio.sent), twilio.bodies[-1]) == (4, 'Porto. You told me: "I moved to Porto".')
    assert phone.gateway.facts()[0].said_at < now() - timedelta(days=5)


def test_stop_holds_for_one_number_across_a_restart_until_start(start, twilio, clock):
    phone = start(owner_phone=f"{PHONE}, {SECOND}")
    phone.text("remind me tomorrow at 9 to call the bank")
    twilio.receive("START", at=now() - timedelta(minutes=1))  # older than the STOP, though fetched after it
    assert phone.text(" Stop ") == phone.text("I drive a Kia") == []
    clock("2026-03-16T12:00-07:00")

    phone = start(owner_phone=f"{PHONE}, {SECOND}")
    phone.catch_up()
    internals(phone.gateway).dispatcher.run()

    assert [form["To"] for form in twilio.sent] == [SECOND]
    assert "Text START" in phone.problems()[0]
    assert (phone.text("YES", "SM7"), phone.problems()) == ([], [])
    assert texts(phone.gateway.facts()) == ["I drive a Kia"]
    assert phone.text("yes", "SM8", OptOutType="START") != []


def test_help_and_media_are_answered_in_the_owners_language_and_give_no_fact(phone):
    assert "STOP" in phone.text("HELP")[0]
    assert phone.text("HELP", OptOutType="HELP") == []
    [reply] = phone.text("Mi gato se llama Miso", NumMedia="1")

    assert reply.startswith('Guardado: "Mi gato se llama Miso". No puedo leer')
    assert phone.text("", NumMedia="2")[0].startswith("No puedo leer")
    assert len(phone.gateway.facts()) == 1


def test_a_rate_limit_midway_delays_the_other_parts_and_repeats_none(start, twilio, llm, later):
    llm.reply = " ".join(f"Sentence{number} says{number} something{number}." for number in range(110))
    twilio.receive("hello")
    twilio.refusal, twilio.sends_left = (429, 20429), 1
    phone = start(**llm.settings)
    phone.catch_up()
    assert (len(twilio.sent), "20429" in phone.problems()[0]) == (1, True)

    twilio.refusal = None
    start().catch_up()

    assert " ".join(body.partition(" ")[2] for body in twilio.bodies) == llm.reply


def test_a_send_whose_answer_was_lost_is_not_made_twice(phone, twilio, later):
    twilio.receive("I drive a Kia")
    twilio.loses_answers = True
    phone.catch_up()
    later(5)
    phone.catch_up()

    assert (len(twilio.sent), phone.gateway.outbox.backlog("sms"), phone.problems()) == (1, 0, [])


@pytest.mark.parametrize("by_callback", [True, False])
def test_a_reminder_that_the_carrier_drops_comes_by_mail(start, twilio, mail_servers, clock, by_callback):
    phone = start(**MAIL_SETTINGS, **mail_servers.settings)
    phone.text("remind me tomorrow at 9 to call the bank")
    clock("2026-03-16T12:00-07:00")
    internals(phone.gateway).dispatcher.run()
    twilio.outcome, sid = ("undelivered", 30034), twilio.messages[-1]["sid"]
    for status in ("undelivered", "sent", "undelivered") if by_callback else ():
        phone.report(sid, status, "30034")
    phone.catch_up()
    internals(phone.gateway).dispatcher.run()

    assert (len(twilio.sent), ["call the bank" in each.get_content() for _, each in mail_servers.sent]) == (1, [True])
    assert "10DLC" in phone.problems()[0]
    phone.report("SM99", "delivered")
    assert phone.problems() == []


def test_an_owner_on_whatsapp_is_polled_and_reminded_there(start, twilio, clock):
    phone = start(owner_phone=f"WhatsApp: {PHONE}", public_url="")
    twilio.receive("I drive a Kia", f"whatsapp:{PHONE}", f"whatsapp:{NUMBER}")
    phone.catch_up()
    say(phone.gateway, "remind me tomorrow at 9 to call the bank")
    clock("2026-03-16T12:00-07:00")
    internals(phone.gateway).dispatcher.run()

    assert [(form["To"], form["From"]) for form in twilio.sent] == [(f"whatsapp:{PHONE}", f"whatsapp:{NUMBER}")] * 2


@pytest.mark.parametrize("sender", [PHONE, f"whatsapp:{PHONE}"])
def test_a_trial_account_is_named_with_its_remedy_until_it_is_upgraded(phone, twilio, sender):
    twilio.account_type, twilio.takes_only_templates = "Trial", True
    phone.catch_up()
    assert ["Upgrade the account" in each for each in phone.problems()] == [True]

    assert phone.text("I drive a Kia", sender=sender, To=sender.replace(PHONE, NUMBER)) == []
    eventually(lambda: phone.gateway.outbox.deliver("sms") or "Twilio gave error" in phone.problems()[0])
    assert ["Upgrade the account" in each for each in phone.problems()] == [True]
    assert texts(phone.gateway.facts()) == ["I drive a Kia"]

    twilio.account_type, twilio.takes_only_templates = "Full", False
    phone.catch_up()
    assert "Kia" in phone.text("what do I drive?")[0]
    phone.report("SM99", "delivered")
    assert phone.problems() == []


def test_an_old_trial_account_is_answered_by_rest(phone, twilio):
    twilio.account_type = "Trial"
    phone.catch_up()

    assert phone.text("I drive a Kia") == []
    eventually(lambda: phone.gateway.outbox.deliver("sms") or twilio.sent)
    assert ("Kia" in twilio.bodies[0], phone.problems()) == (True, [])


USER_ID = "whatsapp:US.13491208655302741918"


def test_a_whatsapp_user_id_is_learned_from_the_owners_number(start):
    phone = start()
    phone.text("hello", ExternalUserId=USER_ID)  # by SMS, which can be spoofed
    assert phone.text("I drive a Fiat", sender=USER_ID) == []
    assert f"add {USER_ID} to RECUERDA_OWNER_PHONE" in phone.problems()[0]
    phone.text("hello", sender=f"whatsapp:{PHONE}", ExternalUserId=USER_ID)
    assert phone.problems() == []

    phone = start()

    assert "Kia" in phone.text("I drive a Kia", "SM7", sender=USER_ID)[0]
    assert phone.text("I drive a Saab", "SM8", sender="whatsapp:US.999") == phone.problems() == []
    assert start(owner_phone=SECOND).text("I drive a Seat", "SM9", sender=USER_ID) == []
    assert texts(phone.gateway.facts()) == ["I drive a Kia"]


def test_a_whatsapp_user_id_can_be_given_as_the_owners(start, twilio):
    phone = start(owner_phone=f"{PHONE}, {USER_ID}")
    twilio.receive("I drive a Kia", USER_ID, f"whatsapp:{NUMBER}")
    twilio.receive("I drive a Fiat", USER_ID.removeprefix("whatsapp:"))
    phone.catch_up()

    assert ([form["To"] for form in twilio.sent], texts(phone.gateway.facts())) == ([USER_ID], ["I drive a Kia"])


@pytest.mark.parametrize(
    ("secret", "signed_with", "problem"),
    [("key", "key", ""), ("", "key", "is not set"), ("", "", "is not set"), ("key", "another", "does not match")],
)
def test_a_webhook_signed_with_a_shared_key(start, secret, signed_with, problem):
    phone, form = start(twilio_shared_key_secret=secret), signed_sms("I drive a Kia", "SM1")["data"]
    headers = {
        "X-Twilio-Signature": RequestValidator(signed_with).compute_signature(f"{PUBLIC_URL}/sms", form, "HMAC_SHA256"),
        "X-Twilio-Webhooks-Signature-Settings": "key=webhooks_sharedkey_1,algorithm=HMAC_SHA256",
    }

    response = phone.client.post("/sms", data=form, headers=headers)

    assert (response.status_code, len(phone.gateway.facts())) == ((403, 0) if problem else (200, 1))
    assert [f"TWILIO_SHARED_KEY_SECRET {problem}" in each for each in phone.problems()] == [True] * bool(problem)
