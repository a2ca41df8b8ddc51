"""What the trained heads make of two statements. The guards in `sameness` and `succession` have the last word."""

import numpy as np

from gateway.language.examples import PAIR_LABELS
from gateway.models.meaning import Meaning
from gateway.models.runtime import softmax
from layers.contract import Vector

_PLAINLY_DISTINCT = 0.85


def judge(earlier: str, later: str, meaning: Meaning) -> dict[str, float]:
    """The probability of each label. Reading the pair backwards too is surer, and is spared when it is plain."""
    glance = _chances(meaning.scores("glance", glance_features(earlier, later, meaning)))
    if glance["distinct"] > _PLAINLY_DISTINCT:
        return glance
    return _chances(meaning.scores("pair", pair_features(earlier, later, meaning)))


def glance_features(earlier: str, later: str, meaning: Meaning) -> Vector:
    return meaning.reader.read(earlier, later).states


def pair_features(earlier: str, later: str, meaning: Meaning) -> Vector:
    return np.concatenate([glance_features(earlier, later, meaning), glance_features(later, earlier, meaning)])


def _chances(scores: Vector) -> dict[str, float]:
    return dict(zip(PAIR_LABELS, softmax(scores), strict=True))
