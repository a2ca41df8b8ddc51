"""Derives what is stored beside a text: a fact's tags, and the features of a message that search uses."""

import re
from collections.abc import Iterable
from enum import IntFlag, auto

from gateway.models.loaded import LoadedModels
from gateway.nlp.classifier import classify
from gateway.nlp.lists.headings import opens_with_a_verb
from gateway.nlp.lists.terms import is_past
from gateway.nlp.messages.replies import reports_done
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading, read
from gateway.nlp.topics import guarding_tags, topics_for
from gateway.nlp.when.fact_dates import is_an_event
from gateway.nlp.when.past import mentions_a_time

_NAME = re.compile(r'(?<=[a-záéíóúñ] )[A-ZÁÉÍÓÚÑ][a-záéíóúñ]+|["“«]')


def tags_for(text: str, nlp: LoadedModels, related: Iterable[Reading] = ()) -> tuple[str, ...]:
    """Tags a text as a task, or else as `topics_for` does."""
    chances = classify(text, nlp)
    if chances["task"] > chances["fact"] / 2 and not (_is_done(text, nlp) or _is_an_event(text, nlp)):
        return ("task", *guarding_tags(text, read(text, nlp)))
    return topics_for(text, nlp, related)


def _is_done(text: str, nlp: LoadedModels) -> bool:
    """ "Paid the nanny" has the words of a task, but leaves nothing to do."""
    is_told = nlp.available and nlp.tagger.tag(text).best("intent") in ("done", "task.remove")
    is_passive = any(map(is_past, text.split()[-1:])) and read(text, nlp).mode == "ended"  # "passport renewed"
    said = parse(text)
    is_reported = bool(said.verb_at and is_past(said.words[said.verb_at])) and read(text, nlp).mode != "plain"
    return ((is_told or is_passive or is_reported) and not opens_with_a_verb(text)) or reports_done(text)


def _is_an_event(text: str, nlp: LoadedModels) -> bool:
    """ "Cita con el abogado el lunes" is to be attended, and cannot be ticked off."""
    return read(text, nlp).attributes.get("event", 0) > 0.8 and not opens_with_a_verb(text) and is_an_event(text)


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
