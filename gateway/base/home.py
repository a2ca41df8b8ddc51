"""The owner's data folder: what lives where, and what a first run puts there."""

import os
import re
import secrets
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from gateway.base.errors import StorageError
from layers.fact import OWNER, digest
from layers.files import write_atomically

MEMBERS, HOUSEHOLD = "members", "household"  # folders in the owner's home that are not the owner's data


def home_path(given: str | Path | None = None, environment: Mapping[str, str] = os.environ) -> Path:
    return Path(given or environment.get("RECUERDA_HOME") or "~/.recuerda").expanduser().absolute()


def backup_folder_name(member_id: str) -> str:
    """The name of a member's folder inside the owner's second backup folder."""
    return f"member-{member_id}"


def own_command() -> list[str]:
    """The command that runs this installation from any directory."""
    program = Path(sys.executable).with_name("recuerda.exe" if sys.platform == "win32" else "recuerda")
    return [os.fspath(program)] if program.exists() else [sys.executable, "-P", "-m", "channels.cli"]


class Home:
    """One person's folder. Each member's is inside the owner's, and has the same layout."""

    def __init__(self, root: Path) -> None:
        self.root = root
        is_a_members = root.parent.name == MEMBERS and (root.parent.parent / HOUSEHOLD).is_dir()
        self.member, self.owners_root = (root.name, root.parent.parent) if is_a_members else (OWNER, root)
        self.household = self.owners_root / HOUSEHOLD
        self.directory_file = root / HOUSEHOLD / "directory.json"  # only the owner's home has one
        self.member_file = root / "member.json"  # says whose a member's backups are
        self.database = root / "memory.db"
        self.recovery_copy = root / "recent.db"
        self.memory = root / "memory"
        self.backups = root / "backups"
        self.forgotten = root / "forgotten.jsonl"
        self.retired = root / "retired.jsonl"
        self.reminders = root / "reminders.json"
        self.links = root / "links.jsonl"
        self.journal = root / "journal.jsonl"
        self.agents = root / "agents.jsonl"
        self.shared_memory = root / "shared" / "MEMORY.md"
        self.spool = root / "spool"
        self.sync = root / "sync"  # locks, and how far each layer and channel has got; no text
        self.erasure_token = self.sync / "erasure-token"

    def create(self) -> None:
        try:
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.sync.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(
                f"{error.filename} cannot be created: {error.strerror}. Set RECUERDA_HOME to a folder you can write to."
            ) from error
        with suppress(OSError):  # on a full or read-only disk, recall must still work
            self.root.chmod(0o700)
            if self.member != OWNER and not self.member_file.exists():
                write_atomically(self.member_file, f'"{self.member}"\n'.encode())
            self._write_agents_file()

    def secret(self, name: str | Path) -> str:
        """A random value that is made once and kept in a file of that name."""
        path = self.root / name
        try:
            if not (path.exists() and path.read_text().strip()):
                write_atomically(path, f"{secrets.token_urlsafe(32)}\n".encode())
            return path.read_text().strip()
        except OSError as error:
            raise StorageError(f"{path} cannot be written: {error.strerror}. Free some space and try again.") from error

    def markdown_files(self) -> list[Path]:
        return self.in_memory("[!.]*.md")

    def is_page(self, path: Path) -> bool:
        """Whether the path has the name and the place of a file that facts are read from."""
        name = path.relative_to(self.memory).as_posix() if path.is_relative_to(self.memory) else ""
        return bool(re.fullmatch(r"(?:spaces/[^/]+/)?(?:MEMORY|private|(?:topics|lists)/[^/]+)\.md", name))

    def damaged_files(self) -> list[Path]:
        database = self.database.resolve() if self.database.is_symlink() else self.database
        found = {*database.parent.glob(f"{database.name}.damaged-*"), *self.in_memory("*.damaged-*")}
        found |= {*self.root.glob("*.damaged-*"), *self.backups.glob("[!.]*.damaged-*")}
        return sorted(path for path in found if not path.name.endswith(("-wal", "-shm")))

    def in_memory(self, pattern: str) -> list[Path]:
        """Matching files in the memory folder. `**` skips links, so the fact folders are also searched directly."""
        folders = [self.memory, *(self.memory / "spaces").glob("*")]
        folders += [each / inner for each in folders for inner in ("topics", "lists")]
        return sorted({*self.memory.rglob(pattern), *(path for folder in folders for path in folder.glob(pattern))})

    def _write_agents_file(self) -> None:
        """Writes AGENTS.md, and updates it when the install or the home moves, unless the owner has edited it."""
        path, note = self.root / "AGENTS.md", self.sync / "AGENTS.md.digest"
        template = files("gateway").joinpath("agents_template.md").read_text(encoding="utf-8")
        text = template.format(
            recuerda=f"RECUERDA_HOME={shlex.quote(os.fspath(self.root))} {shlex.join(own_command())}",
            memory=self.memory,
        )
        present = path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
        if present is None or (present != text and note.exists() and note.read_text() == digest(present)):
            write_atomically(path, text.encode())
            write_atomically(note, digest(text).encode())
