"""Encrypts the backups that leave the machine, in the age format. The key file is one that `age -d -i` reads."""

import re
from contextlib import suppress
from pathlib import Path

from gateway.base.errors import InvalidInputError, RecuerdaError
from gateway.base.home import Home
from layers.files import write_atomically

SUFFIX = ".age"

_KEY = re.compile(r"AGE-SECRET-KEY-1[A-Z0-9]{58}")
_COMMENT = "# This opens Recuerda's encrypted backups. Keep a copy on another machine, and apart from the backups."


class MissingKeyError(RecuerdaError):
    """The home has no key that opens a backup."""

    code = "missing_key"


class Keys:
    """The first key in the file encrypts. Any others came with backups from another home."""

    def __init__(self, home: Home, offered: str = "") -> None:
        """`offered` is a key or a key file for a restore. The key is stored once it has decrypted a backup."""
        owners = Home(home.owners_root)  # one key opens every member's backups, so that there is one to keep safe
        self.path, self._shown = owners.root / "backup.key", owners.sync / "backup-key-shown"
        self._offered = _offered_keys(offered) if offered else []

    @property
    def needs_showing(self) -> bool:
        return self.path.exists() and not self._shown.exists()

    def current(self) -> str:
        from pyrage import x25519

        if not self.path.exists():
            self._shown.unlink(missing_ok=True)
            self._write([str(x25519.Identity.generate())])
        if not (keys := self._stored()):
            raise MissingKeyError(f"{self.path} holds no key. Put your copy back, or delete it to have a new one made.")
        return keys[0]

    def note_shown(self) -> None:
        self._shown.touch(mode=0o600)

    def encrypt(self, source: Path, target: Path) -> None:
        import pyrage

        recipient = pyrage.x25519.Identity.from_str(self.current()).to_public()
        with source.open("rb") as plain, target.open("wb") as encrypted:
            pyrage.encrypt_io(plain, encrypted, [recipient])

    def decrypt(self, source: Path, target: Path) -> None:
        """Raises ValueError if `source` is damaged. `target` then holds the data before the damage."""
        import pyrage

        stored = self._stored()
        for key in dict.fromkeys([*stored, *self._offered]):
            try:
                with source.open("rb") as encrypted, target.open("wb") as plain:
                    pyrage.decrypt_io(encrypted, plain, [pyrage.x25519.Identity.from_str(key)])
            except (pyrage.DecryptError, OSError) as error:
                if "No matching keys" in str(error):
                    continue
                if getattr(error, "errno", None):
                    raise
                raise ValueError("it is damaged or cut short") from error
            if key not in stored:
                self._write([*stored, key])
            if [key] == self._stored() and key in self._offered:
                self.note_shown()
            return
        raise MissingKeyError(
            f"{source} is encrypted, and {'that key does not open it' if self._offered else 'this home lacks its key'}."
            " Run `recuerda restore FILE --key KEY` with your copy of backup.key from the home that made it."
        )

    def _stored(self) -> list[str]:
        return _keys_in(self.path.read_text(errors="replace")) if self.path.exists() else []

    def _write(self, keys: list[str]) -> None:
        write_atomically(self.path, "\n".join([_COMMENT, *keys, ""]).encode())


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(19) == b"age-encryption.org/"


def _offered_keys(key_or_file: str) -> list[str]:
    text = key_or_file
    with suppress(OSError, RuntimeError), Path(key_or_file).expanduser().open("rb") as file:
        text = file.read(100_000).decode(errors="ignore").replace("\0", "")
    if not (keys := _keys_in(text)):
        raise InvalidInputError(
            "That is no backup key, or it is mistyped. Give the file backup.key from the old home, "
            "or the line in it that starts with AGE-SECRET-KEY-1."
        )
    return keys


def _keys_in(text: str) -> list[str]:
    """Finds valid keys, ignoring case and spaces, which a password manager or retyping may have changed."""
    import pyrage

    keys = []
    for key in _KEY.findall("".join(text.upper().split())):
        with suppress(pyrage.IdentityError):
            keys.append(str(pyrage.x25519.Identity.from_str(key)))
    return keys
