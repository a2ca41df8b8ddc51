"""Passes a message through the handlers, in order. To support a new kind of request, add one to `build_responder`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from gateway.chat import small_talk
from gateway.chat.agenda import AgendaHandler
from gateway.chat.assistant import Assistant
from gateway.chat.audience import AudienceRouter, in_last_space
from gateway.chat.conflicts import ConflictHandler
from gateway.chat.corrections import CorrectionHandler
from gateway.chat.facts import FactHandler
from gateway.chat.forgetting import ForgetHandler
from gateway.chat.lists import ListHandler
from gateway.chat.missing_details import MissingDetails
from gateway.chat.questions import QuestionHandler
from gateway.chat.reminders import ReminderHandler
from gateway.chat.sharing import SharingHandler
from gateway.chat.summary import SummaryHandler
from gateway.chat.tool_calls import ToolCalls
from gateway.chat.turn import Turn
from gateway.chat.undo import UndoHandler
from gateway.coding.explainer import DecisionExplainer
from gateway.core import Core
from gateway.facts.audiences import Audiences
from gateway.facts.forgetting import Forgetter
from gateway.nlp.messages.quotations import own_words
from gateway.nlp.messages.understanding import understand
from gateway.reminders.service import ReminderService
from gateway.reminders.summary import MorningSummary
from gateway.store.store import Store

# A handler sees every message, and returns at once if there is nothing in it for it to do. It may add to the reply
# (`turn.say`), take its words out of `turn.text` so that they are not read as facts, or set `turn.is_done`.
Handler = Callable[[Turn], None]


@dataclass(frozen=True)
class Responder:
    """Acts on a message and words the reply."""

    router: AudienceRouter
    handlers: Sequence[Handler]

    def act(self, turn: Turn) -> None:
        """Leaves the reply empty if the message is only small talk and no language model is configured."""
        turn.text = own_words(turn.message.text)
        self.router.act(turn, self.handlers)


def build_responder(
    core: Core, reminder_service: ReminderService, forgetter: Forgetter, explainer: DecisionExplainer
) -> Responder:
    reminders = ReminderHandler(core.store, reminder_service)
    facts = FactHandler(core.store, core.saver, core.settings.zone)
    conflicts = ConflictHandler(core.store, core.conflicts)
    agenda = AgendaHandler.build(core, reminder_service)
    lists = ListHandler(core, agenda.questions)
    audiences = Audiences(core.store, core.spaces)
    sharing = SharingHandler(core, audiences, forgetter.matcher)
    undo = UndoHandler(core.store, core.editor, reminders, lists, sharing)
    forgetting = ForgetHandler(core.store, forgetter, undo)
    corrections = CorrectionHandler(core.store, core.readings, forgetter.matcher, facts)
    read_rest = partial(_understand, core.store)
    tool_calls = ToolCalls([reminders.handle, lists.handle, agenda.handle], read_rest, forgetting.handle)
    assistant = Assistant(core, core.llm, reminder_service, tool_calls) if core.llm else None
    handlers: list[Handler | None] = [
        # These read `turn.text`, and the answer to a question in the last reply.
        forgetting.handle_answer,
        conflicts.handle_verdict,
        in_last_space(MissingDetails(core.store, core.settings.zone).handle_answer),
        in_last_space(corrections.handle_first),
        in_last_space(agenda.handle_follow_up),
        SummaryHandler(MorningSummary(core, reminder_service)).handle,
        reminders.handle,
        lists.handle,
        agenda.handle,
        corrections.handle,
        conflicts.handle_answer,
        facts.handle_follow_up,
        forgetting.handle_other_wordings,
        partial(small_talk.answer_about_itself, core.settings.zone),
        read_rest,
        # These read `turn.understood`.
        undo.handle,
        forgetting.handle,
        assistant.act if assistant else None,
        facts.handle,
        reminders.follow_events,
        QuestionHandler(core, explainer).handle,
        small_talk.decline,
        assistant.reword if assistant else None,
        conflicts.ask_if_in_doubt,
        sharing.offer_update,
    ]
    for_places: list[Handler] = [lists.handle, agenda.handle]
    for_telling: list[Handler] = [read_rest, facts.handle, reminders.follow_events, conflicts.ask_if_in_doubt]
    router = AudienceRouter(core, audiences, sharing, facts, for_places, [*for_places, *for_telling])
    return Responder(router, [*filter(None, handlers)])


def _understand(store: Store, turn: Turn) -> None:
    """Finds the facts, questions and requests in the text that is left."""
    # "She" or "it" may refer to the fact that the last reply was about.
    last = store.get(turn.last.saved[-1:] or turn.last.mentioned[:1]).values()
    topic = next((fact.text for fact in last if fact.current and fact.space == turn.space and not fact.private), "")
    turn.understood = found = understand(turn.text, turn.nlp, after=topic)
    turn.is_command = bool(found.undo or found.forget or (turn.sentences and not found.questions))
    turn.only_asks = not found.facts and (turn.is_command or bool(found.questions) or found.has_unsupported)
