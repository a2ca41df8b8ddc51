"""Routes that save, find, change and forget facts."""

from datetime import datetime
from typing import Annotated, Literal

from flask import Blueprint
from pydantic import BaseModel, Field

from channels import shapes
from channels.forms import InSpace
from channels.shapes import Json
from channels.web.api.forms import read
from gateway.app.gateway import Gateway
from gateway.base import inputs
from gateway.base.errors import InvalidInputError
from gateway.base.results import Keep, Scope, Seen
from layers.fact import Fact, iso

Tags = Annotated[list[str], Field(fail_fast=True)]


class NewFact(InSpace):
    text: str
    tags: Tags | None = None
    kind: str | None = None
    said_at: datetime | None = None
    pinned: bool = False
    private: bool = False
    agent: bool = False
    channel: Literal["api", "cli"] = "api"


class FactChange(BaseModel):
    text: str | None = None
    tags: Tags | None = None
    pinned: bool | None = None
    private: bool | None = None
    accept: bool = False
    channel: Literal["api", "web"] = "api"
    seen: Seen | None = None


class Listing(InSpace):
    limit: int = inputs.MOST_RESULTS
    cursor: str = ""
    retired: bool = False


class Browsing(InSpace):
    q: str = ""
    tag: str = ""
    channel: str = ""
    retired: bool = False
    limit: int = 50
    offset: int = Field(0, ge=0)


class WhyQuery(InSpace):
    q: str
    language: Literal["en", "es"] | None = None


class Question(InSpace):
    q: str
    limit: int = 10
    scope: Scope = "all"
    deep: bool = False
    agent: bool = False


class Description(InSpace):
    text: str


class ReviewDecision(BaseModel):
    keep: bool
    ids: set[str] | None = None


class ConflictDecision(BaseModel):
    keep: Keep


def routes(gateway: Gateway) -> Blueprint:
    api = Blueprint("facts", __name__)

    @api.post("/facts")
    def save() -> Json:
        new = read(NewFact)
        options = new.model_dump(include={"space", "said_at", "pinned", "private", "channel"})
        return shapes.saved(
            gateway.save(new.text, tags=new.tags or (), kind=new.kind or "fact", by_agent=new.agent, **options)
        )

    @api.get("/facts")
    def list_facts() -> Json:
        asked = read(Listing)
        facts = sorted(gateway.facts(space=asked.space, retired=asked.retired), key=lambda fact: fact.said_at)
        rest = _after(facts, asked.cursor) if asked.cursor else facts
        page = rest[: inputs.limit(asked.limit)]
        return {"facts": shapes.facts(page), "next": _cursor(page[-1]) if len(rest) > len(page) else None}

    @api.patch("/facts/<fact_id>")
    def change(fact_id: str) -> Json:
        return shapes.saved(gateway.editor.change(fact_id, **dict(read(FactChange))))

    @api.post("/facts/<fact_id>/undo")
    def undo(fact_id: str) -> Json:
        undone, restored = gateway.editor.undo(fact_id)
        return {"undone": shapes.facts(undone), "restored": shapes.facts(restored)}

    @api.post("/facts/<fact_id>/restore")
    def restore(fact_id: str) -> Json:
        return shapes.saved(gateway.editor.restore(fact_id))

    @api.delete("/facts/<fact_id>")
    def forget_by_id(fact_id: str) -> Json:
        return shapes.forgotten(gateway.forget_id(fact_id))

    @api.post("/forget")
    def forget() -> Json:
        described = read(Description)
        return shapes.forgotten(gateway.forget(described.text, space=described.space))

    @api.get("/review")
    def list_for_review() -> Json:
        facts = gateway.facts()
        return {
            "conflicts": [shapes.conflict(each) for each in gateway.conflicts()],
            "held": shapes.facts([fact for fact in facts if fact.held]),
            "unaccepted": shapes.facts([fact for fact in facts if fact.awaits_review]),
            "proposals": [
                {"fact": shapes.fact(fact), "agent": proposal.by, "reason": proposal.reason}
                for fact, proposal in gateway.editor.proposals()
            ],
        }

    @api.post("/review")
    def review() -> Json:
        verdict = read(ReviewDecision)
        return {"facts": shapes.facts(gateway.editor.review(keep=verdict.keep, ids=verdict.ids))}

    @api.get("/conflicts")
    def list_conflicts() -> Json:
        return {"conflicts": [shapes.conflict(each) for each in gateway.conflicts(space=read(InSpace).space)]}

    @api.post("/conflicts/<fact_id>")
    def settle(fact_id: str) -> Json:
        return shapes.saved(gateway.settle(fact_id, keep=read(ConflictDecision).keep))

    @api.get("/recall")
    def recall() -> Json:
        asked = read(Question)
        found = gateway.recall(
            asked.q, space=asked.space, limit=asked.limit, scope=asked.scope, for_agent=asked.agent, deep=asked.deep
        )
        return shapes.recalled(found)

    @api.get("/browse")
    def browse() -> Json:
        asked = read(Browsing)
        found = gateway.browse(asked.q, space=asked.space, tag=asked.tag, channel=asked.channel, retired=asked.retired)
        return shapes.browsed(found, asked.offset, inputs.limit(asked.limit))

    @api.get("/why")
    def why() -> Json:
        asked = read(WhyQuery)
        return shapes.story(gateway.why(asked.q, space=asked.space, language=asked.language))

    @api.get("/context")
    def context() -> Json:
        return shapes.context(gateway.context(space=read(InSpace).space))

    return api


def _cursor(fact: Fact) -> str:
    return f"{iso(fact.said_at)}_{fact.id}"


def _after(facts: list[Fact], cursor: str) -> list[Fact]:
    """Returns the facts after the cursor.

    If its fact is gone, resumes at its time, which may repeat but never skips.
    """
    moment, _, fact_id = cursor.partition("_")
    if not (moment.endswith("Z") and fact_id):
        raise InvalidInputError("`cursor` must be the `next` value of an earlier page.")
    position = next((index for index, fact in enumerate(facts) if _cursor(fact) == cursor), None)
    return [fact for fact in facts if iso(fact.said_at) >= moment] if position is None else facts[position + 1 :]
