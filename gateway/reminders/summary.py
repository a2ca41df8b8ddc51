"""The morning summary: a repeating reminder whose message is written when it is due."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from gateway.access.privacy import gives_away
from gateway.base.message import Message
from gateway.base.translator import Translator
from gateway.core import Core
from gateway.nlp.when.parts import Repeat
from gateway.nlp.when.schedule import Schedule
from gateway.reminders.agenda import AgendaService
from gateway.reminders.day_plan import DayPlanner, Entry, describe
from gateway.reminders.service import ReminderService
from gateway.store.reminders import Reminder
from layers.fact import DEFAULT_SPACE, new_id, now

USUAL_TIME = time(7, 30)


@dataclass(frozen=True)
class MorningSummary:
    """Turns a space's summary on and off, and writes it. The personal one covers every space."""

    core: Core
    reminders: ReminderService

    def pending(self, space: str) -> list[Reminder]:
        """Returns the reminder that sends the summary, if it is on."""
        return [each for each in self._known(space) if each.due and each.schedule.repeat]

    def turn_on(
        self, space: str, at: time, channel: str, language: str, message_id: str = "", weekdays: Sequence[int] = ()
    ) -> Reminder:
        """Replaces any earlier summary. If one was sent today, the next is sent tomorrow at the earliest."""
        zone = self.reminders.zone
        with self.core.store.lock():
            skipped = next((each.schedule.skipped for each in self.turn_off(space)), ())
            today = now().astimezone(zone).date()
            was_sent = today in {each.fired_at.astimezone(zone).date() for each in self._known(space) if each.fired_at}
            repeat = Repeat("week", 1, tuple(weekdays)) if weekdays else Repeat("day")
            schedule = Schedule(datetime.combine(today + timedelta(days=was_sent), at), repeat, skipped=skipped)
            text, due = Translator(language).say("summary_name"), schedule.next_after(now(), zone)
            reminder = Reminder(new_id(), text, schedule, due, message_id, channel, language, space, kind="summary")
            self.core.store.reminders.put([reminder])
        return reminder

    def turn_off(self, space: str) -> list[Reminder]:
        """Returns what was removed."""
        self.reminders.cancel(removed := self.pending(space))
        return removed

    def written(self, reminder: Reminder, message: Message) -> Message | None:
        """Returns a reminder's message. A summary's gives today, and is None if today's is not due, or was sent."""
        if reminder.kind != "summary":
            return message
        zone, translator = self.reminders.zone.current, Translator(message.details.language)
        start = datetime.combine(now().astimezone(zone), time(), zone)
        todays = reminder.schedule.next_after(start - timedelta(seconds=1), zone)
        was_sent = any(
            each.fired_at and each.fired_at >= start for each in self._known(reminder.space) if each != reminder
        )
        if not todays or todays > now() or (was_sent and reminder.schedule.repeat):
            return None
        space = None if reminder.space == DEFAULT_SPACE else reminder.space
        planned = DayPlanner(self.core, AgendaService(self.core)).entries(start, start + timedelta(days=1), space)
        entries = [each for each in planned if not self._is_private(each)]
        day = describe(entries, translator) or translator.say("summary_empty")
        details = replace(message.details, mentioned=tuple(each.fact.id for each in entries if each.fact), due="")
        return replace(message, text=f"{translator.say('summary_due')} {day}", details=details)

    def _known(self, space: str) -> list[Reminder]:
        """Includes those that were replaced or removed in the last day."""
        return [
            each for each in self.core.store.reminders.everything() if (each.kind, each.space) == ("summary", space)
        ]

    def _is_private(self, entry: Entry) -> bool:
        if entry.fact:
            return entry.fact.private
        return gives_away(entry.text, self.core.store.private(), self.core.models.loaded)
