"""Which fact answers a question, and when none does."""

import pytest

from gateway.models.loaded import NO_MODELS
from gateway.nlp.answering import choosing
from gateway.nlp.answering.choosing import choose
from gateway.nlp.reading import read
from gateway.search import candidates
from layers.fact import Fact
from tests.internals import internals
from tests.support import say, texts


@pytest.fixture
def nlp(models):
    return models.loaded


def chosen(question, facts, nlp):
    return texts(choose(question, {Fact(text): read(text, nlp) for text in facts}, nlp))


@pytest.mark.parametrize(
    ("question", "answer", "others"),
    [
        ("dónde vive pablo", "Pablo vive en Cuenca", []),
        ("cuál es la patente", "la patente del auto es AF 482 KD", []),
        ("where is sofias party", "birthday party for sofia sat 2-4 at the trampoline park", []),
        ("cómo paga eusebio", "Eusebio paga por transferencia", []),
        ("a cuánto le cobro la hora a nexo", "mi tarifa: a Nexo le cobro 42", ["mi tarifa es 50 la hora"]),
        ("what do i charge pemberly", "for Pemberly Books i do 380", ["my day rate is 450"]),
        ("who takes care of my teeth", "My dentist is Dr. Abara", ["Our plumber is Stan", "My boss is Kit"]),
        ("¿qué antibiótico no puedo tomar?", "I'm allergic to penicillin", ["I take insulin"]),
        ("what can't my girl eat", "Maya is allergic to kiwi", ["My daughter is called Maya", "I'm allergic to soy"]),
        ("que toma el nene", "Mi hijo toma montelukast", ["Mi hija toma hierro", "Tomo losartán"]),
    ],
)
def test_the_answer_is_chosen(nlp, question, answer, others):
    assert chosen(question, [*others, answer], nlp) == [answer]


@pytest.mark.parametrize(
    ("question", "facts"),
    [
        ("what is nora allergic to", ["I'm allergic to sulfa drugs"]),
        ("a que es alergico maximiliano", ["Soy alérgica a las sulfas"]),
        ("what am I allergic to?", ["Leo is allergic to peanuts", "my son is allergic to eggs"]),
        ("¿a qué soy alérgica?", ["Sara es alérgica a las nueces"]),
        ("what is my son Max allergic to?", ["My son Leo is allergic to peanuts"]),
        ("what is Max allergic to?", ["My son is Leo", "My son is allergic to peanuts"]),
        ("what is Leo allergic to?", ["Leo's teacher is allergic to peanuts"]),
        ("what is Leo's teacher allergic to?", ["Leo is allergic to peanuts"]),
        ("what does my wife take?", ["My wife's mother takes warfarin", "I take sertraline"]),
        ("¿qué toma la madre de mi mujer?", ["Mi mujer toma levotiroxina"]),
        ("que medicina toma mi papa", ["Mi mamá toma metformina", "Tomo omeprazol"]),
        ("what's Ana's phone PIN?", ["my phone PIN is 4410"]),
        ("que numero calzo yo", ["my kids are Nico and Luna", "luna calza del 11"]),
        ("donde nacio javiera", ["Nací en Talca", "Javiera es vegana"]),
        ("how much does brightside owe me", ["the mortgage is $1,860 a month"]),
        ("what's the weather in Lisbon", ["My sister lives in Lisbon", "We're going to Lisbon in May"]),
        ("what type of pet do you have", ["I have a corn snake named Linguine"]),
        ("how do i make lasagna", ["My favorite food is lasagna"]),
    ],
)
def test_no_answer_is_better_than_one_about_someone_or_something_else(nlp, question, facts):
    assert chosen(question, facts, nlp) == []


def test_with_no_models_words_and_names_choose():
    facts = ["My daughter is called Maya", "Maya is allergic to kiwi", "My brother lives in Leeds", "I drive a Golf"]

    assert chosen("what is my daughter allergic to?", facts, NO_MODELS) == ["Maya is allergic to kiwi"]
    assert chosen("what do I drive?", facts, NO_MODELS) == ["I drive a Golf"]
    assert chosen("where does my sister live?", facts, NO_MODELS) == []


def test_an_introduction_in_spanish_answers_each_question(gateway):
    say(gateway, "me llamo Lucía, trabajo de arquitecta y tengo dos gatos")

    for question, word in [
        ("¿A qué me dedico?", "arquitecta"),
        ("¿Cuál es mi nombre?", "Lucía"),
        ("¿Tengo mascotas?", "gatos"),
    ]:
        [used] = texts(say(gateway, question).used)
        assert word in used


def test_an_exception_answers_for_its_own_case_only(gateway):
    gateway.save("the mortgage is $1,860 a month")
    say(gateway, "my rate is $85/hr but for Brightside i do 70")

    assert "70" in say(gateway, "how much do i charge brightside").used[0].text
    assert "85" in say(gateway, "what's my hourly rate?").used[0].text
    assert "1,860" not in say(gateway, "how much does brightside owe me").text


def test_archived_small_talk_and_requests_answer_nothing(gateway):
    for text in ("much obliged", "not that one", "i wanna know who is your boss"):
        say(gateway, text)

    for question in ("can you tell me how much cash i have", "what's my pay for this week", "who is my boss?"):
        assert say(gateway, question).used == []


def test_a_fact_that_the_search_misses_is_found_by_its_attribute(gateway, monkeypatch):
    for text in ("Soy fontanera", "Dedico los domingos a leer", "Mi abuela me dedicó un libro"):
        gateway.save(text)
    monkeypatch.setattr(candidates, "CANDIDATES", 2)
    core, question = internals(gateway), "a que me dedico"
    search = candidates.CandidateSearch(core.search, core.readings, core.models)

    assert "Soy fontanera" not in [hit.text for hit in core.search.recall(question, None, 2, "facts", least=-1).hits]
    assert "Soy fontanera" in texts(search.find(question, None).known)


def test_the_models_read_only_a_few_of_many_facts(nlp, monkeypatch):
    reading, matched = read("Client 1 pays by cheque", nlp), set()
    known = {Fact(f"Client {number} pays by cheque"): reading for number in range(500)}
    match = nlp.matcher.match
    monkeypatch.setattr(choosing, "MOST_COMPARED", 10)
    monkeypatch.setattr(nlp.matcher, "match", lambda question, fact: matched.add(fact) or match(question, fact))

    assert texts(choose("how does client 437 pay?", known, nlp)) == ["Client 437 pays by cheque"]
    assert len(matched) <= 10
