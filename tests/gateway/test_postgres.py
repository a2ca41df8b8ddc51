"""What is particular to PostgreSQL: the schema, the connections, outages, and the checks made on opening a home."""

import random
import shutil
import sqlite3
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from gateway.base.errors import SettingsError, StorageError
from gateway.base.home import Home
from gateway.base.message import Message
from gateway.base.settings import validated
from gateway.store.store import Store
from layers.contract import LayerError, Query
from layers.fact import Fact
from layers.postgres import connection, pool
from layers.sqlite.migrations import migrate
from layers.words import query_words
from tests.household import People
from tests.internals import internals
from tests.postgres import PASSWORD
from tests.server import eventually
from tests.support import files_holding, found, memory_file, problems_of, say, texts

ALLERGY, LOCKER = "My daughter is allergic to peanuts", "My locker is in the zanzibar wing"


@pytest.fixture
def url(postgres_urls, home):
    return postgres_urls[home]


@pytest.fixture
def open_home(open_gateway, url, monkeypatch):
    monkeypatch.setattr(pool, "RETRY_SECONDS", 0.05)
    return lambda **settings: open_gateway(**{"database_url": url, "embedding_model": "off"} | settings)


def store_in(folder, url=""):
    (home := Home(folder)).create()
    return closing(Store(home, database_url=url))


def test_both_schemas_have_the_same_tables_columns_and_references(open_home, postgres, url):
    open_home()
    migrate(file := sqlite3.connect(":memory:", isolation_level=None))
    names = file.execute("SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual')").fetchall()
    tables = [name for (name,) in names if not name.startswith("sqlite_")]
    in_sqlite = {
        (table, name, is_required or is_key or table.endswith("_terms"))
        for table in tables
        for name, is_required, is_key in file.execute("SELECT name, `notnull`, pk FROM pragma_table_info(?)", [table])
    }
    columns = """SELECT table_name, column_name, is_nullable = 'NO' FROM information_schema.columns
        WHERE table_schema = 'recuerda_owner' AND table_name != 'home' AND column_name NOT IN ('rowid', 'terms')"""
    references = """SELECT relname, attname FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid
        JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1] WHERE confdeltype = 'c'"""

    assert {*postgres.run(columns, url)} == {(table, name, bool(is_required)) for table, name, is_required in in_sqlite}
    assert {*postgres.run(references, url)} == {
        (table, row[3]) for table in tables for row in file.execute(f"PRAGMA foreign_key_list({table})")
    }


def test_both_databases_find_the_same_texts_in_the_same_order(tmp_path, url):
    choose = random.Random(0)
    words = "dentist dentists reunión reuniones lunes the mi cuñada QX-4471 花生过敏 𝐁old running run Ruiz 100%".split()
    said = [" ".join(choose.choices(words, k=choose.randint(1, 9))) for _ in range(80)]
    facts = [Fact(text, space=choose.choice(["personal", "shop"])) for text in said]
    answers = []
    for folder, its_url in (("a", ""), ("b", url)):
        with store_in(tmp_path / folder, its_url) as store:
            store.write(facts, [Message("web", text, str(number)) for number, text in enumerate(said)])
            queries = [" ".join(random.Random(n).sample(words, n % 3 + 1)) for n in range(40)] + ["bold", "", "?"]
            answers.append(
                [
                    (
                        texts(store.facts.search(Query(text, "shop" if len(text) % 2 else None, 15))),
                        texts(store.archive.containing(asked := query_words(text))),
                        asked and store.archive.holding(asked).tolist(),
                    )
                    for text in queries
                ]
            )

    assert answers[0] == answers[1]
    assert all(sum(bool(answer[kind]) for answer in answers[0]) > 20 for kind in range(3))


def test_many_homes_share_a_few_connections_and_each_sees_only_its_own(home, postgres, url):
    (home / "household").mkdir(parents=True)
    folders = [home / "members" / f"member{number}" for number in range(16)]
    count = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'recuerda' AND datname = current_database()"

    def use(folder):
        with store_in(folder, url) as store:
            for turn in range(4):
                with suppress(LayerError), store.transaction():  # a rollback must not undo the choice of schema
                    store.checkpoints.put("name", None)
                with store.lock(), store.transaction():
                    store.facts.put([Fact(folder.name)])
                    assert texts(store.facts.list()) == [folder.name] * turn
            return postgres.run(count, url)[0][0]

    with ThreadPoolExecutor(len(folders)) as threads:
        assert max(threads.map(use, folders)) <= sum(pool.CONNECTIONS.values()) + 1


def test_a_failed_statement_fails_its_transaction_even_if_it_is_ignored(home, url):
    with store_in(home, url) as store, pytest.raises(LayerError), store.transaction():
        store.outbox.add("sms", ["reply"])
        with suppress(LayerError):
            store.checkpoints.put("name", None)


def test_locks_hold_where_file_locks_do_not(home, url):
    with store_in(home, url) as one, store_in(home, url) as other, one.lock(), one.job_lock("sending"):
        shutil.rmtree(home / "sync")  # the other now locks other files, as on a volume that keeps locks to each machine
        with pytest.raises(StorageError, match="Another Recuerda"), other.lock(timeout=0.05):
            pass
        with pytest.raises(TimeoutError), other.job_lock("sending"):
            pass


@pytest.mark.parametrize("outage", ["stopped", "frozen"])
def test_saving_recalling_and_forgetting_go_on_in_an_outage(open_home, postgres, url, monkeypatch, outage):
    gateway = open_home()
    locker = gateway.save(LOCKER).fact
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.3)

    with getattr(postgres, outage)():
        assert texts(gateway.recall("locker").hits) == [LOCKER]
        assert gateway.save(ALLERGY).layers["sqlite"] == "failed"
        say(gateway, "Good morning")
        gateway.forget(locker.id)
        assert (texts(gateway.recall("peanuts").hits), texts(open_home().facts())) == ([ALLERGY], [ALLERGY])
        assert "RECUERDA_DATABASE_URL" in problems_of(gateway, "sqlite")[0]
        monkeypatch.setattr(connection, "ANSWER_SECONDS", 5)

    eventually(lambda: gateway.facts() and not problems_of(gateway, "sqlite"))
    assert postgres.run("SELECT text FROM recuerda_owner.facts", url) == [(ALLERGY,)]
    assert (found(gateway, "morning"), gateway.home.journal.exists()) == (["Good morning"], False)


def test_forgotten_text_leaves_the_tables_files_and_statistics(open_home, postgres, url):
    gateway = open_home()
    say(gateway, f"Remember that {LOCKER}")
    for text in (ALLERGY, "I drive a Kia"):
        gateway.save(text)
    postgres.run("ANALYZE", url)
    [(oid,)] = postgres.run("SELECT oid FROM pg_database WHERE datname = current_database()", url)

    def files():
        postgres.run("CHECKPOINT")
        return files_holding(postgres.folder / f"data/base/{oid}", "zanzib")

    assert files()
    gateway.forget(gateway.recall("locker", scope="facts").hits[0].id)
    gateway.close()
    assert files() + files_holding(gateway.home.root, "zanzib") == []


def test_a_backup_restores_on_either_database(open_home, open_gateway, url, postgres_urls, models, tmp_path):
    gateway = open_gateway(database_url=url)
    say(gateway, ALLERGY)
    say(gateway, "Remind me tomorrow at 9 to call Ana")
    gateway.catch_up()
    path = gateway.backups.back_up().path

    with zipfile.ZipFile(path) as bundle:
        assert not any(PASSWORD.encode() in bundle.read(name) for name in bundle.namelist())
        bundle.extract("memory.db", tmp_path / "unpacked")
    with store_in(tmp_path / "unpacked") as store:
        vector = models.loaded.encoder.encode(ALLERGY)
        assert [*store.vectors.cosines(models.name, vector, [*store.everything()]).values()] == [pytest.approx(1, 1e-4)]
        assert texts(store.facts.search(Query("peanut"))) == [ALLERGY]
    for folder, its_url in ((tmp_path / "a", ""), (tmp_path / "b", postgres_urls["b"])):
        (other := open_home(home=folder, database_url=its_url)).backups.restore(path)
        assert (other.facts(), other.history(9)) == (gateway.facts(), gateway.history(9))
        assert len(other.reminders.coming()) == 1


def test_an_erased_members_schema_is_dropped(open_home, postgres, url, clock):
    people = People(gateway := open_home())
    (ana := people.add("Ana")).save(ALLERGY)
    schemas = "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'recuerda%' ORDER BY 1"
    assert {*postgres.run(schemas, url)} == {("recuerda_owner",), (f"recuerda_{ana.id}",)}

    people.owner.http.delete(f"/api/members/{ana.id}")
    clock("2027-01-01T00:00Z")
    with postgres.stopped():
        gateway.household.refresh()
        assert ana.gateway.home.root.exists()
    eventually(lambda: gateway.household.refresh() or not ana.gateway.home.root.exists())

    assert postgres.run(schemas, url) == [("recuerda_owner",)]


def test_another_folder_is_refused_until_it_adopts_the_database(open_home, tmp_path):
    (first := open_home()).save(ALLERGY)
    with pytest.raises(StorageError, match=r"another home folder.*echo adopt"):
        open_home(home=tmp_path / "new")

    (tmp_path / "new/postgresql.id").write_text("adopt\n")
    assert texts((second := open_home(home=tmp_path / "new")).facts()) == [ALLERGY]
    assert ALLERGY in memory_file(second).read_text()
    assert first.save(LOCKER).layers["sqlite"] == "failed"
    assert "another home folder" in problems_of(first, "sqlite")[0]


def test_a_copy_of_the_folder_is_refused_once_it_has_missed_a_forgetting(open_home, home, tmp_path):
    fact = (gateway := open_home()).save(LOCKER).fact
    shutil.copytree(home, tmp_path / "copy")
    gateway.forget(fact.id)

    with pytest.raises(StorageError, match="a newer copy of this home folder"):
        open_home(home=tmp_path / "copy")


def test_another_database_is_refused_until_the_old_one_is_declared_lost(open_home, postgres_urls, home):
    say(gateway := open_home(), f"Remember that {ALLERGY}")
    internals(gateway).backups.keep_recoverable()
    with pytest.raises(StorageError, match=r"in another PostgreSQL database.*delete"):
        open_home(database_url=postgres_urls["other"])

    (home / "postgresql.id").unlink()
    rebuilt = open_home(database_url=postgres_urls["other"])
    assert (texts(rebuilt.facts()), rebuilt.history(9)) == ([ALLERGY], gateway.history(9))


def test_a_database_from_a_newer_version_is_left_alone(open_home, postgres, url):
    open_home().close()
    postgres.run("UPDATE recuerda_owner.home SET version = 999", url)

    with pytest.raises(StorageError, match="newer Recuerda"):
        open_home()


def test_each_wrong_url_names_its_remedy_and_hides_the_password(open_home, postgres, postgres_urls, url, home, caplog):
    postgres.run(f"DROP ROLE IF EXISTS plain; CREATE ROLE plain LOGIN PASSWORD '{PASSWORD}'")
    postgres.run("CREATE EXTENSION vector", postgres_urls["with pgvector"])
    postgres_urls["latin"] = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    cases = {
        f"mysql://me:{PASSWORD}@127.0.0.1/db": "postgresql://user:password@host/database",
        url.replace(PASSWORD, f"x@{PASSWORD}"): "%40",
        url.replace(PASSWORD, f"x/{PASSWORD}"): "%2F",
        url.replace(PASSWORD, f"%zz{PASSWORD}"): "the URL cannot be used",
        url.replace(PASSWORD, f"not-{PASSWORD}"): "password authentication failed",
        postgres.url("nothing"): 'database "nothing" does not exist',
        url.replace("admin", "plain"): "CREATE EXTENSION vector",
        postgres_urls["with pgvector"].replace("admin", "plain"): "must own the database",
        postgres_urls["latin"]: "UTF-8",
    }
    for wrong, remedy in cases.items():
        with pytest.raises((SettingsError, StorageError), match=remedy) as refusal:
            open_home(database_url=wrong)
        assert PASSWORD not in f"{refusal.value} {caplog.text}"

    assert PASSWORD not in repr(validated({"home": home, "database_url": url}))
    assert [path.name for path in home.iterdir() if path.name.endswith((".id", ".db"))] == []


def test_a_missing_extra_is_named(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "gateway.store.postgres", None)

    with pytest.raises(SettingsError, match="EXTRAS=postgres"):
        store_in(home, "postgresql://127.0.0.1/recuerda")


def test_an_older_copy_of_the_database_is_brought_up_to_date(open_home, postgres, postgres_urls, url):
    with open_home() as gateway:
        locker = gateway.save(LOCKER).fact
    eventually(lambda: not postgres.run(f"SELECT FROM pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}'"))
    postgres_urls["older"] = postgres.new_database(f"TEMPLATE {url.rpartition('/')[2]}")
    with open_home() as gateway:
        gateway.forget(locker.id)
        gateway.save(ALLERGY)

    assert texts(open_home(database_url=postgres_urls["older"]).facts()) == [ALLERGY]
    assert postgres.run("SELECT text FROM recuerda_owner.facts", postgres_urls["older"]) == [(ALLERGY,)]
