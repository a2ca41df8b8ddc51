"""What each release wrote opens whole. tests/releases/make.py writes a fixture; newer code never rewrites one."""

import json
import tarfile
import zipfile
from pathlib import Path

import pytest

from channels.imports import Importer
from gateway.ops.backup.copies import listed
from tests.internals import internals
from tests.support import client_of, files_holding, found, memory_file, started, texts

RELEASES = sorted(path.parent for path in Path(__file__).with_name("releases").glob("*/home.tar.gz"))
PROSE, TALK = "These are my own notes.", "We watched a documentary about octopuses"


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, tmp_path, clock):
    clock("2026-03-14T12:00Z")
    with tarfile.open(request.param / "home.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return request.param


@pytest.fixture
def open_home(open_gateway):
    return lambda **settings: open_gateway(timezone="Europe/Madrid", embedding_model="off", **settings)


def differences(then, now, where):
    """An answer may gain fields, and may lose or change nothing. Things that have ids may come in any order."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for key in then for each in differences(then[key], now.get(key, "missing"), f"{where}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        pairs = zip(
            *(
                sorted(each, key=lambda item: item.get("id", "") if isinstance(item, dict) else "")
                for each in (then, now)
            ),
            strict=True,
        )
        return [each for old, new in pairs for each in differences(old, new, f"{where}[]")]
    return [] if then == now else [(where, then, now)]


def lost(gateway, release, besides=()):
    client, answers = client_of(started(gateway)), json.loads((release / "answers.json").read_text())["answers"]
    gateway.facts()
    asked = (route for route in answers if route not in besides)
    return [each for route in asked for each in differences(answers[route], client.get(route).json, route)]


def test_its_home_gives_the_same_answers(release, open_home):
    gateway, token = open_home(), json.loads((release / "answers.json").read_text())["agent_token"]

    assert lost(gateway, release) == []
    assert (found(gateway, "octopuses")[0], PROSE in memory_file(gateway).read_text()) == (TALK, True)
    agent = client_of(started(gateway)).get("/api/agent", headers={"Authorization": f"Bearer {token}"})
    assert (agent.json["name"], gateway.health().problems) == ("helper", [])


def test_its_home_moves_to_postgresql_whole(release, postgres_urls, open_home, home):
    gateway = open_home(database_url=postgres_urls[home])

    assert (lost(gateway, release), gateway.home.database.exists()) == ([], False)
    assert (found(gateway, "octopuses")[0], gateway.health().problems) == (TALK, [])


def test_its_facts_are_read_and_none_is_changed_by_that(release, open_gateway):
    (gateway := open_gateway(timezone="Europe/Madrid")).catch_up()

    homes = internals(gateway).readings.current(None, "home")
    assert (bool(homes), gateway.health().pending, lost(gateway, release)) == (True, 0, [])
    assert "## Home" in memory_file(gateway).read_text()


def test_its_home_can_lose_the_database_once_it_has_been_opened(release, open_home):
    (gateway := open_home()).facts()
    gateway.close()
    gateway.home.database.unlink()

    # A fact that is read from the Markdown first has its sources in another order, and a rule gains one.
    assert [each for each in lost(open_home(), release) if ".sources" not in each[0]] == []


def test_its_export_imports_whole(release, open_home, tmp_path):
    report = Importer(gateway := open_home(home=tmp_path / "other")).run([release / "export.jsonl"])

    assert (report.problems, lost(gateway, release, besides=["/api/agents"])) == ([], [])
    assert (found(gateway, "octopuses")[0], PROSE in memory_file(gateway).read_text()) == (TALK, True)


@pytest.mark.parametrize("is_cleaned", [False, True])
def test_its_backup_restores_and_loses_only_what_was_forgotten(release, open_home, home, tmp_path, is_cleaned):
    [backup], other = listed(home / "backups"), open_home(home=tmp_path / "other")
    if is_cleaned:
        open_home().close()

    other.backups.restore(backup)

    with zipfile.ZipFile(backup) as bundle:
        is_in_backup = any(b"zanzib" in bundle.read(name).lower() for name in bundle.namelist())
    assert is_in_backup == bool(files_holding(other.home.root, "zanzib")) == (not is_cleaned)
    assert {*texts(open_home().facts())} - {*texts(other.facts())} == {"Book the boiler check"}
    assert (len(other.reminders.coming()), len(internals(other).store.links.everything())) == (3, 1)
    assert (found(other, "octopuses")[0], PROSE in memory_file(other).read_text()) == (TALK, True)
