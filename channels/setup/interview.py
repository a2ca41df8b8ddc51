"""Asks the questions about one service, and writes the answers to config.toml."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import click
import tomlkit

from gateway.base.errors import SettingsError, StorageError
from gateway.base.home import Home
from gateway.base.settings import Settings, field_of, from_environment, load_settings, read_config, validated
from layers.files import write_atomically


class ConfigFile:
    """Changes settings in config.toml, and leaves the owner's comments and other lines as they are."""

    def __init__(self, path: Path) -> None:
        self.path = path
        load_settings(path.parent, {})  # report a mistake in the file before asking any questions

    def values(self) -> dict[str, str]:
        table = tomlkit.parse(read_config(self.path)).unwrap()
        return {
            field_of(key): ", ".join(map(str, value if isinstance(value, list) else [value]))
            for key, value in table.items()
        }

    def update(self, values: Mapping[str, str]) -> None:
        document, present = tomlkit.parse(read_config(self.path)), self.values()
        for field, value in values.items():
            if value == present.get(field, ""):
                continue
            for key in [key for key in document if field_of(key) == field] or [field]:
                document[key] = value
                if not value:
                    del document[key]
        try:
            target = self.path.resolve()
            if target.exists():
                target.chmod(0o600)
            write_atomically(target, tomlkit.dumps(document).encode())
        except OSError as error:
            raise StorageError(
                f"{self.path} cannot be written: {error.strerror}. Check its owner and the disk."
            ) from error


class Interview:
    """Collects answers by setting. Until a setting is answered, it has its value from the environment or the file."""

    def __init__(self, config: ConfigFile) -> None:
        self._config = config
        self.answers: dict[str, str] = {}

    def __getitem__(self, field: str) -> str:
        return self._values().get(field, "")

    @property
    def settings(self) -> Settings:
        return validated({**self._values(), "home": self._config.path.parent})

    @property
    def has_members(self) -> bool:
        """Whether anyone has been invited. The owner then needs no phone or mail address of their own."""
        return Home(self.settings.home).household.exists()

    def ask(self, field: str, question: str, default: str = "", *, secret: bool = False, optional: bool = False) -> str:
        """Asks until the answer is valid for the setting."""
        present = self[field] or default
        shown = f" [{'kept hidden' if secret else present}]" if present else " (optional)" if optional else ""
        while True:
            hidden = secret and sys.stdin.isatty()
            answer = click.prompt(f"  {question}{shown}", "", hide_input=hidden, show_default=False).strip() or present
            answer = "" if answer == "-" else str(answer)
            try:
                validated({field: answer, "home": self._config.path.parent})
            except SettingsError as error:
                click.secho(f"  {str(error).partition('. Correct it')[0]}.", fg="red")
                continue
            if answer or optional:
                self.answers[field] = answer
                return answer

    def tell(self, advice: str) -> None:
        click.echo(click.wrap_text(advice, 100, initial_indent="  ", subsequent_indent="  "))

    def check(self, doing: str, probe: Callable[[], str]) -> None:
        click.echo(f"  {doing}...")
        click.secho(f"  ✓ {probe()}", fg="green")

    def _values(self) -> dict[str, str]:
        return self._config.values() | from_environment(os.environ) | self.answers
