"""Finds the events that words such as "Sofia's dentist appointment" or "meetings" describe, by their titles."""

from collections.abc import Collection

from rapidfuzz import fuzz

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon
from gateway.nlp.parsing.statement import Token, parse
from layers.words import fold, stems, wordset

# Words that may describe any event, and so need not be in its title.
GENERAL = wordset("""appointment appointments appt appts apt event events meeting meetings meet booking plan plans item
    entry thing things cita citas evento eventos reunion reuniones turno hora compromiso compromisos planes cosa cosas
    called named next upcoming recurring proxima proximo""")
_TYPO = 88  # the similarity, out of 100, at which two words are the same
_SAME_MEANING, _MOST_COMPARED = 0.68, 30


def best_matches(words: str, titles: Collection[str], nlp: LoadedModels | None = None) -> set[str]:
    """Returns the titles that have every particular word, and of those the ones with most of the general words.

    With `nlp`, and if none has them, it returns the titles that mean the same, as in another language.
    """
    tokens = parse(words).content
    needed = particular(words) or [*tokens]
    having = [title for title in titles if needed and all(_has(title, token) for token in needed)]
    if having or not (nlp and nlp.available and needed and titles):
        counts = {title: sum(_has(title, token) for token in tokens) for title in having}
        return {title for title in having if counts[title] == max(counts.values())}
    # "Leo's dentist" is close to "Sofia's dentist", so a title that shares a word must add none of its own.
    named = [title for title in titles if all(_has(title, token) for token in needed if token.is_someone)]
    sharing = {title for title in named if any(_has(title, token) for token in needed if not token.is_someone)}
    others = [title for title in named if title not in sharing][:_MOST_COMPARED]
    shorter = {title for title in sharing if all(_has(words, token) for token in particular(title))}
    return shorter or {title for title in others if nlp.similarity(words, title) >= _SAME_MEANING}


def particular(words: str) -> list[Token]:
    """Returns the words that tell one event from another."""
    return [token for token in parse(words).content if token.word not in GENERAL]


def is_same_title(new: str, known: str) -> bool:
    """Whether both titles have the same particular words."""
    both_ways = ((new, known), (known, new))
    return all(_has(other, token) for one, other in both_ways for token in particular(one) or parse(one).content)


def _has(title: str, token: Token) -> bool:
    may_be_there = token.kind != "word" or token.word[:-1] in lexicon.KIN or token.word[:3] in fold(title)
    return may_be_there and any(_is_same_word(token, each) for each in parse(title).content)


def _is_same_word(one: Token, other: Token) -> bool:
    if one.matches(other) or lexicon.KIN.get(one.word.removesuffix("s")) == other.key:
        return True
    if one.kind != "word" or other.kind != "word" or min(len(one.word), len(other.word)) < 6:
        return False
    return stems(one.word)[0] == stems(other.word)[0] or fuzz.ratio(one.word, other.word) >= _TYPO
