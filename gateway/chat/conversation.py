"""The way of one message: store it, understand it, act on it, reply."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta

from gateway.chat.phrases import Voice, quoted
from gateway.chat.requests import SPOOFABLE_CHANNELS, Requests
from gateway.chat.turn import Turn
from gateway.context import Opener
from gateway.errors import StorageError
from gateway.language.answers import choose
from gateway.language.secrets import FORGOTTEN, REDACTED
from gateway.language.statement import language_of
from gateway.language.understanding import Draft, understand
from gateway.message import Message
from gateway.models.loader import Models
from gateway.results import Context, Reply
from gateway.saving import Saver
from gateway.search import Search
from gateway.state.record import Record
from gateway.sync.erasure import scrub
from gateway.sync.keeper import Keeper
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact, Source, now

log = logging.getLogger(__name__)

NEW_CONVERSATION_AFTER = timedelta(hours=6)
ABANDONED_AFTER = timedelta(seconds=30)
CAPPED_CHANNELS = (*SPOOFABLE_CHANNELS, "email")


@dataclass
class Conversation:
    record: Record
    keeper: Keeper
    models: Models
    saver: Saver
    search: Search
    opener: Opener
    requests: Requests
    replies_per_hour: int
    _in_hand: set[str] = field(default_factory=set)
    _given_up: set[str] = field(default_factory=set)

    def receive(self, message: Message) -> Reply:
        with self.keeper.exclusive():
            stored = self.record.message(message.id)
            if message.id in self._in_hand or (stored and stored.answered):
                return Reply("", is_repeat=True)
            message = stored or self._without_forgotten(message)
            self.record.store_messages([message])
            self._in_hand.add(message.id)
        try:
            return self._answer(message)
        finally:
            self._in_hand.discard(message.id)

    def finish_abandoned(self) -> None:
        """Act on messages that a crash or a full disk left stored but unanswered."""
        with suppress(LayerError, StorageError):
            for message in self.record.archive.unanswered():
                if now() - message.at > ABANDONED_AFTER and message.id not in self._given_up:
                    self._retry(message)

    def _retry(self, message: Message) -> None:
        try:
            self.receive(message)
        except StorageError:
            raise
        except Exception:  # one message that breaks the reading must not hold up those behind it
            self._given_up.add(message.id)
            log.exception("Message %s could not be handled. It stays in the archive.", message.id)

    def _answer(self, message: Message) -> Reply:
        previous = self.record.last_reply(message.channel, message.thread)
        language = language_of(message.text[:2000], default=previous.details.language if previous else "en")
        turn = Turn(message, previous, Voice(language))
        self._act(turn)
        context = None
        if previous is None or now() - previous.at > NEW_CONVERSATION_AFTER:
            # A save never waits for the cloud, and a question has waited for it once already.
            context = self.opener.context(message.space, wait_for_cloud=not turn.sentences)
        if not turn.sentences:
            self._make_small_talk(turn, context)
        is_muted = self._is_over_cap(message.channel)
        text = " ".join(turn.sentences)
        self._store_reply(turn, text, is_muted=is_muted)
        return Reply(text, turn.saved, turn.used, context, is_muted=is_muted)

    def _act(self, turn: Turn) -> None:
        if self.requests.confirm(turn):
            return
        understood = understand(turn.message.text, self.models.get())
        turn.only_asks = not understood.facts and bool(understood.questions or understood.undo or understood.forget)
        if understood.undo:
            self.requests.undo(turn)
        elif understood.forget is not None:
            self.requests.forget(turn, understood.forget)
        self._save(turn, understood.facts)
        if REDACTED in turn.message.text:
            turn.say("redacted")
        if understood.is_partial:
            turn.say("partial")
        if understood.questions:
            self._look_up(turn, understood.questions)

    def _save(self, turn: Turn, drafts: Sequence[Draft]) -> None:
        message, space = turn.message, turn.message.space or DEFAULT_SPACE
        outcomes: dict[str, list[Fact]] = defaultdict(list)
        for draft in drafts:
            source = Source(message.channel, draft.wording, message.at, message.id)
            fact = Fact(draft.text, space=space, said_at=message.at, private=draft.private, sources=(source,))
            saved = self.saver.save(fact)
            if saved.replaced:
                turn.say("replaced", [saved.fact], old=quoted(saved.replaced))
                turn.note(replaced=(*turn.details.replaced, *(fact.id for fact in saved.replaced)))
            elif saved.outcome == "duplicate":
                outcomes["duplicate"].append(saved.fact)
            else:
                outcomes["late" if not saved.fact.current else "private" if saved.fact.private else "saved"].append(
                    saved.fact
                )
            if saved.outcome != "duplicate" and saved.fact.current:
                turn.saved.append(saved.fact)
        for outcome, facts in outcomes.items():
            turn.say(outcome, facts)
        turn.note(saved=tuple(fact.id for fact in turn.saved))

    def _look_up(self, turn: Turn, questions: Sequence[str]) -> None:
        is_reachable = True
        for question in questions:
            recalled = self.search.recall(question, turn.message.space, 10, "facts")
            told = {fact.id for fact in (*turn.saved, *turn.used)}
            found = [(hit.fact, hit.score) for hit in recalled.hits if hit.fact]
            turn.used += [fact for fact in choose(question, found, self.models.loaded) if fact.id not in told]
            is_reachable = "ok" in recalled.layers.values()
        if turn.used:
            turn.say("answer" if all(fact.accepted for fact in turn.used) else "hearsay", turn.used)
        else:
            turn.say("unknown" if is_reachable else "unreachable")

    def _make_small_talk(self, turn: Turn, context: Context | None) -> None:
        is_brief = len(turn.message.text.split()) <= 4
        turn.say("hello" if context and is_brief else "small_talk")
        if context and (tasks := context.sections["tasks"][:3]):
            turn.say("open_tasks", tasks)

    def _store_reply(self, turn: Turn, text: str, *, is_muted: bool) -> None:
        message = turn.message
        details = replace(
            turn.details, language=turn.voice.language, envelope={} if is_muted else message.details.envelope
        )
        with self.keeper.exclusive():
            # Read again: forgetting may have scrubbed the message, or a fact that the reply repeats.
            message = self.record.message(message.id) or message
            if any(fact_id in self.record.ledger.forgotten_ids for fact_id in (*details.mentioned, *details.replaced)):
                text = FORGOTTEN
            reply = replace(message, id=message.reply_id, speaker="assistant", text=text, at=now(), answered=True)
            answered = replace(message, answered=True, details=replace(message.details, only_asks=turn.only_asks))
            try:
                self.record.store_messages([answered, replace(reply, details=details)])
            except StorageError:
                log.warning("A reply could not be stored; what it says was saved is saved.")

    def _without_forgotten(self, message: Message) -> Message:
        """A message that was sent before something was forgotten, and arrives after, must not bring it back."""
        space, ledger = message.space or DEFAULT_SPACE, self.record.ledger
        if not ledger.has_forgotten_since(message.at):
            return message
        facts = understand(message.text, self.models.loaded).facts
        dead = [each.wording for each in facts if (at := ledger.forgotten_at(each.text, space)) and at > message.at]
        text, subject = (scrub(each, dead, (), is_source=True) for each in (message.text, message.subject))
        return replace(message, text=text, subject=subject)

    def _is_over_cap(self, channel: str) -> bool:
        with suppress(LayerError):
            if channel in CAPPED_CHANNELS:
                return self.record.archive.count_replies(channel, now() - timedelta(hours=1)) >= self.replies_per_hour
        return False
