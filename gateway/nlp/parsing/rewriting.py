"""Replaces single words of a text, and leaves the rest exactly as it was typed."""

import re

from layers.words import fold

_TOKEN = re.compile(
    r"""(?P<literal>
        `[^`]{1,500}` | ["“«][^"“”«»]{1,2000}["”»]  # code and quotations
        | (?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,500}['’](?!\w)
        | (?<![\w-])[-/~.$@\#]+\w[\w/.-]* | \w+(?:(?:[-_/@=.\\]|://)\w+)+(?:['’]s)?  # options, paths and addresses
    ) | \w+(?:['’]\w+)* | \S""",
    re.VERBOSE,
)
_CLAUSE_ENDS = frozenset(",.;:!?¿¡(-–—")


class UnsureError(Exception):
    """The text cannot be rewritten with confidence."""


class Rewriting:
    """The words and punctuation of a text. `words[at]` is one of them without case, accents or apostrophes.

    It is "" outside the text, and "_" for a quotation, code or an address, which no rule should match.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._found = [*_TOKEN.finditer(text)]
        self._replaced: dict[int, str] = {}
        self._has_case = not text.isupper()
        self.folded = ["_" if each["literal"] else re.sub("['’]", "", fold(each[0])) or "_" for each in self._found]
        self.places = range(len(self.folded))

    def __getitem__(self, at: int) -> str:
        return self.folded[at] if at in self.places else ""

    def typed(self, at: int) -> str:
        return self._found[at][0] if at in self.places else ""

    def current(self, at: int) -> str:
        return self._replaced.get(at, self.typed(at))

    def is_name(self, at: int) -> bool:
        """Whether the word is capitalised. The first word of a sentence counts too."""
        return self._has_case and self.typed(at)[:1].isupper()

    def is_acronym(self, at: int) -> bool:
        return self._has_case and len(self[at]) > 1 and self.typed(at).isupper()

    def opens_clause(self, at: int) -> bool:
        """Whether the word comes first, or after punctuation."""
        return not at or self[at - 1] in _CLAUSE_ENDS

    def clause_start(self, at: int, openers: frozenset[str] = frozenset()) -> int:
        """Returns the place after the last punctuation or opener before `at`, looking back at most 20 words."""
        places = range(at, max(at - 20, 0), -1)
        return next((each for each in places if self.opens_clause(each) or self[each - 1] in openers), places.stop)

    def replace(self, at: int, text: str) -> None:
        self._replaced[at] = text

    def result(self) -> str:
        parts, end = [], 0
        for at, text in sorted(self._replaced.items()):
            opens_sentence = not at or (self[at - 1] in ".!?¿¡" and self.is_name(at))
            gap = self.text[end : self._found[at].start()]
            parts += [gap if text else gap.rstrip(), text[:1].upper() + text[1:] if opens_sentence else text]
            end = self._found[at].end()
        return "".join([*parts, self.text[end:]])
