"""Reads other members' facts from one member's point of view.

The rest of this package takes "I", and a statement with no subject, to mean the person whose home this is. That is
true of their own facts. A `Viewpoint` makes it true of the facts that other members have shared.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from gateway.nlp import lexicon, locales
from gateway.nlp.answering.question import PERSONAL, Known
from gateway.nlp.answering.wordings import rewordings
from gateway.nlp.comparing.subjects import name_of
from gateway.nlp.parsing.first_person import in_first_person, names
from gateway.nlp.parsing.statement import parse
from gateway.nlp.parsing.third_person import in_third_person
from gateway.nlp.reading import Reading, chance
from layers.fact import OWNER, Fact

_DEBTS, _MONEY = ("owed", "owes", "payment"), ("cost", "income", "rate", "savings")
_OF_ONE_PERSON = PERSONAL | {"partner", "role"}
_WE = locales.words("viewpoint.we")
_ONES_OWN_RELATIVES = {*lexicon.KIN.values(), *lexicon.ACQUAINTANCES.values()} - locales.words("viewpoint.shared_kin")
_ASKING_ME = re.compile(rf"\b{locales.phrases('viewpoint.asking')}\b", re.IGNORECASE)


@dataclass(frozen=True)
class Viewpoint:
    """One member, among the others. A single user has no others, and every text then stays as it is."""

    name: str
    others: Collection[str]
    read: Callable[[str], Reading]

    def of(self, known: Known) -> Known:
        """Returns the facts with "I" for this member's name, and with the author as a missing subject."""
        if all(fact.person == OWNER for fact in known):
            return known
        return dict(self._heard(fact, reading) for fact, reading in known.items())

    def for_question(self, question: str, known: Known) -> Known:
        """Like `of`. If the member asks about themself, it leaves out what others have said about someone else."""
        if all(fact.person == OWNER for fact in known):
            return known
        heard = self.of(known)
        wordings = " , ".join([question, *(rewordings(question, heard) if parse(question).kin else ())])
        # "Ana's son Leo" is Leo whoever asks, and the rest of the package knows that form only as "my son Leo".
        relatives = {f.id for f, each in known.items() if f.person != OWNER and _names_a_relative(f, each, wordings)}
        heard = dict(self._as_said_by(f.person, f) if f.id in relatives else (f, each) for f, each in heard.items())
        if not speaks_of_self(question):
            return heard
        unasked = [each for each in self.others if not names(wordings, each)]
        amounts = (*_DEBTS, *_MONEY) if self.read(question).form == "total" else _DEBTS

        def is_someone_elses(fact: Fact, reading: Reading) -> bool:
            if fact.person == OWNER or fact.id in relatives or names(fact.text, self.name):
                return False
            people = unasked if fact.person in self.others or names(wordings, fact.person) else [*unasked, fact.person]
            is_an_amount = chance(reading, amounts) > 0.5 and not _says_we(fact.text)
            return is_an_amount or any(names(self.with_names(fact, reading), each) for each in people)

        left_out = {fact.id for fact, reading in known.items() if is_someone_elses(fact, reading)}
        return {fact: reading for fact, reading in heard.items() if fact.id not in left_out}

    def with_names(self, fact: Fact, reading: Reading | None = None) -> str:
        """Returns the text as it is true whoever reads it: with its author's name for "I" or a missing subject."""
        author = self.author(fact)
        text = in_third_person(fact.text, author) if fact.person == OWNER else fact.text
        return f"{author}: {text}" if self._implies_its_author(text, fact, reading) else text

    def for_comparing(self, fact: Fact) -> Fact:
        """Returns the fact `with_names`, and with "Ana" for "Ana María" unless another member has that first name."""
        text, members = self.with_names(fact), {self.name, *self.others}
        for name in members:
            first = name.partition(" ")[0]
            if not any(each.partition(" ")[0] == first for each in members - {name}):
                text = text.replace(name, first)
        return replace(fact, text=text)

    def are_about_different_members(self, one: Fact, other: Fact) -> bool:
        """Whether each speaks of its own author and not of the other's, as "my car" does from two people."""
        texts = {self.author(each): self.with_names(each) for each in (one, other)}
        return all([name for name in texts if names(text, name)] == [author] for author, text in texts.items())

    def may_mean_one_relative(self, one: Fact, other: Fact) -> bool:
        """Whether both are about "Grandma" or "papá" with no "my". In a family that is usually one person."""
        ours, theirs = parse(one.text), parse(other.text)
        are_bare = not any(names(each.text, self.author(each)) or speaks_of_self(each.text) for each in (one, other))
        return are_bare and not ours.kin.isdisjoint(theirs.kin)

    def author(self, fact: Fact) -> str:
        return self.name if fact.person == OWNER else fact.person

    def _heard(self, fact: Fact, reading: Reading) -> tuple[Fact, Reading]:
        if fact.person == OWNER:
            return fact, reading
        if names(fact.text, self.name):
            return self._as_said_by(self.name, fact)
        if (text := self.with_names(fact, reading)) != fact.text:
            return replace(fact, text=text), replace(reading, subjects=(_of(fact.person, reading.subjects),))
        if not reading.subjects and chance(reading, PERSONAL) > 0.5 and names(fact.text, fact.person):
            return fact, replace(reading, subjects=(fact.person,))  # the tagger missed the name
        return fact, reading

    def _as_said_by(self, name: str, fact: Fact) -> tuple[Fact, Reading]:
        text = in_first_person(fact.text, name)
        return replace(fact, text=text), self.read(text)

    def _implies_its_author(self, text: str, fact: Fact, reading: Reading | None) -> bool:
        """True of "allergic to nuts" or "mum lives in Lugo", but not of "the car is a Seat" or "we live in Vigo"."""
        said = parse(text)
        if fact.is_about_software or said.opens_with(lexicon.ARTICLES) or _says_we(text):
            return False
        if any(names(text, each) for each in (self.name, fact.person, *self.others)):
            return False
        reading = reading or self.read(text)
        if reading.subjects:
            return name_of(" ".join(reading.subjects)) <= _ONES_OWN_RELATIVES
        is_unread = not reading.attributes  # there are no models
        return chance(reading, _OF_ONE_PERSON) > 0.5 or (is_unread and not said.subject)


def speaks_of_self(text: str) -> bool:
    """Whether the text has a first person singular, other than the "me" of "can you tell me"."""
    text = _ASKING_ME.sub("", text)
    return in_third_person(text, "_") != text


def _names_a_relative(fact: Fact, reading: Reading, question: str) -> bool:
    """Whether the question has the "Leo" of "Ana's son Leo" or "el hijo de Ana, Leo", and does not name Ana."""
    if not parse(fact.text).kin or names(question, fact.person):
        return False
    asked, author = parse(question).words, parse(fact.person).words
    tokens = [each for each in parse(fact.text).tokens if each.word not in (*author, "de", ",")]
    return names(fact.text, fact.person) and any(
        role.kind == "person" and not role.has_apostrophe_s and name.word in asked
        for role, name in pairwise(tokens)
        if name.is_name or name.word in name_of(" ".join(reading.subjects))
    )


def _says_we(text: str) -> bool:
    said = parse(text)
    return said.has_any(_WE) or (said.language == "es" and any(word.endswith("mos") for word in said.words))


def _of(person: str, subjects: Iterable[str]) -> str:
    return "'s ".join([person, *subjects][:2])
