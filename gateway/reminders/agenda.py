"""The reminders that are set, for a list outside the conversation."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import tzinfo

from gateway.errors import NotFoundError, StorageError
from gateway.state.reminders import Reminder, Reminders
from gateway.voice import Voice
from gateway.when import wording
from layers.contract import LayerError
from layers.fact import now


@dataclass(frozen=True)
class Agenda:
    reminders: Reminders

    def coming(self) -> list[Reminder]:
        with _reachable():
            return self.reminders.waiting()

    def remove(self, reminder_id: str) -> None:
        with _reachable():
            if not (found := [each for each in self.reminders.waiting() if each.id == reminder_id]):
                raise NotFoundError("No reminder that is still to come has that id. GET /api/reminders lists them.")
            self.reminders.put([replace(found[0], due=None, removed_at=now())])


def when(reminder: Reminder, zone: tzinfo, voice: Voice) -> str:
    assert reminder.due
    language, schedule = voice.language, reminder.schedule
    moment = wording.moment(reminder.due.astimezone(zone), language)
    if not schedule.repeat:
        return moment
    until = voice.say("until", day=wording.day(schedule.until, language)) if schedule.until else ""
    return voice.say("repeating", often=wording.how_often(schedule.repeat, language) + until, next=moment)


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except LayerError as error:
        raise StorageError(f"The reminders are out of reach ({error}). Try again in a moment.") from error
