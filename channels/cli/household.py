"""Commands that invite and remove members, share spaces, and join a gateway."""

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, urlsplit

import click

from channels.cli.facts import all_facts
from channels.cli.output import Json, count, json_option, local, show
from channels.client import JOINED_FILE, Client, checked_url, connect, joined_gateway
from channels.hooks.connection import home_folder
from channels.hooks.project import space_of
from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NoSuchMemberError, NoSuchSpaceError, StorageError
from layers.fact import DEFAULT_SPACE, now


@click.command()
@click.argument("action", type=click.Choice(["list", "invite", "renew", "remove", "me", "token"]), default="list")
@click.argument("name_words", metavar="[NAME]", nargs=-1)
@click.option("--phone", help="With invite or me: the phone number, with its country code.")
@click.option("--email", help="With invite or me: the mail address.")
@json_option
def members(action: str, name_words: tuple[str, ...], phone: str | None, email: str | None) -> None:
    """List the members, invite NAME, renew their invitation or remove them.

    `me` shows or changes your own name and addresses, and `token` replaces your token.
    """
    name = " ".join(name_words)
    if action != "me" and bool(name) == (action in ("list", "token")):
        raise click.UsageError("`invite`, `renew` and `remove` take a name. `list` and `token` take none.")
    if (phone, email) != (None, None) and action not in ("invite", "me"):
        raise click.UsageError("--phone and --email go with `invite` or `me`.")
    with connect() as client:
        if action == "list":
            show(client.get("members") | {"removed": client.get("members", removed=True)["members"]}, _members)
        elif action == "invite":
            show(_invite(client, name, phone, email), lambda invited: _invitation(invited, client))
        elif action == "renew":
            invited = client.post(f"members/{_ids(client, [name])[0]}/invite")
            show(invited, lambda invited: _invitation(invited, client))
        elif action == "remove":
            route = f"members/{_ids(client, [name])[0]}"
            _confirm(f"{name} loses access at once, and their memory is deleted in 30 days.")
            show(client.change("DELETE", route), _removed)
        elif action == "me":
            changes = {"name": name or None, "phone": phone, "email": email}
            is_changed = any(value is not None for value in changes.values())
            show(client.change("PATCH", "me", **changes) if is_changed else client.get("me"), _member)
        else:
            issued = client.post("me/token")
            show(issued, _token)
            if joined := joined_gateway():
                _keep(joined["url"], issued["token"])


@click.command()
@click.argument("action", type=click.Choice(["list", "share", "leave", "rename", "merge"]), default="list")
@click.argument("name", required=False)
@click.argument("new_name", required=False)
@click.option("--writer", "writers", multiple=True, metavar="MEMBER", help="Who may read and write; may be repeated.")
@click.option("--reader", "readers", multiple=True, metavar="MEMBER", help="Who may only read; may be repeated.")
@json_option
def spaces(
    action: str, name: str | None, new_name: str | None, writers: tuple[str, ...], readers: tuple[str, ...]
) -> None:
    """List the shared spaces, or share, leave, rename or merge one. The NAME `.` is the repository that you are in.

    `share` also sets who is in a space that you created. `merge` shares your own space NEW_NAME as part of NAME.
    """
    if bool(name) == (action == "list") or (action != "merge" and bool(new_name) != (action == "rename")):
        raise click.UsageError("Give one name, in quotes if it has spaces. `rename` takes two, and `list` none.")
    if bool(writers or readers) != (action == "share"):
        raise click.UsageError("`share`, and nothing else, needs at least one --writer or --reader.")
    name, new_name = (inputs.space(space_of(".") if each == "." else each) or "" for each in (name, new_name))
    route = f"spaces/{quote(name, safe='')}"
    with connect() as client:
        listed = client.get("spaces")
        known = next((each for each in listed["spaces"] if each["name"] == name), None)
        if action == "list":
            show(listed, _spaces)
        elif action == "share":
            people = {"writers": _ids(client, writers), "readers": _ids(client, readers)}
            if not known:
                _confirm_sharing(client, name)
            show(client.post("spaces", name=name, **people), _space)
        elif not known:
            raise NoSuchSpaceError(name)
        elif action == "leave":
            _confirm(f"If you created {name}, the others lose what they did not say there. Otherwise you do.")
            show(client.change("DELETE", route), _spaces)
        else:
            new_name = new_name or known["given_name"]
            if action == "merge" and new_name != name:
                _confirm_sharing(client, new_name)
            show(client.change("PATCH", route, name=new_name, merge=action == "merge"), _space)


@click.command()
@click.argument("invitation", metavar="LINK-or-CODE")
@click.option("--url", default="", help="With a code: the address of the gateway, if it is on another machine.")
@click.option("--token", default="", help="If you have joined already: your token, with the address. `-` asks for it.")
@json_option
def join(invitation: str, url: str, token: str) -> None:
    """Accept an invitation. In a home with no memory of its own, later commands then use that gateway."""
    token = (click.prompt("Your token", hide_input=True, err=True) if token == "-" else token).strip()
    address = invitation.partition("#")[0].strip().rstrip("/").removesuffix("/join")
    url = checked_url(url.strip() or (address if token or "/" in invitation else ""), token)
    has_memory = any(Path(home_folder(), name).exists() for name in ("memory.db", "memory", "config.toml"))
    if not (url or has_memory):
        raise InvalidInputError("Give the whole link, or the code with --url and the gateway's address.")
    if token and has_memory:
        raise InvalidInputError(f"{home_folder()} has a memory of its own. Set RECUERDA_HOME to another folder.")
    if not token and "/" in invitation and "=" not in invitation:
        raise InvalidInputError(
            "That address has no code. Give the whole link or, if you have joined, add `--token -`."
        )
    if not token and (joined := joined_gateway()):
        raise InvalidInputError(
            f"This home already uses {joined['url']}. Set RECUERDA_HOME to another folder, or delete its {JOINED_FILE}."
        )
    with connect(url=url, token=token) as client:
        member = client.get("me") if token else client.post("join", invite=invitation)
    show(member, lambda member: _joined(member, url, is_kept=not has_memory))
    if not has_memory:
        _keep(url, token or member["token"])


def _invite(client: Client, name: str, phone: str | None, email: str | None) -> Json:
    from gateway.base.members import UNNAMED_OWNER

    is_unnamed = client.get("me")["name"] == UNNAMED_OWNER
    if is_unnamed and sys.stdin.isatty():
        client.change("PATCH", "me", name=click.prompt("Your own name, as the others will see it", err=True))
    invited = client.post("members", name=name, phone=phone, email=email)
    if is_unnamed and not sys.stdin.isatty():
        click.echo(f"Note: they see you as {UNNAMED_OWNER}. Give your name with `recuerda members me NAME`.", err=True)
    return invited


def _ids(client: Client, names: Sequence[str]) -> list[str]:
    """Returns the ids of members who are given by name or id. One value may list several, with commas."""
    from layers.words import words

    known = client.get("members")["members"]
    by_name = {tuple(words(each[key])): each["id"] for key in ("id", "name") for each in known}
    wanted = [tuple(words(name)) for listed in names for name in listed.split(",") if name.strip()]
    if not by_name.keys() >= {*wanted} or (names and not wanted):
        raise NoSuchMemberError
    return [by_name[name] for name in wanted]


def _confirm(consequence: str) -> None:
    """Asks only in a terminal, so that a script is not held up."""
    if sys.stdin.isatty():
        click.confirm(f"{consequence} Go on?", abort=True, err=True)


def _confirm_sharing(client: Client, space: str) -> None:
    shared = sum(fact["shareable"] and not fact["private"] for fact in all_facts(client, space=space))
    if shared and space != DEFAULT_SPACE:
        _confirm(f"This shares the {count(shared, 'fact')} that you have in {space}.")


def _keep(url: str, token: str) -> None:
    """Makes later commands in this home use that gateway."""
    from layers.files import write_atomically

    path = Path(home_folder(), JOINED_FILE)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(path, json.dumps({"url": url, "token": token}).encode())
    except OSError as error:
        raise StorageError(
            f"{path} cannot be written: {error.strerror}. Keep your token, and run `recuerda join {url} --token -`."
        ) from error


def _member(member: Json) -> Iterator[str]:
    role = "owner" if member["owner"] else "invited" if member["state"] == "invited" else None
    notes = ", ".join(filter(None, [role, member["phone"], member["email"]]))
    yield f"{member['id']:<10}  {member['name']}" + (f"  ({notes})" if notes else "")


def _members(result: Json) -> Iterator[str]:
    yield from (line for each in result["members"] for line in _member(each))
    yield from (line for each in result["removed"] for line in _removed(each))
    if len(result["members"]) == 1:
        yield "Nobody else uses this gateway. To add someone, run `recuerda members invite NAME`."


def _removed(member: Json) -> Iterator[str]:
    yield f"{member['id']:<10}  {member['name']}  (removed)"
    if datetime.fromisoformat(member["erase_at"]) > now():
        home = shlex.quote(str(Path(home_folder(), "members", member["id"])))
        yield f"{'':<12}Their memory is kept until {local(member['erase_at'])}. To give them an export, run"
        yield f"{'':<12}RECUERDA_HOME={home} recuerda export FILE"


def _invitation(member: Json, client: Client) -> Iterator[str]:
    yield f"Send this link to {member['name']} and nobody else. It works once, for seven days:\n{member['link']}"
    yield f"Its code, for the /join page or `recuerda join`, is {member['invite']}"
    if not client.server_url:
        yield "Start the server before they use it: `recuerda serve`."
    if urlsplit(member["link"]).hostname in ("localhost", "127.0.0.1", "::1"):
        yield "For a link that works on other devices, set RECUERDA_PUBLIC_URL."


def _token(result: Json) -> Iterator[str]:
    yield f"Your token logs you in to the web app and the API. It is shown only now:\n{result['token']}"


def _joined(member: Json, url: str, *, is_kept: bool) -> Iterator[str]:
    yield f"You are {member['name']} on {url or 'this gateway'}."
    if "token" in member:
        yield "No other member can read your personal memory through Recuerda."
        yield "Whoever runs the gateway's machine can read its disk, and so everything on it."
        yield from _token(member)
    if addresses := ", ".join(filter(None, [member["phone"], member["email"]])):
        yield f"These are listed as yours: {addresses}. Whoever holds them can read your memory by text or mail."
        yield "If they are not yours, use the People page, or `recuerda members me --phone P --email E`."
    if is_kept:
        yield "Commands here now use that gateway. `recuerda login` prints a link for your browser."
    else:
        yield f"Commands here still use the memory in {home_folder()}. For yours, set RECUERDA_HOME to another folder,"
        yield f"and run `recuerda join {url or 'URL'} --token -`."


def _space(space: Json) -> Iterator[str]:
    roles = {role: ", ".join(each["name"] for each in space[role]) for role in ("writers", "readers") if space[role]}
    yield f"{space['name']}  " + "; ".join(f"{role}: {names}" for role, names in roles.items())


def _spaces(result: Json) -> Iterator[str]:
    yield from (line for each in result["spaces"] for line in _space(each))
    if not result["spaces"]:
        yield "No space is shared. To share one, run `recuerda spaces share NAME --writer MEMBER`."


COMMANDS = (members, spaces, join)
