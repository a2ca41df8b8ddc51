"""The `recuerda` command."""

import json
import sys
import time
from contextlib import suppress
from typing import Any, BinaryIO
from urllib.parse import quote

import click

from channels.cli import coding, keeping, output
from channels.cli.client import Client, connect, settings_with_advice
from channels.cli.options import json_option, space_option
from gateway.errors import RecuerdaError
from gateway.inputs import MOST_BYTES
from layers.threads import in_background


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """An expected failure is a sentence, not a traceback."""
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except RecuerdaError as error:
            if as_json:
                click.echo(json.dumps({"error": {"code": error.code, "message": str(error)}}))
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="recuerda")
def main() -> None:
    """One memory for your assistant, kept in RECUERDA_HOME (~/.recuerda)."""


for each in (keeping.import_files, keeping.export, keeping.backup, keeping.restore, keeping.reindex, *coding.COMMANDS):
    main.add_command(each)


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8765, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
def serve(host: str, port: int) -> None:
    """Run the web app, the API, MCP, SMS, mail and background jobs."""
    from channels import server

    server.serve(settings_with_advice(), host, port)


@main.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--tag", "tags", multiple=True, help="A tag; may be repeated.")
@click.option("--pin", is_flag=True, help="Keep it at the top of MEMORY.md.")
@click.option("--private", is_flag=True, help="Never auto-load it or send it to the cloud.")
@click.option("--agent", is_flag=True, help="An agent is saving this, not the owner.")
@space_option
@json_option
def save(
    text: tuple[str, ...],
    tags: tuple[str, ...],
    pin: bool,
    private: bool,
    agent: bool,
    space: str | None,
    as_json: bool,
) -> None:
    """Keep TEXT as one fact, unless it is a duplicate."""
    with connect("models") as client:
        flags = {"pinned": pin, "private": private, "agent": agent}
        result = client.post("facts", text=" ".join(text), tags=tags, space=space, channel="cli", **flags)
        output.show(result, as_json, output.saved)


@main.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", default=10, show_default=True, help="The most hits to show.")
@click.option("--scope", type=click.Choice(["all", "facts", "archive"]), default="all", help="Facts, messages or both.")
@click.option("--deep", is_flag=True, help="Read the best messages again with a slower model.")
@click.option("--agent", is_flag=True, help="An agent is asking: leave out private facts and messages.")
@space_option
@json_option
def recall(
    query: tuple[str, ...], limit: int, scope: str, deep: bool, agent: bool, space: str | None, as_json: bool
) -> None:
    """Search every layer for QUERY."""
    with connect("models") as client:
        result = client.get("recall", q=" ".join(query), limit=limit, scope=scope, deep=deep, agent=agent, space=space)
        output.show(result, as_json, output.hits)


@main.command()
@space_option
@json_option
def context(space: str | None, as_json: bool) -> None:
    """Print what a new conversation should open with."""
    with connect() as client:
        output.show(client.get("context", space=space), as_json, lambda result: [result["text"]])


@main.command("list")
@click.option("--retired", is_flag=True, help="Show facts that were replaced or removed instead.")
@space_option
@json_option
def list_facts(retired: bool, space: str | None, as_json: bool) -> None:
    """Show the current facts, oldest first."""
    with connect() as client:
        output.show({"facts": _all_facts(client, space=space, retired=retired), "next": None}, as_json, output.facts)


@main.command()
@click.argument("id_or_text", nargs=-1, required=True)
@space_option
@json_option
def forget(id_or_text: tuple[str, ...], space: str | None, as_json: bool) -> None:
    """Erase one fact everywhere, or one archived message, for good."""
    with connect("models") as client:
        output.show(client.post("forget", text=" ".join(id_or_text), space=space), as_json, lambda _: ["Forgotten."])


@main.command()
@click.argument("id_or_text", nargs=-1, required=True)
@space_option
@json_option
def why(id_or_text: tuple[str, ...], space: str | None, as_json: bool) -> None:
    """Tell the story of a decision, or show where a fact came from, what it replaced, and which layers hold it."""
    with connect("models") as client:
        output.show(client.get("why", q=" ".join(id_or_text), space=space), as_json, output.story)


@main.command()
@click.option("--keep/--remove", default=None, help="Put them all back, or retire them all.")
@json_option
def review(keep: bool | None, as_json: bool) -> None:
    """Show or settle the facts whose lines were removed all at once."""
    with connect() as client:
        if keep is None:
            output.show({"facts": [fact for fact in _all_facts(client) if fact["held"]]}, as_json, output.facts)
        else:
            verb = "Kept" if keep else "Retired"
            output.show(client.post("review", keep=keep), as_json, lambda done: [f"{verb} {len(done['facts'])} facts."])


@main.command()
@click.argument("conflict_id", metavar="[ID]", required=False)
@click.option("--keep", type=click.Choice(["both", "newer", "older"]), help="Settle that conflict.")
@space_option
@json_option
def conflicts(conflict_id: str | None, keep: str | None, space: str | None, as_json: bool) -> None:
    """Show the facts that may not both be true, or settle one pair."""
    if bool(conflict_id) != bool(keep):
        raise click.UsageError("To settle a conflict, give both its ID and --keep.")
    with connect() as client:
        if conflict_id:
            output.show(client.post(f"conflicts/{quote(conflict_id, safe='')}", keep=keep), as_json, output.settled)
        else:
            output.show(client.get("conflicts", space=space), as_json, output.conflicts)


@main.command()
@space_option
@json_option
def chat(space: str | None, as_json: bool) -> None:
    """Talk to the assistant, a message a line. Ctrl-D ends it."""
    is_live = sys.stdin.isatty() and not as_json
    with connect("models", "jobs") as client:
        if is_live:
            click.echo("\n".join(client.get("context", space=space)["text"].splitlines()[1:-1]) + "\n")
            in_background(lambda: _show_reminders(client))
        while True:
            click.echo("> " * is_live, nl=False)
            if not (line := sys.stdin.buffer.readline().decode(errors="replace")):
                return
            try:
                if line.strip():
                    result = client.post("messages", text=line, space=space, channel="cli")
                    output.show(result, as_json, lambda answer: [answer["reply"]])
            except RecuerdaError as error:
                click.echo(f"Error: {error}", err=True)


@main.command()
@click.argument("file", type=click.File("rb"), default="-")
@json_option
def mail(file: BinaryIO, as_json: bool) -> None:
    """Take one raw email through the same checks as IMAP. Always prints JSON."""
    raw = file.read(MOST_BYTES + 1)
    if len(raw) > MOST_BYTES:
        reason = f"An email may be at most {MOST_BYTES >> 20} MB."
        output.show({"accepted": False, "reason": reason, "text": "", "saved": [], "reply": None}, True, output.facts)
        return
    with connect("models", "mail") as client:
        output.show(client.send("POST", "mail", raw), True, output.facts)


@main.command()
@json_option
def status(as_json: bool) -> None:
    """Show how each layer and channel is doing, and what to do about one that is not."""
    with connect("models", "cloud") as client:
        output.show(client.get("health") | {"server": client.server_url}, as_json, output.status)


@main.command()
@json_option
def doctor(as_json: bool) -> None:
    """Try every layer and channel, and give the remedy for any that fails."""
    try:
        with connect() as client:
            result = client.post("doctor") | {"server": client.server_url}
    except RecuerdaError as error:
        check = {"name": "settings" if error.code == "bad_settings" else "server", "state": "failed"}
        result = {"ok": False, "checks": [check | {"detail": str(error), "latency_ms": None}], "server": None}
    output.show(result, as_json, output.checks)
    sys.exit(0 if result["ok"] else 1)


@main.command()
@click.argument("service", type=click.Choice(["basics", "sms", "mail", "cloud", "llm"]), required=False)
def setup(service: str | None) -> None:
    """Set up the optional services, or only SERVICE, and write config.toml."""
    from channels import setup

    sys.exit(0 if setup.run(service) else 1)


def _show_reminders(client: Client) -> None:
    """Those that have come since the owner last wrote, and then each as it comes."""
    seen: set[str] = set()
    while True:
        with suppress(RecuerdaError):
            messages = client.get("messages")["messages"]
            last = max((at for at, each in enumerate(messages) if each["speaker"] == "owner"), default=0)
            for message in messages[0 if seen else last :]:
                if (message["reminder"] or message["alert"]) and message["id"] not in seen:
                    output.show(message, False, lambda each: [f"\n{each['text']}"])
            seen |= {message["id"] for message in messages}
        time.sleep(3)


def _all_facts(client: Client, **query: object) -> list[output.Json]:
    page = client.get("facts", **query)
    facts: list[output.Json] = page["facts"]
    while page["next"]:
        page = client.get("facts", cursor=page["next"], **query)
        facts += page["facts"]
    return facts
