"""`Household`, the one place that leads from a credential or an address to a member's gateway."""

import logging
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from gateway.app.joining import Joining
from gateway.app.upkeep import Turns
from gateway.base.errors import NoSuchMemberError, RecuerdaError, StorageError
from gateway.base.health import Probe, part
from gateway.base.jobs import Jobs, log_failure
from gateway.base.members import Member
from gateway.base.owner_zone import LearnedZone
from gateway.base.results import Part
from gateway.core import Core
from layers.fact import OWNER, now

if TYPE_CHECKING:
    from gateway.app.gateway import Gateway

log = logging.getLogger(__name__)

REMOTE_ERASURE_TRIED_FOR = timedelta(days=7)
ERASING_AT_ONCE = 4


class Household:
    """The gateways of all members. Each has a home of its own, and they share the models and the directory.

    Only the owner's gateway leads to the others. A member's has a household that holds nothing but itself.
    """

    def __init__(self, first: "Gateway", core: Core) -> None:
        self.first, self._core = first, core
        self._directory, self._first_id = core.store.sharing.directory, core.home.member
        self._open: dict[str, Gateway] = {}
        self._listeners: list[Callable[[Gateway, Jobs], None]] = []
        self._open_listeners: list[Callable[[Gateway], None]] = []
        self._jobs: Jobs | None = None
        self.joining = Joining(self, core)  # by a text or a mail
        self._broken: set[str] = set()  # the members whose homes could not be opened, so that each is logged once
        self._turns: Turns | None = None
        self._opening = threading.RLock()
        if self._first_id == OWNER:
            first.on_shared_erasure(self._spread_erasure)

    def members(self) -> list[Member]:
        """Returns the members who have joined, and so may be served."""
        return [each for each in self._directory.joined() if self._first_id in (OWNER, each.id)]

    def everyone(self) -> list[Member]:
        """Returns the members who have joined or are invited."""
        known = self._directory.read().members.values()
        return [each for each in known if each.state != "removed" and self._first_id in (OWNER, each.id)]

    def gateway_of(self, member_id: str) -> "Gateway | None":
        """Returns None unless the member has joined and is still one. The caller must have proved who they are."""
        if member_id == self._first_id:
            return self.first
        member = self._directory.read().members.get(member_id)
        if not (member and member.state == "joined" and self._first_id == OWNER):
            return None
        gateway = self._opened(member)
        if self._turns:
            self._turns.note_request(gateway.upkeep)
        return gateway

    def gateways(self) -> "list[Gateway]":
        others = (self._opened_unless_broken(each) for each in self.members() if each.id != self._first_id)
        return [self.first, *filter(None, others)]

    def opened(self) -> "list[Gateway]":
        """Returns the gateways that this process has open, and opens no other."""
        return [self.first, *self._open.values()]

    def by_token(self, token: str) -> "Gateway | None":
        return self.gateway_of(member.id) if (member := self._directory.by_token(token)) else None

    def join(self, invitation: str) -> "tuple[Gateway, str]":
        """Spends an invitation, given as its code or its link. Returns the new member's gateway and token."""
        member, token = self._directory.join(invitation)
        if not (gateway := self.gateway_of(member.id)):
            raise NoSuchMemberError
        if (zone := self.first.settings.zone).source not in ("unknown", "machine"):
            gateway.settings.zone.learn(LearnedZone(str(zone), "household"))
        gateway.pull()
        return gateway, token

    def on_open(self, listener: "Callable[[Gateway], None]") -> None:
        """Has the listener called with each gateway that is open, and with each later one before its jobs start."""
        with self._opening:
            self._open_listeners.append(listener)
            for gateway in self.opened():
                listener(gateway)

    def on_start(self, listener: "Callable[[Gateway, Jobs], None]") -> None:
        """Has the listener called with each other member's gateway and its jobs, when they start."""
        self._listeners.append(listener)

    def start(self, jobs: Jobs) -> None:
        """Starts the other members' jobs, and follows the directory, which another process may change."""
        self._jobs = jobs
        for gateway in [*self._open.values()]:
            self._start(gateway)
        jobs.every(1, self.refresh)

    def refresh(self) -> None:
        """Opens the gateways of new members, and deletes the homes of removed members when that is due."""
        for member in self._directory.read().members.values() if self._first_id == OWNER else ():
            if member.erase_at and member.erase_at <= now():
                self._erase(member, is_last_try=now() - member.erase_at > REMOTE_ERASURE_TRIED_FOR)
            elif member.state != "invited" and not member.is_owner:
                self._opened_unless_broken(member)  # what the others forget is erased from a removed member's home too
        for member_id in self._open.keys() & self._directory.read().erased:  # by another process
            self._open.pop(member_id).destroy()

    def parts(self) -> list[Part]:
        """Reports what only the owner can mend. It says whose home is failing, and nothing of what is in it."""
        failing = self._broken - self._open.keys()
        failing |= {key for key, gateway in [*self._open.items()] if gateway.backups.problems()}
        advice = "has a failing home or backup. For the cause, run `RECUERDA_HOME={} recuerda doctor`."
        homes = {
            each.name: self.first.settings.of_member(each.id).home for each in self.members() if each.id in failing
        }
        problems = [self._directory.problem, *(f"{name} {advice.format(home)}" for name, home in homes.items())]
        return [part("members", problems, group="layers")] if any(problems) else []

    def probes(self) -> dict[str, Probe | None]:
        return {}

    def close(self) -> None:
        """Closes the gateways together, since each may wait for a remote layer that hangs."""
        with self._opening:
            closing, self._open = [*self._open.values()], {}
        _in_parallel((each.close for each in closing), at_once=100)

    def _opened(self, member: Member) -> "Gateway":
        if gateway := self._open.get(member.id):
            return gateway
        with self._opening:
            if member.id not in self._open:
                settings = self.first.settings.of_member(member.id, phone=member.phone, email=member.email)
                gateway = type(self.first)(settings, self._core.models, self._directory)
                gateway.on_shared_erasure(self._spread_erasure)
                for listener in self._open_listeners:
                    listener(gateway)
                self._start(gateway)
                self._open[member.id] = gateway
            return self._open[member.id]

    def _opened_unless_broken(self, member: Member) -> "Gateway | None":
        try:
            return self._opened(member)
        except (RecuerdaError, OSError) as error:
            if member.id not in self._broken:
                self._broken.add(member.id)
                log.warning("The home of member %s cannot be opened. %s", member.id, error)
            return None

    def _start(self, gateway: "Gateway") -> None:
        if self._jobs and not self._jobs.stopping:
            self._turns = self._turns or Turns(self._jobs, lambda: [each.upkeep for each in [*self._open.values()]])
            jobs = gateway.start(gateway.upkeep.jobs)
            for listener in self._listeners:
                listener(gateway, jobs)

    def _erase(self, member: Member, *, is_last_try: bool) -> None:
        """Deletes a member's home. It stays while a remote layer is down, since it records what to delete there."""
        with suppress(TimeoutError, StorageError), self._core.store.job_lock(f"erase-{member.id}"):
            if member.id not in self._directory.read().members:
                return
            if self.first.settings.of_member(member.id).home.exists():
                if not (self._opened(member).delete_remote_copies() or is_last_try):
                    return
                self._open.pop(member.id).destroy()
            self._directory.drop(member.id)

    def _spread_erasure(self) -> None:
        """Has every home erase a forgotten shared fact before the request that forgot it is answered."""
        _in_parallel((each.pull for each in [self.first, *self._open.values()]), ERASING_AT_ONCE)


def _in_parallel(calls: Iterable[Callable[[], None]], at_once: int) -> None:
    """A failure in one member's home is logged, and does not stop the others."""
    with ThreadPoolExecutor(at_once) as pool:
        pool.map(log_failure, calls)
