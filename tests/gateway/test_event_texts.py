"""Reading an event's time from its text. Everything is said on Saturday 14 March 2026, at 10:00 in Madrid."""

from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.nlp.events.matching import best_matches
from gateway.nlp.events.moves import moved
from gateway.nlp.events.requests import new_time_of, period_of, title_and_time
from gateway.nlp.events.texts import dated, expiry_of_event, read_event, reworded, written
from gateway.nlp.events.timing import Timing, exact_text, read_exact
from gateway.nlp.messages.requests import Request
from gateway.nlp.when.parts import Calendar

ZONE = ZoneInfo("Europe/Madrid")
NOW = datetime(2026, 3, 14, 10, tzinfo=ZONE)
LATER = datetime(2026, 3, 15, 9, tzinfo=ZONE)


@pytest.mark.parametrize(
    ("text", "event"),
    [
        ("sofia has dentist tmrw at 3:30", "sofia has dentist (2026-03-15 15:30)"),
        ("dinner with Ana friday at 8", "dinner with Ana (2026-03-20 20:00)"),
        ("hair appt thurs 5", "hair appt (2026-03-19 17:00)"),
        ("run on saturday at 8", "run (2026-03-21 08:00)"),
        ("mi cita es el viernes 20 a las 9", "mi cita (2026-03-20 09:00)"),
        ("exam next week on tuesday", "exam (2026-03-17)"),
        ("sofa delivery thursday morning", "sofa delivery (2026-03-19 06:00 to 12:00)"),
        ("workshop tuesday 2-4pm", "workshop (2026-03-17 14:00 to 16:00)"),
        ("el lunes de 10 a 12 taller", "taller (2026-03-16 10:00 to 12:00)"),
        ("exam tomorrow at 9 for 2 hours", "exam (2026-03-15 09:00 to 11:00)"),
        ("shift tonight 10pm-6am", "shift (2026-03-14 22:00 to 2026-03-15 06:00)"),
        ("call tomorrow 3pm EST", "call (2026-03-15 15:00 America/New_York)"),
        ("Lisbon trip june 3-10", "Lisbon trip (2026-06-03 to 2026-06-10)"),
        ("viaje del 3 al 10 de junio", "viaje (2026-06-03 to 2026-06-10)"),
        ("trip from june 28 to july 3", "trip (2026-06-28 to 2026-07-03)"),
        ("camping friday to sunday", "camping (2026-03-20 to 2026-03-22)"),
        ("annual checkup tomorrow at 9", "annual checkup (2026-03-15 09:00)"),
        ("I have a call on monday at 9, room 4", "call, room 4 (2026-03-16 09:00)"),
        ("party on christmas eve", "party (2026-12-24)"),
        ("yoga every monday at 6", "yoga (2026-03-16 18:00; FREQ=WEEKLY;BYDAY=MO)"),
        ("gym monday and wednesday at 6", "gym (2026-03-16 18:00; FREQ=WEEKLY;BYDAY=MO,WE;COUNT=2)"),
    ],
)
def test_an_event_keeps_its_time_when_it_is_read_on_a_later_day(text, event):
    stored = dated(text, NOW, ZONE)

    assert exact_text(*read_event(stored, NOW, ZONE)) == event
    assert exact_text(*read_event(stored, LATER, ZONE)) == event
    assert exact_text(*read_exact(event)) == event


@pytest.mark.parametrize("text", ["holiday in August", "dentist on 30 February", "dentist at 3", "I like jazz"])
def test_a_text_with_no_real_day_is_no_event(text):
    assert read_event(text, NOW, ZONE) is None


@pytest.mark.parametrize(
    ("text", "new", "event"),
    [
        ("dentist tmrw at 3:30", "to thursday at 2", "dentist (2026-03-19 14:00)"),
        ("dentist tmrw at 3:30", "al martes", "dentist (2026-03-17 15:30)"),
        ("dentist tmrw at 3:30", "to 5", "dentist (2026-03-15 17:00)"),
        ("dentist tmrw at 3:30", "back an hour", "dentist (2026-03-15 16:30)"),
        ("dentist monday at 3:30", "a day earlier", "dentist (2026-03-15 15:30)"),
        ("match friday at 7pm", "to 9", "match (2026-03-20 21:00)"),
        ("party friday at 8", "to 10am", "party (2026-03-20 10:00)"),
        ("workshop tuesday 2-4pm", "to 3pm", "workshop (2026-03-17 15:00 to 17:00)"),
        ("trip june 3-10", "to july 1", "trip (2026-07-01 to 2026-07-08)"),
        ("yoga every monday at 6", "to tuesdays", "yoga (2026-03-17 18:00; FREQ=WEEKLY;BYDAY=TU)"),
    ],
)
def test_a_move_keeps_what_it_does_not_mention(text, new, event):
    stored = dated(text, NOW, ZONE)
    title, timing = read_event(stored, NOW, ZONE)
    after = written(title, moved(timing, new, NOW, ZONE), NOW, ZONE, reworded(stored, new, NOW, ZONE))

    assert exact_text(*read_event(after, NOW, ZONE)) == event


def test_a_repeat_follows_its_own_zone_and_its_exceptions():
    text = (
        "Friday 3/4 review (2026-03-02 09:00 America/New_York; FREQ=WEEKLY;UNTIL=20260330T130000Z; except 2026-03-16)"
    )
    title, timing = read_event(text, NOW, ZONE)
    starts = [f"{start:%d %H}" for start, _ in timing.occurrences(datetime(2026, 3, 1, tzinfo=ZONE), ZONE)]

    assert title == "Friday 3/4 review"
    assert starts == ["02 15", "09 14", "23 14", "30 15"]
    assert expiry_of_event(text, NOW, ZONE) == datetime(2026, 3, 31, tzinfo=ZONE)


def test_a_leap_day_birthday_comes_every_year():
    _, timing = read_event("Leo was born on 29 February 2020", NOW, ZONE, "birthday")

    assert [str(start.date()) for start, _ in islice(timing.occurrences(NOW, ZONE), 2)] == ["2027-02-28", "2028-02-29"]


@pytest.mark.parametrize("text", ["Ana's birthday dinner is tomorrow", "our wedding is on June 9", "yoga on mondays"])
def test_what_lasts_never_expires(text):
    assert expiry_of_event(text, NOW, ZONE) is None


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=SECONDLY",
        "FREQ=DAILY;INTERVAL=0",
        "FREQ=OFTEN",
        "FREQ=MONTHLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=DAILY;UNTIL=20000101",
    ],
)
def test_a_repeat_that_cannot_be_followed_is_named(rule):
    assert "repeat" in Timing(NOW.replace(tzinfo=None), rule=rule).problem()


def test_a_title_must_have_every_particular_word():
    titles = ["sofia has dentist", "Leo's dentist", "meeting with Raul"]

    assert best_matches("sofias dentist appointment", titles) == {"sofia has dentist"}
    assert best_matches("dentista", titles) == {"sofia has dentist", "Leo's dentist"}
    assert best_matches("meeting with Ana", titles) == set()


WORDS = """x at on from to del al de a until for every the - ( ) 0 3 12 31 9999 3-10 2-4pm 9:30 5th days monday friday
    june feb tomorrow morning weekend and (except 2026-13-01) (2026-03-01 ß""".split()


@given(*[st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join)] * 2)
def test_any_jumble_of_time_words_is_read_without_harm(text, new):
    if event := read_event(dated(text, NOW, ZONE), NOW, ZONE):
        assert event[1].length.total_seconds() >= 0
        if (timing := moved(event[1], new, NOW, ZONE)) and not timing.problem():
            assert read_event(written("x", timing, NOW, ZONE), NOW, ZONE)[1].start == timing.start


def test_a_span_that_stops_short_of_its_phrase_is_widened():
    calendar = Calendar(NOW.date())
    change = Request("pasa el ensayo a las 7 y media", "agenda.change", {}, ("ensayo",), new="a las 7")
    question = Request("y pasado mañana qué tengo", "agenda.read", {}, when="mañana")
    order = Request("put a viewing at 9 Elm Road on my calendar for friday", "agenda.add", {}, ("Road",))

    assert new_time_of(change, calendar, is_completed=False) == "a las 7 y media"
    assert period_of(question, NOW, calendar).start.day == 16
    assert title_and_time(order, calendar, is_completed=False) == ("viewing at 9 Elm Road", "friday")
