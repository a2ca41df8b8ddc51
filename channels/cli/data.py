"""Commands that import, export, back up, restore and reindex. All but reindex run in their own process."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import click

from channels.cli import output
from channels.cli.output import json_option, show
from channels.client import connect, has_server, joined_gateway, settings_with_advice
from gateway.base import inputs
from gateway.base.errors import RecuerdaError, StorageError

if TYPE_CHECKING:
    from tqdm import tqdm

    from gateway.app.gateway import Gateway
    from gateway.base.importing import ImportFile


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--space", help="Put it in this space.")
@click.option("--mine", is_flag=True, help="Also look for facts in your own messages. They wait for your review.")
@click.option("--owner", multiple=True, metavar="NAME", help='Your name in a chat, or "none". It can be repeated.')
@click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 03/04 in a WhatsApp chat.")
@click.option("--as-notes", is_flag=True, help="Text that looks like a transcript is all your own.")
@json_option
def import_files(
    paths: tuple[Path, ...],
    space: str | None,
    mine: bool,
    owner: tuple[str, ...],
    dates: Literal["day-first", "month-first"] | None,
    as_notes: bool,
) -> None:
    """Archive the transcripts, chats, exports, mail and notes in PATHS, and put calendars on the agenda."""
    from channels.imports import Importer

    space = inputs.space(space)
    with _open_gateway() as gateway:
        ask = _ask_owner if sys.stdin.isatty() and sys.stderr.isatty() else None
        options: dict[str, Any] = {"owner_names": owner, "ask_owner": ask, "dates": dates, "as_notes": as_notes}
        if mine:
            gateway.wait_for_models()
        with _ingest_lock(gateway), _progress("Reading", unit="B", unit_scale=True) as bar:
            importer = Importer(gateway, on_progress=partial(_advance, bar), space=space, mines=mine, **options)
            report = importer.run(paths)
        show(asdict(report) | {"pending": _embed(gateway)}, output.imported)
    sys.exit(bool(report.failures))


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, dir_okay=False, allow_dash=True))
@json_option
def export(file: Path | None) -> None:
    """Write everything, private facts included, as JSON Lines to FILE or to standard output."""
    target = sys.stdout.buffer if file is None or file == Path("-") else file
    if joined_gateway():
        counts = _download_export(target)
    else:
        with _open_gateway() as gateway:
            counts = gateway.backups.export(target)
    if target is file:
        show({"path": str(file), **counts}, output.exported)


@click.command()
@click.option("--show-key", is_flag=True, help="Only print the key that opens the encrypted backups.")
@json_option
def backup(show_key: bool) -> None:
    """Make a backup now, check it, and send it where the settings say."""
    from gateway.app.member_backups import back_up_members

    with _open_gateway(recovers=not show_key) as gateway:
        backups, keys = gateway.backups, gateway.backups.keys
        if show_key:
            show({"key": keys.current(), "key_file": str(keys.path)}, output.backup_key)
            keys.note_shown()
            return
        made, key_file = backups.back_up(), str(keys.path) if backups.encrypts else None
        members = back_up_members(gateway)
        show(
            {"path": str(made.path), "sent_to": made.sent_to, "key_file": key_file, "members": members},
            output.backed_up,
        )
        if key_file:
            keys.note_shown()


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, exists=True))
@click.option("--key", default="", help="For an encrypted backup: the old home's backup.key, or the key itself.")
@json_option
def restore(file: Path | None, key: str) -> None:
    """Put back what the newest sound backup, or FILE, holds and the home lacks. Nothing forgotten returns."""
    from gateway.app.member_backups import restore_members

    with _open_gateway(recovers=False) as gateway:
        with _ingest_lock(gateway):
            path, added, passed_over = gateway.backups.restore(file, key)
        counts = {name: added[name] for name in ("facts", "messages", "reminders", "prose")}
        members = restore_members(gateway, file and (file if file.is_dir() else file.parent))
        more = {"passed_over": passed_over, "members": members, "pending": _embed(gateway)}
        show({"path": str(path), **counts, **more}, output.restored)


@click.command()
@json_option
def reindex() -> None:
    """Take a snapshot, then build every index again from the stored text. Run it again to resume."""
    with connect("models", "jobs") as client, _progress("Indexing", unit=" messages") as bar:
        state = begun = client.post("reindex")
        while state["under_way"]:
            if state["problem"]:
                raise RecuerdaError(state["problem"])
            _advance(bar, max(begun["pending"] - state["pending"], 0), begun["pending"])
            time.sleep(0.5)
            state = client.get("reindex")
        bar.close()
        show(begun | state, output.reindexed)


def _download_export(target: Path | IO[bytes]) -> dict[str, int]:
    """Writes the export from the gateway that this home has joined, unless it is incomplete. Returns its counts."""
    from layers.files import writing_to

    with connect() as client:
        client.get("me")  # so that a refused token is reported as such
        content = client.transport("GET", "/api/export", None)
    try:
        counts = Counter(json.loads(line).get("type") for line in BytesIO(content))
        if not counts["end"]:
            raise ValueError
        with writing_to(target) as stream:
            stream.write(content)
    except ValueError:
        raise RecuerdaError("The gateway sent no complete export. Look at `recuerda status`, and try again.") from None
    except OSError as error:
        raise StorageError(f"The export was not written: {error.strerror}. Check the path and the disk.") from error
    return {f"{name}s": counts[name] for name in ("fact", "message", "reminder")}


def _ask_owner(source: "ImportFile", speakers: Sequence[str]) -> Sequence[str]:
    listed = [f"{number:>3}  {inputs.clean(name)}" for number, name in enumerate(speakers, 1)]
    click.echo(
        "\n".join([f"\nWho are you in {inputs.clean(str(source.name))}?", *listed, "  0  None of them"]), err=True
    )
    number = click.prompt("Number", type=click.IntRange(0, len(speakers)), err=True)
    return [speakers[number - 1]] if number else []


@contextmanager
def _open_gateway(*, recovers: bool = True) -> Iterator["Gateway"]:
    from gateway.app.gateway import Gateway

    with Gateway(settings_with_advice()) as gateway:
        if recovers:
            gateway.backups.recover()
        yield gateway


@contextmanager
def _ingest_lock(gateway: "Gateway") -> Iterator[None]:
    """Holds the ingest lock, and tells the user if it has to wait for it."""
    with ExitStack() as held:
        try:
            held.enter_context(gateway.imports.lock(timeout=1))
        except TimeoutError:
            click.echo("Waiting for another import or scan to finish...", err=True)
            held.enter_context(gateway.imports.lock())
        yield


def _embed(gateway: "Gateway") -> int:
    """Embeds the pending messages unless a server is running. Returns how many are still pending."""
    if not has_server() and (total := gateway.archive.index_state().pending):
        with _progress("Indexing", unit=" messages") as bar:
            for pending in gateway.archive.embed():
                _advance(bar, total - pending, total)
    return gateway.archive.index_state().pending


def _progress(doing: str, **units: Any) -> "tqdm":
    from tqdm import tqdm

    return tqdm(desc=doing, delay=1, mininterval=0.2 if sys.stderr.isatty() else 10, **units)


def _advance(bar: "tqdm", done: int, total: int) -> None:
    bar.total = total
    bar.update(done - bar.n)


COMMANDS = (import_files, export, backup, restore, reindex)
