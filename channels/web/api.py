"""The JSON API. docs/api.md is its reference."""

from datetime import datetime
from typing import Literal, TypeVar

from flask import Blueprint, Response, request
from pydantic import BaseModel, ValidationError

from channels import shapes
from channels.email import MailChannel
from channels.shapes import Json
from channels.sms import SmsSender
from channels.web.streaming import streamed_reply
from gateway import inputs
from gateway.conflicts import Keep
from gateway.core import Gateway
from gateway.errors import InvalidInputError
from gateway.message import Message
from gateway.recall.search import Scope
from layers.fact import Fact, iso


class InSpace(BaseModel):
    space: str | None = None


class NewMessage(InSpace):
    text: str
    thread: str | None = None
    channel: Literal["web", "cli"] = "web"
    stream: bool = False


class NewFact(InSpace):
    text: str
    tags: list[str] | None = None
    kind: str | None = None
    said_at: datetime | None = None
    pinned: bool = False
    private: bool = False
    agent: bool = False
    channel: Literal["api", "cli"] = "api"


class FactChange(BaseModel):
    pinned: bool | None = None
    private: bool | None = None


class Listing(InSpace):
    limit: int = inputs.MOST_RESULTS
    cursor: str = ""
    retired: bool = False


class Question(InSpace):
    q: str
    limit: int = 10
    scope: Scope = "all"
    agent: bool = False


class Description(InSpace):
    text: str


class Verdict(BaseModel):
    keep: bool


class Settlement(BaseModel):
    keep: Keep


class Latest(BaseModel):
    limit: int = 100


Form = TypeVar("Form", bound=BaseModel)


def routes(gateway: Gateway, mail: MailChannel, texts: SmsSender) -> Blueprint:
    api = Blueprint("api", __name__, url_prefix="/api")

    @api.post("/messages")
    def send_message() -> Json | Response:
        sent = _read(NewMessage)
        message = Message(sent.channel, sent.text, thread=sent.thread or "", space=sent.space)
        return streamed_reply(gateway, message) if sent.stream else shapes.reply(gateway.receive(message))

    @api.get("/messages")
    def list_messages() -> Json:
        return {"messages": [shapes.message(each) for each in gateway.history(_read(Latest).limit)]}

    @api.post("/facts")
    def save() -> Json:
        new = _read(NewFact)
        options = new.model_dump(include={"space", "said_at", "pinned", "private", "channel"})
        return shapes.saved(
            gateway.save(new.text, tags=new.tags or (), kind=new.kind or "fact", by_agent=new.agent, **options)
        )

    @api.get("/facts")
    def list_facts() -> Json:
        asked = _read(Listing)
        facts = sorted(gateway.facts(space=asked.space, retired=asked.retired), key=lambda fact: fact.said_at)
        rest = _after(facts, asked.cursor) if asked.cursor else facts
        page = rest[: inputs.limit(asked.limit)]
        return {"facts": shapes.facts(page), "next": _cursor(page[-1]) if len(rest) > len(page) else None}

    @api.patch("/facts/<fact_id>")
    def change(fact_id: str) -> Json:
        return shapes.saved(gateway.change(fact_id, **_read(FactChange).model_dump()))

    @api.delete("/facts/<fact_id>")
    def forget_by_id(fact_id: str) -> Json:
        return shapes.forgotten(gateway.forget_id(fact_id))

    @api.post("/forget")
    def forget() -> Json:
        described = _read(Description)
        return shapes.forgotten(gateway.forget(described.text, space=described.space))

    @api.post("/review")
    def review() -> Json:
        return {"facts": shapes.facts(gateway.review(keep=_read(Verdict).keep))}

    @api.get("/conflicts")
    def list_conflicts() -> Json:
        return {"conflicts": [shapes.conflict(each) for each in gateway.conflicts(space=_read(InSpace).space)]}

    @api.post("/conflicts/<fact_id>")
    def settle(fact_id: str) -> Json:
        return shapes.saved(gateway.settle(fact_id, keep=_read(Settlement).keep))

    @api.get("/recall")
    def recall() -> Json:
        asked = _read(Question)
        found = gateway.recall(asked.q, space=asked.space, limit=asked.limit, scope=asked.scope, for_agent=asked.agent)
        return shapes.recalled(found)

    @api.get("/context")
    def context() -> Json:
        return shapes.context(gateway.context(space=_read(InSpace).space))

    @api.post("/mail")
    def take_mail() -> Json:
        outcome = mail.take(request.get_data())
        return outcome._asdict() | {"saved": shapes.facts(outcome.saved)}

    @api.get("/health")
    def health() -> Json:
        report = shapes.health(gateway.health())
        return report | {"problems": [*report["problems"], *mail.problems(), *texts.problems()]}

    return api


def _read(form: type[Form]) -> Form:
    try:
        if request.method in ("GET", "HEAD"):
            return form.model_validate({name: value for name, value in request.args.items() if value or name == "q"})
        return form.model_validate_json(request.get_data().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        problem = error.errors()[0]
        place = f"`{problem['loc'][0]}`" if problem["loc"] else "The body must be a JSON object in UTF-8"
        raise InvalidInputError(f"{place}: {problem['msg']}. See docs/api.md.") from None


def _cursor(fact: Fact) -> str:
    return f"{iso(fact.said_at)}_{fact.id}"


def _after(facts: list[Fact], cursor: str) -> list[Fact]:
    """If the cursor's own fact has gone, resume at its time: better to repeat a fact than to skip one."""
    moment, _, fact_id = cursor.partition("_")
    if not (moment.endswith("Z") and fact_id):
        raise InvalidInputError("`cursor` must be the `next` value of an earlier page.")
    position = next((index for index, fact in enumerate(facts) if _cursor(fact) == cursor), None)
    return [fact for fact in facts if iso(fact.said_at) >= moment] if position is None else facts[position + 1 :]
