"""Does what a message says or asks, and words the reply."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from gateway.chat.lookups import Lookups
from gateway.chat.phrases import quoted
from gateway.chat.requests import Requests
from gateway.chat.turn import Turn
from gateway.inputs import LIMITS
from gateway.language import commands
from gateway.language.follow_ups import answered, corrected
from gateway.language.secrets import REDACTED
from gateway.language.understanding import Draft, understand
from gateway.message import Message
from gateway.models.loader import Models
from gateway.results import Context, Saved
from gateway.saving import Saver
from gateway.state.record import Record
from layers.fact import DEFAULT_SPACE, Fact, Source, now

FOLLOW_UP_WITHIN = timedelta(hours=1)


@dataclass(frozen=True)
class Responder:
    record: Record
    models: Models
    saver: Saver
    lookups: Lookups
    requests: Requests

    def act(self, turn: Turn) -> None:
        """Says nothing if the message was only small talk."""
        if self.requests.confirm(turn):
            turn.only_asks = True
            return
        last_saved = self._last_saved(turn)
        if turn.previous and not turn.is_off_record and self._follow_up(turn, turn.previous, last_saved):
            return
        understood = understand(turn.message.text, self.models.get(), after=last_saved.text if last_saved else "")
        turn.only_asks = not understood.facts and bool(understood.questions or understood.undo or understood.forget)
        if understood.undo:
            self.requests.undo(turn)
        elif understood.forget:
            self.requests.forget(turn, understood.forget)
        if not turn.is_off_record:
            self._report(turn, [self.saver.save(self._fact(turn, draft)) for draft in understood.facts])
        if REDACTED in turn.message.text:
            turn.say("redacted")
        if understood.is_partial:
            turn.say("partial")
        self.lookups.answer(turn, understood.questions)

    def make_small_talk(self, turn: Turn, opening: Context | None) -> None:
        is_brief = len(turn.message.text.split()) <= 4
        is_greeting = is_brief and commands.is_greeting(turn.message.text)
        turn.say("hello" if is_greeting else "noted" if is_brief else "small_talk")
        if opening and (tasks := opening.sections["tasks"][:3]):
            turn.say("open_tasks", tasks)

    def _fact(self, turn: Turn, draft: Draft) -> Fact:
        source = Source(turn.message.channel, draft.wording, turn.message.at, turn.message.id)
        return Fact(draft.text, space=_space(turn), said_at=turn.message.at, private=draft.private, sources=(source,))

    def _report(self, turn: Turn, outcomes: Sequence[Saved]) -> None:
        by_phrase: dict[str, list[Fact]] = defaultdict(list)
        for saved in outcomes:
            if saved.replaced:
                turn.say("replaced", [saved.fact], old=quoted(saved.replaced))
                turn.note(replaced=(*turn.details.replaced, *(fact.id for fact in saved.replaced)))
            else:
                by_phrase[_phrase_for(saved)].append(saved.fact)
            if saved.outcome != "duplicate" and saved.fact.current:
                turn.saved.append(saved.fact)
        for phrase, facts in by_phrase.items():
            turn.say(phrase, facts)
        turn.note(saved=tuple(fact.id for fact in turn.saved))

    def _follow_up(self, turn: Turn, previous: Message, last_saved: Fact | None) -> bool:
        """Whether the message corrected the last fact, or answered the question that we could not."""
        text = turn.message.text[: LIMITS["fact"] // 2]
        asked = self.record.message(previous.question_id) if previous.details.is_stumped else None
        if last_saved and (fixed := corrected(last_saved.text, text)):
            self._report(turn, [self.saver.save(self._fact(turn, Draft(fixed, text)), instead_of=last_saved.id)])
        elif asked and (completed := answered(asked.text[: LIMITS["fact"] // 2], text)):
            self._report(turn, [self.saver.save(self._fact(turn, Draft(completed, text)))])
        return bool(turn.sentences)

    def _last_saved(self, turn: Turn) -> Fact | None:
        if turn.previous is None or now() - turn.previous.at > FOLLOW_UP_WITHIN:
            return None
        facts = self.record.get(turn.previous.details.saved[-1:]).values()
        return next((fact for fact in facts if fact.current and fact.space == _space(turn)), None)


def _space(turn: Turn) -> str:
    return turn.message.space or DEFAULT_SPACE


def _phrase_for(saved: Saved) -> str:
    if saved.outcome == "duplicate":
        return "duplicate"
    if not saved.fact.current:
        return "late"
    return "private" if saved.fact.private else "saved"
