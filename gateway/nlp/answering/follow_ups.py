"""Completes a question such as "and Leo?" with what it leaves out of the question before."""

import re

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.answering.question import INTRODUCTIONS, PEOPLE, people_of
from gateway.nlp.answering.wordings import swapped
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading, read
from layers.words import fold

_FOLLOW_UP = re.compile(rf"\W*{locales.phrases('answers.follow_ups')} (.+?)\W*", re.IGNORECASE)
_THEIRS = locales.words("answers.theirs")
_ME = re.compile(r"\b(?:(my|our)|i|we|me)\b", re.IGNORECASE)


def follow_up(message: str) -> str:
    """Returns the X of "and X?" or "what about X?", if that is only a few words and no question by itself."""
    found = _FOLLOW_UP.fullmatch(message[:200].strip())
    rest = parse(found[1] if found else "")
    is_whole = rest.verb_at is not None or rest.has_any(lexicon.QUESTION_WORDS)
    return rest.text if 0 < len(rest.content) <= 3 and not is_whole else ""


def completed(question: str, previous: str, nlp: LoadedModels) -> list[str]:
    """Returns what the question may mean after the previous one, the likeliest first."""
    before, rest = read(previous, nlp), follow_up(question)
    subject = next(iter([*before.subjects, *before.qualifiers]), "")
    asked, said = read(rest or question, nlp), parse(rest or question)
    is_theirs = said.has_any(_THEIRS)
    names_an_attribute = bool(asked.labels) and max(asked.attributes.values()) > 0.5 and not said.kin
    if rest and not is_theirs and not (names_an_attribute and asked.shares_attribute(before) < 0.2):
        return [_with_subject(previous, before, rest)]
    has_its_own = said.kin or name_of(" ".join(asked.subjects)) - _THEIRS or said.is_in_first_person
    if has_its_own or not people_of(before):
        return [said.text]
    subject = re.sub("['’]s$", "", subject)
    words = [word for word in said.text.strip("?¿ ").split() if fold(word) not in _THEIRS]
    joined = " ".join([*words, subject] if said.language == "es" or not rest else [f"{subject}'s", *words])
    return [joined] if is_theirs or not said.has_any(lexicon.ARTICLES) else [joined, said.text]


def _with_subject(question: str, reading: Reading, new: str) -> str:
    """Returns the question about another subject, or for another case."""
    words, wanted = question.split(), name_of(new)
    is_a_case = parse(new).opens_with(lexicon.PREPOSITIONS - {"de", "del", "al"})
    old = (*reading.qualifiers, *(() if is_a_case else reading.subjects), *reading.values)
    for span in (each.split() for each in old):
        for start in range(len(words)):
            if wanted and name_of(" ".join(words[start : start + len(span)])) == name_of(" ".join(span)):
                return swapped(words, start, len(span), new)
    if reading.attribute in INTRODUCTIONS or parse(new).opens_with(lexicon.POSSESSIVES) > bool(wanted & PEOPLE):
        return f"{words[0]} {'es' if parse(question).language == 'es' else 'is'} {new}"  # "and my doctor?"
    if reading.attribute not in ("rate", "cost", "hours") and not is_a_case and (me := _ME.search(question)):
        return question[: me.start()] + new + ("'s" if me[1] else "") + question[me.end() :]
    others = [
        word for word in words if fold(word) not in lexicon.FIRST_PERSON or is_a_case or reading.attribute == "rate"
    ]
    return f"{' '.join(others).rstrip('?')} {new}"
