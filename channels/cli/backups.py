"""The export, backup, restore and reindex commands. All but reindex run in their own process, even with a server."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from filelock import Timeout

from channels.cli import output
from channels.cli.options import json_option
from channels.client import connect, has_server, settings_with_advice
from gateway.base.errors import InvalidInputError, RecuerdaError

if TYPE_CHECKING:
    from tqdm import tqdm

    from gateway.app.gateway import Gateway

_KEEP_THE_KEY = (
    "Keep a copy of the key off this machine, in a password manager or on paper: without it, nobody can restore "
    "those backups. On a new machine, run `recuerda restore FILE --key KEY`."
)


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, dir_okay=False, allow_dash=True))
@json_option
def export(file: Path | None, as_json: bool) -> None:
    """Write everything, private facts included, as JSON Lines to FILE or to standard output."""
    from gateway.ops.backup.exporting import export_to

    with open_gateway() as gateway:
        gateway.writer.catch_up()
        is_piped = file in (None, Path("-"))
        if file and file.exists() and file.resolve().is_relative_to(gateway.home.root.resolve()):
            raise InvalidInputError(f"{file} is in Recuerda's own folder, and would be overwritten. Give another name.")
        counts = export_to(gateway.store, sys.stdout.buffer if is_piped or file is None else file)
        if not is_piped:
            output.show({"path": str(file), **counts}, as_json, output.exported)


@click.command()
@click.option("--show-key", is_flag=True, help="Only print the key that opens the encrypted backups.")
@json_option
def backup(show_key: bool, as_json: bool) -> None:
    """Make a backup now, check it, and send it where the settings say."""
    with open_gateway(recovers=not show_key) as gateway:
        backups, keys = gateway.backups, gateway.backups.keys
        if show_key:
            output.show({"key": keys.current(), "key_file": str(keys.path)}, as_json, _key_shown)
            keys.note_shown()
            return
        made, key_file = backups.back_up(), str(keys.path) if backups.encrypts else None
        output.show({"path": str(made.path), "sent_to": made.sent_to, "key_file": key_file}, as_json, _backed_up)
        if key_file:
            keys.note_shown()


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, exists=True))
@click.option("--key", default="", help="For an encrypted backup: the old home's backup.key, or the key itself.")
@json_option
def restore(file: Path | None, key: str, as_json: bool) -> None:
    """Put back what the newest sound backup, or FILE, holds and the home lacks. Nothing forgotten returns."""
    with open_gateway(recovers=False) as gateway:
        with ingest_lock(gateway):
            path, added, passed_over = gateway.restorer.restore(file, key)
        counts = {name: added[name] for name in ("facts", "messages", "reminders", "prose")}
        output.show(
            {"path": str(path), **counts, "passed_over": passed_over, "pending": embed(gateway)},
            as_json,
            output.restored,
        )


@click.command()
@json_option
def reindex(as_json: bool) -> None:
    """Take a snapshot, then build every index again from the stored text. Run it again to resume."""
    with connect("models", "jobs") as client, progress("Indexing", unit=" messages") as bar:
        state = begun = client.post("reindex")
        while state["under_way"]:
            if state["problem"]:
                raise RecuerdaError(state["problem"])
            advance(bar, max(begun["pending"] - state["pending"], 0), begun["pending"])
            time.sleep(0.5)
            state = client.get("reindex")
        bar.close()
        output.show(begun | state, as_json, output.reindexed)


def _backed_up(result: dict[str, Any]) -> Iterator[str]:
    yield from output.backed_up(result)
    if result["key_file"]:
        yield f"What was sent is encrypted. Its key is in {result['key_file']}; `recuerda backup --show-key` prints it."
        yield _KEEP_THE_KEY


def _key_shown(result: dict[str, Any]) -> list[str]:
    return [result["key"], f"This key is in {result['key_file']}.", _KEEP_THE_KEY]


@contextmanager
def open_gateway(*, recovers: bool = True) -> Iterator["Gateway"]:
    from gateway.app.gateway import Gateway

    with Gateway(settings_with_advice()) as gateway:
        if recovers:
            gateway.restorer.recover()
        yield gateway


@contextmanager
def ingest_lock(gateway: "Gateway") -> Iterator[None]:
    """Holds the ingest lock, and tells the user if it has to wait for it."""
    with ExitStack() as held:
        try:
            held.enter_context(gateway.ingester.alone(timeout=1))
        except Timeout:
            click.echo("Waiting for another import or scan to finish...", err=True)
            held.enter_context(gateway.ingester.alone())
        yield


def embed(gateway: "Gateway") -> int:
    """Embeds the pending messages unless a server is running. Returns how many are still pending."""
    if not has_server() and (total := gateway.archive.index_state().pending):
        with progress("Indexing", unit=" messages") as bar:
            for pending in gateway.archive.embed():
                advance(bar, total - pending, total)
    return gateway.archive.index_state().pending


def progress(doing: str, **units: Any) -> "tqdm":
    from tqdm import tqdm

    return tqdm(desc=doing, delay=1, mininterval=0.2 if sys.stderr.isatty() else 10, **units)


def advance(bar: "tqdm", done: int, total: int) -> None:
    bar.total = total
    bar.update(done - bar.n)


COMMANDS = (export, backup, restore, reindex)
