"""The archive may be the only copy: backups, restores, exports and reindexing."""

import shlex
import shutil
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from channels.imports import Importer
from gateway.base.errors import StorageError
from gateway.ops.backup.bundle import BadBackupError
from gateway.ops.backup.copies import listed
from gateway.search.archive import embedding
from gateway.store.export import items_of
from layers.fact import now
from layers.markdown import FileCopy
from tests.database import checkpoint, run_sql
from tests.internals import internals
from tests.support import (
    append,
    archive,
    archived_texts,
    edit,
    files_holding,
    found,
    memory_file,
    remove_lines,
    run_json,
    say,
    texts,
)

TALK, PROSE = "We watched a documentary about octopuses", "These are my own notes."


@pytest.fixture
def lived_in(gateway):
    for text in ("I live in Leeds", "I moved to Porto", "my locker is at Zanzibar gym", "the garage code is 90417"):
        say(gateway, text)
    say(gateway, "remind me tomorrow at 9 to call the vet")
    gateway.save("The build uses Bazel", space="shop", by_agent=True)
    append(memory_file(gateway), f"\n{PROSE}\n\n- I drink rooibos\n")
    archive(gateway, TALK, ("Ana", "Bye now, my locker is at Zanzibar gym"))
    gateway.recall("anything")
    return gateway


def everything(gateway):
    return [each for each in items_of(internals(gateway).store) if not isinstance(each, FileCopy)]


def lose_database(gateway, how="delete"):
    checkpoint(gateway)
    gateway.close()
    path = gateway.home.database
    if how == "delete":
        path.unlink()
    else:
        path.write_bytes(how(path.read_bytes()))


def test_an_export_reads_back_whole_and_adds_nothing_the_second_time(lived_in, open_gateway, tmp_path):
    lived_in.forget("my locker")
    lived_in.backups.export(file := tmp_path / "all.jsonl")
    other = open_gateway(home=tmp_path / "other")

    reports = [Importer(other).run([file]) for _ in range(2)]

    assert [(bool(each.messages), bool(each.facts), each.problems) for each in reports] == [
        (True, True, []),
        (False, False, []),
    ]
    assert everything(other) == everything(lived_in)
    assert (
        memory_file(other).read_text().split("<!-- recuerda")[0]
        == memory_file(lived_in).read_text().split("<!-- recuerda")[0]
    )
    archive(other, "my locker is at Zanzibar gym", conversation="later")
    assert ("Zanzibar" in file.read_text(), files_holding(other.home.root, "zanzibar")) == (False, [])


def test_an_older_export_brings_back_nothing_forgotten_and_overwrites_nothing(lived_in, open_gateway, tmp_path):
    lived_in.backups.export(file := tmp_path / "all.jsonl")
    other = open_gateway(home=tmp_path / "other")
    other.save("My cat is called Miso")
    other.forget(other.save("My locker is at Zanzibar gym.").fact.id)
    append(file, '{"type": "file", "space": "..", "name": "MEMORY.md", "text": "x"}\n')

    assert Importer(other).run([file]).skipped == 2
    assert {"My cat is called Miso", "I moved to Porto", "I drink rooibos"} <= set(texts(other.facts()))
    assert (PROSE in memory_file(other).read_text(), files_holding(other.home.root, "zanzibar")) == (True, [])


def test_a_fact_said_again_after_it_was_forgotten_survives_an_export(gateway, open_gateway, tmp_path):
    gateway.forget(gateway.save("My locker is at Zanzibar gym").fact.id)
    gateway.save("My locker is at Zanzibar gym")
    gateway.backups.export(file := tmp_path / "all.jsonl")

    Importer(other := open_gateway(home=tmp_path / "other")).run([file])

    assert texts(other.facts()) == ["My locker is at Zanzibar gym"]


@pytest.mark.parametrize("also_markdown", [False, True])
def test_a_restore_honours_what_was_forgotten_and_replaced_since(lived_in, open_gateway, home, tmp_path, also_markdown):
    backup = shutil.move(lived_in.backups.back_up().path, tmp_path)
    for words in ("my locker", "I drink rooibos"):
        lived_in.forget(words)
    lived_in.save("I moved to Oslo")
    lose_database(lived_in)
    if also_markdown:
        shutil.rmtree(home / "memory")

    assert run_json(home, "restore", backup)["messages"] == 12

    gateway = open_gateway()
    kept = {"the garage code is 90417", "The build uses Bazel", "I moved to Oslo"}
    assert (set(texts(gateway.facts())), found(gateway, "sea creatures film")[0]) == (kept, TALK)
    assert files_holding(home, "zanzibar") == files_holding(home, "rooibos") == []
    assert (PROSE in memory_file(gateway).read_text(), texts(gateway.reminders.coming())) == (True, ["call the vet"])


@pytest.mark.parametrize("how", ["delete", lambda content: b"garbage" * 1000, lambda content: content[:5000]])
def test_after_damage_the_archive_comes_from_the_last_good_backup(lived_in, open_gateway, later, how):
    lived_in.backups.back_up()
    newest = lived_in.backups.back_up().path
    lived_in.save("My cat is called Miso")
    lived_in.forget("my locker")
    newest.write_bytes(newest.read_bytes().replace(b"\x01", b"\x02"))
    current = set(texts(lived_in.facts()))
    lose_database(lived_in, how)

    gateway = open_gateway()
    gateway.facts()
    later(10)

    assert (set(texts(gateway.facts())), texts(gateway.facts(retired=True))) == (current, ["I live in Leeds"])
    assert gateway.why("Porto").fact.sources[0].channel == "web"
    assert (found(gateway, "octopuses")[0], found(gateway, "zanzibar")) == (TALK, [])
    assert gateway.history(1)[0].text.startswith("I'll remind you")
    with pytest.raises(BadBackupError, match="no sound backup"):
        gateway.backups.restore(newest)


def test_messages_since_the_backup_are_read_out_of_the_damaged_file(gateway, open_gateway, later):
    archive(gateway, TALK, *(f"Note {number} " * 50 for number in range(100)))
    lose_database(gateway, lambda content: content[: len(content) * 3 // 4 // 4096 * 4096])

    gateway = open_gateway()
    gateway.facts()
    later(10)

    assert found(gateway, "octopuses")[0] == TALK


def test_backups_are_nightly_rotated_copied_and_handed_over(open_gateway, home, tmp_path, clock):
    command = shlex.join(
        [sys.executable, "-c", "import shutil, sys; shutil.copy(*sys.argv[1:])", "{}", str(tmp_path / "sent")]
    )
    gateway = open_gateway(
        backups_kept=2,
        backup_folder=str(tmp_path / "disk"),
        backup_command=command,
        timezone="UTC",
        backup_encryption=False,
    )

    for moment in ("15T12:00", "15T23:00", "16T02:00", "16T03:05", "16T20:00", "19T09:00"):
        clock(f"2026-03-{moment}Z")
        gateway.backups.run_nightly()

    names = [path.name for path in listed(home / "backups")]
    assert [name[16:29] for name in names] == ["20260319T0900", "20260316T0305"]
    assert sorted(path.name for path in (tmp_path / "disk").iterdir()) == names[::-1]
    assert (tmp_path / "sent").read_bytes() == gateway.backups.latest().read_bytes()
    assert (gateway.backups.latest().stat().st_mode & 0o777, gateway.health().problems) == (0o600, [])


def test_the_last_copy_of_a_lost_archive_is_not_rotated_away(open_gateway, home, tmp_path):
    gateway = open_gateway(backups_kept=1)
    archive(gateway, TALK)
    fullest = gateway.backups.back_up().path
    lose_database(gateway)

    empty = open_gateway(backups_kept=1)
    newest = [empty.backups.back_up().path for _ in range(2)][-1]

    assert listed(home / "backups") == [newest, fullest]


def test_a_backup_that_cannot_be_sent_is_kept_reported_and_sent_later(open_gateway, tmp_path, later):
    gateway = open_gateway(backup_folder=str(tmp_path / "unmounted/copies"))
    with pytest.raises(StorageError, match="RECUERDA_BACKUP_FOLDER"):
        gateway.backups.back_up()
    assert "only" in open_gateway().health().problems[0]

    (tmp_path / "unmounted").mkdir()
    gateway.backups.keys.current()
    gateway.backups.keys.note_shown()
    gateway.backups.run_nightly()

    assert (
        len(listed(tmp_path / "unmounted/copies")),
        len(listed(gateway.home.backups)),
        gateway.health().problems,
    ) == (1, 1, [])


def test_a_reindex_serves_meanwhile_resumes_and_switches_only_when_whole(lived_in, open_gateway, home):
    run_sql(lived_in, "DELETE FROM message_terms")
    versions = internals(lived_in).store.embedding_versions
    [old], before = versions.all(), everything(lived_in)

    assert lived_in.archive.reindex().exists()
    internals(lived_in).embedder.work(seconds=0)
    run_sql(lived_in, "DELETE FROM message_vectors WHERE edition != ? AND message = 1", old.number)
    new = versions.all()[1]
    assert (versions.switch_to(new), versions.serving(old.model)) == (False, old)
    [hit] = internals(lived_in).archive_search.hits("sea creatures film", None, 1, beside=None, deep=False)
    assert hit.text == TALK

    resumed = open_gateway()
    assert resumed.archive.reindex() is None
    while internals(resumed).reindexer.step() | internals(resumed).embedder.work(seconds=1):
        pass
    assert (versions.all(), everything(resumed)) == ([new._replace(is_live=True)], before)
    assert (found(resumed, '"about octopuses"'), resumed.archive.index_state().under_way) == ([TALK], False)


@pytest.mark.parametrize("change", ["model", "chunking"])
def test_a_change_of_model_or_chunking_takes_a_snapshot_and_embeds_again(
    lived_in, open_gateway, models, monkeypatch, change
):
    [old] = internals(lived_in).store.embedding_versions.all()
    if change == "chunking":
        monkeypatch.setattr(embedding, "CHUNKING", 99)
    else:
        monkeypatch.setattr(models, "name", "another")
        monkeypatch.setattr(models, "loaded", replace(models.loaded, name="another"))
    gateway = open_gateway()

    assert internals(gateway).embedder.pending() == 7
    assert internals(gateway).archive_search.hits("octopuses", None, 1, beside=None, deep=False)[0].text == TALK
    internals(gateway).embedder.work(seconds=600)

    [new] = internals(gateway).store.embedding_versions.all()
    assert (
        new != old,
        len(listed(gateway.home.backups, kind="snapshot")),
        found(gateway, "sea creatures film")[0],
    ) == (
        True,
        1,
        TALK,
    )
    assert len(archived_texts(gateway)) == 12


def test_a_file_that_was_lost_with_the_database_comes_back_unasked(lived_in, open_gateway):
    lived_in.backups.back_up()
    lived_in.forget("my locker")
    current = set(texts(lived_in.facts()))
    lose_database(lived_in)
    memory_file(lived_in).unlink()

    assert set(texts((gateway := open_gateway()).facts())) == current
    assert (PROSE in memory_file(gateway).read_text(), "Zanzibar" in memory_file(gateway).read_text()) == (True, False)


def test_a_restore_leaves_edited_prose_alone_and_brings_back_lost_prose(lived_in):
    lived_in.backups.back_up()
    edit(memory_file(lived_in), PROSE, "These are newer notes.")
    assert (lived_in.backups.restore().added["prose"], PROSE in memory_file(lived_in).read_text()) == (0, False)

    memory_file(lived_in).unlink()
    lived_in.facts()
    assert (lived_in.backups.restore().added["prose"], PROSE in memory_file(lived_in).read_text()) == (1, True)


def test_a_cancelled_reminder_stays_so_and_a_new_one_is_salvaged(gateway, open_gateway, later):
    say(gateway, "remind me every Monday at 9 to put the bins out")
    gateway.backups.back_up()
    say(gateway, "cancel the bins reminder")
    say(gateway, "remind me tomorrow at 10am to renew my passport")
    archive(gateway, *(f"Note {number} " * 50 for number in range(50)))
    lose_database(gateway, lambda content: content[:-4096])
    gateway.home.reminders.unlink()

    (gateway := open_gateway()).facts()
    later(10)
    gateway.facts()

    assert texts(gateway.reminders.coming()) == ["renew my passport"]


def test_a_later_export_brings_its_edits_removals_and_privacy(lived_in, open_gateway, tmp_path, clock):
    lived_in.backups.export(older := tmp_path / "older.jsonl")
    clock((now() + timedelta(hours=1)).isoformat())
    edit(memory_file(lived_in), "rooibos", "mate")
    remove_lines(memory_file(lived_in), "Zanzibar")
    lived_in.save("I moved to Porto", private=True)
    lived_in.backups.export(newer := tmp_path / "newer.jsonl")
    other = open_gateway(home=tmp_path / "other")

    for file in (older, newer, older):
        Importer(other).run([file])

    assert {(f.text, f.private) for f in other.facts()} == {(f.text, f.private) for f in lived_in.facts()}
    assert [word in memory_file(other).read_text() for word in ("mate", "rooibos", "Porto")] == [True, False, False]


def test_the_recovery_copy_is_filled_again_with_what_no_backup_has(gateway, open_gateway):
    say(gateway, "Hello there")
    gateway.backups.back_up()
    say(gateway, TALK)
    gateway.home.recovery_copy.unlink()

    gateway.backups.keep_recoverable()

    spared = texts(internals(gateway).store.recovery_copy.everything())
    assert TALK in spared and "Hello there" not in spared
    lose_database(gateway)
    (reopened := open_gateway()).facts()
    assert {TALK, "Hello there"} <= {*archived_texts(reopened)}


def test_a_line_edited_while_the_database_was_lost_is_forgotten_in_its_first_wording_too(gateway, open_gateway, home):
    say(gateway, "remember my locker is at Zanzibar gym")
    lose_database(gateway)
    edit(home / "memory/MEMORY.md", "Zanzibar gym", "the pool")

    (reopened := open_gateway()).forget("my locker")
    reopened.facts()

    assert files_holding(home, "zanzibar") == []
