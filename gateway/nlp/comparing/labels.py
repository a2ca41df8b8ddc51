"""Decides whether a text gives the particular password, code or number that a question asks for.

The models find "gate code" and "alarm code" nearly the same, so the labels are compared instead: the sort of value,
what it is for, and whose it is.
"""

import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import takewhile

from rapidfuzz import fuzz

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.statement import Token, parse
from layers.words import wordset

SYNONYM, TRANSLATION, TYPO = 0.8, 0.58, 82  # two embedding similarities, and a spelling score out of 100

_SORTS = locales.synonyms("labels.sorts")
_LOOSE = {"code": {"password", "pin", "key"}, "key": {"password", "pin", "phrase"}}  # may stand for each of these
_COMPOUNDS = {
    r"\bwi[- ]fi\b": "wifi",
    r"\be-mail\b|\bcorreo electronico\b": "email",
    r"\b(?:post(?:al)?|zip) ?code\b|\bcodigo postal\b|\bzip\b|\bcp\b": "postcode number",
    r"\bsocial security\b|\bsegur(?:idad|o) social\b|\bssn\b|\bnss\b": "ssn number",
    r"\b(iban|dni|nie|nif|curp|rfc|clabe)\b": r"\1 number",
    r"\bcaja fuerte\b": "safe",
    r"\bnumero secreto\b|\bpin number\b|\bpin code\b|\bcodigo pin\b": "pin",
    r"\bsecurity code\b(?=.*\bcard)|(?<=card )security code\b": "cvv",
    r"\b(passport|account|acct|licen[cs]e|id) (?:no\b\.?|#)": r"\1 number",
}
_SYNONYMS = locales.synonyms("labels.things")
_EXAMPLES_OF = {
    "email": wordset("gmail outlook hotmail yahoo"),
    "card": wordset("visa mastercard amex debit credit"),
    "phone": wordset("iphone android pixel"),
    "computer": wordset("mac macbook windows"),
    "tablet": wordset("ipad"),
    "account": wordset("iban clabe checking savings"),
    "id": wordset("dni nie cedula"),
}
# Qualifiers that are assumed when a label omits them: "the wifi" is the one at home.
_ASSUMED = wordset("home front main principal personal debit bank account lock online unlock")
_NOISE = locales.words("labels.noise")
_LINKS = locales.words("labels.links")


class Fit(IntEnum):
    """How well the label in a text matches the label in a question."""

    OTHER = 0  # the text gives the value of something else
    UNKNOWN = 1  # the labels do not settle it
    LOOSE = 2  # its label says more than was asked, or has another word for the sort
    EXACT = 3


@dataclass(frozen=True)
class _Label:
    sorts: frozenset[str]
    things: tuple[Token, ...]  # what it is for, from the phrase around the sort
    owners: tuple[Token, ...]  # relatives, and names that possess it
    rest: tuple[Token, ...]
    is_mine: bool
    value: str  # those of its words that have digits
    language: str


def fit(question: str, text: str, nlp: LoadedModels, *, is_private: bool = False) -> Fit:
    """Returns how well the label in the text matches the label in the question."""
    asked, told = _label(question), _label(text)
    if not (is_private or (told.value and (told.sorts or told.things)) or (told.sorts and asked.sorts)):
        return Fit.UNKNOWN
    if not (asked.sorts or is_private or (told.sorts and asked.things)):
        return Fit.UNKNOWN

    least = SYNONYM if asked.language == told.language else TRANSLATION

    def lacking(wanted: tuple[Token, ...], among: tuple[Token, ...]) -> list[Token]:
        return [one for one in wanted if not any(_is_same(one, other, nlp, least) for other in among)]

    said, named = (*told.things, *told.owners, *told.rest), (*asked.things, *asked.owners, *asked.rest)
    missing, extra = lacking(asked.things, said), lacking(told.things, named)
    if not (asked.sorts or told.sorts):  # a private fact, which may be about anything
        return Fit.OTHER if told.value and told.things and missing and extra else Fit.UNKNOWN
    if lacking(asked.owners, said) or (asked.is_mine and lacking(told.owners, named)) or _sorts_differ(asked, told):
        return Fit.OTHER
    ours, theirs = ({*map(_key, each.things)} for each in (asked, told))
    if any(ours & group and theirs & group and not ours & theirs & group for group in _EXAMPLES_OF.values()):
        return Fit.OTHER  # Gmail and Outlook, or the credit card and the debit card
    if not asked.things:  # "which code opens the gate?"
        unmet = lacking(asked.rest, said)
        is_another = any(_key(each) in _SYNONYMS and _key(each) not in _ASSUMED for each in unmet)
        if extra and len(extra) == len(told.things) and (is_another or (asked.sorts and unmet)):
            return Fit.OTHER
        if unmet or not asked.sorts & told.sorts:
            return Fit.UNKNOWN
    if asked.is_mine and [*map(_key, asked.things)] == ["phone"] and "number" in asked.sorts and extra:
        return Fit.UNKNOWN if told.is_mine and not missing else Fit.OTHER  # the bank's phone number
    usual = _ASSUMED | ({"phone"} if told.sorts == {"number"} and not is_private else set())
    is_implied = not extra and {*map(_key, missing)} <= usual and len(missing) < len(asked.things)
    if missing and not is_implied:
        return Fit.OTHER
    if not (asked.sorts and told.sorts and (told.value or is_private)):
        return Fit.UNKNOWN
    is_exact = asked.sorts & told.sorts and not lacking(told.owners, named) and {*map(_key, extra)} <= _ASSUMED
    return Fit.EXACT if is_exact else Fit.LOOSE


def are_different(earlier: str, later: str, nlp: LoadedModels) -> bool:
    """Whether the earlier text gives a labelled value and the later is about another thing, so it cannot replace it."""
    old, new = _label(earlier), _label(later)
    if old.sorts and new.sorts and old.value and new.value and _sorts_differ(old, new):
        return True
    if not (old.sorts and old.things and old.value and new.value and (new.things or not new.sorts)):
        return False
    said = (*new.things, *new.rest)
    if not any(_is_same(one, other, nlp, TRANSLATION) for one in old.things for other in said):
        return True
    return bool(new.sorts) and fit(earlier, later, nlp) == fit(later, earlier, nlp) == Fit.OTHER


def _sorts_differ(asked: _Label, told: _Label) -> bool:
    if not told.sorts:  # "my locker is 212" gives no combination, and "my phone is 555 0142" no PIN
        return "number" not in asked.sorts and told.value.isdigit() and len(told.value) not in range(4, 7)
    may_match = any(lexicon.may_be_same(one, other, _LOOSE) for one in asked.sorts for other in told.sorts)
    return bool(asked.sorts) and not may_match


def _key(token: Token) -> str:
    return _SYNONYMS.get(token.word) or _SYNONYMS.get(token.word.removesuffix("s"), token.word)


def _kin(token: Token) -> str | None:
    """Returns the key of the person that the token names, even without its apostrophe ("my wifes"), or None."""
    return token.key if token.kind == "person" else lexicon.KIN.get(token.word.removesuffix("s"))


def _is_same(one: Token, other: Token, nlp: LoadedModels, least: float) -> bool:
    first, second = _kin(one) or _key(one), _kin(other) or _key(other)
    if lexicon.may_be_same(first, second) or lexicon.may_be_same(first, second, _EXAMPLES_OF):
        return True
    if _kin(one) or _kin(other) or (first in _SYNONYMS and second in _SYNONYMS):
        return False
    is_short_for = min(len(first), len(second)) > 4 and (first.startswith(second) or second.startswith(first))
    if one.matches(other) or is_short_for or (min(len(first), len(second)) > 4 and fuzz.ratio(first, second) >= TYPO):
        return not (one.is_name and other.is_name) or first.removesuffix("s") == second.removesuffix("s")
    are_words = one.kind == other.kind == "word" and not (one.is_name or other.is_name)
    return are_words and nlp.similarity(one.bare.lower(), other.bare.lower()) > least


@lru_cache(maxsize=1024)
def _label(text: str) -> _Label:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text[:400]))  # without accents, with capitals
    for pattern, plain in _COMPOUNDS.items():
        text = re.sub(pattern, plain, text, flags=re.IGNORECASE)
    tokens = [*parse(text).tokens]
    indexes = [at for at, each in enumerate(tokens) if each.word in _SORTS]
    phrase = [at for index in indexes for at in _phrase_around(tokens, index)] if indexes else _subject(tokens)
    significant = [at for at, each in enumerate(tokens) if _is_significant(each)]
    owners = [at for at in phrase if _is_owner(tokens, at)]
    things = [tokens[at] for at in significant if at in phrase and at not in owners]
    sorts = {_SORTS[tokens[at].word] for at in indexes}
    if sorts == {"number"} and not things and len(significant) == len(owners) + sum(t.is_value for t in tokens):
        things = [*parse("phone").tokens]  # "Ana's number"
    return _Label(
        frozenset(sorts),
        tuple(things),
        tuple(tokens[at] for at in owners),
        tuple(tokens[at] for at in significant if at not in phrase),
        any(each.word in ("my", "mi", "mis") for each in tokens),
        "".join(each.word for each in tokens if each.kind in ("number", "code")),
        parse(text).language,
    )


def _is_significant(token: Token) -> bool:
    is_a_verb = token.word in lexicon.VERBS and token.word not in _SYNONYMS and token.kind != "person"
    return token.kind != "empty" and not (token.word in _SORTS or token.word in _NOISE or is_a_verb)


def _is_owner(tokens: list[Token], at: int) -> bool:
    token, before = tokens[at], tokens[at - 1].word if at else ""
    is_named = token.kind == "word" and (token.has_apostrophe_s or (before == "de" and token.is_name))
    return bool(_kin(token)) or (is_named and _key(token) not in _SYNONYMS)


def _phrase_around(tokens: list[Token], index: int) -> list[int]:
    """Returns the indexes of the nouns before `place` ("my wife's card PIN") and linked after it ("clave del wifi")."""

    def is_noun(at: int) -> bool:
        return _is_significant(tokens[at]) or tokens[at].word in _NOISE or tokens[at].word in _SORTS

    phrase = [*takewhile(is_noun, reversed(range(index)))]
    is_linked = tokens[index].word in ("clave", "contrasena", "codigo", "numero", "frase")  # their adjectives follow
    for at in range(index + 1, len(tokens)):
        if tokens[at].word in _LINKS:
            is_linked = tokens[at].word != "to" or any(
                each.word in lexicon.DETERMINERS for each in tokens[at + 1 : at + 2]
            )
        elif is_linked and is_noun(at) and not tokens[at].is_value:
            phrase.append(at)
        elif tokens[at].word not in lexicon.DETERMINERS and tokens[at].word not in _SORTS:
            break
    return phrase


def _subject(tokens: list[Token]) -> list[int]:
    """Returns the indexes of a label that has no word such as "code": "my locker is 212", "what is my locker?"."""
    words = [each.word for each in tokens]
    verb = next((at for at, word in enumerate(words) if word in ("what", "whats", "cual", "is", "es", ":")), None)
    if verb is None:
        return []
    if words[verb] in lexicon.QUESTION_WORDS:
        after = [at for at in range(verb + 1, len(tokens)) if words[at] not in ("is", "es")]
        is_plain = (
            after and words[after[0]] in lexicon.DETERMINERS and lexicon.VERBS.isdisjoint(words[at] for at in after)
        )
        return after if is_plain else []
    return [*range(verb)] if all(each.is_value or each.kind == "empty" for each in tokens[verb + 1 :]) else []
