"""Tells the owner, once, about a failure that lasts."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from gateway.base.errors import StorageError
from gateway.base.message import Details, Message
from gateway.base.notifier import TIMELINE, Notifier
from gateway.base.results import Part
from gateway.base.translator import Translator
from gateway.ops.health.monitor import Monitor
from gateway.store.store import Store
from layers.fact import iso, now

# A part must work this long before its next failure is alerted again. A restart clears the known problems, so it looks
# like a recovery.
RECOVERED_AFTER = timedelta(hours=1)


class Alerts:
    """Keeps its state in a file outside the database, because the database may be the part that failed."""

    def __init__(self, monitor: Monitor, store: Store, notifier: Notifier, after: timedelta) -> None:
        self._monitor, self._store, self._notifier, self._after = monitor, store, notifier, after
        self._state = store.state("alerts")

    @cached_property
    def _failures(self) -> dict[str, dict[str, Any]]:
        """Read at the first run, since another server may have sent the alerts until then."""
        with suppress(OSError):
            return dict(self._state.read())
        return {}

    def run(self) -> None:
        before = dict(self._failures)
        for part in self._monitor.parts():
            known = before.get(part.name, {})
            if failure := self._failing(part, known) if part.state == "failed" else self._working(known):
                self._failures[part.name] = failure
            else:
                self._failures.pop(part.name, None)
        if self._failures != before:
            with suppress(OSError):  # if the disk is full, the copy in memory still prevents a second alert
                self._state.rewrite(self._failures)

    def _failing(self, part: Part, failure: dict[str, Any]) -> dict[str, Any]:
        since = failure.get("since") or iso(now())
        is_due = now() - datetime.fromisoformat(since) >= self._after
        return {"since": since, "told": failure.get("told") or (is_due and self._send_alert(part, since))}

    def _working(self, failure: dict[str, Any]) -> dict[str, Any]:
        mended = failure.get("mended") or iso(now())
        is_recent = now() - datetime.fromisoformat(mended) < RECOVERED_AFTER
        return failure | {"mended": mended} if failure.get("told") and is_recent else {}

    def _send_alert(self, part: Part, since: str) -> bool:
        alert = self._store.message(alert_id := f"alert:{part.name}:{since}")
        if alert is None:
            translator = Translator(self._store.latest_language())
            title = translator.say(phrase) if translator.has(phrase := f"part_{part.name}") else part.name
            text = translator.say("alert", part=title, problem=" ".join(part.problems))
            details = Details(language=translator.language, not_by=(part.name,))
            alert = Message("web", text, alert_id, f"alert:{part.name}", None, "assistant", answered=True)
            alert = replace(alert, details=details)
            try:
                with self._store.lock(timeout=5):
                    self._store.write_messages([alert])
            except StorageError:
                alert = replace(alert, details=replace(details, not_by=(part.name, TIMELINE)))
        return self._notifier.send(alert)
