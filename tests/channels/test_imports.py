"""Other programs' files, in the shapes that their exports have."""

import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from channels.imports import Importer, json_records
from channels.wiring import Channels
from gateway.base.importing import Skipped
from tests.internals import internals
from tests.support import OWNER, archived_texts, files_holding, found, mail, run, run_json, texts

ASKED, ANSWERED, NOISE = "¿Cómo podo un limonero?", "Prune it in early spring.", "zanzibar"


def line(uuid, kind, content, **more):
    said = {"type": kind, "uuid": uuid, "sessionId": "s1", "timestamp": "2026-03-01T10:00:00.000Z"}
    return json.dumps(said | {"message": {"role": kind, "content": content}} | more, ensure_ascii=False) + "\n"


def node(parent, role, part, **more):
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": {"parts": [part]}, "create_time": None} | more,
    }


TRANSCRIPT = "".join(
    [
        '{"type": "summary", "summary": "Lemons"}\n{"type": "a-new-kind"}\n',
        line("u0", "user", f"<command-name>/clear</command-name><local-command-stdout>{NOISE}</local-command-stdout>"),
        line(
            "u1",
            "user",
            f"{ASKED}<system-reminder>{NOISE}</system-reminder><recuerda-context>{NOISE}</recuerda-context>",
        ),
        line("u2", "assistant", [{"type": "thinking", "thinking": NOISE}, {"type": "tool_use", "input": NOISE}]),
        line("u3", "user", [{"type": "tool_result", "content": NOISE}]),
        *(line(flag, "user", NOISE, **{flag: True}) for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        line("u4", "assistant", [{"type": "text", "text": ANSWERED}]),
    ]
)
NODES = {"r": {"parent": None, "message": None}, "s": node("r", "system", NOISE), "a": node("s", "user", ASKED)}
NODES |= {"old": node("a", "assistant", NOISE), "call": node("a", "assistant", NOISE, recipient="python")}
NODES |= {"t": node("call", "tool", NOISE), "b": node("t", "assistant", ANSWERED)}
CHATGPT = json.dumps(
    [{"id": "c", "title": "Lemons", "create_time": 1772359200.5, "current_node": "b", "mapping": NODES}]
)
TURNS = [
    {"uuid": "1", "sender": "human", "text": ASKED, "content": []},
    {"uuid": "2", "sender": "assistant", "text": NOISE, "content": [{"type": "text", "text": ANSWERED}]},
]
CLAUDE_AI = json.dumps([{"uuid": "c", "name": "Lemons", "created_at": "2026-03-01T10:00:00Z", "chat_messages": TURNS}])
MBOX = "".join(
    f"From a@example.com Sun Mar  1 10:00:00 2026\n{each}\n"
    for each in (mail(ASKED, "Lemons"), mail(f"{ANSWERED}\n\n> {NOISE}", "Re: Lemons", From="Bo <b@example.org>"))
)
NOTES = f"# Lemons\n\n{ASKED}\n\n<recuerda-context>\n\n## Family\n\n{NOISE}\n</recuerda-context>\n\n{ANSWERED}\n"
FILES = {"s1.jsonl": TRANSCRIPT, "gpt.json": CHATGPT, "claude.json": CLAUDE_AI, "Inbox": MBOX, "notes.md": NOTES}


@pytest.fixture
def gateway(open_gateway):
    return open_gateway(owner_email=OWNER)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def zipped(members):
    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_what_people_said_once(gateway, write, home, name):
    reports = [Importer(gateway).run([write(each, FILES[name])]) for each in (name, name, f"moved/{name}")]

    assert [(each.messages, each.skipped, each.failures) for each in reports] == [(2, 0, []), (0, 0, []), (0, 0, [])]
    first = next(internals(gateway).store.archive.everything())
    assert (archived_texts(gateway), first.speaker, first.subject) == ([ASKED, ANSWERED], "owner", "Lemons")
    assert files_holding(home, NOISE) == gateway.facts() == []


@pytest.mark.parametrize("name", ["s1.jsonl", "notes.md"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_other_encodings_and_line_ends_read_the_same(gateway, write, name, encoding):
    Importer(gateway).run([write(name, FILES[name].replace("\n", "\r\n").encode(encoding))])

    assert archived_texts(gateway) == [ASKED, ANSWERED]


def test_a_zip_gives_its_conversations_and_a_bomb_is_refused(gateway, write):
    export = write("export.zip", zipped({"conversations-000.json": CHATGPT, "user.json": "{}", "file.txt": NOISE}))
    bomb = write("bomb.zip", zipped({"a.txt": " " * (30 << 20)}))

    report = Importer(gateway).run([bomb, export, write("cut.zip", export.read_bytes()[:99]), write("a.png", b"\0\1")])

    assert archived_texts(gateway) == [ASKED, ANSWERED]
    assert [
        why in each for why, each in zip(("200 times", "not a zip", "not known"), report.failures, strict=True)
    ] == [True] * 3


def test_a_bad_record_is_reported_and_the_rest_are_taken(gateway, write):
    broken = f'[{{"mapping": 3}}, {{"a": tru}}, {"[" * 400}{"]" * 400}, {CHATGPT[1:-1]}, {{"id": "cut'
    paths = [write("gpt.json", broken), write("s1.jsonl", "{not json\n" + TRANSCRIPT)]

    report = Importer(gateway).run(paths)

    places = [each.split(", ")[1].split(":")[0] for each in report.problems]
    assert (report.messages, places) == (4, ["record 1", "record 2", "record 3", "record 5 and any after it", "line 1"])


JSON = st.recursive(
    st.text('"\\[]{},a\n', max_size=6) | st.integers(), lambda x: st.lists(x) | st.dictionaries(st.text("a],"), x)
)


@given(st.lists(JSON, max_size=5), st.integers(1, 9), st.sampled_from([None, 1]))
def test_an_array_is_cut_into_its_records_wherever_the_chunks_end(values, chunk, indent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_CHUNK", chunk)
        read = [*json_records.records(io.StringIO(json.dumps(values, indent=indent)), is_lines=False)]

    assert [each if isinstance(each, Skipped) else each.value for each in read] == values


def test_a_stopped_import_resumes_and_only_what_is_new_is_embedded(gateway, write):
    path = write("s1.jsonl", "".join(line(f"u{number}", "user", f"Note {number}") for number in range(250)))

    def stop(done, total):
        if gateway.archive.count():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Importer(gateway, on_progress=stop).run([path.parent])
    assert Importer(gateway).run([path.parent]).messages == 150
    [*gateway.archive.embed()]
    assert Importer(gateway).run([path.parent]).unchanged_files == 1
    write("s1.jsonl", path.read_text() + line("new", "user", "One more"))
    assert (Importer(gateway).run([path.parent]).messages, gateway.health().pending) == (1, 1)


def test_memories_wait_for_review_and_a_forgotten_one_is_not_imported_again(gateway, write, home):
    memories = [{"id": "1", "memory": "Is allergic to kiwi", "created_at": "2025-01-01T00:00:00-08:00"}, {"memory": 3}]
    write("mem0.json", json.dumps({"results": memories}))
    write("claw/MEMORY.md", "# Memory\n\n- Ana\n  - plays the oboe\n")
    write("claw/SOUL.md", NOISE)
    folder = write("claw/memory/2026-02-03-garden.md", "- Planned the herb garden\n").parents[2]

    report = Importer(gateway).run([folder])

    assert {(f.text, f.origin) for f in gateway.facts()} == {
        ("Is allergic to kiwi", "import"),
        ("Ana: plays the oboe", "import"),
    }
    assert (report.skipped, str(gateway.recall("herbs").hits[0].message.at.date())) == (1, "2026-02-03")
    assert "kiwi" not in (home / "memory/MEMORY.md").read_text()
    for words in ("kiwi", "oboe"):
        gateway.forget(words)
    again = write("claw2/MEMORY.md", "- ana: plays the Oboe!\n")
    assert Importer(gateway).run([again, folder / "mem0.json"]).facts == 0
    assert files_holding(home, "oboe") == files_holding(home, NOISE) == []


def test_mining_reads_only_the_owner_once_and_never_outranks_them(gateway, write):
    gateway.save("I live in Porto")
    said = [
        ("user", "I live in Leeds"),
        ("user", "My cat is called Miso. Fix the test."),
        ("assistant", "I drive a Kia"),
    ]
    path = write("s1.jsonl", "".join(line(f"u{number}", *each) for number, each in enumerate(said)))
    Importer(gateway).run([path])

    Importer(gateway, mines=True).run([path])
    assert [(fact.text, fact.origin) for fact in gateway.facts()] == [
        ("I live in Porto", "owner"),
        ("My cat is called Miso.", "import"),
    ]
    gateway.editor.undo(gateway.facts()[1].id)
    assert Importer(gateway, mines=True).run([path]).facts == 0


def test_a_watched_folder_is_archived_and_the_doctor_counts_what_is_only_here(
    open_gateway, write, tmp_path, monkeypatch
):
    transcript = write("projects/p/s1.jsonl", TRANSCRIPT)
    write("projects/p/s1/tool-results/a.txt", NOISE)
    write("projects/mem0.json", '[{"memory": "Rent goes to account 000"}]')
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(write("settings.json", '{"cleanupPeriodDays": 45}').parent))
    channels = Channels(gateway := open_gateway(watch_folders=str(transcript.parents[1])))

    def doctor():
        return {check.name: check.detail for check in channels.gateway.monitor.check()}

    channels.watcher.scan()
    assert (archived_texts(gateway), gateway.facts()) == ([ASKED, ANSWERED], [])
    assert "0 of those exist only here" in doctor()["archive"]
    transcript.unlink()
    assert "1 of those exist only here" in doctor()["archive"]
    assert "cleanupPeriodDays is 45" in doctor()["claude_code"]
    assert found(gateway, "lemon tree pruning")


def test_the_command_imports_beside_a_server_which_then_indexes(start_server, write, home):
    server = start_server()
    done = run(home, "import", write("gpt.json", CHATGPT), "missing.json")

    assert (done.returncode, "2 messages" in done.stdout, "no such file" in done.stdout) == (1, True, True)
    assert run_json(home, "reindex")["pending"] == server.get("health")["pending"] == 0
    assert ASKED in texts(run_json(home, "recall", "cutting back a lemon tree", "--deep")["hits"])


def test_another_programs_memories_keep_whose_they_are_and_end_none(gateway, write):
    people = "## Ana\n- birthday 3 May\n## Pablo\n- birthday 9 June\n- TBD\n## Preferences\n- ~~Tea~~\n- Likes cocoa\n"
    users = [{"memory": "Lives in Paris", "user_id": "alice"}, {"memory": "Lives in Rome", "user_id": "bob"}]

    Importer(gateway).run([write("claw/MEMORY.md", people), write("mem0.json", json.dumps(users))])

    listed = {"Ana: birthday 3 May", "Pablo: birthday 9 June", "Likes cocoa"}
    assert set(texts(gateway.facts())) == listed | {"alice: Lives in Paris", "bob: Lives in Rome"}


def test_mining_passes_over_orders_and_pasted_text_and_puts_facts_in_order(gateway, write):
    prompts = [
        "I moved to Valencia",
        "Proofread this:\n\nMy name is Jack Reed. I am a detective in Chicago.",
        "Corrige este texto de mi alumno: Mi perro se llama Toby.",
        "The build is broken on main",
        "Necesito que cambies el color del botón",
        "Trabajo en Iberia",
        "I live in Madrid",
    ]
    lines = (line(str(n), "user", text, timestamp=f"2026-03-{20 - n}T10:00:00Z") for n, text in enumerate(prompts))

    Importer(gateway, mines=True).run([write("s1.jsonl", "".join(lines))])

    assert set(texts(gateway.facts())) == {"I moved to Valencia", "Trabajo en Iberia"}


def test_forgetting_takes_a_telling_title_and_an_erased_note_stays_gone_under_any_name(gateway, write, home):
    chat = {"title": "Diabetes and diet", "messages": [{"role": "user", "content": "I was diagnosed with diabetes"}]}
    note = "Hoy discutí con Pablo por la herencia de la abuela.\n"
    Importer(gateway, mines=True).run([write("chat.json", json.dumps([chat]))])
    Importer(gateway).run([write("diario.md", note)])
    gateway.forget("diabetes")
    gateway.forget(gateway.recall("herencia").hits[0].id)

    assert Importer(gateway).run([write("diario-2025.md", f"# Familia\n\n{note}")]).messages == 0
    assert files_holding(home, "diabetes") == files_holding(home, "herencia") == []


def test_an_empty_file_and_mail_with_no_known_owner_are_reported(open_gateway, write):
    paths = [write("empty.jsonl", ""), write("in.mbox", f"From a Sun Mar  1 10:00:00 2026\n{mail('I live in Oslo')}")]

    empty, unowned = Importer(open_gateway(), mines=True).run(paths).problems

    assert ("holds no message" in empty, "RECUERDA_OWNER_EMAIL" in unowned) == (True, True)
    assert Importer(open_gateway(owner_email=OWNER), mines=True).run(paths[1:]).facts == 1
