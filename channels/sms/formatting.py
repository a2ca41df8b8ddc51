"""Formats a reply as text messages. One character outside GSM-7 cuts a billed segment from 153 characters to 67."""

import re
import unicodedata
from collections.abc import Iterator

from gateway.base.phones import WHATSAPP

MOST_PARTS = 6
# Many carriers drop a message of over ten segments. Twilio's own limit is 1,600 UTF-16 units.
_ROOM_IN_GSM, _ROOM_IN_UCS2, _ROOM_ON_WHATSAPP = 1530, 670, 1600

_GSM_DOUBLE = frozenset("^{}[]~\\|€")
_GSM = (
    frozenset(map(chr, range(32, 127))) - {"`"} | _GSM_DOUBLE | frozenset("\n£¥èéùìòÇØøÅåΔΦΓΛΩΠΨΣΘΞÆæßÉ¤¡ÄÖÑÜ§¿äöñüà")
)
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("‘’‚‛′´`", "'")
    | dict.fromkeys("“”„″«»", '"')
    | dict.fromkeys("‐‑‒–—―−•·", "-")
    | dict.fromkeys("\t\xa0\u2002\u2003\u2007\u2009\u200a\u202f", " ")
    | {"…": "...", "×": "x", "→": "->", "\xad": ""}
)
_BREAKS = (r"(?<=[.!?;。][\s])(?!\s)|(?<=[.!?][\"”)]\s)|(?<=\n)", r"(?<=[,:]\s)", r"(?<=\s)", r"(?<=.)")
_LABEL_ROOM = len("(1/9) [...] ") + 2


def parts(text: str, to: str) -> list[str]:
    """Splits a reply into message bodies. Several parts are numbered, since they may arrive in any order."""
    if not to.startswith(WHATSAPP) and set(plain := _without_decoration(text.translate(_LOOK_ALIKES))) <= _GSM:
        text = plain or text
    room = _ROOM_ON_WHATSAPP if to.startswith(WHATSAPP) else _ROOM_IN_GSM if set(text) <= _GSM else _ROOM_IN_UCS2
    if _size(text) <= room:
        return [text]
    bodies, room = [""], room - _LABEL_ROOM
    for piece in _pieces(text, room):
        if _size(bodies[-1] + piece) > room:
            bodies.append("")
        bodies[-1] += piece
    if len(bodies) > MOST_PARTS:  # keep the last part, which may hold a question or a code
        bodies = [*bodies[: MOST_PARTS - 1], f"[...] {bodies[-1]}"]
    return [f"({number}/{len(bodies)}) {body.strip()}" for number, body in enumerate(bodies, 1)]


def _without_decoration(text: str) -> str:
    """Removes emoji, except inside quotes, where a reply repeats the owner's own words."""

    def undecorated(found: re.Match[str]) -> str:
        symbols = found[0].strip(" \ufe0f\u200d")
        return "" if all(each > "\u2300" and unicodedata.category(each)[0] in "SMC" for each in symbols) else found[0]

    return re.sub(r'"[^"]*"| ?[^\x00-\u2000]+', undecorated, text).strip()


def _pieces(text: str, room: int, coarseness: int = 0) -> Iterator[str]:
    """Splits text into sentences, and any that is too long into clauses, then words, then characters."""
    for piece in re.split(_BREAKS[coarseness], text):
        yield from [piece] if _size(piece) <= room else _pieces(piece, room, coarseness + 1)


def _size(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2 + sum(each in _GSM_DOUBLE for each in text)
