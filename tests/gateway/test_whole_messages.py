"""No part of a list or of a long message is dropped without a word."""

import pytest

from gateway.models.loaded import NO_MODELS
from gateway.nlp.messages.splitting import MOST_CLAUSES
from gateway.nlp.messages.understanding import MOST_QUESTIONS, understand
from tests.database import run_sql
from tests.support import say, texts

ERRANDS = ["send acme the logo files", "renew passport", "call plumber"]
ALLERGY = "my son is allergic to cashews"


@pytest.mark.parametrize(
    ("message", "tasks"),
    [
        (f"todo: {', '.join(ERRANDS)}", ERRANDS),
        ("To do:\n- " + "\n- ".join(ERRANDS), ERRANDS),
        ("Tasks\n" + "\n".join(ERRANDS), ERRANDS),
        ("to-do list: 1) taxes 2) call Dr. Lee 3) fix the fence", ["taxes", "call Dr. Lee", "fix the fence"]),
        (
            "pendientes: llamar al banco, ir al médico y pagar la luz",
            ["llamar al banco", "ir al médico", "pagar la luz"],
        ),
        ("todo: buy milk, eggs and bread, call the vet. I like jazz", ["buy milk, eggs and bread", "call the vet"]),
        ("todo buy milk and call the vet", ["buy milk", "call the vet"]),
        ("todo: call the vet\nI'm allergic to latex", ["call the vet"]),
        ("todo bien, gracias", []),
        ("what's on my todo list?", []),
    ],
)
def test_each_item_of_a_to_do_list_is_a_task(message, tasks):
    assert [each.text for each in understand(message, NO_MODELS).facts if each.is_task] == tasks


def test_the_tasks_are_all_saved_and_listed(gateway):
    say(gateway, f"todo: {', '.join(ERRANDS)}")

    assert sorted(texts(say(gateway, "what do I need to do?").used)) == sorted(ERRANDS)


@pytest.mark.parametrize(
    ("message", "items"),
    [
        ("Shopping list\nmilk\neggs\ntortillas", ["milk", "eggs", "tortillas"]),
        ("Allergies:\npeanuts\nlatex\nshellfish", ["Allergies: peanuts", "Allergies: latex", "Allergies: shellfish"]),
        ("my meds: lisinopril 10mg; metformin 500mg; aspirin", ["lisinopril", "metformin", "my meds: aspirin"]),
        (", ".join(ERRANDS), ERRANDS),
        ("my plumber is\n\nJoe Bloggs\n07700 900123", ["my plumber is Joe Bloggs", "07700 900123"]),
    ],
)
def test_an_item_that_the_model_passes_over_is_kept_with_its_neighbours(models, message, items):
    kept = " ".join(texts(understand(message, models.loaded).facts))

    assert [item for item in items if item not in kept] == []


def test_items_that_are_not_saved_are_counted(gateway):
    reply = say(gateway, f"- {ALLERGY}\n- haha\n- ok thanks\n- good night")

    assert (texts(reply.saved), "I did not save 3 other items" in reply.text) == ([ALLERGY], True)


@pytest.mark.parametrize("filler", ["Haha ok number {}. ", "blah blah so anyway "])
def test_a_fact_at_the_end_of_a_long_message_is_found(models, filler):
    message = "".join(filler.format(number % 5) for number in range(3 * MOST_CLAUSES)) + ALLERGY

    assert texts(understand(message, models.loaded).facts) == [ALLERGY]


def test_a_request_at_the_end_of_a_long_message_is_heard():
    [request] = understand("Ok. " * 200 + "Forget my locker number.", NO_MODELS).forget

    assert request.description == "my locker number"


def test_a_fact_that_is_too_long_is_refused_aloud(gateway):
    assert "2000 characters" in say(gateway, "remember that " + "the end " * 300).text


def test_every_question_gets_a_word(gateway):
    gateway.save("my plate is KLM 2290")

    assert say(gateway, "what's my plate? what's my blood type?").text.endswith("the answer to question 2 yet.")
    many = " ".join(f"what is in box {number}?" for number in range(MOST_QUESTIONS + 1))
    assert say(gateway, many).text.endswith("Please send the rest again.")


def test_a_reminder_that_cannot_be_set_is_not_saved_as_a_fact(gateway):
    assert gateway.reminders.coming() == []  # this creates the database
    run_sql(gateway, "CREATE TRIGGER refuse BEFORE INSERT ON reminders BEGIN SELECT RAISE(ABORT, 'damaged'); END")
    reply = say(gateway, f"Remind me on 3 May 2099 at 10am to open box ZQ00067X. {ALLERGY}")

    assert ("can't reach your reminders" in reply.text, texts(reply.saved)) == (True, [ALLERGY])
