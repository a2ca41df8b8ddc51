"""Tells English from Spanish."""

import re

from gateway.nlp import lexicon
from layers.words import fold

# Spellings that one language has often and the other hardly ever.
_SPANISH_SPELLING = re.compile(
    r"(?:[ai]d[oa]s?|[ae]ndo|cion(?:es)?|[aei]mos|[ae]ron|[aei]r(?:me|le|lo|la)|ic[oa]s|it[oa]s?)$"
)
_ENGLISH_SPELLING = re.compile(r"th|sh|gh|ck|w|oo|ss|(?:ing|[^aeiou]y|[^aeiou]ed|[^aeiouln]s)$")


def language_of(text: str, default: str = "en") -> str:
    """Returns "en" or "es" by counting common words, or `default` on a tie."""
    found = re.findall(r"\w+", re.sub(r"\btodo(?=:| list\b)", "", fold(text)))  # that "todo" is English
    spanish = sum(word in lexicon.SPANISH for word in found) + 0.5 * bool(re.search("[¿¡ñáéíóú]", text))
    return _ahead(spanish, sum(word in lexicon.ENGLISH for word in found), default)


def reply_language(text: str, usual: str) -> str:
    """Returns the language to reply in: by common words, then by spelling, and otherwise `usual`.

    Spelling is ignored in names and in texts of one or two words.
    """
    typed = re.findall(r"[^\W\d]+", text)
    plain = [fold(word) for index, word in enumerate(typed) if len(typed) > 2 and (word.islower() or not index)]
    spanish, english = (
        sum(bool(each.search(word)) for word in plain) for each in (_SPANISH_SPELLING, _ENGLISH_SPELLING)
    )
    return language_of(text, _ahead(spanish, english, usual))


def _ahead(spanish: float, english: float, default: str) -> str:
    return default if spanish == english else "es" if spanish > english else "en"
