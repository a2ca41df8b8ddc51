"""A correction replaces the right fact, or only its value, and is never stored itself."""

from dataclasses import replace

import pytest

from gateway.nlp.messages.corrections import Correction, with_new_value
from gateway.nlp.reading import Reading
from tests.support import files_holding, say, texts


@pytest.mark.parametrize(
    ("first", "correction", "right"),
    [
        ("I don't like olives", "change that to I love olives", "I love olives"),
        (
            "I'm not keen on jazz",
            "update that I'm not keen on jazz to I am very keen on jazz",
            "I am very keen on jazz",
        ),
        ("no me gusta el sushi", "cambia eso por me encanta el sushi", "me encanta el sushi"),
        ("trash goes out on Monday", "no, it's Tuesday", "trash goes out on Tuesday"),
        ("mi hija calza un 33", "uy 34", "mi hija calza un 34"),
        ("my son weighs 40 lbs", "42 not 40", "my son weighs 42 lbs"),
        ("la tutora de Leo es Ana", "no, es Eva", "la tutora de Leo es Eva"),
        ("I'm a big fan of sushi", "change my preference from sushi to tacos please", "I'm a big fan of tacos"),
        ("A mi hija le gusta el rosa", "cambia eso a que le gusta el morado", "A mi hija le gusta el morado"),
    ],
)
def test_the_fact_is_replaced_and_undo_brings_it_back(gateway, first, correction, right):
    say(gateway, first)

    assert (say(gateway, correction).actions, texts(gateway.facts())) == (["memory.change"], [right])
    assert (say(gateway, "undo").actions, texts(gateway.facts())) == (["undo"], [first])


@pytest.mark.parametrize("settings", [{}, {"embedding_model": "off"}])
@pytest.mark.parametrize(
    ("stored", "correction", "right"),
    [
        ("the wifi password is blue moon 7", "change my wifi password to Tulip88", "the wifi password is Tulip88"),
        ("mi tarifa es 40 euros la hora", "cambia mi tarifa a 45", "mi tarifa es 45 euros la hora"),
        ("I have a cat", "update I have a cat to I have a dog", "I have a dog"),
    ],
)
def test_a_described_fact_is_found(open_gateway, settings, stored, correction, right):
    gateway = open_gateway(**settings)
    private = gateway.save(stored).fact.private
    say(gateway, "remember that I drive a Kia")

    say(gateway, correction)

    assert [(each.text, each.private) for each in gateway.facts()] == [("I drive a Kia", False), (right, private)]


@pytest.mark.parametrize(
    "message",
    [
        "update: Mateo got into the swim team",
        "correction: Mateo plays chess",
        "update Mateo to size 6",
        "correct, thanks",
    ],
)
def test_news_or_a_remark_does_not_replace_the_last_fact(gateway, message):
    say(gateway, "Mateo is allergic to peanuts")

    say(gateway, message)

    assert "Mateo is allergic to peanuts" in texts(gateway.facts())


@pytest.mark.parametrize(
    ("message", "fact"),
    [
        ("I love horror movies now, please update that", "I love horror movies now"),
        ("actualiza que odio la ópera a me encanta la ópera", "me encanta la ópera"),
    ],
)
def test_with_nothing_to_replace_the_statement_is_saved_without_the_instruction(gateway, message, fact):
    assert texts(say(gateway, message).saved) == [fact]


def test_the_fact_of_an_answer_can_be_corrected(gateway):
    gateway.save("My dentist is Dr Okafor", tags=["teeth"])
    say(gateway, "who is my dentist?")

    say(gateway, "no, it's Dr Mbeki")

    assert [(each.text, each.tags[0]) for each in gateway.facts()] == [("My dentist is Dr Mbeki", "teeth")]


def test_it_asks_which_of_several_facts_and_forgetting_reaches_the_request(gateway):
    gateway.save("The gate code is 1111")
    gateway.save("The alarm code is 2222")

    question = say(gateway, "change the code to 73915").text
    assert ("gate code" in question, "alarm code" in question, "1111" in question) == (True, True, False)
    [fixed] = say(gateway, "the gate one").saved

    assert texts(gateway.facts()) == ["The alarm code is 2222", "The gate code is 73915"]
    gateway.forget_id(fixed.id)
    assert files_holding(gateway.home.root, "73915") == []


@pytest.mark.parametrize(
    ("answer", "facts"),
    [
        ("I take 2 tablets of iron at 7", ["I take 2 tablets of iron at 7"]),
        ("I drive a Kia", ["I take 2 tablets of iron at 8", "I drive a Kia"]),
    ],
)
def test_it_asks_for_the_sentence_when_the_value_could_replace_either_of_two(gateway, answer, facts):
    say(gateway, "I take 2 tablets of iron at 8")
    assert "What should it say" in say(gateway, "sorry, I meant 7").text

    say(gateway, answer)

    assert texts(gateway.facts()) == facts


def test_a_chore_is_no_correction():
    chore = Correction("a new one", about="the filter", is_explicit=True)

    assert with_new_value("the filter is a Bosch", Reading(values=("Bosch",)), chore) is None


def test_a_correction_of_nothing_is_not_saved(gateway):
    assert "changed nothing" in say(gateway, "sorry, I meant 4812").text
    assert gateway.facts() == []


@pytest.mark.parametrize(
    ("fact", "values", "correction", "right"),
    [
        ("the key is in the birdhouse", ("birdhouse",), Correction("the shed"), "the key is in the shed"),
        ("the key is in the birdhouse", ("birdhouse",), Correction("under the mat"), "the key is under the mat"),
        ("la llave está en el garaje", ("garaje",), Correction("en la cocina"), "la llave está en la cocina"),
        ("I eat nuts and eggs", ("nuts", "eggs"), Correction("figs", wrong="nuts"), "I eat figs and eggs"),
        ("I live in Leeds", ("Leeds",), Correction("York", about="Leeds"), "I live in York"),
        ("I eat nuts and eggs", ("nuts", "eggs"), Correction("figs"), None),
        ("my locker is 212", ("212",), Correction("Tuesday"), None),
        ("my locker is 212", ("212",), Correction("the gym"), None),
        ("Mateo is allergic to figs", ("figs",), Correction("Dan"), None),
        ("I like tea", ("tea",), Correction("love", about="like"), "I love tea"),
    ],
)
def test_only_the_value_is_replaced(fact, values, correction, right):
    assert with_new_value(fact, Reading(values=values), replace(correction, is_sure=True)) == right


@pytest.mark.parametrize(
    ("first", "correction", "right"),
    [
        ("Poppy is in year 4", "thats wrong, shes in year 5", "Poppy is in year 5"),
        ("mi jefa se llama Carmen", "se escribe Karmen", "mi jefa se llama Karmen"),
        ("my dentist is John Smith", "sorry its spelled Jon", "my dentist is Jon Smith"),
        ("my usual coffee is a latte", "make that with oat milk", "my usual coffee is a latte with oat milk"),
        ("mi color favorito es el verde", "cambialo a modo oscuro", "mi color favorito es el verde"),
    ],
)
def test_only_the_words_that_are_wrong_change(gateway, first, correction, right):
    say(gateway, first)
    say(gateway, correction)

    assert texts(gateway.facts()) == [right]


def test_words_around_the_old_value_are_not_doubled():
    correction = Correction("oat milk", wrong="soy")

    assert with_new_value("Ana drinks soy milk daily", Reading(), correction) == "Ana drinks oat milk daily"


def test_a_correction_can_ask_for_privacy(gateway):
    say(gateway, "my salary is 40000")
    say(gateway, "sorry I meant 45000, keep this private")

    assert [(each.text, each.private) for each in gateway.facts()] == [("my salary is 45000", True)]


def test_a_whole_statement_is_kept_when_the_fact_that_it_corrects_is_not_found(gateway):
    for text in ("la maestra de luna se llama miss kim", "mi coche es un Seat", "no, la maestra de luna es miss lee"):
        say(gateway, text)

    assert {"la maestra de luna es miss lee", "mi coche es un Seat"} <= {*texts(gateway.facts())}


def test_a_detail_added_to_a_question_leaves_the_answer_as_it_was(gateway):
    for text in ("my rent is 900", "how much is my rent?", "i meant with bills"):
        say(gateway, text)

    assert texts(gateway.facts()) == ["my rent is 900"]
