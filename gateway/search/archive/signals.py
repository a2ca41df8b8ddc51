"""The signals that rank messages for a question, each an array with one value per message, and the cut-off."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gateway.nlp.messages.tags import Trait
from gateway.search.archive.catalog import Positions, SpaceIndex
from gateway.search.archive.question import Question
from layers.contract import Vector

# In a small archive every message may be similar, so the statistics assume some extra unrelated messages.
_PRIOR_COUNT, _PRIOR_SPREAD = 20, 0.12
# Grouped as the benchmark reports them. docs/benchmarks.md says how they were set.
WEIGHTS = {
    "words": {"words": 1.0, "phrases": 4.0},
    "meaning": {"meaning": 0.65},
    "neighbours": {"exchange": 1.5, "window": 2.5, "meaning_asked": 0.2, "meaning_earlier": 0.15},
    "conversation": {"session": 1.2, "meaning_session": 0.5},
    "speaker": {"speaker": 2.5},
    "dates": {"in_period": 4.5, "soon_after": 1.5, "when_asked": 2.0},
    "manner": {"tells_when": 0.4, "ends_asking": -0.7, "names": 0.7, "lateness": -0.3},
    "recency": {"recency": 0.1},
}
DAY = 86_400
MIN_COVERAGE, FULL_COVERAGE = 0.34, 0.99  # more than one word of three is enough
MAX_RANK_GAP = 7.0
NEARLY_THE_SAME, FEW_WORDS = 0.8, 2


class MessageFeatures:
    """Ranking features of each message that do not depend on the query. They are cached per space."""

    def __init__(self, space_index: SpaceIndex) -> None:
        at, words, session = space_index["at"], space_index["words"], space_index.session
        self.asks, self.ends_asking = space_index.has(Trait.ASKS), space_index.has(Trait.ENDS_ASKING)
        self.tells_when = space_index.has(Trait.TELLS_WHEN)
        self.names = (space_index.has(Trait.NAMES_ONE) + space_index.has(Trait.NAMES_SEVERAL)) / 2
        # How much a message depends on its neighbours for context. A long message stands alone.
        self.context_weight = np.clip((120 - words) / 50, 0, 1).astype(np.float32)
        # As in BM25, a word counts for less in a long message.
        self.word_weight = (1 / (0.75 + 0.25 * np.clip(words / max(words.mean(), 25), 1, 6))).astype(np.float32)
        self.recency = (1 / (1 + (at.max() - at) / (180 * DAY))).astype(np.float32)
        turn = np.minimum(np.arange(len(space_index)) - space_index.starts[session], 30)
        self.lateness = self.context_weight * np.log1p(turn, dtype=np.float32)
        # For each offset, whether the message at that offset is in the same session.
        self.has_neighbour = {step: np.roll(session, -step) == session for step in (-2, -1, 1)}


_cache = WeakKeyDictionary[SpaceIndex, MessageFeatures]()


def features_of(space_index: SpaceIndex) -> MessageFeatures:
    return _cache.get(space_index) or _cache.setdefault(space_index, MessageFeatures(space_index))


@dataclass(frozen=True)
class Signals:
    """Computes the ranking signals for one question over all the messages of a space."""

    space_index: SpaceIndex
    question: Question
    word_positions: Sequence[Positions]  # the messages that contain each of the question's words
    phrase_positions: Sequence[Positions]
    name_positions: Positions  # the messages that mention a speaker whom the question names
    similarity: Vector  # semantic similarity: 0 for unrelated texts, 1 for the same, NaN if unknown
    stride: int = 1  # `similarity[::stride]` is a fair sample; other values are known only for promising messages

    def scores(self) -> Vector:
        signals = self.by_name()
        weighted = (weight * signals[name] for group in WEIGHTS.values() for name, weight in group.items())
        return np.asarray(sum(weighted), np.float32)

    def by_name(self) -> dict[str, Vector]:
        return self._of_words() | self._of_meaning() | self._of_speaker_and_time() | self._of_manner()

    @cached_property
    def coverage(self) -> Vector:
        """The share of the question's words that each message contains, weighted by rarity."""
        return np.asarray(self._rarity @ (self._occurrences > 0), np.float32)

    @cached_property
    def coverage_of_exchange(self) -> Vector:
        """Like `coverage`, including the words of the question that the message replies to."""
        asked = self._shifted(self._occurrences * self._features.asks, -1)
        return np.asarray(self._rarity @ np.maximum(self._occurrences, asked))

    @cached_property
    def coverage_nearby(self) -> Vector:
        """Like `coverage`, including the two messages before and the one after."""
        nearby = [self._shifted(self._occurrences, step) for step in (-2, -1, 1)]
        return np.asarray(self._rarity @ np.maximum.reduce([self._occurrences, *nearby]))

    @cached_property
    def usual_similarity(self) -> float:
        sample = self.similarity[:: self.stride]
        return float(np.nansum(sample) / (np.isfinite(sample).sum() + _PRIOR_COUNT))

    @cached_property
    def z_scores(self) -> Vector:
        """Each message's similarity as a z-score among this query's own scores."""
        lead = self.similarity - np.float32(self.usual_similarity)
        sample = lead[:: self.stride]
        squares = np.nansum(np.square(sample)) + _PRIOR_COUNT * _PRIOR_SPREAD**2
        spread = np.sqrt(squares / (np.isfinite(sample).sum() + _PRIOR_COUNT))
        return np.asarray(np.nan_to_num(lead / spread), np.float32)

    @cached_property
    def has_phrases(self) -> Vector:
        return np.asarray(self._indicators(self.phrase_positions).sum(axis=0) / max(len(self.phrase_positions), 1))

    @cached_property
    def is_spoken_by_them(self) -> Vector:
        return np.isin(self.space_index["author"], self.question.authors).astype(np.float32)

    @cached_property
    def is_named(self) -> Vector:
        """Marks messages by a speaker whom the question names, or that mention them in a session without them."""
        spoke = self.is_spoken_by_them
        if not len(self.name_positions):
            return spoke
        is_mentioned = self._indicators([self.name_positions])[0] * (1 - self._best_in_session(spoke))
        return np.asarray(np.maximum(spoke, is_mentioned))

    @cached_property
    def is_in_period(self) -> Vector:
        start, end = self.question.period or (0, 0)
        return np.asarray((self.space_index["at"] >= start) & (self.space_index["at"] < end), np.float32)

    def _of_words(self) -> dict[str, Vector]:
        occurrences, rarity = self._occurrences, self._rarity
        shares = {
            "words": rarity @ occurrences,
            "exchange": self.coverage_of_exchange,
            "window": self.coverage_nearby,
            "session": (rarity @ np.maximum.reduceat(occurrences, self.space_index.starts, axis=1))[
                self.space_index.session
            ],
        }
        shares = {name: self._in_context(shares["words"], each) for name, each in shares.items()}
        # The geometric mean of the share and its ratio to the best share, so a weak best match stays weak.
        scaled = {name: each / np.sqrt(max(each.max(), 1e-6)) for name, each in shares.items()}
        return scaled | {"phrases": self.has_phrases}

    def _of_meaning(self) -> dict[str, Vector]:
        z_scores = self.z_scores
        return {
            "meaning": z_scores,
            "meaning_asked": self._features.context_weight * self._shifted(z_scores * self._features.asks, -1),
            "meaning_earlier": self._features.context_weight * self._shifted(z_scores, -2),
            "meaning_session": self._in_context(z_scores, self._best_in_session(z_scores)),
        }

    def _of_speaker_and_time(self) -> dict[str, Vector]:
        soon_after = np.zeros(len(self.space_index), np.float32)
        if period := self.question.period:  # people describe events after they happen
            later = (self.space_index["at"] - period[1]) / DAY
            soon_after = np.exp(-np.abs(later) / 7) * (later >= 0)
        return {
            "speaker": self.is_named,
            "in_period": self.is_in_period,
            "soon_after": soon_after,
            "recency": self._features.recency,
        }

    def _of_manner(self) -> dict[str, Vector]:
        features = self._features
        return {
            "tells_when": features.tells_when,
            "when_asked": features.tells_when * self.question.asks_when,
            "ends_asking": features.ends_asking,
            "names": features.names,
            "lateness": features.lateness,
        }

    @cached_property
    def _features(self) -> MessageFeatures:
        return features_of(self.space_index)

    @cached_property
    def _occurrences(self) -> Vector:
        """A matrix of weighted occurrences, with a row per query word and a column per message."""
        return np.asarray(self._indicators(self.word_positions) * self._features.word_weight)

    @cached_property
    def _rarity(self) -> Vector:
        counts = np.array([len(each) for each in self.word_positions])
        rarity = np.log1p((len(self.space_index) + 20 - counts) / (counts + 0.5))
        return np.asarray(rarity / (rarity.sum() or 1), np.float32)

    def _in_context(self, alone: Vector, with_others: Vector) -> Vector:
        return alone + self._features.context_weight * (with_others - alone)

    def _indicators(self, positions: Sequence[Positions]) -> Vector:
        marks = np.zeros((len(positions), len(self.space_index)), np.float32)
        for row, each in zip(marks, positions, strict=True):
            row[each] = 1
        return marks

    def _shifted(self, values: Vector, step: int) -> Vector:
        """Gives each message the value of the message at offset `step`, or 0 if that is in another session."""
        return np.asarray(np.roll(values, -step, axis=-1) * self._features.has_neighbour[step])

    def _best_in_session(self, values: Vector) -> Vector:
        return np.asarray(np.maximum.reduceat(values, self.space_index.starts)[self.space_index.session])


def is_relevant(signals: Signals, ranks: NDArray[np.float32], *, is_language: bool) -> NDArray[np.bool_]:
    """Marks the messages to show. Every query has a nearest message, so the thresholds depend on its own scores.

    `is_language` says whether the embedding model knows the query's words.
    """
    question = signals.question
    if question.is_exact:
        return signals.has_phrases >= 1
    if not question.words:  # "what did Ana say yesterday?"
        asked = [signals.is_spoken_by_them] if question.authors else []
        if question.period:
            asked.append(signals.is_in_period)
        return np.asarray(np.all(asked, axis=0)) if asked else np.zeros(len(ranks), bool)
    # A query that names a known speaker or time is clearly about this archive.
    is_anchored = bool(question.authors or signals.is_in_period.any())
    is_near = _is_near(signals, is_language=is_language, is_anchored=is_anchored)
    if not (is_near.any() or _has_its_words(signals, is_anchored=is_anchored)):
        return np.zeros(len(ranks), bool)
    is_named, z_scores = signals.is_named > 0, signals.z_scores * (signals.space_index["words"] > FEW_WORDS)
    is_beside_a_match = (signals.coverage_nearby > 0) & (is_named | (z_scores > 0.5))
    is_related = (signals.coverage_of_exchange > 0) | is_near | is_beside_a_match | (is_named & (z_scores > 1.2))
    is_related |= signals.is_in_period > 0
    is_close_to_best = ranks >= ranks[is_related].max(initial=-math.inf) - MAX_RANK_GAP
    return np.asarray((is_related & is_close_to_best) | (signals.coverage > FULL_COVERAGE))


def _has_its_words(signals: Signals, *, is_anchored: bool) -> bool:
    any_will_do = is_anchored or np.isnan(signals.similarity).all()
    by_words = signals.coverage.max()
    return bool(signals.has_phrases.any() or by_words >= MIN_COVERAGE or (by_words and any_will_do))


def _is_near(signals: Signals, *, is_language: bool, is_anchored: bool) -> NDArray[np.bool_]:
    """Marks the messages that are more similar to the query than the best unrelated one would be by chance."""
    similarity = np.nan_to_num(signals.similarity)
    compared = np.isfinite(signals.similarity[:: signals.stride]).sum() * signals.stride
    by_chance = 0.19 + 0.025 * math.log(compared + 20)
    bar = by_chance * (0.6 if is_anchored else 1) if is_language else by_chance + 0.25
    # Nonsense queries are similar to "ok" and "haha", so a short message must be very similar to count.
    counts = (signals.space_index["words"] > FEW_WORDS) | ((similarity > NEARLY_THE_SAME) & is_language)
    return np.asarray(counts & (similarity - min(signals.usual_similarity, 0.1) >= bar))
