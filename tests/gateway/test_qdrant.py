"""The Qdrant layer behind a gateway, in the client's local mode."""

import shutil
import socket
import sys
from contextlib import closing

import pytest
from qdrant_client import QdrantClient

from gateway.base.errors import SettingsError
from gateway.search.archive import search
from tests.internals import internals
from tests.plugins import remote
from tests.support import archive, found, say, texts


@pytest.fixture
def settings(tmp_path):
    return {"qdrant_url": str(tmp_path / "qdrant")}


@pytest.fixture
def gateway(open_gateway, settings):
    return open_gateway(**settings)


def qdrant_part(gateway):
    return next(part for part in gateway.health().parts if part.name == "qdrant")


def synced(gateway):
    gateway.catch_up()
    gateway.monitor.sync_remotes(60)
    assert (qdrant_part(gateway).problems, qdrant_part(gateway).backlog) == ([], 0)
    return texts(remote(gateway, "qdrant").layer.list())


def test_it_holds_what_is_current_and_may_leave(gateway):
    assert gateway.save("I live in Lisbon").layers["qdrant"] == "queued"
    gateway.save("The garage code is 4471")
    tea, dentist = (gateway.save(text).fact for text in ("I drink rooibos", "My dentist is Dr Ruiz"))
    assert {*synced(gateway)} == {"I live in Lisbon", tea.text, dentist.text}

    gateway.save("I moved to Porto")
    gateway.forget(tea.id)
    gateway.editor.change(dentist.id, private=True)

    assert synced(gateway) == ["I moved to Porto"]
    recalled = gateway.recall("¿dónde vivo?", scope="facts")
    assert (recalled.layers["qdrant"], "qdrant" in recalled.hits[0].layers) == ("ok", True)


def test_with_both_local_layers_gone_it_answers_and_gives_the_facts_back(gateway, open_gateway, settings, home):
    gateway.save("My son is allergic to peanuts")
    synced(gateway)
    gateway.close()
    shutil.rmtree(home)
    fresh = open_gateway(**settings)

    assert texts(fresh.recall("allergy").hits) == ["My son is allergic to peanuts"]
    synced(fresh)
    assert texts(fresh.facts()) == ["My son is allergic to peanuts"]


def test_what_was_forgotten_while_it_was_off_is_deleted_and_not_brought_back(gateway, open_gateway, settings):
    tea = gateway.save("I drink rooibos").fact
    synced(gateway)
    gateway.close()
    open_gateway().forget(tea.id)
    again = open_gateway(**settings)

    assert again.recall("rooibos").hits == []
    assert (synced(again), again.facts()) == ([], [])


def test_archive_search_goes_through_it_and_private_messages_stay_at_home(gateway, settings, monkeypatch):
    monkeypatch.setattr(search, "SAMPLED", 2)
    chatter = [f"Invoice number {number} was sent to accounting" for number in range(12)]
    archive(gateway, *chatter[:5], "Our puppy chewed up the sofa cushions again", *chatter[5:])
    say(gateway, "The garage code is 4471")
    synced(gateway)

    assert remote(gateway, "qdrant").layer.archive.count() == 13
    assert found(gateway, "dog destroying furniture")[0] == "Our puppy chewed up the sofa cushions again"
    assert internals(gateway).archive_search._catalog._rows == 0

    gateway.forget(gateway.recall("puppy", scope="archive").hits[0].id)
    synced(gateway)
    wanted = internals(gateway).models.loaded.encoder.encode("Our puppy chewed up the sofa cushions again")
    gateway.close()
    with closing(QdrantClient(path=settings["qdrant_url"])) as client:
        assert client.query_points("recuerda-archive", [wanted.tolist()], limit=1).points[0].score < 0.5


def test_while_it_is_down_changes_wait_and_everything_else_works(open_gateway, monkeypatch):
    monkeypatch.setattr(search, "SAMPLED", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        gateway = open_gateway(qdrant_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        gateway.save("I drink rooibos")
        archive(gateway, "Our puppy chewed up the sofa cushions again", "The invoice was sent")
        gateway.monitor.sync_remotes(60)
        recalled, health = gateway.recall("rooibos"), gateway.health()

        assert (texts(recalled.hits), recalled.layers["qdrant"]) == (["I drink rooibos"], "failed")
        assert "puppy" in found(gateway, "dog destroying furniture")[0]
        assert health.layers["qdrant"] == "failed" and "RECUERDA_QDRANT_URL" in health.problems[0]
        assert qdrant_part(gateway).backlog


def test_an_address_that_is_neither_a_url_nor_a_folder_is_refused(open_gateway):
    with pytest.raises(SettingsError, match="RECUERDA_QDRANT_URL"):
        open_gateway(qdrant_url="localhost:6333")


def test_a_missing_client_is_named_with_its_extra(open_gateway, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "layers.qdrant", None)  # importing it now fails

    with pytest.raises(SettingsError, match=r"RECUERDA_QDRANT_URL.*`qdrant` extra.*pipx inject recuerda qdrant-client"):
        open_gateway(**settings)


def test_a_lost_archive_collection_is_rebuilt_within_minutes(gateway, later):
    archive(gateway, "Our puppy chewed up the sofa")
    synced(gateway)
    qdrant = remote(gateway, "qdrant")
    with qdrant.layer._server.client() as client:
        client.delete_collection("recuerda-archive")
    archive(gateway, "The ferry was late", conversation="c2")
    gateway.catch_up()

    for _ in range(12):
        qdrant.run()
        later(10)

    assert (qdrant.backlog(), qdrant.layer.archive.count()) == (0, 2)
