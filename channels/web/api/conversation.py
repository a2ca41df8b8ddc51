"""Routes for messages, mail and reminders."""

from typing import Literal

from flask import Blueprint, Response
from pydantic import BaseModel

from channels import shapes
from channels.email import MailChannel
from channels.forms import InSpace
from channels.shapes import Json
from channels.web.api.forms import read, read_body
from channels.web.api.streaming import streamed_reply
from gateway.core import Gateway
from gateway.message import Message
from gateway.reminders.agenda import when
from gateway.voice import Voice


class NewMessage(InSpace):
    text: str
    thread: str | None = None
    channel: Literal["web", "cli"] = "web"
    stream: bool = False


class Latest(BaseModel):
    limit: int = 100
    before: str = ""


class InLanguage(BaseModel):
    language: Literal["en", "es"] = "en"


def routes(gateway: Gateway, mail: MailChannel) -> Blueprint:
    api = Blueprint("conversation", __name__)

    @api.post("/messages")
    def send_message() -> Json | Response:
        sent = read(NewMessage)
        message = Message(sent.channel, sent.text, thread=sent.thread or "", space=sent.space)
        return streamed_reply(gateway, message) if sent.stream else shapes.reply(gateway.receive(message))

    @api.get("/messages")
    def list_messages() -> Json:
        asked = read(Latest)
        messages = gateway.history(asked.limit, asked.before)
        known = gateway.record.get({key for each in messages for key in (*each.details.saved, *each.details.used)})
        return {"messages": [shapes.message(each, known) for each in messages]}

    @api.post("/mail")
    def take_mail() -> Json:
        outcome = mail.take(read_body())
        return outcome._asdict() | {"saved": shapes.facts(outcome.saved)}

    @api.get("/reminders")
    def list_reminders() -> Json:
        voice, zone = Voice(read(InLanguage).language), gateway.settings.zone
        return {"reminders": [shapes.reminder(each, when(each, zone, voice)) for each in gateway.agenda.coming()]}

    @api.delete("/reminders/<reminder_id>")
    def remove_reminder(reminder_id: str) -> Json:
        gateway.agenda.remove(reminder_id)
        return {"removed": reminder_id}

    return api
