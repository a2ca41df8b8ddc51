"""One score for a hit from any layer: how near it is in meaning, and how much of the query it holds."""

import math
from collections.abc import Sequence

from rapidfuzz.distance import OSA

from gateway.language.attributes import as_state
from gateway.language.statement import parse
from gateway.models.meaning import Meaning
from layers.words import query_words, stem_keys, text_keys, words

LEAST_SCORE = 0.12
_MEANING = 0.6  # its share of the score; words have the rest


def score_texts(
    query: str, texts: Sequence[tuple[str, Sequence[str], float | None]], meaning: Meaning | None
) -> list[float]:
    """Each text comes with its tags and, where a layer knew it, its cosine to the query."""
    wanted = query_words(query)
    held = [_held(wanted, " ".join([text, *{as_state(text[:2000])} - {text}, *tags])) for text, tags, _ in texts]
    # A word that few candidates have says more than one they all share.
    weights = [math.log(1 + (1 + len(texts)) / (1 + sum(each[i] for each in held))) for i in range(len(wanted))]
    scores = []
    for (text, _, cosine), has in zip(texts, held, strict=True):
        coverage = sum(weight for weight, found in zip(weights, has, strict=True) if found) / (sum(weights) or 1)
        score = coverage
        if meaning:
            similarity = meaning.similarity(query, text) if cosine is None else meaning.rescale(cosine)
            score = _MEANING * (max(similarity, 0) if coverage else similarity) + (1 - _MEANING) * coverage
        scores.append(round(max(score, LEAST_SCORE) if any(has) else score, 4))
    return scores


def _held(wanted: Sequence[str], text: str) -> list[bool]:
    keys, own = text_keys(text), set(words(text))
    canonical = {token.key for token in parse(text[:2000]).content}

    def has(word: str) -> bool:
        if stem_keys(word) & keys or any(token.key in canonical for token in parse(word).content):
            return True
        return len(word) > 4 and word.isalpha() and any(OSA.distance(word, other, score_cutoff=1) <= 1 for other in own)

    return [has(word) for word in wanted]
