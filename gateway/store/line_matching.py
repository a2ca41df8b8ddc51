"""Works out which line of the Markdown is which fact, whatever the owner moved, copied, retyped or cut."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rapidfuzz import fuzz, process

from gateway.nlp.inputs import tidy
from layers.fact import Fact
from layers.markdown import Page
from layers.markdown.lines import Line
from layers.markdown.page import Seen
from layers.stamp import write_stamp

ALIKE = 70  # the similarity, out of 100, at which a line counts as an edit of another


class Place(NamedTuple):
    """A line and the file that it is in."""

    page: Page
    line: Line

    @property
    def text(self) -> str:
        """The line's text, tidied and redacted. A pasted key stays in the file but is not stored elsewhere."""
        return tidy(self.line.text)


@dataclass
class Matching:
    base: dict[str, tuple[Page, Seen]]  # where each fact's line was at the last merge
    matched: dict[str, Place] = field(default_factory=dict)
    new: list[Place] = field(default_factory=list)
    copies: list[Place] = field(default_factory=list)  # the same line twice, as half-way through a move
    torn: list[Place] = field(default_factory=list)  # the half line at the end of a file that was cut short


class LineMatcher:
    def __init__(self, pages: Sequence[Page], known: Mapping[str, Fact]) -> None:
        self._pages, self._known = pages, known
        self._result = Matching({fact_id: (page, seen) for page in pages for fact_id, seen in page.seen.items()})
        self._present = {line.id for page in pages for line in page.items}
        self._without_line: dict[str, list[Fact]] = defaultdict(list)
        for fact in known.values():
            if fact.id not in self._present and fact.retired in (None, "removed", "replaced"):
                self._without_line[fact.text].append(fact)

    def run(self) -> Matching:
        result = self._result
        result.torn = [Place(page, page.lines[-1]) for page in self._pages if self._ends_torn(page)]
        places = [Place(page, line) for page in self._pages for line in page.items]
        places = [place for place in places if place not in result.torn]
        for recognise in (self._recognise_by_text, self._recognise_reworded):
            for place in places:
                if not place.line.id and (stamp := recognise(place)):
                    place.line.stamp = stamp
                    self._present.add(place.line.id)
        claims: dict[str, list[Place]] = defaultdict(list)
        for place in places:
            claims[place.line.id].append(place)
        result.new = claims.pop("", [])
        for fact_id, candidates in claims.items():
            result.matched[fact_id] = self._choose(fact_id, candidates)
        return result

    def _ends_torn(self, page: Page) -> bool:
        last = page.lines[-1] if page.lines and page.stale and not page.revision else None
        if last is None or last.id or last.raw.endswith(("\n", "\r")):
            return False
        is_unclosed = "<!" in last.raw and "-->" not in last.raw
        return is_unclosed or any(Line.of(fact, "").raw.startswith(last.raw) for fact in self._missing_from(page))

    def _recognise_by_text(self, place: Place) -> str | None:
        """Returns the stamp for an id-less line with a known fact's text: it moved, lost its stamp or came back."""
        base = self._result.base
        for fact in self._without_line.get(place.text, ()):
            is_retyped = fact.retired == "replaced" and not place.page.stale
            left_its_file = fact.id in base and base[fact.id][0].unmerged
            if fact.id not in self._present and not is_retyped and (fact.space == place.page.space or left_its_file):
                return base[fact.id][1].stamp if fact.id in base else write_stamp(fact)
        return None

    def _recognise_reworded(self, place: Place) -> str | None:
        """Returns the stamp for a line that was edited before its id had been written to the file."""
        seen = place.page.seen
        unstamped = {
            fact.id: fact.text
            for fact in self._missing_from(place.page)
            if not seen[fact.id].written and seen[fact.id].since <= place.page.revision
        }
        match = process.extractOne(place.text, unstamped, scorer=fuzz.ratio, score_cutoff=ALIKE)
        return seen[match[2]].stamp if match else None

    def _missing_from(self, page: Page) -> list[Fact]:
        return [self._known[key] for key in page.seen if key not in self._present and key in self._known]

    def _choose(self, fact_id: str, candidates: list[Place]) -> Place:
        """Picks the fact's line among several with its id. An edited copy is a new fact; an exact copy is a move."""
        home, seen = self._result.base.get(fact_id, (None, None))

        def rank(place: Place) -> tuple[bool, ...]:
            page, line = place
            is_edited = bool(seen and line.digest != seen.digest)
            in_another_space = home is not None and page.space != home.space
            is_outdated = page.stale and page is not home and not (home and home.is_held)
            return is_edited, in_another_space, page.is_held, is_outdated, page is home

        chosen, *others = sorted(candidates, key=rank)
        for other in others:
            is_copy = other.text == chosen.text and (other.page.space == chosen.page.space or other.page.stale)
            (self._result.copies if is_copy else self._result.new).append(other)
        return chosen
