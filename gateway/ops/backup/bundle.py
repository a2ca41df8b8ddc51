"""Reads and writes one backup: a zip of the database, the Markdown and the tombstones, laid out as in the home."""

import json
import mmap
import re
import shutil
import struct
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from gateway.base import owner_zone
from gateway.base.errors import RecuerdaError
from gateway.base.home import Home
from gateway.base.inputs import ALWAYS_FINE_BYTES, MOST_COMPRESSION, is_unpacked_safely
from gateway.ops.backup.encryption import Keys, is_encrypted
from gateway.store import snapshots
from gateway.store.locks import scratch_in
from gateway.store.records import Records
from layers.fact import iso, now

MANIFEST, VERSION = "manifest.json", 1

_UNREADABLE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError)
_MEMBER = re.compile(rb"PK\x03\x04.{26}", re.DOTALL)
_MEMBER_NAME = re.compile(r"memory\.db|[\w.]+\.(?:jsonl?|key)|memory(?:/[^./\\\0][^/\\\0]*)+\.md")


class BadBackupError(RecuerdaError):
    """A backup cannot be opened."""

    code = "bad_backup"


class DamagedBackupError(BadBackupError):
    """The file itself is damaged, so trying again will not help."""


def write(store: Records, target: Path, lock: AbstractContextManager[None] | None = None, made_at: str = "") -> None:
    """Writes a backup and verifies it. `lock` blocks changes to the Markdown. `target` must be in a scratch folder."""
    home, database = store.home, target.with_name("database")
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as bundle:
        store.copy_to(database)
        # Read after the database, so that the tombstones cover everything that the database no longer holds.
        with lock or nullcontext():
            small = [home.forgotten, home.root / "forgotten.key", home.retired, home.journal]
            small += [home.member_file, home.directory_file]
            for path in filter(Path.is_file, [*small, home.root / owner_zone.FILE_NAME, *home.markdown_files()]):
                bundle.write(path, path.relative_to(home.root))
        bundle.write(database, home.database.name)
        manifest = {"version": VERSION, "made_at": made_at or iso(now()), **snapshots.check(database)}
        bundle.writestr(MANIFEST, json.dumps(manifest))
    database.unlink()
    with ZipFile(target) as bundle:
        if bundle.testzip():
            raise OSError("it does not read back as it was written")


@contextmanager
def opened(path: Path, beside: Path, keys: Keys | None = None) -> Iterator[Records]:
    """Unpacks a backup into a temporary folder, verifies its checksums, pages and counts, and yields its store."""
    with scratch_in(beside) as scratch:
        home = Home(scratch)
        try:
            with _decrypted(path, beside, keys) as plain, ZipFile(plain) as bundle:
                manifest = _manifest(bundle)
                if manifest["version"] > VERSION:
                    raise BadBackupError(f"{path} was made by a newer Recuerda. Upgrade Recuerda to restore it.")
                unpacked = sum(each.file_size for each in bundle.infolist())
                if unpacked > max(MOST_COMPRESSION * path.stat().st_size, ALWAYS_FINE_BYTES):
                    raise BadBackupError(f"{path} is no sound backup: it unpacks to {MOST_COMPRESSION} times its size.")
                if unpacked > shutil.disk_usage(scratch).free:
                    raise BadBackupError(f"{path} does not fit in {beside} once unpacked. Free some space.")
                bundle.extractall(scratch)
            if any(manifest[name] != count for name, count in snapshots.check(home.database).items()):
                raise ValueError("its counts differ from its manifest")
        except (*_UNREADABLE, TypeError, OSError) as error:
            remedy = f"Use another from {beside}" if ".zip" in path.name else "For an export, use `recuerda import`"
            kind = BadBackupError if isinstance(error, OSError) else DamagedBackupError
            raise kind(f"{path} is no sound backup ({error}). {remedy}.") from error
        with closing(Records(home)) as store:
            yield store


@contextmanager
def salvaged(path: Path, beside: Path, keys: Keys) -> Iterator[Records]:
    """Like `opened`, for a damaged backup: yields whatever can still be read of it."""
    with scratch_in(beside) as scratch:
        plain, home = path, Home(scratch / "home")
        if is_encrypted(path):
            with suppress(ValueError):
                keys.decrypt(path, plain := scratch / "backup.zip")
        home.root.mkdir()
        if plain.exists() and plain.stat().st_size:
            _unpack_damaged(plain, home.root)
        home.database.touch()
        with snapshots.salvaged(home.database.rename(scratch / "damaged"), home) as store:
            yield store


@contextmanager
def _decrypted(path: Path, beside: Path, keys: Keys | None) -> Iterator[Path]:
    if keys and is_encrypted(path):
        with scratch_in(beside) as scratch:
            keys.decrypt(path, plain := scratch / "backup.zip")
            yield plain
    else:
        yield path


def manifest_of(path: Path, beside: Path, keys: Keys) -> dict[str, Any]:
    """Returns a backup's manifest, or an empty dict if the file is damaged or is not a backup."""
    with suppress(*_UNREADABLE, TypeError, OSError), _decrypted(path, beside, keys) as plain, ZipFile(plain) as bundle:
        manifest = _manifest(bundle)
        return manifest | {"messages": int(manifest["messages"])}
    return {}


def _unpack_damaged(backup: Path, folder: Path) -> None:
    """Extracts each zip member as far as it is readable, without the central directory that a truncated file lacks."""
    with backup.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for start in [found.end() for found in _MEMBER.finditer(content)]:
            name_size, extra_size = struct.unpack_from("<HH", content, start - 4)
            if _MEMBER_NAME.fullmatch(name := content[start : start + min(name_size, 250)].decode(errors="replace")):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                inflater, offset = zlib.decompressobj(-zlib.MAX_WBITS), start + name_size + extra_size
                with (folder / name).open("wb") as member, suppress(zlib.error):
                    while not inflater.eof and (chunk := content[offset : (offset := offset + 1024)]):
                        member.write(inflater.decompress(chunk))


def _manifest(bundle: ZipFile) -> dict[str, Any]:
    if not all(map(is_unpacked_safely, bundle.infolist())):
        raise ValueError("it is compressed by an unusual method")
    with bundle.open(MANIFEST) as file:
        return dict(json.loads(file.read(10_000)))
