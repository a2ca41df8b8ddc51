"""Sets and changes reminders in a conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo
from itertools import islice

from gateway.chat.reminder_list import ReminderList
from gateway.chat.turn import Turn
from gateway.inputs import LIMITS
from gateway.language.clauses import sentences
from gateway.language.understanding import MOST_CLAUSES
from gateway.message import Message
from gateway.reminders import amending, asking, managing
from gateway.reminders.asking import Request
from gateway.state.record import Record
from gateway.state.reminders import Reminder
from gateway.when.parts import Parts
from gateway.when.schedule import schedules
from layers.contract import LayerError
from layers.fact import digest, now
from layers.words import words

MOST_WAITING = 500
AGAIN_WITHIN = timedelta(hours=12)

_LIST_BELOW = re.compile(
    r"^(.{0,80}(?:remind me|recu[eé]rdame).{0,80}:)((?:\n[-*•] .+)+)", re.IGNORECASE | re.MULTILINE
)


@dataclass(frozen=True)
class Reminding:
    record: Record
    zone: tzinfo
    reminders: ReminderList

    def act(self, turn: Turn, text: str) -> str:
        """Does what the text asks about reminders, and returns the rest of it."""
        text, earlier = _LIST_BELOW.sub(_on_one_line, text), ""
        try:
            if len(text) < 200 and (self.reminders.follow_up(turn, text) or self._follow_up(turn, text)):
                return ""
            for sentence in [*islice(sentences(text), MOST_CLAUSES)]:
                if len(sentence) <= LIMITS["fact"]:
                    text = text.replace(sentence, self._act_on(turn, sentence, earlier), 1)
                    earlier = sentence.rstrip(".!")
        except LayerError:
            turn.say("reminders_down")
        return text.strip()

    def _act_on(self, turn: Turn, sentence: str, earlier: str) -> str:
        if self.reminders.act_on(turn, sentence):
            return ""
        calendar = self.reminders.calendar(turn.message)
        if (move := managing.to_move(sentence)) and (when := amending.only_a_time(move[1], calendar)):
            chosen = self.reminders.meant_by(turn, move[0])
            if len(chosen) == 1:
                self._move(turn, chosen, when)
            else:
                turn.say("no_single_reminder")
            return ""
        requests = [*asking.requests_in(sentence, calendar, earlier)]
        for request in requests:
            self._set(turn, request, turn.message.id)
        return (requests[0].rest and f"{requests[0].rest}.") if requests else sentence

    def _follow_up(self, turn: Turn, text: str) -> bool:
        """The time that we asked for, or a better one."""
        if not (turn.previous and turn.previous.details.about):
            return False
        details, is_awaited = turn.previous.details, turn.previous.details.awaits == "time"
        when = amending.only_a_time(text, self.reminders.calendar(turn.message), loosely=is_awaited)
        if when and turn.recent and (just_set := self.reminders.among(details.reminders)):
            self._move(turn, just_set, when)
        elif when and is_awaited and (request := self._unfinished(self.record.message(details.about))):
            self._set(turn, request._replace(when=amending.amended(request.when, when)), details.about)
        return bool(turn.sentences)

    def _unfinished(self, asked: Message | None) -> Request | None:
        if asked is None:
            return None
        requests: list[Request] = []
        earlier = ""
        for sentence in islice(sentences(asked.text), MOST_CLAUSES):
            requests += asking.requests_in(sentence[: LIMITS["fact"]], self.reminders.calendar(asked), earlier)
            earlier = sentence[: LIMITS["fact"]].rstrip(".!")
        return requests[-1] if requests else None

    def _move(self, turn: Turn, candidates: Sequence[Reminder], when: Parts) -> None:
        reminder, parts = amending.moved(candidates, when, self.zone)
        if not self._set(turn, Request(reminder.text, parts), reminder.message_id):
            turn.note(reminders=(reminder.id,))
        elif reminder.id not in turn.details.reminders:
            self.record.reminders.remove([reminder.id])

    def _set(self, turn: Turn, request: Request, asked_in: str) -> bool:
        if turn.is_off_record:
            turn.say("reminder_off_record")
            return False
        turn.note(about=asked_in)
        when, said_at = request.when, turn.message.at
        plans = schedules(when, said_at, self.zone) if _names_a_time(when) else []
        dues = [plan.next_after(said_at, self.zone) for plan in plans]
        if not (dues and all(dues)):
            has_passed = plans and (when.clocks or when.day_parts)
            turn.say("passed" if has_passed else "no_such_time" if when.is_impossible else "when")
            turn.note(awaits="time")
            return False
        text, waiting = request.what or self._last_subject(turn), self.record.reminders.waiting()
        if len(waiting) >= MOST_WAITING:
            turn.say("too_many_reminders", count=MOST_WAITING)
            return False
        for plan, due in zip(plans, dues, strict=True):
            key = digest(f"{turn.message.id} {text} {plan}")
            new = Reminder(key, text, plan, due, asked_in, turn.message.channel, turn.voice.language, turn.space)
            twin = next((each for each in waiting if _gist(each) == _gist(new)), new)  # asked for twice, it is one
            self.record.reminders.put([new := replace(new, id=twin.id)])
            turn.say("reminder_set", reminder=self.reminders.described(turn, new))
            turn.note(reminders=(*turn.details.reminders, new.id))
        return True

    def _last_subject(self, turn: Turn) -> str:
        """What a bare "remind me at 5" is about: the fact just said, or the reminders just given."""
        facts = self.record.get(turn.last.saved[-1:]).values()
        said = [(fact.said_at, fact.text) for fact in facts]
        said += [(each.fired_at, each.text) for each in self.record.reminders.everything() if each.fired_at]
        latest = max((moment for moment, _ in said), default=now())
        subject = "; ".join(text for moment, text in said if moment == latest and now() - moment < AGAIN_WITHIN)
        return subject or turn.voice.say("no_subject")


def _on_one_line(found: re.Match[str]) -> str:
    items = [line[2:] for line in found[2].split("\n")[1:]]
    return f"{found[1]} {', '.join(items)}"


def _names_a_time(when: Parts) -> bool:
    return bool(when.day or when.clocks or when.day_parts or when.after or when.repeat) and not when.is_impossible


def _gist(reminder: Reminder) -> object:
    return words(reminder.text), reminder.due, reminder.schedule.repeat
