"""Connects an agent or disconnects it. Every file is read before the token is made or any is written."""

import json
import re
import secrets
import shutil
import socket
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from channels import client
from channels.connect.edits import Edit, planned
from channels.connect.programs import Plan
from channels.hooks.connection import Connection, home_folder
from channels.hooks.project import root_of, space_of
from channels.to_json import Json
from gateway.base.errors import InvalidInputError, RecuerdaError, StorageError
from gateway.base.grant import TOKEN_PREFIX
from gateway.base.home import Home
from gateway.base.members import MEMBER_TOKEN_PREFIX
from layers.files import write_atomically

# With no URL, the agent would load the owner's MEMORY.md and queue its events in the owner's home.
_MEMBERS_NEED_A_URL = "That token is a member's. Add --url with the gateway's address, even on the same machine."


@dataclass(frozen=True)
class Connector:
    """Connects or disconnects one agent. Both return what `--json` prints."""

    program: str
    folder: Path | None  # a folder in the project to connect, or None for all projects
    is_dry: bool

    def connect(self, url: str, token: str, *, personal: bool) -> Json:
        """With no `url`, the agent keeps its current gateway."""
        known = self._connection()
        url = client.checked_url(url, token) or known.url
        if token.startswith(MEMBER_TOKEN_PREFIX) and not url:
            raise InvalidInputError(_MEMBERS_NEED_A_URL)
        edits = self._edits(is_wanted=True, is_remote=bool(url))
        if self.is_dry:
            return self._apply(edits, None)
        agent, kept = self._agent(known, url, token)
        _store(known, url, kept, agent.get("member", ""), {*known.clones, *self._clone()})
        if personal and not agent["personal"]:
            with _as_the_owner(url, token) as gateway:
                agent = gateway.change("PATCH", f"agents/{agent['name']}", personal=True)
        return self._apply(edits, agent)

    def disconnect(self) -> Json:
        known, edits, problem = self._connection(), self._edits(is_wanted=False, is_remote=False), None
        result = self._apply(edits, None)
        if others := {*known.clones} - {*self._clone()}:  # clones of one project share its token
            if not self.is_dry:
                _store(known, known.url, known.token, known.member, others)
        elif not self.is_dry:
            try:
                if _agent_of(known.url, known.token):
                    _revoke(known)
            except RecuerdaError as error:
                problem = f"Its token is still good. {error} Revoke it there, with `recuerda agents --revoke`."
            Path(known.path).unlink(missing_ok=True)
            shutil.rmtree(Path(known.offline_folder, "contexts"), ignore_errors=True)
        return result | {"problem": problem}

    def _agent(self, known: Connection, url: str, token: str) -> tuple[Json, str]:
        """Returns the agent and its token. It keeps the one that it has, unless `token` is another member's."""
        if token.startswith(TOKEN_PREFIX):
            with client.connect(url=url, token=token) as gateway:
                agent = gateway.get("agent")
            if "member" in agent and not url:
                raise InvalidInputError(_MEMBERS_NEED_A_URL)
            return agent, token
        present = _agent_of(url, known.token) if url == known.url else None
        if present and not token:
            return present, known.token
        with _as_the_owner(url, token) as gateway:
            if present and any(each.items() <= present.items() for each in gateway.get("agents")["agents"]):
                return present, known.token
            agent = gateway.post("agents", name=self._name(url), space=self._space() or None, each_project=True)
        if present:
            _revoke(known)
        return agent, agent.pop("token")

    def _edits(self, *, is_wanted: bool, is_remote: bool) -> list[Edit]:
        project = self.folder and Path(root_of(str(self.folder)))
        plan = Plan(self.program, Home(Path(home_folder())), project, is_wanted, is_remote)
        edits = [planned(path, rewrite) for path, rewrite in plan.rewrites().items()]
        return [each for each in edits if each.before != each.after]

    def _apply(self, edits: list[Edit], agent: Json | None) -> Json:
        files = []
        for edit in edits:
            backup = None if self.is_dry else edit.apply()
            files.append({"path": str(edit.path), "diff": edit.diff, "backup": backup and str(backup)})
        return {"program": self.program, "agent": agent, "files": files, "dry_run": self.is_dry}

    def _clone(self) -> list[str]:
        return [root_of(str(self.folder))] if self.folder else []

    def _space(self) -> str:
        return space_of(str(self.folder)) if self.folder else ""

    def _connection(self) -> Connection:
        return Connection(home_folder(), self.program, self._space())

    def _name(self, url: str) -> str:
        """The agent's name. It includes the machine and the project, since each has its own token."""
        machine = f".{socket.gethostname().partition('.')[0][:14]}-{secrets.token_hex(2)}" if url else ""
        return re.sub(r"[^a-z0-9._@-]", "-", f"{self.program}{machine}@{self._space()}".lower()).rstrip("@")[:64]


def _agent_of(url: str, token: str) -> Json | None:
    """The gateway's record of the token's agent, or None if the token is not valid."""
    if token:
        with client.connect(url=url, token=token) as gateway:
            try:
                return gateway.get("agent")
            except client.ApiError as error:
                if error.code != "unauthorized":
                    raise
    return None


def _revoke(connection: Connection) -> None:
    with client.connect(url=connection.url, token=connection.token) as gateway:
        gateway.change("DELETE", "agent")


def _as_the_owner(url: str, token: str) -> AbstractContextManager[client.Client]:
    if url and not token:
        raise InvalidInputError(
            f"Give --token, with the token that you log in with at {url}. The owner's is in the `token` file."
        )
    return client.connect(url=url, token=token)


def _store(connection: Connection, url: str, token: str, member: str, clones: set[str]) -> None:
    stored = {"url": url, "token": token, "clones": "\n".join(sorted(clones))} | ({"member": member} if member else {})
    try:
        Path(connection.home).mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(Path(connection.path), json.dumps(stored).encode())
    except OSError as error:
        raise StorageError(f"{connection.path} cannot be written: {error.strerror}. Check the disk.") from error
