"""Messages as they are typed on a phone: no question marks, several requests at once, and changes to part of a fact."""

import pytest

from gateway.nlp.messages.understanding import understand
from gateway.nlp.parsing.language import reply_language
from gateway.nlp.parsing.parts import without_named
from tests.support import files_holding, say, texts


def current(gateway):
    return {*texts(gateway.facts())}


@pytest.mark.parametrize(
    "text", ["is mateo not allergic to peanuts anymore", "is mateo allergic to eggs", "can mateo eat peanuts now"]
)
def test_a_question_with_no_question_mark_is_no_fact(models, text):
    understood = understand(text, models.loaded)
    assert (understood.facts, understood.questions) == ([], [text])


def test_a_move_that_is_called_off_leaves_the_home_and_ends_the_plan(gateway):
    for text in ("vivo en Madrid", "el mes que viene me mudo a Valencia", "al final no me mudo a Valencia", "no"):
        say(gateway, text)
    assert current(gateway) == {"vivo en Madrid", "al final no me mudo a Valencia"}


@pytest.mark.parametrize(
    ("fact", "day", "rest"),
    [
        ("Lucas tiene fútbol los martes y jueves", "martes", "Lucas tiene fútbol los jueves"),
        ("Lucas tiene clase de piano los lunes y los viernes", "lunes", "Lucas tiene clase de piano los viernes"),
        ("Lucas has karate Monday at 4 and Wednesday at 5", "Monday", "Lucas has karate Wednesday at 5"),
    ],
)
def test_the_day_that_remains_keeps_its_activity(fact, day, rest):
    assert without_named(fact, day) == rest


def test_forgetting_a_mention_leaves_the_rest_of_that_fact(gateway, home):
    gateway.save("I take naproxen")
    gateway.save("my meds are naproxen and levothyroxine")
    say(gateway, "forget that I take naproxen")
    say(gateway, "yes")
    assert current(gateway) == {"my meds are levothyroxine"}
    assert not files_holding(home, "naproxen")


def test_forgetting_what_remained_of_a_fact_takes_the_whole_from_history(gateway, home):
    say(gateway, "Ana y Luis van al colegio Cervantes")
    say(gateway, "Ana ya no va al colegio Cervantes")
    say(gateway, "olvida que Luis va al colegio Cervantes")
    assert current(gateway) == {"Ana ya no va al colegio Cervantes"}
    assert not files_holding(home, "Luis")


def test_forgetting_everything_about_someone_leaves_the_others(gateway):
    gateway.save("Roderick and Tina can pick up the kids")
    say(gateway, "forget everything about Roderick")
    say(gateway, "yes")
    assert current(gateway) == {"Tina can pick up the kids"}


@pytest.mark.parametrize(
    "text", ["remind me to call mom at 5 and forget my gym", "I don't want you to remember my gym"]
)
def test_a_request_to_forget_is_not_kept_as_text(gateway, home, text):
    gateway.save("my gym is Fitopia")
    say(gateway, text)
    assert not files_holding(home, "Fitopia")
    assert texts(gateway.reminders.coming()) == ["call mom"] * text.startswith("remind")


def test_a_fact_answers_a_question_in_the_same_message(gateway):
    assert texts(say(gateway, "Noa is allergic to sulfa\nWhat is Noa allergic to?").used) == [
        "Noa is allergic to sulfa"
    ]


def test_what_remains_of_a_fact_is_the_answer(gateway):
    said = ["Mateo is allergic to peanuts and amoxicillin", "Mateo is not allergic to amoxicillin after all"]
    for text in said:
        say(gateway, text)
    assert texts(say(gateway, "what is mateo allergic to").used)[0] == "Mateo is allergic to peanuts"


def test_a_question_after_a_reminder_and_a_remark_is_answered(gateway):
    gateway.save("my locker is 212")
    reply = say(gateway, "remind me at 6 to pack lunches, Sofia's teacher is Ms Ortega, whats my locker number")
    assert texts(reply.used) == ["my locker is 212"]


@pytest.mark.parametrize(
    ("task", "message", "is_done"),
    [
        ("call plumber", "called the plumber", True),
        ("I need to call the plumber", "I just called the plumber", True),
        ("buy stamps", "buy stamps done", True),
        ("pagar la luz", "ya pagué la luz", True),
        ("call plumber", "called the vet", False),
        ("call plumber", "called the plumber but he was out", False),
        ("call plumber", "called the plumber?", False),
        ("buy stamps", "buy stamps not done", False),
    ],
)
def test_what_says_that_a_task_is_done(open_gateway, task, message, is_done):
    gateway = open_gateway(embedding_model="off")
    gateway.save(task, kind="task")

    say(gateway, message)

    assert (task not in current(gateway)) == is_done


def test_a_task_that_is_done_is_closed_until_undo(gateway):
    say(gateway, "todo: call plumber, buy stamps")
    say(gateway, "called the plumber")
    assert texts(say(gateway, "what do I need to do?").used) == ["buy stamps"]
    say(gateway, "undo")
    assert current(gateway) == {"call plumber", "buy stamps"}


@pytest.mark.parametrize("text", ["todo: call vet, pay rent", "todo call mom", "new todo - clean fish tank"])
def test_a_todo_list_is_not_taken_for_spanish(models, text):
    assert reply_language(text, "en", models.loaded) == "en"
