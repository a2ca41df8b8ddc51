"""Tells a line of dialogue, "Ana: I'm late", from a field in a note, "Mood: I'm tired"."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from layers.contract import Vector
from layers.words import fold, wordset

SELF_LABELS = locales.words("speakers.self")
ASSISTANT_LABELS = locales.words("speakers.assistant")
LONGEST_LABEL = 120  # characters, with its time

_ROLES = locales.words("speakers.roles").union(SELF_LABELS, ASSISTANT_LABELS, lexicon.KIN, lexicon.ACQUAINTANCES)
_NAMES = locales.words("speakers.typical_names")
_FIELDS = locales.words("speakers.typical_fields")
_PARTICLES = wordset("de del la van von der da di bin al")
_NAME_MARGIN = -0.05  # on a scale from -0.5, a typical field, to 0.5, a typical name

_ADDRESSES = rf"\?|\b{locales.phrases('speakers.addressing')}\b"
_SPEAKS = rf"\b{locales.phrases('speakers.first_person')}\b"

_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun|lun|mar|mi[eé]|jue|vie|s[aá]b|dom)(?:s?day|nesday|rsday|urday|\.)?"
_MONTH = r"(?:de )?(?:jan|ene|feb|mar|a[pb]r|may|ju[nl]|aug|ago|sep|oct|nov|d[ei]c)[a-z]{0,7}\.?"
_DAY = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|[^\W\d]{3,9} \d\d?, \d{4}|today|yesterday|hoy|ayer)"
_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?Z?(?: ?[ap]\.? ?m\b\.?)?"
# Beside a time of day, a date needs no year, and may be only a weekday.
_ANY_DAY = rf"(?:{_WEEKDAY},? )?(?:{_DAY}|\d\d?[-/.]\d\d?\.?|{_MONTH} \d\d?|\d\d? {_MONTH}(?:,? \d{{4}})?)|{_WEEKDAY}"
_TIME = rf"[\[(]?(?:(?:{_ANY_DAY})[ ,T]{{1,3}}(?:at |a las )?{_CLOCK}|{_DAY}|{_CLOCK}(?:, (?:{_ANY_DAY}))?)[\])]?"
_GAP = r"[ \t,;|\"–—-]{1,4}"
_WORD = r"[^\s:<>\[\]()|,?!\"“=/–—-][^\s:<>\[\]()|,?!\"“=/]{0,30}"
_NAME = rf"(?P<name>\+[\d ()-]{{7,20}}\d|(?![\d.]+\s){_WORD}(?: {_WORD}){{0,3}}?)"
_BEFORE = rf"(?:(?P<before>{_TIME}):?{_GAP}(?:from )?)?"
_AFTER = rf"(?: said| dijo| to everyone)?(?:{_GAP}(?P<after>{_TIME})| \([^()]{{1,30}}\))?"
_LAYOUTS = {
    layout: re.compile(_BEFORE + pattern, re.IGNORECASE)
    for layout, pattern in {
        "colon": rf"{_NAME}{_AFTER} ?:(?:\s+|$|(?=[^\W\d]))",
        "brackets": rf"(?!<\w>)(?:<v |<[@+ ]?|\[){_NAME}[>\]]:?(?!\()\s*",
        "alone": rf"{_NAME}{_AFTER}$",
        "dash": rf"{_NAME}{_AFTER}(?:\t| [|–—-] |> |\"?[,;](?=\S))",
    }.items()
}
_DECORATION = re.compile(
    r"^(?:[\s>#*•|-]|\"(?=[^\"]{1,40}\"[,;]\")|\d{1,4}[.)] )+|\*\*|__|[\u200e\u200f\u202a-\u202e\u2066-\u2069]"
)


class Labelled(NamedTuple):
    """A line that starts with a label, which may be a speaker or a field."""

    layout: str
    name: str
    time: str
    text: str  # empty if the words are on the next lines


def labelled(line: str) -> Labelled | None:
    """Parses a line that starts with a label, in any common chat log or transcript layout. None if there is none."""
    line = " ".join(_DECORATION.sub("", line).replace("\u202f", " ").replace("\xa0", " ").strip().split("  "))
    for layout, pattern in _LAYOUTS.items():
        if (found := pattern.match(line)) and re.search(r"[^\W\d]|^\+", found["name"]) and found.end() < LONGEST_LABEL:
            time = found["before"] or found.groupdict().get("after") or ""
            return Labelled(layout, found["name"].strip("*_@"), time, line[found.end() :])
    return None


def is_a_time(line: str) -> bool:
    return bool(re.fullmatch(_TIME, line.strip(), re.IGNORECASE))


def is_speech(text: str) -> bool:
    """Whether the text is in the first person or addresses someone, which is rare in a field's value."""
    return addresses_someone(text) or bool(re.search(_SPEAKS, fold(text[:500])))


def addresses_someone(text: str) -> bool:
    return bool(re.search(_ADDRESSES, fold(text[:500])))


def is_a_known_field(label: str) -> bool:
    return label.title().rstrip(" 0123456789") in _FIELDS or fold(label).partition(" ")[0] in lexicon.WEEKDAYS


def names_a_person(label: str, nlp: LoadedModels) -> bool:
    """Whether the label is a speaker.

    Without a model, any name-like label that is not a known field counts, so doubtful text is not attributed to the
    owner.
    """
    if not (words := re.findall(r"[^\W\d_]+", label)):
        return label.startswith("+")  # a phone number
    may_be_lower_case_name = nlp.available and label.islower() and len(words) == 2
    if " " in label and not (may_be_lower_case_name or all(word[0].isupper() or word in _PARTICLES for word in words)):
        return False
    if fold(words[0]) in _ROLES and (len(words) == 1 or label.istitle()):
        return True
    if is_a_known_field(label):
        return False
    if not nlp.available:
        return True
    names, fields = _typical(_NAMES, nlp), _typical(_FIELDS, nlp)
    offset, axis = _vector(" ".join(words).title(), nlp) - (names + fields) / 2, names - fields
    return bool(offset @ axis / (axis @ axis) > _NAME_MARGIN)


@cache
def _typical(labels: frozenset[str], nlp: LoadedModels) -> Vector:
    return np.asarray(np.mean([_vector(each, nlp) for each in labels], axis=0), np.float32)


def _vector(label: str, nlp: LoadedModels) -> Vector:
    return nlp.encoder.encode(f"{label} and I")  # in this frame, "Rose" and "Mark" are read as names
