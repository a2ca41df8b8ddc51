"""Chooses which facts, if any, answer a question.

A fact's weight is a sum of named features, which `training/answers.py` fits. Above zero, it is taken as an answer.
The reader is slow, so the other features first pick the few facts that it reads.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gateway.models.cache import SHIPPED
from gateway.models.loaded import LoadedModels
from gateway.nlp.answering.features import features, is_plain_answer, reader_odds
from gateway.nlp.answering.question import Known, Question, mentions, read_question, same_people
from gateway.nlp.answering.wordings import in_plain_words, rewordings
from gateway.nlp.comparing.attributes import as_state
from gateway.nlp.comparing.labels import Fit, fit
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading
from gateway.nlp.when.fact_dates import without_dates
from layers.fact import Fact

WEIGHTS = SHIPPED / "answer-weights.json"
SHORTLIST, SMALL_READER = "shortlist", "off"  # the keys of the weights, beside the name of each large reader
MOST_COMPARED, MOST_READ = 70, 4
_MAX_GAP_TO_READ, _MAX_GAP_TO_BEST, _LEAST_IF_PLAIN = 5.0, 0.7, 0.1
_SURE_BY_WORDS = 0.2

Weights = Mapping[str, float]


class Candidate(NamedTuple):
    """A fact, with one wording of the question."""

    fact: Fact
    text: str  # the fact's, in plain words
    question: Question
    features: dict[str, float]
    is_plain: bool

    def weight(self, weights: Weights) -> float:
        weight = sum(weights[name] * value for name, value in self.features.items())
        return max(weight, _LEAST_IF_PLAIN) if self.is_plain else weight


class _Pair(NamedTuple):
    fact: Fact
    text: str  # the fact's, in plain words
    reading: Reading
    question: Question
    fit: Fit


def choose(question: str, known: Known, nlp: LoadedModels) -> list[Fact]:
    """Returns the facts that answer the question, best first. With no models, it goes by shared words."""
    if not nlp.available:
        return _by_words(_pairs(question, known, nlp))[:MOST_READ]
    weights = _weights().get(nlp.entailment or SMALL_READER, _weights()[SMALL_READER])
    picked = shortlist(candidates(question, known, nlp), _weights()[SHORTLIST])
    weighed = [(with_reader(each, nlp).weight(weights), each) for each in picked]
    answers = sorted((each for each in weighed if each[0] > 0), key=lambda each: -each[0])
    # The rate for the client that the question names comes before the usual rate.
    answers = [each for each in answers if not each[1].features["lacks a name"]] or answers
    return [each.fact for weight, each in answers if weight > answers[0][0] - _MAX_GAP_TO_BEST]


def candidates(question: str, known: Known, nlp: LoadedModels) -> list[Candidate]:
    """Pairs each wording of the question with each fact that may answer it."""
    names = {each.key for fact in known for each in parse(fact.text).tokens[1:] if each.is_name}
    return [
        Candidate(
            fact, text, asked, features(asked, text, reading, label, names, nlp), is_plain_answer(asked, text, reading)
        )
        for fact, text, reading, asked, label in _pairs(question, known, nlp)
    ]


def shortlist(found: Sequence[Candidate], weights: Weights) -> list[Candidate]:
    """Returns the facts that are worth reading, each in its best pairing."""
    best: dict[Fact, Candidate] = {}
    for each in (ranked := sorted(found, key=lambda each: -each.weight(weights))):
        if each.weight(weights) > max(ranked[0].weight(weights), 0) - _MAX_GAP_TO_READ:
            best.setdefault(each.fact, each)
    return [*best.values()][:MOST_READ]


def with_reader(candidate: Candidate, nlp: LoadedModels) -> Candidate:
    odds = reader_odds(candidate.question.text, candidate.text, nlp)
    return candidate._replace(features=candidate.features | {"reader": odds})


def _pairs(question: str, known: Known, nlp: LoadedModels) -> list[_Pair]:
    """Leaves out other people's facts and other codes. If some facts have the very label asked for, only those stay."""
    question = in_plain_words(question)
    wordings = [read_question(each, known, nlp) for each in (question, *rewordings(question, known))]
    words = [word for each in wordings for word in each.statement.content]
    if len(known) > MOST_COMPARED:
        nearest = sorted(known, key=lambda fact: -sum(mentions(fact.text, word) for word in words))
        known = {fact: known[fact] for fact in nearest[:MOST_COMPARED]}
    texts = {fact: in_plain_words(without_dates(fact.text)) for fact in known}
    pairs = [
        _Pair(fact, text, known[fact], each, fit(each.text, text, nlp, is_private=fact.private))
        for fact, text in texts.items()
        if same_people(question, text)
        for each in wordings
        if each.may_concern(text, known[fact])
    ]
    closest = max([Fit.UNKNOWN, *(each.fit for each in pairs)])
    return [each for each in pairs if each.fit == closest]


def _by_words(pairs: Sequence[_Pair]) -> list[Fact]:
    """Returns the facts that have most of the question's words. A word that few facts have counts for more."""
    if labelled := [each.fact for each in pairs if each.fit > Fit.UNKNOWN]:
        return [*dict.fromkeys(labelled)]
    shares: dict[Fact, float] = {}
    for wording in dict.fromkeys(each.question.statement for each in pairs):
        facts = [each.fact for each in pairs if each.question.text == wording.text]
        texts = {fact: " ".join([fact.text, as_state(fact.text), *fact.tags]) for fact in facts}
        having = [[fact for fact in facts if mentions(texts[fact], word)] for word in wording.content]
        worth = [math.log(1 + (1 + len(facts)) / (1 + len(each))) for each in having]
        for fact in facts:
            share = sum(each for each, among in zip(worth, having, strict=True) if fact in among) / (sum(worth) or 1)
            shares[fact] = max(share, shares.get(fact, 0))
    least = max([_SURE_BY_WORDS, *shares.values()])
    return [fact for fact, share in shares.items() if share >= least]


@cache
def _weights() -> dict[str, Weights]:
    return dict(json.loads(WEIGHTS.read_bytes()))
