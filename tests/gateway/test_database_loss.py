"""Reminders and links outlive memory.db, with no backup and no recovery copy to help."""

import sqlite3
import subprocess

import pytest

from gateway.base.message import Message
from gateway.base.results import Link
from gateway.store import snapshots
from gateway.store.export import items_of
from layers.markdown import FileCopy
from tests.database import checkpoint
from tests.internals import internals
from tests.support import files_holding, say, texts

LOSSES = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:50]),
    "overwritten": lambda path: path.write_bytes(b"garbage" * 9000),
}


@pytest.fixture
def sent():
    return []


@pytest.fixture
def start(open_gateway, clock, later, sent):
    def start():
        gateway = open_gateway(embedding_model="off", timezone="UTC")
        internals(gateway).notifier.add("sms", lambda message: not sent.append(message.text))
        gateway.facts()
        later(10)
        gateway.facts()
        return gateway

    clock("2026-03-14T10:00Z")
    return start


@pytest.fixture(params=LOSSES)
def lose(request, start):
    def lose(gateway):
        gateway.close()
        LOSSES[request.param](gateway.home.database)
        gateway.home.recovery_copy.unlink(missing_ok=True)
        return start()

    return lose


def test_each_reminder_fires_once_however_often_the_database_is_lost(start, lose, clock, sent):
    gateway = start()
    for text in ("tomorrow at 9am to call the vet", "every Monday at 8am to put the bins out", "at 5pm to buy milk"):
        say(gateway, f"remind me {text}", "sms")
    say(gateway, "cancel the milk reminder", "sms")

    for moment in ("15T09:01", "15T09:02", "16T08:01", "16T08:02"):
        gateway = lose(gateway)
        clock(f"2026-03-{moment}Z")
        internals(gateway).dispatcher.run()

    assert sent == ["Reminder: call the vet.", "Reminder: put the bins out."]
    assert texts(gateway.reminders.coming()) == ["put the bins out"]


def test_a_reminder_that_fired_but_could_not_be_sent_is_sent_once(start, lose, clock, sent):
    say(gateway := start(), "remind me at 5pm to buy milk", "sms")
    internals(gateway).notifier.add("sms", lambda _: False)
    clock("2026-03-14T17:00:30Z")
    internals(gateway).dispatcher.run()

    for _ in range(2):
        internals(gateway := lose(gateway)).dispatcher.run()

    assert sent == ["Reminder: buy milk."]


def test_an_older_database_that_is_put_back_repeats_and_loses_no_reminder(start, clock, sent):
    say(gateway := start(), "remind me at 5pm to buy milk", "sms")
    internals(gateway).store.copy_to(old := gateway.home.root.with_name("old.db"))
    say(gateway, "remind me tomorrow at 9am to call the vet", "sms")
    clock("2026-03-14T17:00:30Z")
    internals(gateway).dispatcher.run()
    gateway.close()

    old.replace(gateway.home.database)
    internals(gateway := start()).dispatcher.run()

    assert (sent, texts(gateway.reminders.coming())) == (["Reminder: buy milk."], ["call the vet"])


def test_a_reminder_that_is_erased_while_the_database_is_locked_stays_gone(start, lose, home):
    say(gateway := start(), "remind me tomorrow at 9am to take sertraline", "sms")
    outsider = sqlite3.connect(gateway.home.database, isolation_level=None)
    outsider.execute("BEGIN IMMEDIATE")

    gateway.forget(gateway.reminders.coming()[0].id)
    outsider.close()

    assert str(gateway.home.reminders) not in files_holding(home, "sertraline")
    assert lose(gateway).reminders.coming() == []


def test_links_come_back_and_removed_ones_do_not(start, lose):
    gateway = start()
    said = ("We use SQLite", "Tried a JSON file", "Writes collided")
    ids = [gateway.save(text, kind="decision", space="shop").fact.id for text in said]
    kept, removed = Link(ids[1], "led_to", ids[0]), Link(ids[2], "supports", ids[0])
    internals(gateway).store.links.put([removed])
    gateway.backups.back_up()
    internals(gateway).store.links.put([kept])
    internals(gateway).store.links.remove([removed])

    assert internals(lose(gateway)).store.links.everything() == [kept]


def test_every_row_is_read_from_a_file_with_no_header_and_from_its_log(start, tmp_path):
    say(gateway := start(), "remind me at 5pm to buy milk")
    ids = [gateway.save(text, kind="decision").fact.id for text in ("We use SQLite", "Año nuevo: " + "más " * 400)]
    internals(gateway).store.links.put([Link(ids[1], "led_to", ids[0])])
    checkpoint(gateway)
    internals(gateway).ingester.add(
        [Message("notes", "Long. " * size + "End.", source_id="1") for size in range(650, 2000, 30)]
    )
    for suffix in ("", "-wal"):  # by another process, which keeps this one's locks
        subprocess.run(["cp", f"{gateway.home.database}{suffix}", tmp_path / f"copy{suffix}"], check=True)
    (copy := tmp_path / "copy").write_bytes(bytes(100) + copy.read_bytes()[100:])

    read = [*snapshots.rows_in(copy)]

    stored = [each for each in items_of(internals(gateway).store) if not isinstance(each, FileCopy)]
    assert (len(read), [each for each in stored if each not in read]) == (len(stored), [])
