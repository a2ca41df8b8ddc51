"""The operations that an agent can call, from JSON to JSON. The /api/agent routes and the MCP tools share them."""

import hmac
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from pydantic import BaseModel

from channels import shapes
from channels.forms import InSpace, NewLink
from channels.hooks.connection import project_token
from channels.shapes import Json
from gateway.access.grants import Grants
from gateway.app.gateway import Gateway
from gateway.base import inputs
from gateway.base.grant import Grant, key_of
from gateway.base.results import Link
from gateway.coding.sessions.event import Event
from layers.contract import LayerError
from layers.fact import DEFAULT_SPACE

Kind = Literal["fact", "preference", "decision", "attempt", "error", "learning", "task", "module", "session", "rule"]

_READS = ("recall", "why", "context", "memory")


class Note(InSpace):
    text: str
    kind: Kind = "fact"
    reason: str = ""
    supersedes: str = ""


class Question(InSpace):
    query: str
    limit: int = 10


class ForgetRequest(InSpace):
    id: str
    reason: str = ""


Answer = tuple[Json, list[str]]  # the response, and the ids of the facts and messages that it reveals


def save(gateway: Gateway, grant: Grant, note: Note) -> Answer:
    agent_service = gateway.coding.agent_service
    older = agent_service.entry(grant, note.supersedes) if note.supersedes else None  # before anything is saved
    is_personal = note.kind == "preference" or inputs.space(note.space) == DEFAULT_SPACE
    saved = agent_service.save(grant, note.text, kind=note.kind, reason=note.reason, is_personal=is_personal)
    answer: Json = {
        "outcome": saved.outcome,
        "entry": shapes.entry(saved.fact),
        "replaced": [*map(shapes.entry, saved.replaced)],
    }
    if older and older.id != saved.fact.id:
        answer["supersedes"] = gateway.coding.linker.link(Link(saved.fact.id, "supersedes", older.id, grant.agent))
    told = [saved.fact] if saved.outcome == "duplicate" else saved.replaced
    return answer | {"layers": saved.layers}, [each.id for each in told]


def recall(gateway: Gateway, grant: Grant, question: Question) -> Answer:
    hits = gateway.coding.agent_service.recall(grant, question.query, question.limit)
    return {"hits": [*map(shapes.hit_for_an_agent, hits)]}, [hit.id for hit in hits]


def forget(gateway: Gateway, grant: Grant, unwanted: ForgetRequest) -> Answer:
    return {"outcome": gateway.coding.agent_service.forget(grant, unwanted.id, unwanted.reason)}, []


def link(gateway: Gateway, grant: Grant, new: NewLink) -> Answer:
    return {"outcome": gateway.coding.agent_service.link(grant, new.link)}, []


def why(gateway: Gateway, grant: Grant, question: Question) -> Answer:
    told = gateway.coding.agent_service.why(grant, question.query)
    answer = {"story": told.text, "entry": shapes.entry(told.fact), "causes": shapes.causes(told, shapes.entry)}
    return answer, [fact.id for _, _, fact in told.lines]


def context(gateway: Gateway, grant: Grant, _: InSpace) -> Answer:
    opening = gateway.coding.context_builder.for_agent(grant)
    return {"text": opening.text}, [fact.id for facts in opening.sections.values() for fact in facts]


def memory(gateway: Gateway, grant: Grant, _: InSpace) -> Answer:
    text, ids = gateway.coding.shared_file.text_for(grant)
    return {"text": text}, ids


def event(gateway: Gateway, grant: Grant, reported: Event) -> Answer:
    """Handles a hook event. A remote hook caches `told` with the context, and reports it when it uses that cache."""
    text, told = gateway.coding.hook_handler.handle(grant, reported)
    return {"context": text, "told": told}, told


OPERATIONS: dict[str, tuple[type[BaseModel], Callable[[Gateway, Grant, Any], Answer]]] = {
    "save": (Note, save),
    "recall": (Question, recall),
    "forget": (ForgetRequest, forget),
    "link": (NewLink, link),
    "why": (Question, why),
    "context": (InSpace, context),
    "memory": (InSpace, memory),
    "event": (Event, event),
}


def grant_for(grants: Grants, token: str) -> Grant | None:
    """Returns the grant for an agent's token, or for a project token that its hook or MCP server derived from it."""
    try:
        space = bytes.fromhex(token.partition(".")[2]).decode()
    except ValueError:
        return None
    for grant in grants.all() if space else ():
        if hmac.compare_digest(project_token(grant.key, space).encode(), token.encode(errors="replace")):
            return grants.bind(grant.working_in(space), space)
    return grants.by_key(key_of(token))


def perform(gateway: Gateway, grant: Grant, name: str, form: Any, client: str = "") -> Json:
    """Runs the named operation for an agent. `client` distinguishes one MCP server's calls from another's."""
    gateway.catch_up()
    provenance, space, operation = gateway.coding.provenance, inputs.space(form.space), OPERATIONS[name][1]
    provenance.check_entries()
    grant = gateway.coding.grants.bind(grant, space) if name in ("save", "event") else grant
    narrowed = grant.within(space)
    with gateway.embedder.foreground.working():
        if name == "event":
            return operation(gateway, narrowed, form)[0]
        answer = None
        try:
            sessions = provenance.sessions_of_a_call(grant, client)
            answer, told = operation(gateway, replace(narrowed, sessions=sessions), form)
            provenance.note_told(sessions, told)
        except LayerError:  # what the agent sees cannot be recorded, so it gets only what any agent there may see
            if name in _READS:
                narrowed = replace(grant, personal=False, also=()).within(space)
            if name in _READS or answer is None:
                answer = operation(gateway, narrowed, form)[0]
        return answer
