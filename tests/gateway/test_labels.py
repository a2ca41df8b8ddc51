"""A question for one secret or number gets that one, or none."""

import pytest

from gateway.models.loaded import NO_MODELS
from gateway.nlp.comparing.labels import Fit, are_different, fit
from tests.support import archive, say, texts

# A fact, the questions that ask for it, and questions that ask for another.
CASES = [
    (
        "the wifi password is tulip88",
        ["what's the wifi password?", "home wi-fi pw", "¿cuál es la clave del wifi?", "whats the internet password"],
        ["what's my bank password?", "what is the guest wifi password?", "¿cuál es mi contraseña del correo?"],
    ),
    (
        "The gate code is 4821",
        ["gate code?", "what's the code for the gate", "¿cuál es el código del portón?", "which code opens the gate?"],
        ["what's the alarm code?", "which code opens the garage?", "codigo de la alarma?", "how do I stop the alarm?"],
    ),
    (
        "my wife's passport number is X4419027",
        ["what's my wife's passport number?", "my wifes passport no?", "¿cuál es el número de pasaporte de mi mujer?"],
        ["what's my passport number?", "what's my son's passport number?", "what's my wife's number?"],
    ),
    (
        "mi número de pasaporte es PAF331902",
        ["¿cuál es mi número de pasaporte?", "what's my passport number"],
        ["¿cuál es el número de pasaporte de mi esposa?", "what's Ana's passport number?", "¿cuál es mi DNI?"],
    ),
    (
        "my card PIN is 7302",
        ["what's my card pin number?", "what's the PIN for my debit card?", "¿cuál es el pin de mi tarjeta?"],
        ["what's my phone PIN?", "what's my card number?", "el pin del móvil?", "what's my card's CVV?"],
    ),
    (
        "la contraseña de Netflix es girasol",
        ["cual es la contraseña de netflix", "what's my Netflix password?"],
        ["¿cuál es la contraseña de Spotify?", "¿cuál es la clave del banco?"],
    ),
    ("My son's ID number is 29910457", ["what's my son's ID number?"], ["what's my ID number?"]),
    ("my bank PIN is 5513", ["bank pin?"], ["what's my bank password?", "what's my bank account number?"]),
    ("my Gmail password is Tr33house", ["what's my email password?"], ["what's my Outlook password?"]),
    ("my phone is 555 0142", [], ["what's my phone PIN?", "what's my passport number?"]),
]


@pytest.mark.parametrize(("fact", "asking", "others"), CASES)
def test_labels_tell_one_value_from_another(fact, asking, others):
    is_private = "phone" not in fact

    assert [each for each in asking if fit(each, fact, NO_MODELS, is_private=is_private) <= Fit.UNKNOWN] == []
    assert [each for each in others if fit(each, fact, NO_MODELS, is_private=is_private) != Fit.OTHER] == []


def test_only_a_value_with_the_same_label_can_replace_one():
    same = ["changed the gate code to 5582", "el código del portón es 5582", "the gate is 5582 now", "new code: 5582"]
    others = ["the alarm code is 5582", "my card PIN is 5582", "I live at 1420 Elm Street"]

    assert [each for each in same + others if are_different("The gate code is 4821", each, NO_MODELS)] == others


def test_chat_gives_the_one_asked_for_and_no_other(gateway):
    archive(gateway, "by the way the shed code is 6120")
    for fact in ("the wifi password is tulip88", "the cabin wifi password is pinecone5", "The gate code is 4821"):
        gateway.save(fact)

    assert texts(say(gateway, "what's the wifi password?").used) == ["the wifi password is tulip88"]
    assert texts(say(gateway, "¿cuál es el código del portón?").used) == ["The gate code is 4821"]
    assert say(gateway, "what's the alarm code?").used == []
    assert "6120" in say(gateway, "what's the shed code?").text


def test_two_examples_of_one_thing_are_two_things():
    assert fit("cual es el nip de la de credito", "El NIP de mi tarjeta de débito es 6127", NO_MODELS) == Fit.OTHER
