"""Named lists and tasks. Items and tasks are facts, so nothing here stores anything in a new way."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, tzinfo
from functools import cached_property

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NoSuchSpaceError, TooLongError
from gateway.base.message import EntryState
from gateway.base.redaction import FORGOTTEN
from gateway.facts.editing import Editor
from gateway.facts.saving import Saver
from gateway.models.loaded import NO_MODELS
from gateway.nlp.lists import due_dates, names
from gateway.nlp.lists.due_dates import Days
from gateway.nlp.lists.headings import headed_lists
from gateway.nlp.lists.names import TASKS, list_key
from gateway.nlp.lists.terms import key, without_quantity
from gateway.nlp.lists.things import items_in
from gateway.nlp.messages.understanding import Hints
from gateway.nlp.secrets.rules import is_secrets_heading
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, TASK, Fact, Source, digest, now
from layers.stamp import as_tag

MOST_AT_ONCE = 500


@dataclass(frozen=True)
class Entry:
    """A task, or an item of a list."""

    id: str
    text: str
    list_name: str  # as a tag; "tasks" for a task
    fact: Fact  # for a list that was saved as one fact ("shopping list: milk, eggs"), that whole fact
    zone: tzinfo

    @property
    def is_task(self) -> bool:
        return list_key(self.list_name) == TASKS

    @property
    def state(self) -> EntryState:
        if self.fact.retired == "done" or (self.fact.current and self.fact.is_ticked):
            return "done"
        return "open" if self.fact.current else "gone"

    @cached_property
    def days(self) -> Days | None:
        return due_dates.due_days(self.text, self.fact.said_at, self.zone) if self.is_task else None

    @property
    def due(self) -> date | None:
        return self.days and self.days.last

    @property
    def is_overdue(self) -> bool:
        return self.state == "open" and bool(self.due and self.due < now().astimezone(self.zone).date())

    @property
    def undated(self) -> str:
        """The text without a task's date."""
        return due_dates.undated(self.text, self.fact.said_at, self.zone) if self.is_task else self.text

    def is_due_in(self, days: Days) -> bool:
        return bool(self.days and self.days.first <= days.last and days.first <= self.days.last)


@dataclass
class Change:
    """What an operation did."""

    entries: list[Entry] = field(default_factory=list)  # as they are now
    unchanged: list[Entry] = field(default_factory=list)  # those that were on the list already
    before: dict[str, EntryState] = field(default_factory=dict)  # what `Lists.revert` needs to undo it


@dataclass(frozen=True)
class Lists:
    """Reads and changes the lists. The tasks are the list named "tasks". A read with no space covers all spaces."""

    _store: Store
    _saver: Saver
    _editor: Editor

    def entries(self, space: str | None, name: str = "") -> list[Entry]:
        """Returns the open and the done entries of one list or of all, oldest first."""
        space = inputs.space(space)
        self._store.catch_up()
        facts = (each for each in self._store.everything().values() if space in (None, each.space))
        found = [entry for fact in facts if fact.accepted and not fact.held for entry in self._entries_of(fact)]
        return [each for each in found if each.state != "gone" and (not name or _is_on(each, name))]

    def by_list(self, space: str | None) -> dict[tuple[str, str], list[Entry]]:
        """Returns each list's entries by its space and name. A list that was only started has none."""
        entries, started = self.entries(space), list[tuple[str, str]]()
        with suppress(LayerError):
            started += self._store.markdown.list_names(inputs.space(space))
        named = {(own, list_key(name)): name for own, name in started}
        named |= {(each.fact.space, list_key(each.list_name)): each.list_name for each in reversed(entries)}
        named |= {place: TASKS for place in named if place[1] == TASKS}
        lists: dict[tuple[str, str], list[Entry]] = {(own, name): [] for (own, _), name in sorted(named.items())}
        for each in entries:
            lists[each.fact.space, named[each.fact.space, list_key(each.list_name)]].append(each)
        return lists

    def tasks_due(self, space: str | None, first: date, last: date) -> list[Entry]:
        """Returns the open tasks that are due on any of those days, earliest first."""
        due = [each for each in self.entries(space, TASKS) if each.is_due_in(Days(first, last))]
        return by_date([each for each in due if each.state == "open"])

    def overdue(self, space: str | None) -> list[Entry]:
        return by_date([each for each in self.entries(space, TASKS) if each.is_overdue])

    def add(
        self,
        space: str | None,
        name: str,
        texts: Sequence[str],
        *,
        when: str = "",
        source: Source | None = None,
        private: bool = False,
    ) -> Change:
        """Adds what is not on the list yet, and unticks what is. With no texts, it only starts the list.

        `when` is a date in words, for tasks. `source` gives the channel, the time and the message.
        """
        if len(texts) > MOST_AT_ONCE:
            raise TooLongError(
                f"At most {MOST_AT_ONCE} items can be added at once, not {len(texts):,}. Split the list."
            )
        space, source = inputs.space(space) or DEFAULT_SPACE, source or Source("api", "", now())
        texts, change, new = [inputs.fact_text(each) for each in texts], Change(), list[Fact]()
        with self._store.lock_space(space):
            if not self._store.sharing.may_write(space):
                raise NoSuchSpaceError(space)
            lists = {own: entries for (_, own), entries in self.by_list(space).items()}
            name = next((own for own in lists if list_key(own) == list_key(_valid(name))), _valid(name))
            are_tasks, known = list_key(name) == TASKS, dict[tuple[str, ...], list[Entry]]()
            for each in lists.get(name, ()):
                if each.state == "open" or each.fact.is_ticked:
                    known.setdefault(key(each.undated), []).append(each)
            if not (texts or are_tasks):
                self._store.markdown.start_list(space, name)
            for text in {key(each): each for each in texts if not self._was_forgotten(each, space, source)}.values():
                fact = Fact(text, space=space, said_at=source.said_at, private=private)
                fact = replace(fact, sources=(replace(source, wording=text),))
                draft = self._entry(self._task(fact, when) if are_tasks else self._item(fact, name))
                alike = known.get(key(draft.undated), ())
                if same := next(
                    (each for each in alike if draft.days is None or each.days in (None, draft.days)), None
                ):
                    self._add_again(same, draft, change)
                else:
                    new.append(draft.fact)
            added = [*map(self._save_task, new)] if are_tasks else self._commit(new)
        change.entries += map(self._entry, added)
        change.before |= {fact.id: "gone" for fact in added}
        return change

    def set_state(self, entries: Sequence[Entry], state: EntryState, channel: str = "api") -> Change:
        """Ticks off, unticks or removes the entries. What is removed stays in history."""
        with self._store.lock():
            before = [each for each in map(self._entry, self._own_facts(entries)) if each.state != state]
            after = self._commit([_in_state(each.fact, state, channel) for each in before])
        return Change([*map(self._entry, after)], before={each.id: each.state for each in before})

    def clear(self, space: str | None, name: str, *, only_done: bool = False) -> Change:
        """Removes a list's entries. A list with nothing left on it is gone. Finished tasks stay, unless asked for."""
        space, name = inputs.space(space) or DEFAULT_SPACE, _valid(name)
        with self._store.lock_space(space):
            if not self._store.sharing.may_write(space):
                return Change()  # as for a list that does not exist
            entries = self.entries(space, name)
            wanted = (each for each in entries if (each.state == "done" if only_done else each.fact.current))
            change = self.set_state([*wanted], "gone")
            with suppress(LayerError):
                for own, file in self._store.markdown.list_names(space):
                    if list_key(file) == list_key(name):
                        self._store.markdown.delete_list(own, file)
        return change

    def reword(self, entry: Entry, text: str, channel: str = "api") -> Change:
        """Changes an entry's words. A task keeps its date, unless the new words give one."""
        text, zone = inputs.fact_text(text), self._saver.zone
        if entry.is_task and not due_dates.due_days(text, now(), zone) and entry.days:
            text = entry.text.replace(entry.undated, text) if entry.undated in entry.text else f"{text} {entry.due}"
        elif entry.is_task:
            text = due_dates.dated(text, "", now(), zone)
        return self._replace(entry, text, channel)

    def move(self, task: Entry, when: str, channel: str = "api") -> Change:
        """Gives a task a new date, in words."""
        when, zone = due_dates.as_a_date(when), self._saver.zone
        if not due_dates.days_in(when, now(), zone):
            raise InvalidInputError(f"{when[:80]!r} is not a day. Give one such as 'Friday' or '5 March'.")
        return self._replace(task, due_dates.dated(task.undated, when, now(), zone), channel)

    def revert(self, before: Mapping[str, EntryState]) -> list[Entry]:
        """Undoes a change. Returns the entries that it changed back."""
        with self._store.lock():
            facts = [each for each in self._store.get(before).values() if self._entry(each).state != before[each.id]]
            # What has been reworded since is left alone, so that two wordings are never both current.
            facts = [each for each in facts if each.current or each.successor in (None, *before)]
            reverted = [_in_state(each, before[each.id], "api") for each in facts]
            reverted = [replace(each, retired="undone") if each.retired == "cancelled" else each for each in reverted]
            return [*map(self._entry, self._commit(reverted))]

    def _add_again(self, known: Entry, draft: Entry, change: Change) -> None:
        """A new quantity or date replaces the old wording."""
        if draft.fact.private and not known.fact.private and self._own_facts([known]):
            known = self._entry(self._editor.change(known.id, private=True).fact)
        says_more = draft.days != known.days if draft.days else without_quantity(draft.text) != draft.text
        if known.state == "done" and known.text.casefold() == draft.text.casefold():
            again = self.set_state([known], "open")
        elif known.state == "done" or (says_more and draft.text != known.text):
            again = self.set_state([known], "open")
            again.before = (
                replaced := self._replace(known, draft.text, draft.fact.sources[0].channel)
            ).before | again.before
            again.entries = replaced.entries
        else:
            again = Change(unchanged=[known])
        change.entries += again.entries
        change.unchanged += again.unchanged
        change.before |= again.before

    def _replace(self, entry: Entry, text: str, channel: str) -> Change:
        with self._store.lock():
            if text == entry.text or not self._own_facts([entry]):
                return Change(unchanged=[entry])
            new = self._editor.change(entry.id, text=text, channel=channel).fact
        return Change([self._entry(new)], before={entry.id: entry.state, new.id: "gone"})

    def _task(self, fact: Fact, when: str) -> Fact:
        text = inputs.fact_text(due_dates.dated(fact.text, when, fact.said_at, self._saver.zone))
        return replace(fact, text=text, kind=TASK, tags=(TASK,))

    def _item(self, fact: Fact, name: str) -> Fact:
        is_private = fact.private or is_secrets_heading(name.replace("-", " ")) or self._saver.is_secret(fact)
        return replace(fact.as_item(name, is_ticked=False), private=is_private)

    def _save_task(self, task: Fact) -> Fact:
        """A task replaces no fact. It is compared with the private ones, in case it gives one away."""
        return self._saver.save(task, hints=Hints(never_replaces=True), among=lambda each: each.private).fact

    def _was_forgotten(self, text: str, space: str, source: Source) -> bool:
        """Whether the words were forgotten after they were said, since a message can be handled late."""
        at = self._store.tombstones.forgotten_at(text, space)
        return FORGOTTEN in text or bool(at and at > source.said_at)

    def _own_facts(self, entries: Sequence[Entry]) -> list[Fact]:
        """Returns the entries' facts as stored now. A list that was saved as one fact is first split into items."""
        for whole in self._store.get({each.fact.id for each in entries if each.id != each.fact.id}).values():
            if parts := [_part_of(whole, each) for each in self._entries_of(whole)]:
                self._store.commit([*parts, replace(whole, retired="replaced", successor=parts[0].id)])
        return [*self._store.get(dict.fromkeys(each.id for each in entries)).values()]

    def _commit(self, facts: list[Fact]) -> list[Fact]:
        if any(fact.kind == TASK for fact in facts):
            self._saver.commit(facts)
        elif facts:  # items need no vectors
            self._store.commit(facts)
        return facts

    def _entry(self, fact: Fact) -> Entry:
        return Entry(fact.id, fact.text, fact.list_name or TASKS, fact, self._saver.zone)

    def _entries_of(self, fact: Fact) -> Iterator[Entry]:
        if (fact.kind == TASK and not (":" in fact.text and names.says_list(fact.text))) or fact.list_name:
            yield self._entry(fact)
        elif fact.current and (whole := _whole_list(fact.text)):
            name, items = whole
            for number, text in enumerate(items):
                yield Entry(digest(f"{fact.id} {number}"), text, name, fact, self._saver.zone)
        elif fact.kind == TASK:
            yield self._entry(fact)


def by_date(tasks: Sequence[Entry]) -> list[Entry]:
    """Sorts the tasks by their dates. Those with none come last."""
    return sorted(tasks, key=lambda each: each.due or date.max)


def _whole_list(text: str) -> tuple[str, list[str]] | None:
    """Returns the name and the items of a list that was saved as one fact."""
    found = next(headed_lists(text), None) if ": " in text[:60] else None
    if not (found and found.text == text and not found.are_tasks and (name := names.cleaned(found.heading))):
        return None
    return name, [item for line in found.entries for item in items_in(line, NO_MODELS)]


def _part_of(whole: Fact, entry: Entry) -> Fact:
    sources = tuple(dict.fromkeys(replace(each, wording=entry.text) for each in whole.sources))
    part = Fact(entry.text, entry.id, space=whole.space, said_at=whole.said_at, private=whole.private, sources=sources)
    return part.as_item(entry.list_name, is_ticked=False)


def _in_state(fact: Fact, state: EntryState, channel: str) -> Fact:
    if state == "gone":
        return replace(fact, retired="cancelled")
    fact = replace(fact, retired=None, successor=None)
    if not fact.list_name and state == "open":
        return fact
    if state == "done":  # the source records when
        fact = replace(fact, sources=(*fact.sources, Source(channel, fact.text, now())))
    return fact.as_item(fact.list_name, is_ticked=state == "done") if fact.list_name else replace(fact, retired="done")


def _is_on(entry: Entry, name: str) -> bool:
    return list_key(entry.list_name) == list_key(name)


def _valid(name: str) -> str:
    """Returns the name as it is stored."""
    if not (stored := names.cleaned(inputs.tidy(name[:200])) or as_tag(name[:200])):
        raise InvalidInputError(f"{name[:80]!r} cannot name a list. Use letters or digits, as in 'shopping'.")
    return stored
