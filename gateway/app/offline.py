"""What a hook can do while no gateway answers. It must import quickly: not the store, NumPy or pydantic."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from gateway.base.grant import Grant, key_of
from gateway.base.home import Home
from gateway.base.redaction import CONTEXT_TAG, redact
from gateway.coding.sessions.spool import Spool
from layers.fact import DEFAULT_SPACE, digest, iso, now
from layers.files import write_atomically

_STALE = "The gateway cannot be reached, so this is the last context that it sent."


class OfflineGateway:
    """Queues one agent's events, and builds a session's opening context from local files."""

    def __init__(self, home: str, agent: str, token: str, remote_folder: str | None) -> None:
        """`remote_folder` is given if the gateway is on another machine. It holds the spool and the cached contexts."""
        self._home, self._agent, self._key = Home(Path(home)), agent, token and key_of(token)
        self._contexts = Path(remote_folder, "contexts") if remote_folder else None
        # A local gateway reads the spool itself. For a remote gateway, a later hook sends the spooled events.
        self.spool = Spool(Path(remote_folder, "spool") if remote_folder else self._home.spool)

    def queue(self, event: dict[str, Any]) -> None:
        """Spools the event with the present time. Raises OSError."""
        at = {"at": iso(now())}
        steps = [at | step for step in event["steps"]]
        self._home.root.mkdir(0o700, parents=True, exist_ok=True)
        self.spool.add(at | event | {"steps": steps, "is_late": True}, self._key, self._agent)

    def opening_context(self, space: str, *, personal: bool) -> tuple[str, list[str]]:
        """Returns the context for the start of a session, and the ids of the facts in it."""
        if not self._contexts:
            return self._context_from_markdown(space, personal=personal)
        with suppress(OSError, ValueError):
            context, told = json.loads((self._contexts / digest(space)).read_bytes())
            return context.replace(f"<{CONTEXT_TAG}>", f"<{CONTEXT_TAG}>\n{_STALE}", 1), told
        return "", []

    def cache_context(self, space: str, context: str, told: object) -> None:
        """Keeps a remote gateway's opening context."""
        with suppress(OSError):
            if self._contexts:
                write_atomically(self._contexts / digest(space), json.dumps([context, told]).encode(), durable=False)

    def clear_cache(self) -> None:
        for path in self._contexts.glob("*") if self._contexts else ():
            path.unlink(missing_ok=True)

    def _context_from_markdown(self, space: str, *, personal: bool) -> tuple[str, list[str]]:
        # Only the start of a session needs these, and they would double the time of every other event.
        from gateway.access.grants import Grants
        from gateway.nlp.secrets.rules import is_sensitive
        from gateway.search import sections
        from gateway.store.gone import gone_ids
        from layers.keyed_log import KeyedLog
        from layers.markdown import MarkdownLayer
        from layers.markdown.page import AUTO_LOADED, LEARNED_RULES, UNACCEPTED, WORK_LOG

        home = self._home
        grant = Grants(home.agents).by_key(self._key) if self._key else Grant("", space, personal)
        if grant is None or not home.memory.is_dir():
            return "", []
        grant, layer = grant.working_in(space).within(space), MarkdownLayer(home.memory, home.sync / "markdown")
        gone = gone_ids(KeyedLog(home.forgotten), KeyedLog(home.retired))
        written = [  # to read every file of a large memory would take longer than a hook has
            *layer.as_written(DEFAULT_SPACE, (AUTO_LOADED, "topics/preferences.md", "topics/rules.md")),
            *layer.as_written(space, (AUTO_LOADED, UNACCEPTED, WORK_LOG, LEARNED_RULES)),
        ]
        # A line that was added by hand has not been checked for secrets yet.
        facts = [
            each for each in written if each.id not in gone and not (each.kind == "note" and is_sensitive(each.text))
        ]
        zone = datetime.now().astimezone().tzinfo
        assert zone
        listed = sections.fitted(sections.for_an_agent(facts, grant), zone, sections.MOST_FOR_AN_AGENT)
        told = [each.id for section in listed.values() for each in section]
        return redact(sections.opening(listed, zone, grant.space)), told
