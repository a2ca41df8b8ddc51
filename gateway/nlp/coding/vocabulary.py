"""Recognises software terms, and maps them to keys that are the same in English, Spanish, a command and a path."""

import re
from functools import lru_cache

from gateway.nlp import lexicon, locales
from layers.words import STOP_WORDS, fold, stems, words, wordset

# Kinds of work. One of these alone is enough to trigger a rule about it.
ACTIVITIES = locales.synonyms("software.activities")
_NAMES = locales.synonyms("software.terms")
_IMPLIED = {
    "test": wordset("pytest unittest jest vitest mocha rspec conftest"),
    "lint": wordset("ruff eslint flake8 pylint clippy"),
    "migration": wordset("alembic makemigrations"),
    "dependency": wordset("install requirements"),
}
# Competing options: a project uses one from each group.
_RIVALS = """tab space, npm pnpm yarn bun, pip uv poetry conda, pytest unittest, jest vitest mocha, english spanish,
    snake camel kebab"""
_IGNORED = STOP_WORDS | locales.words("software.ignored")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z]{2})")
# Words that always indicate software.
_SOFTWARE = locales.words("software.words")
_PHRASES = re.compile(rf"\b{locales.phrases('software.phrases')}\b")
# These have other meanings too, so two of them are needed.
_AMBIGUOUS = locales.words("software.ambiguous")
_OF_WORK = locales.words("software.work_words")
_LANGUAGES = re.compile(r"\w (?:Rust|Ruby|Swift|React|Angular|Go(?! [a-z]{0,2}\b)|C\+\+|C#)(?!\w)")
_PREFERENCE = re.compile(rf"\b{locales.phrases('software.preference')}\b")
_PERSONAL = re.compile(rf"\b{locales.phrases('software.personal')}\b|[$€£]")
_PEOPLE = lexicon.KIN.keys() | lexicon.ACQUAINTANCES.keys()


def key_of(word: str) -> str:
    """Returns the word's key, or "" for a word that says nothing about the work."""
    return "" if word in _IGNORED or len(word) < 2 else ACTIVITIES.get(word) or _NAMES.get(word) or stems(word)[0]


def keys_in(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(key_of, words(text))))


def situation_in(text: str) -> frozenset[str]:
    """Returns the text's keys, with the parts of names such as MagicMock and the activity that a tool implies."""
    said = {*words(text), *words(_CAMEL_CASE_BOUNDARY.sub(" ", text))}
    return frozenset({*filter(None, map(key_of, said)), *(key for key, tools in _IMPLIED.items() if tools & said)})


def programs_in(command: str) -> frozenset[str]:
    """Returns the programs that a command runs, except general ones such as git or python."""
    found = re.findall(r"(?:^|[;&|])\s*(?:\w+=\S*\s+|sudo\s+)*(?:\S*/)?([\w-]+)(?=\s|$)", command)
    return keys_in(" ".join(found)) - keys_in("git gh python node bash sh docker cd")


def are_rivals(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether the two sets name competing options, such as npm and pnpm."""
    groups = (keys_in(group) for group in _RIVALS.split(","))
    return any(first & group and second & group and not first & second & group for group in groups)


@lru_cache(maxsize=50_000)  # called for every personal fact at the start of each session
def is_a_work_preference(text: str, *, is_a_taste: bool = False) -> bool:
    """Whether the sentence says how the owner likes to work on software. In doubt, the answer is no."""
    said = words(text)
    plain = " ".join(said)
    if _PERSONAL.search(fold(text)) or (_PEOPLE - {"son", "client", "manager", "child", "children"}) & {*said}:
        return False
    # "My gambling" and "with Marta" are the owner's own affairs, whatever else the sentence is about.
    owned = re.findall(r"\b(?:my|our|mis?) (?:(?:favou?rite|preferred|main|own|default|usual) )?(\w+)", plain)
    named = [word for name in re.findall(r"\b(?:with|from|con) ([A-Z][a-z]+)\b", text) for word in words(name)]
    if not {*owned, *named} <= _SOFTWARE | _AMBIGUOUS | _OF_WORK:
        return False
    is_software = (
        _SOFTWARE & {*said} or _PHRASES.search(plain) or _LANGUAGES.search(text) or len(_AMBIGUOUS & {*said}) > 1
    )
    return bool(is_software and (is_a_taste or _PREFERENCE.search(plain)))
