"""Messages that lean on the thread, and questions about the memory itself."""

from datetime import UTC, datetime

import pytest

from tests.support import files_holding, say, texts


@pytest.mark.parametrize(
    ("first", "correction", "right"),
    [
        ("my locker number is 218", "sorry, I meant 281", "my locker number is 281"),
        ("my locker number is 218", "no, 281", "my locker number is 281"),
        ("my locker number is 12", "I meant 21 not 12", "my locker number is 21"),
        ("I pick up 2 kids at 3", "I meant 4pm", "I pick up 2 kids at 4pm"),
        ("Marta va a baile los martes", "no, perdón, los jueves", "Marta va a baile los jueves"),
        ("My son is called Teo", "no, it's Theo", "My son is called Theo"),
        ("mi cumpleaños es el 4 de abril", "perdón, quise decir el 14 de mayo", "mi cumpleaños es el 14 de mayo"),
        ("I'm allergic to peanuts", "I meant I'm allergic to cashews", "I'm allergic to cashews"),
    ],
)
def test_the_last_fact_can_be_corrected(gateway, first, correction, right):
    say(gateway, first)

    assert first in say(gateway, correction).text
    assert texts(gateway.facts()) == [right]


@pytest.mark.parametrize("text", ["no, it's fine", "sorry, I meant thanks", "no, it's 7"])
def test_what_cannot_be_read_as_a_correction_changes_nothing(gateway, text):
    say(gateway, "I take 2 tablets of iron at 8")
    say(gateway, text)

    assert texts(gateway.facts()) == ["I take 2 tablets of iron at 8"]


@pytest.mark.parametrize(
    ("question", "answer", "facts"),
    [
        ("who is my dentist?", "Dr Okafor", ["my dentist is Dr Okafor"]),
        ("¿cómo se llama mi casera?", "se llama Begoña", ["mi casera se llama Begoña"]),
        ("who is my dentist?", "Never mind", []),
        ("who is my dentist?", "Thanks Recuerda", []),
    ],
)
def test_a_short_answer_completes_the_question(gateway, question, answer, facts):
    say(gateway, question)
    say(gateway, answer)

    assert texts(gateway.facts()) == facts


def test_a_pronoun_reaches_back_to_the_last_fact(gateway):
    say(gateway, "My daughter is called Ines")

    assert texts(say(gateway, "she is allergic to sesame").saved) == ["my daughter Ines is allergic to sesame"]


@pytest.mark.parametrize("question", ["what do you know about me?", "que sabes de mi"])
def test_it_says_what_it_knows_but_not_the_codes(gateway, question):
    for text in ("I drink rooibos", "I'm allergic to penicillin", "The gate code is 4821"):
        gateway.save(text)

    reply = say(gateway, question)

    assert texts(reply.used) == ["I'm allergic to penicillin", "I drink rooibos"]
    assert "1 m" in reply.text


@pytest.mark.parametrize(
    "question",
    ["where did I live before?", "where did I live before Porto?", "where did I use to live?", "¿dónde vivía antes?"],
)
def test_it_says_what_was_true_before(gateway, question):
    for text in ("I drive a Fiat", "I drive a Kia", "I live in Leeds", "I moved to Porto"):
        gateway.save(text)

    assert texts(say(gateway, question).used) == ["I live in Leeds"]


def test_it_says_when_it_was_told_in_local_time(open_gateway):
    gateway = open_gateway(timezone="Asia/Tokyo")
    say(gateway, "My dentist is Dr Okafor", "sms", at=datetime(2025, 3, 1, 20, tzinfo=UTC))
    say(gateway, "who is my dentist?")

    for question in ("when did I tell you that?", "when did I tell you about my dentist?"):
        assert "2025-03-02 05:00 JST (sms)" in say(gateway, question).text


def test_one_message_off_the_record(connected, cloud, home):
    connected.save("My dentist is Dr Okafor")

    reply = say(connected, "off the record: I have zanzibar fever. who is my dentist?", id="1", subject="zanzibar")

    assert (reply.saved, texts(reply.used), cloud.calls) == ([], ["My dentist is Dr Okafor"], [])
    assert not files_holding(home, "zanzibar")
    assert "Okafor" not in repr(connected.history(10))
    assert say(connected, "again", id="1").is_repeat
    assert say(connected, "I drink rooibos").saved


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "I have zanzibar fever (keep this off the record)"},
        {"text": "I have zanzibar fever", "subject": "Off the record"},
    ],
)
def test_the_request_counts_wherever_it_stands(gateway, home, fields):
    assert "off the record" in say(gateway, **fields).text
    assert not files_holding(home, "zanzibar")


def test_off_the_record_lasts_through_a_restart_until_it_is_ended(gateway, open_gateway, home):
    say(gateway, "Off the record please")
    restarted = open_gateway()

    assert "back on the record" in say(restarted, "remember I have zanzibar fever").text
    assert not files_holding(home, "zanzibar")
    say(restarted, "ok, back on the record")
    assert say(restarted, "I drink rooibos").saved


def test_forgetting_a_corrected_fact_takes_the_slip_too(gateway, home):
    for text in ("the garage code is 48215", "sorry, I meant 48125", "forget the garage code"):
        say(gateway, text)

    assert files_holding(home, "48215") == []


def test_it_says_all_it_knows_of_one_person_by_either_name(gateway):
    known = ["My daughter is called Corinne", "Corinne lives in Sacramento", "My daughter is allergic to kiwi"]
    for text in (*known, "My son lives in Reno"):
        gateway.save(text)

    assert sorted(texts(say(gateway, "what do you know about Corinne?").used)) == sorted(known)
    assert texts(say(gateway, "what city is my daughter in?").used) == [known[1], known[0]]


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("as a type 1 diabetic do i need a letter to fly with needles", ["a type 1 diabetic"]),
        ("mum's a retired midwife, dad still farms sheep", ["mum's a retired midwife", "dad still farms sheep"]),
        ("el 15 de enero vuelo a Roma y vuelvo el 20", ["el 15 de enero vuelo a Roma y vuelvo el 20"]),
        ("am I allergic to penicillin?", []),
    ],
)
def test_facts_are_cut_out_only_where_they_stand_alone(gateway, message, facts):
    assert texts(say(gateway, message).saved) == facts
