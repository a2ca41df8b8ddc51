"""Processes a session's steps in order: archives the messages, groups them into topics, and extracts entries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta

from gateway.base import inputs
from gateway.base.agent_requests import Event, Step
from gateway.base.grant import Grant
from gateway.base.message import Message
from gateway.base.redaction import FORGOTTEN
from gateway.coding.provenance import Provenance
from gateway.coding.sessions.extraction import Extractor
from gateway.core import Core
from gateway.models.loaded import LoadedModels
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.commands import exclusion_after, is_kept
from gateway.nlp.lexicon import any_of
from gateway.store.sessions import ANY_PERSONAL_FACT, Topic
from gateway.sync.ingest import from_a_session, tidied
from layers.words import fold

MOST_RECENT, MOST_UNREAD = 6, 60
TOPIC_PAUSE = timedelta(minutes=45)
LEAST_WORDS = 3  # a prompt with fewer keywords continues the topic
UNRELATED = 0.2  # below this similarity to every recent message, a prompt starts a new topic
CHARACTERS_READ = 600  # of each message

_ANNOUNCES = any_of("""moving on, next (?:up|task|thing|topic), unrelated, separately, on another note, switching gears,
    (?:a )?(?:different|new|another) (?:topic|thing|task|question), otra cosa, otro tema, cambiando de tema,
    siguiente tarea""")
_CHANGES_TOPIC = re.compile(rf"\W*(?:(?:ok|okay|right|good|great|thanks|vale|bien)\W+)*{_ANNOUNCES}\b")

# The owner's own commands and files, which no grant limits.
_READS_THE_MEMORY = re.compile(
    r"(?:^|[\s/;&|(])recuerda['\"]? +(?:context|recall|list|why|chat)\b|\.recuerda/memory\b", re.MULTILINE
)


@dataclass
class Batch:
    """The working state while one event's steps are processed."""

    event: Event
    topic: Topic
    closed: list[Topic] = field(default_factory=list)
    recent: list[Message] = field(default_factory=list)
    read: list[Message] = field(default_factory=list)


class Learner:
    """Learns from the steps that a hook reports."""

    def __init__(self, core: Core, provenance: Provenance, extractor: Extractor) -> None:
        self._core, self._store, self._ingester = core, core.store, core.ingester
        self._provenance, self._extractor = provenance, extractor

    def process(self, grant: Grant, event: Event) -> None:
        """Processes an event's steps. Safe to repeat: messages are marked as read only at the end, when archived."""
        store, session = self._store, event.session_key
        topic = store.sessions.open_topic(session) or Topic(session, event.space, grant.agent, event.at)
        batch = Batch(event, topic, recent=store.archive.get(topic.recent))
        for step in event.steps:
            if step.kind in ("command", "edit"):
                self._process_tool_call(batch.topic, step)
            else:
                self._process_message(batch, step)
        self._ingester.add(batch.read)
        self._ingester.mark_mined([each.id for each in batch.read])
        batch.topic.is_open = event.moment != "end"
        for each in (*batch.closed, batch.topic):
            store.sessions.put(each)

    def _process_message(self, batch: Batch, step: Step) -> None:
        """A message that must not be kept is archived as a placeholder, so that no later import brings it in."""
        event, topic = batch.event, batch.topic
        offered = from_a_session(event.program, event.session, step.id, step.kind, step.text, step.at, event.id)
        message = tidied(replace(offered, space=event.space))
        stored = self._store.message(offered.id) or self._ingester.twin_of(message)
        is_known = stored.details.is_mined if stored else self._is_a_repeat(batch, step, message)
        if step.kind == "owner":
            was_announced = stored.text == FORGOTTEN if stored and is_known else topic.hushed == "next"
            topic.hushed = exclusion_after(message.text, was_announced=was_announced)
        if is_known or not message.text:
            return
        if not is_kept(topic.hushed, step.kind):
            batch.read.append(replace(message, text=FORGOTTEN))
        else:
            self._extract(batch, stored or message)  # a watched folder may have brought it first

    def _is_a_repeat(self, batch: Batch, step: Step, message: Message) -> bool:
        """Whether the message was already seen, such as a reply that a hook reports twice."""
        is_the_last_reply = (
            not step.id and step.kind == "assistant" and [message.text] == [m.text for m in batch.recent[-1:]]
        )
        return is_the_last_reply or any(each.id == message.id for each in batch.read)

    def _extract(self, batch: Batch, message: Message) -> None:
        by_owner, old = message.speaker == "owner", batch.topic
        if by_owner and _is_a_new_topic(message, batch.recent, self._core.models.loaded):
            batch.closed.append(replace(old, is_open=False))
            batch.topic = Topic(old.session, old.space, old.agent, message.at, calls=old.calls, hushed=old.hushed)
            batch.recent = []
        topic = batch.topic
        message = message if by_owner else self._provenance.mark_reply(message, topic.agent, topic.session)
        batch.read.append(message)
        batch.recent = [*batch.recent, message][-MOST_RECENT:]
        topic.at, topic.recent = max(topic.at, message.at), [each.id for each in batch.recent]
        topic.unread = [*topic.unread, message.id][-MOST_UNREAD:] if self._core.llm else []
        topic.in_hand = [] if by_owner else topic.in_hand
        self._extractor.read_message(topic, message)
        if by_owner:
            self._provenance.record_told([topic.session], [each.id for each in self._store.facts.said_in([message.id])])

    def _process_tool_call(self, topic: Topic, step: Step) -> None:
        step = step.model_copy(
            update={"text": inputs.clean(step.text), "error": step.error and inputs.clean(step.error)}
        )
        if step.kind == "command" and _READS_THE_MEMORY.search(step.text):
            self._provenance.record_told([topic.session], [ANY_PERSONAL_FACT])
        self._extractor.read_tool_call(topic, step)


def _is_a_new_topic(prompt: Message, recent: Sequence[Message], nlp: LoadedModels) -> bool:
    if not recent:
        return False
    text = prompt.text[:CHARACTERS_READ]
    if prompt.at - recent[-1].at > TOPIC_PAUSE or _CHANGES_TOPIC.match(fold(text)):
        return True
    said, before = keys_in(text), [each.text[:CHARACTERS_READ] for each in recent]
    if len(said) < LEAST_WORDS or said & keys_in(" ".join(before)):
        return False
    return not nlp.available or all(nlp.similarity(text, each) < UNRELATED for each in before)
