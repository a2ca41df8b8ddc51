"""Saves a session's entries, and links each to earlier entries of the same topic."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gateway.access.sharing import is_held_back
from gateway.base.grant import Grant
from gateway.base.results import Link, Relation, Saved
from gateway.coding.agents.provenance import Provenance
from gateway.coding.graph.walking import GraphReader
from gateway.facts.saving import Saver
from gateway.nlp.coding.vocabulary import keys_in, situation_in
from gateway.store.sessions import Topic
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.fact import Fact, Source, digest

MOST_EARLIER, MOST_MODULES = 12, 3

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


@dataclass(frozen=True)
class Notes:
    store: Store
    writer: WriteCoordinator
    saver: Saver
    walker: GraphReader
    provenance: Provenance

    def save_once(self, topic: Topic, draft: Fact) -> Saved | None:
        """Saves an agent's entry, tagged by the restricted facts that its session was told."""
        draft = self.provenance.tagged(draft, Grant(topic.agent, topic.space, sessions=(topic.session,)))
        saved = self.saver.save_once(draft)
        if saved and is_held_back(saved.fact) and not is_held_back(draft):  # it needs a copy that all may see
            saved = self.saver.save(draft, among=lambda each: not is_held_back(each))
        if saved:
            self.provenance.note_saved([topic.session], saved)
        return saved

    def keep(self, topic: Topic, draft: Fact, *, links: bool = True) -> Fact | None:
        """Saves and links an entry. An agent's is never saved twice, even once retired; the owner may repeat one."""
        saved = self.saver.save(draft) if draft.accepted else self.save_once(topic, draft)
        if not (saved and saved.fact.current):
            return None
        fact = saved.fact
        if saved.outcome != "duplicate" and fact.id not in topic.entries:
            self.note(topic, fact)
            if links:
                self._link_to_earlier(topic, fact)
        return fact

    def note(self, topic: Topic, fact: Fact) -> None:
        """Adds the entry to the topic, and links it to its session."""
        topic.entries.append(fact.id)
        if fact.kind == "decision":
            topic.in_hand.append(fact.id)
        if session := self._session(topic, fact):
            self.link(topic, session, "led_to", fact)

    def link(self, topic: Topic, source: Fact, relation: Relation, target: Fact) -> None:
        self.store.links.put([Link(source.id, relation, target.id, topic.agent)])

    def note_edit(self, topic: Topic, path: str, at: datetime) -> None:
        """Links the first few files that are edited after a decision to that decision, as modules."""
        if "test" in situation_in(path) or path.startswith(("/", "..")) or len(path) > 200:
            return
        source = Source(topic.agent, path, at)
        for decision in self.store.get(topic.in_hand).values():
            shaped = [other for _, other in self.walker.beside(decision) if other.kind == "module"]
            draft = Fact(path, kind="module", space=topic.space, said_at=at, origin="agent", sources=(source,))
            if len(shaped) < MOST_MODULES and (saved := self.save_once(topic, draft)):
                self.link(topic, decision, "led_to", saved.fact)

    def earlier(self, topic: Topic) -> Sequence[Fact]:
        return [*self.store.get(topic.entries[-MOST_EARLIER:]).values()]

    def _link_to_earlier(self, topic: Topic, fact: Fact) -> None:
        """Links to earlier entries that share a keyword, and a decision to the attempt or learning just before it."""
        earlier = [each for each in self.earlier(topic) if each.id != fact.id]
        for other in earlier:
            directly_follows = fact.kind == "decision" and other is earlier[-1] and other.kind != "error"
            relation = _RELATIONS.get((other.kind, fact.kind))
            if relation and (directly_follows or keys_in(other.text) & keys_in(fact.text)):
                source, target = (fact, other) if relation == "informed_by" else (other, fact)
                self.link(topic, source, relation, target)

    def _session(self, topic: Topic, first: Fact) -> Fact | None:
        """Returns the session's entry, creating it if needed.

        Its text has no owner's words, which might be forgotten.
        """
        store, session_id = self.store, digest(f"session {topic.session}")
        with self.writer.exclusive():
            if not (store.tombstones.is_gone(session_id) or store.fact(session_id)):
                text = f"Session with {topic.agent} on {first.said_at.astimezone(self.saver.zone):%Y-%m-%d at %H:%M}"
                session = Fact(text, session_id, "session", space=topic.space, said_at=first.said_at, origin="agent")
                self.saver.commit([replace(session, sources=(Source(topic.agent, text, first.said_at),))])
            return store.fact(session_id)
