"""Times in plain words. Unless a case says otherwise it is Saturday 14 March 2026, 18:30, in Los Angeles."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.nlp.when.fact_dates import expiry, with_dates, without_dates
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import calendar_at
from gateway.nlp.when.schedule import schedules
from gateway.nlp.when.spans import read_time
from gateway.reminders.new_reminders import find_requests, without_lists

ZONE = ZoneInfo("America/Los_Angeles")
NOW = datetime(2026, 3, 14, 18, 30, tzinfo=ZONE).astimezone(UTC)


def requests_in(text, calendar):
    return [request for each in find_requests(without_lists(text, calendar), calendar) for request in each.requests]


def times(text, count=1, moment=NOW):
    requests, found = requests_in(text, calendar_at(moment, ZONE, text)), []
    [what] = {request.what for request in requests}
    for schedule in (each for request in requests for each in schedules(request.when, moment, ZONE)):
        due = moment
        for _ in range(count):
            if due := due and schedule.next_after(due, ZONE):
                found.append(f"{due.astimezone(ZONE):%m-%d %H:%M}")
    return what, ", ".join(found)


@pytest.mark.parametrize(
    ("text", "what", "when"),
    [
        ("remind me of the dentist tomorrow at 9", "the dentist", "03-15 09:00"),
        ("remind me to call mom at 9", "call mom", "03-14 21:00"),
        ("remind me to call dad at 5", "call dad", "03-15 17:00"),
        ("wake me up at 6", "", "03-15 06:00"),
        ("Remind me in an hour and a half to move the car.", "move the car", "03-14 20:00"),
        ("can you remind me next Friday at 3pm to send the invoice?", "send the invoice", "03-20 15:00"),
        ("tomorrow at 7:15, remind me to pack lunch", "pack lunch", "03-15 07:15"),
        ("remind me on Thursday to book a table for Saturday at 8", "book a table for Saturday at 8", "03-19 09:00"),
        ("remind me tomorrow that the vet is at 3", "the vet is at 3", "03-15 09:00"),
        ("the vet is on Tuesday at 3, remind me an hour before", "the vet is on Tuesday at 3", "03-17 14:00"),
        ("set a reminder for March 20 at noon to renew the tags", "renew the tags", "03-20 12:00"),
        ("remind me to go to the shop at 5 Elm Street tomorrow", "go to the shop at 5 Elm Street", "03-15 09:00"),
        ("remind me to take 1/2 of a pill tonight at 1", "take 1/2 of a pill", "03-15 01:00"),
        ("remind me at 8pm to buy 1/2 gallon of milk", "buy 1/2 gallon of milk", "03-14 20:00"),
        ("remind me at 8pm that the bins go out tomorrow", "the bins go out tomorrow", "03-14 20:00"),
        ("don't forget to remind me tomorrow at ten to five to leave", "leave", "03-15 16:50"),
        ("remind me at 930 to call", "call", "03-14 21:30"),
        ("remind me in 20 to check the oven", "check the oven", "03-14 18:50"),
        ("reminder: dentist tomorrow 3pm", "dentist", "03-15 15:00"),
        (
            "the flight is on Friday at 6pm, remind me the day before at 8pm",
            "the flight is on Friday at 6pm",
            "03-19 20:00",
        ),
        ("necesito que me recuerdes a las 5 llamar a Domingo", "llamar a Domingo", "03-15 17:00"),
        ("remind me 4/5 to file taxes", "file taxes", "04-05 09:00"),
        ("recuérdame el 4/5 pagar la luz", "pagar la luz", "05-04 09:00"),
        ("recuerdame pasado mañana a las 5 y media de la tarde recoger a Leo", "recoger a Leo", "03-16 17:30"),
        ("recuérdame mañana por la mañana que tengo que pagar", "tengo que pagar", "03-15 09:00"),
        ("recordame en media hora sacar la ropa", "sacar la ropa", "03-14 19:00"),
        ("hey remind me at 9pm to go", "go", "03-14 21:00"),
        ("remind me on Friday at 12 in the evening to lock up", "lock up", "03-21 00:00"),
        ("remind me at 12 midnight on Friday to lock up", "lock up", "03-21 00:00"),
        ("remind me friday 12 at night to lock up", "lock up", "03-21 00:00"),
        ("remind me friday at quarter to 1 at night to lock up", "lock up", "03-21 00:45"),
        ("remind me friday at 12 in the morning to lock up", "lock up", "03-20 00:00"),
        ("remind me tonight at 1am to lock up", "lock up", "03-15 01:00"),
        ("remind me monday at 5 at night to eat", "eat", "03-16 17:00"),
        ("recuérdame el viernes a las 12 de la noche cerrar", "cerrar", "03-21 00:00"),
        ("recuérdame el viernes a las 12 de la mañana abrir", "abrir", "03-20 12:00"),
        ("recuérdame esta madrugada a las 3 salir", "salir", "03-15 03:00"),
        ("remind me tomorrow at 3pm EST to call Lee", "call Lee", "03-15 12:00"),
        ("remind me to call Lee tomorrow at 9am Pacific time", "call Lee", "03-15 09:00"),
        ("remind me monday 9 ET to call Lee", "call Lee", "03-16 06:00"),
        ("remind me on Monday at 3pm to call Lee (eastern time)", "call Lee", "03-16 12:00"),
        ("remind me at 14:00 GMT+5:30 on Monday to call", "call", "03-16 01:30"),
        ("remind me tomorrow at 9am Tokyo time to call", "call", "03-15 17:00"),
        ("remind me monday at 9am my time to call", "call", "03-16 09:00"),
        ("recuérdame el lunes a las 5, hora de Nueva York, llamar a Ana", "llamar a Ana", "03-16 14:00"),
        ("remind me monday at 3 CT scan", "CT scan", "03-16 15:00"),
        ("remind me monday at 5 central park run", "central park run", "03-16 17:00"),
        ("remind me monday at 7pm bath time", "bath time", "03-16 19:00"),
        ("remind me at 9pm to ask if Lee is on eastern time", "ask if Lee is on eastern time", "03-14 21:00"),
        ("recuérdame a las 9 hora de cenar", "hora de cenar", "03-14 21:00"),
        ("avísame el viernes que viene a las ocho menos cuarto para salir", "salir", "03-20 07:45"),
    ],
)
def test_a_time_is_read_and_taken_out_of_the_text(text, what, when):
    assert times(text) == (what, when)


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [
        ("every weekday at 7:30am", "03-16 07:30, 03-17 07:30, 03-18 07:30"),
        ("every other Sunday", "03-15 09:00, 03-29 09:00, 04-12 09:00"),
        ("Mondays and Thursdays at 6:45 pm", "03-16 18:45, 03-19 18:45, 03-23 18:45"),
        ("on the 31st of every month", "03-31 09:00, 04-30 09:00, 05-31 09:00"),
        ("on the last Friday of the month at 4", "03-27 16:00, 04-24 16:00, 05-29 16:00"),
        ("every 8 hours", "03-15 02:30, 03-15 10:30, 03-15 18:30"),
        ("every day at 8am and 8pm until Sunday", "03-15 08:00, 03-14 20:00, 03-15 20:00"),
        ("todas las noches a las 10", "03-14 22:00, 03-15 22:00, 03-16 22:00"),
        ("every day except Sunday at 7am", "03-16 07:00, 03-17 07:00, 03-18 07:00"),
        ("every mon wed fri at 6am", "03-16 06:00, 03-18 06:00, 03-20 06:00"),
        ("cada 12 horas durante un día", "03-15 06:30, 03-15 18:30"),
        ("every April 3rd", "04-03 09:00, 04-03 09:00, 04-03 09:00"),
        ("every Friday at midnight", "03-21 00:00, 03-28 00:00, 04-04 00:00"),
        ("on the last Friday of the month at midnight", "03-28 00:00, 04-25 00:00, 05-30 00:00"),
        ("every Monday at 5pm London time", "03-16 10:00, 03-23 10:00, 03-30 09:00"),
        ("el 5 de cada mes", "04-05 09:00, 05-05 09:00, 06-05 09:00"),
    ],
)
def test_repeats(phrase, expected):
    assert times(f"remind me {phrase} to stretch", 3) == ("stretch", expected)


@pytest.mark.parametrize(
    ("said", "phrase", "expected"),
    [
        ("2026-03-06T20:00Z", "every day at 9", "03-07 09:00, 03-08 09:00, 03-09 09:00"),
        ("2026-03-06T20:00Z", "every day at 2:30am", "03-07 02:30, 03-08 03:30, 03-09 02:30"),
        ("2026-10-30T20:00Z", "every day at 1:30am", "10-31 01:30, 11-01 01:30, 11-02 01:30"),
        ("2026-03-08T09:00Z", "in 2 hours", "03-08 04:00"),
    ],
)
def test_when_the_clocks_change(said, phrase, expected):
    assert times(f"remind me {phrase}", 3, datetime.fromisoformat(said))[1] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("to call the bank on Monday at 10 and to email raul at 2", "call the bank Mon 10; email raul Mon 14"),
        ("monday at 10 to call the bank and at 2 to email raul", "call the bank Mon 10; email raul Mon 14"),
        ("monday to call the bank at 10 then email raul at 2", "call the bank Mon 10; email raul Mon 14"),
        ("to call the bank monday at 10\nemail raul at 2", "call the bank Mon 10; email raul Mon 14"),
        ("monday:\n1. call the bank at 10\n2. email raul at 2", "call the bank Mon 10; email raul Mon 14"),
        ("to call the bank. Monday at 10. Also to email raul", "call the bank Mon 10; email raul Mon 10"),
        ("el lunes llamar a mamá a las 5 y a papá a las 6", "llamar a mamá Mon 17; llamar a papá Mon 18"),
        ("to buy milk and eggs at 5, call mom and dad at 6", "buy milk and eggs Sun 17; call mom and dad Sun 18"),
        ("tomorrow at 8, 2 and 8 to eat", "eat Sun 08; eat Sun 14; eat Sun 20"),
        ("on Monday and Thursday at 6pm to run", "run Mon 18; run Thu 18"),
        ("monday at 9 to stir and again an hour later", "stir Mon 09; stir Mon 10"),
        ("at 5 to buy milk and eggs", "buy milk and eggs Sun 17"),
        ("tomorrow to pack\n- socks\n- a charger", "pack socks, a charger Sun 09"),
        ("tomorrow to book a room for Friday and Saturday", "book a room for Friday and Saturday Sun 09"),
        ("tomorrow that the vet is at 3 and the bank at 5", "the vet is at 3 and the bank at 5 Sun 09"),
        ("to call mom at 5, her flight lands at 8", "call mom, her flight lands at 8 Sun 17"),
        ("at 5 to call mom. See you tomorrow", "call mom Sun 17"),
    ],
)
def test_each_reminder_of_a_message_is_read(text, expected):
    found = [
        f"{what} {schedule.next_after(NOW, ZONE).astimezone(ZONE):%a %H}"
        for what, when, *_ in requests_in(f"remind me {text}", calendar_at(NOW, ZONE, text))
        for schedule in schedules(when, NOW, ZONE)
    ]

    assert "; ".join(found) == expected


@pytest.mark.parametrize(
    "text",
    [
        "remind me what my gate code is",
        "remind me what I have tomorrow",
        "remind me my dentist's name",
        "recuérdame qué talla uso",
        "my kids wake me up at 5 every morning",
        "my kids remind me every day to slow down",
        "I hit snooze every morning",
        "Juan va a avisarme mañana",
        "me recuerdas a mi padre los domingos",
        "remind me if I have anything tomorrow",
        "you remind me of my dad",
        'she wrote "remind me tomorrow to call"',
    ],
)
def test_not_every_remind_me_asks_for_a_reminder(text):
    assert not [*requests_in(text, calendar_at(NOW, ZONE, text))]


@pytest.mark.parametrize(
    ("text", "date", "last_day"),
    [
        ("dentist next Friday at 3", "20 March 2026", "03-20"),
        ("my interview is on Tuesday", "17 March 2026", "03-17"),
        ("I'm in Rome until May", None, "05-31"),
        ("I'm working from home this week", "week of 9 March 2026", "03-15"),
        ("on antibiotics for the next 10 days", "24 March 2026", "03-24"),
        ("el vuelo sale pasado mañana", "16 de marzo de 2026", "03-16"),
        ("estoy de baja hasta el viernes", "20 de marzo de 2026", "03-20"),
        ("I moved to Porto last month", "February 2026", None),
        ("I start at Acme next Monday", "16 March 2026", None),
        ("my sister's birthday is tomorrow", "15 March 2026", None),
        ("I was diagnosed with asthma today", "14 March 2026", None),
        ("bins go out on Tuesday", None, None),
        ("our team meeting is on Monday", None, None),
        ("I work Monday through Friday", None, None),
        ("I lived in Rome until May", None, None),
        ("we go on holiday in August", None, None),
        ("my flight is on March 20, 2026", None, "03-20"),
        ("I'm in Rome for two weeks", "28 March 2026", "03-28"),
        ("I've been on sertraline for two years", None, None),
        ("my blood test today shows I have diabetes", "14 March 2026", None),
        ("I put the spare key in the shed today at 5", "14 March 2026", None),
        ("I am officially a citizen this week", "week of 9 March 2026", None),
        ("my new dentist for tomorrow's appointment is Dr Lee", None, None),
        ("my passport is valid until June 2026", None, None),
        ("trabajo en el turno de mañana", None, None),
        ("mi perro se llama Toby hasta mañana", None, None),
        ("la fiesta de mi pueblo es el 15 de agosto", None, None),
        ("I visit my mother on Sunday", None, None),
        ("the blood test on March 3 showed low iron", None, None),
    ],
)
def test_a_fact_gets_a_date_and_an_end_only_where_its_words_give_one(text, date, last_day):
    dated = with_dates(text, NOW, ZONE)
    end = expiry(text, NOW, ZONE)

    assert f"({date})" in dated if date else dated == text
    assert without_dates(dated) == text
    assert (end and f"{(end - timedelta(seconds=1)).astimezone(ZONE):%m-%d}") == last_day


WORDS = """at on in every the of next last until before and other a half 0 1 12 24 31 9999 9:30 2/30 5th pm hours
    days months years monday feb tomorrow tonight morning month el las cada de y media menos mañana hasta semana
    mes EST utc+2 midnight later , . to again ß İ""".split()


@given(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join))
def test_any_jumble_of_time_words_is_read_without_harm(text):
    assert without_dates(with_dates(text, NOW, ZONE)) == without_dates(text)
    assert (expiry(text, NOW, ZONE) or NOW) >= NOW
    for request in requests_in(f"remind me {text}", calendar_at(NOW, ZONE, text)):
        for schedule in schedules(request.when, NOW, ZONE):
            assert schedule.next_after(NOW, ZONE) is None or schedule.next_after(NOW, ZONE) > NOW


@pytest.mark.parametrize("words", ["2026-03-17 9am", "cita en el SAT el martes 9am"])
def test_an_iso_date_is_no_range_and_an_acronym_no_weekday(words):
    when = read_time(words, Calendar(date(2026, 3, 14)))

    assert (when.day, when.clocks[0].hour, when.ends) == (date(2026, 3, 17), 9, None)
