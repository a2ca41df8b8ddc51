"""Erases a fact and its earlier versions everywhere, and reports what was erased and what was kept."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gateway.base.errors import AmbiguousError, NoSuchFactError, NotFoundError
from gateway.base.message import Message
from gateway.base.results import Forgotten
from gateway.facts.forget_matching import Match, Matcher
from gateway.facts.forget_targets import (
    MESSAGE,
    REMINDER,
    Target,
    distinct,
    of_reminder,
    reminders_in,
    target_of,
    without_secret,
)
from gateway.facts.forget_traces import Traces
from gateway.facts.reconciling import id_of_rest, rest_of
from gateway.nlp.messages.forget_requests import topic_in
from gateway.nlp.secrets.scrubbing import scrub
from gateway.store.store import Store
from gateway.sync.remotes import Remotes
from layers.contract import LayerError
from layers.fact import Fact, Source
from layers.words import words


@dataclass(frozen=True)
class Forgetter:
    """Erases facts, reminders and sentences from every layer."""

    store: Store
    matcher: Matcher
    traces: Traces
    remotes: Remotes
    drain_hooks: Callable[[], object]  # archives what coding sessions have queued
    update_shared_file: Callable[[], object]

    def forget_described(self, text: str, space: str | None) -> Forgotten:
        """Forgets the one fact that `text` describes, or raises with the candidates. For callers with no dialogue."""
        self.store.catch_up()
        with suppress(NoSuchFactError):  # the member may only read it
            if target_of(self.store, text):
                return self.forget([text])
        topic = topic_in(text)
        match = Match(self.matcher.everything_about(topic, space, ())) if topic else self.matcher.match(text, space)
        targets = [each for each in match.targets if self.store.sharing.may_change(each.fact)]
        if (match.is_sure or match.is_only_one) and match.targets[0] in targets:
            return self.forget([match.targets[0].key])
        if facts := [each.fact for each in targets if each.fact.kind not in (REMINDER, MESSAGE)]:
            doubt = "Several facts match" if len(facts) > 1 else "One fact may be meant"
            options = "".join(f"\n  {fact.id}  {without_secret(fact).text}" for fact in facts)
            raise AmbiguousError(f"{doubt}, so nothing was forgotten. Give the id of one:{options}")
        raise NotFoundError("No fact matches that, so nothing was forgotten. `recuerda list` shows the ids.")

    def forget(self, keys: Collection[str], requests: Mapping[str, Collection[str]] | None = None) -> Forgotten:
        """Forgets each key: a fact's id or a `Target.key`.

        `requests` maps the messages that asked for this to their words that reveal the facts. Those are erased too.
        """
        requests = requests or {}
        self.drain_hooks()  # queued hook events may repeat the fact, and can be scrubbed only once archived
        targets = self._targets(keys)
        restated = {each.key: self.traces.wordings(each.gone) for each in targets}
        with self.store.lock():
            targets, reminders = self._targets(keys), reminders_in(self.store, None)
            named = {each.fact.id: _with_every_wording(each, restated.get(each.key, ())) for each in targets}
            versions = [old for each in targets for old in self.traces.other_versions(each.fact) if each.takes(old)]
            everything = _merged_by_id([*named.values(), *versions])
            kept = self._save_remainders(targets, everything)
            report = self.store.erase([*everything.values()]) if targets else {}
            for message_id, wordings in requests.items() if targets else ():
                self._blank(message_id, wordings)
            self.update_shared_file()
            left = {each.id for each in reminders_in(self.store, None)}
        facts = [each.gone for each in targets if each.fact.kind not in (REMINDER, MESSAGE)]
        earlier = {
            fact.text: fact for fact in versions if fact.retired in ("replaced", "undone") and fact.id not in named
        }
        removed = [of_reminder(each).fact for each in reminders if each.due and each.id not in (*left, *named)]
        is_private = any(fact.private for fact in facts)
        return Forgotten(
            [each.shown for each in targets],
            report | self.remotes.after_erasure(),
            earlier=[replace(each, private=each.private or is_private) for each in earlier.values()],
            kept=kept,
            reminders=_hiding_secrets(facts, removed),
            mentions=_hiding_secrets(facts, self._mentions(facts, kept, [*requests])),
        )

    def forget_message(self, message: Message) -> Forgotten:
        """Erases a message, its reply and the replies that quoted it. Facts taken from the message are kept."""
        with self.store.lock():
            responses = map(self.store.message, (message.reply_id, message.notice_id))
            report = self.store.erase_messages([message, *filter(None, responses)])
        return Forgotten([], report, [message.id])

    def _blank(self, message_id: str, wordings: Collection[str]) -> None:
        """Replaces these wordings with "[forgotten]" in one stored message."""
        if message := self.store.message(message_id):
            text, subject = (scrub(each, wordings, (), is_source=True) for each in (message.text, message.subject))
            self.store.scrub_messages([replace(message, text=text, subject=subject)])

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
            self.store.commit([*rests.values(), *relinked])
        return distinct(each for each in kept if each.current and each.id not in erased)

    def _mentions(self, facts: Sequence[Fact], kept: Sequence[Fact], besides: Sequence[str]) -> list[Fact]:
        spaces = {fact.space for fact in facts}
        space = spaces.pop() if len(spaces) == 1 else None
        translations = {each for fact in facts for each in self.traces.translations(fact)}
        found = self.matcher.still_mentioning(facts, space, besides, translations) if facts else []
        return [replace(each.gone, id=each.key) for each in found if each.fact.id not in {fact.id for fact in kept}]


def _merged_by_id(facts: Sequence[Fact]) -> dict[str, Fact]:
    """Returns the first fact with each id, with the sources of all that have it."""
    merged: dict[str, Fact] = {}
    for fact in facts:
        known = merged.setdefault(fact.id, fact)
        merged[fact.id] = replace(known, sources=tuple(dict.fromkeys([*known.sources, *fact.sources])))
    return merged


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
