"""Routes for named lists and tasks."""

from typing import Literal

from flask import Blueprint

from channels.to_json import Json
from channels.web.api.parsing import JsonBlueprint
from channels.web.caller import gateway
from gateway.app.lists import Added

Channel = Literal["api", "web"]


def routes() -> Blueprint:
    api = JsonBlueprint("lists", __name__)

    @api.view("GET", "/lists")
    def read(*, space: str | None = None) -> Json:
        return {"lists": gateway.lists.read(space=space)}

    @api.view("POST", "/lists")
    def add(
        *, name: str, items: tuple[str, ...] = (), due: str = "", space: str | None = None, channel: Channel = "api"
    ) -> Added:
        return gateway.lists.add(name, items, due=due, space=space, channel=channel)

    @api.view("POST", "/lists/clear")
    def clear(*, name: str, space: str | None = None, only_done: bool = False) -> Json:
        return {"removed": gateway.lists.clear(name, space=space, only_done=only_done)}

    @api.view("PATCH", "/items/<item_id>")
    def change(
        item_id: str, *, done: bool | None = None, text: str | None = None, due: str = "", channel: Channel = "api"
    ) -> Json:
        return {"item": gateway.lists.change(item_id, done=done, text=text, due=due, channel=channel)}

    @api.view("DELETE", "/items/<item_id>")
    def remove(item_id: str) -> Json:
        gateway.lists.remove(item_id)
        return {"removed": [item_id]}

    return api
