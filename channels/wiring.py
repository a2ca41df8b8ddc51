"""Loads the channels from their entry points, and connects each to the outbox, the jobs, the web app and health."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from flask import Blueprint, abort

from channels.channel import Channel
from channels.email import MailChannel
from channels.imports.watching import Watcher
from gateway.app.gateway import Gateway
from gateway.base.errors import RecuerdaError
from gateway.base.health import Probe, part
from gateway.base.jobs import Jobs
from gateway.base.message import Delivery, Message
from gateway.base.plugins import load_plugins
from gateway.base.policy import BUILT_IN
from gateway.base.results import Part
from layers.fact import OWNER

log = logging.getLogger(__name__)

DELIVERY_SECONDS = 0.5
# A channel's name also names its queue, its lock and its part in health, so it must not be one of the gateway's own.
RESERVED = (*BUILT_IN, *"backup folders hooks llm markdown models qdrant reminders sqlite supermemory timeline".split())


class Channels:
    """Every installed channel. There is one of each for the whole household."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        plugins = load_plugins("channels", self._build, reserved=RESERVED)
        self._channels = plugins.loaded
        if not plugins.loaded and not plugins.failed:
            raise RecuerdaError("This installation is out of date. Run `make install`, or install Recuerda again.")
        self._supervisors = [_Supervisor(gateway, name, channel) for name, channel in plugins.loaded.items()]
        gateway.household.on_open(self._connect)
        gateway.household.on_start(self._start_delivery)
        gateway.monitor.add(plugins)
        self.watcher = Watcher(gateway)

    @property
    def mail(self) -> MailChannel:
        """The channel behind `recuerda mail`."""
        if not isinstance(channel := self._channels.get("email"), MailChannel):
            raise RecuerdaError("The email channel failed to load. `recuerda status` has the cause.")
        return channel

    def start(self, jobs: Jobs, *, listens: bool = True) -> None:
        if listens:
            self.listen(jobs)
        self._start_delivery(self.gateway, jobs)

    def listen(self, jobs: Jobs) -> None:
        """Starts what only one server of a home may run: polling, the watched folders and the alerts."""
        for each in self._supervisors:
            each.start(jobs)
        self.watcher.start(jobs)
        jobs.every(5, self.gateway.alerts.run, at_once=False)  # only the owner can mend what fails

    def webhooks(self) -> Blueprint:
        """Returns the channels' routes. The web app lets any caller reach them."""
        routes = Blueprint("webhooks", __name__)
        for each in self._supervisors:
            each.add_webhooks(routes)
        return routes

    def _connect(self, gateway: Gateway) -> None:
        for each in self._supervisors:
            gateway.monitor.add(
                each if gateway.home.member == OWNER else _MembersSide(gateway, each.name, each.channel)
            )

    def _start_delivery(self, gateway: Gateway, jobs: Jobs) -> None:
        for each in self._supervisors:
            if each.channel.is_on:
                jobs.every(DELIVERY_SECONDS, partial(gateway.outbox.deliver, each.name))

    def _build(self, kind: type[Channel]) -> Channel:
        if not issubclass(kind, Channel):
            raise TypeError("it is not a subclass of channels.channel.Channel")
        return kind(self.gateway)


class _Supervisor:
    """Calls one channel, and turns what it raises into a problem in health, so that everything else keeps running."""

    def __init__(self, gateway: Gateway, name: str, channel: Channel) -> None:
        self.name, self.channel, self._outbox = name, channel, gateway.outbox
        self._errors = _Errors(name)
        if channel.is_on and gateway.home.member == OWNER:
            self._outbox.add(name, self._send)

    def start(self, jobs: Jobs) -> None:
        if self.channel.is_on:
            with self._errors.reporting("start"):
                self.channel.start(jobs)

    def add_webhooks(self, parent: Blueprint) -> None:
        routes = Blueprint(self.name.replace(".", "_"), __name__)
        with self._errors.reporting("add its webhooks"):
            if not self.channel.is_on:  # this comes before the channel's own checks, which may need its settings
                remedy = f" Run `{self.channel.setup}`." if self.channel.setup else ""
                routes.before_request(lambda: abort(403, f"The {self.name} channel is not set up.{remedy}"))
            self.channel.add_webhooks(routes)
            parent.register_blueprint(routes)

    def parts(self) -> list[Part]:
        problems: Sequence[str | None] | None = ()
        with self._errors.reporting("list its problems"):
            problems = self.channel.problems()
        known = [*problems, *self._errors.all()] if self.channel.is_on and problems is not None else None
        return [part(self.name, known, self._outbox.backlog(self.name), setup=self.channel.setup)]

    def probes(self) -> Mapping[str, Probe | None]:
        with self._errors.reporting("list its checks"):
            return self.channel.probes()
        return {}

    def _send(self, message: Message) -> Delivery:
        with self._errors.reporting("send"):
            return self.channel.send(message)
        return "retry"


class _MembersSide:
    """Connects one channel to the outbox and the health of a member other than the owner."""

    def __init__(self, gateway: Gateway, name: str, channel: Channel) -> None:
        self._gateway, self._name, self._channel, self._errors = gateway, name, channel, _Errors(name)
        if channel.is_on:
            gateway.outbox.add(name, self._send, self._is_reached)

    def parts(self) -> list[Part]:
        problems: Sequence[str | None] = ()
        with self._errors.reporting("list its problems"):
            problems = self._channel.problems_of(self._gateway.members.me) if self._channel.is_on else ()
        is_reached, known = self._is_reached(), [*filter(None, problems), *self._errors.all()]
        return [part(self._name, known if is_reached or known else None, self._gateway.outbox.backlog(self._name))]

    def probes(self) -> dict[str, Probe | None]:
        """The live checks use the owner's accounts, so a member's doctor reports only what is already known."""
        found = "It has your address, and knows of no problem. The owner's doctor tries the account itself."
        return {self._name: (lambda: found) if self._is_reached() else None}

    def _is_reached(self) -> bool:
        member = self._gateway.members.me
        with self._errors.reporting("find your address"):
            return self._channel.is_on and member.state == "joined" and self._channel.reaches(member)
        return False

    def _send(self, message: Message) -> Delivery:
        with self._errors.reporting("send"):
            return self._channel.send_to(self._gateway.members.me, message) if self._is_reached() else "refused"
        return "retry"


class _Errors:
    """What a channel last raised for one person, by what it was asked to do."""

    def __init__(self, name: str) -> None:
        self._name, self._problems = name, dict[str, str]()

    def all(self) -> list[str]:
        return [*self._problems.values()]

    @contextmanager
    def reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # The text of any other exception may hold a message, or a URL with a token in it.
            cause = str(error) if isinstance(error, RecuerdaError) else f"The log has the {type(error).__name__}."
            if (problem := f"The {self._name} channel could not {action}. {cause}") != self._problems.get(action):
                log.exception("The %s channel could not %s.", self._name, action)
            self._problems[action] = problem
        else:
            self._problems.pop(action, None)
