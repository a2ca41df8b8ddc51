"""Handles one message from any channel: stores it, acts on it, and stores the reply."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta

from gateway.base.errors import StorageError
from gateway.base.message import Details, Message, Waiting
from gateway.base.results import Reply
from gateway.base.translator import Translator
from gateway.chat.delivery import Replies
from gateway.chat.forgetting import SPOOFABLE_CHANNELS
from gateway.chat.off_record import OffRecord, RecordStatus
from gateway.chat.responder import Responder
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.models.loader import Models
from gateway.nlp.detection import reply_language
from gateway.nlp.scrubbing import scrub
from gateway.nlp.secrets import FORGOTTEN
from gateway.nlp.understanding import understand
from gateway.search.context import ContextBuilder
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, now

log = logging.getLogger(__name__)

NEW_CONVERSATION_AFTER = timedelta(hours=6)
ABANDONED_AFTER = timedelta(seconds=30)
CAPPED_CHANNELS = (*SPOOFABLE_CHANNELS, "email")


@dataclass
class Conversation:
    store: Store
    writer: WriteCoordinator
    models: Models
    responder: Responder
    context_builder: ContextBuilder
    off_record: OffRecord
    replies: Replies
    replies_per_hour: int
    _in_progress: set[str] = field(default_factory=set)
    _failed: set[str] = field(default_factory=set)

    def receive(self, message: Message, waiting: Waiting | None = None, forwarded: Message | None = None) -> Reply:
        """Answers a message. A second delivery of the same id gets an empty reply with `is_repeat` set."""
        with self.writer.exclusive():
            stored = self.store.message(message.id)
            if message.id in self._in_progress or (stored and stored.answered):
                return Reply("", is_repeat=True)
            message = stored or self._without_forgotten(message)
            status = self.off_record.status_of(message)
            if status.is_off:  # only its id is kept, to detect a second delivery
                self.store.write_messages([replace(message, text="", subject="", answered=True)])
            else:
                attached = [self._without_forgotten(forwarded)] if forwarded and not stored else []
                self.store.write_messages([message, *attached])
            self._in_progress.add(message.id)
        try:
            return self._answer(message, status, waiting or Waiting())
        finally:
            self._in_progress.discard(message.id)

    def finish_abandoned(self) -> None:
        """Acts on messages that a crash or a full disk left stored but unanswered."""
        with suppress(LayerError, StorageError):
            for message in self.store.archive.unanswered():
                if now() - message.at > ABANDONED_AFTER and message.id not in self._failed:
                    self._retry(message)

    def _retry(self, message: Message) -> None:
        try:
            self.receive(message)
        except StorageError:
            raise
        except Exception:  # one message that cannot be handled must not block the rest
            self._failed.add(message.id)
            log.exception("Message %s could not be handled. It stays in the archive.", message.id)

    def _answer(self, message: Message, status: RecordStatus, waiting: Waiting) -> Reply:
        previous = self.store.last_reply(message.channel, message.thread)
        usual = previous.details.language if previous else self.store.latest_language()
        language = usual if message.details.wants_help else reply_language(message.text[:2000], usual)
        turn = Turn(replace(message, text=status.text), previous, Translator(language), is_off_record=status.is_off)
        turn.waiting = waiting
        if message.details.wants_help:
            turn.say("help")
            turn.only_asks = True
        elif message.text:
            self.responder.act(turn)
        if message.details.has_media:
            turn.say("media")
        if self.store.message(message.forwarded_id):
            turn.say("forwarded")
        if status.phrase:
            turn.say(status.phrase)
        context = None
        if previous is None or now() - previous.at > NEW_CONVERSATION_AFTER:
            # Only small talk waits for the cloud: a save must be quick, and a question has already waited once.
            context = self.context_builder.context(message.space, wait_for_cloud=not turn.sentences)
        if not turn.sentences:
            self.responder.make_small_talk(turn, context)
        is_muted, text = self._is_over_cap(message.channel), " ".join(turn.sentences)
        turn.note(used=tuple(fact.id for fact in turn.used if fact.id not in turn.details.quoted))
        details, stored = turn.details, " ".join(turn.stored_instead.get(each, each) for each in turn.sentences)
        if status.is_off:  # a stored answer would reveal the question
            stored = turn.sentences[-1]
            turn.details = Details(to_forget=details.to_forget, code=details.code, forgot=details.forgot)
            turn.note(awaits=details.awaits if details.to_forget else "")
        if stored != text and message.details.envelope and not is_muted:
            self.replies.set_unstored_text(message.reply_id, text, details.fact_ids)
        self._store_reply(turn, stored, is_muted=is_muted)
        return Reply(
            text, turn.saved, turn.used, context, is_muted=is_muted, is_off_record=status.is_off, id=message.reply_id
        )

    def _store_reply(self, turn: Turn, text: str, *, is_muted: bool) -> None:
        message = turn.message
        details = replace(
            turn.details, language=turn.translator.language, envelope={} if is_muted else message.details.envelope
        )
        with self.writer.exclusive():
            # Read again: forgetting may have scrubbed the message, or a fact that the reply repeats.
            message = self.store.message(message.id) or message
            if any(
                fact_id in self.store.tombstones.forgotten_ids
                for fact_id in (*details.mentioned, *details.replaced, *details.drew_on)
            ):
                text = FORGOTTEN
            reply = replace(message, id=message.reply_id, speaker="assistant", text=text, at=now(), answered=True)
            answered = replace(message, answered=True, details=replace(message.details, only_asks=turn.only_asks))
            try:
                self.store.write_messages([answered, replace(reply, details=details, arrived=0)])
            except StorageError:
                log.warning("A reply could not be stored; what it says was saved is saved.")

    def _without_forgotten(self, message: Message) -> Message:
        """Scrubs facts that were forgotten after the message was sent, so that a late delivery cannot restore them."""
        space, tombstones = message.space or DEFAULT_SPACE, self.store.tombstones
        if not tombstones.has_forgotten_since(message.at):
            return message
        facts = understand(message.text, self.models.loaded).facts
        times = {each.wording: tombstones.forgotten_at(each.text, space) for each in facts}
        forgotten = [wording for wording, at in times.items() if at and at > message.at]
        text, subject = (scrub(each, forgotten, (), is_source=True) for each in (message.text, message.subject))
        return replace(message, text=text, subject=subject)

    def _is_over_cap(self, channel: str) -> bool:
        with suppress(LayerError):
            if channel in CAPPED_CHANNELS:
                return self.store.archive.count_replies(channel, now() - timedelta(hours=1)) >= self.replies_per_hour
        return False

    def close(self) -> None:
        """Stops answering."""


def build_conversation(core: Core, responder: Responder, outbox: Replies) -> Conversation:
    off_record, cap = OffRecord(core.home.sync / "off_record.jsonl"), core.settings.replies_per_hour
    return Conversation(core.store, core.writer, core.models, responder, core.context_builder, off_record, outbox, cap)
