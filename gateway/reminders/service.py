"""Lists, describes and removes reminders, and reschedules them when the owner's time zone changes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from typing import Literal

from gateway.base.errors import NotFoundError, StorageError
from gateway.base.owner_zone import OwnerZone
from gateway.base.translator import ENGLISH, Translator
from gateway.base.zones import agree, is_utc, of_device
from gateway.nlp.when.parts import Repeat
from gateway.nlp.when.phrases import calendar_at, redated
from gateway.nlp.when.schedule import schedules
from gateway.reminders.agenda import AgendaService
from gateway.reminders.linked import LinkedReminders
from gateway.store.reminders import Reminder
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import OWNER, now

_WIDEST_GAPS = timedelta(hours=12), timedelta(hours=27)  # half a day; the largest difference between two zones


@dataclass(frozen=True)
class ListedReminder:
    """A pending reminder, as the API shows it."""

    id: str
    text: str
    channel: str
    space: str
    due: datetime | None
    repeats: bool
    when: str  # the due time and the repeat, in words
    by: str = OWNER  # who set it
    to: str | None = None  # the name of the member who gets it, if that is another


class ReminderService:
    """The owner's reminders, and the time zone that they follow."""

    def __init__(self, store: Store, zone: OwnerZone, agenda: AgendaService) -> None:
        self._store, self.zone, self.linked = store, zone, LinkedReminders(store, agenda)
        self._followed: tuple[str, str] | None = None  # the zone that the reminders are in, and its source

    def coming(self, language: str = ENGLISH) -> list[ListedReminder]:
        """Returns the pending reminders, soonest first."""
        with _as_storage_error():
            self.catch_up()
            return [self._listed(each, Translator(language)) for each in self._store.reminders.waiting()]

    def catch_up(self) -> None:
        """Takes in other members' reminders, and follows the shared events that they have changed."""
        if self._store.is_behind:
            self._store.catch_up()
        self.linked.follow_other_members()

    def remove(self, reminder_id: str) -> None:
        with _as_storage_error(), self._store.lock():
            if not (found := self.pending([reminder_id])):
                raise NotFoundError("No reminder that is still to come has that id. GET /api/reminders lists them.")
            self.cancel(found)

    def pending(self, ids: Collection[str]) -> list[Reminder]:
        """Returns the reminders with these ids that are still to come."""
        return [each for each in self._store.reminders.waiting() if each.id in ids] if ids else []

    def cancel(self, reminders: Sequence[Reminder]) -> None:
        """Marks the reminders as removed. They are kept a day longer, for "undo"."""
        self._store.reminders.put([replace(each, due=None, removed_at=now()) for each in reminders])

    def describe(self, reminder: Reminder, translator: Translator) -> str:
        text = f'"{reminder.text}"'
        if other := reminder.to or reminder.sender:
            text = translator.say("reminder_for" if reminder.to else "reminder_from", text=text, name=other.name)
        return f"{text} {_when(reminder, self.zone, translator)}"

    def announce_sent(self, reminders: Sequence[Reminder], translator: Translator) -> str:
        """Says that one reminder is set for these members, and what its time is for those in another zone."""
        first, members = reminders[0], [each.to for each in reminders if each.to]
        assert first.due
        names, here = translator.listed([each.name for each in members]), first.due.astimezone(self.zone)
        said = [translator.say("reminder_sent", names=names, text=first.text, when=_when(first, self.zone, translator))]
        times = {each.name: first.due.astimezone(self._store.zones.of_member(each.id)) for each in members}
        theirs = [
            translator.say("time_for", name=name, time=_beside(there, here, translator))
            for name, there in times.items()
            if there.utcoffset() != here.utcoffset()
        ]
        if theirs:
            said.append(translator.say("in_your_zone", zone=translator.zone(here), others=translator.listed(theirs)))
        return " ".join(said)

    def announce(self, reminder: Reminder, occasion: Literal["set", "due"], translator: Translator) -> str:
        """Says that a reminder is set or due. A timer or an alarm with no subject has phrases of its own."""
        if reminder.to:
            return self.announce_sent([reminder], translator)
        if reminder.sender and occasion == "due":
            return translator.say("reminder_due_from", name=reminder.sender.name, text=reminder.text)
        kind, when = reminder.kind, _when(reminder, self.zone, translator)
        is_unnamed = kind in ("timer", "alarm") and reminder.text == Translator(reminder.language).say(f"{kind}_name")
        phrase = f"{kind}_set" if occasion == "set" else f"{kind}_due"
        phrase = f"unnamed_{phrase}" if is_unnamed else phrase
        return translator.say(phrase, text=reminder.text, when=when, reminder=self.describe(reminder, translator))

    def zone_note(self, language: str, device: str = "", *, with_remedy: bool = True) -> str:
        """Says which zone is in use and why, whether the device's zone differs, and how to change it."""
        translator, source = Translator(language), self.zone.source
        said = [translator.say(f"zone_{source}", zone=translator.zone(now().astimezone(self.zone)))]
        if (other := of_device(device)) and not agree(other, self.zone, now()):
            said.append(translator.say("zone_of_device", zone=translator.zone(now().astimezone(other))))
        if with_remedy:
            said.append(translator.say("zone_set_up" if source == "setting" else "zone_say"))
        return " ".join(said)

    def offer_zone(self, name: str) -> None:
        """Adopts a browser's zone, unless a better source has given one."""
        with suppress(OSError):  # the next page offers it again
            self.zone.learn_from_browser(name)
        self.follow_zone()

    def follow_zone(self) -> None:
        """Reschedules the reminders if the zone has changed, as by a new setting, a restore or another process."""
        with suppress(LayerError, StorageError, OSError):
            if (present := (str(self.zone), self.zone.source)) != self._followed:
                with self._store.lock():
                    self.reschedule()
                self._followed = present

    def reschedule(self, mistaken_since: datetime | None = None) -> list[Reminder]:
        """Puts the pending reminders in the owner's zone, and returns those whose due time changed. Idempotent.

        A reminder that was set in a guessed zone, or since `mistaken_since`, is read again in this one. Of the others,
        a repeat follows the new wall clock and a single one keeps its moment.
        """
        pairs = [(each, _in_zone(each, self.zone, mistaken_since)) for each in self._store.reminders.waiting()]
        self._store.reminders.put([new for old, new in pairs if new is not old])
        return [new for old, new in pairs if new.due != old.due]

    def _listed(self, each: Reminder, translator: Translator) -> ListedReminder:
        repeats, when = bool(each.schedule.repeat), _when(each, self.zone, translator)
        people = each.sender.name if each.sender else OWNER, each.to.name if each.to else None
        return ListedReminder(each.id, each.text, each.channel, each.space, each.due, repeats, when, *people)


def _when(reminder: Reminder, zone: tzinfo, translator: Translator) -> str:
    """Describes when a reminder is next due, with its repeat and, if it has another zone, the owner's local time."""
    assert reminder.due
    schedule = reminder.schedule
    here, there = reminder.due.astimezone(zone), reminder.due.astimezone(schedule.zone_or(zone))
    if reminder.kind == "timer" and not schedule.repeat:
        return translator.say("time_left", length=_length(reminder.due - now(), translator))
    names_zone = schedule.zone and not (reminder.sender and schedule.zone == str(zone))
    moment = translator.moment(there) + (f" {translator.zone(there)}" if names_zone else "")
    if here.utcoffset() != there.utcoffset() and not is_utc(zone):
        moment = translator.say("your_time", there=moment, here=_beside(here, there, translator))
    if not schedule.repeat:
        return moment
    often = _how_often(schedule.repeat, translator)
    if schedule.until:
        often = translator.say("until", often=often, day=translator.day(schedule.until))
    for start, end in (each for each in schedule.skipped if each[1] > now()):
        first, last = (each.astimezone(zone).date() for each in (max(start, now()), end - timedelta(seconds=1)))
        phrase = "except_on" if first == last else "except_from"
        often = translator.say(phrase, often=often, first=translator.day(first), last=translator.day(last))
    return translator.say("repeating", often=often, next=moment)


def _beside(local: datetime, other: datetime, translator: Translator) -> str:
    """Words a time that follows the same instant in another zone. The day is given only if it differs."""
    return translator.clock(local) if local.date() == other.date() else translator.moment(local)


def _length(left: timedelta, translator: Translator) -> str:
    """Returns a length such as "1 hour 5 minutes". From five minutes up, it is rounded to the minute."""
    seconds = max(1, round(left.total_seconds()))
    seconds += -seconds % 5 * (seconds > 55)  # a timer has run for a moment by the time that it is confirmed
    minutes, seconds = divmod(seconds, 60) if seconds < 295 else (round(seconds / 60), 0)
    counts = {"hour": minutes // 60, "minute": minutes % 60, "second": seconds}
    return " ".join(translator.say(f"length_{unit}", count=count) for unit, count in counts.items() if count)


def _how_often(repeat: Repeat, translator: Translator) -> str:
    weekdays = translator.weekdays(repeat.weekdays)
    if weekdays and repeat.nth:
        return translator.say("monthly_last" if repeat.nth < 0 else f"monthly_{repeat.nth}", weekday=weekdays)
    if repeat.nth == -1:
        return translator.say("monthly_last_day")
    if weekdays and repeat.every == 1:
        return translator.say("on_weekdays", weekdays=weekdays)
    return translator.say(f"every_{repeat.unit}", count=repeat.every) + (f" ({weekdays})" if weekdays else "")


def _in_zone(reminder: Reminder, zone: OwnerZone, mistaken_since: datetime | None) -> Reminder:
    assert reminder.due
    schedule, asked = reminder.schedule, reminder.schedule.asked
    is_mistaken = asked and (asked.is_a_guess or (mistaken_since and asked.at >= mistaken_since))
    if asked and is_mistaken and (asked.zone, asked.is_a_guess) != (str(zone), zone.is_a_guess):
        parts = redated(asked.parts, calendar_at(asked.at, zone, f"{reminder.text} {asked.parts.day_words}"))
        [schedule] = schedules(parts, asked.at, zone, is_a_guess=zone.is_a_guess)
        schedule = replace(schedule, skipped=reminder.schedule.skipped)
        if not reminder.fired_at:  # one whose time has passed here fires at once, and says that it is late
            first = schedule.next_after(asked.at, zone) if schedule.repeat else schedule.start
            return replace(reminder, schedule=schedule, due=first or reminder.due)
    was = due = reminder.due
    if schedule.repeat and not schedule.start.tzinfo and due > now() and zone.source != "unknown":
        # Take the occurrence nearest to the old due time, so that travel neither skips a dose nor repeats one.
        options = filter(None, (schedule.next_after(due - gap, zone) for gap in _WIDEST_GAPS))
        due = min(options, key=lambda each: abs(each - was), default=was)
    is_unchanged = schedule is reminder.schedule and due == was
    return reminder if is_unchanged else replace(reminder, schedule=schedule, due=due)


@contextmanager
def _as_storage_error() -> Iterator[None]:
    try:
        yield
    except LayerError as error:
        raise StorageError(f"The reminders are out of reach ({error}). Try again in a moment.") from error
