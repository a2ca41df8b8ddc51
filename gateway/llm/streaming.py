"""Redacts a reply while it streams, since a key may be split across pieces."""

import re
from collections.abc import Callable

from gateway.base.inputs import tidy

# What the next piece could turn into a secret: the word being written, a run of digit groups, a key's first line.
_UNFINISHED = re.compile(r"(?:-----BEGIN[A-Z ]{0,60}|(?<![!-~])(?:[!-~]*\d )*)[!-~]*\Z")
_LOOKBACK_CHARACTERS = 4_000


class RedactedStream:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text, self._written, self._shown = on_text, "", ""

    def add(self, piece: str) -> None:
        self._written += piece
        line = max(self._written.rfind("\n") + 1, len(self._written) - _LOOKBACK_CHARACTERS)
        if unfinished := _UNFINISHED.search(self._written, line):
            self._show(self._written[: unfinished.start()])

    def finish(self) -> None:
        self._show(self._written)

    def _show(self, text: str) -> None:
        safe = tidy(text)
        if len(safe) > len(self._shown) and safe.startswith(self._shown):
            self._on_text(safe[len(self._shown) :])
            self._shown = safe
