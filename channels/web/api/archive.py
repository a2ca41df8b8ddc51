"""Routes that add to the archive, read it and reindex it."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from flask import Blueprint
from pydantic import BaseModel, ConfigDict, Field

from channels import shapes
from channels.forms import InSpace
from channels.shapes import Json
from channels.web.api.forms import read
from gateway.app.gateway import Gateway
from gateway.base import inputs
from gateway.base.results import Turn

Name = Annotated[str, Field(min_length=1, max_length=1000)]


class NewMessage(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Name
    speaker: Annotated[str, Field(max_length=200)] = ""
    text: str
    at: datetime | None = None


class NewConversation(InSpace):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: Name
    owner: Name | None = None  # the speaker who is the owner
    messages: list[NewMessage] = Field(fail_fast=True)


class Window(BaseModel):
    id: str
    before: int = Field(10, ge=0, le=inputs.MOST_RESULTS)
    after: int = Field(10, ge=0, le=inputs.MOST_RESULTS)


def routes(gateway: Gateway) -> Blueprint:
    api = Blueprint("archive", __name__)

    @api.post("/conversations")
    def add_conversation() -> Json:
        sent = read(NewConversation)
        turns = [Turn(**dict(each)) for each in sent.messages]
        added = gateway.archive.add(sent.id, turns, space=sent.space, owner=sent.owner)
        return {"id": sent.id, "added": added, "skipped": len(turns) - added}

    @api.get("/conversations")
    def read_conversation() -> Json:
        window = read(Window)
        messages = gateway.archive.around(window.id, window.before, window.after)
        return {"messages": [shapes.message(each, {}) for each in messages]}

    @api.get("/reindex")
    def reindexing() -> Json:
        return asdict(gateway.archive.index_state())

    @api.post("/reindex")
    def reindex() -> Json:
        snapshot = gateway.archive.reindex()
        return {"snapshot": snapshot and str(snapshot), "messages": gateway.archive.count()} | reindexing()

    return api
