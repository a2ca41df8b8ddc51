"""Finds the traces of a fact that is being forgotten: its other versions, and its wordings in messages."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from gateway.base.spaces import is_project
from gateway.facts.forget_matching import may_be_a_translation
from gateway.facts.forget_targets import (
    EARLIER_VERSIONS,
    MESSAGE,
    REMINDER,
)
from gateway.facts.reconciling import id_of_rest
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.models.loader import Models
from gateway.nlp.coding.decisions import ABOUT_CHOOSING
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.comparing.descriptions import reveals_any
from gateway.nlp.comparing.duplicates import is_same
from gateway.nlp.comparing.supersession import supersession
from gateway.nlp.parsing.clauses import sentences, split
from gateway.nlp.parsing.statement import parse
from gateway.nlp.secrets.scrubbing import repeats, without_titles
from gateway.search.archive.search import ArchiveSearch
from gateway.search.recall import Search
from gateway.store.store import Store
from layers.contract import LayerError, Query
from layers.fact import DEFAULT_SPACE, Fact, Source
from layers.words import words

MAX_MESSAGES_READ, MAX_COPIES = 20, 20
ECHO_WORD_SHARE = 0.75  # the share of a fact's words that a sentence must have to count as repeating it
MIN_SIMILARITY, TRANSLATION_THRESHOLD = 0.5, 0.9  # similarity thresholds


@dataclass(frozen=True)
class Traces:
    """Finds what must be erased or reported along with a fact. It erases nothing."""

    store: Store
    search: Search
    archive: ArchiveSearch
    models: Models

    def other_versions(self, fact: Fact) -> list[Fact]:
        """Returns what would reveal the fact: what it replaced, earlier wordings, merged duplicates and copies.

        What a retired fact replaced is left out, because it is also the history of the current fact.
        """
        if fact.kind in (REMINDER, MESSAGE):
            return []
        reasons = EARLIER_VERSIONS if fact.current else ("edited", "duplicate")
        versions = self.store.ancestors(fact.id, reasons) + self.store.recovery_copy.versions_of(fact.id)
        versions += self._undone_replacements(fact) if fact.current else []
        alike = self.search.neighbours(fact.text, fact.space, MAX_COPIES, NO_MODELS) if fact.current else []
        with suppress(LayerError):
            alike += self.store.facts.search_history(Query(fact.text, fact.space, MAX_COPIES))
        # Under the headings "Ana" and "Luis", the same words are two facts.
        nested = [each for each in alike if {*each.tags} <= {*fact.tags} or {*fact.tags} <= {*each.tags}]
        # A partly replaced fact still contains the words of its remainder.
        retired = [each for each in alike if each.retired and _origins(each) & _origins(fact)]
        wholes = [each for each in alike if id_of_rest(each) == fact.id]
        wholes += [each for each in retired if repeats(each.text, [fact.text])]
        return versions + wholes + [each for each in nested if words(each.text) == words(fact.text)]

    def wordings(self, fact: Fact) -> list[Source]:
        """Returns where the owner paraphrased the fact, and where a coding agent repeated it."""
        return [*self._restatements(fact), *self._echoes(fact)]

    def translations(self, fact: Fact) -> list[str]:
        """Returns the owner's clauses that may state the fact in the other language."""
        said = self._similar_clauses(fact, fact.space)
        return [source.wording for text, source in said if may_be_a_translation(text, fact.text, self.models.loaded)]

    def _restatements(self, fact: Fact) -> list[Source]:
        """Finds where the owner paraphrased the fact. A personal fact is searched for in every space."""
        said = self._similar_clauses(fact, None if fact.space == DEFAULT_SPACE else fact.space)
        return [source for text, source in said if _restates(text, without_titles(fact.text), self.models.loaded)]

    def _similar_clauses(self, fact: Fact, space: str | None) -> Iterator[tuple[str, Source]]:
        """Yields the clauses of the owner's messages that are most similar to the fact."""
        with suppress(LayerError):
            found = self.archive.candidates(
                fact.text, space, MAX_MESSAGES_READ, lambda message, _: message.speaker == "owner"
            )
            for each in found:
                for clause in split(each.excerpt.strip("… ")):
                    yield clause.text, Source(each.message.channel, clause.wording, each.message.at, each.message.id)

    def _echoes(self, fact: Fact) -> Iterator[Source]:
        """Yields the sentences in which a coding agent repeated most of the fact's words."""
        if len(wanted := keys_in(fact.text) - ABOUT_CHOOSING - keys_in("dont")) < 2:
            return
        with suppress(LayerError):
            found = self.archive.candidates(
                fact.text,
                None,
                MAX_MESSAGES_READ,
                lambda each, _: each.speaker == "assistant" and is_project(each.space),
            )
            for message in (each.message for each in found if fact.space in (DEFAULT_SPACE, each.message.space)):
                for sentence in sentences(message.text):
                    if len(wanted & keys_in(sentence)) >= ECHO_WORD_SHARE * len(wanted):
                        yield Source(message.channel, sentence, message.at, message.id)

    def _undone_replacements(self, fact: Fact) -> list[Fact]:
        """Returns the facts that had replaced this one until the owner said "undo"."""
        with suppress(LayerError):
            changes = [each.details for each in self.store.archive.mentioning(fact.id)]
            return [
                later
                for saved in (each.saved for each in changes if fact.id in each.replaced)
                for later in self.store.get(saved).values()
                if later.retired == "undone"
                and (len(saved) == 1 or supersession(fact.text, later.text, NO_MODELS) != "no")
            ]
        return []


def _origins(fact: Fact) -> set[str | datetime]:
    """Returns the ids of the messages in which the fact was said, or the times if there is no message."""
    return {source.message_id or source.said_at for source in fact.sources}


def _restates(said: str, fact: str, nlp: LoadedModels) -> bool:
    similarity = nlp.similarity(said, fact)
    if similarity > TRANSLATION_THRESHOLD and parse(said).language != parse(fact).language:
        return reveals_any(said, fact) or nlp.judge(said, fact)["same"] > TRANSLATION_THRESHOLD
    return (similarity > MIN_SIMILARITY or not nlp.available) and is_same(said, fact, nlp)
