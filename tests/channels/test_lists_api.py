"""The routes and the page of lists."""

import pytest
from playwright.sync_api import expect

from channels.wiring import Channels
from tests.channels.test_pages import channels, gateway, phone, tap  # noqa: F401
from tests.support import client_of, texts


@pytest.fixture
def client(gateway):  # noqa: F811
    return client_of(Channels(gateway))


def test_items_are_added_ticked_reworded_and_removed(client):
    added = client.post("/api/lists", json={"name": "Groceries", "items": ["milk", "eggs", "<b>jam</b>"]}).json["added"]
    again = client.post("/api/lists", json={"name": "shopping", "items": ["Milk"]}).json
    assert (again["added"], texts(again["already"])) == ([], ["milk"])

    client.patch(f"/api/items/{added[0]['id']}", json={"done": True})
    client.patch(f"/api/items/{added[1]['id']}", json={"text": "6 eggs"})
    [found] = client.get("/api/lists").json["lists"]
    assert {each["text"]: each["done"] for each in found["items"]} == {
        "milk": True,
        "6 eggs": False,
        "<b>jam</b>": False,
    }

    client.delete(f"/api/items/{added[2]['id']}")
    assert client.post("/api/lists/clear", json={"name": "shopping", "only_done": True}).json["removed"] == [
        added[0]["id"]
    ]
    assert texts(client.get("/api/lists").json["lists"][0]["items"]) == ["6 eggs"]
    assert client.get("/api/lists?space=work").json == {"lists": []}


def test_a_task_has_a_date_that_can_be_moved(client):
    [task] = client.post("/api/lists", json={"name": "tasks", "items": ["pay rent"], "due": "2020-03-05"}).json["added"]
    assert (task["title"], task["due"], task["overdue"]) == ("pay rent", "2020-03-05", True)

    moved = client.patch(f"/api/items/{task['id']}", json={"due": "2031-04-06"}).json["item"]

    assert (moved["title"], moved["due"], moved["overdue"]) == ("pay rent", "2031-04-06", False)
    assert [each["kind"] for each in client.get("/api/facts").json["facts"]] == ["task"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": "../..", "items": ["milk"]}, "cannot name a list"),
        ({"name": "shopping", "items": ["milk", " "]}, "empty"),
        ({"name": "shopping", "items": ["milk"] * 501}, "At most 500"),
        ({"name": "shopping", "items": ["milk"], "due": "Friday"}, "Only a task"),
        ({"name": "tasks", "items": ["pay rent"], "due": "soonish"}, "not a day"),
    ],
)
def test_bad_input_is_refused_whole(client, body, cause):
    assert cause in client.post("/api/lists", json=body).json["error"]["message"]
    assert client.get("/api/lists").json == {"lists": []}


def test_the_page_adds_ticks_and_clears(phone, gateway):  # noqa: F811
    gateway.lists.add("shopping", ["<img src=x>"])
    phone.goto("/lists")

    phone.get_by_label("Add to shopping").fill("milk, eggs")
    phone.keyboard.press("Enter")
    phone.get_by_role("checkbox", name="milk").check()
    expect(phone.locator(".checklist .words")).to_have_text(["<img src=x>", "milk", "eggs"])
    phone.wait_for_load_state("networkidle")
    tap(phone, "Remove eggs")
    expect(phone.locator(".checklist li")).to_have_count(2)
    assert [(each.text, each.done) for each in gateway.lists.read()[0].items] == [
        ("<img src=x>", False),
        ("milk", True),
    ]

    tap(phone, "Clear the list")
    tap(phone, "Remove everything?")
    expect(phone.get_by_role("heading", name="shopping")).to_have_count(0)
