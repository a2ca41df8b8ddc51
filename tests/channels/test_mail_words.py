"""Which words of a mail are the owner's: not a signature, and not an auto-reply."""

import pytest

from channels.email.parsing import parsed
from channels.email.sender import is_auto_reply, reads_as_auto_reply
from channels.email.text import own_words
from tests.support import OWNER, mail

FACT, MORE = "My daughter is allergic to sesame.", "Mateo hates broccoli"
NAMED = f"Ana Ruiz <{OWNER}>"


def lines_of(body, sender=NAMED, **options):
    return [*filter(None, own_words(parsed(bytes(mail(body, "Re: hi", From=sender, **options)))).split("\n"))]


SIGNATURES = [
    "Ana Ruiz\nSenior Engineer, Acme Corp\nMobile: 07700 900123",
    "Ana Ruiz | Head of Sales | Acme | +1 555 010 0199",
    "Dr. Ana Ruiz, PhD\nUniversity of Leeds",
    "Ana M. Ruiz (she/her)\nProduct Manager\n\nAcme Ltd\n12 High Street\nLeeds LS1 4AB\n\nT: 0113 496 0000",
    "ANA RUIZ\nDirectora de Ventas\nC/ Mayor 12, 28013 Madrid\nTel. 600 111 222\n\nPiensa antes de imprimir.",
    "Best,\n\nAna\n\nAna Ruiz\nNurse, St James's Hospital\nI work Mondays to Thursdays",
    "Thanks again!\nAna\nAcme Inc.\n\nMy working hours may not be your working hours.\n\nFollow us on LinkedIn",
    'Un saludo,\nAna Ruiz\nAbogada\n\n"La vida es sueño" - Calderón',
    "Cheers, Ana",
    "Regards\nAna Ruiz\nI sell houses in Leeds\nCompany: Acme\nPhone: 555-0100",
    "¡Gracias! Ana",
    "Kind regards\nAna Ruiz\nAcme is registered in England, no. 0123456.",
    "Sales Manager, Acme Ltd\nPhone: 555-0100\nacme.com",
    f"Annie R.\nFreelance illustrator\n{OWNER}",
]


@pytest.mark.parametrize("signature", SIGNATURES)
@pytest.mark.parametrize("sender", [NAMED, OWNER, f"Owner <{OWNER}>"])
def test_a_signature_needs_no_dashes_and_what_follows_it_is_kept(signature, sender):
    assert lines_of(f"{FACT}\n\n{signature}", sender) == [FACT]
    assert lines_of(f"{FACT}\n\n{signature}\n\n{MORE}", sender) == [FACT, MORE]


@pytest.mark.parametrize(
    "closing", ["Thanks!\nAna", "thanks\nana", "Gracias,\nAnita", "Un abrazo\n\nAna x", "Cheers, Ana"]
)
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "more",
    [
        "P.S. the gate code is 4821",
        "PD: mi hijo se llama Leo",
        MORE,
        "Mi dentista es la doctora Soto, 600 111 222",
        "The plumber's number is 07700 900123",
        "We moved to 12 High Street",
        "Dentist: 020 7946 0000",
        "Shopping:\n- milk\n- eggs",
        "remind me tomorrow at 9 to call the bank",
        "locker 212",
        "My car is registered in Spain",
        "My parents visit us in May",
        "plumber 07700 900123",
        "where do I live?",
    ],
)
def test_text_after_a_closing_and_a_name_is_kept(closing, gap, more):
    assert lines_of(f"{FACT}\n\n{closing}{gap}{more}\n\nSent from my iPhone") == [FACT, *more.split("\n")]


@pytest.mark.parametrize("sender", [NAMED, OWNER])
@pytest.mark.parametrize(
    "body",
    [
        "Here is my new accountant.\n\nTom Baker\nSenior Accountant, Baker LLP\n020 7946 0000",
        "Mi nuevo gestor\n\nLuis Soto\nAsesor fiscal\nTel. 600 111 222",
        "Tom does my taxes now.\n\nTom Baker\nAccountant\ntom@baker.example",
        "I have a new address.\n\n12 High Street\nLeeds LS1 4AB",
        "I changed plumbers.\n\nJoe Smith\n07700 900123",
        "Guests:\nTom Baker\nAna Ruiz\nLuis Soto",
        "Ana is my name.\nI am a senior engineer at Acme Ltd.\nMy phone is 07700 900123.",
        "I drive a Kia.\nThanks, Lucy is allergic to sesame.",
        "I drive a Kia.\nLove Island is my favourite show.",
    ],
)
def test_details_that_the_owner_passes_on_are_no_signature(body, sender):
    assert lines_of(body, sender) == [*filter(None, body.split("\n"))]


def test_a_closing_is_not_joined_to_a_long_line_above_it():
    long = "My daughter is allergic to sesame seeds and to all kinds of nuts"

    assert lines_of(f"{long}\nThanks,\nAna") == [long]


def test_a_name_under_a_line_that_ends_in_thanks_is_a_signature():
    assert lines_of(f"{FACT} Thanks!\nAna\n\n{MORE}") == [f"{FACT} Thanks!", MORE]


def test_text_under_an_html_signature_is_kept():
    body = f"<div>{FACT}</div><div class='gmail_signature'>I sell houses</div><div>{MORE}</div>"

    assert lines_of(body, subtype="html") == [FACT, MORE]


AWAY = "I'm in Rome until May"


@pytest.mark.parametrize(
    ("subject", "body", "headers", "is_automatic"),
    [
        ("Out of office", AWAY, {}, False),
        ("Out of office: 3 to 10 May", "Remember that I am away then. Priya covers anything urgent.", {}, False),
        ("Fuera de la oficina", "Estaré fuera de la oficina hasta el lunes", {"Auto_Submitted": "no"}, False),
        ("Away next week", AWAY, {"In_Reply_To": "<recuerda.1@example.net>"}, False),
        ("Re: Out of office", AWAY, {"In_Reply_To": "<recuerda.1@example.net>"}, False),
        ("Out of office", AWAY, {"Auto_Submitted": "auto-replied"}, True),
        ("Out of office", AWAY, {"X_Auto_Response_Suppress": "All"}, True),
        ("Out of Office: Note", AWAY, {"In_Reply_To": "<recuerda.1@example.net>"}, True),
        ("Out of office Re: Note", AWAY, {}, True),
        ("Out of Office AutoReply: Note", AWAY, {}, True),
        ("Respuesta automática: Nota", AWAY, {}, True),
        ("Out of office", f"Thank you for your email. {AWAY}.", {}, True),
        ("Fuera de la oficina", "Tengo acceso limitado al correo. Para algo urgente, llame a Luis.", {}, True),
        ("Re: Note", f"This is an automated reply. {AWAY}.", {}, True),
    ],
)
def test_the_owners_note_about_being_away_is_no_auto_reply(subject, body, headers, is_automatic):
    message = parsed(bytes(mail(body, subject, **headers)))

    assert (is_auto_reply(message) or reads_as_auto_reply(message, own_words(message))) == is_automatic


def test_a_full_name_and_a_firms_notice_enclose_a_signature():
    signature = "Ana Ruiz (she/her)\nI work flexibly.\nAcme Ltd, registered in England no. 123456"

    assert lines_of(f"{FACT}\n\n{signature}\n\n{MORE}", NAMED) == [FACT, MORE]


@pytest.mark.parametrize(
    "attribution",
    [
        "On Mon, 3 Mar 2025 at 10:15, Luis Soto\n<luis@example.org>\nwrote:",
        "On Mon, 3 Mar 2025 at 10:15,\nLuis Soto\nwrote:",
        "El lun, 3 mar 2025 a las 10:15,\nLuis Soto\nescribió:",
        "From: Luis Soto\nDate: 3 March 10:15",
        "De: Luis Soto\nEnviado el: lunes 10:15",
    ],
)
def test_a_quote_with_no_marks_is_cut_at_its_attribution_and_nothing_is_logged(attribution, caplog):
    assert lines_of(f"{FACT}\n\n{attribution}\n\nI am allergic to peanuts.\n") == [FACT]
    assert caplog.text == ""
