"""What every layer promises. Qdrant is in the client's local mode, and on a server too if QDRANT_TEST_URL names one."""

import os

import pytest

from gateway.base.home import Home
from gateway.base.settings import validated
from gateway.store.databases import open_database
from gateway.sync.builtin_layers import supermemory
from layers.contract import Query
from layers.fact import Fact, new_id
from layers.markdown import MarkdownLayer
from layers.qdrant import QdrantLayer, Server
from layers.sql import SqlLayer
from tests.support import cloud_settings, texts

QDRANT_TEST_URL = os.environ.get("QDRANT_TEST_URL", "")
LAYERS = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow), "markdown", "supermemory", "qdrant"]


@pytest.fixture(params=[*LAYERS, *["qdrant server"] * bool(QDRANT_TEST_URL)])
def layer(request, tmp_path):
    if request.param in ("sqlite", "postgres"):
        url = request.getfixturevalue("postgres_urls")[tmp_path] if request.param == "postgres" else ""
        yield SqlLayer(database := open_database(Home(tmp_path), url))
        database.close()
    elif request.param == "markdown":
        yield MarkdownLayer(tmp_path / "memory", tmp_path / "sync")
    elif request.param == "supermemory":
        settings = validated({"home": tmp_path} | cloud_settings(request.getfixturevalue("cloud")))
        (tmp_path / "sync").mkdir()
        yield (layer := supermemory(settings))
        layer.close()
    else:
        address = QDRANT_TEST_URL if request.param == "qdrant server" else str(tmp_path / "qdrant")
        server, prefix = Server(address, os.environ.get("QDRANT_TEST_API_KEY", "")), f"test-{new_id()}"
        (layer := QdrantLayer(server, prefix)).prepare("", None)
        yield layer
        with server.client() as client:
            client.delete_collection(f"{prefix}-facts")
        server.close()


def found(layer, text, space=None):
    """Without the cloud's rewordings, which the gateway traces to their facts."""
    return [fact.id for fact in layer.search(Query(text, space, timeout=10)) if fact.origin != "cloud"]


def test_an_empty_layer_is_healthy_and_finds_nothing(layer):
    assert (found(layer, "dentist"), [*layer.list()], layer.health()) == ([], [], None)


def test_a_fact_comes_back_as_it_was_put_however_often(layer):
    fact = Fact('Mi <b>dentista</b> es "Ruiz" @ 東京', kind="decision", tags=("health",), space="shop", origin="agent")
    layer.put([fact])
    layer.put([fact])

    [listed] = layer.list()
    for name in ("id", "text", "kind", "tags", "space", "origin", "said_at"):
        assert getattr(listed, name) == getattr(fact, name)


def test_search_finds_by_words_and_stays_in_its_space(layer):
    facts = [Fact("My dentist is Ruiz"), Fact("The dentist app uses Flask", space="shop"), Fact("I drink rooibos")]
    layer.put(facts)

    assert {*found(layer, "dentist")} == {facts[0].id, facts[1].id}
    assert found(layer, "dentist", "shop") == [facts[1].id]
    assert texts(layer.list("shop")) == [facts[1].text]


def test_what_is_removed_is_gone_and_removing_again_is_harmless(layer):
    gone, kept = Fact("My dentist is Ruiz"), Fact("My dentist's office is in Lyon")
    layer.put([gone, kept])
    layer.remove([gone.id])
    layer.remove([gone.id, "never-there"])

    assert (found(layer, "dentist"), texts(layer.list())) == ([kept.id], [kept.text])


@pytest.mark.parametrize("query", ['"', "a AND (b", "*", "NEAR(x y)", "'; DROP TABLE facts; --"])
def test_a_query_is_only_text(layer, query):
    layer.put([Fact("I drink rooibos")])

    assert found(layer, query) == []
    assert layer.health() is None
