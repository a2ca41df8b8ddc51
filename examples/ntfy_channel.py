"""An example channel: talk to the assistant through two topics of an ntfy server.

Set RECUERDA_NTFY_INBOX and RECUERDA_NTFY_REPLIES to the topics' URLs. Anyone who knows the inbox's URL can post to it,
so the channel proves nothing about a sender. The URL of the replies must stay secret.
"""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import httpx2
from pydantic import BaseModel

from channels.channel import Channel
from gateway.app.gateway import Gateway
from gateway.base.backoff import Backoff
from gateway.base.errors import InvalidInputError, SettingsError, StorageError
from gateway.base.jobs import Jobs
from gateway.base.message import Delivery, Details, Message
from gateway.base.policy import Policy
from gateway.base.settings import WebUrl

TIMEOUT_SECONDS = 90  # longer than the time between the server's keepalive events


class Topics(BaseModel):
    """The channel's settings."""

    inbox: WebUrl
    replies: WebUrl


class NtfyChannel(Channel):
    """Keeps a request open on the inbox topic, and publishes replies, reminders and alerts to the other topic."""

    policy = Policy(proof="none")

    def __init__(self, gateway: Gateway) -> None:
        super().__init__(gateway)
        topics = gateway.settings.of_plugin("ntfy", Topics)
        self.is_on = topics is not None
        self._inbox, self._replies = (topics.inbox, topics.replies) if topics else ("", "")
        if self.is_on and self._inbox == self._replies:
            raise SettingsError("RECUERDA_NTFY_INBOX and RECUERDA_NTFY_REPLIES must be different topics.")
        self._since = "10m"  # then the id of the last message. The gateway ignores one that it has seen.
        self._backoff = Backoff(longest=60)

    def start(self, jobs: Jobs) -> None:
        jobs.every(1, self._listen)

    def send(self, message: Message) -> Delivery:
        httpx2.post(self._replies, content=message.text, timeout=TIMEOUT_SECONDS).raise_for_status()
        return "sent"

    def problems(self) -> list[str | None]:
        return [self._backoff.problem]

    def _listen(self) -> None:
        if not self._backoff.due:
            return
        try:
            url, query = f"{self._inbox}/json", {"since": self._since}
            with httpx2.stream("GET", url, params=query, timeout=TIMEOUT_SECONDS) as response:
                for event in map(json.loads, response.raise_for_status().iter_lines()):
                    if event["event"] == "message":
                        self._receive(event)
                    self._backoff.succeeded()
        except (httpx2.HTTPError, json.JSONDecodeError, StorageError) as error:
            self._backoff.failed(f"ntfy cannot be read ({type(error).__name__}). Check RECUERDA_NTFY_INBOX.")

    def _receive(self, event: dict[str, Any]) -> None:
        details = Details(envelope={"to": "owner"})  # any envelope has the reply queued for `send`
        at = datetime.fromtimestamp(event["time"], UTC)
        with suppress(InvalidInputError):  # an empty message must not block the later ones
            self.gateway.receive(Message("ntfy", event["message"], f"ntfy:{event['id']}", at=at, details=details))
        self._since = event["id"]  # only once it is stored
