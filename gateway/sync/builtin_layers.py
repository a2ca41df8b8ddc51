"""The entry points of the built-in remote layers. Each imports its vendor's slow client only if it is set up."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from gateway.base.errors import SettingsError, missing_extra
from gateway.base.home import Home
from gateway.base.settings import Settings
from layers.contract import Layer, Query
from layers.fact import OWNER, Fact

if TYPE_CHECKING:
    from layers.supermemory import SupermemoryLayer

HOSTED_REST, HOSTED_MCP = "https://api.supermemory.ai", "https://mcp.supermemory.ai/mcp"
TEST_SECONDS = 15


def supermemory(settings: Settings) -> Layer | None:
    if not settings.supermemory_api_key:
        return None
    return _supermemory(settings, Home(settings.home).sync / "supermemory.jsonl")


def qdrant(settings: Settings) -> Layer | None:
    if not settings.qdrant_url:
        return None
    try:
        from layers.qdrant import QdrantLayer, Server
    except ImportError:
        raise SettingsError(f"RECUERDA_QDRANT_URL is set. {missing_extra('qdrant', 'qdrant-client')}") from None
    address = settings.qdrant_url, settings.qdrant_api_key
    is_shared = settings.member != OWNER and "://" in settings.qdrant_url
    return QdrantLayer(_of_all_members(Server, *address) if is_shared else Server(*address), settings.qdrant_prefix)


def probe_cloud_writes(settings: Settings) -> str:
    """Saves, searches and deletes a test note. It has its own namespace, so a leftover is never taken for a memory."""
    note = Fact("A connection test", space="_setup")
    with tempfile.TemporaryDirectory() as scratch, closing(_supermemory(settings, Path(scratch, "copies"))) as layer:
        layer.put([note])
        try:
            layer.search(Query(note.text, note.space, timeout=TEST_SECONDS))
        finally:
            layer.remove([note.id])
    return "Supermemory saved a test note, answered a search, and deleted the note."


def _supermemory(settings: Settings, copies: Path) -> "SupermemoryLayer":
    from layers.supermemory import SupermemoryLayer, Transport

    # A self-hosted server has no MCP endpoint, and its key must not be sent to the hosted one.
    mcp_url = settings.supermemory_mcp_url or (None if settings.supermemory_base_url else HOSTED_MCP)
    beside_mcp = urljoin(mcp_url, "/").rstrip("/") if mcp_url and mcp_url != HOSTED_MCP else HOSTED_REST
    address = (
        settings.supermemory_api_key,
        settings.supermemory_base_url or beside_mcp,
        mcp_url if settings.supermemory_transport == "mcp" else None,
    )
    transport = Transport(*address) if settings.member == OWNER else _of_all_members(Transport, *address)
    return SupermemoryLayer(transport, settings.supermemory_namespace, copies)


@cache
def _of_all_members(connect: Callable[..., Any], *address: str | None) -> Any:
    """One connection serves every member, since each would cost sockets and a thread. It holds nobody's data."""
    return connect(*address, stays_open=True)
