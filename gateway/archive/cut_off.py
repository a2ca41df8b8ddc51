"""Which messages are worth showing. Every query has a nearest message, so the bars are set by its own scores."""

import math

import numpy as np
from numpy.typing import NDArray

from gateway.archive.signals import Evidence

ENOUGH_OF_THE_WORDS = 0.34  # more than one of three
FURTHEST_BEHIND = 7.0
NEARLY_THE_SAME = 0.8


def worth_showing(evidence: Evidence, ranks: NDArray[np.float32], *, is_language: bool) -> NDArray[np.bool_]:
    """`is_language` says whether the embedding model knows the query's words."""
    question = evidence.question
    if question.is_exact:
        return evidence.has_phrases >= 1
    if not question.words:  # "what did Ana say yesterday?"
        asked = [evidence.is_spoken_by_them] * bool(question.authors) + [evidence.is_in_period] * bool(question.period)
        return np.asarray(np.all(asked, axis=0)) if asked else np.zeros(len(ranks), bool)
    if not _anything_matches(evidence, is_language=is_language):
        return np.zeros(len(ranks), bool)
    is_beside_a_match = (evidence.coverage_nearby > 0) & ((evidence.is_named > 0) | (evidence.standing > 0.5))
    bears_on_it = (evidence.coverage_of_exchange > 0) | (evidence.standing > 1.2) | is_beside_a_match
    bears_on_it |= evidence.is_in_period > 0
    return np.asarray(bears_on_it & (ranks >= ranks[bears_on_it].max(initial=-math.inf) - FURTHEST_BEHIND))


def _anything_matches(evidence: Evidence, *, is_language: bool) -> bool:
    # With a speaker or a time, the query is plainly about this archive.
    is_anchored = bool(evidence.question.authors or evidence.is_in_period.any())
    by_words, known = evidence.coverage.max(), evidence.nearness[~np.isnan(evidence.nearness)]
    if evidence.has_phrases.any() or by_words >= ENOUGH_OF_THE_WORDS or (by_words and (is_anchored or not len(known))):
        return True
    # Nonsense lands near "ok" and "haha", which say as little, so a short message must be very near.
    nearness = np.nan_to_num(evidence.nearness)
    counted = (evidence.shelf["words"] > 2) | ((nearness > NEARLY_THE_SAME) & is_language)
    lead = nearness[counted].max(initial=0) - min(evidence.usual_nearness, 0.1)
    by_chance = 0.19 + 0.025 * math.log(len(known) + 20)  # the best of many unrelated messages gets further
    return bool(lead >= (by_chance * (0.6 if is_anchored else 1) if is_language else by_chance + 0.25))
