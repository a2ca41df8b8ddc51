"""`gateway.lists`: the lists and the tasks, by name and by id, for channels and programs."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.base.errors import InvalidInputError, NotFoundError
from gateway.core import Core
from gateway.facts.lists import Entry
from gateway.nlp.lists.due_dates import days_in
from gateway.nlp.lists.names import TASKS, list_key
from layers.fact import Source, now

MOST_FINISHED_TASKS = 20


@dataclass(frozen=True)
class Item:
    """A task, or an item of a list."""

    id: str
    text: str
    title: str  # the text without a task's date
    list: str
    space: str
    done: bool
    due: str | None  # an ISO date
    overdue: bool
    private: bool
    by: str  # who added it, as in `Fact.person`


@dataclass(frozen=True)
class NamedList:
    """One list of one space. The tasks are the list named "tasks"."""

    name: str
    space: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Added:
    """What was added to a list, and what was on it already."""

    added: Sequence[Item]
    already: Sequence[Item]


class ListOperations:
    """A `due` is a day, as an ISO date or in words."""

    def __init__(self, core: Core) -> None:
        self._lists, self._zone = core.lists, core.settings.zone
        self._may_write = core.store.sharing.may_write

    def read(self, *, space: str | None = None) -> list[NamedList]:
        """Returns every list with its items. Of the finished tasks, only the latest are included."""
        return [NamedList(name, own, _recent(entries)) for (own, name), entries in self._lists.by_list(space).items()]

    def add(
        self, name: str, items: Sequence[str] = (), *, due: str = "", space: str | None = None, channel: str = "api"
    ) -> Added:
        """With no items, it only starts the list."""
        if isinstance(items, str):
            raise InvalidInputError("Give the items as a list of texts.")
        self._check_date(name, due)
        change = self._lists.add(space, name, items, when=due, source=Source(channel, "", now()))
        return Added([*map(_item, change.entries)], [*map(_item, change.unchanged)])

    def change(
        self, item_id: str, *, done: bool | None = None, text: str | None = None, due: str = "", channel: str = "api"
    ) -> Item:
        """New text or a new date gives the item a new id."""
        entry = self._entry(item_id)
        self._check_date(entry.list_name, due)
        if (text is not None or due) and not entry.fact.current:
            raise InvalidInputError("That task is done. Untick it before changing it.")
        if text is not None:
            entry = next(iter(self._lists.reword(entry, text, channel).entries), entry)
        if due:
            entry = next(iter(self._lists.move(entry, due, channel).entries), entry)
        if done is not None:
            entry = next(iter(self._lists.set_state([entry], "done" if done else "open", channel).entries), entry)
        return _item(entry)

    def remove(self, item_id: str) -> None:
        self._lists.set_state([self._entry(item_id)], "gone")

    def clear(self, name: str, *, space: str | None = None, only_done: bool = False) -> list[str]:
        """Returns the ids of the items that it removed."""
        return [each.id for each in self._lists.clear(space, name, only_done=only_done).entries]

    def _entry(self, item_id: str) -> Entry:
        """Returns an entry that the member may change."""
        found = next((each for each in self._lists.entries(None) if each.id == item_id), None)
        if found and self._may_write(found.fact.space):
            return found
        raise NotFoundError("No item or task has that id. GET /api/lists shows them.")

    def _check_date(self, name: str, due: str) -> None:
        if due and list_key(name) != TASKS:
            raise InvalidInputError(f"Only a task can have a date. Leave it out, or use the list {TASKS!r}.")
        if due and (len(due) > 100 or not days_in(due, now(), self._zone)):
            raise InvalidInputError(f"{due[:80]!r} is not a day. Give one such as '2031-03-05' or 'Friday'.")


def _recent(entries: Sequence[Entry]) -> list[Item]:
    finished = sorted((each for each in entries if not each.fact.current), key=lambda each: each.fact.last_said)
    old = {each.id for each in finished[:-MOST_FINISHED_TASKS]}
    return [_item(each) for each in entries if each.id not in old]


def _item(entry: Entry) -> Item:
    title, due = (entry.undated, entry.due.isoformat()) if entry.due else (entry.text, None)
    fact, is_done = entry.fact, entry.state == "done"
    return Item(
        entry.id,
        entry.text,
        title,
        entry.list_name,
        fact.space,
        is_done,
        due,
        entry.is_overdue,
        fact.private,
        fact.person,
    )
