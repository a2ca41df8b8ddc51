"""Decides which parts of a message are about the agenda, and passes each on to be answered, added or changed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

from gateway.base.errors import NotFoundError
from gateway.chat.agenda_additions import AgendaAdditions
from gateway.chat.agenda_changes import AgendaChanges, chance_of_removal
from gateway.chat.agenda_questions import AgendaQuestions
from gateway.chat.turn import Turn
from gateway.core import Core
from gateway.models.labels import Intent
from gateway.nlp import commands
from gateway.nlp.events.grouping import regrouped, shared_day
from gateway.nlp.events.matching import particular
from gateway.nlp.events.requests import (
    asks_for_a_booking,
    asks_if_busy,
    asks_if_free,
    is_an_order,
    is_for_certain_days,
    means_everything,
    names_another,
    names_the_agenda,
    new_time_of,
    says_cancel,
    says_forget,
    says_there_is_none,
    subject_of,
    title_and_time,
)
from gateway.nlp.messages.requests import Request
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import read
from gateway.nlp.when.phrases import find
from gateway.nlp.when.spans import read_time
from gateway.reminders.agenda import AgendaService
from gateway.reminders.changes import only_a_time
from gateway.reminders.day_plan import DayPlanner
from gateway.reminders.events import Occurrence
from gateway.reminders.new_reminders import mentions_reminding
from gateway.reminders.service import ReminderService
from layers.fact import OWNER

_LIKELY = 0.6
_POSSIBLE = 0.2  # the probability at which another intent is acted on, if an event matches it
_SURE, _CERTAIN = 0.7, 0.95
_LONGEST_FOLLOW_UP = 80
_CANCEL_IT = re.compile(r"(?i)(?:^|, )(?:cancel it|canc[eé]lal[oa])\W*$")
_IT_IS = re.compile(r"(?i)\b(?:it.?s (?:at|on)|(?:es|será) (?:a|el))\b")


@dataclass(frozen=True)
class AgendaHandler:
    """The tagger's intent counts together with what is on the agenda: "cancel the dentist" needs a dentist."""

    agenda: AgendaService
    questions: AgendaQuestions
    additions: AgendaAdditions
    changes: AgendaChanges

    @classmethod
    def build(cls, core: Core, reminders: ReminderService) -> "AgendaHandler":
        agenda = AgendaService(core, with_shared=True)
        questions, additions = AgendaQuestions(DayPlanner(core, agenda)), AgendaAdditions(agenda, reminders)
        return cls(agenda, questions, additions, AgendaChanges(core.store, agenda, questions, additions))

    def handle_follow_up(self, turn: Turn) -> None:
        """Handles the answer to "which one?", and "no, at 4" or "push it to 11" after a reply about one event."""
        is_short = 0 < len(turn.text) <= _LONGEST_FOLLOW_UP
        if is_short and turn.nlp.available and not (turn.sentences or turn.prepared or turn.is_off_record):
            with suppress(NotFoundError):  # it was changed elsewhere, so the message is read on its own
                if turn.last.awaits == "event":
                    self.changes.handle_choice(turn)
                elif not (turn.last.reminders or mentions_reminding(turn.text)):
                    self._change_the_last(turn)

    def handle(self, turn: Turn) -> None:
        if not (turn.nlp.available and turn.text):
            return
        calendar = self.questions.calendar(turn)
        requests = turn.requests if turn.prepared else regrouped(turn.requests, turn.text, calendar, turn.nlp)
        try:
            for request in requests:
                self._serve(turn, request, requests)
        except NotFoundError:  # it was changed elsewhere while this message was read
            turn.say("agenda_changed_meanwhile")
            turn.is_done = True

    def _serve(self, turn: Turn, request: Request, requests: Sequence[Request]) -> None:
        intent = self._intent(turn, request)
        if intent == "agenda.read" or (intent == "agenda.free" and asks_if_busy(request)):
            self.questions.read(turn, request)
        elif intent == "agenda.free":
            self.questions.say_if_free(turn, request)
        elif not intent or (intent == "agenda.remove" and says_forget(request)):
            return
        elif intent == "agenda.add" and not turn.prepared and asks_for_a_booking(request, turn.nlp):
            turn.say_once("cannot_do")
            turn.take(request, "unsupported")
        elif turn.is_off_record:
            turn.take(request, intent)
        elif commands.in_private(turn.message.text)[1] and (intent != "agenda.remove" or says_there_is_none(request)):
            turn.actions.append(intent)  # it is saved as a private fact, and is on the agenda as that
            if intent == "agenda.add" and is_an_order(request):
                title, when = title_and_time(request, self.questions.calendar(turn), is_completed=False)
                event = f"keep this private: {title} {when}"
                turn.text = turn.text.replace(request.text, event, 1) if title and when else turn.text
        elif intent == "agenda.add":
            self.additions.add(turn, request, shared_day(request, requests, self.questions.calendar(turn)))
        else:
            self.changes.serve(turn, replace(request, intent=cast(Intent, intent)))

    def _intent(self, turn: Turn, request: Request) -> str:
        """Returns what to do with the request, or "" if it is not about the agenda."""
        intent, is_possible = request.intent, request.chance("agenda.") > _POSSIBLE
        if intent in ("agenda.add", "fact") and not turn.prepared and (stated := self._stated_change(turn, request)):
            return stated
        if intent == "agenda.free" and request.chance(intent) < _CERTAIN and not asks_if_free(request):
            return ""
        is_mine = names_the_agenda(request) or parse(request.text).is_in_first_person
        if intent == "agenda.read" and request.chance("agenda.") < _LIKELY and not is_mine:
            return ""
        if intent.startswith("agenda."):
            return intent
        if intent in ("fact", "chatter") and self._is_called_off(turn, request):
            return "agenda.remove"
        if intent == "fact" and is_for_certain_days(request, self.questions.calendar(turn), turn.nlp):
            return "agenda.add"
        if request.chance("unsupported") > _SURE and not names_the_agenda(request):
            return ""
        if intent in ("task.add", "task.read", "task.remove") and names_the_agenda(request):
            return intent.replace("task", "agenda")
        of_the_agenda = [each for each in request.intents if each.startswith("agenda.") and is_possible]
        likeliest = max(of_the_agenda, key=request.chance, default="")
        for each in (intent, likeliest):
            if each.endswith((".remove", ".skip", ".change")):
                if request.list_name or not self._is_named(turn, request):
                    return ""
                if request.new or each.endswith(".change"):
                    return "agenda.change" if self._gives_a_time(turn, request) else ""
                return "agenda.remove"
        if likeliest == "agenda.add":
            return likeliest if intent in ("fact", "unsupported") else ""
        is_a_statement = intent in ("fact", "chatter") and request.things and "?" not in request.text
        return likeliest if (request.when or names_the_agenda(request)) and not is_a_statement else ""

    def _stated_change(self, turn: Turn, request: Request) -> str:
        """Returns the intent of what looks like a new event, but moves or cancels one: "the vet is now on Friday"."""
        if says_cancel(request) and (names_the_agenda(request) or chance_of_removal(request) > _POSSIBLE / 2):
            return "agenda.remove"
        is_changed = request.chance("agenda.") > _POSSIBLE and read(request.text, turn.nlp).mode == "changed"
        is_a_move = is_changed and self._gives_a_time(turn, request) and self._is_named(turn, request)
        return "agenda.change" if is_a_move else ""

    def _is_called_off(self, turn: Turn, request: Request) -> bool:
        """Whether a statement such as "not going to yoga" may cancel a single event."""
        if chance_of_removal(request) < _POSSIBLE / 2 or read(request.text, turn.nlp).mode != "ended":
            return False
        found = self.agenda.find(subject, turn.space) if particular(subject := subject_of(request)) else []
        own = (each.event for each in found if each.event.fact.space == turn.space)
        return any(each.is_an_appointment and not each.timing.rule for each in own)

    def _is_named(self, turn: Turn, request: Request) -> bool:
        found = self.agenda.find(subject, turn.space) if particular(subject := subject_of(request)) else []
        return any(each.event.is_an_appointment for each in found)

    def _gives_a_time(self, turn: Turn, request: Request) -> bool:
        calendar = self.questions.calendar(turn)
        return bool(new_time_of(request, calendar, is_completed=False) or find(request.text, calendar))

    def _change_the_last(self, turn: Turn) -> None:
        """Whatever kind of change the tagger reads, one that names nothing else is of the last reply's event."""
        if not (found := self.changes.last_event(turn)):
            return
        is_own = (found.event.fact.space, found.event.fact.person) == (turn.space, OWNER)
        if _IT_IS.search(turn.text) and not (is_own or turn.last.saved):
            return  # "no, it's on Friday" after an answer disputes a shared fact, and is left to the corrections
        for request in turn.requests:
            if words := self._new_time_for(turn, request, found):
                self.changes.move(turn, request, found, words, is_one_day=False)
                turn.take(request, "agenda.change")
                return
            is_of_another = bool(request.things or request.list_name or request.when or turn.last.replaced)
            is_of_another = is_of_another or names_another(request, found.event.title)
            is_a_removal = chance_of_removal(request) > _SURE or _CANCEL_IT.search(request.text)
            if is_a_removal and not (is_of_another or means_everything(request)):
                self.changes.serve(turn, replace(request, intent="agenda.remove"), [found])
                return

    def _new_time_for(self, turn: Turn, request: Request, found: Occurrence) -> str:
        calendar, subject, was_saved = self.questions.calendar(turn), subject_of(request), bool(turn.last.saved)
        if was_saved and only_a_time(turn.text, calendar):
            return "" if "?" in turn.text or request.intent in ("agenda.read", "agenda.free") else request.text
        if request.list_name or (particular(subject) and not self.agenda.matching(subject, [found])):
            return ""
        marked = request.when or request.new
        is_about_it = was_saved and not subject and "?" not in turn.text and _IT_IS.search(request.text)
        if is_about_it and marked and len(request.text.split()) - len(marked.split()) < 4:  # "it's at 7"
            return marked
        if request.when:
            return ""
        chance = request.chance("agenda.change", "reminder.change", "task.change", "correct")
        if chance_of_removal(request) > _POSSIBLE and read_time(request.new, calendar).day == found.start.date():
            return ""  # "Ana can't make it Friday" gives the day that it already has
        is_a_change = chance > (_POSSIBLE if was_saved else 0.5) or (
            was_saved and request.new and read(request.text, turn.nlp).is_fragment
        )
        return new_time_of(request, calendar, is_completed=False) if is_a_change else ""
