"""Links that log a browser in."""

import secrets
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from gateway.base.errors import StorageError
from gateway.base.grant import key_of
from gateway.base.home import Home
from layers.fact import OWNER
from layers.files import cause_of, write_atomically

LINK_LIFETIME = timedelta(hours=1)


class LoginLinks:
    """Single-use login links, kept as hashes.

    Each is a file, so that any process can issue or redeem it. With only one server, the owner's stay in memory.
    """

    def __init__(self, home: Home, *, has_one_server: bool = True) -> None:
        self._folder, self._has_one_server = Home(home.owners_root).sync, has_one_server
        self._owners: dict[str, float] = {}  # the expiry time, by key

    def issue(self, member: str, url: str, public_url: str) -> dict[str, str | None]:
        return {"link": self.link(member, url), "public_link": self.link(member, public_url) if public_url else None}

    def link(self, member: str, url: str) -> str:
        """The key is in the URL fragment, so it appears in no access log and a link preview cannot spend it."""
        key, expiry = secrets.token_hex(20), time.time() + LINK_LIFETIME.total_seconds()
        if member == OWNER and self._has_one_server:
            self._owners[key_of(key)] = expiry
        else:
            self._keep(key, f"{member} {expiry}")
        return f"{url.rstrip('/')}/login#key={key}"

    def redeem(self, key: str) -> str:
        """Returns the id of the member whose link it is, or an empty string."""
        if self._owners.pop(key_of(key), 0) > time.time():
            return OWNER
        with suppress(OSError):
            member = _member_in(self._path(key))
            self._path(key).unlink()  # of two who try at once, this fails for one
            return member
        return ""

    def _keep(self, key: str, line: str) -> None:
        try:
            for path in self._folder.glob("link-*"):
                with suppress(FileNotFoundError):
                    if not _member_in(path):
                        path.unlink()
            write_atomically(self._path(key), line.encode())
        except OSError as error:
            raise StorageError(f"No login link could be made: {cause_of(error)}. Check the disk.") from error

    def _path(self, key: str) -> Path:
        return self._folder / f"link-{key_of(key)}"


def _member_in(path: Path) -> str:
    """Returns an empty string if the link has expired or its file is damaged."""
    with suppress(ValueError):
        member, expiry = path.read_text().split()
        return member if float(expiry) > time.time() else ""
    return ""
