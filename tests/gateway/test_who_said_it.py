"""In a shared space "I" is whoever speaks, a fact shows who said it, and members who disagree get a conflict."""

from dataclasses import replace
from datetime import timedelta

import pytest

from gateway.base.message import Message
from layers.fact import Fact, now
from tests.internals import internals
from tests.support import say, texts

HOME = "household"
TUESDAY, WEDNESDAY, FRIDAY = (f"the bins go out on {day}" for day in ("Tuesday", "Wednesday", "Friday"))


def used(person, question):
    return texts(say(person.gateway, question).used)


def disputes(person):
    return [{each.older.text, each.newer.text} for each in person.gateway.conflicts()]


def test_what_one_member_says_of_themself_never_answers_for_another(family):
    cases = [
        ("I'm allergic to nuts", "what am I allergic to?", "what is Ana allergic to?"),
        ("vegetariana desde 2020", "¿soy vegetariano?", "¿Ana es vegetariana?"),
        ("mi coche es un Seat", "¿qué coche tengo?", "¿qué coche tiene Ana?"),
        ("my dentist is Dr Paz", "who's my dentist?", "who is Ana's dentist?"),
        ("mum lives in Lugo", "where does my mum live?", "where does Ana's mum live?"),
        ("Pepe owes me 50", "who owes me money?", "how much does Pepe owe Ana?"),
    ]
    ids = [family.ana.save(fact, HOME)["id"] for fact, _, _ in cases]

    for fact_id, (_, of_self, of_ana) in zip(ids, cases, strict=True):
        assert used(family.luis, of_self) == [], of_self
        assert [fact.id for fact in say(family.luis.gateway, of_ana).used] == [fact_id], of_ana
    assert used(family.ana, "what am I allergic to?") == used(family.ana, "what is Ana allergic to?") == [cases[0][0]]
    assert used(family.luis, "what do you know about me?") == []


def test_what_others_say_about_a_member_answers_their_own_questions(family):
    for text in ("Ana's shoe size is 38", "Ana me debe 20 euros", "Leo is allergic to eggs"):
        family.luis.save(text, HOME)
    family.ana.save("my son is called Leo")

    assert say(family.ana.gateway, "what's my shoe size?").text.endswith('Luis said: "Ana\'s shoe size is 38".')
    assert used(family.ana, "¿cuánto debo?") == ["Ana le debe a Luis 20 euros"]
    assert used(family.ana, "what is my son allergic to?") == ["Leo is allergic to eggs"]
    assert used(family.marta, "what's my shoe size?") == []


def test_a_relative_who_is_named_is_the_same_person_for_every_member(family):
    family.ana.save("my son Leo is allergic to nuts", HOME)
    family.ana.save("mi hermana Eva vive en Oporto", HOME)

    assert used(family.luis, "what is leo allergic to?") == ["Ana's son Leo is allergic to nuts"]
    assert used(family.luis, "¿dónde vive Eva?") == ["La hermana de Ana, Eva, vive en Oporto"]
    assert used(family.luis, "¿dónde vive mi hermana?") == []


def test_replies_context_and_prompts_say_who_said_a_fact(family):
    fact = family.ana.save("the boiler is serviced in September", HOME)["text"]
    family.luis.save("the boiler is in the garage", HOME)
    marta, core = family.marta.gateway, internals(family.marta.gateway)

    assert say(marta, "what did Ana say about the boiler?").text == f'Ana said: "{fact}".'
    assert say(marta, "¿quién lo dijo?").text == f'Ana dijo: "{fact}".'
    assert f'"{fact}" (said by Ana)' in say(marta, "what do you know about the boiler?").text
    assert f"{fact} (said by Ana, not by the owner;" in marta.context().text
    assert f"{fact} (said by" not in family.ana.gateway.context().text
    prompt = core.prompt_builder.brief(Message("web", "hi", space=HOME), "hi", marta.facts(), notes=[]).text
    assert '{"owner": "Marta"}' in prompt and '"by": "another member, Ana"' in prompt
    assert f"{fact} (said by another member, Ana)" in prompt


def test_each_member_has_their_own_i(family):
    for ana, luis in [("my car is a Seat", "my car is a Ford"), ("vivo en Vigo",) * 2, ("allergic to nuts",) * 2]:
        family.ana.save(ana, HOME)
        family.luis.save(luis, HOME)

    assert (len(family.marta.texts()), disputes(family.marta)) == (6, [])


def test_agreeing_is_a_duplicate_and_a_member_may_update_their_own_fact(family):
    family.ana.save(TUESDAY, HOME)
    assert family.luis.gateway.save(TUESDAY, space=HOME, pinned=True).outcome == "duplicate"
    assert family.luis.gateway.save(TUESDAY).outcome == "saved"
    assert family.ana.gateway.save(FRIDAY).outcome == "saved"
    assert [(fact.text, fact.pinned) for fact in family.marta.gateway.facts()] == [(TUESDAY, False)]

    family.ana.save(WEDNESDAY, HOME)

    assert (family.marta.texts(), disputes(family.marta)) == ([WEDNESDAY], [])


@pytest.mark.parametrize("is_late", [False, True])
def test_members_who_disagree_get_a_conflict_whoever_spoke_first(family, is_late):
    family.luis.save("Ana works at Acme", HOME)

    internals(family.ana.gateway).saver.save(Fact("I work at Beta", space=HOME, said_at=now() - timedelta(is_late)))

    assert disputes(family.marta) == [{"Ana works at Acme", "Ana works at Beta"}]
    assert {*used(family.ana, "where do I work?")} == {"Ana works at Acme", "I work at Beta"}


def test_two_tools_for_one_purpose_are_a_conflict_and_two_purchases_are_not(family):
    tools = ("We use PostgreSQL for the database", "We use MySQL for the database")
    for ana, luis in [tools, ("We have cake for the party", "We have balloons for the party")]:
        family.ana.save(ana, HOME)
        family.luis.save(luis, HOME)

    assert (len(family.marta.texts()), disputes(family.marta)) == (4, [{*tools}])


@pytest.mark.parametrize(
    ("anas", "luiss", "count"),
    [
        ("We deploy on Tuesdays", "We deploy on Thursdays", 1),
        ("Grandma lives in Leeds", "Grandma lives in York", 1),
        ("Papá toma la pastilla por la mañana", "Papá toma la pastilla por la noche", 1),
        ("My mum lives in Leeds", "My mum lives in York", 0),
        ("Leo has piano on Tuesdays", "Leo has football on Thursdays", 0),
    ],
)
def test_two_times_for_one_thing_and_two_claims_about_one_relative_are_conflicts(family, anas, luiss, count):
    family.ana.save(anas, HOME)
    family.luis.save(luiss, HOME)

    assert (len(family.marta.texts()), len(disputes(family.marta))) == (2, count)


def test_a_writer_is_asked_who_is_right_and_a_reader_is_not(family):
    family.ana.save(TUESDAY, HOME)
    luis, marta = family.luis.gateway, family.marta.gateway

    reply = say(luis, WEDNESDAY, space=HOME).text
    assert f'Ana said: "{TUESDAY}"' in reply and "Who is right: Ana or you?" in reply
    reply = say(marta, "when do the bins go out?").text
    assert f'Ana said: "{TUESDAY}"' in reply and f'Luis said: "{WEDNESDAY}"' in reply and "?" not in reply
    say(marta, "Ana")
    assert "Who is right" in say(luis, "yes", space=HOME).text
    assert disputes(family.marta) == [{TUESDAY, WEDNESDAY}]

    for answer, kept in [("Ana is right", TUESDAY), ("mine", WEDNESDAY), ("tuesday", TUESDAY)]:
        say(luis, "when do the bins go out?")
        say(luis, answer)
        assert family.marta.texts() == [kept]
        say(luis, "undo")
        assert disputes(family.marta) == [{TUESDAY, WEDNESDAY}]
    say(luis, "when do the bins go out?")
    say(luis, "los dos")
    assert (len(family.marta.texts()), disputes(family.marta)) == (2, [])


def test_a_third_members_conflict_outlasts_a_change_and_a_settlement(family):
    for person, hour in [(family.ana, 5), (family.luis, 6), (family.owner, 7), (family.luis, 8)]:
        person.save(f"Leo's piano lesson is at {hour}pm", HOME)
    assert len(used(family.marta, "when is Leo's piano lesson?")) == 3

    for left in (2, 1):
        family.ana.gateway.settle(family.ana.gateway.conflicts()[0].newer.id, keep="newer")
        assert (len(family.marta.texts()), len(disputes(family.marta))) == (left, left - 1)


def test_a_correction_stays_in_the_space_of_the_fact_that_it_corrects(family):
    family.ana.save(TUESDAY, HOME)
    family.ana.save("I'm allergic to nuts", HOME)

    def corrects(person, correction, question="when do the bins go out?"):
        say(person.gateway, question)
        return say(person.gateway, correction).text

    assert "only read household" in corrects(family.marta, "no, it's on Monday")
    assert "Luis" in corrects(family.ana, "no, it's on Friday")  # who can see it
    assert "Who is right" in corrects(family.luis, "no, it's on Wednesday")
    corrects(family.luis, "no, I'm allergic to cats", "what is Ana allergic to?")

    assert {*family.marta.texts()} == {FRIDAY, WEDNESDAY, "Ana is allergic to nuts"}
    assert disputes(family.marta) == [{FRIDAY, WEDNESDAY}]


def test_a_future_fact_is_applied_only_in_its_authors_home(family):
    family.luis.save("Ana works at Acme", HOME)
    core = internals(family.ana.gateway)
    plan = core.saver.save(Fact("from next March I work at Beta", space=HOME)).fact
    assert plan.starts_at and not disputes(family.marta)
    core.store.commit([replace(plan, starts_at=now())])

    for person in (family.marta, family.luis, family.ana):
        person.gateway.pull()
        internals(person.gateway).saver.expire()

    assert disputes(family.marta) == [{"Ana works at Acme", "from next March Ana works at Beta"}]


def test_a_fact_saved_with_no_model_does_not_replace_anothers_when_it_is_checked(family):
    family.ana.save(TUESDAY, HOME)
    core = internals(family.luis.gateway)
    core.saver.commit([Fact(WEDNESDAY, space=HOME, unchecked=True)])
    core.indexer.catch_up(most=50)

    core.saver.recheck(10)

    assert disputes(family.marta) == [{TUESDAY, WEDNESDAY}]
