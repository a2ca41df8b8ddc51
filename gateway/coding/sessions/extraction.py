"""Extracts entries, rules and preferences from a session's messages and tool calls, without a language model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN, REDACTED
from gateway.base.results import Link
from gateway.coding.graph.linking import Linker
from gateway.coding.rules.book import Rulebook
from gateway.coding.rules.wishes import is_passing, wishes_in
from gateway.coding.sessions import fixes
from gateway.coding.sessions.event import Step
from gateway.coding.sessions.finishing import reports_done
from gateway.coding.sessions.notes import Notes
from gateway.coding.sessions.spotting import Spotted, entries_in
from gateway.facts.saving import Saver
from gateway.models.loader import Models
from gateway.nlp import commands, lexicon
from gateway.nlp.coding.prose import Sentence, sentences_of
from gateway.nlp.coding.vocabulary import is_a_work_preference
from gateway.nlp.lexicon import any_of
from gateway.nlp.messages.understanding import Hints
from gateway.store.sessions import Topic
from gateway.store.store import Store
from gateway.sync.erasure import without_forgotten
from layers.fact import DEFAULT_SPACE, RULE, Fact, Origin, Source
from layers.words import words

_LIKES = any_of(r"""i (?:generally |usually |really |strongly )?(?:prefer|like|love|hate|dislike|always|never),
    (?:yo )?(?:prefiero|odio|siempre \w+o|nunca \w+o), (?:no )?me gustan?""")
_PREFERENCE = re.compile(rf"{_LIKES}\b(?! (?:it|that|this|how|what|the|eso|esto|como)\b)")
_FIRST_PERSON = ("i", "im", "ive", "my", "mi", "mis", "yo", "soy", "tengo", "vivo")


@dataclass(frozen=True)
class Extractor:
    store: Store
    saver: Saver
    models: Models
    linker: Linker
    notes: Notes
    book: Rulebook

    def read(self, topic: Topic, message: Message) -> None:
        """Saves the preferences, entries and rules in one message, and closes the tasks that it reports done."""
        by_owner = message.speaker == "owner"
        # The owner may restate a fact that was forgotten; an agent may not.
        text = without_forgotten(self.store, replace(message, source_id="") if by_owner else message).text
        said = sentences_of(commands.in_private(text)[0], message.speaker)
        self._finish_tasks(topic, message, said)
        preferences = [each for each in said if by_owner and _is_a_preference(each)]
        for each in preferences:
            # These are the owner's words, but sent with an agent's token, so they may not replace a personal fact.
            draft = replace(_draft(topic, message, Spotted("fact", (each,))), space=DEFAULT_SPACE, tags=("preference",))
            self.saver.save(draft, hints=Hints(never_replaces=True))
        found = entries_in(said, message.speaker, self.models.get())
        entries = [each for each in found if not (each.sentences[0] in preferences or _is_about_family(each.text))]
        for draft in (_draft(topic, message, each) for each in entries):
            if draft.kind == RULE:
                self.notes.note(topic, self.book.learn(replace(draft, tags=("draft",))))
            else:
                self.notes.keep(topic, draft)
        kept = [*preferences, *(sentence for each in entries for sentence in each.sentences)]
        for sentence in (each for each in said if by_owner and each not in kept):
            self._handle_other_sentence(_draft(topic, message, Spotted("fact", (sentence,))), sentence)

    def follow(self, topic: Topic, step: Step) -> None:
        """Tracks a command or edit. When it fixes a failed command, saves the error and a rule."""

        def noted(kind: str, text: str) -> Fact:
            source = Source(topic.agent, text, step.at)
            return Fact(text, kind=kind, space=topic.space, said_at=step.at, origin="agent", sources=(source,))

        for fix in fixes.follow(topic.failures, step):
            is_whole = REDACTED not in fix.rule and FORGOTTEN not in fix.rule
            error = self.notes.keep(topic, noted("error", fixes.described(fix.failure))) if is_whole else None
            if error and (rule := self.notes.save_once(topic, noted(RULE, fix.rule))):
                self.notes.link(topic, error, "led_to", rule.fact)

    def _handle_other_sentence(self, draft: Fact, sentence: Sentence) -> None:
        """Disputes the rules that an owner's sentence contradicts, and saves it if it is private or says "remember"."""
        for wish in wishes_in(sentence):
            self.book.dispute(wish.goes_against, draft.space, draft.said_at)
        if draft.private or _asks_to_remember(sentence):
            draft = replace(draft, text=commands.to_remember(draft.text) or draft.text)
            if _is_about_family(draft.text) or words(draft.text)[0] in _FIRST_PERSON:
                draft = replace(draft, space=DEFAULT_SPACE, origin="import")  # outside the grant, so it needs review
            self.saver.save(draft)

    def _finish_tasks(self, topic: Topic, message: Message, said: Sequence[Sentence]) -> None:
        """Closes the tasks that the message reports done. An agent's report on an owner's task goes to review."""
        tasks = [each for each in self.store.of_kind("task") if each.space == topic.space]
        for task in (each for each in tasks if each.said_at <= message.at):
            report = next((each for each in said if reports_done(each, task.text)), None)
            if report and (message.speaker == "owner" or not task.accepted):
                self.linker.finish(task, Source(message.channel, task.text, message.at))
            elif report:
                saved = self.notes.save_once(topic, _draft(topic, message, Spotted("fact", (report,))))
                if saved and saved.outcome == "saved" and saved.fact.current and not saved.fact.doubts:
                    self.linker.link(Link(saved.fact.id, "supersedes", task.id, topic.agent))


def _draft(topic: Topic, message: Message, entry: Spotted) -> Fact:
    origin: Origin = "owner" if message.speaker == "owner" else "agent"
    channel = message.channel if origin == "owner" else topic.agent
    sources = tuple(Source(channel, each.wording, message.at, message.id) for each in entry.sentences)
    fact = Fact(entry.text, kind=entry.kind, space=topic.space, said_at=message.at, origin=origin, sources=sources)
    return replace(fact, private=topic.hushed == "private")


def _is_a_preference(sentence: Sentence) -> bool:
    is_stated = _PREFERENCE.match(sentence.plain) and not (sentence.is_question or is_passing(sentence))
    return bool(is_stated) and is_a_work_preference(sentence.text, is_a_taste=True)


def _asks_to_remember(sentence: Sentence) -> bool:
    """Matches "remember ...", but not "note:", which programs print, or "remember to", which is an order."""
    asked = re.sub(r"(?i)^(?:(?:ok|also|and|oh|btw|y)\b[ ,]*)+|^not[ae]:.*", "", sentence.wording)
    rest = (commands.to_remember(asked) or "").lower().split()
    return len(rest) > 2 and not sentence.is_question and rest[0] not in {"to", *lexicon.QUESTION_WORDS}


def _is_about_family(text: str) -> bool:
    return any(first in ("my", "mi", "mis") and second in lexicon.KIN for first, second in pairwise(words(text)))
