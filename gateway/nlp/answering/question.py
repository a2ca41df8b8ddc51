"""A question as it is compared with facts: its reading, the people it names, and its other words."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import Statement, Token, parse
from gateway.nlp.reading import Reading, read
from layers.fact import Fact
from layers.words import stem_keys, wordset

Known = Mapping[Fact, Reading]

PEOPLE = frozenset([*lexicon.KIN.values(), *lexicon.ACQUAINTANCES.values()])
THINGS = locales.synonyms("labels.things")
INTRODUCTIONS = ("partner", "relative", "pet", "role")
# The subject of a fact with one of these attributes is a person, an animal or a firm.
_PERSONAL = wordset("""
    name age birthday origin language belief body size school studies home whereabouts occupation employer income
    allergy condition medicine diet likes dislikes favourite hobby vehicle trait phone email contact history
    owed payment owes
""")
# With these, an answer about the wrong person does harm, so it is ruled out and not only weighed.
_NEVER_SHARED = wordset("allergy medicine condition diet body size age birthday phone email number code")
_WHO = locales.words("answers.who")


@dataclass(frozen=True)
class Question:
    """One wording of a question. Make one with `read_question`."""

    text: str
    reading: Reading
    people: frozenset[str]  # the canonical words of the relatives and names in it

    @property
    def statement(self) -> Statement:
        return parse(self.text)

    @cached_property
    def topic(self) -> list[Token]:
        """Its content words, other than the people."""
        return [each for each in self.statement.content if name_of(each.typed).isdisjoint(self.people)]

    @property
    def asks_who(self) -> bool:
        return self.statement.has_any(_WHO)

    @property
    def is_about_anyone(self) -> bool:
        """Whether a fact about any person may answer it, as with "who is vegetarian?"."""
        said = self.statement
        return not (self.people or said.has_any(lexicon.POSSESSIVES)) and (self.asks_who or not said.is_in_first_person)

    def names_someone_in(self, text: str) -> bool:
        return any(lexicon.may_be_same(one, other) for one in self.people for other in name_of(text))

    def may_concern(self, text: str, reading: Reading) -> bool:
        """False if the fact names only other relatives, or gives someone else's allergy, number or the like."""
        is_harmless = chance(reading, _NEVER_SHARED) < 0.5
        return same_people(self.text, text) and (is_harmless or self.asks_who or self.is_about(text, reading))

    def is_about(self, text: str, reading: Reading) -> bool:
        """Whether the fact is about whom it asks: someone that it names, or else the speaker."""
        theirs = people_of(reading)
        if not self.people:
            return self.is_about_anyone or not theirs
        asked, told = self.people - PEOPLE, theirs - PEOPLE
        return bool(asked & name_of(text)) if asked and told else self.names_someone_in(text)


def read_question(text: str, known: Known, nlp: LoadedModels) -> Question:
    """A word counts as a name if a known fact is about that person, or if the question itself is."""
    reading, said = read(text, nlp), parse(text)
    names = {word for each in known.values() for word in people_of(each)}
    if not said.has_any(lexicon.FIRST_PERSON - {"me"}):
        names |= people_of(reading)
    return Question(text, reading, name_of(text) & (PEOPLE | names))


def same_people(question: str, text: str) -> bool:
    """False if they mention different people: a fact about a sister does not answer a question about a brother."""
    asked, told = parse(question).kin, parse(text).kin
    return not (asked and told) or any(lexicon.may_be_same(one, other) for one in asked for other in told)


def people_of(reading: Reading) -> frozenset[str]:
    """Returns the canonical words of the subject, if it is someone other than the speaker."""
    words = name_of(" ".join(reading.subjects))
    return words if chance(reading, _PERSONAL) > 0.5 else words & PEOPLE


def chance(reading: Reading, attributes: Collection[str]) -> float:
    """Returns the probability that the reading has one of the attributes."""
    return sum(each for name, each in reading.attributes.items() if name in attributes)


def holds(reading: Reading) -> bool:
    """False if the fact says that something has ended, or how it used to be."""
    return reading.modes.get("ended", 0) + reading.modes.get("past", 0) < 0.6


def content(*spans: Iterable[str]) -> tuple[Token, ...]:
    """Returns the content words of a reading's spans."""
    return parse(" , ".join(each for kind in spans for each in kind)).content


def mentions(text: str, word: Token) -> bool:
    """Whether the text has the word, in any inflection or with one typo. "Son" is a mention of "child"."""
    keys = _keys(word)
    if not _keys_in(text).isdisjoint([*keys, *(each for key in keys for each in lexicon.BROADER.get(key, ()))]):
        return True
    is_long = word.kind == "word" and len(word.word) > 4 and keys.isdisjoint(PEOPLE)
    return is_long and bool(process.extractOne(word.word, parse(text).words, scorer=OSA.distance, score_cutoff=1))


@lru_cache(maxsize=8192)
def _keys_in(text: str) -> frozenset[str]:
    return frozenset(key for word in parse(text).content for key in _keys(word))


def _keys(word: Token) -> frozenset[str]:
    keys = name_of(word.typed) & PEOPLE | {word.key}
    is_inflected = word.kind == "word" or not keys.isdisjoint(lexicon.ACQUAINTANCES.values())
    return keys | {THINGS.get(word.word, word.key)} | (stem_keys(word.word) if is_inflected else set())
