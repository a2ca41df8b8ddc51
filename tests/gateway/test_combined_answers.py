"""Answers that lead with a value, list everything, or combine several facts."""

import pytest

from gateway.base.translator import Translator
from gateway.chat.questions import MOST_QUOTED
from gateway.nlp.combining.amounts import amounts_in, totals
from gateway.nlp.combining.parts import alternatives
from tests.support import say, texts


def ask(gateway, facts, question):
    for fact in facts.split(" / "):
        gateway.save(fact)
    return say(gateway, question)


@pytest.mark.parametrize(
    ("written", "total"),
    [
        (["$2,400", "1.5k", "two hundred bucks"], ["$4,100"]),
        (["2.400,50 €", "2 mil"], ["€4.400,50"]),
        (["£40", "€100", "25 quid"], ["£65", "€100"]),
        (["£40", "€100", "7"], ["£40", "€100", "7"]),
        (["18 a month", "12/mo", "139 a year"], ["30 a month", "139 a year"]),
        (["invoice #1042 for 350, due on March 3 at 4:30", "15% of 200", "call 555-0133"], ["550"]),
    ],
)
def test_amounts_are_added_only_to_their_like(written, total):
    amounts = [amount for each in written for amount in amounts_in(each)]
    assert [each.worded(Translator("en")) for each in totals(amounts)] == total


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("where do Ana and Luis live?", ["where do Ana live", "where do Luis live"]),
        ("who's my dentist, gp and physio", ["who's my dentist", "who's my gp", "who's my physio"]),
        ("is it tea, or coffee", []),
    ],
)
def test_a_question_about_several_things_is_asked_of_each(question, parts):
    assert alternatives(question) == parts


DEBTS = "Acme owes me 2400 / Brightside owes me 900 / I owe Marlene 90 / Kev owes Shaz 75"
ALLERGIES = "my son is Mateo / Mateo is allergic to peanuts / Mateo is also allergic to eggs / I'm allergic to latex"
BILLS = "rent is 1200 a month / the gym is 40 a month / Netflix is 18 a month"


@pytest.mark.parametrize(
    ("facts", "answers"),
    [
        (
            DEBTS,
            {
                "how much am i owed in total": "3300 in total.",
                "who owes me money": "Acme (2400) and Brightside (900).",
                "who owes me the most": "Acme (2400).",
                "cuánto debo en total": "90 en total.",
                "does marlene owe me anything": 'You told me: "I owe Marlene 90".',
                "how much does bob owe me": "I don't know",
            },
        ),
        (
            f"{DEBTS} / Brightside paid / Acme paid 1000",
            {"does brightside still owe me": "No, that is paid.", "how much does acme owe me": "1400 still to pay."},
        ),
        (
            "Cedar owes me 940 for the hedges / Cedar also owes me 310 for the turf / Cedar paid for the turf",
            {"what does cedar owe for the hedges": 'You told me: "Cedar owes me 940 for the hedges".'},
        ),
        (
            "tengo 36 años / mi hermano Lautaro me lleva 6 años",
            {"cuántos años tiene lautaro": "42."},
        ),
        (
            ALLERGIES,
            {
                "what am i allergic to": "Latex.",
                "is Mateo allergic to peanuts?": "Yes.",
                "can Mateo eat peanuts?": "No.",
            },
        ),
        (
            BILLS,
            {
                "what do the gym and netflix add up to": "58 a month in total.",
                "how much is the gym per year": "480 a year.",
                "what do the gym, netflix and spotify add up to": "58 a month, counting only",
            },
        ),
        (
            "mi hija Vega tiene 6 años / mi hijo Bruno tiene 11 años / los hijos de Pilar son Jon y Ane",
            {
                "¿cuántos hijos tengo?": "2, que yo sepa: Vega y Bruno.",
                "¿qué edad tienen mis hijos?": "Vega (6) y Bruno (11).",
                "¿cuántos años le saca Bruno a Vega?": "5 años.",
            },
        ),
        (
            "Sofia was born on 20 March 2018 / my dad was born in 1958 / we got married on 12 June 2010",
            {
                "how old is sofia": "7.",
                "how old is my dad": "67 or 68.",
                "how long have we been married": "15 years and 9 months.",
            },
        ),
        (
            "Mum's birthday is 2 April",
            {
                "how many days until mum's birthday": "19 days, on Thursday 2 April 2026.",
                "how many days until the wedding": "I don't know",
            },
        ),
    ],
)
def test_the_answer_comes_first(clock, open_gateway, facts, answers):
    gateway = open_gateway(timezone="America/Los_Angeles")
    ask(gateway, facts, "hello")
    assert {asked: say(gateway, asked).text[: len(lead)] for asked, lead in answers.items()} == answers


def test_every_allergy_is_given_and_nothing_is_called_safe(gateway):
    his = {"Mateo is allergic to peanuts", "Mateo is also allergic to eggs"}
    assert {*texts(ask(gateway, ALLERGIES, "what is my son allergic to?").used)} == his
    reply = say(gateway, "can Mateo eat cashews?")
    assert not reply.text.startswith(("Yes", "No."))
    assert {*texts(reply.used)} in (his, set())


def test_a_debt_is_never_quoted_without_its_payment(gateway):
    facts = ["Dex owes me 400", "Dex paid me 150 of it"]
    assert texts(ask(gateway, " / ".join(facts), "what does dex owe").used) == facts


def test_someone_who_was_dropped_is_not_listed(gateway):
    facts = "my clients are Acme, Brightside and Luna Cafe / Acme is no longer a client"
    lead = ask(gateway, facts, "who are my clients?").text.partition("You told me")[0]
    assert "Acme" not in lead and "Brightside" in lead


def test_a_child_is_not_taken_for_the_one_listed_beside_her(gateway):
    facts = "my kids are Nico (9) and Luna (5) / nico wears size 4 shoes / luna wears size 11 shoes"
    assert texts(ask(gateway, facts, "what size shoe is luna").used) == ["luna wears size 11 shoes"]


def test_a_chain_gives_the_answer_and_then_its_links(gateway):
    chain = ["Tom's birthday is May 3", "Nadia's husband is Tom", "my sister is Nadia"]
    others = ["my husband is Dan", "Dan's birthday is June 9"]
    assert texts(ask(gateway, " / ".join(chain + others), "when is my sister's husband's birthday?").used) == chain


def test_two_questions_get_two_answers_and_a_follow_up_gets_one(gateway):
    facts = ["Pablo lives in Cuenca", "Pablo works at Renfe", "Ana lives in Porto"]
    assert texts(ask(gateway, " / ".join(facts), "where does Pablo live and where does he work").used) == facts[:2]
    say(gateway, "where does Pablo live?")
    assert texts(say(gateway, "and Ana?").used) == facts[2:]


def test_a_long_answer_counts_every_fact_and_says_that_it_quotes_only_some(gateway):
    names = "Abe Bea Cal Dov Eli Fay Gus Hal Ida Jon Kim Lou Max Ned".split()
    debts = " / ".join(f"{name} owes me {10 + number}" for number, name in enumerate(names))
    reply = ask(gateway, debts, "how much am I owed in total?")
    assert reply.text.startswith("231 in total.")
    assert reply.text.endswith(f"the other {len(names) - MOST_QUOTED}.")
    assert len(reply.used) == len(names)


def test_forgetting_a_fact_removes_the_lead_that_repeated_it(gateway):
    reply = ask(gateway, "my accountant is Beatrix", "who is my accountant?")
    assert reply.text.startswith("Beatrix.")
    gateway.forget(reply.used[0].id)
    assert not any(b"Beatrix" in path.read_bytes() for path in gateway.home.memory.parent.rglob("*") if path.is_file())
