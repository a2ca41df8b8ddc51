"""Decides whether a new statement only repeats a known fact.

Similarity cannot tell "locker 212" from "locker 221", so word rules compare the details before the model is asked.
"""

import re
from itertools import pairwise

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.comparing import relations
from gateway.nlp.comparing.roles import roles_swapped
from gateway.nlp.parsing.clauses import without_lead_in
from gateway.nlp.parsing.statement import Difference, Statement, Token, parse
from gateway.nlp.reading import read
from gateway.nlp.secrets.rules import is_sensitive
from layers.words import stem_keys, stems, text_keys

_THRESHOLD, _STRICT_THRESHOLD = 0.78, 0.93
_SIMILAR_SPELLING, _HEALTH = 55, 0.1
_OFTEN_SHARED = ("number", "weekday", "month")  # by facts that have nothing to do with each other
_IGNORED = lexicon.ARTICLES | lexicon.INDEFINITES | locales.words("tokens.ignored_in_duplicates") | {",", ":"}
ALLERGY = re.compile(r"\b(?:al+erg|intoleran)")
_TIMES = re.compile(r"\b(?:twice|thrice|times|veces|\d ?x)\b")
_CLOSING_ASIDE = re.compile(rf"(?:, {locales.phrases('clauses.lead_in')}|,? (?:btw|fyi|lol))[.! ]*$", re.IGNORECASE)
_THE_USERS = re.compile(r"\b(?:the )?user['’]s\b|\btheir\b", re.IGNORECASE)
_THE_USER = re.compile(r"\b(?:(?:the )?user|(?:(?:d?el|al|la) )?usuari[oa])\b", re.IGNORECASE)
_REPORTED = re.compile(r"^(?:the )?user (?:said|says|stated|mentioned|noted)(?: that|:)? ", re.IGNORECASE)


def is_same(known: str, said: str, nlp: LoadedModels, *, is_hinted: bool = False) -> bool:
    """Whether `said` adds nothing to `known`.

    `is_hinted` means that a language model judged them the same. That lowers the threshold; the word rules still apply.
    """
    if _comparable_words(known) == _comparable_words(said):
        return True
    known, said = _without_padding(known), _without_padding(said)
    old, new = parse(known), parse(said)
    if not new.content or _secrets_differ(old, new) or _frequencies_differ(old, new):
        return False
    if _essential_keys(old) == _essential_keys(new) or _is_mistyped(old, new):
        return old.currencies == new.currencies or not new.currencies
    difference = old.compared_with(new)
    if _details_differ(difference) or roles_swapped(old, new):
        return False
    is_about_health = bool(difference.added) and classify(said, nlp)["health"] > _HEALTH
    swaps_a_key_word, has_look_alike = _swaps_a_key_word(difference), _has_look_alike(difference)
    # "My mother's brother" is "my uncle". But one person swapped for another, or a drug for a drug, is another fact.
    if (swaps_a_key_word and _is_clearly_another_fact(difference)) or _only_one_is_an_allergy(old, new, nlp):
        return False
    if is_about_health and (has_look_alike or swaps_a_key_word) and old.kin == new.kin:
        return False
    is_doubtful = swaps_a_key_word or has_look_alike or (old.is_negated != new.is_negated and not is_hinted)
    is_doubtful |= is_about_health and len(difference.dropped) == len(difference.added) == 1
    # The models take some facts that merely share a topic or a day for the same, and miss some endings.
    is_doubtful |= not is_hinted and not any(new.has(each) for each in old.content if each.kind not in _OFTEN_SHARED)
    before, after = read(known, nlp), read(said, nlp)
    if _share_only_a_number(old, new) and max(before.shares_attribute(after), nlp.similarity(known, said)) < 0.5:
        return False
    is_later = before.mode == "plain" != after.mode or after.attribute == "payment" != before.attribute
    is_doubtful |= bool(difference.dropped) and is_later
    is_reordered = not (difference.dropped or difference.added) and new.has_any({"and", "y"})
    threshold = _STRICT_THRESHOLD if is_doubtful else _THRESHOLD / (1 + (is_hinted or is_reordered))
    return relations.chances(known, said, nlp)["same"] > threshold


def is_rewording(memory: str, fact: str, nlp: LoadedModels) -> bool:
    """Whether `memory` is the fact as a cloud layer rewrote it, in the third person: "The user lives in Leeds"."""
    told = _THE_USER.sub("I", _THE_USERS.sub("my", _REPORTED.sub("", memory)))
    retold, original = parse(told), parse(fact)
    keys = text_keys(fact)
    unmatched = [token for token in retold.content if not (original.has(token) or stem_keys(token.word) & keys)]
    if retold.content and not unmatched:
        return retold.is_negated == original.is_negated and (retold.kin == original.kin or bool(retold.subject))
    return len(unmatched) < len(retold.content) and is_same(fact, told, nlp)


def _share_only_a_number(old: Statement, new: Statement) -> bool:
    """The models can take "I get 15 days off" and "payday is the 15th" for the same."""
    shared = [each for each in old.content if new.has(each)]
    return bool(shared) and all(each.kind == "number" for each in shared)


def _without_padding(text: str) -> str:
    """Removes "btw", "don't forget" and the extra letters of "sooo"."""
    text = _CLOSING_ASIDE.sub("", without_lead_in(text))
    text = commands.to_remember(text) or text
    return text if is_sensitive(text) else re.sub(r"(?<=[a-z])([aeiou])\1{2,}", r"\1", text)


def _comparable_words(text: str) -> list[str]:
    """Returns the words in lower case, except those that look like passwords."""
    return [word if _is_secret_like(word) else word.casefold() for word in text.rstrip(".! ").split()]


def _is_secret_like(word: str) -> bool:
    return bool(re.search(r"[a-zA-Z]{4}", word) and re.search(r"\d", word))


def _secrets_differ(old: Statement, new: Statement) -> bool:
    """Whether `new` has a password-like word, such as "Tulip88!", that is not in `old` character for character."""
    return any(_is_secret_like(word) and word.strip(".,;:\"'") not in old.text for word in new.text.split())


def _frequencies_differ(old: Statement, new: Statement) -> bool:
    """Whether one counts times and the other gives an interval, as in "twice a week" and "every two weeks"."""

    def has_interval(statement: Statement) -> bool:
        return any(
            one.word in ("every", "cada") and other.kind == "number" for one, other in pairwise(statement.tokens)
        )

    return has_interval(old) != has_interval(new) and bool(_TIMES.search(f"{old.plain} {new.plain}"))


def _essential_keys(statement: Statement) -> list[str]:
    """Returns the token keys without the small words that people drop when they type."""
    tokens = (token for token in statement.tokens if token.word not in _IGNORED)
    keys = [token.word if token.kind == "person" else token.key for token in tokens]
    return keys[1:] if keys and keys[0] in ("i", "im", "my", "mi", "yo") else keys


def _is_mistyped(old: Statement, new: Statement) -> bool:
    """Whether they differ only in one word, by two swapped letters or a doubled one.

    Other typos do not count, because they can make a different word: "cerezas" and "cervezas".
    """
    if len(old.tokens) != len(new.tokens):
        return False
    differing = [(a, b) for a, b in zip(old.tokens, new.tokens, strict=True) if a.key != b.key]
    if len(differing) != 1 or any(token.kind != "word" or token.is_capitalised for token in differing[0]):
        return False
    first, second = (token.word for token in differing[0])
    is_swap = OSA.distance(first, second) == 1 and sorted(first) == sorted(second)
    is_typo = is_swap or re.sub(r"(.)\1", r"\1", first) == re.sub(r"(.)\1", r"\1", second)
    return is_typo and min(len(first), len(second)) >= 6 and (first[0], first[-1]) == (second[0], second[-1])


def _details_differ(difference: Difference) -> bool:
    """Whether a value, a currency or a negation differs. The model cannot overrule these."""
    old, new, _, added = difference
    if any(token.is_value for token in added) or (old.currencies and new.currencies - old.currencies):
        return True
    if not added:
        return old.is_negated != new.is_negated
    # "My son is 8" and "my son wears number 8" share a number by chance.
    return old.language == new.language and _is_an_age(old) != _is_an_age(new) and "years" not in _essential_keys(new)


def _is_an_age(statement: Statement) -> bool:
    rest = [token.key for token in statement.content[len(statement.subject) :] if token.key != "years"]
    is_someones = all(token.kind == "person" or token.is_capitalised for token in statement.subject)
    return len(rest) == 1 and rest[0].isdecimal() and len(rest[0]) < 3 and is_someones


def _only_one_is_an_allergy(old: Statement, new: Statement, nlp: LoadedModels) -> bool:
    """Disliking nuts is not being allergic to them."""
    unnamed = [each for each in (old, new) if not ALLERGY.search(each.plain)]
    return len(unnamed) == 1 and read(unnamed[0].text, nlp).attribute != "allergy"


def _swaps_a_key_word(difference: Difference) -> bool:
    """Whether a person, a name or a contrast word was added or swapped."""
    old, new, dropped, added = difference
    changed = [*added, *dropped] if added and len(dropped) <= len(added) else added
    has_new_name = any(token.is_capitalised and token not in (old.tokens[0], new.tokens[0]) for token in changed)
    has_new_name &= old.language == new.language
    has_new_name |= any(
        one.is_name and other.is_name and _is_look_alike(one, other) for one in dropped for other in added
    )
    return difference.swaps("person") or difference.swaps("contrast") or has_new_name


def _has_look_alike(difference: Difference) -> bool:
    """Models confuse rare words of similar spelling, which are often drugs and names."""
    old, new, dropped, added = difference
    if old.language != new.language:  # across languages, similar spellings are usually translations
        return bool(dropped and added) and _is_look_alike(dropped[-1], added[-1]) and len(dropped) <= 2
    return any(_is_look_alike(one, other) for one in dropped for other in added)


def _is_clearly_another_fact(difference: Difference) -> bool:
    """Whether a name was added, exactly one word was swapped for another, or the languages differ."""
    old, new, dropped, added = difference
    names = [token for token in added if token.is_capitalised and not token.typed.isupper() and token != new.tokens[0]]
    is_one_word = len(dropped) == len(added) == 1 and old.is_negated == new.is_negated
    return bool(names) or is_one_word or old.language != new.language


def _is_look_alike(first: Token, second: Token) -> bool:
    short, long = sorted((first.word, second.word), key=len)
    if first.is_capitalised and len(long) - len(short) < 2:
        return fuzz.ratio(short, long) > _SIMILAR_SPELLING  # "Luis" and "Luisa" have one stem
    roots = (sorted(pair, key=len) for pair in zip(stems(short), stems(long), strict=True))
    is_derived = long.startswith(short) or any(b.startswith(a) and len(b) - len(a) <= 3 for a, b in roots)
    is_misspelt = len(short) >= 8 and OSA.distance(short, long) == 1
    return len(short) >= 7 and not (is_derived or is_misspelt) and fuzz.ratio(short, long) > _SIMILAR_SPELLING
