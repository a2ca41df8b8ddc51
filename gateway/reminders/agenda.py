"""Lists, finds, adds, moves and cancels events. Each is a fact, and a change retires it to history."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, tzinfo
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
from gateway.nlp.reading import Reading
from gateway.nlp.when.fact_dates import without_dates
from gateway.reminders.events import BIRTHDAY, EVENT, Event, Occurrence, as_single, event_of
from layers.fact import DEFAULT_SPACE, OWNER, TASK, Fact, Source, new_id, now


class AgendaService:
    """The events of a home. A `space` of None means all spaces, and a `source` says who asked, and when.

    With `with_shared`, as in chat, the personal space also has the events of the shared ones.
    """

    def __init__(self, core: Core, *, with_shared: bool = False) -> None:
        self._with_shared = with_shared
        self._store, self._saver, self._readings, self._models = core.store, core.saver, core.readings, core.models
        self.zone = core.settings.zone

    def events(self, space: str | None, *, with_past: bool = False) -> list[Event]:
        """Returns the events, with repeats not expanded. `with_past` adds those that have gone to history."""
        spaces = self.spaces_in(space)
        facts = [fact for each in spaces for fact in self._store.current(each)]
        if with_past:
            over = (each for each in self._store.everything().values() if each.retired == "expired")
            facts += [each for each in over if space is None or each.space in spaces]
        readings = self._readings.of(fact for fact in facts if fact.kind == "fact" and fact.accepted)
        zone = self.zone.current
        return [event for fact in facts if not fact.held and (event := self.event_of(fact, readings.get(fact), zone))]

    def spaces_in(self, space: str | None) -> list[str | None]:
        is_wider = self._with_shared and space == DEFAULT_SPACE
        return [space, *(self._store.sharing.spaces() if is_wider else ())]

    def event_of(self, fact: Fact, reading: Reading | None, zone: tzinfo) -> Event | None:
        """Reads a shared fact in the zone that it was written in, so that it is at one instant for all members."""
        written_in = self._store.zones.of_fact(fact) if fact.space != DEFAULT_SPACE else None
        event = event_of(fact, reading, written_in or zone)
        return event.seen_from(zone, written_in) if event and written_in else event

    def between(self, start: datetime, end: datetime, space: str | None) -> list[Occurrence]:
        """Returns the occurrences that overlap the period, in order."""
        zone = self.zone.current
        is_past = start.astimezone(zone).date() < now().astimezone(zone).date()
        events = self.events(
            space, with_past=is_past or self._store.zones.differ
        )  # it expires at its author's midnight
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

    def get(self, fact_id: str, *, to_change: bool = False) -> Event:
        fact = self._store.fact(fact_id)
        event = fact and fact.current and self.event_of(fact, self._readings.of([fact])[fact], self.zone.current)
        if not event or (to_change and not self._store.sharing.may_change(event.fact)):
            raise NotFoundError("No event that is still to come has that id. GET /api/agenda lists them.")
        return event

    def add(
        self,
        text: str,
        space: str,
        source: Source,
        *,
        expires: bool = True,
        language: str = "en",
        doubts: str | None = None,
    ) -> Saved:
        """Saves a text that gives a title and a day, with its date in brackets. A birthday repeats every year.

        Without `expires`, it is saved as an ordinary fact that also has a place on the agenda. `doubts` is the id of
        another member's event that it disagrees with.
        """
        text = inputs.fact_text(dated(inputs.fact_text(text), source.said_at, self.zone, language))
        fact = Fact(text, kind=EVENT, space=space, said_at=source.said_at, sources=(source,), doubts=doubts)
        if not ((event := event_of(fact, None, self.zone.current)) and event.title):
            raise InvalidInputError('An event needs a title and a day, as in "dentist on Friday at 3".')
        if event.timing.is_all_day and yearly_sort(event.title) and not read_exact(text):
            return self._saver.save(replace(fact, kind=BIRTHDAY))
        with self._store.lock_space(space):
            for known in self.events(space):
                if known.fact.space == space and _adds_nothing(event, known):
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
        if event.written_in and before.rule and before.zone:
            timing = self._moved_repeat(event, words, said_at)
        else:
            timing = moved(before, words, said_at, self.zone, in_its_week=bool(only))
        if not timing or timing.problem():
            raise InvalidInputError('That gives no new time. Say a day or an hour, such as "Friday at 3".')
        preferred = "" if only or read_exact(event.fact.text) else reworded(event.fact.text, words, said_at, self.zone)
        return self.reschedule(event, timing, source, only, preferred)

    def reschedule(
        self, event: Event, timing: Timing, source: Source, only: Occurrence | None = None, preferred: str = ""
    ) -> Saved:
        """Like `move`, to an exact timing. `preferred` is a wording to keep if it reads as that timing."""
        text = self._written(event, event.title, timing, source.said_at, preferred)
        if not (only and event.timing.rule):
            return self._reword(event, text, source, source.said_at)
        single = replace(event.fact, id=new_id(), text=text, kind=EVENT, said_at=source.said_at, sources=(source,))
        with self._store.lock_space(single.space):
            rest, single = self.skip([only], source), self.with_expiry(replace(single, person=OWNER))
            return Saved("replaced", single, rest.replaced, self._saver.commit([single]), remaining=[rest.fact])

    def rename(self, event: Event, title: str, source: Source) -> Saved:
        preferred = event.fact.text.replace(event.title, title, 1) if event.title in event.fact.text else ""
        said_at = event.fact.said_at
        return self._reword(event, self._written(event, title, event.timing, said_at, preferred), source, said_at)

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

        def edited() -> list[Fact]:
            return [f for f in self._store.of_kind(EVENT) if _was_edited(f) and self._store.sharing.may_write(f.space)]

        if any(self.with_expiry(fact) != fact for fact in edited()):
            with self._store.lock():
                self._saver.commit([*map(self.with_expiry, edited())])

    def _written(self, event: Event, title: str, timing: Timing, said_at: datetime, preferred: str) -> str:
        """A changed text is still read in the zone of the first one, so another member's hour must name its own."""
        if not event.written_in:
            return written(title, timing, said_at, self.zone, preferred)
        timing = replace(timing, zone=timing.zone or str(self.zone)) if timing.is_exact else timing
        return written(title, timing, said_at, event.written_in, preferred)

    def _moved_repeat(self, event: Event, words: str, said_at: datetime) -> Timing | None:
        """Moves another zone's repeat by as much as the words move its next time on this member's clock."""
        first, old = next(event.occurrences(said_at, self.zone.current), None), event.timing
        if not (first and (new := moved(before := as_single(first), words, said_at, self.zone))) or new.rule:
            return moved(old, words, said_at, self.zone)
        start = old.start + (new.start - before.start)
        if start.date() != old.start.date() and "BY" in old.rule:  # its days would no longer be the same
            return None
        return replace(old, start=start, end=new.end and start + new.length)

    def _reword(self, event: Event, text: str, source: Source, said_at: datetime) -> Saved:
        with self._store.lock_space(event.fact.space):
            old, text = self.get(event.fact.id, to_change=True).fact, inputs.fact_text(text)
            sources = (*sources_for(text, old), replace(source, wording=text))
            new = replace(old, id=event.key + new_id()[:6], text=text, said_at=said_at, sources=sources)
            new = replace(new, person=OWNER, private=old.private or self._saver.is_secret(new))
            is_reworded = event.sort == "event" or (event.written_in and read_exact(text))
            if is_reworded and new.kind not in (EVENT, BIRTHDAY):  # the new words may be read as something else
                new = replace(new, tags=tuple(dict.fromkeys([*new.tags, EVENT])))
            new = self.with_expiry(new, event.written_in) if new.kind == EVENT or new.expires_at else new
            old = replace(old, retired="edited", successor=new.id)
            return Saved("replaced", new, [old], self._saver.commit([new, old]))

    def with_expiry(self, fact: Fact, zone: tzinfo | None = None) -> Fact:
        """Returns the fact with the time at which it goes to history, and retired if that has passed."""
        lasts = fact.kind == BIRTHDAY or fact.private
        end = (
            None
            if lasts
            else expiry_of_event(fact.text, fact.said_at, zone or self._store.zones.of_fact(fact) or self.zone)
        )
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
    return fact.origin == "file" and fact.person == OWNER and not fact.expires_at
