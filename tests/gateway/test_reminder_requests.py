"""Missing details, timers, skipping and events. The clock starts on Saturday 14 March 2026, 18:30, in Los Angeles."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from layers.fact import Source, now
from tests.internals import internals
from tests.support import files_holding, say

ZONE = ZoneInfo("America/Los_Angeles")


@pytest.fixture
def gateway(open_gateway, clock):
    return open_gateway(timezone=str(ZONE))


def after(gateway, *messages):
    """The pending reminders."""
    for each in messages:
        say(gateway, each)
    return [f"{each.text} {each.due.astimezone(ZONE):%d %H:%M}" for each in gateway.reminders.coming()]


def fired(gateway, clock, moment):
    clock(moment)
    internals(gateway).dispatcher.run()
    return gateway.history(1)[0].text


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["set a reminder", "call mom", "9"], ["call mom 14 21:00"]),
        (["ponme un recordatorio", "llamar al banco el lunes a las 10"], ["llamar al banco 16 10:00"]),
        (["remind me on Monday at 5", "to pay the rent"], ["pay the rent 16 17:00"]),
        (["remind me to buy milk", "thurs 5"], ["buy milk 19 17:00"]),
        (["remind me to buy milk", "never mind", "tomorrow at 5"], []),
        (["remind me to buy milk", "remind me on Monday at 8 to run"], ["run 16 08:00"]),
        (["remind me on Monday at 5", "cancel the gym membership"], ["cancel the gym membership 16 17:00"]),
        (["set a timer", "half hour"], ["timer 14 19:00"]),
        (["remind me to run", "mon wed fri at 6am"], ["run 16 06:00"]),
        (["recuérdame sacar la ropa", "en unos 20 min"], ["sacar la ropa 14 18:50"]),
        (["recuérdame el lunes a las 8", "los libros del cole"], ["los libros del cole 16 08:00"]),
        (["pon la alarma", "6:10 am"], ["alarma 15 06:10"]),
        (["set a timer", "10 minutes"], ["timer 14 18:40"]),
        (["pon una alarma", "a las 7"], ["alarma 14 19:00"]),
        (["remind me an hour before the flight", "Friday at 6pm"], ["the flight 20 17:00"]),
    ],
)
def test_a_missing_detail_is_asked_for(gateway, messages, expected):
    reply = say(gateway, messages[0])

    assert "?" in reply.text and reply.actions == ["reminder.add"]
    assert after(gateway, *messages[1:]) == expected


def test_a_message_that_is_no_answer_is_handled_as_what_it_is(gateway):
    say(gateway, "remind me tomorrow at 5")

    assert [fact.text for fact in say(gateway, "Mateo is allergic to peanuts").saved] == [
        "Mateo is allergic to peanuts"
    ]
    assert after(gateway) == []


def test_a_detail_is_asked_for_with_no_models(open_gateway, clock):
    gateway = open_gateway(timezone=str(ZONE), embedding_model="off")

    assert after(gateway, "set a reminder", "call mom", "Monday at 9") == ["call mom 16 09:00"]
    assert after(gateway, "move the mom reminder to 5pm") == ["call mom 16 17:00"]
    assert after(gateway, "remind me daily at 8am to run", "skip the run reminder tomorrow")[0] == "run 16 08:00"
    assert after(gateway, "delete the run reminder") == ["call mom 16 17:00"]
    assert say(gateway, "my reminders").actions == ["reminder.read"]
    assert after(gateway, "cancel the mom reminder") == []


def test_a_timer_runs_to_the_second_and_can_be_snoozed(gateway, clock):
    say(gateway, "set a timer for 90 seconds for the eggs")
    assert timedelta(seconds=80) < gateway.reminders.coming()[0].due - now() <= timedelta(seconds=90)

    clock("2026-03-14T18:31:00-07:00")
    assert "seconds" in say(gateway, "how long is left on the timer?").text
    assert fired(gateway, clock, "2026-03-14T18:32-07:00") == "Time is up: eggs."
    assert after(gateway, "snooze 5 minutes") == ["eggs 14 18:37"]


def test_an_alarm_is_for_an_hour_and_not_a_length(gateway):
    assert after(gateway, "set an alarm for 9 am") == ["alarm 15 09:00"]
    assert after(gateway, "set alarms for 6 and 6:30 on Monday")[1:] == ["alarm 16 06:00", "alarm 16 06:30"]


def test_cancelling_the_timer_leaves_the_reminders(gateway):
    messages = ["set a timer for 10 minutes", "remind me on Monday at 9 to call the bank", "cancel the timer"]

    assert after(gateway, *messages) == ["call the bank 16 09:00"]


@pytest.mark.parametrize(
    ("message", "next_time"),
    [
        ("skip pickup reminder this week", "23 15:00"),
        ("skip the pickup reminder", "17 15:00"),
        ("pause the pickup reminder until Thursday", "19 15:00"),
        ("hoy no me recuerdes lo del pickup", "17 15:00"),
    ],
)
def test_skipping_keeps_the_repeat_and_can_be_undone(gateway, clock, message, next_time):
    clock("2026-03-16T08:00-07:00")
    say(gateway, "remind me every weekday at 3pm to pick up Sofia")

    assert say(gateway, message).actions == ["reminder.change"]
    assert (after(gateway), gateway.facts()) == ([f"pick up Sofia {next_time}"], [])
    assert after(gateway, "undo") == ["pick up Sofia 16 15:00"]


def test_a_later_day_that_is_skipped_survives_a_move_and_a_restart(gateway, open_gateway, clock):
    after(gateway, "remind me every day at 8am to run", "skip the run reminder on Monday", "move the run reminder to 7")
    gateway = open_gateway(timezone=str(ZONE))

    assert fired(gateway, clock, "2026-03-15T07:00:05-07:00") == "Reminder: run."
    assert after(gateway) == ["run 17 07:00"]


def test_a_reminder_is_pushed_back_or_asks_which(gateway):
    after(gateway, "remind me on Monday at 9 to call the bank", "remind me on Tuesday at 9 to call mom")

    assert after(gateway, "push the bank reminder back an hour")[0] == "call the bank 16 10:00"
    assert after(gateway, "move the call reminder to 5pm", "2")[1] == "call mom 17 17:00"


@pytest.fixture
def dentist(gateway):
    agenda, source = internals(gateway).agenda, Source("web", "", now())
    event = agenda.get(agenda.add("dentist on Tuesday at 3pm", "personal", source).fact.id)
    assert after(gateway, "remind me an hour before the dentist") == ["the dentist 17 14:00"]
    return agenda, event, source


def test_it_follows_its_event_in_the_chat_and_undo_brings_it_back(gateway, dentist):
    assert after(gateway, "move the dentist appointment to Friday at 11am") == ["the dentist 20 10:00"]
    assert "its reminder too" in say(gateway, "cancel the dentist appointment").text
    assert (after(gateway), after(gateway, "undo")) == ([], ["the dentist 20 10:00"])


def test_it_follows_an_event_that_is_moved_outside_the_chat(gateway, dentist):
    agenda, event, source = dentist
    agenda.move(event, "Friday at 11am", source)
    internals(gateway).dispatcher.follow_events()

    assert after(gateway) == ["the dentist 20 10:00"]


def test_it_goes_with_its_event_and_says_so(gateway, dentist, clock):
    dentist[0].cancel([dentist[1]])

    assert "no longer on your agenda" in fired(gateway, clock, "2026-03-17T14:00:05-07:00")
    assert after(gateway) == []


def test_it_is_forgotten_with_its_event(gateway, dentist, home):
    say(gateway, "remind me the day before the dentist to floss")
    gateway.forget(dentist[1].fact.id)
    internals(gateway).dispatcher.follow_events()

    assert (after(gateway), files_holding(home / "memory", "dentist")) == ([], [])


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        (["move Monday's pickup reminder to 4"], ["16 16:00", "17 15:00"]),
        (["move Monday's pickup reminder to 4", "no, 5"], ["16 17:00", "17 15:00"]),
        (["move Monday's pickup reminder to 4", "undo"], ["16 15:00"]),
        (["move the pickup reminder to 4"], ["16 16:00"]),
        (["cancel the pickup reminder on Monday"], ["17 15:00"]),
        (["skip pickup monday and tuesday"], ["18 15:00"]),
        (["pause the pickup reminder", "until Thursday"], ["19 15:00"]),
        (["skip the pickup reminder next week", "turn the pickup reminder back on"], ["16 15:00"]),
        (["stop the pickup reminders, school is out"], []),
    ],
)
def test_one_time_of_a_repeat_changes_and_the_others_stay(gateway, messages, expected):
    left = after(gateway, "remind me every weekday at 3pm to pick up Sofia", *messages)

    assert left == [f"pick up Sofia {each}" for each in expected]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("remind me to call the bank on Monday at 2pm instead", ["call the bank 16 14:00", "run 17 07:00"]),
        ("move the bank one to Friday", ["run 17 07:00", "call the bank 20 09:00"]),
        ("change the bank reminder from 9 to 11", ["call the bank 16 11:00", "run 17 07:00"]),
        ("el recordatorio del bank es a las 11 no a las 9", ["call the bank 16 11:00", "run 17 07:00"]),
        ("postpone the bank reminder till Friday", ["run 17 07:00", "call the bank 20 09:00"]),
        ("already called the bank, delete that reminder", ["run 17 07:00"]),
        ("not Tuesday, Thursday", ["call the bank 16 09:00", "run 19 07:00"]),
        ("mañana no", ["call the bank 16 09:00", "run 17 07:00"]),
    ],
)
def test_a_change_reaches_the_reminder_that_is_meant(gateway, message, expected):
    after(gateway, "remind me on Monday at 9 to call the bank", "remind me on Tuesday at 7 to run")

    assert after(gateway, message) == expected


def test_a_bare_number_is_minutes_for_a_timer(gateway):
    assert after(gateway, "start a timer", "15") == ["timer 14 18:45"]
    assert after(gateway, "make it 20") == ["timer 14 18:50"]
    assert after(gateway, "add 5 more minutes") == ["timer 14 18:55"]


def test_a_bare_time_snoozes_what_just_came_but_an_event_does_not(gateway, clock):
    say(gateway, "remind me at 7pm to stretch")
    fired(gateway, clock, "2026-03-14T19:00:05-07:00")
    assert after(gateway, "not now, in an hour") == ["stretch 14 20:00"]

    fired(gateway, clock, "2026-03-14T20:01-07:00")
    assert after(gateway, "dentist tomorrow at 4") == []


@pytest.mark.parametrize("settings", [{}, {"embedding_model": "off"}])
@pytest.mark.parametrize("hour", [19, 21])
def test_a_snooze_repeats_what_came_and_moves_no_other(open_gateway, clock, settings, hour):
    gateway = open_gateway(timezone=str(ZONE), **settings)
    after(gateway, "remind me at 7pm to stretch", "remind me on Monday at 9 to run")
    fired(gateway, clock, "2026-03-14T19:00:05-07:00")
    clock(f"2026-03-14T{hour}:01-07:00")

    assert after(gateway, "snooze 20") == [f"stretch 14 {hour}:21", "run 16 09:00"]


def test_a_question_outlasts_thanks_and_its_answer_may_bring_more(gateway):
    assert after(gateway, "remind me about the vet", "tomorrow is Leo's birthday") == []
    say(gateway, "remind me to buy stamps")
    assert "not done it yet" in say(gateway, "thanks").text

    assert "peanuts" in say(gateway, "Monday at 5. Mateo is allergic to peanuts").saved[0].text
    assert after(gateway) == ["buy stamps 16 17:00"]
