"""A loopback stand-in for Supermemory's REST v5 API and hosted MCP server, quirks included."""

from .cloud import Supermemory

__all__ = ["Supermemory"]
