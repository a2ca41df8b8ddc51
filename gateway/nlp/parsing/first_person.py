"""Rewrites what is said about someone as they would say it: "Ana's shoe size is 38" becomes "my shoe size is 38".

The result is only compared with their questions. It is never stored or shown, so rough grammar does no harm.
"""

import re
from functools import lru_cache

from gateway.nlp import lexicon
from gateway.nlp.parsing.language import language_of
from gateway.nlp.parsing.rewriting import Rewriting
from gateway.nlp.parsing.spanish_third_person import CLITICS, verb_in_first_person
from layers.words import fold

_IRREGULAR = {"is": "am", "isnt": "am not", "has": "have", "hasnt": "haven't", "does": "do", "doesnt": "don't"}
_BEFORE_A_NOUN = {*lexicon.DETERMINERS, *lexicon.INDEFINITES, *lexicon.KIN, "al", "del"} - {"a"}
_AFTER_IS = re.compile(r"an?|the|not|in|on|at|from|\w+(?:ic|ant|ed)|vegan|vegetarian|got|been")
_LONGEST_NOUN_PHRASE = 5


def places_of(name: str, words: Rewriting) -> list[range]:
    """Finds a person's whole name or first name. "Aunt Ana", "Ana Ruiz" and "la luz" are not Ana or Luz."""
    parts, found = [_bare(named, at) for named in [Rewriting(name)] for at in named.places], []
    for start in words.places if parts else ():
        if _bare(words, start) != parts[0] or words[start - 1] in _BEFORE_A_NOUN:
            continue
        is_whole = [_bare(words, start + at) for at in range(len(parts))] == parts
        end = start + (len(parts) if is_whole else 1)
        has_a_surname = words.is_name(end) and words[end] != "i" and not _is_possessive(words, end - 1)
        is_a_word = parts[0] in lexicon.VERBS or parts[0] in lexicon.MONTHS
        if not has_a_surname and (words.is_name(start) or not is_a_word):
            found.append(range(start, end))
    return found


def names(text: str, name: str) -> bool:
    """Whether the text names the person."""
    return not _words_in(text).isdisjoint(_words_in(name)) and _names(text, name)


@lru_cache(maxsize=8192)
def _words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", fold(text)))


@lru_cache(maxsize=8192)
def _names(text: str, name: str) -> bool:
    return bool(places_of(name, Rewriting(text)))


def in_first_person(text: str, name: str) -> str:
    """Returns the text with "I", "me" or "my" for the name, in English or Spanish."""
    words = Rewriting(text)
    rewrite = _in_spanish if language_of(fold(text)) == "es" or _has_a_spanish_verb(words) else _in_english
    for place in places_of(name, words):
        for at in place:
            words.replace(at, "")
        rewrite(words, place)
    return words.result().strip()


def _has_a_spanish_verb(words: Rewriting) -> bool:
    is_english = any(
        word in lexicon.ENGLISH or (word.endswith("s") and word[:-1] in lexicon.BARE_VERBS) for word in words.folded
    )
    return not is_english and any(verb_in_first_person(words.typed(at)) for at in words.places[1:])


def _bare(words: Rewriting, at: int) -> str:
    return re.sub("['’]s$", "", fold(words.typed(at)))


def _is_possessive(words: Rewriting, at: int) -> bool:
    return words.typed(at).endswith(("'s", "’s"))


def _in_english(words: Rewriting, name: range) -> None:
    before = words[name.start - 1]
    if _is_possessive(words, name[-1]):
        words.replace(name.start, "I'm" if _AFTER_IS.fullmatch(words[name.stop]) else "my")
    elif before in lexicon.AUXILIARIES and words[0] in lexicon.QUESTION_WORDS | lexicon.AUXILIARIES:
        words.replace(name.start - 1, _IRREGULAR.get(before, before))
        words.replace(name.start, "I")
    elif words.opens_clause(name.start) or before in {"and", "but", "because", "that", *lexicon.SUBORDINATORS}:
        words.replace(name.start, "I")
        verb = name.stop + (words[name.stop] in ("also", "still", "never", "always", "only", "now"))
        if words[verb].isalpha() and words[verb] != "was":
            plain = re.sub("(?:(?<=ss|sh|ch|go)e)?s$", "", re.sub("(?<=..)ies$", "y", words.typed(verb)))
            words.replace(verb, _IRREGULAR.get(words[verb], plain))
    else:
        words.replace(name.start, "me")


def _in_spanish(words: Rewriting, name: range) -> None:
    link = name.start - 1
    if words[link] == "de" and (article := _article_before(words, link)) is not None:
        mine = "mis" if words[article] in ("los", "las") else "mi"
        words.replace(article, {"del": "de ", "al": "a "}.get(words[article], "") + mine)
        words.replace(link, "")
    elif words[link] == "a" and (clitic := _nearest(words, name, {"le"})) is not None:
        words.replace(clitic, "me")
        words.replace(link, "")
    elif words[link] in lexicon.PREPOSITIONS | {"a"}:
        words.replace(name.start, "mí")
    else:
        verb = next(at for at in range(name.stop, len(words.folded) + 1) if words[at] not in CLITICS)
        verb = link if verb_in_first_person(words.typed(link)) else verb
        if first := verb_in_first_person(words.typed(verb)):
            words.replace(verb, first)
            if words[verb - 1] == "se":
                words.replace(verb - 1, "me")
        else:
            words.replace(name.start, "yo")


def _article_before(words: Rewriting, at: int) -> int | None:
    """Returns where "el número de pasaporte" starts, given the place after it."""
    for each in range(at - 1, at - 1 - _LONGEST_NOUN_PHRASE, -1):
        if words[each] in ("el", "la", "los", "las", "del", "al"):
            return each
        if not words[each].isalpha() or words[each] in lexicon.COPULAS:
            break
    return None


def _nearest(words: Rewriting, name: range, wanted: set[str]) -> int | None:
    near = (at for at in range(name.start - 6, name.stop + 4) if words[at] in wanted)
    return min(near, key=lambda at: abs(at - name.start), default=None)
