"""The language model's tools, and the check that a call asks for what the owner asked for.

A call is only a reading of the owner's message: every argument must be words of it. The handlers then act on it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from gateway.llm import extraction
from gateway.llm.providers import Tool, ToolCall
from gateway.models.labels import Intent
from gateway.nlp.messages.quotations import without_quotations
from gateway.nlp.messages.requests import Request
from gateway.nlp.parsing.clauses import sentences

MOST_CALLS = 10
SAVE = "save_facts"

INSTRUCTIONS = f"""\
{extraction.FINDING_FACTS}

Call {SAVE} with the facts, if there are any. Most messages have none.

If <owner_message> itself asks for something that another tool does, call that tool. Copy every argument exactly from
<owner_message>, dates too, and leave out what it does not say. Write no reply."""

_ARGUMENTS = {
    "quote": "the words that ask for it",
    "things": "each item, task, subject or title",
    "list_name": "without the word 'list'",
    "when": "the date, time or length",
    "new": "the new time or wording, in a change",
    "event": "the event that the time is relative to",
}
# For each tool: what it is for, its actions, and its arguments besides the quote and the things.
_OPERATIONS = {
    "list": ("Shopping and other named lists.", "add read done remove change clear", "list_name new"),
    "task": ("The to-do list.", "add read done remove change clear", "when new"),
    "reminder": ("Reminders, timers and alarms.", "add timer read remove change skip", "when new event"),
    "agenda": ("Dated events.", "add read free remove change", "when new"),
    "forget": ("Erases facts from memory.", "", ""),
}


class _Arguments(BaseModel):
    """Small models send null for what they leave out."""

    action: str | None = None
    quote: str
    things: list[str] | str | None = None
    list_name: str | None = None
    when: str | None = None
    new: str | None = None
    event: str | None = None


def _tool(name: str, purpose: str, actions: str, more: str) -> Tool:
    fields: dict[str, Any] = {"action": {"type": "string", "enum": actions.split()}} if actions else {}
    for each in ("quote", "things", *more.split()):
        shape = {"type": "array", "items": {"type": "string"}} if each == "things" else {"type": "string"}
        fields[each] = shape | {"description": _ARGUMENTS[each]}
    required = ["action", "quote"] if actions else ["quote", "things"]
    return Tool(name, purpose, {"type": "object", "properties": fields, "required": required})


TOOLS = (
    Tool(SAVE, "Saves lasting facts.", extraction.Findings.model_json_schema()),
    *(_tool(name, *about) for name, about in _OPERATIONS.items()),
)


def findings_in(calls: Sequence[ToolCall]) -> list[extraction.Finding]:
    found = (extraction.Findings.read(each.arguments) for each in calls if each.name == SAVE)
    return [fact for each in found if each for fact in each.facts]


def requests_in(calls: Sequence[ToolCall], message: str) -> Iterator[Request]:
    """Yields a request for each call whose words are the owner's own. Quoted speech is someone else's."""
    own, seen = without_quotations(message), list[Request]()
    for call in [each for each in calls if each.name in _OPERATIONS][:MOST_CALLS]:
        if (request := _grounded(call, own)) and request.text in message and request not in seen:
            seen.append(request)
            yield request


def _grounded(call: ToolCall, message: str) -> Request | None:
    try:
        given = _Arguments.model_validate_json(call.arguments)
    except ValidationError:
        return None
    actions = _OPERATIONS[call.name][1].split()
    if not (quote := _as_said(given.quote, message)) or (actions and given.action not in actions):
        return None
    named = [given.things] if isinstance(given.things, str) else given.things or []
    optional = [given.list_name, given.when, given.new, given.event]
    if any(not _as_said(each, quote) for each in filter(None, [*named, *optional])):  # the quote was too short
        quote = next((each for each in sentences(message) if quote in each), quote)
    if not all(things := tuple(_as_said(each, quote) for each in named if each.strip())):
        return None
    if given.when and not _as_said(given.when, quote) and given.action != "add":
        return None  # without its time, it would be about more than the model meant
    name = given.action if given.action in ("done", "timer") else f"{call.name}.{given.action}"
    intent = cast(Intent, name if actions else call.name)
    list_name, when, new, event = (_as_said(each or "", quote) for each in optional)
    return Request(quote, intent, {intent: 1.0}, things, list_name, when, new, event)


def _as_said(words: str, text: str) -> str:
    """Returns the words as they stand in the text, or "" if they are not there."""
    pattern = r"\s+".join(re.sub("['’]", "['’]", re.escape(word)) for word in words[:2000].strip(" .!?").split())
    found = re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE) if re.search(r"\w", words) else None
    return found[0] if found else ""
