"""Edits other programs' settings files: adds or removes Recuerda's entries, and leaves the rest unchanged."""

import difflib
import json
import re
import shutil
import tomllib
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import json5
import tomlkit

from gateway.base.errors import InvalidInputError, StorageError
from layers.files import write_atomically

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_TOKEN = re.compile(rf"""({_COMMENT})|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$\\.+-]+|[^\s\ufeff]""", re.DOTALL)

Tokens = Sequence[re.Match[str]]
Table = MutableMapping[str, Any]
Rewrite = Callable[[str], str]


@dataclass(frozen=True)
class Edit:
    """A planned change to one file."""

    path: Path
    before: str
    after: str

    @property
    def diff(self) -> str:
        """The changed lines only, since context lines might hold another server's key."""
        lines = difflib.unified_diff(_lines(self.before), _lines(self.after), n=0, lineterm="")
        return "\n".join(line for line in [*lines][2:] if not line.startswith("@@"))

    def apply(self) -> Path | None:
        """Writes the change. Returns the path of the backup, or None if the file is new."""
        target, backup = self.path.resolve(), None  # it may be a link into a repository of dotfiles
        try:
            if target.exists():
                backup = self.path.with_name(f"{self.path.name}.{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}.bak")
                shutil.copy2(target, backup)
            if self.after or self.path.is_symlink():
                write_atomically(target, self.after.encode(errors="surrogateescape"))
            else:
                target.unlink()
        except OSError as error:
            raise StorageError(
                f"{self.path} cannot be written: {error.strerror}. Correct that, and run this again."
            ) from None
        return backup


def planned(path: Path, rewrite: Rewrite) -> Edit:
    """Reads the file and returns the edit that the rewrite would make."""
    try:
        before = path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""
        return Edit(path, before, rewrite(before))
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidInputError(
            f"{path} cannot be read ({getattr(error, 'strerror', error)}), so nothing was changed. Correct it, "
            "or add Recuerda by hand as docs/agents.md shows."
        ) from None


def in_json(change: Callable[[Table], None]) -> Rewrite:
    """Returns a rewrite of a JSON file, which keeps its indentation and line ends."""

    def rewrite(text: str) -> str:
        before, table = (json.loads(text.lstrip("\ufeff").strip() or "{}") for _ in range(2))
        change(_as_table(table, "the file"))
        indent = re.search(r"^[ \t]+", text, re.MULTILINE)
        written = json.dumps(table, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        written = re.sub("[\ud800-\udc7f\udd00-\udfff]", lambda half: f"\\u{ord(half[0]):x}", written)
        return text if table == before else written.replace("\n", _line_end(text)) if table else ""

    return rewrite


def in_commented_json(keys: Sequence[str], value: object) -> Rewrite:
    """Returns a rewrite that sets one value in JSON5 or JSONC, in place, so that comments and layout stay."""

    def rewrite(text: str) -> str:
        with suppress(json.JSONDecodeError):
            return in_json(partial(place, keys=keys, value=value))(text)
        place(intended := _as_table(_parsed(text), "the file"), keys, value)
        if intended == _parsed(text):
            return text
        written = _remove(text, keys)
        written = _insert(written, keys, value) if value else written
        if _parsed(written) != intended:
            raise ValueError(f"{'.'.join(keys)} is given more than once")
        return written

    return rewrite


def in_toml(change: Callable[[Table], None]) -> Rewrite:
    """Returns a rewrite of a TOML file, which keeps its comments and layout."""

    def rewrite(text: str) -> str:
        change(document := tomlkit.parse(text))
        change(intended := tomllib.loads(text))
        written = tomlkit.dumps(document).rstrip()
        if tomllib.loads(written) != intended:
            raise ValueError("a table added to it would take in the dotted keys' neighbours")
        return text if intended == tomllib.loads(text) else written and written + _line_end(text)

    return rewrite


def with_line(ours: str, *, is_wanted: bool) -> Rewrite:
    """Returns a rewrite that adds one line to a text file, or removes it."""

    def rewrite(text: str) -> str:
        kept = "".join(line for line in text.splitlines(keepends=True) if line.strip() != ours)
        if not is_wanted:
            return kept
        return text if kept != text else text + _line_end(text) * (text[-1:] not in "\n") + ours + _line_end(text)

    return rewrite


def place(table: Table, keys: Sequence[str], value: object) -> None:
    """Sets the value at `keys`. An empty value removes the key, and any tables that this leaves empty."""
    key, *deeper = keys
    if deeper and (value or key in table):
        table.setdefault(key, {})
        inner = _as_table(table[key], key)
        was_filled = bool(inner)
        place(inner, deeper, value)
        if was_filled and not inner:
            del table[key]
    elif value:
        table[key] = value
    else:
        table.pop(key, None)


def _lines(text: str) -> list[str]:
    """The lines to compare. JSON is reformatted and loses trailing commas, so that only real changes differ."""
    with suppress(ValueError):
        text = json.dumps(json.loads(text.lstrip("\ufeff")), indent=2, ensure_ascii=False)
    return [line.removesuffix(",") for line in text.splitlines()]


def _as_table(value: object, name: str) -> Table:
    if not isinstance(value, MutableMapping):
        raise ValueError(f"{name} should hold names and values")
    return value


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _parsed(text: str) -> object:
    return json5.loads(text.lstrip("\ufeff"))


def _tokens(text: str) -> Tokens:
    return [token for token in _TOKEN.finditer(text) if not token[1]]


def _path(tokens: Tokens, keys: Sequence[str]) -> list[tuple[int, int]]:
    """For each of the keys that is there: the index of its own token, and of the `,` or `}` after its value."""
    found, start = list[tuple[int, int]](), 1
    for key in keys:
        depth = 0
        for index in range(start, len(tokens)):
            mark = tokens[index][0]
            if depth == 0 and mark in ",}":
                if tokens[start][0].strip("'\"") == key:
                    break
                if mark == "}":
                    return found
                start = index + 1
            depth += (mark in "{[") - (mark in "}]")
        found.append((start, index))
        start += 3  # past the key, the colon and the brace
    return found


def _insert(text: str, keys: Sequence[str], value: object) -> str:
    path = _path(tokens := _tokens(text), keys)
    brace = path[-1][0] + 2 if path else 0
    for key in reversed(keys[len(path) + 1 :]):
        value = {key: value}
    member = f"\n{json.dumps(keys[len(path)])}: {json.dumps(value, indent=2, ensure_ascii=False)}"
    member = member.replace("\n", _line_end(text) + "  " * (len(path) + 1)) + "," * (tokens[brace + 1][0] != "}")
    return text[: tokens[brace].end()] + member + text[tokens[brace].end() :]


def _remove(text: str, keys: Sequence[str]) -> str:
    """Removes the key, and any enclosing objects that hold nothing else. Comments inside them are kept."""
    if len(path := _path(tokens := _tokens(text), keys)) < len(keys):
        return text
    while len(path) > 1 and tokens[path[-1][0] - 1][0] == "{" and path[-2][1] - path[-1][1] in (1, 2):
        path.pop()
    first, after = path[-1]
    start, end = tokens[first].start(), tokens[after if tokens[after][0] == "," else after - 1].end()
    comments = "".join(each[1] + _line_end(text) for each in _TOKEN.finditer(text, start, end) if each[1])
    before = text[:start]
    follows_a_comment = before[tokens[first - 1].end() :].strip()
    return (before if comments or follows_a_comment else before.rstrip()) + comments + text[end:]
