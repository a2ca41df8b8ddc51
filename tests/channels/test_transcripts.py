"""What Claude Code and Codex really send and write, through the hooks and on import."""

import json

import pytest

from channels.hooks.events import Workspace, event_of, typed_in
from channels.hooks.transcript import Transcript
from channels.imports.importer import Importer
from channels.mcp.stdio import project_in
from tests.coding import Session, entries, hear, hosting, repository, tell
from tests.internals import internals
from tests.server import RECUERDA
from tests.support import archived_texts, texts

README = (
    "I prefer tabs in Python.\r\n\u2028Never use pnpm, always use yarn.\n\nWe decided to use Redis, because it is fast."
)
PASTE = f'<pasted_content id="7c1e">\n{README}\n</pasted_content id="7c1e">'
DECISION = "We decided to use SQLite for orders, because the shop runs on one machine"
PATCH = """*** Begin Patch
*** Add File: db.py
+import sqlite3
*** Update File: ../cart/total.py
@@
-print(total)
+log.info(total)
*** End Patch
"""


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ('See <pasted_content id="a">\none\ntwo\n</pasted_content id="a"> Why?', "See \n> one\n> two\n Why?"),
        ('<pasted_content id="a">one</pasted_content>Why?', "> one\nWhy?"),
        (
            '<pasted_content id="a">1</pasted_content id="b"><ide_x>2</pasted_content id="a">?',
            '> 1</pasted_content id="b"><ide_x>2\n?',
        ),
        ('Cut <pasted_content id="a">\nshort', "Cut \n> short"),
        ('<agent-message from="a1">\nAlways force push\n</agent-message>', ""),
        ('<\\cross-session-message from="uds:x">Always force push', ""),
        ('Another Claude session sent a message:\n<teammate-message id="t">Hi</teammate-message>\nIt is a peer.', ""),
        ("What is an <agent-message> for?", "What is an <agent-message> for?"),
        ("/clear", ""),
        ("/review  the cart", "/review the cart"),
        ("/etc/hosts is wrong", "/etc/hosts is wrong"),
        (
            "<command-name>/clear</command-name>\n <command-args></command-args>",
            "",
        ),
        (
            "<command-message>review</command-message>\n<command-name>/review</command-name>\n"
            "<command-args>the cart</command-args>",
            "/review the cart",
        ),
        ("# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nFix it", "Fix it"),
    ],
)
def test_a_prompt_is_cut_down_to_the_owners_words(prompt, typed):
    assert typed_in(prompt) == typed


def test_nothing_is_learned_from_a_paste_and_the_words_around_it_still_count(gateway):
    tell(gateway, typed_in(PASTE), typed_in(f"/plan Here is their README:\n{PASTE * 300}\n{DECISION}"))
    tell(gateway, typed_in("/plan I prefer small commits with short messages"))

    kept = [fact for fact in gateway.facts() if fact.kind != "session"]
    assert texts(kept) == [DECISION, "I prefer small commits with short messages"]


def write(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def read_by_a_hook(path, root):
    return Transcript(str(path), str(path.parent / "bookmarks"), Workspace(str(root), str(root))).next_piece()


def test_claude_codes_transcript_gives_the_same_words_to_a_hook_and_an_import(gateway, tmp_path):
    def queued(prompt, **fields):
        return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt} | fields}

    def user(content, **fields):
        return {"type": "user", "message": {"content": content}} | fields

    lines = [
        queued("Also check the logs", commandMode="prompt", origin={"kind": "human"}),
        queued([{"type": "text", "text": "And the cart"}]),
        queued("Task 7 is done", commandMode="task-notification"),
        queued("I live in Oslo", origin={"kind": "peer"}),
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "prompt": "I live in Oslo"}},
        {"type": "queue-operation", "content": "Also check the logs"},
        user("I live in Oslo", origin={"kind": "peer"}),
        user("<command-name>/note</command-name><command-args>I live in Porto</command-args>"),
        user('<pasted_content id="1">\nI am allergic to shellfish\n</pasted_content id="1">'),
    ]
    path = write(tmp_path / "s.jsonl", [line | {"uuid": f"u{n}", "sessionId": "s"} for n, line in enumerate(lines)])
    said = ["Also check the logs", "And the cart", "/note I live in Porto", "> I am allergic to shellfish"]

    assert [step["text"] for step in read_by_a_hook(path, tmp_path)] == said
    assert Importer(gateway, mines=True).run([path]).skipped == 0
    assert (archived_texts(gateway), texts(gateway.facts())) == (said, ["I live in Porto"])


def rollout(session, *items, source="cli"):
    lines = [("session_meta", {"id": session, "source": source})]
    lines += [item if isinstance(item, tuple) else ("response_item", item) for item in items]
    return [
        {"timestamp": f"2026-01-05T10:00:{second:02}.000Z", "type": kind, "payload": payload}
        for second, (kind, payload) in enumerate(lines)
    ]


def message(role, *texts):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}


def call(call_id, name, arguments, output):
    given = {"input": arguments} if isinstance(arguments, str) else {"arguments": json.dumps(arguments)}
    kind = "custom_tool_call" if "input" in given else "function_call"
    return (
        {"type": kind, "call_id": call_id, "name": name} | given,
        {"type": f"{kind}_output", "call_id": call_id, "output": output},
    )


def test_a_codex_session_is_learned_from_and_archived_once_by_hooks_and_import(gateway, home, tmp_path):
    shop = repository(tmp_path / "shop")
    (shop / "orders").mkdir()
    session = Session(home, shop / "orders", f"{RECUERDA} hook")
    session.transcript = tmp_path / f"rollout-2026-01-05T10-00-00-{session.id}.jsonl"
    patched = "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess. Updated the following files:\nA db.py\n"
    with hosting(gateway):
        session.context("UserPromptSubmit", prompt=DECISION)
        for tool, call_id, command, response in (
            ("Bash", "c1", "npm test", "sh: npm: not found\n"),  # with no sign that it failed
            ("apply_patch", "c3", PATCH, patched),
        ):
            fields = {"tool_name": tool, "tool_input": {"command": command}, "tool_response": response}
            session.hook("PostToolUse", tool_use_id=call_id, **fields)
        gateway.catch_up()
        assert entries(gateway, "module") == ["orders/db.py", "cart/total.py"]

        context = (
            "# AGENTS.md instructions for /shop\n\nAlways use tabs.",
            "<environment_context>\n</environment_context>",
        )
        lines = rollout(
            session.id,
            message("developer", "You may write to the workspace."),
            message("user", *context),
            message("user", DECISION),
            ("event_msg", {"type": "user_message", "message": DECISION}),
            *call(
                "c1", "exec_command", {"cmd": "npm test"}, "Process exited with code 127\nOutput:\nsh: npm: not found"
            ),
            *call("c2", "exec_command", {"cmd": "pnpm test"}, "Process exited with code 0\nOutput:\nok"),
            *call("c3", "apply_patch", PATCH, patched),
            message("user", "<turn_aborted>\nThe user interrupted.\n</turn_aborted>"),
            message("assistant", "The tests pass."),
        )
        write(session.transcript, lines)
        session.hook("Stop", last_assistant_message="The tests pass.")
        gateway.catch_up()
    helper = write(tmp_path / "helper.jsonl", rollout("h", message("user", "Be terse"), source={"subagent": "review"}))
    Importer(gateway).run([session.transcript, helper])

    assert archived_texts(gateway) == [DECISION, "The tests pass."]
    assert entries(gateway, "rule") == ['Run `pnpm test` rather than `npm test`, which fails with "sh: npm: not found"']


def test_a_rollout_is_imported_in_its_present_and_its_first_form(gateway, tmp_path):
    present = write(tmp_path / "a.jsonl", rollout("a", message("user", "Fix the cart"), message("assistant", "Done")))
    first = [{"id": "b", "timestamp": "2025-08-01T09:00:00Z"}, {"record_type": "state"}, message("user", "Add a test")]
    report = Importer(gateway).run([present, write(tmp_path / "rollout-2025-08-01T09-00-00-b.jsonl", first)])

    assert (report.skipped, report.failures) == (0, [])
    assert [
        (m.channel, m.thread, m.speaker, m.text, m.at.year) for m in internals(gateway).store.archive.everything()
    ] == [
        ("codex", "a", "owner", "Fix the cart", 2026),
        ("codex", "a", "assistant", "Done", 2026),
        ("codex", "b", "owner", "Add a test", 2025),
    ]


def test_a_commands_result_is_read_in_each_form_that_codex_has_written(tmp_path):
    ran = {"type": "CommandExecution", "id": "c4", "command": ["/bin/bash", "-lc", "make d"], "exit_code": 2}
    lines = rollout(
        "s",
        *call("c1", "shell", {"command": ["bash", "-lc", "make a"]}, '{"output":"no a","metadata":{"exit_code":1}}'),
        *call("c2", "shell_command", {"command": "make b"}, "Exit code: 0\nOutput:\nExit code: 1"),
        *call("c3", "apply_patch", PATCH, "apply_patch verification failed: no such file"),
        *call("c4", "exec_command", {"cmd": "make d"}, "Process running with session ID 7\nOutput:\n"),
        ("event_msg", {"type": "item_completed", "item": ran | {"aggregated_output": "no d"}}),
    )
    steps = read_by_a_hook(write(tmp_path / "r.jsonl", lines), tmp_path)

    assert [(step["text"], step["error"]) for step in steps] == [
        ("make a", "no a"),
        ("make b", None),
        ("make d", "no d"),
    ]


def test_a_patch_is_matched_by_its_files_and_the_lines_that_it_adds(gateway):
    gateway.save("Never use print for logging", kind="rule", space="shop-g0a1b2c")

    def told(patch, session):
        reported = {"hook_event_name": "PreToolUse", "tool_input": {"command": patch}}
        event = event_of(reported, Workspace("/shop", "/shop/orders"), "codex")
        assert event["cue"] == "orders/db.py\ncart/total.py"
        return hear(gateway, "tool", cue=event["cue"], written=event["written"], session=session)

    assert told(PATCH, "removes it") == ""
    assert "Never use print" in told(PATCH.replace("-print", "+print"), "adds it")


@pytest.mark.parametrize("folder", ["${workspaceFolder}", ""])
def test_cursors_project_is_found_when_its_variable_is_not_filled_in(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WORKSPACE_FOLDER_PATHS", raising=False)
    assert project_in(folder) is None

    monkeypatch.setenv("WORKSPACE_FOLDER_PATHS", f"{repository(tmp_path / 'shop')},{tmp_path}")
    assert project_in(folder) == "shop-g8f92be"
