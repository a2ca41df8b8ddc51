"""The `chat` and `mail` commands, which send the assistant a message."""

import sys
import time
from contextlib import suppress
from typing import BinaryIO

import click

from channels.cli import output
from channels.cli.options import json_option, space_option
from channels.client import Client, connect
from gateway.base.errors import RecuerdaError
from gateway.base.inputs import MOST_BYTES
from layers.threads import in_background


@click.command()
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
            click.echo("> " if is_live else "", nl=False)
            if not (line := sys.stdin.buffer.readline().decode(errors="replace")):
                return
            try:
                if line.strip():
                    result = client.post("messages", text=line, space=space, channel="cli")
                    output.show(result, as_json, lambda answer: [answer["reply"]])
            except RecuerdaError as error:
                click.echo(f"Error: {error}", err=True)


@click.command()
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


def _show_reminders(client: Client) -> None:
    """Prints the reminders and alerts sent since the owner last wrote, then polls for new ones."""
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


COMMANDS = (chat, mail)
