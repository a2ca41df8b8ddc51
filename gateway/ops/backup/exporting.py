"""Moved to gateway.store.export."""

from gateway.store.export import export_to

__all__ = ["export_to"]
