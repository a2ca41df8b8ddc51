"""A repository and a Claude Code session in it, which drives the real hook command and writes a real transcript."""

import json
import os
import subprocess
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime

from filelock import FileLock
from werkzeug.serving import make_server

from channels.hooks.connection import ADDRESS_FILE, SERVER_LOCK
from channels.hooks.project import space_of
from channels.web import create_app
from gateway.base.agent_requests import OPERATIONS, Event, Step
from gateway.base.grant import Grant
from tests.internals import internals
from tests.server import RECUERDA, TOKEN
from tests.support import started

SPACE = "shop-g0a1b2c"
AGENT = Grant("claude-code", SPACE)


def git(folder, *arguments):
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], env=environment, check=True, capture_output=True)


def repository(folder, origin="git@example.com:acme/shop.git"):
    folder.mkdir(parents=True)
    git(folder, "init")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


@contextmanager
def hosting(gateway):
    """From this process, so that it reads the test's clock. With no jobs, it drains its spool when it is asked."""
    server = make_server("127.0.0.1", 0, create_app(started(gateway), [TOKEN]), threaded=True)
    url = f"http://127.0.0.1:{server.port}"
    (gateway.home.root / ADDRESS_FILE).write_text(json.dumps({"url": url, "token": TOKEN}))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        with FileLock(gateway.home.root / SERVER_LOCK):
            yield url
    finally:
        server.shutdown()
        server.server_close()


class Session:
    def __init__(self, home, folder, command=f"{RECUERDA} hook"):
        self.id, self.home, self.folder, self.command = str(uuid.uuid4()), home, folder, command
        self.space, self.transcript = space_of(str(folder)), folder.parent / f"{self.id}.jsonl"

    def hook(self, name, **fields):
        """What it printed."""
        event = {"hook_event_name": name, "session_id": self.id, "cwd": str(self.folder)}
        event |= {"transcript_path": str(self.transcript)} | fields
        environment = os.environ | {"RECUERDA_HOME": str(self.home)}
        done = subprocess.run(
            self.command, shell=True, input=json.dumps(event), env=environment, capture_output=True, text=True, cwd="/"
        )
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def context(self, name, **fields):
        output = self.hook(name, **fields).get("hookSpecificOutput", {"hookEventName": name, "additionalContext": ""})
        assert output.keys() == {"hookEventName", "additionalContext"} and output["hookEventName"] == name
        return output["additionalContext"]

    def start(self, source="startup"):
        return self.context("SessionStart", source=source)

    def prompt(self, text):
        context = self.context("UserPromptSubmit", prompt=text)
        self.write("user", text)
        return context

    def use(self, tool, error=None, **given):
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{uuid.uuid4().hex}"}
        context = self.context("PreToolUse", **call)
        if error:
            self.hook("PostToolUseFailure", error=error, **call)
        else:
            self.hook("PostToolUse", **call)
        self.write("assistant", [{"type": "tool_use", "id": call["tool_use_id"], "name": tool, "input": given}])
        result = {"type": "tool_result", "tool_use_id": call["tool_use_id"], "content": error or "ok"}
        self.write("user", [result | {"is_error": bool(error)}])
        return context

    def reply(self, text):
        self.write("assistant", [{"type": "text", "text": text}])
        assert self.hook("Stop", last_assistant_message=text) == {}

    def end(self):
        assert self.hook("SessionEnd", reason="other") == {}

    def write(self, kind, content, **fields):
        line = {
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "sessionId": self.id,
            "timestamp": datetime.now(UTC).isoformat(),
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(line | {"message": {"role": kind, "content": content}} | fields) + "\n")


def hear(gateway, moment="turn", *steps, session="s1", grant=AGENT, **fields):
    """Without a hook's process. A step is the owner's words, or a kind, a text and perhaps an error."""
    steps = [("owner", each) if isinstance(each, str) else each for each in steps]
    steps = [
        Step(kind=kind, text=text, error=(error or [None])[0], id=uuid.uuid4().hex) for kind, text, *error in steps
    ]
    event = Event(moment=moment, session=session, space=grant.space, steps=steps, **fields)
    context = gateway.agents.perform(grant, "event", event)["context"]
    drain(gateway)
    return context


def drain(gateway):
    """Does the background job that learns from the hooks' queued events."""
    internals(gateway).coding.hook_handler.drain()


def ask(gateway, operation, **fields):
    return gateway.agents.perform(AGENT, operation, OPERATIONS[operation](**fields))


def tell(gateway, *steps, **options):
    hear(gateway, "turn", *steps, **options)


def entries(gateway, kind):
    return [fact.text for fact in gateway.facts() if fact.kind == kind]
