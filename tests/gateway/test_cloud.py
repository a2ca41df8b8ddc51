"""The real MCP and REST clients, against a stand-in that is as awkward as the service."""

import sqlite3
from contextlib import closing

import pytest

from gateway.sync.remote import COMPARE_SECONDS, RECHECK_SECONDS
from layers.supermemory import layer, transport
from tests.plugins import remote
from tests.server import eventually
from tests.support import cloud_settings, memory_file, say, texts

CASHEWS, NAMESPACE = "I'm allergic to cashews", "recuerda_personal"


def in_cloud(cloud):
    return [text.partition("\n\n[recuerda ")[0] for text in cloud.texts()]


@pytest.fixture
def impatient(open_gateway, cloud, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 1.0)
    return open_gateway(**cloud_settings(cloud))


@pytest.mark.parametrize("generation", ["A", "A2", "B", "C", "mixed"])
@pytest.mark.parametrize("chunks", [True, False])
def test_save_recall_and_forget_in_each_generation(connected, cloud, generation, chunks):
    cloud.generation, cloud.chunks = generation, chunks
    fact = connected.save(CASHEWS).fact
    remote(connected).send()
    cloud.seed(NAMESPACE, "I'm allergic to wasps")

    hits = connected.recall("allergic cashews").hits

    assert [document.namespace for document in cloud.documents()] == [NAMESPACE] * 2
    assert (cloud.count("save", "mcp"), cloud.count("search", "mcp"), cloud.count("search", "rest")) == (1, 1, 0)
    assert [(hit.fact.origin, sorted(hit.layers)) for hit in hits] == [
        ("owner", ["markdown", "sqlite", "supermemory"]),
        ("cloud", ["supermemory"]),
    ]
    assert (hits[0].text, "wasps" in hits[1].text) == (CASHEWS, True)

    connected.forget(fact.id)
    remote(connected).send()
    assert cloud.texts() == ["I'm allergic to wasps"]
    assert cloud.count("forget_by_text") == 0


def test_a_rewording_that_keeps_part_of_the_trailer_is_merged(connected, cloud):
    fact = connected.save(CASHEWS).fact
    cloud.seed(NAMESPACE, f"{CASHEWS} [recuerda id:{fact.id} #health].")

    assert [(hit.text, "supermemory" in hit.layers) for hit in connected.recall("cashews").hits] == [(CASHEWS, True)]


def test_tools_that_change_while_running_are_picked_up(connected, cloud):
    for generation, text in [("A", "I drink rooibos"), ("C", CASHEWS)]:
        cloud.generation = generation
        connected.save(text)
        remote(connected).send()

    assert (len(cloud.documents(NAMESPACE)), cloud.count("save", "rest")) == (2, 0)


def test_a_save_that_lands_in_another_space_is_moved(connected, cloud, later):
    cloud.ignore_space = True
    connected.save(CASHEWS)
    for _ in range(2):
        remote(connected).send()
        later(5)

    assert [document.namespace for document in cloud.documents()] == [NAMESPACE]


@pytest.mark.parametrize("reason", ["refused", "setting", "own server"])
def test_rest_is_used_instead_of_mcp(open_gateway, cloud, reason):
    settings = cloud_settings(cloud) | ({"supermemory_transport": "rest"} if reason == "setting" else {})
    if reason == "refused":
        cloud.fail(401, via="mcp")
    elif reason == "own server":
        del settings["supermemory_mcp_url"]
    gateway = open_gateway(**settings)
    gateway.save(CASHEWS)
    remote(gateway).send()

    assert [sorted(hit.layers) for hit in gateway.recall("cashews").hits] == [["markdown", "sqlite", "supermemory"]]
    assert (cloud.count("save", "rest"), cloud.count("save", "mcp")) == (1, 0)


@pytest.mark.parametrize(
    ("fault", "advice"),
    [(401, "SUPERMEMORY_API_KEY"), (402, "credits"), (429, "limiting"), (500, "500"), ("garbage", "sense")],
)
def test_saves_wait_in_order_through_a_failure_and_a_restart(connected, cloud, open_gateway, fault, advice):
    cloud.fail(fault)
    said = ["I drink rooibos", CASHEWS, "My cat is called Miso"]
    for text in said:
        assert connected.save(text).layers["supermemory"] == "queued"
        remote(connected).send()

    health = connected.health()
    assert (health.layers["supermemory"], health.queued) == ("failed", 3)
    assert advice in " ".join(health.problems)
    assert cloud.count("save") <= 2  # it backs off instead of trying each one

    cloud.recover()
    remote(open_gateway(**cloud_settings(cloud))).send()
    assert in_cloud(cloud) == said


@pytest.mark.parametrize("fault", ["hang", "hang_after"])
@pytest.mark.parametrize("lag", [0, 60])
def test_a_retry_leaves_no_second_copy(impatient, cloud, later, fault, lag):
    cloud.lag = lag
    cloud.fail(fault, "save", times=1)
    impatient.save(CASHEWS)
    for lag_now in (lag, lag, 0):
        cloud.lag = lag_now
        remote(impatient).send()
        later(30)

    assert in_cloud(cloud) == [CASHEWS]
    assert impatient.health().layers["supermemory"] == "ok"


def test_a_second_copy_that_lands_late_is_removed(connected, cloud, later):
    remote(connected).run()
    cloud.fail(500, "save", times=1)
    connected.save(CASHEWS)
    for _ in range(2):
        remote(connected).run()
        later(5)
    cloud.seed(NAMESPACE, cloud.texts()[0])

    later(RECHECK_SECONDS)
    remote(connected).run()

    assert in_cloud(cloud) == [CASHEWS]


def test_a_save_returns_while_the_cloud_is_hanging(connected, cloud):
    cloud.fail("hang")
    connected.start()
    connected.save("I drink rooibos")
    eventually(lambda: cloud.calls)

    assert texts(say(connected, CASHEWS).saved) == [CASHEWS]
    assert connected.health().layers["supermemory"] == "queued"  # the first call has not even timed out


def test_recall_pays_the_deadline_only_until_the_breaker_opens(open_gateway, cloud, later):
    gateway = open_gateway(**cloud_settings(cloud), recall_deadline_ms=700)
    gateway.save("bike tag QX-4471")
    cloud.fail("hang", "search")
    for attempt in range(3):
        recalled = gateway.recall("bike tag")
        assert (texts(recalled.hits), recalled.layers["supermemory"]) == (["bike tag QX-4471"], "timeout")
        eventually(lambda attempt=attempt: cloud.count("search") == attempt + 1)

    eventually(lambda: gateway.recall("bike tag").layers["supermemory"] == "failed")
    asked = cloud.count("search")
    assert gateway.recall("bike").layers["supermemory"] == "failed"
    assert cloud.count("search") == asked

    cloud.recover()
    later(70)
    assert gateway.recall("bike tag").layers["supermemory"] == "ok"


def test_the_recall_cache_is_dropped_by_a_write(connected, cloud, monkeypatch):
    monkeypatch.setattr(layer, "CACHE_SECONDS", 600)
    connected.recall("cashews")
    connected.recall("cashews")
    assert cloud.count("search") == 1

    connected.save(CASHEWS)
    remote(connected).send()

    assert "supermemory" in connected.recall("cashews").hits[0].layers


def test_a_fact_is_found_while_the_cloud_is_still_queueing_it(connected, cloud):
    cloud.lag = 60
    connected.save("bike tag QX-4471")
    remote(connected).run()

    assert texts(connected.recall("QX-4471").hits) == ["bike tag QX-4471"]
    assert len(cloud.documents()) == 1


def test_setting_a_key_later_uploads_what_is_known(gateway, open_gateway, cloud):
    for text in ("I live in Leeds", "I moved to Porto", "The gate code is 4821"):
        gateway.save(text)
    gateway.save("We ship on Fridays", space="La Tienda")

    remote(open_gateway(**cloud_settings(cloud))).run()

    assert in_cloud(cloud) == ["I moved to Porto", "We ship on Fridays"]
    assert len({document.namespace for document in cloud.documents()}) == 2


def test_a_cloud_that_lost_its_documents_gets_them_again(connected, cloud, later):
    connected.save(CASHEWS)
    remote(connected).run()
    cloud.clear()
    later(COMPARE_SECONDS)
    remote(connected).run()

    assert in_cloud(cloud) == [CASHEWS]


@pytest.mark.parametrize("trouble", ["deletes fail", "hits linger"])
def test_the_cloud_never_brings_back_a_retired_or_forgotten_fact(connected, cloud, trouble):
    cloud.chunks = False
    for text in ("I live in Leeds", "my locker is 212"):
        connected.save(text)
    remote(connected).send()
    cloud.seed(NAMESPACE, "The locker room is on the second floor")
    if trouble == "deletes fail":
        cloud.fail(500, "delete")
    else:
        cloud.ghost_seconds = 60

    connected.save("I moved to Porto")
    connected.forget("my locker is 212")
    remote(connected).send()

    found = " ".join(texts(connected.recall("user lives in Leeds").hits + connected.recall("locker 212").hits))
    assert "second floor" in found
    assert "Leeds" not in found
    assert "212" not in found


def test_a_deletion_is_retried_until_done_and_overtakes_a_stuck_save(connected, cloud, later):
    cloud.lag = 60  # a document cannot be deleted while it is being processed
    fact = connected.save("my locker is 212").fact
    remote(connected).send()
    cloud.fail(402, "save")
    connected.save(CASHEWS)
    connected.forget(fact.id)
    remote(connected).send()
    assert (len(cloud.documents()), connected.health().queued) == (1, 2)

    cloud.lag = 0
    later(5)
    remote(connected).send()

    assert (len(cloud.documents()), connected.health().queued) == (0, 1)


def test_a_hand_edit_replaces_the_cloud_copy(connected, cloud):
    connected.save("I live in Leeds")
    remote(connected).send()
    memory_file(connected).write_text(memory_file(connected).read_text().replace("Leeds", "York"))
    connected.catch_up()
    remote(connected).send()

    assert in_cloud(cloud) == ["I live in York"]


def test_what_a_new_home_finds_in_the_cloud_is_not_auto_loaded(connected, cloud, open_gateway, tmp_path):
    connected.save(CASHEWS)
    remote(connected).send()

    other = open_gateway(**cloud_settings(cloud), home=tmp_path / "other")
    remote(other).run()

    assert [(fact.text, fact.origin) for fact in other.facts()] == [(CASHEWS, "import")]
    assert "cashews" not in memory_file(other).read_text() + other.context().text
    assert cloud.count("save") == 1


def test_a_restored_home_deletes_the_cloud_copy_of_a_private_fact_that_is_alone_in_its_space(
    open_gateway, cloud, tmp_path
):
    connected = open_gateway(**cloud_settings(cloud))
    fact = connected.save("I take sertraline", space="clinic").fact
    remote(connected).run()
    offline = open_gateway()
    offline.editor.change(fact.id, private=True)
    open_gateway(home=tmp_path / "new").backups.restore(offline.backups.make("backup"))
    assert in_cloud(cloud) == [fact.text]

    remote(open_gateway(home=tmp_path / "new", **cloud_settings(cloud))).run()

    assert in_cloud(cloud) == []


def test_a_comparison_that_fails_locally_backs_off(connected, cloud, later):
    remote(connected).run()
    with closing(sqlite3.connect(connected.home.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        connected.save("My cat is Miso")
        later(COMPARE_SECONDS + 1)
        cloud.calls.clear()
        for _ in range(120):
            remote(connected).run()
            later(1)

    assert 0 < len(cloud.calls) < 40
