"""Events, and which facts are events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from gateway.base.translator import Translator
from gateway.base.zones import zone_of
from gateway.nlp import lexicon
from gateway.nlp.events.texts import Sort, read_event, yearly_sort
from gateway.nlp.events.timing import DAY, Timing
from gateway.nlp.parsing.first_person import names
from gateway.nlp.parsing.language import language_of
from gateway.nlp.reading import Reading
from gateway.nlp.when.fact_dates import without_dates
from layers.caches import cached_by_text
from layers.fact import OWNER, Fact
from layers.words import words

EVENT, BIRTHDAY = "event", "birthday"  # the kinds of fact that the agenda writes; `EVENT` is also a tag
SORTS: tuple[Sort, ...] = ("event", "birthday", "anniversary", "routine", "deadline")
KEY_LENGTH = 10
_LIKELY = 0.5
_TIME_WORDS, _A_NAME = frozenset([*lexicon.WEEKDAYS, *lexicon.MONTHS]), "Xyzzy"
_LONGEST_STAY = timedelta(days=31)
_JUST_GONE = timedelta(days=300)  # with no year, a date that has just gone reads as further ahead than this


@dataclass(frozen=True)
class Event:
    """A fact that has a place on the agenda."""

    fact: Fact
    title: str  # the fact's words without its time
    timing: Timing
    sort: Sort = "event"
    written_in: tzinfo | None = None  # the zone of a shared event's text, if that is not this member's

    @property
    def shown_title(self) -> str:
        """The title, and who added the event if another member did and the title does not name them."""
        is_plain = self.fact.person == OWNER or self.is_someone_elses
        return self.title if is_plain else f"{self.title} ({self.fact.person})"

    @property
    def is_someone_elses(self) -> bool:
        """Whether another member said it about themself, as in "Ana's dentist"."""
        return self.fact.person != OWNER and names(self.title, self.fact.person)

    @property
    def key(self) -> str:
        """The start of the fact's id, which stays the same when the event is moved or imported again."""
        return self.fact.id[:KEY_LENGTH]

    @property
    def is_an_appointment(self) -> bool:
        """Whether it takes up time and can be called off, unlike a birthday or a deadline."""
        return self.sort in ("event", "routine")

    def without_guessed_hours(self) -> "Event":
        """Returns an event "in the morning" as one with no hour, and those words in its title, for a calendar."""
        if not (part := self.timing.day_part):
            return self
        title = f"{self.title} {Translator(language_of(self.fact.text)).say(f'agenda_{part}')}"
        start = self.timing.start.replace(hour=0)
        return replace(
            self, title=title, timing=replace(self.timing, start=start, end=None, is_all_day=True, day_part=None)
        )

    def seen_from(self, zone: tzinfo, written_in: tzinfo) -> "Event":
        """Returns an event that was read in another zone, on this zone's clock. A repeat keeps its own clock.

        One with no hour stays on its day.
        """
        timing = self.timing
        if timing.is_exact and (timing.rule or timing.zone):
            timing = replace(timing, zone=timing.zone or str(written_in))
        elif timing.is_exact:
            start = timing.start.replace(tzinfo=written_in).astimezone(zone).replace(tzinfo=None)
            timing = replace(timing, start=start, end=timing.end and start + timing.length)
        return replace(self, timing=timing, written_in=written_in)

    def occurrences(self, after: datetime, zone: tzinfo) -> Iterator["Occurrence"]:
        """Yields the occurrences that are not over at `after`. There may be no end to them."""
        return (Occurrence(self, start, end) for start, end in self.timing.occurrences(after, zone))


@dataclass(frozen=True)
class Occurrence:
    """One time that an event happens, in the owner's zone."""

    event: Event
    start: datetime
    end: datetime  # exclusive; an hour after the start, if the event gives none


def event_of(fact: Fact, reading: Reading | None, zone: tzinfo) -> Event | None:
    """Returns the event that a fact gives, or None. What the agenda itself wrote needs no reading."""
    if fact.person == OWNER or _TIME_WORDS.isdisjoint(words(fact.person)):
        return _event_of(fact, reading, zone)
    # "Domingo tiene dentista" is not on a Sunday. The first use of the name is the one that stands for "I" or "my".
    text = re.sub(
        rf"(?<!\d )(?<!\d de )(?<!el )(?<!on )\b{re.escape(fact.person)}\b(?! \d)", _A_NAME, fact.text, count=1
    )
    event = _event_of(replace(fact, text=text), reading, zone)
    return event and replace(event, fact=fact, title=event.title.replace(_A_NAME, fact.person))


def _event_of(fact: Fact, reading: Reading | None, zone: tzinfo) -> Event | None:
    if fact.kind in (EVENT, BIRTHDAY) or (EVENT in fact.tags and fact.accepted):
        sort: Sort = "birthday" if fact.kind == BIRTHDAY else "event"
        if not (found := _read(fact.text, fact.said_at, str(zone), sort)):
            return None
        return Event(fact, *found, (yearly_sort(found[0]) or sort) if sort == "birthday" else sort)
    if not (reading and fact.kind == "fact" and fact.accepted) or reading.mode in ("ended", "maybe"):
        return None
    if not (likely := _sort_of(fact, reading, zone)):
        return None
    text = fact.text
    for old in reading.old_values if reading.values else ():  # "moved from Tuesday to Friday"
        text = text.replace(old, "", 1)
    is_relative = without_dates(text) != text  # with an hour too, as in "tomorrow at 3", it is an appointment
    once = is_relative and likely in ("birthday", "note") and _read(text, fact.said_at, str(zone), "event")
    likely = "event" if once and not (once[1].is_all_day or once[1].day_part or once[1].rule) else likely
    if not ((found := _read(text, fact.said_at, str(zone), likely)) and found[0]):
        return None
    event = Event(fact, *found, likely)
    return event if _belongs_on_the_agenda(event, reading, zone) else None


def as_single(occurrence: Occurrence) -> Timing:
    """Returns the timing of one occurrence on its own, on the owner's wall clock."""
    timing, (start, end) = occurrence.event.timing, (occurrence.start, occurrence.end)
    single = Timing(start.replace(tzinfo=None), timing.end and end.replace(tzinfo=None), timing.is_all_day)
    return replace(single, day_part=timing.day_part)


def _sort_of(fact: Fact, reading: Reading, zone: tzinfo) -> Sort | None:
    """Any other fact about a coming day, such as "my rent goes up tomorrow", is a note on that day."""
    stay = (
        reading.attribute == "home" and reading.mode == "plain" and _read(fact.text, fact.said_at, str(zone), "event")
    )
    if reading.attribute == "whereabouts" or (stay and DAY < stay[1].length < _LONGEST_STAY):
        return "note" if reading.subjects else "event"
    is_yearly = reading.attribute in ("birthday", "anniversary")
    if is_yearly and reading.attributes.get(reading.attribute, 1) < _LIKELY and not yearly_sort(fact.text):
        return "note"
    is_dated = reading.periods or without_dates(fact.text) != fact.text or reading.attributes.get("event")
    return next((each for each in SORTS if each == reading.attribute), "note" if is_dated else None)


def _belongs_on_the_agenda(event: Event, reading: Reading, zone: tzinfo) -> bool:
    """Leaves out daily habits, repeats whose first day is unknown, and what had happened before it was said."""
    rule = event.timing.rule
    if event.sort in ("birthday", "anniversary"):
        return True
    if reading.mode == "past" or "DAILY" in rule or "INTERVAL" in rule:
        return False
    if event.sort == "note" and (rule or event.timing.start.date() <= event.fact.said_at.astimezone(zone).date()):
        return False
    is_far = event.timing.start - event.fact.said_at.replace(tzinfo=None) > _JUST_GONE
    return event.sort == "deadline" or not is_far or str(event.timing.start.year) in event.fact.text


@cached_by_text(20_000)
def _read(text: str, said_at: datetime, zone: str, sort: Sort) -> tuple[str, Timing] | None:
    return read_event(text, said_at, zone_of(zone), sort)
