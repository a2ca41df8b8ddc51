"""Routes a message to forgetting, reminders, undo, saving and answering, which each add to the reply."""

from dataclasses import dataclass

from gateway.base.inputs import LIMITS
from gateway.base.redaction import REDACTED
from gateway.base.results import Context
from gateway.chat.assistant import Assistant
from gateway.chat.forgetting import Forgetting
from gateway.chat.keeping import FactRecorder
from gateway.chat.lookups import Lookups
from gateway.chat.recollection import ArchiveAnswers
from gateway.chat.reminder_list import ReminderList
from gateway.chat.reminding import Reminding
from gateway.chat.turn import Turn
from gateway.chat.undoing import Undoing
from gateway.coding.graph.explaining import DecisionExplainer
from gateway.core import Core
from gateway.facts.forgetting import Forgetter
from gateway.models.loader import Models
from gateway.nlp import commands
from gateway.nlp.messages.understanding import MOST_QUESTIONS, own_words, understand
from gateway.reminders.service import ReminderService


@dataclass(frozen=True)
class Responder:
    models: Models
    keeping: FactRecorder
    lookups: Lookups
    forgetting: Forgetting
    undoing: Undoing
    reminding: Reminding
    assistant: Assistant | None

    def act(self, turn: Turn) -> None:
        """Leaves the reply empty if the message is only small talk and no language model is configured."""
        turn.only_asks = self.forgetting.confirm(turn)
        if turn.only_asks:
            return
        text = self.reminding.act(turn, own_words(turn.message.text))
        if turn.previous and not (turn.sentences or turn.is_off_record) and self.keeping.follow_up(turn, turn.previous):
            return
        understood = understand(text, self.models.get(), after=self._topic(turn))
        if understood.undo:
            self.undoing.act(turn)
        if understood.forget:
            self.forgetting.act(turn, understood.forget)
        # Commands skip the language model: they are answered locally, and text to be forgotten must not be sent out.
        is_a_request = understood.undo or understood.forget or (turn.sentences and not understood.questions)
        assistant, drafts = None if is_a_request else self.assistant, understood.facts
        turn.only_asks = not drafts and bool(understood.questions or turn.sentences)
        if not turn.is_off_record:
            self.keeping.keep(turn, assistant.facts_in(turn, text, drafts) if assistant else drafts)
        if REDACTED in turn.message.text:
            turn.say("redacted")
        if understood.unsaved_items:
            turn.say("unsaved_items", count=understood.unsaved_items)
        if understood.has_overlong_fact:
            turn.say("overlong", most=LIMITS["fact"])
        receipts = len(turn.sentences)
        self.lookups.answer(turn, understood.questions)
        if understood.has_more_questions:
            turn.say("more_questions", most=MOST_QUESTIONS)
        if assistant:
            assistant.reply(turn, receipts)
        self.keeping.ask_if_in_doubt(turn)

    def make_small_talk(self, turn: Turn, opening: Context | None) -> None:
        is_brief = len(turn.message.text.split()) <= 4
        is_greeting = is_brief and commands.is_greeting(turn.message.text)
        turn.say("hello" if is_greeting else "noted" if is_brief else "small_talk")
        if opening and (tasks := opening.sections["tasks"][:3]):
            turn.say("open_tasks", tasks)

    def _topic(self, turn: Turn) -> str:
        """Returns the text of the fact that the last reply was about, which "she" or "it" may refer to."""
        facts = self.keeping.store.get(turn.last.saved[-1:] or turn.last.mentioned[:1]).values()
        return next((fact.text for fact in facts if fact.current and fact.space == turn.space and not fact.private), "")


def build_responder(
    core: Core, reminders: ReminderService, forgetter: Forgetter, explainer: DecisionExplainer
) -> Responder:
    store, models, zone = core.store, core.models, reminders.zone
    listed, archive = ReminderList(store.reminders, zone), ArchiveAnswers(core.archive_search, models, zone)
    undoing = Undoing(store, core.writer, core.editor, listed, zone)
    return Responder(
        models,
        FactRecorder(store, core.saver, core.conflicts),
        Lookups(store, models, core.search, core.context_builder, archive, explainer, zone),
        Forgetting(store, forgetter, undoing),
        undoing,
        Reminding(store, zone, listed),
        Assistant(core.llm, core.prompt_builder, core.search, models, listed) if core.llm else None,
    )
