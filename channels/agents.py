"""What an agent can ask for, as JSON in and JSON out. The routes under /api/agent and the MCP tools share it."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel

from channels import shapes
from channels.forms import InSpace, NewLink
from channels.shapes import Json
from gateway import inputs
from gateway.agents.grants import Grant
from gateway.core import Gateway
from gateway.sessions.event import Event
from gateway.state.links import Link
from layers.fact import DEFAULT_SPACE

Kind = Literal["fact", "preference", "decision", "attempt", "error", "learning", "task", "module", "session", "rule"]


class Note(InSpace):
    text: str
    kind: Kind = "fact"
    reason: str = ""
    supersedes: str = ""


class Question(InSpace):
    query: str
    limit: int = 10


class Unwanted(InSpace):
    id: str
    reason: str = ""


def save(gateway: Gateway, grant: Grant, note: Note) -> Json:
    desk = gateway.coding.desk
    older = desk.entry(grant, note.supersedes) if note.supersedes else None  # before anything is saved
    is_personal = note.kind == "preference" or inputs.space(note.space) == DEFAULT_SPACE
    saved = desk.save(grant, note.text, kind=note.kind, reason=note.reason, is_personal=is_personal)
    answer: Json = {
        "outcome": saved.outcome,
        "entry": shapes.entry(saved.fact),
        "replaced": [*map(shapes.entry, saved.replaced)],
    }
    if older and older.id != saved.fact.id:
        answer["supersedes"] = gateway.coding.linker.link(Link(saved.fact.id, "supersedes", older.id, grant.agent))
    return answer | {"layers": saved.layers}


def recall(gateway: Gateway, grant: Grant, question: Question) -> Json:
    return {"hits": [*map(shapes.hit_for_an_agent, gateway.coding.desk.recall(grant, question.query, question.limit))]}


def forget(gateway: Gateway, grant: Grant, unwanted: Unwanted) -> Json:
    return {"outcome": gateway.coding.desk.forget(grant, unwanted.id, unwanted.reason)}


def link(gateway: Gateway, grant: Grant, new: NewLink) -> Json:
    return {"outcome": gateway.coding.desk.link(grant, new.link)}


def why(gateway: Gateway, grant: Grant, question: Question) -> Json:
    told = gateway.coding.desk.why(grant, question.query)
    return {"story": told.text, "entry": shapes.entry(told.fact), "causes": shapes.causes(told, shapes.entry)}


def context(gateway: Gateway, grant: Grant, _: InSpace) -> Json:
    return {"text": gateway.coding.opener.for_agent(grant).text}


def memory(gateway: Gateway, grant: Grant, _: InSpace) -> Json:
    return {"text": gateway.coding.shared_file.text_for(grant)}


def event(gateway: Gateway, grant: Grant, reported: Event) -> Json:
    return {"context": gateway.coding.listener.hear(grant, reported)}


OPERATIONS: dict[str, tuple[type[BaseModel], Callable[[Gateway, Grant, Any], Json]]] = {
    "save": (Note, save),
    "recall": (Question, recall),
    "forget": (Unwanted, forget),
    "link": (NewLink, link),
    "why": (Question, why),
    "context": (InSpace, context),
    "memory": (InSpace, memory),
    "event": (Event, event),
}


def perform(gateway: Gateway, grant: Grant, name: str, form: Any) -> Json:
    gateway.catch_up()
    with gateway.embedder.foreground.working():
        return OPERATIONS[name][1](gateway, grant.within(inputs.space(form.space)), form)
