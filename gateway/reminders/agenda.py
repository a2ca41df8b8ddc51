"""Lists and removes reminders for the API, and describes their times and the time zone in words."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import tzinfo

from gateway.base.errors import NotFoundError, StorageError
from gateway.base.owner_zone import OwnerZone
from gateway.base.translator import Translator
from gateway.base.zones import agree, is_utc
from gateway.nlp.when.parts import Repeat
from gateway.store.reminders import Reminder, Reminders
from layers.contract import LayerError
from layers.fact import now


@dataclass(frozen=True)
class Agenda:
    reminders: Reminders

    def coming(self) -> list[Reminder]:
        with _as_storage_error():
            return self.reminders.waiting()

    def remove(self, reminder_id: str) -> None:
        with _as_storage_error():
            if not (found := [each for each in self.reminders.waiting() if each.id == reminder_id]):
                raise NotFoundError("No reminder that is still to come has that id. GET /api/reminders lists them.")
            self.reminders.put([replace(found[0], due=None, removed_at=now())])


def when(reminder: Reminder, zone: tzinfo, translator: Translator) -> str:
    """Describes when a reminder is next due, with its repeat and, if it has another zone, the owner's local time."""
    assert reminder.due
    schedule = reminder.schedule
    here, there = reminder.due.astimezone(zone), reminder.due.astimezone(schedule.zone_or(zone))
    moment = translator.moment(there) + (f" {translator.zone(there)}" if schedule.zone else "")
    if here.utcoffset() != there.utcoffset() and not is_utc(zone):
        local = translator.clock(here) if here.date() == there.date() else translator.moment(here)
        moment = translator.say("your_time", there=moment, here=local)
    if not schedule.repeat:
        return moment
    often = _how_often(schedule.repeat, translator)
    if schedule.until:
        often = translator.say("until", often=often, day=translator.day(schedule.until))
    return translator.say("repeating", often=often, next=moment)


def _how_often(repeat: Repeat, translator: Translator) -> str:
    weekdays = translator.weekdays(repeat.weekdays)
    if weekdays and repeat.nth:
        return translator.say("monthly_last" if repeat.nth < 0 else f"monthly_{repeat.nth}", weekday=weekdays)
    if repeat.nth == -1:
        return translator.say("monthly_last_day")
    if weekdays and repeat.every == 1:
        return translator.say("on_weekdays", weekdays=weekdays)
    return translator.say(f"every_{repeat.unit}", count=repeat.every) + (f" ({weekdays})" if weekdays else "")


def zone_in_use(
    zone: OwnerZone, translator: Translator, device: tzinfo | None = None, *, with_remedy: bool = True
) -> str:
    """Says which zone is in use and why, whether the owner's device differs, and how to change it."""
    said = [translator.say(f"zone_{zone.source}", zone=translator.zone(now().astimezone(zone)))]
    if device and not agree(device, zone, now()):
        said.append(translator.say("zone_of_device", zone=translator.zone(now().astimezone(device))))
    if with_remedy:
        said.append(translator.say("zone_set_up" if zone.source == "setting" else "zone_say"))
    return " ".join(said)


@contextmanager
def _as_storage_error() -> Iterator[None]:
    try:
        yield
    except LayerError as error:
        raise StorageError(f"The reminders are out of reach ({error}). Try again in a moment.") from error
