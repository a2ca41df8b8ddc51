"""Routes that save, find, change and forget facts."""

from datetime import datetime
from typing import Annotated, Literal

from flask import Blueprint
from pydantic import Field

from channels.to_json import Json, encode
from channels.web.api.parsing import JsonBlueprint, Language
from channels.web.caller import gateway
from gateway.base import inputs
from gateway.base.errors import InvalidInputError
from gateway.base.results import Context, FactDetails, Forgotten, Keep, Recalled, Saved, Scope, Seen
from layers.fact import Fact, iso

Tags = Annotated[list[str], Field(fail_fast=True)]


def routes() -> Blueprint:
    api = JsonBlueprint("facts", __name__)

    @api.view("POST", "/facts")
    def save(
        *,
        text: str,
        tags: Tags | None = None,
        kind: str | None = None,
        space: str | None = None,
        said_at: datetime | None = None,
        pinned: bool = False,
        private: bool = False,
        agent: bool = False,
        channel: Literal["api", "cli"] = "api",
    ) -> Json:
        saved = gateway.save(
            text,
            tags=tags or (),
            kind=kind or "fact",
            space=space,
            said_at=said_at,
            pinned=pinned,
            private=private,
            by_agent=agent,
            channel=channel,
        )
        shared = gateway.spaces.find(saved.fact.space)
        return {**encode(saved), **({"shared_with": shared.others} if shared and saved.fact.is_shareable else {})}

    @api.view("GET", "/facts")
    def list_facts(
        *, space: str | None = None, limit: int = inputs.MOST_RESULTS, cursor: str = "", retired: bool = False
    ) -> Json:
        facts = sorted(gateway.facts(space=space, retired=retired), key=lambda fact: fact.said_at)
        rest = _after(facts, cursor) if cursor else facts
        page = rest[: inputs.limit(limit)]
        return {"facts": page, "next": _cursor(page[-1]) if len(rest) > len(page) else None}

    @api.view("PATCH", "/facts/<fact_id>")
    def change(
        fact_id: str,
        *,
        text: str | None = None,
        tags: Tags | None = None,
        pinned: bool | None = None,
        private: bool | None = None,
        accept: bool = False,
        channel: Literal["api", "web"] = "api",
        seen: Seen | None = None,
        space: str | None = None,
    ) -> Saved:
        if target := inputs.space(space):
            if accept or (text, tags, pinned, private) != (None,) * 4:
                raise InvalidInputError("Send `space` alone. Make any other change in a request of its own.")
            return gateway.editor.move(fact_id, target)
        return gateway.editor.change(
            fact_id, text=text, tags=tags, pinned=pinned, private=private, accept=accept, channel=channel, seen=seen
        )

    @api.view("POST", "/facts/<fact_id>/undo")
    def undo(fact_id: str) -> Json:
        undone, restored = gateway.editor.undo(fact_id)
        return {"undone": undone, "restored": restored}

    @api.view("POST", "/facts/<fact_id>/decline")
    def decline_fact(fact_id: str) -> Json:
        declined, restored = gateway.editor.decline_fact(fact_id)
        return {"declined": declined, "restored": restored}

    @api.view("POST", "/facts/<fact_id>/restore")
    def restore(fact_id: str) -> Saved:
        return gateway.editor.restore(fact_id)

    @api.view("DELETE", "/facts/<fact_id>")
    def forget_by_id(fact_id: str) -> Forgotten:
        return gateway.forget_id(fact_id)

    @api.view("POST", "/forget")
    def forget(*, text: str, space: str | None = None) -> Forgotten:
        return gateway.forget(text, space=space)

    @api.view("GET", "/review")
    def list_for_review() -> Json:
        facts = gateway.facts()
        return {
            "conflicts": gateway.conflicts(),
            "held": [fact for fact in facts if fact.held],
            "unaccepted": [fact for fact in facts if fact.awaits_review],
            "proposals": [
                {"fact": fact, "agent": proposal.by, "reason": proposal.reason}
                for fact, proposal in gateway.editor.proposals()
            ],
        }

    @api.view("POST", "/review")
    def review(*, keep: bool, ids: set[str] | None = None) -> Json:
        return {"facts": gateway.editor.review(keep=keep, ids=ids)}

    @api.view("DELETE", "/proposals/<fact_id>")
    def decline(fact_id: str) -> Json:
        gateway.editor.decline(fact_id)
        return {"kept": fact_id}

    @api.view("GET", "/conflicts")
    def list_conflicts(*, space: str | None = None) -> Json:
        return {"conflicts": gateway.conflicts(space=space)}

    @api.view("POST", "/conflicts/<fact_id>")
    def settle(fact_id: str, *, keep: Keep) -> Saved:
        return gateway.settle(fact_id, keep=keep)

    @api.view("GET", "/recall")
    def recall(
        *,
        q: str,
        space: str | None = None,
        limit: int = 10,
        scope: Scope = "all",
        deep: bool = False,
        agent: bool = False,
    ) -> Recalled:
        return gateway.recall(q, space=space, limit=limit, scope=scope, for_agent=agent, deep=deep)

    @api.view("GET", "/browse")
    def browse(
        *,
        q: str = "",
        space: str | None = None,
        tag: str = "",
        channel: str = "",
        retired: bool = False,
        limit: int = 50,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> Json:
        found = gateway.browse(q, space=space, tag=tag, channel=channel, retired=retired)
        return {**encode(found), "facts": found.facts[offset:][: inputs.limit(limit)], "total": len(found.facts)}

    @api.view("GET", "/why")
    def why(*, q: str, space: str | None = None, language: Language | None = None) -> FactDetails:
        return gateway.why(q, space=space, language=language)

    @api.view("GET", "/context")
    def context(*, space: str | None = None) -> Context:
        return gateway.context(space=space)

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
