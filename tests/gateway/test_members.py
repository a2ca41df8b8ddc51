"""Inviting, joining, leaving and removing."""

from datetime import timedelta

import pytest
import time_machine

from channels.imports import Importer
from gateway.app.member_backups import back_up_members, restore_members
from gateway.base.errors import RecuerdaError
from layers.fact import now
from tests.household import Family
from tests.support import cloud_settings, files_holding, texts


@pytest.fixture
def family(open_gateway):
    return Family(open_gateway(embedding_model="off"))


def error_of(response):
    return response.status_code, response.json["error"]["code"]


def test_a_single_user_gets_no_folder_for_members(open_gateway, home):
    gateway = open_gateway(embedding_model="off")
    gateway.save("The boiler is in the attic", space="household")

    assert [each.id for each in gateway.members.all()] == ["owner"]
    assert {"household", "members"}.isdisjoint(path.name for path in home.iterdir())


@pytest.mark.parametrize("typed", [str, str.upper, lambda code: f" {code.replace('-', ' ')}\n", None])
def test_an_invitation_works_once_as_a_code_or_a_link(family, typed):
    invited = family.owner.post("members", name="Bea")
    body = {"invite": typed(invited["invite"]) if typed else invited["link"]}

    token = family.client().post("/api/join", json=body).json["token"]

    assert family.client(token).get("/api/me").json["name"] == "Bea"
    assert error_of(family.client().post("/api/join", json=body)) == (410, "invite_used")


def test_an_invitation_expires_with_time_with_a_new_one_and_with_removal(family):
    def join(invited):
        return family.client().post("/api/join", json={"invite": invited["invite"]})

    late, renewed, removed = (family.owner.post("members", name=name) for name in ("Bea", "Cy", "Di"))
    again = family.owner.post(f"members/{renewed['id']}/invite")
    family.owner.http.delete(f"/api/members/{removed['id']}")

    assert error_of(join(renewed)) == error_of(join(removed)) == (410, "invite_expired")
    assert join(again).status_code == 200
    with time_machine.travel(now() + timedelta(days=7, minutes=1)):
        assert error_of(join(late)) == (410, "invite_expired")
    assert error_of(join({"invite": "abcd-efgh-jkmn"})) == (404, "not_found")


def test_the_owner_cannot_get_a_second_invitation_for_someone_who_has_joined(family):
    assert family.owner.http.post(f"/api/members/{family.ana.id}/invite").status_code == 400


@pytest.mark.parametrize(
    "body",
    [
        {"name": "ANA"},
        {"name": "../x"},
        {"name": ""},
        {"name": "Bea", "phone": "555 0002"},
        {"name": "Bea", "phone": "+1 (555) 000-0002"},
        {"name": "Bea", "email": "Ana@example.com"},
        {"name": "Bea", "email": "a@example.com, b@example.com"},
    ],
)
def test_a_name_or_address_that_is_taken_or_malformed_is_refused(family, body):
    assert error_of(family.owner.http.post("/api/members", json=body)) == (400, "invalid_input")
    assert len(family.owner.get("members")["members"]) == 5


def test_a_name_may_have_underscores_and_the_marks_of_any_script(family):
    for name in ("Dev_1", "प्रिया"):
        member = family.add(name)
        member.post("spaces", name=member.id, writers=[family.tom.id])
        member.save("I like rooibos", member.id)

        assert [(each["text"], each["by"]) for each in family.tom.get("facts", space=member.id)["facts"]] == [
            (f"{name} likes rooibos", name)
        ]


def test_a_spaces_id_is_an_address_only_for_its_members(family):
    address = f"/api/spaces/{family.ana.get('spaces')['spaces'][0]['id']}"

    assert error_of(family.tom.http.patch(address, json={"name": "home"})) == (404, "not_found")
    assert family.ana.http.patch(address, json={"name": "home"}).json["name"] == "home"
    assert family.ana.http.delete(address).json == {"spaces": []}


def test_an_error_speaks_of_what_the_caller_sent(family):
    guesses = [family.client().post("/api/join", json={"invite": "abcd"}) for _ in range(11)]
    unnamed = family.ana.http.post("/api/spaces", json={"name": "", "writers": [family.tom.id]})

    assert (guesses[-1].status_code, "right code" in guesses[-1].text) == (429, True)
    assert "Give the space a name" in unnamed.text


def test_a_member_who_tries_the_owners_routes_is_told_that_there_is_no_such_thing(family):
    ana, owner = family.ana.http, family.owner.http

    assert ana.post("/api/members", json={"name": "Bea"}).json == ana.post("/api/nothing", json={}).json
    assert ana.delete(f"/api/members/{family.luis.id}").json == owner.delete("/api/members/nobody").json
    assert [each["phone"] for each in family.ana.get("members")["members"]] == [None, "+15550000002", None, None, None]


def test_removal_ends_every_credential_at_once_and_the_home_goes_a_month_later(family, home):
    ana, browser = family.ana, family.app.test_client()
    ana.save("I see a zanzibar therapist")
    ana.save("The boiler is in the attic", "household")
    agent = family.client(ana.post("agents", name="helper", personal=True)["token"])
    feed, link = ana.post("feed")["url"], ana.post("login")["link"]
    browser.post("/login", data={"token": ana.token})
    assert [each.status_code for each in (browser.get("/api/me"), agent.get("/api/agent"), browser.get(feed))] == [
        200
    ] * 3

    family.owner.http.delete(f"/api/members/{ana.id}")
    family.owner.gateway.household.refresh()

    assert [each.get("/api/me").status_code for each in (ana.http, browser, agent)] == [401] * 3
    assert "member removed" in ana.http.get("/api/me").text
    assert family.client().get(feed).status_code == 404
    assert family.client().post("/login", data={"key": link.partition("=")[2]}).status_code == 401
    assert files_holding(home, "zanzibar")

    with time_machine.travel(now() + timedelta(days=31)):
        family.owner.gateway.household.refresh()

    assert files_holding(home, "zanzibar") == []
    assert [(each["text"], each["by"]) for each in family.luis.get("facts")["facts"]] == [
        ("The boiler is in the attic", "Ana")
    ]


def test_a_member_leaves_with_an_export_that_opens_in_a_home_of_their_own(open_gateway, cloud, home, tmp_path):
    family = Family(open_gateway(embedding_model="off", **cloud_settings(cloud)))
    ana, household = family.ana, family.owner.gateway.household
    ana.save("I see a zanzibar therapist")
    family.luis.save("The boiler is in the attic", "household")
    family.luis.save("I keep a diary")
    ana.texts()
    for each in household.gateways():
        each.monitor.sync_remotes()
    (export := tmp_path / "ana.jsonl").write_bytes(ana.http.get("/api/export").data)
    assert "zanzibar" in str(cloud.texts())

    ana.http.delete("/api/me")
    household.refresh()

    assert files_holding(home, "zanzibar") == []
    assert ("zanzibar" in str(cloud.texts()), "diary" in str(cloud.texts())) == (False, True)
    own = open_gateway(embedding_model="off", home=tmp_path / "own")
    Importer(own).run([export])
    assert sorted(texts(own.facts())) == ["I see a zanzibar therapist", "The boiler is in the attic"]


def test_a_home_is_kept_until_its_cloud_copies_can_be_deleted(open_gateway, cloud, later):
    family = Family(open_gateway(embedding_model="off", **cloud_settings(cloud)))
    family.ana.save("I see a zanzibar therapist")
    family.ana.gateway.monitor.sync_remotes()

    cloud.fail(500)
    family.ana.http.delete("/api/me")
    family.owner.gateway.household.refresh()
    cloud.recover()
    assert family.ana.gateway.home.root.exists()

    later(3600)
    family.owner.gateway.household.refresh()

    assert (family.ana.gateway.home.root.exists(), "zanzibar" in str(cloud.texts())) == (False, False)


def test_a_damaged_directory_is_reported_and_left_alone_and_the_owner_carries_on(family, home):
    family.ana.save("The boiler is in the attic", "household")
    family.owner.texts()
    path = home / "household" / "directory.json"
    whole = path.read_bytes()
    path.write_bytes(whole[:100])

    family.owner.save("I keep a diary")

    assert family.ana.http.get("/api/me").status_code == 401
    assert family.owner.http.post("/api/members", json={"name": "Bea"}).status_code == 503
    assert any("directory.json" in each for each in family.owner.get("health")["problems"])
    assert (len(family.owner.texts()), path.read_bytes()) == (2, whole[:100])
    path.write_text(whole.decode(), "utf-8-sig")
    assert family.ana.texts() == ["The boiler is in the attic"]


def test_a_lost_directory_is_reported_and_no_new_one_takes_its_place(family, home):
    family.owner.gateway.backups.back_up()
    (home / "household" / "directory.json").unlink()

    assert any("it is missing" in each for each in family.owner.get("health")["problems"])
    assert family.owner.http.post("/api/members", json={"name": "Bea"}).status_code == 503

    family.owner.gateway.backups.restore(None)
    assert (family.ana.get("me")["name"], family.owner.get("health")["problems"]) == ("Ana", [])


def test_the_author_is_told_when_another_member_changes_or_forgets_their_fact(family):
    def notices():
        return [each["text"] for each in family.ana.get("messages")["messages"]][1:]

    fact = family.ana.save("Leo is allergic to nuts", "household")
    newer = family.luis.http.patch(f"/api/facts/{fact['id']}", json={"text": "Leo is allergic to eggs"}).json["fact"]

    assert newer["by"] == "Luis"
    assert notices() == ['Luis changed what you shared: "Leo is allergic to nuts" is now "Leo is allergic to eggs".']

    family.luis.http.delete(f"/api/facts/{family.ana.save('The bins go out on Monday', 'household')['id']}")

    assert notices()[1:] == ["Luis had me forget something that you shared. It is gone for everyone."]
    assert len(family.marta.get("messages")["messages"]) == 1  # that the space was shared with her


@pytest.mark.parametrize("way", ["folder", "command", "old home"])
def test_a_lost_machine_is_restored_for_every_member_and_no_backup_lands_in_the_wrong_home(open_gateway, tmp_path, way):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    settings = {"backup_command": f"cp {{}} {elsewhere}"} if way == "command" else {"backup_folder": str(elsewhere)}
    family = Family(open_gateway(embedding_model="off", **settings))
    family.owner.save("I keep a diary")
    family.ana.save("I see a therapist")
    family.ana.save("The boiler is in the attic", "household")
    family.owner.gateway.backups.back_up()
    assert back_up_members(family.owner.gateway) == ["Ana", "Luis", "Marta", "Tom"]

    elsewhere = family.owner.gateway.home.backups if way == "old home" else elsewhere
    new = open_gateway(embedding_model="off", home=tmp_path / "new")
    new.backups.restore(elsewhere, family.owner.gateway.backups.keys.current())

    assert restore_members(new, elsewhere) == dict.fromkeys(["Ana", "Luis", "Marta", "Tom"], "")
    assert texts(new.household.by_token(family.ana.token).facts()) == [
        "I see a therapist",
        "The boiler is in the attic",
    ]
    assert texts(new.facts()) == ["I keep a diary", "The boiler is in the attic"]
    with pytest.raises(RecuerdaError, match="another member's backup"):
        new.backups.restore(family.ana.gateway.backups.latest())


def test_a_restore_does_not_bring_back_a_removed_member(family):
    family.owner.gateway.backups.back_up()
    family.owner.http.delete(f"/api/members/{family.ana.id}")

    family.owner.gateway.backups.restore()

    assert family.ana.http.get("/api/me").status_code == 401


def test_a_new_token_ends_the_old_one_and_every_other_login(family):
    lost_phone, laptop = family.app.test_client(), family.app.test_client()
    for browser in (lost_phone, laptop):
        browser.post("/login", data={"token": family.ana.token})
    with laptop.session_transaction() as session:
        headers = {"X-CSRF-Token": session["csrf"]}

    new = family.client(laptop.post("/api/me/token", headers=headers).json["token"])

    assert [each.get("/api/me").status_code for each in (new, laptop, lost_phone, family.ana.http)] == [
        200,
        200,
        401,
        401,
    ]


def test_the_owner_is_told_whose_backups_fail(open_gateway):
    family = Family(open_gateway(embedding_model="off", backup_command="false", backup_encryption=False))

    family.ana.gateway.backups.run_nightly()

    [problem] = family.owner.get("health")["problems"]
    assert problem.startswith("Ana has a failing home or backup.")
    assert family.luis.get("health")["problems"] == []
