"""Words that are known to give a time. It is Wednesday 11 March 2026."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.spans import read_length, read_time

TODAY = Calendar(date(2026, 3, 11))


def shown(words):
    when = read_time(words, TODAY)
    days = "..".join(f"{each:%m-%d}" for each in (when.day, when.last_day) if each)
    hours = "..".join(f"{each.resolve(when.day_part):%H:%M}" for each in (*when.clocks, when.ends) if each)
    return " ".join(filter(None, [days, hours or when.day_part, when.repeat and when.repeat.unit]))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("june 3-10", "06-03..06-10"),
        ("march 9-12", "03-09..03-12"),
        ("dec 22 to jan 2", "12-22..01-02"),
        ("del 28 al 3 de abril", "03-28..04-03"),
        ("entre el martes y el viernes", "03-17..03-20"),
        ("the first week of june", "06-01..06-07"),
        ("el último viernes de mayo", "05-29"),
        ("the next 3 days", "03-11..03-14"),
        ("friday 2-4", "03-13 14:00..16:00"),
        ("tomorrow 9-11pm", "03-12 21:00..23:00"),
        ("11-1pm", "11:00..13:00"),
        ("el 19 de 9 a 1", "03-19 09:00..13:00"),
        ("el 20 a las 5", "03-20 17:00"),
        ("el lunes 16 a las 18", "03-16 18:00"),
        ("at ten to five", "16:50"),
        ("thurs 5", "03-12 17:00"),
        ("aug 2 10am", "08-02 10:00"),
        ("hoy 19hs", "03-11 19:00"),
        ("pal jueves a las once", "03-12 11:00"),
        ("las once de la noche", "23:00"),
        ("el finde", "03-14..03-15"),
        ("tomorrows", "03-12"),
        ("first thing tomoz", "03-12 morning"),
        ("sat arvo", "03-14 afternoon"),
        ("christmas eve", "12-24"),
        ("diario a las 7", "07:00 day"),
        ("on the last day of the month", "month"),
        ("de lunes a viernes", "week"),
        ("two days", ""),
    ],
)
def test_ranges_and_shorthand(words, expected):
    assert shown(words) == expected


@pytest.mark.parametrize(
    ("words", "seconds"),
    [("ten-minute", 600), ("30s", 30), ("1 hr 20", 4800), ("de una hora y cuarto", 4500), ("by two days", 172_800)],
)
def test_lengths(words, seconds):
    assert read_length(words) == timedelta(seconds=seconds)


WORDS = (
    "from to - del al de a entre y the of next first last week weekend june feb friday 0 3 12 31 99 9999 5th pm days"
)


@given(st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join))
def test_a_range_never_ends_before_it_starts(words):
    when = read_time(words, TODAY)

    assert not when.is_range or when.day < when.last_day
