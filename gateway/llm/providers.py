"""Clients for the Anthropic and OpenAI APIs. Each SDK is an optional extra, and is imported only when used."""

import math
import re
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache, partial
from importlib.util import find_spec
from typing import Any, NamedTuple

from gateway.base.errors import missing_extra
from gateway.base.settings import Settings

# Thinking counts towards Anthropic's cap, and some models cannot turn it off. Only the tokens that are used are billed.
MOST_TOKENS, MOST_TOKENS_OF_OLD_MODELS = 32_000, 4096
LOCAL_CONTEXT_TOKENS, ANSWER_TOKENS, INSTRUCTION_TOKENS = 4096, 1000, 500
CHARACTERS_PER_TOKEN = 2.3  # in a prompt, which is dense with dates and punctuation
_LOCAL_SERVERS = {"ollama": "http://127.0.0.1:11434/v1", "llamacpp": "http://127.0.0.1:8080/v1"}


class Tool(NamedTuple):
    """A function that the model may call."""

    name: str
    description: str
    schema: dict[str, Any]  # of its arguments


class ToolCall(NamedTuple):
    """A call, or while it streams a piece of one: a piece with a name starts a call, and one without continues it."""

    name: str
    arguments: str  # JSON


class Prompt(NamedTuple):
    """One request to the model."""

    system: str
    user: str
    schema: dict[str, Any] | None = None  # of the JSON that must come back
    longest: int = 20_000  # characters; a longer answer is discarded
    tools: Sequence[Tool] = ()


Pieces = Generator[str | ToolCall, None, None]
Provider = Callable[[Prompt], Pieces]


class UnfinishedError(Exception):
    """The stream ended before the model finished its answer."""


def missing_sdk(settings: Settings) -> str | None:
    """Returns the remedy if the model's SDK is not installed. The SDK is not imported."""
    sdk = "anthropic" if settings.llm.startswith("anthropic:") else "openai"
    return None if find_spec(sdk) else f"RECUERDA_LLM is {settings.llm}. {missing_extra(sdk, sdk)}"


@lru_cache(maxsize=1)  # so that all members share one client
def provider_for(settings: Settings) -> Provider:
    """Returns the function that streams the model's answer to a prompt."""
    vendor, _, model = settings.llm.partition(":")
    url = settings.llm_base_url or _LOCAL_SERVERS.get(vendor)
    # Given no key, the SDK reads its vendor's key from the environment. That must not be sent to another server.
    key = settings.llm_api_key or ("none" if url else None)
    options = {"base_url": url, "api_key": key, "timeout": settings.llm_timeout_seconds, "max_retries": 0}
    if vendor == "anthropic":
        return _anthropic(model, options)
    # Thinking would use up Ollama's small context, and the deadline, before the answer began.
    return _openai(model, options, {"reasoning_effort": "none"} if _is_ollama(settings) else {})


def prompt_budget(settings: Settings) -> int:
    """The most characters that a prompt may hold besides its instructions."""
    room = (_context_tokens(settings) - ANSWER_TOKENS - INSTRUCTION_TOKENS) * CHARACTERS_PER_TOKEN
    return int(min(settings.llm_budget_characters, room))


def fits_context(prompt: Prompt, settings: Settings) -> bool:
    """Whether the prompt fits the context, since Ollama silently truncates one that does not.

    The estimate counts each digit, sign and non-ASCII character as a token.
    """
    tokens = len(re.findall(r"[A-Za-z]{1,5}|\S", prompt.system + prompt.user))
    tokens += sum(len(str(each)) // 4 for each in prompt.tools)
    return tokens + ANSWER_TOKENS / 2 <= _context_tokens(settings)


def _context_tokens(settings: Settings) -> float:
    is_local = _is_ollama(settings) or settings.llm.startswith("llamacpp:")
    return settings.llm_context_tokens or (LOCAL_CONTEXT_TOKENS if is_local else math.inf)


def _is_ollama(settings: Settings) -> bool:
    return settings.llm.startswith("ollama:") or ":11434/" in f"{settings.llm_base_url}/"


def refuses_tools(error: Exception) -> bool:
    """Ollama and vLLM say so with HTTP 400, OpenRouter with 404, and llama.cpp with 500."""
    return getattr(error, "status_code", None) in (400, 404, 422, 500, 501) and "tool" in str(error).lower()


def _first_accepted(create: Callable[..., Any], wanted: dict[str, Any], plainer: dict[str, Any]) -> Any:
    """Calls with `wanted`, and after HTTP 400 with `plainer`: older models and servers refuse newer arguments."""
    try:
        return create(**wanted)
    except Exception as error:
        if getattr(error, "status_code", None) != 400 or wanted == plainer:
            raise
        return create(**plainer)


def _anthropic(model: str, options: dict[str, Any]) -> Provider:
    import anthropic

    client = anthropic.Anthropic(**options)

    def stream(prompt: Prompt) -> Pieces:
        shape = {"format": {"type": "json_schema", "schema": prompt.schema}} if prompt.schema else anthropic.omit
        messages, reason = [{"role": "user", "content": prompt.user}], None
        tools = [{"name": name, "description": about, "input_schema": schema} for name, about, schema in prompt.tools]
        create = partial(
            client.messages.create,
            model=model,
            system=prompt.system,
            messages=messages,
            output_config=shape,
            tools=tools or anthropic.omit,
            stream=True,
        )
        with _first_accepted(create, {"max_tokens": MOST_TOKENS}, {"max_tokens": MOST_TOKENS_OF_OLD_MODELS}) as events:
            for event in events:
                if event.type == "content_block_delta" and event.delta.type == "text_delta":
                    yield event.delta.text
                elif event.type == "content_block_start" and event.content_block.type == "tool_use":
                    yield ToolCall(event.content_block.name, "")
                elif event.type == "content_block_delta" and event.delta.type == "input_json_delta":
                    yield ToolCall("", event.delta.partial_json)
                elif event.type == "message_delta":
                    reason = event.delta.stop_reason
        if reason not in ("end_turn", "tool_use"):
            raise UnfinishedError

    return stream


def _openai(model: str, options: dict[str, Any], extras: dict[str, Any]) -> Provider:
    import openai

    client = openai.OpenAI(**options)

    def stream(prompt: Prompt) -> Pieces:
        schema = {"name": "answer", "strict": True, "schema": prompt.schema}
        shape = {"type": "json_schema", "json_schema": schema} if prompt.schema else openai.omit
        messages, reason = (
            [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
            None,
        )
        functions = ({"name": name, "description": about, "parameters": fields} for name, about, fields in prompt.tools)
        tools = [{"type": "function", "function": each} for each in functions] or openai.omit
        # No limit on tokens: servers disagree on its name, and the caller stops reading what runs long.
        create = partial(
            client.chat.completions.create,
            model=model,
            messages=messages,
            response_format=shape,
            tools=tools,
            stream=True,
        )
        with _first_accepted(create, extras, {}) as chunks:
            for choice in (choice for chunk in chunks for choice in chunk.choices or ()):
                yield choice.delta.content or ""
                for call in filter(None, (each.function for each in choice.delta.tool_calls or ())):
                    yield ToolCall(call.name or "", call.arguments or "")
                reason = choice.finish_reason or reason
        if reason not in ("stop", "tool_calls"):
            raise UnfinishedError

    return stream
