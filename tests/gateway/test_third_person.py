"""A shared fact names its author, and a member's own name can be read as "I"."""

import pytest

from gateway.nlp.parsing.first_person import in_first_person
from gateway.nlp.parsing.third_person import in_third_person


@pytest.mark.parametrize(
    ("said", "shared"),
    [
        ("I'm allergic to nuts", "Ana is allergic to nuts"),
        ("im not a morning person", "Ana is not a morning person"),
        ("my car is a Seat", "Ana's car is a Seat"),
        ("I don't eat pork and I hate olives", "Ana doesn't eat pork and Ana hates olives"),
        ("i usually study at night and work at Acme", "Ana usually studies at night and works at Acme"),
        ("I want to retire and live in Paris", "Ana wants to retire and live in Paris"),
        ("Leo and I go swimming on Mondays", "Leo and Ana go swimming on Mondays"),
        ("I think Leo and I are cousins", "Ana thinks Leo and Ana are cousins"),
        ("if I'm late, call me", "if Ana is late, call Ana"),
        ("José owes me 20", "José owes Ana 20"),
        ("I broke my wrist yesterday (3 May 2026)", "Ana broke Ana's wrist yesterday (3 May 2026)"),
        ("what am I allergic to?", "what is Ana allergic to?"),
        ("can I eat nuts?", "can Ana eat nuts?"),
        ("soy alérgica a las nueces", "Ana es alérgica a las nueces"),
        ("no me gusta el té", "A Ana no le gusta el té"),
        ("mi coche es un Seat", "El coche de Ana es un Seat"),
        ("el cumple de mi hijo es el 3 de mayo", "el cumple del hijo de Ana es el 3 de mayo"),
        ("mi hermana Lucía vive en Lugo", "La hermana de Ana, Lucía, vive en Lugo"),
        ("mi dentista es Paz", "El/la dentista de Ana es Paz"),
        ("vivo de alquiler y trabajo en Acme", "Ana vive de alquiler y trabaja en Acme"),
        ("me mude a Vigo", "Ana se mudó a Vigo"),
        ("hago taichí los jueves", "Ana hace taichí los jueves"),
        ("Luis me presto 20", "Luis le presto a Ana 20"),
        ("¿dónde trabajo?", "¿dónde trabaja Ana?"),
        ("Leo y yo vamos a nadar", "Ana dijo: «Leo y yo vamos a nadar»"),
        ("me desvelo con el café", "Ana dijo: «me desvelo con el café»"),
    ],
)
def test_the_first_person_becomes_the_name(said, shared):
    assert in_third_person(said, "Ana") == shared
    assert in_third_person(shared, "Luis") == shared


@pytest.mark.parametrize(
    "text",
    [
        "we live in our own house",
        "take vitamin I daily",
        "World War I ended in 1918",
        "the run is 5 mi long",
        "la ruta tiene 5 mi",
        'Leo said "I hate my school"',
        "run `git -i my` first, on i-95 or my.example.com",
        "Leo works at a coal mine",
        "el trabajo de Leo",
        "pago del alquiler el dia 1",
        "Leo compro un coche",
        "la gata come pienso renal",
        "soy sauce",
        "regalo para Leo",
        "",
    ],
)
def test_a_text_with_no_first_person_singular_is_unchanged(text):
    assert in_third_person(text, "Ana") == text


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("Ana's shoe size is 38", "My shoe size is 38"),
        ("ana studies law", "I study law"),
        ("Luis owes Ana 20", "Luis owes me 20"),
        ("what is Ana allergic to?", "what am I allergic to?"),
        ("la talla de zapato de Ana es la 38", "Mi talla de zapato es la 38"),
        ("Ana le debe 20 a Luis", "le debo 20 a Luis"),
        ("Luis le debe 20 a Ana", "Luis me debe 20"),
        ("a Ana le gusta el té", "me gusta el té"),
        ("aunt Ana lives in Lugo", "aunt Ana lives in Lugo"),
        ("Ana Ruiz is the dentist", "Ana Ruiz is the dentist"),
    ],
)
def test_a_members_own_name_becomes_the_first_person(said, heard):
    assert in_first_person(said, "Ana García") == heard


@pytest.mark.parametrize("name", ["Jean-Luc", "María José", "O'Neil", "Will", "Zoë"])
def test_any_name_is_found_again(name):
    assert in_first_person(in_third_person("My car is red", name), name) == "My car is red"
    assert in_first_person("see a.b-c, it will rain", name) == "see a.b-c, it will rain"
