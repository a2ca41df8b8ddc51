"""Finds what the owner asked to forget, and forgets it everywhere."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.agents.shared_file import SharedFile
from gateway.archive.search import ArchiveSearch
from gateway.language.choices import ABOUT_CHOOSING
from gateway.language.clauses import sentences, split
from gateway.language.pairs import judge
from gateway.language.sameness import is_same
from gateway.language.scrubbing import scrub, without_titles
from gateway.language.software import keys_in
from gateway.language.statement import parse
from gateway.message import Message
from gateway.models.loader import Models
from gateway.models.meaning import Meaning
from gateway.recall.search import Search
from gateway.results import Forgotten
from gateway.sessions.listener import Listener
from gateway.spaces import is_project
from gateway.state.record import CLOUD, Record
from gateway.sync.cloud import CloudSync
from gateway.sync.keeper import Keeper
from layers.contract import LayerError, Query
from layers.fact import DEFAULT_SPACE, Fact, Source
from layers.words import content_words, stem_keys, text_keys, words

MOST_MESSAGES_READ, SPOOL_SECONDS = 20, 30
AN_ECHO = 0.75  # the share of a fact's words
WORTH_READING, A_TRANSLATION = 0.5, 0.9  # similarities


@dataclass(frozen=True)
class Forgetter:
    record: Record
    keeper: Keeper
    search: Search
    archive: ArchiveSearch
    models: Models
    cloud: CloudSync | None
    listener: Listener
    shared_file: SharedFile

    def match(self, description: str, space: str | None) -> list[Fact]:
        """Facts that the words name: said the same way, or holding every one of them. A near miss is no match."""
        meaning = self.models.get()
        current = self.search.neighbours(description, space, 20, meaning)
        history: list[Fact] = []
        with suppress(LayerError):
            history += self.record.sqlite.search_history(Query(description, space))
        for candidates in (current, history):
            exact = [fact for fact in candidates if words(fact.text) == words(description)]
            if found := exact or [fact for fact in candidates if _is_named(fact, description)]:
                return found
        return [f for f in current if is_same(f.text, description, meaning) and is_same(description, f.text, meaning)]

    def forget(self, ids: Collection[str]) -> Forgotten:
        self.listener.drain(wait=SPOOL_SECONDS)  # what is queued may repeat it, and can be scrubbed once archived
        restated = {fact.id: [*self._restatements(fact), *self._echoes(fact)] for fact in self.record.get(ids).values()}
        with self.keeper.exclusive():
            facts = [*self.record.get(ids).values()]
            everything: dict[str, Fact] = {}
            for each in (version for fact in facts for version in (fact, *self._other_versions(fact))):
                known = everything.get(each.id) or replace(each, sources=(*restated.get(each.id, ()),))
                everything[each.id] = replace(known, sources=(*known.sources, *each.sources))
            report = self.keeper.erase([*everything.values()]) if facts else {}
            self.shared_file.update()
        if self.cloud:
            self.cloud.layer.invalidate()
        report[CLOUD] = "off"
        report |= dict.fromkeys(self.record.remotes, "queued")
        return Forgotten(facts, report)

    def forget_message(self, message: Message) -> Forgotten:
        """With its reply, and the replies that quoted it. Facts that came from it stay."""
        with self.keeper.exclusive():
            report = self.keeper.erase_messages([message, *filter(None, [self.record.message(message.reply_id)])])
        return Forgotten([], report, [message.id])

    def blank(self, message_id: str, wordings: Collection[str]) -> None:
        with self.keeper.exclusive():
            if message := self.record.message(message_id):
                blanked = replace(message, text=scrub(message.text, wordings, (), is_source=True))
                self.keeper.erase_from_record([], [blanked])

    def _restatements(self, fact: Fact) -> Iterator[Source]:
        """Where the owner said the same in other words. A personal fact is looked for in every space."""
        space, meaning = None if fact.space == DEFAULT_SPACE else fact.space, self.models.loaded
        with suppress(LayerError):
            found = self.archive.candidates(
                fact.text, space, MOST_MESSAGES_READ, lambda message, _: message.speaker == "owner"
            )
            for each in found:
                for clause in split(each.excerpt.strip("… ")):
                    if _restates(clause.text, without_titles(fact.text), meaning):
                        yield Source(each.message.channel, clause.wording, each.message.at, each.message.id)

    def _echoes(self, fact: Fact) -> Iterator[Source]:
        """Where a coding agent said it back, in most of its words."""
        if len(wanted := keys_in(fact.text) - ABOUT_CHOOSING - keys_in("dont")) < 2:
            return
        with suppress(LayerError):
            found = self.archive.candidates(
                fact.text,
                None,
                MOST_MESSAGES_READ,
                lambda each, _: each.speaker == "assistant" and is_project(each.space),
            )
            for message in (each.message for each in found if fact.space in (DEFAULT_SPACE, each.message.space)):
                for sentence in sentences(message.text):
                    if len(wanted & keys_in(sentence)) >= AN_ECHO * len(wanted):
                        yield Source(message.channel, sentence, message.at, message.id)

    def _other_versions(self, fact: Fact) -> list[Fact]:
        """Earlier wordings, merged duplicates and exact copies, which would each give it away."""
        versions = self.record.ancestors(fact.id, ("edited", "duplicate")) + self.record.spare.versions_of(fact.id)
        alike = self.search.neighbours(fact.text, fact.space, 20, None) if fact.current else []
        with suppress(LayerError):
            alike += self.record.sqlite.search_history(Query(fact.text, fact.space, 20))
        # Under the headings "Ana" and "Luis", the same words are two facts.
        nested = [each for each in alike if {*each.tags} <= {*fact.tags} or {*fact.tags} <= {*each.tags}]
        return versions + [each for each in nested if words(each.text) == words(fact.text)]


def _restates(said: str, fact: str, meaning: Meaning | None) -> bool:
    similarity = meaning.similarity(said, fact) if meaning else 1
    if meaning and similarity > A_TRANSLATION and parse(said).language != parse(fact).language:
        return judge(said, fact, meaning)["same"] > A_TRANSLATION
    return similarity > WORTH_READING and is_same(said, fact, meaning)


def _is_named(fact: Fact, description: str) -> bool:
    keys, statement, named = text_keys(fact.text), parse(fact.text), parse(description)
    if not content_words(description) or not named.kin <= statement.kin:
        return False
    if named.verb_at is not None and (named.kin != statement.kin or named.is_negated != statement.is_negated):
        return False  # "I live in Lyon" does not name "my sister lives in Lyon"
    if all(stem_keys(word) & keys for word in content_words(description)):
        return True
    specific = [
        token for token in named.content if token.key not in ("number", "thing", "fact", "info", "rule", "regla")
    ]
    return bool(specific) and all(map(statement.has, specific))
