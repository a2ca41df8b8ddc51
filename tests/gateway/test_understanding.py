"""What the tagger and the rules around it find in a message: facts, fragments, and requests that cannot be served."""

import pytest

from gateway.nlp.messages.understanding import understand
from tests.support import say, texts


def facts_in(message, models, after=""):
    return [draft.text for draft in understand(message, models.loaded, after).facts]


@pytest.mark.parametrize("text", ["my day rate is 400", "Trabajo de enfermera", "Vinos Tejera es cliente"])
def test_a_short_statement_is_a_fact(models, text):
    assert facts_in(text, models) == [text]


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("soy alérgico a la aspirina y al marisco", ["soy alérgico a la aspirina y al marisco"]),
        ("why does my bearded dragon Sir Reginald keep digging", ["my bearded dragon Sir Reginald"]),
        ("any gift ideas for my niece Ada, shes mad about horses", ["my niece Ada's mad about horses"]),
        ("no como carne ni tomo alcohol", ["no como carne ni tomo alcohol"]),
        ("im vegetarian and allergic to shellfish", ["im vegetarian", "im allergic to shellfish"]),
        ("my cat is black and white", ["my cat is black and white"]),
        ("vet is dr omar, mechanic is bob", ["vet is dr omar", "mechanic is bob"]),
        ("me llamo Pilar tengo 44 años soy abogada", ["me llamo Pilar", "tengo 44 años", "soy abogada"]),
        ("¿Qué plantas aguantan bien en Ushuaia? Es donde vivo.", ["Ushuaia es donde vivo."]),
    ],
)
def test_a_fact_is_cut_out_whole_and_once(models, message, facts):
    assert facts_in(message, models) == facts


@pytest.mark.parametrize(
    ("before", "message", "facts"),
    [
        ("", "new client: Luna Cafe, owner is Raul", ["new client: Luna Cafe", "Luna Cafe's owner is Raul"]),
        ("Luna Cafe's owner is Raul", "he prefers whatsapp", ["Raul prefers whatsapp"]),
        ("el dueño de Café Luna es Raúl", "prefiere whatsapp", ["Raúl prefiere whatsapp"]),
        ("mom's birthday is march 3", "dad's is oct 19", ["dad's birthday is oct 19"]),
        ("", "dans back early, hes home", ["dans back early", "dans home"]),
        ("new tenant in 2B is Abdi", "his lease runs 18 months", ["Abdi's lease runs 18 months"]),
        ("my desk is on floor 12", "they reshuffled us", ["they reshuffled us"]),
        ("my shoe size is 9", "Lucas is 5", ["Lucas is 5"]),
        ("Mateo is allergic to nuts", "no its fine", []),
    ],
)
def test_a_fragment_gets_its_subject_back_and_nothing_else_does(models, before, message, facts):
    assert facts_in(message, models, after=before) == facts


@pytest.mark.parametrize(
    ("message", "count"),
    [
        ("repainted the nursery, its Quiet Moments now", 1),
        ("me ascendieron!! ahora soy jefa de partida", 1),
        ("work gave me a second phone, its 555-0188", 1),
        ("we got divorced, i live in Leeds now", 2),
        ("sold the Kia, my son is allergic to eggs", 2),
    ],
)
def test_news_of_a_change_stays_with_its_new_value_and_with_nothing_else(models, message, count):
    facts = facts_in(message, models)

    assert (len(facts), sum(len(each.split()) for each in facts)) == (count, len(message.split()))


@pytest.mark.parametrize(
    ("text", "opening"),
    [
        ("make a reservation for two at seven", "I can't do that."),
        ("speak in german", "I can't do that."),
        ("pídeme un taxi al aeropuerto", "No puedo"),
    ],
)
def test_a_request_that_cannot_be_served_is_declined_and_leaves_nothing(gateway, text, opening):
    gateway.save("My German teacher comes at seven")

    reply = say(gateway, text)

    assert reply.text.startswith(opening)
    assert ([*reply.actions], [*reply.saved], [*reply.used]) == (["unsupported"], [], [])


def test_chatter_around_a_fact_is_not_declined(gateway):
    reply = say(gateway, "hiya! quick update since its been ages, we bought a house in Kelowna")

    assert (texts(reply.saved), "unsupported" in reply.actions) == (["we bought a house in Kelowna"], False)


@pytest.mark.parametrize(
    ("text", "is_private"), [("Acme me debe 2400", False), ("netflix is 15.99", False), ("mi pin es 2400", True)]
)
def test_a_sum_of_money_is_not_taken_for_a_code(gateway, text, is_private):
    assert gateway.save(text).fact.private == is_private


def test_a_note_with_no_common_words_gets_a_reply_in_the_usual_language(gateway):
    say(gateway, "Hello")

    assert say(gateway, "furnace filter 16x25x1").text.startswith("Saved")


def test_the_second_half_of_a_question_is_not_a_fact(models):
    question = "how much did flights hotel and car hire cost altogether"
    understood = understand(question, models.loaded)

    assert (understood.facts, understood.questions) == ([], [question])


def test_a_report_of_what_someone_did_is_not_a_task(gateway):
    assert [fact.kind for fact in say(gateway, "lumen paid the invoice").saved] == ["fact"]


def test_a_report_that_closes_no_task_is_not_a_question(models):
    assert understand("ya pedi las cajas", models.loaded).questions == []


@pytest.mark.parametrize(
    "text", ["check-in at the cabin is 4pm", "flat 1 tenant is Mo", "put canola in the creek paddock"]
)
def test_a_standing_fact_is_not_made_an_event_a_list_or_two_facts(gateway, text):
    assert [(fact.text, fact.expires_at) for fact in say(gateway, text).saved] == [(text, None)]


def test_a_check_out_time_does_not_replace_a_check_in_time(gateway):
    gateway.save("Check-in at the cabin is 4pm")

    assert gateway.save("Check-out at the cabin is 10am").outcome == "saved"


def test_a_double_question_whose_first_half_ends_in_a_preposition_is_answered(gateway):
    gateway.save("Leo goes to Elm School")

    assert texts(say(gateway, "what school does leo go to and mia").used) == ["Leo goes to Elm School"]
