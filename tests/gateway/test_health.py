"""The doctor and the server's own view of its health never contradict each other."""

from types import SimpleNamespace

import pytest

from channels.cli import output
from channels.wiring import Channels
from gateway.base.health import part
from tests.support import as_environment, client_of, say


@pytest.fixture
def open_checked(open_gateway, monkeypatch):
    def open_checked(**settings):
        settings |= {"embedding_model": "off", "recall_deadline_ms": 10_000}
        for name, value in as_environment(settings).items():  # the doctor compares these with the ones in use
            monkeypatch.setenv(name, value)
        return open_gateway(**settings)

    return open_checked


@pytest.fixture
def gateway(open_checked):
    return open_checked()


def doctor(channels):
    result = client_of(channels).post("/api/doctor").json
    verdict = [*output.checks(result | {"server": "http://127.0.0.1:8765"})][-1].strip()
    return result["ok"], verdict, {each["name"]: each["detail"] for each in result["checks"]}


def test_a_failure_that_no_probe_sees_is_reported_until_it_ends(gateway):
    channels, problems = Channels(gateway), ["The carrier filtered a text."]
    gateway.monitor.add(SimpleNamespace(parts=lambda: [part("sms", problems)], probes=dict))

    ok, verdict, details = doctor(channels)
    assert (ok, verdict, details["sms"]) == (False, "Problems found: 1.", problems.pop())
    assert doctor(channels)[:2] == (True, "No problems.")


def test_a_warning_is_something_to_mend(gateway, home):
    (home / "memory.db.damaged-20260101T000000.0").touch()

    ok, verdict, details = doctor(Channels(gateway))

    assert (ok, verdict, "set aside" in details["warnings"]) == (True, "Problems found: 1.", True)


def test_a_language_model_that_passes_its_test_is_healthy_again(open_checked, llm):
    gateway, llm.fault = open_checked(**llm.settings), 404
    say(gateway, "hello there")
    assert gateway.health().problems

    llm.fault = None

    assert (doctor(Channels(gateway))[:2], gateway.health().problems) == ((True, "No problems."), [])
