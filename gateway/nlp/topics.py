"""Tags a fact by topic, from its reading. The first tag decides its section in MEMORY.md."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from gateway.models.labels import TOPICS
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.comparing.subjects import name_of, same_name
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading, read
from layers.words import fold, wordset

# The topics that an attribute can have, the usual one first. "Last" may be of an oil change, a boiler or a blood test.
_TOPICS_OF = {
    attribute: topics.split()
    for attributes, topics in {
        "name age birthday origin language belief size school studies": "about-me",
        "body trait": "about-me health",
        "history": "about-me health home car",
        "allergy condition medicine": "health",
        "diet": "preference health",
        "partner relative": "family",
        "pet": "pets",
        "role": "people health work pets",
        "phone email contact": "about-me people work",
        "home": "home",
        "kept place": "home car work",
        "owns code": "home car work health",
        "detail": "home car project health",
        "number": "about-me car money work health home",
        "last": "home car health pets",
        "vehicle": "car",
        "occupation employer hours rate client": "work",
        "tool": "work preference project",
        "project": "project interests",
        "income owed payment owes savings cost": "money",
        "provider": "money health car home interests",
        "likes dislikes favourite instruction": "preference",
        "hobby": "interests",
        "routine": "routines",
        "anniversary event whereabouts": "dates",
        "deadline": "dates car home money",
    }.items()
    for attribute in attributes.split()
}
# The text's similarity to these chooses among an attribute's topics. The embedding model is multilingual.
_DESCRIPTIONS = {
    "about-me": "my identity, passport, childhood and education",
    "health": "my doctor, medical treatment, surgery, therapy and pharmacy",
    "family": "my family and relatives",
    "people": "my friend, my neighbour, a person I know",
    "pets": "my pet dog or cat and the vet",
    "home": "my house, its rooms, garden, appliances, keys and wifi",
    "car": "my car, its licence plate, tyres, oil change, mileage and parking",
    "work": "my job, the office, my boss and my clients",
    "project": "the software project, its code, database and servers",
    "money": "my money, bank account, bills, tax and savings",
    "preference": "food and drink that I like or dislike",
    "interests": "my hobbies, sports, crafts and music",
    "routines": "what I do every week",
    "dates": "an upcoming trip, holiday or celebration",
}
DERIVED_TAGS = frozenset([*_DESCRIPTIONS, "allergy"])
_LESS_USUAL, _SIMILARITY_WEIGHT, _CLAUSE_WEIGHT = 0.8, 2.0, 0.3
_LEAST_SCORE, _MAY_BE = 0.7, 0.3
# What only a person has. Said of someone who is no relative, it goes under People.
_OF_A_PERSON = wordset(
    "name age birthday origin language belief body size school studies trait history home whereabouts occupation "
    "employer partner relative phone email contact diet likes dislikes favourite hobby vehicle"
)
_INTRODUCES = {"partner": "family", "relative": "family", "pet": "pets", "client": "work", "role": "people"}
_PETS = frozenset(["dog", "cat"])
_RELATIVES = frozenset(lexicon.KIN.values())

_ALLERGY = re.compile(rf"\b{locales.phrases('tags.allergy')}|过敏")
_HEALTH = re.compile(rf"\b{locales.phrases('tags.health')}|\d ?mc?g\b")


def topics_for(text: str, nlp: LoadedModels, related: Iterable[Reading] = ()) -> tuple[str, ...]:
    """Returns the fact's topic, if it has one, and then its other tags.

    `related` are the readings of facts that may say who its subject is.
    """
    reading = read(text, nlp)
    guards = guarding_tags(text, reading)
    if "allergy" in guards:
        topic = "health"
    elif nlp.available:
        topic = _topic_by_reading(text, reading, nlp)
    else:
        topic = "health" if "health" in guards else _topic_by_words(text, nlp)
    whose = _topic_of_subject(text, reading, related)
    is_medical = topic == "health" and ("health" in guards or reading.attribute in ("role", "body", "history"))
    if "allergy" not in guards and (whose == "pets" or not (is_medical or topic == "money")):
        is_about_them = whose != "people" or reading.attribute in _OF_A_PERSON or not topic
        topic = whose if whose and is_about_them else topic
    is_a_taste = nlp.available and not whose and nlp.tagger.tag(text).best("clause") == "preference"
    is_of_the_household = "pets" in (whose, topic) or whose == "family"
    found = [topic, *guards, "family" * is_of_the_household, "preference" * is_a_taste]
    return tuple(dict.fromkeys(filter(None, found)))


def guarding_tags(text: str, reading: Reading) -> list[str]:
    """Returns the tags that keep a fact auto-loaded and hide it from coding agents. A keyword always adds them."""
    is_an_allergy = reading.attributes.get("allergy", 0) > 0.5 or _ALLERGY.search(fold(text))
    is_medical = sum(reading.attributes.get(name, 0) for name in ("allergy", "condition", "medicine")) > _MAY_BE
    found = {
        "allergy": is_an_allergy,
        "health": is_an_allergy or is_medical or _HEALTH.search(fold(text)),
        "family": parse(text).kin & _RELATIVES,
    }
    return [tag for tag, applies in found.items() if applies]


def _topic_by_reading(text: str, reading: Reading, nlp: LoadedModels) -> str:
    """Adds up what the attribute, the kind of clause and the text's meaning say for each topic."""
    scores = defaultdict[str, float](float)
    for attribute, chance in reading.attributes.items():
        for place, topic in enumerate(_TOPICS_OF.get(attribute, ())):
            scores[topic] += chance * (_LESS_USUAL if place else 1)
    clause, encode = nlp.tagger.tag(text).labels["clause"], nlp.default_encoder.encode
    for topic, description in _DESCRIPTIONS.items():
        scores[topic] += _CLAUSE_WEIGHT * clause.get(topic, 0)
        scores[topic] += _SIMILARITY_WEIGHT * float(encode(text) @ encode(description))
    return _best(scores, _LEAST_SCORE)


def _topic_by_words(text: str, nlp: LoadedModels) -> str:
    chances = classify(text, nlp)
    topic = _best({topic: chances[topic] for topic in TOPICS}, chances["fact"] / 2)
    return "" if topic in ("task", "other") else topic


def _best(scores: Mapping[str, float], least: float) -> str:
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > least else ""


def _topic_of_subject(text: str, reading: Reading, related: Iterable[Reading]) -> str:
    """Returns "family", "pets", "work" or "people" if the fact is about someone other than the speaker."""
    names = subjects_of(text, reading)
    found = [*map(_topic_of_name, names)]
    for other in related:
        if any(same_name(name, each) for name in names for each in other.subjects):
            found += map(_topic_of_name, other.subjects)
        if any(same_name(name, each) for name in names for each in other.values):
            found.append(_INTRODUCES.get(other.attribute, ""))
    is_a_name = any(name[0].isupper() for name in reading.subjects) and reading.attribute in _OF_A_PERSON
    return next((topic for topic in ("pets", "family", "work", "people") if topic in found), "people" * is_a_name)


def subjects_of(text: str, reading: Reading) -> list[str]:
    """Returns the reading's subjects, and a person or a possible name at the start, which the tagger may miss."""
    said = parse(text)
    may_be_a_name = [token for token in said.tokens[:1] if token.kind == "word" and said.verb_at != 0]
    opening = [token for token in said.content[:1] if token.is_someone or token in may_be_a_name]
    return [*reading.subjects, *(token.bare for token in opening)]


def _topic_of_name(name: str) -> str:
    words = name_of(name)
    if words & _RELATIVES:
        return "pets" if words & _PETS else "family"
    return "people" if words & {*lexicon.ACQUAINTANCES.values()} else ""
