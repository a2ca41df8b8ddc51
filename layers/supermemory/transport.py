"""Chooses the transport: MCP first, and REST if MCP refuses, is switched off, or cannot return enough hits."""

import time
from collections.abc import Sequence

from layers.fact import Fact
from layers.supermemory.over_mcp import MOST_HITS, McpClient, McpRefusedError
from layers.supermemory.over_rest import RestClient
from layers.supermemory.wire import Result, write_content

TIMEOUT_SECONDS = 10.0
MCP_PAUSE_SECONDS = 60.0


class Transport:
    """Saves and searches over MCP or REST. Everything else goes to `rest`."""

    def __init__(self, api_key: str, base_url: str, mcp_url: str | None, *, stays_open: bool = False) -> None:
        """With `stays_open`, `close` does nothing, so that several layers can share it."""
        self._stays_open = stays_open
        self.rest = RestClient(api_key, base_url, TIMEOUT_SECONDS)
        self._mcp = McpClient(api_key, mcp_url, TIMEOUT_SECONDS) if mcp_url else None
        self._mcp_paused_until = 0.0

    def save(self, namespace: str, fact: Fact) -> tuple[str, str]:
        """Returns the document's id and the namespace that it was saved in."""
        if mcp := self._usable_mcp():
            try:
                document, landed = mcp.save(namespace, write_content(fact))
            except McpRefusedError:
                pass
            else:
                if landed != namespace:
                    self._pause_mcp()
                return document, landed
        document = self.rest.save(namespace, fact)
        if mcp:
            self._pause_mcp()
        return document, namespace

    def search(self, namespace: str, query: str, limit: int) -> Sequence[Result]:
        if mcp := self._usable_mcp():
            try:
                results = mcp.search(namespace, query)
            except McpRefusedError:
                pass
            else:
                is_cut_short = limit > len(results) >= MOST_HITS
                return self.rest.search(namespace, query, limit) if is_cut_short else results
        results = self.rest.search(namespace, query, limit)
        if mcp:
            self._pause_mcp()
        return results

    def close(self) -> None:
        if self._stays_open:
            return
        self.rest.close()
        if self._mcp:
            self._mcp.close()

    def _usable_mcp(self) -> McpClient | None:
        return self._mcp if time.monotonic() >= self._mcp_paused_until else None

    def _pause_mcp(self) -> None:
        """Called only when MCP alone failed. After an outage of both, MCP is tried first again."""
        self._mcp_paused_until = time.monotonic() + MCP_PAUSE_SECONDS
