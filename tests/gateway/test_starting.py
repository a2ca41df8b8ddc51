"""Changes that start later. It is Wednesday 16 December 2026, 18:30, in Los Angeles."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from gateway.nlp.when.fact_dates import once_started, starts, with_dates

ZONE = ZoneInfo("America/Los_Angeles")
NOW = datetime(2026, 12, 16, 18, 30, tzinfo=ZONE)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("raising my rate to 95 starting in feb", "2027-02-01"),
        ("my rate is 95 starting feb", "2027-02-01"),
        ("from March I work at Acme", "2027-03-01"),
        ("my rent is 900 from March 15", "2027-03-15"),
        ("as of next Monday my desk is on floor 3", "2026-12-21"),
        ("my salary is 60k effective 1 April", "2027-04-01"),
        ("I'm moving to Porto next month", "2027-01-01"),
        ("we move to Leeds at the end of January", "2027-01-31"),
        ("my rent goes up to 900 in June", "2027-06-01"),
        ("I'll be living in Oslo in two weeks", "2026-12-30"),
        ("I got a job at Acme, starting next week", "2026-12-21"),
        ("after January my manager is Priya", "2027-02-01"),
        ("yoga is every Tuesday starting January 5", "2027-01-05"),
        ("starting tomorrow I take 20 mg", "2026-12-17"),
        ("a partir de febrero cobro 95 la hora", "2027-02-01"),
        ("desde el lunes que viene trabajo en Acme", "2026-12-21"),
        ("desde marzo viviré en Lugo", "2027-03-01"),
        ("nos mudamos en febrero", "2027-02-01"),
        ("me mudo en marzo", "2027-03-01"),
        ("el alquiler sube a 900 el 1 de enero", "2027-01-01"),
    ],
)
def test_a_change_starts_at_midnight_on_its_day(text, day):
    midnight = datetime.fromisoformat(day).replace(tzinfo=ZONE)

    assert starts(text, NOW) == starts(with_dates(text, NOW, ZONE), NOW) == midnight


@pytest.mark.parametrize(
    "text",
    [
        "my birthday is in March",
        "I've lived here since February",
        "I work from 9 to 5",
        "I work from Monday to Friday",
        "I work from home on Monday",
        "dentist on Monday",
        "I moved to Porto in March",
        "my rent went up to 900 in June",
        "I worked at Acme from March",
        "as of November I work at Acme",
        "as of today I work at Acme",
        "yoga is moving to Tuesday",
        "my passport expires next month",
        "my flight leaves on Friday",
        "vivo en Lugo desde febrero",
        "me mudé en marzo",
        "nos mudamos a Puebla en julio",
        "I quit the agency in January",
        "el alquiler subió en junio",
        "cambió mi horario en marzo",
        "mi cumpleaños es en marzo",
    ],
)
def test_anything_else_holds_at_once(text):
    assert starts(text, NOW) is None


@pytest.mark.parametrize(
    ("text", "started"),
    [
        ("raising my rate to 95 starting in feb", "raising my rate to 95 now"),
        ("From March I work at Verrow", "now I work at Verrow"),
        ("a partir de febrero cobro 95", "ahora cobro 95"),
        ("I'm moving to Porto in June", None),
    ],
)
def test_once_its_day_has_come_a_change_is_read_without_its_date(text, started):
    assert once_started(text, datetime(2026, 12, 30, tzinfo=ZoneInfo("UTC"))) == started
