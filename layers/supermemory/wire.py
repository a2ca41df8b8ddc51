"""What the MCP and REST transports share: a document's content, search results and errors."""

import re
from dataclasses import replace
from typing import NamedTuple

from layers import stamp
from layers.contract import LayerError, RefusedError
from layers.fact import Fact

_TRAILER = re.compile(rf"\s*\[recuerda ({stamp.PATTERN})\]\s*$")
_MANGLED_TRAILER = re.compile(r" ?[\[(]?recuerda id: ?([a-z0-9]{6,32})[^\])\n]*[\])]?", re.IGNORECASE)


class NotServedError(LayerError):
    """The cloud rejected the request, so nothing was written."""


class Result(NamedTuple):
    """One hit of a search. Its text may be the cloud's rewording of a fact."""

    text: str
    id: str = ""
    document: str = ""  # known only over REST
    fact_id: str = ""


def write_content(fact: Fact) -> str:
    """Appends the stamp to the text, as MCP takes no id or metadata. That also stops a bare URL from being fetched."""
    return f"{fact.text}\n\n[recuerda {stamp.write_stamp(replace(fact, origin='owner', held=False))}]"


def read_content(content: str, space: str) -> Fact | None:
    found = _TRAILER.search(content, max(0, len(content) - 2500))
    return stamp.read_stamp(found[1], content[: found.start()].strip(), space) if found else None


def without_trailer(memory: str) -> tuple[str, str]:
    """Strips what a reworded memory kept of the trailer. Returns the text, and the fact's id if it was there."""
    found = _MANGLED_TRAILER.search(memory)
    return _MANGLED_TRAILER.sub("", memory).strip(), found[1].lower() if found else ""


def failure(status: int, retry_after: float = 0) -> LayerError:
    if status in (400, 413, 422):
        return RefusedError(f"Supermemory refused the request as invalid (HTTP {status}).")
    advice = {
        401: "Supermemory rejected the key. Check SUPERMEMORY_API_KEY.",
        402: "The Supermemory account is out of credits (HTTP 402). Add some, or upgrade its plan; saves wait for it.",
        403: "The key may not use this namespace. Check SUPERMEMORY_API_KEY and SUPERMEMORY_NAMESPACE.",
        429: "Supermemory is limiting requests (HTTP 429). They are retried; if this lasts, check your plan's quota.",
    }
    if status in advice:
        return NotServedError(advice[status], retry_after)
    return LayerError(f"Supermemory failed (HTTP {status}). It will be retried.", retry_after)


def unexpected_response() -> LayerError:
    return LayerError("Supermemory's answer made no sense. Check SUPERMEMORY_BASE_URL and SUPERMEMORY_MCP_URL.")
