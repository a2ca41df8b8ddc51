"""The JSON form of the gateway's results, the same over HTTP and on the command line."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from gateway import results
from gateway.message import Message
from layers.fact import Fact, iso

Json = dict[str, Any]


def fact(value: Fact) -> Json:
    names = ("id", "text", "kind", "tags", "space", "origin", "pinned", "private", "held", "retired", "successor")
    return {name: getattr(value, name) for name in names} | {
        "said_at": iso(value.said_at),
        "expires_at": value.expires_at and iso(value.expires_at),
        "state": "current" if value.current else "retired",
        "sources": [
            {"channel": s.channel, "text": s.wording, "said_at": iso(s.said_at), "message_id": s.message_id or None}
            for s in value.sources
        ],
    }


def facts(values: Sequence[Fact]) -> list[Json]:
    return [fact(value) for value in values]


def saved(value: results.Saved) -> Json:
    return {
        "outcome": value.outcome,
        "fact": fact(value.fact),
        "replaced": facts(value.replaced),
        "layers": value.layers,
    }


def conflict(value: results.Conflict) -> Json:
    return {"id": value.newer.id, "newer": fact(value.newer), "older": fact(value.older)}


def recalled(value: results.Recalled) -> Json:
    hits = [
        (fact(hit.fact) if hit.fact else {"message_id": hit.message_id})
        | {"id": hit.id, "text": hit.text, "score": hit.score, "layers": hit.layers}
        for hit in value.hits
    ]
    return {"hits": hits, "layers": value.layers}


def forgotten(value: results.Forgotten) -> Json:
    return {"forgotten": [each.id for each in value.facts], "layers": value.layers}


def context(value: results.Context) -> Json:
    sections = {name: facts(listed) for name, listed in value.sections.items()}
    return {"text": value.text, "sections": sections, "layers": value.layers}


def reply(value: results.Reply) -> Json:
    opening = {"context": context(value.context)} if value.context else {}
    return {
        "reply": value.text,
        "saved": facts(value.saved),
        "used": facts(value.used),
        "off_record": value.is_off_record,
        **opening,
    }


def message(value: Message) -> Json:
    return {name: getattr(value, name) for name in ("id", "channel", "speaker", "text")} | {
        "at": iso(value.at),
        "reminder": value.thread.startswith("reminder:"),
    }


def health(value: results.Health) -> Json:
    return asdict(value)
