"""Sends an agent's event to the gateway, or to the spool if the gateway does not answer in time."""

import json
import os
import sys
import time
from functools import cached_property

from channels.hooks.connection import Connection, Exchange, home_folder
from channels.hooks.events import LONGEST_MESSAGE, MOMENTS, READS_THE_TRANSCRIPT, Workspace, event_of, text
from channels.hooks.project import root_of, space_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from channels.hooks.events import Json
    from channels.hooks.transcript import Transcript
    from gateway.app.offline import OfflineGateway

# Seconds from the start: when to stop sending spooled events, to prepare the offline fallback, and to stop waiting.
FLUSH_UNTIL, FALLBACK_AT, GIVE_UP_AT = 0.15, 0.25, 0.55
BACKGROUND_TIMEOUT = 30  # seconds for each request of a background process
_REFUSED = (400, 401, 403, 413)  # statuses after which a retry would not help


def relay(reported: "Json", program: str, *, personal: bool, in_background: bool = False) -> "Json":
    """Handles one hook event, and returns the JSON to print. If `program` is given, it must have been connected."""
    name, session = reported.get("hook_event_name"), text(reported, "session_id")
    if name not in MOMENTS:
        return {}
    root = root_of(os.environ.get("CLAUDE_PROJECT_DIR") or text(reported, "cwd") or os.getcwd())
    is_codex = os.path.basename(text(reported, "transcript_path")).startswith("rollout-")
    space = space_of(root)
    connection = Connection.find(home_folder(), program or ("codex" if is_codex else "claude-code"), space)
    if program and not connection.token:
        advice = f"Recuerda is not connected. Run `recuerda connect {program}`."
        return {"systemMessage": advice} if name == "SessionStart" else {}
    common = {"session": session or "unnamed", "space": space, "personal": personal}
    sender = EventSender(connection, common, in_background=in_background)
    workspace = Workspace(root, text(reported, "cwd") or root)
    event = event_of(reported, workspace, connection.program)
    if name in READS_THE_TRANSCRIPT:
        if event["subagent"] and connection.program == "codex":  # a subagent's prompts are not the owner's
            return {}
        if not sender.send_turn(event, reported, workspace):
            _run_in_background(reported, ["--agent", program, *["--personal"] * personal])
        return {}
    context = sender.send(event) if name == "SessionStart" or event.get("cue") or event["steps"] else ""
    if sender.refusal and name == "SessionStart":
        return {"systemMessage": f"Recuerda: {sender.refusal}"}
    output: Json = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}} if context else {}
    return output | ({"systemMessage": f"Recuerda: {sender.notice}"} if sender.notice else {})


def _run_in_background(reported: "Json", arguments: list[str]) -> None:
    """Hands the event to a detached hook process, which the agent does not wait for."""
    import subprocess

    code = "import sys; from channels.hooks import run; run(sys.argv[1:], in_background=True)"
    child = subprocess.Popen(
        [sys.executable, "-P", "-c", code, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert child.stdin
    with child.stdin:
        child.stdin.write(json.dumps(reported).encode())


class EventSender:
    """Sends the events of one hook. `refusal` is the gateway's reason if it refused the last one."""

    def __init__(self, connection: Connection, common: "Json", *, in_background: bool) -> None:
        self._connection, self._in_background = connection, in_background
        self._common: Json = common | {"program": connection.program}
        self._started, self._address = time.monotonic(), connection.address(common["space"])
        self.refusal = ""
        self.notice = ""  # for the person, at the start of a session in a shared project

    @cached_property
    def _offline(self) -> "OfflineGateway":
        from gateway.app.offline import OfflineGateway

        connection = self._connection
        return OfflineGateway(
            connection.home, connection.program, connection.token, connection.url and connection.offline_folder
        )

    def send(self, event: "Json") -> str:
        """Returns the context for the agent. Raises OSError if the event was neither delivered nor spooled."""
        event, is_start = self._common | event | {"id": os.urandom(8).hex()}, event["moment"] == "start"
        self._flush(self._deadline(FLUSH_UNTIL))
        exchange = Exchange(*self._address, event) if self._address else None
        fallback = (
            self._fallback(is_start) if exchange and not exchange.wait_until(self._deadline(FALLBACK_AT)) else None
        )
        if exchange and exchange.wait_until(self._deadline(GIVE_UP_AT)) and exchange.status in (200, *_REFUSED):
            return self._handle_answer(exchange, is_start)
        self._address = None
        context, told = fallback or self._fallback(is_start)
        try:
            if told or not is_start:
                self._offline.queue(event | {"told": told})
        except OSError:
            if not is_start:  # a session still gets its context on a full disk
                raise
        return context

    def send_turn(self, event: "Json", reported: "Json", workspace: Workspace) -> bool:
        """Sends the event with the new part of the transcript. The transcript lags, so the last reply may be added.

        Returns False, and sends nothing, if there is too much to send while the agent waits.
        """
        transcript, reply = self._transcript(reported, workspace), text(reported, "last_assistant_message").strip()
        if not self._in_background and ((transcript and transcript.is_long) or self._has_a_backlog()):
            if transcript:
                transcript.close()
            return False
        steps = (transcript and transcript.next_piece()) or []
        while transcript and transcript.is_long:
            self.send({"moment": "turn", "steps": steps})
            self._mark_as_read(transcript)
            steps = transcript.next_piece() or []
        steps += (transcript and transcript.next_piece()) or []
        if reply and not any(step["kind"] == "assistant" and step["text"] in reply for step in steps[-1:]):
            steps.append({"kind": "assistant", "text": reply[:LONGEST_MESSAGE]})
        if steps or event["moment"] == "end":
            self.send(event | {"steps": steps})
        if transcript:
            self._mark_as_read(transcript)
        return True

    def _transcript(self, reported: "Json", workspace: Workspace) -> "Transcript | None":
        from channels.hooks.transcript import Transcript

        try:
            os.makedirs(self._connection.home, 0o700, exist_ok=True)
            bookmarks = os.path.join(self._connection.folder, "transcripts")
            path = os.path.expanduser(text(reported, "transcript_path"))
            return Transcript(path, bookmarks, workspace)
        except OSError:
            return None

    def _mark_as_read(self, transcript: "Transcript") -> None:
        if not self.refusal:
            transcript.mark_as_read()

    def _handle_answer(self, exchange: Exchange, is_start: bool) -> str:
        context, error = str(exchange.answer.get("context", "")), exchange.answer.get("error")
        self.refusal = str(error.get("message")) if isinstance(error, dict) else ""
        self.notice = str(exchange.answer.get("notice", ""))
        if self._connection.url and exchange.status == 401:
            self._offline.clear_cache()
        elif self._connection.url and is_start:
            self._offline.cache_context(self._common["space"], context, exchange.answer.get("told", []))
        return context

    def _fallback(self, is_start: bool) -> tuple[str, list[str]]:
        offline = self._offline  # its imports take a while, so they are done while waiting
        return (
            offline.opening_context(self._common["space"], personal=self._common["personal"]) if is_start else ("", [])
        )

    def _has_a_backlog(self) -> bool:
        spool = os.path.join(self._connection.offline_folder, "spool")
        return bool(self._connection.url and os.path.isdir(spool) and os.listdir(spool))

    def _flush(self, deadline: float) -> None:
        for path in self._offline.spool.waiting() if self._address and self._has_a_backlog() else ():
            try:
                event = self._offline.spool.read(path)[0]  # it may belong to another project
            except (OSError, ValueError):
                event = {}  # the gateway refuses it, and the file is then deleted
            exchange = Exchange(self._connection.url, self._connection.token_for(event.get("space")), event)
            if not exchange.wait_until(deadline) or exchange.status not in (200, 400, 403, 413):
                return  # the event is kept after a 401 too, so that a new token can send it
            path.unlink(missing_ok=True)

    def _deadline(self, seconds: float) -> float:
        return time.monotonic() + BACKGROUND_TIMEOUT if self._in_background else self._started + seconds
