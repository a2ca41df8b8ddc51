"""Phone numbers as people type them, and replies as carriers take them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.sms.formatting import MOST_PARTS, parts
from channels.sms.numbers import Numbers
from gateway.base.errors import SettingsError
from gateway.base.phones import comparable
from gateway.base.settings import Settings
from tests.support import PHONE


def owners(typed, own=""):
    return Numbers.of(Settings(home="/", owner_phone=typed, twilio_phone_number=own)).owners


@pytest.mark.parametrize(
    ("typed", "own", "meant"),
    [
        ("(555) 000-0001", "+1 555 000 0002", PHONE),
        ("555.000.0001", "(555) 000-0002", PHONE),
        ("1-555-000-0001", "", PHONE),
        ("\u202atel:+1 555\u2011000\u20110001\u202c", "", PHONE),
        (15550000001, "", PHONE),
        ("600 12 34 56", "+34 911 23 45 67", "+34600123456"),
        ("0034 600123456", "+15550000002", "+34600123456"),
        ("34600123456", "+15550000002", "+34600123456"),
        ("(+34) 600 123 456", "", "+34600123456"),
        ("+44 (0)7700 900123", "", "+447700900123"),
        ("07700 900123", "+441632960000", "+447700900123"),
        ("whatsapp:+52 55 1234 5678", "", "whatsapp:+525512345678"),
    ],
)
def test_a_number_in_any_usual_form(typed, own, meant):
    assert owners(typed, own) == (meant,)


def test_the_owners_own_country_counts_before_the_assistants():
    assert owners("+52 55 1234 5678, 55 8765 4321", PHONE) == ("+525512345678", "+525587654321")


@pytest.mark.parametrize(("typed", "own"), [("600123456", ""), ("600123456", PHONE), ("my phone", PHONE), ("+", "")])
def test_a_number_whose_country_cannot_be_told_is_refused(typed, own):
    with pytest.raises(SettingsError, match=r"RECUERDA_OWNER_PHONE.*country code"):
        owners(typed, own)


def test_whatsapps_extra_digit_for_mexico_is_the_same_owner():
    assert comparable("whatsapp:+5215512345678") == comparable("+525512345678") != comparable("+525512345679")


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("It’s “Miso” — your `cat`… 🐱", "It's \"Miso\" - your 'cat'..."),
        ("¿Mañana? ¡Café!", "¿Mañana? ¡Café!"),
        ("Tu papá está “bien”", "Tu papá está “bien”"),
        ('You told me: "my locker has a 🦊".', 'You told me: "my locker has a 🦊".'),
        ("It is 21° — 花生", "It is 21° — 花生"),
    ],
)
def test_a_reply_is_put_in_gsm_7_unless_that_would_change_what_it_says(written, sent):
    assert parts(written, PHONE) == [sent]


@pytest.mark.parametrize(("word", "most"), [("cat", 1530), ("[x]", 1530), ("papá", 670)])
def test_a_long_reply_is_split_at_sentences(word, most):
    reply = " ".join(f'You said "{word} {number} is here".' for number in range(90))

    sent = parts(reply, PHONE)

    assert all(len(each) + 2 * each.count("[") <= most and each.endswith('".') for each in sent)
    assert " ".join(each.removeprefix(f"({number}/{len(sent)}) ") for number, each in enumerate(sent, 1)) == reply


@given(st.lists(st.text("a é.花🦊{\n", min_size=1, max_size=9), min_size=1, max_size=5), st.integers(1, 400))
def test_every_part_fits_and_the_end_survives(pieces, times):
    sent = parts('"' + "".join(piece * times for piece in pieces) + '" Text back 123456.', PHONE)

    assert len(sent) <= MOST_PARTS
    assert all(re.search(r"\S", each) and len(each.encode("utf-16-le")) <= 3200 for each in sent)
    assert sent[-1].endswith("123456.")
