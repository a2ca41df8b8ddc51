"""The `import` command. It runs in its own process, even if a server is running."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from channels.cli import output
from channels.cli.backups import advance, embed, ingest_lock, open_gateway, progress
from channels.cli.options import json_option

if TYPE_CHECKING:
    from channels.imports.sources import ExportFile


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
    as_json: bool,
) -> None:
    """Archive the transcripts, chats, exports, mail and notes in PATHS. Run it again to resume."""
    from channels.imports import Importer
    from gateway.base import inputs

    with open_gateway() as gateway:
        importer = Importer(gateway, inputs.space(space), mine, owner_names=owner, dates=dates, as_notes=as_notes)
        importer.ask_owner = _ask_owner if sys.stdin.isatty() and sys.stderr.isatty() else None
        if mine:
            gateway.models.wait()
        with ingest_lock(gateway), progress("Reading", unit="B", unit_scale=True) as bar:
            importer.on_progress = lambda done, total: advance(bar, done, total)
            report = importer.run(paths)
        output.show(asdict(report) | {"pending": embed(gateway)}, as_json, output.imported)
    sys.exit(bool(report.failures))


def _ask_owner(source: "ExportFile", speakers: Sequence[str]) -> Sequence[str]:
    from gateway.base.inputs import clean

    listed = [f"{number:>3}  {clean(name)}" for number, name in enumerate(speakers, 1)]
    click.echo("\n".join([f"\nWho are you in {clean(str(source.name))}?", *listed, "  0  None of them"]), err=True)
    number = click.prompt("Number", type=click.IntRange(0, len(speakers)), err=True)
    return [speakers[number - 1]] if number else []


COMMANDS = (import_files,)
