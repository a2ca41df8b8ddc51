"""Finds the messages that answer a query, and nothing when none does."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import islice

import numpy as np

from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN
from gateway.base.results import Found
from gateway.models.loader import Models
from gateway.models.rerankers import Reranker
from gateway.nlp.parsing.clauses import sentences
from gateway.search.archive.catalog import Catalog, Positions, SpaceIndex
from gateway.search.archive.passages import EXCERPT_CHARACTERS, excerpt
from gateway.search.archive.question import Question, read_question, without_framing
from gateway.search.archive.signals import Signals, is_relevant
from gateway.store.embedding_versions import EmbeddingVersion, unpacked
from gateway.store.store import Store
from gateway.sync.remotes import Remotes
from layers.contract import Vector
from layers.fact import Fact
from layers.words import content_words, words

RERANKED, RERANK_WEIGHT = 20, 0.3
MAX_CANDIDATES = 2000
SURE = 0.8  # the confidence at which a match needs no second opinion
SAMPLED = 1000  # with a mirror: how many messages are sampled to estimate a query's typical similarity
BRIEF_REPLY_WORDS = 6  # a reply this short is credited with the words of the question before it

Wanted = Callable[[Message, Sequence[Fact]], bool]  # a filter; also takes the facts that came from the message


@dataclass(frozen=True)
class Candidate:
    """A message that a search found, with its scores."""

    message: Message
    excerpt: str
    rank: float
    coverage: float  # the share of the query's words that it contains; 1 if the query is only a speaker or a time
    similarity: float  # semantic similarity to the query, from 0 to 1
    is_private: bool
    relevance: float | None = None  # the reranker's log-odds

    @property
    def confidence(self) -> float:
        """From 0 to 1, and comparable between queries."""
        return min(max(self.coverage, self.similarity, 0.2), 1)

    @property
    def is_too_short(self) -> bool:
        """Whether it has too few words to judge. Both models rate "ok" as half an answer to anything."""
        return len(content_words(self.excerpt)) < 3

    @property
    def is_on_topic(self) -> bool:
        """Unless the reranker is fairly sure, the similarity or the word coverage must support its score."""
        if self.confidence >= SURE or self.relevance is None:
            return self.confidence > 0.5
        return not self.is_too_short and self.relevance + max(10 * self.similarity + 4 * self.coverage**2, 2) > 0.5


class ArchiveSearch:
    """Ranks the archive's messages by words, meaning, speaker and time."""

    def __init__(self, store: Store, models: Models, remotes: Remotes, zone: tzinfo) -> None:
        self._store, self._models, self._remotes, self._zone = store, models, remotes, zone
        self._catalog = Catalog(store)

    def drop_cache(self) -> None:
        self._catalog = Catalog(self._store)

    def hits(
        self, query: str, space: str | None, limit: int, *, beside: Collection[str] | None, deep: bool
    ) -> list[Found]:
        """Returns the matching messages, best first. `deep` also runs the reranker.

        `beside` holds the ids of the facts shown with them. If it is given, a message is left out when it is the source
        of one of those facts or of a retired fact, or when it only asks a question.
        """

        def adds_something(message: Message, facts: Sequence[Fact]) -> bool:
            is_old = any(each.retired not in (None, "declined") for each in facts)
            return beside is None or not (message.details.only_asks or is_old or any(f.id in beside for f in facts))

        found = self.candidates(query, space, max(limit, RERANKED * deep), adds_something)
        if deep and self._models.reranker(wait=True):
            found = self.rerank(query, found) or self.fallback_candidates(query, space, RERANKED, adds_something)
        found = found[:limit]
        best = max((each.confidence for each in found), default=0)
        return [
            Found.of_message(each.message, each.excerpt, best * 0.6 / (1 + (found[0].rank - each.rank) / 4))
            for each in found
        ]

    def candidates(
        self, query: str, space: str | None, limit: int, is_wanted: Wanted, *, cuts_off: bool = True
    ) -> list[Candidate]:
        """Returns up to `limit` messages that pass `is_wanted`, best first."""
        if not len(space_index := self._catalog.space_index(space)):
            return []
        question = read_question(query, space_index.authors, self._zone)
        signals, vector = self._signals(space_index, space, question)
        ranks, nlp = signals.scores(), self._models.loaded
        is_language = nlp.available and nlp.encoder.knows(re.findall(r"\w+", question.topic))
        is_shown = is_relevant(signals, ranks, is_language=is_language)
        is_brief = space_index["words"] <= BRIEF_REPLY_WORDS
        coverage = np.where(is_brief, signals.coverage_of_exchange, signals.coverage)
        positions = np.flatnonzero(is_shown | (not cuts_off and not question.is_exact and vector is not None))
        positions = positions[np.argsort(-ranks[positions], kind="stable")[:MAX_CANDIDATES]]
        return [
            Candidate(
                message,
                self._excerpt(message, int(space_index["number"][position]), question, vector),
                float(ranks[position]),
                float(coverage[position]) if question.topic else 1,
                float(np.nan_to_num(signals.similarity[position])),
                any(fact.private for fact in facts),
            )
            for position, message, facts in islice(self._wanted(space_index, positions, limit, is_wanted), limit)
        ]

    def rerank(self, query: str, found: Sequence[Candidate]) -> list[Candidate]:
        """Reranks the first candidates against the query. Without a reranker the order is unchanged."""
        if not (found and (reranker := self._models.reranker())):
            return [*found]
        asked = without_framing(query)
        read = [replace(each, relevance=self._relevance(reranker, asked, each)) for each in found[:RERANKED]]
        least = min(each.relevance or 0 for each in read)
        read = [replace(each, rank=each.rank + RERANK_WEIGHT * ((each.relevance or 0) - least)) for each in read]
        return [*sorted(read, key=lambda each: -each.rank), *found[RERANKED:]]

    def fallback_candidates(self, query: str, space: str | None, limit: int, is_wanted: Wanted) -> list[Candidate]:
        """For when nothing was found. The reranker catches matches that vectors miss, mostly across languages."""
        read = self.rerank(query, self.candidates(query, space, limit, is_wanted, cuts_off=False))
        return [each for each in read if each.relevance is not None and each.is_on_topic]

    def speakers_in(self, query: str, space: str | None) -> list[str]:
        return read_question(query, self._catalog.space_index(space).authors, self._zone).names

    def earlier(self, message: Message, count: int) -> list[Message]:
        """Returns the messages before this one in its conversation, without Recuerda's own replies."""
        said = self._store.archive.around(message, count, 0)[0]
        return [each for each in said if each.speaker != "assistant" or each.source_id]

    def _signals(self, space_index: SpaceIndex, space: str | None, question: Question) -> tuple[Signals, Vector | None]:
        def containing(wanted: Sequence[str]) -> Positions:
            positions = space_index.positions_of(self._store.archive.holding(wanted))
            return positions[positions >= 0]

        of_words, of_phrases = [containing([word]) for word in question.words], [*map(containing, question.phrases)]
        of_names = np.concatenate([np.zeros(0, np.int64), *(containing([name]) for name in question.names)])
        nlp, similarity, vector, stride = self._models.get(), np.full(len(space_index), np.nan, np.float32), None, 1
        if nlp.available and question.topic and (version := self._store.embedding_versions.serving(nlp.name)):
            vector = nlp.encoder.encode(question.topic)
            cosines, stride = self._cosines(space_index, space, version, vector, of_words)
            similarity = (cosines - nlp.floor) / (1 - nlp.floor)
        return Signals(space_index, question, of_words, of_phrases, of_names, similarity, stride), vector

    def _cosines(
        self,
        space_index: SpaceIndex,
        space: str | None,
        version: EmbeddingVersion,
        vector: Vector,
        of_words: Sequence[Positions],
    ) -> tuple[Vector, int]:
        """Returns each message's cosine to the query, and the stride of the sample.

        With a mirror, cosines are found only for its shortlist, for messages with a rare query word and for a sample.
        """
        mirror, stride = self._remotes.mirror, len(space_index) // SAMPLED + 1
        nearest = mirror.shortlist(version, vector, space, self._remotes.deadline) if mirror and stride > 1 else []
        if mirror is None or nearest is None:
            return self._catalog.cosines(space_index, version, vector), 1
        positions = np.concatenate(
            [np.arange(0, len(space_index), stride), *(each for each in of_words if len(each) < SAMPLED)]
        )
        found = self._by_passage(version, [*nearest, *space_index["number"][positions].tolist()], vector)
        cosines = np.full(len(space_index), np.nan, np.float32)
        positions = space_index.positions_of(np.array([*found], np.int64))
        cosines[positions[positions >= 0]] = np.array([each.max() for each in found.values()])[positions >= 0]
        return cosines, stride

    def _wanted(
        self, space_index: SpaceIndex, positions: Positions, step: int, is_wanted: Wanted
    ) -> Iterator[tuple[int, Message, list[Fact]]]:
        store, journaled = self._store, self._store.journal.messages()
        for start in range(0, len(positions), step):
            numbers = {
                position: int(space_index["number"][position]) for position in positions[start : start + step].tolist()
            }
            messages = store.archive.numbered([*numbers.values()])
            facts = store.facts.said_in([message.id for message in messages.values()])
            for position, number in numbers.items():
                # A message scrubbed while the database was locked is still indexed by its old words.
                if (message := messages.get(number)) and journaled.get(message.id, message).text == message.text:
                    own = [fact for fact in facts if any(each.message_id == message.id for each in fact.sources)]
                    has_words = words(f"{message.subject} {message.text[:200]}".replace(FORGOTTEN, ""))
                    if has_words and is_wanted(message, own):
                        yield position, message, own

    def _excerpt(self, message: Message, number: int, question: Question, vector: Vector | None) -> str:
        if len(message.text) <= EXCERPT_CHARACTERS:
            return message.text
        version = self._store.embedding_versions.serving(self._models.name)
        cosines = self._by_passage(version, [number], vector).get(number) if version and vector is not None else None
        nearest = 0 if cosines is None else (float(cosines.argmax()) + 0.5) / len(cosines)
        return excerpt(message.text, question.words, nearest)

    def _by_passage(self, version: EmbeddingVersion, numbers: Sequence[int], vector: Vector) -> dict[int, Vector]:
        blobs = self._store.embedding_versions.vectors_of(version, numbers)
        return {number: unpacked(blob, len(vector)) @ vector for number, blob in blobs.items()}

    def _relevance(self, reranker: Reranker, query: str, candidate: Candidate) -> float:
        """Scores a message together with its author's name, its subject and the question that it replies to."""
        message = candidate.message
        earlier = [each.text[-300:] for each in self.earlier(message, 1)]
        asked = [sentence for text in earlier for sentence in sentences(text) if sentence.endswith("?")][-1:]
        said = f"{author}: {candidate.excerpt}" if (author := message.details.author) else candidate.excerpt
        return reranker.relevance(query, " ".join([*asked, message.subject, said]))
