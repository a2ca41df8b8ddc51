"""Lists and removes reminders in a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo

from gateway.base.inputs import LIMITS
from gateway.base.message import Message
from gateway.chat.turn import Turn
from gateway.nlp import commands
from gateway.nlp.messages.forget_requests import requests_in
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import calendar_at
from gateway.reminders import agenda, managing
from gateway.store.reminders import Reminder, Reminders
from layers.fact import now

MOST_LISTED = 20
RECENTLY_FIRED = timedelta(hours=1)


@dataclass(frozen=True)
class ReminderList:
    reminders: Reminders
    zone: tzinfo

    def list_or_remove(self, turn: Turn, sentence: str) -> bool:
        """Handles a request to list or remove reminders, and returns whether the sentence was one."""
        if removal := managing.to_remove(sentence):
            return self._remove(turn, removal.which, is_named=removal.is_named)
        if not managing.asks_for_list(sentence):
            return False
        self._show(turn, "reminders", self.reminders.waiting())
        return True

    def follow_up(self, turn: Turn, text: str) -> bool:
        """Handles a choice from the list just shown, or "never mind". Returns whether the message was handled."""
        last = turn.last
        if requests_in(text).undo:
            return False
        if last.about and (just_set := self.among(last.reminders)) and managing.takes_it_back(text):
            self.drop(turn, just_set)
        elif last.reminders and not last.about and (which := managing.removed_from_list(text)):
            self._remove(turn, which, is_named=True)
        elif last.awaits == "reminder" and len(text.split()) <= 5:
            options = self.among(last.reminders)
            chosen = [each for each in self.meant_by(turn, text) if each in options]
            if commands.yes_or_no(text) and len(options) == 1:
                self.drop(turn, options)
            elif len(chosen) == 1 and (managing.places_in(text) or len(options) > 1):
                self.drop(turn, chosen)
            elif managing.means_all(text) and options:
                self.drop(turn, options)
        return bool(turn.sentences)

    def among(self, ids: Sequence[str]) -> list[Reminder]:
        """Returns the pending reminders that have these ids."""
        return [each for each in self.reminders.waiting() if each.id in ids] if ids else []

    def meant_by(self, turn: Turn, which: str) -> list[Reminder]:
        """Returns the pending reminders that `which` refers to: by number, words, time, "all", or as the last ones."""
        waiting, last = self.reminders.waiting(), turn.last
        if places := managing.places_in(which):
            ids = last.reminders if last.reminders and not last.about else [each.id for each in waiting]
            return self.among([ids[place] for place in places if place < len(ids)])
        if (described := managing.described_by(which, waiting, self.calendar(turn.message), self.zone)) is not None:
            return described
        if managing.means_all(which):
            return waiting
        fired = [
            each.id for each in self.reminders.everything() if each.fired_at and now() - each.fired_at < RECENTLY_FIRED
        ]
        return self.among(last.reminders or fired)

    def described(self, turn: Turn, reminder: Reminder) -> str:
        return f'"{reminder.text}" {agenda.when(reminder, self.zone, turn.translator)}'

    def confirm(self, turn: Turn, reminders: Sequence[Reminder]) -> None:
        """Says when each reminder is due, and records the ids so that the next message can correct them."""
        for each in reminders[:MOST_LISTED]:
            turn.say("reminder_set", reminder=self.described(turn, each))
            turn.note(reminders=(*turn.details.reminders, each.id), about=each.message_id)

    def calendar(self, message: Message) -> Calendar:
        return calendar_at(message.at, self.zone, message.text[: LIMITS["fact"]])

    def _remove(self, turn: Turn, which: str, *, is_named: bool) -> bool:
        chosen, calendar = self.meant_by(turn, which), self.calendar(turn.message)
        is_vague = managing.described_by(which, [], calendar, self.zone) is None
        # "Don't remind me on Thursday" need not mean never again.
        ends_a_series = managing.names_a_day(which, calendar) and any(each.schedule.repeat for each in chosen)
        if (
            chosen
            and not ends_a_series
            and (len(chosen) == 1 or managing.means_all(which) or managing.places_in(which))
        ):
            self.drop(turn, chosen)
        elif options := chosen or (self.reminders.waiting() if is_vague and is_named else []):
            self._show(turn, "which_reminder", options)
            turn.note(awaits="reminder")
        elif is_named or not is_vague:
            turn.say("no_such_reminder")
        else:
            return False
        return True

    def drop(self, turn: Turn, reminders: Sequence[Reminder]) -> None:
        self.reminders.put([replace(each, due=None, removed_at=now()) for each in reminders])
        turn.say(
            "reminder_removed", reminders="; ".join(self.described(turn, each) for each in reminders[:MOST_LISTED])
        )
        listed = () if turn.last.about else turn.last.reminders  # keeps the shown list's numbers valid
        turn.note(dropped=(*turn.details.dropped, *(each.id for each in reminders)), reminders=listed)

    def restore(self, turn: Turn, ids: Sequence[str]) -> None:
        for each in self.reminders.everything():
            if each.id in ids and each.removed_at and (due := each.schedule.next_after(each.removed_at, self.zone)):
                self.reminders.put([restored := replace(each, due=due, removed_at=None)])
                turn.say("reminder_set", reminder=self.described(turn, restored))

    def _show(self, turn: Turn, phrase: str, reminders: Sequence[Reminder]) -> None:
        shown = reminders[:MOST_LISTED]
        options = " ".join(f"{number}) {self.described(turn, each)}." for number, each in enumerate(shown, 1))
        turn.say(phrase if shown else "no_reminders", options=options)
        turn.note(reminders=tuple(each.id for each in shown))
        if len(reminders) > len(shown):
            turn.say("more_reminders", count=len(reminders) - len(shown))
