import sqlite3

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from layers.contract import LayerError, Query
from layers.fact import Fact
from layers.sql import SqlLayer
from layers.sqlite import SqliteDatabase
from layers.sqlite.migrations import MIGRATIONS, migrate

FACTS = [
    "Dentist is Dr Okafor",
    "My daughters are learning the violin",
    "Mi cuñada vivió en Logroño",
    "Las reuniones son los lunes",
    "我女儿对花生过敏",
    "bike tag QX-4471",
    "I saw The Who twice",
]


@pytest.fixture(scope="module")
def layer(tmp_path_factory):
    layer = SqlLayer(SqliteDatabase(tmp_path_factory.mktemp("sqlite") / "memory.db"))
    layer.put([Fact(text) for text in FACTS])
    return layer


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Who is my dentist again?", "Okafor"),
        ("daughter learns", "violin"),
        ("CUNADA logrono", "Logroño"),
        ("reunión", "lunes"),
        ("花生", "过敏"),
        ("敏", "过敏"),
        ("qx-4471", "bike"),
        ("the who", "twice"),
    ],
)
def test_search_finds(layer, query, expected):
    assert expected in layer.search(Query(query))[0].text


@given(
    st.lists(st.sampled_from(['"', "*", "(", "NEAR", " AND ", "NOT", ":", "^", "-", "{", "\0"]) | st.text()).map(
        "".join
    )
)
@example('english: "')
def test_no_query_is_a_syntax_error(layer, query):
    assert "Dentist is Dr Okafor" in [fact.text for fact in layer.search(Query(f"okafor {query}"))]
    assert {fact.text for fact in layer.search(Query(query))} <= set(FACTS)


def test_a_failed_migration_leaves_the_old_schema_usable(tmp_path):
    connection = sqlite3.connect(tmp_path / "memory.db", isolation_level=None)
    migrate(connection)

    with pytest.raises(sqlite3.OperationalError):
        migrate(connection, [*MIGRATIONS, ["DROP TABLE outbox", "not a statement"]])

    assert connection.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)
    assert connection.execute("SELECT count(*) FROM outbox").fetchone() == (0,)


def test_a_database_from_a_newer_version_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "memory.db").execute("PRAGMA user_version = 999").connection.close()

    with pytest.raises(LayerError, match="newer Recuerda"):
        SqlLayer(SqliteDatabase(tmp_path / "memory.db")).put([Fact("I drive a Kia")])

    assert not [*tmp_path.glob("*damaged*")]


def test_a_vacuum_is_not_mistaken_for_damage(tmp_path):
    database = SqliteDatabase(tmp_path / "memory.db")
    layer, facts = SqlLayer(database), [Fact(f"{number} " + "padding " * 200) for number in range(100)]
    layer.put(facts)
    database.shred(wait=True)
    layer.remove([fact.id for fact in facts[1:]])
    outsider = sqlite3.connect(database.path)
    outsider.execute("VACUUM")
    outsider.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    assert layer.list() == facts[:1]
