"""The pages a browser sees. Their scripts fill them in from the API."""

from contextlib import suppress
from functools import partial

from flask import Blueprint, g, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import TooManyRequests

from channels.web.access import Access, is_missing_page
from channels.web.caller import callers_gateway
from gateway.app.gateway import Gateway
from gateway.base.errors import InvitationError, NotFoundError, StorageError
from gateway.base.translator import LANGUAGES, language_names, page_phrases

_ON_POSTGRESQL = {"part_sqlite": "PostgreSQL", "remedy_sqlite": ""}  # each of its problems names its own remedy


def routes(access: Access) -> Blueprint:
    pages = Blueprint("pages", __name__)

    @pages.app_context_processor
    def preferences() -> dict[str, object]:
        language = _language()
        return {
            "language": language,
            "theme": theme if (theme := request.cookies.get("theme")) in ("light", "dark") else "auto",
            "language_names": language_names(),
            "t": page_phrases(language),
            "token_file": access.token_file(),
            "csrf": session.get("csrf", ""),
        }

    @pages.before_app_request
    def show_missing() -> ResponseReturnValue | None:
        return (render_template("not_found.html"), 404) if is_missing_page() else None

    @pages.get("/", defaults={"page": "chat"})
    @pages.get("/<any(lists, memory, archive, review, agenda, graph, rules, agents, people, status):page>")
    def show(page: str) -> ResponseReturnValue:
        gateway = callers_gateway()
        return render_template(
            f"{page}.html",
            t=page_phrases(_language()) | (_ON_POSTGRESQL if gateway.settings.database_url else {}),
            page=page,
            household=_household(gateway),
            is_owner=gateway.members.me.is_owner,
            is_zone_set=gateway.settings.zone.source == "setting",
        )

    @pages.get("/reminders")
    def reminders() -> ResponseReturnValue:
        return redirect("/agenda#reminders")

    @pages.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        token, key = request.form.get("token", "").strip(), request.form.get("key", "")
        page = partial(render_template, "login.html", has_members=access.has_members())
        if not (token or key):
            return page(has_left="left" in request.args)
        try:
            if access.log_in(token=token, key=key):
                return redirect("/")
        except TooManyRequests:
            return page(problem="too_many_logins"), 429
        return page(problem="old_link" if key else "wrong_token"), 401

    @pages.route("/join", methods=["GET", "POST"])
    def join() -> ResponseReturnValue:
        invite, present = request.form.get("invite", "").strip(), access.logged_in()
        page = partial(render_template, "join.html", invite=invite, name=present and present.members.me.name)
        if not invite or (present and "was_warned" not in request.form):
            return page()
        try:
            gateway, token = access.join(invite)
        except InvitationError as error:
            return page(problem="invite_used" if error.code == "invite_used" else "invite_expired"), 410
        except NotFoundError:
            return page(problem="wrong_invite"), 404
        except TooManyRequests:
            return page(problem="wrong_invite"), 429
        with suppress(StorageError):  # the token must still be shown
            gateway.members.change(language=_language())
        gateway.reminders.offer_zone(request.form.get("timezone", "")[:100])
        me = gateway.members.me
        return page(name=me.name, token=token, addresses=", ".join(filter(None, [me.phone, me.email])))

    @pages.post("/logout")
    def logout() -> ResponseReturnValue:
        access.log_out()
        response = redirect("/login")
        if access.has_members():
            response.delete_cookie("language")  # the next person has a language of their own
        return response

    return pages


def _language() -> str:
    """Returns the language chosen in this browser, or else the member's, or else the browser's own."""
    own = g.gateway.members.me.language if "gateway" in g else ""
    asked = [request.cookies.get("language"), own, *(tag[:2].lower() for tag, _ in request.accept_languages), "en"]
    return next(each for each in asked if each in LANGUAGES)


def _household(gateway: Gateway) -> dict[str, object] | None:
    """Returns what household.js starts with, or None for a single user."""
    if len(members := gateway.members.all()) < 2:
        return None
    owner = next(each for each in members if each.is_owner)
    return {"me": gateway.members.me, "owner": owner.name, "spaces": gateway.spaces.all()}
