"""Each fact's reading is kept in the database, made again when it is outdated, and erased with the fact."""

import zipfile
from datetime import UTC, datetime

import pytest

from gateway.search import indexing, readings
from tests.database import run_sql
from tests.internals import internals
from tests.support import client_of, edit, files_holding, memory_file, started


def stored(gateway):
    return str(run_sql(gateway, "SELECT reading FROM fact_readings"))


def values(gateway, *attributes):
    return [each.values for each in internals(gateway).readings.current(None, *attributes).values()]


@pytest.fixture
def without_the_tagger(monkeypatch):
    return lambda: monkeypatch.setattr(readings, "read", lambda text, _: pytest.fail(f"{text!r} was read again"))


def test_a_fact_is_read_once_when_it_is_saved(open_gateway, without_the_tagger):
    open_gateway().save("I live in Porto")
    open_gateway().save("I am allergic to peanuts")
    without_the_tagger()

    assert values(open_gateway(), "home") == [("Porto",)]


def test_a_hand_edit_replaces_the_reading(gateway):
    gateway.save("I live in Porto")
    edit(memory_file(gateway), "Porto", "Leeds")

    gateway.catch_up()

    assert ("Leeds" in stored(gateway), "Porto" in stored(gateway), gateway.health().pending) == (True, False, 0)


def test_facts_from_before_an_upgrade_are_pending_until_they_are_read(open_gateway, monkeypatch, without_the_tagger):
    open_gateway().save("I live in Porto")
    for module in (indexing, readings):
        monkeypatch.setattr(module, "tagger_version", lambda: "a later one")
    gateway = open_gateway()
    assert gateway.health().pending == 1

    gateway.catch_up()
    without_the_tagger()

    assert (gateway.health().pending, values(open_gateway())) == (0, [("Porto",)])


def test_forgetting_erases_the_reading_from_the_database_and_the_backups(gateway):
    fact = gateway.save("I live in Zanzibar").fact
    backup = gateway.backups.make("backup")
    assert "Zanzibar" in stored(gateway)

    gateway.forget_id(fact.id)
    gateway.close()

    with zipfile.ZipFile(backup) as bundle:
        assert not any(b"Zanzibar" in bundle.read(name) for name in bundle.namelist())
    assert files_holding(gateway.home.root, "Zanzibar") == []


def test_facts_are_read_while_the_database_is_down(open_gateway):
    (gateway := open_gateway()).save("I live in Porto")
    gateway.close()
    gateway.home.database.write_bytes(b"")

    assert values(open_gateway(), "home") == [("Porto",)]


def test_why_gives_the_reading_and_when_it_held(gateway):
    moved = datetime(2025, 6, 1, tzinfo=UTC)
    old = gateway.save("I live in Leeds", said_at=datetime(2020, 1, 1, tzinfo=UTC)).fact
    gateway.save("I moved to Porto", said_at=moved)

    reading = client_of(started(gateway)).get(f"/api/why?q={old.id}").json["reading"]

    assert (reading["attribute"], reading["subjects"], reading["values"]) == ("home", [], ["Leeds"])
    assert (reading["holds_from"], reading["holds_until"]) == ("2020-01-01T00:00:00Z", "2025-06-01T00:00:00Z")
