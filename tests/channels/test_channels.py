"""Channels that join through an entry point, and the policy that follows from what each declares."""

import json
import re
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from gateway.base.errors import InvalidInputError, SettingsError
from gateway.base.message import Details, Message
from gateway.base.settings import load_settings, mistyped_in
from tests.plugins import install, install_examples
from tests.server import eventually
from tests.standins.loopback import Loopback
from tests.support import client_of, problems_of, say, started, texts


class Ntfy(Loopback):
    """An ntfy server with the topics `in` and `out`. It ends each subscription after the messages that it has."""

    def __init__(self):
        self.inbox, self.sent = [], []

    def answer(self, request, body):
        if (request.command, request.path) == ("POST", "/out"):
            self.sent.append(body)
            return request.answer(200, {})
        since = parse_qs(urlsplit(request.path).query)["since"][0]
        events = [{"event": "open"}, *self.inbox[int(since) + 1 if since.isdigit() else 0 :]]
        request.begin(200, "application/x-ndjson")
        return request.wfile.write("".join(f"{json.dumps(each)}\n" for each in events).encode())

    def say(self, text):
        count = len(self.sent)
        self.inbox.append({"event": "message", "id": str(len(self.inbox)), "time": time.time(), "message": text})
        return eventually(lambda: self.sent[count:])[0]


def test_the_example_gets_the_forged_sender_guard_and_its_reminders(start_server, monkeypatch, tmp_path):
    install_examples(monkeypatch, tmp_path)
    with Ntfy() as ntfy:
        server = start_server(RECUERDA_NTFY_INBOX=f"{ntfy.url}/in", RECUERDA_NTFY_REPLIES=f"{ntfy.url}/out")
        assert "Kia" in ntfy.say("remember I drive a Kia")
        code = re.search(r"\d{6}", ntfy.say("forget that I drive a Kia"))[0]
        assert texts(server.get("facts")["facts"]) == ["I drive a Kia"]
        ntfy.say(code)
        assert server.get("facts")["facts"] == []

        ntfy.say("remind me in 2 seconds to call the bank")
        assert "call the bank" in eventually(lambda: ntfy.sent[4:])[0]

        assert {part["name"]: part["state"] for part in server.get("health")["parts"]}["ntfy"] != "failed"
        assert "names a channel" in server.http.post("/api/agents", json={"name": "ntfy"}).text


PAGER = """
from flask import request
from pydantic import BaseModel

from channels.channel import Channel
from gateway.base.message import Details, Message
from gateway.base.policy import Policy

class Options(BaseModel):
    url: str
    tries: int = 1

class Pager(Channel):
    policy = Policy(proof="verified")

    def __init__(self, gateway):
        super().__init__(gateway)
        self.options = gateway.settings.of_plugin("pager", Options)
        self.is_on = bool(self.options)

    def add_webhooks(self, routes):
        routes.before_request(lambda: None if self.options.url else "")  # like a signature check, it needs the settings

        @routes.post("/pager")
        def receive():
            message = Message("pager", request.get_data(as_text=True), details=Details(envelope={"to": "me"}))
            return self.gateway.receive(message).text

    def send(self, message):
        raise ConnectionError(self.options.url)
"""


@pytest.fixture
def open_gateway(open_gateway, monkeypatch, tmp_path):
    entries = {"pager": "pager:Pager", "broken": "no_such_module:Broken", "web": "pager:Pager"}
    install(monkeypatch, tmp_path, {"recuerda.channels": entries}, pager=PAGER)
    return open_gateway


def test_a_plugin_has_a_webhook_only_once_it_is_set_up(open_gateway):
    def post(gateway):
        return client_of(started(gateway)).post("/pager", data="remember I drive a Kia", headers={"Authorization": ""})

    assert (post(gateway := open_gateway()).status_code, gateway.facts()) == (403, [])
    assert "Kia" in post(open_gateway(pager_url="https://pager.example/key")).text


def test_a_plugin_that_fails_is_reported_and_its_reply_waits(open_gateway):
    channels = started(gateway := open_gateway(pager_url="https://pager.example/key"))
    client_of(channels).post("/pager", data="hello")
    channels.jobs.run()

    assert "no_such_module" in problems_of(gateway, "broken")[0]
    assert "The name web is taken" in " ".join(gateway.health().problems)
    assert problems_of(gateway, "pager") == ["The pager channel could not send. The log has the ConnectionError."]
    assert [part.backlog for part in gateway.health().parts if part.name == "pager"] == [1]


@pytest.mark.parametrize(
    ("channel", "needs_code", "is_capped"),
    [
        *[(name, False, False) for name in ("web", "cli", "api")],
        *[(name, False, True) for name in ("email", "pager")],
        *[(name, True, True) for name in ("sms", "broken", "unknown")],
    ],
)
def test_the_safeguards_follow_from_what_a_channel_proves(open_gateway, channel, needs_code, is_capped):
    gateway = open_gateway(replies_per_hour=1)
    gateway.save("I drive a Kia")

    say(gateway, "forget that I drive a Kia", channel)

    assert (bool(gateway.facts()), say(gateway, "hello", channel).is_muted) == (needs_code, is_capped)


def test_a_plugins_settings_are_read_and_checked_like_any_other(open_gateway, home):
    from pager import Options

    def options(**environment):
        return load_settings(home, environment).of_plugin("pager", Options)

    assert options() is None
    with pytest.raises(SettingsError, match="RECUERDA_PAGER_URL is not valid: it is required"):
        options(RECUERDA_PAGER_TRIES="3")
    home.mkdir()
    (home / "config.toml").write_text('pager_url = "file"\nRECUERDA_PAGER_TRIES = 2\n')

    assert options(RECUERDA_PAGER_URL="environment") == Options(url="environment", tries=2)
    assert mistyped_in({"RECUERDA_PAGER_URL": "environment"}) == []
    with pytest.raises(SettingsError, match=r"RECUERDA_PAGER_TRYS is not a setting.*RECUERDA_PAGER_TRIES"):
        options(RECUERDA_PAGER_TRYS="3")


def test_a_reply_that_no_channel_would_send_is_refused_by_name(open_gateway):
    with pytest.raises(InvalidInputError, match="No channel is named 'pagr'"):
        open_gateway().receive(Message("pagr", "I drive a Kia", details=Details(envelope={"to": "me"})))


def test_a_time_with_no_offset_is_in_the_owners_zone(open_gateway):
    message = Message("pager", "remember I drive a Kia", at=datetime.fromisoformat("2025-01-05T09:00"))

    [fact] = open_gateway(timezone="Asia/Tokyo").receive(message).saved

    assert fact.said_at == datetime(2025, 1, 5, tzinfo=UTC)
