"""Finds the few facts that may answer a question, however many are stored."""

from dataclasses import dataclass
from typing import NamedTuple

from gateway.models.loader import Models
from gateway.nlp.answering.wordings import in_plain_words, rewordings
from gateway.nlp.reading import Reading, read
from gateway.search.readings import Readings
from gateway.search.recall import CANDIDATES, Search
from layers.fact import Fact

MOST_BY_ATTRIBUTE, MOST_FOR_A_REWORDING = 12, 5


class Candidates(NamedTuple):
    known: dict[Fact, Reading]  # the best search hit comes first
    is_reachable: bool  # a layer answered


@dataclass(frozen=True)
class CandidateSearch:
    """Searches by words and meaning, by the attribute that is asked for, and by the subject's other names."""

    search: Search
    readings: Readings
    models: Models

    def find(self, question: str, space: str | None, *, locally: bool = False) -> Candidates:
        """Weak hits are kept too: "where did I grow up?" is unlike its answer."""
        recalled = self.search.recall(question, space, CANDIDATES, "facts", locally=locally, least=-1)
        known = self.readings.of(hit.fact for hit in recalled.hits if hit.fact)
        if len(known) == CANDIDATES:
            known |= self._by_attribute(question, space)
        for reworded in rewordings(in_plain_words(question), known):
            hits = self.search.recall(reworded, space, MOST_FOR_A_REWORDING, "facts", locally=True, least=-1).hits
            known |= self.readings.of(hit.fact for hit in hits if hit.fact)
        return Candidates(known, "ok" in recalled.layers.values())

    def _by_attribute(self, question: str, space: str | None) -> dict[Fact, Reading]:
        """Returns the facts likeliest to have the attribute and, among those, the nearest in meaning."""
        nlp = self.models.loaded
        asked = read(question, nlp)
        found = self.readings.current(space, *asked.attributes) if asked.attributes else {}
        cosines = self.search.cosines(question, [*found], nlp)
        ranked = sorted(found, key=lambda fact: -asked.shares_attribute(found[fact]) - cosines.get(fact.id, 0))
        return {fact: found[fact] for fact in ranked[:MOST_BY_ATTRIBUTE]}
