"""A server's job looks for secrets in hand edits. An agent's request does not count on it having run."""

import pytest

from tests.support import append, memory_file

SECRET = "Mein WLAN-Passwort ist Sonnenblume77"


@pytest.fixture
def behind(gateway):
    """A server whose jobs have not run since the owner typed a secret that only the model recognises."""
    gateway.save("I drink rooibos")
    gateway.start().stop()
    append(memory_file(gateway), f"\n- {SECRET}\n")
    return gateway


def test_the_owners_recall_and_health_leave_it_to_the_job(behind):
    behind.health()

    assert [hit.fact.private for hit in behind.recall("WLAN-Passwort").hits if hit.text == SECRET] == [False]


@pytest.mark.parametrize(
    "ask",
    [lambda gateway: gateway.recall("WLAN-Passwort", for_agent=True), lambda gateway: gateway.context()],
    ids=["recall", "context"],
)
def test_what_an_agent_reads_is_screened_first(behind, ask):
    assert "Sonnenblume" not in repr(ask(behind))
    assert SECRET in memory_file(behind, "private.md").read_text()
