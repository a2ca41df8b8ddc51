"""Saves the entries, rules and preferences in a session's messages and tool calls, without a language model."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from gateway.base.agent_requests import Step
from gateway.base.grant import Grant
from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN, REDACTED
from gateway.base.results import Link, Relation, Saved
from gateway.coding.graph import Graph
from gateway.coding.provenance import Provenance
from gateway.coding.rules import Rules
from gateway.coding.sessions import detection, fixes
from gateway.coding.sessions.detection import Candidate
from gateway.coding.teams import Team
from gateway.core import Core
from gateway.nlp import commands
from gateway.nlp.coding.prose import Sentence, sentences_of
from gateway.nlp.coding.vocabulary import keys_in, situation_in
from gateway.nlp.messages.understanding import Hints
from gateway.store.erasure import without_forgotten
from gateway.store.sessions import Topic
from layers.fact import DEFAULT_SPACE, RULE, Fact, Source, digest
from layers.words import words

MOST_EARLIER, MOST_MODULES, MOST_CALLS = 12, 3, 200

_FOR_THE_TEAM = ("decision", "learning", "attempt", "module")  # nothing else from a transcript is shared by itself
_FIRST_PERSON = ("i", "im", "ive", "my", "mi", "mis", "yo", "soy", "tengo", "vivo")
# From the kind of an earlier entry to that of a later one.
_RELATIONS: dict[tuple[str, str], Relation] = {
    ("attempt", "decision"): "led_to",
    ("attempt", "error"): "led_to",
    ("attempt", "learning"): "led_to",
    ("error", "learning"): "led_to",
    ("error", "decision"): "informed_by",
    ("learning", "decision"): "informed_by",
    ("decision", "task"): "led_to",
}


class EntryWriter:
    """Saves a session's entries, and links each to its session and to earlier entries of the same topic."""

    def __init__(self, core: Core, graph: Graph, provenance: Provenance) -> None:
        self._store, self._saver, self._zone = core.store, core.saver, core.settings.zone
        self._graph, self._provenance, self._team = graph, provenance, Team(core.store)

    def save(self, topic: Topic, draft: Fact, *, link_to_earlier: bool = True) -> Fact | None:
        """Saves and links an entry. An agent's is never saved twice, even once retired; the owner may repeat one."""
        saved = self._saver.save(self._marked(draft)) if draft.accepted else self.save_once(topic, draft)
        if not (saved and saved.fact.current):
            return None
        if saved.outcome != "duplicate" and saved.fact.id not in topic.entries:
            self.add_to_topic(topic, saved.fact)
            if link_to_earlier:
                self._link_to_earlier(topic, saved.fact)
        return saved.fact

    def save_once(self, topic: Topic, draft: Fact) -> Saved | None:
        """Saves an agent's entry with no links, tagged by the restricted facts that its session was told."""
        draft = self._provenance.tag_entry(
            self._marked(draft), Grant(topic.agent, topic.space, sessions=(topic.session,))
        )
        saved = self._saver.save_once(draft)
        if saved and saved.fact.is_held_back and not draft.is_held_back:  # it needs a copy that all may see
            saved = self._saver.save(draft, among=lambda each: not each.is_held_back)
        if saved:
            self._provenance.record_saved([topic.session], saved)
        return saved

    def save_edit(self, topic: Topic, path: str, at: datetime) -> None:
        """Links the first few files that are edited after a decision to that decision, as modules."""
        if "test" in situation_in(path) or path.startswith(("/", "..")) or len(path) > 200:
            return
        for decision in self._store.get(topic.in_hand).values():
            modules = sum(other.kind == "module" for other in self._graph.neighbours(decision).values())
            if modules < MOST_MODULES and (saved := self.save_once(topic, _agent_draft(topic, "module", path, at))):
                self._link(topic, decision, "led_to", saved.fact)

    def save_fix(self, topic: Topic, fix: fixes.Fix, at: datetime) -> None:
        """Saves a command's error, and the rule that its fix suggests."""
        if REDACTED in fix.rule or FORGOTTEN in fix.rule:
            return
        error = self.save(topic, _agent_draft(topic, "error", fix.error, at))
        if error and (rule := self.save_once(topic, _agent_draft(topic, RULE, fix.rule, at))):
            self._link(topic, error, "led_to", rule.fact)

    def add_to_topic(self, topic: Topic, fact: Fact) -> None:
        """Adds a saved entry to the topic, and links it to its session."""
        topic.entries.append(fact.id)
        if fact.kind == "decision":
            topic.in_hand.append(fact.id)
        if session := self._session(topic, fact.said_at):
            self._link(topic, session, "led_to", fact)

    def earlier(self, topic: Topic) -> list[Fact]:
        """Returns the topic's latest entries."""
        return [*self._store.get(topic.entries[-MOST_EARLIER:]).values()]

    def _marked(self, draft: Fact) -> Fact:
        return self._team.marked(draft, is_for_the_team=draft.kind in _FOR_THE_TEAM)

    def _link(self, topic: Topic, source: Fact, relation: Relation, target: Fact) -> None:
        self._store.shared_links.put([Link(source.id, relation, target.id, topic.agent)])

    def _link_to_earlier(self, topic: Topic, fact: Fact) -> None:
        """Links to earlier entries that share a keyword, and a decision to the attempt or learning just before it."""
        earlier = [each for each in self.earlier(topic) if each.id != fact.id]
        for other in earlier:
            directly_follows = fact.kind == "decision" and other is earlier[-1] and other.kind != "error"
            relation = _RELATIONS.get((other.kind, fact.kind))
            if relation and (directly_follows or keys_in(other.text) & keys_in(fact.text)):
                source, target = (fact, other) if relation == "informed_by" else (other, fact)
                self._link(topic, source, relation, target)

    def _session(self, topic: Topic, at: datetime) -> Fact | None:
        """Returns the session's entry, creating it if needed. It has none of the owner's words to forget."""
        store, session_id = self._store, digest(f"session {topic.session}")
        with store.lock():
            if not (store.tombstones.is_gone(session_id) or store.fact(session_id)):
                text = f"Session with {topic.agent} on {at.astimezone(self._zone):%Y-%m-%d at %H:%M}"
                self._saver.commit([replace(_agent_draft(topic, "session", text, at), id=session_id)])
            return store.fact(session_id)


class Extractor:
    """Decides what to save from one message or tool call."""

    def __init__(self, core: Core, graph: Graph, entries: EntryWriter, rules: Rules) -> None:
        self._store, self._saver, self._models = core.store, core.saver, core.models
        self._graph, self._entries, self._rules, self._team = graph, entries, rules, Team(core.store)

    def read_message(self, topic: Topic, message: Message) -> None:
        """Saves the preferences, entries and rules in a message, and closes the tasks that it reports done."""
        by_owner = message.speaker == "owner"
        # The owner may restate a fact that was forgotten; an agent may not.
        text = without_forgotten(self._store, replace(message, source_id="") if by_owner else message).text
        said = sentences_of(commands.in_private(text)[0], message.speaker)
        self._finish_tasks(topic, message, said)
        preferences = [each for each in said if by_owner and detection.is_a_preference(each)]
        for sentence in preferences:
            # These are the owner's words, but sent with an agent's token, so they may not replace a personal fact.
            draft = replace(_draft(topic, message, Candidate((sentence,))), space=DEFAULT_SPACE, tags=("preference",))
            self._saver.save(draft, hints=Hints(never_replaces=True))
        used = [*preferences]
        for candidate in detection.candidates_in(said, message.speaker, self._models.get()):
            if candidate.sentences[0] in preferences or detection.is_about_family(candidate.text):
                continue
            used += candidate.sentences
            draft = _draft(topic, message, candidate)
            if draft.kind == RULE:
                self._entries.add_to_topic(topic, self._rules.learn(replace(draft, tags=("draft",))))
            else:
                self._entries.save(topic, draft)
        for sentence in (each for each in said if by_owner and each not in used):
            self._read_other_sentence(_draft(topic, message, Candidate((sentence,))), sentence)

    def read_tool_call(self, topic: Topic, step: Step) -> None:
        """Saves an edited file as a module, and the error and the rule when a step fixes a failed command."""
        # Also for an edit that a hook already reported: only the transcript shows which decision it followed.
        if step.kind == "edit" and step.text:
            self._entries.save_edit(topic, step.text, step.at)
        if step.id not in topic.calls:
            topic.calls = [*topic.calls, *filter(None, [step.id])][-MOST_CALLS:]
            for fix in fixes.track(topic.failures, step):
                self._entries.save_fix(topic, fix, step.at)

    def _read_other_sentence(self, draft: Fact, sentence: Sentence) -> None:
        """Disputes the rules that an owner's sentence contradicts, and saves it if it is private or says "remember"."""
        for instruction in detection.instructions_in(sentence):
            self._rules.dispute(instruction.contradicts, draft.space, draft.said_at)
        if draft.private or detection.asks_to_remember(sentence):
            draft = replace(draft, text=commands.to_remember(draft.text) or draft.text)
            if detection.is_about_family(draft.text) or words(draft.text)[0] in _FIRST_PERSON:
                draft = replace(draft, space=DEFAULT_SPACE, origin="import")  # outside the grant, so it needs review
            self._saver.save(self._team.marked(draft, is_for_the_team=False))

    def _finish_tasks(self, topic: Topic, message: Message, said: Sequence[Sentence]) -> None:
        """Closes the tasks that the message reports done. An agent's report on an owner's task goes to review.

        So does any report on a teammate's task.
        """
        for task in [f for f in self._store.of_kind("task") if f.space == topic.space and f.said_at <= message.at]:
            report = next((each for each in said if detection.reports_done(each, task.text)), None)
            if report and (message.speaker == "owner" or not task.accepted) and self._team.may_change(task):
                sources = (*task.sources, Source(message.channel, task.text, message.at))
                self._saver.commit([replace(task, retired="done", sources=sources)])
            elif report and self._store.sharing.may_write(task.space):
                saved = self._entries.save_once(topic, _draft(topic, message, Candidate((report,))))
                if saved and saved.outcome == "saved" and saved.fact.current and not saved.fact.doubts:
                    self._graph.link(saved.fact.id, "supersedes", task.id, topic.agent)


def _agent_draft(topic: Topic, kind: str, text: str, at: datetime) -> Fact:
    sources = (Source(topic.agent, text, at),)
    return Fact(text, kind=kind, space=topic.space, said_at=at, origin="agent", sources=sources)


def _draft(topic: Topic, message: Message, candidate: Candidate) -> Fact:
    by_owner = message.speaker == "owner"
    channel = message.channel if by_owner else topic.agent
    return replace(
        _agent_draft(topic, candidate.kind, candidate.text, message.at),
        origin="owner" if by_owner else "agent",
        sources=tuple(Source(channel, each.wording, message.at, message.id) for each in candidate.sentences),
        private=topic.hushed == "private",
    )
