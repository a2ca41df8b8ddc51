"""What is forgotten leaves every copy that we hold, and everything else stays in them."""

import io
import json
import secrets
import shutil
import sqlite3
import sys
import zipfile
from contextlib import closing

import pyrage
import pytest
from click.testing import CliRunner

from channels.cli import main
from channels.imports import Importer
from gateway.base.errors import InvalidInputError
from gateway.base.message import Message
from gateway.ops.backup import erasing
from gateway.ops.backup.copies import listed
from gateway.ops.backup.encryption import MissingKeyError
from layers import files
from tests.database import checkpoint
from tests.internals import internals
from tests.support import (
    append,
    archived_texts,
    as_environment,
    edit,
    files_holding,
    memory_file,
    say,
    texts,
)

LOCKER, CAT, PROSE = "my locker is at Zanzibar gym", "my cat is called Miso", "These are my own notes."


@pytest.fixture
def open_home(open_gateway, monkeypatch):
    monkeypatch.setattr(erasing, "WAIT_SECONDS", 120)
    return lambda **settings: open_gateway(embedding_model="off", **settings)


@pytest.fixture
def disk(tmp_path):
    return tmp_path / "disk"


@pytest.fixture
def gateway(open_home, disk):
    gateway = open_home(backup_folder=str(disk))
    for text in (LOCKER, CAT):
        say(gateway, f"remember that {text}")
    say(gateway, "where is my locker?")
    append(memory_file(gateway), f"\n{PROSE}\n")
    gateway.facts()
    return gateway


def unpacked(path, gateway):
    """Decrypted and unzipped with none of our own code."""
    content = path.read_bytes()
    if content.startswith(b"age-"):
        key = gateway.backups.keys.path.read_text().splitlines()[1]
        content = pyrage.decrypt(content, [pyrage.x25519.Identity.from_str(key)])
    with zipfile.ZipFile(io.BytesIO(content)) as bundle:
        return b"".join(map(bundle.read, bundle.namelist())).lower()


def holding(gateway, word, *folders):
    zips = [path for folder in (gateway.home.root, *folders) for path in folder.rglob("*.zip*")]
    inside = [path.name for path in zips if word.encode() in unpacked(path, gateway)]
    return sorted([*inside, *files_holding(gateway.home.root, word)])


def damage(gateway, how):
    checkpoint(gateway)
    gateway.close()
    gateway.home.database.write_bytes(how(gateway.home.database.read_bytes()))


def test_backups_lose_the_fact_and_restore_everything_else(gateway, open_home, disk, tmp_path):
    gateway.backups.back_up()
    gateway.backups.make("snapshot")
    assert len([name for name in holding(gateway, "zanzib", disk) if ".zip" in name]) == 3

    gateway.forget(LOCKER)

    assert holding(gateway, "zanzib", disk) == []
    for number, path in enumerate([*listed(gateway.home.backups), *listed(disk)]):
        other = open_home(home=tmp_path / f"other{number}")
        other.backups.restore(path, str(gateway.backups.keys.path))
        assert (texts(other.facts()), PROSE in memory_file(other).read_text()) == ([CAT], True)
        assert archived_texts(other) == archived_texts(gateway)


def test_an_erased_message_and_an_earlier_wording_leave_the_backups(gateway):
    internals(gateway).ingester.add([Message("notes", "We saw an axolotl", "note", source_id="1")])
    gateway.backups.back_up()
    edit(memory_file(gateway), "Zanzibar gym", "the pool")

    gateway.forget("note")
    gateway.forget("my locker is at the pool")

    assert holding(gateway, "axolotl") == holding(gateway, "zanzib") == []


def test_a_forgotten_reminder_is_in_no_file_and_the_others_stay(gateway, open_home):
    for text in ("every day at 8am to take sertraline", "tomorrow at 9am to call the vet"):
        say(gateway, f"remind me {text}")
    gateway.backups.make("backup")
    [unwanted] = [each for each in gateway.reminders.coming() if "sertraline" in each.text]

    gateway.forget(unwanted.id)

    assert holding(gateway, "sertralin") == []
    gateway.close()
    gateway.home.database.unlink()
    (gateway := open_home()).facts()
    assert texts(gateway.reminders.coming()) == ["call the vet"]


def test_messages_that_only_a_backup_has_are_cleaned_and_kept(gateway, open_home, tmp_path):
    internals(gateway).ingester.add([Message("notes", f"We saw an axolotl. {LOCKER}.", "note", source_id="1")])
    backup = shutil.move(gateway.backups.make("backup"), tmp_path)
    gateway.close()
    gateway.home.database.unlink()
    (gateway := open_home()).facts()
    shutil.move(backup, gateway.home.backups)

    gateway.forget(LOCKER)

    assert holding(gateway, "zanzib") == []
    gateway.backups.restore()
    assert "We saw an axolotl. [forgotten]." in archived_texts(gateway)


def test_forgetting_one_item_of_a_list_leaves_the_others_in_the_copies(open_home, home, tmp_path):
    (gateway := open_home()).save("Mateo is allergic to peanuts and amoxicillin")
    backup = gateway.backups.make("backup")
    gateway.backups.export(export := home / "all.jsonl")

    gateway.forget("Mateo is allergic to amoxicillin")

    assert holding(gateway, "amoxicil") == []
    (restored := open_home(home=tmp_path / "restored")).backups.restore(backup)
    Importer(imported := open_home(home=tmp_path / "imported")).run([export])
    assert texts(restored.facts()) == texts(imported.facts()) == ["Mateo is allergic to peanuts"]


def test_a_fact_that_was_said_again_stays_in_later_backups(gateway):
    gateway.forget(LOCKER)
    gateway.save(LOCKER)
    backup = gateway.backups.make("backup")

    gateway.forget(CAT)

    with zipfile.ZipFile(backup) as bundle:
        assert all(LOCKER.encode() in bundle.read(name) for name in ("memory.db", "memory/MEMORY.md"))


def test_a_crash_midway_loses_nothing_and_the_next_command_finishes(gateway, open_home, monkeypatch, home):
    backups = [gateway.backups.make("backup") for _ in range(2)]
    before = [path.read_bytes() for path in backups]
    with monkeypatch.context() as patch:
        patch.setattr(files, "put_in_place", lambda *_: sys.exit())
        gateway.forget(LOCKER)
    (leftover := home / "backups/.scratch-killed").mkdir()
    (leftover / "memory.db").write_text(LOCKER)
    assert [path.read_bytes() for path in backups] == before

    open_home().close()

    assert (holding(gateway, "zanzib"), all(b"miso" in unpacked(path, gateway) for path in backups)) == ([], True)


def test_a_disk_that_was_away_is_cleaned_when_it_returns(gateway, disk, tmp_path, later):
    gateway.backups.back_up()
    disk.rename(tmp_path / "away")
    gateway.forget(LOCKER)
    gateway.backups.close()
    (tmp_path / "away").rename(disk)
    local = gateway.backups.latest().stat().st_ino

    later(60)
    gateway.backups.close()

    assert (holding(gateway, "zanzib", disk), gateway.backups.latest().stat().st_ino) == ([], local)


def test_on_a_new_machine_a_later_backup_keeps_an_untouched_one_from_reviving_it(gateway, open_home, tmp_path):
    (remote := tmp_path / "remote").mkdir()
    old = shutil.copy(gateway.backups.make("backup"), remote)
    gateway.forget(LOCKER)
    shutil.copy(gateway.backups.make("backup"), remote)

    (other := open_home(home=tmp_path / "other")).backups.restore(remote / old)

    assert (texts(other.facts()), files_holding(other.home.root, "zanzib")) == ([CAT], [])


@pytest.mark.parametrize(
    "how",
    [
        lambda content: bytes(4096) + content[4096:],
        lambda content: content[:-5000],
        lambda content: b"".join(bytes(9) + content[at + 9 : at + 4096] for at in range(0, len(content), 4096)),
    ],
    ids=["header", "cut short", "every page"],
)
def test_a_damaged_database_loses_the_fact_and_keeps_the_rest(gateway, open_home, later, how):
    story = "It began with an axolotl. " + "Then it rained. " * 600
    internals(gateway).ingester.add([Message("notes", story, "note", source_id="1")])
    internals(gateway).ingester.add([Message("notes", "Padding. " * 2000, "last", source_id="2")])
    damage(gateway, how)
    (gateway := open_home()).facts()
    later(10)
    gateway.facts()

    gateway.forget(LOCKER)

    [kept] = gateway.home.damaged_files()
    assert holding(gateway, "zanzib") == []
    assert all(str(kept) in files_holding(gateway.home.root, text) for text in (CAT, "began with an axolotl"))


def test_a_damaged_file_is_left_as_it_is_until_something_is_forgotten(gateway, open_home, later, clock):
    clock("2020-01-01T00:00Z")
    gateway.forget(LOCKER)
    damage(gateway, lambda content: bytes(100) + content[100:])
    before = gateway.home.database.read_bytes()
    (gateway := open_home()).facts()
    later(10)

    gateway.backups.close()

    assert [path.read_bytes() for path in gateway.home.damaged_files()] == [before]


@pytest.mark.parametrize("where", ["home", "disk"])
def test_a_damaged_backup_gives_way_to_what_can_be_read_of_it(gateway, open_home, disk, tmp_path, where):
    noise = secrets.token_hex(45_000)
    internals(gateway).ingester.add([Message("notes", noise, "note", source_id="1")])
    path = gateway.backups.back_up().path
    if where == "disk":
        path.unlink()  # or the copy would be made again from it
        [path] = listed(disk)
    path.write_bytes(path.read_bytes()[:-9000])

    gateway.forget(LOCKER)

    [kept] = path.parent.glob("*.damaged-*")
    assert (holding(gateway, "zanzib", disk), path.exists()) == ([], False)
    (other := open_home(home=tmp_path / "other")).backups.restore(kept, str(gateway.backups.keys.path))
    assert (texts(other.facts()), PROSE in memory_file(other).read_text()) == ([CAT], True)


def test_other_copies_in_the_home_are_cleaned_too(gateway, open_home, home, tmp_path):
    content = memory_file(gateway).read_text()
    gateway.backups.export(export := home / "all.jsonl")
    internals(gateway).store.copy_to(home / "memory.db.bak")
    memory_file(gateway, "MEMORY.md~").write_text(content)
    memory_file(gateway, "MEMORY.md.damaged-1").write_text(f"{PROSE}\n- my locker is at Zanzib")
    memory_file(gateway, "MEMORY.md.damaged-2").write_text(content.replace("my locker", "\0" * 900))

    gateway.forget(LOCKER)

    assert (holding(gateway, "zanzib"), gateway.backups.problems()) == ([], [])
    assert all(PROSE in path.read_text() for path in gateway.home.memory.iterdir())
    assert str(home / "memory.db.bak") in files_holding(home, CAT)
    report = Importer(other := open_home(home=tmp_path / "other")).run([shutil.move(export, tmp_path / "all.jsonl")])
    assert (report.problems, texts(other.facts())) == ([], [CAT])


def test_files_that_only_look_like_ours_are_left_alone(gateway, home, disk):
    name = gateway.backups.back_up().path.name
    gateway.backups.keys.note_shown()
    paths = [home / each for each in ("recuerda-source.zip", "memory.db.gz", "letter.age", f"backups/{name}.sha256")]
    for path in (paths := [*paths, disk / f"{name}.gpg"]):
        path.write_bytes(b"not ours")
    with closing(sqlite3.connect(home / "old-memory.db")) as other:
        other.execute("CREATE TABLE notes (text)")
    before = {path: path.read_bytes() for path in (*paths, home / "old-memory.db")}

    gateway.forget(LOCKER)

    assert ({path: path.read_bytes() for path in before}, gateway.backups.problems()) == (before, [])


def test_what_leaves_is_encrypted_and_restores_on_a_new_machine_with_the_key(gateway, home, disk, tmp_path):
    def recuerda(home, *arguments, **settings):
        environment = as_environment({"home": home, "embedding_model": "off"} | settings)
        return CliRunner().invoke(main, [*map(str, arguments)], env=environment).stdout

    said = recuerda(home, "backup", backup_folder=disk, backup_command=f"cp {{}} {tmp_path}")
    key = recuerda(home, "backup", "--show-key").splitlines()[0]
    [copied], [handed] = listed(disk), listed(tmp_path)
    assert "backup.key" in said and "--key" in said
    assert all(path.read_bytes().startswith(b"age-encryption.org/v1") for path in (copied, handed))

    restored = json.loads(recuerda(tmp_path / "new", "restore", handed, "--key", f" {key.lower()}\n", "--json"))

    assert (restored["facts"], key in (tmp_path / "new/backup.key").read_text()) == (2, True)


def test_a_missing_or_wrong_key_is_named_and_those_backups_are_not_rotated(gateway, open_home, disk, tmp_path):
    gateway.backups.back_up()
    [theirs], other = listed(disk), open_home(home=tmp_path / "other", backup_folder=str(disk), backups_kept=1)
    with pytest.raises(MissingKeyError, match="--key"):
        other.backups.restore()
    with pytest.raises(MissingKeyError, match="does not open"):
        other.backups.restore(disk, str(pyrage.x25519.Identity.generate()))
    with pytest.raises(InvalidInputError, match="mistyped"):
        other.backups.restore(disk, gateway.backups.keys.current()[:-3] + "QQQ")

    newest = [other.backups.back_up().path for _ in range(2)][-1]

    assert [path.name for path in listed(disk)] == [f"{newest.name}.age", theirs.name]


def test_the_owner_is_told_to_keep_the_key_until_it_has_been_shown(gateway):
    gateway.backups.run_nightly()
    assert "--show-key" in gateway.health().problems[0]

    gateway.backups.keys.note_shown()

    assert gateway.health().problems == []


def test_the_command_is_handed_the_newest_backup_again_once_it_is_clean(gateway, open_home, tmp_path):
    (remote := tmp_path / "remote").mkdir()
    gateway = open_home(backup_command=f"cp {{}} {remote}")
    gateway.backups.run_nightly()
    gateway.forget(LOCKER)

    gateway.backups.run_nightly()

    assert (len(listed(remote)), holding(gateway, "zanzib", remote)) == (1, [])


@pytest.mark.parametrize("linked", ["topics", "spaces", "spaces/shop", "spaces/shop/MEMORY.md", "MEMORY.md", "."])
def test_what_is_behind_a_link_is_backed_up_and_restored(gateway, open_home, tmp_path, linked):
    gateway.save("We ship on Fridays", space="shop")
    append(memory_file(gateway, "spaces/shop/MEMORY.md"), "\nNotes on the shop.\n")
    memory_file(gateway, "topics").mkdir()
    memory_file(gateway, "topics/garden.md").write_text("Notes on the garden.\n")
    link, target = memory_file(gateway, linked), tmp_path / "vault"
    link.rename(target)
    link.symlink_to(target)
    gateway.facts()
    pages = [memory_file(gateway, name) for name in ("MEMORY.md", "spaces/shop/MEMORY.md", "topics/garden.md")]

    backup = gateway.backups.make("backup")
    for page in pages:
        page.write_text("")
    gateway.backups.restore()
    (other := open_home(home=tmp_path / "other")).backups.restore(backup)

    for restored in (pages, [other.home.root / page.relative_to(gateway.home.root) for page in pages]):
        assert all("notes" in page.read_text().lower() for page in restored)
    assert link.is_symlink()
