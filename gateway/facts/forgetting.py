"""Erases a fact and its earlier versions everywhere, and reports what was erased and what was kept."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.base.errors import AmbiguousError, NotFoundError
from gateway.base.message import Message
from gateway.base.results import Forgotten
from gateway.base.spaces import is_project
from gateway.facts.forget_matching import Match, Matcher, may_be_a_translation
from gateway.facts.forget_targets import (
    EARLIER_VERSIONS,
    MESSAGE,
    REMINDER,
    Target,
    of_reminder,
    reminders_in,
    target_of,
    without_secret,
)
from gateway.facts.reconciling import id_of_rest, rest_of
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.nlp.coding.decisions import ABOUT_CHOOSING
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.comparing.descriptions import reveals_any
from gateway.nlp.comparing.duplicates import is_same
from gateway.nlp.comparing.supersession import supersession
from gateway.nlp.messages.forget_requests import topic_in
from gateway.nlp.parsing.clauses import sentences, split
from gateway.nlp.parsing.statement import parse
from gateway.nlp.secrets.scrubbing import repeats, scrub, without_titles
from gateway.search.archive.search import ArchiveSearch
from gateway.search.recall import Search
from gateway.store.store import CLOUD, Store
from gateway.sync.cloud import CloudSync
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError, Query
from layers.fact import DEFAULT_SPACE, Fact, Source
from layers.words import words

MAX_MESSAGES_READ = 20
ECHO_WORD_SHARE = 0.75  # the share of a fact's words that a sentence must have to count as repeating it
MIN_SIMILARITY, TRANSLATION_THRESHOLD = 0.5, 0.9  # similarity thresholds


@dataclass(frozen=True)
class Forgetter:
    store: Store
    writer: WriteCoordinator
    search: Search
    archive: ArchiveSearch
    models: Models
    cloud: CloudSync | None
    drain_hooks: Callable[[], object]  # archives what coding sessions have queued
    update_shared_file: Callable[[], object]

    @property
    def matcher(self) -> Matcher:
        return Matcher(self.store, self.search, self.models)

    def forget_described(self, text: str, space: str | None) -> Forgotten:
        """Forgets the one fact that `text` describes, or raises with the candidates. For callers with no dialogue."""
        self.writer.catch_up()
        if target_of(self.store, text):
            return self.forget([text])
        topic = topic_in(text)
        match = Match(self.matcher.everything_about(topic, space, ())) if topic else self.matcher.match(text, space)
        if match.is_sure or match.is_only_one:
            return self.forget([match.targets[0].key])
        if facts := [each.fact for each in match.targets if each.fact.kind not in (REMINDER, MESSAGE)]:
            doubt = "Several facts match" if len(facts) > 1 else "One fact may be meant"
            options = "".join(f"\n  {fact.id}  {without_secret(fact).text}" for fact in facts)
            raise AmbiguousError(f"{doubt}, so nothing was forgotten. Give the id of one:{options}")
        raise NotFoundError("No fact matches that, so nothing was forgotten. `recuerda list` shows the ids.")

    def forget(self, keys: Collection[str], besides: Sequence[str] = ()) -> Forgotten:
        """Forgets each key: a fact's id or a `Target.key`. Messages in `besides` are not reported as mentions."""
        self.drain_hooks()  # queued hook events may repeat the fact, and can be scrubbed only once archived
        targets = self._targets(keys)
        restated = {each.key: [*self._restatements(each.gone), *self._echoes(each.gone)] for each in targets}
        with self.writer.exclusive():
            targets, reminders = self._targets(keys), reminders_in(self.store, None)
            named = {each.fact.id: _with_every_wording(each, restated.get(each.key, ())) for each in targets}
            versions = [
                version for each in targets for version in self._other_versions(each.fact) if each.takes(version)
            ]
            everything: dict[str, Fact] = {}
            for fact in (*named.values(), *versions):
                known = everything.setdefault(fact.id, fact)
                everything[fact.id] = replace(known, sources=(*dict.fromkeys((*known.sources, *fact.sources)),))
            kept = self._save_remainders(targets, everything)
            report = self.writer.erase([*everything.values()]) if targets else {}
            self.update_shared_file()
            left = {each.id for each in reminders_in(self.store, None)}
        if self.cloud:
            self.cloud.layer.invalidate()
        report[CLOUD] = "off"
        report |= dict.fromkeys(self.store.remotes, "queued")
        facts = [each.gone for each in targets if each.fact.kind not in (REMINDER, MESSAGE)]
        earlier = {
            fact.text: fact for fact in versions if fact.retired in ("replaced", "undone") and fact.id not in named
        }
        removed = [of_reminder(each).fact for each in reminders if each.due and each.id not in (*left, *named)]
        is_private = any(fact.private for fact in facts)
        return Forgotten(
            [each.shown for each in targets],
            report,
            earlier=[replace(each, private=each.private or is_private) for each in earlier.values()],
            kept=kept,
            reminders=_hiding_secrets(facts, removed),
            mentions=_hiding_secrets(facts, self._mentions(facts, kept, besides)),
        )

    def forget_message(self, message: Message) -> Forgotten:
        """Erases a message, its reply and the replies that quoted it. Facts taken from the message are kept."""
        with self.writer.exclusive():
            report = self.writer.erase_messages([message, *filter(None, [self.store.message(message.reply_id)])])
        return Forgotten([], report, [message.id])

    def blank(self, message_id: str, wordings: Collection[str]) -> None:
        with self.writer.exclusive():
            if message := self.store.message(message_id):
                text, subject = (scrub(each, wordings, (), is_source=True) for each in (message.text, message.subject))
                self.writer.erase_from_store([], [replace(message, text=text, subject=subject)])

    def _targets(self, keys: Collection[str]) -> list[Target]:
        """Resolves keys to targets. A proposal maps to the fact's latest version, and parts of one fact are merged."""
        present = {}
        with suppress(LayerError):
            present = self.store.proposals.present_ids()
        found: dict[str, Target] = {}
        for target in filter(None, (target_of(self.store, present.get(key, key)) for key in keys)):
            other = found.get(target.fact.id, target)
            places = (*sorted({*target.places, *other.places}),) if target.places and other.places else ()
            found[target.fact.id] = replace(target, places=places)
        return [*found.values()]

    def _save_remainders(self, targets: Sequence[Target], erased: Mapping[str, Fact]) -> list[Fact]:
        """Saves the remainder of each partly erased fact. Returns the remainders and the related current facts."""
        rests = {each.fact.id: rest for each in targets if each.fact.current for rest in rest_of(each.fact, each.kept)}
        kept, relinked = [*rests.values(), *self.store.get([*map(id_of_rest, erased.values())]).values()], []
        for fact in erased.values():
            later = [rests.get(each.id, each) for each in (*self.store.successors(fact), fact)]
            later = [each for each in later if each.id not in erased]
            kept += later[:1]
            # Relinks earlier versions. Otherwise they would be cut off from the current one and survive its erasure.
            before = [each for each in self.store.predecessors(fact.id) if each.id not in erased]
            relinked += [replace(each, successor=later[-1].id) for each in before if later]
        if rests or relinked:
            self.writer.commit([*rests.values(), *relinked])
        return [*{each.id: each for each in kept if each.current and each.id not in erased}.values()]

    def _mentions(self, facts: Sequence[Fact], kept: Sequence[Fact], besides: Sequence[str]) -> list[Fact]:
        spaces = {fact.space for fact in facts}
        space = spaces.pop() if len(spaces) == 1 else None
        translations = {
            source.wording
            for fact in facts
            for text, source in self._similar_clauses(fact, fact.space)
            if may_be_a_translation(text, fact.text, self.models.loaded)
        }
        found = self.matcher.still_mentioning(facts, space, besides, translations) if facts else []
        return [replace(each.gone, id=each.key) for each in found if each.fact.id not in {fact.id for fact in kept}]

    def _restatements(self, fact: Fact) -> list[Source]:
        """Finds where the owner paraphrased the fact. A personal fact is searched for in every space."""
        said = self._similar_clauses(fact, None if fact.space == DEFAULT_SPACE else fact.space)
        return [source for text, source in said if _restates(text, without_titles(fact.text), self.models.loaded)]

    def _similar_clauses(self, fact: Fact, space: str | None) -> Iterator[tuple[str, Source]]:
        """Yields the clauses of the owner's messages that are most similar to the fact."""
        with suppress(LayerError):
            found = self.archive.candidates(
                fact.text, space, MAX_MESSAGES_READ, lambda message, _: message.speaker == "owner"
            )
            for each in found:
                for clause in split(each.excerpt.strip("… ")):
                    yield clause.text, Source(each.message.channel, clause.wording, each.message.at, each.message.id)

    def _echoes(self, fact: Fact) -> Iterator[Source]:
        """Yields the sentences in which a coding agent repeated most of the fact's words."""
        if len(wanted := keys_in(fact.text) - ABOUT_CHOOSING - keys_in("dont")) < 2:
            return
        with suppress(LayerError):
            found = self.archive.candidates(
                fact.text,
                None,
                MAX_MESSAGES_READ,
                lambda each, _: each.speaker == "assistant" and is_project(each.space),
            )
            for message in (each.message for each in found if fact.space in (DEFAULT_SPACE, each.message.space)):
                for sentence in sentences(message.text):
                    if len(wanted & keys_in(sentence)) >= ECHO_WORD_SHARE * len(wanted):
                        yield Source(message.channel, sentence, message.at, message.id)

    def _other_versions(self, fact: Fact) -> list[Fact]:
        """Returns what would reveal the fact: what it replaced, earlier wordings, merged duplicates and copies.

        What a retired fact replaced is left out, because it is also the history of the current fact.
        """
        if fact.kind in (REMINDER, MESSAGE):
            return []
        reasons = EARLIER_VERSIONS if fact.current else ("edited", "duplicate")
        versions = self.store.ancestors(fact.id, reasons) + self.store.recovery_copy.versions_of(fact.id)
        versions += self._undone_replacements(fact) if fact.current else []
        alike = self.search.neighbours(fact.text, fact.space, 20, None) if fact.current else []
        with suppress(LayerError):
            alike += self.store.sqlite.search_history(Query(fact.text, fact.space, 20))
        # Under the headings "Ana" and "Luis", the same words are two facts.
        nested = [each for each in alike if {*each.tags} <= {*fact.tags} or {*fact.tags} <= {*each.tags}]
        # A partly replaced fact still contains the words of its remainder.
        said_in = {source.message_id or source.said_at for source in fact.sources}
        wholes = [
            each
            for each in alike
            if id_of_rest(each) == fact.id
            or (
                each.retired
                and repeats(each.text, [fact.text])
                and said_in & {source.message_id or source.said_at for source in each.sources}
            )
        ]
        return versions + wholes + [each for each in nested if words(each.text) == words(fact.text)]

    def _undone_replacements(self, fact: Fact) -> list[Fact]:
        """Returns the facts that had replaced this one until the owner said "undo"."""
        with suppress(LayerError):
            changes = [each.details for each in self.store.archive.mentioning(fact.id)]
            return [
                later
                for saved in (each.saved for each in changes if fact.id in each.replaced)
                for later in self.store.get(saved).values()
                if later.retired == "undone" and (len(saved) == 1 or supersession(fact.text, later.text, None) != "no")
            ]
        return []


def _hiding_secrets(forgotten: Sequence[Fact], others: Sequence[Fact]) -> list[Fact]:
    """Masks, in `others`, the words that `without_secret` hides in the forgotten facts."""
    hidden = {word for fact in forgotten for word in {*words(fact.text)} - {*words(without_secret(fact).text)}}
    return [
        replace(each, text=" ".join("..." if hidden & {*words(word)} else word for word in each.text.split(" ")))
        for each in others
    ]


def _with_every_wording(target: Target, restated: Sequence[Source]) -> Fact:
    fact = target.fact
    part = [Source("api", target.gone.text, fact.said_at)] if target.kept else []
    return replace(fact, sources=(*fact.sources, *part, *restated))


def _restates(said: str, fact: str, nlp: LoadedModels | None) -> bool:
    similarity = nlp.similarity(said, fact) if nlp else 1
    if nlp and similarity > TRANSLATION_THRESHOLD and parse(said).language != parse(fact).language:
        return reveals_any(said, fact) or nlp.judge(said, fact)["same"] > TRANSLATION_THRESHOLD
    return similarity > MIN_SIMILARITY and is_same(said, fact, nlp)
