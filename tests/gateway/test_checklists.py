"""Lists are Markdown checklists, under the same promises as every other file."""

import shutil

import pytest

from channels.imports import Importer
from tests.internals import internals
from tests.support import append, edit, files_holding, memory_file, remove_lines, say, texts


@pytest.fixture
def gateway(open_gateway):
    gateway = open_gateway(embedding_model="off")
    gateway.lists.add("shopping", ["milk", "eggs", "tortillas"])
    return gateway


@pytest.fixture
def path(gateway):
    return memory_file(gateway, "lists/shopping.md")


def items(gateway, name="shopping", space="personal"):
    found = (each for each in gateway.lists.read(space=space) if each.name == name)
    return {item.text: item for each in found for item in each.items}


def state(gateway, name="shopping", space="personal"):
    return {text: item.done for text, item in items(gateway, name, space).items()}


def test_a_list_is_a_file_of_checkboxes_and_no_memory(gateway, path):
    gateway.lists.change(items(gateway)["eggs"].id, done=True)

    lines = [line.partition(" <!--")[0] for line in path.read_text().splitlines() if line.startswith("-")]
    assert lines == ["- [ ] milk", "- [x] eggs", "- [ ] tortillas"]
    assert gateway.facts() == gateway.facts(retired=True) == gateway.recall("milk", scope="facts").hits == []
    assert "milk" not in gateway.context().text + memory_file(gateway).read_text()
    assert gateway.save("milk").outcome == "saved"


def test_every_kind_of_hand_edit_is_taken_in(gateway, path):
    edit(path, "[ ] milk", "[X] milk")
    edit(path, "eggs", "6 eggs")
    remove_lines(path, "tortillas")
    append(path, "- [ ] rice\n* limes\n- [] salt\n- [x] jam\n")
    as_saved = path.read_bytes()

    assert state(gateway) == {"milk": True, "6 eggs": False, "rice": False, "limes": False, "salt": False, "jam": True}
    assert path.read_bytes() == as_saved

    edit(path, "[X] milk", "[ ] milk")
    edit(path, "[ ] rice", "[x] rice")
    assert [text for text, is_done in state(gateway).items() if is_done] == ["rice", "jam"]


@pytest.mark.parametrize("typed", ["- [x ] milk", "- [ x]milk", "-[x] milk", "- [✔️] milk", "- [ ] ~~milk~~"])
def test_an_item_is_ticked_however_it_is_typed_and_can_be_unticked(gateway, path, typed):
    edit(path, "- [ ] milk", typed)
    assert state(gateway) == {"milk": True, "eggs": False, "tortillas": False}

    gateway.lists.change(items(gateway)["milk"].id, done=False)

    assert "[ ] milk <!--" in path.read_text()


def test_a_short_line_is_an_item_with_or_without_a_bullet(gateway, path):
    append(path, "rice\n[ ] beans\n-limes\n- [ ] cheese\n  - [ ] brie\nThe shop shuts at six.\n")
    assert [*state(gateway)][3:] == ["rice", "beans", "limes", "cheese", "brie"]

    gateway.lists.change(items(gateway)["limes"].id, done=True)

    assert "\n- [x] limes <!--" in path.read_text() and state(gateway)["limes"]


def test_a_new_file_is_a_new_list_and_keeps_its_prose(gateway):
    path = memory_file(gateway, "spaces/home/lists/Gift Ideas.md")
    path.parent.mkdir(parents=True)
    path.write_text("# Gifts\n\nNothing over 30.\n\n- [ ] kite\n\nAsk Ana first.\n")

    gateway.lists.add("gift ideas", ["scarf"], space="home")

    assert state(gateway, "gift-ideas", "home") == {"kite": False, "scarf": False}
    assert [each.name for each in path.parent.iterdir()] == ["Gift Ideas.md"]
    assert (
        path.read_text().index("Nothing over 30") < path.read_text().index("scarf") < path.read_text().index("Ask Ana")
    )


def test_a_line_moves_between_lists(gateway, path):
    line = next(each for each in path.read_text().splitlines(True) if "eggs" in each)
    edit(path, line)
    path.with_name("costco.md").write_text(line)

    assert (state(gateway), state(gateway, "costco")) == ({"milk": False, "tortillas": False}, {"eggs": False})


def test_a_stale_copy_merges_three_ways(gateway, path):
    gateway.lists.add("shopping", ["rice", "ointment"])
    stale, known = path.read_text(), items(gateway)
    gateway.lists.change(known["milk"].id, done=True)
    gateway.lists.remove(known["eggs"].id)
    gateway.forget_id(known["ointment"].id)
    gateway.lists.add("shopping", ["limes"])

    path.write_text(stale.replace("[ ] tortillas", "[x] tortillas") + "- [ ] salt\n")

    assert state(gateway) == {"milk": True, "tortillas": True, "rice": False, "limes": False, "salt": False}
    assert "[x] milk" in path.read_text() and "limes" in path.read_text()
    assert "eggs" not in path.read_text() and "ointment" not in path.read_text()


def test_a_cleared_list_has_no_file_and_a_stale_copy_does_not_refill_it(gateway, path):
    stale = path.read_text()
    gateway.lists.clear("groceries")
    assert not path.exists() and gateway.lists.read() == []

    path.write_text(stale + "- [ ] salt\n")

    assert state(gateway) == {"salt": False}


def test_a_missing_file_is_written_again(gateway, path):
    path.unlink()

    assert len(state(gateway)) == 3
    assert "- [ ] tortillas" in path.read_text()


def test_many_lines_removed_at_once_wait_for_review(gateway, path):
    gateway.lists.add("shopping", [f"spice {letter}" for letter in "bcfghjklmn"])
    remove_lines(path, "spice")
    assert len(state(gateway)) == 3

    assert len(gateway.editor.review(keep=True)) == 10

    assert len(state(gateway)) == 13 and "spice n" in path.read_text()


def test_the_lists_are_rebuilt_from_the_files_alone(gateway, open_gateway, tmp_path):
    gateway.lists.change(items(gateway)["eggs"].id, done=True)
    gateway.lists.add("tasks", ["pay the rent"], due="2031-03-05")
    shutil.copytree(gateway.home.memory, tmp_path / "other" / "memory")

    other = open_gateway(embedding_model="off", home=tmp_path / "other")

    assert state(other) == {"milk": False, "eggs": True, "tortillas": False}
    assert [each.due for each in items(other, "tasks").values()] == ["2031-03-05"]


def test_a_secret_item_stays_on_its_list_but_not_in_its_file(gateway, path):
    [item] = gateway.lists.add("shopping", ["my gate code is 4821"]).added
    gateway.lists.change(item.id, done=True)
    internals(gateway).store.catch_up(thoroughly=True)

    assert state(gateway)[item.text] and item.private
    assert "4821" not in path.read_text() and "4821" in memory_file(gateway, "private.md").read_text()


@pytest.mark.parametrize("is_typed", [False, True])
def test_a_task_is_a_checkbox_that_can_be_ticked_unticked_and_forgotten(gateway, is_typed):
    path = memory_file(gateway)
    if is_typed:
        append(path, "- [ ] call the podiatrist\n")
    else:
        gateway.lists.add("tasks", ["call the podiatrist"])
    [task] = gateway.facts()

    edit(path, "- [ ] call", "- [x] call")
    assert [each.retired for each in gateway.facts(retired=True)] == ["done"]
    edit(path, "- [x] call", "- [ ] call")
    assert [each.id for each in gateway.facts()] == [task.id]

    edit(path, "- [ ] call", "- [x] call")
    gateway.forget_id(task.id)
    assert files_holding(gateway.home.root, "podiatrist") == []


def test_a_list_that_was_saved_as_one_fact_is_read_and_changed(gateway):
    gateway.save("Shopping list: butter, jam and dish soap")
    assert "butter, jam, dish soap" in say(gateway, "what is on the shopping list?").text
    assert len(gateway.facts()) == 1

    gateway.lists.remove(items(gateway)["jam"].id)

    assert [*state(gateway)] == ["milk", "eggs", "tortillas", "butter", "dish soap"]
    assert texts(gateway.facts()) == []


def test_lists_and_tasks_work_in_chat_with_no_models(gateway):
    say(gateway, "packing list: socks, sun hat")
    say(gateway, "todo: call plumber, buy stamps")
    say(gateway, "called the plumber")

    assert "socks, sun hat" in say(gateway, "what's on my packing list?").text
    assert texts(say(gateway, "what do I need to do?").used) == ["buy stamps"]


@pytest.mark.parametrize("is_a_backup", [False, True])
def test_items_are_in_an_export_and_in_a_backup(gateway, open_gateway, tmp_path, is_a_backup):
    gateway.lists.change(items(gateway)["eggs"].id, done=True)
    gateway.backups.export(tmp_path / "export.jsonl")
    other = open_gateway(embedding_model="off", home=tmp_path / "other")

    if is_a_backup:
        other.backups.restore(gateway.backups.back_up().path)
    else:
        Importer(other).run([tmp_path / "export.jsonl"])

    assert state(other) == {"milk": False, "eggs": True, "tortillas": False}
