"""The two wire formats, through their own SDKs, which are slow to import and so are loaded only when named."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from gateway.settings import Settings

MOST_TOKENS = 4096
_LOCAL_SERVERS = {"ollama": "http://127.0.0.1:11434/v1", "llamacpp": "http://127.0.0.1:8080/v1"}


class Prompt(NamedTuple):
    system: str
    user: str
    schema: dict[str, Any] | None = None  # of the JSON that must come back
    longest: int = 20_000  # characters; past them the model is taken to be rambling


Provider = Callable[[Prompt], Generator[str, None, None]]


class UnfinishedError(Exception):
    """The stream ended before the model had."""


def provider_for(settings: Settings) -> Provider:
    vendor, _, model = settings.llm.partition(":")
    url = settings.llm_base_url or _LOCAL_SERVERS.get(vendor)
    # With no key of ours the SDK takes its vendor's from the environment, which another server must not be sent.
    key = settings.llm_api_key or ("none" if url else None)
    options = {"base_url": url, "api_key": key, "timeout": settings.llm_timeout_seconds, "max_retries": 0}
    return (_anthropic if vendor == "anthropic" else _openai)(model, options)


def _anthropic(model: str, options: dict[str, Any]) -> Provider:
    import anthropic

    client = anthropic.Anthropic(**options)

    def stream(prompt: Prompt) -> Generator[str, None, None]:
        shape = {"format": {"type": "json_schema", "schema": prompt.schema}} if prompt.schema else anthropic.omit
        messages, reason = [{"role": "user", "content": prompt.user}], None
        with client.messages.create(
            model=model,
            max_tokens=MOST_TOKENS,
            system=prompt.system,
            messages=messages,
            output_config=shape,
            stream=True,
        ) as events:
            for event in events:
                if event.type == "content_block_delta" and event.delta.type == "text_delta":
                    yield event.delta.text
                elif event.type == "message_delta":
                    reason = event.delta.stop_reason
        if reason != "end_turn":
            raise UnfinishedError

    return stream


def _openai(model: str, options: dict[str, Any]) -> Provider:
    import openai

    client = openai.OpenAI(**options)

    def stream(prompt: Prompt) -> Generator[str, None, None]:
        schema = {"name": "answer", "strict": True, "schema": prompt.schema}
        shape = {"type": "json_schema", "json_schema": schema} if prompt.schema else openai.omit
        messages, reason = (
            [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
            None,
        )
        # No limit on tokens: servers disagree on its name, and the caller stops reading what runs long.
        with client.chat.completions.create(
            model=model, messages=messages, response_format=shape, stream=True
        ) as chunks:
            for choice in (choice for chunk in chunks for choice in chunk.choices or ()):
                yield choice.delta.content or ""
                reason = choice.finish_reason or reason
        if reason != "stop":
            raise UnfinishedError

    return stream
