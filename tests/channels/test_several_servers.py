"""Two real servers on one home and one PostgreSQL database."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from channels.hooks.connection import running_server
from channels.main_server import MainRole
from gateway.base.errors import RecuerdaError
from gateway.store.reminders import QUEUE
from layers.fact import now
from tests.internals import internals
from tests.server import Server, eventually
from tests.support import as_environment, files_holding, run, signed_sms, texts

LOCKER = "My locker is in the zanzibar wing"


@pytest.fixture
def environment(postgres_urls, home, twilio):
    settings = twilio.settings | {"database_url": postgres_urls[home], "embedding_model": "off"}
    return as_environment(settings | {"timezone": "UTC", "sms_poll_seconds": 0.2})


@pytest.fixture
def servers(environment, home, tmp_path):
    """They start at the same moment, on a new home. The main one is first."""
    pair = [Server(home, tmp_path / f"server-{number}.log", environment) for number in range(2)]
    try:
        for each in pair:
            each.wait_until_ready()
        yield sorted(pair, key=lambda each: each.url != running_server(str(home))["url"])
    finally:
        for each in pair:
            each.stop()


def text(server, body, sid):
    form = signed_sms(body, sid)
    return server.http.post("/sms", data=form["data"], headers=form["headers"]).raise_for_status().text


def test_two_servers_act_as_one(servers, environment, open_gateway, twilio, home, tmp_path):
    main, other = servers

    # A fact that is saved or forgotten through one is so for the other.
    fact = main.post("facts", text=LOCKER)["fact"]
    assert texts(other.get("recall", q="locker")["hits"]) == [LOCKER]
    assert other.post("facts", text=LOCKER)["outcome"] == "duplicate"
    other.http.delete(f"/api/facts/{fact['id']}").raise_for_status()
    assert (main.get("recall", q="locker")["hits"], main.get("facts")["facts"]) == ([], [])
    eventually(lambda: not files_holding(home, "zanzib"))

    # A text that reaches both gets one reply.
    with ThreadPoolExecutor() as pool:
        for number in range(6):
            body, sid = f"Remember that I own {number} bicycles", f"SM{number}"
            answers = pool.map(text, servers, [body] * 2, [sid] * 2)
            assert sum("<Message" in each for each in answers) == 1

    # Each reminder is sent once.
    store = internals(open_gateway(database_url=environment["RECUERDA_DATABASE_URL"], embedding_model="off")).store
    for number in range(6):
        text(servers[number % 2], f"Remind me tomorrow at 9 to feed cat number {number}", f"SMr{number}")
    waiting, soon = store.reminders.waiting(), now() + timedelta(seconds=1)
    store.reminders.put([replace(each, due=soon + timedelta(seconds=n % 2)) for n, each in enumerate(waiting)])
    eventually(lambda: all(each.fired_at for each in store.reminders.everything()) and not store.outbox.waiting(QUEUE))
    assert [sum(f"number {number}" in body for body in twilio.bodies) for number in range(6)] == [1] * 6
    assert len(twilio.bodies) == 6

    # A link from one logs in at the other.
    key = main.link.partition("#key=")[2]
    assert other.http.post("/login", data={"key": key}, headers={"Authorization": ""}).cookies

    # A server on a copy of the folder is refused.
    shutil.copytree(home, tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    refused = run(tmp_path / "copy", "serve", "--port", "0", environment=environment, timeout=60)
    assert (refused.returncode, "not a copy" in refused.stderr) == (1, True)

    # The other takes over the commands and the polling.
    main.process.kill()
    eventually(lambda: (running_server(str(home)) or {}).get("url") == other.url)
    twilio.receive("Remember that I drive a Kia")
    assert "Kia" in eventually(lambda: twilio.bodies[6:])[0]
    assert not any("Traceback" in each.log.read_text() for each in servers)


def test_a_server_on_sqlite_must_stop_before_the_move(open_gateway):
    (gateway := open_gateway(database_url="")).facts()
    moving = MainRole(gateway.settings.model_copy(update={"database_url": "postgresql://127.0.0.1/recuerda"}))

    with (
        closing(MainRole(gateway.settings)) as running,
        running.starting(),
        pytest.raises(RecuerdaError, match="running"),
    ):
        moving.starting().__enter__()
