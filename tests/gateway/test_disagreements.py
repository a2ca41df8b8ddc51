"""Members' disagreements are noticed, also between a personal and a shared fact, and are settled in plain words."""

from datetime import timedelta

import pytest

from gateway.nlp.comparing.disagreements import may_disagree
from gateway.nlp.messages.verdicts import choice_in, verdict_in
from layers.fact import Fact, now
from tests.support import say, texts

HOME = "household"
TUESDAY, FRIDAY = (f"the bins go out on {day}" for day in ("Tuesday", "Friday"))
OPTIONS = {"older": Fact(TUESDAY, person="Ana María"), "newer": Fact(FRIDAY)}


@pytest.mark.parametrize(
    ("text", "keep"),
    [
        ("Ana is right", "older"),
        ("sorry, Ana María's right about the bins", "older"),
        ("tiene razon ana", "older"),
        ("my bad, it's tuesday", "older"),
        ("me he equivocado", "older"),
        ("Ana is wrong, I'm right", "newer"),
        ("Ana isn't right", None),
        ("Ana is right, it's Friday", None),
        ("Ana is right, the bins don't go out on Tuesday", None),
        ("Ana is right, we should sell the car", None),
        ("Tom is right", None),
    ],
)
def test_a_verdict_sides_with_one_fact_or_none(text, keep):
    side = verdict_in(text, OPTIONS)
    assert (side and side.keep) == keep


def test_a_denial_does_not_choose_the_member_that_it_names():
    assert choice_in("Ana is right", OPTIONS) == "older"
    assert choice_in("Ana isn't right", OPTIONS) is None


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("el taller esta en calle mayor 12", "el taller esta en calle goya 40", True),
        ("el taller esta en calle mayor 12", "el dentista esta en calle goya 40", False),
        ("Mia has no allergies", "Mia is allergic to kiwi", True),
        ("Leo is allergic to peanuts", "Leo can eat peanuts", True),
        ("Leo is allergic to peanuts", "Leo can't eat peanuts", False),
        ("Leo is not allergic to nuts", "Leo is allergic to eggs", False),
        ("Mia has no allergies", "Leo is allergic to kiwi", False),
    ],
)
def test_addresses_and_allergies_that_disagree(models, one, other, expected):
    assert may_disagree(one, other, models.loaded) == expected


def test_a_writer_who_was_not_asked_can_settle_a_conflict(family):
    family.ana.save(TUESDAY, HOME)
    family.luis.save(FRIDAY, HOME)

    family.marta.say("Luis is right, the bins go out on Friday")
    family.ana.say("my mistake")
    assert "Who is right" in family.owner.say("Luis is right")["reply"]
    assert {*family.ana.texts(HOME)} == {TUESDAY, FRIDAY}

    family.ana.say("Luis is right, the bins go out on Friday")
    assert family.ana.texts() == [FRIDAY]


def test_two_times_for_one_event_are_a_conflict_that_an_answer_in_any_space_settles(family):
    family.ana.say("the school play is on 14 March at 5pm", HOME)
    assert "Who is right" in family.luis.say("the school play is on 14 March at 6pm", HOME)["reply"]

    family.luis.say("Ana")
    assert [each["by"] for each in family.marta.get("agenda", days=366)["events"]] == ["Ana"]


def test_a_personal_update_of_a_shared_fact_answers_its_author_and_is_shared_on_a_yes(family):
    say(family.ana.gateway, "I live in Madrid", space=HOME, at=now() - timedelta(days=1))
    assert "Should I share it" in say(family.ana.gateway, "I moved to Porto", thread="other").text
    assert texts(say(family.ana.gateway, "where do I live?").used) == ["I moved to Porto"]
    assert family.luis.texts(HOME) == ["Ana lives in Madrid"]

    say(family.ana.gateway, "yes", thread="other")
    assert family.luis.texts(HOME) == ["Ana moved to Porto"]


def test_a_personal_fact_that_disagrees_with_another_members_is_given_beside_it(family):
    family.ana.say("Leo is allergic to nuts, everyone can know that")
    assert "share it" not in family.luis.say("keep this private: Leo is not allergic to nuts")["reply"]
    family.owner.say("Leo is not allergic to nuts")

    assert len(family.owner.say("is Leo allergic to nuts?")["used"]) == 2
    assert len(family.ana.say("is Leo allergic to nuts?")["used"]) == 1


def test_a_first_name_and_the_whole_name_are_one_member(family):
    family.ana.http.patch("/api/me", json={"name": "Ana María"})
    family.luis.save("Ana is allergic to cats", HOME)

    assert "Who is right" in family.ana.say("I'm not allergic to cats", HOME)["reply"]


def test_a_remark_before_the_answer_does_not_hide_it(family):
    family.ana.save(TUESDAY, HOME)
    family.luis.say(FRIDAY, HOME)

    family.luis.say("checked the leaflet, ana was right")
    assert family.marta.texts() == [TUESDAY]
