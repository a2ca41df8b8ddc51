"""What a hook does without the gateway: it spools events, and builds a session's context from local files."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from channels.hooks.connection import Connection
from gateway.base.grant import key_of
from gateway.base.home import Home
from gateway.base.redaction import CONTEXT_TAG
from gateway.coding.sessions.spool import Spool
from layers.fact import digest, iso, now
from layers.files import write_atomically

Json = dict[str, Any]

_STALE = "The gateway cannot be reached, so this is the last context that it sent."


class Offline:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._home = connection, Home(Path(connection.home))
        self._key = connection.token and key_of(connection.token)
        # A local gateway reads the spool itself. For a remote gateway, a later hook sends the spooled events.
        self.spool = Spool(Path(connection.folder, "spool") if connection.url else self._home.spool)

    def spool_event(self, event: Json) -> None:
        at = {"at": iso(now())}
        steps = [at | step for step in event["steps"]]
        self._home.root.mkdir(0o700, parents=True, exist_ok=True)
        self.spool.add(at | event | {"steps": steps, "is_late": True}, self._key, self._connection.program)

    def read_event(self, path: Path) -> Json:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return dict(json.loads(path.read_bytes())["event"])
        return {}

    def start_context(self, space: str, *, personal: bool) -> tuple[str, list[str]]:
        """The context for the start of a session, and the ids of the facts in it."""
        if not self._connection.url:
            from gateway.coding.sessions.fallback import opening_from_markdown

            return opening_from_markdown(self._home, self._key, space, personal=personal)
        with suppress(OSError, ValueError):
            context, told = json.loads(self._cache_path(space).read_bytes())
            return context.replace(f"<{CONTEXT_TAG}>", f"<{CONTEXT_TAG}>\n{_STALE}", 1), told
        return "", []

    def cache_context(self, space: str, context: str, told: object) -> None:
        with suppress(OSError):
            write_atomically(self._cache_path(space), json.dumps([context, told]).encode(), durable=False)

    def clear_cache(self) -> None:
        for path in Path(self._connection.folder, "contexts").glob("*"):
            path.unlink(missing_ok=True)

    def _cache_path(self, space: str) -> Path:
        return Path(self._connection.folder, "contexts", digest(space))
