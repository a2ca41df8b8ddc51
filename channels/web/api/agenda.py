"""Routes for events, the calendar feed and the morning summary."""

from datetime import date, time
from typing import Annotated

from flask import Blueprint, Response, request
from pydantic import Field

from channels.to_json import Json
from channels.web.api.parsing import JsonBlueprint, Language
from channels.web.caller import gateway
from gateway.app.agenda import Repeat
from gateway.app.household import Household
from gateway.base.errors import NotFoundError
from gateway.base.results import Saved

FEED_PATH = "/calendar.ics"


def routes() -> Blueprint:
    api = JsonBlueprint("agenda", __name__)

    @api.view("GET", "/agenda")
    def list_events(
        *, start: date | None = None, days: Annotated[int, Field(ge=1, le=366)] = 14, space: str | None = None
    ) -> Json:
        first = start or gateway.calendar.today()
        return {
            "events": gateway.calendar.listed(first, days, space),
            "start": str(first),
            "timezone": str(gateway.settings.zone),
        }

    @api.view("POST", "/agenda")
    def add_event(
        *, title: str, start: str, end: str | None = None, repeat: Repeat | None = None, space: str | None = None
    ) -> Saved:
        return gateway.calendar.add(title, start, end, repeat, space)

    @api.view("PATCH", "/agenda/<event_id>")
    def change_event(
        event_id: str,
        *,
        title: str | None = None,
        start: str | None = None,
        end: str | None = None,
        day: date | None = None,
    ) -> Saved:
        return gateway.calendar.change(event_id, title, start, end, day)

    @api.view("DELETE", "/agenda/<event_id>")
    def cancel_event(event_id: str) -> Json:
        return {"fact": gateway.calendar.cancel(event_id, None)}

    @api.view("DELETE", "/agenda/<event_id>/days/<day>")
    def cancel_day(event_id: str, day: str) -> Json:
        try:
            parsed = date.fromisoformat(day)
        except ValueError:
            raise NotFoundError("End the address with a day, such as 2027-03-05.") from None
        return {"fact": gateway.calendar.cancel(event_id, parsed)}

    @api.view("GET", "/feed")
    def feed() -> Json:
        """The secret is in the query string, because an error in the log names a request's path."""
        public_url, secret = gateway.settings.public_url, gateway.calendar.feed.secret
        url = f"{(public_url or request.host_url).rstrip('/')}{FEED_PATH}?secret={secret}"
        return {"url": url if secret else None, "is_public": bool(public_url)}

    @api.view("POST", "/feed")
    def turn_feed_on() -> Json:
        gateway.calendar.feed.turn_on()
        return feed()

    @api.view("DELETE", "/feed")
    def turn_feed_off() -> Json:
        gateway.calendar.feed.turn_off()
        return feed()

    @api.view("GET", "/summary")
    def summary() -> Json:
        return {"summary": gateway.calendar.summary()}

    @api.view("PUT", "/summary")
    def set_summary(*, time: time, language: Language = "en") -> Json:
        gateway.calendar.set_summary(time.replace(second=0, microsecond=0, tzinfo=None), language)
        return summary()

    @api.view("DELETE", "/summary")
    def turn_summary_off() -> Json:
        gateway.calendar.set_summary(None, "en")
        return summary()

    return api


def feed_route(household: Household) -> Blueprint:
    """The feed itself, which takes its own secret and no other credentials."""
    feed = Blueprint("feed", __name__)

    @feed.get(FEED_PATH)
    def content() -> Response:
        secret = request.args.get("secret", "")
        found = (each for each in household.gateways() if each.calendar.feed.accepts(secret))
        return Response(next(found, household.first).calendar.feed_content(secret), mimetype="text/calendar")

    return feed
