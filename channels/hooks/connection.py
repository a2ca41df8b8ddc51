"""Finds the gateway that an agent talks to and its token, and posts a hook's event there under a deadline.

The request is written by hand, because importing http.client would take longer than the whole exchange.
"""

import hashlib
import json
import os
import re
import socket
import time
from _thread import allocate_lock, start_new_thread

from channels.hooks.system import try_lock

ADDRESS_FILE, SERVER_LOCK = "server.json", "sync/server.lock"


def home_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("RECUERDA_HOME") or "~/.recuerda"))


def running_server(home: str) -> dict[str, str] | None:
    """The server's `url` and command `token`, or None. Its lock must be held: after a crash the port may be reused."""
    try:
        with open(os.path.join(home, SERVER_LOCK), "rb") as lock:
            is_running = not try_lock(lock.fileno(), shared=True)
    except OSError:
        return None
    server = _read(os.path.join(home, ADDRESS_FILE)) if is_running else None
    # On PostgreSQL, machines may share the home. The address is good only on the server's own.
    return server if server and server.get("machine", "") in ("", socket.gethostname()) else None


def project_token(key: str, space: str) -> str:
    """A token for one project only. `key` is the SHA-256 of the agent's token, which the gateway stores."""
    proof = hashlib.blake2b(space.encode(), key=key.encode(), digest_size=24).hexdigest()
    return f"rca_{proof}.{space.encode().hex()}"


class Connection:
    """What `recuerda connect` stored for an agent. With no token, the agent acts as the owner on the local gateway."""

    def __init__(self, home: str, program: str, space: str = "") -> None:
        """With `space`, loads the connection that was made for that project only."""
        self.home, self.program = home, program
        self.folder = os.path.join(home, "connections", f"{program}@{space}" if space else program)
        self.path = os.path.join(self.folder, "connection.json")
        stored = _read(self.path) or {}
        self.token, self.url = stored.get("token", ""), stored.get("url", "")
        self.clones = stored.get("clones", "").splitlines()  # the folders in which the project was connected
        self.member = stored.get("member", "")  # the id of the member whose agent it is; empty for the owner
        # Each member has their own spool and cached contexts, in case another connects the agent later.
        self.offline_folder = os.path.join(self.folder, "members", self.member) if self.member else self.folder

    @classmethod
    def find(cls, home: str, program: str, space: str) -> "Connection":
        own = cls(home, program, space)
        return own if own.token else cls(home, program)

    def token_for(self, space: str | None) -> str:
        key = hashlib.sha256(self.token.encode()).hexdigest()
        return project_token(key, space) if self.token and space else self.token

    def address(self, space: str) -> tuple[str, str] | None:
        """The gateway's URL and the token to send. None if the gateway is local and not running."""
        if self.url:
            return self.url, self.token_for(space)
        server = running_server(self.home)
        return (server["url"], self.token_for(space) or server["token"]) if server else None


class Exchange:
    """One request to the gateway. It runs in a thread, because a DNS lookup cannot be given a timeout."""

    def __init__(self, url: str, token: str, body: object) -> None:
        self.status = 0  # 0 until there is an answer
        self.answer: dict[str, object] = {}
        self._running = allocate_lock()
        self._running.acquire()
        start_new_thread(self._run, (url, token, json.dumps(body, ensure_ascii=False).encode(errors="replace")))

    def wait_until(self, deadline: float) -> bool:
        """Returns whether the request finished, successfully or not, by the deadline."""
        if is_done := self._running.acquire(timeout=max(deadline - time.monotonic(), 0)):
            self._running.release()
        return is_done

    def _run(self, url: str, token: str, body: bytes) -> None:
        try:
            head, _, content = _post(url, token, body).partition(b"\r\n\r\n")
            self.answer, self.status = dict(json.loads(content)), int(head.split()[1])
        except (OSError, ValueError, TypeError, IndexError):
            pass  # such as a proxy's page that says the gateway is down
        finally:
            self._running.release()


def _post(url: str, token: str, body: bytes) -> bytes:
    if not (parts := re.fullmatch(r"(https?)://(\[([^\]]+)\]|[^:/]+)(?::(\d+))?(/\S*)?", url)):
        raise ValueError(url)
    is_secure, host = parts[1] == "https", parts[3] or parts[2]
    # As bytes, a name needs no IDNA codec. With HTTP/1.0 the answer is not chunked, and ends when the socket does.
    connection = socket.create_connection((host.encode(), int(parts[4] or (443 if is_secure else 80))), 60)  # type: ignore[arg-type]
    if is_secure:
        import ssl

        connection = ssl.create_default_context().wrap_socket(connection, server_hostname=host)
    with connection:
        head = (
            f"POST {parts[5] or ''}/api/agent/event HTTP/1.0\r\nHost: {parts[2]}\r\nAuthorization: Bearer {token}\r\n"
        )
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        return b"".join(iter(lambda: connection.recv(1 << 16), b""))


def _read(path: str) -> dict[str, str] | None:
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
    except (OSError, ValueError):
        return None
    return stored if isinstance(stored, dict) and all(isinstance(each, str) for each in stored.values()) else None
