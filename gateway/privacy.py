"""The one filter on everything bound for a remote layer, a language model or an agent."""

import re
from collections.abc import Iterable

from gateway.language.secrets import is_sensitive, redact, secret_words
from layers.fact import Fact
from layers.words import STOP_WORDS, content_words, fold, words

_WORD = re.compile(r"[^\W_]+")


def may_leave(fact: Fact) -> bool:
    return fact.current and not fact.private


def safe_query(query: str, private: Iterable[Fact]) -> str:
    """A query can itself give a private fact away, as in "is my door code 4821?". Empty if nothing is safe to ask."""
    asked = set(content_words(query))
    hidden = secret_words(query) if is_sensitive(query) else set()
    for fact in private:
        said = set(content_words(fact.text))
        if said and said <= asked:
            return ""
        # With no code in it to single out, any of its words may be the private part.
        hidden |= (secret_words(fact.text) if is_sensitive(fact.text) else set()) or said
    safe = _WORD.sub(lambda word: "" if fold(word[0]) in hidden else word[0], redact(query))
    return safe if content_words(safe) or not asked else ""


def gives_away(text: str, private: Iterable[Fact]) -> bool:
    """Whether it is about a password or a code, or holds a private fact's words or its secret."""
    said = set(words(text))
    for fact in private:
        needed, secret = set(content_words(fact.text)), secret_words(fact.text) if is_sensitive(fact.text) else set()
        if (needed and needed <= said) or any(len(word) > 2 and word not in STOP_WORDS for word in secret & said):
            return True
    return is_sensitive(text)
