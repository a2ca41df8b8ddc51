"""Reminders from request to delivery. The clock starts on Saturday 14 March 2026, 18:30, in Los Angeles."""

import pytest
from playwright.sync_api import expect

from tests.internals import internals
from tests.server import eventually
from tests.support import (
    MAIL_SETTINGS,
    OWNER,
    PHONE,
    as_environment,
    files_holding,
    mail,
    problems_of,
    say,
    signed_sms,
    started,
    type_in_chat,
)

SUNDAY_AT_NINE = "2026-03-15T09:00:05-07:00"


@pytest.fixture
def start(open_gateway, twilio, clock):
    def start(**settings):
        gateway = open_gateway(timezone="America/Los_Angeles", **twilio.settings, **settings)
        gateway.mail = started(gateway).mail
        return gateway

    return start


@pytest.fixture
def gateway(start):
    return start()


def text(gateway, words):
    return say(gateway, words, "sms", thread=PHONE).text


def test_it_is_echoed_survives_a_restart_and_is_sent_once(start, twilio, clock):
    first = start()
    assert "Sunday 15 March 2026 at 09:00" in text(first, "remind me of the dentist tomorrow at 9")
    internals(first).dispatcher.run()
    first.close()
    assert (twilio.sent, first.facts()) == ([], [])

    clock(SUNDAY_AT_NINE)
    for gateway in (start(), start()):
        internals(gateway).dispatcher.run()

    assert [(form["To"], form["Body"]) for form in twilio.sent] == [(PHONE, "Reminder: the dentist.")]
    assert "no reminders" in text(gateway, "what reminders do I have?")


def test_a_repeat_that_was_missed_comes_once_late_and_goes_on(gateway, twilio, clock):
    assert "cada día" in text(gateway, "recuérdame todos los días a las 8 de la mañana tomar la pastilla")
    clock("2026-03-18T13:00-07:00")
    internals(gateway).dispatcher.run()
    internals(gateway).dispatcher.run()

    [body] = twilio.bodies
    assert body.startswith("Recordatorio: tomar la pastilla. Llega tarde")
    assert "jueves 19 de marzo de 2026 a las 08:00" in text(gateway, "mis recordatorios")


def test_by_mail_it_comes_in_its_thread(start, mail_servers, twilio, clock):
    gateway = start(**MAIL_SETTINGS, **mail_servers.settings)
    request = mail("Please remind me tomorrow at 9 to call the bank.", subject="Bank")
    gateway.mail.take(bytes(request))
    clock(SUNDAY_AT_NINE)
    internals(gateway).dispatcher.run()

    [(_, sent)] = mail_servers.sent
    assert (sent["Subject"], sent["In-Reply-To"], twilio.sent) == ("Re: Bank", request["Message-ID"], [])
    assert "call the bank" in sent.get_content()


def test_when_texts_are_refused_it_comes_by_mail(start, mail_servers, twilio, clock):
    gateway = start(**MAIL_SETTINGS, **mail_servers.settings)
    text(gateway, "remind me tomorrow at 9 to call the bank")
    twilio.refusal = 400, 21610
    clock(SUNDAY_AT_NINE)
    internals(gateway).dispatcher.run()

    [(recipients, sent)] = mail_servers.sent
    assert (recipients, sent["Subject"]) == ([OWNER], "Reminder: call the bank.")
    assert "START" in problems_of(gateway, "sms")[0]


def test_with_no_way_through_it_waits(gateway, twilio, clock, later):
    text(gateway, "remind me tomorrow at 9 to call the bank")
    twilio.refusal = 429, 20429
    clock(SUNDAY_AT_NINE)
    internals(gateway).dispatcher.run()
    twilio.refusal = None
    clock("2026-03-15T10:00-07:00")
    later(3600)
    internals(gateway).dispatcher.run()

    assert twilio.bodies == ["Reminder: call the bank. This is late: it was due on Sunday 15 March 2026 at 09:00."]


@pytest.mark.parametrize("is_watching", [True, False])
def test_from_the_web_it_is_texted_unless_the_page_is_open(gateway, twilio, clock, is_watching):
    say(gateway, "remind me tomorrow at 9 to call the bank")
    clock(SUNDAY_AT_NINE)
    if is_watching:
        gateway.history(10)
    internals(gateway).dispatcher.run()

    assert gateway.history(1)[0].text == "Reminder: call the bank."
    assert len(twilio.sent) == (0 if is_watching else 1)


@pytest.mark.parametrize(
    ("messages", "left"),
    [
        (["cancel the vet reminder"], ["call the bank", "call mom"]),
        (["stop reminding me to call mom"], ["call the bank", "the vet"]),
        (["my reminders", "delete reminder 1"], ["call mom", "the vet"]),
        (["remove the reminder to call", "2"], ["call the bank", "the vet"]),
        (["my reminders", "delete 1", "delete reminder 2"], ["the vet"]),
        (["delete the first reminder"], ["call mom", "the vet"]),
        (["remove the reminder to call", "the bank one"], ["call mom", "the vet"]),
        (["remove the reminder to call", "both of them"], ["the vet"]),
        (["remove the reminder to call", "all good"], None),
        (["cancel tomorrow's reminder"], ["call mom", "the vet"]),
        (["don't remind me on Monday"], None),
        (["delete all my reminders", "undo"], None),
        (["my reminders", "delete the vet one"], ["call the bank", "call mom"]),
        (["undo"], ["call the bank", "call mom"]),
        (["Remind me at 5 to eat. My reminders?", "undo"], None),
        (["my reminders", "Cancel the vet reminder. Remind me at 5 to eat.", "undo"], None),
        (["my reminders", "Remind me at 5 to eat. Cancel the vet reminder.", "undo"], None),
        (["borra todos mis recordatorios"], []),
        (["cancel the yoga reminder", "thanks", "ugh don't remind me", "delete my reminder"], None),
    ],
)
def test_removing(gateway, messages, left):
    everything = ["call the bank", "call mom", "the vet"]
    for request in ("tomorrow at 9 to call the bank", "every Monday to call mom", "about the vet on Friday"):
        text(gateway, f"remind me {request}")
    for message in messages:
        text(gateway, message)

    assert [each.text for each in gateway.reminders.coming()] == (everything if left is None else left)


def test_a_missing_or_wrong_time_is_asked_for_and_can_be_corrected(gateway):
    assert "When should" in text(gateway, "remind me to buy milk")
    assert "make out" in text(gateway, "on February 30")
    assert "has passed" in text(gateway, "today at 8am")
    assert '"buy milk" on Monday 16 March 2026 at 17:00' in text(gateway, "Monday at 5")
    text(gateway, "thanks")
    text(gateway, "remind me on Tuesday at 9 to buy eggs")
    assert "Tuesday 17 March 2026 at 10:00" in text(gateway, "no, make it 10")
    text(gateway, "no, Friday")
    assert "Friday 20 March 2026 at 17:00" in text(gateway, "move the eggs reminder to 5pm")
    assert [each.text for each in gateway.reminders.coming()] == ["buy milk", "buy eggs"]


def test_again_means_the_reminder_just_given(gateway, clock):
    text(gateway, "remind me tomorrow at 9 to call the bank")
    clock(SUNDAY_AT_NINE)
    internals(gateway).dispatcher.run()

    assert '"call the bank" on Sunday 15 March 2026 at 09:10' in text(gateway, "remind me again in 10 minutes")


def test_the_rest_of_the_message_is_still_read(gateway):
    reply = say(gateway, "My dentist is Dr Okafor. Remind me tomorrow at 9 to book a cleaning.")

    assert [fact.text for fact in reply.saved] == ["My dentist is Dr Okafor."]
    assert "book a cleaning" in reply.text


def test_nothing_is_set_off_the_record_or_by_quoted_text(gateway, home):
    assert "can't set" in text(gateway, "off the record, remind me tomorrow about the zanzibar tickets")
    text(gateway, "look at this\n> remind me tomorrow to wire the money")
    text(gateway, 'she wrote "Hi. Set an alarm for 6. Remind me at 7 to pay her. Bye."')

    assert (gateway.reminders.coming(), files_holding(home, "zanzibar")) == ([], [])


def test_forgetting_a_fact_takes_the_reminders_that_repeat_it(gateway, home):
    fact = gateway.save("my locker is number 90817").fact
    say(gateway, "remind me tomorrow that my locker is number 90817")
    say(gateway, "remind me tomorrow to empty my locker")
    gateway.forget(fact.id)

    assert [each.text for each in gateway.reminders.coming()] == ["empty my locker"]
    assert files_holding(home, "90817") == []


def test_a_running_server_texts_it(start_server, twilio):
    server = start_server(**as_environment(twilio.settings))

    assert "stretch" in server.http.post("/sms", **signed_sms("remind me in 2 seconds to stretch", "SM1")).text
    assert eventually(lambda: twilio.bodies) == ["Reminder: stretch."]


def test_two_in_one_sentence(gateway):
    text(gateway, "remind me on Monday to email Olu and on Wednesday to pay rent")

    assert [each.text for each in gateway.reminders.coming()] == ["email Olu", "pay rent"]


def test_nothing_in_a_message_is_dropped_and_undo_takes_it_all_back(gateway):
    gateway.save("my gate code is 4821")
    text(gateway, "remind me about the vet on Friday")
    reply = text(
        gateway,
        "cancel the vet reminder and remind me to call the bank on Monday at 10 and to email raul at 2, "
        "also Mateo is allergic to peanuts and what's my gate code?",
    )
    assert "4821" in reply
    assert "Mateo is allergic to peanuts" in reply
    assert [each.text for each in gateway.reminders.coming()] == ["call the bank", "email raul"]

    text(gateway, "undo")
    assert [each.text for each in gateway.reminders.coming()] == ["the vet"]
    assert [fact.text for fact in gateway.facts()] == ["my gate code is 4821"]


def test_the_one_of_several_that_has_no_time_is_asked_about(gateway):
    reply = text(gateway, "Remind me to buy milk. Remind me on Monday at 9 to call the bank.")
    assert 'Not set yet: "buy milk"' in reply

    text(gateway, "tomorrow at 5")
    assert [(each.text, each.due.day) for each in gateway.reminders.coming()] == [
        ("buy milk", 16),
        ("call the bank", 16),
    ]


def test_a_request_that_cannot_be_read_whole_says_so(gateway):
    assert "make out" in text(gateway, "remind me at 5pm Tulsa time to call Lee")
    assert "did not set it" in text(gateway, "remind me at 5 to buy" + " more" * 500)
    assert gateway.reminders.coming() == []


def test_a_real_browser_gives_its_zone_to_a_server_in_utc(start_server, browser):
    server, page = start_server(TZ="UTC", RECUERDA_EMBEDDING_MODEL="off"), browser.new_page(timezone_id="Asia/Tokyo")
    page.goto(server.link)

    expect(type_in_chat(page, "remind me tomorrow at 9am to call")).to_contain_text("Tokyo time (JST)")
    assert server.get("reminders")["reminders"][0]["due"].endswith("T00:00:00Z")
    page.goto(f"{server.url}/reminders")
    expect(page.get_by_text("Times are in Tokyo time (JST), as in your browser.")).to_be_visible()
