"""What differs for coding agents when a project's space is shared. `Fact.is_shareable` says which entries travel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.base.grant import Grant
from gateway.base.members import SpaceView
from gateway.base.message import Details, Message
from gateway.base.spaces import is_project
from gateway.base.translator import Translator
from gateway.nlp.coding.decisions import choice_in, supersession_of_choices
from gateway.nlp.coding.triggers import trigger_of
from gateway.store.pulling import Incoming
from gateway.store.store import Store
from layers.fact import ONLY_ME, OWNER, RULE, Fact, new_id

DIGEST = "digest"  # the thread of the messages about rules
MOST_NAMED = 5  # members, in a notice


@dataclass(frozen=True)
class Team:
    """One member's side of their shared projects."""

    _store: Store

    def widened(self, grant: Grant) -> Grant:
        """Lets the agent also read its project as others have shared it, if the member has not merged the two."""
        return replace(grant, unmerged=tuple(view.name for view in self._unmerged(grant.space)))

    def notice(self, grant: Grant) -> str:
        """Says who else sees the project's entries. Empty if the project is not shared."""
        sentences = []
        if (view := self._store.sharing.view(grant.space)) and view.others:
            sentences.append(
                f"This project's decisions, learnings, saved notes and promoted rules are shared with {_others(view)}. "
                "Transcripts are not."
                if view.may_write
                else f"You read this project with {_others(view)}. What is saved from here is kept for you alone."
            )
        for view in self._unmerged(grant.space):
            sentences.append(f"You read this project with {_others(view)}, but your own entries are not shared.")
            if view.may_write and not self._store.sharing.view(grant.space):
                sentences.append(f"To share them, run `recuerda spaces merge {view.name}`.")
        return " ".join(sentences)

    def shared_with(self, fact: Fact) -> list[str] | None:
        """Returns the names of the other members who get the fact, or None if its space is not shared."""
        view = self._store.sharing.view(fact.space)
        return (view.others if fact.is_shareable else []) if view else None

    def author_of(self, fact: Fact) -> str:
        """Returns the name of the member whose entry it is, or an empty string if its space is not shared."""
        if fact.person != OWNER:
            return fact.person
        return self._store.sharing.member.name if self._store.sharing.view(fact.space) else ""

    def may_change(self, fact: Fact) -> bool:
        """Whether a job or an agent may change the fact: it is the member's own, and they may write it."""
        return fact.person == OWNER and (self._store.sharing.may_write(fact.space) or not fact.is_shareable)

    def marked(self, fact: Fact, *, is_for_the_team: bool = True) -> Fact:
        """Tags a new entry `only-me` if its space is shared, and it is not for the team or the member only reads."""
        view, stays_anyway = self._store.sharing.view(fact.space), fact.kind in ("error", "session")
        if not view or stays_anyway or (fact.kind == RULE and not fact.is_in_force):
            return fact
        if is_for_the_team and view.may_write:
            return fact
        return replace(fact, tags=tuple(dict.fromkeys([*fact.tags, ONLY_ME])))

    def in_conflict(self, facts: Sequence[Fact]) -> list[Fact]:
        """Returns those of the member's decisions and rules that contradict a teammate's, each with a new conflict."""
        stored = [each for kind in {RULE, "decision"} & {f.kind for f in facts} for each in self._store.of_kind(kind)]
        current, theirs = {each.id for each in stored}, defaultdict[tuple[str, str, str], list[Fact]](list)
        for each in (each for each in stored if each.person != OWNER):
            for key in _subjects(each):
                theirs[each.space, each.kind, key].append(each)
        found = []
        for fact in (f for f in facts if theirs and f.id in current and f.person == OWNER and f.doubts not in current):
            related = (each for key in sorted(_subjects(fact)) for each in theirs.get((fact.space, fact.kind, key), ()))
            if opposed := next((each for each in related if each.doubts != fact.id and _contradict(each, fact)), None):
                found.append(replace(fact, doubts=opposed.id))
        return found

    def after_pull(self, incoming: Incoming) -> None:
        """Finds the conflicts of a space that was just merged, and tells the member of rules that were taken away."""
        if conflicting := self.in_conflict(incoming.adopted):
            self._store.commit(conflicting)
        ended = [(each.person, each) for each in incoming.dropped if self._store.sharing.view(each.space)]
        for before, after, by in incoming.changes:
            if before and before.person != OWNER and not (after and after.is_in_force and after.retired != "removed"):
                ended.append((by, before))
        for person, space in {(person, fact.space) for person, fact in ended if fact.current and fact.is_in_force}:
            # The rule is not quoted, since it may have been forgotten or made private.
            translator = Translator(self._store.latest_language())
            text = translator.say("rule_taken_back", person=person, space=space)
            message = Message("web", text, f"{DIGEST}:{new_id()}", DIGEST, None, "assistant", answered=True)
            self._store.write_messages([replace(message, details=Details(language=translator.language))])

    def _unmerged(self, project: str | None) -> list[SpaceView]:
        """Returns the spaces that were shared under the project's name, and have another in this home."""
        sharing = self._store.sharing
        spaces = sharing.spaces() if is_project(project) else {}
        views = (sharing.view(name) for name, space in spaces.items() if space.name == project != name)
        return [view for view in views if view and view.others]


def _others(view: SpaceView) -> str:
    more = len(view.others) - MOST_NAMED
    *first, last = [*view.others[:MOST_NAMED], f"{more} more"] if more > 0 else view.others
    return f"{', '.join(first)} and {last}" if first else last


def _subjects(fact: Fact) -> frozenset[str]:
    """Returns keys of which two contradicting entries share at least one. Rules are few, so all are compared."""
    return frozenset([RULE]) if fact.kind == RULE else frozenset().union(*choice_in(fact.text))


def _contradict(one: Fact, other: Fact) -> bool:
    if one.kind == RULE:
        return trigger_of(one.text).opposes(trigger_of(other.text))
    earlier, later = (each.text for each in sorted((one, other), key=lambda each: each.said_at))
    return supersession_of_choices(earlier, later) in ("replaces", "unsure")
