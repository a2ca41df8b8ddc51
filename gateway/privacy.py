"""The one filter on everything bound for a remote layer, a language model or an agent."""

import re
from collections.abc import Iterable

from gateway.language import commands
from gateway.language.lexicon import VERBS
from gateway.language.secrets import gives_a_secret, is_sensitive, redact, secret_words
from gateway.language.statement import Token, parse
from gateway.message import Message
from layers.fact import Fact
from layers.words import content_words, fold, stem_keys, text_keys

_WORD = re.compile(r"[^\W_]+")


def is_a_secret(fact: Fact) -> bool:
    return gives_a_secret(fact.text) if fact.is_about_software else is_sensitive(fact.text)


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
    """Whether it is about a password or a code, or holds what is telling in a private fact."""
    keys = text_keys(text)
    for fact in private:
        said = {word: bool(stem_keys(word) & keys) for word in content_words(fact.text)}
        if secret := (secret_words(fact.text) & said.keys() if is_sensitive(fact.text) else set()):
            if all(said[word] for word in secret) or any(
                said[word] for word in secret if len(word) > 3 and not word.isalpha()
            ):
                return True
        elif said and (
            all(said.values()) or any(said.get(token.word) for token in parse(fact.text).content if _is_telling(token))
        ):
            return True
    return is_sensitive(text)


def may_send(message: Message, private: Iterable[Fact]) -> bool:
    return not (
        gives_away(f"{message.subject}\n{message.text}".strip(), private) or commands.in_private(message.text)[1]
    )


def _is_telling(token: Token) -> bool:
    return token.kind in ("word", "code") and token.word not in VERBS and (token.is_capitalised or len(token.word) > 4)
