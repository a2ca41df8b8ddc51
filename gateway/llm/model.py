"""Calls the language model within a deadline. On any failure the caller gets None and continues without it."""

import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from gateway.base.backoff import Backoff
from gateway.base.inputs import tidy
from gateway.base.settings import Settings
from gateway.base.timings import Timings
from gateway.llm.claims import claims_an_action
from gateway.llm.providers import (
    Prompt,
    Provider,
    ToolCall,
    UnfinishedError,
    fits_context,
    missing_sdk,
    provider_for,
    refuses_tools,
)
from layers.threads import in_background

log = logging.getLogger(__name__)

STREAMING_TIMEOUT_FACTOR = 4

_THOUGHTS = re.compile(r"\s*<think>.*?(?:</think>\s*|\Z)|\s*<(?:t(?:h(?:i(?:nk?)?)?)?)?\Z", re.DOTALL)
# What the next piece could turn into a secret: the word being written, a run of digit groups, a key's first line.
_UNFINISHED = re.compile(r"(?:-----BEGIN[A-Z ]{0,60}|(?<![!-~])(?:[!-~]*\d )*)[!-~]*\Z")
_LOOKBACK_CHARACTERS = 4_000

OnText = Callable[[str], None]
Written = tuple[str, list[ToolCall]]


# The base of the JSON answers. A docstring on a subclass would be sent to the model as part of its schema.
class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, written: str) -> Self | None:
        try:
            return cls.model_validate_json(written.removeprefix("```json").strip("`"))
        except ValidationError:
            return None


class LanguageModel:
    """The model that RECUERDA_LLM names. After a failure it is left alone for a growing pause."""

    def __init__(self, settings: Settings, timings: Timings) -> None:
        self._settings, self._timings, self._backoff = settings, timings, Backoff()
        self._has_tools = True  # until its server refuses them

    @property
    def problem(self) -> str | None:
        """Why the model is not being used, with the remedy."""
        return missing_sdk(self._settings) or self._backoff.problem

    def note_recovery(self) -> None:
        """Clears the recorded failure. `recuerda doctor` calls this when its own test request succeeds."""
        self._backoff.succeeded()

    def complete(self, prompt: Prompt, on_text: OnText | None = None, deadline: float | None = None) -> str | None:
        """Returns the answer, "" if it was too long, or None if the model could not be used."""
        written = self._ask(prompt, on_text, deadline)
        return written[0] if written else None

    def can_call_tools(self, prompt: Prompt) -> bool:
        return self._has_tools and fits_context(prompt, self._settings)

    def call_tools(self, prompt: Prompt, deadline: float | None) -> list[ToolCall] | None:
        """Returns the model's calls, or None if it could not be used. Whatever else it writes is dropped."""
        written = self._ask(prompt, None, deadline)
        return written[1] if written else None

    def _ask(self, prompt: Prompt, on_text: OnText | None, deadline: float | None) -> Written | None:
        # A reply that is streamed to the user may take longer. The SDK still times out if no data arrives.
        seconds = self._settings.llm_timeout_seconds * (STREAMING_TIMEOUT_FACTOR if on_text else 1)
        seconds = min(seconds, deadline - time.monotonic()) if deadline else seconds
        if (
            missing_sdk(self._settings)
            or not self._backoff.due
            or seconds <= 0
            or not fits_context(prompt, self._settings)
        ):
            return None
        is_abandoned = threading.Event()
        try:
            provider = self._provider
            reading = in_background(lambda: _read(provider, prompt, on_text, is_abandoned))
            written = self._timings.of("llm", lambda: reading.result(seconds))
        except Exception as error:  # noqa: BLE001 - a server that sends nonsense can make an SDK raise anything
            is_abandoned.set()
            if prompt.tools and refuses_tools(error):
                self._has_tools = False
                return None
            problem = f"The language model {_explained(error)} Until then I answer without it."
            if problem != self.problem:
                log.warning("%s", problem)
            self._backoff.failed(problem)
            return None
        self._backoff.succeeded()
        return written

    @cached_property
    def _provider(self) -> Provider:
        return provider_for(self._settings.owners)


class RedactedStream:
    """Redacts a reply while it streams, since a key may be split across pieces. It stops at a claim to have acted."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text, self._written, self._shown = on_text, "", ""

    def add(self, piece: str) -> None:
        self._written += piece
        line = max(self._written.rfind("\n") + 1, len(self._written) - _LOOKBACK_CHARACTERS)
        if unfinished := _UNFINISHED.search(self._written, line):
            self._show(self._written[: unfinished.start()])

    def finish(self) -> None:
        self._show(self._written)

    def _show(self, text: str) -> None:
        safe = tidy(text)
        if (
            len(safe) > len(self._shown)
            and safe.startswith(self._shown)
            and not claims_an_action(safe[-_LOOKBACK_CHARACTERS:])
        ):
            self._on_text(safe[len(self._shown) :])
            self._shown = safe


def _read(provider: Provider, prompt: Prompt, on_text: OnText | None, is_abandoned: threading.Event) -> Written:
    whole, shown, calls = "", "", list[ToolCall]()
    with closing(provider(prompt)) as pieces:
        for piece in pieces:
            if isinstance(piece, str):
                whole += piece
            elif piece.name or not calls:
                calls.append(piece)
            else:
                calls[-1] = ToolCall(calls[-1].name, calls[-1].arguments + piece.arguments)
            # Some local models start with a <think> block, which is hidden.
            visible = whole[thoughts.end() :] if (thoughts := _THOUGHTS.match(whole)) else whole.lstrip()
            if is_abandoned.is_set() or len(visible) + sum(len(each.arguments) + 1 for each in calls) > prompt.longest:
                return "", []
            if on_text and len(visible) > len(shown):
                on_text(visible[len(shown) :])
            shown = visible
    return shown.strip(), calls


def _explained(error: Exception) -> str:
    """Describes the error and its remedy. The server's own message is not used, since it may quote the prompt."""
    status, name = getattr(error, "status_code", None), type(error).__name__
    if status in (401, 403) or name == "OpenAIError" or "authentication" in str(error)[:100]:
        return "has no key that works. Set RECUERDA_LLM_API_KEY."
    if status == 404:
        return "was not found. Check RECUERDA_LLM and RECUERDA_LLM_BASE_URL."
    if status in (402, 429):
        return f"is out of credit or over its rate limit (HTTP {status}). Look at the account with its vendor."
    if isinstance(error, UnfinishedError):
        return "stopped before the end of its answer. If it thinks at length, choose one that does not."
    if "Timeout" in name:
        return "took too long. Raise RECUERDA_LLM_TIMEOUT_SECONDS, or choose a smaller one."
    if "Connection" in name:
        return "cannot be reached. Check that it is running, and RECUERDA_LLM_BASE_URL."
    return f"failed ({f'HTTP {status}' if status else name}). Look at its server's log."
