"""Finds what a request to forget refers to, and what still mentions a fact after it is forgotten."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from gateway.base.message import Message
from gateway.facts.forget_targets import Target, distinct, mentions
from gateway.facts.reconciling import id_of_rest
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.nlp.answering.choosing import choose
from gateway.nlp.answering.wordings import rewordings
from gateway.nlp.comparing.descriptions import Description, revealing_words, reveals, reveals_any
from gateway.nlp.comparing.duplicates import is_same
from gateway.nlp.comparing.subjects import Aliases, same_name
from gateway.nlp.parsing.statement import Token, parse
from gateway.search.readings import Readings
from gateway.search.recall import CANDIDATES, Search
from gateway.store.store import Store
from layers.contract import LayerError, Query
from layers.fact import LIST_ITEM, Fact
from layers.words import query_words, words

MAX_CANDIDATES, MAX_COMPARED = 200, 4
PARAPHRASE_SIMILARITY = 0.55  # the similarity above which a statement may be a paraphrase of a fact
TRANSLATION_SIMILARITY = 0.8


class Match(NamedTuple):
    """The targets that a description may refer to."""

    targets: Sequence[Target]
    is_sure: bool = False  # there is one target, and it can be forgotten without asking
    is_only_one: bool = False  # there is one target, it has all the words, and nothing else would be erased


@dataclass(frozen=True)
class Matcher:
    """Finds the targets that a description refers to. It erases nothing."""

    store: Store
    search: Search
    models: Models
    readings: Readings

    def match(self, text: str, space: str | None) -> Match:
        """Matches by words first, then as a description of the past, and then loosely or by meaning."""
        description, (current, history) = Description(text), self._candidates(text, space)
        if named := self.named(text, space):
            if len(named) == 1 and words(named[0].text) == words(description.text):
                return Match([Target(named[0])], is_sure=True)
            # "My car" may name the insurance, while the fact about the car says "I drive".
            others = self._answers(description, space) if description.asks or description.is_own else []
            targets = [_target(fact, description) for fact in distinct([*named, *others])]
            is_whole = targets[0].places or not description.leaves_a_part_of(named[0].text)
            is_only_one = len(targets) == 1 and bool(is_whole)
            return Match(targets, is_only_one and description.is_all_about(named[0].text), is_only_one)
        if today := description.in_the_present:
            present = self.match(today.text, space).targets if today.text != text else []
            earlier = [each for target in present for each in self.store.ancestors(target.fact.id, ["replaced"])]
            return Match([*map(Target, distinct([*earlier, *(f for f in history if today.names(f.text))]))])
        likely = self._likely(description, current, history, space)
        is_sure = description.is_statement and len(likely) == 1 and self._are_same(likely[0].text, description.text)
        return Match([_target(fact, description) for fact in likely], is_sure)

    def named(self, text: str, space: str | None) -> list[Fact]:
        """Returns the facts that contain all the words of `text`, current ones first."""
        description, (current, history) = Description(text), self._candidates(text, space)
        if exact := [fact for fact in current if words(fact.text) == words(description.text)]:
            return exact
        named = [fact for fact in current if description.names(fact.text)]
        earlier = {each.id for fact in named for each in self.store.ancestors(fact.id)}
        retired = [fact for fact in history if description.names(fact.text) and fact.id not in earlier]
        # "Where I live" also matches the words of a former home, but means the present one.
        by_value = [fact for fact in retired if description.names_the_value(fact.text)]
        ended = [fact for fact in retired if not any(each.current for each in self.store.successors(fact))]
        return self._without_earlier_versions([*named, *by_value] or ended)

    def everything_about(self, topic: str, space: str | None, besides: Sequence[str]) -> list[Target]:
        """Returns the facts, list items, reminders and sentences that name the topic, under any of a person's names.

        `besides` holds the ids of messages to skip.
        """
        readings = self.readings.current(space)
        aliases, is_a_role = Aliases(readings.values()), Description(topic).is_own
        # "My daughter" covers every daughter, but Maya is "my daughter" only if there is no other.
        others = [each for each in aliases.of(topic) if is_a_role or aliases.are_linked(topic, each)]
        wordings = [each for each in others if is_a_role or parse(each).kin]  # not every "manager" is Karen
        if not aliases.of(topic):
            wordings = rewordings(topic, self.readings.of(self._candidates(topic, space)[0]))
        names = [*map(Description, [topic, *wordings])]

        def is_about_another(text: str) -> bool:  # "my daughter Ines", when the topic is Maya
            has_a_name = any(one.kind == "person" and other.is_name for one, other in pairwise(parse(text).tokens))
            return has_a_name and not (is_a_role or names[0].is_in(text))

        def names_it(text: str) -> bool:
            return any(each.is_in(text) for each in names) and not is_about_another(text)

        def is_about_it(fact: Fact) -> bool:
            return any(same_name(name, each) for name in (topic, *others) for each in readings[fact].subjects)

        found = [fact for name in names for group in self._candidates(name.text, space) for fact in group]
        found = [fact for fact in (*found, *self._list_items(space)) if names_it(fact.text)]
        found += [fact for fact in filter(is_about_it, readings) if not is_about_another(fact.text)]
        facts = sorted(distinct(found), key=lambda fact: not fact.current)
        searches = [_search_for(each.wanted) for each in names]
        return [
            *(_target(fact, *names) for fact in self._without_earlier_versions(facts)),
            *mentions(self.store, space, searches, names_it, lambda message: message.id not in besides),
        ]

    def said_about(self, text: str, space: str | None, besides: Sequence[str]) -> list[Target]:
        """Returns the list items, reminders and sentences that match `text`, leaving out questions and requests."""
        description = Description(text)

        def tells(message: Message) -> bool:
            return message.id not in besides and not message.details.only_asks

        items = [Target(item) for item in self._list_items(space) if description.names(item.text)]
        return [*items, *mentions(self.store, space, [_search_for(description.wanted)], description.names, tells)]

    def still_mentioning(
        self, forgotten: Sequence[Fact], space: str | None, besides: Sequence[str], translations: Collection[str]
    ) -> list[Target]:
        """Returns the facts, reminders and sentences that still reveal the forgotten facts.

        `translations` are clauses of messages that may say the same in the other language.
        """
        groups = [(fact.text, group) for fact in forgotten for group in revealing_words(fact.text)]

        def repeats_one(text: str) -> bool:
            return any(each in text for each in translations) or any(reveals(text, *each) for each in groups)

        facts = [item for item in self._list_items(space) if repeats_one(item.text)]
        for fact in forgotten:
            current, history = self._candidates(fact.text, space)
            facts += [each for each in (*current, *history) if repeats_one(each.text)]
            facts += [each for each in self._near(Description(fact.text), current) if self._may_repeat(each, fact)]
        searches = [*(_search_for(group) for _, group in groups), *map(query_words, translations)]
        telling = [Description(" ".join(each.typed for each in group)) for _, group in groups]
        return [
            *(_target(fact, *telling) for fact in self._without_earlier_versions(distinct(facts))),
            *mentions(self.store, space, searches, repeats_one, lambda message: message.id not in besides),
        ]

    def _candidates(self, text: str, space: str | None) -> tuple[list[Fact], list[Fact]]:
        """Returns current facts found by keywords or meaning, and retired facts found by keywords."""
        current = self._concerning(text, self.search.neighbours(text, space, MAX_CANDIDATES, self.models.get()))
        with suppress(LayerError):
            history = self.store.facts.search_history(Query(text, space, MAX_CANDIDATES))
            return current, self._concerning(text, self.store.get([fact.id for fact in history]).values())
        return current, []

    def _concerning(self, text: str, facts: Collection[Fact]) -> list[Fact]:
        """Leaves out another member's passport number if the text says "my passport number"."""
        left_out = self.readings.about_others(text, facts)
        return [fact for fact in facts if fact.id not in left_out]

    def _list_items(self, space: str | None) -> list[Fact]:
        return [item for item in self.store.of_kind(LIST_ITEM) if space in (None, item.space)]

    def _likely(
        self, description: Description, current: Sequence[Fact], history: Sequence[Fact], space: str | None
    ) -> list[Fact]:
        """Returns likely facts when none matches the words: allows for typos, other names and paraphrases."""
        wordings = [description, *map(Description, rewordings(description.text, self.readings.of(current)))]
        if named := [fact for fact in current if any(each.names(fact.text, loosely=True) for each in wordings)]:
            return named
        if description.is_statement:
            near = [(each, fact) for each in wordings for fact in self._near(each, current)]
            return distinct(fact for each, fact in near if self._may_say(each, fact))
        successors = [
            each for fact in history if description.names(fact.text) for each in self.store.successors(fact)[:1]
        ]
        answers = [fact for each in wordings for fact in self._answers(each, space)]
        return distinct([*(fact for fact in successors if fact.current), *answers])

    def _answers(self, description: Description, space: str | None) -> list[Fact]:
        """Returns the facts that answer the description when it is read as a question."""
        told = [fact for each in description.with_a_verb for fact in self.named(each.text, space) if fact.current]
        if not (description.wanted and self.models.loaded.available):
            return told
        hits = self.search.recall(description.question, space, CANDIDATES, "facts", locally=True, least=-1).hits
        found = [hit.fact for hit in hits if hit.fact and description.may_mean(hit.fact.text)]
        # Drops prose, which is matched sentence by sentence elsewhere.
        known = self.readings.of(fact for fact in self._concerning(description.text, found) if self.store.fact(fact.id))
        return [*told, *choose(description.question, known, self.models.loaded)]

    def _near(self, description: Description, facts: Sequence[Fact]) -> list[Fact]:
        nlp = self.models.loaded
        cosines = self.search.cosines(description.text, facts, nlp)
        near = [fact for fact in facts if nlp.rescale(cosines.get(fact.id, 0)) > PARAPHRASE_SIMILARITY]
        near = [fact for fact in near if description.may_mean(fact.text)]
        return sorted(near, key=lambda fact: -cosines[fact.id])[:MAX_COMPARED]

    def _may_say(self, description: Description, fact: Fact) -> bool:
        nlp, said = self.models.loaded, description.text
        is_reworded = reveals_any(said, fact.text) or may_be_a_translation(said, fact.text, nlp)
        return is_reworded or is_same(fact.text, said, nlp) or is_same(said, fact.text, nlp)

    def _may_repeat(self, other: Fact, fact: Fact) -> bool:
        nlp = self.models.loaded
        return may_be_a_translation(other.text, fact.text, nlp) or is_same(other.text, fact.text, nlp)

    def _are_same(self, one: str, other: str) -> bool:
        return is_same(one, other, self.models.loaded) and is_same(other, one, self.models.loaded)

    def _without_earlier_versions(self, facts: Sequence[Fact]) -> list[Fact]:
        """Drops facts that are erased anyway with a later version: what a current fact replaced, and old wordings."""
        earlier = {
            each.id
            for fact in facts
            for each in self.store.ancestors(fact.id, None if fact.current else ("edited", "duplicate"))
        }
        current = {fact.id for fact in facts if fact.current}
        earlier |= {fact.id for fact in facts if id_of_rest(fact) in current}
        copies = {(fact.space, *words(fact.text)): fact for fact in facts if not fact.current}
        return [fact for fact in facts if fact.id not in earlier and (fact.current or fact in copies.values())]


def is_a_name(text: str, targets: Sequence[Target]) -> bool:
    """Whether the text is only the name of someone or something, going by how the targets write it."""
    said = Description(text)
    found = ([parse(each.fact.text).tokens[at] for at in said.indexes_in(each.fact.text)] for each in targets)
    return said.is_bare and any(tokens and all(token.is_name for token in tokens) for tokens in found)


def may_be_a_translation(one: str, other: str, nlp: LoadedModels) -> bool:
    first, second = parse(one), parse(other)
    is_comparable = first.language != second.language and first.kin == second.kin
    return is_comparable and nlp.similarity(one, other) > TRANSLATION_SIMILARITY


def _target(fact: Fact, *descriptions: Description) -> Target:
    """Targets only a part of the fact if the descriptions match only that part, and otherwise the whole fact."""
    part = Target(fact, (*sorted({index for each in descriptions for index in each.indexes_in(fact.text)}),))
    return part if fact.current and part.kept else Target(fact)


def _search_for(tokens: Iterable[Token]) -> list[str]:
    return [word for token in tokens for word in words(token.typed)]
