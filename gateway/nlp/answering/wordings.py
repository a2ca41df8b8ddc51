"""Rewords a question with another name for its subject: "Maya" for "my daughter"."""

import re
from collections.abc import Iterator
from itertools import pairwise, product

from gateway.nlp import lexicon, locales
from gateway.nlp.answering.question import PEOPLE, Known
from gateway.nlp.comparing.subjects import Aliases, name_of
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import Reading
from layers.words import fold, wordset

MOST_REWORDINGS, LONGEST_NAME = 5, 4
_FAMILIAR = {word: meant for word, meant in locales.synonyms("answers.familiar").items() if word != meant}
_NAMING = wordset("called named name llama")
_BETWEEN = _NAMING | wordset("is es se , :")


def in_plain_words(text: str) -> str:
    """Replaces a familiar word for a relative: "my girl" becomes "my daughter"."""
    return re.sub(
        r"(?i)\b(my|our|mi|el|la|al|del) (\w+)\b",
        lambda found: f"{found[1]} {_FAMILIAR.get(fold(found[2]), found[2])}",
        text,
    )


def rewordings(question: str, known: Known) -> list[str]:
    """Returns the question with a description swapped for the name that facts give it, or the reverse.

    So "Beatrix's number is 555-0167" can answer "what is my accountant's number?".
    """
    aliases, words, found = Aliases(_links(known)), question.split(), []
    said = parse(question)
    before_a_name = {token.typed for token, after in pairwise(said.tokens) if after.is_name}
    roles = PEOPLE | {word for each in known.values() for word in name_of(" ".join(each.labels))}
    taken: set[int] = set()
    for length, start in product(range(LONGEST_NAME, 0, -1), range(min(len(words), 40))):
        run, places = words[start : start + length], {*range(start, start + length)}
        if len(run) < length or places & taken or not (name_of(run[0]) and name_of(run[-1])):
            continue
        phrase = " ".join(run)
        is_a_name = name_of(phrase).isdisjoint(roles)
        if run[-1] in before_a_name or not parse(phrase).kin <= said.kin:
            continue  # "my son Max" needs no other name, and the Spanish "son" is a verb
        for other in _other_names(phrase, aliases, is_a_name=is_a_name):
            if not name_of(other) <= name_of(question):
                mine = "mi " if said.language == "es" else "my "
                is_a_role = is_a_name and "'s " not in other
                found.append(_swapped(words, start, length, f"{mine * is_a_role}{other}"))
                taken |= places
    return [*dict.fromkeys(found)][:MOST_REWORDINGS]


def _swapped(words: list[str], start: int, length: int, new: str) -> str:
    """Replaces the words and their determiner, and keeps a possessive "s" and punctuation."""
    last = words[start + length - 1]
    ending = re.search(r"(['’]s)?(\W*)$", last)
    assert ending
    is_followed = bool(name_of(" ".join(words[start + length :][:1]))) and parse(" ".join(words)).language != "es"
    is_possessive = ending[1] or (is_followed and last.endswith("s") and not new.endswith("s"))
    first = start - (start > 0 and fold(words[start - 1]) in lexicon.DETERMINERS)
    return " ".join([*words[:first], new + ("'s" if is_possessive else "") + ending[2], *words[start + length :]])


def _other_names(phrase: str, aliases: Aliases, *, is_a_name: bool) -> list[str]:
    """A name is swapped only for a description that fits nobody else. "My kids" is swapped for each child."""
    if is_a_name:
        return [other for other in aliases.of(phrase) if len(aliases.of(other)) == 1]
    narrower = [each for key in name_of(phrase) for each in lexicon.BROADER.get(key, ()) if len(name_of(phrase)) == 1]
    return [other for each in (phrase, *sorted(narrower)) for other in aliases.of(each)]


def _links(known: Known) -> Iterator[Reading]:
    """Yields readings that give one subject two names."""
    for fact, reading in known.items():
        if reading.modes.get("ended", 0) + reading.modes.get("past", 0) > 0.6:
            continue
        if reading.attribute in ("partner", "relative", "pet", "role"):
            yield reading
        if named := _named_relative(in_plain_words(fact.text)):
            yield Reading(subjects=named)
        elif len(reading.subjects) == 2 and len(name_of(" ".join(reading.subjects)) & PEOPLE) == 1:
            yield from [reading] * (name_of(reading.subjects[0]) <= PEOPLE and reading.attribute != "age")


def _named_relative(text: str) -> tuple[str, str] | None:
    """Returns ("daughter", "Maya") for "my daughter Maya ..." and "my daughter is called Maya". Needs no model."""
    tokens, words = parse(text).tokens, parse(text).words
    people = [at for at, token in enumerate(tokens) if token.kind == "person"]
    if len(people) != 1 or (people[0] and not (lexicon.POSSESSIVES | lexicon.INDEFINITES) & {*words[: people[0]]}):
        return None
    [at] = people
    if at == 3 and words[1] in ("is", "es") and words[2] in lexicon.POSSESSIVES and len(words) == 4:
        return tokens[at].bare, tokens[0].bare
    after = next((index for index in range(at + 1, len(words)) if words[index] not in _BETWEEN), None)
    if after is None or tokens[after].kind != "word" or (tokens[at].has_apostrophe_s and words[at + 1] not in _NAMING):
        return None
    is_a_name = tokens[after].is_capitalised or not _NAMING.isdisjoint(words[at:after])
    return (tokens[at].bare, tokens[after].bare) if is_a_name else None
