"""Sound files and sentences, damaged at random, through a whole gateway. `--hypothesis-profile=long` tries more."""

import json
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.imports import Importer
from gateway.app.gateway import Gateway
from gateway.base.errors import InvalidInputError
from gateway.base.settings import Settings
from layers.fact import now
from tests.channels.test_imports import CHATGPT, CLAUDE_AI, FILES, TRANSCRIPT, zipped
from tests.gateway.test_when import WORDS
from tests.internals import internals
from tests.layers.test_markdown import MARKUP
from tests.support import archive, archived_texts, memory_file, say, texts

ALLERGY = "Leo is allergic to peanuts"
MEM0 = json.dumps({"results": [{"memory": "Likes tea", "user_id": "ana", "created_at": "2026-03-01T10:00:00Z"}]})
ODD_VALUES = [None, True, -1, 1e18, 1e308, "", "\ud800", "\0", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"]
ODD_VALUES += [[], [None], [[]], {}, {"type": "text"}, "a", "b", "user"]
ODD_BYTES = [*map(str.encode, MARKUP), b"\0", b"\xff", b"\xef\xbb\xbf", b'"', b"{", b"]", b"=?utf-8?b?", b"9999", b":"]
OPERATORS = ['"', "*", "(", ")", "NEAR", "AND", "OR", "NOT", ":", "^", "-", "'", "%", "?", "\0", "tag:", "ago", "hace"]


@contextmanager
def new_gateway():
    with (
        tempfile.TemporaryDirectory() as folder,
        Gateway(Settings(home=Path(folder, "home"), embedding_model="off")) as gateway,
    ):
        yield gateway


def jumbles(words):
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=8).map(" ".join)


def damaged(data, content):
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, 999)) * len(content) // 999
        end = start + data.draw(st.sampled_from([0, 0, 1, 5, 60]))
        stray = data.draw(st.sampled_from([b"", content[start:end] * 2, *ODD_BYTES]) | st.binary(max_size=3))
        content = content[:start] + stray + content[end:]
    return content


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def import_twice(name, content):
    with new_gateway() as gateway:
        (path := gateway.home.root.parent / name).write_bytes(content)
        first = Importer(gateway).run([path])
        assert len(archived_texts(gateway)) == first.messages
        assert first.messages or first.facts or first.problems or first.failures
        second = Importer(gateway).run([path.rename(path.with_name(f"copy-{name}"))])
        assert (second.messages, second.facts) == (0, 0)


@given(st.data())
def test_any_markdown_file_settles_and_still_takes_a_fact(data):
    with new_gateway() as gateway, pytest.MonkeyPatch.context() as patch:
        patch.setattr("layers.markdown.page.SETTLE_SECONDS", 0)
        for text in ("I drink rooibos", "Mi coche es un Kia azul"):
            gateway.save(text, said_at=now().replace(year=2020, day=1))
        path = memory_file(gateway)
        path.write_bytes(damaged(data, path.read_bytes() + b"\nMy own note.\n\n- [ ] Call Ana\n  - about the keys\n"))
        before = texts(gateway.facts())

        assert gateway.save(ALLERGY).layers["markdown"] == "ok"

        written = path.read_bytes()
        with Gateway(gateway.settings) as restarted:
            assert sorted(texts(restarted.facts())) == sorted([*before, ALLERGY])
            assert ALLERGY in texts(internals(restarted).store.markdown.list())
        assert path.read_bytes() == written


def test_any_query_is_searched_or_refused_with_a_reason(open_gateway):
    gateway = open_gateway(embedding_model="off")
    gateway.save(ALLERGY)
    archive(gateway, ("Ana", "We bought peanuts in May"))

    @given(jumbles([*OPERATORS, *WORDS, "Ana"]))
    def search(query):
        with suppress(InvalidInputError):
            assert {*gateway.recall(query).layers.values()} <= {"ok", "off"}
            assert {*texts(gateway.browse(query).facts)} <= {ALLERGY}
        assert ALLERGY in texts(gateway.recall(f"Leo allergic peanuts {query}", scope="facts").hits)

    search()


@given(
    st.sampled_from(["remind me to call Ana {}", "recuérdame {} llamar a Ana", "remind me {}"]),
    jumbles(WORDS),
    st.sampled_from(["{}", "snooze {}", "move that to {}", "cancel the reminder {}"]),
    jumbles(WORDS),
)
def test_any_request_for_a_reminder_is_answered_and_none_is_set_in_the_past(request, when, follow_up, other_time):
    with new_gateway() as gateway:
        started = now()

        assert say(gateway, request.format(when)).text
        assert say(gateway, f"{follow_up.format(other_time)}.").text

        assert all(each.due >= started for each in internals(gateway).store.reminders.everything() if each.due)


@given(st.sampled_from([*FILES, "export.zip"]), st.data())
def test_any_damaged_file_is_imported_once_or_reported(name, data):
    import_twice(name, damaged(data, FILES[name].encode() if name in FILES else zipped({"a.json": CHATGPT})))


@given(st.sampled_from([CHATGPT, CLAUDE_AI, MEM0, f"[{','.join(TRANSCRIPT.splitlines())}]"]), st.data())
def test_any_value_in_any_field_is_imported_once_or_reported(export, data):
    records = json.loads(export)
    places = [*places_in(records)]
    for _ in range(2):
        holder, key = places[data.draw(st.integers(0, len(places) - 1))]
        holder[key] = data.draw(st.sampled_from(ODD_VALUES))

    import_twice("export.json", json.dumps(records).encode())
