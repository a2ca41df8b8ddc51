"""Decides which parts of a message are about reminders, from the tagger's probabilities and from what is set.

Patterns match folded text.
"""

import re
from dataclasses import dataclass, replace
from typing import cast

from gateway.chat.reminder_changes import ReminderChanges
from gateway.chat.turn import Turn
from gateway.models.labels import Intent
from gateway.nlp.messages.requests import Request
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import find, fold_aligned
from gateway.nlp.when.spans import read_length, read_time
from gateway.reminders import changes
from gateway.reminders.clauses import after_conjunction
from gateway.reminders.new_reminders import NOUN, mentions_reminding
from gateway.reminders.timers import kind_named

SURE, LIKELY, POSSIBLE = 0.75, 0.4, 0.1  # the tagger's probabilities; only a sure reading overrules a pattern

_NAMES_ANOTHER_KIND = re.compile(r"\b(?:list|lista|calendar|calendario|agenda|to.?do|pendientes)\b")
_OPERATIONS = {"add": "add", "read": "read", "remove": "remove", "clear": "remove", "change": "change"}
_INSTEAD = re.compile(r"\binstead\b(?! of)|^(?:no,? )?mejor\b")
_MORE_TIME = re.compile(r"\b(?:more|another|extra|add|mas|otros|ponle|dale|sumale)\b")
_HOW_LONG = re.compile(r"\b(?:how (?:long|much time)|left|cuanto (?:le |tiempo )?(?:queda|falta))")
_OMITS_THE_NOUN = re.compile(r"\bthe \w+(?: \w+)? (?:one|thing)\b|\b(?:el|lo) del?\b")


@dataclass(frozen=True)
class ReminderIntents:
    """Each method returns the request to serve, or None to leave the part to the patterns or another handler."""

    changes: ReminderChanges

    def before_patterns(self, turn: Turn, request: Request) -> Request | None:
        """Finds the kinds that the patterns cannot read, or would take for a new reminder."""
        folded, is_worded_as_new = fold_aligned(request.text), mentions_reminding(request.text)
        has_a_new_time = request.intent == "reminder.add" and request.new and request.things
        if (has_a_new_time or (is_worded_as_new and _INSTEAD.search(folded))) and (new := request.new or request.when):
            move = replace(_as("reminder.change", request), when=request.when if request.new else "", new=new)
            if self.changes.meant_by(turn, move):
                return move
        if not is_worded_as_new and (pause := self._pause(turn, request)):
            return pause
        if more_time := self._more_time(request):
            return more_time
        if request.intents[request.intent] < SURE:
            return None
        match request.intent:
            case "timer" | "reminder.skip" if not is_worded_as_new:
                is_meant = _is_likely(request, self.changes.actions.calendar(turn.message))
            case "reminder.read":
                is_meant = is_worded_as_new and bool(re.search(NOUN, folded))
            case "reminder.change" | "reminder.skip":
                is_described = request.things and self.changes.described(turn, request)
                is_meant = bool(is_described or not is_worded_as_new)
            case _:
                is_meant = False
        return request if is_meant else None

    def after_patterns(self, turn: Turn, request: Request) -> Request | None:
        """Finds the wordings that the patterns do not know."""
        area, _, operation = request.intent.partition(".")
        if area in ("list", "task") and operation in _OPERATIONS:  # "add it to my reminders list"
            outside = "" if request.chance("list.read", "task.read") > SURE else changes.without_things(request)
            if re.search(NOUN, fold_aligned(outside)):
                request = _as(cast(Intent, f"reminder.{_OPERATIONS[operation]}"), request)
        calendar = self.changes.actions.calendar(turn.message)
        is_doubtful = request.intent == "reminder.change" and request.chance("reminder.add") > POSSIBLE
        if is_doubtful and request.when and not request.new and self.changes.described(turn, request) == []:
            return _as("reminder.add", request)  # there is nothing to change
        is_one_more = turn.last.reminders and after_conjunction(turn.message.text)[0] and not kind_named(request.text)
        if (
            is_one_more
            and request.chance("reminder.add", "timer") > LIKELY
            and read_time(request.when, calendar).clocks
        ):
            return _as("reminder.add", request)
        if request.intent in ("question", "reminder.read") and not kind_named(request.text) and self._timers():
            named = self.changes.described(turn, request) or ()  # "how long is left on the rice?"
            is_named = any(each.kind == "timer" for each in named) and _HOW_LONG.search(fold_aligned(request.text))
            if is_named or request.chance("reminder.read") > POSSIBLE:
                return changes.certain(request.text, "reminder.read", *request.things * bool(is_named))
        if request.intent.startswith(("reminder.", "timer")) and _is_likely(request, calendar):
            return request
        is_a_bare_change = (operation == "change" or area == "correct") and not (request.things or request.list_name)
        if is_a_bare_change and turn.last.about and turn.last.reminders and read_time(request.new, calendar):
            return replace(request, intent="reminder.change")
        if area in ("agenda", "task") and operation in ("change", "remove") and self._names_no_event(turn, request):
            return replace(request, intent=cast(Intent, f"reminder.{operation}"))
        return None

    def _pause(self, turn: Turn, request: Request) -> Request | None:
        """The verbs of "pause the gym one" and "resume it" outweigh the tagger, which may read them as removing."""
        if changes.resumes(request.text):
            is_paused = any(each.schedule.skipped for each in self.changes.meant_by(turn, request))
            return _as("reminder.change", request) if is_paused else None
        if not (skip := changes.skip_in(request.text, self.changes.actions.calendar(turn.message))):
            return None
        options = (replace(request, intent=skip.intent), skip) if request.things else (skip,)
        is_about_the_last = turn.last.reminders and not (skip.things or request.things)
        return next((each for each in options if is_about_the_last or self.changes.described(turn, each)), None)

    def _more_time(self, request: Request) -> Request | None:
        """Reads "5 more minutes" while a timer runs, or just after a reminder came."""
        text = request.text
        is_asked = len(text.split()) <= 5 and _MORE_TIME.search(fold_aligned(text)) and read_length(text)
        if not is_asked or kind_named(text) or request.chance("fact", "question", "agenda.") > LIKELY:
            return None
        if not ((timers := self._timers()) or self.changes.actions.just_fired()):
            return None
        return replace(changes.certain(text, "reminder.change", *(request.things or timers[:1])), new=text)

    def _names_no_event(self, turn: Turn, request: Request) -> bool:
        """Whether "move the bank one" can only be about a reminder."""
        if not (request.things and self.changes.described(turn, replace(request, when=""))):
            return False
        agenda = self.changes.actions.linked.agenda
        is_short_for_one = _OMITS_THE_NOUN.search(fold_aligned(request.text))
        return bool(is_short_for_one) and not agenda.find(" ".join(request.things), turn.space)

    def _timers(self) -> list[str]:
        """Every question asks for these, so they are also found while the database is down."""
        reminders = self.changes.actions.store.reminders.last_known()
        return [each.text for each in reminders if each.kind == "timer" and each.due]


def is_for_another_handler(request: Request, text: str, calendar: Calendar) -> bool:
    """Whether the patterns would wrongly make this part a reminder, or the end of one."""
    if not mentions_reminding(text) or (mentions_reminding(request.text) and find(request.text, calendar)):
        return False
    is_named = request.intent.endswith((".read", ".free")) or _NAMES_ANOTHER_KIND.search(fold_aligned(request.text))
    is_a_question = mentions_reminding(request.text) and request.chance("question") > SURE
    return is_a_question or bool(is_named and request.chance("list.", "task.", "agenda.") > SURE)


def _is_likely(request: Request, calendar: Calendar) -> bool:
    """A new reminder must name its kind or give a time. "Remind me what my locker number is" is a question."""
    if request.intent not in ("reminder.add", "timer"):
        return request.chance("reminder.", "timer") > LIKELY
    is_timed = bool(read_time(request.when, calendar))
    if mentions_reminding(request.text) and not (is_timed or re.search(f"{NOUN}|alarm", fold_aligned(request.text))):
        return False  # the patterns have declined it
    chance = request.chance("reminder.add", "timer")
    is_a_countdown = request.intent == "timer" and read_length(request.when) and len(request.text.split()) > 4
    return chance > (
        LIKELY if kind_named(request.text) or is_a_countdown else SURE if is_timed or request.things else 1
    )


def _as(intent: Intent, request: Request) -> Request:
    return replace(request, intent=intent, intents={intent: 1.0})
