"""Turns the morning summary on and off, and moves it, in a conversation."""

from dataclasses import dataclass, replace
from datetime import time

from gateway.chat.turn import Turn
from gateway.nlp.messages.requests import Request
from gateway.nlp.when.parts import Parts
from gateway.nlp.when.phrases import calendar_at, combined, find
from gateway.nlp.when.spans import read_time
from gateway.reminders.summary import USUAL_TIME, MorningSummary
from layers.contract import LayerError

_SURE = 0.5


@dataclass(frozen=True)
class SummaryHandler:
    """Its changes are recorded as those of reminders, so "undo" and "make it 8" work as they do for one."""

    summary: MorningSummary

    def handle(self, turn: Turn) -> None:
        for request in turn.requests:
            if request.intent.startswith("summary.") and request.chance("summary.") > _SURE:
                try:
                    self._serve(turn, request, self._when(turn, request))
                except LayerError:
                    turn.say("reminders_down")
                    turn.take(request, request.intent)

    def _serve(self, turn: Turn, request: Request, when: Parts) -> None:
        pending = self.summary.pending(turn.space)
        if request.intent == "summary.off" and pending and (when.day or when.until):  # "no summary tomorrow"
            skip = replace(request, intent="reminder.skip", intents={"reminder.skip": 1}, things=(pending[0].text,))
            turn.prepared = [skip if each == request else each for each in turn.requests]
            return
        turn.take(request, request.intent)
        if request.intent == "summary.off":
            turn.say("summary_off" if pending else "summary_was_off")
            turn.add_ids(dropped=(each.id for each in self.summary.turn_off(turn.space)))
        elif request.text.endswith("?") and not when.clocks and (pending or not when.repeat):  # it may only ask
            state = [self.summary.reminders.announce(each, "set", turn.translator) for each in pending]
            turn.sentences += state or [turn.translator.say("summary_is_off")]
        elif turn.is_off_record or when.is_impossible:
            turn.say("reminder_off_record" if turn.is_off_record else "no_such_time")
        else:
            self._turn_on(turn, when)

    def _turn_on(self, turn: Turn, parts: Parts) -> None:
        """What the request does not say stays as it was."""
        message, before = turn.message, self.summary.pending(turn.space)
        at = _time_in(parts) or (before[0].schedule.start.time() if before else USUAL_TIME)
        repeat = parts.repeat or (before[0].schedule.repeat if before and parts.clocks else None)
        weekdays = repeat.weekdays if repeat else ()
        new = self.summary.turn_on(turn.space, at, message.channel, turn.translator.language, message.id, weekdays)
        turn.sentences.append(self.summary.reminders.announce(new, "set", turn.translator))
        turn.note(reminders=(*turn.details.reminders, new.id), about=message.id)
        turn.add_ids(dropped=(each.id for each in before))

    def _when(self, turn: Turn, request: Request) -> Parts:
        """In "move it from 7 to 8", the new time comes first."""
        calendar = calendar_at(turn.message.at, self.summary.reminders.zone, request.text)
        return read_time(request.new, calendar) | combined(find(request.text, calendar))


def _time_in(parts: Parts) -> time | None:
    """An hour with nothing else is in the morning."""
    return parts.clocks[0].resolve(parts.day_part or "morning") if parts.clocks else None
