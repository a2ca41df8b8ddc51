"""A word list that is written wrongly fails silently, so its form is checked here."""

import re
import tomllib
from pathlib import Path

import pytest

from gateway.nlp import locales
from layers.words import fold

FOLDER = Path(locales.__file__).parent
SOURCE = "".join(path.read_text(encoding="utf-8") for path in FOLDER.parent.rglob("*.py"))


def test_words_and_synonyms_are_written_as_tokens_are():
    named = set(re.findall(r'locales\.(words|synonyms)\("([\w.]+)"', SOURCE))
    listed = {word for kind, name in named if "typical" not in name for word in getattr(locales, kind)(name)}

    assert {"mum", "madre", "never", "nunca"} <= listed
    assert [word for word in listed if word != fold(word) or not (word.isalnum() or word in "$£€,")] == []


def test_spanish_has_no_entry_that_the_code_does_not_name():
    english, spanish = (tomllib.loads((FOLDER / f"{each}.toml").read_text(encoding="utf-8")) for each in ("en", "es"))
    own = [f"{name}.{key}" for name, section in spanish.items() for key in section if key not in english[name]]

    assert [name for name in own if not re.search(f"['\"]{name}['\"]", SOURCE)] == []


def test_an_entry_that_no_language_has_is_named():
    with pytest.raises(KeyError, match=r"'negatoins' under \[grammar\]"):
        locales.words("grammar.negatoins")
