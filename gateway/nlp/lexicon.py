"""The word classes and cue patterns that several modules share. The words themselves are in `locales/`."""

import re
from collections.abc import Collection, Mapping

from gateway.nlp import locales
from layers.words import wordset

KIN = locales.synonyms("people.relatives")
ACQUAINTANCES = locales.synonyms("people.acquaintances")
# A word that may stand for any of several people.
BROADER = {
    "child": wordset("son daughter baby twins stepson stepdaughter"),
    "parents": wordset("mother father"),
    "partner": wordset("wife husband girlfriend boyfriend fiance"),
    "siblings": wordset("brother sister"),
    "grandparents": wordset("grandmother grandfather"),
    "grandchildren": wordset("grandson granddaughter"),
}

MONTHS = locales.synonyms("canonical.months")
WEEKDAYS = locales.synonyms("canonical.weekdays")
# Words that distinguish similar things. Statements that differ in one of these are different facts.
CONTRASTS = locales.synonyms("canonical.contrasts")
SHORTHAND = locales.synonyms("canonical.shorthand")

NEGATIONS = locales.words("grammar.negations")
SELF = locales.words("grammar.self")
POSSESSIVES = locales.words("grammar.possessives")
FIRST_PERSON = locales.words("grammar.first_person")
YOU = locales.words("grammar.you")
ARTICLES = locales.words("grammar.articles")
DETERMINERS = POSSESSIVES | ARTICLES
INDEFINITES = locales.words("grammar.indefinites")
PRONOUNS = locales.words("grammar.pronouns")
PREPOSITIONS = locales.words("grammar.prepositions")
QUESTION_WORDS = locales.words("grammar.question_words")
AUXILIARIES = locales.words("grammar.auxiliaries")
SUBORDINATORS = locales.words("grammar.subordinators")
COPULAS = locales.words("grammar.copulas")

# Common verbs, enough to tell a clause from a list item. English ones are inflected by rule.
BARE_VERBS = locales.words("verbs.base", language="en")
ENGLISH_PAST = locales.words("verbs.past", language="en")
SPANISH_PAST = locales.words("verbs.past", language="es")
_SPANISH_VERBS = locales.words("verbs.inflected", language="es")
VERBS = (
    BARE_VERBS
    | {f"{verb}s" for verb in BARE_VERBS}
    | {f"{verb.removesuffix('e')}ed" for verb in BARE_VERBS}
    | locales.words("verbs.inflected", language="en")
    | (AUXILIARIES - {"may"})
    | COPULAS
    | ENGLISH_PAST
    | SPANISH_PAST
    | _SPANISH_VERBS
)

SPANISH = locales.words("grammar.common", language="es") | _SPANISH_VERBS | SPANISH_PAST
ENGLISH = frozenset().union(
    *(locales.words(f"grammar.{name}", language="en") for name in ("common", "negations", "question_words"))
) - {"no"}


# These match `Statement.plain`.
ADDS, UNSURE, ONE_OFF, FORMER, CHANGES = (
    re.compile(rf"\b{locales.phrases(f'cues.{name}')}\b") for name in ("addition", "doubt", "one_off", "past", "change")
)
# Words that signal a change but do not say what changed.
CUE_WORDS = locales.words("cues.change_words")


def any_of(phrases: str) -> str:
    """Turns a comma-separated list, such as "no longer, ya no", into a regex that matches any entry."""
    return f"(?:{'|'.join(phrase.strip() for phrase in phrases.split(','))})"


def synonyms(text: str) -> dict[str, str]:
    """Turns groups such as "son hijo, daughter hija" into a map from each word to the first word of its group."""
    return {word: group.split()[0] for group in text.split(",") for word in group.split()}


def may_be_same(one: str, other: str, broader: Mapping[str, Collection[str]] = BROADER) -> bool:
    """Whether two canonical keys are equal, or one includes the other, as "child" includes "son"."""
    return one == other or one in broader.get(other, ()) or other in broader.get(one, ())
