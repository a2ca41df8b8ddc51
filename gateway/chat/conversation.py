"""Handles one message from any channel: stores it, acts on it, and stores the reply."""

import logging
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from gateway.base.errors import RecuerdaError, StorageError
from gateway.base.message import Details, Message, Waiting
from gateway.base.policy import policy_of
from gateway.base.redaction import FORGOTTEN
from gateway.base.results import Reply
from gateway.base.translator import Translator
from gateway.chat.delivery import ChannelOutbox
from gateway.chat.off_record import OffRecord, RecordStatus, status_of_stored
from gateway.chat.responder import Responder
from gateway.chat.small_talk import make_small_talk
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.nlp.messages.understanding import understand
from gateway.nlp.parsing.language import language_of, reply_language
from gateway.nlp.secrets.scrubbing import scrub
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, now
from layers.threads import in_background

log = logging.getLogger(__name__)

NEW_CONVERSATION_AFTER = timedelta(hours=6)
ABANDONED_AFTER = timedelta(seconds=30)
MODEL_WAIT_SECONDS = 30  # after this, the sender is told that the reply will follow


class Conversation:
    """The one path from an incoming message to its reply. It is also the one place that waits for the models."""

    def __init__(self, core: Core, responder: Responder, outbox: ChannelOutbox) -> None:
        self._store, self._models, self._context_builder = core.store, core.models, core.context_builder
        self._responder, self._outbox, self._replies_per_hour = responder, outbox, core.settings.replies_per_hour
        self._off_record = OffRecord(core.store)
        self._in_progress = core.store.claims("answering")
        self._failed: set[str] = set()
        self._last_queued: Future[Reply] | None = None  # the answer to the latest message that had to wait
        self._is_closed = False

    def receive(self, message: Message, waiting: Waiting | None = None, forwarded: Message | None = None) -> Reply:
        """Answers a message. A second delivery of the same id gets an empty reply with `is_repeat` set.

        If the models take too long to load, it returns a notice, and the reply is stored and queued later.
        """
        waiting = waiting or Waiting()
        with self._store.lock():
            stored = self._store.message(message.id)
            if message.id in self._in_progress or (stored and stored.answered):
                return Reply("", is_repeat=True)
            message = stored or self._without_forgotten(message)
            status = status_of_stored(stored) if stored else self._off_record.status_of(message)
            if status.is_off:  # only its id is kept, to detect a second delivery
                self._store.write_messages([replace(message, text="", subject="", answered=True)])
            else:
                attached = [self._without_forgotten(forwarded)] if forwarded and not stored else []
                self._store.write_messages([message, *attached])
            self._in_progress.add(message.id)
            earlier = self._unfinished()
            must_wait = bool(earlier) or not self._has_nothing_to_wait_for
            queued = self._queue(message, waiting) if must_wait and _can_be_answered_later(message, status) else None
        deadline = time.monotonic() + MODEL_WAIT_SECONDS if waiting.deadline is None else waiting.deadline
        if queued:
            wait([queued], deadline - time.monotonic())
            return queued.result() if self._has_nothing_to_wait_for or self._is_closed else self._notice(message)
        if must_wait:  # it waits as long as it can, and is then read by keywords
            self._wait_for(earlier, deadline)
            return self._answer(message, status, waiting) if status.is_off else self._answer_stored(message, waiting)
        return self._answer(message, status, waiting)

    def resume(self) -> None:
        """Queues the messages that the last run left unanswered, so that no new message overtakes them."""
        with suppress(LayerError, StorageError), self._store.lock():
            for message in self._store.archive.unanswered():
                is_left = self._store.message(message.notice_id) or now() - message.at > ABANDONED_AFTER
                if is_left and message.id not in self._in_progress:
                    self._in_progress.add(message.id)
                    self._queue(message, Waiting())

    def finish_abandoned(self) -> None:
        """Acts on messages that a restart, a crash or a full disk left stored but unanswered."""
        with suppress(LayerError, StorageError):
            for message in self._store.archive.unanswered():
                if (
                    self._has_nothing_to_wait_for
                    and now() - message.at > ABANDONED_AFTER
                    and message.id not in self._failed
                ):
                    self._retry(message)

    def close(self) -> None:
        """Leaves the messages that wait for the models to the next start."""
        self._is_closed = True

    @property
    def _has_nothing_to_wait_for(self) -> bool:
        """Models that have failed once are not waited for while they retry."""
        return self._models.state in ("ready", "off") or self._models.problem is not None

    def _unfinished(self) -> list[Future[Reply]]:
        return [self._last_queued] if self._last_queued and not self._last_queued.done() else []

    def _queue(self, message: Message, waiting: Waiting) -> Future[Reply]:
        """Has a stored message answered after the models load, and after those queued before it."""
        earlier = self._unfinished()

        def answer() -> Reply:
            self._wait_for(earlier)
            if self._is_closed:
                raise RecuerdaError("Recuerda is stopping. It will answer this message once it has started again.")
            return self._answer_stored(message, waiting)

        self._last_queued = in_background(answer)
        return self._last_queued

    def _wait_for(self, earlier: list[Future[Reply]], deadline: float | None = None) -> None:
        """Waits for the earlier messages and for the models."""
        wait(earlier, deadline and deadline - time.monotonic())
        if not self._has_nothing_to_wait_for:
            self._models.wait(deadline and max(0, deadline - time.monotonic()))

    def _answer_stored(self, message: Message, waiting: Waiting) -> Reply:
        """Reads the message again, since some of it may have been forgotten while it waited."""
        message = self._store.message(message.id) or message
        if message.answered or message.text == FORGOTTEN:
            self._in_progress.discard(message.id)
            self._store.write_messages([replace(message, answered=True)])
            return Reply("", is_repeat=True)
        return self._answer(message, status_of_stored(message), waiting)

    def _notice(self, message: Message) -> Reply:
        """Says that the reply will follow. It has its own thread, so that it is never taken for the last reply."""
        language = language_of(message.text[:2000], self._store.latest_language())
        text, is_muted = Translator(language).say("not_ready"), self._is_over_cap(message.channel)
        details = Details(language=language, envelope={} if is_muted else message.details.envelope)
        notice = Message(message.channel, text, message.notice_id, "notices", message.space, "assistant")
        with suppress(StorageError):
            self._store.write_messages([replace(notice, subject=message.subject, answered=True, details=details)])
        return Reply(text, is_muted=is_muted, id=notice.id)

    def _retry(self, message: Message) -> None:
        try:
            self.receive(message)
        except StorageError:
            raise
        except Exception:  # one message that cannot be handled must not block the rest
            self._failed.add(message.id)
            log.exception("Message %s could not be handled. It stays in the archive.", message.id)

    def _answer(self, message: Message, status: RecordStatus, waiting: Waiting) -> Reply:
        try:
            return self._reply_to(message, status, waiting)
        finally:
            self._in_progress.discard(message.id)

    def _reply_to(self, message: Message, status: RecordStatus, waiting: Waiting) -> Reply:
        previous = self._store.last_reply(message.channel, message.thread)
        usual = previous.details.language if previous else self._store.latest_language()
        usual = self._store.sharing.member.language or usual
        nlp, said = self._models.get(), replace(message, text=status.text)
        language = usual if message.details.wants_help else reply_language(message.text[:2000], usual, nlp)
        is_same_space = previous and (previous.space or DEFAULT_SPACE) == (message.space or DEFAULT_SPACE)
        turn = Turn(said, previous if is_same_space else None, Translator(language), nlp, status.is_off, waiting)
        if message.details.wants_help:
            turn.say("help")
            turn.only_asks = True
        elif message.text:
            self._responder.act(turn)
        if message.details.has_media:
            turn.say("media")
        if self._store.message(message.forwarded_id):
            turn.say("forwarded")
        if status.phrase:
            turn.say(status.phrase)
        context = None
        if previous is None or now() - previous.at > NEW_CONVERSATION_AFTER:
            # Only small talk waits for the cloud: a save must be quick, and a question has already waited once.
            context = self._context_builder.context(message.space, wait_for_cloud=not turn.sentences)
        if not turn.sentences:
            make_small_talk(turn, context)
        notice, text = self._store.message(message.notice_id), " ".join(turn.sentences)
        # If a notice said that this reply would follow, it is sent even over the cap.
        is_muted = self._is_over_cap(message.channel) and not (notice and notice.details.envelope)
        turn.note(used=tuple(fact.id for fact in turn.used if fact.id not in turn.details.quoted))
        details, stored = turn.details, " ".join(turn.stored_instead.get(each, each) for each in turn.sentences)
        if status.is_off:  # a stored answer would reveal the question
            stored = turn.sentences[-1]
            turn.details = Details(to_forget=details.to_forget, code=details.code, forgot=details.forgot)
            turn.note(awaits=details.awaits if details.to_forget else "")
        if stored != text and message.details.envelope and not is_muted:
            self._outbox.set_unstored_text(message.reply_id, text, details.fact_ids)
        self._store_reply(turn, stored, is_muted=is_muted)
        reply = Reply(text, turn.saved, turn.used, context, actions=[*dict.fromkeys(turn.actions)])
        return replace(reply, is_muted=is_muted, is_off_record=status.is_off, id=message.reply_id)

    def _store_reply(self, turn: Turn, text: str, *, is_muted: bool) -> None:
        message = turn.message
        details = replace(
            turn.details, language=turn.translator.language, envelope={} if is_muted else message.details.envelope
        )
        with self._store.lock():
            # Read again: forgetting may have scrubbed the message, or a fact that the reply repeats.
            message = self._store.message(message.id) or message
            if any(
                fact_id in self._store.tombstones.forgotten_ids
                for fact_id in (*details.mentioned, *details.replaced, *details.drew_on)
            ):
                text = FORGOTTEN
            reply = replace(message, id=message.reply_id, speaker="assistant", text=text, at=now(), answered=True)
            answered = replace(message, answered=True, details=replace(message.details, only_asks=turn.only_asks))
            try:
                self._store.write_messages([answered, replace(reply, details=details, arrived=0)])
            except StorageError:
                log.warning("A reply could not be stored; what it says was saved is saved.")

    def _without_forgotten(self, message: Message) -> Message:
        """Scrubs facts that were forgotten after the message was sent, so that a late delivery cannot restore them."""
        space, tombstones = message.space or DEFAULT_SPACE, self._store.tombstones
        if not tombstones.has_forgotten_since(message.at):
            return message
        facts = understand(message.text, self._models.loaded).facts
        times = {each.wording: tombstones.forgotten_at(each.text, space) for each in facts}
        forgotten = [wording for wording, at in times.items() if at and at > message.at]
        text, subject = (scrub(each, forgotten, (), is_source=True) for each in (message.text, message.subject))
        return replace(message, text=text, subject=subject)

    def _is_over_cap(self, channel: str) -> bool:
        with suppress(LayerError):
            if policy_of(channel).proof != "login":
                return self._store.archive.count_replies(channel, now() - timedelta(hours=1)) >= self._replies_per_hour
        return False


def _can_be_answered_later(message: Message, status: RecordStatus) -> bool:
    """A late reply needs a stored message, and a return address or a chat that shows the timeline."""
    return not status.is_off and (bool(message.details.envelope) or policy_of(message.channel).proof == "login")
