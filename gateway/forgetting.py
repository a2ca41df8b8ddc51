"""Finds what the owner asked to forget, and forgets it everywhere."""

from collections.abc import Collection
from contextlib import suppress

from gateway.language.sameness import is_same
from gateway.language.statement import parse
from gateway.message import Message
from gateway.models.loader import Models
from gateway.recall.search import Search
from gateway.results import Forgotten
from gateway.state.record import CLOUD, Record
from gateway.sync.cloud import CloudSync
from gateway.sync.keeper import Keeper
from layers.contract import LayerError, Query
from layers.fact import Fact
from layers.words import content_words, stem_keys, text_keys, words


class Forgetter:
    def __init__(self, record: Record, keeper: Keeper, search: Search, models: Models, cloud: CloudSync | None) -> None:
        self._record, self._keeper, self._search, self._models, self._cloud = record, keeper, search, models, cloud

    def match(self, description: str, space: str | None) -> list[Fact]:
        """Facts that the words name: said the same way, or holding every one of them. A near miss is no match."""
        meaning = self._models.get()
        current = self._search.neighbours(description, space, 20, meaning)
        history: list[Fact] = []
        with suppress(LayerError):
            history += self._record.sqlite.search_history(Query(description, space))
        for candidates in (current, history):
            exact = [fact for fact in candidates if words(fact.text) == words(description)]
            if found := exact or [fact for fact in candidates if _is_named(fact, description)]:
                return found
        return [f for f in current if is_same(f.text, description, meaning) and is_same(description, f.text, meaning)]

    def forget(self, ids: Collection[str]) -> Forgotten:
        with self._keeper.exclusive():
            facts = [*self._record.get(ids).values()]
            everything = {each.id: each for fact in facts for each in (fact, *self._other_versions(fact))}
            report = self._keeper.erase([*everything.values()]) if facts else {}
        if self._cloud:
            self._cloud.layer.invalidate()
        return Forgotten(facts, report | {CLOUD: "queued" if self._cloud else "off"})

    def forget_message(self, message: Message) -> Forgotten:
        """With its reply, and the replies that quoted it. Facts that came from it stay."""
        with self._keeper.exclusive():
            report = self._keeper.erase_messages([message, *filter(None, [self._record.message(message.reply_id)])])
        return Forgotten([], report, [message.id])

    def _other_versions(self, fact: Fact) -> list[Fact]:
        """Earlier wordings, merged duplicates and exact copies, which would each give it away."""
        versions = self._record.ancestors(fact.id, ("edited", "duplicate"))
        alike = self._search.neighbours(fact.text, fact.space, 20, None) if fact.current else []
        with suppress(LayerError):
            alike += self._record.sqlite.search_history(Query(fact.text, fact.space, 20))
        # Under the headings "Ana" and "Luis", the same words are two facts.
        nested = [each for each in alike if {*each.tags} <= {*fact.tags} or {*fact.tags} <= {*each.tags}]
        return versions + [each for each in nested if words(each.text) == words(fact.text)]


def _is_named(fact: Fact, description: str) -> bool:
    keys, statement, named = text_keys(fact.text), parse(fact.text), parse(description)
    if not content_words(description) or not named.kin <= statement.kin:
        return False
    if named.verb_at is not None and (named.kin != statement.kin or named.is_negated != statement.is_negated):
        return False  # "I live in Lyon" does not name "my sister lives in Lyon"
    if all(stem_keys(word) & keys for word in content_words(description)):
        return True
    specific = [token for token in named.content if token.key not in ("number", "thing", "fact", "info")]
    return bool(specific) and all(map(statement.has, specific))
