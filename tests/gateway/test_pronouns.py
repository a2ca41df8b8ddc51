import pytest

from gateway.nlp.parsing.pronouns import resolved
from tests.support import say, texts


@pytest.mark.parametrize(
    ("before", "text", "expected"),
    [
        ("My daughter is called Ana", "she's allergic to kiwi", "my daughter Ana's allergic to kiwi"),
        ("My younger son is 4", "his teacher is Ms Reed", "my younger son's teacher is Ms Reed"),
        ("My parents live in Metz", "they're retired", "my parents are retired"),
        ("My dentist is Dr Okafor", "he works on Saturdays", "my dentist works on Saturdays"),
        ("I bought a Kia Niro", "it's due a service in May", "my Kia Niro is due a service in May"),
        ("The spare key is in the shed", "it has a red tag", "the spare key has a red tag"),
        ("Mi hija se llama Ana", "Es alérgica al maní", "mi hija Ana es alérgica al maní"),
        ("Tengo un perro", "se llama Toby", "mi perro se llama Toby"),
        ("Mi madre vive en Lugo", "le gusta el jazz", "a mi madre le gusta el jazz"),
        ("Mi madre vive en Lugo", "su color favorito es el azul", "color favorito de mi madre es el azul"),
        ("My car is a Kia", "it's raining", None),
        ("My son and my nephew play chess", "he is 9", None),
        ("My son's teacher is Ms Reed", "she is strict", None),
        ("Mi hija se llama Ana", "soy celíaca", None),
        ("Mi hija se llama Ana", "es que llego tarde", None),
        ("my wife works with Tom", "he is allergic to nuts", None),
        ("my brother married Lucy", "she is a vet", None),
        ("my sister lives in Leeds", "he works at Acme", None),
        ("Tom has a brother", "he is a pilot", None),
        ("my son's teacher is very strict", "he lives in Leeds", None),
        ("my son goes to Oakwood", "they close at 3pm", None),
        ("my car is a Honda", "she is allergic to kiwi", None),
        ("mi madre vive en Sevilla", "es necesario renovar el pasaporte", None),
        ("my friend Beth is a teacher", "she lives in York", "my friend Beth lives in York"),
        ("my mum moved to Swansea", "Ella outgrew her sesame allergy", None),
        ("Max is 4", "Ella's allergic to peanuts", None),
        ("Mi madre vive en Lugo", "Ella Martín es mi jefa", None),
        ("", "she is 9", None),
    ],
)
def test_a_subject_is_put_back_only_where_there_is_no_doubt(before, text, expected):
    assert resolved(text, before) == (expected or text)


def test_a_question_can_point_back(gateway):
    gateway.save("My brother lives in Anchorage")
    say(gateway, "My sister lives in Lyon")

    assert texts(say(gateway, "where does she live?").used) == ["My sister lives in Lyon"]


@pytest.mark.parametrize(
    ("said", "second"),
    [
        ("I got Tom a bike for christmas, it's in the garage", "the bike for Tom is in the garage"),
        (
            "I bought Ana a necklace for her birthday, its in my drawer",
            "the necklace for Ana is in my drawer",
        ),
        ("I ordered a cake for Leo. It's chocolate", "the cake for Leo is chocolate"),
    ],
)
def test_it_means_the_thing_and_not_the_person_who_gets_it(gateway, said, second):
    assert say(gateway, said).saved[-1].text == second
