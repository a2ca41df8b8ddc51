"""Compares the words of list items and tasks, across plurals, tenses and typos."""

import re
from functools import cache, lru_cache

from rapidfuzz.distance import OSA

from gateway.nlp import lexicon, locales
from layers.words import STOP_WORDS, stems, words

LIST_WORDS = locales.words("lists.list_words")
MINOR = (STOP_WORDS - {"te"}) | locales.words("lists.minor")  # "té" is tea
_WITH_PRONOUNS = {  # "quítalos"
    f"{word}{pronoun}"
    for word in locales.words("lists.filler", language="es")
    for pronoun in ("lo", "la", "los", "las")
}
FILLER = MINOR | LIST_WORDS | locales.words("lists.filler") | _WITH_PRONOUNS  # the words that name no item

_VERBS = locales.synonyms("lists.verbs")
_VERBS_BY_STEM = {stems(word)[0]: verb for word, verb in _VERBS.items()}
_IRREGULAR_PAST = lexicon.ENGLISH_PAST | lexicon.SPANISH_PAST | locales.words("lists.past")
_INFINITIVE = re.compile(r"(\w{2,}?)[aei]r(?:me|te|se|nos)?(?:l[eoa]s?)?")
_SPANISH_PAST = re.compile(r"(\w{2,}?)(?:[ai]d[oa]s?|[ai]mos|aron|ieron|io|[eio])")
_AMOUNT = rf"(?:\d+(?:[.,/]\d+)?x?|{locales.phrases('lists.amounts')})"
_UNIT, _SIZE = locales.phrases("lists.units"), locales.phrases("lists.sizes")
QUANTITY = re.compile(
    rf"(?<!\S)(?:(?:{_AMOUNT}|an?) ?{_UNIT}(?: of| de)?|{_UNIT} (?:of|de)|{_AMOUNT}(?! {_SIZE}\b))(?: |$)| x ?\d+$",
    re.IGNORECASE,
)


def terms(text: str) -> list[str]:
    """Returns the words that tell one item from another. A last letter counts, as in "vitamin D"."""
    said = words(text)
    found = [word for word in said[:-1] if word not in MINOR]
    return found + [word for word in said[-1:] if word not in MINOR or len(word) == 1] or said


def without_quantity(text: str) -> str:
    """Returns "black beans" for "2 cans of black beans"."""
    found = QUANTITY.match(text) or re.search(r" x ?\d+$", text)
    return (text.replace(found[0], "", 1) if found else text) or text


def key(text: str) -> tuple[str, ...]:
    """Equal for two wordings of one item or task."""
    said = [word for word in words(without_quantity(text)) if word not in lexicon.DETERMINERS]
    start = next((at for at, word in enumerate(said) if word not in MINOR), 0)
    return tuple(map(singular, said[start:])) or (text,)


def singular(word: str) -> str:
    """Returns a form that is the same for the singular and the plural."""
    root = word.removesuffix("s").removesuffix("e") if len(word) > 3 else word
    return root[:-1] + {"y": "i", "z": "c"}.get(root[-1:], root[-1:])


def is_same_word(said: str, known: str) -> bool:
    """Whether `said` is `known` in another number or tense."""
    if singular(said) == singular(known) or stems(said)[0] == stems(known)[0]:
        return True
    infinitive = _INFINITIVE.fullmatch(known)
    return bool(infinitive and infinitive[1] in _roots(said))


def is_same_verb(said: str, known: str) -> bool:
    """Whether both are forms of one verb, or of two that mean the same errand: "rang" and "call"."""
    return verb_of(said) is not None and verb_of(said) == verb_of(known)


def is_same_grocery(said: str, known: str) -> bool:
    """Whether both name one grocery, in either language: "huevos" and "eggs"."""
    return grocery_of(said) is not None and grocery_of(said) == grocery_of(known)


def grocery_of(word: str) -> str | None:
    """Returns the key in `lists.groceries` of the grocery that the word names, if any."""
    return _groceries().get(singular(word))


@cache
def _groceries() -> dict[str, str]:
    return {singular(word): name for word, name in locales.synonyms("lists.groceries").items()}


def is_short_for(said: str, known: str) -> bool:
    """Whether `said` is the opening of a much longer word: "prof"."""
    return said.isalpha() and 4 <= len(said) <= len(known) - 3 and known.startswith(said)


def is_typo(said: str, known: str) -> bool:
    """Whether they differ by one slip. A changed letter counts only in a long word: "batter" is not "butter"."""
    if not (said.isalpha() and min(len(said), len(known)) >= 4 and OSA.distance(said, known, score_cutoff=1) <= 1):
        return False
    is_a_swap, shorter = sorted(said) == sorted(known), min(len(said), len(known))
    return is_a_swap or shorter >= 7 or (len(said) != len(known) and shorter >= 5 and said[0] == known[0])


@lru_cache(maxsize=5_000)
def verb_of(word: str) -> str | None:
    """Returns the key in `lists.verbs` of the verb that the word is a form of, if any."""
    infinitives = (f"{root}{ending}" for root in _roots(word) for ending in ("ar", "er", "ir"))
    found = _VERBS.get(word) or _VERBS_BY_STEM.get(stems(word)[0])
    return found or next(filter(None, map(_VERBS.get, infinitives)), None)


def is_past(typed: str) -> bool:
    """Whether the word, as typed, is plainly a past tense or a participle."""
    word = "".join(words(typed)[:1])
    has_ending = re.search(r"[^e]ed$|\w{3}[ai]d[oa]s?$", word) or re.search(r"\w\w[éíó]\W*$", typed)
    return word in _IRREGULAR_PAST or bool(has_ending and len(word) > 3)


def _roots(word: str) -> list[str]:
    """Returns the roots that the word may have as a Spanish verb, with "saqué" spelt as "sacar" is."""
    found = [each[1] for pattern in (_INFINITIVE, _SPANISH_PAST) if (each := pattern.fullmatch(word))]
    return [*found, *(re.sub("qu$", "c", re.sub("c$", "z", re.sub("gu$", "g", root))) for root in found)]
