"""Builds the context that a new conversation starts with, from every layer that responds."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from gateway.access.privacy import gives_away, may_see_message
from gateway.base.grant import Grant
from gateway.base.redaction import FORGOTTEN
from gateway.base.results import Context, Report
from gateway.search import sections
from gateway.search.merging import ask_all, current_versions
from gateway.store.store import Store
from gateway.sync.remotes import Remotes
from layers.capabilities import ListsNewest
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact

LAST_REPLY_CHARACTERS = 400  # characters of the reply that the last session ended with


@dataclass(frozen=True)
class ContextBuilder:
    """Gathers the facts for the owner's or an agent's opening context."""

    store: Store
    remotes: Remotes
    zone: tzinfo

    def context(self, space: str | None, *, wait_for_cloud: bool = True) -> Context:
        facts, report = self._gather(space, wait_for_cloud=wait_for_cloud)
        listed = sections.for_the_owner([*facts, *self._finished(space)], space)
        return Context(listed, sections.opening(listed, self.zone), report)

    def for_agent(self, grant: Grant, *, besides: str = "") -> Context:
        """Skips the cloud, since a hook cannot wait for it. `besides` is the asking session, which is left out."""
        facts, report = self._gather(DEFAULT_SPACE, wait_for_cloud=False)
        for project in grant.projects:
            facts += [*self._gather(project, wait_for_cloud=False)[0], *self._finished(project)]
        if space := grant.space:
            facts += self._last_reply(grant, space, besides)
        listed = sections.fitted(sections.for_an_agent(facts, grant), self.zone, sections.MOST_FOR_AN_AGENT)
        return Context(listed, sections.opening(listed, self.zone, space), report)

    def _gather(self, space: str | None, *, wait_for_cloud: bool) -> tuple[list[Fact], Report]:
        facts = {fact.id: fact for fact in self.store.current(space)}  # from the Markdown if SQLite is down
        deadline = self.remotes.deadline
        asked = [each for each in self.remotes.values() if wait_for_cloud and isinstance(each.layer, ListsNewest)]
        answers, report = ask_all({each.name: partial(each.newest, space, deadline) for each in asked}, deadline)
        for layer in (self.store.facts, self.store.markdown):
            report[layer.name] = "failed" if layer.health() else "ok"
        facts = current_versions(self.store, [fact for found in answers.values() for fact in found]) | facts
        return [fact for fact in facts.values() if space in (None, fact.space)], report

    def _finished(self, space: str | None) -> list[Fact]:
        with suppress(LayerError):
            return [*self.store.facts.done(space)]
        return []

    def _last_reply(self, grant: Grant, space: str, besides: str) -> list[Fact]:
        with suppress(LayerError):
            reply = self.store.archive.last_report(space, besides)
            if reply and may_see_message(self.store, grant, reply):
                text = " ".join(reply.text[: 2 * LAST_REPLY_CHARACTERS].split())
                if len(text) > LAST_REPLY_CHARACTERS:
                    text = f"{text[:LAST_REPLY_CHARACTERS].rpartition(' ')[0]} …"
                if FORGOTTEN not in text and not gives_away(text, self.store.private()):
                    text = f"The last session ended with: {text}"
                    return [Fact(text, reply.id, "message", space=space, said_at=reply.at, origin="agent")]
        return []
