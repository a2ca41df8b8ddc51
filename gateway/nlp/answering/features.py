"""Measures how well a fact answers a question, as named numbers."""

import math
from collections.abc import Set

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.answering.question import Question, mentions
from gateway.nlp.comparing.attributes import as_state
from gateway.nlp.comparing.labels import Fit
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading
from layers.words import wordset

_ALSO_THIRD_PERSON = wordset("le su sus")


def features(
    question: Question, text: str, told: Reading, label: Fit, names: Set[str], nlp: LoadedModels
) -> dict[str, float]:
    """Returns all but the reader's opinion, which takes longer. `names` are the proper nouns in the known facts."""
    asked, said = question.reading, question.statement
    match = nlp.matcher.match(question.text, as_asked(question.text, text))
    unmet = [each for each in said.content if not mentions(text, each)]
    certainty = max(asked.attributes.values(), default=0) * max(told.attributes.values(), default=0)
    intents = nlp.tagger.tag(question.text).labels["intent"]
    return {
        "bias": 1,
        "match": 5 * match.whole,
        "match by word": 5 * match.by_word,
        "another attribute": (1 - _overlap(asked, told)) * certainty,
        "has the code": label > Fit.UNKNOWN,
        "lacks a name": any(each.key in names or (each.is_name and each != said.tokens[0]) for each in unmet),
        "has a name": any(each.key in names for each in said.content if each not in unmet),
        "words unmet": min(len(unmet), 5) / 2,
        "general request": intents["unsupported"] + intents["chatter"],
        "about the assistant": said.has_any(lexicon.YOU - _ALSO_THIRD_PERSON) and not said.is_in_first_person,
    }


def is_plain_answer(question: Question, text: str, told: Reading) -> bool:
    """Whether the fact has the question's attribute, all its words and more. The models can miss this easy case."""
    has_every_word = bool(question.topic) and all(mentions(text, each) for each in question.statement.content)
    says_more = not all(mentions(question.text, each) for each in parse(text).content)
    is_the_event = told.attribute == "event" and len(question.statement.content) > 1  # it may say where, too
    return has_every_word and says_more and (is_the_event or _overlap(question.reading, told) > 0.6)


def reader_odds(question: str, text: str, nlp: LoadedModels) -> float:
    """Returns the reader's log-odds that the text answers the question."""
    chances = nlp.reader.read(as_state(as_asked(question, text)), question).answer
    return math.log(chances["yes"] + 1e-6) - math.log(chances["no"] + 1e-6)


def as_asked(question: str, text: str) -> str:
    """Returns the fact with only the name that the question uses. The models take "my son Leo" for two people."""
    tokens = parse(text).tokens
    for mine, person, name in zip(tokens, tokens[1:], tokens[2:-1], strict=False):
        if person.kind == "person" and name.is_name and not person.has_apostrophe_s:
            if mentions(question, name) and not mentions(question, person) and mine.word in lexicon.POSSESSIVES:
                return text.replace(f"{mine.typed} {person.typed} ", "", 1)
            if mentions(question, person) and not mentions(question, name):
                return text.replace(f" {name.bare}", "", 1)
    return text


def _overlap(asked: Reading, told: Reading) -> float:
    """Returns 1 if the two have the same probabilities of attributes, and 0 if they share none."""
    return sum(math.sqrt(each * told.attributes.get(name, 0)) for name, each in asked.attributes.items())
