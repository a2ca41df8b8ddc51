"""The example layer and importer, and plugins that misbehave, all installed through real entry points."""

import json
import shutil

import pytest

from channels.imports import Importer
from channels.wiring import Channels
from tests.plugins import install, install_examples
from tests.server import eventually
from tests.support import files_holding, found, run, run_json, texts

PEANUTS, TEA = "My son is allergic to peanuts", "I drink rooibos"


@pytest.fixture
def open_plain(open_gateway):
    return lambda **settings: open_gateway(embedding_model="off", **settings)


@pytest.fixture
def drive(tmp_path, monkeypatch):
    install_examples(monkeypatch, tmp_path)
    (drive := tmp_path / "drive").mkdir()
    return drive


@pytest.fixture
def gateway(open_plain, drive):
    return open_plain(drive_folder=drive)


def synced(gateway, drive):
    gateway.monitor.sync_remotes(60)
    return sorted(json.loads(path.read_text())["text"] for path in drive.glob("*.json"))


def drive_part(gateway):
    [part] = [each for each in gateway.health().parts if each.name == "drive"]
    return part.state, part.backlog, " ".join(part.problems)


def test_a_layer_that_is_not_set_up_is_not_mentioned(open_plain, drive):
    gateway = open_plain()

    assert [*gateway.save(TEA).layers] == [*gateway.health().layers] == ["sqlite", "markdown", "supermemory"]


def test_a_layer_gets_what_is_saved_and_loses_what_is_forgotten(gateway, drive):
    saved = gateway.save(TEA)
    gateway.save(PEANUTS)
    assert (saved.layers["drive"], synced(gateway, drive)) == ("queued", [TEA, PEANUTS])

    recalled = gateway.recall("rooibos")
    assert (recalled.layers["drive"], recalled.hits[0].layers) == ("ok", ["sqlite", "markdown", "drive"])
    assert gateway.why(saved.fact.id).layers["drive"] == "ok"

    assert gateway.forget(saved.fact.id).layers["drive"] == "queued"
    assert gateway.recall("rooibos").hits == []
    assert (synced(gateway, drive), drive_part(gateway)) == ([PEANUTS], ("ok", 0, ""))


def test_a_layer_is_never_sent_anything_private(open_plain, tmp_path, monkeypatch):
    spy = """
from layers.contract import Layer
class Spy(Layer):
    def __init__(self, settings): self.log = settings.home.parent / "seen"
    def put(self, given):
        with self.log.open("a") as file: print(given, file=file)
    remove = put
    def search(self, query): return self.put(query) or []
    def list(self, space=None): return []
"""
    install(monkeypatch, tmp_path, {"recuerda.layers": {"spy": "spy:Spy"}}, spy=spy)
    gateway = open_plain()
    gateway.save("The garage code is 4471")
    gateway.save("I take sertraline", private=True)
    gateway.save(TEA)
    gateway.save("i drink ROOIBOS")  # a duplicate, whose wording is kept as a source
    gateway.monitor.sync_remotes(60)
    gateway.recall("does 4471 open the cabin?")

    seen = (tmp_path / "seen").read_text()
    assert [each for each in (TEA, "cabin", "4471", "sertraline", "ROOIBOS") if each in seen] == [TEA, "cabin"]


def test_a_fact_that_is_made_private_leaves_the_layer(gateway, drive):
    fact = gateway.save(PEANUTS).fact
    assert synced(gateway, drive) == [PEANUTS]

    gateway.editor.change(fact.id, private=True)

    assert synced(gateway, drive) == []


def test_with_both_local_layers_gone_a_layer_answers_and_gives_the_facts_back(gateway, open_plain, drive, home):
    gateway.save(PEANUTS)
    gateway.close()
    shutil.rmtree(home)
    fresh = open_plain(drive_folder=drive)

    assert [(hit.text, hit.layers) for hit in fresh.recall("peanuts").hits] == [(PEANUTS, ["drive"])]
    assert (synced(fresh, drive), texts(fresh.facts())) == ([PEANUTS], [PEANUTS])


def test_with_both_local_layers_down_a_layer_answers(gateway, open_plain, drive, home):
    gateway.save(PEANUTS)
    gateway.close()
    shutil.rmtree(home / "memory")
    (home / "memory").touch()
    (home / "memory.db").unlink()
    (home / "memory.db").mkdir()

    recalled = open_plain(drive_folder=drive).recall("peanuts")

    assert [recalled.layers[name] for name in ("sqlite", "markdown", "drive")] == ["failed", "failed", "ok"]
    assert texts(recalled.hits) == [PEANUTS]


def test_a_layer_catches_up_after_an_outage(gateway, drive, later):
    tea = gateway.save(TEA).fact
    synced(gateway, drive)
    away = drive.rename(drive.with_name("away"))
    gateway.save(PEANUTS)
    gateway.forget(tea.id)
    synced(gateway, drive)

    state, backlog, problem = drive_part(gateway)
    assert (state, backlog, "RECUERDA_DRIVE_FOLDER" in problem) == ("failed", 2, True)
    recalled = gateway.recall("peanuts")
    assert (texts(recalled.hits), recalled.layers["drive"]) == ([PEANUTS], "failed")

    away.rename(drive)
    later(60)
    assert (synced(gateway, drive), drive_part(gateway)) == ([PEANUTS], ("ok", 0, ""))


def test_the_jobs_upload_what_was_known_and_delete_what_was_forgotten_while_a_layer_was_off(gateway, open_plain, drive):
    tea = gateway.save(TEA).fact
    gateway.close()
    (without := open_plain()).save(PEANUTS)
    without.forget(tea.id)
    assert files_holding(drive, "rooibos")

    (again := open_plain(drive_folder=drive)).start()

    eventually(lambda: files_holding(drive, "peanuts") and not files_holding(drive, "rooibos"))
    assert texts(again.facts()) == [PEANUTS]


BROKEN = """
from layers.contract import Layer
class Raises(Layer):
    def __init__(self, settings): pass
    def put(self, given=None): raise KeyError(given)
    remove = search = list = put
class NoRemove(Layer):
    __init__ = put = search = list = Raises.__init__
class Crashes:
    suffixes = [".log"]
    def recognises(self, file): return {".log": True, ".md": False}[file.suffix]
    def read(self, file, context): return [1 / 0]
"""


def test_plugins_that_fail_are_reported_and_the_rest_runs(open_plain, tmp_path, monkeypatch):
    layers = {"absent": "absent:connect", "partial": "broken:NoRemove", "sms": "broken:Raises", "odd": "builtins:str"}
    entry_points = {"recuerda.layers": layers | {"raises": "broken:Raises"}, "recuerda.importers": {"gone": "gone:X"}}
    install(monkeypatch, tmp_path, entry_points, broken=BROKEN)
    Channels(gateway := open_plain())
    gateway.save(TEA)
    gateway.monitor.sync_remotes(60)

    failed = {part.name: " ".join(part.problems) for part in gateway.health().parts if part.state == "failed"}
    causes = {"absent": "No module", "partial": "remove", "odd": "does not implement", "raises": "KeyError"}
    causes |= {"broken:Raises": "name sms is taken", "gone": "No module"}
    assert {name: causes[name] in problem for name, problem in failed.items()} == dict.fromkeys(causes, True)
    assert "rooibos" not in " ".join(failed.values())
    assert {check.name for check in gateway.monitor.check() if check.state == "failed"} >= causes.keys()
    assert texts(gateway.recall("rooibos").hits) == [TEA]


def test_an_importer_that_raises_fails_only_its_own_file(open_plain, tmp_path, monkeypatch):
    install(monkeypatch, tmp_path, {"recuerda.importers": {"crashes": "broken:Crashes"}}, broken=BROKEN)
    (folder := tmp_path / "in").mkdir()
    for name in ("a.log", "b.md", "c.txt"):
        (folder / name).write_text(f"Ideas for the garden, from {name}")

    report = Importer(open_plain()).run([folder])

    assert (report.messages, ["crashes importer" in each for each in report.failures]) == (2, [True])


CHAT = f"""time,speaker,text
2026-03-01T10:00,Ana,"The boiler man comes on Friday, at ten"
yesterday,Bo,Fine
2026-03-01T10:05,Bo,My key is sk-ant-api03-{"a1B2" * 12}
"""


def test_an_importer_reads_its_files_in_a_folder_once_through_the_command(open_plain, drive, home):
    (drive / "flat.csv").write_text(CHAT, encoding="utf-16")
    (drive / "prices.csv").write_text("item,price\ntea,3\n")
    options = {"environment": {"RECUERDA_EMBEDDING_MODEL": "off"}}

    refused = run(home, "import", drive, **options)
    report = run_json(home, "import", drive, "--owner", "Ana", **options)

    assert (refused.returncode, 'The speakers are "Bo", "Ana"' in refused.stdout) == (1, True)
    assert (report["files"], report["messages"], "row 2" in report["problems"][0]) == (1, 2, True)
    gateway = open_plain()
    assert [hit.message.speaker for hit in gateway.recall("boiler").hits] == ["owner"]
    assert (found(gateway, "key") != [], files_holding(home, "a1B2")) == (True, [])
    assert Importer(gateway).run([drive / "flat.csv"]).messages == 0


def test_unchanged_files_are_read_again_once_an_importer_is_installed(open_plain, tmp_path, monkeypatch):
    (folder := tmp_path / "in").mkdir()
    (folder / "notes.md").write_text("Ideas for the garden")
    Importer(gateway := open_plain()).run([folder])
    assert Importer(gateway).run([folder]).unchanged_files

    install_examples(monkeypatch, tmp_path)

    assert Importer(gateway).run([folder]).unchanged_files == 0
