"""The Markdown is the owner's, and wins."""

import codecs
import shutil

import pytest

from layers.markdown import page
from tests.internals import internals
from tests.support import append, edit, memory_file, remove_lines, say, texts

LEEDS, MISO, TEA = "I live in Leeds", "My cat is called Miso", "I drink rooibos"


@pytest.fixture
def gateway(open_gateway):
    gateway = open_gateway()
    for text in (LEEDS, MISO, TEA):
        gateway.save(text)
    return gateway


@pytest.fixture
def path(gateway):
    return memory_file(gateway)


def test_an_added_line_is_taken_in_without_disturbing_the_editor(gateway, path):
    append(path, "- Dentist is Dr Okafor\n")
    as_saved = path.read_bytes()

    hit = gateway.recall("who is my dentist?").hits[0]

    assert (hit.text, hit.fact.origin, set(hit.layers)) == ("Dentist is Dr Okafor", "file", {"sqlite", "markdown"})
    assert path.read_bytes() == as_saved
    gateway.save("I drive a Kia")
    assert f"- Dentist is Dr Okafor <!-- id:{hit.id} " in path.read_text()


def test_a_changed_line_keeps_its_id_and_its_old_wording_goes_to_history(gateway, path):
    before = gateway.facts()[0]
    edit(path, "Leeds", "York")

    after = gateway.facts()[0]

    assert (after.id, after.text) == (before.id, "I live in York")
    assert [(fact.text, fact.retired) for fact in gateway.facts(retired=True)] == [(LEEDS, "edited")]
    assert LEEDS not in texts(gateway.recall("Leeds").hits)


def test_a_removed_line_retires_its_fact_and_putting_it_back_revives_it(gateway, path):
    original, ids = path.read_bytes(), [fact.id for fact in gateway.facts()]
    remove_lines(path, "Miso")
    assert texts(gateway.facts()) == [LEEDS, TEA]
    assert texts(gateway.facts(retired=True)) == [MISO]

    path.write_bytes(original)

    assert [fact.id for fact in gateway.facts()] == ids


def test_a_stale_copy_keeps_newer_facts_and_the_owners_line(gateway, path):
    in_editor = path.read_text()
    say(gateway, "my son needs his EpiPen packed for trips", "sms")
    gateway.save("I moved to Porto")
    gateway.forget(TEA)

    path.write_text(in_editor + "- Dentist is Dr Okafor\n")

    expected = {MISO, "my son needs his EpiPen packed for trips", "I moved to Porto", "Dentist is Dr Okafor"}
    assert set(texts(gateway.facts())) == expected == set(texts(internals(gateway).store.markdown.list()))
    assert "rooibos" not in path.read_text()


def test_a_removal_made_in_a_stale_copy_still_counts(gateway, path):
    in_editor = path.read_text()
    gateway.save("I drive a Kia")
    path.write_text(in_editor)
    remove_lines(path, "Miso")

    assert texts(gateway.facts()) == [LEEDS, TEA, "I drive a Kia"]


def test_a_forgotten_hand_written_line_stays_dead_in_a_stale_copy_but_can_be_typed_again(gateway, path):
    append(path, "- My locker is 212\n")
    in_editor = path.read_text()
    gateway.forget("My locker is 212")

    path.write_text(in_editor)
    assert "My locker is 212" not in texts(gateway.facts())
    assert "locker" not in path.read_text()

    append(path, "- My locker is 212\n")
    assert "My locker is 212" in texts(gateway.facts())


def test_an_edit_that_lands_in_the_middle_of_a_save_is_kept(gateway, path, monkeypatch):
    real_staged = page.staged

    def edit_then_stage(*arguments):
        monkeypatch.setattr(page, "staged", real_staged)
        append(path, "- Dentist is Dr Okafor\n")
        return real_staged(*arguments)

    monkeypatch.setattr(page, "staged", edit_then_stage)

    assert gateway.save("I drive a Kia").layers["markdown"] == "ok"
    assert {"Dentist is Dr Okafor", "I drive a Kia"} <= set(texts(internals(gateway).store.markdown.list()))


def test_a_line_can_move_between_files_in_two_saves(gateway, path):
    line, fact = next(each for each in path.read_text().splitlines(True) if "Miso" in each), gateway.facts()[1]
    remove_lines(path, "Miso")
    assert MISO not in texts(gateway.facts())
    (path.parent / "topics").mkdir()
    (path.parent / "topics/pets.md").write_text(line)

    assert fact.id in [each.id for each in gateway.facts()]
    gateway.save("I drive a Kia")
    assert "Miso" not in path.read_text()
    assert "topics/pets.md" in path.read_text()


def test_a_copied_and_edited_line_is_a_new_fact(gateway, path):
    line = next(each for each in path.read_text().splitlines(True) if "Miso" in each)
    edit(path, line, line.replace("cat is called Miso", "dog is called Taco") + line)

    assert texts(gateway.facts()) == [LEEDS, MISO, TEA, "My dog is called Taco"]


def test_ticking_a_task_closes_it(gateway, path):
    append(path, "- [ ] call the plumber\n")
    assert texts(gateway.context().sections["tasks"]) == ["call the plumber"]

    edit(path, "[ ]", "[x]")

    assert not gateway.context().sections["tasks"]


@pytest.mark.parametrize("damage", ["missing", "emptied", "blank", "zeros", "folder gone"])
def test_a_missing_or_emptied_file_is_damage_and_is_written_again(gateway, path, damage):
    if damage == "folder gone":
        shutil.rmtree(path.parent)
    elif damage == "missing":
        path.unlink()
    else:
        path.write_bytes({"emptied": b"", "blank": b" \n\n", "zeros": bytes(300)}[damage])

    assert texts(gateway.facts()) == [LEEDS, MISO, TEA]
    assert all(text in path.read_text() for text in (LEEDS, MISO, TEA))
    assert len(gateway.home.damaged_files()) == (damage == "zeros")


def test_a_file_cut_short_at_any_point_loses_nothing_and_adds_nothing(gateway, path):
    for share in range(3, 100, 6):
        content = path.read_bytes()
        path.write_bytes(content[: len(content) * share // 100])

        assert texts(gateway.facts()) == [LEEDS, MISO, TEA]
        assert sorted(texts(internals(gateway).store.markdown.list())) == sorted([LEEDS, MISO, TEA])


@pytest.mark.parametrize("lost", [2, 5, 12])
def test_a_file_cut_in_its_last_comment_takes_edits_as_before(gateway, path, lost):
    path.write_bytes(path.read_bytes()[:-lost] + b"\n- I play the oboe\n")
    assert "I play the oboe" in texts(gateway.facts())
    assert path.read_text().count("<!-- recuerda") == 1

    remove_lines(path, "oboe")

    assert texts(gateway.facts()) == [LEEDS, MISO, TEA]


def test_a_fence_left_open_never_swallows_what_was_added_at_the_end(gateway, path):
    edit(path, "<!-- recuerda revision", "```\n<!-- recuerda revision")
    append(path, "- Ana\n  - allergic to kiwi\n")
    for text in ("I drive a Kia", "My son is called Leo"):
        gateway.save(text)
        append(path, "\nA note.\n")

    assert "Ana: allergic to kiwi" in texts(gateway.facts())
    assert path.read_text().count("<!-- recuerda revision") == 2


def test_a_line_that_starts_with_its_id_stays_a_fact_when_the_file_is_written(gateway, path):
    append(path, "<!-- id:abcdefgh23 --># 12 is my locker")
    gateway.save("I drive a Kia")

    append(path, "- I play the oboe")

    assert "# 12 is my locker" in texts(gateway.facts())


@pytest.mark.parametrize("keep", [True, False])
def test_a_bulk_removal_waits_for_review(gateway, path, keep):
    append(path, "".join(f"- Shelf {number} holds books\n" for number in range(12)))
    assert len(gateway.facts()) == 15

    remove_lines(path, "Shelf")

    assert len(gateway.facts()) == 15
    assert "Shelf" not in path.read_text()
    assert "12 lines" in " ".join(gateway.health().problems)
    gateway.editor.review(keep=keep)
    assert len(gateway.facts()) == len(internals(gateway).store.markdown.list()) == (15 if keep else 3)
    assert not gateway.health().problems


def test_a_hand_edit_is_taken_in_while_sqlite_is_down_and_replayed(gateway, path, open_gateway):
    database = gateway.home.database
    gateway.close()
    database.rename(database.with_name("away"))
    database.mkdir()
    gateway = open_gateway()
    append(path, "- Dentist is Dr Okafor\n")
    remove_lines(path, "Miso")
    assert set(texts(gateway.facts())) == {LEEDS, TEA, "Dentist is Dr Okafor"}

    database.rmdir()
    database.with_name("away").rename(database)

    assert (
        texts(gateway.facts()) == [LEEDS, TEA, "Dentist is Dr Okafor"] == texts(internals(gateway).store.facts.list())
    )


FREE_FORM = """---
title: notes
---
# Notes about me

I keep this file by hand. The boiler is behind the pantry.

## People
* Ana
    * allergic to kiwi
    * plays the viola
* My accountant is Señor Núñez,
  who answers on Fridays

1. Renew the passport in May
2) Bins go out on Tuesday

```sh
- not a fact
```
<!--
- nor is this
-->
"""
FREE_FORM_FACTS = [
    "Ana: allergic to kiwi",
    "Ana: plays the viola",
    "My accountant is Señor Núñez, who answers on Fridays",
    "Renew the passport in May",
    "Bins go out on Tuesday",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_free_form_file_is_adopted_without_loss(open_gateway, tmp_path, newline, encoding):
    path = tmp_path / "other/memory/MEMORY.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(FREE_FORM.replace("\n", newline).encode(encoding))
    gateway = open_gateway(home=tmp_path / "other")

    assert texts(gateway.facts()) == FREE_FORM_FACTS
    assert "behind the pantry" in gateway.recall("where is the boiler").hits[0].text
    gateway.save("I drive a Kia")

    written = path.read_bytes()
    assert written.startswith(codecs.BOM_UTF8) == (encoding == "utf-8-sig")
    assert newline != "\r\n" or written.count(b"\n") == written.count(b"\r\n")
    kept = [line.partition(" <!-- id:")[0] for line in written.decode("utf-8-sig").splitlines()]
    assert kept[: len(FREE_FORM.splitlines())] == FREE_FORM.splitlines()
    assert texts(internals(gateway).store.markdown.list()) == [*FREE_FORM_FACTS, "I drive a Kia"]
    assert texts(open_gateway(home=tmp_path / "other").facts()) == [*FREE_FORM_FACTS, "I drive a Kia"]


def test_a_line_pasted_with_odd_characters_is_still_a_fact(gateway, path):
    append(path, "-\xa0Dentist\xa0is Dr Okafor\0\n")

    assert texts(gateway.facts())[-1] == "Dentist is Dr Okafor"


def test_a_key_pasted_into_the_file_moves_whole_and_goes_no_further(gateway, path):
    key = "sk-" + "a1B2" * 10
    append(path, f"- The staging key is {key}\n")
    gateway.save("I drive a Kia")
    gateway.editor.change(gateway.facts()[-2].id, tags=["work"])

    assert (key in path.read_text(), key in path.with_name("private.md").read_text()) == (False, True)
    assert "The staging key is [redacted]" in texts(gateway.recall("staging key").hits)


def test_a_linked_file_stays_a_link(gateway, path, tmp_path):
    target = tmp_path / "dotfiles.md"
    path.rename(target)
    path.symlink_to(target)

    gateway.save("I drive a Kia")

    assert path.is_symlink()
    assert "Kia" in target.read_text()


def test_a_line_edited_before_it_has_an_id_in_the_file_is_still_the_same_fact(gateway, path):
    append(path, "- I like quince\n")
    before = gateway.facts()[-1]
    edit(path, "quince", "quince jam")

    assert (gateway.facts()[-1].id, gateway.facts()[-1].text) == (before.id, "I like quince jam")


def test_a_line_that_is_moved_on_request_keeps_its_formatting(gateway, path):
    line = "- My dentist is **Dr Okafor** <!-- ask about the bill -->"
    append(path, f"{line}\n")

    gateway.editor.change(gateway.facts()[-1].id, pinned=True)

    assert f"## Pinned\n\n{line}" in path.read_text()


def test_marking_a_line_private_moves_it(gateway, path):
    edit(path, "#family -->", "#family private -->")

    assert gateway.facts()[1].private
    assert ("Miso" in path.read_text(), "Miso" in path.with_name("private.md").read_text()) == (False, True)


def test_an_older_database_that_is_put_back_overwrites_nothing(gateway, path, open_gateway):
    secret = gateway.save("I take warfarin").fact
    gateway.close()
    older = gateway.home.database.read_bytes()
    gateway.editor.change(secret.id, private=True)
    gateway.save("I moved to Porto")
    remove_lines(path, "Miso")
    edit(path, "rooibos", "mate")
    expected = {(fact.text, fact.private) for fact in gateway.facts()}
    gateway.close()

    gateway.home.database.write_bytes(older)

    assert {(fact.text, fact.private) for fact in open_gateway().facts()} == expected
