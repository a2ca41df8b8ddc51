"""A home that has a memory.db moves to PostgreSQL when it is opened with the URL: whole, or not at all."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gateway.base.errors import SettingsError, StorageError
from gateway.store.postgres import PostgresHome
from layers.postgres import PostgresConnection
from tests.household import People
from tests.internals import internals
from tests.support import files_holding, problems_of, say, texts

ALLERGY, LOCKER = "My daughter is allergic to peanuts", "My locker is in the zanzibar wing"


@pytest.fixture
def on_sqlite(open_gateway):
    return lambda: open_gateway(embedding_model="off", database_url="")


@pytest.fixture
def on_postgres(postgres_urls, open_gateway, home):
    url = postgres_urls[home]
    return lambda: open_gateway(embedding_model="off", database_url=url)


@pytest.fixture
def history(on_sqlite):
    """The messages of a home on SQLite, which has two facts and is closed."""
    with on_sqlite() as gateway:
        for text in (ALLERGY, LOCKER):
            say(gateway, f"Remember that {text}")
        return gateway.history(9)


def rows_of(path):
    with closing(sqlite3.connect(path)) as file:
        names = file.execute("SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual')").fetchall()
        tables = [name for (name,) in names if not name.startswith("sqlite_")]
        return {table: sorted(file.execute(f"SELECT * FROM {table}"), key=repr) for table in tables}


def test_every_row_arrives_as_it_was_and_new_ones_follow(open_gateway, postgres_urls, home, tmp_path):
    with open_gateway(database_url="") as gateway:
        for text in (ALLERGY, "Remind me tomorrow at 9 to call Ana", "Tabs\tand \\N and\nlines, ñ 花"):
            say(gateway, text)
        gateway.catch_up()
    before = rows_of(home / "memory.db")

    moved = open_gateway(database_url=postgres_urls[home])
    internals(moved).store.copy_to(tmp_path / "copy.db")

    assert rows_of(tmp_path / "copy.db") == before
    assert all(before[table] for table in ("fact_vectors", "message_vectors", "fact_readings", "reminders", "sources"))
    assert moved.save(LOCKER).layers["sqlite"] == "ok"
    assert "peanuts" in say(moved, "What is my daughter allergic to?").text
    assert (problems_of(moved, "sqlite"), (home / "memory.db").exists()) == ([], False)


def test_what_is_forgotten_later_leaves_the_old_file_too(history, on_postgres, home):
    with on_postgres() as gateway:
        [old] = home.glob("memory.before-postgresql-*.db")
        assert str(old) in files_holding(home, "zanzib")
        gateway.forget(gateway.recall("locker", scope="facts").hits[0].id)

    assert (files_holding(home, "zanzib"), str(old) in files_holding(home, "peanuts")) == ([], True)


def test_a_move_that_loses_a_row_is_undone(history, on_sqlite, on_postgres, monkeypatch):
    def lossy(self, table, columns, rows, load=PostgresConnection.load):
        load(self, table, columns, [*rows][table == "messages" :])

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="Only 3 of 4 rows of messages"):
        patch.setattr(PostgresConnection, "load", lossy)
        on_postgres()

    with on_sqlite() as gateway:
        assert gateway.history(9) == history
    assert on_postgres().history(9) == history


@pytest.mark.parametrize("step", ["_claim", "_check", "_put_away"])
def test_a_move_that_is_interrupted_is_done_again(history, on_postgres, monkeypatch, home, step):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PostgresHome, step, interrupted)
        on_postgres()

    assert (on_postgres().history(9), (home / "memory.db").exists()) == (history, False)


def test_processes_that_start_together_move_it_once(history, on_postgres, home):
    with ThreadPoolExecutor() as pool:
        assert [*pool.map(lambda _: on_postgres().history(9), range(3))] == [history] * 3

    assert len([*home.glob("memory.before-*.db")]) == 1


def test_nothing_opens_while_the_move_is_impossible(history, on_sqlite, on_postgres, postgres):
    with postgres.stopped(), pytest.raises(StorageError, match="cannot be reached"):
        on_postgres()

    assert on_sqlite().history(9) == history


def test_a_process_still_on_sqlite_loses_no_save_and_makes_no_new_file(history, on_sqlite, on_postgres, home):
    (stale := on_sqlite()).facts()
    moved = on_postgres()
    stale.save("I drive a Kia")

    assert "RECUERDA_DATABASE_URL" in problems_of(stale, "sqlite")[0]
    assert ("I drive a Kia" in texts(moved.facts()), (home / "memory.db").exists()) == (True, False)


def test_without_the_url_it_is_refused_until_the_owner_goes_back(history, on_sqlite, on_postgres, home):
    with on_postgres() as gateway:
        say(gateway, "Remember that I drive a Kia")
        facts, messages = {*texts(gateway.facts())}, gateway.history(9)
    with pytest.raises(SettingsError, match=r"Set RECUERDA_DATABASE_URL.*delete"):
        on_sqlite()

    (home / "postgresql.id").unlink()
    gateway = on_sqlite()
    assert ({*texts(gateway.facts())}, gateway.history(9)) == (facts, messages)

    (home / "postgresql.id").write_text("adopt")  # even so, the outdated schema never takes the place of memory.db
    with pytest.raises(StorageError, match="Use an empty database"):
        on_postgres()


def test_each_members_home_moves_to_a_schema_of_its_own(on_sqlite, on_postgres, home):
    with on_sqlite() as gateway:
        (ana := (people := People(gateway)).add("Ana")).save(ALLERGY)
        people.owner.save(LOCKER)

    moved = on_postgres()
    stores = [internals(each).store for each in moved.household.gateways()]
    assert [texts(store.facts.list()) for store in stores] == [[LOCKER], [ALLERGY]]
    assert not (home / "members" / ana.id / "memory.db").exists()
