"""Members' texts and mail, through one Twilio account and one mailbox."""

import re
from xml.etree import ElementTree

import pytest

from gateway.base.message import Details, Message
from tests.household import People
from tests.internals import internals
from tests.plugins import install
from tests.server import eventually
from tests.standins.twilio import NUMBER
from tests.support import (
    ASSISTANT,
    MAIL_SETTINGS,
    OWNER,
    PHONE,
    PUBLIC_URL,
    as_environment,
    files_holding,
    mail,
    problems_of,
    run_json,
    signed_sms,
    started,
)

ANA, LUIS, NEW = "+34600123456", "+525512345678", "+34600999888"
ANAS_MAIL, LUISS_MAIL = "ana@example.com", "luis@example.com"
TOMORROW = "2026-03-16T12:00-07:00"


class House(People):
    """Olga, Ana and Luis, with no job running."""

    def __init__(self, gateway, twilio):
        super().__init__(gateway, started(gateway))
        self.twilio, self.count = twilio, 0
        self.ana = self.add("Ana", phone="+34 600 12 34 56", email="Ana@Example.com")
        self.luis = self.add("Luis", phone=LUIS, email=LUISS_MAIL)
        self.catch_up()

    def text(self, sender, body, sid="", **more):
        self.count += 1
        response = self.client().post("/sms", **signed_sms(body, sid or f"SM{self.count}", sender, **more))
        return "".join(message.text for message in ElementTree.fromstring(response.data))

    def catch_up(self):
        self.channels.jobs.run()
        for gateway in self.owner.gateway.household.opened():
            internals(gateway).dispatcher.run()
            for channel in ("sms", "email"):
                gateway.outbox.deliver(channel)

    def sent(self):
        """The texts that went by REST since the last call."""
        sent, self.twilio.sent = self.twilio.sent, []
        return [(form["To"], form["Body"]) for form in sent]

    def recipients(self):
        return [to for to, _ in self.sent()]


@pytest.fixture
def start(open_gateway, twilio):
    return lambda **settings: House(open_gateway(**twilio.settings | MAIL_SETTINGS | settings), twilio)


@pytest.fixture
def house(start):
    return start()


def mailed(servers):
    sent, servers.sent = servers.sent, []
    return [(to, each.get_content()) for [to], each in sent]


def state_of(person, channel):
    return next(part["state"] for part in person.get("health")["parts"] if part["name"] == channel)


@pytest.mark.parametrize("owners", [PHONE, ""], ids=["owner has a phone", "owner has none"])
def test_a_text_reaches_its_senders_home_and_what_follows_goes_only_to_them(start, twilio, clock, owners):
    house, on_whatsapp = start(owner_phone=owners, twilio_whatsapp_number=NUMBER), "whatsapp:+5215512345678"
    assert "Kia" in house.text(ANA, "I drive a Kia")
    house.ana.say("remind me tomorrow at 9 to call the bank")
    twilio.receive("mi gato se llama Miso", on_whatsapp, f"whatsapp:{NUMBER}")
    house.catch_up()
    assert house.recipients() == [on_whatsapp]
    assert "Kia" not in house.text(LUIS, "what do I drive?")

    clock(TOMORROW)
    house.catch_up()

    assert [(to, "bank" in body) for to, body in house.sent()] == [(ANA, True)]
    assert [len(each.texts()) for each in (house.owner, house.ana, house.luis)] == [0, 1, 1]


def test_a_queued_reply_is_dropped_if_the_number_changes_or_the_member_is_removed(clock, house, twilio):
    for sender in (ANA, LUIS):
        twilio.receive("remind me tomorrow at 9 to call the bank", sender)
    house.channels.jobs.run()
    assert [each.gateway.outbox.backlog("sms") for each in (house.ana, house.luis)] == [1, 1]
    house.ana.http.patch("/api/me", json={"phone": NEW})
    house.owner.http.delete(f"/api/members/{house.luis.id}")
    house.add("Eva", phone=ANA)
    house.catch_up()
    assert (house.sent(), house.text(LUIS, "hello"), house.ana.gateway.outbox.backlog("sms")) == ([], "", 0)

    clock(TOMORROW)
    house.catch_up()

    assert house.recipients() == [NEW]


def test_a_member_with_no_number_is_reached_once_they_add_one(house, clock):
    tom = house.add("Tom")
    tom.say("remind me tomorrow at 9 to call the bank")
    clock(TOMORROW)
    house.catch_up()
    assert (house.sent(), state_of(tom, "sms"), state_of(house.ana, "sms")) == ([], "off", "ok")

    tom.http.patch("/api/me", json={"phone": "(555) 000-0007"})
    house.catch_up()

    assert house.recipients() == ["+15550000007"]


def test_opt_outs_caps_and_forgetting_codes_are_each_members_own(start):
    house = start(replies_per_hour=3)
    house.ana.save("I drive a Kia")
    code = re.search(r"\d{6}", house.text(ANA, "forget that I drive a Kia"))[0]
    house.text(LUIS, code)
    assert house.ana.texts() == ["I drive a Kia"]
    house.text(ANA, code)
    assert house.ana.texts() == []
    assert [bool(house.text(each, "hello")) for each in (ANA, ANA, LUIS)] == [True, False, True]

    house.text(LUIS, "STOP")

    assert [bool(house.text(each, "hello")) for each in (LUIS, PHONE)] == [False, True]
    house.catch_up()
    assert [state_of(each, "sms") for each in (house.owner, house.ana, house.luis)] == ["ok", "ok", "failed"]


@pytest.mark.parametrize(("error", "failing"), [(30008, ["Ana"]), (30034, ["Olga", "Ana", "Luis"])])
def test_a_dropped_reminder_goes_to_that_members_mail(start, twilio, mail_servers, clock, error, failing):
    house = start(**mail_servers.settings, alert_after_minutes=0)
    house.text(ANA, "remind me tomorrow at 9 to call the bank")
    clock(TOMORROW)
    house.catch_up()
    twilio.outcome = "undelivered", error
    house.catch_up()

    told = [(to, "bank" in text) for to, text in mailed(mail_servers)]
    assert told == [(OWNER, False)] * ("Olga" in failing) + [(ANAS_MAIL, True)]
    assert [each.name for each in (house.owner, house.ana, house.luis) if state_of(each, "sms") == "failed"] == failing
    assert "RECUERDA_" not in str(problems_of(house.ana.gateway, "sms"))


@pytest.mark.parametrize(
    "taken", [{"phone": "555 000 0001"}, {"phone": "whatsapp:+52 1 55 1234 5678"}, {"email": ASSISTANT}]
)
def test_an_address_that_is_in_use_is_refused_in_any_form(start, taken):
    response = start(owner_phone="(555) 000-0001").ana.http.patch("/api/me", json=taken)

    assert "already has" in response.json["error"]["message"]


@pytest.mark.parametrize(
    "bad", [{"phone": "+12"}, {"phone": "600"}, {"email": "muñoz@example.com"}, {"email": f"x:{OWNER}"}]
)
def test_an_address_that_could_not_be_used_is_refused(gateway, bad):
    assert People(gateway).owner.http.post("/api/members", json={"name": "Eva", **bad}).status_code == 400


def test_a_members_number_in_the_owners_settings_is_nobodys(house, open_gateway, twilio):
    channels = started(gateway := open_gateway(**twilio.settings | {"owner_phone": f"{PHONE}, {ANA}"}))
    twilio.receive("I drive a Kia", ANA)
    channels.jobs.run()

    assert (gateway.facts(), house.ana.texts(), twilio.sent) == ([], [], [])
    assert ANA in problems_of(gateway, "sms")[0]


def test_an_invited_person_is_a_stranger_until_they_text_their_own_code(house, twilio, home):
    code, others = (
        house.owner.post("members", name=name, phone=to)["invite"] for name, to in [("Eva", NEW), ("Tom", "")]
    )
    for sender, body in [(NEW, "I drive a Fiat"), ("+15550009999", code), (NEW, others)]:
        twilio.receive(body, sender)
    house.catch_up()
    assert [(to, "check it" in body) for to, body in house.sent()] == [(NEW, True)]

    for body in (f"Unirme {code.upper().replace('-', ' ')}!", "Mi gato se llama Miso", code):
        twilio.receive(body, NEW)
    house.catch_up()

    [welcome, used, saved] = [body for to, body in house.sent() if to == NEW]
    assert ("bienvenida, Eva" in welcome, "already been used" in used, "Miso" in saved) == (True, True, True)
    assert [each["state"] for each in house.owner.get("members")["members"][-2:]] == ["joined", "invited"]
    assert files_holding(home, "Fiat") == files_holding(home, code) == []


def test_an_expired_code_gets_its_error(clock, house):
    code = house.owner.post("members", name="Eva", phone=NEW)["invite"]
    clock("2026-03-22T12:00-07:00")

    house.text(NEW, code)

    assert house.sent() == [(NEW, "This invitation has expired. Ask the owner for a new one.")]


@pytest.mark.parametrize("settings", [{}, {"twilio_account_sid": ""}], ids=["with REST", "webhook alone"])
def test_a_login_link_goes_to_the_number_that_asked_and_works_once(start, home, settings):
    house = start(**settings)
    inline, replayed = (house.text(ANA, "Entrar, por favor", "SMlogin") for _ in range(2))
    [(to, reply)] = house.sent() or [(ANA, inline)]
    key = reply.partition(f"{PUBLIC_URL}/login#key=")[2]

    assert (to, bool(inline), replayed, "enlace" in reply) == (ANA, bool(settings), "", True)
    assert (files_holding(home, key), house.ana.gateway.history(5)) == ([], [])
    assert [house.app.extensions["access"].links.redeem(key) for _ in range(2)] == [house.ana.id, ""]
    assert "#key=" not in house.text(PHONE, "login") + str(house.sent())


def test_login_links_need_a_public_url_and_are_capped(start, twilio):
    house = start(public_url="")
    for _ in range(12):
        twilio.receive("login", ANA)
    house.catch_up()

    assert ["RECUERDA_PUBLIC_URL" in body for _, body in house.sent()] == [True] * 10


def test_a_thread_between_members_stays_in_each_home_even_if_the_owner_has_no_address(start, mail_servers, caplog):
    house = start(**mail_servers.settings, owner_email="")
    code = house.owner.post("members", name="Eva", email="eva@example.com")["invite"]
    same = {"Cc": ASSISTANT, "Message_ID": "<same@example.com>"}
    for message in (
        mail("I drive a Kia", From="ANA@example.com", To=LUISS_MAIL, Reply_To=LUISS_MAIL, **same),
        mail("I drink rooibos\n\nOn Monday, Ana wrote:\n> I drive a Kia", From=LUISS_MAIL, To=ANAS_MAIL, **same),
        mail("I drive a Saab", From="ana+x@example.com"),
        mail("I drive a Seat", From=ANAS_MAIL, results=[]),
        mail("I drive a Fiat", From="eva@example.com"),
        mail("Sent from my iPhone", f"join {code}", From="eva@example.com"),
        mail("", "Log in", From="eva@example.com"),
    ):
        mail_servers.deliver(message)
    house.catch_up()

    assert [each.texts() for each in (house.owner, house.ana, house.luis)] == [
        [],
        ["I drive a Kia"],
        ["I drink rooibos"],
    ]
    assert [(to, re.search("Welcome|#key=|Kia|rooibos", text)[0]) for to, text in mailed(mail_servers)] == [
        ("eva@example.com", "Welcome"),
        ("eva@example.com", "#key="),
        (ANAS_MAIL, "Kia"),
        (LUISS_MAIL, "rooibos"),
    ]
    assert [state_of(each, "email") for each in (house.owner, house.ana, house.luis)] == ["ok", "failed", "ok"]
    assert "example.com" not in caplog.text + str(house.luis.post("doctor"))


def test_the_sent_folder_proves_nothing_about_a_member(start, mail_servers):
    plus = ASSISTANT.replace("@", "+memory@")
    house = start(**mail_servers.settings, mail_address=plus)
    for claimed in (ANAS_MAIL, OWNER):
        fields = {"To": plus, "results": [], "Message_ID": f"<{claimed}>"}
        mail_servers.deliver(mail("I drive a Kia", From=ANAS_MAIL, **fields), "Enviados")
        mail_servers.deliver(mail("I drive a Kia", From=claimed, **fields))
    house.catch_up()

    assert house.ana.texts() == house.owner.texts() == []


def test_a_token_hands_over_only_its_own_members_mail(house):
    def hand_over(person, sender):
        return person.http.post("/api/mail", data=bytes(mail("I drink rooibos. What do I drive?", From=sender))).json

    house.ana.save("I drive a Kia")
    refusals = [hand_over(house.luis, each) for each in (ANAS_MAIL, OWNER, "nobody@example.com")]
    assert (refusals, refusals[0]["accepted"], len(house.ana.texts())) == (refusals[:1] * 3, False, 1)

    assert hand_over(house.owner, ANAS_MAIL) == hand_over(house.owner, "nobody@example.com")
    assert (len(house.ana.texts()), house.owner.texts()) == (1, [])
    assert "Kia" in hand_over(house.ana, ANAS_MAIL)["reply"]


def test_the_mail_command_sends_a_members_reply_with_no_server(house, home, mail_servers):
    settings = MAIL_SETTINGS | mail_servers.settings | {"embedding_model": "off"}

    seen = run_json(home, "mail", input=str(mail("hello", From=ANAS_MAIL)), environment=as_environment(settings))

    assert (seen["reply"], [to for to, _ in mailed(mail_servers)]) == (None, [ANAS_MAIL])


def test_the_facts_of_a_mail_that_the_owners_command_hands_over_are_by_its_sender(house, home):
    letter = str(mail("Remember that I drink rooibos", From=ANAS_MAIL))

    seen = run_json(home, "mail", input=letter, environment=as_environment(MAIL_SETTINGS | {"embedding_model": "off"}))

    assert [(fact["by"], fact["mine"]) for fact in seen["saved"]] == [("Ana", False)]


PLUGINS = """
from channels.addresses import AddressBook
from channels.channel import Channel

sent = []

class Old(Channel):
    def send(self, message):
        sent.append("the owner")
        return "sent"

class Pager(Channel):
    def __init__(self, gateway):
        super().__init__(gateway)
        self.book = AddressBook(gateway.household, lambda member: [member.addresses.get("pager", "")])

    def reaches(self, member):
        return bool(self.book.of(member))

    def send_to(self, member, message):
        sent.extend(self.book.of(member))
        return "sent"
"""


def test_a_plugin_gets_a_members_messages_only_if_it_has_their_address(open_gateway, monkeypatch, tmp_path, clock):
    install(monkeypatch, tmp_path, {"recuerda.channels": {"old": "two:Old", "pager": "two:Pager"}}, two=PLUGINS)
    from two import sent

    people = People(open_gateway())
    ana, luis = people.add("Ana").gateway, people.add("Luis").gateway
    ana.members.set_address("pager", "17")
    for gateway in (ana, luis):
        gateway.receive(Message("old", "remind me tomorrow at 9 to call", details=Details(envelope={"to": "x"})))
    clock(TOMORROW)
    for gateway in (ana, luis):
        gateway.outbox.deliver("old")
        internals(gateway).dispatcher.run()

    assert (sent, ana.outbox.backlog("old")) == (["17"], 0)


def test_someone_joins_a_running_server_and_is_answered_and_reminded(start_server, twilio, mail_servers):
    settings = twilio.settings | MAIL_SETTINGS | mail_servers.settings | {"owner_phone": "", "owner_email": ""}
    server = start_server(**as_environment(settings | {"sms_poll_seconds": 0.3}))
    for body in (server.post("members", name="Ana", phone=ANA, email=ANAS_MAIL)["invite"], "I drive a Kia"):
        twilio.receive(body, ANA)
    eventually(lambda: len(twilio.sent) == 2)

    mail_servers.deliver(mail("What do I drive? Remind me in 1 second to call the bank", From=ANAS_MAIL))

    eventually(lambda: len(mail_servers.sent) == 2)
    assert {to for to, _ in mailed(mail_servers)} | {form["To"] for form in twilio.sent} == {ANAS_MAIL, ANA}
    assert (server.get("messages")["messages"], "Kia" in server.log.read_text()) == ([], False)
