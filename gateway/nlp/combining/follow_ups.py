"""Completes a question such as "and Leo?" with what it leaves out of the question before."""

import re
from collections.abc import Iterable

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.combining.names import (
    is_same_person,
)
from gateway.nlp.combining.parts import with_subject
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading, read

_FOLLOW_UP = re.compile(rf"\W*{locales.phrases('answers.follow_ups')} (.+?)\W*", re.IGNORECASE)
_THEIRS = locales.words("answers.theirs")
_ME = re.compile(r"\b(?:(my|our)|i|we|me)\b", re.IGNORECASE)


def follow_up(message: str) -> str:
    """Returns the X of "and X?" or "what about X?", if that is only a few words and no question by itself."""
    found = _FOLLOW_UP.fullmatch(message[:200].strip())
    rest = parse(found[1] if found else "")
    is_whole = rest.verb_at is not None or rest.has_any(lexicon.QUESTION_WORDS)
    return rest.text if 0 < len(rest.content) <= 3 and not is_whole else ""


def completed(rest: str, previous: str, known: Iterable[Reading], nlp: LoadedModels) -> str:
    """Asks the previous question of someone else, or asks something else of the same person."""
    said, before = parse(rest), read(previous, nlp)
    if said.has_any(_THEIRS):
        return with_subject(rest, previous, nlp)
    is_someone = any(each.is_someone for each in said.content)
    is_someone = is_someone or any(is_same_person(rest, subject) for each in known for subject in each.subjects)
    if not is_someone:
        return f"{previous.rstrip('? ')} {rest}" if said.opens_with(lexicon.PREPOSITIONS) else rest
    name = re.sub(r"(?i)^(?:al?|del?|el de|la de) |['’]s$", "", rest)
    for old in (*before.subjects, *before.qualifiers):
        words = re.escape(re.sub("['’]s$", "", old))
        if found := re.search(rf"(?i)\b(?:(?:my|our|mis?) )?{words}", previous):
            return previous[: found.start()] + name + previous[found.end() :]
    if me := _ME.search(previous):
        return previous[: me.start()] + name + "'s" * bool(me[1]) + previous[me.end() :]
    return " ".join([*(each for each in previous.rstrip("? ").split() if each not in lexicon.FIRST_PERSON), name])
