"""Decides which shared space the words for an audience mean. It never picks one that more people can read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from gateway.base.members import Member, SpaceView
from gateway.base.spaces import is_project
from gateway.facts.spaces import Spaces
from gateway.nlp.messages.audiences import AROUND_NAMES, JOINING, group_of
from gateway.store.store import Store
from layers.fact import DEFAULT_SPACE
from layers.stamp import as_tag
from layers.words import words

_BETWEEN_NAMES = re.compile(rf"(?i)[,&+]|\b(?:{'|'.join(JOINING)})\b")
_AROUND_NAMES = AROUND_NAMES | {"with", "con"}


class Audience(NamedTuple):
    """The other people who would see something."""

    names: tuple[str, ...]
    space: str = ""  # empty if they have no space together yet
    member_ids: tuple[str, ...] = ()  # given only then

    @property
    def key(self) -> str:
        """Stands for it in a reply's details."""
        return self.space or "+" + "+".join(self.member_ids)


class Choice(NamedTuple):
    """What the words may mean. It has no options if they name nobody here."""

    options: Sequence[Audience] = ()
    is_sure: bool = False


@dataclass(frozen=True)
class Audiences:
    """The audiences that one member can name."""

    _store: Store
    _spaces: Spaces

    def others(self) -> list[Member]:
        return [each for each in self._store.sharing.directory.joined() if each.id != self._store.sharing.member_id]

    def named(self, said: str) -> Choice:
        """Reads a space's name, a general word such as "the family", or the names of members."""
        views = [each for each in self._spaces.all() if each.others]
        names = [name for each in _BETWEEN_NAMES.split(said) if (name := _bare(each))]
        if not names:  # "our list"
            return self._group("everyone", views)
        me = _bare(self._store.sharing.member.name)
        names = [each for each in names if each not in (me, ["me"], ["yo"], ["conmigo"])] or names
        members = [self._member(each) for each in names]
        if all(members):
            return Choice([self._exactly([*filter(None, members)], views)], is_sure=True)
        if named := [each for each in views if _bare(each.name) == _bare(said)]:
            return Choice([*map(_of_space, named)], is_sure=len(named) == 1)
        groups = [name for name, member in zip(names, members, strict=True) if not member]
        kinds = {*map(group_of, groups[0])}
        kinds = kinds - {"everyone"} or kinds  # "everyone at home"
        if len(groups) > 1 or len(kinds) > 1 or not all(kinds):
            return Choice()
        choice = self._group(kinds.pop(), views)
        return choice if all(m.name in each.names for m in members if m for each in choice.options) else Choice()

    def by_key(self, key: str) -> Audience | None:
        """Returns None if the space or one of the members has gone."""
        if not key.startswith("+"):
            return _of_space(view) if (view := self._store.sharing.view(key)) else None
        members = [each for each in self.others() if each.id in key.split("+")]
        return self._exactly(members, self._spaces.all()) if len(members) == key.count("+") else None

    def space_for(self, audience: Audience) -> str:
        """Returns the audience's space, and first makes it if there is none. A name that is in use is never taken."""
        if audience.space:
            return audience.space
        with self._store.lock():
            if (known := self.by_key(audience.key)) and known.space:
                return known.space
            name = as_tag(" ".join(sorted([self._store.sharing.member.name, *audience.names])))
            options = (f"{name[:36].rstrip('-')}-{number}" if number > 1 else name for number in count(1))
            taken = {
                DEFAULT_SPACE,
                *self._store.sharing.spaces(),
                *(f.space for f in self._store.everything().values()),
            }
            return self._spaces.share(next(each for each in options if each not in taken), audience.member_ids).name

    def _member(self, name: Sequence[str]) -> Member | None:
        """A first name is enough if only one member has it."""
        others = self.others()
        found = [each for each in others if _bare(each.name) == name]
        found = found or [each for each in others if _bare(each.name)[: len(name)] == name]
        return found[0] if len(found) == 1 else None

    def _exactly(self, members: Sequence[Member], views: Iterable[SpaceView]) -> Audience:
        named = {each.id: each.name for each in members}
        wanted = {*named, self._store.sharing.member_id}
        same = [each for each in views if each.may_write and {m.id for m in each.writers + each.readers} == wanted]
        if best := min(same, key=lambda each: (is_project(each.name), not _is_named_after_members(each)), default=None):
            return _of_space(best)
        return Audience((*named.values(),), member_ids=(*named,))

    def _group(self, kind: str, views: Sequence[SpaceView]) -> Choice:
        """A space fits "the family" by its name. One called "book-club" may be meant, so the member is asked."""
        groups = [each for each in views if not _is_named_after_members(each)]
        fitting = [each for each in groups if kind in (*_kinds_of(each), "everyone")]
        unnamed = [each for each in groups if not _kinds_of(each)] or ([] if groups else views)
        return Choice([*map(_of_space, fitting or unnamed)], is_sure=len(fitting) == 1)


def _of_space(view: SpaceView) -> Audience:
    return Audience((*view.others,), view.name)


def _bare(name: str) -> list[str]:
    return [word for word in words(name) if word not in _AROUND_NAMES]


def _kinds_of(view: SpaceView) -> set[str]:
    kinds = {*map(group_of, words(f"{view.name} {view.given_name}"))} - {"", "everyone"}
    return {"team"} if is_project(view.name) else kinds


def _is_named_after_members(view: SpaceView) -> bool:
    name = as_tag(" ".join(sorted(each.name for each in view.writers + view.readers)))
    return view.given_name.startswith(name[:36].rstrip("-"))
