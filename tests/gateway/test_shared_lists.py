"""Lists in a shared space, in a conversation and over the API."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def family(family):
    family.ana.say("add milk and eggs to the household list")
    return family


def items(person, space="household"):
    return [item for each in person.gateway.lists.read(space=space) for item in each.items]


def left(person, space="household"):
    return sorted(each.text for each in items(person, space) if not each.done)


def test_members_read_add_to_and_tick_a_list_with_no_space_named(family):
    assert family.luis.say("what's on the shopping list?")["reply"] == "On your shopping list (household): milk, eggs."
    assert "Olga, Ana and Marta can see it" in family.luis.say("add bread to the shopping list")["reply"]
    family.owner.say("got the milk")
    family.luis.say("take the eggs off the list")

    assert left(family.marta) == ["bread"]
    assert {each.text: each.by for each in items(family.marta)} == {"milk": "Ana", "bread": "Luis"}


@pytest.mark.parametrize(
    "message",
    [
        "add a ring to my shopping list",
        "I need to buy a ring",
        "buy a ring for Ana",
        "add a ring to the shopping list, don't tell Ana",
    ],
)
def test_what_is_the_members_own_starts_a_personal_list_which_then_comes_first(family, message):
    family.luis.say(message)

    assert "ring" in family.luis.say("what's on the shopping list?")["reply"]
    assert left(family.ana) == ["eggs", "milk"]


def test_a_personal_list_comes_before_a_shared_one_of_the_same_name(family):
    family.luis.gateway.lists.add("shopping", ["milk"])
    family.luis.say("add razors to the shopping list")
    family.luis.say("got the milk")
    family.luis.say("añade pan a nuestra lista de la compra")

    assert (left(family.luis, "personal"), left(family.ana)) == (["razors"], ["eggs", "milk", "pan"])


def test_a_whole_list_is_shared_and_its_author_withdraws_only_their_items(family):
    family.ana.gateway.lists.add("camping", ["tent", "stove"])
    family.ana.say("share my camping list with the family")
    family.luis.say("add rope to the camping list")

    assert family.luis.say("who can see the camping list?")["reply"].startswith(
        "Olga, Ana and Marta can see your camping"
    )
    assert left(family.marta) == ["eggs", "milk", "rope", "stove", "tent"]
    family.ana.say("deja de compartir la lista de camping")
    assert (left(family.marta), left(family.ana, "personal")) == (["eggs", "milk", "rope"], ["stove", "tent"])


def test_a_task_is_shared_only_if_its_list_is_named(family):
    family.ana.say("add call the landlord to our to-do list")
    family.luis.say("I need to call my lawyer")

    assert left(family.ana) == ["call the landlord", "eggs", "milk"]


def test_undo_leaves_what_another_member_has_changed_since(family):
    family.luis.say("got the milk")

    assert "Luis has changed some of that since" in family.ana.say("undo")["reply"]
    assert [(each.text, each.done) for each in items(family.marta)] == [("milk", True)]


def test_two_members_who_add_one_item_at_once_get_one(family):
    things = [f"spice {letter}" for letter in "bcdfg"]
    with ThreadPoolExecutor() as pool:
        [
            *pool.map(
                lambda who: [who.gateway.lists.add("shopping", [t], space="household") for t in things],
                [family.ana, family.luis],
            )
        ]

    assert left(family.marta) == ["eggs", "milk", *things]


def test_a_reader_changes_nothing_and_loses_nothing(family):
    for message in ("got the milk", "clear the shopping list", "add rice to the household list"):
        assert "You can only read household" in family.marta.say(message)["reply"]

    assert (left(family.ana), left(family.marta, "personal")) == (["eggs", "milk"], ["rice"])


@pytest.mark.parametrize(("method", "body"), [("DELETE", None), ("PATCH", {"done": True}), ("PATCH", {"done": False})])
def test_the_routes_refuse_a_reader_as_for_an_unknown_id(family, method, body):
    ids = items(family.marta)[0].id, "nosuchitem"
    refused, unknown = (family.marta.http.open(f"/api/items/{each}", method=method, json=body) for each in ids)

    assert (refused.status_code, refused.json) == (404, unknown.json)
    assert "No item or task" in refused.text
