"""Shares a space with other members, and changes who is in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.base import inputs
from gateway.base.errors import InvalidInputError, NoSuchMemberError, NoSuchSpaceError
from gateway.base.members import SharedSpace, SpaceView
from gateway.base.spaces import is_project
from gateway.store.store import Store
from layers.fact import DEFAULT_SPACE, ONLY_ME, TASK, Fact, new_id


@dataclass(frozen=True)
class Spaces:
    """One member's shared spaces. `gateway.store.sharing` copies their facts between homes."""

    _store: Store

    def all(self) -> list[SpaceView]:
        self._store.catch_up()
        return [*filter(None, map(self._store.sharing.view, sorted(self._store.sharing.spaces())))]

    def find(self, name: str) -> SpaceView | None:
        """Describes the space with this name, or returns None if it is not shared."""
        return self._store.sharing.view(name)

    def share(self, name: str, writers: Sequence[str], readers: Sequence[str] = ()) -> SpaceView:
        """Shares the space and the facts that it has, or changes who is in it. Its private facts become personal."""
        name, sharing = _checked(name), self._store.sharing
        with self._store.lock():
            me, known = sharing.member_id, sharing.spaces().get(name)
            if known and known.creator != me:
                raise NoSuchSpaceError(name)
            members = sharing.directory.read().members
            if any(each not in members or members[each].state == "removed" for each in (*writers, *readers)):
                raise NoSuchMemberError
            if not (known or {*writers, *readers} - {me}):
                raise InvalidInputError("Name at least one other member, in `writers` or `readers`.")
            if not known:
                self._keep_secrets(name)
            with sharing.directory.editing() as contents:
                space = contents.spaces[known.id] if known else SharedSpace(new_id(), name, me, (me,), (), {me: name})
                contents.spaces[space.id] = space.with_members(writers, readers)
        return self._view(name)

    def leave(self, name: str) -> None:
        """Leaves the space. Its creator instead takes everyone else out, and keeps all of it."""
        sharing = self._store.sharing
        space_id = self._view(_checked(name)).id
        with sharing.directory.editing() as contents:
            space = contents.spaces[space_id]
            is_creator = space.creator == sharing.member_id
            contents.spaces[space_id] = space.with_members((), ()) if is_creator else space.without(sharing.member_id)
        self._store.catch_up()

    def rename(self, name: str, new_name: str, *, merge: bool = False) -> SpaceView:
        """Renames a shared space in this home. With `merge`, the member's own space of that name becomes part of it."""
        new_name, sharing = _checked(new_name), self._store.sharing
        with self._store.lock():
            view = self._view(_checked(name))
            if new_name in sharing.spaces().keys() - {view.name}:
                raise InvalidInputError(f"Another shared space is called {new_name!r}. Choose a different name.")
            if new_name != view.name and self._store.may_have_facts(new_name):
                if not view.may_write:
                    raise NoSuchSpaceError(view.name)
                if not merge:
                    raise InvalidInputError(f"You have a space called {new_name!r}. To share its facts too, merge it.")
                self._keep_secrets(new_name)
            in_space = (each for each in self._store.everything().values() if each.space == view.name)
            unshared = [each for each in in_space if sharing.is_unpublished(each)]
            with sharing.directory.editing() as contents:
                contents.spaces[view.id].local_names[sharing.member_id] = new_name
            if unshared and new_name != view.name:  # the next pull moves the others
                self._store.commit([replace(each, space=new_name) for each in unshared])
        return self._view(new_name)

    def _keep_secrets(self, name: str) -> None:
        if private := [each for each in self._store.private() if each.space == name and each.current]:
            self._store.commit([replace(each, space=DEFAULT_SPACE) for each in private])
            self._store.repairs += 1  # so that they are indexed again
        if noted := [*filter(self._is_a_note_from_a_session, self._store.current(name) if is_project(name) else ())]:
            self._store.commit([replace(each, tags=(*each.tags, ONLY_ME)) for each in noted])

    def _is_a_note_from_a_session(self, fact: Fact) -> bool:
        """Whether it is a task or a plain fact that only a transcript gave. Those are not shared with a project."""
        messages = (self._store.message(source.message_id) for source in fact.sources)
        is_a_note = fact.kind in ("fact", TASK) and fact.is_shareable and bool(fact.sources)
        return is_a_note and all(message and message.source_id for message in messages)

    def _view(self, name: str) -> SpaceView:
        """Finds a shared space by its name in this home, or by its id."""
        self._store.catch_up()
        sharing = self._store.sharing
        by_id = {space.id: local_name for local_name, space in sharing.spaces().items()}
        if not (view := sharing.view(name) or sharing.view(by_id.get(name, name))):
            raise NoSuchSpaceError(name)
        return view


def _checked(name: str) -> str:
    if not (space := inputs.space(name)):
        raise InvalidInputError("Give the space a name, such as household.")
    if space == DEFAULT_SPACE:
        raise InvalidInputError("Personal memory cannot be shared. Give the space another name, such as household.")
    return space
