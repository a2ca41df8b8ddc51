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

log = logging.getLogger(__name__)

DELIVERY_SECONDS = 0.5
# A channel's name also names its queue, its lock and its part in health, so it must not be one of the gateway's own.
RESERVED = (*BUILT_IN, *"backup folders hooks llm markdown models qdrant reminders sqlite supermemory timeline".split())


class Channels:
    """Every installed channel of one gateway."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        plugins = load_plugins("channels", self._build, reserved=RESERVED)
        self._channels = plugins.loaded
        if not plugins.loaded and not plugins.failed:
            raise RecuerdaError("This installation is out of date. Run `make install`, or install Recuerda again.")
        self._supervisors = [_Supervisor(gateway, name, channel) for name, channel in plugins.loaded.items()]
        for each in self._supervisors:
            gateway.monitor.add(each)
        gateway.monitor.add(plugins)
        self.watcher = Watcher(gateway)

    @property
    def mail(self) -> MailChannel:
        """The channel behind `recuerda mail`."""
        if not isinstance(channel := self._channels.get("email"), MailChannel):
            raise RecuerdaError("The email channel failed to load. `recuerda status` has the cause.")
        return channel

    def start(self, jobs: Jobs) -> None:
        for each in self._supervisors:
            each.start(jobs)
        self.watcher.start(jobs)
        jobs.every(5, self.gateway.alerts.run, at_once=False)

    def webhooks(self) -> Blueprint:
        """Returns the channels' routes. The web app lets any caller reach them."""
        routes = Blueprint("webhooks", __name__)
        for each in self._supervisors:
            each.add_webhooks(routes)
        return routes

    def _build(self, kind: type[Channel]) -> Channel:
        if not issubclass(kind, Channel):
            raise TypeError("it is not a subclass of channels.channel.Channel")
        return kind(self.gateway)


class _Supervisor:
    """Calls one channel, and turns what it raises into a problem in health, so that everything else keeps running."""

    def __init__(self, gateway: Gateway, name: str, channel: Channel) -> None:
        self._outbox, self._name, self._channel = gateway.outbox, name, channel
        self._errors: dict[str, str] = {}  # by what the channel was asked to do
        if channel.is_on:
            self._outbox.add(name, self._send)

    def start(self, jobs: Jobs) -> None:
        if self._channel.is_on:
            with self._reporting("start"):
                self._channel.start(jobs)
            jobs.every(DELIVERY_SECONDS, partial(self._outbox.deliver, self._name))

    def add_webhooks(self, parent: Blueprint) -> None:
        routes = Blueprint(self._name.replace(".", "_"), __name__)
        with self._reporting("add its webhooks"):
            if not self._channel.is_on:  # this comes before the channel's own checks, which may need its settings
                remedy = f" Run `{self._channel.setup}`." if self._channel.setup else ""
                routes.before_request(lambda: abort(403, f"The {self._name} channel is not set up.{remedy}"))
            self._channel.add_webhooks(routes)
            parent.register_blueprint(routes)

    def parts(self) -> list[Part]:
        problems: Sequence[str | None] = ()
        with self._reporting("list its problems"):
            problems = self._channel.problems()
        known = [*problems, *self._errors.values()] if self._channel.is_on else None
        return [part(self._name, known, self._outbox.backlog(self._name), setup=self._channel.setup)]

    def probes(self) -> Mapping[str, Probe | None]:
        with self._reporting("list its checks"):
            return self._channel.probes()
        return {}

    def _send(self, message: Message) -> Delivery:
        with self._reporting("send"):
            return self._channel.send(message)
        return "retry"

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # The text of any other exception may hold a message, or a URL with a token in it.
            cause = str(error) if isinstance(error, RecuerdaError) else f"The log has the {type(error).__name__}."
            if (problem := f"The {self._name} channel could not {action}. {cause}") != self._errors.get(action):
                log.exception("The %s channel could not %s.", self._name, action)
            self._errors[action] = problem
        else:
            self._errors.pop(action, None)
