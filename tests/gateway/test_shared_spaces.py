"""How a shared space's facts get from one member's home to the others, and who may change them."""

import shutil
from zipfile import ZipFile

import pytest

from tests.household import Family
from tests.internals import internals
from tests.support import append, cloud_settings, edit, files_holding, memory_file, remove_lines

PAGE = "spaces/household/MEMORY.md"


@pytest.fixture
def family(open_gateway):
    """With no models, so that these tests are quick."""
    return Family(open_gateway(embedding_model="off"))


def test_a_shared_fact_reaches_the_members_of_its_space_and_nobody_else(family):
    fact = family.ana.save("The boiler is in the attic", "household")
    family.ana.save("I see a therapist on Mondays")

    for reader in (family.owner, family.luis, family.marta):
        [hit] = reader.get("recall", q="boiler therapist")["hits"]
        assert (hit["id"], hit["by"], hit["space"], hit["sources"]) == (fact["id"], "Ana", "household", [])
        assert "attic" in memory_file(reader.gateway, PAGE).read_text()
    assert (fact["by"], family.tom.texts()) == ("Ana", [])


def test_the_author_keeps_their_words_and_the_others_get_their_name(family):
    family.ana.save("My car is a Seat", "household")

    assert (family.ana.texts(), family.luis.texts()) == (["My car is a Seat"], ["Ana's car is a Seat"])


def test_an_outsider_who_names_the_space_gets_one_of_their_own(family):
    family.tom.save("The spare key is with Bea", "household")

    assert (family.tom.texts("household"), family.ana.texts()) == (["The spare key is with Bea"], [])


@pytest.mark.parametrize(("method", "body"), [("DELETE", None), ("PATCH", {"text": "No"}), ("PATCH", {"pinned": True})])
def test_a_reader_and_an_outsider_get_the_reply_for_a_fact_that_does_not_exist(family, method, body):
    fact = family.ana.save("The boiler is in the attic", "household")
    missing = family.marta.http.open("/api/facts/abcdefghjk", method=method, json=body)

    for refused in (family.marta, family.tom):
        response = refused.http.open(f"/api/facts/{fact['id']}", method=method, json=body)
        assert (response.status_code, response.json) == (404, missing.json)
    assert family.marta.texts() == family.luis.texts() == ["The boiler is in the attic"]


def test_a_reader_cannot_add_a_fact(family):
    response = family.marta.http.post("/api/facts", json={"text": "The cat is called Mo", "space": "household"})

    assert (response.status_code, family.marta.texts(), family.ana.texts()) == (404, [], [])


def test_a_forgotten_fact_is_gone_from_every_home_at_once(family, home):
    fact = family.ana.save("The boiler is in the zanzibar room", "household")
    assert "zanzibar" in family.marta.say("where is the boiler?")["reply"]

    family.luis.http.delete(f"/api/facts/{fact['id']}")

    assert files_holding(home, "zanzibar") == []


def test_a_space_shared_under_the_name_of_a_members_own_does_not_share_theirs(family):
    family.ana.save("I am looking for another job", "work")
    family.luis.save("The office opens at nine", "work")
    family.luis.post("spaces", name="work", writers=[family.ana.id])
    family.ana.save("The interview is with Verrow", "work")

    assert family.luis.texts() == family.ana.texts("work-luis") == ["The office opens at nine"]
    assert family.ana.http.patch("/api/spaces/work-luis", json={"name": "work"}).status_code == 400

    family.ana.http.patch("/api/spaces/work-luis", json={"name": "work", "merge": True})

    assert len(family.ana.texts("work")) == len(family.luis.texts("work")) == 3


def test_sharing_a_space_leaves_out_its_private_facts_and_its_history(family):
    family.luis.save("The safe is behind the mirror", "flat", private=True)
    old = family.luis.save("The rent is 800", "flat")
    family.luis.http.patch(f"/api/facts/{old['id']}", json={"text": "The rent is 900"})

    family.luis.post("spaces", name="flat", readers=[family.ana.id])

    assert (family.ana.texts(), family.ana.get("facts", retired=True)["facts"]) == (["The rent is 900"], [])
    assert family.luis.texts("personal") == ["The safe is behind the mirror"]


def test_only_its_creator_changes_who_is_in_a_space(family):
    family.ana.save("The boiler is in the attic", "household")

    assert (
        family.ana.http.post("/api/spaces", json={"name": "household", "writers": [family.tom.id]}).status_code == 404
    )
    assert family.tom.texts() == []


def test_a_member_who_is_taken_out_keeps_only_their_own_words_and_can_be_added_again(family):
    family.ana.save("The boiler is in the zanzibar room", "household")
    family.luis.save("The bins go out on Monday", "household")
    family.luis.say("where is the boiler?")

    family.owner.post("spaces", name="household", writers=[family.ana.id])

    assert family.luis.texts() == ["The bins go out on Monday"]
    assert files_holding(family.luis.gateway.home.root, "zanzibar") == []
    assert len(family.ana.texts()) == 2

    family.owner.post("spaces", name="household", writers=[family.ana.id, family.luis.id])

    assert len(family.luis.texts("household")) == 2


def test_undoing_a_shared_fact_takes_it_out_of_the_others_history(family):
    fact = family.ana.save("The party is in zanzibar", "household")
    assert family.luis.texts()

    family.ana.post(f"facts/{fact['id']}/undo")

    assert family.luis.texts() == files_holding(family.luis.gateway.home.root, "zanzibar") == []

    family.ana.post(f"facts/{fact['id']}/restore")

    assert family.luis.texts() == ["The party is in zanzibar"]


def test_a_writers_hand_edit_is_shared_and_the_old_wording_stays_in_history(family):
    family.ana.save("My bike is in the shed", "household")
    family.luis.texts()

    edit(memory_file(family.luis.gateway, PAGE), "the shed", "the garage")
    append(memory_file(family.luis.gateway, PAGE), "- The bins go out on Monday\n")
    family.luis.texts()

    facts, history = (family.ana.get("facts", retired=retired)["facts"] for retired in (False, True))
    assert {(each["text"], each["by"]) for each in facts} == {
        ("Ana's bike is in the garage", "Luis"),
        ("The bins go out on Monday", "Luis"),
    }
    assert [(each["text"], each["by"]) for each in history] == [("My bike is in the shed", "Ana")]


def test_a_readers_hand_edits_become_personal_facts(family):
    family.ana.save("The bike is in the shed", "household")
    family.ana.save("The boiler is in the attic", "household")
    family.marta.texts()
    page = memory_file(family.marta.gateway, PAGE)

    edit(page, "the shed", "the garage")
    edit(page, next(line for line in page.read_text().splitlines(True) if "attic" in line))
    append(page, "- The bins go out on Monday\n")

    assert sorted(family.marta.texts("personal")) == ["The bike is in the garage", "The bins go out on Monday"]
    assert sorted(family.marta.texts("household")) == ["The bike is in the shed", "The boiler is in the attic"]
    assert sorted(family.ana.texts()) == sorted(family.marta.texts("household"))


def test_two_members_changes_to_one_fact_are_both_kept(family):
    fact = family.ana.save("The boiler is in the attic", "household")
    family.luis.texts()
    edit(memory_file(family.luis.gateway, PAGE), " by:Ana", " by:Ana pinned")

    family.ana.http.patch(f"/api/facts/{fact['id']}", json={"tags": ["house"]})
    family.luis.texts()

    [merged] = family.ana.get("facts")["facts"]
    assert (merged["pinned"], merged["tags"]) == (True, ["house"])


def test_a_line_with_the_id_of_a_fact_in_another_space_neither_reads_nor_changes_it(family):
    fact = family.ana.save("The boiler is in the attic", "household")
    family.tom.post("spaces", name="club", writers=[family.marta.id])
    family.tom.save("The club meets on Friday", "club")
    page = memory_file(family.tom.gateway, "spaces/club/MEMORY.md")

    append(page, f"- Something else <!-- id:{fact['id']} 2026-01-01T00:00:00Z -->\n")
    family.tom.texts()
    family.tom.http.patch(f"/api/facts/{fact['id']}", json={"pinned": True})
    family.tom.http.delete(f"/api/facts/{fact['id']}")

    assert [(each["text"], each["pinned"]) for each in family.ana.get("facts")["facts"]] == [(fact["text"], False)]
    assert family.tom.texts() == ["The club meets on Friday"]


def test_a_lost_log_is_filled_again_by_the_authors(family, home):
    family.ana.save("The boiler is in the attic", "household")
    family.luis.texts()
    (home / "household" / "shared.jsonl").unlink()

    family.owner.post("spaces", name="household", writers=[family.ana.id, family.luis.id, family.tom.id])
    family.luis.texts(), family.ana.texts()

    assert [(each["text"], each["by"]) for each in family.tom.get("facts")["facts"]] == [
        ("The boiler is in the attic", "Ana")
    ]


def test_a_member_whose_home_is_lost_gets_the_shared_facts_again(family):
    family.ana.save("The boiler is in the attic", "household")
    family.luis.texts()
    internals(family.luis.gateway).store.close()
    family.luis.gateway.home.database.unlink()
    shutil.rmtree(family.luis.gateway.home.memory)

    assert family.luis.texts() == family.ana.texts() == ["The boiler is in the attic"]


@pytest.mark.parametrize("change", [{"space": "personal"}, {"private": True}])
def test_the_author_can_stop_sharing_a_fact_and_its_history(family, change):
    old = family.ana.save("The party is in zanzibar", "household")
    fact = family.ana.http.patch(f"/api/facts/{old['id']}", json={"text": "The party is near zanzibar"}).json["fact"]
    assert family.luis.http.patch(f"/api/facts/{fact['id']}", json={"space": "personal"}).status_code == 404

    family.ana.http.patch(f"/api/facts/{fact['id']}", json=change)

    assert family.luis.texts() == files_holding(family.luis.gateway.home.root, "zanzibar") == []
    assert family.ana.texts("personal") == ["The party is near zanzibar"]


def test_moving_a_personal_fact_shares_it_without_its_history(family):
    old = family.ana.save("The party is in zanzibar")
    fact = family.ana.http.patch(f"/api/facts/{old['id']}", json={"text": "The party is at home"}).json["fact"]

    family.ana.http.patch(f"/api/facts/{fact['id']}", json={"space": "household"})

    assert family.luis.texts() == ["The party is at home"]
    assert files_holding(family.luis.gateway.home.root, "zanzibar") == []


def test_a_fact_that_a_member_may_no_longer_read_leaves_their_cloud_container_and_stays_out(open_gateway, cloud):
    family = Family(open_gateway(embedding_model="off", **cloud_settings(cloud)))
    family.ana.save("The boiler is in the zanzibar room", "household")
    family.luis.texts()
    family.luis.gateway.monitor.sync_remotes()
    assert "zanzibar" in str(cloud.texts())

    family.luis.http.delete("/api/spaces/household")

    assert family.luis.get("recall", q="boiler")["hits"] == []
    family.luis.gateway.monitor.sync_remotes()
    assert ("zanzibar" in str(cloud.texts()), family.luis.texts()) == (False, [])


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_forgetting_reaches_the_backups_of_a_member_who_no_longer_has_the_fact(family, is_withdrawn):
    fact = family.ana.save("The party is in zanzibar", "household")
    family.luis.texts()
    backup = family.luis.gateway.backups.back_up().path
    if is_withdrawn:
        family.ana.http.patch(f"/api/facts/{fact['id']}", json={"space": "personal"})
    else:
        family.luis.http.delete("/api/spaces/household")
    family.luis.texts()

    family.ana.http.delete(f"/api/facts/{fact['id']}")
    family.luis.texts()
    family.luis.gateway.backups.close()

    with ZipFile(backup) as bundle:
        assert [name for name in bundle.namelist() if b"zanzibar" in bundle.read(name)] == []


def test_a_reader_who_confirms_a_bulk_removal_removes_only_their_own_facts(family):
    for number in range(10):
        family.ana.save(f"Shelf {number} holds jar {number}", "household")
        family.marta.save(f"Drawer {number} holds key {number}")
    for name in (PAGE, "MEMORY.md"):
        remove_lines(memory_file(family.marta.gateway, name), "holds")
    assert len(family.marta.get("review")["held"]) == 20

    family.marta.post("review", keep=False)

    assert (len(family.marta.texts("household")), family.marta.texts("personal")) == (10, [])


def test_renaming_a_space_takes_along_what_only_the_member_has_in_it(family):
    family.luis.save("The boiler is in the attic", "household")
    family.ana.save("The gift is in the attic", "household", tags=["only-me"])

    family.ana.http.patch("/api/spaces/household", json={"name": "casa"})

    assert (len(family.ana.texts("casa")), family.luis.texts()) == (2, ["The boiler is in the attic"])
