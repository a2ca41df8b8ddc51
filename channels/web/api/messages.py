"""Routes for the chat, the archive and reminders."""

import json
import logging
from collections.abc import Iterator
from functools import partial
from queue import SimpleQueue
from typing import Annotated, Literal

from flask import Blueprint, Response
from pydantic import Field

from channels import to_json
from channels.to_json import Json
from channels.web.api.parsing import JsonBlueprint, Language
from channels.web.caller import callers_gateway, gateway
from gateway.app.archive import Name, PostedMessage
from gateway.app.gateway import Gateway
from gateway.base.errors import UNEXPECTED, RecuerdaError, error_body
from gateway.base.inputs import MOST_RESULTS
from gateway.base.message import Details, Message, Waiting
from gateway.base.results import IndexState, Reply
from gateway.base.zones import of_device
from layers.threads import in_background

log = logging.getLogger(__name__)

DeviceZone = Annotated[str, Field(max_length=100)]  # the IANA name of the time zone of the caller's device
Count = Annotated[int, Field(ge=0, le=MOST_RESULTS)]


def routes() -> Blueprint:
    api = JsonBlueprint("messages", __name__)

    @api.view("POST", "/messages")
    def send_message(
        *,
        text: str,
        space: str | None = None,
        thread: str | None = None,
        channel: Literal["web", "cli"] = "web",
        stream: bool = False,
        timezone: DeviceZone = "",
    ) -> Reply | Response:
        details = Details(zone=timezone if of_device(timezone) else "")
        message = Message(channel, text, thread=thread or "", space=space, details=details)
        return _streamed_reply(callers_gateway(), message) if stream else gateway.receive(message)

    @api.view("GET", "/messages")
    def list_messages(*, limit: int = 100, before: str = "") -> Json:
        messages = gateway.history(limit, before)
        known = gateway.archive.facts_of(messages)
        return {"messages": [to_json.message(each, known) for each in messages]}

    @api.view("POST", "/conversations")
    def add_conversation(
        *,
        id: Name,
        space: str | None = None,
        owner: Name | None = None,
        messages: Annotated[list[PostedMessage], Field(fail_fast=True)],
    ) -> Json:
        added = gateway.archive.add(id, messages, space=space, owner=owner)
        return {"id": id, "added": added, "skipped": len(messages) - added}

    @api.view("GET", "/conversations")
    def read_conversation(*, id: str, before: Count = 10, after: Count = 10) -> Json:
        return {"messages": [to_json.message(each, {}) for each in gateway.archive.around(id, before, after)]}

    @api.view("GET", "/reindex")
    def index_state() -> IndexState:
        return gateway.archive.index_state()

    @api.view("POST", "/reindex")
    def reindex() -> Json:
        archive = gateway.archive
        return {"snapshot": archive.reindex(), "messages": archive.count(), **to_json.encode(archive.index_state())}

    @api.view("GET", "/reminders")
    def list_reminders(*, language: Language = "en", timezone: DeviceZone = "") -> Json:
        return {
            "reminders": gateway.reminders.coming(language),
            "timezone_note": gateway.reminders.zone_note(language, timezone),
        }

    @api.view("DELETE", "/reminders/<reminder_id>")
    def remove_reminder(reminder_id: str) -> Json:
        gateway.reminders.remove(reminder_id)
        return {"removed": reminder_id}

    @api.view("POST", "/timezone")
    def offer_timezone(*, timezone: DeviceZone = "") -> Json:
        gateway.reminders.offer_zone(timezone)
        zone = gateway.settings.zone
        return {"timezone": str(zone), "source": zone.source}

    return api


def _streamed_reply(gateway: Gateway, message: Message) -> Response:
    """Sends server-sent events: pieces of text as a language model writes them, then the full reply.

    The message is handled completely even if the client disconnects.
    """
    pieces: SimpleQueue[str | None] = SimpleQueue()
    answering = in_background(lambda: gateway.receive(message, Waiting(pieces.put)))
    answering.add_done_callback(lambda _: pieces.put(None))
    if (first := pieces.get()) is None:
        answering.result()  # nothing has been sent yet, so an error can still set the HTTP status

    def event(name: str, data: object) -> str:
        return (
            f"event: {name}\ndata: {json.dumps(data, default=partial(to_json.encode_for, gateway.members.me.name))}\n\n"
        )

    def events() -> Iterator[str]:
        piece = first
        while piece is not None:
            yield event("text", {"text": piece})
            piece = pieces.get()
        if (error := answering.exception()) is None:
            yield event("done", answering.result())
        elif isinstance(error, RecuerdaError):
            yield event("error", error_body(error.code, str(error)))
        else:
            log.error("A message could not be handled", exc_info=error)
            yield event("error", error_body(RecuerdaError.code, UNEXPECTED))

    return Response(events(), mimetype="text/event-stream", headers={"X-Accel-Buffering": "no"})
