"""A stamp is a fact's metadata as one short line, for the layers that hold only text.

id:k3f9a2bcde 2026-03-14T09:30:00Z #health #family kind:task from:agent until:2026-04-01T00:00:00Z pinned
"""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

from layers.fact import OWNER, Fact, Origin, iso

PATTERN = r"id:[a-z0-9]{6,32}(?: [\w#:+. -]{0,2000}?)??"
LABEL = re.compile(r"\w+(?:-\w+)*")  # the shape of a tag or a kind
_FLAGS = ("pinned", "private", "held")
_TIMES = {"starts": "starts_at", "until": "expires_at"}
_FIELDS = {"kind": ("kind", "fact"), "from": ("origin", "owner"), "doubts": ("doubts", None)}


def write_stamp(fact: Fact) -> str:
    words = [f"id:{fact.id}", iso(fact.said_at), *(f"#{tag}" for tag in fact.tags)]
    words += [f"{key}:{getattr(fact, name)}" for key, (name, usual) in _FIELDS.items() if getattr(fact, name) != usual]
    words += [f"by:{'-'.join(LABEL.findall(fact.person))}"] if fact.person != OWNER else []
    words += [f"{key}:{iso(moment)}" for key, name in _TIMES.items() if (moment := getattr(fact, name))]
    words += [flag for flag in _FLAGS if getattr(fact, flag)]
    return " ".join(words)


def as_tag(name: str) -> str:
    """Returns a name in the form of a tag: "gift-ideas" for "Gift ideas". Empty if it has no letter or digit."""
    return "-".join(LABEL.findall(unicodedata.normalize("NFC", name).lower()))[:40].strip("-")


def stamp_id(stamp: str) -> str:
    return stamp.partition(" ")[0].removeprefix("id:")


def read_stamp(stamp: str, text: str, space: str) -> Fact:
    """Builds a fact from its stamp. Invalid words are skipped, since people edit stamps by hand."""
    values: dict[str, Any] = {}
    tags = []
    for word in stamp.split()[1:]:
        key, _, value = word.partition(":")
        if word in _FLAGS:
            values[word] = True
        elif word.startswith("#") and LABEL.fullmatch(word[1:]):
            tags.append(word[1:].lower())
        elif key == "by" and LABEL.fullmatch(value):
            values["person"] = value
        elif key in _FIELDS and LABEL.fullmatch(value) and (key != "from" or value in get_args(Origin)):
            values[_FIELDS[key][0]] = value
        else:
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(value if key in _TIMES else word)
                values[_TIMES.get(key, "said_at")] = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return replace(Fact(text, stamp_id(stamp), tags=tuple(dict.fromkeys(tags)), space=space), **values)
