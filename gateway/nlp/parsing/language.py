"""Tells English from Spanish."""

import re
from typing import TYPE_CHECKING

from gateway.nlp import lexicon
from layers.words import fold

if TYPE_CHECKING:
    from gateway.models.loaded import LoadedModels

_SURE, _SURE_OF_A_SHORT_TEXT, _LONGEST = 0.9, 0.98, 400
_TODO = re.compile(r"\btodos?\b", re.IGNORECASE)  # a word of both languages


def language_of(text: str, default: str = "en") -> str:
    """Returns "en" or "es" by counting common words, or `default` on a tie."""
    found = re.findall(r"\w+", _TODO.sub("", fold(text)))
    spanish = sum(word in lexicon.SPANISH for word in found) + 0.5 * bool(re.search("[¿¡ñáéíóú]", text))
    english = sum(word in lexicon.ENGLISH for word in found)
    return default if spanish == english else "es" if spanish > english else "en"


def reply_language(text: str, usual: str, nlp: "LoadedModels") -> str:
    """Returns the language to reply in: by common words, then by the tagger if it is sure, and otherwise `usual`.

    A name or a single word, such as the answer to a question, never changes the language.
    """
    words = [word for at, word in enumerate(re.findall(r"[^\W\d]{2,}", text)) if word.islower() or not at]
    if nlp.available and len(words) > 1:
        chances = nlp.tagger.tag(_TODO.sub("", text[:_LONGEST])).labels["language"]
        bar = _SURE if len(words) > 3 else _SURE_OF_A_SHORT_TEXT
        usual = next((language for language, chance in chances.items() if chance > bar), usual)
    return language_of(text, usual)
