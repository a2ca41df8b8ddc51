"""Splits a message into its parts, and has the tagger say what each asks for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import cast

from gateway.base.inputs import LIMITS
from gateway.models.labels import Intent
from gateway.models.loaded import LoadedModels
from gateway.models.tagger import Tagged
from gateway.nlp import commands, lexicon
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.parsing.statement import parse

MOST_SENTENCES = 20  # later ones are still read for facts and questions
NOR = frozenset(["ni", "nor", "or"])  # a "not" before one of these may also cover what follows it
_ASKING = (".read", ".free")
_SPLIT, _SURE_SPLIT, _CLEAR_INTENT = 0.6, 0.9, 0.5
_QUOTED = re.compile(r'(?<!\w)["“«][^"“”«»]{1,2000}["”»]')


@dataclass(frozen=True)
class Request:
    """One part of a message. A fact, a question and small talk are parts too, with those intents."""

    text: str  # as it stands in the message
    intent: Intent
    intents: Mapping[str, float]  # the probability of each
    things: tuple[str, ...] = ()  # list items, tasks, a reminder's subject, an event's title, or what to forget
    list_name: str = ""
    when: str = ""  # the words that give a date, a time or a repeat
    new: str = ""  # the new time or wording, in a change
    event: str = ""  # the event that `when` is relative to

    def chance(self, *prefixes: str) -> float:
        """Returns the probability that the intent starts with one of the prefixes, such as "list."."""
        return sum(chance for intent, chance in self.intents.items() if intent.startswith(prefixes))


def split_requests(message: str, nlp: LoadedModels) -> list[Request]:
    """Returns the parts of the message, in order. With no models there are none."""
    quoted = quoted_passages(message)
    said = islice(sentences(message), MOST_SENTENCES if nlp.available else 0)
    read = (each for each in said if not any(each in passage for passage in quoted))
    return [read_request(part, nlp) for each in read if len(each) <= LIMITS["fact"] for part in parts_of(each, nlp)]


def quoted_passages(message: str) -> list[str]:
    """Returns the quotations of several sentences. What they ask for is someone else's request."""
    return [each for each in _QUOTED.findall(message) if re.search(r"[.!?]\s", each)][:MOST_SENTENCES]


def read_request(text: str, nlp: LoadedModels) -> Request:
    """Reads a text as one request. The models must be available."""
    tagged = nlp.tagger.tag(text)
    if tagged.best("intent").endswith(_ASKING) and (stated := _to_remember(text)):
        tagged = nlp.tagger.tag(stated)
    when, new, event = (" ".join(tagged.texts("request", kind)) for kind in ("when", "new", "event"))
    things, names = tagged.texts("request", "thing"), tagged.texts("request", "list")
    intent = cast(Intent, tagged.best("intent"))
    return Request(text, intent, tagged.labels["intent"], things, names[0] if names else "", when, new, event)


def _to_remember(text: str) -> str | None:
    """Returns the statement in "remember my flight is tomorrow", which could be taken for a question."""
    rest = commands.to_remember(text)
    return rest if rest and "?" not in rest and not parse(rest).has_any(lexicon.QUESTION_WORDS) else None


def parts_of(sentence: str, nlp: LoadedModels) -> Iterator[str]:
    """Yields the parts of a sentence, such as "got the milk" and "and whats on tomorrow"."""
    tagged, starts, end = nlp.tagger.tag(sentence), [0], 0
    for word, (_, opens, _) in zip(tagged.words, tagged.marks["parts"], strict=True):
        start = sentence.index(word, end)
        is_negated_too = not NOR.isdisjoint([word.lower(), *sentence[:end].lower().split()[-1:]])
        if (
            end
            and opens > _SPLIT
            and not is_negated_too
            and (opens > _SURE_SPLIT or _stands_alone(sentence[start:], tagged, nlp))
        ):
            starts.append(start)
        end = start + len(word)
    yield from (sentence[start:end].strip() for start, end in pairwise([*starts, len(sentence)]))


def _stands_alone(rest: str, whole: Tagged, nlp: LoadedModels) -> bool:
    """Whether the rest of a sentence clearly asks for something of its own. In a question, "and" often joins things."""
    if whole.best("intent") == "question":
        return parse(rest).has_any(lexicon.QUESTION_WORDS)
    return max(nlp.tagger.tag(rest).labels["intent"].values()) > _CLEAR_INTENT
