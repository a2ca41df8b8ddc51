"""The JSON form of the gateway's results, the same over HTTP and on the command line.

`encode` is the `default` hook for `json.dumps`. A result with no function of its own here is written field by field.
"""

from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from functools import singledispatch
from pathlib import Path
from typing import Any

from gateway.base import results
from gateway.base.grant import Grant
from gateway.base.members import Member, SpaceView
from gateway.base.message import Message
from layers.fact import OWNER, Fact, iso

Json = dict[str, Any]


@singledispatch
def encode(value: Any) -> Any:
    return _pick(value, *(field.name for field in fields(value)))


def encode_for(name: str, value: Any) -> Any:
    """Like `encode`, with the caller's name as the `by` of their own facts."""
    encoded = encode(value)
    for each in (encoded, *encoded.get("causes", ())) if isinstance(encoded, dict) else ():
        if each.get("by") == OWNER:
            each["by"] = name
    return encoded


encode.register(datetime, iso)
encode.register(Path, str)


@encode.register
def fact(value: Fact) -> Json:
    return {
        **_pick(value, "id", "text", "kind", "tags", "space", "origin", "pinned", "private", "held"),
        **_pick(value, "retired", "successor", "said_at", "starts_at", "expires_at"),
        "by": value.person,
        "mine": value.person == OWNER,
        "shareable": value.is_shareable,
        "superseded": value.is_superseded,
        "state": "current" if value.current else "retired",
        "sources": [
            {"channel": s.channel, "text": s.wording, "said_at": s.said_at, "message_id": s.message_id or None}
            for s in value.sources
        ],
    }


@encode.register
def conflict(value: results.Conflict) -> Json:
    return {"id": value.newer.id, "newer": value.newer, "older": value.older}


@encode.register
def hit(value: results.Found) -> Json:
    found = fact(value.fact) if value.fact else {}
    if value.message:
        found = _message_fields(value.message) | _pick(value, "message_id", "excerpt")
    return found | _pick(value, "id", "text", "score", "layers")


@encode.register
def details(value: results.FactDetails) -> Json:
    causes = [fact(each.fact) | _pick(each, "relation", "of", "depth") for each in value.told.causes]
    return _pick(value, "fact", "reading", "history", "layers", "file") | {"story": value.told.text, "causes": causes}


@encode.register
def forgotten(value: results.Forgotten) -> Json:
    listed = {
        name: [{"id": each.id, "kind": each.kind, "text": value.masked.get(each.id, each.text)} for each in facts]
        for name, facts in value.lists.items()
    }
    return {"forgotten": [*(each.id for each in value.facts), *value.message_ids], **listed, "layers": value.layers}


@encode.register
def reply(value: results.Reply) -> Json:
    return {
        "reply": value.text,
        "reply_id": value.id,
        "saved": value.saved,
        "used": value.used,
        "actions": value.actions,
        "off_record": value.is_off_record,
        **({"context": value.context} if value.context else {}),
    }


def message(value: Message, known: Mapping[str, Fact]) -> Json:
    """Includes those of the message's facts that are in `known`."""
    return _message_fields(value) | {
        "reminder": value.speaker == "assistant" and value.id.startswith("reminder:"),
        "alert": value.id.startswith("alert:"),
        "quoted": value.details.quoted,
        "media": value.details.has_media,
        "saved": [known[key] for key in value.details.saved if key in known],
        "used": [known[key] for key in value.details.used if key in known],
    }


@encode.register
def link(value: results.Link) -> Json:
    return _pick(value, "source", "relation", "target")


@encode.register
def rule(value: results.Rule) -> Json:
    counts = _pick(value, "activations", "first_activated", "last_activated", "matches", "sessions")
    return fact(value.fact) | {"state": value.state, "disputed": value.is_disputed, "trigger": value.keywords} | counts


@encode.register
def consolidation(value: results.ConsolidationResult) -> Json:
    return {**value.changes, "conflicts": value.conflicts, "digest": value.digest}


@encode.register
def agent(value: Grant) -> Json:
    return {"name": value.agent} | _pick(value, "space", "each_project", "also", "personal", "since")


@encode.register
def member(value: Member) -> Json:
    known = {name: getattr(value, name) or None for name in ("phone", "email", "language", "erase_at")}
    return _pick(value, "id", "name", "state") | known | {"owner": value.is_owner}


@encode.register
def space(value: SpaceView) -> Json:
    people = {role: [_pick(each, "id", "name") for each in getattr(value, role)] for role in ("writers", "readers")}
    return _pick(value, "id", "name", "given_name", "creator", "may_write") | people


def _message_fields(value: Message) -> Json:
    plain = _pick(value, "id", "channel", "speaker", "text", "subject", "space", "at")
    return plain | {"author": value.details.author or None, "conversation": value.thread}


def _pick(value: object, *names: str) -> Json:
    return {name: getattr(value, name) for name in names}
