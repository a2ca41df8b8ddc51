"""Any one layer is enough to answer, nothing acknowledged is lost, and the layers agree again afterwards."""

import itertools
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta

import pytest

from gateway.base.errors import StorageError
from gateway.base.message import Message
from layers.contract import Query
from layers.fact import now
from tests.internals import internals
from tests.plugins import remote
from tests.server import eventually
from tests.support import cloud_settings, memory_file, say, texts

LAYERS = ("sqlite", "markdown", "supermemory")
COMBINATIONS = [set(down) for count in range(4) for down in itertools.combinations(LAYERS, count)]
every_combination = pytest.mark.parametrize("down", COMBINATIONS, ids=lambda down: "+".join(sorted(down)) or "none")
EPIPEN = "my son needs his EpiPen packed for trips"


@contextmanager
def outage(gateway, cloud, down):
    """Real failures that bind root too: a folder where the database belongs, and a file where the folder does."""
    database, memory = gateway.home.database, gateway.home.memory
    if "sqlite" in down:
        internals(gateway).store.close()
        database.rename(database.with_name("database away"))
        database.mkdir()
    if "markdown" in down:
        memory.rename(memory.with_name("memory away"))
        memory.touch()
    if "supermemory" in down:
        cloud.fail("down")
    yield
    if "sqlite" in down:
        database.rmdir()
        database.with_name("database away").rename(database)
    if "markdown" in down:
        memory.unlink()
        memory.with_name("memory away").rename(memory)
    if cloud:
        cloud.recover()


def assert_layers_hold(gateway, expected):
    internals(gateway).store.catch_up()
    remote(gateway).run()
    for layer in (internals(gateway).store.facts, internals(gateway).store.markdown, remote(gateway).layer):
        assert sorted(texts(layer.list())) == sorted(expected), layer
    assert set(gateway.health().layers.values()) == {"ok"}
    assert not gateway.home.journal.exists()


def test_an_answer_from_the_markdown_does_not_mention_reminders(gateway):
    gateway.save("My dentist is Dr Ruiz")

    with outage(gateway, None, {"sqlite"}):
        reply = say(gateway, "who is my dentist?").text

    assert ("Ruiz" in reply, "reminders" in reply) == (True, False)


@every_combination
def test_saving_with_layers_down(connected, cloud, later, down):
    connected.save("I live in Leeds")
    remote(connected).run()

    with outage(connected, cloud, down):
        if {"sqlite", "markdown"} <= down:
            with pytest.raises(StorageError, match="Nothing was saved"):
                connected.save("I moved to Porto")
            expected = "I live in Leeds"
        else:
            saved = connected.save("I moved to Porto")
            remote(connected).run()
            expected = "I moved to Porto"
            assert saved.outcome == "replaced"
            assert saved.layers == {name: "failed" if name in down else "ok" for name in LAYERS} | {
                "supermemory": "queued"
            }
            assert connected.save("i moved to porto").outcome == "duplicate"
            assert texts(connected.recall("where do I live?").hits) == [expected]

    later(60)
    assert_layers_hold(connected, [expected])


@every_combination
def test_recalling_with_layers_down(connected, cloud, down):
    for text in (EPIPEN, "I live in Leeds", "I moved to Porto"):
        connected.save(text)
        remote(connected).run()

    with outage(connected, cloud, down):
        recalled = connected.recall("what must I bring for my son when we travel?", scope="facts")
        reply = say(connected, "where do I live?")
        context = connected.context()

    assert recalled.layers == context.layers == {name: "failed" if name in down else "ok" for name in LAYERS}
    if down == set(LAYERS):
        assert not recalled.hits
        assert "can't reach" in reply.text
    else:
        assert texts(recalled.hits).count(EPIPEN) == 1
        assert (recalled.hits[0].text, set(recalled.hits[0].layers)) == (EPIPEN, set(LAYERS) - down)
        assert texts(reply.used) == ["I moved to Porto"]
        assert EPIPEN in context.text


@pytest.mark.parametrize("running", [True, False])
def test_deleting_the_database_loses_no_current_fact(gateway, open_gateway, running):
    for text in ("I live in Leeds", "I moved to Porto", "The gate code is 4821", "one\ntwo <!-- # three @notes.md"):
        gateway.save(text)
    gateway.save("We ship on Fridays", space="shop", tags=["release"], kind="decision", pinned=True)
    gateway.save("The owner likes short commits", by_agent=True)

    def everything(gateway):
        names = ("id", "text", "kind", "tags", "space", "said_at", "origin", "pinned", "private")
        return {tuple(getattr(fact, name) for name in names) for fact in gateway.facts()}

    before = everything(gateway)
    if not running:
        gateway.close()
    gateway.home.database.unlink()
    gateway = gateway if running else open_gateway()

    assert len(before) == 5
    assert everything(gateway) == before
    assert internals(gateway).store.facts.search(Query("Porto"))
    assert texts(gateway.recall("¿en qué ciudad vivo?").hits)[0] == "I moved to Porto"


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("size", [0, 50, 9000])
def test_a_truncated_database_is_kept_and_rebuilt(gateway, open_gateway, running, size):
    gateway.save(EPIPEN)
    gateway.close()
    if running:
        gateway = open_gateway()
        gateway.facts()
    subprocess.run(["truncate", "-s", str(size), gateway.home.database], check=True)
    gateway = gateway if running else open_gateway()

    recalled = gateway.recall("EpiPen")

    assert (texts(recalled.hits), recalled.layers["sqlite"]) == ([EPIPEN], "failed")
    assert [path.stat().st_size for path in gateway.home.damaged_files()] == [size]
    assert "set aside" in " ".join(gateway.health().problems)
    eventually(lambda: gateway.health().layers["sqlite"] == "ok")
    assert texts(gateway.facts()) == texts(internals(gateway).store.facts.list()) == [EPIPEN]


def test_with_both_local_layers_gone_the_cloud_restores_them(connected, cloud, open_gateway):
    for text in (EPIPEN, "I live in Leeds"):
        connected.save(text)
    connected.save("We ship on Fridays", space="shop")
    remote(connected).run()
    connected.save("I moved to Porto")
    cloud.fail(500, "delete")
    remote(connected).send()
    remote(connected).close()
    connected.close()
    cloud.recover()
    connected.home.database.unlink()
    shutil.rmtree(connected.home.memory)

    restarted = open_gateway(**cloud_settings(cloud))

    assert_layers_hold(restarted, [EPIPEN, "I moved to Porto", "We ship on Fridays"])
    assert EPIPEN in memory_file(restarted).read_text()


def test_a_message_that_arrives_during_a_write_lock_is_saved_once(gateway):
    gateway.save("I drink rooibos")
    outsider = sqlite3.connect(gateway.home.database, isolation_level=None)
    outsider.execute("BEGIN IMMEDIATE")

    assert texts(say(gateway, EPIPEN, "sms", id="sms:1").saved) == [EPIPEN]
    assert say(gateway, EPIPEN, "sms", id="sms:1").is_repeat
    assert gateway.recall("EpiPen").hits[0].text == EPIPEN
    assert gateway.health().layers["sqlite"] == "failed"
    outsider.execute("ROLLBACK")

    assert say(gateway, EPIPEN, "sms", id="sms:1").is_repeat
    assert [len(fact.sources) for fact in internals(gateway).store.facts.list()] == [1, 1]
    assert [message.speaker for message in gateway.history(10)] == ["owner", "assistant"]


@contextmanager
def files_limited_to(size):
    """The kernel then refuses to write past `size`, part-way through, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[0][1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before[0])
        signal.signal(signal.SIGXFSZ, before[1])


def test_a_full_disk_leaves_the_old_bytes_and_refuses_the_save(gateway):
    gateway.save("I drink rooibos")
    before = memory_file(gateway).read_bytes()

    with files_limited_to(len(before) // 2):
        with pytest.raises(StorageError, match="free space"):
            gateway.save(EPIPEN)
        assert internals(gateway).store.markdown.health()
        recalled = gateway.recall("rooibos")

    assert texts(recalled.hits) == ["I drink rooibos"] == texts(gateway.facts())
    assert memory_file(gateway).read_bytes() == before
    assert [path.name for path in gateway.home.memory.iterdir()] == ["MEMORY.md"]
    assert gateway.save(EPIPEN).layers["markdown"] == gateway.health().layers["markdown"] == "ok"


def test_a_message_stored_before_a_crash_is_acted_on_afterwards(gateway, open_gateway):
    internals(gateway).store.write_messages([Message("sms", EPIPEN, at=now() - timedelta(minutes=5))])
    restarted = open_gateway()
    restarted.start()

    assert texts(eventually(restarted.facts)) == [EPIPEN]


def test_a_message_acted_on_after_its_fact_was_forgotten_saves_nothing(gateway, clock):
    clock("2026-03-14T10:00Z")
    fact = gateway.save(EPIPEN).fact
    internals(gateway).store.write_messages([late := Message("sms", EPIPEN, at=now() - timedelta(minutes=5))])
    internals(gateway).store.tombstones.forget([fact])  # as when the database was away, and the message out of reach

    gateway.receive(late)

    assert gateway.facts() == []


def test_concurrent_saves_of_one_fact_make_one_fact(open_gateway):
    gateways, outcomes = [open_gateway(), open_gateway()], []
    threads = [
        threading.Thread(target=lambda each=each: outcomes.append(each.save(EPIPEN).outcome)) for each in gateways * 4
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert sorted(outcomes) == ["duplicate"] * 7 + ["saved"]
    assert memory_file(gateways[0]).read_text().count("EpiPen") == 1


def test_two_processes_save_25_facts_each(gateway, home):
    script = """if True:
        import sys
        from gateway import Gateway
        with Gateway.open(sys.argv[1]) as memory:
            for number in range(25):
                memory.save(f"Crate {sys.argv[2]}{number} holds tools")
    """
    environment = {"RECUERDA_EMBEDDING_MODEL": "off"}
    processes = [subprocess.Popen([sys.executable, "-c", script, home, name], env=environment) for name in "AB"]

    assert [process.wait(120) for process in processes] == [0, 0]
    assert len(internals(gateway).store.facts.list()) == len(set(texts(internals(gateway).store.markdown.list()))) == 50
