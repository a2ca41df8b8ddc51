import re
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gateway.base.inputs import clean
from layers.contract import Query
from layers.fact import Fact
from layers.markdown import MarkdownLayer
from layers.markdown.lines import Line, parse
from tests.internals import internals
from tests.support import append, edit, memory_file, texts

MARKUP = [
    "\n",
    "\r\n",
    "<!--",
    "-->",
    "# ",
    "@notes.md",
    "- ",
    "[x] ",
    "1. ",
    "&amp;",
    "\\",
    "```",
    "*",
    "_",
    " ",
    "---",
]
MARKUP += ["<!-- id:abcdefgh23 -->", "<!-- recuerda revision 9 -->", "![a](http://b)", "  ", "\t", "~~~", "> "]
awkward_text = st.lists(st.sampled_from(MARKUP) | st.text(max_size=4), max_size=10).map("".join)


@pytest.fixture
def layer(tmp_path):
    return MarkdownLayer(tmp_path / "memory", tmp_path / "notes")


@given(awkward_text.map(clean).filter(bool))
@example("one\ntwo <!-- three\n# Heading @notes.md")
def test_any_text_stays_one_inert_line_and_reads_back_the_same(text):
    raw = Line.of(Fact(text), "\n").raw

    assert len(raw.splitlines()) == 1
    assert not re.search(r"(?<![^\W_])@", raw)
    assert [line.text for line in parse(f"- before\n{raw}- after\n")] == ["before", text, "after"]
    tags = set(re.findall(r"<(\w+)", MarkdownIt("commonmark").render(raw)))
    assert tags == {"ul", "li"}


@given(awkward_text)
def test_parsing_loses_no_character(content):
    assert "".join(line.raw for line in parse(content)) == content


def test_an_empty_task_is_no_fact():
    assert [line.role for line in parse("- [ ] \n- [x] \n- [x]")] == ["other"] * 3


def test_a_fact_is_rebuilt_from_its_line_alone(layer, tmp_path):
    said_at = datetime(2025, 3, 1, 9, 30, tzinfo=UTC)
    fact = Fact("Ship on Fridays", kind="decision", tags=("niño", "a-b"), space="shop", said_at=said_at, pinned=True)
    secret = Fact("The gate code is 4821", private=True)
    layer.put([fact, secret])

    assert set(MarkdownLayer(tmp_path / "memory", tmp_path / "no notes").list()) == {fact, secret}


def test_it_answers_a_search_by_itself(layer):
    layer.put([Fact("Dentist is Dr Okafor"), Fact("Mis hijas estudian música"), Fact("我女儿对花生过敏")])

    for query, found in [("Who is my dentist again?", "Okafor"), ("HIJA musica", "hijas"), ("花生", "过敏")]:
        assert [found in fact.text for fact in layer.search(Query(query))] == [True]


def assert_within_budget(path):
    assert len(path.read_text()) < 12_000
    assert len(path.read_text().splitlines()) < 200


def test_after_300_facts_an_allergy_is_auto_loaded_and_the_overflow_is_linked(gateway):
    internals(gateway).store.commit([Fact(f"Box {number} in the attic holds old cables") for number in range(300)])
    gateway.save("I'm allergic to penicillin")
    gateway.save("The spare key is in the birdhouse", pinned=True)

    path = memory_file(gateway)
    assert_within_budget(path)
    assert texts(parse(path.read_text())[6:11:4]) == ["The spare key is in the birdhouse", "I'm allergic to penicillin"]
    linked = re.findall(r"\]\((topics/.+?)\)", path.read_text())
    assert sum(each.read_text().count("<!-- id:") for each in [path, *map(path.parent.joinpath, linked)]) == 302


def test_lines_that_the_owner_touched_never_move_and_room_is_refilled(gateway):
    path = memory_file(gateway)
    gateway.save("The ladder is in the shed")
    edit(path, "the shed", "the garage")
    allergies = [Fact(f"Pollen number {number} makes me sneeze", tags=("health",)) for number in range(150)]
    internals(gateway).store.commit(allergies)
    assert "in the garage" in path.read_text()
    assert path.read_text().count("Pollen") < 150

    internals(gateway).store.erase(allergies[:100])
    internals(gateway).store.catch_up(thoroughly=True)

    assert path.read_text().count("Pollen") == 50
    assert "topics/" not in path.read_text()


def test_when_the_owners_own_text_overflows_it_stays_and_they_are_warned(gateway):
    gateway.save("I drive a Kia")
    prose = "".join(f"A paragraph of my own, number {number}.\n" for number in range(220))
    append(memory_file(gateway), prose)
    gateway.save("I drink rooibos")

    assert prose in memory_file(gateway).read_text()
    assert texts(gateway.facts()) == ["I drive a Kia", "I drink rooibos"]
    assert "over 200 lines" in " ".join(gateway.health().problems)
