"""Sends reminders and alerts to the owner, by whichever channel is available."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from gateway.base.backoff import Backoff
from gateway.base.message import Message
from gateway.base.policy import policy_of
from layers.fact import now

TIMELINE = "timeline"
WATCHED_FOR = timedelta(seconds=8)

Route = Callable[[Message], bool | None]  # returns whether the message was sent, or None if there is no address


class Notifier:
    """Holds a route for each channel that can send. The timeline of the web and terminal chats is always one."""

    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._backoffs: dict[str, Backoff] = defaultdict(Backoff)
        self._timeline_read_at: datetime | None = None

    def add(self, channel: str, send: Route) -> None:
        self._routes[channel] = send

    def note_timeline_read(self) -> None:
        """Records a poll by the web or terminal chat. They cannot be pushed to, so a recent poll is delivery."""
        self._timeline_read_at = now()

    def send(self, message: Message) -> bool:
        """Tries the message's own channel, then the others, except those in `not_by`. Returns whether it was sent."""
        is_from_chat = message.channel not in self._routes and policy_of(message.channel).proof == "login"
        own = TIMELINE if is_from_chat else message.channel
        order = dict.fromkeys([own, *self._routes, TIMELINE])
        return any(self._send_by(route, message) for route in order if route not in message.details.not_by)

    def _send_by(self, route: str, message: Message) -> bool:
        if route == TIMELINE:
            return self._timeline_read_at is not None and self._timeline_read_at > message.at - WATCHED_FOR
        if route not in self._routes or not self._backoffs[route].due:
            return False
        if route != message.channel:  # an address is valid only on its own channel
            message = replace(message, details=replace(message.details, envelope={}))
        is_sent = self._routes[route](message)
        if is_sent:
            self._backoffs[route].succeeded()
        elif is_sent is not None:  # so that an address is used as soon as it is added
            self._backoffs[route].failed()
        return bool(is_sent)
