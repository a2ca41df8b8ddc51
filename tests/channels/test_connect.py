"""`recuerda connect`, on a user's home folder of the test's own."""

import json
import tomllib

import json5
import pytest
from click.testing import CliRunner

from channels.cli import main
from tests.coding import Session, hosting, repository
from tests.household import People
from tests.server import RECUERDA, TOKEN

THEIRS = {"model": "opus", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify-send ñ"}]}]}}


@pytest.fixture
def user(tmp_path, home, gateway, monkeypatch):
    (user := tmp_path / "a user").mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("RECUERDA_HOME", str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "OPENCLAW_CONFIG_PATH", "OPENCLAW_STATE_DIR", "OPENCLAW_HOME"):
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
    assert (files(user), gateway.grants.all()) == (before, [])

    recuerda("connect", "claude-code")
    after, [grant] = files(user), gateway.grants.all()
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
    assert (files(user), gateway.grants.all()) == (after, [grant])

    recuerda("disconnect", "claude-code")
    assert {name: content for name, content in files(user).items() if not name.endswith(".bak")} == before
    assert gateway.grants.all() == []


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
    assert (files(user), gateway.grants.all()) == (before, [])


def test_a_link_into_a_dotfiles_repository_stays_a_link(user):
    write(target := user / "dotfiles/mcp.json", "{}")
    (user / ".cursor").mkdir()
    (link := user / ".cursor/mcp.json").symlink_to(target)
    recuerda("connect", "cursor")

    assert link.is_symlink() and "recuerda" in target.read_text()


def test_a_projects_token_covers_that_project_alone(user, gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(shop := repository(tmp_path / "shop"))
    recuerda("connect", "claude-code", "--project")

    assert [(grant.space, grant.personal) for grant in gateway.grants.all()] == [(recuerda("space").strip(), False)]
    assert (shop / ".claude/settings.local.json").exists() and not (user / ".claude").exists()
    recuerda("connect", "claude-code", "--project", "--personal")
    assert "all of your memory" in recuerda("agents")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--url", "memory.example.com"], "is the gateway's address"),
        (["--url", "http://127.0.0.1:1"], "Give --token"),
        (["--token", "wrong"], "Bearer"),
        (["--token", "rcm_0123"], "Add --url"),
    ],
)
def test_a_bad_address_or_token_is_explained(user, arguments, said):
    assert said in recuerda("connect", "codex", *arguments, status=1)
    assert files(user) == {}


@pytest.mark.parametrize(
    "theirs",
    [
        "// mine\n{\n  agents: { list: ['a', {mcp: 1},], }, /* } */\n  url: 'http://x//y',\n}\n",
        "\ufeff{ // mine\r\n  mcp: {\r\n    // none yet\r\n    timeout: 0x10,\r\n  },\r\n}",
        "{\n  'mcp': { servers: {\n    // mine\n    other: { command: \"y\" } // last\n  } }\n}\n",
        "// mine\n{}",
    ],
)
def test_a_file_with_comments_keeps_them_and_comes_out_whole(user, theirs):
    write(path := user / ".openclaw/openclaw.json", theirs)
    recuerda("connect", "openclaw")
    written = path.read_bytes().decode()

    assert json5.loads(written.lstrip("\ufeff"))["mcp"]["servers"]["recuerda"]["args"] == ["mcp", "--agent", "openclaw"]
    assert "// mine" in written and "No file needs changing" in recuerda("connect", "openclaw")
    recuerda("disconnect", "openclaw")
    assert path.read_bytes().decode() == theirs


def test_a_comment_inside_our_own_entry_outlives_a_change_to_it(user):
    write(path := user / ".cursor/mcp.json", '{"mcpServers": {"recuerda": { // by hand\n "command": "old"}}}')
    recuerda("connect", "cursor")

    assert "// by hand" in path.read_text() and '"old"' not in path.read_text()


@pytest.mark.parametrize(
    ("variables", "written"),
    [
        ({"HOME": "~/claw"}, "claw/.openclaw/openclaw.json"),
        ({"HOME": "~/claw", "STATE_DIR": "~/state", "CONFIG_PATH": " "}, "claw/state/openclaw.json"),
        ({"STATE_DIR": "~/state", "CONFIG_PATH": "~/own.json5"}, "own.json5"),
    ],
)
def test_openclaws_variables_say_where_its_file_is(user, monkeypatch, variables, written):
    for name, value in variables.items():
        monkeypatch.setenv(f"OPENCLAW_{name}", value)
    recuerda("connect", "openclaw")

    assert [*files(user)] == [written]


def test_codex_gets_each_of_its_hooks_within_its_limit_at_the_end(user):
    recuerda("connect", "codex")
    hooks = json.loads((user / ".codex/hooks.json").read_text())["hooks"]

    assert {"PreCompact", "SessionEnd"} < hooks.keys() and hooks["PostToolUse"][0]["matcher"] == "Bash|apply_patch"
    assert hooks["SessionEnd"][0]["hooks"][0]["timeout"] <= 3


def test_the_owner_allows_another_project_and_takes_it_back(user):
    assert "the first project that it works in" in recuerda("agents", "--add", "laptop")
    assert "is working in, blog, and" in recuerda("agents", "--allow", "laptop", "--each-project", "--space", "Blog")
    assert "is working in, and" in recuerda("agents", "--disallow", "laptop", "--space", "blog")
    assert "--share" in recuerda("agents", "--allow", "laptop", "--space", "personal", status=1)
    assert "go with" in recuerda("agents", "--allow", "laptop", status=2)


def test_a_laptop_that_a_member_connects_again_sends_nothing_of_theirs_to_the_owner_or_back(
    user, gateway, home, tmp_path, monkeypatch
):
    ana, url = People(gateway).add("Ana"), json.loads((home / "server.json").read_text())["url"]
    monkeypatch.setenv("RECUERDA_HOME", str(laptop := tmp_path / "laptop"))
    session = Session(laptop, repository(tmp_path / "shop"), f"{RECUERDA} hook --agent claude-code")
    recuerda("connect", "claude-code", "--url", url, "--token", TOKEN)
    unsent = {"moment": "turn", "session": "s", "space": session.space, "steps": [{"kind": "owner", "text": "Olga's"}]}
    write(laptop / "connections/claude-code/spool/1.json", json.dumps({"event": unsent, "key": "", "agent": ""}))

    for _ in range(2):
        recuerda("connect", "claude-code", "--url", url, "--token", ana.token)
    session.prompt("Ana's own words")

    assert (gateway.grants.all(), len(ana.gateway.grants.all())) == ([], 1)
    assert [*home.glob("spool/*")] == []
    [queued] = ana.gateway.home.spool.iterdir()
    assert "Ana's own words" in queued.read_text()
