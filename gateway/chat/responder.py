"""Does what a message says or asks, and words the reply."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.chat.phrases import quoted
from gateway.chat.requests import Requests
from gateway.chat.turn import Turn
from gateway.language.answers import choose
from gateway.language.secrets import REDACTED
from gateway.language.understanding import Draft, understand
from gateway.models.loader import Models
from gateway.recall.search import Search
from gateway.results import Context, Saved
from gateway.saving import Saver
from layers.fact import DEFAULT_SPACE, Fact, Source


@dataclass(frozen=True)
class Responder:
    models: Models
    saver: Saver
    search: Search
    requests: Requests

    def act(self, turn: Turn) -> None:
        """Says nothing if the message was only small talk."""
        if self.requests.confirm(turn):
            turn.only_asks = True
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

    def make_small_talk(self, turn: Turn, opening: Context | None) -> None:
        is_brief = len(turn.message.text.split()) <= 4
        turn.say("hello" if opening and is_brief else "small_talk")
        if opening and (tasks := opening.sections["tasks"][:3]):
            turn.say("open_tasks", tasks)

    def _save(self, turn: Turn, drafts: Sequence[Draft]) -> None:
        message, space = turn.message, turn.message.space or DEFAULT_SPACE
        by_phrase: dict[str, list[Fact]] = defaultdict(list)
        for draft in drafts:
            source = Source(message.channel, draft.wording, message.at, message.id)
            fact = Fact(draft.text, space=space, said_at=message.at, private=draft.private, sources=(source,))
            saved = self.saver.save(fact)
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


def _phrase_for(saved: Saved) -> str:
    if saved.outcome == "duplicate":
        return "duplicate"
    if not saved.fact.current:
        return "late"
    return "private" if saved.fact.private else "saved"
