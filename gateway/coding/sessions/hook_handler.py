"""Handles hook events: answers at once, and queues the learning, which may need the models."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from gateway.access.grants import Grants
from gateway.base import inputs
from gateway.base.agent_requests import Event
from gateway.base.errors import InvalidInputError, NotAllowedError, NotFoundError, StorageError
from gateway.base.grant import Grant
from gateway.coding.context import StepContext
from gateway.coding.provenance import Provenance
from gateway.coding.sessions.learning import Learner
from gateway.coding.sessions.spool import Spool
from gateway.store.graph import Activation
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE
from layers.threads import in_background

log = logging.getLogger(__name__)

WAIT_AT_START_SECONDS = 0.3  # for the last session's decisions, which may still be queued


class HookHandler:
    """Answers hook events, and processes the spool in which they wait."""

    def __init__(
        self, store: Store, grants: Grants, provenance: Provenance, context: StepContext, learner: Learner
    ) -> None:
        self._store, self._grants, self._provenance = store, grants, provenance
        self._context, self._learner = context, learner
        self._problem: str | None = None
        self.spool = Spool(store.home.spool)

    def handle(self, grant: Grant, event: Event) -> tuple[str, list[str]]:
        """Queues the event, and returns the context to give the agent (usually none) and the ids of its facts."""
        grant, event = _checked(grant, event)
        if event.moment == "start" and not event.is_late and self.spool.waiting():
            with suppress(TimeoutError):
                in_background(lambda: self.drain(WAIT_AT_START_SECONDS)).result(WAIT_AT_START_SECONDS)
        if event.is_late:
            self._queue(grant, event)
            return "", []
        context, told = self._context.for_event(grant, event)
        shown = event.model_copy(update={"told": told, "steps": [], "cue": "", "written": ""})
        try:
            self._provenance.track_session(grant, shown)
        except LayerError:
            self._queue(grant, shown.model_copy(update={"is_late": True, "moment": "turn"}))
        if event.moment != "start" or event.steps:
            self._queue(grant, event)
        return context, told

    def problems(self) -> list[str | None] | None:
        """Returns the hooks' problems for the status page, or None if no agent is connected."""
        return [self._problem] if self._grants.all() or self.spool.folder.exists() else None

    def drain(self, wait: float = 0, seconds: float = 60) -> None:
        """Processes queued events in order for up to `seconds`. Waits up to `wait` for another drain to finish."""
        deadline = time.monotonic() + seconds
        with suppress(OSError):  # which includes the timeout
            if self.spool.waiting():
                with self._store.job_lock("spool", wait):
                    for path in self.spool.waiting():
                        if time.monotonic() > deadline or not self._process(path):
                            return

    def catch_up(self, seconds: float) -> bool:
        """Processes the events that are queued now. Returns whether that was done in time."""
        queued = self.spool.waiting()
        self.drain(seconds, seconds)
        return not any(path.exists() for path in queued)

    def _queue(self, grant: Grant, event: Event) -> None:
        try:
            self.spool.add(event.model_dump(mode="json"), grant.key, grant.agent)
        except OSError as error:
            raise StorageError(f"The event cannot be queued ({error.strerror}). Free some disk space.") from error

    def _process(self, path: Path) -> bool:
        """Learns from one queued event and deletes its file. Returns False if storage failed and it must be retried."""
        try:
            fields, key, agent = self.spool.read(path)
            event = Event.model_validate(fields)
            grant = self._grants.by_key(key) if key else Grant(agent, event.space)
            if grant:  # None if the token has been revoked
                self._learn(*_checked(self._grants.bind(grant.working_in(event.space), event.space), event))
        except (LayerError, StorageError) as error:
            self._problem = f"What the hooks have seen waits in {self.spool.folder}. {error}"
            return False
        except (NotAllowedError, NotFoundError) as error:
            log.warning("An event from a hook was dropped. %s", error)
        except (ValueError, LookupError, TypeError, InvalidInputError) as error:
            # A kept file could hold words that the owner later asks to forget. The transcript still has them.
            log.warning("%s in the spool is not an event (%s), and was dropped.", path.name, type(error).__name__)
        self._problem = None
        path.unlink(missing_ok=True)
        return True

    def _learn(self, grant: Grant, event: Event) -> None:
        """Matches rules before learning, so that a correction does not count as a match of the rule that it creates."""
        if event.is_late:
            self._provenance.track_session(grant, event)
        matched = self._context.matching_rules(grant, event) if event.cue else []
        earlier = [rule for rule in matched if rule.said_at <= event.at]
        self._store.activations.put([Activation(rule.id, event.id, event.session, event.at) for rule in earlier])
        if event.steps or event.moment == "end":
            self._learner.process(grant, event)


def _checked(grant: Grant, event: Event) -> tuple[Grant, Event]:
    space = inputs.space(event.space)
    if space in (None, DEFAULT_SPACE):
        raise InvalidInputError("`space` must name the project that the agent is working in.")
    return grant.within(space), event.model_copy(update={"space": space})
