"""Measures how well a fact answers a question, as named numbers."""

import math

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.answering.question import PEOPLE, Question, content, mentions, people_of
from gateway.nlp.comparing.attributes import as_state
from gateway.nlp.comparing.labels import Fit
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading


def features(question: Question, text: str, told: Reading, label: Fit, nlp: LoadedModels) -> dict[str, float]:
    """Returns all but the reader's opinion, which takes longer."""
    asked, topic = question.reading, question.topic
    match = nlp.matcher.match(question.text, as_asked(question.text, text))
    unmet = [each for each in topic if not mentions(text, each)]
    labels = content(told.labels)
    unasked = [each for each in labels if not mentions(question.text, each)]
    overlap = sum(math.sqrt(each * told.attributes.get(name, 0)) for name, each in asked.attributes.items())
    certainty = max(asked.attributes.values(), default=0) * max(told.attributes.values(), default=0)
    names = question.people - PEOPLE | {each.word for each in question.statement.content[1:] if each.is_name}
    is_named = question.names_someone_in(text)
    return {
        "bias": 1,
        "match": 5 * match.whole,
        "match by word": 5 * match.by_word,
        "worst gap": 5 * match.worst_gap,
        "shared attribute": overlap,
        "another attribute": (1 - overlap) * certainty,
        "has the person": is_named,
        "lacks the relative": bool(question.people & PEOPLE) and not is_named,
        "lacks the name": any(not mentions(text, word) for each in names for word in parse(each).content),
        "about someone else": bool(people_of(told) or name_of(text) & PEOPLE) and not is_named,
        "has a word": len(unmet) < len(topic),
        "has every word": bool(topic) and not unmet,
        "another label": bool(unmet and unasked),
        "another label of the kind": bool(unmet and unasked) and len(unasked) < len(labels),
        "has the code": label > Fit.UNKNOWN,
        "adds nothing": all(mentions(question.text, each) for each in content(told.values)) and not question.asks_who,
    }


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
