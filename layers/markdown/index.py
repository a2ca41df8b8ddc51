"""The search index of one Markdown file. It stays in memory for every member, so it is kept small."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain

from layers.markdown.lines import Line


class LineIndex:
    """Finds lines by their terms. It holds what a hit needs, and no reference to the lines themselves."""

    def __init__(self, lines: Sequence[Line]) -> None:
        by_key = defaultdict(list)
        for number, line in enumerate(lines):
            for key in line.keys:
                by_key[key].append(number)
        self._keys = sorted(by_key)
        self._starts = array("I", accumulate((len(by_key[key]) for key in self._keys), initial=0))
        self._numbers = array("I", chain.from_iterable(map(by_key.__getitem__, self._keys)))
        self._contents = [f"{line.stamp}\n{line.text}" for line in lines]
        self.lengths = array("I", [len(line.raw) for line in lines])

    def __len__(self) -> int:
        return len(self.lengths)

    def with_key(self, key: str) -> Sequence[int]:
        """Returns the numbers of the lines that have the term."""
        at = bisect_left(self._keys, key)
        return self._numbers[self._starts[at] : self._starts[at + 1]] if self._keys[at : at + 1] == [key] else ()

    def line(self, number: int) -> Line:
        """Returns a line with only its text and its stamp."""
        stamp, _, text = self._contents[number].partition("\n")
        return Line("", text=text, stamp=stamp)
