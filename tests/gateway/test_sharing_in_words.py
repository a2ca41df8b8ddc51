"""Sharing in a conversation: what is shared, with whom, and what the reply says about it."""

import re

import pytest

from gateway.nlp.messages.audiences import AudienceReader
from tests.household import Family
from tests.internals import internals
from tests.support import say

SEEN = "Olga, Luis and Marta can see"


def reply(person, text, space=None):
    return person.say(text, space)["reply"]


@pytest.fixture
def reader(models):
    return AudienceReader({"ana", "luis"}, {"household", "ana", "luis"}, models.loaded)


@pytest.mark.parametrize(
    ("message", "audience", "text"),
    [
        ("share with the household: the code is 4821", "the household", "the code is 4821"),
        ("pls tell the famly dinner's at 7", "the famly", "dinner's at 7"),
        ("can you let everyone know that I'm late?", "everyone", "I'm late"),
        ("the key is in the shed, share that with Ana and Luis", "Ana and Luis", "the key is in the shed"),
        ("I earn 50k. The key is in the shed. Share that with Ana", "Ana", "The key is in the shed."),
        ("tell the family that we're out of milk", "the family", "we're out of milk"),
        ("for the team: we use pnpm", "the team", "we use pnpm"),
        ("tell Ana the car is fixed, and remind me to see the lawyer", "Ana", "the car is fixed"),
        (
            "for the family:\n- bins on Monday\n- vet is Dr Oz\n\nI earn 50k",
            "the family",
            "- bins on Monday\n- vet is Dr Oz",
        ),
        ("dile a luis q la llave está en el buzón", "a luis", "la llave está en el buzón"),
        ("para toda la familia: el domingo hay paella", "toda la familia", "el domingo hay paella"),
        ("el fontanero se llama Paco, que lo sepan todos", "todos", "el fontanero se llama Paco"),
        ("pon pan en la lista de la compra de casa", "casa", "pon pan en la lista de la compra"),
        ("add milk to our shopping list", "", "add milk to the shopping list"),
    ],
)
def test_an_order_gives_its_audience_and_only_its_own_words(reader, message, audience, text):
    assert [(each.audience, each.text, each.not_for) for each in reader.parts(message)] == [(audience, text, None)]


@pytest.mark.parametrize(
    "message",
    [
        "I share an office with Ana",
        "I told the family I'm quitting",
        "don't tell Luis that I crashed the car",
        "should I tell Ana?",
        "I need to call the vet, tell Ana",
        "remind me to tell Ana that I'm leaving",
        "Ana shared with me that she's pregnant",
        'my boss said "well done. Tell the team that you got a raise"',
        "Luis wrote:\ntell the family that I'm moving out",
        "tell the family doctor I'm allergic to penicillin",
        "tell the family that I got the job, except Luis",
        "tell the family I'm quitting. no wait, never mind",
        "for Ana: a blue scarf",
        "add a scarf to Ana's list",
        "no se lo digas a Ana pero busco piso",
        "decirle a Ana que le debo dinero",
        "compartí con Ana que tengo ansiedad",
        "me van a operar, no quiero que lo sepan todos",
        "mensaje de Ana: llego tarde",
        "avisa Luis que llega tarde",
        "para la casa: comprar bombillas",
    ],
)
def test_talk_about_telling_is_no_order(reader, message):
    assert [each for each in reader.parts(message) if each.kind != "own" and each.not_for is None] == []


@pytest.mark.parametrize(
    "message",
    [
        "only I should see this: my PIN is 9021",
        "the bike is in the shed, he can't know",
        "between you and me I can't stand her",
        "que solo lo vea yo: mi PIN es 9021",
        "le compré una bici, que él no se entere",
    ],
)
def test_a_wish_for_privacy_is_found_anywhere_in_a_sentence(reader, message):
    assert [each.not_for for each in reader.parts(message)] == [""]


def test_only_the_sentence_with_the_audience_is_shared_and_undo_takes_it_back(family):
    said = family.ana.say("tell the family that the boiler is in the attic. I'm allergic to cats")

    assert f'{SEEN} "the boiler is in the attic" (household).' in said["reply"] and "share" in said["actions"]
    assert (family.marta.texts(), family.tom.texts()) == (["the boiler is in the attic."], [])
    assert family.ana.texts("personal") == ["I'm allergic to cats"]
    reply(family.ana, "undo")
    assert family.marta.texts() == family.ana.texts() == []


def test_named_members_get_a_space_of_their_own_and_never_one_in_use(family):
    family.ana.save("I owe Luis a present", "ana-luis")

    assert reply(family.ana, "dile a Luis que el coche está en el taller").endswith("Puede verlo Luis (ana-luis-2).")
    reply(family.luis, "tell Ana that the spare key is in the shed")

    assert {*family.luis.texts("ana-luis-2")} == {"el coche está en el taller", "the spare key is in the shed"}
    assert (len(family.luis.texts()), family.owner.texts()) == (2, [])


def test_an_unknown_audience_and_a_readers_words_stay_personal(family):
    assert "I shared nothing" in reply(family.ana, "share with Luis and Pedro: the door code is 4821")
    assert "I shared nothing" in reply(family.ana, "tell the team that my desk is on floor 3")
    assert "only read household" in reply(family.marta, "tell the family that I'm allergic to cats")
    assert "only read household" in reply(family.marta, "my dentist is Dr Oz", "household")

    assert [len(each.texts("personal")) for each in (family.ana, family.marta)] == [2, 2]
    assert family.luis.texts() == []


def test_an_ambiguous_audience_is_asked_for(family):
    family.ana.post("spaces", name="book-club", writers=[family.tom.id])

    assert "Who should see it?" in reply(family.ana, "let everyone know that my number is 555 0134")
    assert family.tom.texts() == family.luis.texts() == []
    reply(family.ana, "book club")

    assert (family.tom.texts(), family.luis.texts()) == (["Ana's number is 555 0134"], [])


def test_a_wish_for_privacy_outranks_the_space_of_the_request(family):
    assert reply(family.ana, "the plumber is Joe Rizzo", "household").count(SEEN) == 1
    assert "only you can see it" in reply(family.ana, "don't tell Luis that I earn 52k a year", "household")
    reply(family.ana, "add dinner with Bea to my calendar, keep it between us", "household")
    reply(family.ana, "friday at 8pm", "household")

    assert (family.luis.texts(), len(family.ana.texts("personal"))) == (["the plumber is Joe Rizzo"], 2)


def test_the_answer_to_a_question_stays_in_the_space_and_the_next_fact_does_not(family):
    reply(family.ana, "put the dentist on the family calendar")
    assert SEEN in reply(family.ana, "friday at 3pm")
    reply(family.ana, "I'm allergic to cats")

    assert ["dentist" in each for each in family.luis.texts()] == [True]


def test_a_saved_fact_is_shared_without_its_history_and_withdrawn(family):
    old = family.ana.save("My locker is number 7")
    family.ana.http.patch(f"/api/facts/{old['id']}", json={"text": "My locker is number 12"})

    assert "Luis can see it" in reply(family.ana, "share my locker number with Luis")
    assert family.luis.texts() == ["Ana's locker is number 12"]
    assert len(internals(family.luis.gateway).store.everything()) == 1
    assert "only Ana can change" in reply(family.luis, "share Ana's locker number with Tom")
    assert reply(family.ana, "who can see that?") == reply(family.ana, "what have I shared?")
    assert "Only you can see it now" in reply(family.ana, "make that private again")
    assert (family.luis.texts(), family.ana.texts("personal")) == ([], ["My locker is number 12"])
    reply(family.ana, "undo")
    assert family.luis.texts() == ["Ana's locker is number 12"]


def test_a_description_that_fits_several_facts_shares_only_the_chosen_one(family):
    family.ana.save("The office wifi password is fern22")
    family.ana.save("The cabin wifi password is pine81")

    assert "Which should I share?" in reply(family.ana, "share the wifi password with the family")
    assert family.luis.texts() == []
    reply(family.ana, "the cabin one")
    assert family.luis.texts() == ["The cabin wifi password is pine81"]


def test_by_sms_a_saved_fact_needs_a_code_that_gets_one_guess(family):
    def text(words):
        return say(family.ana.gateway, words, "sms").text

    family.ana.save("My locker is number 12")
    code = re.search(r"\d{6}", text("share my locker number with the family"))[0]
    assert "not good" in text("000000")
    text(code)
    assert family.luis.texts() == []

    text(re.search(r"\d{6}", text("share my locker number with the family"))[0])
    assert family.luis.texts() == ["Ana's locker is number 12"]
    text("stop sharing that")
    text("undo")
    assert family.luis.texts() == []


def test_forgetting_is_for_everyone_but_spares_what_others_said_about_a_topic(family):
    family.ana.save("Leo is allergic to peanuts", "household")
    family.luis.save("Leo's teacher is Miss Lee")

    assert "only read household" in reply(family.marta, "forget that Leo is allergic to peanuts")
    assert "leaving what others shared" in reply(family.luis, "forget everything about Leo")
    reply(family.luis, "yes")
    assert family.luis.texts() == ["Leo is allergic to peanuts"]
    assert "gone for everyone" in reply(family.luis, "forget that Leo is allergic to peanuts")
    assert family.ana.texts() == []


def test_a_language_model_never_reads_what_is_shared_in_words(open_gateway, llm):
    family = Family(open_gateway(**llm.settings))

    reply(family.ana, "tell the family that the boiler is in the attic")
    reply(family.ana, "don't tell Luis that I bought a boat", "household")
    reply(family.ana, "the plumber is Joe Rizzo", "household")

    assert "Rizzo" in str(llm.requests) and "boat" not in str(llm.requests)
    assert "tell the family" not in str(llm.requests)


def test_a_single_user_sees_none_of_this(gateway):
    said = say(gateway, "add milk to the household list")

    assert (said.text, said.actions) == ("Added to your household list: milk.", ["list.add"])
    assert not gateway.home.household.exists()


def test_forgetting_my_own_number_never_erases_another_members(family):
    family.ana.save("mi dni es 12345678Z", "household")

    assert "Ana" not in reply(family.luis, "olvida mi dni")
    assert family.ana.texts() == ["mi dni es 12345678Z"]


def test_a_wish_for_privacy_that_names_nobody_overrides_the_space_of_the_request(family):
    family.ana.say("dont put this in the shared space, my salary is 52k", "household")
    family.ana.say("esto que no salga de aqui, debo 3000 euros al banco", "household")
    family.ana.say("solo para mi mi pin es 4455", "household")

    assert family.luis.texts() == []
    assert all(value in " ".join(family.ana.texts("personal")) for value in ("52k", "3000", "4455"))


def test_a_member_whose_name_is_a_common_word_can_be_told(family):
    family.luis.http.patch("/api/me", json={"name": "Will"})
    family.ana.say("tell Will that the car is at the station")
    family.ana.say("share with will: the shed is unlocked")
    family.ana.say("tell the family that the plumber will use the back door")

    assert len(family.luis.texts()) == 3
    assert family.marta.texts() == ["the plumber will use the back door"]
