"""`recuerda connect`, on a user's home folder of the test's own."""

import json
import tomllib

import pytest
from click.testing import CliRunner

from channels.cli import main
from tests.coding import Session, hosting, repository

THEIRS = {"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify-send ñ"}]}]}}


@pytest.fixture
def user(tmp_path, home, gateway, monkeypatch):
    (user := tmp_path / "a user").mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("RECUERDA_HOME", str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCLAW_CONFIG_PATH"):
        monkeypatch.delenv(name, raising=False)
    with hosting(gateway):
        yield user


def recuerda(*arguments, status=0):
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == status, done.output
    return done.output


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def files(user):
    return {str(path.relative_to(user)): path.read_bytes() for path in user.rglob("*") if path.is_file()}


def test_it_merges_with_a_backup_changes_nothing_the_second_time_and_comes_out_whole(user, gateway, home, tmp_path):
    write(user / ".claude/settings.json", json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n")
    write(user / ".claude/CLAUDE.md", "# Mine\r\nBe brief.\r\n")
    write(user / ".claude.json", json.dumps({"mcpServers": {"other": {"env": {"KEY": "their-key"}}}}, indent=2) + "\n")
    before = files(user)

    shown = recuerda("connect", "claude-code", "--dry-run")
    assert "hook --agent claude-code" in shown and "their-key" not in shown
    assert (files(user), gateway.coding.grants.all()) == (before, [])

    recuerda("connect", "claude-code")
    after, [grant] = files(user), gateway.coding.grants.all()
    assert {content for name, content in after.items() if name.endswith(".bak")} == {*before.values()}
    hooks = json.loads(after[".claude/settings.json"])["hooks"]
    assert (
        hooks["Stop"][0] == THEIRS["hooks"]["Stop"][0] and {"SessionStart", "PreCompact", "SessionEnd"} < hooks.keys()
    )
    assert after[".claude/CLAUDE.md"].decode().endswith(f"@{gateway.home.shared_memory}\r\n")
    assert gateway.home.shared_memory.exists() and b"rca_" not in b"".join(after.values())
    session = Session(
        tmp_path / "not the home", repository(tmp_path / "shop"), hooks["SessionStart"][0]["hooks"][0]["command"]
    )
    assert session.space in session.start()

    recuerda("connect", "claude-code")
    assert (files(user), gateway.coding.grants.all()) == (after, [grant])

    recuerda("disconnect", "claude-code")
    assert {name: content for name, content in files(user).items() if not name.endswith(".bak")} == before
    assert gateway.coding.grants.all() == []


@pytest.mark.parametrize(
    ("program", "name", "theirs", "keys"),
    [
        ("codex", ".codex/config.toml", '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "y"\n', ["mcp_servers"]),
        ("cursor", ".cursor/mcp.json", '{\n\t"other": 1\n}\n', ["mcpServers"]),
        ("openclaw", ".openclaw/openclaw.json", '{\n  "agents": {}\n}\n', ["mcp", "servers"]),
    ],
)
def test_the_other_agents_get_the_server(user, program, name, theirs, keys):
    write(path := user / name, theirs)
    recuerda("connect", program)
    found = (tomllib if program == "codex" else json).loads(path.read_text())
    for key in keys:
        found = found[key]

    assert found["recuerda"]["args"][:3] == ["mcp", "--agent", program]
    assert "No file needs changing" in recuerda("connect", program)
    recuerda("disconnect", program)
    assert path.read_text() == theirs


@pytest.mark.parametrize("content", ["{ // mine\n}", "[]", '{"hooks": []}', '{"hooks": {"Stop": "x"}}'])
def test_a_file_that_cannot_be_read_stops_it_before_anything_is_changed(user, gateway, content):
    write(user / ".claude/settings.json", content)
    before = files(user)

    assert "settings.json cannot be read" in recuerda("connect", "claude-code", status=1)
    assert (files(user), gateway.coding.grants.all()) == (before, [])


def test_a_link_into_a_dotfiles_repository_stays_a_link(user):
    write(target := user / "dotfiles/mcp.json", "{}")
    (user / ".cursor").mkdir()
    (link := user / ".cursor/mcp.json").symlink_to(target)
    recuerda("connect", "cursor")

    assert link.is_symlink() and "recuerda" in target.read_text()


def test_a_projects_token_covers_that_project_alone(user, gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(shop := repository(tmp_path / "shop"))
    recuerda("connect", "claude-code", "--project")

    assert [(grant.space, grant.personal) for grant in gateway.coding.grants.all()] == [
        (recuerda("space").strip(), False)
    ]
    assert (shop / ".claude/settings.local.json").exists() and not (user / ".claude").exists()
    recuerda("connect", "claude-code", "--project", "--personal")
    assert "all of your memory" in recuerda("agents")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--url", "memory.example.com"], "--url is"),
        (["--url", "http://127.0.0.1:1"], "Give --token"),
        (["--token", "wrong"], "Bearer"),
    ],
)
def test_a_bad_address_or_token_is_explained(user, arguments, said):
    assert said in recuerda("connect", "codex", *arguments, status=1)
    assert files(user) == {}
