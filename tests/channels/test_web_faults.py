"""Missing pages, the login page, searching, and declining in Review."""

import json

import pytest

from channels.imports import Importer
from channels.web import create_app
from channels.wiring import Channels
from tests.server import TOKEN
from tests.support import archived_texts, client_of, texts


@pytest.fixture
def stranger(open_gateway):
    return create_app(Channels(open_gateway(embedding_model="off")), [TOKEN]).test_client()


def test_a_mistyped_address_is_a_page_with_a_way_back_and_a_route_stays_json(stranger):
    for path in ("/memroy", "/memory/", "/apiary/x"):
        page = stranger.get(path, headers={"Accept-Language": "es"})
        assert (page.status_code, page.mimetype) == (404, "text/html")
        assert 'href="/"' in page.text and "ninguna página" in page.text

    assert stranger.get("/api/memroy").status_code == 401
    assert (
        stranger.get("/api/memroy", headers={"Authorization": f"Bearer {TOKEN}"}).json["error"]["code"] == "not_found"
    )


def test_the_login_page_gives_the_tokens_path_only_to_this_machine(stranger, home):
    assert str(home / "token") in stranger.get("/login").text

    for elsewhere in ({"environ_base": {"REMOTE_ADDR": "192.0.2.7"}}, {"headers": {"X-Forwarded-For": "192.0.2.7"}}):
        page = stranger.get("/login", **elsewhere).text
        assert "$RECUERDA_HOME/token" in page and str(home) not in page


def test_letters_that_mean_nothing_find_no_fact_while_a_typo_or_a_related_word_does(gateway):
    for text in (
        "My plate is KLM 2290",
        "I love jazz",
        "im takin zinc",
        "Allergic to sesame",
        "My dentist is Dr Okafor",
    ):
        gateway.save(text)

    for typed in ("zzzzqq", "jkjkjk", "xqzvw", "qqq zzz"):
        assert gateway.browse(typed).facts == []
    for typed, word in (("seasme", "sesame"), ("teeth", "dentist"), ("music", "jazz")):
        assert word in gateway.browse(typed).facts[0].text


def test_a_declined_fact_leaves_the_archive_whole_and_no_import_brings_it_back(gateway, tmp_path):
    def import_notes(name, text):
        (tmp_path / name).write_text(text)
        return Importer(gateway, mines=True).run([tmp_path / name]).facts

    owner = client_of(Channels(gateway))
    assert import_notes("diary.md", "I am allergic to penicillin.\n") == 1
    [fact] = owner.get("/api/review").json["unaccepted"]

    assert owner.post(f"/api/facts/{fact['id']}/decline").json["declined"][0]["retired"] == "declined"

    assert archived_texts(gateway) == texts(gateway.recall("penicillin").hits) == ["I am allergic to penicillin."]
    assert import_notes("diary.md", "I am allergic to penicillin.\n\n") == 0
    assert import_notes("later.md", "By the way, I'm allergic to penicillin.\n") == 0
    (memories := tmp_path / "mem0.json").write_text(json.dumps([{"id": "1", "memory": "I'm allergic to penicillin"}]))
    assert Importer(gateway).run([memories]).facts == 0
    assert gateway.facts() == []
    own = gateway.save("I am allergic to penicillin").fact
    assert own.current and owner.post(f"/api/facts/{own.id}/decline").status_code == 400
