"""Loads the word lists of each language, from `en.toml` and `es.toml`.

People mix the two languages in one sentence, so each function merges the entries of both files. An entry is named
"section.key", need not be in both files, and is of one of three kinds:

- words, separated by spaces, and written in lower case without accents or apostrophes;
- phrases, which are regular expressions separated by a comma and a space;
- synonyms, a table from a canonical key to the words that mean it.

Patterns of sentence structure stay beside their logic. Stop words are in `layers/words.py`, since layers use them.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = ("en", "es")


def words(name: str, language: str | None = None) -> frozenset[str]:
    """Returns the words of every language, or of one."""
    return frozenset(word for entry in _entries(name, language) for word in entry.split())


def phrases(*names: str) -> str:
    """Returns a regular expression that matches any phrase of these entries."""
    return f"(?:{'|'.join(phrase for name in names for phrase in each_phrase(name))})"


def each_phrase(name: str) -> list[str]:
    return [phrase for entry in _entries(name) for phrase in re.split(r",\s+", entry.strip())]


def synonyms(name: str) -> dict[str, str]:
    """Returns a map from each word to its canonical key. A key maps to itself."""
    return {word: key for entry in _entries(name) for key, group in entry.items() for word in (key, *group.split())}


def _entries(name: str, language: str | None = None) -> list[Any]:
    section, key = name.split(".")
    sections = (_load(each).get(section, {}) for each in LANGUAGES if language in (None, each))
    if not (entries := [each[key] for each in sections if key in each]):
        raise KeyError(f"No file in {Path(__file__).parent} has {key!r} under [{section}].")
    return entries


@cache
def _load(language: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{language}.toml").read_text(encoding="utf-8"))
