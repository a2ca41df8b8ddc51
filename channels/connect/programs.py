"""Where each coding agent keeps its settings, and what Recuerda puts there."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from channels.connect.edits import Rewrite, Table, in_commented_json, in_json, in_toml, place, with_line
from gateway.base.errors import InvalidInputError
from gateway.base.home import Home, own_command

TIMEOUT_SECONDS = 5  # a hook exits by itself within a second
LAST_TIMEOUT_SECONDS = 3  # the most that Codex allows at the end of a session

_CHANGING_TOOLS = "Bash|Edit|MultiEdit|Write|NotebookEdit"
# Each hook event, with the tools that it matches. An empty string matches all.
_EVENTS = dict.fromkeys(["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "PreCompact", "SessionEnd"], "")
_CLAUDE_EVENTS = _EVENTS | {"PostToolUse": _CHANGING_TOOLS, "PostToolUseFailure": "Bash"}
_CODEX_EVENTS = _EVENTS | {"PostToolUse": "Bash|apply_patch"}
_OUR_HOOK = re.compile(r"RECUERDA_HOME=.* hook --agent [\w-]+")


@dataclass(frozen=True)
class Plan:
    """The settings that one agent should end up with."""

    program: str
    home: Home
    project: Path | None  # None for all of the owner's projects
    is_wanted: bool  # False when disconnecting
    is_remote: bool

    def rewrites(self) -> Mapping[Path, Rewrite]:
        return PROGRAMS[self.program](self)

    def entry(self, *arguments: str) -> dict[str, object] | None:
        """Recuerda's entry in a list of MCP servers, or None when disconnecting."""
        command, *rest = own_command()
        rest += ["mcp", "--agent", self.program, *arguments]
        entry = {"command": command, "args": rest, "env": {"RECUERDA_HOME": str(self.home.root)}}
        return {**entry} if self.is_wanted else None

    def server(self, keys: Sequence[str]) -> Callable[[Table], None]:
        return partial(place, keys=[*keys, "recuerda"], value=self.entry())

    def hooks(self, events: Mapping[str, str]) -> Rewrite:
        command = shlex.join([*own_command(), "hook", "--agent", self.program])
        command = f"RECUERDA_HOME={shlex.quote(str(self.home.root))} {command}"

        def change(settings: Table) -> None:
            for event, tools in events.items():
                timeout = LAST_TIMEOUT_SECONDS if event == "SessionEnd" else TIMEOUT_SECONDS
                hook = {"type": "command", "command": command, "timeout": timeout}
                ours = ({"matcher": tools} if tools else {}) | {"hooks": [hook]}
                present = _groups(settings, event)
                if not (self.is_wanted and ours in present):
                    others = _without_ours(present)
                    place(settings, ["hooks", event], [*others, ours] if self.is_wanted else others)

        return in_json(change)


def _claude_code(plan: Plan) -> dict[Path, Rewrite]:
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    folder, state = Path(moved or Path.home() / ".claude"), Path(moved or Path.home(), ".claude.json")
    line = "@" + str(plan.home.shared_memory).replace(" ", "\\ ")
    # A project uses the settings file that is not committed, since hooks hold this machine's paths.
    settings = plan.project / ".claude/settings.local.json" if plan.project else folder / "settings.json"
    return {
        settings: plan.hooks(_CLAUDE_EVENTS),
        state: in_json(plan.server(["projects", str(plan.project), "mcpServers"] if plan.project else ["mcpServers"])),
        plan.project / "CLAUDE.local.md" if plan.project else folder / "CLAUDE.md": with_line(
            line, is_wanted=plan.is_wanted and not plan.is_remote
        ),
    }


def _codex(plan: Plan) -> dict[Path, Rewrite]:
    folder = plan.project / ".codex" if plan.project else Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return {
        folder / "hooks.json": plan.hooks(_CODEX_EVENTS),
        folder / "config.toml": in_toml(plan.server(["mcp_servers"])),
    }


def _cursor(plan: Plan) -> dict[Path, Rewrite]:
    """Cursor does not start MCP servers in the project's folder, so the folder is passed as an option."""
    entry = plan.entry("--folder", str(plan.project or "${workspaceFolder}"))
    return {(plan.project or Path.home()) / ".cursor/mcp.json": in_commented_json(["mcpServers", "recuerda"], entry)}


def _openclaw(plan: Plan) -> dict[Path, Rewrite]:
    if plan.project:
        raise InvalidInputError("OpenClaw has no settings for one project. Leave out --project.")
    home = _path_in("OPENCLAW_HOME", Path.home()) or Path.home()
    state = _path_in("OPENCLAW_STATE_DIR", home) or home / ".openclaw"
    path = _path_in("OPENCLAW_CONFIG_PATH", home) or state / "openclaw.json"
    return {path: in_commented_json(["mcp", "servers", "recuerda"], plan.entry())}


def _path_in(variable: str, home: Path) -> Path | None:
    """The path in an environment variable. As in OpenClaw, `~` stands for `home`."""
    value = os.environ.get(variable, "").strip()
    return (home / value[2:] if value == "~" or value.startswith("~/") else Path(value).absolute()) if value else None


PROGRAMS = {"claude-code": _claude_code, "codex": _codex, "cursor": _cursor, "openclaw": _openclaw}


def _groups(settings: Table, event: str) -> list[Table]:
    hooks = settings.get("hooks", {})
    groups = hooks.get(event, []) if isinstance(hooks, dict) else None
    if not isinstance(groups, list) or not all(isinstance(each, dict) for each in groups):
        raise ValueError(f"hooks.{event} should be a list of matchers")
    return groups


def _without_ours(groups: Sequence[Table]) -> list[Table]:
    kept: list[Table] = []
    for group in groups:
        hooks = group.get("hooks") if isinstance(group.get("hooks"), list) else None
        others = [
            each
            for each in hooks or ()
            if not (isinstance(each, dict) and _OUR_HOOK.fullmatch(str(each.get("command"))))
        ]
        kept += [group] if not hooks else [{**group, "hooks": others}] if others else []
    return kept
