"""Commands that set Recuerda up, run it, talk to it and report its health."""

import sys
import time
from contextlib import suppress
from typing import BinaryIO

import click

from channels.cli import output
from channels.cli.output import json_option, show, space_option
from channels.client import Client, connect, has_server, joined_gateway, settings_with_advice
from channels.hooks.connection import home_folder
from gateway.base.errors import RecuerdaError
from gateway.base.inputs import MOST_BYTES
from layers.threads import in_background


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8765, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
def serve(host: str, port: int) -> None:
    """Run the web app, the API, MCP, SMS, mail and background jobs."""
    from channels import server

    server.serve(settings_with_advice(), host, port)


@click.command()
@json_option
def login() -> None:
    """Print a link that logs a browser in. It works once, within an hour."""
    if not (has_server() or joined_gateway()):
        raise RecuerdaError(f"No server is running on {home_folder()}. Run `recuerda serve`, or set RECUERDA_HOME.")
    with connect() as client:
        show(client.post("login"), output.login_links)


@click.command()
@json_option
def status() -> None:
    """Show how each layer and channel is doing, and what to do about one that is not."""
    with connect("models", "cloud", "channels") as client:
        show(client.get("health") | {"server": client.server_url}, output.status)


@click.command()
@json_option
def doctor() -> None:
    """Try every layer and channel, and give the remedy for any that fails."""
    try:
        with connect("channels") as client:
            result = client.post("doctor") | {"server": client.server_url}
    except RecuerdaError as error:
        check = {"name": "settings" if error.code == "bad_settings" else "server", "state": "failed"}
        result = {"ok": False, "checks": [check | {"detail": str(error), "latency_ms": None}], "server": None}
    show(result, output.checks)
    sys.exit(0 if result["ok"] else 1)


@click.command()
@click.argument("service", type=click.Choice(["basics", "sms", "mail", "cloud", "llm"]), required=False)
def setup(service: str | None) -> None:
    """Set up the optional services, or only SERVICE, and write config.toml."""
    from channels import setup

    sys.exit(0 if setup.run(service) else 1)


@click.command()
@space_option
@json_option
def chat(space: str | None) -> None:
    """Talk to the assistant, a message a line. Ctrl-D ends it."""
    is_live = sys.stdin.isatty() and not output.wants_json()
    with connect("models", "jobs") as client:
        if is_live:
            click.echo("\n".join(client.get("context", space=space)["text"].splitlines()[1:-1]) + "\n")
            in_background(lambda: _show_reminders(client))
        while True:
            click.echo("> " if is_live else "", nl=False)
            if not (line := sys.stdin.buffer.readline().decode(errors="replace")):
                return
            try:
                if line.strip():
                    result = client.post("messages", text=line, space=space, channel="cli")
                    show(result, lambda answer: [answer["reply"]])
            except RecuerdaError as error:
                click.echo(f"Error: {error}", err=True)


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@json_option
def mail(file: BinaryIO) -> None:
    """Take one raw email through the same checks as IMAP. Always prints JSON."""
    raw = file.read(MOST_BYTES + 1)
    if len(raw) > MOST_BYTES:
        reason = f"An email may be at most {MOST_BYTES >> 20} MB."
        output.show_json({"accepted": False, "reason": reason, "text": "", "saved": [], "reply": None})
        return
    with connect("models", "mail") as client:
        output.show_json(client.send("POST", "mail", raw))


def _show_reminders(client: Client) -> None:
    """Prints the reminders, alerts and late replies sent since the owner last wrote, then polls for new ones."""
    seen: set[str] = set()
    while True:
        with suppress(RecuerdaError):
            messages = client.get("messages")["messages"]
            ids = {message["id"] for message in messages}
            last = max((at for at, each in enumerate(messages) if each["speaker"] == "owner"), default=0)
            for message in messages[0 if seen else last :]:
                is_late_reply = message["id"].endswith("#reply") and message["id"].replace("#reply", "#notice") in ids
                if (message["reminder"] or message["alert"] or is_late_reply) and message["id"] not in seen:
                    output.show_text(f"\n{message['text']}")
            seen |= ids
        time.sleep(3)


COMMANDS = (chat, mail, serve, login, status, doctor, setup)
