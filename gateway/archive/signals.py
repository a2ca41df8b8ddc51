"""The signs that a message answers a question, each as a number for every message, and how much each counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gateway.archive.catalog import Places, Shelf
from gateway.archive.question import Question
from gateway.language.traits import Trait
from layers.contract import Vector

DAY = 86_400
# In a small archive everything may be near, so some unrelated messages are imagined beside them.
_IMAGINED, _USUAL_SPREAD = 20, 0.12
# Grouped as the benchmark reports them. docs/benchmarks.md says how they were set.
WEIGHTS = {
    "words": {"words": 1.0, "phrases": 4.0},
    "meaning": {"meaning": 0.65},
    "neighbours": {"exchange": 1.5, "window": 2.5, "meaning_asked": 0.2, "meaning_earlier": 0.15},
    "conversation": {"sitting": 1.2, "meaning_sitting": 0.5},
    "speaker": {"speaker": 2.5},
    "dates": {"in_period": 4.5, "soon_after": 1.5, "when_asked": 2.0},
    "manner": {"tells_when": 0.4, "ends_asking": -0.7, "names": 0.7, "lateness": -0.3},
    "recency": {"recency": 0.1},
}


@dataclass(frozen=True)
class Evidence:
    shelf: Shelf
    question: Question
    word_places: Sequence[Places]  # the messages that hold each of the question's words
    phrase_places: Sequence[Places]
    name_places: Places  # those that mention a speaker whom it names
    nearness: Vector  # in meaning: 0 for unrelated texts and 1 for the same; NaN where it is not known
    stride: int = 1  # every so many of those are a fair sample; the others are known only if they are promising

    def scores(self) -> Vector:
        signals = self.signals()
        weighted = (weight * signals[name] for group in WEIGHTS.values() for name, weight in group.items())
        return np.asarray(sum(weighted), np.float32)

    def signals(self) -> dict[str, Vector]:
        return self._of_words() | self._of_meaning() | self._of_circumstances() | self._of_manner()

    @cached_property
    def coverage(self) -> Vector:
        """The share of the question's words that each message holds, the rarer ones counting for more."""
        return np.asarray(self._rarity @ (self._held > 0), np.float32)

    @cached_property
    def coverage_of_exchange(self) -> Vector:
        """The same, counting the question that it answers."""
        return np.asarray(
            self._rarity @ np.maximum(self._held, self._from(self._held * self.shelf.has(Trait.ASKS), -1))
        )

    @cached_property
    def coverage_nearby(self) -> Vector:
        """The same, counting the two messages before it and the one after."""
        held = self._held
        return np.asarray(self._rarity @ np.maximum.reduce([held, *(self._from(held, step) for step in (-2, -1, 1))]))

    @cached_property
    def usual_nearness(self) -> float:
        sample = self.nearness[:: self.stride]
        return float(np.nansum(sample) / (np.isfinite(sample).sum() + _IMAGINED))

    @cached_property
    def standing(self) -> Vector:
        """How far each message stands out in meaning, in standard deviations of this query's own scores."""
        lead = self.nearness - np.float32(self.usual_nearness)
        sample = lead[:: self.stride]
        squares = np.nansum(np.square(sample)) + _IMAGINED * _USUAL_SPREAD**2
        return np.asarray(np.nan_to_num(lead / np.sqrt(squares / (np.isfinite(sample).sum() + _IMAGINED))), np.float32)

    @cached_property
    def has_phrases(self) -> Vector:
        return np.asarray(self._marks(self.phrase_places).sum(axis=0) / max(len(self.phrase_places), 1))

    @cached_property
    def is_spoken_by_them(self) -> Vector:
        return np.isin(self.shelf["author"], self.question.authors).astype(np.float32)

    @cached_property
    def is_named(self) -> Vector:
        """It is by a speaker whom the question names, or mentions them where they are not there to speak."""
        spoke = self.is_spoken_by_them
        return np.asarray(np.maximum(spoke, self._marks([self.name_places])[0] * (1 - self._best_in_sitting(spoke))))

    @cached_property
    def is_in_period(self) -> Vector:
        start, end = self.question.period or (0, 0)
        return np.asarray((self.shelf["at"] >= start) & (self.shelf["at"] < end), np.float32)

    def _of_words(self) -> dict[str, Vector]:
        held, rarity = self._held, self._rarity
        shares = {
            "words": rarity @ held,
            "exchange": self.coverage_of_exchange,
            "window": self.coverage_nearby,
            "sitting": rarity @ self._best_in_sitting(held),
        }
        shares = {name: self._in_context(shares["words"], each) for name, each in shares.items()}
        # Half way between the share itself and its share of the best: a weak best match is still weak.
        return {name: each / np.sqrt(max(each.max(), 1e-6)) for name, each in shares.items()} | {
            "phrases": self.has_phrases
        }

    def _of_meaning(self) -> dict[str, Vector]:
        standing = self.standing
        return {
            "meaning": standing,
            "meaning_asked": self._leaning * self._from(standing * self.shelf.has(Trait.ASKS), -1),
            "meaning_earlier": self._leaning * self._from(standing, -2),
            "meaning_sitting": self._in_context(standing, self._best_in_sitting(standing)),
        }

    def _of_circumstances(self) -> dict[str, Vector]:
        at, period = self.shelf["at"], self.question.period
        later = (at - period[1]) / DAY if period else np.full(len(at), -1)
        return {
            "speaker": self.is_named,
            "in_period": self.is_in_period,
            "soon_after": np.exp(-np.abs(later) / 7) * (later >= 0),  # things are told after they happen
            "recency": 1 / (1 + (at.max() - at) / (180 * DAY)),
        }

    def _of_manner(self) -> dict[str, Vector]:
        shelf = self.shelf
        return {
            "tells_when": shelf.has(Trait.TELLS_WHEN),
            "when_asked": shelf.has(Trait.TELLS_WHEN) * self.question.asks_when,
            "ends_asking": shelf.has(Trait.ENDS_ASKING),
            "names": (shelf.has(Trait.NAMES_ONE) + shelf.has(Trait.NAMES_SEVERAL)) / 2,
            "lateness": self._leaning * np.log1p(np.minimum(np.arange(len(shelf)) - shelf.starts[shelf.sitting], 30)),
        }

    @cached_property
    def _held(self) -> Vector:
        """A row for each word. As in BM25, a word says less in a long message."""
        lengths = self.shelf["words"] / max(self.shelf["words"].mean(), 25)
        return np.asarray(self._marks(self.word_places) * (1 / (0.75 + 0.25 * np.clip(lengths, 1, 6))), np.float32)

    @cached_property
    def _rarity(self) -> Vector:
        counts = np.array([len(each) for each in self.word_places])
        rarity = np.log1p((len(self.shelf) + 20 - counts) / (counts + 0.5))
        return np.asarray(rarity / (rarity.sum() or 1), np.float32)

    @cached_property
    def _leaning(self) -> Vector:
        """How much a message leans on those around it. A long one stands alone."""
        return np.clip((120 - self.shelf["words"]) / 50, 0, 1).astype(np.float32)

    def _in_context(self, alone: Vector, with_others: Vector) -> Vector:
        return alone + self._leaning * (with_others - alone)

    def _marks(self, places: Sequence[Places]) -> Vector:
        marks = np.zeros((len(places), len(self.shelf)), np.float32)
        for row, each in zip(marks, places, strict=True):
            row[each] = 1
        return marks

    def _from(self, values: Vector, step: int) -> Vector:
        """What the message `step` places on has, within the sitting."""
        sitting = self.shelf.sitting
        return np.asarray(np.roll(values, -step, axis=-1) * (np.roll(sitting, -step) == sitting))

    def _best_in_sitting(self, values: Vector) -> Vector:
        return np.asarray(np.maximum.reduceat(values, self.shelf.starts, axis=-1)[..., self.shelf.sitting])
