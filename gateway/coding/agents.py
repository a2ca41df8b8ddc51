"""Serves agents' requests. Results are limited to the agent's grant, and no fact of the owner's is retired."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from gateway.access.grants import Grants
from gateway.access.privacy import may_see_message, may_send
from gateway.access.sharing import may_see
from gateway.base import inputs
from gateway.base.agent_requests import Entry, Event, ForgetRequest, LinkRequest, QueryRequest, Request, SaveRequest
from gateway.base.errors import NotAllowedError, NotFoundError, StorageError
from gateway.base.grant import Grant
from gateway.base.results import Found
from gateway.base.spaces import is_project
from gateway.base.translator import Translator
from gateway.coding.context import MOST_HITS, SharedFile, memory_pages, opening_context, visible_hits
from gateway.coding.explainer import DecisionExplainer
from gateway.coding.graph import Graph
from gateway.coding.provenance import Provenance
from gateway.coding.sessions.detection import is_about_family
from gateway.coding.sessions.hook_handler import HookHandler
from gateway.coding.teams import Team
from gateway.core import Core
from gateway.facts.forget_targets import EARLIER_VERSIONS
from gateway.facts.saving import NEIGHBOURS
from gateway.nlp.comparing.duplicates import is_same
from gateway.nlp.parsing.language import language_of
from gateway.store.graph import Proposal
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE, Fact, iso
from layers.words import words, wordset

WAIT_FOR_HOOKS_SECONDS = 10  # before an entry is shared

_READS = ("recall", "why", "context", "memory")
_NEVER_NAMES = wordset("because since porque it its we the they this that there no es el la los las")

Json = dict[str, Any]
Answer = tuple[Json, list[str]]  # the response, and the ids of the facts and messages that it reveals


class AgentGrants(Grants):
    """The connected agents' grants. Issuing one also creates the memory file that agents load."""

    def __init__(self, core: Core, shared_file: SharedFile) -> None:
        super().__init__(core.home.agents)
        self._shared_file = shared_file

    def issue(self, agent: str, space: str | None, *, personal: bool, each_project: bool = False) -> tuple[Grant, str]:
        issued = super().issue(agent, inputs.space(space), personal=personal, each_project=each_project)
        self._shared_file.update(create=True)
        return issued


@dataclass(frozen=True)
class AgentService:
    """Runs the operations that the /api/agent routes and the MCP tools share."""

    _core: Core
    _graph: Graph
    _team: Team
    _provenance: Provenance
    _grants: Grants
    _hook_handler: HookHandler
    _serving: Callable[[], AbstractContextManager[None]]

    def perform(self, grant: Grant, name: str, request: Request, client: str = "") -> Json:
        """Runs one of the `OPERATIONS`. `client` distinguishes one MCP server's calls from another's."""
        with self._serving():
            space = inputs.space(request.space)
            self._provenance.check_entries()
            grant = self._grants.bind(grant, space) if name in ("save", "event") else grant
            narrowed = self._narrowed(grant, space)
            if isinstance(request, Event):
                context, told = self._hook_handler.handle(narrowed, request)
                notice = self._team.notice(narrowed) if request.moment == "start" else ""
                # A remote hook reports `told` when it uses its cache.
                return {"context": context, "told": told} | ({"notice": notice} if notice else {})
            operation: Callable[[Grant, Request], Answer] = getattr(self, f"_{name}")
            answer = None
            try:
                sessions = self._provenance.sessions_of_a_call(grant, client)
                answer, told = operation(replace(narrowed, sessions=sessions), request)
                self._provenance.record_told(sessions, told)
            except LayerError:  # what the agent sees cannot be recorded, so it gets only what any agent there may see
                if name in _READS:
                    return operation(self._narrowed(replace(grant, personal=False, also=()), space), request)[0]
            return answer or operation(narrowed, request)[0]

    def _narrowed(self, grant: Grant, space: str | None) -> Grant:
        return self._team.widened(self._team.widened(grant).within(space))

    def _save(self, grant: Grant, request: SaveRequest) -> Answer:
        older = self._fact(grant, request.supersedes) if request.supersedes else None  # before anything is saved
        draft = self._draft(grant, request)
        # Reconcile only with facts that the agent may see, so that it cannot test guesses.
        saved = self._core.saver.save(
            draft, among=lambda each: may_see(grant, each) and each.is_held_back <= draft.is_held_back
        )
        self._provenance.record_saved(grant.sessions, saved)
        answer: Json = {
            "outcome": saved.outcome,
            "entry": self._entry(saved.fact),
            "replaced": [*map(self._entry, saved.replaced)],
        }
        if older and older.id != saved.fact.id:
            answer["supersedes"] = self._graph.link(saved.fact.id, "supersedes", older.id, grant.agent)
        told = [saved.fact] if saved.outcome == "duplicate" else [*saved.replaced]
        if (names := self._team.shared_with(saved.fact)) is not None:
            answer["shared_with"] = names
            if (conflict := self._core.conflicts.of(saved.fact)) and may_see(grant, conflict.older):
                answer["conflicts_with"] = self._entry(conflict.older)
                told.append(conflict.older)
        return answer | {"layers": saved.layers}, [each.id for each in told]

    def _recall(self, grant: Grant, request: QueryRequest) -> Answer:
        query, limit = inputs.text(request.query, "query"), min(inputs.limit(request.limit), MOST_HITS)
        hits = visible_hits(self._core.search, grant, query, with_superseded=True)
        with suppress(LayerError):
            hits += islice(self._messages(grant, query, {hit.id for hit in hits}), limit)
        hits = sorted(hits, key=lambda hit: -hit.score)[:limit]
        return {"hits": [*map(self._hit, hits)]}, [hit.id for hit in hits]

    def _forget(self, grant: Grant, request: ForgetRequest) -> Answer:
        """Retracts an entry that the agent saved itself. For any other, files a proposal for the owner to review."""
        store = self._core.store
        with store.lock():
            fact = self._fact(grant, request.id)
            if grant.saved(fact) and self._team.may_change(fact):
                for version in (*filter(grant.saved, store.ancestors(fact.id, EARLIER_VERSIONS)), fact):
                    store.retract(version)
                return {"outcome": "forgotten"}, []
            try:
                store.proposals.put(Proposal(fact.id, grant.agent, inputs.tidy(request.reason)[:500]))
            except LayerError as error:
                raise StorageError(f"The proposal was not stored. {error}. Try again later.") from error
        return {"outcome": "proposed"}, []

    def _link(self, grant: Grant, request: LinkRequest) -> Answer:
        source, target = self._fact(grant, request.source), self._fact(grant, request.target)
        return {"outcome": self._graph.link(source.id, request.relation, target.id, grant.agent)}, []

    def _why(self, grant: Grant, request: QueryRequest) -> Answer:
        asked, is_visible = inputs.text(request.query, "query"), partial(may_see, grant)
        explainer = DecisionExplainer(self._graph, self._core.search, self._core.settings.zone)
        fact = self._graph.entry(asked)
        if not (fact and is_visible(fact)):
            spaces = [None] if grant.personal else [*grant.projects] or [DEFAULT_SPACE]
            fact = next(filter(None, (explainer.subject_of(asked, space, is_visible) for space in spaces)), None)
        if fact is None:
            raise NotFoundError("No decision or other entry is about that. Try `recall`, with other words.")
        story = explainer.explain(fact, Translator(language_of(asked)), is_visible)
        causes = [{**self._entry(c.fact), "relation": c.relation, "of": c.of, "depth": c.depth} for c in story.causes]
        return {"story": story.text, "entry": self._entry(fact), "causes": causes}, [
            each.id for _, _, each in story.lines
        ]

    def _context(self, grant: Grant, _: Request) -> Answer:
        text, told = opening_context(self._core, grant)
        return {"text": text}, told

    def _memory(self, grant: Grant, _: Request) -> Answer:
        text, told = memory_pages(self._core.store, grant)
        return {"text": text}, told

    def _fact(self, grant: Grant, fact_id: str) -> Fact:
        fact = self._graph.entry(inputs.clean(fact_id))
        if not (fact and may_see(grant, fact)):
            raise NotFoundError("There is no entry with that id. `recall` and `save` give the ids.")
        return fact

    def _draft(self, grant: Grant, request: SaveRequest) -> Fact:
        """Builds the entry to save. It is private if it repeats a private fact, and the agent is not told so."""
        is_personal = request.kind == "preference" or inputs.space(request.space) == DEFAULT_SPACE
        space, text = DEFAULT_SPACE if is_personal else grant.space, _with_reason(request.text, request.reason)
        draft = inputs.draft(text, kind=request.kind, space=space, origin="agent", channel=grant.agent)
        # Its project's messages are checked against what was forgotten there and in personal memory.
        if self._core.saver.repeats_forgotten(replace(draft, space=grant.space or draft.space)):
            raise NotAllowedError("The owner had that forgotten, so only they can say it again. Leave it out.")
        near = self._core.search.neighbours(draft.text, None, NEIGHBOURS, nlp := self._core.models.get())
        is_private = any(each.private and is_same(each.text, draft.text, nlp) for each in near)
        draft = replace(draft, private=is_private)
        if self._team.shared_with(draft) is not None:
            # Queued events may show that the session has read or been given something personal.
            is_tracked = self._hook_handler.catch_up(WAIT_FOR_HOOKS_SECONDS)
            is_off_topic = is_project(draft.space) and is_about_family(draft.text)
            draft = self._team.marked(draft, is_for_the_team=is_tracked and not is_off_topic)
        return self._provenance.tag_entry(draft, grant)

    def _messages(self, grant: Grant, query: str, beside: set[str]) -> Iterator[Found]:
        """Searches the archived messages of the agent's own project only."""
        core, private = self._core, self._core.store.private()
        for hit in (
            core.archive_search.hits(query, grant.space, MOST_HITS, beside=beside, deep=False) if grant.space else ()
        ):
            message = hit.message
            if (
                message
                and may_see_message(core.store, grant, message)
                and may_send(message, private, core.models.loaded)
            ):
                yield hit

    def _entry(self, fact: Fact) -> Entry:
        state = "superseded" if fact.is_superseded else fact.retired or fact.rule_state or "current"
        said_at = iso(fact.said_at)
        entry = Entry(
            id=fact.id,
            text=fact.text,
            kind=fact.kind,
            space=fact.space,
            origin=fact.origin,
            said_at=said_at,
            state=state,
        )
        if author := self._team.author_of(fact):
            entry["by"] = author
        return entry

    def _hit(self, hit: Found) -> Entry | Json:
        if message := hit.message:
            return {"text": hit.excerpt, "kind": "message", "speaker": message.speaker, "said_at": iso(message.at)}
        assert hit.fact
        return self._entry(hit.fact)


def _with_reason(text: str, reason: str) -> str:
    """Appends the reason to the text as a "because" clause, so that every layer stores it."""
    if not (reason := inputs.clean(reason)):
        return text
    conjunction = "porque" if language_of(f"{text} {reason}") == "es" else "because"
    first = "".join(words(reason)[:1])
    opening = "" if first in ("because", "porque", "since") else f"{conjunction} "
    reason = reason[0].lower() + reason[1:] if first in _NEVER_NAMES and reason[1:2].islower() else reason
    return f"{inputs.text(text, 'fact').rstrip('.')}, {opening}{reason}"
