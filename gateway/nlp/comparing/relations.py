"""Gives the probabilities that a later statement is the "same" as an earlier one, "replaces" it or is "distinct".

A logistic regression weighs the reader's opinion, the alignment network's, and how the words and the readings differ.
After a change to `features`, or to a model that it uses, run `python -m training.relations`.
"""

from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np
from safetensors.numpy import load_file

from gateway.base.inputs import LIMITS
from gateway.models.cache import SHIPPED
from gateway.models.labels import TEXT_HEADS
from gateway.models.loaded import LoadedModels
from gateway.models.network import Weights, linear, softmax
from gateway.models.readers import HEADS
from gateway.nlp.comparing import alignment
from gateway.nlp.comparing.roles import roles_swapped
from gateway.nlp.comparing.subjects import name_of, same_subject
from gateway.nlp.lexicon import ADDS, CHANGES, FORMER, ONE_OFF, UNSURE
from gateway.nlp.parsing.parts import mentions
from gateway.nlp.parsing.statement import Difference, Statement, Token, parse
from gateway.nlp.reading import Reading, read
from layers.contract import Vector
from layers.words import wordset

RELATIONS = SHIPPED / "relations.safetensors"
# Attributes of which one subject often has several values at once.
_SEVERAL = wordset("""language client project tool relative pet allergy condition medicine diet likes dislikes hobby
    owns history task trait""")


@lru_cache(maxsize=256)
def chances(earlier: str, later: str, nlp: LoadedModels) -> Mapping[str, float]:
    """With no models, or no words to compare, two statements are distinct."""
    earlier, later = (each[: LIMITS["fact"]].strip() for each in (earlier, later))
    if not (nlp.available and earlier and later):
        return {"same": 0.0, "replaces": 0.0, "distinct": 1.0}
    scores = linear(features(earlier, later, nlp), _weights(), "large" if nlp.entailment else "small")
    return dict(zip(HEADS["pair"], softmax(scores).tolist(), strict=True))


def features(earlier: str, later: str, nlp: LoadedModels) -> Vector:
    old, new, before, after = parse(earlier), parse(later), read(earlier, nlp), read(later, nlp)
    first, second = (alignment.words_of(each, nlp.default_encoder.encoded) for each in (earlier, later))
    aligned = (softmax(alignment.scores(*pair)) for pair in ((first, second), (second, first)))
    opinions = np.concatenate([[*nlp.judge(earlier, later).values()], *aligned]).clip(1e-6, 1 - 1e-6)
    found = [
        *np.log(opinions / (1 - opinions)) / 2,
        *_of_words(old.compared_with(new)),
        2 * first.vector @ second.vector,
        2 * before.shares_attribute(after) ** 0.5,
        same_subject(before.subjects, after.subjects),
        *_of_reading(before, old, new, nlp),
        *_of_reading(after, new, old, nlp),
    ]
    return np.array(found, np.float32)


def _of_words(difference: Difference) -> list[float]:
    old, new, dropped, added = difference
    return [
        len(dropped) == len(added) == 1,
        not any(_is_in(new, each) for each in old.content if each.kind != "number"),
        *(difference.swaps(kind) for kind in ("number", "weekday", "contrast", "person")),
        *(any(each.is_value for each in side) for side in (dropped, added)),
        not dropped,
        not added,
        not dropped and bool(added),
        old.language == new.language,
        old.is_negated == new.is_negated,
        old.kin == new.kin,
        roles_swapped(old, new),
        bool(FORMER.search(old.plain)) != bool(FORMER.search(new.plain)),
        bool(CHANGES.search(old.plain)),
        *(bool(cue.search(new.plain)) for cue in (ADDS, CHANGES, ONE_OFF, UNSURE)),
    ]


def _of_reading(reading: Reading, statement: Statement, other: Statement, nlp: LoadedModels) -> list[float]:
    """A word of its own in the value suggests an update, and one in the subject or the qualifier another fact."""
    marks = nlp.tagger.tag(statement.text).marks["reading"]
    roles = marks[:, 1::2] + marks[:, 2::2]
    rows: dict[bool, list[int]] = {True: [], False: []}
    for token, indexes in zip(statement.tokens, alignment.word_indexes(statement), strict=True):
        if token.kind != "empty":
            rows[_is_in(other, token)] += indexes
    several = sum(chance for name, chance in reading.attributes.items() if name in _SEVERAL)
    return [
        *np.concatenate([roles[each].max(axis=0, initial=0) for each in rows.values()]),
        *(reading.modes.get(name, 0) for name in TEXT_HEADS["mode"]),
        several,
        several * reading.modes.get("plain", 0),
    ]


def _is_in(statement: Statement, token: Token) -> bool:
    """Whether the statement has the word, allowing for a typo or a missing apostrophe: "moms" for "mother"."""
    name = name_of(token.typed)
    return mentions(statement, token) or (token.kind != "number" and bool(name) and name <= name_of(statement.text))


@cache
def _weights() -> Weights:
    return dict(load_file(RELATIONS))
