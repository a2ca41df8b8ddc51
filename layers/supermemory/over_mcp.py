"""Supermemory's hosted MCP server, whose tool and argument names change and so are read from `tools/list`.

Its forget action matches by text and can remove a neighbour, so nothing here calls it.
"""

import asyncio
import logging
import re
import threading
from collections.abc import Sequence
from typing import Literal, NamedTuple

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import REQUEST_TIMEOUT, CallToolResult, TextContent, Tool
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from layers.contract import LayerError, LayerTimeoutError
from layers.supermemory.wire import Result, failure, unexpected_response

Job = Literal["save", "search"]
LONGEST_QUERY, MOST_HITS = 1000, 10

_TOOLS = {"save": ("add_memory", "memory"), "search": ("search_memory", "recall")}
_TEXT_ARGUMENT = {"save": "content", "search": "query"}
_SPACE_ARGUMENTS = ("namespace", "containerTag")
_EXTRAS: dict[Job, dict[str, object]] = {"save": {"action": "save"}, "search": {"includeProfile": False}}

# Results come in the shapes of the server's three generations.
_SAVED = re.compile(r"\(id: ([^\s,)]+)(?:, space: ([^\s)]+))?\)(?: in (\S+) project)?", re.IGNORECASE)
_HITS = re.compile(r"^## (?:Relevant Memories|Matching memories)\s*$", re.MULTILINE)
_NO_HITS = re.compile(r"^(?:No (?:\w+ )?memories|## (?:User )?Profile)", re.MULTILINE)
_HIT_START = re.compile(
    r"^(?:### Memory \d+ .*\n(?:\*\*.*\*\*\n)?|- \[\d+%\] |[01]\.\d+ (?:agg |chunk\n)?)", re.MULTILINE
)
_NOTE = re.compile(r"^  \S.*$", re.MULTILINE)
# MCP errors have no status code, so it is inferred from their text.
_STATUSES = {
    "Authentication failed": 401,
    "Memory limit reached": 402,
    "Out of credits": 402,
    "Access forbidden": 403,
    "Rate limit exceeded": 429,
    "Server error": 500,
    "Network error": 502,
    "timed out": 504,
}

for _name in ("mcp.client", "mcp.shared"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)  # their failures are reported as LayerError


class McpRefusedError(LayerError):
    """The MCP server refused the call and nothing was written, so REST may be tried."""


class _Call(NamedTuple):
    tool: str
    space_argument: str
    extras: dict[str, object]


class McpClient:
    """The server keeps no session, so each call is a short connection over one pool of sockets."""

    def __init__(self, api_key: str, url: str, timeout: float) -> None:
        self._url, self._timeout = url, timeout
        self._http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {api_key}"}, timeout=timeout)
        self._mode = "auto"
        self._closed = False
        self._tools: Sequence[Tool] = ()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="supermemory-mcp", daemon=True).start()

    def save(self, namespace: str, content: str) -> tuple[str, str]:
        """Returns the document's id and the namespace that it was saved in."""
        self._tools = ()  # an outdated argument name would be silently dropped, saving to another space
        document, echoed = _saved_in(self._run("save", namespace, content))
        return document, echoed or namespace

    def search(self, namespace: str, query: str) -> Sequence[Result]:
        query = query.encode("utf-16-le")[: 2 * LONGEST_QUERY].decode("utf-16-le", errors="ignore")
        result = self._run("search", namespace, query)
        if _space_in(result) not in (None, namespace):
            raise McpRefusedError("Supermemory's MCP server searched another space.")
        return _hits_in(result)

    def close(self) -> None:
        async def shut_down() -> None:
            calls = asyncio.all_tasks() - {asyncio.current_task()}
            for task in calls:
                task.cancel()
            await asyncio.gather(*calls, return_exceptions=True)
            await self._http.aclose()
            self._loop.stop()

        if not self._closed:
            self._closed = True
            asyncio.run_coroutine_threadsafe(shut_down(), self._loop)

    def _run(self, job: Job, namespace: str, text: str) -> CallToolResult:
        if self._closed:
            raise LayerError("The connection to Supermemory is closed.")
        sent = threading.Event()
        call = asyncio.wait_for(self._call(job, namespace, text, sent), self._timeout)
        try:
            result = asyncio.run_coroutine_threadsafe(call, self._loop).result(self._timeout + 1)
        except Exception as error:  # the client raises many kinds, often inside nested groups
            self._mode, self._tools = "auto", ()
            raise _explain(error, may_have_written=job == "save" and sent.is_set()) from error
        if result.is_error:
            self._tools = ()
            raise _error_in(result)
        return result

    async def _call(self, job: Job, namespace: str, text: str, sent: threading.Event) -> CallToolResult:
        transport = streamable_http_client(self._url, http_client=self._http)
        async with Client(transport, mode=self._mode, validate_tool_results=False) as client:
            if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                self._mode = client.protocol_version  # spares the next call a round trip
            tools = self._tools = self._tools or (await client.list_tools()).tools
            call = _choose(job, tools)
            sent.set()
            arguments = {_TEXT_ARGUMENT[job]: text, call.space_argument: namespace, **call.extras}
            return await client.call_tool(call.tool, arguments)


def _choose(job: Job, tools: Sequence[Tool]) -> _Call:
    arguments = {tool.name: tool.input_schema.get("properties", {}) for tool in tools}
    for name in _TOOLS[job]:
        accepted = arguments.get(name, {})
        space = next((argument for argument in _SPACE_ARGUMENTS if argument in accepted), None)
        if space and _TEXT_ARGUMENT[job] in accepted:
            return _Call(name, space, {key: value for key, value in _EXTRAS[job].items() if key in accepted})
    raise McpRefusedError(f"Supermemory's MCP server offers no {job} tool that Recuerda knows.")


def _explain(error: BaseException, *, may_have_written: bool) -> LayerError:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    timed_out = isinstance(error, MCPError) and error.code == REQUEST_TIMEOUT
    if timed_out or isinstance(error, TimeoutError | httpx2.TimeoutException):
        return LayerTimeoutError("Supermemory did not answer in time.")
    if may_have_written:
        return LayerError("The connection to Supermemory broke during a save. It will be checked and retried.")
    return McpRefusedError("Supermemory's MCP server refused the connection.")


def _error_in(result: CallToolResult) -> LayerError:
    status = next((status for words, status in _STATUSES.items() if words in _text(result)), None)
    if status in (None, 401, 403):
        return McpRefusedError("Supermemory's MCP server refused the call.")
    return failure(status or 500)


def _saved_in(result: CallToolResult) -> tuple[str, str | None]:
    """Returns the document's id, and the space that the server says it was saved in."""
    if document := (result.structured_content or {}).get("id"):
        return str(document), _space_in(result)
    if found := _SAVED.search(_text(result)):
        return found[1], found[2] or found[3]
    raise unexpected_response()


def _space_in(result: CallToolResult) -> str | None:
    structured = result.structured_content or {}
    return structured.get("namespace") or structured.get("containerTag") or None


def _hits_in(result: CallToolResult) -> list[Result]:
    listed = (result.structured_content or {}).get("results")
    if isinstance(listed, list):
        return [Result(str(hit.get("text", "")), str(hit.get("id", ""))) for hit in listed if isinstance(hit, dict)]
    text = _text(result)
    if start := _HITS.search(text):
        blocks = _HIT_START.split(text[start.end() :])[1:]
        return [Result(re.sub(r"(?m)^    ", "", _NOTE.sub("", block)).strip()) for block in blocks]
    if _NO_HITS.search(text):
        return []
    raise unexpected_response()


def _text(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))
