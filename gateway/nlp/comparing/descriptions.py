"""Matches a description to facts, and finds text that reveals a fact, for "forget". No model is used."""

import re
from functools import cached_property
from itertools import groupby, pairwise

from rapidfuzz.distance import OSA

from gateway.nlp import lexicon, locales
from gateway.nlp.comparing.attributes import as_state, has_new_value
from gateway.nlp.comparing.roles import roles_swapped
from gateway.nlp.parsing.statement import Statement, Token, parse
from layers.words import indexed_words, stems, words, wordset

_NAMING = locales.words("descriptions.naming")
_VAGUE = locales.words("descriptions.vague")
# "My locker number" is still about the locker, while "my car insurance" is not about the car.
_LABELS = _NAMING | locales.words("descriptions.labels")
_EARLIER = re.compile(rf"\b{locales.phrases('descriptions.earlier')}\b", re.IGNORECASE)
_PRESENT = locales.synonyms("descriptions.verb_forms")
_PAST = _PRESENT.keys() - _PRESENT.values()
_CONJUNCTIONS = locales.words("descriptions.conjunctions") | {","}
# Attributes that people ask for with a noun but state with a verb.
_VERB_WORDINGS = {
    "address home house direccion domicilio casa": ("where I live", "donde vivo"),
    "job work employer trabajo empleo empresa": ("where I work", "donde trabajo"),
    "car vehicle coche carro auto": ("what I drive", "qué conduzco"),
}
_DETERMINERS = lexicon.INDEFINITES | lexicon.POSSESSIVES
_A_KIND = re.compile("al+erg|intoleran|favou?rit|medica|prescri|pastilla|appointm")
_A_REASON = re.compile(r",? (?:because|since|so|which|porque|ya que|así que) ", re.IGNORECASE)
_PLACES = locales.words("descriptions.place_prepositions")
_LINKING = lexicon.COPULAS | lexicon.AUXILIARIES | wordset("tengo tiene tenemos ive :")


class Description:
    """What the owner said to forget: a statement, a thing ("my car"), a question ("where I live") or a few words."""

    def __init__(self, text: str) -> None:
        whole = parse(text)
        # "Que vivo en Lugo" states, and "que coche tengo" asks.
        is_reported = text[:4].lower() == "que " and not (1 < (whole.verb_at or 0) == len(whole.tokens) - 1)
        self.text = text[4:] if is_reported else text
        self.said = parse(as_state(self.text))
        opening = [word for word in self.said.words[:2] if word not in lexicon.PREPOSITIONS][:1]
        self.asks = next((word for word in opening if word in lexicon.QUESTION_WORDS), "")
        has_verb = is_reported or self.said.verb_at is not None or self.said.words[:1] == ("i",)
        self.is_statement = has_verb and not self.asks
        self.is_own = not (has_verb or self.asks) and self.said.has_any(lexicon.POSSESSIVES)
        self.is_bare = not (has_verb or self.asks or self.is_own)

    @cached_property
    def wanted(self) -> list[Token]:
        """The tokens that a matching fact must contain."""
        content = (each for each in self.said.tokens if each.kind != "empty" or each.word in _NAMING)
        return [each for each in content if each.word not in _VAGUE and each.word != self.asks]

    @property
    def question(self) -> str:
        if self.said.language == "es":
            return f"¿{self.text}?" if self.asks else f"¿Cuál es {self.text}?"
        return f"{self.text}?" if self.asks else f"What is {self.text}?"

    @property
    def with_a_verb(self) -> list["Description"]:
        """The same description reworded with a verb: "where I live" for "my address"."""
        noun = self.wanted[0].word if len(self.wanted) == 1 and not self.in_the_present else ""
        return [Description(each) for nouns, told in _VERB_WORDINGS.items() if noun in nouns.split() for each in told]

    @property
    def in_the_present(self) -> "Description | None":
        """The description without its "old" or "former", if it is about the past. Otherwise None."""
        if self.is_statement or not _is_of_the_past(self.said):
            return None
        return Description(" ".join(_EARLIER.sub("", self.text).split()))

    def names(self, text: str, *, loosely: bool = False) -> bool:
        """Whether the fact has every word of the description, about the same people. `loosely` allows typos."""
        fact = parse(as_state(text))
        if not self.is_in(text, loosely=loosely) or (self.in_the_present and not _is_of_the_past(fact)):
            return False
        if self.said.is_negated and not fact.is_negated:
            return False
        if self.is_statement and (self.said.is_negated != fact.is_negated or roles_swapped(fact, self.said)):
            return False
        return self._may_be_answered_by(fact) and self._is_about_the_same(text)

    def is_in(self, text: str, *, loosely: bool = False) -> bool:
        """Whether the text has every word of the description, whoever it is about."""
        forms = parse(text), parse(as_state(text))
        has_number = any(each.kind in ("number", "code") for each in forms[0].tokens)
        wanted = [each for each in self.wanted if not (each.key == "number" and has_number)] or self.wanted
        return bool(wanted) and all(any(indexes_of(each, form, loosely=loosely) for form in forms) for each in wanted)

    def may_mean(self, text: str) -> bool:
        """Whether the description may paraphrase the fact: same people, and no name or number that the fact lacks."""
        fact, is_translated = parse(text), parse(text).language != self.said.language
        given = [each for each in self.said.tokens[1:] if each.is_value or (each.is_name and not is_translated)]
        return all(indexes_of(each, fact, loosely=True) for each in given) and self._is_about_the_same(text)

    def _is_about_the_same(self, text: str) -> bool:
        """Whether both are about the same people. "My birthday" is not about "Ana's birthday"."""
        fact = parse(text)
        if not (self.is_statement or self.asks or self.is_own):
            return self.said.kin <= fact.kin
        named = self.indexes_in(text)
        end = min(named, default=2) if fact.verb_at is None else fact.verb_at
        others = [(at, each) for at, each in enumerate(fact.tokens[:end]) if at not in named and each.kind != "empty"]
        if not self.said.kin <= fact.kin or any(each.has_apostrophe_s and each.is_someone for _, each in others):
            return False
        relatives = [at for at, each in others if each.kind == "person"]
        if any(at < end for at in named):
            # "My daughter Maya" is one person. "Maya's brother" and "el hermano de Maya" are another.
            return all(at + 1 in named and fact.tokens[at + 1].kind != "person" for at in relatives)
        is_of_the_owner = fact.is_in_first_person or not any(each.is_someone for _, each in others)
        return not relatives and (is_of_the_owner if not self.is_statement or not others else fact.is_in_first_person)

    def indexes_in(self, text: str) -> list[int]:
        """Returns the indexes of the text's tokens that the description mentions."""
        return sorted({index for each in self.wanted for index in indexes_of(each, parse(text), loosely=True)})

    def is_all_about(self, text: str) -> bool:
        """Whether it covers the whole fact: "my car" covers "my car is a Kia", but not "my car insurance is due"."""
        fact = parse(as_state(text))
        named = sorted({index for each in self.wanted for index in indexes_of(each, fact)})
        if not named:
            return False
        first, last = named[0], named[-1]
        is_linked = fact.verb_at is None or fact.words[fact.verb_at] in _LINKING | lexicon.NEGATIONS
        if self.is_statement:  # "I live in Leeds" is not all of "I want to live in Leeds"
            return is_linked or fact.verb_at in named
        if self.asks and not (is_linked and first < (fact.verb_at or 0)):
            return has_new_value(fact, fact) is not None  # it gives a home, a job or a car, and says no more
        if self.is_bare and (last >= (fact.verb_at or 0) or fact.tokens[last].is_name):
            return True
        beside = [*fact.tokens[max(first - 1, 0) : first], *fact.tokens[last + 1 : last + 2]]
        is_compound = any(_is_a_noun(each) for each in beside)
        return not is_compound and lexicon.PREPOSITIONS.isdisjoint(fact.words[:first])

    def names_the_value(self, text: str) -> bool:
        """Whether it includes the fact's value. "That I lived in Leeds" does, and "where I live" does not."""
        fact = parse(text)
        told = [fact.tokens[at] for at in self.indexes_in(text) if fact.verb_at is None or at > fact.verb_at]
        return any(each.is_name or each.is_value for each in told) if self.is_own or self.asks else bool(told)

    def leaves_a_part_of(self, text: str) -> bool:
        """Whether the fact lists several things, of which some are named and some are not."""
        stated = _A_REASON.split(as_state(text))[0]
        fact, named = parse(stated), self.indexes_in(stated)
        start = len(fact.tokens) if fact.verb_at is None else fact.verb_at
        if fact.subject and _CONJUNCTIONS.isdisjoint(fact.words[:start]) and all(at < start for at in named):
            return False
        parts = groupby(enumerate(fact.tokens), lambda each: each[1].word in _CONJUNCTIONS)
        content = [
            [at for at, token in part if token.kind != "empty"] for is_conjunction, part in parts if not is_conjunction
        ]
        return bool(named) and any(part and {*part}.isdisjoint(named) for part in content)

    def _may_be_answered_by(self, fact: Statement) -> bool:
        nouns = [after for before, after in pairwise(self.said.tokens) if before.word in _DETERMINERS]
        if any(indexes_of(each, fact) == [fact.verb_at] for each in nouns):
            return False  # "what I do for a living" is not where I live
        if self.asks in ("where", "donde"):
            return fact.has_any(_PLACES)
        return self.asks not in ("when", "cuando") or any(t.is_value or t.kind == "contrast" for t in fact.tokens)


def indexes_of(token: Token, fact: Statement, *, loosely: bool = False) -> list[int]:
    """Returns the indexes at which the fact has the word, in any of its forms."""
    return [index for index, own in enumerate(fact.tokens) if _is_same_word(token, own, index, fact, loosely=loosely)]


def revealing_words(text: str) -> list[list[Token]]:
    """Returns groups of words, each enough to reveal the fact: "sertraline", "Toyota" or "peanut allergy"."""
    fact = parse(text)
    start = 0 if fact.verb_at is None else fact.verb_at + 1
    value = fact.tokens[start:]
    runs = [[*run] for is_telling, run in groupby(value, _may_reveal) if is_telling]
    if len(runs) > 1 and fact.words[start - 1] in lexicon.COPULAS and runs[0][0] is value[0]:
        runs = runs[1:]  # the "allergic" of "is allergic to peanuts"
    nouns = [[each for each in run if each.kind == "word"] or run for run in runs]
    alone = [[each] for run in runs for each in run if _is_distinctive(each) and each is not fact.tokens[0]]
    return [*alone, *(run for run in nouns if run not in alone and any(len(each.word) > 2 for each in run))]


def reveals(text: str, fact: str, group: list[Token]) -> bool:
    """Whether the text has this group of the fact's words, and is not about someone or something else."""
    said, told = parse(text), parse(fact)
    if not all(indexes_of(each, said, loosely=said.language != told.language) for each in group):
        return False
    has_subject = any(indexes_of(each, said) for each in told.subject)
    others = [each for each in said.subject if not told.has(each) and each.is_someone]
    if any(each.kind == "person" for each in others) or (others and not said.is_in_first_person and not has_subject):
        return False
    if all(each.is_name for each in group):
        is_another_matter = said.kin - told.kin or _verbs_differ(said, parse(as_state(fact)))
        return not is_another_matter and (has_subject or not told.kin)
    is_the_owners_instead = said.is_in_first_person and any(each.is_someone for each in told.subject)
    return has_subject or not told.subject or (all(map(_is_distinctive, group)) and not is_the_owners_instead)


def reveals_any(text: str, fact: str) -> bool:
    """Whether the text has any group of the fact's revealing words."""
    return any(reveals(text, fact, group) for group in revealing_words(fact))


def _verbs_differ(said: Statement, told: Statement) -> bool:
    """Whether the verbs differ: working in Leeds is not living there."""
    verbs = [each.tokens[each.verb_at] for each in (said, told) if each.verb_at is not None]
    is_comparable = len(verbs) == 2 and said.language == told.language and _LINKING.isdisjoint(v.word for v in verbs)
    return is_comparable and not said.has(verbs[1])


def _may_reveal(token: Token) -> bool:
    is_a_verb = token.word in lexicon.VERBS or stems(token.word)[0] in lexicon.BARE_VERBS or token.word.endswith("ndo")
    is_vague = token.word in _VAGUE or token.key == "doctor" or (is_a_verb and not token.is_capitalised)
    return token.kind in ("word", "code", "number") and not is_vague


def _is_distinctive(token: Token) -> bool:
    """Whether it is a name, or a long word such as a drug's name."""
    return token.is_name or (token.kind == "word" and len(token.word) >= 8 and not _A_KIND.match(token.word))


def _is_same_word(token: Token, own: Token, index: int, fact: Statement, *, loosely: bool) -> bool:
    if token.matches(own) or {token.word, own.word} <= _NAMING or _PRESENT.get(token.word) == own.word:
        return True
    if token.kind != "word" or own.kind != "word":
        return False
    if not token.word.isascii() and {*words(token.word)} <= {*indexed_words(own.word)}:
        return True  # Chinese has no spaces
    shorter, language = min(len(token.word), len(own.word)), fact.language == "es"
    is_inflected = stems(token.word)[language] == stems(own.word)[language]
    is_derived = shorter >= 6 and token.word[: shorter - 1] == own.word[: shorter - 1]
    if loosely:
        slips = OSA.distance(token.word, own.word)  # two also make "penicilina" of "penicillin"
        return is_inflected or is_derived or slips <= (2 if shorter >= 9 else 1 if shorter >= 5 else 0)
    may_be_a_name = own.is_capitalised or index < (fact.verb_at or 0)  # Daniel is not Daniela
    return is_inflected if index == fact.verb_at else is_derived and not may_be_a_name


def _is_a_noun(token: Token) -> bool:
    is_word = token.kind in ("word", "person") and not token.is_name
    return is_word and token.word not in lexicon.VERBS and token.key not in _LABELS


def _is_of_the_past(statement: Statement) -> bool:
    return bool(_EARLIER.search(statement.plain)) or statement.has_any(_PAST)
