"""Saves the facts in a message and reports each outcome in the reply, so that the owner can spot a mistake."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo

from gateway.base.inputs import LIMITS
from gateway.base.message import Message
from gateway.base.redaction import REDACTED
from gateway.base.results import Saved
from gateway.chat.turn import Turn
from gateway.facts.saving import Saver
from gateway.nlp.messages.replies import answered
from gateway.nlp.messages.understanding import Draft
from gateway.nlp.secrets.rules import continues_a_secret, names_a_secret
from gateway.nlp.topics import DERIVED_TAGS
from gateway.nlp.when.fact_dates import with_dates
from gateway.store.store import Store
from layers.fact import NOT_SECRET, TASK, Fact, Source


@dataclass(frozen=True)
class FactHandler:
    """Saves, corrects and completes facts in a conversation."""

    store: Store
    saver: Saver
    zone: tzinfo

    def handle(self, turn: Turn) -> None:
        """Saves the facts that were understood, and says what was left out."""
        if not turn.is_off_record:
            turn.actions += dict.fromkeys(map(_action_of, self.save(turn, turn.understood.facts)))
        if REDACTED in turn.message.text:
            turn.say("redacted")
        if turn.understood.unsaved_items:
            turn.say("unsaved_items", count=turn.understood.unsaved_items)
        if turn.understood.has_overlong_fact:
            turn.say("overlong", most=LIMITS["fact"])

    def handle_follow_up(self, turn: Turn) -> None:
        """Handles an answer to the owner's own question."""
        if not (previous := turn.previous) or turn.sentences or turn.is_off_record:
            return
        text = turn.message.text[: LIMITS["fact"] // 2]
        asked = self.store.message(previous.question_id) if previous.details.is_stumped else None
        if previous.details.by_model and "?" in previous.text:
            return  # "no, it's 25" answers the model's question
        if asked and (completed := answered(asked.text[: LIMITS["fact"] // 2], text)):
            turn.actions += map(_action_of, self.save(turn, [Draft(completed, text)]))
        turn.is_done = bool(turn.sentences)

    def save(self, turn: Turn, drafts: Sequence[Draft], instead_of: str | None = None) -> list[Saved]:
        """Saves the drafts and reports the outcomes. `instead_of` is the id of a fact that they replace."""
        saved = (self.saver.save_unless_forgotten_since(self._fact(turn, d), instead_of, d.hints) for d in drafts)
        self._report(turn, outcomes := [*filter(None, saved)])
        return outcomes

    def correct(self, turn: Turn, wrong: Fact, draft: Draft, said_in: Message) -> None:
        """Saves the draft in place of the wrong fact. A task, an event or a list item stays one."""
        if turn.is_personal and wrong.space in turn.shared:
            self.save(turn, [draft])
            return
        source = Source(said_in.channel, draft.wording, said_in.at, said_in.id)
        kept = [tag for tag in wrong.tags if tag != NOT_SECRET and (wrong.list_name or tag not in DERIVED_TAGS)]
        fact = replace(self._fact(turn, draft), kind=wrong.kind, tags=tuple(kept), sources=(source,))
        fact = fact if draft.private and not wrong.private else replace(fact, space=wrong.space)
        self._report(turn, [*filter(None, [self.saver.save_unless_forgotten_since(fact, wrong.id, draft.hints)])])

    def _fact(self, turn: Turn, draft: Draft) -> Fact:
        said = turn.message
        source = Source(said.channel, draft.wording, said.at, said.id)
        text = with_dates(draft.text, said.at, self.zone)
        private = draft.private or (continues_a_secret(draft.text) and follows_a_secret(turn, self.store))
        tags = ("task",) if draft.is_task else ()
        return Fact(text, tags=tags, space=turn.space_to_add_to, said_at=said.at, private=private, sources=(source,))

    def _report(self, turn: Turn, outcomes: Sequence[Saved]) -> None:
        by_phrase: dict[str, list[Fact]] = defaultdict(list)
        for saved in outcomes:
            if saved.replaced:
                say_replaced(turn, saved)
            else:
                by_phrase[_phrase_for(turn, saved)].append(saved.fact)
                by_phrase["saved"] += saved.remaining
                turn.saved += saved.remaining
            if saved.outcome != "duplicate" and saved.fact.current:
                turn.saved.append(saved.fact)
        for phrase, facts in by_phrase.items():
            if phrase in ("for_now", "from_then"):
                for fact in facts:
                    moment = fact.starts_at or (fact.expires_at or fact.said_at) - timedelta(seconds=1)
                    turn.say(phrase, [fact], day=turn.translator.day(moment.astimezone(self.zone).date()))
            elif facts:
                turn.say(phrase, facts)
        turn.note(saved=tuple(fact.id for fact in turn.saved))


def follows_a_secret(turn: Turn, store: Store) -> bool:
    """Whether the last exchange was about a password or a code, which this message may now give."""
    exchange = [turn.recent, store.message(turn.recent.question_id)] if turn.recent else []
    return any(names_a_secret(each.text[-LIMITS["fact"] :]) for each in exchange if each)


def say_replaced(turn: Turn, saved: Saved) -> None:
    turn.say(
        "partly_replaced" if saved.remaining else "replaced", [saved.fact], old=turn.translator.quoted(saved.replaced)
    )
    turn.add_ids(replaced=(fact.id for fact in saved.replaced))
    if saved.remaining:
        turn.say("remains", saved.remaining)


def _action_of(saved: Saved) -> str:
    return "memory.change" if saved.replaced else "task.add" if saved.fact.kind == TASK else "memory.add"


def _phrase_for(turn: Turn, saved: Saved) -> str:
    if saved.outcome == "duplicate":
        return "duplicate"
    if not saved.fact.current:
        return "expired" if saved.fact.retired == "expired" else "late"
    if saved.fact.private and saved.fact.space not in turn.shared:
        return "private"
    return "from_then" if saved.fact.starts_at else "for_now" if saved.fact.expires_at else "saved"
