"""The manual names every command, route, setting and MCP tool, and what it refers to exists."""

import re
from pathlib import Path

import anyio

from channels.cli import main
from channels.mcp.tools import build
from channels.web import create_app
from channels.wiring import Channels
from gateway.base.settings import Settings, environment_name

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "memory/MEMORY.md"]


def text_of(path):
    return path.read_text(encoding="utf-8")


def page(name):
    return text_of(ROOT / "docs" / name)


def test_every_command_and_option_is_documented():
    rows = dict(re.findall(r"^\| `recuerda (\w+)(.*)", page("commands.md"), re.MULTILINE))

    assert rows.keys() == main.commands.keys()
    for name, command in main.commands.items():
        options = {option for each in command.params for option in each.opts if option.startswith("--")}
        assert {option for option in options - {"--json"} if option not in rows[name]} == set()


def test_every_route_is_documented(gateway):
    rules = create_app(Channels(gateway), ["t"]).url_map.iter_rules()
    served = {
        f"{method} {re.sub('<[a-z_]+>', '<id>', rule.rule)}"
        for rule in rules
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.endpoint.startswith(("api.", "webhooks."))
    }

    assert set(re.findall(r"^\| `([A-Z]+ /\S+)`", page("api.md"), re.MULTILINE)) == served


def test_every_mcp_tool_and_argument_is_documented():
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", page("agents.md"), re.MULTILINE))
    tools = anyio.run(build(lambda *_: {}).list_tools)

    assert rows.keys() == {tool.name for tool in tools}
    for tool in tools:
        assert {name for name in tool.input_schema["properties"] if f"`{name}" not in rows[tool.name]} == {"space"}


def test_every_setting_is_documented():
    documented = set(re.findall(r"`((?:RECUERDA|TWILIO|SUPERMEMORY)_\w+)`", page("settings.md")))

    assert documented == set(map(environment_name, Settings.model_fields))


def anchors(path):
    """Returns the anchors that GitHub makes from a page's headings."""
    prose = re.sub(r"```.*?```", "", text_of(path), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_to_existing_files_and_headings():
    broken = []
    for path in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(path)):
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((path.name, name, anchor))

    assert broken == []


def test_source_paths_exist():
    source_path = re.compile(r"(?<![\w/.])(?:gateway|channels|layers|tests|benchmarks|docs)/[\w/.-]*[\w/]")
    named = {(path.name, name) for path in PAGES for name in source_path.findall(text_of(path))}

    assert named
    assert {(where, name) for where, name in named if not (ROOT / name).exists()} == set()


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", text_of(ROOT / "README.md")))

    assert linked == {path.name for path in ROOT.glob("docs/*.md")}
