"""A question as it is compared with facts: its reading, the people it names, and its other words."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.statement import Statement, Token, parse
from gateway.nlp.reading import Reading, chance, read
from layers.caches import cached_by_text
from layers.fact import Fact
from layers.words import stem_keys, wordset

Known = Mapping[Fact, Reading]

PEOPLE = frozenset([*lexicon.KIN.values(), *lexicon.ACQUAINTANCES.values()])
_THINGS = locales.synonyms("labels.things")
# The subject of a fact with one of these attributes is a person, an animal or a firm.
PERSONAL = wordset("""
    name age birthday origin language belief body size school studies home occupation employer income
    allergy condition medicine diet likes dislikes favourite hobby vehicle trait phone email contact
""")
# With these, an answer about the wrong person does harm, so a word that only may be a name counts as one.
_DELICATE = wordset("allergy medicine condition diet body")
_LIKELY_A_NAME, _MAYBE_A_NAME = 0.7, 0.15
_WHO, _OF = locales.words("answers.who"), wordset("of de del")


@dataclass(frozen=True)
class Question:
    """One wording of a question. Make one with `read_question`."""

    text: str
    reading: Reading
    people: frozenset[str]  # the canonical words of the relatives and names in it
    known_names: frozenset[str]  # those of everyone whom the known facts are about

    @property
    def statement(self) -> Statement:
        return parse(self.text)

    @cached_property
    def topic(self) -> list[Token]:
        """Its content words, other than the people."""
        return [each for each in self.statement.content if name_of(each.typed).isdisjoint(self.people)]

    def names_someone_in(self, text: str) -> bool:
        return any(lexicon.may_be_same(one, other) for one in self.people for other in name_of(text))

    def may_concern(self, text: str, told: Reading) -> bool:
        """False if the fact names only other relatives, or gives someone else's allergy, age, job or the like."""
        if not same_people(self.text, text):
            return False
        is_delicate = chance(self.reading, _DELICATE) + chance(told, _DELICATE) > 0.6
        if not (is_delicate or chance(told, PERSONAL) > 0.5):
            return True
        said, theirs = self.statement, _people_of(told) or self._subject_by_grammar(text)
        if said.has_any(_WHO) and not (self.people and theirs):  # "who is vegetarian?"
            return True
        if not self.people:
            return not (theirs and said.is_in_first_person) or not theirs.isdisjoint(name_of(self.text))
        # "Leo's teacher" is not "Leo".
        for one, reading, other in ((text, told, self.text), (self.text, self.reading, text)):
            people = PEOPLE | name_of(" ".join(reading.subjects)) if is_delicate else PEOPLE
            if any(name_of(each.typed) & people and not mentions(other, each) for each in _possessed(one)):
                return False
        # "My son Leo" is not "my son Max", but may be "my son".
        missing = self.people - PEOPLE - name_of(text)
        return self.names_someone_in(text) and not (missing and (theirs - PEOPLE or not said.kin))

    def _subject_by_grammar(self, text: str) -> frozenset[str]:
        """Returns the relative or name that opens a fact, in case the tagger missed it."""
        said = parse(text)
        first = [each for each in said.subject[:1] if each.kind == "person" or each.has_apostrophe_s]
        return name_of("".join(each.bare for each in first)) or name_of("".join(said.words[:1])) & self.known_names


def read_question(text: str, known: Known, nlp: LoadedModels) -> Question:
    """A word counts as a name if a known fact is about that person, or if the question itself seems to be."""
    reading, said = read(text, nlp), parse(text)
    family = (fact for fact, each in known.items() if each.attribute in ("relative", "partner", "pet"))
    introduced = " ".join(each.bare for fact in family for each in parse(fact.text).tokens[1:] if each.is_name)
    names = known_names = name_of(introduced).union(*map(_people_of, known.values()))
    if nlp.available and chance(reading, PERSONAL) > 0.5 and not said.has_any(lexicon.FIRST_PERSON - {"me"}):
        tagged, is_delicate = nlp.tagger.tag(text), chance(reading, _DELICATE) > 0.5
        least = _MAYBE_A_NAME if is_delicate and not (said.is_in_first_person or said.kin) else _LIKELY_A_NAME
        subjects = (
            word for word, row in zip(tagged.words, tagged.marks["reading"], strict=True) if sum(row[1:3]) > least
        )
        names |= name_of(" ".join(subjects)) - lexicon.VERBS
    for before, token in pairwise(said.tokens):
        if token.is_name and (before.kind == "person" or token.has_apostrophe_s):
            names |= name_of(token.typed)
    return Question(text, reading, name_of(text) & (PEOPLE | names), known_names)


def same_people(question: str, text: str) -> bool:
    """False if they mention different people: a fact about a sister does not answer a question about a brother."""
    asked, told = parse(question).kin, parse(text).kin
    return not (asked and told) or any(lexicon.may_be_same(one, other) for one in asked for other in told)


def _people_of(reading: Reading) -> frozenset[str]:
    """Returns the canonical words of the subject, if it is someone other than the speaker."""
    words = name_of(" ".join(reading.subjects))
    return words if chance(reading, PERSONAL) > 0.5 else words & PEOPLE


def _possessed(text: str) -> list[Token]:
    """Returns the "teacher" of "Leo's teacher" and of "la maestra de Leo"."""
    tokens = [each for each in parse(text).tokens if each.word not in lexicon.DETERMINERS]
    after = [token for owner, token in pairwise(tokens) if owner.has_apostrophe_s and owner.kind != "empty"]
    before = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return after + [token for token, link, owner in before if link.word in _OF and owner.kind in ("word", "person")]


def mentions(text: str, word: Token) -> bool:
    """Whether the text has the word, in any inflection or with one typo. "Son" is a mention of "child"."""
    keys = _keys(word)
    if not _keys_in(text).isdisjoint([*keys, *(each for key in keys for each in lexicon.BROADER.get(key, ()))]):
        return True
    is_long = word.kind == "word" and len(word.word) > 4 and keys.isdisjoint(PEOPLE)
    return is_long and bool(process.extractOne(word.word, parse(text).words, scorer=OSA.distance, score_cutoff=1))


@cached_by_text(8192)
def _keys_in(text: str) -> frozenset[str]:
    return frozenset(key for word in parse(text).content for key in _keys(word))


def _keys(word: Token) -> frozenset[str]:
    keys = name_of(word.typed) & PEOPLE | {word.key}
    is_inflected = word.kind == "word" or not keys.isdisjoint(lexicon.ACQUAINTANCES.values())
    return keys | {_THINGS.get(word.word, word.key)} | (stem_keys(word.word) if is_inflected else set())
