"""Gives facts the tags that decide their sections in MEMORY.md, and keeps the headings in the owner's language."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.models.loader import Models
from gateway.nlp.messages.tags import tags_for
from gateway.nlp.parsing.language import language_of
from gateway.nlp.reading import Reading, read
from gateway.nlp.topics import subjects_of, topics_for
from gateway.nlp.when.fact_dates import without_dates
from gateway.search.readings import Readings
from gateway.store.store import Store
from layers.contract import LayerError, Query
from layers.fact import DEFAULT_SPACE, Fact
from layers.markdown import layout

MOST_RELATED = 30
LANGUAGE_SAMPLE, LEAST_IN_A_LANGUAGE, SHARE_IN_A_LANGUAGE = 40, 5, 0.8

# The tags that a fact gets with no reading, or got from the first release.
_TAGS_BY_WORDS = frozenset(["allergy", "family", "health", "preference", "project", "work"])


@dataclass(frozen=True)
class Filer:
    """Only a new fact is given tags. An older one keeps its own, and its line is moved."""

    store: Store
    models: Models
    readings: Readings

    def tags_for(self, draft: Fact) -> tuple[str, ...]:
        """Returns the tags of a new fact: those that it was given, and then its topics."""
        text = without_dates(draft.text)
        topics = () if draft.is_about_software else tags_for(text, self.models.loaded, self._related(draft))
        return tuple(dict.fromkeys([*draft.tags, *topics]))

    def refile(self, ids: Sequence[str]) -> None:
        """Moves the lines of facts that were stored without a reading to the sections that their readings suggest."""
        with self.store.lock():
            facts = self.store.facts.get(ids)
            with self.store.markdown.pages() as pages:
                shown = {key for page in pages if page.is_auto_loaded for key in page.by_id}
            tagged = (self._with_its_topic(each) for each in facts if each.id in shown and each.kind == "fact")
            self.store.markdown.refile({each.id: layout.section(each) for each in tagged})
            self.readings.save(facts, are_filed=True)
            self.follow_language()

    def follow_language(self) -> None:
        """Translates Recuerda's own headings in the personal MEMORY.md, once nearly all of it is in one language."""
        with suppress(LayerError), self.store.markdown.pages() as pages:
            for page in (page for page in pages if page.is_auto_loaded and page.space == DEFAULT_SPACE):
                sample = page.items[:: len(page.items) // LANGUAGE_SAMPLE + 1]
                counts = Counter(filter(None, (language_of(line.text, "") for line in sample)))
                for language, count in counts.most_common(1):
                    is_usual = count >= max(LEAST_IN_A_LANGUAGE, SHARE_IN_A_LANGUAGE * counts.total())
                    if is_usual and layout.needs_translating(page, language):
                        self.store.markdown.translate(DEFAULT_SPACE, language)
                        return

    def _with_its_topic(self, fact: Fact) -> Fact:
        """Puts the topic before the tags that came from words, unless the owner or a filing has ordered the tags."""
        by_words = [tag for tag in fact.tags if tag in _TAGS_BY_WORDS]
        if by_words != sorted(by_words):
            return fact
        topics = topics_for(without_dates(fact.text), self.models.loaded, self._related(fact))
        return replace(fact, tags=(*(tag for tag in fact.tags if tag not in by_words), *topics[:1], *by_words))

    def _related(self, fact: Fact) -> Iterable[Reading]:
        """Returns the readings of facts that name this one's subject."""
        nlp, text = self.models.loaded, without_dates(fact.text)
        subjects = subjects_of(text, read(text, nlp)) if nlp.available else []
        with suppress(LayerError):
            if subjects:
                query = Query(" ".join(subjects), fact.space, MOST_RELATED)
                return self.readings.of(self.store.facts.search(query)).values()
        return []
