"""One backup: a zip of the database, the Markdown and the ledgers, laid out as in the home."""

import json
import shutil
import sqlite3
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from gateway.errors import RecuerdaError
from gateway.home import Home
from gateway.inputs import ALWAYS_FINE_BYTES, MOST_COMPRESSION, is_unpacked_safely
from gateway.state.record import Record
from gateway.sync.keeper import Keeper
from layers.fact import iso, now

MANIFEST, VERSION = "manifest.json", 1
SCRATCH = ".scratch-"

_UNREADABLE = (BadZipFile, zlib.error, sqlite3.Error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError)


class BadBackupError(RecuerdaError):
    code = "bad_backup"


def write(home: Home, record: Record, keeper: Keeper, target: Path) -> None:
    with (
        scratch_in(target.parent) as scratch,
        ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as bundle,
    ):
        record.database.copy_to(database := scratch / home.database.name)
        # Read after the database, so that they know of everything that it no longer holds.
        with keeper.exclusive():
            small = [home.forgotten, home.root / "forgotten.key", home.retired, home.journal]
            for path in filter(Path.is_file, [*small, *sorted(home.memory.glob("**/[!.]*.md"))]):
                bundle.write(path, path.relative_to(home.root))
        bundle.write(database, database.name)
        bundle.writestr(MANIFEST, json.dumps({"version": VERSION, "made_at": iso(now()), **_counts(database)}))


@contextmanager
def opened(path: Path, beside: Path) -> Iterator[Record]:
    """Unpacked in a folder that is gone afterwards, once every checksum, page and count has been checked."""
    with scratch_in(beside) as scratch:
        home = Home(scratch)
        try:
            with ZipFile(path) as bundle:
                manifest = _manifest(bundle)
                if manifest["version"] > VERSION:
                    raise BadBackupError(f"{path} was made by a newer Recuerda. Upgrade Recuerda to restore it.")
                unpacked = sum(each.file_size for each in bundle.infolist())
                if unpacked > max(MOST_COMPRESSION * path.stat().st_size, ALWAYS_FINE_BYTES):
                    raise ValueError(f"it unpacks to over {MOST_COMPRESSION} times its size")
                if unpacked > shutil.disk_usage(scratch).free:
                    raise BadBackupError(f"{path} does not fit in {beside} once unpacked. Free some space.")
                bundle.extractall(scratch)
            if any(manifest[name] != count for name, count in _counts(home.database).items()):
                raise ValueError("its counts differ from its manifest")
        except (*_UNREADABLE, TypeError, OSError) as error:
            remedy = "For an export, use `recuerda import`" if path.suffix != ".zip" else f"Use another from {beside}"
            raise BadBackupError(f"{path} is no sound backup ({error}). {remedy}.") from error
        record = Record(home, remotes=())
        with closing(record.database):
            yield record


def messages_in(path: Path) -> int:
    with suppress(*_UNREADABLE, OSError), ZipFile(path) as bundle:
        return int(_manifest(bundle)["messages"])
    return 0


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Not in /tmp, which may be small, and is outside the home's protection."""
    folder.mkdir(mode=0o700, exist_ok=True)
    for leftover in folder.glob(f"{SCRATCH}*"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > 6 * 3600:  # from a crash
                shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=folder) as name:
        yield Path(name)


def _manifest(bundle: ZipFile) -> dict[str, Any]:
    if not all(map(is_unpacked_safely, bundle.infolist())):
        raise ValueError("it is compressed by an unusual method")
    with bundle.open(MANIFEST) as file:
        return dict(json.loads(file.read(10_000)))


def _counts(database: Path) -> dict[str, int]:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True)) as connection:
        if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("its database failed the integrity check")
        return {
            name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in ("facts", "messages")
        }
