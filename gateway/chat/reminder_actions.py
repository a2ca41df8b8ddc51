"""Makes one change to the reminders, says so, and records it for "undo". A changed reminder gets a new id."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import product

from gateway.base.inputs import LIMITS
from gateway.base.message import Message
from gateway.base.owner_zone import OwnerZone
from gateway.chat.turn import FOLLOW_UP_WITHIN, Turn
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import calendar_at
from gateway.nlp.when.schedule import Schedule, schedules
from gateway.reminders.linked import LinkedReminders
from gateway.reminders.new_reminders import NewReminder
from gateway.reminders.service import ReminderService
from gateway.store.reminders import Reminder
from gateway.store.sent_reminders import MOST_FOR_ONE_MEMBER
from gateway.store.store import Store
from layers.fact import digest, now
from layers.words import words

MOST_WAITING, MOST_LISTED = 500, 20
AGAIN_WITHIN = timedelta(hours=12)  # how long after a reminder "snooze" and "again" can mean it


@dataclass(frozen=True)
class ReminderActions:
    """What the handlers of reminders share."""

    store: Store
    service: ReminderService

    @property
    def zone(self) -> OwnerZone:
        return self.service.zone

    @property
    def linked(self) -> LinkedReminders:
        return self.service.linked

    def calendar(self, message: Message) -> Calendar:
        return calendar_at(message.at, self.zone, message.text[: LIMITS["fact"]])

    def just_fired(self, since: datetime | None = None) -> list[Reminder]:
        """Returns the reminders that have fired since then, or in the last hour. The latest is last."""
        since = since or now() - FOLLOW_UP_WITHIN
        fired = [each for each in self.store.reminders.everything() if each.fired_at and each.fired_at > since]
        kept = (each for each in fired if not each.removed_at and not each.to)
        kept = (each for each in kept if each.kind not in ("summary", "cancelled"))
        return sorted(kept, key=lambda each: each.fired_at or since)

    def problem_with(self, when: Parts, said_at: datetime) -> str:
        """Returns the phrase that asks for a better time, or "" if a reminder can be set for this one."""
        plans = self._schedules(when, said_at)
        if plans and all(plan.next_after(said_at, self.zone) for plan in plans):
            return ""
        return (
            "passed" if plans and (when.clocks or when.day_parts) else "no_such_time" if when.is_impossible else "when"
        )

    def set(self, turn: Turn, new: NewReminder, asked_in: str, like: Reminder | None = None) -> list[Reminder]:
        """Stores a reminder for each time of day. The time must be usable. `like` is the reminder that it replaces."""
        if turn.is_off_record:
            turn.say_once("reminder_off_record")
            return []
        waiting = self.store.reminders.waiting()
        if sum(not each.sender for each in waiting) >= MOST_WAITING + bool(like):
            turn.say_once("too_many_reminders", count=MOST_WAITING)
            return []
        message, stored = turn.message, []
        channel, space = (like.channel, like.space) if like else (message.channel, turn.space)
        recipients = new.to or (like.to if like else None,)
        if full := [
            each for each in recipients if each and not like and not self.store.sent_reminders.has_room(each.id)
        ]:
            names = turn.translator.listed([each.name for each in full])
            turn.say_once("too_many_for_member", count=MOST_FOR_ONE_MEMBER, names=names)
        for plan, to in product(self._schedules(new.when, message.at), (e for e in recipients if e not in full)):
            plan = replace(plan, skipped=like.schedule.skipped) if like and plan.repeat else plan
            key, due = digest(f"{message.id} {new.what} {plan}{to or ''}"), plan.next_after(message.at, self.zone)
            one = Reminder(key, new.what, plan, due, asked_in, channel, turn.translator.language, space, to=to)
            one = replace(one, sender=like.sender, original=like.original) if like else one
            existing = next((each for each in waiting if _duplicate_key(each) == _duplicate_key(one)), one)
            stored += [replace(one, id=existing.id, kind=new.kind, event=new.event)] * bool(due)
        self.store.reminders.put(stored)
        self.confirm(turn, stored)
        return stored

    def move(self, turn: Turn, reminder: Reminder, new: NewReminder, among: Sequence[Reminder] = ()) -> None:
        """If the new time cannot be used, it asks for another, and the reminder stays as it was.

        Those of `among` that are the same reminder for other members move with it.
        """
        copies = copies_of(reminder, among)
        new = new._replace(to=tuple(each.to for each in copies))
        if problem := self.problem_with(new.when, turn.message.at):
            turn.say_once(problem)
            turn.note(reminders=tuple(each.id for each in copies), about=reminder.message_id, is_unmoved=True)
        elif moved := {each.id for each in self.set(turn, new, reminder.message_id, reminder)}:
            self._retire(turn, [each for each in copies if each.id not in moved])

    def swap(self, turn: Turn, old: Reminder, new: Reminder) -> Reminder:
        """Stores a changed copy in place of a reminder, and says nothing."""
        new = replace(new, id=digest(f"{turn.message.id} {old.id}"))
        self.store.reminders.put([new])
        self._retire(turn, [old])
        turn.add_ids(reminders=[new.id])
        turn.note(about=turn.details.about or new.message_id or turn.message.id)
        return new

    def confirm(self, turn: Turn, reminders: Sequence[Reminder]) -> None:
        """Says when each reminder is due, and records the ids so that the next message can correct them."""
        for each in self.announce(turn, reminders):
            turn.note(reminders=(*turn.details.reminders, each.id), about=each.message_id or turn.message.id)

    def announce(self, turn: Turn, reminders: Sequence[Reminder]) -> list[Reminder]:
        """Says when the first reminders are due, and returns those. One that several members get is said once."""
        groups: dict[object, list[Reminder]] = {}
        for each in reminders:
            groups.setdefault((each.text, each.due) if each.to else each.id, []).append(each)
        shown, translator = [*groups.values()][:MOST_LISTED], turn.translator
        for same in shown:
            sent = same[0].to and self.service.announce_sent(same, translator)
            turn.sentences.append(sent or self.service.announce(same[0], "set", translator))
        return [each for same in shown for each in same]

    def drop(self, turn: Turn, reminders: Sequence[Reminder], phrase: str = "reminder_removed") -> None:
        if reminders:
            self._retire(turn, reminders)
            described = [self.service.describe(each, turn.translator) for each in reminders[:MOST_LISTED]]
            turn.say(phrase, reminders="; ".join(described))
            turn.note(listed=turn.details.listed or turn.last.listed)  # keeps the shown list's numbers valid

    def revert(self, turn: Turn, added: Sequence[Reminder], dropped: Sequence[str]) -> None:
        """Removes what a reply added, and puts back what it dropped. One that it only changed is named once."""
        removed = (each for each in self.store.reminders.everything() if each.id in dropped)
        back = [
            replace(each, due=due, removed_at=None)
            for each in removed
            if each.removed_at and (due := each.schedule.next_after(each.removed_at, self.zone))
        ]
        changed = [each for each in added if any(each.text == old.text for old in back)]
        self._retire(turn, changed)
        self.drop(turn, [each for each in added if each not in changed])
        self.store.reminders.put(back)
        self.announce(turn, back)

    def numbered(self, turn: Turn, reminders: Sequence[Reminder]) -> str:
        """Returns the first reminders as a numbered list, and records it so that the next message can pick from it."""
        shown = reminders[:MOST_LISTED]
        turn.note(listed=tuple(each.id for each in shown))
        lines = [f"{number}) {self.service.describe(each, turn.translator)}." for number, each in enumerate(shown, 1)]
        more = len(reminders) - len(shown)
        return " ".join([*lines, turn.translator.say("more_reminders", count=more)] if more else lines)

    def _retire(self, turn: Turn, reminders: Sequence[Reminder]) -> None:
        self.service.cancel(reminders)
        turn.add_ids(dropped=(each.id for each in reminders))

    def _schedules(self, when: Parts, said_at: datetime) -> list[Schedule]:
        if when.ahead and when.ahead < timedelta() and not when.is_usable:  # "10 minutes later" than now
            when = replace(when, after=-when.ahead, ahead=None)
        return schedules(when, said_at, self.zone, is_a_guess=self.zone.is_a_guess) if when.is_usable else []


def copies_of(reminder: Reminder, among: Sequence[Reminder]) -> list[Reminder]:
    """Returns the reminder, and those that were set with it for other members."""
    same = (each for each in among if each.to != reminder.to and each.message_id == reminder.message_id)
    return [reminder, *(each for each in same if (each.text, each.due) == (reminder.text, reminder.due))]


def _duplicate_key(reminder: Reminder) -> object:
    people = reminder.to and reminder.to.id, reminder.original
    return words(reminder.text), reminder.due, reminder.schedule.repeat, people
