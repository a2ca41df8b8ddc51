"""Scores a hit from any layer by its semantic similarity and the share of the query's words that it contains."""

import math
from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

from gateway.models.loaded import LoadedModels
from gateway.nlp.comparing.attributes import as_state
from gateway.nlp.parsing.statement import content_keys
from layers.caches import cached_by_text
from layers.words import query_words, stem_keys, text_keys, words

LEAST_SCORE = 0.12
_SIMILARITY_WEIGHT = 0.6  # the weight of semantic similarity; word coverage has the rest


def score_texts(query: str, texts: Sequence[tuple[str, Sequence[str], float | None]], nlp: LoadedModels) -> list[float]:
    """Each text comes with its tags and, where a layer knew it, its cosine to the query."""
    wanted = [(word, stem_keys(word) | content_keys(word)) for word in query_words(query)]
    present = [_words_present(wanted, text, (*tags,)) for text, tags, _ in texts]
    # A word that few candidates contain counts for more than one they all share.
    weights = [math.log(1 + (1 + len(texts)) / (1 + sum(each[i] for each in present))) for i in range(len(wanted))]
    is_gibberish = nlp.available and bool(wanted) and all(_is_gibberish(word, nlp) for word, _ in wanted)
    scores = []
    for (text, _, cosine), has in zip(texts, present, strict=True):
        coverage = sum(weight for weight, found in zip(weights, has, strict=True) if found) / (sum(weights) or 1)
        score = coverage
        if nlp.available and (coverage or not is_gibberish):
            similarity = nlp.similarity(query, text) if cosine is None else nlp.rescale(cosine)
            similarity = max(similarity, 0) if coverage else similarity
            score = _SIMILARITY_WEIGHT * similarity + (1 - _SIMILARITY_WEIGHT) * coverage
        scores.append(round(max(score, LEAST_SCORE) if any(has) else score, 4))
    return scores


def _is_gibberish(word: str, nlp: LoadedModels) -> bool:
    """Whether the word is one letter repeated, or many tiny tokens. Its vector is then close to those of rare words."""
    tokens = nlp.encoder.count_tokens(word)
    return word.isascii() and word.isalpha() and (len({*word}) == 1 or (tokens > 2 and len(word) <= 2 * tokens))


def _words_present(wanted: Sequence[tuple[str, frozenset[str]]], text: str, tags: tuple[str, ...]) -> list[bool]:
    """Returns whether the text contains each wanted word. A word of five letters or more may have one typo."""
    keys, own = _keys_and_words(text, tags)

    def is_mistyped(word: str) -> bool:
        is_long = len(word) > 4 and word.isalpha()
        return is_long and bool(process.extractOne(word, own, scorer=OSA.distance, score_cutoff=1))

    return [not keys.isdisjoint(its_keys) or is_mistyped(word) for word, its_keys in wanted]


@cached_by_text(8192, may_fill=True)
def _keys_and_words(text: str, tags: tuple[str, ...]) -> tuple[frozenset[str], tuple[str, ...]]:
    text = " ".join([text, *{as_state(text[:2000])} - {text}, *tags])
    return frozenset(text_keys(text) | content_keys(text[:2000])), (*{*words(text)},)
