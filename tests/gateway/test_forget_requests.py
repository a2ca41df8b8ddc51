"""What "forget" is taken to mean, what it asks first, and what it says afterwards."""

import re

import pytest

from channels.wiring import Channels
from gateway.base.errors import AmbiguousError
from gateway.base.message import Details
from gateway.facts.forget_targets import without_secret
from gateway.nlp.comparing.descriptions import Description, revealing_words, reveals
from gateway.nlp.messages.forget_requests import requests_in, things_in, topic_in
from gateway.nlp.messages.replies import chosen_in
from gateway.store.graph import Proposal
from layers.fact import Fact
from tests.internals import internals
from tests.support import archive, archived_texts, client_of, files_holding, say, texts

BOTH_ALLERGIES = "Mateo is allergic to peanuts and amoxicillin"


def remember(gateway, *facts):
    return [gateway.save(text).fact for text in facts]


@pytest.mark.parametrize(
    ("text", "descriptions", "rest"),
    [
        ("pls forget what I told you about my locker, thx", ["my locker"], ""),
        ("I want you to forget that I smoke", ["I smoke"], ""),
        ("remove the wifi password from your memory", ["the wifi password"], ""),
        ("olvídate de lo del gimnasio", ["gimnasio"], ""),
        ('forget "I live in Leeds, I think"', ["I live in Leeds, I think"], ""),
        ("forget my address, I live in Porto now", ["my address"], "I live in Porto now"),
        ("forget my gym and what's my locker?", ["my gym"], "what's my locker?"),
        ("remember I drive a Kia and forget my locker", ["my locker"], "remember I drive a Kia"),
        ("no, that's wrong, forget that", [""], "no, that's wrong"),
        ("My locker is 212. Actually, forget that.", [], ""),
        *[
            (text, [], text)
            for text in (
                "forget it",
                "forget about it",
                "olvídalo",
                "don't forget my locker is 212",
                "no olvides que tomo hierro",
                "I always forget my keys",
                "did you forget my birthday?",
                "remove the stain from the sofa",
            )
        ],
    ],
)
def test_reading_a_request(text, descriptions, rest):
    read = requests_in(text)

    assert ([each.description for each in read.forget], read.rest.strip()) == (descriptions, rest)


@pytest.mark.parametrize("text", ["delete the old photos", "I leave in a hurry, forget my keys, go back"])
def test_what_may_not_be_a_request_is_never_acted_on_unasked(text):
    assert [each.is_plain for each in requests_in(text).forget] == [False]


def test_several_things_and_topics():
    assert things_in("my locker, my gym and that I smoke") == ["my locker", "my gym", "I smoke"]
    asked = ["everything you know about Acme", "anything to do with Acme", "todo lo de Acme", "my allergy"]
    assert [*map(topic_in, asked)] == ["Acme", "Acme", "Acme", None]


@pytest.mark.parametrize(
    ("description", "fact", "is_named"),
    [
        ("Maya is allergic to peanuts", "my daughter Maya is allergic to peanuts", True),
        ("mayas peanut allergy", "my daughter Maya is allergic to peanuts", True),
        ("where I live", "I moved to Porto", True),
        ("que vivía en Sevilla", "Vivo en Sevilla", True),
        ("my cat's name", "my cat is called Miso", True),
        ("花生", "我女儿对花生过敏", True),
        ("Maya is allergic to peanuts", "Maya's brother is allergic to peanuts", False),
        ("que Maya es celíaca", "el hermano de Maya es celíaco", False),
        ("que colecciono sellos", "mi hermano colecciona sellos", False),
        ("I live in Lyon", "Marta lives in Lyon", False),
        ("I eat meat", "I don't eat meat", False),
        ("Daniel is allergic to cats", "Daniela is allergic to cats", False),
        ("Luis owes Ana 20", "Ana owes Luis 20", False),
        ("my birthday", "my wife's birthday is 3 May", False),
        ("my diabetes", "Maya has diabetes", False),
        ("my cat's name", "my cat has diabetes", False),
        ("where I live", "I live with my partner", False),
        ("what I do for a living", "we moved to Derby", False),
        ("where I lived", "I live in Porto", False),
        ("my old phone", "my phone is a Pixel", False),
    ],
)
def test_naming(description, fact, is_named):
    assert Description(description).names(fact) == is_named


@pytest.mark.parametrize(
    ("description", "fact", "is_sure"),
    [
        ("my locker", "my locker number is 212", True),
        ("who my dentist is", "My dentist is Dr Okafor", True),
        ("my car", "I keep a spare key in my car", False),
        ("my address", "my email address is jo@example.com", False),
        ("where I work", "I work on Mondays", False),
        ("what I drive", "I drive to work at 8", False),
        ("I live in Leeds", "I want to live in Leeds", False),
    ],
)
def test_a_fact_that_only_has_the_words_is_asked_about(description, fact, is_sure):
    assert (Description(description).names(fact), Description(description).is_all_about(fact)) == (True, is_sure)


@pytest.mark.parametrize(
    ("text", "fact", "is_telling"),
    [
        ("pick up the sertraline", "I take sertraline 50mg every morning", True),
        ("lisinopril", "I'm taking lisinopril tablets", True),
        ("la insulina", "estoy usando insulina", True),
        ("take sertraline", "my medication is sertraline", True),
        ("I'm allergic to amoxicillin", "Mateo is allergic to amoxicillin", False),
        ("book the Yaris in for a service", "I drive a blue Toyota Yaris", True),
        ("Maya has a peanut allergy", "Maya is allergic to peanuts", True),
        ("Soy alérgico a la penicilina", "I'm allergic to penicillin", True),
        ("my sister takes sertraline", "I take sertraline", False),
        ("Maya is allergic to cats", "Maya is allergic to peanuts", False),
        ("buy peanuts", "Maya is allergic to peanuts", False),
        ("I work in Leeds", "I live in Leeds", False),
    ],
)
def test_what_still_gives_a_fact_away(text, fact, is_telling):
    assert any(reveals(text, fact, group) for group in revealing_words(fact)) == is_telling


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("my bank password is sunshine", "my bank password is ..."),
        ("sunshine is my bank password", "... is my bank password"),
        ("wifi password sunshine", "wifi password ..."),
        ("Sonnenschein ist mein Passwort", "..."),
        ("I take sertraline", "I take ..."),
    ],
)
def test_a_private_fact_is_named_without_its_value(text, shown):
    assert without_secret(Fact(text, private=True)).text == shown


OPTIONS = ["My sister lives in Lyon", "My brother works in Lyon", "Lyon is twinned with Leeds"]


@pytest.mark.parametrize(
    ("answer", "places"),
    [
        *[(each, [0, 1, 2]) for each in ("all", "All of them pls", "todos", "los tres", "1-3", "forget all 3")],
        *[(each, [0, 2]) for each in ("1 and 3", "1,3", "el 1 y el 3", "all but 2", "the first and the last")],
        *[(each, [1]) for each in ("2", "#2", "the second one", "el segundo", "the brother one", "just 2 thanks")],
        *[(each, []) for each in ("no", "none", "neither", "ninguno", "never mind", "no, keep them")],
        *[(each, None) for each in ("ok thanks", "Lyon", "I moved to Lyon", "what is 2?", "no, not my sister")],
    ],
)
def test_answering_which(answer, places):
    assert chosen_in(answer, OPTIONS, yes_means_all=False) == places


@pytest.mark.parametrize("answer", ["yes", "4", "0", "both", "los dos", "forget it"])
def test_an_answer_that_picks_nothing_on_offer_is_not_guessed_at(answer):
    with pytest.raises(ValueError, match=r"."):
        chosen_in(answer, OPTIONS, yes_means_all=False)


def test_the_present_home_goes_with_its_history_and_only_the_live_reply_names_them(gateway, home):
    remember(gateway, "I live in Leeds", "I moved to Porto", "I live with my partner")
    archive(gateway, "I live in Leeds. It rains a lot.")

    reply = say(gateway, "Forget where I live", "email", details=Details(envelope={"to": "owner@example.com"}))

    assert reply.text == 'Forgotten: "I moved to Porto". Its history went too: "I live in Leeds".'
    assert texts(gateway.facts()) == ["I live with my partner"]
    assert files_holding(home, "porto") == files_holding(home, "leeds") == []
    sent = []
    gateway.outbox.add("email", lambda each: sent.append(each.text) or "sent")
    gateway.outbox.deliver("email")
    assert sent == [reply.text]


def test_an_old_version_goes_alone_and_the_one_before_it_stays_linked(gateway, home):
    remember(gateway, "I live in York", "I moved to Leeds", "I moved to Porto")

    assert 'I still keep "I moved to Porto"' in say(gateway, "forget that I lived in Leeds").text
    assert (texts(gateway.facts(retired=True)), files_holding(home, "leeds")) == (["I live in York"], [])

    gateway.forget("where I live")
    assert files_holding(home, "york") == []


def test_what_would_answer_the_question_is_offered_and_a_look_alike_is_not_taken_for_it(gateway):
    remember(gateway, "my car insurance is with Aviva", "I drive a blue Toyota Yaris")
    with pytest.raises(AmbiguousError, match="Yaris"):
        gateway.forget("my car")

    assert "Yaris" in say(gateway, "Forget my car").text
    assert "Yaris" in say(gateway, "yes").text  # which of the two?
    assert len(gateway.facts()) == 2
    say(gateway, "the yaris one")

    assert texts(gateway.facts()) == ["my car insurance is with Aviva"]


@pytest.mark.parametrize(("answer", "left"), [("sí", 1), ("no", 3), ("hola", 3)])
def test_everything_about_a_topic_is_listed_and_goes_on_a_yes(gateway, home, answer, left):
    remember(gateway, "Acme owes me $2400", "my contact at Acme is Priya", "I drink rooibos")
    archive(gateway, "The call with Acme dragged on. Lunch was good.")

    listed = say(gateway, "olvida todo lo de acme").text
    assert all(word in listed for word in ("2400", "Priya", "dragged"))
    assert len(gateway.facts()) == 3
    say(gateway, answer)

    assert (len(gateway.facts()), bool(files_holding(home, "acme"))) == (left, left == 3)
    assert "Lunch was good." in archived_texts(gateway)[0]


@pytest.mark.parametrize("channel", ["web", "sms"])
def test_what_still_mentions_it_is_offered(gateway, home, channel):
    def with_code(text):
        reply = say(gateway, text, channel).text
        return say(gateway, re.search(r"\d{6}", reply)[0], channel).text if channel == "sms" else reply

    remember(gateway, "I take sertraline", "my sertraline prescription is with Boots", "I take iron")
    say(gateway, "remind me every day at 8 about sertraline")
    archive(gateway, ("Ana", "Sertraline? That is a common one. See you soon."))

    offer = with_code("Forget that I take sertraline")
    assert all(each in offer for each in ("Boots", 'the reminder "sertraline"', "Sertraline?"))
    assert "sertraline" not in archived_texts(gateway)[-1].lower()
    assert len(internals(gateway).store.reminders.waiting()) == 1
    with_code("yes")

    assert (texts(gateway.facts()), internals(gateway).store.reminders.waiting()) == (["I take iron"], [])
    assert files_holding(home, "sertraline") == []


def test_an_ok_after_forgetting_removes_no_more(gateway):
    remember(gateway, "I take sertraline", "my sertraline prescription is with Boots")
    for text in ("forget that I take sertraline", "ok"):
        say(gateway, text)

    assert len(gateway.facts()) == 1


def test_a_part_of_a_fact_goes_and_the_rest_stays(gateway, home):
    say(gateway, f"remember {BOTH_ALLERGIES}")

    reply = say(gateway, "forget the amoxicillin allergy").text

    assert reply == 'Forgotten: "Mateo is allergic to amoxicillin". I still keep "Mateo is allergic to peanuts".'
    assert texts(gateway.facts()) == texts(internals(gateway).store.markdown.list()) == ["Mateo is allergic to peanuts"]
    assert files_holding(home, "amoxicillin") == []


@pytest.mark.parametrize(("word", "left"), [("peanuts", "not allergic to amoxicillin"), ("amoxicillin", "to peanuts")])
def test_after_a_partial_replacement_either_half_can_be_forgotten(gateway, home, readings, word, left):
    readings.pair(BOTH_ALLERGIES, correction := "Mateo is not allergic to amoxicillin after all", "replaces")
    remember(gateway, BOTH_ALLERGIES, correction)

    gateway.forget(word)

    assert ([left in fact.text for fact in gateway.facts()], files_holding(home, word)) == ([True], [])


def test_every_part_of_a_request_is_answered_and_no_secret_is_shown(gateway, home):
    remember(gateway, "the garage code is 48215", "I drive a Kia", "my bank password is sunshine")
    archive(gateway, "sunshine worked on the second try")

    reply = say(gateway, "forget the garage code, my bank password, my car and my passport").text

    assert ('"the garage code is ..."' in reply, 'nothing for "my passport"' in reply, "Kia" in reply) == (True,) * 3
    assert '"... worked on the second try" (archived message)' in reply
    assert ("48215" in reply, "sunshine" in reply, texts(gateway.facts())) == (False, False, ["I drive a Kia"])
    assert "sunshine" not in say(gateway, "yes").text
    assert (gateway.facts(), files_holding(home, "sunshine")) == ([], [])


def test_forget_that_takes_only_the_new_fact_and_asks_after_a_question(gateway, home):
    for text in ("remember I live in York", "remember I moved to Bristol", "forget that"):
        say(gateway, text)
    assert (texts(gateway.facts()), files_holding(home, "bristol")) == (["I live in York"], [])

    say(gateway, "Where do I live?")
    assert say(gateway, "forget that").text == 'Shall I forget "I live in York"? Answer yes or no.'
    assert len(gateway.facts()) == 1


@pytest.mark.parametrize("id_used", ["shown", "proposed"])
def test_a_proposal_follows_the_owners_edits(gateway, home, id_used):
    [fact], client = remember(gateway, "my locker is in the zanzibar wing"), client_of(Channels(gateway))
    internals(gateway).store.proposals.put(Proposal(fact.id, "codex", ""))
    edited = gateway.editor.change(fact.id, text="my locker is in the zanzibar annex").fact

    [proposal] = client.get("/api/review").json["proposals"]
    forgotten = client.delete(f"/api/facts/{proposal['fact']['id'] if id_used == 'shown' else fact.id}").json

    assert [proposal["fact"]["text"]] == texts(forgotten["facts"]) == [edited.text]
    assert (files_holding(home, "zanzibar"), gateway.editor.proposals()) == ([], [])


def test_a_proposal_can_be_declined_after_an_edit(gateway):
    [fact] = remember(gateway, "my locker is 212")
    internals(gateway).store.proposals.put(Proposal(fact.id, "codex", ""))

    gateway.editor.decline(gateway.editor.change(fact.id, text="my locker is 213").fact.id)

    assert gateway.editor.proposals() == []


def test_everything_about_a_person_covers_her_name_and_her_list_items(gateway):
    remember(gateway, "My daughter is called Maya", "Maya is allergic to peanuts", "My son is four")
    internals(gateway).store.commit([Fact("a present for Maya").as_item("shopping", is_ticked=False)])

    assert say(gateway, "forget everything about my daughter").actions == ["memory.remove"]
    assert len(gateway.facts()) == 3
    say(gateway, "yes")

    assert (texts(gateway.facts()), files_holding(gateway.home.root, "Maya")) == (["My son is four"], [])


def test_everything_about_one_daughter_spares_the_other(gateway):
    remember(gateway, "My daughter is called Maya", "My daughter Ines is allergic to peanuts")

    say(gateway, "forget everything about Maya")
    say(gateway, "yes")

    assert texts(gateway.facts()) == ["My daughter Ines is allergic to peanuts"]


def test_a_request_in_other_words_asks_first_and_is_scrubbed(gateway):
    remember(gateway, "Zorblatt is my client")

    assert "Shall I forget" in say(gateway, "please get rid of all that you have saved about Zorblatt").text
    assert texts(gateway.facts()) == ["Zorblatt is my client"]
    say(gateway, "yes")

    assert (gateway.facts(), files_holding(gateway.home.root, "Zorblatt")) == ([], [])


@pytest.mark.parametrize(
    "message", ["forget acme", "borra todo lo que tengas de acme", "acme fired us, forget all about them"]
)
def test_a_name_or_a_pronoun_offers_everything_about_it(gateway, message):
    remember(gateway, "Acme is my client", "Acme wants invoices as PDF", "I like tea")

    say(gateway, message)
    say(gateway, "yes")

    assert [text for text in texts(gateway.facts()) if "fired" not in text] == ["I like tea"]


@pytest.mark.parametrize(
    ("fact", "message"),
    [("Mateo is allergic to peanuts", "forget the peanuts"), ("Dan likes golf", "forget golf, it is raining")],
)
def test_forget_that_may_mean_never_mind_asks_first(gateway, fact, message):
    remember(gateway, fact)

    assert "Shall I forget" in say(gateway, message).text
    assert fact in texts(gateway.facts())


def test_a_guess_is_not_offered_beside_the_fact_that_was_named(gateway):
    remember(gateway, "I'm a fan of the Lakers", "I like tea")

    say(gateway, "remove my preference for the lakers")
    say(gateway, "yes")

    assert texts(gateway.facts()) == ["I like tea"]


@pytest.mark.parametrize(
    ("fact", "request_"),
    [
        ("Vanesa es mi ex", "no quiero que quede nada de vanesa, bórralo todo"),
        ("mi psicóloga se llama Ana", "no guardes nada de mi psicóloga"),
        ("the wifi password is tulip88", "del the wifi password"),
    ],
)
def test_the_fact_that_is_named_is_offered_and_not_the_last_one(gateway, fact, request_):
    for text in (fact, "mi coche es un Seat", request_, "yes"):
        say(gateway, text)

    assert texts(gateway.facts()) == ["mi coche es un Seat"]


@pytest.mark.parametrize("text", ["no guardes nada de esto", "no guardes nada de mi jefe: cobra 9000"])
def test_asking_to_keep_nothing_of_what_is_being_said_is_off_the_record(gateway, text):
    assert say(gateway, text).is_off_record


@pytest.mark.parametrize("text", ["actually dont remember that", "no, quita eso"])
def test_what_was_just_saved_is_taken_back(gateway, text):
    say(gateway, "tengo un gato")

    assert (say(gateway, text).actions, gateway.facts()) == (["undo"], [])


@pytest.mark.parametrize("opening", ["", "wrong, "])
def test_a_request_to_forget_is_never_a_correction(gateway, opening):
    say(gateway, "my sister is Quilla")
    say(gateway, f"{opening}forget that my sister is Quilla")
    say(gateway, "yes")

    assert files_holding(gateway.home.root, "Quilla") == []


def test_a_follow_up_does_not_reach_into_another_space(gateway):
    say(gateway, "my desk is 41", space="work")
    say(gateway, "forget that", space="home")

    assert texts(gateway.facts()) == ["my desk is 41"]
