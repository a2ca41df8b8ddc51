"""The JSON form of the gateway's results, the same over HTTP and on the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

from gateway import results
from gateway.message import Message
from gateway.state.reminders import Reminder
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
    return {"hits": [*map(_hit, value.hits)], "layers": value.layers}


def _hit(hit: results.Found) -> Json:
    shape = fact(hit.fact) if hit.fact else {}
    if hit.message:
        shape = _said(hit.message) | {"message_id": hit.message_id, "excerpt": hit.excerpt}
    return shape | {"id": hit.id, "text": hit.text, "score": hit.score, "layers": hit.layers}


def _said(value: Message) -> Json:
    plain = {name: getattr(value, name) for name in ("id", "channel", "speaker", "text", "subject", "space")}
    return plain | {"at": iso(value.at), "author": value.details.author or None, "conversation": value.thread}


def browsed(value: results.Browsed, offset: int, limit: int) -> Json:
    filters = {name: getattr(value, name) for name in ("tags", "spaces", "channels")}
    return {"facts": facts(value.facts[offset : offset + limit]), "total": len(value.facts), **filters}


def story(value: results.Story) -> Json:
    file = value.file and str(value.file)
    return {"fact": fact(value.fact), "history": facts(value.history), "layers": value.layers, "file": file}


def forgotten(value: results.Forgotten) -> Json:
    return {"forgotten": [*(each.id for each in value.facts), *value.message_ids], "layers": value.layers}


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


def message(value: Message, known: Mapping[str, Fact]) -> Json:
    """With its facts as they stand now; one that was forgotten is left out."""
    details = value.details
    return _said(value) | {
        "reminder": value.speaker == "assistant" and value.id.startswith("reminder:"),
        "alert": value.id.startswith("alert:"),
        "quoted": details.quoted,
        "media": details.has_media,
        "saved": facts([known[key] for key in details.saved if key in known]),
        "used": facts([known[key] for key in details.used if key in known]),
    }


def reminder(value: Reminder, when: str) -> Json:
    return {name: getattr(value, name) for name in ("id", "text", "channel", "space")} | {
        "due": value.due and iso(value.due),
        "repeats": bool(value.schedule.repeat),
        "when": when,
    }
