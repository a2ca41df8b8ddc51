"""Learning the owner's zone. The server is in UTC, and it is Saturday 14 March 2026, 18:30, in Los Angeles."""

from zoneinfo import ZoneInfo

import pytest
import tzlocal

from channels.wiring import Channels
from layers.fact import iso
from tests.internals import internals
from tests.support import MAIL_SETTINGS, client_of, mail, say

LOS_ANGELES, CALIFORNIAN = "America/Los_Angeles", "+14155552671"
REQUEST, NINE_IN_LOS_ANGELES = "remind me tomorrow at 9am to call the bank", "2026-03-15T16:00:00Z"


@pytest.fixture(autouse=True)
def machine(monkeypatch, clock):
    def machine(name):
        monkeypatch.setattr(tzlocal, "get_localzone", lambda: ZoneInfo(name))

    machine("UTC")
    return machine


def post(gateway, route, **body):
    return client_of(Channels(gateway)).post(f"/api/{route}", json=body).json


def dues(gateway):
    return [iso(each.due) for each in gateway.reminders.coming()]


def test_the_browser_gives_the_zone_and_everything_follows_it(open_gateway):
    gateway = open_gateway()
    reply = post(gateway, "messages", text=REQUEST, timezone=LOS_ANGELES)["reply"]

    assert dues(gateway) == [NINE_IN_LOS_ANGELES]
    assert "Sunday 15 March 2026 at 09:00" in reply
    assert 'Los Angeles time (PDT), as in your browser. To change that, say "my time zone is"' in reply
    assert "(15 March 2026)" in say(gateway, "remember my flight is tomorrow").saved[0].text
    for each in (gateway, open_gateway()):
        assert "Saturday 2026-03-14 18:30 PDT (America/Los_Angeles)" in each.context().text


@pytest.mark.parametrize(
    "correction",
    [
        "my time zone is Pacific",
        "no, Pacific time",
        "I'm in California",
        "im on pst btw",
        "set my timezone to America/Los_Angeles",
        "estoy en hora de Los Ángeles",
    ],
)
def test_an_unknown_zone_is_named_and_a_correction_moves_the_reminder(gateway, correction):
    assert "UTC, because I don't know your time zone" in say(gateway, REQUEST).text
    assert dues(gateway) == ["2026-03-16T09:00:00Z"]

    assert "15 " in say(gateway, correction).text
    assert dues(gateway) == [NINE_IN_LOS_ANGELES]
    assert "Times are in" not in say(gateway, "remind me at 8pm to eat").text


def test_opening_a_page_corrects_what_was_set_in_a_guessed_zone(gateway, clock):
    for text in ("remind me to call the bank", "tomorrow at 8am", "no, make it 9", "remind me in 20 hours to eat"):
        say(gateway, text)
    clock("2026-03-14T23:00-07:00")

    assert post(gateway, "timezone", timezone=LOS_ANGELES) == {"timezone": LOS_ANGELES, "source": "browser"}
    assert [due[:16] for due in dues(gateway)] == ["2026-03-15T16:00", "2026-03-15T21:30"]


def test_setting_the_zone_later_corrects_them_too(open_gateway):
    say(open_gateway(), REQUEST)
    gateway = open_gateway(timezone=LOS_ANGELES)
    internals(gateway).dispatcher.run()

    assert dues(gateway) == [NINE_IN_LOS_ANGELES]


def test_on_a_journey_a_repeat_follows_the_clock_and_a_single_reminder_keeps_its_moment(gateway):
    post(gateway, "messages", text=f"{REQUEST}. Remind me every Monday at 8am to run", timezone=LOS_ANGELES)
    post(gateway, "timezone", timezone="Asia/Tokyo")

    assert dues(gateway) == [NINE_IN_LOS_ANGELES, "2026-03-15T23:00:00Z"]


def test_a_zone_that_is_set_wins_and_is_named_when_the_browser_differs(open_gateway):
    gateway = open_gateway(timezone="Europe/Madrid")
    reply = post(gateway, "messages", text=REQUEST, timezone=LOS_ANGELES)["reply"]

    assert "Madrid time (CET), as RECUERDA_TIMEZONE says. Your device is on Los Angeles time" in reply
    assert "RECUERDA_TIMEZONE" in say(gateway, "my time zone is Pacific").text
    assert dues(gateway) == [NINE_IN_LOS_ANGELES]
    assert str(gateway.settings.zone) == "Europe/Madrid"


def test_what_the_owner_said_outlasts_the_browser_until_it_is_undone(gateway):
    post(gateway, "timezone", timezone=LOS_ANGELES)
    say(gateway, f"I'm on Madrid time, {REQUEST}")
    assert post(gateway, "timezone", timezone=LOS_ANGELES)["timezone"] == "Europe/Madrid"
    assert dues(gateway) == ["2026-03-16T08:00:00Z"]

    say(gateway, "undo")
    assert (str(gateway.settings.zone), dues(gateway), gateway.facts()) == (LOS_ANGELES, [], [])


def test_a_phone_number_is_a_guess(gateway):
    assert "a guess from your phone number" in say(gateway, REQUEST, "sms", thread=CALIFORNIAN).text
    assert dues(gateway) == [NINE_IN_LOS_ANGELES]


def test_the_machine_s_own_zone_beats_a_phone_number(gateway, machine):
    machine("Europe/Madrid")

    assert "Madrid time (CET), as on the server" in say(gateway, REQUEST, "sms", thread=CALIFORNIAN).text
    assert "Times are in" not in say(gateway, REQUEST, "cli").text


@pytest.mark.parametrize(
    ("offset", "zone"), [("-0700", LOS_ANGELES), ("+0545", "UTC+05:45"), ("+0000", "UTC"), ("-0000", "UTC")]
)
def test_a_mail_s_offset_is_a_guess(open_gateway, offset, zone):
    gateway = open_gateway(**MAIL_SETTINGS)
    outcome = Channels(gateway).mail.take(bytes(mail(REQUEST, Date=f"Sat, 14 Mar 2026 18:29:00 {offset}")))

    assert "To change that" in outcome.reply
    assert str(gateway.settings.zone) == zone


def test_a_zone_for_one_reminder_is_not_the_owner_s(gateway):
    post(gateway, "messages", text=REQUEST, timezone=LOS_ANGELES)

    assert "at 09:00 New York time (EDT), which is at 06:00 your time" in say(gateway, "I meant EST").text
    assert (dues(gateway), str(gateway.settings.zone)) == (["2026-03-15T13:00:00Z"], LOS_ANGELES)


def test_nothing_else_changes_the_zone(gateway):
    for text in (
        "Lee is on Pacific time",
        "I'm on Tokyo time next week",
        "I'm in Madrid",
        "I'm on time",
        "for logs, use UTC",
        "the config says\ntimezone: Europe/Paris",
        "remind me on Friday to pack and set my time zone to Tokyo",
        "off the record, my time zone is Pacific",
        "> my time zone is Pacific\nok",
    ):
        say(gateway, text)
    for name in ("UTC", "Mars/Olympus", "../../etc/passwd", "America", "\0"):
        post(gateway, "timezone", timezone=name)

    assert gateway.settings.zone.source == "unknown"


def test_an_unknown_name_is_asked_about(gateway):
    assert "don't know that time zone" in say(gateway, "set my time zone to Tulsa").text
    assert "Chicago time (CDT); it is 20:30" in say(gateway, "Chicago").text
    assert "Chicago time (CDT), as you told me" in say(gateway, "what time zone am I in?").text


def test_a_damaged_file_is_learned_again(gateway, home):
    (home / "timezone.json").write_text('{"name": "Mars/Olympus", "source": "owner"}')

    assert post(gateway, "timezone", timezone=LOS_ANGELES)["timezone"] == LOS_ANGELES


def test_a_backup_brings_the_zone_back(gateway, home):
    say(gateway, "set my time zone to Pacific")
    gateway.backups.make("snapshot")
    (home / "timezone.json").unlink()
    gateway.backups.restore()

    assert (str(gateway.settings.zone), gateway.settings.zone.source) == (LOS_ANGELES, "owner")


def test_a_time_that_had_passed_in_the_guessed_zone_is_tried_again(gateway, clock):
    clock("2026-03-14T08:00-07:00")
    assert "has passed" in say(gateway, "remind me today at 9am to call the bank").text

    reply = say(gateway, "my time zone is Pacific, not UTC")
    assert (dues(gateway), [fact.text for fact in reply.saved]) == (
        ["2026-03-14T16:00:00Z"],
        ["my time zone is Pacific"],
    )


def test_a_fact_that_was_saved_some_other_way_gives_the_zone(gateway):
    fact = gateway.save("My timezone is Pacific.").fact
    say(gateway, REQUEST)

    assert dues(gateway) == [NINE_IN_LOS_ANGELES]
    assert [each.id for each in say(gateway, "what's my timezone?").used] == [fact.id]


def test_a_repeat_keeps_its_moment_while_no_zone_is_known(open_gateway):
    say(before := open_gateway(timezone=LOS_ANGELES), "remind me every Monday at 8am to run")
    due = dues(before)

    internals(after := open_gateway()).dispatcher.run()

    assert dues(after) == due == ["2026-03-16T15:00:00Z"]
