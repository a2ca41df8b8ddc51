"""Splits a long message into passages that fit the models' input limit."""

import re
from collections.abc import Callable, Iterator, Sequence

from gateway.base.redaction import FORGOTTEN
from layers.words import stem_keys, text_keys

CHUNKING = 1  # increment it when the splitting changes, so that every archive is embedded again
PASSAGE_TOKENS, EXCERPT_CHARACTERS = 110, 400

_BREAKS = (r"(?<=[.!?…]\s)|(?<=[。！？\n])", r"(?<=[,;:]\s)|(?<=[，、])", r"(?<=\s)", r"(?<=.)")


def passages(text: str, size_of: Callable[[str], int], room: int = PASSAGE_TOKENS) -> list[str]:
    """Splits the text into passages of at most `room`, keeping sentences whole where they fit."""
    packed, used = [""], 0
    for piece, size in _pieces(text, size_of, room):
        if used + size > room:
            packed.append("")
            used = 0
        packed[-1] += piece
        used += size
    return [each.strip() for each in packed if any(map(str.isalnum, each.replace(FORGOTTEN, "")))]


def excerpt(text: str, wanted: Sequence[str], nearest: float = 0) -> str:
    """Returns the part with most of the wanted words, favouring the one at fraction `nearest` of the text."""
    parts = passages(text, len, EXCERPT_CHARACTERS)
    if len(parts) < 2:
        return text[:EXCERPT_CHARACTERS]
    held = [sum(bool(stem_keys(word) & keys) for word in wanted) for keys in map(text_keys, parts)]
    best = max(range(len(parts)), key=lambda place: held[place] + 1.5 * (place == int(nearest * len(parts))))
    return ("… " if best > 0 else "") + parts[best] + (" …" if best < len(parts) - 1 else "")


def _pieces(text: str, size_of: Callable[[str], int], room: int, coarseness: int = 0) -> Iterator[tuple[str, int]]:
    for piece in filter(None, re.split(_BREAKS[coarseness], text)):
        if (size := size_of(piece)) <= room or coarseness == len(_BREAKS) - 1:
            yield piece, size
        else:
            yield from _pieces(piece, size_of, room, coarseness + 1)
