"""Converts Claude Code's and Codex's hook input to the gateway's events. Every hook imports it, so it stays light."""

import json
import os
import re
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

MOMENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "tool",
    "PostToolUse": "turn",
    "PostToolUseFailure": "turn",
    "Stop": "turn",
    "PreCompact": "turn",
    "SessionEnd": "end",
}
READS_THE_TRANSCRIPT = ("Stop", "PreCompact", "SessionEnd")
LONGEST_MESSAGE, LONGEST_CUE = 100_000, 4_000
LONGEST_PASTE = 40_000  # so that what the owner typed after it still fits in a message

_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
# The parts of a prompt that the owner did not type: pasted text, other agents' messages and notices.
_ADDED = (
    r"(?sm)<pasted_content(?P<id>(?: [^<>\n]{0,200})?)>(?P<pasted>.*?)(?:</pasted_content(?P=id)>|\Z)"
    r"|</?command-(?:name|args)>"
    r"|^[ \t]*<\\?(?P<sent>(?:agent|cross-session|teammate)-message)\b[^<>]{0,1000}>.*?(?:<\\?/(?P=sent)>|\Z)"
    r"|<(?P<notice>system-reminder|(?:local-)?command-\w+|bash-\w+|task-notification|ide_\w+|user-prompt-submit-hook)>"
    r".*?(?:</(?P=notice)>|\Z)|\A\[Request interrupted by user[^\]]*\]"
    r"|\A# (?:Context from my IDE setup|Files mentioned by the user):.*?^## My request(?: for Codex)?:"
)
_FROM_ANOTHER_SESSION = ("Another Claude session sent a message:\n", "[Cross-session idle notice]")


class Workspace:
    """The project's root and the agent's working folder. Tool calls become steps with paths relative to the root."""

    def __init__(self, root: str, folder: str) -> None:
        self._root, self._folder = root, folder

    def pending_call(self, given: "Json") -> tuple[str, str]:
        """Returns the command or the files of a tool call that is about to run, and the text that it will write."""
        if _is_a_patch(command := text(given, "command")):
            added = (line[1:] for line in command.splitlines() if line.startswith("+"))
            return "\n".join(self._patched_files(command)), "\n".join(added)
        written = (text(each, "content", "new_string", "new_source") for each in (given, *blocks(given.get("edits"))))
        return command or self._relative(text(given, "file_path", "notebook_path")), "\n".join(written)

    def claude_code_steps(self, call_id: str, tool: str, given: "Json", error: str | None) -> "list[Json]":
        """Returns the steps of a finished call. `error` is its output if it failed."""
        if tool == "Bash":
            return _command_steps(call_id, text(given, "command"), error)
        path = self._relative(text(given, "file_path", "notebook_path"))
        return [{"kind": "edit", "id": call_id, "text": path}] if tool in _EDITORS and error is None else []

    def codex_steps(self, call_id: str, command: str, result: object, *, is_live: bool = False) -> "list[Json]":
        """Returns the steps of a call, or none while it runs. A hook's `is_live` result may lack an exit code.

        Edits get no id, so they are recorded again from the rollout, in order with the commands' results.
        """
        code, output = _exit_code_and_output(result)
        if not _is_a_patch(command):
            return [] if code is None else _command_steps(call_id, command, output if code else None)
        seems_applied = is_live and code is None and not (isinstance(result, str) and "fail" in result)
        is_applied = seems_applied or (code is not None and not code)
        return [{"kind": "edit", "text": path} for path in self._patched_files(command) if is_applied]

    def _patched_files(self, patch: str) -> list[str]:
        paths = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", patch)
        return [self._relative(os.path.join(self._folder, path.strip())) for path in paths]

    def _relative(self, path: str) -> str:
        """Returns the path relative to the project's root, so that it is the same in every clone."""
        if os.path.isabs(path) and "\0" not in path:
            path = os.path.realpath(path).removeprefix(self._root + os.sep)
        return path.replace(os.sep, "/")


def event_of(reported: "Json", workspace: Workspace, program: str) -> "Json":
    """Returns the event for what the agent wrote to the hook's stdin."""
    name, tool, given = reported["hook_event_name"], text(reported, "tool_name"), as_dict(reported.get("tool_input"))
    event: Json = {"moment": MOMENTS[name], "subagent": text(reported, "agent_id"), "steps": []}
    call_id = text(reported, "tool_use_id")
    if name == "SessionStart":
        event["is_fresh"] = reported.get("source") in ("compact", "clear")
        event["is_resumed"] = reported.get("source") in ("resume", "fork", "compact")
    elif name == "UserPromptSubmit":
        prompt = typed_in(text(reported, "prompt"))
        event["cue"] = "\n".join(line for line in prompt.split("\n") if not line.startswith(">"))[:LONGEST_CUE]
        if prompt and not event["subagent"]:
            event["steps"] = [{"kind": "owner", "text": prompt[:LONGEST_MESSAGE]}]
    elif name == "PreToolUse" and not tool.startswith("mcp__recuerda"):
        event["cue"], event["written"] = (each[:LONGEST_CUE] for each in workspace.pending_call(given))
    elif name == "PostToolUse" and program == "codex":
        command, result = text(given, "command"), reported.get("tool_response")
        event["steps"] = workspace.codex_steps(call_id, command, result, is_live=True)
    elif name.startswith("PostToolUse") and not reported.get("is_interrupt"):
        error = text(reported, "error") if name == "PostToolUseFailure" else None
        event["steps"] = workspace.claude_code_steps(call_id, tool, given, error)
    return event


def typed_in(prompt: str) -> str:
    """Returns what the owner typed. Pasted text becomes a quotation, which is archived and never learned from.

    A bare slash command gives ''.
    """
    if (prompt := prompt.strip()).startswith(_FROM_ANOTHER_SESSION):
        return ""
    if "<" in prompt or prompt.startswith(("[", "#")):
        if "</pasted_content id" not in prompt:  # some versions close it without the id
            prompt = re.sub(r"<pasted_content [^<>\n]{0,200}>", "<pasted_content>", prompt)
        prompt = re.sub(_ADDED, _quoted_paste, prompt.replace("</command-name>", " ")).strip()
    if prompt.startswith("/") and (command := re.match(r"(/[\w:-]+)(?:\s+|$)", prompt)):
        arguments = prompt[command.end() :]
        return arguments and command[1] + ("\n" if arguments.startswith(">") else " ") + arguments
    return prompt


def text(fields: "Json", *names: str) -> str:
    """Returns the first of the named fields that is a string, or ''."""
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")


def as_dict(value: object) -> "Json":
    return value if isinstance(value, dict) else {}


def blocks(content: object) -> "list[Json]":
    return [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []


def _quoted_paste(found: re.Match[str]) -> str:
    lines = (found["pasted"] or "").strip()[:LONGEST_PASTE].splitlines()
    return "".join(f"\n> {line}" for line in lines) + "\n" * bool(lines)


def _command_steps(call_id: str, command: str, error: str | None) -> "list[Json]":
    if error and len(error) > LONGEST_CUE:
        error = f"{error[: LONGEST_CUE // 2]}\n{error[-LONGEST_CUE // 2 :]}"
    return [{"kind": "command", "id": call_id, "text": command[:LONGEST_CUE], "error": error}] if command else []


def _is_a_patch(command: str) -> bool:
    return command.lstrip().startswith(("*** Begin Patch", "apply_patch")) and "*** Begin Patch" in command


def _exit_code_and_output(result: object) -> tuple[object, str]:
    """Parses the result of a call by Codex. The code is None if the result has none."""
    with suppress(ValueError, RecursionError):
        result = json.loads(result) if isinstance(result, str) and result.startswith('{"output"') else result
    if isinstance(result, dict):
        output = result.get("aggregated_output") or result.get("output") or result.get("stderr") or ""
        return as_dict(result.get("metadata", result)).get("exit_code"), str(output)
    head, _, output = str(result).partition("Output:\n")
    found = re.search(r"(?m)^(?:Exit code:|Process exited with code) (-?\d{1,10})$", head[:500])
    return int(found[1]) if found else 0 if head.startswith("Success. Updated") else None, output
