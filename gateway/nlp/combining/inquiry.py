"""A question together with the facts that may answer it, and the answer that comes of them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, tzinfo
from functools import cached_property, lru_cache
from typing import NamedTuple

from gateway.base.translator import Translator
from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.answering.choosing import choose
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import Statement, Token, parse
from gateway.nlp.reading import Reading, chance, read
from gateway.nlp.when.fact_dates import without_dates
from layers.caches import cached_by_text
from layers.fact import Fact
from layers.words import content_words, stems

Known = Mapping[Fact, Reading]

PEOPLE = {**lexicon.KIN, **lexicon.ACQUAINTANCES}
ASKING = locales.words("combining.asking")  # they say what kind of answer is wanted, and not what it is about
_PERSONAL = ("allergy", "medicine", "condition", "diet", "likes", "dislikes", "hobby", "language", "birthday", "size")
_EXACT = ("code", "number", "email", "contact", "tool", "detail", "other")
GENERAL = locales.synonyms("combining.general")  # a word for everything with an attribute, such as "pets"


class Answer(NamedTuple):
    """The facts that an answer rests on, best first, and the sentence that leads it, if one is certain."""

    facts: Sequence[Fact] = ()
    lead: str = ""


class Link(NamedTuple):
    """Someone's name, as one fact gives it."""

    name: str
    owner: str  # whose they are; empty for the speaker's
    fact: Fact


@dataclass(frozen=True)
class Inquiry:
    """One question, and what is needed to answer it."""

    text: str
    known: Known  # the owner's own facts that hold today, oldest first
    coming: Known  # those that start to hold later
    replaced_by: Callable[[Fact], Known]  # gives the facts that one has replaced, oldest first
    nlp: LoadedModels
    translator: Translator
    today: date
    zone: tzinfo
    links: dict[Token, list[Link]] = field(default_factory=dict, init=False)  # by role, as far as they were looked up

    @property
    def said(self) -> Statement:
        return parse(self.text)

    @cached_property
    def reading(self) -> Reading:
        """The tagger's reading, in which someone whom a fact is about always counts as the subject."""
        found = read(self.text, self.nlp)
        if found.subjects or not (spans := [*found.values, *found.labels, *found.qualifiers]):
            return found
        theirs = self.having(found.attribute) if found.attribute in _PERSONAL else {}
        people = {name_of(subject) for each in theirs.values() for subject in each.subjects}
        subjects = tuple(each for each in spans if name_of(each) in people)
        values, labels = (tuple(e for e in each if e not in subjects) for each in (found.values, found.labels))
        return replace(found, subjects=subjects, values=values, labels=labels)

    @cached_property
    def topic(self) -> list[Token]:
        """The words that say what it is about."""
        first, second = [*self.said.tokens[:2], None, None][:2]
        is_an_order = second and second.word in lexicon.POSSESSIVES | {"all", "todos", "todas"}  # "count my clients"
        return [each for each in self.said.content if each.word not in ASKING and not (is_an_order and each is first)]

    @property
    def wants_the_most(self) -> bool:
        """Whether it asks for the largest or the smallest."""
        is_compared = self.says("which") and (self.says("most") or self.says("least"))
        return is_compared or (self.wants("most") and not self.says("how_much"))

    def wants(self, *forms: str) -> bool:
        return sum(self.nlp.tagger.tag(self.text).labels["form"][each] for each in forms) > 0.45

    def says(self, word_list: str) -> bool:
        return self.said.has_any(locales.words(f"combining.{word_list}"))

    def having(self, *attributes: str, least: float = 0.5) -> Known:
        return {fact: each for fact, each in self.known.items() if chance(each, attributes) > least}

    def mentioning(self, words: Collection[Token]) -> Known:
        """Returns the facts that have any of the words."""
        values = [word for word in words if word.is_value]
        terms = {each for word in words if not word.is_value for each in kinds_of(word.word)}
        found = {place for each in terms for place in self._by_term.get(each, ())}
        found |= {(at, fact) for word in values for at, fact in enumerate(self.known) if mentions(fact.text, word)}
        return {fact: self.known[fact] for _, fact in sorted(found)}

    @cached_property
    def _by_term(self) -> dict[str, list[tuple[int, Fact]]]:
        """The facts that have each term, with their places in `known`."""
        index = dict[str, list[tuple[int, Fact]]]()
        for at, fact in enumerate(self.known):
            for each in _terms_in(fact.text):
                index.setdefault(each, []).append((at, fact))
        return index

    def choose(self, wording: str, among: Known) -> list[Fact]:
        return choose(wording, among, self.nlp)

    def day_of(self, fact: Fact) -> date:
        return fact.said_at.astimezone(self.zone).date()

    def phrase(self, name: str, **values: object) -> str:
        return self.translator.say(f"lead_{name}", (), **values)

    def listed(self, items: Iterable[str]) -> str:
        """Returns a list such as "Ana, Luis and Eva"."""
        *others, last = items
        return self.phrase("and", others=", ".join(others), last=last) if others else last

    def counted(self, names: Sequence[str]) -> str:
        """Returns the names as a sentence, after their number if that was asked for."""
        if self.wants("count") or self.says("how_many"):
            return self.phrase("count_of", count=len(names), names=self.listed(names))
        return self.lead(*names)

    def lead(self, *items: str) -> str:
        """Returns the items as a sentence. What may be a password or an address keeps its case."""
        text = self.listed(items)
        is_exact = chance(self.reading, _EXACT) > 0.1 or not text.partition(" ")[0].rstrip(",").isalpha()
        return self.phrase("value", value=text if is_exact else text[0].upper() + text[1:])


def holds(reading: Reading) -> bool:
    """False if the fact says that something has ended, how it used to be, or how it might be."""
    return sum(reading.modes.get(each, 0) for each in ("ended", "past", "maybe")) < 0.5 and bool(
        reading.values or not reading.old_values
    )


def told(fact: Fact) -> Statement:
    return parse(without_dates(fact.text))


def mentions(text: str, word: Token) -> bool:
    """Whether the text has the word in any inflection. "Son" is a mention of "child"."""
    if word.is_value:
        return parse(text).has(word)
    return not _terms_in(text).isdisjoint(kinds_of(word.word))


def is_a(word: Token, role: Token) -> bool:
    return word.kind != "empty" and term(word.word) in kinds_of(role.word)


def unexplained(text: str, *others: str) -> list[Token]:
    """Returns the content words of the text that none of the other texts has."""
    rest = " , ".join(others)
    return [each for each in parse(text).content if each.word not in ASKING and not mentions(rest, each)]


@lru_cache(maxsize=4096)
def kinds_of(word: str) -> frozenset[str]:
    """Returns the word's term and those that it includes: "kids" includes sons, and "primos" includes "primas"."""
    feminine = [term(f"{word[:-2]}a")] if word.endswith("os") else []
    return frozenset([term(word), *lexicon.BROADER.get(term(word), ()), *feminine])


@lru_cache(maxsize=50_000)
def term(word: str) -> str:
    """Returns one form for all the inflections of a word in lower case, in either language."""
    word = lexicon.CONTRASTS.get(word) or lexicon.SHORTHAND.get(word, word)
    english = word if word.endswith("mos") else stems(word)[0]  # the Spanish stemmer needs all of "ganamos"
    return PEOPLE.get(word) or PEOPLE.get(word.removesuffix("s")) or stems(english)[1]


@cached_by_text(50_000)
def _terms_in(text: str) -> frozenset[str]:
    found = content_words(text)
    if "son" in found or "law" in found:  # Spanish "son" is a verb, and a "sister-in-law" is not a sister
        found = [each.word for each in parse(text).content]
    return frozenset(map(term, found))
