"""Lists, finds, adds, moves and cancels events. Each is a fact, and a change retires it to history."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import takewhile

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NotFoundError
from gateway.base.fact_versions import sources_for
from gateway.base.results import Saved
from gateway.core import Core
from gateway.nlp.events.matching import best_matches, is_same_title
from gateway.nlp.events.moves import moved
from gateway.nlp.events.texts import dated, expiry_of_event, reworded, with_skipped, written, yearly_sort
from gateway.nlp.events.timing import Timing, read_exact
from gateway.nlp.messages.tags import tags_for
from gateway.nlp.when.fact_dates import without_dates
from gateway.reminders.events import BIRTHDAY, EVENT, Event, Occurrence, as_single, event_of
from layers.fact import TASK, Fact, Source, new_id, now


class AgendaService:
    """The events of a home. A `space` of None means all spaces, and a `source` says who asked, and when."""

    def __init__(self, core: Core) -> None:
        self._store, self._saver, self._readings, self._models = core.store, core.saver, core.readings, core.models
        self.zone = core.settings.zone

    def events(self, space: str | None, *, with_past: bool = False) -> list[Event]:
        """Returns the events, with repeats not expanded. `with_past` adds those that have gone to history."""
        facts = self._store.current(space)
        if with_past:
            facts += [
                f for f in self._store.everything().values() if f.retired == "expired" and space in (None, f.space)
            ]
        readings = self._readings.of(fact for fact in facts if fact.kind == "fact" and fact.accepted)
        zone = self.zone.current
        return [event for fact in facts if not fact.held and (event := event_of(fact, readings.get(fact), zone))]

    def between(self, start: datetime, end: datetime, space: str | None) -> list[Occurrence]:
        """Returns the occurrences that overlap the period, in order."""
        zone = self.zone.current
        events = self.events(space, with_past=start.astimezone(zone).date() < now().astimezone(zone).date())
        each_event = (takewhile(lambda each: each.start < end, event.occurrences(start, zone)) for event in events)
        return _in_order(each for occurrences in each_event for each in occurrences)

    def coming(self, space: str | None) -> list[Occurrence]:
        """Returns each event's next occurrence, in order. One that was earlier today counts, unless it repeats."""
        zone = self.zone.current
        midnight = now().astimezone(zone).replace(hour=0, minute=0, second=0)
        found = (next(e.occurrences(now() if e.timing.rule else midnight, zone), None) for e in self.events(space))
        return _in_order(filter(None, found))

    def find(self, words: str, space: str | None) -> list[Occurrence]:
        """Returns the next occurrence of each event that the words describe best, in order."""
        return self.matching(words, self.coming(space))

    def matching(self, words: str, among: Sequence[Occurrence], *, loosely: bool = False) -> list[Occurrence]:
        """Returns the occurrences that the words describe best. `loosely` also accepts the same meaning."""
        nlp = self._models.loaded if loosely else None
        titles = best_matches(words, dict.fromkeys(each.event.title for each in among), nlp)
        return [each for each in among if each.event.title in titles]

    def get(self, fact_id: str) -> Event:
        fact = self._store.fact(fact_id)
        event = fact and fact.current and event_of(fact, self._readings.of([fact])[fact], self.zone.current)
        if not event:
            raise NotFoundError("No event that is still to come has that id. GET /api/agenda lists them.")
        return event

    def add(self, text: str, space: str, source: Source, *, expires: bool = True, language: str = "en") -> Saved:
        """Saves a text that gives a title and a day, with its date in brackets. A birthday repeats every year.

        Without `expires`, it is saved as an ordinary fact that also has a place on the agenda.
        """
        text = inputs.fact_text(dated(inputs.fact_text(text), source.said_at, self.zone, language))
        fact = Fact(text, kind=EVENT, space=space, said_at=source.said_at, sources=(source,))
        if not ((event := event_of(fact, None, self.zone.current)) and event.title):
            raise InvalidInputError('An event needs a title and a day, as in "dentist on Friday at 3".')
        if event.timing.is_all_day and yearly_sort(event.title) and not read_exact(text):
            return self._saver.save(replace(fact, kind=BIRTHDAY))
        with self._store.lock():
            for known in self.events(space):
                if _adds_nothing(event, known):
                    again = replace(known.fact, sources=(*known.fact.sources, source))
                    return Saved("duplicate", again, layers=self._saver.commit([again]))
            topics = [each for each in tags_for(without_dates(text), self._models.get()) if each != TASK]
            fact = replace(fact, tags=tuple(dict.fromkeys(["dates", *topics])), private=self._saver.is_secret(fact))
            fact = self.with_expiry(fact) if expires else replace(fact, kind="fact", tags=(*fact.tags, EVENT))
            return Saved("saved", fact, layers=self._saver.commit([fact]))

    def move(self, event: Event, words: str, source: Source, only: Occurrence | None = None) -> Saved:
        """Gives the event the day or hour in `words`, such as "Thursday at 2" or "an hour later". The rest stays.

        With `only`, that occurrence of a repeat becomes an event of its own.
        """
        only, said_at = only if event.timing.rule else None, source.said_at
        before = as_single(only) if only else event.timing
        if not (timing := moved(before, words, said_at, self.zone, in_its_week=bool(only))) or timing.problem():
            raise InvalidInputError('That gives no new time. Say a day or an hour, such as "Friday at 3".')
        preferred = "" if only or read_exact(event.fact.text) else reworded(event.fact.text, words, said_at, self.zone)
        return self.reschedule(event, timing, source, only, preferred)

    def reschedule(
        self, event: Event, timing: Timing, source: Source, only: Occurrence | None = None, preferred: str = ""
    ) -> Saved:
        """Like `move`, to an exact timing. `preferred` is a wording to keep if it reads as that timing."""
        text = written(event.title, timing, source.said_at, self.zone, preferred)
        if not (only and event.timing.rule):
            return self._reword(event, text, source, source.said_at)
        single = replace(event.fact, id=new_id(), text=text, kind=EVENT, said_at=source.said_at, sources=(source,))
        with self._store.lock():
            rest, single = self.skip([only], source), self.with_expiry(single)
            return Saved("replaced", single, rest.replaced, self._saver.commit([single]), remaining=[rest.fact])

    def rename(self, event: Event, title: str, source: Source) -> Saved:
        preferred = event.fact.text.replace(event.title, title, 1) if event.title in event.fact.text else ""
        said_at = event.fact.said_at
        return self._reword(event, written(title, event.timing, said_at, self.zone, preferred), source, said_at)

    def skip(self, occurrences: Sequence[Occurrence], source: Source) -> Saved:
        """Cancels some occurrences of one repeating event."""
        event = occurrences[0].event
        zone = event.timing.zone_or(self.zone)
        days: set[date] = {*event.timing.skipped, *(each.start.astimezone(zone).date() for each in occurrences)}
        return self._reword(event, with_skipped(event.fact.text, days), source, event.fact.said_at)

    def cancel(self, events: Collection[Event]) -> list[Fact]:
        """Retires the events, with every occurrence. Returns their facts, which can be restored."""
        with self._store.lock():
            current = [fact for fact in self._store.get([each.fact.id for each in events]).values() if fact.current]
            if cancelled := [replace(fact, retired="cancelled") for fact in current]:
                self._saver.commit(cancelled)
        return cancelled

    def expire_edited(self) -> None:
        """Sets the expiry of events whose lines were edited by hand, which clears it."""
        if any(self.with_expiry(fact) != fact for fact in self._store.of_kind(EVENT) if _was_edited(fact)):
            with self._store.lock():
                self._saver.commit([self.with_expiry(fact) for fact in self._store.of_kind(EVENT) if _was_edited(fact)])

    def _reword(self, event: Event, text: str, source: Source, said_at: datetime) -> Saved:
        with self._store.lock():
            old, text = self.get(event.fact.id).fact, inputs.fact_text(text)
            sources = (*sources_for(text, old), replace(source, wording=text))
            new = replace(old, id=event.key + new_id()[:6], text=text, said_at=said_at, sources=sources)
            new = replace(new, private=old.private or self._saver.is_secret(new))
            if event.sort == "event" and new.kind != EVENT:  # the new words may be read as something else
                new = replace(new, tags=tuple(dict.fromkeys([*new.tags, EVENT])))
            new = self.with_expiry(new) if new.kind == EVENT or new.expires_at else new
            old = replace(old, retired="edited", successor=new.id)
            return Saved("replaced", new, [old], self._saver.commit([new, old]))

    def with_expiry(self, fact: Fact) -> Fact:
        """Returns the fact with the time at which it goes to history, and retired if that has passed."""
        lasts = fact.kind == BIRTHDAY or fact.private
        end = None if lasts else expiry_of_event(fact.text, fact.said_at, self.zone)
        return replace(fact, expires_at=end, retired="expired" if end and end <= now() and not fact.pinned else None)


def _in_order(occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    return sorted(occurrences, key=lambda each: (each.start, each.event.title))


def _adds_nothing(new: Event, known: Event) -> bool:
    """Whether a known event has the same title, and the same time or a more exact one."""
    timing, other = new.timing, known.timing
    is_vaguer = timing.is_all_day and not timing.end and timing.start.date() == other.start.date()
    is_same_time = is_vaguer or (timing.start == other.start and timing.end in (None, other.end))
    return is_same_time and timing.rule in ("", other.rule) and is_same_title(new.title, known.title)


def _was_edited(fact: Fact) -> bool:
    return fact.origin == "file" and not fact.expires_at
