"""Tracks which facts each agent session was shown, so that what it writes is restricted like those facts.

A reply carries the ids of the facts from outside its project in `details.drew_on`, and an entry carries a tag. Both
are therefore in backups and exports, and the tag is in the Markdown, where the owner can take it off.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from gateway.access.sharing import DREW_ON_PERSONAL, DREW_ON_PRIVATE, DREW_ON_PROJECT, NOT_SHARED, may_see
from gateway.base.agent_requests import Event
from gateway.base.errors import StorageError
from gateway.base.grant import Grant
from gateway.base.message import Message
from gateway.base.results import Saved
from gateway.coding.teams import Team
from gateway.facts.saving import Saver
from gateway.store.sessions import ANY_PERSONAL_FACT
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact, new_id, now

IDLE_UNTIL_ENDED = timedelta(hours=12)

_CALLS_PREFIX = "#"  # starts the session id made up for MCP or HTTP calls, which carry none


class Provenance:
    """Records what sessions were told and saved. Methods may raise LayerError while the database is down."""

    def __init__(self, store: Store, saver: Saver) -> None:
        self._store, self._saver, self._disclosures = store, saver, store.disclosures
        store.after_commit.append(self._check_if_hidden)

    def track_session(self, grant: Grant, event: Event) -> None:
        """Records a hook event's session. A session that did not start empty inherits what it may have been told."""
        disclosures, session, agent = self._disclosures, event.session_key, _identity(grant)
        calls = [each for each in self._active(agent, event.space) if each.startswith(_CALLS_PREFIX)]
        if not disclosures.is_known(session):
            if event.is_resumed:  # it has a new id, and the hook does not say which session it continues
                self.record_told([session], disclosures.told(disclosures.sessions(agent, event.space, None)))
            elif event.moment != "start" or event.is_late:
                self.record_told([session], disclosures.told(calls))
            else:
                disclosures.mark_ended(calls)
        disclosures.mark_active(session, agent, event.space)
        self.record_told([session], event.told)
        if event.moment == "end":
            disclosures.mark_ended([session, *calls])

    def sessions_of_a_call(self, grant: Grant, client: str) -> tuple[str, ...]:
        """Returns the sessions that an MCP or HTTP call counts for: all that the agent has open in its project."""
        agent, space, prefix = _identity(grant), grant.space or "", f"{_CALLS_PREFIX}{client} {grant.space or ''} "
        active = self._active(agent, space)
        own = next((each for each in active if each.startswith(prefix)), prefix + new_id())
        self._disclosures.mark_active(own, agent, space)
        return own, *(each for each in active if not each.startswith(_CALLS_PREFIX))

    def record_told(self, sessions: Sequence[str], ids: Collection[str]) -> None:
        """Records the facts or messages shown to the sessions. For a message, it records the facts that it drew on."""
        messages = self._store.archive.get([*ids]) if ids else []
        passed_on = {fact_id for message in messages for fact_id in message.details.drew_on}
        self._disclosures.add(sessions, "told", {*ids, *passed_on} - {message.id for message in messages})

    def mark_reply(self, reply: Message, agent: str, session: str) -> Message:
        """Returns the reply with `drew_on` set to the restricted facts that its session was told."""
        drew_on = self._from_outside(self._disclosures.told([session]), Grant(agent, reply.space))
        return replace(reply, details=replace(reply.details, drew_on=tuple(sorted(drew_on))))

    def tag_entry(self, draft: Fact, grant: Grant) -> Fact:
        """Tags an agent's entry by what its sessions were told or, if that is unknown, by what its grant can see."""
        tags = {DREW_ON_PERSONAL} if grant.personal else {DREW_ON_PROJECT} if grant.also else set()
        with suppress(LayerError):
            if grant.sessions:
                tags = {
                    *self._from_outside(
                        self._disclosures.told(grant.sessions), Grant(grant.agent, grant.space)
                    ).values()
                }
        return replace(draft, tags=(*draft.tags, *sorted(tags)))

    def record_saved(self, sessions: Sequence[str], saved: Saved) -> None:
        """Records a new entry, so that it can be tagged if a fact that the sessions were told is hidden later."""
        with suppress(LayerError):
            if saved.outcome != "duplicate":
                self._disclosures.add(sessions, "saved", [saved.fact.id])

    def check_entries(self) -> None:
        """Tags an agent's entries when a fact that their session was told is later hidden from agents."""
        with suppress(LayerError, StorageError):
            for entry_id in self._disclosures.entries_to_check(NOT_SHARED):
                with self._store.lock():
                    entry = self._store.fact(entry_id)
                    is_final = entry is None or entry.accepted or DREW_ON_PRIVATE in self._tag_again(entry).tags
                    self._disclosures.mark_checked(entry_id, is_final=is_final)

    def _check_if_hidden(self, committed: Sequence[Fact]) -> None:
        """Does not wait for the job, so that teammates lose an entry as soon as a fact that it drew on is hidden."""
        if any((each.private or NOT_SHARED in each.tags) and not each.is_held_back for each in committed):
            self.check_entries()

    def _tag_again(self, entry: Fact) -> Fact:
        author = Grant("".join(source.channel for source in entry.sources[:1]), entry.space)
        tags = {*self._from_outside(self._disclosures.told_before_entry(entry.id), author).values()} - {*entry.tags}
        if tags:
            self._saver.commit([entry := replace(entry, tags=(*entry.tags, *sorted(tags)))])
        return entry

    def _from_outside(self, told: Collection[str], ordinary: Grant) -> dict[str, str]:
        """Maps each fact that an `ordinary` agent of the project may not see to the tag for entries that draw on it."""
        ordinary = Team(self._store).widened(ordinary)
        facts = [each for each in self._store.get({*told}).values() if not may_see(ordinary, replace(each, held=False))]
        unknown = {ANY_PERSONAL_FACT: DREW_ON_PERSONAL} if ANY_PERSONAL_FACT in told else {}
        return {fact.id: _tag_for(fact) for fact in facts} | unknown

    def _active(self, agent: str, space: str) -> list[str]:
        return self._disclosures.sessions(agent, space, now() - IDLE_UNTIL_ENDED)


def _identity(grant: Grant) -> str:
    """Returns "" for hooks and MCP servers that use the owner's credentials, since they cannot be told apart."""
    return grant.agent if grant.key else ""


def _tag_for(fact: Fact) -> str:
    if fact.private or not {NOT_SHARED, DREW_ON_PRIVATE}.isdisjoint(fact.tags):
        return DREW_ON_PRIVATE
    return DREW_ON_PERSONAL if fact.space == DEFAULT_SPACE or DREW_ON_PERSONAL in fact.tags else DREW_ON_PROJECT
