"""Parses a short text into tokens that can be compared: canonical words, numbers, people, subject and verb."""

import re
import unicodedata
from collections import ChainMap
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.language import language_of
from gateway.nlp.parsing.numbers import LONGEST_NUMBER, ORDINALS, is_number_word, read_number
from layers.caches import cached_by_text
from layers.words import STOP_WORDS, fold, stems

_TOKEN = re.compile(
    r"""(?:mother|father|brother|sister|son|daughter)[- ]in[- ]law | can['’]?t[ ]stand | no[ ]soporto
    | [\w.+-]{1,64}@[\w.-]*\w  # an email address
    | (?:(?<![\w-])[-+])?\d+(?:[.,:]\d+)*\w*  # a number, with its sign and unit
    | \w+(?:['’]\w+)?(?:[+#]+|(?<=[ABO])-)?(?!\w) | \w+  # a word; "C++" and "B-" keep their signs
    | [:=,]""",
    re.VERBOSE | re.IGNORECASE,
)
_IDIOMS = locales.synonyms("tokens.idioms")
_UNITS = "k|mil|st|nd|rd|th|er|[dtrv]?[oa]|x|[ap]m|m[glb]|mcg|k[gm]|lbs?|hs?|hrs?|g|gb|l|cm|mm|ft|oz|psi|yrs?|mins?"
_QUANTITY = re.compile(rf"([-+]?\d+(?:[.,:]\d+)*)((?<=\d)(?:{_UNITS})(?<!\da))?")
_ORDINAL_ENDINGS = re.compile(r"|st|nd|rd|th|er|x|[dtrv]?[oa]")
_CANONICAL = ChainMap(
    lexicon.KIN, lexicon.ACQUAINTANCES, lexicon.WEEKDAYS, lexicon.MONTHS, lexicon.CONTRASTS, ORDINALS, lexicon.SHORTHAND
)
_FILLERS = locales.words("tokens.fillers")
_BEFORE_A_NOUN = lexicon.DETERMINERS | lexicon.INDEFINITES | {"de", "del", "to"}

Kind = Literal["number", "code", "month", "weekday", "contrast", "person", "word", "empty"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(lexicon.CONTRASTS.values(), "contrast"),
    **dict.fromkeys(lexicon.MONTHS.values(), "month"),
    **dict.fromkeys(lexicon.WEEKDAYS.values(), "weekday"),
    **dict.fromkeys([*lexicon.KIN.values(), *lexicon.ACQUAINTANCES.values()], "person"),
}


@dataclass(frozen=True)
class Token:
    """One word or number. Its kind is "empty" for stop words, fillers, negations and punctuation."""

    typed: str
    word: str  # lower case, without accents, apostrophes or a final "'s"
    key: str  # the canonical form: "mother" for "mum" and "mamá"
    kind: Kind
    is_capitalised: bool = False
    has_apostrophe_s: bool = False  # "Ana's": a possessive, or "is"

    @property
    def bare(self) -> str:
        """The word as typed, without a final "'s"."""
        return re.sub("['’]s$", "", self.typed)

    @property
    def is_value(self) -> bool:
        return self.kind in ("number", "code", "month", "weekday")

    @property
    def is_name(self) -> bool:
        """Whether it is a capitalised ordinary word. The first word of a sentence counts too."""
        return self.is_capitalised and self.kind == "word"

    @property
    def is_someone(self) -> bool:
        """Whether it is a name, a relative or an acquaintance."""
        return self.is_name or self.kind == "person"

    def matches(self, other: "Token") -> bool:
        """Whether both are the same word, allowing for English inflection and plurals but not for Spanish gender."""
        if self.key == other.key:
            return self.kind != "person" or self.word == other.word or self.word[:-1] != other.word[:-1]  # perro, perra
        if "word" not in (self.kind, other.kind) or {self.kind, other.kind} & {"number", "code"}:
            return False
        plural = self.word.removesuffix("s") == other.word.removesuffix("s")
        return plural or (
            not (self.is_capitalised or other.is_capitalised) and stems(self.word)[0] == stems(other.word)[0]
        )


@dataclass(frozen=True)
class Statement:
    """A parsed text. Make one with `parse`."""

    text: str
    tokens: tuple[Token, ...]
    language: str

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(token.word for token in self.tokens)

    @cached_property
    def plain(self) -> str:
        """The text in lower case, without accents or apostrophes, for patterns to match."""
        return " ".join(self.words)

    @cached_property
    def content(self) -> tuple[Token, ...]:
        """The tokens that carry meaning."""
        return tuple(token for token in self.tokens if token.kind != "empty")

    @cached_property
    def kin(self) -> frozenset[str]:
        """The keys of the relatives, pets and acquaintances that are mentioned, such as "sister" or "boss"."""
        return frozenset(token.key for token in self.tokens if token.kind == "person")

    @property
    def currencies(self) -> set[str]:
        return {character for character in self.text if unicodedata.category(character) == "Sc"}

    @property
    def is_negated(self) -> bool:
        return self.has_any(lexicon.NEGATIONS)

    @property
    def is_in_first_person(self) -> bool:
        """Whether the speaker refers to themself.

        Spanish drops the pronoun, so the ending of a known verb, or of the first word, counts too.
        """
        verbs = [word for index, word in enumerate(self.words) if word in lexicon.VERBS or not index]
        has_ending = self.language == "es" and any(word.endswith(("o", "oy", "mos")) for word in verbs)
        return has_ending or self.has_any(lexicon.FIRST_PERSON | lexicon.SELF | lexicon.POSSESSIVES)

    @cached_property
    def verb_at(self) -> int | None:
        """The index of the first known verb, ":" or "=". None if there is none."""
        for index, token in enumerate(self.tokens):
            is_a_noun = token.kind == "person" or (index > 0 and self.words[index - 1] in _BEFORE_A_NOUN)
            if token.word in (":", "=") or (token.word in lexicon.VERBS and not is_a_noun):
                return index
        return None

    @property
    def subject(self) -> tuple[Token, ...]:
        """The content words before the verb. Empty when the subject is "I" or "we"."""
        return tuple(token for token in self.tokens[: self.verb_at or 0] if token.kind != "empty")

    def has(self, token: Token) -> bool:
        """Whether it has the token's word, in any inflection."""
        return any(token.matches(own) for own in self.tokens)

    def has_any(self, words: Set[str]) -> bool:
        return not words.isdisjoint(self.words)

    def opens_with(self, words: Set[str]) -> bool:
        return not words.isdisjoint(self.words[:1])

    def compared_with(self, later: "Statement") -> "Difference":
        dropped = [token for token in self.content if not later.has(token)]
        return Difference(self, later, dropped, [token for token in later.content if not self.has(token)])


class Difference(NamedTuple):
    """The content words that only the old statement has (`dropped`), and that only the new one has (`added`)."""

    old: Statement
    new: Statement
    dropped: list[Token]
    added: list[Token]

    def swaps(self, kind: Kind) -> bool:
        """Whether one token of this kind was dropped and another added."""
        return all(any(token.kind == kind for token in side) for side in (self.dropped, self.added))


@cached_by_text(4096)
def parse(text: str) -> Statement:
    """Splits the text into tokens. A number in words becomes one token, in digits."""
    language, has_case, found = language_of(text), not text.isupper(), [*_TOKEN.finditer(text)]
    folded = [fold(each[0]) for each in found]
    if language == "es":  # "once" is no number in English, so the word lists leave it out
        folded = ["eleven" if word == "once" else word for word in folded]
    tokens: list[Token] = []
    position = 0
    while position < len(found):
        if spelt := read_number(folded[position : position + LONGEST_NUMBER]):
            digits, taken = spelt
            tokens.append(
                Token(text[found[position].start() : found[position + taken - 1].end()], digits, digits, "number")
            )
        else:
            taken = 1
            is_verb = language == "es" and folded[position - 1] not in ("my", "our")  # Spanish "son" is "they are"
            tokens += _tokens_of_word(found[position][0], son_is_verb=is_verb, has_case=has_case)
        position += taken
    return Statement(text, tuple(tokens), language)


def content_keys(text: str) -> set[str]:
    """Returns the keys of `parse(text).content`. It is quicker, as most texts need no parsing for that."""
    by_word = [(typed, _keys_of_word(typed)) for typed in _TOKEN.findall(text)]
    unsure = [typed for typed, own in by_word if own is None]
    if unsure[1:] or not all(map(str.isdecimal, unsure)):  # one number in digits has nothing to join
        return {token.key for token in parse(text).content}
    return {*unsure, *(key for _, own in by_word for key in own or ())}


@lru_cache(maxsize=20_000)
def _keys_of_word(typed: str) -> tuple[str, ...] | None:
    """Returns None if they depend on the other words of the text."""
    tokens = _tokens_of_word(typed, son_is_verb=False, has_case=True)
    if is_number_word(fold(typed)) or tokens[0].word in ("once", "son"):
        return None
    return tuple(token.key for token in tokens if token.kind != "empty")


@lru_cache(maxsize=20_000)
def _tokens_of_word(typed: str, *, son_is_verb: bool, has_case: bool) -> Sequence[Token]:
    if idiom := _IDIOMS.get(re.sub(r"[\W_]", "", fold(typed))):
        return [Token(typed, idiom, idiom, _KINDS.get(idiom, "word"))]
    bare = re.sub(r"['’]s$", "", typed, flags=re.IGNORECASE)
    word = fold(re.sub("['’]", "", bare))
    if quantity := _QUANTITY.fullmatch(word):
        return _tokens_of_quantity(typed, quantity[1], quantity[2] or "")
    key = "" if word == "son" and son_is_verb else _CANONICAL.get(word, word)
    return [Token(typed, word, key, _kind(word, key), has_case and bare[0].isupper(), bare != typed)]


def _kind(word: str, key: str) -> Kind:
    if key.isdigit():
        return "number"
    if "@" in word or any(character.isdigit() for character in word) or word.endswith(("+", "-", "#")):
        return "code"
    if key in _KINDS:
        return _KINDS[key]
    is_empty = not key or not word.isalnum() or word in _FILLERS or word in lexicon.NEGATIONS or key in STOP_WORDS
    return "empty" if is_empty else "word"


def _tokens_of_quantity(typed: str, digits: str, suffix: str) -> list[Token]:
    number = re.sub(r"[.,:]", ".", re.sub(r"(?<=[1-9\d])(?<!^0)[.,](?=\d{3}(?!\d))", "", digits)).removesuffix(".00")
    if suffix in ("k", "mil") and number.replace(".", "", 1).isdigit():
        number, suffix = f"{float(number) * 1000:.0f}", ""
    tokens = [Token(typed, number, number, "number")]
    if not _ORDINAL_ENDINGS.fullmatch(suffix):
        key = {"am": "morning", "pm": "pm"}.get(suffix) or _CANONICAL.get(suffix, suffix)
        tokens.append(Token("", suffix, key, _KINDS.get(key, "word")))
    return tokens
