"""Sets, lists, moves and removes reminders in a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gateway.base.inputs import LIMITS
from gateway.base.message import Details, Message
from gateway.base.owner_zone import OwnerZone
from gateway.chat.time_zone import ZoneDialogue
from gateway.chat.turn import Turn
from gateway.nlp import commands
from gateway.nlp.messages.forget_requests import requests_in
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import calendar_at
from gateway.nlp.when.schedule import Schedule, schedules
from gateway.reminders import changes, clauses
from gateway.reminders.new_reminders import Reading, Request, find_requests, mentions_reminding, without_lists
from gateway.reminders.service import ReminderService
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import digest, now
from layers.words import words

MOST_WAITING, MOST_LISTED = 500, 20
RECENTLY_FIRED, AGAIN_WITHIN = timedelta(hours=1), timedelta(hours=12)


@dataclass(frozen=True)
class ReminderHandler:
    """Handles reminders and the time zone together, since a message about one can change the other."""

    store: Store
    service: ReminderService

    @property
    def zone(self) -> OwnerZone:
        return self.service.zone

    def handle(self, turn: Turn) -> None:
        """Acts on the requests about reminders and the time zone, and takes them out of `turn.text`."""
        text, dialogue = turn.text, ZoneDialogue(turn, self.store, self.service, self._confirm)
        try:
            dialogue.learn_from_metadata()
            if len(text) < 200 and (self._handle_choice(turn, text) or self._handle_new_time(turn, text, dialogue)):
                text = ""
            else:
                rest, fact = dialogue.handle(text)
                text = f"{fact}\n{self._handle_requests(turn, rest, dialogue)}"
            if dialogue.reminder_zone and not turn.details.about:
                self._move_to_zone(turn, dialogue)
            if dialogue.has_changed_zone and turn.last.awaits == "time" and turn.details.about != turn.message.id:
                self._set_unfinished(turn, turn.last.about, Parts())  # a time that had passed may not have passed here
            if (turn.details.about or not turn.details.dropped) and self._has_shown_local_times(turn):
                dialogue.say_if_in_doubt()
        except LayerError:
            turn.say("reminders_down")
            text = "\n".join(each for each in sentences(text) if not mentions_reminding(each))  # not a fact
        turn.text = text.strip()

    def were_changed_by(self, reply: Message) -> bool:
        """Whether the reply set or removed reminders, or changed the zone."""
        did = reply.details
        return bool(_set_by(did) or (did.dropped and not did.undid) or self.zone.said_in(reply.question_id))

    def undo(self, turn: Turn, reply: Message) -> None:
        """Reverts the reply's changes to the reminders and the zone."""
        try:
            if learned := self.zone.said_in(reply.question_id):
                waiting = self.store.reminders.waiting()
                self._drop(turn, [each for each in waiting if each.message_id == reply.question_id])
                ZoneDialogue(turn, self.store, self.service, self._confirm).change_to(learned.before)
            else:
                self._drop(turn, self.service.pending(_set_by(reply.details)))
            if reply.details.dropped and not reply.details.undid:
                self._restore(turn, reply.details.dropped)
        except LayerError:
            turn.say("reminders_down")

    # Answers to the last reply.

    def _handle_choice(self, turn: Turn, text: str) -> bool:
        """Handles a choice from the list just shown, or "never mind". Returns whether the message was handled."""
        last = turn.last
        if requests_in(text).undo:
            return False
        if last.about and (just_set := self.service.pending(last.reminders)) and changes.takes_it_back(text):
            self._drop(turn, just_set)
        elif last.listed and (which := changes.removed_from_list(text)):
            self._remove(turn, which, is_named=True)
        elif last.awaits == "reminder" and len(text.split()) <= 5:
            options = self.service.pending(last.listed)
            chosen = [each for each in self._meant_by(turn, text) if each in options]
            if len(chosen) == 1 and (changes.places_in(text) or len(options) > 1):
                self._drop(turn, chosen)
            elif changes.means_all(text) or (len(options) == 1 and commands.yes_or_no(text)):
                self._drop(turn, options)
        return bool(turn.sentences)

    def _handle_new_time(self, turn: Turn, text: str, dialogue: ZoneDialogue) -> bool:
        """Handles an answer to "when?", or a corrected time or zone. Returns whether the message was one."""
        if not turn.previous:
            return False
        details, is_awaited = turn.previous.details, turn.previous.details.awaits == "time"
        just_set = self.service.pending(details.reminders) if turn.recent and details.about else []
        dialogue.handle_correction(text, self.store.message(turn.previous.question_id))
        when = changes.only_a_time(text, self._calendar(turn.message), loosely=is_awaited)
        if when and not (is_awaited and self._set_unfinished(turn, details.about, when)) and just_set:
            self._replace(turn, *changes.moved(just_set, when, self.zone))
        return bool(turn.sentences or (dialogue.reminder_zone and just_set))

    # New requests.

    def _handle_requests(self, turn: Turn, text: str, dialogue: ZoneDialogue) -> str:
        """Acts on each sentence, and returns the text that was not about reminders."""
        calendar = self._calendar(turn.message)
        text = without_lists(text, calendar)
        readings, left, unread = find_requests(text, calendar), [], 0
        count = sum(len(each.requests) for each in readings)
        if count > MOST_WAITING:
            turn.say("too_many_reminders", count=MOST_WAITING)
        for reading in readings:
            rest = self._handle_changes(turn, reading, calendar)
            for sentence in reading.sentences:
                start = text.index(sentence, unread)
                left += [text[unread:start], sentence if rest is None else ""]
                unread = start + len(sentence)
            left += [f"{each}{'.' * (each[-1] != '?')} " for each in rest or ()]
            for what, when in reading.requests if count <= MOST_WAITING else ():
                zoned = when if when.zone else dialogue.in_reminder_zone(when, turn.message.at)
                self._set(turn, Request(what, zoned), turn.message.id, is_alone=count == 1)
        return "".join(left) + text[unread:]

    def _handle_changes(self, turn: Turn, reading: Reading, calendar: Calendar) -> list[str] | None:
        """Lists, removes or moves reminders. Returns the leftover clauses, or None if the sentence was not handled."""
        sentence, rest = reading.sentences[0], reading.rest
        if len(sentence) > LIMITS["fact"]:
            if mentions_reminding(sentence[:200]):
                turn.say_once("reminder_too_long", count=LIMITS["fact"])
            return None
        if not reading.requests:
            if not changes.may_be_about_reminders(sentence):
                return None
            opening, rest = clauses.without_asides(sentence, calendar)
            if not self._handle_change(turn, opening, calendar):
                return None
        return [each for each in rest if not self._handle_change(turn, each, calendar)]

    def _handle_change(self, turn: Turn, sentence: str, calendar: Calendar) -> bool:
        """Handles a request to list, remove or move reminders, and returns whether the sentence was one."""
        removal = changes.removal_in(sentence)
        if removal and self._remove(turn, removal.which, is_named=removal.is_named):
            return True
        if not removal and changes.asks_for_list(sentence):
            self._show(turn, "reminders", self.store.reminders.waiting())
            return True
        if not ((move := changes.move_in(sentence)) and (when := changes.only_a_time(move[1], calendar))):
            return False
        if len(chosen := self._meant_by(turn, move[0])) == 1:
            self._replace(turn, *changes.moved(chosen, when, self.zone))
        else:
            turn.say("no_single_reminder")
        return True

    # Setting and moving.

    def _set(self, turn: Turn, request: Request, asked_in: str, *, is_alone: bool = True) -> bool:
        """Stores a reminder for each time in the request, or says why not. Returns whether it was set."""
        if turn.is_off_record:
            turn.say_once("reminder_off_record")
            return False
        turn.note(about=asked_in)
        when, said_at = request.when, turn.message.at
        plans = self._schedules(when, said_at)
        dues = [plan.next_after(said_at, self.zone) for plan in plans]
        if not (dues and all(dues)):
            if request.what and not is_alone:
                turn.say("not_set", text=request.what)
            has_passed = plans and (when.clocks or when.day_parts)
            turn.say_once("passed" if has_passed else "no_such_time" if when.is_impossible else "when")
            turn.note(awaits="time")
            return False
        text, waiting = request.what or self._last_subject(turn), self.store.reminders.waiting()
        if len(waiting) >= MOST_WAITING:
            turn.say_once("too_many_reminders", count=MOST_WAITING)
            return False
        for plan, due in zip(plans, dues, strict=True):
            key = digest(f"{turn.message.id} {text} {plan}")
            new = Reminder(key, text, plan, due, asked_in, turn.message.channel, turn.translator.language, turn.space)
            existing = next((each for each in waiting if _duplicate_key(each) == _duplicate_key(new)), new)
            self.store.reminders.put([new := replace(new, id=existing.id)])
            self._confirm(turn, [new])
        return True

    def _confirm(self, turn: Turn, reminders: Sequence[Reminder]) -> None:
        """Says when each reminder is due, and records the ids so that the next message can correct them."""
        for each in reminders[:MOST_LISTED]:
            turn.say("reminder_set", reminder=self.service.describe(each, turn.translator))
            turn.note(reminders=(*turn.details.reminders, each.id), about=each.message_id)

    def _schedules(self, when: Parts, said_at: datetime) -> list[Schedule]:
        if when.ahead and when.ahead < timedelta() and not when.is_usable:  # "10 minutes later" than now
            when = replace(when, after=-when.ahead, ahead=None)
        return schedules(when, said_at, self.zone, is_a_guess=self.zone.is_a_guess) if when.is_usable else []

    def _last_subject(self, turn: Turn) -> str:
        """Returns the subject for a bare "remind me at 5": the fact just saved, or the reminders that just fired."""
        facts = self.store.get(turn.last.saved[-1:]).values()
        said = [(fact.said_at, fact.text) for fact in facts]
        said += [(each.fired_at, each.text) for each in self.store.reminders.everything() if each.fired_at]
        latest = max((moment for moment, _ in said), default=now())
        subject = "; ".join(text for moment, text in said if moment == latest and now() - moment < AGAIN_WITHIN)
        return subject or turn.translator.say("no_subject")

    def _set_unfinished(self, turn: Turn, message_id: str, when: Parts) -> bool:
        """Retries that message's requests that lacked a usable time. Returns whether there were any."""
        if not (asked := self.store.message(message_id)):
            return False
        calendar = self._calendar(asked)
        done = {each.text for each in self.store.reminders.everything() if each.message_id == asked.id}
        readings = find_requests(without_lists(asked.text, calendar), calendar)
        unfinished = [request for each in readings for request in each.requests if request.what not in done]
        for what, said in unfinished[:MOST_WAITING]:
            self._set(turn, Request(what, changes.amended(said, when)), asked.id, is_alone=len(unfinished) == 1)
        return bool(unfinished)

    def _replace(self, turn: Turn, reminder: Reminder, parts: Parts) -> None:
        if not self._set(turn, Request(reminder.text, parts), reminder.message_id):
            turn.note(reminders=(reminder.id,))
        elif reminder.id not in turn.details.reminders:
            self.service.cancel([reminder])
            turn.add_ids(dropped=[reminder.id])

    def _move_to_zone(self, turn: Turn, dialogue: ZoneDialogue) -> None:
        """Sets the reminders from the last reply again, in the zone that the owner has now named."""
        for each in self.service.pending(turn.last.reminders) if turn.last.about else ():
            if asked := each.schedule.asked:
                self._replace(turn, each, dialogue.in_reminder_zone(asked.parts, asked.at))

    def _has_shown_local_times(self, turn: Turn) -> bool:
        is_past = turn.details.awaits == "time" and turn.translator.say("passed") in turn.sentences
        shown = self.service.pending(turn.details.reminders + turn.details.listed)
        return is_past or any(not each.schedule.zone for each in shown)

    # Listing and removing.

    def _meant_by(self, turn: Turn, which: str) -> list[Reminder]:
        """Returns the pending reminders that `which` refers to: by number, words, time, "all", or as the last ones."""
        waiting, last = self.store.reminders.waiting(), turn.last
        if places := changes.places_in(which):
            ids = last.listed or [each.id for each in waiting]
            return self.service.pending([ids[place] for place in places if place < len(ids)])
        if (described := changes.described_by(which, waiting, self._calendar(turn.message), self.zone)) is not None:
            return described
        if changes.means_all(which):
            return waiting
        fired = [each.id for each in waiting if each.fired_at and now() - each.fired_at < RECENTLY_FIRED]
        return self.service.pending(last.reminders or last.listed or fired)

    def _remove(self, turn: Turn, which: str, *, is_named: bool) -> bool:
        chosen, calendar = self._meant_by(turn, which), self._calendar(turn.message)
        is_vague = changes.described_by(which, [], calendar, self.zone) is None
        # "Don't remind me on Thursday" need not mean never again.
        ends_a_series = changes.names_a_day(which, calendar) and any(each.schedule.repeat for each in chosen)
        is_clear = len(chosen) == 1 or changes.means_all(which) or changes.places_in(which)
        if chosen and is_clear and not ends_a_series:
            self._drop(turn, chosen)
        elif options := chosen or (self.store.reminders.waiting() if is_vague and is_named else []):
            self._show(turn, "which_reminder", options)
            turn.note(awaits="reminder")
        elif is_named or not is_vague:
            turn.say("no_such_reminder")
        else:
            return False
        return True

    def _drop(self, turn: Turn, reminders: Sequence[Reminder]) -> None:
        if not reminders:
            return
        self.service.cancel(reminders)
        described = [self.service.describe(each, turn.translator) for each in reminders[:MOST_LISTED]]
        turn.say("reminder_removed", reminders="; ".join(described))
        turn.add_ids(dropped=(each.id for each in reminders))
        turn.note(listed=turn.details.listed or turn.last.listed)  # keeps the shown list's numbers valid

    def _restore(self, turn: Turn, ids: Sequence[str]) -> None:
        for each in self.store.reminders.everything():
            if each.id in ids and each.removed_at and (due := each.schedule.next_after(each.removed_at, self.zone)):
                self.store.reminders.put([restored := replace(each, due=due, removed_at=None)])
                turn.say("reminder_set", reminder=self.service.describe(restored, turn.translator))

    def _show(self, turn: Turn, phrase: str, reminders: Sequence[Reminder]) -> None:
        shown = reminders[:MOST_LISTED]
        described = (self.service.describe(each, turn.translator) for each in shown)
        options = " ".join(f"{number}) {each}." for number, each in enumerate(described, 1))
        turn.say(phrase if shown else "no_reminders", options=options)
        turn.note(listed=tuple(each.id for each in shown))
        if len(reminders) > len(shown):
            turn.say("more_reminders", count=len(reminders) - len(shown))

    def _calendar(self, message: Message) -> Calendar:
        return calendar_at(message.at, self.zone, message.text[: LIMITS["fact"]])


def _set_by(change: Details) -> tuple[str, ...]:
    """Returns the ids of the reminders that a reply set. Earlier versions put a list there too, with no `about`."""
    return change.reminders if change.about and not change.undid else ()


def _duplicate_key(reminder: Reminder) -> object:
    return words(reminder.text), reminder.due, reminder.schedule.repeat
