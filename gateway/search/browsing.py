"""Lists and filters facts, and shows a fact's history. It searches locally, so keystrokes never reach the cloud."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from gateway.base.results import Browsed, Explanation, FactDetails, Found, Report
from gateway.search.ranking import LEAST_SCORE
from gateway.search.recall import CANDIDATES, Search
from gateway.store.store import Store
from gateway.sync.remotes import Remotes
from layers.contract import LayerError
from layers.fact import Fact
from layers.words import indexed_words, words

CLEARLY_NEAR = 0.3  # a partly typed word is slightly similar to everything


@dataclass(frozen=True)
class Browser:
    """Serves the Facts page and `recuerda why`."""

    store: Store
    search: Search
    remotes: Remotes

    def browse(self, facts: Sequence[Fact], typed: str, space: str | None, tag: str, channel: str) -> Browsed:
        """Lists pinned facts, then the newest. With `typed`, lists word matches, then semantic matches."""
        found = [
            fact
            for fact in reversed(facts)
            if space in (None, fact.space) and tag in ("", *fact.tags) and channel in ("", *_channels(fact))
        ]
        found.sort(key=lambda fact: (fact.pinned, fact.last_said), reverse=True)
        return Browsed(
            self._matching(found, typed, space) if typed else found,
            tags=sorted({tag for fact in facts for tag in fact.tags}),
            spaces=sorted({fact.space for fact in facts}),
            channels=sorted({channel for fact in facts for channel in _channels(fact)}),
        )

    def story(self, told: Explanation) -> FactDetails:
        """Returns a fact's history, its state in each layer and its Markdown file."""
        fact = told.fact
        layers = Report(sqlite="failed", markdown="failed") | self.remotes.holding(fact)
        file = None
        with suppress(LayerError):
            layers["sqlite"] = "ok" if self.store.facts.get([fact.id]) else "queued"
        with suppress(LayerError):
            file = self.store.markdown.file_of(fact.id)
            layers["markdown"] = "ok" if file else "queued" if fact.current else "off"
        history = [*self.store.successors(fact), *self.store.ancestors(fact.id)]
        return FactDetails(fact, history, layers, file, told)

    def _matching(self, facts: Sequence[Fact], typed: str, space: str | None) -> list[Fact]:
        by_id, beginnings = {fact.id: fact for fact in facts}, [f" {word}" for word in words(typed)] or [typed]
        by_words = [
            fact.id
            for fact in facts
            if fact.id == typed or all(each in _searchable(fact.text, fact.tags) for each in beginnings)
        ]
        near: Sequence[Found] = []
        if any(map(str.isalpha, typed)):
            least = CLEARLY_NEAR if by_words else LEAST_SCORE
            near = self.search.recall(typed, space, CANDIDATES, "facts", locally=True, least=least).hits
        return [by_id[key] for key in dict.fromkeys([*by_words, *(hit.id for hit in near)]) if key in by_id]


def _channels(fact: Fact) -> set[str]:
    return {source.channel for source in fact.sources} or {"file"}


def _searchable(text: str, tags: tuple[str, ...]) -> str:
    return f" {' '.join(indexed_words(' '.join([text, *tags])))} {text}"
