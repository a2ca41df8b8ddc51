"""Routes for members, invitations, shared spaces and a member's own export."""

from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import Annotated

from flask import Blueprint, Response, abort, request, send_file, session
from pydantic import Field

from channels.credentials import Credentials
from channels.to_json import Json, encode
from channels.web.api.parsing import JsonBlueprint
from channels.web.caller import gateway
from gateway.app.household import Household
from gateway.base.errors import NotFoundError
from gateway.base.members import Member, SpaceView

Ids = Annotated[tuple[str, ...], Field(fail_fast=True)]


def routes(household: Household, credentials: Credentials) -> Blueprint:
    api = JsonBlueprint("members", __name__)

    def invitation(member: Member, code: str) -> Json:
        url = (gateway.settings.public_url or request.host_url).rstrip("/")
        return {**encode(member), "invite": code, "link": f"{url}/join#invite={code}"}

    @api.before_request
    def hide_the_owners_route() -> None:
        if request.endpoint == "api.members.invite" and not gateway.members.me.is_owner:
            abort(404)

    @api.view("GET", "/members")
    def list_members(*, removed: bool = False) -> Json:
        return {"members": gateway.members.removed() if removed else gateway.members.all()}

    @api.view("POST", "/members")
    def invite(*, name: str, phone: str | None = None, email: str | None = None) -> Json:
        return invitation(*gateway.members.invite(name, phone or "", email or ""))

    @api.view("POST", "/members/<member_id>/invite")
    def invite_again(member_id: str) -> Json:
        return invitation(*gateway.members.invite_again(member_id))

    @api.view("DELETE", "/members/<member_id>")
    def remove(member_id: str) -> Member:
        return gateway.members.remove(member_id)

    @api.view("POST", "/join")
    def join(*, invite: str) -> Json:
        try:
            joined, token = household.join(invite)
        except NotFoundError:
            credentials.note_failure("code")
            raise
        return {**encode(joined.members.me), "token": token}

    @api.view("GET", "/me")
    def me() -> Json:
        return {**encode(gateway.members.me), "timezone": str(gateway.settings.zone)}

    @api.view("PATCH", "/me")
    def change(
        *,
        name: str | None = None,
        phone: str | None = None,
        email: str | None = None,
        language: str | None = None,
        timezone: str | None = None,
    ) -> Json:
        gateway.members.change(name=name, phone=phone, email=email, language=language, timezone=timezone)
        return me()

    @api.view("POST", "/me/token")
    def new_token() -> Json:
        before, token = gateway.members.token_version, gateway.members.new_token()
        if session.get("token") == before:  # the browser that asked stays logged in
            session["token"] = gateway.members.token_version
        return {"token": token}

    @api.view("DELETE", "/me")
    def leave() -> Member:
        return gateway.members.leave()

    @api.view("GET", "/export")
    def export() -> Response:
        with ExitStack() as on_failure:
            file = on_failure.enter_context(TemporaryFile(dir=gateway.home.root))
            gateway.backups.export(file)
            file.seek(0)
            on_failure.pop_all()  # the response closes the file
        return send_file(file, "application/x-ndjson", as_attachment=True, download_name="recuerda-export.jsonl")

    @api.view("GET", "/spaces")
    def list_spaces() -> Json:
        return {"spaces": gateway.spaces.all()}

    @api.view("POST", "/spaces")
    def share(*, name: str, writers: Ids = (), readers: Ids | None = None) -> SpaceView:
        return gateway.spaces.share(name, writers, readers or ())

    @api.view("PATCH", "/spaces/<space>")
    def rename(space: str, *, name: str, merge: bool = False) -> SpaceView:
        return gateway.spaces.rename(space, name, merge=merge)

    @api.view("DELETE", "/spaces/<space>")
    def leave_space(space: str) -> Json:
        gateway.spaces.leave(space)
        return list_spaces()

    return api
