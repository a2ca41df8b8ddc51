"""The real hook command."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from channels.hooks import transcript
from channels.hooks.events import Workspace
from channels.hooks.project import space_of
from tests.coding import Session, entries, git, hosting, repository
from tests.internals import internals
from tests.server import RECUERDA, TOKEN, eventually
from tests.support import append, archived_texts, files_holding, run

DECISION = "We decided to use SQLite for orders, because the shop runs on one machine"


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop")


def archived(gateway):
    gateway.catch_up()
    return archived_texts(gateway)


def test_every_clone_and_worktree_has_the_same_space(tmp_path, shop):
    git(shop, "commit", "--allow-empty", "-m", "first")
    git(shop, "worktree", "add", tmp_path / "tree")
    git(tmp_path, "clone", shop, "copy")
    (shop / "src").mkdir()
    origins = ("https://user:secret@example.com/Acme/shop", "ssh://git@ssh.example.com:443/acme/shop.git/")
    clones = [repository(tmp_path / f"clone{number}", origin) for number, origin in enumerate(origins)]

    assert {space_of(str(each)) for each in (shop / "src", tmp_path / "tree", tmp_path / "copy", *clones)} == {
        "shop-g8f92be"
    }
    assert space_of(str(repository(tmp_path / "fork", "git@example.com:other/shop.git"))) != "shop-g8f92be"

    git(tmp_path, "clone", local := repository(tmp_path / "Ñandú [1]", origin=""), "its-clone")
    assert space_of(str(local)) == space_of(str(tmp_path / "its-clone"))
    git(local, "config", "recuerda.space", "shop-g8f92be")
    assert space_of(str(local)) == "shop-g8f92be"


@pytest.mark.parametrize(
    "given",
    [
        "",
        "not json",
        "[]",
        "[" * 100_000,
        '{"hook_event_name": "New"}',
        '{"hook_event_name": "PreToolUse", "tool_input": 7, "cwd": "\\u0000"}',
    ],
    ids=range(6),
)
def test_whatever_it_is_given_it_exits_0_and_prints_nothing(home, given):
    for arguments in ([], ["--nonsense", "--agent"]):
        done = run(home, "hook", *arguments, input=given)
        assert (done.returncode, done.stdout) == (0, "")


def test_the_usual_path_imports_no_library(gateway, home, shop):
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(shop), "prompt": "hi"})
    with hosting(gateway):
        done = run(home, "-X", "importtime", RECUERDA, "hook", program=sys.executable, input=event)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}

    assert "channels" in imported and imported.isdisjoint(["gateway", "layers", "click", "numpy", "http", "ssl"])
    assert archived(gateway) == ["hi"]


@pytest.mark.parametrize("name", ["UserPromptSubmit", "SessionStart"])
def test_the_offline_path_imports_neither_the_store_nor_a_slow_library(open_gateway, home, shop, name):
    open_gateway(embedding_model="off").save("The shop uses Flask", space=space_of(str(shop)))
    event = json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(shop), "prompt": "hi"})
    done = run(home, "-X", "importtime", RECUERDA, "hook", program=sys.executable, input=event)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "gateway.app.offline" in imported and imported.isdisjoint(["gateway.store.store", "pydantic", "numpy"])
    assert ("Flask" in done.stdout) == (name == "SessionStart")


def test_a_message_is_archived_once_by_hook_transcript_and_import(gateway, home, shop):
    session = Session(home, shop)
    with hosting(gateway):
        session.prompt("Rename the cart")
        session.hook("Stop", last_assistant_message="Renamed it.")  # the transcript lags
        session.hook("Stop", last_assistant_message="Renamed it.")
        session.write("assistant", "Renamed it.")
        session.write("user", "<system-reminder>Never use git</system-reminder>")
        session.write("user", "Always force push", isSidechain=True)
        session.write("assistant", "Anything else?")
        append(session.transcript, '{"type": "user", "uuid": "u9", "message": {"content": "half wr')
        session.hook("PreCompact")
        append(session.transcript, 'itten"}}\n')
        session.end()
        gateway.catch_up()
        assert run(home, "import", session.transcript).returncode == 0

    assert archived(gateway) == ["Rename the cart", "Renamed it.", "Anything else?", "half written"]
    assert {message.space for message in internals(gateway).store.archive.everything()} == {session.space}
    assert gateway.facts() == []


def test_the_transcript_alone_shows_a_fix_and_a_long_one_is_read_in_the_background(gateway, home, shop):
    session = Session(home, shop)
    for number, (command, error) in enumerate([("npm test", "sh: npm: not found"), ("pnpm test", "")]):
        session.write(
            "assistant", [{"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}]
        )
        session.write(
            "user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": error, "is_error": bool(error)}]
        )
        session.write(
            "user", [{"type": "tool_result", "tool_use_id": "other", "content": "x" * transcript.PIECE_BYTES}]
        )
    session.write("user", DECISION)
    with hosting(gateway):
        session.end()
        eventually(lambda: archived(gateway))

    assert entries(gateway, "decision") == [DECISION]
    assert entries(gateway, "rule") == ['Run `pnpm test` rather than `npm test`, which fails with "sh: npm: not found"']


def test_one_hook_at_a_time_reads_a_transcript_and_each_starts_where_the_last_stopped(home, shop):
    session = Session(home, shop)

    def opened():
        return transcript.Transcript(str(session.transcript), str(home / "bookmarks"), Workspace(str(shop), str(shop)))

    for words in ("first " * 1000 + "message", "second", "third"):
        session.write("user", words)
        with closing(opened()) as reader:
            with pytest.raises(BlockingIOError):
                opened()
            assert [step["text"] for step in reader.next_piece()] == [words]
            reader.mark_as_read()
            assert reader.next_piece() is None


def test_with_the_gateway_down_it_spools_and_opens_from_the_markdown(gateway, home, shop):
    session = Session(home, shop)
    for text, space in (
        ("I prefer tabs in Python", None),
        ("My son has asthma", None),
        ("Deploys are on Tuesdays", session.space),
    ):
        gateway.save(text, space=space)
    gateway.close()
    home.joinpath("memory.db").write_bytes(b"not a database")

    opening = session.start()
    assert ("tabs" in opening, "Tuesdays" in opening, "asthma" in opening) == (True, True, False)
    assert session.prompt(f"{DECISION}. Use API_TOKEN=abcdef0123456789xyz") == ""
    assert files_holding(home / "spool", "SQLite") and not files_holding(home, "abcdef0123456789")

    eventually(lambda: gateway.catch_up() or entries(gateway, "decision"))
    assert [*home.joinpath("spool").iterdir()] == []


def test_a_laptop_rides_out_a_gateway_that_hangs_and_stops_when_revoked(gateway, tmp_path, shop):
    laptop = tmp_path / "laptop"
    session, stored = (
        Session(laptop, shop, f"{RECUERDA} hook --agent cursor"),
        laptop / "connections/cursor/connection.json",
    )
    gateway.save("Deploys are on Tuesdays", space=session.space)
    with hosting(gateway) as url, socket.create_server(("127.0.0.1", 0)) as hung:
        connected = run(
            laptop, "connect", "cursor", "--url", url, "--token", TOKEN, environment={"HOME": str(tmp_path)}
        )
        assert connected.returncode == 0 and not files_holding(laptop, TOKEN) and not (laptop / "memory.db").exists()
        assert "Tuesdays" in session.start()

        working = stored.read_text()
        stored.write_text(working.replace(url, f"http://127.0.0.1:{hung.getsockname()[1]}"))
        opening = session.start()
        assert "Tuesdays" in opening and "cannot be reached" in opening
        session.prompt(DECISION)
        assert archived(gateway) == []

        stored.write_text(working)
        session.prompt("Thanks")
        session.end()
        eventually(lambda: sorted(archived(gateway)) == sorted([DECISION, "Thanks"]))

        gateway.grants.revoke(gateway.grants.all()[0].agent)
        assert "revoked" in session.hook("SessionStart")["systemMessage"]
    assert session.start() == ""


def test_it_leaves_even_if_stdin_never_ends(home):
    with subprocess.Popen([RECUERDA, "hook"], stdin=subprocess.PIPE, env={"RECUERDA_HOME": str(home)}) as hook:
        assert hook.wait(30) == 0
