"""Derives what is stored beside a text: a fact's tags, and the features of a message that search uses."""

import re
from enum import IntFlag, auto

from gateway.models.labels import TOPICS
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.messages.replies import reports_done
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.past import mentions_a_time
from layers.words import fold

_ALLERGY = rf"\b{locales.phrases('tags.allergy')}|过敏"
_BY_WORDS = {
    "allergy": re.compile(_ALLERGY),
    "health": re.compile(rf"{_ALLERGY}|\b{locales.phrases('tags.health')}|\d ?mc?g\b"),
    "preference": re.compile(rf"\b{locales.phrases('tags.preference')}"),
    "work": re.compile(rf"\b{locales.phrases('tags.work')}\b"),
}
_FAMILY = frozenset(lexicon.KIN.values())
_NAME = re.compile(r'(?<=[a-záéíóúñ] )[A-ZÁÉÍÓÚÑ][a-záéíóúñ]+|["“«]')


def tags_for(text: str, nlp: LoadedModels) -> tuple[str, ...]:
    """Tags a fact by topic. The health and family tags decide what is auto-loaded, so keywords always add them."""
    chances = classify(text, nlp)
    topic = max(TOPICS, key=lambda each: chances[each])
    tags = [topic] if topic != "other" and chances[topic] > 0.5 * chances["fact"] else []
    tags = [] if topic == "task" and reports_done(text) else tags
    tags += [tag for tag, pattern in _BY_WORDS.items() if pattern.search(fold(text))]
    tags += ["family"] if parse(text).kin & _FAMILY else []
    return tuple(sorted(set(tags)))


class Trait(IntFlag):
    """Features of a message that do not depend on the query. They are computed once, when it is stored."""

    ASKS = auto()
    ENDS_ASKING = auto()
    TELLS_WHEN = auto()
    NAMES_ONE = auto()  # a person, a place or a title
    NAMES_SEVERAL = auto()


def traits_of(text: str) -> Trait:
    names = len(_NAME.findall(text))
    found = {
        Trait.ASKS: "?" in text,
        Trait.ENDS_ASKING: "?" in text[-3:],
        Trait.TELLS_WHEN: mentions_a_time(text),
        Trait.NAMES_ONE: names > 0,
        Trait.NAMES_SEVERAL: names > 1,
    }
    return Trait(sum(trait for trait, is_there in found.items() if is_there))
