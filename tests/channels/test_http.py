"""The API, the login and the SMS webhook, through the Flask app."""

import re
from xml.etree import ElementTree

import pytest

from channels.email import MailChannel
from channels.sms import SmsSender, webhook
from channels.web import create_app
from channels.web.access import login_key
from tests.support import PUBLIC_URL, SMS_SETTINGS, TOKEN, eventually, signed_sms, texts


@pytest.fixture
def gateway(open_gateway):
    return open_gateway(**SMS_SETTINGS)


@pytest.fixture
def app(gateway):
    return create_app(gateway, MailChannel(gateway), [TOKEN])


@pytest.fixture
def stranger(app):
    return app.test_client()


@pytest.fixture
def owner(app):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


def test_every_route_refuses_a_stranger(app, stranger):
    closed = [rule for rule in app.url_map.iter_rules() if rule.endpoint not in ("static", "pages.login")]
    assert len(closed) > 10
    for rule in closed:
        for method in rule.methods:
            response = stranger.open(re.sub("<.*>", "x", rule.rule), method=method, json={"text": "I drive a Kia"})
            if (rule.rule, method) != ("/sms", "OPTIONS"):
                assert response.status_code in (401, 403) or response.location == "/login", (rule, method)


def test_a_login_needs_the_csrf_token_to_write(stranger, gateway):
    assert stranger.get(f"/login?key={login_key(gateway.settings, TOKEN)}").location == "/"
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


def test_failed_logins_are_limited_but_the_owners_calls_are_not(stranger, owner, later):
    statuses = [stranger.post("/login", data={"token": "a guess ñ"}).status_code for _ in range(12)]

    assert statuses == [401] * 10 + [429] * 2
    assert owner.get("/api/health").status_code == 200
    later(61)
    assert stranger.post("/login", data={"token": TOKEN}).location == "/"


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


def replies(response):
    assert (response.status_code, response.mimetype) == (200, "text/xml")
    return [message.text for message in ElementTree.fromstring(response.data)]


def test_a_text_is_taken_once_and_answered_as_text(stranger, gateway):
    request = signed_sms("remember my band is called <Tom & Jerry>", "SM1")

    assert "<Tom & Jerry>" in replies(stranger.post("/sms", **request))[0]
    assert replies(stranger.post("/sms", **request)) == []
    assert [len(fact.sources) for fact in gateway.facts()] == [1]


@pytest.mark.parametrize(
    "signing", [{"token": "another"}, {"url": "http://localhost/sms"}, {"url": f"{PUBLIC_URL}/other"}]
)
def test_a_text_must_be_signed_for_the_public_url(stranger, gateway, signing):
    assert stranger.post("/sms", **signed_sms("I drive a Kia", "SM1", **signing)).status_code == 403
    assert not gateway.history(10)


@pytest.mark.parametrize(
    ("body", "sender"), [("I drive a Kia", "+15550009999"), ("STOP", "+15550000001"), ("", "+15550000001")]
)
def test_strangers_keywords_and_empty_texts_get_nothing(stranger, gateway, body, sender):
    assert replies(stranger.post("/sms", **signed_sms(body, "SM1", sender))) == []
    assert not gateway.history(10)


def test_a_reply_too_slow_for_the_webhook_follows_by_rest(open_gateway, twilio, llm, monkeypatch):
    monkeypatch.setattr(webhook, "PATIENCE_SECONDS", 1)
    gateway = open_gateway(**twilio.settings, **llm.settings)
    llm.may_finish.clear()
    answer = create_app(gateway, MailChannel(gateway), [TOKEN]).test_client().post("/sms", **signed_sms("hello", "SM1"))
    llm.may_finish.set()

    assert ElementTree.fromstring(answer.text).find("Message") is None
    assert eventually(lambda: SmsSender(gateway).send_replies() or twilio.sent)[0]["Body"] == llm.reply


def test_a_stream_ends_with_the_whole_reply_and_bad_input_keeps_its_status(owner):
    answer = owner.post("/api/messages", json={"text": "I drive a Kia", "stream": True})

    assert answer.text.startswith('event: done\ndata: {"reply": "Saved')
    assert owner.post("/api/messages", json={"text": " ", "stream": True}).status_code == 400
