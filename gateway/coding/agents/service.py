"""The memory operations for agents. Results are limited to the agent's grant, and no owner's fact is retired."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Literal

from gateway.access.privacy import may_see_message, may_send
from gateway.access.sharing import is_held_back, may_see
from gateway.base import inputs
from gateway.base.errors import NotAllowedError, NotFoundError, StorageError
from gateway.base.grant import Grant
from gateway.base.results import Explanation, Found, Link, Saved
from gateway.base.translator import Translator
from gateway.coding.agents.provenance import Provenance
from gateway.coding.graph.explaining import DecisionExplainer
from gateway.coding.graph.linking import Linked, Linker
from gateway.facts.forget_targets import EARLIER_VERSIONS
from gateway.facts.saving import NEIGHBOURS, Saver
from gateway.models.loader import Models
from gateway.nlp.comparing.duplicates import is_same
from gateway.nlp.parsing.language import language_of
from gateway.search.archive.search import ArchiveSearch
from gateway.search.recall import Search
from gateway.store.proposals import Proposal
from gateway.store.store import Store
from gateway.sync.write_coordinator import WriteCoordinator
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact
from layers.words import words, wordset

MOST_HITS = 50
_NEVER_NAMES = wordset("because since porque it its we the they this that there no es el la los las")


@dataclass(frozen=True)
class AgentService:
    store: Store
    writer: WriteCoordinator
    saver: Saver
    models: Models
    search: Search
    archive: ArchiveSearch
    linker: Linker
    explainer: DecisionExplainer
    provenance: Provenance

    def save(self, grant: Grant, text: str, *, kind: str, reason: str = "", is_personal: bool = False) -> Saved:
        space = DEFAULT_SPACE if is_personal else grant.space or DEFAULT_SPACE
        draft = inputs.draft(with_reason(text, reason), kind=kind, space=space, origin="agent", channel=grant.agent)
        # Its project's messages are checked against what was forgotten there and in personal memory.
        if self.saver.repeats_forgotten(replace(draft, space=grant.space or space)):
            raise NotAllowedError("The owner had that forgotten, so only they can say it again. Leave it out.")
        # Reconcile only with facts that the agent may see, and hide the private flag, so that it cannot test guesses.
        near = self.search.neighbours(draft.text, None, NEIGHBOURS, nlp := self.models.get())
        is_private = any(each.private and is_same(each.text, draft.text, nlp) for each in near)
        draft = self.provenance.tagged(replace(draft, private=is_private), grant)
        saved = self.saver.save(
            draft, among=lambda each: may_see(grant, each) and is_held_back(each) <= is_held_back(draft)
        )
        self.provenance.note_saved(grant.sessions, saved)
        return replace(saved, fact=replace(saved.fact, private=False))

    def recall(self, grant: Grant, query: str, limit: int) -> list[Found]:
        query, limit = inputs.text(query, "query"), min(inputs.limit(limit), MOST_HITS)
        hits = self.facts_near(grant, query, with_superseded=True)
        with suppress(LayerError):
            hits += islice(self._conversations(grant, query, {hit.id for hit in hits}), limit)
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def facts_near(
        self, grant: Grant, query: str, *, locally: bool = False, with_superseded: bool = False
    ) -> list[Found]:
        spaces = [None] if grant.personal else [*filter(None, [grant.space]), DEFAULT_SPACE]
        found = (
            self.search.recall(query, space, MOST_HITS, "facts", locally=locally, with_superseded=with_superseded)
            for space in spaces
        )
        return [hit for each in found for hit in each.hits if hit.fact and may_see(grant, hit.fact)]

    def forget(self, grant: Grant, fact_id: str, reason: str = "") -> Literal["forgotten", "proposed"]:
        """Retracts an entry that the agent saved itself. For any other, files a proposal for the owner to review."""
        with self.writer.exclusive():
            fact = self.entry(grant, fact_id)
            if grant.saved(fact):
                for version in (*filter(grant.saved, self.store.ancestors(fact.id, EARLIER_VERSIONS)), fact):
                    self.writer.retract(version)
                return "forgotten"
            try:
                self.store.proposals.put(Proposal(fact.id, grant.agent, inputs.tidy(reason)[:500]))
            except LayerError as error:
                raise StorageError(f"The proposal was not stored. {error}. Try again later.") from error
        return "proposed"

    def link(self, grant: Grant, link: Link) -> Linked:
        ends = [self.entry(grant, each).id for each in (link.source, link.target)]
        return self.linker.link(Link(ends[0], link.relation, ends[1], by=grant.agent))

    def why(self, grant: Grant, id_or_question: str) -> Explanation:
        asked = inputs.text(id_or_question, "query")
        fact = self.explainer.walker.entry(asked)
        if not (fact and may_see(grant, fact)):
            fact = self.explainer.subject_of(
                asked, None if grant.personal else grant.space or DEFAULT_SPACE, partial(may_see, grant)
            )
        if fact is None:
            raise NotFoundError("No decision or other entry is about that. Try `recall`, with other words.")
        return self.explainer.tell(fact, Translator(language_of(asked)), partial(may_see, grant))

    def entry(self, grant: Grant, fact_id: str) -> Fact:
        fact = self.explainer.walker.entry(inputs.clean(fact_id))
        if not (fact and may_see(grant, fact)):
            raise NotFoundError("There is no entry with that id. `recall` and `save` give the ids.")
        return fact

    def _conversations(self, grant: Grant, query: str, beside: set[str]) -> Iterator[Found]:
        """Searches the archived messages of the agent's own project only."""
        private = self.store.private()
        hits = self.archive.hits(query, grant.space, MOST_HITS, beside=beside, deep=False) if grant.space else []
        return (
            replace(hit, text=hit.excerpt)
            for hit in hits
            if hit.message and may_see_message(self.store, grant, hit.message)
            if may_send(hit.message, private, self.models.loaded)
        )


def with_reason(text: str, reason: str) -> str:
    """Appends the reason to the text as a "because" clause, so that every layer stores it."""
    if not (reason := inputs.clean(reason)):
        return text
    conjunction = "porque" if language_of(f"{text} {reason}") == "es" else "because"
    first = "".join(words(reason)[:1])
    opening = "" if first in ("because", "porque", "since") else f"{conjunction} "
    reason = reason[0].lower() + reason[1:] if first in _NEVER_NAMES and reason[1:2].islower() else reason
    return f"{inputs.text(text, 'fact').rstrip('.')}, {opening}{reason}"
