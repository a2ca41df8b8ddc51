"""The API, through the Flask app."""

import re

import pytest

from channels.web import create_app
from channels.wiring import Channels
from tests.internals import internals
from tests.server import TOKEN
from tests.support import SMS_SETTINGS, files_holding, say, texts


@pytest.fixture
def gateway(open_gateway):
    return open_gateway(**SMS_SETTINGS)


@pytest.fixture
def app(gateway):
    return create_app(Channels(gateway), [TOKEN])


@pytest.fixture
def stranger(app):
    return app.test_client()


@pytest.fixture
def owner(app):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


def test_every_route_refuses_a_stranger(app, stranger):
    exempt = ("static", "pages.login", "pages.join", "api.members.join", "feed.content")  # most have keys of their own
    closed = [rule for rule in app.url_map.iter_rules() if rule.endpoint not in exempt]
    assert stranger.get("/calendar.ics").status_code == 404
    assert len(closed) > 10
    for rule in closed:
        for method in rule.methods:
            response = stranger.open(re.sub("<.*>", "memory", rule.rule), method=method, json={"text": "I drive a Kia"})
            assert response.status_code in (401, 403) or response.location == "/login", (rule, method)


def test_a_login_needs_the_csrf_token_to_write(stranger):
    assert stranger.post("/login", data={"token": TOKEN}).location == "/"
    csrf = {"X-CSRF-Token": re.search(r'id="csrf" value="(.+?)"', stranger.get("/").text)[1]}
    body = {"text": "I drive a Kia"}

    assert stranger.post("/api/facts", json=body).status_code == 403
    assert stranger.post("/api/facts", json=body, headers=csrf | {"Origin": "https://other.example"}).status_code == 403
    assert stranger.post("/api/facts", json=body, headers=csrf).status_code == 200
    stranger.post("/logout", headers=csrf)
    assert stranger.get("/api/facts").status_code == 401


@pytest.mark.parametrize(
    ("host", "status"), [("rebound.example", 400), ("gw.example.com", 200), ("127.0.0.1:8765", 200), ("[::1]:1", 200)]
)
def test_only_known_host_names_are_served(owner, host, status):
    assert owner.get("/api/health", headers={"Host": host}).status_code == status


def test_a_fact_is_saved_replaced_recalled_and_deleted(owner):
    first = owner.post(
        "/api/facts", json={"text": "I live in Leeds", "tags": ["Home"], "said_at": "2025-01-02T03:04:05+01:00"}
    ).json
    second = owner.post("/api/facts", json={"text": "I moved to Porto"}).json
    hit = owner.get("/api/recall?q=did I move to Porto").json["hits"][0]

    assert first["layers"] == {"sqlite": "ok", "markdown": "ok", "supermemory": "off"}
    assert (first["fact"]["said_at"], first["fact"]["tags"], first["fact"]["space"]) == (
        "2025-01-02T02:04:05Z",
        ["home"],
        "personal",
    )
    assert (second["outcome"], texts(second["replaced"])) == ("replaced", ["I live in Leeds"])
    assert (hit["id"], hit["layers"]) == (second["fact"]["id"], ["sqlite", "markdown"])
    assert owner.delete(f"/api/facts/{hit['id']}").json["layers"] == first["layers"]
    assert owner.delete(f"/api/facts/{hit['id']}").status_code == 404
    assert owner.get("/api/facts").json == {"facts": [], "next": None}


def test_paging_skips_nothing_when_a_fact_goes_meanwhile(owner, gateway):
    saved = [gateway.save(f"Crate A{number} holds tools").fact.id for number in range(5)]
    first = owner.get("/api/facts?limit=2").json
    assert [fact["id"] for fact in owner.get(f"/api/facts?cursor={first['next']}").json["facts"]] == saved[2:]

    gateway.forget(saved[1])

    assert {fact["id"] for fact in owner.get(f"/api/facts?cursor={first['next']}").json["facts"]} >= {*saved[2:]}


@pytest.mark.parametrize(
    ("route", "body", "status", "named"),
    [
        ("facts", b"not json", 400, "JSON"),
        ("facts", b"[" * 100_000, 400, "JSON"),
        ("facts", b'{"text": 5}', 400, "text"),
        ("facts", b'{"text": " "}', 400, "empty"),
        ("facts", b'{"text": "a", "said_at": "soon"}', 400, "said_at"),
        ("facts", b'{"text": "a", "said_at": "2999-01-01"}', 400, "past"),
        ("facts", b'{"text": "a", "tags": ["-->"]}', 400, "tag"),
        ("facts", b'{"text": "' + b"a" * 2001 + b'"}', 413, "2,000"),
        ("messages", b" " * (31 << 20), 413, "30 MB"),
        ("facts?limit=1001", None, 400, "1,000"),
        ("facts?cursor=x", None, 400, "cursor"),
        ("recall", None, 400, "q"),
        ("recall?q=a&scope=b", None, 400, "scope"),
        ("nothing", None, 404, "routes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_an_error_that_names_the_cause(owner, route, body, status, named):
    response = owner.open(f"/api/{route}", method="POST" if body else "GET", data=body)

    assert (response.status_code, named in response.json["error"]["message"]) == (status, True)


def test_a_stream_ends_with_the_whole_reply_and_bad_input_keeps_its_status(owner):
    answer = owner.post("/api/messages", json={"text": "I drive a Kia", "stream": True})

    assert answer.text.startswith('event: done\ndata: {"reply": "Saved')
    assert owner.post("/api/messages", json={"text": " ", "stream": True}).status_code == 400


def test_a_reply_shows_what_it_saved_and_used_and_undo_brings_back_what_was_replaced(owner, gateway):
    for words in ("I live in Leeds", "I moved to Porto", "where do I live?"):
        say(gateway, words)
    replies = owner.get("/api/messages").json["messages"][1::2]
    assert [(texts(each["saved"]), texts(each["used"])) for each in replies[1:]] == [
        (["I moved to Porto"], []),
        ([], ["I moved to Porto"]),
    ]
    porto = replies[1]["saved"][0]["id"]

    assert (
        texts(owner.post(f"/api/facts/{porto}/undo").json["restored"]) == texts(gateway.facts()) == ["I live in Leeds"]
    )
    assert owner.post(f"/api/facts/{porto}/undo").status_code == 404
    owner.post(f"/api/facts/{porto}/restore")
    assert texts(gateway.facts()) == ["I moved to Porto"]

    earlier = owner.get("/api/messages", query_string={"before": replies[1]["id"], "limit": 1}).json["messages"]
    assert texts(earlier) == ["I moved to Porto"]


def test_an_edit_keeps_its_history_until_the_fact_is_forgotten(owner, gateway, home):
    fact = gateway.save("My bike is a Kestrel", pinned=True).fact.id
    for words in ("My bike is a Merlin", "My bike is an Osprey"):
        stale = (home / "memory/MEMORY.md").read_bytes()
        fact = owner.patch(f"/api/facts/{fact}", json={"text": words, "tags": ["Wheels"]}).json["fact"]["id"]
    (home / "memory/MEMORY.md").write_bytes(stale)

    story = owner.get("/api/why?q=my bike").json

    assert (story["fact"]["text"], story["fact"]["pinned"], story["fact"]["tags"]) == (words, True, ["wheels"])
    assert texts(story["history"]) == ["My bike is a Merlin", "My bike is a Kestrel"]
    assert (story["layers"]["markdown"], story["file"]) == ("ok", str(home / "memory/MEMORY.md"))
    owner.delete(f"/api/facts/{fact}")
    assert [files_holding(home, word) for word in ("Kestrel", "Merlin", "Osprey")] == [[], [], []]


def test_an_edit_is_checked_like_a_new_fact(owner, gateway, home):
    fact = gateway.save("The shed is blue").fact.id

    assert owner.patch(f"/api/facts/{fact}", json={"text": " "}).status_code == 400
    edited = owner.patch(f"/api/facts/{fact}", json={"text": f"The shed code is 4471, key sk-{'a1' * 20}"}).json

    assert (edited["fact"]["private"], files_holding(home, "a1a1")) == (True, [])


def test_browsing_finds_half_typed_words_and_filters(owner, gateway):
    say(gateway, "Mi hija es alérgica al sésamo", "sms")
    gateway.save("The deploy runs on Fridays", space="shop", tags=["ops"])
    gateway.save("I drink rooibos")

    def found(**query):
        return texts(owner.get("/api/browse", query_string=query).json["facts"])

    assert found(q="SESA") == found(channel="sms") == found(q="daughter's allergy") == ["Mi hija es alérgica al sésamo"]
    assert found(q="dep fri") == found(tag="ops") == found(space="shop") == ["The deploy runs on Fridays"]
    assert found(q="rooib", space="shop") == found(q='"*') == found(retired=True) == []
    page = owner.get("/api/browse?limit=2&offset=2").json
    assert (len(page["facts"]), page["total"], page["spaces"]) == (1, 3, ["personal", "shop"])


def test_an_agents_fact_waits_for_review_until_it_is_accepted(owner, gateway, home):
    fact = gateway.save("The build uses Bazel", by_agent=True).fact
    assert texts(owner.get("/api/review").json["unaccepted"]) == [fact.text]

    owner.patch(f"/api/facts/{fact.id}", json={"accept": True})

    assert owner.get("/api/review").json["unaccepted"] == []
    assert fact.text in (home / "memory/MEMORY.md").read_text()


def test_an_earlier_wording_comes_back_in_its_place_and_as_private_as_the_edit(owner, gateway):
    first = gateway.save("I take sertraline").fact
    edited = owner.patch(f"/api/facts/{first.id}", json={"text": "I take Zoloft", "private": True}).json["fact"]
    assert {fact.id for fact in internals(gateway).store.private()} == {first.id, edited["id"]}

    owner.post(f"/api/facts/{first.id}/restore")
    assert [(fact.text, fact.private) for fact in gateway.facts()] == [(first.text, True)]
    owner.post(f"/api/facts/{first.id}/undo")
    assert gateway.save(first.text).fact.private


def test_a_replaced_fact_that_is_brought_back_waits_for_review(owner, gateway):
    leeds, porto = (gateway.save(text).fact for text in ("I live in Leeds", "I moved to Porto"))

    owner.post(f"/api/facts/{leeds.id}/restore")

    assert [(each.newer.id, each.older.id) for each in gateway.conflicts()] == [(porto.id, leeds.id)]
