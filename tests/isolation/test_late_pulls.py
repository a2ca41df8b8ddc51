"""Changes that cross because a home pulls late, fails, or writes at the same time as another."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

from gateway.base.errors import NotFoundError, StorageError
from tests.isolation.homes import Home, Killed, save_in_editor


@pytest.fixture
def flat(home):
    """Olga, Ana and Luis write in "flat", where Ana has said where the bike is."""
    olga = Home(home)
    ana, luis = olga.invite("Ana"), olga.invite("Luis")
    olga.gateway.spaces.share("flat", [ana.id, luis.id])
    ana.pull()
    fact = ana.gateway.save("The bike is in the shed", space="flat").fact
    homes = [olga, ana, luis]

    def agreed():
        for each in homes:
            each.pull()
        [texts] = {tuple(each.texts("flat")) for each in homes}
        return [*texts]

    agreed()
    yield SimpleNamespace(olga=olga, ana=ana, luis=luis, id=fact.id, agreed=agreed, log=home / "household/shared.jsonl")
    for each in homes:
        each.gateway.close()


def test_a_change_that_another_member_reverses_is_seen_as_reversed(flat):
    [item] = flat.luis.gateway.lists.add("shopping", ["milk"], space="flat").added
    flat.ana.gateway.lists.change(item.id, done=True)

    flat.luis.gateway.lists.change(item.id, done=False)

    assert [each.is_ticked for each in flat.ana.facts() if each.id == item.id] == [False]


@pytest.mark.parametrize("is_by_hand", [True, False])
def test_a_hand_edit_that_crosses_another_members_edit_is_kept_beside_it(flat, is_by_hand):
    flat.luis.type_in("flat", "the shed", "the garage")
    if is_by_hand:
        flat.ana.type_in("flat", "the shed", "the hall")
    else:
        flat.ana.gateway.editor.change(flat.id, text="The bike is in the hall")

    assert flat.agreed() == ["The bike is in the garage", "The bike is in the hall"]


def test_a_stale_copy_does_not_take_back_another_members_hand_edit(flat):
    stale = flat.luis.page("flat").read_text()
    flat.ana.type_in("flat", "the shed", "the hall")
    flat.agreed()

    save_in_editor(flat.luis.page("flat"), f"- Bins go out on Monday\n{stale}")

    assert flat.agreed() == ["Bins go out on Monday", "The bike is in the hall"]


def test_a_stale_copy_with_a_members_earlier_name_changes_nothing(flat):
    flat.ana.gateway.save("My car is a Seat", space="flat")
    flat.luis.pull()
    stale = flat.luis.page("flat").read_text()
    flat.ana.gateway.members.change(name="Anita")
    flat.luis.pull()

    save_in_editor(flat.luis.page("flat"), stale)

    assert ("Anita's car is a Seat" in flat.luis.texts(), "My car is a Seat" in flat.ana.texts()) == (True, True)


@pytest.mark.parametrize("places", [["hall", "hall"], ["hall", "yard", "loft"], ["hall", "shed"]])
def test_an_editor_that_saves_again_without_reloading_goes_on_changing_one_fact(flat, places):
    opened = flat.luis.page("flat").read_text()

    for place in places:
        save_in_editor(flat.luis.page("flat"), opened.replace("shed", place))

        assert flat.agreed() == [f"The bike is in the {place}"]


def test_a_hand_edit_of_a_fact_that_was_withdrawn_meanwhile_becomes_personal(flat):
    flat.luis.type_in("flat", "the shed", "the garage")

    flat.ana.gateway.editor.move(flat.id, "personal")

    assert (flat.agreed(), flat.luis.texts()) == ([], ["The bike is in the garage"])
    assert flat.luis.words_in_files("the shed") == set()


def test_a_hand_edit_made_outside_the_space_survives_coming_back(flat):
    flat.ana.gateway.spaces.leave("flat")
    flat.ana.type_in("flat", "the shed", "the hall")
    flat.ana.pull()

    flat.olga.gateway.spaces.share("flat", [flat.ana.id])

    assert "The bike is in the hall" in flat.ana.texts()
    assert flat.olga.texts() == ["The bike is in the shed"]


def test_moving_a_line_out_by_hand_withdraws_its_history(flat):
    flat.ana.gateway.editor.change(flat.id, text="The bike is in the hall")
    flat.agreed()
    [line] = [each for each in flat.ana.page("flat").read_text().splitlines(keepends=True) if "hall" in each]

    flat.ana.type_in("flat", line, "")
    save_in_editor(flat.ana.page("personal"), line + flat.ana.page("personal").read_text())

    assert (flat.agreed(), flat.luis.facts(), flat.ana.texts()) == ([], [], ["The bike is in the hall"])


def test_a_hand_edit_that_is_merged_again_after_a_kill_is_one_fact(flat):
    flat.luis.type_in("flat", "the shed", "the garage")
    with pytest.raises(Killed), flat.luis.failing("kill"):
        flat.luis.pull()
    flat.luis.restart()

    assert flat.agreed() == ["The bike is in the garage"]


def test_an_older_database_publishes_nothing(flat):
    older = flat.luis.copy_of_database()
    flat.luis.gateway.spaces.leave("flat")
    flat.olga.gateway.spaces.share("flat", [flat.ana.id, flat.luis.id])
    flat.luis.restart(older)
    assert flat.agreed() == ["The bike is in the shed"]

    flat.ana.type_in("flat", "the shed", "the hall")
    flat.agreed()
    flat.luis.restart(older)

    assert flat.agreed() == ["The bike is in the hall"]
    assert [each.person for each in flat.olga.facts() if each.current] == ["Ana"]


@pytest.mark.parametrize("name", ["ana", "luis"])
def test_an_older_database_does_not_take_back_a_restore(flat, name):
    older = (home := getattr(flat, name)).copy_of_database()
    flat.olga.gateway.editor.undo(flat.id)
    home.pull()
    flat.olga.gateway.editor.restore(flat.id)

    home.restart(older)

    assert flat.agreed() == ["The bike is in the shed"]


def test_an_older_database_does_not_share_what_was_moved_out_before_the_sharing(flat):
    fact = flat.ana.gateway.save("I am looking for another job", space="work").fact
    older = flat.ana.copy_of_database()
    flat.ana.gateway.editor.move(fact.id, "personal")
    flat.ana.gateway.spaces.share("work", [flat.luis.id])

    flat.ana.restart(older)

    assert (flat.ana.texts("personal"), flat.luis.texts("work")) == ([fact.text], [])


def test_a_withdrawal_that_was_cut_short_is_completed(flat):
    with pytest.raises(StorageError), flat.ana.failing("full disk"):
        flat.ana.gateway.editor.move(flat.id, "personal")

    assert (flat.agreed(), flat.ana.texts("personal")) == ([], ["The bike is in the shed"])


def test_a_hand_edit_does_not_take_back_a_withdrawal_that_was_cut_short(flat):
    with pytest.raises(Killed), flat.ana.failing("kill"):
        flat.ana.gateway.editor.move(flat.id, "personal")
    flat.ana.restart()

    flat.ana.type_in("flat", "the shed", "the hall")

    assert (flat.agreed(), flat.ana.texts("personal")) == ([], ["The bike is in the hall"])


def test_a_fact_withdrawn_from_one_space_is_shared_with_the_next(flat):
    flat.ana.gateway.editor.move(flat.id, "club")

    flat.ana.gateway.spaces.share("club", [flat.luis.id])

    assert flat.luis.texts("club") == ["The bike is in the shed"]


@pytest.mark.parametrize("is_moved", [False, True])
def test_what_a_member_kept_from_a_space_that_they_left_can_be_shared_in_another(flat, is_moved):
    flat.ana.gateway.spaces.leave("flat")

    flat.ana.gateway.spaces.share("club" if is_moved else "flat", [flat.luis.id])
    if is_moved:
        flat.ana.gateway.editor.move(flat.id, "club")

    there = flat.luis.texts("club" if is_moved else "flat-ana")
    assert there == flat.ana.texts() == flat.olga.texts() == ["The bike is in the shed"]


def test_forgetting_spares_an_earlier_version_that_was_restored_since_the_last_pull(flat):
    new = flat.luis.gateway.editor.change(flat.id, text="The bike is in the hall").fact
    flat.agreed()
    flat.luis.gateway.editor.undo(new.id)
    flat.luis.store.erase([flat.luis.store.fact(new.id)])

    assert flat.agreed() == ["The bike is in the shed"]


def test_undoing_a_shared_fact_does_not_share_its_personal_history(flat):
    old = flat.ana.gateway.save("The party is in zanzibar").fact
    new = flat.ana.gateway.editor.change(old.id, text="The party is at home").fact
    flat.ana.gateway.editor.move(new.id, "flat")

    flat.ana.gateway.editor.undo(new.id)

    assert (flat.agreed(), flat.ana.texts("personal")) == (["The bike is in the shed"], [old.text])


def test_restoring_a_backup_changes_no_shared_fact(flat):
    flat.luis.gateway.editor.change(flat.id, private=True)
    backup = flat.luis.gateway.backups.back_up().path
    assert [each.private for each in flat.ana.facts()] == [True]
    flat.ana.gateway.editor.change(flat.id, private=False)

    flat.luis.gateway.backups.restore(backup)

    assert [each.private for each in flat.ana.facts()] == [False]


def test_a_lost_log_is_filled_again_at_once_and_a_member_who_leaves_keeps_nothing(flat):
    flat.log.unlink()

    flat.luis.gateway.spaces.leave("flat")
    flat.ana.pull()

    assert ("the shed" in flat.log.read_text(), flat.luis.facts()) == (True, [])


@pytest.mark.parametrize("key", ["space", "text"])
def test_a_damaged_entry_stops_no_home_and_is_published_again(flat, key):
    flat.log.write_text(flat.log.read_text().replace(f'"{key}"', '"damaged"'))

    flat.olga.gateway.save("Bins go out on Monday", space="flat")

    assert flat.agreed() == ["Bins go out on Monday", "The bike is in the shed"]
    assert "the shed" in str(flat.olga.store.sharing.directory.log.read())


def test_a_shared_fact_cannot_be_forgotten_or_withdrawn_while_the_directory_is_damaged(flat):
    fact, path = flat.olga.gateway.save("Rent is 800", space="flat").fact, flat.olga.store.sharing.directory.path
    sound = path.read_bytes()
    path.write_text("{")

    with pytest.raises(StorageError, match="Put back a copy"):
        flat.olga.gateway.forget_id(fact.id)
    with pytest.raises(StorageError, match="Put back a copy"):
        flat.olga.gateway.editor.move(fact.id, "personal")
    flat.olga.gateway.save("Bins go out on Monday", space="flat")
    path.write_bytes(sound)

    assert flat.agreed() == ["Bins go out on Monday", "Rent is 800", "The bike is in the shed"]


def test_an_edit_that_crosses_the_forgetting_of_its_fact_is_refused(flat):
    with flat.luis.store.lock():
        flat.ana.gateway.forget_id(flat.id)
        with pytest.raises(NotFoundError):
            flat.luis.gateway.editor.change(flat.id, text="The bike is in the big shed")

    assert flat.agreed() == []


def test_a_member_may_leave_and_come_back_any_number_of_times(flat):
    for number in range(4):
        flat.luis.pull()
        [name] = flat.luis.store.sharing.spaces()
        flat.luis.gateway.spaces.leave(name)
        flat.luis.gateway.save(f"Note {number} is mine", space=name)
        flat.olga.gateway.spaces.share("flat", [flat.luis.id])

    assert (len(flat.luis.texts()), flat.olga.texts()) == (5, ["The bike is in the shed"])


def write_and_forget(gateway, name, rounds=4):
    for number in range(rounds):
        gateway.lists.add("shopping", ["milk", f"{name}{number}x"], space="flat")
        gateway.forget_id(gateway.save(f"{name}{number} likes zanzibar", space="flat").fact.id)
        with suppress(NotFoundError):
            gateway.spaces.share("flat", [each.id for each in gateway.members.all()])


def test_members_who_write_at_once_in_threads_and_processes_lose_nothing(flat, home):
    script = (
        "import sys, pathlib; from tests.isolation import homes, test_late_pulls as test;"
        "gateway = homes.Home(pathlib.Path(sys.argv[1]), sys.argv[2]).gateway; print(flush=True);"
        "test.write_and_forget(gateway, 'e'); gateway.close()"
    )
    served = flat.olga.gateway.household.gateway_of  # these also make each other pull after an erasure
    writers = {"a": flat.olga.gateway, "b": served(flat.ana.id), "c": served(flat.luis.id), "d": flat.ana.gateway}

    with subprocess.Popen([sys.executable, "-c", script, home, flat.luis.id], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with ThreadPoolExecutor(4) as pool:
            [*pool.map(write_and_forget, writers.values(), writers)]

    items = [f"{name}{number}x" for name in "abcde" for number in range(4)]
    assert (process.returncode, flat.agreed()) == (0, sorted(["The bike is in the shed", "milk", *items]))
    assert [each.words_in_files("zanzibar") for each in (flat.olga, flat.ana, flat.luis)] == [set()] * 3
