"""Sets and changes reminders in a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gateway.base.inputs import LIMITS
from gateway.base.owner_zone import OwnerZone
from gateway.chat.reminder_list import ReminderList
from gateway.chat.time_zone import ZoneDialogue
from gateway.chat.turn import Turn
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.schedule import Schedule, schedules
from gateway.reminders import amending, asking, managing, splitting
from gateway.reminders.asking import Reading, Request
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import digest, now
from layers.words import words

MOST_WAITING = 500
AGAIN_WITHIN = timedelta(hours=12)


@dataclass(frozen=True)
class Reminding:
    store: Store
    zone: OwnerZone
    reminders: ReminderList

    def act(self, turn: Turn, text: str) -> str:
        """Handles the text's requests about reminders and the time zone, and returns the remaining text."""
        dialogue = ZoneDialogue(self.zone, self.reminders)
        try:
            dialogue.learn_from_metadata(turn.message)
            if len(text) < 200 and (self.reminders.follow_up(turn, text) or self._follow_up(turn, text, dialogue)):
                text = ""
            else:
                rest, fact = dialogue.act(turn, text, lambda: self.store.current(turn.space))
                text = f"{fact}\n{self._act_on(turn, rest, dialogue)}"
            if dialogue.reminder_zone and not turn.details.about:
                self._move_to_zone(turn, dialogue)
            if dialogue.has_changed_zone and turn.last.awaits == "time" and turn.details.about != turn.message.id:
                self._set_unfinished(turn, turn.last.about, Parts())  # a time that had passed may not have passed here
            if (turn.details.about or not turn.details.dropped) and self._has_shown_local_times(turn):
                dialogue.say_if_in_doubt(turn)
        except LayerError:
            turn.say("reminders_down")
            text = "\n".join(each for each in sentences(text) if not asking.mentions_reminding(each))  # not a fact
        return text.strip()

    def _act_on(self, turn: Turn, text: str, dialogue: ZoneDialogue) -> str:
        calendar = self.reminders.calendar(turn.message)
        text = asking.without_lists(text, calendar)
        readings, left, unread = asking.read(text, calendar), [], 0
        count = sum(len(each.requests) for each in readings)
        if count > MOST_WAITING:
            turn.say("too_many_reminders", count=MOST_WAITING)
        for reading in readings:
            rest = self._carry_out(turn, reading, calendar)
            for sentence in reading.sentences:
                start = text.index(sentence, unread)
                left += [text[unread:start], sentence if rest is None else ""]
                unread = start + len(sentence)
            left += [f"{each}{'.' * (each[-1] != '?')} " for each in rest or ()]
            for what, when in reading.requests if count <= MOST_WAITING else ():
                zoned = when if when.zone else dialogue.in_reminder_zone(when, turn.message.at)
                self._set(turn, Request(what, zoned), turn.message.id, is_alone=count == 1)
        return "".join(left) + text[unread:]

    def _carry_out(self, turn: Turn, reading: Reading, calendar: Calendar) -> list[str] | None:
        """Lists, removes or moves reminders. Returns the leftover clauses, or None if the sentence was not handled."""
        sentence, rest = reading.sentences[0], reading.rest
        if len(sentence) > LIMITS["fact"]:
            if asking.mentions_reminding(sentence[:200]):
                _say_once(turn, "reminder_too_long", count=LIMITS["fact"])
            return None
        if not reading.requests:
            if not managing.may_be_asked(sentence):
                return None
            opening, rest = splitting.without_asides(sentence, calendar)
            if not self._manage(turn, opening, calendar):
                return None
        return [each for each in rest if not self._manage(turn, each, calendar)]

    def _manage(self, turn: Turn, sentence: str, calendar: Calendar) -> bool:
        """Handles a request to list, remove or move reminders, and returns whether the sentence was one."""
        if self.reminders.list_or_remove(turn, sentence):
            return True
        if not ((move := managing.to_move(sentence)) and (when := amending.only_a_time(move[1], calendar))):
            return False
        if len(chosen := self.reminders.meant_by(turn, move[0])) == 1:
            self._move(turn, chosen, when)
        else:
            turn.say("no_single_reminder")
        return True

    def _follow_up(self, turn: Turn, text: str, dialogue: ZoneDialogue) -> bool:
        """Handles an answer to "when?", or a corrected time or zone. Returns whether the message was one."""
        if not turn.previous:
            return False
        details, is_awaited = turn.previous.details, turn.previous.details.awaits == "time"
        just_set = self.reminders.among(details.reminders) if turn.recent and details.about else []
        dialogue.correction(turn, text, self.store.message(turn.previous.question_id))
        when = amending.only_a_time(text, self.reminders.calendar(turn.message), loosely=is_awaited)
        if when and not (is_awaited and self._set_unfinished(turn, details.about, when)) and just_set:
            self._move(turn, just_set, when)
        return bool(turn.sentences or (dialogue.reminder_zone and just_set))

    def _move_to_zone(self, turn: Turn, dialogue: ZoneDialogue) -> None:
        """Sets the reminders from the last reply again, in the zone that the owner has now named."""
        for each in self.reminders.among(turn.last.reminders) if turn.last.about else ():
            if asked := each.schedule.asked:
                self._replace(turn, each, dialogue.in_reminder_zone(asked.parts, asked.at))

    def _set_unfinished(self, turn: Turn, message_id: str, when: Parts) -> bool:
        """Retries that message's requests that lacked a usable time. Returns whether there were any."""
        if not (asked := self.store.message(message_id)):
            return False
        calendar = self.reminders.calendar(asked)
        done = {each.text for each in self.store.reminders.everything() if each.message_id == asked.id}
        readings = asking.read(asking.without_lists(asked.text, calendar), calendar)
        unfinished = [request for each in readings for request in each.requests if request.what not in done]
        for what, said in unfinished[:MOST_WAITING]:
            self._set(turn, Request(what, amending.amended(said, when)), asked.id, is_alone=len(unfinished) == 1)
        return bool(unfinished)

    def _move(self, turn: Turn, candidates: Sequence[Reminder], when: Parts) -> None:
        self._replace(turn, *amending.moved(candidates, when, self.zone))

    def _replace(self, turn: Turn, reminder: Reminder, parts: Parts) -> None:
        if not self._set(turn, Request(reminder.text, parts), reminder.message_id):
            turn.note(reminders=(reminder.id,))
        elif reminder.id not in turn.details.reminders:
            self.store.reminders.put([replace(reminder, due=None, removed_at=now())])  # "undo" brings it back
            turn.note(dropped=(*turn.details.dropped, reminder.id))

    def _set(self, turn: Turn, request: Request, asked_in: str, *, is_alone: bool = True) -> bool:
        if turn.is_off_record:
            _say_once(turn, "reminder_off_record")
            return False
        turn.note(about=asked_in)
        when, said_at = request.when, turn.message.at
        plans = self._schedules(when, said_at)
        dues = [plan.next_after(said_at, self.zone) for plan in plans]
        if not (dues and all(dues)):
            if request.what and not is_alone:
                turn.say("not_set", text=request.what)
            has_passed = plans and (when.clocks or when.day_parts)
            _say_once(turn, "passed" if has_passed else "no_such_time" if when.is_impossible else "when")
            turn.note(awaits="time")
            return False
        text, waiting = request.what or self._last_subject(turn), self.store.reminders.waiting()
        if len(waiting) >= MOST_WAITING:
            _say_once(turn, "too_many_reminders", count=MOST_WAITING)
            return False
        for plan, due in zip(plans, dues, strict=True):
            key = digest(f"{turn.message.id} {text} {plan}")
            new = Reminder(key, text, plan, due, asked_in, turn.message.channel, turn.translator.language, turn.space)
            existing = next(
                (each for each in waiting if _duplicate_key(each) == _duplicate_key(new)), new
            )  # a repeat keeps the old id
            self.store.reminders.put([new := replace(new, id=existing.id)])
            self.reminders.confirm(turn, [new])
        return True

    def _schedules(self, when: Parts, said_at: datetime) -> list[Schedule]:
        if when.ahead and when.ahead < timedelta() and not _names_a_time(when):  # "10 minutes later" than now
            when = replace(when, after=-when.ahead, ahead=None)
        return schedules(when, said_at, self.zone, is_a_guess=self.zone.is_a_guess) if _names_a_time(when) else []

    def _has_shown_local_times(self, turn: Turn) -> bool:
        is_past = turn.details.awaits == "time" and turn.translator.say("passed") in turn.sentences
        return is_past or any(not each.schedule.zone for each in self.reminders.among(turn.details.reminders))

    def _last_subject(self, turn: Turn) -> str:
        """Returns the subject for a bare "remind me at 5": the fact just saved, or the reminders that just fired."""
        facts = self.store.get(turn.last.saved[-1:]).values()
        said = [(fact.said_at, fact.text) for fact in facts]
        said += [(each.fired_at, each.text) for each in self.store.reminders.everything() if each.fired_at]
        latest = max((moment for moment, _ in said), default=now())
        subject = "; ".join(text for moment, text in said if moment == latest and now() - moment < AGAIN_WITHIN)
        return subject or turn.translator.say("no_subject")


def _say_once(turn: Turn, phrase: str, **values: object) -> None:
    """Adds the phrase at the end of the reply, and removes any earlier copy of it."""
    turn.sentences = [each for each in turn.sentences if each != turn.translator.say(phrase, (), **values)]
    turn.say(phrase, (), **values)


def _names_a_time(when: Parts) -> bool:
    return bool(when.day or when.clocks or when.day_parts or when.after or when.repeat) and not when.is_impossible


def _duplicate_key(reminder: Reminder) -> object:
    return words(reminder.text), reminder.due, reminder.schedule.repeat
